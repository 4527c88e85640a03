//! `espalier metrics`.

use anyhow::Result;

use super::{connection::ConnectionArgs, download, scope::FleetScope};
use crate::api::proto;

/// The arguments of `espalier metrics`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    scope: FleetScope,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// Prints the fleet's metrics as Prometheus would scrape them.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let request = proto::GetFleetMetricsRequest { namespace: args.scope.into_namespace() };
    download::print(&client, &request).await
}
