//! Whether a Shoot has the backup that it should have, and whether it could move.

use std::{borrow::Cow, collections::BTreeSet, time::Duration};

use jiff::Timestamp;

use super::{content::Content, guards, restore_mark::RestoreMark};
use crate::{
    error::{Error, Result},
    resources::{
        Meta,
        annotations::TIMESTAMP_ANNOTATION,
        gardener::{OperationType, Seed, Shoot, cloud_profile::SeedSelector},
    },
    rules::{admission::moves, scheduling::Applicant},
};

/// How many entries an answer names when it says what takes the space.
pub const LARGEST_ENTRIES: usize = 5;

/// How a Shoot's backup stands to the period in which one is expected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Freshness {
    Fresh,
    /// It is too old, or for all its youth does not stand for what the seed has.
    Overdue,
    /// No periodic backup is taken of this Shoot now.
    NotExpected,
    /// A ShootState whose Shoot is gone.
    Orphaned,
}

impl Freshness {
    /// In the order in which counts are given.
    pub const ALL: [Self; 4] = [Self::Fresh, Self::Overdue, Self::NotExpected, Self::Orphaned];

    /// Reads a request's filter, which may be empty.
    pub fn parse(name: &str) -> Result<Option<Self>> {
        if name.is_empty() {
            return Ok(None);
        }
        let unknown = |_| Error::invalid("freshness", "must be fresh, overdue, not-expected or orphaned");
        name.parse().map(Some).map_err(unknown)
    }

    /// Its name in the API and in metrics.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Whether a backup is more than two periods old. One missed period may be jitter or a restart.
pub fn is_overdue(saved: Timestamp, period: Duration, now: Timestamp) -> bool {
    now.duration_since(saved).unsigned_abs() > period.saturating_mul(2)
}

/// Judges a Shoot and the metadata of its ShootState, and gives the reason.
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

/// What is known of a ShootState beside its age.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    pub restored: Option<RestoreMark>,
    /// How the seed differs from the restored version. `None` unless they have just been compared.
    pub divergence: Option<Vec<String>>,
    /// The CAs and keys that the seed has lost.
    pub lost_keys: Vec<String>,
}

impl Findings {
    /// The restored version that is in place, unless the seed is known to hold the same.
    pub fn unconfirmed(&self) -> Option<&RestoreMark> {
        let differs = |mark: &&RestoreMark| self.divergence.as_ref().map_or(!mark.equals_seed, |it| !it.is_empty());
        self.restored.as_ref().filter(differs)
    }

    /// Whether the ShootState's age tells too little.
    pub fn casts_doubt(&self) -> bool {
        self.restored.is_some() || !self.lost_keys.is_empty()
    }

    /// Corrects what [`freshness`] has made of the ShootState's age.
    ///
    /// A seed lacks keys on purpose unless the Shoot `is_at_rest`, and not being created, moved or deleted.
    pub fn weigh(
        &self,
        (by_age, reason): (Freshness, &'static str),
        is_at_rest: bool,
    ) -> (Freshness, Cow<'static, str>) {
        let doubted = match by_age {
            Freshness::Fresh if is_at_rest => Freshness::Overdue,
            Freshness::Fresh => Freshness::NotExpected,
            other => other,
        };
        match (self.unconfirmed(), &self.restored) {
            _ if by_age == Freshness::Orphaned => (by_age, reason.into()),
            (Some(RestoreMark { id, .. }), _) => {
                let detail = self.divergence.as_ref().map(|sentences| sentences.join("; "));
                let detail = detail.unwrap_or_else(|| "no backup of the seed has been taken since".into());
                (doubted, format!("restored version {id} is in place; {detail}").into())
            }
            _ if is_at_rest && !self.lost_keys.is_empty() => {
                let lost = self.lost_keys.join(", ");
                (doubted, format!("no good backup can be taken, because its seed has lost {lost}").into())
            }
            (None, Some(RestoreMark { id, .. })) if by_age == Freshness::Fresh => {
                (by_age, format!("restored version {id} is in place, and equals the seed").into())
            }
            _ => (by_age, reason.into()),
        }
    }

    /// What of this stands against a move, which replaces the ShootState with what the seed has.
    pub fn obstacles(&self) -> impl Iterator<Item = String> {
        let lost = self.lost_keys.join(", ");
        let missing = (!lost.is_empty()).then(|| format!("its seed has lost {lost}; restore that first"));
        let restore = self.unconfirmed().map(|RestoreMark { id, .. }| {
            format!("a move would take the seed's state, and not restored version {id}; take a backup to accept that")
        });
        missing.into_iter().chain(restore)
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
    /// Outlines a backup whose ShootState takes `size_bytes`.
    pub fn new(content: &Content, size_bytes: usize, max_unpacked_bytes: u32) -> Result<Self> {
        Ok(Self {
            size_bytes,
            largest: content.entry_sizes().into_iter().take(LARGEST_ENTRIES).collect(),
            machines: content.machines(max_unpacked_bytes)?.machine_names().map(Into::into).collect(),
            has_old_format: content.has_old_secrets(),
        })
    }

    /// Why a migration could not save a backup of this size, if that is so.
    pub fn excess(&self, limit: usize) -> Option<String> {
        let (name, size) = self.largest.first().filter(|_| self.size_bytes > limit)?;
        Some(format!(
            "its state takes {} bytes, over the limit of {limit}; shrink {name} ({size} bytes)",
            self.size_bytes
        ))
    }
}

/// The Seed that a Shoot might move to.
#[derive(Clone, Copy, Debug)]
pub struct Destination<'a> {
    pub name: &'a str,
    /// `None` if no Seed has that name.
    pub seed: Option<&'a Seed>,
    /// How many Shoots it hosts.
    pub hosted: usize,
    /// The Seeds that the Shoot's profile allows.
    pub allowed: &'a SeedSelector,
}

/// Why a move could not start now, as far as the garden's objects tell.
pub fn obstacles(shoot: &Shoot, from: Option<&Seed>, to: Destination<'_>) -> Vec<String> {
    let mut obstacles = obstacles_at_home(shoot, from);
    if shoot.metadata.is_deleting() || shoot.is_migrating() || from.is_none() {
        return obstacles;
    }
    let applicant = Applicant { shoot, from, allowed: to.allowed, has_scheduler: false };
    let missing = || vec![format!("Seed {:.100} does not exist", to.name)];
    obstacles.splice(..0, to.seed.map_or_else(missing, |seed| applicant.judge(seed, to.hosted).obstacles));
    obstacles
}

/// Why the Shoot cannot leave its Seed now, wherever it would go.
pub fn obstacles_at_home(shoot: &Shoot, from: Option<&Seed>) -> Vec<String> {
    let from = match from {
        _ if shoot.metadata.is_deleting() => return vec!["it is being deleted".into()],
        _ if shoot.is_migrating() => return vec!["it is migrating already".into()],
        None => return vec!["it is on no Seed that exists".into()],
        Some(from) => from,
    };
    let mut obstacles = Vec::from_iter(moves::unready_source(from));
    // What is half done on the old seed would be saved half done.
    let unfinished = shoot.status.last_operation.filter(|last| last.is_unfinished(OperationType::Reconcile));
    obstacles
        .extend(unfinished.map(|last| format!("its last operation is in state {}; let it succeed first", last.state)));
    obstacles
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::gardener::ShootState, testing::view};

    #[test]
    fn a_young_backup_is_fresh_only_if_it_stands_for_the_seed() {
        use Freshness::{Fresh, Overdue};
        let mark = |equals_seed| Some(RestoreMark { id: "v1".into(), time: Timestamp::UNIX_EPOCH, equals_seed });
        for (restored, divergence, lost_keys, expected, reason) in [
            (None, None, vec![], Fresh, "young"),
            (None, None, vec!["ca".into()], Overdue, "its seed has lost ca"),
            (mark(false), None, vec![], Overdue, "version v1 is in place; no backup"),
            (mark(false), Some(vec![]), vec![], Fresh, "version v1 is in place, and equals"),
            (mark(true), None, vec![], Fresh, "version v1 is in place, and equals"),
            (mark(true), Some(vec!["another ca".into()]), vec![], Overdue, "version v1 is in place; another ca"),
        ] {
            let findings = Findings { restored, divergence, lost_keys };
            let (freshness, said) = findings.weigh((Fresh, "young"), true);
            assert!(freshness == expected && said.contains(reason), "{findings:?}: {freshness:?} {said}");
            assert_ne!(findings.weigh((Fresh, "young"), false).0, Overdue);
            assert_eq!(findings.obstacles().count(), usize::from(expected == Overdue));
        }
    }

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
