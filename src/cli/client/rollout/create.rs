//! `espalier rollout create`.

use anyhow::Result;
use clap::{ArgGroup, builder::NonEmptyStringValueParser};

use super::{pace::Pace, report};
use crate::{
    api::proto,
    cli::client::{connection::ConnectionArgs, output::Output, selector::parse_selector, text::optional},
};

/// The arguments of `espalier rollout create`. What narrows it must not be empty, since that would widen it unnoticed.
#[derive(Debug, clap::Args)]
#[command(group(ArgGroup::new("change").required(true).args(["kubernetes_version", "image", "operation"])))]
pub struct Args {
    /// A name for the rollout
    name: String,
    /// Show the waves with their expected times, and why each skipped cluster is skipped. Create nothing
    #[arg(long)]
    dry_run: bool,

    /// Bring the control planes to this version of Kubernetes, and the pools with them
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,
    /// Change the pools with this machine image, such as gardenlinux
    #[arg(long, value_name = "NAME", requires = "image_version")]
    image: Option<String>,
    /// Bring those pools to this version of the image. A pool goes back to an older one only with `--from`
    #[arg(long, value_name = "VERSION", requires = "image")]
    image_version: Option<String>,
    /// Have each cluster carry out this operation
    #[arg(long, value_parser = ["maintain", "reconcile"])]
    operation: Option<String>,

    /// Select the clusters with these labels, written as for kubectl
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<String>,
    /// Select only the Shoots of this namespace. The kubeconfig's does not narrow a rollout
    #[arg(short, long, value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,
    /// Select only the clusters on this seed
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    seed: Option<String>,
    /// Select only clusters of this kind
    #[arg(long, ignore_case = true)]
    kind: Option<Kind>,
    /// Select only what runs these versions of Kubernetes, or of the image, such as `1.33,1.34.1` or `'<1.34.3'`
    #[arg(long, value_name = "VERSION", value_parser = NonEmptyStringValueParser::new())]
    from: Option<String>,
    /// Select the whole fleet, which a forgotten selector does not
    #[arg(long)]
    all: bool,
    /// Also change the clusters that need attention already, as a fix must
    #[arg(long)]
    include_unhealthy: bool,

    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// The values of `--kind`.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    /// Gardener's clusters
    #[value(alias = "shoots")]
    Shoot,
    /// KKP's clusters
    #[value(alias = "clusters")]
    Cluster,
}

impl Kind {
    fn api_name(self) -> &'static str {
        match self {
            Self::Shoot => "Shoot",
            Self::Cluster => "Cluster",
        }
    }
}

/// Creates a rollout, and shows its plan.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let request = proto::CreateRolloutRequest {
        name: args.name,
        dry_run: args.dry_run,
        label_selector: args.selector.unwrap_or_default(),
        namespace: args.namespace.unwrap_or_default(),
        seed: args.seed.unwrap_or_default(),
        kind: optional(args.kind.map(Kind::api_name)),
        from: args.from.unwrap_or_default(),
        all: args.all,
        kubernetes_version: args.kubernetes_version.unwrap_or_default(),
        image: args.image.unwrap_or_default(),
        image_version: args.image_version.unwrap_or_default(),
        operation: args.operation.unwrap_or_default(),
        include_unhealthy: args.include_unhealthy,
        ..args.pace.into_request()
    };
    let rollout = client.call(&request).await?;
    let headline = report::headline(&rollout, "created", args.dry_run);
    report::print(&rollout, args.output, &report::in_full(headline, &rollout))
}
