//! `--wait`: follows the operation that a command has caused, to its end.

use std::time::Duration;

use anyhow::{Result, bail};
use tonic::Code;

use super::{
    exit::CommandError,
    span::parse_span,
    target::ShootClient,
    text::{last_operation, optional, printable},
};
use crate::{
    api::proto,
    resources::gardener::{Operation, OperationState, OperationType},
    rules::attention::Level,
};

/// The flags of a change that takes time, and that can be waited for.
#[derive(Debug, clap::Args)]
pub struct WaitArgs {
    /// Show the progress, and return only when the operation is done
    #[arg(long, conflicts_with = "dry_run")]
    pub wait: bool,
    /// How long `--wait` waits at most
    #[arg(long, value_name = "SPAN", default_value = "30m", requires = "wait", value_parser = parse_span)]
    pub timeout: Duration,
}

/// What a wait is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Hibernate,
    Wake,
    Maintain,
    Retry,
    Move,
    Recover,
}

impl Goal {
    /// What messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Hibernate => "hibernation",
            Self::Wake => "wake-up",
            Self::Maintain => "maintenance",
            Self::Retry => "retry",
            Self::Move => "move",
            Self::Recover => "recovery",
        }
    }
}

/// How far a request has come.
#[derive(Debug, PartialEq, Eq)]
enum Progress {
    Waiting,
    Done,
    /// With the reason.
    Failed(String),
}

/// Tells the result of one request from that of the operations before it.
struct Follower {
    goal: Goal,
    /// The Shoot's generation right after the request.
    generation: i32,
    /// Whether the Shoot had the same request already.
    was_repeated: bool,
    /// Whether the Shoot has been in any state but `Failed` since.
    has_started: bool,
}

impl Follower {
    fn judge(&mut self, shoot: &proto::Shoot) -> Progress {
        let state = shoot.last_operation.as_ref().map_or("", |last| &last.state);
        let has_failed = is(state, OperationState::Failed);
        self.has_started |= !has_failed;
        if !self.is_taken_up(shoot) {
            return Progress::Waiting;
        }
        if self.goal == Goal::Maintain && is(&shoot.last_maintenance_state, OperationState::Failed) {
            return Progress::Failed(shoot.last_maintenance_failure.clone());
        }
        if matches!(self.goal, Goal::Hibernate | Goal::Wake)
            && shoot.hibernation_enabled != (self.goal == Goal::Hibernate)
        {
            return Progress::Failed("somebody has asked for the opposite since".into());
        }
        // Without an agent that reports generations, a failure from before the request looks like its result.
        let has_agent = shoot.observed_generation > 0;
        if has_agent && (shoot.observed_generation < shoot.generation || self.awaits_reconcile(shoot)) {
            return Progress::Waiting;
        }
        // Such a request has caused no operation, so no operation can fail it.
        let is_about_sleep = matches!(self.goal, Goal::Hibernate | Goal::Wake);
        if self.was_repeated && is_about_sleep && shoot.hibernated == shoot.hibernation_enabled {
            return Progress::Done;
        }
        let attention = shoot.attention.clone().unwrap_or_default();
        if has_failed && (has_agent || self.has_started || self.goal == Goal::Maintain) {
            return Progress::Failed(attention.cause);
        }
        let has_succeeded = is(state, OperationState::Succeeded);
        let is_leaving =
            shoot.last_operation.as_ref().is_some_and(|last| last.r#type == <&str>::from(OperationType::Migrate));
        let is_done = match self.goal {
            Goal::Hibernate | Goal::Wake => {
                shoot.hibernated == shoot.hibernation_enabled && (has_succeeded || !has_agent)
            }
            // Nothing will carry the maintenance further, so the Shoot's present state is its result.
            Goal::Maintain if !has_agent && attention.level == Level::Failing.name() => {
                return Progress::Failed(attention.cause);
            }
            Goal::Maintain => has_succeeded || !has_agent,
            Goal::Retry => has_succeeded,
            Goal::Move | Goal::Recover => has_succeeded && has_agent && !is_leaving,
        };
        if is_done { Progress::Done } else { Progress::Waiting }
    }

    /// Whether the row is from after the request, and the request no longer waits in an annotation.
    fn is_taken_up(&self, shoot: &proto::Shoot) -> bool {
        let is_pending = match self.goal {
            Goal::Maintain => {
                requests(shoot, Operation::Maintain) || is(&shoot.last_maintenance_state, OperationState::Processing)
            }
            Goal::Retry => requests(shoot, Operation::Retry) && !self.has_started,
            Goal::Hibernate | Goal::Wake | Goal::Move | Goal::Recover => false,
        };
        shoot.generation >= self.generation && !is_pending
    }

    /// Where Shoots are a CRD, maintenance that changes no version asks for its operation by an annotation alone.
    fn awaits_reconcile(&self, shoot: &proto::Shoot) -> bool {
        let has_failed = is(&shoot.state, OperationState::Failed);
        let applying = if has_failed { Operation::Retry } else { Operation::Reconcile };
        shoot.generation == self.generation && self.goal == Goal::Maintain && requests(shoot, applying)
    }
}

/// Shows the Shoot's progress on standard error until `goal` is reached, the Shoot fails, or the time is up.
pub async fn until(
    shoot: &ShootClient,
    goal: Goal,
    request: &proto::ShootCommandResult,
    timeout: Duration,
) -> Result<()> {
    let mut follower =
        Follower { goal, generation: request.generation, was_repeated: !request.changed, has_started: false };
    let mut shown = String::new();
    let result = tokio::time::timeout(timeout, follow(shoot, &mut follower, &mut shown)).await;
    let late = format!("the {} is not done after {timeout:?}, and goes on; it is at {shown}", goal.noun());
    result.map_err(|_| CommandError::new(Code::DeadlineExceeded, late))?
}

/// `shown` is the last line of progress.
async fn follow(target: &ShootClient, follower: &mut Follower, shown: &mut String) -> Result<()> {
    let (namespace, name) = target.key();
    let mut messages =
        target.client.watch(&proto::WatchShootsRequest { namespace, name, ..Default::default() }).await?;
    let noun = follower.goal.noun();
    while let Some(message) = messages.next().await? {
        let Some(shoot) = watched_shoot(message)? else { continue };
        let line = progress_line(&shoot);
        if line != *shown {
            eprintln!("{line}");
            *shown = line;
        }
        match follower.judge(&shoot) {
            Progress::Waiting => {}
            Progress::Failed(cause) => bail!("the {noun} has failed: {}", printable(&cause)),
            Progress::Done if follower.goal == Goal::Maintain && shoot.observed_generation == 0 => {
                eprintln!("The {noun} is done. No gardenlet reports on this Shoot, so no rollout was followed.");
                return Ok(());
            }
            Progress::Done => {
                eprintln!("The {noun} is done.");
                return Ok(());
            }
        }
    }
    bail!("the server has ended the watch; the operation goes on, and `espalier describe` shows it")
}

/// The Shoot in a message of its watch, if the message has news of it. Fails if it is gone or cannot be decoded.
fn watched_shoot(message: proto::WatchShootsResponse) -> Result<Option<proto::Shoot>> {
    let progress = message.progress.unwrap_or_default();
    if let Some(object) = progress.unreadable.first() {
        bail!("{}", printable(&object.problem));
    }
    let is_absent = progress.reset && message.shoots.is_empty();
    if is_absent || !progress.removed.is_empty() {
        return Err(CommandError::new(Code::NotFound, "the Shoot has been deleted").into());
    }
    Ok(message.shoots.into_iter().next())
}

fn requests(shoot: &proto::Shoot, operation: Operation) -> bool {
    shoot.pending_operation.split(';').any(|pending| pending.trim() == operation.as_str())
}

/// The API passes Gardener's states on as text, since a later Gardener may have more of them.
fn is(text: &str, state: OperationState) -> bool {
    text == <&str>::from(state)
}

fn progress_line(shoot: &proto::Shoot) -> String {
    let machines = shoot.machines.map(|machines| format!(", {}/{} machines", machines.ready, machines.desired));
    let trouble =
        shoot.attention.as_ref().filter(|it| it.level.parse().is_ok_and(|level: Level| level > Level::Working));
    let trouble = trouble.map(|attention| format!("; {}: {}", attention.level, attention.cause));
    printable(&format!("{}: {}{}{}", shoot.state, last_operation(shoot), optional(machines), optional(trouble)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A row as `GENERATION/OBSERVED STATE [PENDING] [asleep] [wanted]`.
    fn row(text: &str) -> proto::Shoot {
        let words: Vec<&str> = text.split([' ', '/']).collect();
        proto::Shoot {
            generation: words[0].parse().unwrap(),
            observed_generation: words[1].parse().unwrap(),
            state: words[2].into(),
            last_operation: Some(proto::LastOperation { state: words[2].into(), ..Default::default() }),
            pending_operation: words.get(3).copied().unwrap_or_default().into(),
            hibernated: words.contains(&"asleep"),
            hibernation_enabled: words.contains(&"wanted"),
            attention: Some(proto::Attention { cause: "why".into(), ..Default::default() }),
            ..Default::default()
        }
    }

    #[test]
    fn only_the_end_of_the_operation_that_the_request_caused_ends_the_wait() {
        let failed = || Progress::Failed("why".into());
        let stories = [
            (
                Goal::Maintain,
                1,
                "1/1 Succeeded maintain, 2/1 Succeeded, 2/2 Processing, 2/2 Error, 2/2 Failed",
                failed(),
            ),
            (
                Goal::Maintain,
                1,
                "1/1 Succeeded maintain, 2/1 Succeeded reconcile, 2/2 Succeeded reconcile",
                Progress::Done,
            ),
            (Goal::Maintain, 1, "1/1 Succeeded reconcile, 1/1 Processing, 1/1 Succeeded", Progress::Done),
            (Goal::Maintain, 1, "1/1 Failed maintain, 1/1 Failed", failed()),
            (Goal::Retry, 1, "1/1 Failed retry, 1/1 Processing retry, 1/1 Failed", failed()),
            (Goal::Retry, 2, "1/1 Failed, 2/1 Failed, 2/2 Processing, 2/2 Succeeded", Progress::Done),
            (
                Goal::Wake,
                3,
                "3/2 Processing, 3/2 Succeeded - asleep, 3/3 Processing - asleep, 3/3 Succeeded",
                Progress::Done,
            ),
            (Goal::Hibernate, 2, "2/2 Failed - wanted", failed()),
            (
                Goal::Hibernate,
                2,
                "2/2 Processing - wanted, 3/2 Processing",
                Progress::Failed("somebody has asked for the opposite since".into()),
            ),
        ];
        for (goal, generation, story, end) in stories {
            let mut follower = Follower { goal, generation, was_repeated: false, has_started: false };
            let mut seen: Vec<Progress> = story.split(", ").map(|text| follower.judge(&row(text))).collect();
            assert_eq!(seen.pop(), Some(end), "{story}");
            assert!(seen.iter().all(|progress| *progress == Progress::Waiting), "{story}: {seen:?}");
        }
    }

    #[test]
    fn a_repeated_request_waits_only_for_a_state_that_is_not_reached() {
        let judge =
            |goal, text| Follower { goal, generation: 2, was_repeated: true, has_started: false }.judge(&row(text));
        assert_eq!(judge(Goal::Wake, "2/2 Failed"), Progress::Done);
        assert_eq!(judge(Goal::Hibernate, "2/2 Error - asleep wanted"), Progress::Done);
        assert_eq!(judge(Goal::Wake, "2/2 Processing - asleep"), Progress::Waiting);
    }
}
