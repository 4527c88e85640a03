//! `espalier summary`.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Client,
    connection::Options,
    output::{BOLD, Output, Table, text, warn_of_gaps},
};
use crate::resources::json;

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
    connection: Options,
}

pub async fn run(args: Args) -> Result<()> {
    let summary =
        Client::connect(args.connection).await?.call("GetSummary", &json!({"namespace": args.namespace})).await?;
    warn_of_gaps(&summary);
    args.output.print(&summary, || render(&summary))
}

fn render(summary: &Value) -> String {
    let [shoots, hibernated, unscheduled, clusters] =
        ["/shoots", "/hibernated", "/unscheduled", "/clusters"].map(|it| text(summary, it));
    let mark =
        |word: &str| if json::is_true(summary, &format!("/{word}")) { format!(" ({word})") } else { String::new() };
    let counts = |list: &str| {
        let count = |it: &Value| format!("{} {}", text(it, "/count"), text(it, "/name"));
        json::items(summary, list).iter().map(count).collect::<Vec<_>>().join(", ")
    };
    let lines = [
        (
            "Shoots",
            format!(
                "{shoots}, with {hibernated} hibernated and {unscheduled} unscheduled{}{}",
                mark("partial"),
                mark("simulated")
            ),
        ),
        ("Health", counts("/health")),
        ("States", counts("/states")),
        ("Versions", counts("/versions").replace(" 1.", " on 1.")),
        (
            "KKP Clusters",
            if clusters == "0" { String::new() } else { format!("{clusters}: {}", counts("/clusterHealth")) },
        ),
    ];
    let lines = lines
        .iter()
        .filter(|(_, line)| !line.is_empty())
        .map(|(title, line)| format!("{BOLD}{title:<14}{BOLD:#}{line}\n"));
    let fields = ["/name", "/shoots", "/capacity", "/hibernated", "/unhealthy", "/clusters", "/stale"];
    let seeds = json::items(summary, "/seeds").iter().map(|seed| fields.map(|field| text(seed, field)).into());
    let table =
        Table::new(["SEED", "SHOOTS", "CAPACITY", "HIBERNATED", "UNHEALTHY", "CLUSTERS", "STALE"]).render(seeds);
    format!("{}\n{table}", lines.collect::<String>())
}
