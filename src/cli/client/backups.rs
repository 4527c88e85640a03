//! `espalier backup` and `espalier backups`.

use anyhow::{Result, ensure};
use tonic::Code;

use super::{
    batch::Batch,
    exit::CommandError,
    output::warn,
    readiness,
    table::Table,
    target::{Change, Report, ShootClient, Target},
    text::{age, kibibytes, optional, printable, when},
};
use crate::{api::proto, cli::examples};

/// The arguments of `espalier backup`.
#[derive(Debug, clap::Args)]
pub struct BackupArgs {
    /// Back up even if that drops a saved CA or key, or if the gardenlet is too old for the format
    #[arg(long)]
    force: bool,
    /// Keep the ShootState's entries that the seed no longer has
    #[arg(long)]
    merge: bool,
    /// Add a version to the history, and leave the ShootState alone
    #[arg(long, conflicts_with = "merge")]
    history_only: bool,
    #[command(flatten)]
    batch: Batch,
}

/// What `espalier backups` can do.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the versions in a Shoot's history
    #[command(after_help = examples::BACKUPS_LIST)]
    List {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        earlier: Earlier,
    },
    /// List the entries of a backup, without their values
    #[command(after_help = examples::BACKUPS_DESCRIBE)]
    Describe(BackupChoice),
    /// Show which entries differ between two backups, or between a backup and the seed
    #[command(after_help = examples::BACKUPS_DIFF)]
    Diff {
        #[command(flatten)]
        from: BackupChoice,
        /// The backup to compare it with, in the same terms as ID
        #[arg(default_value = "seed")]
        to: String,
    },
    /// Check a backup's signature, CAs, references and machines. Exits with 1 if it has a flaw
    #[command(after_help = examples::BACKUPS_VERIFY)]
    Verify(BackupChoice),
    /// Put a version back as the ShootState. The history keeps the ShootState that it replaces
    #[command(after_help = examples::BACKUPS_RESTORE)]
    Restore(RestoreArgs),
    /// Show which backups are fresh, how large they are, and whether a migration could start
    #[command(after_help = examples::BACKUPS_READINESS)]
    Readiness(readiness::Args),
}

/// The flag that chooses the history of a Shoot that has since been deleted.
#[derive(Debug, clap::Args)]
pub struct Earlier {
    /// Use the history of the earlier Shoot of this name that had this UID
    #[arg(long)]
    uid: Option<String>,
}

/// The arguments that name one backup of a Shoot.
#[derive(Debug, clap::Args)]
pub struct BackupChoice {
    #[command(flatten)]
    target: Target,
    /// A version's ID, `latest`, `shootstate` for the one in the garden, or `seed` for what a backup would hold now
    #[arg(default_value = "latest")]
    id: String,
    #[command(flatten)]
    earlier: Earlier,
}

/// The arguments of `espalier backups restore`.
#[derive(Debug, clap::Args)]
pub struct RestoreArgs {
    #[command(flatten)]
    change: Change,
    /// A version's ID, or `latest`
    id: String,
    #[command(flatten)]
    earlier: Earlier,
    /// Restore even if the version is an earlier Shoot's, or if the gardenlet is too old for its format
    #[arg(long)]
    force: bool,
    /// Restore even if the version has no signature
    #[arg(long)]
    allow_unsigned: bool,
    /// Restore even if the history cannot keep the present ShootState, which is then lost
    #[arg(long)]
    discard_replaced: bool,
}

/// Backs up the Shoot that is named, or each that is selected.
pub async fn take(BackupArgs { force, merge, history_only, batch }: BackupArgs) -> Result<()> {
    let options = proto::CreateBackupRequest { force, merge, history_only, ..Default::default() };
    batch.for_each(async |shoot: &ShootClient| take_one(shoot, options.clone()).await).await
}

/// Fails after its report if the ShootState was written and the history was not.
async fn take_one(shoot: &ShootClient, options: proto::CreateBackupRequest) -> Result<()> {
    let (namespace, name) = shoot.key();
    let request = proto::CreateBackupRequest { namespace, name, dry_run: shoot.dry_run, ..options };
    let backup = shoot.client.call(&request).await?;
    for warning in backup.warnings.iter().filter(|warning| **warning != backup.history_error) {
        shoot.warn(warning);
    }
    let mut details = vec![format!(
        "{} secret(s), {} extension state(s) and {} machine(s), in {} of {} bytes",
        backup.secret_count, backup.extension_count, backup.machine_count, backup.size_bytes, backup.limit_bytes
    )];
    match (backup.kept, backup.id.as_str()) {
        (false, "") => {}
        (true, "") => details.push("history would keep a new version".into()),
        (true, id) => details.push(format!("version {id} is new in history")),
        (false, id) => details.push(format!("version {id} has this already")),
    }
    let outcome = if !backup.history_error.is_empty() {
        "backed up only to its ShootState, and not to history"
    } else if backup.changed || backup.kept {
        "backed up"
    } else {
        "backed up, unchanged"
    };
    shoot.print(&backup, Report { outcome: outcome.into(), simulated: backup.simulated, details })?;
    ensure!(backup.history_error.is_empty(), CommandError::new(Code::Unavailable, printable(&backup.history_error)));
    Ok(())
}

/// Runs one of the commands about existing backups.
pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::List { target, earlier } => list(target, earlier).await,
        Command::Describe(choice) => describe(choice).await,
        Command::Diff { from, to } => diff(from, to).await,
        Command::Verify(choice) => verify(choice).await,
        Command::Restore(args) => restore(args).await,
        Command::Readiness(args) => readiness::run(args).await,
    }
}

async fn list(target: Target, earlier: Earlier) -> Result<()> {
    let shoot = target.connect().await?;
    let (namespace, name) = shoot.key();
    let uid = earlier.uid.unwrap_or_default();
    let history = shoot.client.list(proto::ListBackupsRequest { namespace, name, uid, ..Default::default() }).await?;
    if shoot.output.is_for_people() {
        if history.backups.is_empty() {
            eprintln!("Its history has no version yet.");
        }
        for uid in &history.other_uids {
            eprintln!("Another Shoot of this name has a history too: --uid {}", printable(uid));
        }
    }
    let row = |version: &proto::BackupVersion| {
        let notes = [version.problem.as_str(), when(history.simulated, "simulated")];
        vec![
            version.id.clone(),
            age(version.create_time),
            kibibytes(version.size_bytes),
            version.grade.clone(),
            format!("{:.8}", version.key_set),
            notes.into_iter().filter(|note| !note.is_empty()).collect::<Vec<_>>().join("; "),
        ]
    };
    let mut table = Table::new(&["ID", "AGE", "SIZE", "GRADE", "KEY SET", "NOTES"]);
    shoot.output.print_list(&history, &table.render(history.backups.iter().map(row).collect()))
}

async fn describe(BackupChoice { target, id, earlier }: BackupChoice) -> Result<()> {
    let shoot = target.connect().await?;
    let (namespace, name) = shoot.key();
    let uid = earlier.uid.unwrap_or_default();
    let backup = shoot.client.call(&proto::GetBackupRequest { namespace, name, uid, id }).await?;
    let facts = [
        ("saved", optional(backup.create_time)),
        ("seed", backup.seed.clone()),
        ("signature", backup.signature.clone()),
        ("bytes", backup.size_bytes.to_string()),
        ("format", when(backup.old_format, readiness::OLD_FORMAT).into()),
    ];
    let known = facts.iter().filter(|(_, value)| !value.is_empty());
    let mut details: Vec<String> = known.map(|(title, value)| format!("{title}: {value}")).collect();
    details.extend(backup.entries.iter().map(|entry| format!("{} ({} bytes)", entry.name, entry.size_bytes)));
    details.extend(backup.machines.iter().map(|name| format!("Machine {name}")));
    shoot.print(&backup, Report { outcome: format!("backup {}", backup.id), simulated: backup.simulated, details })
}

async fn diff(BackupChoice { target, id, earlier }: BackupChoice, to: String) -> Result<()> {
    let shoot = target.connect().await?;
    let (namespace, name) = shoot.key();
    let uid = earlier.uid.unwrap_or_default();
    let diff = shoot.client.call(&proto::DiffBackupsRequest { namespace, name, uid, id, to }).await?;
    let line = |proto::BackupChange { entry, change, fields }: &proto::BackupChange| {
        format!("{change:8}{entry}{}{}", when(!fields.is_empty(), ": "), fields.join(", "))
    };
    let outcome = format!("has {} difference(s) from {} to {}", diff.changes.len(), diff.from, diff.to);
    let details = diff.changes.iter().map(line).collect();
    shoot.print(&diff, Report { outcome, simulated: diff.simulated, details })
}

async fn verify(BackupChoice { target, id, earlier }: BackupChoice) -> Result<()> {
    let shoot = target.connect().await?;
    let (namespace, name) = shoot.key();
    let uid = earlier.uid.unwrap_or_default();
    let checked = shoot.client.call(&proto::VerifyBackupRequest { namespace, name, uid, id }).await?;
    let mut details = vec![format!(
        "checked {} CAs, {} references and {} machines",
        checked.authority_count, checked.reference_count, checked.machine_count
    )];
    if !checked.signature.is_empty() {
        details.push(format!("signature: {}", checked.signature));
    }
    for proto::BackupFlaw { entry, problem } in &checked.flaws {
        details.push(format!("{entry}{}{problem}", when(!entry.is_empty(), ": ")));
    }
    let outcome = format!("backup {} is {}", checked.id, if checked.flaws.is_empty() { "good" } else { "flawed" });
    shoot.print(&checked, Report { outcome, simulated: checked.simulated, details })?;
    ensure!(checked.flaws.is_empty(), "the backup has {} flaw(s)", checked.flaws.len());
    Ok(())
}

async fn restore(
    RestoreArgs { change, id, earlier, force, allow_unsigned, discard_replaced }: RestoreArgs,
) -> Result<()> {
    let shoot = change.connect().await?;
    let (namespace, name) = shoot.key();
    let uid = earlier.uid.unwrap_or_default();
    let request = proto::RestoreBackupRequest {
        namespace,
        name,
        uid,
        id,
        dry_run: shoot.dry_run,
        force,
        allow_unsigned,
        discard_replaced,
    };
    let restored = shoot.client.call(&request).await?;
    let relation = if restored.changed { "restored from" } else { "already equals" };
    let outcome = format!("ShootState {relation} version {}", restored.id);
    let mut details = Vec::new();
    if !restored.replaced_id.is_empty() {
        details.push(format!("the one before is version {}", restored.replaced_id));
    }
    shoot.print(&restored, Report { outcome, simulated: restored.simulated, details })?;
    for warning in &restored.warnings {
        warn(warning);
    }
    Ok(())
}
