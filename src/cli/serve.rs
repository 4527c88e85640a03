//! `espalier serve`.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use clap::builder::NonEmptyStringValueParser;

use super::{
    config::Config,
    history::HistoryFlags,
    images::Images,
    kubeconfigs::{self, FoundSeeds},
    listen::{Listen, Tls},
    seed_sources::{SeedSource, SourceKind},
    selection::ControllerFlags,
    server::Server,
};
use crate::{
    controllers::registry::Requirement,
    landscape::{Access, Connection, Landscape, RequestLimits, writer::WritePolicy},
    operations::{
        Context, Settings,
        backup::readiness,
        election::Election,
        settings::KubermaticSettings,
        worker::plugin::{Plugin, WorkerSettings},
    },
    resources::is_valid_name,
    tasks::Tasks,
};

/// The flags of `espalier serve`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    listen: Listen,
    #[command(flatten)]
    tls: Tls,
    /// The kubeconfig of the garden cluster. It is reloaded when it changes
    /// [default: KUBECONFIG, ~/.kube/config or the pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A seed, by the name that Shoots use, and its kubeconfig; repeat for each. NAME alone means that the seed is
    /// the garden cluster itself
    #[arg(long = "seed", value_name = "NAME[=KUBECONFIG]", value_parser = parse_seed)]
    seeds: Vec<(String, Option<PathBuf>)>,
    /// Also take seeds from the Secrets labelled espalier.dev/seed=NAME in this namespace of the garden, or of
    /// another cluster. They are added, rotated and removed without a restart
    #[arg(long, value_name = "NAMESPACE[=KUBECONFIG]", value_parser = parse_seed)]
    seed_secrets: Option<(String, Option<PathBuf>)>,
    /// Also take seeds from KKP's Seeds in this namespace of the garden, usually kubermatic. Espalier then uses
    /// KKP's own kubeconfigs, which make it administrator of each seed
    #[arg(long, value_name = "NAMESPACE", value_parser = parse_name)]
    kubermatic_seeds: Option<String>,
    /// Also admit a caller to a KKP Cluster if its seed grants the right, as KKP does for a project's members
    #[arg(long)]
    kubermatic_rights: bool,
    #[command(flatten)]
    controllers: ControllerFlags,
    /// The spec.type of the Workers that the controllers worker and worker-state answer for
    #[arg(long, value_name = "TYPE", value_parser = NonEmptyStringValueParser::new())]
    worker_type: Option<String>,
    /// Have controller worker act on changes of a Worker's spec and Cluster, without the gardenlet's annotation
    #[arg(long)]
    ignore_operation_annotation: bool,
    /// KKP's version, such as v2.31.0 [default: the KubermaticConfiguration's]
    #[arg(long, value_name = "V", value_parser = NonEmptyStringValueParser::new())]
    kubermatic_version: Option<String>,
    /// The worker-name label of the KKP Clusters that controller cluster-status answers for. That label stops all
    /// of KKP's own work for a Cluster, including its etcd backups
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
    /// The prefix of the names of those Leases. Deployments that run different controllers need different prefixes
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

impl Args {
    fn provides(&self, config: &Config, requirement: Requirement) -> bool {
        match requirement {
            Requirement::Seeds => {
                !self.seeds.is_empty() || self.seed_secrets.is_some() || self.kubermatic_seeds.is_some()
            }
            Requirement::WorkerType => self.worker_type.is_some(),
            Requirement::History => self.history.url.is_some(),
            Requirement::EventSettings => config.has_event_settings,
        }
    }

    fn settings(&self, config: &Config, plugin: Plugin) -> Result<Settings> {
        if self.kubermatic_version.as_ref().is_some_and(|version| !version.starts_with('v')) {
            tracing::warn!(
                "KKP's versions start with v; with any other --kubermatic-version, no condition counts as current"
            );
        }
        let mut workers = match &self.worker_type {
            Some(worker_type) => WorkerSettings::for_type(worker_type, plugin),
            None => WorkerSettings::default(),
        };
        workers.ignore_operation_annotation = self.ignore_operation_annotation;
        let kubermatic = KubermaticSettings {
            version: self.kubermatic_version.clone(),
            worker_name: self.worker_name.clone().unwrap_or_default(),
            asks_seeds: self.kubermatic_rights,
        };
        Ok(Settings {
            workers,
            kubermatic,
            images: self.images.load()?,
            history: self.history.open(config)?,
            ..config.settings()
        })
    }
}

/// Connects to the clusters, and serves until `tasks` stop.
pub async fn run(args: Args, worker_plugin: Plugin, tasks: Tasks) -> Result<()> {
    let config = args.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    let controllers = args.controllers.select(&config, &|requirement| args.provides(&config, requirement))?;
    let settings = args.settings(&config, worker_plugin)?;
    let limits = RequestLimits {
        requests_per_second: settings.limits.cluster_requests_per_second.get(),
        watch_timeout: settings.limits.silent_watch_timeout.0,
    };

    let garden = connect("the garden".into(), args.kubeconfig, limits, &tasks).await?;
    let mut seeds = BTreeMap::new();
    for (name, kubeconfig) in args.seeds {
        let seed = match kubeconfig {
            Some(path) => connect_seed(&name, path, limits, &tasks).await,
            None => Arc::clone(&garden),
        };
        ensure!(seeds.insert(name.clone(), seed).is_none(), "--seed {name} is given twice");
    }

    let listener = args.listen.bind(args.tls, &tasks).await?;

    let lease_namespace = args.lease_namespace.unwrap_or_else(|| garden.default_namespace().to_owned());
    let is_elected = !(args.no_leader_election || args.read_only || controllers.acting.is_empty());
    let election = is_elected.then(|| Election::new(Arc::clone(&garden), lease_namespace, args.lease_prefix));
    let writer = if args.read_only { WritePolicy::ReadOnly } else { WritePolicy::Sending };
    if args.watch_backups {
        readiness::watch(&garden);
    }
    let context = Context::new(Landscape::new(Arc::clone(&garden), writer), settings, election);
    let server = Server::start(context, controllers, &tasks);
    for (name, seed) in &seeds {
        server.add_seed(name, seed, &tasks);
    }
    if let Some((namespace, kubeconfig)) = args.seed_secrets {
        let home = match kubeconfig {
            Some(_) => connect("the cluster of the seeds' Secrets".into(), kubeconfig, limits, &tasks).await?,
            None => Arc::clone(&garden),
        };
        let source = SeedSource { kind: SourceKind::LabelledSecrets, cluster: home, namespace };
        Box::pin(FoundSeeds::follow(source, &server, limits, &tasks)).await;
    }
    if let Some(namespace) = args.kubermatic_seeds {
        let source = SeedSource { kind: SourceKind::KubermaticSeeds, cluster: garden, namespace };
        Box::pin(FoundSeeds::follow(source, &server, limits, &tasks)).await;
    }
    server.serve(listener).await
}

/// Opens a connection that follows its kubeconfig's file. Without a file, it uses the default kubeconfig.
async fn connect(
    name: String,
    kubeconfig: Option<PathBuf>,
    limits: RequestLimits,
    tasks: &Tasks,
) -> Result<Arc<Connection>> {
    let cluster = Connection::open(name, kubeconfig.as_deref().into(), limits, tasks.clone()).await?;
    if let Some(path) = kubeconfig {
        kubeconfigs::follow_file(&cluster, path, tasks);
    }
    Ok(cluster)
}

/// Like [`connect`]. One seed's kubeconfig must not stop the server, so that seed counts as down until it is mended.
async fn connect_seed(name: &str, kubeconfig: PathBuf, limits: RequestLimits, tasks: &Tasks) -> Arc<Connection> {
    let access = Access::File(&kubeconfig);
    let seed = Connection::open_even_if_unusable(format!("seed {name}"), access, limits, tasks.clone()).await;
    kubeconfigs::follow_file(&seed, kubeconfig, tasks);
    seed
}
