//! `espalier backups readiness`.

use std::fmt::Write;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tonic::Code;

use super::{
    Client,
    connection::Options,
    exit::Failure,
    get::Scope,
    output::{Output, Table, age, kibibytes, text, warn_of_gaps},
};
use crate::resources::json;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only this Shoot, compared with its seed
    name: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// Only the Shoots on this seed
    #[arg(long, conflicts_with = "name")]
    seed: Option<String>,
    /// Only backups of this freshness
    #[arg(long, conflicts_with = "name", value_parser = ["fresh", "overdue", "not-expected", "orphaned"])]
    freshness: Option<String>,
    /// Also show whether a migration to this seed could start. For one Shoot, exits with 5 if not
    #[arg(long, value_name = "SEED")]
    target_seed: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Options,
}

pub async fn run(args: Args) -> Result<()> {
    let client = Client::connect(args.connection).await?;
    let (namespace, target) = (args.scope.namespace(&client), json!({"targetSeed": args.target_seed}));
    let Some(name) = args.name else {
        let request =
            json::merged(json!({"namespace": namespace, "seed": args.seed, "freshness": args.freshness}), &target);
        let list = client.list("ListBackupReadiness", &request, "shoots").await?;
        warn_of_gaps(&list);
        let rows = json::items(&list, "/shoots");
        if rows.is_empty() && args.output.is_for_people() {
            eprintln!("No Shoots or ShootStates found.");
        }
        let headings = ["NAMESPACE", "NAME", "SEED", "FRESHNESS", "AGE", "SIZE", "UNSAVED MACHINES", "NOTES"];
        return args.output.print(&list, || Table::new(headings).render(rows.iter().map(row)));
    };
    let request = json::merged(client.shoot(namespace, name.trim_start_matches("shoot/"))?, &target);
    let answer = client.call("GetBackupReadiness", &request).await?;
    args.output.print(&answer, || details(&answer))?;
    ensure!(
        json::items(&answer, "/obstacles").is_empty(),
        Failure::new(Code::FailedPrecondition, "the migration could not start")
    );
    Ok(())
}

fn row(it: &Value) -> Vec<String> {
    let names = ["/namespace", "/name", "/seed", "/freshness"].map(|field| text(it, field));
    let marks = [("/canMigrate", "can migrate"), ("/saved/oldFormat", "old format"), ("/simulated", "simulated")];
    let marks = marks.into_iter().filter(|(field, _)| json::is_true(it, field)).map(|(_, mark)| mark.to_owned());
    let notes: Vec<_> = texts(it, "/obstacles").into_iter().chain(texts(it, "/gaps")).chain(marks).collect();
    names
        .into_iter()
        .chain([age(it, "/saveTime"), size(it, "/saved"), text(it, "/unsavedMachineCount"), notes.join("; ")])
        .collect()
}

fn details(it: &Value) -> String {
    let entry = |entry: &Value| format!("{} ({})", text(entry, "/name"), kibibytes(entry, "/sizeBytes"));
    let largest = ["/live", "/saved"].into_iter().find_map(|side| it.pointer(side)).unwrap_or(&Value::Null);
    let unsaved = format!("{} {}", text(it, "/unsavedMachineCount"), texts(it, "/unsavedMachines").join(", "));
    let lines = [
        ("Age", age(it, "/saveTime")),
        ("Saved size", size(it, "/saved")),
        ("Size now", size(it, "/live")),
        ("Largest entries", json::items(largest, "/largestEntries").iter().map(entry).collect::<Vec<_>>().join(", ")),
        (
            "Format",
            if json::is_true(it, "/saved/oldFormat") { "from before Gardener v1.141".into() } else { String::new() },
        ),
        ("Unsaved machines", unsaved.trim().into()),
        ("Lost on the seed", texts(it, "/lostKeys").join(", ")),
        (
            "Migration",
            if json::is_true(it, "/canMigrate") { "could start".into() } else { texts(it, "/obstacles").join("; ") },
        ),
        ("Not known", texts(it, "/gaps").join("; ")),
    ];
    let simulated = if json::is_true(it, "/simulated") { " (simulated)" } else { "" };
    let mut all =
        format!("shoot/{} {}: {}{simulated}\n", text(it, "/name"), text(it, "/freshness"), text(it, "/reason"));
    for (name, value) in lines.iter().filter(|(_, value)| !value.is_empty()) {
        let _ = writeln!(all, "  {name:18}{value}");
    }
    all
}

/// With its share of the limit.
fn size(row: &Value, side: &str) -> String {
    let Some(outline) = json::member(row, side) else { return String::new() };
    let percent = json::number(outline, "/sizeBytes").saturating_mul(100) / json::number(row, "/limitBytes").max(1);
    format!("{} ({percent}%)", kibibytes(outline, "/sizeBytes"))
}

fn texts(row: &Value, list: &str) -> Vec<String> {
    json::items(row, list).iter().map(|item| text(item, "")).collect()
}
