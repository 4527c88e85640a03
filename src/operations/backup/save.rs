//! Takes a backup: into the ShootState first, and then into history.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::{
    Rights,
    collect::{IsStateless, NOTHING_KNOWN, collect},
    history::{Kept, Origin},
};
use crate::{
    error::Result,
    landscape::writer::{Change, Mode, Part, Write},
    operations::{Context, Settings, machine_objects::confirm_absences, ownership, placement::Placement},
    resources::{
        Key, Object, Whole,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Shoot, ShootState},
        json,
    },
    rules::{
        backup::{content::Content, guards, keys, record::Record, schedule},
        machine_state::{MachineObjects, MachineState},
        ownership::Job,
    },
};

/// For how long a ShootState that has no keys to compare with waits for the store.
const HISTORY_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub mode: Mode,
    /// Allows saved keys to be dropped, or replaced with a format that the gardenlet cannot read.
    pub force: bool,
    /// Keeps saved entries that the seed no longer has.
    pub merge: bool,
    pub history_only: bool,
    pub rights: Rights,
}

impl Request {
    const OF_A_CONTROLLER: Self = Self {
        mode: Mode::Send,
        force: false,
        merge: false,
        history_only: false,
        rights: Rights { may_create: true, may_replace: true },
    };
}

/// What a backup holds, without any of its content.
#[derive(Clone, Debug)]
pub struct Backup {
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
    pub format_warning: Option<String>,
    pub size_warning: Option<String>,
    pub simulated: bool,
    /// Until the periodic backup.
    pub due_in: Duration,
    pub write: Option<Write>,
    /// `None` without history.
    pub kept: Option<Result<Kept>>,
}

/// What a controller made of one Shoot.
#[derive(Clone, Debug)]
pub enum Periodic {
    Skipped(String),
    Taken(Box<Backup>),
}

/// One backup that is being taken.
#[derive(Clone, Copy)]
struct Saving<'a> {
    context: &'a Context,
    key: &'a Key,
    request: Request,
    /// The gardenlet's job that this is, which must then be ours.
    job: Option<Job>,
    is_stateless: IsStateless<'a>,
}

/// All that one attempt rests on, read live.
struct Reading {
    shoot: Whole<Shoot>,
    existing: Option<Whole<ShootState>>,
    saved: Content,
    record: Arc<Record>,
    machines: MachineState,
}

/// Needs no hand-over: one more backup does not compete with a gardenlet's.
pub async fn take(context: &Context, key: &Key, request: Request) -> Result<Backup> {
    let saving = Saving { context, key, request, job: None, is_stateless: NOTHING_KNOWN };
    if request.history_only { saving.archive().await } else { saving.save().await }
}

/// The last backup on the old seed. Nothing may have been removed from there yet, as it replaces the one before.
/// Nobody could force it during the move, so it keeps the keys that the seed has lost instead of refusing.
pub async fn take_for_migration(context: &Context, key: &Key, mode: Mode) -> Result<Backup> {
    let request = Request { mode, force: true, ..Request::OF_A_CONTROLLER };
    Saving { context, key, request, job: Some(Job::Shoot), is_stateless: NOTHING_KNOWN }.save().await
}

/// Writes the ShootState of a Shoot on `seed` if it differs from the seed, or is a period old.
pub async fn save_changes(context: &Context, seed: &str, key: &Key, is_stateless: IsStateless<'_>) -> Result<Periodic> {
    let managed = context.landscape.garden.cache::<ManagedSeed>();
    if managed.fresh_or_unserved()?.get(&Key::new(GARDEN_NAMESPACE, seed))?.is_some() {
        return Ok(Periodic::Skipped("periodic backups are not expected on a managed seed".into()));
    }
    if let Some(reason) = reason_to_skip(context, seed, key)? {
        return Ok(Periodic::Skipped(reason));
    }
    ownership::check_cached(&context.landscape, Job::ShootState, seed)?;
    let saving = Saving { context, key, request: Request::OF_A_CONTROLLER, job: Some(Job::ShootState), is_stateless };
    Ok(Periodic::Taken(saving.save().await?.into()))
}

/// Like [`save_changes`], into history alone. That is no job of a gardenlet's.
pub async fn archive_changes(
    context: &Context,
    seed: &str,
    key: &Key,
    is_stateless: IsStateless<'_>,
) -> Result<Periodic> {
    if let Some(reason) = reason_to_skip(context, seed, key)? {
        return Ok(Periodic::Skipped(reason));
    }
    let request = Request { history_only: true, ..Request::OF_A_CONTROLLER };
    Ok(Periodic::Taken(Saving { context, key, request, job: None, is_stateless }.archive().await?.into()))
}

fn reason_to_skip(context: &Context, seed: &str, key: &Key) -> Result<Option<String>> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.get(key)?;
    Ok(match shoot.filter(|shoot| shoot.seed_name() == Some(seed)) {
        Some(shoot) => guards::check_shoot(&shoot).err().map(|refusal| refusal.to_string()),
        None => Some("the Shoot is not on this seed".into()),
    })
}

impl Saving<'_> {
    async fn save(self) -> Result<Backup> {
        // History also takes a state that the garden does not, such as one that is too large.
        let admitted = Mutex::new(None);
        let plan = || async {
            let reading = self.read().await?;
            let backup = self.admit(&reading).await?;
            let may_write = self.request.rights.check(self.key, reading.existing.is_some()).is_ok();
            *admitted.lock() = may_write.then(|| Arc::clone(&reading.record));
            self.decide(reading, backup)
        };
        let done = self.context.landscape.writer.write(self.request.mode, plan).await.map(|it| (it.value, it.write));
        // Controller shoot-state leaves history to shoot-archive, so that a slow store holds up no ShootState.
        let is_for_history = self.context.settings.history.is_some() && self.job != Some(Job::ShootState);
        let kept = match admitted.into_inner() {
            Some(record) if is_for_history => Some(self.keep(&record).await),
            _ => None,
        };
        done.map(|(backup, write)| Backup { write, kept, ..backup })
    }

    async fn archive(self) -> Result<Backup> {
        self.context.landscape.writer.check_allowed(self.request.mode)?;
        self.context.history()?;
        // A new version can push out an old one.
        self.request.rights.check(self.key, true)?;
        let reading = self.read().await?;
        let kept = self.keep(&reading.record).await?;
        Ok(Backup { changed: kept.is_new, kept: Some(Ok(kept)), format_warning: None, ..self.summary(&reading) })
    }

    async fn keep(self, record: &Record) -> Result<Kept> {
        let origin = if self.request.force { Origin::SeedByForce } else { Origin::Seed };
        let mode = if self.context.is_shadow() { Mode::DryRun } else { self.request.mode };
        self.context.history()?.keep(record, origin, mode).await
    }

    async fn read(self) -> Result<Reading> {
        let (landscape, key, began) = (&self.context.landscape, self.key, Timestamp::now());
        let first = landscape.garden.require::<Shoot>(key).await?.view;
        let check_shoot = if self.job == Some(Job::Shoot) { guards::check_leaving } else { guards::check_shoot };
        check_shoot(&first)?;
        let placement = Placement::of(landscape, &first)?;
        // Read before the seed, so that a backup that anyone writes meanwhile causes a conflict.
        let existing = if self.request.history_only { None } else { landscape.garden.get::<ShootState>(key).await? };
        let saved = existing.as_ref().map(|it| Content::saved_in(&it.json)).transpose()?.unwrap_or_default();
        let (collected, machines) = collect(&placement, &first, &saved, self.is_stateless).await?;
        // What history holds is not known here, so it may have machines.
        if self.request.history_only && !first.is_workerless() && machines.machine_count() == 0 {
            confirm_absences(&placement.seed, &MachineObjects::default()).await?;
        }
        if let Some(job) = self.job {
            ownership::check_live(landscape, job, &placement.seed_name).await?;
        }
        // A migration that began meanwhile may have emptied the namespace under us.
        let shoot = landscape.garden.require::<Shoot>(key).await?;
        check_shoot(&shoot.view)?;
        Placement::confirm(&first, &shoot.view)?;
        let wanted = if self.request.merge {
            collected.merged_over(saved.clone().in_todays_format())
        } else if self.job == Some(Job::Shoot) {
            let lost = keys::dropped(&saved, &collected, &shoot.json);
            collected.with_secrets_from(&saved, &lost)
        } else {
            collected
        };
        let record = Arc::new(Record::new(&shoot.view, wanted.with_machines_once(), began));
        Ok(Reading { shoot, existing, saved, record, machines })
    }

    /// Checks the caller's right, and that the backup spreads no damage.
    async fn admit(self, reading: &Reading) -> Result<Backup> {
        let (Reading { shoot, existing, saved, record, .. }, backup) = (reading, self.summary(reading));
        let may_write = self.request.rights.check(self.key, existing.is_some());
        // A merge also shows the caller what is saved.
        if backup.changed || self.time_left(reading).is_none() || self.request.merge {
            may_write?;
        }
        if self.request.force {
            return Ok(backup);
        }
        let has_gardenlet =
            saved.has_old_secrets() && ownership::has_gardenlet(&self.context.landscape, &record.seed).await?;
        guards::check_format(&shoot.view, saved, has_gardenlet)?;
        guards::check_keys(&shoot.json, saved, &record.content)?;
        // The ShootState may have been lost together with the keys. A store that is down stops nothing.
        if let Some(history) =
            self.context.settings.history.as_ref().filter(|_| saved.secret_count() == 0 && backup.changed)
        {
            let versions = timeout(HISTORY_PATIENCE, history.past_versions(&record.owner)).await;
            let versions = versions.ok().and_then(Result::ok).unwrap_or_default();
            guards::check_key_count(self.key, &versions, &record.content)?;
        }
        Ok(backup)
    }

    fn decide(self, reading: Reading, backup: Backup) -> Result<(Option<Change>, Backup)> {
        // An unchanged backup is stamped again only when due: that is how Gardener tells its age.
        let left = self.time_left(&reading).filter(|_| !backup.changed);
        let (Reading { shoot, existing, record, .. }, limit) = (reading, self.context.settings.max_backup_bytes);
        let too_large = |limit: &str| guards::too_large(self.key, &backup.entries, backup.size_bytes, limit);
        if backup.size_bytes > limit {
            return Err(too_large(&format!("the limit of {limit} bytes")));
        }
        if let Some(due_in) = left {
            return Ok((None, Backup { due_in, ..backup }));
        }
        let existing = existing.map(|existing| existing.json);
        let shoot_state = record.content.to_shoot_state(&shoot.view.metadata, existing.as_ref(), Timestamp::now());
        let change = Change::new(&self.context.landscape.garden, ShootState::KIND, Part::Main, existing, shoot_state);
        Ok((Some(change.if_too_large(too_large("the garden's API server"))), backup))
    }

    fn time_left(self, reading: &Reading) -> Option<Duration> {
        schedule::time_left(reading.existing.as_ref()?.as_ref(), self.context.settings.backup_period, Timestamp::now())
    }

    fn summary(self, Reading { shoot, existing, saved, record, machines }: &Reading) -> Backup {
        let (Settings { backup_period, max_backup_bytes, .. }, wanted) = (&self.context.settings, &record.content);
        let shoot_state =
            wanted.to_shoot_state(&shoot.view.metadata, existing.as_ref().map(|it| &it.json), record.time);
        let size_bytes = json::size(&shoot_state);
        Backup {
            changed: existing.is_none() || wanted.differs_from(saved),
            size_bytes,
            secrets: wanted.secret_count(),
            extensions: wanted.extension_count(),
            resources: wanted.resource_count(),
            machine_deployments: machines.deployment_count(),
            machines: machines.machine_count(),
            entries: wanted.entry_sizes(),
            format_warning: guards::format_warning(&shoot.view),
            size_warning: guards::size_warning(size_bytes, *max_backup_bytes),
            simulated: record.is_simulated,
            due_in: *backup_period,
            write: None,
            kept: None,
        }
    }
}
