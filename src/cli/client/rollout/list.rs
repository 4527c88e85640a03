//! `espalier rollout list`.

use anyhow::Result;

use super::report;
use crate::{
    api::proto,
    cli::client::{
        connection::ConnectionArgs,
        output::{Format, Output, print, warn_of_object},
        table::Table,
        text::{age, when},
    },
};

/// The arguments of `espalier rollout list`.
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// Lists the rollouts, the newest first.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let list = client.list(proto::ListRolloutsRequest::default()).await?;
    for rollout in &list.rollouts {
        for warning in &rollout.warnings {
            warn_of_object("rollout", &rollout.name, warning);
        }
    }
    if args.output.format == Some(Format::Name) {
        let names: String = list.rollouts.iter().map(report::name_line).collect();
        return print(&names);
    }
    if list.rollouts.is_empty() && args.output.is_for_people() {
        eprintln!("No rollouts found.");
    }
    args.output.print_list(&list, &table(&list.rollouts, args.output.is_wide()))
}

fn table(rollouts: &[proto::Rollout], is_wide: bool) -> String {
    let mut headings = vec!["NAME", "STATE", "CHANGE", "WAVE", "CLUSTERS", "AGE"];
    if is_wide {
        headings.extend(["CREATOR", "SELECTION"]);
    }
    headings.push("MESSAGE");
    Table::new(&headings).render(rollouts.iter().map(|rollout| row(rollout, is_wide)).collect())
}

fn row(rollout: &proto::Rollout, is_wide: bool) -> Vec<String> {
    let mut cells = vec![
        rollout.name.clone(),
        rollout.state.clone(),
        rollout.change.clone(),
        report::wave(rollout),
        report::counts(rollout),
        age(rollout.create_time),
    ];
    if is_wide {
        cells.extend([rollout.creator.clone(), rollout.selection.clone()]);
    }
    cells.push(format!("{}{}", rollout.message, when(rollout.simulated, " (simulated)")));
    cells
}
