//! `espalier mcm`.

use anyhow::Result;

use super::{
    target::{Change, Report, Target},
    text::optional,
    wait::WaitArgs,
};
use crate::{api::proto, cli::examples};

/// The longest that the server waits for a machine-controller-manager.
const MAX_WAIT_SECONDS: i32 = 300;

/// What `espalier mcm` can do.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show how many replicas a Shoot's machine-controller-manager needs, and the rule behind that
    #[command(after_help = examples::MCM_EXPLAIN)]
    Explain(Target),
    /// Create or update a Shoot's machine-controller-manager. `--wait` waits for 5 minutes at most
    #[command(after_help = examples::MCM_DEPLOY)]
    Deploy(AwaitableChange),
    /// Scale a Shoot's machine-controller-manager to zero replicas
    #[command(after_help = examples::MCM_SCALE_TO_ZERO)]
    ScaleToZero(Change),
    /// Remove a Shoot's machine-controller-manager. The machines stay
    #[command(after_help = examples::MCM_DESTROY)]
    Destroy {
        /// Remove it even while the Shoot has machines
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        request: AwaitableChange,
    },
}

/// The arguments of a change that the server can wait for.
#[derive(Debug, clap::Args)]
pub struct AwaitableChange {
    #[command(flatten)]
    waiting: WaitArgs,
    #[command(flatten)]
    change: Change,
}

/// Runs one of the commands about a Shoot's machine-controller-manager.
pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Explain(target) => explain(target).await,
        Command::Deploy(request) => deploy(request).await,
        Command::ScaleToZero(change) => scale_to_zero(change).await,
        Command::Destroy { force, request } => destroy(request, force).await,
    }
}

async fn explain(target: Target) -> Result<()> {
    let shoot = target.connect().await?;
    let (namespace, name) = shoot.key();
    let mcm = shoot.client.call(&proto::GetMcmReplicasRequest { namespace, name }).await?;
    let current = mcm.current_replicas.map_or_else(|| "no Deployment".to_owned(), |replicas| replicas.to_string());
    let outcome = format!("needs {} MCM replica(s), and has {current}", mcm.replicas);
    let mut details = vec![mcm.explanation.clone()];
    // The controller may have a reason to depart from the rule.
    let exception = mcm.controller.as_ref().map(|controller| controller.explanation.clone());
    details.extend(exception.filter(|exception| !exception.is_empty() && *exception != mcm.explanation));
    shoot.print(&mcm, Report { outcome, simulated: mcm.simulated, details })
}

async fn deploy(args: AwaitableChange) -> Result<()> {
    let wait_seconds = wait_seconds(&args.waiting);
    let shoot = args.change.connect().await?;
    let (namespace, name) = shoot.key();
    let request = proto::DeployMcmRequest { namespace, name, dry_run: shoot.dry_run, wait_seconds };
    let answer = shoot.client.call(&request).await?;
    let mut report = report_writes("MCM deployed", answer.changed, &answer.writes, answer.before.as_ref());
    for proto::FieldDifference { kind, path, before, after, .. } in &answer.differences {
        report.details.push(format!("{kind} {path}: {} -> {}", optional(before.as_ref()), optional(after.as_ref())));
    }
    shoot.print(&answer, report)
}

async fn scale_to_zero(change: Change) -> Result<()> {
    let shoot = change.connect().await?;
    let (namespace, name) = shoot.key();
    let answer = shoot.client.call(&proto::ScaleMcmToZeroRequest { namespace, name, dry_run: shoot.dry_run }).await?;
    shoot.print(&answer, report_writes("MCM stopped", answer.changed, &answer.writes, answer.before.as_ref()))
}

async fn destroy(args: AwaitableChange, force: bool) -> Result<()> {
    let wait_seconds = wait_seconds(&args.waiting);
    let shoot = args.change.connect().await?;
    let (namespace, name) = shoot.key();
    let request = proto::DestroyMcmRequest { namespace, name, dry_run: shoot.dry_run, wait_seconds, force };
    let answer = shoot.client.call(&request).await?;
    shoot.print(&answer, report_writes("MCM destroyed", answer.changed, &answer.writes, answer.before.as_ref()))
}

/// Zero asks the server not to wait.
fn wait_seconds(args: &WaitArgs) -> i32 {
    let seconds = i32::try_from(args.timeout.as_secs()).unwrap_or(i32::MAX);
    if args.wait { seconds.clamp(1, MAX_WAIT_SECONDS) } else { 0 }
}

fn report_writes(outcome: &str, changed: bool, writes: &[proto::Write], before: Option<&proto::McmReplicas>) -> Report {
    Report {
        outcome: if changed { outcome } else { "unchanged" }.to_owned(),
        simulated: before.is_some_and(|before| before.simulated),
        details: writes.iter().map(|write| format!("{} {} {}", write.verb, write.kind, write.name)).collect(),
    }
}
