//! Puts a version back as the ShootState.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::timeout;

use super::{
    history::ContentSource,
    inspect::{self, BackupScope, Found},
};
use crate::{
    error::{Error, Result},
    landscape::writer::{Change, Mode, Part, Write},
    operations::{Context, ownership},
    resources::{
        Key, Parsed, View,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Shoot, ShootState},
        json,
    },
    rules::{
        backup::{
            admission::Rights,
            content::Content,
            divergence, guards, keys,
            record::Record,
            restore::{self, Outlook, PeriodicWriter, Waivers},
            restore_mark::RestoreMark,
        },
        ownership::GardenletJob,
    },
};

/// A restore is most needed when the seed is in trouble, so it waits no longer than this for the comparison.
const SEED_PATIENCE: Duration = Duration::from_secs(5);

/// How a version is to be restored.
#[derive(Clone, Copy, Debug)]
pub struct RestoreRequest {
    pub mode: Mode,
    pub waivers: Waivers,
    pub rights: Rights,
}

/// What a restore did, or in a dry run would do.
#[derive(Debug)]
pub struct Restored {
    pub id: String,
    /// The version that holds what was replaced. Empty if nothing was, and in a dry run if it is not kept yet.
    pub replaced_id: String,
    pub write: Option<Write>,
    pub will_be_overwritten: bool,
    pub warnings: Vec<String>,
    pub simulated: bool,
}

/// Writes version `id` as the Shoot's ShootState, after keeping the one that it replaces in history.
pub async fn restore(context: &Context, scope: &BackupScope, id: &str, request: RestoreRequest) -> Result<Restored> {
    let landscape = &context.landscape;
    landscape.write_policy.check_allowed(request.mode)?;
    let shoot = landscape.garden.require::<Shoot>(&scope.key).await?;
    guards::check_restorable(&shoot.typed)?;
    let found = scope.find_version(context, id).await?;
    if let Some(stored) = &found.stored {
        restore::check_provenance(&found.id, &stored.owner, stored.signature, &shoot.typed.metadata, request.waivers)?;
    }

    let late = |_| Err(Error::unavailable(format!("it has not answered within {SEED_PATIENCE:?}")));
    let live = timeout(SEED_PATIENCE, inspect::on_seed(context, &shoot.typed)).await.unwrap_or_else(late);
    let max_bytes = context.settings.limits.machine_state_bytes.get();
    let divergence = live.as_ref().map_err(Error::clone);
    let divergence = divergence.and_then(|live| divergence::from_seed(&found.content, live, max_bytes));
    let equals_seed = divergence.as_ref().is_ok_and(Vec::is_empty);

    let garden = context.client(&landscape.garden).with_mode(request.mode);
    let done = garden.write(&|| Box::pin(plan(context, &shoot.typed, &found, equals_seed, request))).await?;

    let outlook = outlook(context, &shoot, &found.content, live.ok()).await;
    let will_be_overwritten = outlook.as_ref().is_some_and(|outlook| outlook.will_be_overwritten);
    let mut warnings =
        divergence.unwrap_or_else(|error| vec![format!("the version could not be compared with the seed: {error}")]);
    let replaced_id = done.value.unwrap_or_else(|error| {
        warnings.push(format!("no version holds the ShootState that is replaced: {error}"));
        String::new()
    });
    warnings.extend(outlook.map(|outlook| outlook.warning));
    for flaw in found.verify(context).flaws {
        let place = if flaw.entry.is_empty() { &found.id } else { &flaw.entry };
        warnings.push(format!("{place}: {}", flaw.problem));
    }
    Ok(Restored {
        id: found.id,
        replaced_id,
        write: done.write,
        will_be_overwritten,
        warnings,
        simulated: found.is_simulated,
    })
}

/// Keeps the ShootState in history first, and returns that version's ID beside the change.
///
/// If the caller can do without that version, the reason why there is none takes the place of its ID.
async fn plan(
    context: &Context,
    shoot: &Shoot,
    version: &Found,
    equals_seed: bool,
    request: RestoreRequest,
) -> Result<(Option<Change>, Result<String>)> {
    let restored = &version.content;
    let landscape = &context.landscape;
    let key = shoot.metadata.key();
    let existing = landscape.garden.get::<ShootState>(&key).await?.map(|state| state.json);
    request.rights.check(&key, existing.is_some())?;
    let saved = existing.as_ref().map(Content::saved_in).transpose()?;
    if saved.as_ref().is_some_and(|saved| !saved.differs_from(restored)) {
        return Ok((None, Ok(String::new())));
    }
    let mark = RestoreMark { id: version.id.clone(), time: Timestamp::now(), equals_seed };
    let wanted = mark.put_on(restored.to_shoot_state(&shoot.metadata, existing.as_ref(), mark.time));
    restore::check_size(&key, json::size(&wanted), context.settings.backups.max_bytes)?;
    let mut replaced_id = Ok(String::new());
    if let Some(saved) = saved {
        if !request.waivers.force && saved.has_old_secrets() && !restored.has_old_secrets() {
            let has_gardenlet = ownership::has_gardenlet(landscape, shoot.seed_name().unwrap_or_default()).await?;
            guards::check_format(shoot, &saved, has_gardenlet)?;
        }
        let record = Record::new(shoot, saved, Timestamp::now());
        replaced_id = match context.history()?.keep(&record, ContentSource::ShootState, request.mode).await {
            Err(error) if !request.waivers.discard_replaced => return Err(restore::not_kept(&version.id, &key, error)),
            kept => kept.map(|kept| kept.id),
        };
    }
    // The store has taken its time, in which the Shoot may have begun to move or have been replaced.
    let current = landscape.garden.require::<Shoot>(&key).await?.typed;
    guards::check_restorable(&current)?;
    if current.metadata.uid != shoot.metadata.uid {
        return Err(Error::not_found(format!("Shoot {key} was deleted during the restore, and another has its name")));
    }
    Ok((Some(Change::new(ShootState::KIND, Part::Main, existing, wanted)), replaced_id))
}

/// `None` if no periodic backup is taken on the Shoot's seed, or the next would save the same.
async fn outlook(
    context: &Context,
    shoot: &Parsed<Shoot>,
    restored: &Content,
    live: Option<Content>,
) -> Option<Outlook> {
    let seed = shoot.typed.seed_name().unwrap_or_default();
    let managed_seed = context.landscape.garden.get::<ManagedSeed>(&Key::new(GARDEN_NAMESPACE, seed)).await;
    if managed_seed.is_ok_and(|it| it.is_some()) || live.as_ref().is_some_and(|live| !live.differs_from(restored)) {
        return None;
    }
    let lost_keys = live.map(|live| keys::dropped(restored, &live, &shoot.json)).unwrap_or_default();
    Some(restore::outlook(periodic_writer(context, seed).await, seed, &lost_keys))
}

async fn periodic_writer(context: &Context, seed: &str) -> PeriodicWriter {
    let ownership = ownership::check_live(&context.landscape, GardenletJob::ShootState, seed).await;
    if ownership.is_err_and(|error| error.refusal().is_some()) {
        return PeriodicWriter::Gardenlet;
    }
    let runs_here = context.controllers.covers(GardenletJob::ShootState, seed);
    if runs_here { PeriodicWriter::ThisProcess } else { PeriodicWriter::Unknown }
}
