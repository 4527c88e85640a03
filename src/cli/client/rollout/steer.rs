//! `espalier rollout pause`, `resume` and `cancel`.

use anyhow::Result;

use super::report;
use crate::{
    api::{proto, rpc::UnaryRpc},
    cli::client::{connection::ConnectionArgs, output::Output},
};

/// The arguments of a command that changes the course of a rollout.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The rollout, as NAME or rollout/NAME
    name: String,
    /// Check the request, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// The arguments of `espalier rollout resume`.
#[derive(Debug, clap::Args)]
pub struct ResumeArgs {
    /// Leave this cluster out from now on: NAMESPACE/NAME, or NAME for a KKP Cluster; repeat for each
    #[arg(long, value_name = "CLUSTER", value_delimiter = ',')]
    skip: Vec<String>,
    #[command(flatten)]
    rollout: Args,
}

/// Keeps a rollout from changing further clusters.
pub async fn pause(args: Args) -> Result<()> {
    let request = proto::PauseRolloutRequest { name: args.bare_name(), dry_run: args.dry_run };
    args.send(&request, "paused").await
}

/// Lets a paused or halted rollout go on.
pub async fn resume(ResumeArgs { skip, rollout }: ResumeArgs) -> Result<()> {
    let request = proto::ResumeRolloutRequest { name: rollout.bare_name(), dry_run: rollout.dry_run, skip };
    rollout.send(&request, "resumed").await
}

/// Ends a rollout for good.
pub async fn cancel(args: Args) -> Result<()> {
    let request = proto::CancelRolloutRequest { name: args.bare_name(), dry_run: args.dry_run };
    args.send(&request, "cancelled").await
}

impl Args {
    fn bare_name(&self) -> String {
        self.name.trim_start_matches("rollout/").to_owned()
    }

    /// Sends the request, and reports it as `outcome`.
    async fn send<R: UnaryRpc<Response = proto::Rollout>>(self, request: &R, outcome: &str) -> Result<()> {
        let client = self.connection.connect().await?;
        let rollout = client.call(request).await?;
        let headline = report::headline(&rollout, outcome, self.dry_run);
        report::print(&rollout, self.output, &report::in_brief(headline, &rollout))
    }
}
