//! What a Shoot's tree says about its backup and its keys.

use std::time::Duration;

use jiff::Timestamp;

use super::node::{Node, Role};
use crate::{
    resources::{Meta, annotations::TIMESTAMP_ANNOTATION},
    rules::{
        backup::{readiness::is_overdue, restore_mark::RestoreMark},
        fleet::Health,
        policy::roughly,
    },
};

/// How old the Shoot's ShootState is. A new one is due after each `period`.
///
/// A cluster runs as well without one, so this is never the cause of its trouble.
pub fn age(state: Option<&Meta>, period: Duration, now: Timestamp) -> Node {
    let node = |health, summary: &str| Node::new("Backup", "", health, summary).in_role(Role::Aside);
    if let Some(mark) = state.and_then(RestoreMark::on).filter(|mark| !mark.equals_seed) {
        return node(Health::Progressing, &format!("restored version {}, and no backup since", mark.id));
    }
    let Some(saved) = state.and_then(|state| state.annotated_time(TIMESTAMP_ANNOTATION)) else {
        return if state.is_some() {
            node(Health::Unknown, "of unknown age")
        } else {
            node(Health::Progressing, "none")
        };
    };
    let age = roughly(now.duration_since(saved).unsigned_abs());
    if is_overdue(saved, period, now) {
        node(Health::Progressing, &format!("{age} old, overdue"))
    } else {
        node(Health::Healthy, &format!("{age} old"))
    }
}

/// Stands in for the backup if it could not be read.
pub fn unknown_age() -> Node {
    Node::new("Backup", "", Health::Unknown, "not shown: this server cannot list ShootStates").in_role(Role::Aside)
}

/// Whether the seed still has the cluster's CAs and keys. `lost` names those that it lacks, if that could be read.
pub fn keys(lost: Option<&[String]>) -> Node {
    let node = |health, summary: &str| Node::new("Keys", "", health, summary);
    match lost {
        None => node(Health::Unknown, "not checked: this server cannot read them in time").in_role(Role::Aside),
        Some([]) => node(Health::Healthy, "none is known to be lost"),
        Some(lost) => node(Health::Unhealthy, &format!("the seed has lost {}", lost.join(", ")))
            .saying(
                "Backups are refused until they are back. Restore them from a backup; docs/guides/backups.md has the steps.",
            )
            .in_role(Role::Origin),
    }
}
