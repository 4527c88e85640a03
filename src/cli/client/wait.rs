//! `--wait`: follows a Shoot until what was asked of it is done.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tonic::Code;

use super::{
    exit::CommandError,
    target::ShootClient,
    text::{last_operation, optional, printable},
};
use crate::{
    api::proto,
    resources::gardener::{Operation, OperationState},
};

/// What a command asks of a Shoot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Hibernate,
    Wake,
    Maintain,
    Retry,
}

impl Goal {
    /// What messages call it.
    pub fn noun(self) -> &'static str {
        match self {
            Self::Hibernate => "hibernation",
            Self::Wake => "wake-up",
            Self::Maintain => "maintenance",
            Self::Retry => "retry",
        }
    }

    fn is_reached(self, shoot: &proto::Shoot) -> bool {
        match self {
            Self::Hibernate => shoot.hibernation_enabled && shoot.hibernated,
            Self::Wake => !shoot.hibernation_enabled && !shoot.hibernated,
            Self::Maintain => {
                !shoot.pending_operation.contains(Operation::Maintain.as_str())
                    && !is(&shoot.last_maintenance_state, OperationState::Processing)
            }
            Self::Retry => shoot.last_operation.as_ref().is_some_and(|last| is(&last.state, OperationState::Succeeded)),
        }
    }
}

/// Shows the Shoot's progress on standard error until `goal` is reached, the Shoot fails, or the time is up.
pub async fn until(shoot: &ShootClient, goal: Goal, timeout: Duration) -> Result<()> {
    let late = format!("the {} is not done after {timeout:?}, and goes on; `espalier describe` says why", goal.noun());
    tokio::time::timeout(timeout, follow(shoot, goal))
        .await
        .map_err(|_| CommandError::new(Code::DeadlineExceeded, late))?
}

async fn follow(target: &ShootClient, goal: Goal) -> Result<()> {
    let (namespace, name) = target.key();
    let mut messages =
        target.client.watch(&proto::WatchShootsRequest { namespace, name, ..Default::default() }).await?;
    let mut shown = String::new();
    // A failure from before the request is not its result.
    let mut has_started = false;
    while let Some(message) = messages.next().await? {
        let Some(shoot) = watched_shoot(message)? else { continue };
        let progress = progress(&shoot);
        if progress != shown {
            eprintln!("{progress}");
            shown = progress;
        }
        if goal.is_reached(&shoot) {
            let is_refused = goal == Goal::Maintain && is(&shoot.last_maintenance_state, OperationState::Failed);
            ensure!(!is_refused, "the maintenance has failed; the Shoot's status.lastMaintenance says why");
            eprintln!("The {} is done.", goal.noun());
            return Ok(());
        }
        let has_failed = is(&shoot.state, OperationState::Failed);
        ensure!(!(has_failed && has_started), "the Shoot has failed; `espalier describe` says why");
        has_started |= !has_failed;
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

/// The API passes Gardener's states on as text, since a later Gardener may have more of them.
fn is(text: &str, state: OperationState) -> bool {
    text == <&str>::from(state)
}

fn progress(shoot: &proto::Shoot) -> String {
    let machines = shoot.machines.map(|machines| format!(", {}/{} machines", machines.ready, machines.desired));
    printable(&format!("{}: {}{}", shoot.state, last_operation(shoot), optional(machines)))
}
