//! When writing a ShootState would replace a good backup with a bad one.

use serde_json::Value;

use super::{
    content::Content,
    keys,
    version::{self, Version},
};
use crate::{
    error::{Error, Refusal, Result},
    resources::{
        Key,
        gardener::{OperationType, Shoot},
        json,
    },
};

const FIRST_MINOR_WITH_TODAYS_SECRETS: u64 = 141;

/// Refuses while the control-plane namespace is incomplete: being filled, moved or emptied.
pub fn check_shoot(shoot: &Shoot) -> Result<()> {
    let (reason, cause) = if shoot.metadata.is_deleting() {
        (Refusal::ShootDeleting, "it is being deleted")
    } else if shoot.is_migrating() {
        (Refusal::ShootMigrating, "it is migrating to another seed; try again once the restore has succeeded")
    } else if shoot.status.last_operation.is_none() || shoot.is_unfinished(OperationType::Create) {
        (Refusal::ShootNotCreated, "it is not created yet; try again once its creation has succeeded")
    } else {
        return Ok(());
    };
    Err(reason.because(format!("cannot back up Shoot {}: {cause}", shoot.metadata.key())))
}

/// Refuses once the Shoot is no longer the old seed's to save.
pub fn check_leaving(shoot: &Shoot) -> Result<()> {
    let key = shoot.metadata.key();
    (shoot.is_unfinished(OperationType::Migrate).then_some(()))
        .ok_or_else(|| Error::conflict(format!("the migration of Shoot {key} has ended meanwhile")))
}

/// Refuses a restore during a migration, which both writes and reads the ShootState.
pub fn check_restorable(shoot: &Shoot) -> Result<()> {
    if !shoot.is_migrating() {
        return Ok(());
    }
    Err(Refusal::ShootMigrating.because(format!(
        "cannot restore the ShootState of {}: it is migrating to another seed; try again once that has succeeded",
        shoot.metadata.key()
    )))
}

/// Refuses to spread the loss of a CA or key from the seed to its last copy.
pub fn check_keys(shoot: &Value, saved: &Content, new: &Content) -> Result<()> {
    match keys::dropped(saved, new, shoot).join(", ") {
        names if names.is_empty() => Ok(()),
        names => Err(Refusal::WouldDropSecrets.because(format!(
            "cannot back up Shoot {}: the seed has lost {names:.500} with no successor, and the ShootState may hold \
             the last copy; restore that on the seed, or take a backup with force",
            json::key(shoot)
        ))),
    }
}

/// Like [`check_keys`], by what the names of a Shoot's `versions` tell.
pub fn check_key_count(shoot: &Key, versions: &[Version], new: &Content) -> Result<()> {
    let count = keys::role_count(new);
    match version::latest(versions).filter(|latest| latest.key_count > count) {
        None => Ok(()),
        Some(Version { id, key_count, .. }) => Err(Refusal::WouldDropSecrets.because(format!(
            "cannot back up Shoot {shoot}: the seed has only {count} of the {key_count} CAs and keys in version {id}; \
             restore them from there, or take a backup with force, after which the newest version lacks them"
        ))),
    }
}

/// Something to tell about a backup that was taken all the same.
#[derive(Clone, Debug)]
pub struct Warning {
    pub reason: WarningReason,
    pub message: String,
}

/// The reason of a [`Warning`]'s Event.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum WarningReason {
    GardenletTooOld,
    BackupNearLimit,
    VersionNotKept,
}

/// Warns a caller who may only create ShootStates that history was left alone.
pub fn history_warning() -> Warning {
    Warning {
        reason: WarningReason::VersionNotKept,
        message: "no version was kept in history, because that needs patch or update on shootstates".into(),
    }
}

/// Warns of a backup that nears the limit, while there is still time to shrink it.
pub fn size_warning(size: usize, limit: usize) -> Option<Warning> {
    (size > limit / 5 * 4).then(|| Warning {
        reason: WarningReason::BackupNearLimit,
        message: format!("its backup takes {size} of the {limit} bytes that a ShootState may have"),
    })
}

/// Warns if the Shoot's gardenlet could not restore from what we write.
pub fn format_warning(shoot: &Shoot) -> Option<Warning> {
    let gardenlet = &shoot.status.gardener;
    gardenlet.predates(FIRST_MINOR_WITH_TODAYS_SECRETS).then(|| Warning {
        reason: WarningReason::GardenletTooOld,
        message: format!(
            "gardenlet {} cannot restore from this backup, whose format needs Gardener \
             v1.{FIRST_MINOR_WITH_TODAYS_SECRETS} or later",
            gardenlet.version
        ),
    })
}

/// Refuses to replace a backup that a gardenlet can restore from with one that it cannot.
pub fn check_format(shoot: &Shoot, saved: &Content, seed_has_gardenlet: bool) -> Result<()> {
    match format_warning(shoot).filter(|_| seed_has_gardenlet && saved.has_old_secrets()) {
        Some(warning) => Err(Refusal::GardenletTooOld.because(format!(
            "cannot replace the backup of Shoot {}: {}; upgrade the gardenlet, or take a backup with force, which \
             overwrites the one that this gardenlet can restore",
            shoot.metadata.key(),
            warning.message
        ))),
        None => Ok(()),
    }
}

/// The error for a ShootState of `size` bytes that exceeds `limit`, such as "the API server's limit".
pub fn too_large(shoot: &Key, entries: &[(String, usize)], size: usize, limit: &str) -> Error {
    let largest: Vec<String> = entries.iter().take(3).map(|(name, size)| format!("{name} ({size} bytes)")).collect();
    Refusal::TooLarge.because(format!(
        "cannot back up Shoot {shoot}: its ShootState is too large, at {size} bytes, for {limit}. The previous backup \
         is unchanged. Shrink the largest entries: {}",
        largest.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn only_a_shoot_at_rest_on_its_seed_is_backed_up() {
        use Refusal::{ShootMigrating, ShootNotCreated};
        for (r#type, state, wanted_seed, expected) in [
            ("Create", "Processing", "a", Some(ShootNotCreated)),
            ("Create", "Failed", "a", Some(ShootNotCreated)),
            ("Create", "Succeeded", "a", None),
            ("Reconcile", "Failed", "a", None),
            ("Reconcile", "Succeeded", "b", Some(ShootMigrating)),
            ("Migrate", "Succeeded", "a", Some(ShootMigrating)),
            ("LiveMigrate", "Processing", "a", Some(ShootMigrating)),
            ("Restore", "Error", "a", Some(ShootMigrating)),
            ("Restore", "Succeeded", "a", None),
        ] {
            let shoot = view(json!({
                "spec": {"seedName": wanted_seed},
                "status": {"seedName": "a", "lastOperation": {"type": r#type, "state": state}},
            }));
            assert_eq!(check_shoot(&shoot).err().and_then(|error| error.refusal()), expected, "{type} {state}");
        }
    }
}
