//! Whether a backup that has been read from the seed is written, and with which content.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use super::{content::Content, keys, restore_mark::RestoreMark, schedule};
use crate::{
    error::{Error, Result},
    resources::{Key, Meta},
};

/// What a caller may do to a ShootState.
#[derive(Clone, Copy, Debug)]
pub struct Rights {
    pub may_create: bool,
    pub may_replace: bool,
}

impl Rights {
    /// Those of a controller, which acts with Espalier's own.
    pub const ALL: Self = Self { may_create: true, may_replace: true };

    /// Fails unless the caller may write the ShootState of this Shoot.
    pub fn check(self, shoot: &Key, exists: bool) -> Result<()> {
        if !exists && !self.may_create {
            return Err(Error::forbidden(format!("the first backup of {shoot} needs create on shootstates")));
        }
        if exists && !self.may_replace {
            let message = format!("replacing the backup of {shoot} needs patch or update on shootstates");
            return Err(Error::forbidden(message));
        }
        Ok(())
    }
}

/// What becomes of the entries that a ShootState has and the seed no longer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Missing {
    Drop,
    Keep,
    /// Keeps only the CAs and keys that have no successor.
    KeepKeys,
}

/// The content to save, from what the seed has now and what was saved before.
pub fn content_to_save(collected: Content, saved: &Content, missing: Missing, shoot: &Value) -> Content {
    let content = match missing {
        Missing::Drop => collected,
        Missing::Keep => collected.merged_over(saved.clone().in_todays_format()),
        Missing::KeepKeys => {
            let lost = keys::dropped(saved, &collected, shoot);
            collected.with_secrets_from(saved, &lost)
        }
    };
    content.with_machines_once()
}

/// Whether the ShootState is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    Now,
    /// It is current, and gets a new timestamp after this time.
    In(Duration),
}

/// An unchanged backup is written again once a period, since its timestamp is how Gardener tells its age.
/// So is a restored version that the seed has caught up with, which thereby becomes a backup of the seed.
pub fn due(existing: Option<&Meta>, has_changed: bool, period: Duration, now: Timestamp) -> Due {
    let current = existing.filter(|it| !has_changed && RestoreMark::on(it).is_none_or(|mark| mark.equals_seed));
    current.and_then(|metadata| schedule::time_left(metadata, period, now)).map_or(Due::Now, Due::In)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{annotations::TIMESTAMP_ANNOTATION, gardener::ShootState},
        rules::backup::samples::{content, secret},
        testing::view,
    };

    #[test]
    fn what_the_seed_has_lost_is_kept_only_as_far_as_asked() {
        let saved = content(&json!({
            "gardener": [secret("ca", &[("ca.key", "a")]), secret("observability-ingress", &[("password", "b")])],
            "extensions": [{"kind": "Extension", "name": "dns", "state": {}, "future": 1}],
        }));
        for (missing, expected) in [
            (Missing::Drop, &[][..]),
            (Missing::KeepKeys, &["secret ca"]),
            (Missing::Keep, &["secret ca", "secret observability-ingress", "Extension dns"]),
        ] {
            let content = content_to_save(Content::default(), &saved, missing, &json!({}));
            assert_eq!(content.entries().into_iter().map(|(label, _)| label).collect::<Vec<_>>(), expected);
        }
        let merged = content_to_save(Content::default(), &saved, Missing::Keep, &json!({}));
        assert_eq!(merged.entries()[2].1["future"], 1);
    }

    #[test]
    fn only_an_unchanged_and_recent_backup_is_left_as_it_is() {
        let state: ShootState =
            view(json!({"metadata": {"annotations": {TIMESTAMP_ANNOTATION: "2026-01-01T10:00:00Z"}}}));
        let now = "2026-01-01T12:00:00Z".parse().unwrap();
        let hours = Duration::from_hours;
        assert_eq!(due(Some(&state.metadata), false, hours(6), now), Due::In(hours(4)));
        assert_eq!(due(Some(&state.metadata), true, hours(6), now), Due::Now);
        assert_eq!(due(Some(&state.metadata), false, hours(1), now), Due::Now);
        assert_eq!(due(None, false, hours(6), now), Due::Now);
    }
}
