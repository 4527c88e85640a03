//! What the commands print about one rollout.

use anyhow::Result;

use crate::{
    api::proto::{Rollout, RolloutCluster, RolloutWave},
    cli::client::{
        output::{self, Format, Output, warn},
        table::Table,
        text::{age, fact_sheet, local_time, paragraphs, printable, slashed, when},
    },
};

/// The state of a cluster that a rollout leaves out.
const SKIPPED: &str = "Skipped";

/// Prints the rollout as it is, or the text `for_people`. Its warnings come last, so that a long plan cannot hide them.
pub fn print(rollout: &Rollout, output: Output, for_people: &str) -> Result<()> {
    if output.format == Some(Format::Name) {
        output::print(&name_line(rollout))?;
    } else {
        output.print(rollout, for_people)?;
    }
    for warning in &rollout.warnings {
        warn(warning);
    }
    Ok(())
}

/// The line for `-o name`.
pub fn name_line(rollout: &Rollout) -> String {
    printable(&format!("rollout/{}", rollout.name)) + "\n"
}

/// The first line of a report, such as `rollout/fix paused (dry run)`.
pub fn headline(rollout: &Rollout, outcome: &str, is_dry_run: bool) -> String {
    let dry_run = when(is_dry_run, " (dry run)");
    let simulated = when(rollout.simulated, " (simulated)");
    format!("rollout/{} {outcome}{dry_run}{simulated}", rollout.name)
}

/// The headline, and how far the rollout has come.
pub fn in_brief(headline: String, rollout: &Rollout) -> String {
    fact_sheet(headline, &[("Wave", wave(rollout)), ("Clusters", counts(rollout))])
}

/// The headline, the rollout's settings, its waves, its clusters, and why the others are skipped.
pub fn in_full(headline: String, rollout: &Rollout) -> String {
    let windows = if rollout.ignore_windows { "ignored" } else { "respected" };
    let facts = [
        ("Message", rollout.message.clone()),
        ("Change", rollout.change.clone()),
        ("Selection", rollout.selection.clone()),
        ("Wave", wave(rollout)),
        ("Clusters", counts(rollout)),
        ("Soak", rollout.soak.clone()),
        ("Failures allowed", rollout.max_failures.to_string()),
        ("Windows", windows.to_owned()),
        ("Creator", rollout.creator.clone()),
        ("Age", age(rollout.create_time)),
    ];
    let waves = rollout.waves.iter().map(wave_row).collect();
    let chosen = rollout.clusters.iter().filter(|cluster| cluster.state != SKIPPED).map(cluster_row).collect();
    let skipped = rollout.clusters.iter().filter(|cluster| cluster.state == SKIPPED).map(skipped_row).collect();
    paragraphs(&[
        fact_sheet(headline, &facts),
        Table::new(&["WAVE", "SIZE", "START", "EXPECTED END"]).render(waves),
        Table::new(&["CLUSTER", "KIND", "SEED", "WAVE", "STATE", "START", "MESSAGE"]).render(chosen),
        Table::new(&["SKIPPED", "KIND", "SEED", "REASON"]).render(skipped),
    ])
}

/// The wave that is under way and the number of waves, such as `2/5`.
pub fn wave(rollout: &Rollout) -> String {
    format!("{}/{}", rollout.wave, rollout.wave_count)
}

/// The number of clusters in each state, such as `1 succeeded, 5 waiting`.
pub fn counts(rollout: &Rollout) -> String {
    let counts: Vec<String> =
        rollout.counts.iter().map(|(state, count)| format!("{count} {}", state.to_lowercase())).collect();
    counts.join(", ")
}

fn wave_row(wave: &RolloutWave) -> Vec<String> {
    vec![wave.number.to_string(), wave.size.to_string(), local_time(wave.start_time), local_time(wave.end_time)]
}

/// A row begins with the cluster's name as `--skip` takes it.
fn cluster_row(cluster: &RolloutCluster) -> Vec<String> {
    vec![
        slashed(&cluster.namespace, &cluster.name),
        cluster.kind.clone(),
        cluster.seed.clone(),
        cluster.wave.to_string(),
        cluster.state.clone(),
        local_time(cluster.start_time),
        cluster.message.clone(),
    ]
}

fn skipped_row(cluster: &RolloutCluster) -> Vec<String> {
    let name = slashed(&cluster.namespace, &cluster.name);
    vec![name, cluster.kind.clone(), cluster.seed.clone(), cluster.message.clone()]
}
