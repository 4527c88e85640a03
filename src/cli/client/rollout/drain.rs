//! `espalier drain`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::{pace::Pace, report};
use crate::{
    api::proto,
    cli::client::{connection::ConnectionArgs, output::Output, selector::parse_selector},
};

/// The arguments of `espalier drain`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The seed to empty
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    seed: String,
    /// Show the waves and where each Shoot would go, and why the others would stay. Change nothing
    #[arg(long)]
    dry_run: bool,
    /// The seed that the Shoots go to [default: for each, the eligible one with the fewest Shoots]
    #[arg(long, value_name = "SEED", value_parser = NonEmptyStringValueParser::new())]
    to: Option<String>,
    /// A name for the rollout [default: drain-SEED]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Move only the Shoots with these labels, written as for kubectl
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<String>,
    /// Also move the Shoots that need attention already
    #[arg(long)]
    include_unhealthy: bool,

    #[command(flatten)]
    pace: Pace,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// Creates the rollout that empties a seed, and shows its plan.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let request = proto::CreateRolloutRequest {
        name: args.name.unwrap_or_else(|| format!("drain-{}", args.seed)),
        dry_run: args.dry_run,
        drain: true,
        seed: args.seed,
        to_seed: args.to.unwrap_or_default(),
        label_selector: args.selector.unwrap_or_default(),
        include_unhealthy: args.include_unhealthy,
        ..args.pace.into_request()
    };
    let rollout = client.call(&request).await?;
    let headline = report::headline(&rollout, "created", args.dry_run);
    report::print(&rollout, args.output, &report::in_full(headline, &rollout))
}
