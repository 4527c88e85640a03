//! When writing a ShootState would replace a good backup with a bad one.

use super::content::Content;
use crate::{
    error::{Error, Refusal, Result},
    resources::{
        Key,
        gardener::{OperationType, Shoot},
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
        .ok_or_else(|| Error::Conflict(format!("the migration of Shoot {key} has ended meanwhile")))
}

/// Refuses to replace saved secrets with none, which is what a wrong or emptied namespace yields.
pub fn check_secrets(shoot: &Key, saved: &Content, new: &Content) -> Result<()> {
    let count = saved.secret_count();
    if count > 0 && new.secret_count() == 0 {
        return Err(Refusal::WouldDropSecrets.because(format!(
            "cannot back up Shoot {shoot}: the seed has no Secret labelled persist=true, and the {count} in the \
             ShootState may be the last copies; restore them on the seed, or take a backup with force"
        )));
    }
    Ok(())
}

/// Says so if the Shoot's gardenlet could not restore from what we write.
pub fn format_warning(shoot: &Shoot) -> Option<String> {
    let gardenlet = &shoot.status.gardener;
    gardenlet.predates(FIRST_MINOR_WITH_TODAYS_SECRETS).then(|| {
        format!(
            "gardenlet {} cannot restore from this backup, whose format needs Gardener v1.{FIRST_MINOR_WITH_TODAYS_SECRETS} or later",
            gardenlet.version
        )
    })
}

/// Refuses to replace a backup that a gardenlet can restore from with one that it cannot.
pub fn check_format(shoot: &Shoot, saved: &Content, seed_has_gardenlet: bool) -> Result<()> {
    match format_warning(shoot).filter(|_| seed_has_gardenlet && saved.has_old_secrets()) {
        Some(warning) => Err(Refusal::GardenletTooOld.because(format!(
            "cannot replace the backup of Shoot {}: {warning}; upgrade the gardenlet, or take a backup with force",
            shoot.metadata.key()
        ))),
        None => Ok(()),
    }
}

/// The error for a ShootState of `size` bytes that exceeds `limit`, such as "the API server's limit".
pub fn too_large(shoot: &Key, content: &Content, size: usize, limit: &str) -> Error {
    let largest: Vec<String> =
        content.entry_sizes().iter().take(3).map(|(name, size)| format!("{name} ({size} bytes)")).collect();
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
