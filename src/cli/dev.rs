//! `espalier dev`.

use std::{net::SocketAddr, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};

use super::{
    config::Config,
    images::Images,
    listen::{Listen, Tls},
    print,
    server::Server,
};
use crate::{
    api,
    controllers::{Selection, table},
    landscape::{Landscape, writer::Writer},
    operations::{self, Settings, worker::plugin::Plugin},
    sandbox::{self, Sandbox},
    tasks::Tasks,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    listen: Listen,
    /// Where the sandbox keeps its state, kubeconfig and token [default: ~/.espalier/sandbox]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Delete the sandbox's state first, and load the demo afresh
    #[arg(long)]
    reset: bool,
    /// Run only the Kubernetes API server: no CRDs, no demo, no Espalier
    #[arg(long)]
    cluster_only: bool,
    /// Where the simulated cloud keeps its VMs, for sandboxes that share one. With --cluster-only it turns the
    /// simulated machines on [default: DIR/cloud]
    #[arg(long, value_name = "DIR")]
    cloud: Option<PathBuf>,
    #[command(flatten)]
    images: Images,
}

pub async fn run(args: Args, worker_plugin: Plugin, tasks: Tasks) -> Result<()> {
    let (worker_type, images) = (sandbox::LOCAL.to_owned(), args.images.load()?);
    let settings = Settings { worker_type, worker_plugin, images, ..Config::default().settings() };
    let default_dir = || std::env::home_dir().map(|home| home.join(".espalier/sandbox"));
    let dir = args.dir.or_else(default_dir).context("there is no home directory; choose a place with --dir")?;
    // Binding comes first, so that a port in use fails before anything is downloaded or deleted.
    let listener = if args.cluster_only { None } else { Some(args.listen.bind(Tls::default(), &tasks).await?) };
    let mut sandbox = Sandbox::open(&dir, args.reset)?;

    let run = async {
        let Some(listener) = listener else {
            let Some(started) = tasks.unless_stopped(sandbox.start_cluster(&tasks)).await else { return Ok(()) };
            let cluster = started?;
            if args.cloud.is_some() {
                sandbox.start_stand_ins(&cluster, args.cloud, &tasks);
            }
            print(&format!("The cluster is ready.\n\n  kubeconfig  {}\n", sandbox.dir.kubeconfig().display()))?;
            tasks.shutting_down().await;
            return Ok(());
        };
        let start = Box::pin(start(&mut sandbox, listener.listener.local_addr()?, settings, args.cloud, &tasks));
        let Some(server) = tasks.unless_stopped(start).await else { return Ok(()) };
        server?.serve(listener).await
    };
    let result = run.await;
    sandbox.stop().await;
    result
}

async fn start(
    sandbox: &mut Sandbox,
    address: SocketAddr,
    settings: Settings,
    cloud: Option<PathBuf>,
    tasks: &Tasks,
) -> Result<Server> {
    let garden = sandbox.start_cluster(tasks).await?;
    sandbox::install_crds(&garden).await?;
    sandbox.start_stand_ins(&garden, cloud, tasks);
    let env_file = sandbox.write_env_file(address)?;

    sandbox.load_garden(&garden).await?;
    // The directory's lock makes this the only replica.
    let context = operations::Context::new(Landscape::new(Arc::clone(&garden), Writer::default()), settings, None);
    let server =
        Server::start(context, Selection { acting: table::ENTRIES.iter().collect(), ..Selection::default() }, tasks);
    server.add_seed(sandbox::LOCAL, &garden, tasks);
    sandbox.load_demo(&garden).await?;
    api::wait_until_ready(&server.context).await;

    sandbox.announce(address);
    let (kubeconfig, token) = (sandbox.dir.kubeconfig(), sandbox.token()?);
    let (kubeconfig, env_file) = (kubeconfig.display(), sandbox::shell_quote(&env_file));
    print(&format!(
        r#"
Espalier's sandbox is ready. The Kubernetes API server is real; the clusters and machines are simulated.

  Web page    http://{address}/#token={token}
  API         http://{address}
  API docs    http://{address}/docs/
  kubeconfig  {kubeconfig}

In another terminal, try:

  espalier get shoots
  espalier describe failing
  espalier forecast

  . {env_file}
  kubectl get shoots -A
  curl -H "Authorization: Bearer $TOKEN" $ESPALIER/v1/namespaces/garden-local/shoots/restoring/mcm
  grpcurl -plaintext -H "Authorization: Bearer $TOKEN" $ESPALIER_GRPC espalier.v1.FleetService/GetSummary

Ctrl-C stops it. Its state stays until you start it with --reset.
"#
    ))?;
    Ok(server)
}
