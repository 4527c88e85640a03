//! `espalier serve`.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Result, bail, ensure};
use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser};

use super::{
    config::Config,
    images::Images,
    server::{Listen, Selection, Server},
};
use crate::{
    controllers::table,
    landscape::{Connection, Landscape, writer::Writer},
    operations::{Settings, worker::plugin::Plugin},
    resources::is_valid_name,
    tasks::Tasks,
};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    listen: Listen,
    /// The garden cluster [default: KUBECONFIG, ~/.kube/config or the pod's ServiceAccount]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// A seed; repeat for each. NAME alone means that the seed is the garden cluster itself
    #[arg(long = "seed", value_name = "NAME[=KUBECONFIG]", value_parser = parse_seed)]
    seeds: Vec<(String, Option<PathBuf>)>,
    /// The controllers to run. None runs unless it is named. `garden` stands for those from cloudprofile to
    /// shoot-status-label; the last two delete Projects and Shoots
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
}

fn parse_seed(text: &str) -> Result<(String, Option<PathBuf>), &'static str> {
    match text.split_once('=').map_or((text, None), |(name, path)| (name, Some(path))) {
        (name, _) if !is_valid_name(name) => Err("NAME must be a Seed's name: a-z, 0-9, '-' and '.'"),
        (_, Some("")) => Err("the kubeconfig after '=' is empty"),
        (name, path) => Ok((name.to_owned(), path.map(PathBuf::from))),
    }
}

fn parse_label_value(text: &str) -> Result<String, &'static str> {
    let is_valid = text.len() <= 63 && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    is_valid.then(|| text.to_owned()).ok_or("it must be a label value: up to 63 letters, digits, '-', '_' and '.'")
}

pub async fn run(args: Args, worker_plugin: Plugin, tasks: Tasks) -> Result<()> {
    let config = args.config.as_deref().map(Config::load).transpose()?.unwrap_or_default();
    let images = args.images.load()?;
    let controllers = Selection { acting: table::select(&args.controllers), shadows: table::select(&args.shadow) };
    if let Some(entry) =
        controllers.acting.iter().find(|entry| controllers.shadows.iter().any(|it| it.name == entry.name))
    {
        bail!("controller {} is in both --controllers and --shadow; choose one", entry.name);
    }
    if let Some(entry) = controllers.acting.iter().chain(&controllers.shadows).find(|entry| entry.needs_seeds()) {
        ensure!(!args.seeds.is_empty(), "controller {} works on seeds; name one with --seed", entry.name);
    }
    if let Some(name) = args.controllers.iter().chain(&args.shadow).find(|name| name.starts_with("worker")) {
        ensure!(
            args.worker_type.is_some(),
            "controller {name} needs --worker-type, the spec.type of the Workers it answers for"
        );
    }

    if args.kubermatic_version.as_ref().is_some_and(|version| !version.starts_with('v')) {
        tracing::warn!(
            "KKP's versions start with v; with any other --kubermatic-version, no condition counts as current"
        );
    }

    let garden = Connection::open("the garden".into(), args.kubeconfig.as_deref(), tasks.clone()).await?;
    let mut seeds = BTreeMap::new();
    for (name, kubeconfig) in args.seeds {
        ensure!(!seeds.contains_key(&name), "--seed {name} is given twice");
        let seed = match kubeconfig {
            Some(path) => Connection::open(format!("seed {name}"), Some(&path), tasks.clone()).await?,
            None => Arc::clone(&garden),
        };
        seeds.insert(name, seed);
    }
    let landscape =
        Landscape { garden, seeds, writer: if args.read_only { Writer::ReadOnly } else { Writer::Sending } };
    let settings = Settings {
        worker_type: args.worker_type.unwrap_or_default(),
        ignore_operation_annotation: args.ignore_operation_annotation,
        kubermatic_version: args.kubermatic_version,
        worker_name: args.worker_name.unwrap_or_default(),
        worker_plugin,
        images,
        ..config.settings()
    };
    let listener = args.listen.bind().await?;
    Server::start(landscape, settings, &controllers, &config, &tasks)?.serve(listener).await
}
