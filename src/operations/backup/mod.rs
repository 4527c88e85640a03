//! Saves what a Shoot needs on another seed into its ShootState.

mod collect;

use std::time::Duration;

use jiff::Timestamp;

use self::collect::collect;
use super::{Context, Settings, ownership, placement::Placement};
use crate::{
    error::{Error, Result},
    landscape::{
        Landscape,
        writer::{Change, Mode, Part, Write},
    },
    resources::{
        Key, Object, Whole,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, SeedLease, Shoot, ShootState},
    },
    rules::{
        backup::{content::Content, guards, schedule},
        machine_state::MachineState,
        ownership::{Job, is_gardenlets},
    },
};

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub mode: Mode,
    /// Allows saved secrets to be replaced with none, or with a format that the gardenlet cannot read.
    pub force: bool,
    /// Keeps saved entries that the seed no longer has.
    pub merge: bool,
    pub may_create: bool,
    pub may_replace: bool,
}

impl Request {
    const OF_A_CONTROLLER: Self =
        Self { mode: Mode::Send, force: false, merge: false, may_create: true, may_replace: true };
}

/// What a backup holds, without any of its content.
#[derive(Clone, Debug)]
pub struct Summary {
    /// Whether the content differs from the previous backup's.
    pub changed: bool,
    pub size_bytes: usize,
    pub secrets: usize,
    pub extensions: usize,
    pub resources: usize,
    /// Counted on the seed.
    pub machine_deployments: usize,
    pub machines: usize,
    /// Names and sizes, the largest first.
    pub entries: Vec<(String, usize)>,
    pub warning: Option<String>,
    pub simulated: bool,
}

#[derive(Clone, Debug)]
pub struct Backup {
    pub summary: Summary,
    pub write: Option<Write>,
}

/// What the periodic backup made of one Shoot.
#[derive(Clone, Debug)]
pub enum Periodic {
    Skipped(String),
    DueIn(Duration),
    Taken(Backup),
}

/// Needs no hand-over: one more backup does not compete with a gardenlet's.
pub async fn take(context: &Context, shoot: &Key, request: Request) -> Result<Backup> {
    save(context, shoot, request, None).await
}

/// The last backup on the old seed. Nothing may have been removed from there yet, as it replaces the one before.
pub async fn take_for_migration(context: &Context, shoot: &Key, mode: Mode) -> Result<Backup> {
    save(context, shoot, Request { mode, ..Request::OF_A_CONTROLLER }, Some(Job::Shoot)).await
}

/// Takes a backup if the Shoot is on `seed` and its last one is a period old.
pub async fn take_if_due(context: &Context, seed: &str, key: &Key) -> Result<Periodic> {
    let garden = &context.landscape.garden;
    let shoot = garden.cache::<Shoot>().fresh()?.get(key)?;
    let Some(shoot) = shoot.filter(|shoot| shoot.seed_name() == Some(seed)) else {
        return Ok(Periodic::Skipped("the Shoot is not on this seed".into()));
    };
    if garden.cache::<ManagedSeed>().fresh_or_unserved()?.get(&Key::new(GARDEN_NAMESPACE, seed))?.is_some() {
        return Ok(Periodic::Skipped("periodic backups are not expected on a managed seed".into()));
    }
    if let Err(refusal) = guards::check_shoot(&shoot) {
        return Ok(Periodic::Skipped(refusal.to_string()));
    }
    let saved = garden.cache::<ShootState>().fresh()?.get(key)?;
    let period = context.settings.backup_period;
    if let Some(left) = schedule::time_left(saved.as_deref().map(Object::meta), period, Timestamp::now())? {
        return Ok(Periodic::DueIn(left));
    }
    ownership::check_cached(&context.landscape, Job::ShootState, seed)?;
    save(context, key, Request::OF_A_CONTROLLER, Some(Job::ShootState)).await.map(Periodic::Taken)
}

async fn save(context: &Context, key: &Key, request: Request, job: Option<Job>) -> Result<Backup> {
    let plan = || async { decide(context, key, request, read(&context.landscape, key, job).await?) };
    let done = context.landscape.writer.write(request.mode, plan).await?;
    Ok(Backup { summary: done.value, write: done.write })
}

/// All that one attempt rests on, read live.
struct Reading {
    shoot: Shoot,
    existing: Option<Whole<ShootState>>,
    saved: Content,
    collected: Content,
    machines: MachineState,
    seed_has_gardenlet: bool,
}

async fn read(landscape: &Landscape, key: &Key, job: Option<Job>) -> Result<Reading> {
    let garden = &landscape.garden;
    let first = garden.require::<Shoot>(key).await?.view;
    let check_shoot = if job == Some(Job::Shoot) { guards::check_leaving } else { guards::check_shoot };
    check_shoot(&first)?;
    let placement = Placement::of(landscape, &first)?;
    // Read before the seed, so that a backup that anyone writes meanwhile causes a conflict.
    let existing = garden.get::<ShootState>(key).await?;
    let saved = existing.as_ref().map(|existing| Content::saved_in(&existing.json)).transpose()?.unwrap_or_default();
    let (collected, machines) = collect(&placement, &first, &saved).await?;
    if let Some(job) = job {
        ownership::check_live(landscape, job, &placement.seed_name).await?;
    }
    let lease = ownership::lease_key(&placement.seed_name);
    let seed_has_gardenlet =
        saved.has_old_secrets() && garden.get::<SeedLease>(&lease).await?.is_some_and(|it| is_gardenlets(&it.view));
    // A migration that began meanwhile may have emptied the namespace under us.
    let shoot = garden.require::<Shoot>(key).await?.view;
    check_shoot(&shoot)?;
    Placement::confirm(&first, &shoot)?;
    Ok(Reading { shoot, existing, saved, collected, machines, seed_has_gardenlet })
}

fn decide(context: &Context, key: &Key, request: Request, reading: Reading) -> Result<(Option<Change>, Summary)> {
    let Reading { shoot, existing, saved, collected, machines, seed_has_gardenlet } = reading;
    let Settings { backup_period, max_backup_bytes, .. } = context.settings;
    let now = Timestamp::now();
    let is_recent =
        schedule::time_left(existing.as_ref().map(AsRef::as_ref), backup_period, now).is_ok_and(|left| left.is_some());
    let existing = existing.map(|existing| existing.json);
    let wanted = if request.merge { collected.merged_over(saved.clone().in_todays_format()) } else { collected };
    let wanted = wanted.with_machines_once();
    let changed = existing.is_none() || wanted.differs_from(&saved);
    // An unchanged backup is stamped again only when due: that is how Gardener tells its age.
    let must_write = changed || !is_recent;
    // A merge also shows the caller what is saved.
    if must_write || request.merge {
        check_right(key, request, existing.is_some())?;
    }
    if !request.force {
        guards::check_secrets(key, &saved, &wanted)?;
        guards::check_format(&shoot, &saved, seed_has_gardenlet)?;
    }
    let shoot_state = wanted.to_shoot_state(&shoot.metadata, existing.as_ref(), now);
    let size_bytes = shoot_state.to_string().len();
    let too_large = |limit: &str| guards::too_large(key, &wanted, size_bytes, limit);
    if size_bytes > max_backup_bytes {
        return Err(too_large(&format!("the limit of {max_backup_bytes} bytes")));
    }

    let change = must_write.then(|| {
        Change::new(&context.landscape.garden, ShootState::KIND, Part::Main, existing, shoot_state)
            .if_too_large(too_large("the garden's API server"))
    });
    let summary = Summary {
        changed,
        size_bytes,
        secrets: wanted.secret_count(),
        extensions: wanted.extension_count(),
        resources: wanted.resource_count(),
        machine_deployments: machines.deployment_count(),
        machines: machines.machine_count(),
        entries: wanted.entry_sizes(),
        warning: guards::format_warning(&shoot),
        simulated: shoot.metadata.is_simulated(),
    };
    Ok((change, summary))
}

fn check_right(key: &Key, request: Request, exists: bool) -> Result<()> {
    match (exists, request.may_create, request.may_replace) {
        (false, false, _) => Err(Error::Forbidden(format!("the first backup of {key} needs create on shootstates"))),
        (true, _, false) => {
            Err(Error::Forbidden(format!("replacing the backup of {key} needs patch or update on shootstates")))
        }
        _ => Ok(()),
    }
}
