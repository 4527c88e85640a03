//! `--wait`: follows a Shoot until what was asked of it is done.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures::TryStreamExt;
use serde_json::Value;
use tonic::Code;

use super::{Client, columns::last_operation, exit::Failure, output::text};
use crate::{resources::json, rules::commands::MAINTAIN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Hibernate,
    Wake,
    Maintain,
    Retry,
}

impl Goal {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Hibernate => "hibernation",
            Self::Wake => "wake-up",
            Self::Maintain => "maintenance",
            Self::Retry => "retry",
        }
    }

    fn is_reached(self, shoot: &Value) -> bool {
        let sleep = [json::is_true(shoot, "/hibernationEnabled"), json::is_true(shoot, "/hibernated")];
        match self {
            Self::Hibernate | Self::Wake => sleep == [self == Self::Hibernate; 2],
            Self::Maintain => {
                !text(shoot, "/pendingOperation").contains(MAINTAIN)
                    && text(shoot, "/lastMaintenanceState") != "Processing"
            }
            Self::Retry => text(shoot, "/lastOperation/state") == "Succeeded",
        }
    }
}

pub async fn until(client: &Client, shoot: &Value, goal: Goal, timeout: Duration) -> Result<()> {
    let late = format!("the {} is not done after {timeout:?}, and goes on; `espalier describe` says why", goal.noun());
    tokio::time::timeout(timeout, follow(client, shoot, goal))
        .await
        .map_err(|_| Failure::new(Code::DeadlineExceeded, late))?
}

async fn follow(client: &Client, key: &Value, goal: Goal) -> Result<()> {
    let mut messages = Box::pin(client.stream("WatchShoots", key).await?);
    // A failure from before the request is not its result.
    let (mut shown, mut has_started) = (String::new(), false);
    while let Some(message) = messages.try_next().await? {
        if let Some(object) = json::items(&message, "/progress/unreadable").first() {
            bail!("{}", text(object, "/problem"));
        }
        let is_absent = json::is_true(&message, "/progress/reset") && json::items(&message, "/shoots").is_empty();
        if is_absent || !json::items(&message, "/progress/removed").is_empty() {
            return Err(Failure::new(Code::NotFound, "the Shoot has been deleted").into());
        }
        let Some(shoot) = json::items(&message, "/shoots").first() else { continue };
        let machines =
            shoot.get("machines").map(|it| format!(", {}/{} machines", text(it, "/ready"), text(it, "/desired")));
        let progress = format!("{}: {}{}", text(shoot, "/state"), last_operation(shoot), machines.unwrap_or_default());
        if progress != shown {
            eprintln!("{progress}");
            shown = progress;
        }
        let has_failed = text(shoot, "/state") == "Failed";
        if goal.is_reached(shoot) {
            let is_refused = goal == Goal::Maintain && text(shoot, "/lastMaintenanceState") == "Failed";
            ensure!(!is_refused, "the maintenance has failed; the Shoot's status.lastMaintenance says why");
            eprintln!("The {} is done.", goal.noun());
            return Ok(());
        } else if has_failed && has_started {
            bail!("the Shoot has failed; `espalier describe` says why");
        }
        has_started |= !has_failed;
    }
    bail!("the server has ended the watch; the operation goes on, and `espalier describe` shows it")
}
