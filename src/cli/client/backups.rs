//! `espalier backup` and `espalier backups`.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tonic::Code;

use super::{
    exit::Failure,
    output::{Table, age, kibibytes, text, warn},
    readiness,
    target::{Called, Change, Target},
};
use crate::resources::json;

#[derive(Debug, clap::Args)]
pub struct Backup {
    /// Also if that drops a saved CA or key, or the gardenlet is too old for the format
    #[arg(long)]
    force: bool,
    /// Keep saved entries that the seed no longer has
    #[arg(long)]
    merge: bool,
    /// Leave the ShootState alone
    #[arg(long, conflicts_with = "merge")]
    history_only: bool,
    #[command(flatten)]
    change: Change,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List the versions in a Shoot's history
    List {
        #[command(flatten)]
        target: Target,
        #[command(flatten)]
        earlier: Earlier,
    },
    /// Name the entries of a backup
    Describe(Inspected),
    /// Name what differs between two backups, or between one and the seed
    Diff {
        #[command(flatten)]
        from: Inspected,
        /// What to compare it with
        #[arg(default_value = "seed")]
        to: String,
    },
    /// Check a backup's signature, CAs, references and machines. Exits with 1 if it has a flaw
    Verify(Inspected),
    /// Put a version back as the ShootState, and keep the one that it replaces
    Restore(Restore),
    /// Show which backups are fresh, how large they are, and whether a migration could start
    Readiness(readiness::Args),
}

#[derive(Debug, clap::Args)]
pub struct Earlier {
    /// Use the history of an earlier Shoot of this name
    #[arg(long)]
    uid: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct Inspected {
    #[command(flatten)]
    target: Target,
    /// A version's ID, `latest`, `shootstate` for the one in the garden, or `seed` for what a backup would hold now
    #[arg(default_value = "latest")]
    id: String,
    #[command(flatten)]
    earlier: Earlier,
}

#[derive(Debug, clap::Args)]
pub struct Restore {
    #[command(flatten)]
    change: Change,
    /// A version's ID, or `latest`
    id: String,
    #[command(flatten)]
    earlier: Earlier,
    /// Also if it is an earlier Shoot's, or the gardenlet is too old for its format
    #[arg(long)]
    force: bool,
    /// Also if it is from before signing began
    #[arg(long)]
    allow_unsigned: bool,
}

impl Inspected {
    async fn call(self, rpc: &str, to: Option<String>) -> Result<Called> {
        self.target.call(rpc, &json!({"id": self.id, "uid": self.earlier.uid, "to": to})).await
    }
}

pub async fn take(args: Backup) -> Result<()> {
    let fields = json!({"force": args.force, "merge": args.merge, "historyOnly": args.history_only});
    let called = args.change.call("CreateBackup", fields).await?;
    let [secrets, extensions, machines, size, limit, id, history_error] =
        ["/secretCount", "/extensionCount", "/machineCount", "/sizeBytes", "/limitBytes", "/id", "/historyError"]
            .map(|field| text(&called.answer, field));
    warnings(&called).filter(|warning| *warning != history_error).for_each(|warning| warn(&warning));
    let content =
        format!("{secrets} secrets, {extensions} extension states and {machines} machines, in {size} of {limit} bytes");
    let details = [content].into_iter().chain((!id.is_empty()).then(|| format!("version {id}")));
    called.report(
        if json::is_true(&called.answer, "/changed") { "backed up" } else { "backed up, unchanged" },
        details,
    )?;
    ensure!(history_error.is_empty(), Failure::new(Code::Unavailable, history_error));
    Ok(())
}

pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::List { target, earlier } => list(&target.call("ListBackups", &json!({"uid": earlier.uid})).await?),
        Command::Describe(args) => describe(&args.call("GetBackup", None).await?),
        Command::Diff { from, to } => diff(&from.call("DiffBackups", Some(to)).await?),
        Command::Verify(args) => verify(&args.call("VerifyBackup", None).await?),
        Command::Restore(args) => restore(args).await,
        Command::Readiness(args) => readiness::run(args).await,
    }
}

fn list(called: &Called) -> Result<()> {
    let (answer, versions) = (&called.answer, called.list("/backups"));
    if called.output.is_for_people() {
        if versions.is_empty() {
            eprintln!("Its history has no version yet.");
        }
        for uid in called.list("/otherUids") {
            eprintln!("Another Shoot of this name has a history too: --uid {}", text(uid, ""));
        }
    }
    let notes = if json::is_true(answer, "/simulated") { "simulated" } else { "" };
    let row = |it: &Value| {
        let cells = [text(it, "/id"), age(it, "/createTime"), kibibytes(it, "/sizeBytes"), text(it, "/grade")];
        cells.into_iter().chain([format!("{:.8}", text(it, "/keySet")), notes.into()]).collect()
    };
    called.output.print(answer, || {
        Table::new(["ID", "AGE", "SIZE", "GRADE", "KEY SET", "NOTES"]).render(versions.iter().map(row))
    })
}

fn describe(called: &Called) -> Result<()> {
    let answer = &called.answer;
    let facts = [("saved", "/createTime"), ("seed", "/seed"), ("signature", "/signature"), ("bytes", "/sizeBytes")];
    let facts = facts.into_iter().map(|(name, field)| (name, text(answer, field))).filter(|(_, it)| !it.is_empty());
    let entries =
        called.list("/entries").iter().map(|it| format!("{} ({} bytes)", text(it, "/name"), text(it, "/sizeBytes")));
    let details = (facts.map(|(name, value)| format!("{name}: {value}")))
        .chain(json::is_true(answer, "/oldFormat").then(|| "format: from before Gardener v1.141".into()))
        .chain(entries)
        .chain(called.list("/machines").iter().map(|name| format!("Machine {}", text(name, ""))));
    called.report(&format!("backup {}", text(answer, "/id")), details)
}

fn diff(called: &Called) -> Result<()> {
    let line = |it: &Value| {
        let fields: Vec<_> = json::items(it, "/fields").iter().map(|field| text(field, "")).collect();
        format!("{:8}{}: {}", text(it, "/change"), text(it, "/entry"), fields.join(", "))
            .trim_end_matches(": ")
            .to_owned()
    };
    let ([from, to], changes) = (["/from", "/to"].map(|it| text(&called.answer, it)), called.list("/changes"));
    called.report(&format!("has {} difference(s) from {from} to {to}", changes.len()), changes.iter().map(line))
}

fn verify(called: &Called) -> Result<()> {
    let [id, authorities, references, machines, signature] =
        ["/id", "/authorityCount", "/referenceCount", "/machineCount", "/signature"].map(|it| text(&called.answer, it));
    let checked = format!("checked {authorities} CAs, {references} references and {machines} machines");
    let flaw =
        |it: &Value| format!("{}: {}", text(it, "/entry"), text(it, "/problem")).trim_start_matches(": ").to_owned();
    let (signature, flaws) =
        ((!signature.is_empty()).then(|| format!("signature: {signature}")), called.list("/flaws"));
    let verdict = if flaws.is_empty() { "good" } else { "flawed" };
    called.report(
        &format!("backup {id} is {verdict}"),
        [checked].into_iter().chain(signature).chain(flaws.iter().map(flaw)),
    )?;
    ensure!(flaws.is_empty(), "the backup has {} flaw(s)", flaws.len());
    Ok(())
}

async fn restore(Restore { change, id, earlier, force, allow_unsigned }: Restore) -> Result<()> {
    let fields = json!({"id": id, "uid": earlier.uid, "force": force, "allowUnsigned": allow_unsigned});
    let called = change.call("RestoreBackup", fields).await?;
    let [id, replaced] = ["/id", "/replacedId"].map(|field| text(&called.answer, field));
    let outcome = if json::is_true(&called.answer, "/changed") { "restored from" } else { "already equals" };
    let replaced = (!replaced.is_empty()).then(|| format!("the one before is version {replaced}"));
    called.report(&format!("ShootState {outcome} version {id}"), replaced)?;
    warnings(&called).for_each(|warning| warn(&warning));
    Ok(())
}

fn warnings(called: &Called) -> impl Iterator<Item = String> {
    called.list("/warnings").iter().map(|warning| text(warning, ""))
}
