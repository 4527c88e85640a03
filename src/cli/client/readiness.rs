//! `espalier backups readiness`.

use anyhow::{Result, ensure};
use tonic::Code;

use super::{
    connection::ConnectionArgs,
    exit::CommandError,
    grpc::Client,
    output::{Output, warn_of_gaps},
    scope::Scope,
    table::Table,
    text::{age, kibibytes, optional, printable, when},
};
use crate::api::proto::{self, BackupOutline, BackupReadiness};

/// How a backup in the old format is described.
pub const OLD_FORMAT: &str = "from before Gardener v1.141";

/// The arguments of `espalier backups readiness`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show only this Shoot, and compare its backup with its seed
    name: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// Show only the Shoots on this seed
    #[arg(long, conflicts_with = "name")]
    seed: Option<String>,
    /// Show only backups of this freshness
    #[arg(long, conflicts_with = "name", value_parser = ["fresh", "overdue", "not-expected", "orphaned"])]
    freshness: Option<String>,
    /// Also show whether a migration to this seed could start. For one Shoot, exits with 5 if not
    #[arg(long, value_name = "SEED")]
    target_seed: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// Shows how ready the backup of one Shoot is, or those of many.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let namespace = args.scope.resolve(&client);
    let target_seed = args.target_seed.unwrap_or_default();
    if let Some(name) = args.name {
        let name = name.trim_start_matches("shoot/").to_owned();
        let namespace = client.shoot_namespace(namespace, &name)?;
        return show_one(&client, proto::GetBackupReadinessRequest { namespace, name, target_seed }, args.output).await;
    }
    let request = proto::ListBackupReadinessRequest {
        namespace: namespace.unwrap_or_default(),
        seed: args.seed.unwrap_or_default(),
        freshness: args.freshness.unwrap_or_default(),
        target_seed,
        ..Default::default()
    };
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    if list.shoots.is_empty() && args.output.is_for_people() {
        eprintln!("No Shoot or ShootState that you may see matches.");
    }
    let mut table = Table::new(&["NAMESPACE", "NAME", "SEED", "FRESHNESS", "AGE", "SIZE", "UNSAVED MACHINES", "NOTES"]);
    args.output.print_list(&list, &table.render(list.shoots.iter().map(row).collect()))
}

async fn show_one(client: &Client, request: proto::GetBackupReadinessRequest, output: Output) -> Result<()> {
    let readiness = client.call(&request).await?;
    output.print(&readiness, &details(&readiness))?;
    ensure!(
        readiness.obstacles.is_empty(),
        CommandError::new(Code::FailedPrecondition, "the migration could not start")
    );
    Ok(())
}

fn row(readiness: &BackupReadiness) -> Vec<String> {
    // Otherwise the age says as much as the reason.
    let is_unusual = !readiness.restored_id.is_empty() || !readiness.lost_keys.is_empty();
    let mut notes = Vec::from_iter(is_unusual.then_some(readiness.reason.as_str()));
    notes.extend(readiness.obstacles.iter().chain(&readiness.gaps).map(String::as_str));
    notes.extend(readiness.can_migrate().then_some("can migrate"));
    notes.extend(has_old_format(readiness).then_some("old format"));
    notes.extend(readiness.simulated.then_some("simulated"));
    vec![
        readiness.namespace.clone(),
        readiness.name.clone(),
        readiness.seed.clone(),
        readiness.freshness.clone(),
        age(readiness.save_time),
        size(readiness.saved.as_ref(), readiness.limit_bytes),
        optional(readiness.unsaved_machine_count),
        notes.join("; "),
    ]
}

fn details(readiness: &BackupReadiness) -> String {
    let BackupReadiness { name, freshness, reason, saved, live, limit_bytes, .. } = readiness;
    let largest = live.as_ref().or(saved.as_ref()).into_iter().flat_map(|outline| &outline.largest_entries);
    let largest: Vec<String> =
        largest.map(|entry| format!("{} ({})", entry.name, kibibytes(entry.size_bytes))).collect();
    let unsaved = format!("{} {}", optional(readiness.unsaved_machine_count), readiness.unsaved_machines.join(", "));
    let migration = if readiness.can_migrate() { "could start".into() } else { readiness.obstacles.join("; ") };
    let facts = [
        ("Age", age(readiness.save_time)),
        ("Saved size", size(saved.as_ref(), *limit_bytes)),
        ("Size now", size(live.as_ref(), *limit_bytes)),
        ("Largest entries", largest.join(", ")),
        ("Format", when(has_old_format(readiness), OLD_FORMAT).into()),
        ("Unsaved machines", unsaved.trim().into()),
        ("Lost on the seed", readiness.lost_keys.join(", ")),
        ("Migration", migration),
        ("Not known", readiness.gaps.join("; ")),
    ];
    let headline = format!("shoot/{name} {freshness}: {reason}{}", when(readiness.simulated, " (simulated)"));
    let known = facts.iter().filter(|(_, value)| !value.is_empty());
    let lines = std::iter::once(headline).chain(known.map(|(title, value)| format!("  {title:18}{value}")));
    lines.map(|line| printable(&line) + "\n").collect()
}

fn has_old_format(readiness: &BackupReadiness) -> bool {
    readiness.saved.as_ref().is_some_and(|saved| saved.old_format)
}

/// The size of a backup, with its share of the limit.
fn size(outline: Option<&BackupOutline>, limit_bytes: i32) -> String {
    let Some(outline) = outline else { return String::new() };
    let percent = i64::from(outline.size_bytes) * 100 / i64::from(limit_bytes).max(1);
    format!("{} ({percent}%)", kibibytes(outline.size_bytes))
}
