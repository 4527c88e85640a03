//! `espalier summary`.

use anyhow::Result;

use super::{
    connection::ConnectionArgs,
    output::{Output, warn_of_gaps},
    table::Table,
    text::{BOLD, optional, printable, when},
};
use crate::api::proto;

/// The arguments of `espalier summary`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Count only this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Count every namespace that you may see, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// Counts the fleet by seed, version and state.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let summary = client.call(&proto::GetSummaryRequest { namespace: args.namespace.unwrap_or_default() }).await?;
    warn_of_gaps(&summary.sources, &[]);
    args.output.print(&summary, &format!("{}\n\n{}", totals(&summary), seeds(&summary.seeds)))
}

fn totals(summary: &proto::Summary) -> String {
    let proto::Summary { shoots, hibernated, unscheduled, clusters, .. } = summary;
    let partial = when(summary.partial, " (partial)");
    let simulated = when(summary.simulated, " (simulated)");
    let shoots = format!("{shoots}, with {hibernated} hibernated and {unscheduled} unscheduled{partial}{simulated}");
    let clusters = if *clusters == 0 {
        String::new()
    } else {
        format!("{clusters}: {}; {}", counts(&summary.cluster_health), counts(&summary.cluster_attention))
    };
    let totals = [
        ("Shoots", shoots),
        ("Attention", counts(&summary.attention)),
        ("Health", counts(&summary.health)),
        ("States", counts(&summary.states)),
        // Two numbers in a row would be hard to read.
        ("Versions", counts(&summary.versions).replace(" 1.", " on 1.")),
        ("KKP Clusters", clusters),
    ];
    let known = totals.iter().filter(|(_, total)| !total.is_empty());
    known.map(|(title, total)| format!("{BOLD}{title:<14}{BOLD:#}{total}")).collect::<Vec<_>>().join("\n")
}

fn counts(counts: &[proto::Count]) -> String {
    let counts: Vec<String> = counts.iter().map(|proto::Count { name, count }| format!("{count} {name}")).collect();
    printable(&counts.join(", "))
}

fn seeds(seeds: &[proto::SeedSummary]) -> String {
    let row = |seed: &proto::SeedSummary| {
        vec![
            seed.name.clone(),
            seed.shoots.to_string(),
            optional(seed.capacity),
            seed.hibernated.to_string(),
            seed.unhealthy.to_string(),
            seed.clusters.to_string(),
            seed.stale.to_string(),
        ]
    };
    let mut table = Table::new(&["SEED", "SHOOTS", "CAPACITY", "HIBERNATED", "UNHEALTHY", "CLUSTERS", "STALE"]);
    table.render(seeds.iter().map(row).collect())
}
