//! The work of controllers `shoot-state` and `shoot-archive`.

use std::time::Duration;

use super::{
    collect::IsStateless,
    save::{self, Backup},
};
use crate::{
    error::Result,
    operations::{Context, Outcome, outcome::REPEAT_STATE_AFTER, ownership},
    resources::{
        Key,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Shoot},
    },
    rules::{
        backup::{guards, schedule},
        ownership::GardenletJob,
    },
};

/// Writes the ShootState of a Shoot on `seed` if it differs from the seed, or is a period old.
pub async fn save_changes(context: &Context, seed: &str, key: &Key, is_stateless: IsStateless<'_>) -> Result<Outcome> {
    let managed_seeds = context.landscape.garden.cache::<ManagedSeed>();
    if managed_seeds.fresh_or_unserved()?.get(&Key::new(GARDEN_NAMESPACE, seed))?.is_some() {
        return Ok(Outcome::quiet("periodic backups are not expected on a managed seed"));
    }
    if let Some(reason) = reason_to_skip(context, seed, key)? {
        return Ok(Outcome::quiet(reason));
    }
    ownership::check_cached(&context.landscape, GardenletJob::ShootState, seed)?;
    let backup = save::take_periodic(context, key, is_stateless).await?;
    Ok(outcome(&backup, context.settings.backups.period))
}

/// Like [`save_changes`], into history alone. That is no job of a gardenlet's, so it needs no hand-over.
pub async fn archive_changes(
    context: &Context,
    seed: &str,
    key: &Key,
    is_stateless: IsStateless<'_>,
) -> Result<Outcome> {
    if let Some(reason) = reason_to_skip(context, seed, key)? {
        return Ok(Outcome::quiet(reason));
    }
    let backup = save::archive_periodic(context, key, is_stateless).await?;
    Ok(outcome(&backup, context.settings.backups.period))
}

fn reason_to_skip(context: &Context, seed: &str, key: &Key) -> Result<Option<String>> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.get(key)?;
    Ok(match shoot.filter(|shoot| shoot.seed_name() == Some(seed)) {
        Some(shoot) => guards::check_shoot(&shoot).err().map(|refusal| refusal.to_string()),
        None => Some("the Shoot is not on this seed".into()),
    })
}

fn outcome(backup: &Backup, period: Duration) -> Outcome {
    let due = schedule::jittered(backup.due_in, period, fastrand::f64());
    if let Some(warning) = backup.warnings.first() {
        return Outcome::warning(warning.reason, warning.message.clone()).requeue_after(due.min(REPEAT_STATE_AFTER));
    }
    let is_unchanged = !backup.changed && backup.write.is_none();
    Outcome::quiet(if is_unchanged { "the backup is unchanged" } else { "the backup was taken" }).requeue_after(due)
}
