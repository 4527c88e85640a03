//! `espalier serve`.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Result, bail, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};

use super::{
    config::Config,
    history::HistoryFlags,
    images::Images,
    kubeconfigs::{self, SeedSecrets},
    listen::{Listen, Tls},
    server::Server,
};
use crate::{
    controllers::{Selection, table},
    landscape::{Connection, Landscape, Pace, writer::Writer},
    operations::{Context, Settings, backup::readiness, election::Election, worker::plugin::Plugin},
    resources::is_valid_name,
    tasks::Tasks,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    listen: Listen,
    #[command(flatten)]
    tls: Tls,
    /// The garden cluster [default: KUBECONFIG, ~/.kube/config or the pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A seed; repeat for each. NAME alone means that the seed is the garden cluster itself
    #[arg(long = "seed", value_name = "NAME[=KUBECONFIG]", value_parser = parse_seed)]
    seeds: Vec<(String, Option<PathBuf>)>,
    /// Also take seeds from the Secrets labelled espalier.dev/seed=NAME in this namespace of the garden, or of
    /// another cluster. They are added, rotated and removed without a restart
    #[arg(long, value_name = "NAMESPACE[=KUBECONFIG]", value_parser = parse_seed)]
    seed_secrets: Option<(String, Option<PathBuf>)>,
    /// The controllers to run. None runs unless it is named. `garden` stands for the garden's, except
    /// project-stale and shoot-quota, which delete Projects and Shoots
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = PossibleValuesParser::new(table::names()))]
    controllers: Vec<String>,
    /// Controllers that decide but write nothing, and report what they would write. They need no hand-over
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = PossibleValuesParser::new(table::names()), hide_possible_values = true)]
    shadow: Vec<String>,
    /// The spec.type of the Workers that the controllers worker and worker-state answer for
    #[arg(long, value_name = "TYPE", value_parser = NonEmptyStringValueParser::new())]
    worker_type: Option<String>,
    /// Have controller worker act on changes of a Worker's spec and Cluster, without the gardenlet's annotation
    #[arg(long)]
    ignore_operation_annotation: bool,
    /// KKP's version, such as v2.31.0 [default: the KubermaticConfiguration's]
    #[arg(long, value_name = "V", value_parser = NonEmptyStringValueParser::new())]
    kubermatic_version: Option<String>,
    /// The worker-name label of the KKP Clusters that controller cluster-status answers for
    #[arg(long, value_name = "N", value_parser = parse_label_value)]
    worker_name: Option<String>,
    /// A YAML file of Espalier's settings, or Gardener's ControllerManagerConfiguration
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    images: Images,
    /// Refuse every write and run no controller. Dry runs and --shadow still work
    #[arg(long)]
    read_only: bool,
    /// The garden's namespace for the Leases by which replicas share the work [default: the kubeconfig's or the pod's]
    #[arg(long, value_name = "NAMESPACE", value_parser = parse_name)]
    lease_namespace: Option<String>,
    /// Starts the names of those Leases. Deployments that run different controllers need different prefixes
    #[arg(long, value_name = "PREFIX", default_value = "espalier", value_parser = parse_name)]
    lease_prefix: String,
    /// Act without a Lease. Then no other process may run the same controllers
    #[arg(long)]
    no_leader_election: bool,
    /// Watch ShootStates from the start, so that the metrics say how fresh they are
    #[arg(long)]
    watch_backups: bool,
    #[command(flatten)]
    history: HistoryFlags,
}

fn parse_seed(text: &str) -> Result<(String, Option<PathBuf>), &'static str> {
    match text.split_once('=').map_or((text, None), |(name, path)| (name, Some(path))) {
        (name, _) if !is_valid_name(name) => Err("the name must be of a-z, 0-9, '-' and '.'"),
        (_, Some("")) => Err("the kubeconfig after '=' is empty"),
        (name, path) => Ok((name.to_owned(), path.map(PathBuf::from))),
    }
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    (is_valid_name(text) && text.len() <= 63)
        .then(|| text.to_owned())
        .ok_or("it must be up to 63 of a-z, 0-9, '-' and '.'")
}

fn parse_label_value(text: &str) -> Result<String, &'static str> {
    let is_valid = text.len() <= 63 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_valid.then(|| text.to_owned()).ok_or("it must be a label value: up to 63 letters, digits, '-', '_' and '.'")
}

fn select_controllers(args: &Args, config: &Config) -> Result<Selection> {
    let mut acting = args.controllers.clone();
    if args.history.url.is_some() && acting.iter().any(|name| name == "shoot-state") {
        acting.push("shoot-archive".into());
    }
    let controllers = Selection {
        acting: table::select(&acting),
        shadows: table::select(&args.shadow),
        concurrency: config.concurrency.clone(),
    };
    if let Some(entry) =
        controllers.acting.iter().find(|entry| controllers.shadows.iter().any(|it| it.name == entry.name))
    {
        bail!("controller {} is in both --controllers and --shadow; choose one", entry.name);
    }
    ensure!(
        !args.shadow.iter().any(|name| name == "shoot"),
        "controller shoot cannot be a shadow: each of its steps needs what the one before has written"
    );
    if let Some(entry) = controllers.acting.iter().chain(&controllers.shadows).find(|entry| entry.needs_seeds()) {
        ensure!(
            !args.seeds.is_empty() || args.seed_secrets.is_some(),
            "controller {} works on seeds; name one with --seed",
            entry.name
        );
    }
    if let Some(name) = args.controllers.iter().chain(&args.shadow).find(|name| name.starts_with("worker")) {
        ensure!(
            args.worker_type.is_some(),
            "controller {name} needs --worker-type, the spec.type of the Workers it answers for"
        );
    }

    ensure!(
        args.history.url.is_some() || !args.controllers.iter().chain(&args.shadow).any(|name| name == "shoot-archive"),
        "controller shoot-archive needs a place for history; name one with --backup-url"
    );
    Ok(controllers)
}

pub async fn run(args: Args, worker_plugin: Plugin, tasks: Tasks) -> Result<()> {
    let config = args.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    let (images, controllers) = (args.images.load()?, select_controllers(&args, &config)?);
    if args.kubermatic_version.as_ref().is_some_and(|version| !version.starts_with('v')) {
        tracing::warn!(
            "KKP's versions start with v; with any other --kubermatic-version, no condition counts as current"
        );
    }

    let settings = Settings {
        worker_type: args.worker_type.unwrap_or_default(),
        ignore_operation_annotation: args.ignore_operation_annotation,
        kubermatic_version: args.kubermatic_version,
        worker_name: args.worker_name.unwrap_or_default(),
        worker_plugin,
        images,
        history: args.history.open(&config)?,
        ..config.settings()
    };
    let limits = &settings.limits;
    let pace = Pace {
        requests_per_second: limits.cluster_requests_per_second.get(),
        watch_timeout: limits.silent_watch_timeout.0,
    };
    let connect = async |name: String, path: Option<PathBuf>| {
        let cluster = Connection::open(name, path.as_deref().into(), pace, tasks.clone()).await?;
        if let Some(path) = path {
            kubeconfigs::follow_file(&cluster, path, &tasks);
        }
        anyhow::Ok(cluster)
    };
    let garden = connect("the garden".into(), args.kubeconfig).await?;
    let garden_or = async |name: String, path: Option<PathBuf>| {
        if path.is_some() { connect(name, path).await } else { Ok(Arc::clone(&garden)) }
    };
    let mut seeds = BTreeMap::new();
    for (name, kubeconfig) in args.seeds {
        let seed = garden_or(format!("seed {name}"), kubeconfig).await?;
        ensure!(seeds.insert(name.clone(), seed).is_none(), "--seed {name} is given twice");
    }
    let listener = args.listen.bind(args.tls, &tasks).await?;

    let namespace = args.lease_namespace.unwrap_or_else(|| garden.default_namespace().to_owned());
    let is_elected = !(args.no_leader_election || args.read_only || controllers.acting.is_empty());
    let election = is_elected.then(|| Election::new(Arc::clone(&garden), namespace, args.lease_prefix));
    let landscape =
        Landscape::new(Arc::clone(&garden), if args.read_only { Writer::ReadOnly } else { Writer::Sending });
    if args.watch_backups {
        readiness::watch(&garden);
    }
    let server = Server::start(Context::new(landscape, settings, election), controllers, &tasks);
    for (name, seed) in &seeds {
        server.add_seed(name, seed, &tasks);
    }
    if let Some((namespace, kubeconfig)) = args.seed_secrets {
        let home = garden_or("the cluster of the seeds' Secrets".into(), kubeconfig).await?;
        Box::pin(SeedSecrets::follow(home, namespace, &server, pace, &tasks)).await;
    }
    server.serve(listener).await
}
