//! Whether a Shoot has the backup that it should have, and whether it could move.

use std::{collections::BTreeSet, time::Duration};

use jiff::Timestamp;

use super::{content::Content, guards};
use crate::{
    error::{Error, Result},
    resources::{
        Meta,
        gardener::{Seed, Shoot, TIMESTAMP_ANNOTATION},
    },
    rules::shoot::seed,
};

pub const LARGEST_ENTRIES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Fresh,
    Overdue,
    NotExpected,
    Orphaned,
}

impl Freshness {
    pub const ALL: [Self; 4] = [Self::Fresh, Self::Overdue, Self::NotExpected, Self::Orphaned];

    /// A request's filter, which may be empty.
    pub fn parse(name: &str) -> Result<Option<Self>> {
        match Self::ALL.into_iter().find(|freshness| freshness.name() == name) {
            None if !name.is_empty() => {
                Err(Error::invalid("freshness", "must be fresh, overdue, not-expected or orphaned"))
            }
            found => Ok(found),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Fresh => "fresh",
            Self::Overdue => "overdue",
            Self::NotExpected => "not-expected",
            Self::Orphaned => "orphaned",
        }
    }
}

/// One missed period may be jitter or a restart.
pub fn is_overdue(saved: Timestamp, period: Duration, now: Timestamp) -> bool {
    now.duration_since(saved).unsigned_abs() > period.saturating_mul(2)
}

/// With the reason.
pub fn freshness(
    shoot: Option<&Shoot>,
    state: Option<&Meta>,
    is_seed_managed: bool,
    period: Duration,
    now: Timestamp,
) -> (Freshness, &'static str) {
    let Some(shoot) = shoot else { return (Freshness::Orphaned, "its Shoot is gone") };
    match state.map(|state| state.annotated_time(TIMESTAMP_ANNOTATION)) {
        Some(Some(saved)) if !is_overdue(saved, period, now) => (Freshness::Fresh, "it is less than two periods old"),
        _ if is_seed_managed => (Freshness::NotExpected, "Gardener takes no periodic backups on a managed seed"),
        _ if guards::check_shoot(shoot).is_err() => {
            (Freshness::NotExpected, "none is taken while a Shoot is created, moved or deleted")
        }
        Some(Some(_)) => (Freshness::Overdue, "it is more than two periods old"),
        Some(None) => (Freshness::Overdue, "its ShootState has no timestamp"),
        None => (Freshness::Overdue, "it has no ShootState"),
    }
}

/// What readiness needs of a backup. It is small and holds no secret, so it may be remembered.
#[derive(Clone, Debug)]
pub struct Outline {
    pub size_bytes: usize,
    pub largest: Vec<(String, usize)>,
    pub machines: BTreeSet<Box<str>>,
    pub has_old_format: bool,
}

impl Outline {
    pub fn of(content: &Content, size_bytes: usize, max_unpacked_bytes: u32) -> Result<Self> {
        Ok(Self {
            size_bytes,
            largest: content.entry_sizes().into_iter().take(LARGEST_ENTRIES).collect(),
            machines: content.machines(max_unpacked_bytes)?.machine_names().map(Into::into).collect(),
            has_old_format: content.has_old_secrets(),
        })
    }

    /// Why a migration could not save this.
    pub fn excess(&self, limit: usize) -> Option<String> {
        let (name, size) = self.largest.first().filter(|_| self.size_bytes > limit)?;
        Some(format!(
            "its state takes {} bytes, over the limit of {limit}; shrink {name} ({size} bytes)",
            self.size_bytes
        ))
    }
}

/// Why a move to the Seed of that name could not start now, as far as the garden's objects tell.
pub fn obstacles(shoot: &Shoot, from: Option<&Seed>, name: &str, to: Option<&Seed>) -> Vec<String> {
    let obstacle = match from {
        _ if shoot.metadata.is_deleting() => "it is being deleted",
        _ if shoot.is_migrating() => "it is migrating already",
        None => "it is on no Seed that exists",
        Some(from) if from.metadata.name == name => "it is on that seed already",
        Some(from) => return seed::obstacles_to_move(shoot, from, name, to),
    };
    vec![obstacle.into()]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::gardener::ShootState, testing::view};

    #[test]
    fn a_backup_that_is_missing_on_purpose_is_not_overdue() {
        use Freshness::{Fresh, NotExpected, Orphaned, Overdue};
        let (recent, old) = (Some("2026-01-01T12:00:00Z"), Some("2026-01-01T00:00:00Z"));
        for (operation, stamp, is_managed, expected) in [
            (Some("Reconcile"), recent, false, Fresh),
            (Some("Reconcile"), recent, true, Fresh),
            (Some("Reconcile"), old, false, Overdue),
            (Some("Reconcile"), Some("2036-01-01T00:00:00Z"), false, Overdue),
            (Some("Reconcile"), Some("yesterday"), false, Overdue),
            (Some("Reconcile"), None, false, Overdue),
            (Some("Reconcile"), None, true, NotExpected),
            (Some("Reconcile"), old, true, NotExpected),
            (Some("Create"), None, false, NotExpected),
            (Some("Migrate"), old, false, NotExpected),
            (None, recent, true, Orphaned),
        ] {
            let shoot: Option<Shoot> =
                operation.map(|it| view(json!({"status": {"lastOperation": {"type": it, "state": "Processing"}}})));
            let state: Option<ShootState> =
                stamp.map(|it| view(json!({"metadata": {"annotations": {TIMESTAMP_ANNOTATION: it}}})));
            let (state, now) = (state.as_ref().map(AsRef::as_ref), "2026-01-01T13:00:00Z".parse().unwrap());
            let (found, _) = freshness(shoot.as_ref(), state, is_managed, Duration::from_hours(6), now);
            assert_eq!(found, expected, "{operation:?} {stamp:?}");
        }
    }
}
