//! `espalier backups readiness`.

use anyhow::{Result, ensure};
use tonic::Code;

use super::{
    connection::ConnectionArgs,
    exit::CommandError,
    grpc::Client,
    object::Object,
    output::{Output, warn, warn_of_gaps},
    scope::Scope,
    table::Table,
    text::{age, fact_sheet, kibibytes, optional, paragraphs, when},
};
use crate::api::proto::{self, BackupOutline, BackupReadiness, ClusterBackupReadiness};

/// How a backup in the old format is described.
pub const OLD_FORMAT: &str = "from before Gardener v1.141";

/// The arguments of `espalier backups readiness`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show only this Shoot, and compare its backup with its seed. Name a KKP Cluster as cluster/NAME
    name: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// Show only the clusters on this seed
    #[arg(long)]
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

/// Shows how ready the backup of one Shoot or KKP Cluster is, or those of many.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let namespace = args.scope.resolve(&client);
    let seed = args.seed.unwrap_or_default();
    let target_seed = args.target_seed.unwrap_or_default();
    let Some(Object { kind, name }) = args.name.as_deref().map(Object::parse) else {
        let request = proto::ListBackupReadinessRequest {
            namespace: namespace.unwrap_or_default(),
            seed,
            freshness: args.freshness.unwrap_or_default(),
            target_seed,
            ..Default::default()
        };
        return show_many(&client, request, args.output).await;
    };
    match kind.as_str() {
        "" | "shoot" => {
            ensure!(seed.is_empty(), CommandError::usage("--seed does not apply to one Shoot"));
            let namespace = client.shoot_namespace(namespace, &name)?;
            show_shoot(&client, proto::GetBackupReadinessRequest { namespace, name, target_seed }, args.output).await
        }
        "cluster" => {
            ensure!(target_seed.is_empty(), CommandError::usage("--target-seed does not apply to a KKP Cluster"));
            let readiness = client.call(&proto::GetClusterBackupReadinessRequest { name, seed }).await?;
            args.output.print(&readiness, &cluster_details(&readiness))
        }
        _ => Err(CommandError::usage(format!("a {kind:?} has no backups; the kinds are shoot and cluster")).into()),
    }
}

async fn show_many(client: &Client, request: proto::ListBackupReadinessRequest, output: Output) -> Result<()> {
    let freshness = request.freshness.clone();
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    warn_of_further_clusters(&list, &freshness);
    if list.shoots.is_empty() && list.clusters.is_empty() && output.is_for_people() {
        eprintln!("No Shoot, ShootState or KKP Cluster that you may see matches.");
    }
    let mut shoots =
        Table::new(&["NAMESPACE", "NAME", "SEED", "FRESHNESS", "AGE", "SIZE", "UNSAVED MACHINES", "NOTES"]);
    let mut clusters = Table::new(&["KKP CLUSTER", "SEED", "FRESHNESS", "AGE", "REASON"]);
    let tables = [
        shoots.render(list.shoots.iter().map(row).collect()),
        clusters.render(list.clusters.iter().map(cluster_row).collect()),
    ];
    output.print_list(&list, &paragraphs(&tables))
}

/// KKP Clusters do not come in pages, so there may be more of this freshness than the answer holds.
fn warn_of_further_clusters(list: &proto::ListBackupReadinessResponse, freshness: &str) {
    let wanted = list.cluster_counts.iter().filter(|(name, _)| freshness.is_empty() || name.as_str() == freshness);
    let total: usize = wanted.filter_map(|(_, count)| usize::try_from(*count).ok()).sum();
    let shown = list.clusters.len();
    if shown < total {
        warn(&format!("only {shown} of {total} KKP Clusters are shown; narrow the list with --seed or --freshness"));
    }
}

async fn show_shoot(client: &Client, request: proto::GetBackupReadinessRequest, output: Output) -> Result<()> {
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
    fact_sheet(headline, &facts)
}

fn cluster_row(readiness: &ClusterBackupReadiness) -> Vec<String> {
    vec![
        readiness.name.clone(),
        readiness.seed.clone(),
        readiness.freshness.clone(),
        age(readiness.save_time),
        format!("{}{}", readiness.reason, when(readiness.simulated, " (simulated)")),
    ]
}

fn cluster_details(readiness: &ClusterBackupReadiness) -> String {
    let ClusterBackupReadiness { name, freshness, reason, .. } = readiness;
    let headline = format!("cluster/{name} {freshness}: {reason}{}", when(readiness.simulated, " (simulated)"));
    fact_sheet(headline, &[("Seed", readiness.seed.clone()), ("Age", age(readiness.save_time))])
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
