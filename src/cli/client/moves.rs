//! `espalier move` and `espalier recover`.

use std::time::Duration;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::{
    target::{Change, Report, ShootClient},
    text::when,
    wait::{self, Goal, WaitArgs},
};
use crate::{api::proto, rules::policy::roughly};

/// The arguments of `espalier move`.
#[derive(Debug, clap::Args)]
pub struct MoveArgs {
    /// The seed that it goes to [default: the eligible one with the fewest Shoots]
    #[arg(long, value_name = "SEED", value_parser = NonEmptyStringValueParser::new())]
    to: Option<String>,
    #[command(flatten)]
    waiting: WaitArgs,
    #[command(flatten)]
    change: Change,
}

/// The arguments of `espalier recover`.
#[derive(Debug, clap::Args)]
pub struct RecoverArgs {
    /// Go ahead though machines could be lost. Nothing gets past a seed that is alive
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    common: MoveArgs,
}

/// Asks for a planned move.
pub async fn move_shoot(MoveArgs { to, waiting, change }: MoveArgs) -> Result<()> {
    let shoot = change.connect().await?;
    let (namespace, name) = shoot.key();
    let request = proto::MoveShootRequest { namespace, name, dry_run: shoot.dry_run, seed: to.unwrap_or_default() };
    let result = shoot.client.call(&request).await?;
    let outcome = format!("move to seed {} {}requested", result.seed, when(!result.changed, "already "));
    let details = candidates(&shoot, &result.candidates);
    shoot.print(&result, Report { outcome, simulated: result.simulated, details })?;
    follow(&shoot, Goal::Move, &result.warnings, result.generation, &waiting).await
}

/// Asks for a recovery.
pub async fn recover(RecoverArgs { force, common: MoveArgs { to, waiting, change } }: RecoverArgs) -> Result<()> {
    let shoot = change.connect().await?;
    let (namespace, name) = shoot.key();
    let seed = to.unwrap_or_default();
    let result =
        shoot.client.call(&proto::RecoverShootRequest { namespace, name, dry_run: shoot.dry_run, seed, force }).await?;

    let outcome = format!("recovery on seed {} {}requested", result.seed, when(!result.changed, "already "));
    let source = match result.backup_id.as_str() {
        "" => "its ShootState".to_owned(),
        id => format!("version {id} of its history"),
    };
    let wait = roughly(Duration::from_secs(result.wait_seconds.unsigned_abs().into()));
    let mut details = vec![
        format!("It is restored from {source} and etcd's last snapshot."),
        format!("That begins after {wait}, when its control plane on seed {} can no longer act.", result.lost_seed),
    ];
    details.extend(result.losses.iter().map(|loss| format!("Lost: {loss}")));
    details.extend(candidates(&shoot, &result.candidates));
    shoot.print(&result, Report { outcome, simulated: false, details })?;
    follow(&shoot, Goal::Recover, &result.warnings, result.generation, &waiting).await
}

/// A line for each seed, if this is a dry run or more detail is wanted.
fn candidates(shoot: &ShootClient, candidates: &[proto::SeedCandidate]) -> Vec<String> {
    let line = |proto::SeedCandidate { seed, shoot_count, obstacles, reservations }: &proto::SeedCandidate| {
        if !obstacles.is_empty() {
            format!("{seed} cannot take it: {}", obstacles.join("; "))
        } else if !reservations.is_empty() {
            format!("{seed} takes it only if you name it: {}", reservations.join("; "))
        } else {
            format!("{seed} can take it, and has {shoot_count} Shoot(s)")
        }
    };
    if shoot.dry_run || shoot.output.is_wide() { candidates.iter().map(line).collect() } else { Vec::new() }
}

async fn follow(
    shoot: &ShootClient,
    goal: Goal,
    warnings: &[String],
    generation: i32,
    waiting: &WaitArgs,
) -> Result<()> {
    for warning in warnings {
        shoot.warn(warning);
    }
    let request = proto::ShootCommandResult { generation, ..Default::default() };
    if waiting.wait { wait::until(shoot, goal, &request, waiting.timeout).await } else { Ok(()) }
}
