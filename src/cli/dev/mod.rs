//! `espalier dev`.

mod outages;

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use tokio::net::TcpListener;

use super::{
    config::Config,
    history::HistoryFlags,
    images::Images,
    listen::{Listen, Tls},
    print,
    server::Server,
};
use crate::{
    api,
    controllers::{Selection, registry},
    landscape::{Connection, Landscape, writer::WritePolicy},
    operations::{
        self, Settings,
        worker::plugin::{Plugin, WorkerSettings},
    },
    rules::{
        care,
        limits::Limits,
        policy::{CarePolicy, Period, Threshold},
        shell::shell_quote,
    },
    sandbox::{self, RealNodes, Sandbox},
    tasks::Tasks,
};

/// Shorter than in production, so that a person can watch a condition turn.
const CARE_PERIOD: Duration = Duration::from_secs(5);
const CARE_THRESHOLD: Duration = Duration::from_secs(15);
/// Shorter than in production, so that a recovery waits for half a minute.
const PERMIT_DURATION: Duration = Duration::from_secs(20);

/// The flags of `espalier dev`.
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
    /// Run no controller and load no demo Shoots, for an `espalier serve` of your own
    #[arg(long, conflicts_with = "cluster_only")]
    no_controllers: bool,
    /// Load no demo Shoots, so that the sandbox starts sooner and has only yours
    #[arg(long, conflicts_with = "cluster_only")]
    no_demo_shoots: bool,
    /// Where the simulated cloud keeps its VMs, for sandboxes that share one. With --cluster-only it turns the
    /// simulated machines on [default: cloud/ below --dir]
    #[arg(long, value_name = "DIR")]
    cloud: Option<PathBuf>,
    /// Make each machine of a Shoot that you create a real kubelet with containerd, so that Pods run. It needs Linux
    #[arg(long, conflicts_with = "cluster_only")]
    real_nodes: bool,
    /// An archive from `docker save`, whose images every real node has. Repeat it for several
    #[arg(long, value_name = "ARCHIVE", requires = "real_nodes")]
    load_image: Vec<PathBuf>,
    /// Keep real nodes and their Pods from reaching anything but this machine's loopback
    #[arg(long, requires = "real_nodes")]
    isolate_nodes: bool,
    #[command(flatten)]
    images: Images,
}

/// What a sandbox has beside its clusters and its API.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extras {
    Nothing,
    Controllers,
    ControllersAndDemoShoots,
}

impl Args {
    fn extras(&self) -> Extras {
        match (self.no_controllers, self.no_demo_shoots) {
            (true, _) => Extras::Nothing,
            (false, true) => Extras::Controllers,
            (false, false) => Extras::ControllersAndDemoShoots,
        }
    }
}

/// Runs a sandbox until `tasks` shut down, and then stops its programs.
pub async fn run(args: Args, worker_plugin: Plugin, tasks: Tasks) -> Result<()> {
    let settings = settings(&args, worker_plugin)?;
    let extras = args.extras();
    let default_dir = || std::env::home_dir().map(|home| home.join(".espalier/sandbox"));
    let dir = args.dir.or_else(default_dir).context("there is no home directory; choose a place with --dir")?;
    // Binding comes first, so that a port in use fails before anything is downloaded or deleted.
    let listener = if args.cluster_only { None } else { Some(args.listen.bind(Tls::default(), &tasks).await?) };
    let mut sandbox = Sandbox::open(&dir, args.reset)?;

    let run = async {
        let Some(listener) = listener else { return run_cluster_only(&mut sandbox, args.cloud, &tasks).await };
        if args.real_nodes {
            let settings = RealNodes { images: args.load_image, is_isolated: args.isolate_nodes };
            let Some(prepared) = tasks.unless_stopped(sandbox.use_real_nodes(settings)).await else { return Ok(()) };
            prepared?;
        }
        let address = listener.listener.local_addr()?;
        let start = Box::pin(start(&mut sandbox, address, settings, extras, args.cloud, &tasks));
        let Some(server) = tasks.unless_stopped(start).await else { return Ok(()) };
        server?.serve(listener).await
    };
    let result = run.await;
    sandbox.stop().await;
    result
}

fn settings(args: &Args, worker_plugin: Plugin) -> Result<Settings> {
    let mut settings = Config::default().settings();
    settings.workers = WorkerSettings::for_type(sandbox::LOCAL, worker_plugin);
    settings.images = args.images.load()?;
    settings.policy.shoot.permit_duration = Period(PERMIT_DURATION);
    settings.policy.shoot_care = CarePolicy {
        sync_period: Period(CARE_PERIOD),
        condition_thresholds: care::names::CONDITIONS.map(|r#type| Threshold::new(r#type, CARE_THRESHOLD)).into(),
    };
    Ok(settings)
}

async fn run_cluster_only(sandbox: &mut Sandbox, cloud: Option<PathBuf>, tasks: &Tasks) -> Result<()> {
    let Some(started) = tasks.unless_stopped(Box::pin(sandbox.start_bare(cloud, tasks))).await else { return Ok(()) };
    started?;
    print(&format!("The cluster is ready.\n\n  kubeconfig  {}\n", sandbox.kubeconfig().display()))?;
    tasks.shutting_down().await;
    Ok(())
}

fn history(sandbox: &Sandbox) -> Result<HistoryFlags> {
    let store = sandbox.history_store()?;
    Ok(HistoryFlags {
        url: Some(store.url),
        recipients: vec![store.recipient],
        identity: Some(store.identity),
        ..HistoryFlags::default()
    })
}

/// Starts the clusters and the controllers, loads the demo, and prints how to use it.
async fn start(
    sandbox: &mut Sandbox,
    address: SocketAddr,
    mut settings: Settings,
    extras: Extras,
    cloud: Option<PathBuf>,
    tasks: &Tasks,
) -> Result<Server> {
    let has_controllers = extras != Extras::Nothing;
    settings.history = history(sandbox)?.open(&Config::default())?;
    let (clusters, second_seed) = sandbox.start(cloud, tasks).await?;
    settings.simulated_dns = sandbox.dns();
    serve_admission(sandbox, &clusters.garden, settings.limits.clone(), tasks).await?;
    let env_file = sandbox.write_env_file(address)?;
    sandbox.announce(address);

    sandbox.load_garden(&clusters).await?;
    // The directory's lock makes this the only replica.
    let context =
        operations::Context::new(Landscape::new(Arc::clone(&clusters.garden), WritePolicy::default()), settings, None);
    let needs_config = |entry: &registry::Entry| entry.needs(registry::Requirement::EventSettings);
    let acting = registry::ENTRIES.iter().filter(|entry| has_controllers && !needs_config(entry)).collect();
    let server = Server::start(context, Selection { acting, ..Selection::default() }, tasks);
    server.add_seed(sandbox::LOCAL, &clusters.garden, tasks);
    outages::follow(second_seed, &server, has_controllers, tasks).await?;
    clusters.settle_preparation(has_controllers).await?;
    if extras == Extras::ControllersAndDemoShoots {
        sandbox.load_shoots(&clusters.garden).await?;
    }
    api::wait_until_ready(&server.context).await;

    let token = sandbox.token()?;
    let kubeconfig = sandbox.kubeconfig().display().to_string();
    let env_file = shell_quote(&env_file);
    let suggestions = match extras {
        Extras::Nothing => without_controllers(&env_file),
        Extras::Controllers => format!("In another terminal, try:\n\n  . {env_file}\n  kubectl get seeds"),
        Extras::ControllersAndDemoShoots => suggestions(&env_file),
    };
    let scope = if sandbox.has_real_nodes() {
        "The demo's clusters are simulated; a Shoot that you create gets a real\ncontrol plane and real kubelets."
    } else {
        "The demo's clusters and all machines are simulated; a Shoot that you\ncreate gets a real control plane."
    };
    print(&format!(
        r"
Espalier's sandbox is ready. {scope}

  Web page    http://{address}/#token={token}
  API         http://{address}
  API docs    http://{address}/docs/
  kubeconfig  {kubeconfig}

{suggestions}

Ctrl-C stops it. Its state stays until you start it with --reset.
"
    ))?;

    Ok(server)
}

/// Commands to try on the demo.
fn suggestions(env_file: &str) -> String {
    format!(
        r#"In another terminal, try:

  espalier problems
  espalier get shoots
  espalier describe failing
  espalier forecast
  espalier backups readiness

  . {env_file}
  kubectl get shoots -A
  curl -H "Authorization: Bearer $TOKEN" $ESPALIER/v1/namespaces/garden-local/shoots/restoring/mcm
  grpcurl -plaintext -H "Authorization: Bearer $TOKEN" $ESPALIER_GRPC espalier.v1.FleetService/GetSummary"#
    )
}

/// With `--no-controllers` the demo may not be loaded, and the user is about to start a server.
fn without_controllers(env_file: &str) -> String {
    format!(
        "No controller runs. To run some in another terminal:

  . {env_file}
  espalier serve --listen 127.0.0.1:8090 --seed local --controllers garden"
    )
}

/// On a port of its own, since a webhook needs TLS.
async fn serve_admission(sandbox: &Sandbox, garden: &Arc<Connection>, limits: Limits, tasks: &Tasks) -> Result<()> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (certificate, key) = sandbox.serving_files();
    let tls = api::tls::acceptor(certificate, key, tasks)?;
    let connections = tasks.clone();
    let routes = sandbox.admit_at(listener.local_addr()?.port(), garden).await?;
    tasks.spawn("the admission of Shoots".into(), async move {
        api::transport::serve(listener, Some(tls), routes, &limits, &connections).await;
    });
    Ok(())
}
