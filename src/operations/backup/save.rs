//! Takes a backup: into the ShootState first, and then into history.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::timeout;

use super::{
    collect::{IsStateless, NOTHING_KNOWN, collect},
    history::{ContentSource, Kept},
};
use crate::{
    error::Result,
    landscape::writer::{Change, Mode, Part, Write},
    operations::{Context, machine_objects::confirm_absences, ownership, placement::Placement},
    resources::{
        Key, Parsed, View,
        gardener::{Shoot, ShootState},
        json,
    },
    rules::{
        backup::{
            admission::{self, Due, Missing, Rights},
            content::Content,
            guards::{self, Warning},
            keys,
            record::Record,
        },
        machine_state::{MachineObjects, MachineState},
        ownership::GardenletJob,
    },
};

/// For how long a ShootState that has no keys to compare with waits for the store.
const HISTORY_PATIENCE: Duration = Duration::from_secs(2);

/// How a backup is to be taken.
#[derive(Clone, Copy, Debug)]
pub struct BackupRequest {
    pub mode: Mode,
    /// Allows saved keys to be dropped, or replaced with a format that the gardenlet cannot read.
    pub force: bool,
    /// Keeps saved entries that the seed no longer has.
    pub merge: bool,
    /// Leaves the ShootState as it is.
    pub history_only: bool,
    pub rights: Rights,
}

impl BackupRequest {
    const BY_A_CONTROLLER: Self =
        Self { mode: Mode::Send, force: false, merge: false, history_only: false, rights: Rights::ALL };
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
    /// The gravest first.
    pub warnings: Vec<Warning>,
    pub simulated: bool,
    /// Until the periodic backup.
    pub due_in: Duration,
    pub write: Option<Write>,
    /// `None` without history.
    pub kept: Option<Result<Kept>>,
}

/// Takes a backup for a caller. It needs no hand-over: one more backup does not compete with a gardenlet's.
pub async fn take(context: &Context, key: &Key, request: BackupRequest) -> Result<Backup> {
    Saver { context, key, request, occasion: Occasion::Request, is_stateless: NOTHING_KNOWN }.run().await
}

/// Takes the last backup on the old seed. Nothing may have been removed from there yet, as it replaces the one before.
///
/// Nobody could force it during the move, so it keeps the keys that the seed has lost instead of refusing.
pub async fn take_for_migration(context: &Context, key: &Key, mode: Mode) -> Result<Backup> {
    let request = BackupRequest { mode, force: true, ..BackupRequest::BY_A_CONTROLLER };
    Saver { context, key, request, occasion: Occasion::Migration, is_stateless: NOTHING_KNOWN }.run().await
}

/// Takes the backup of controller `shoot-state`.
pub(super) async fn take_periodic(context: &Context, key: &Key, is_stateless: IsStateless<'_>) -> Result<Backup> {
    Saver { context, key, request: BackupRequest::BY_A_CONTROLLER, occasion: Occasion::Period, is_stateless }
        .run()
        .await
}

/// Takes the backup of controller `shoot-archive`.
pub(super) async fn archive_periodic(context: &Context, key: &Key, is_stateless: IsStateless<'_>) -> Result<Backup> {
    let request = BackupRequest { history_only: true, ..BackupRequest::BY_A_CONTROLLER };
    Saver { context, key, request, occasion: Occasion::Request, is_stateless }.run().await
}

/// Why a backup is taken.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Request,
    Period,
    Migration,
}

impl Occasion {
    /// The job that a gardenlet would do here, and which must therefore be ours.
    fn job(self) -> Option<GardenletJob> {
        match self {
            Self::Request => None,
            Self::Period => Some(GardenletJob::ShootState),
            Self::Migration => Some(GardenletJob::Shoot),
        }
    }

    fn check_shoot(self, shoot: &Shoot) -> Result<()> {
        if self == Self::Migration { guards::check_leaving(shoot) } else { guards::check_shoot(shoot) }
    }
}

/// Takes one backup.
#[derive(Clone, Copy)]
struct Saver<'a> {
    context: &'a Context,
    key: &'a Key,
    request: BackupRequest,
    occasion: Occasion,
    is_stateless: IsStateless<'a>,
}

/// All that one attempt rests on, read live.
struct Reading {
    shoot: Parsed<Shoot>,
    existing: Option<Parsed<ShootState>>,
    /// What `existing` holds.
    saved: Content,
    /// What is to be saved.
    record: Arc<Record>,
    machines: MachineState,
}

impl<'a> Saver<'a> {
    fn run(self) -> BoxFuture<'a, Result<Backup>> {
        if self.request.history_only { Box::pin(self.archive()) } else { Box::pin(self.save()) }
    }

    async fn save(self) -> Result<Backup> {
        // History also takes a state that the garden does not, such as one that is too large.
        let admitted = Mutex::new(None);
        let plan = || async {
            let reading = self.read().await?;
            let backup = self.summary(&reading);
            self.admit(&reading, &backup).await?;
            let may_write = self.request.rights.check(self.key, reading.existing.is_some()).is_ok();
            *admitted.lock() = may_write.then(|| Arc::clone(&reading.record));
            self.change(reading, backup)
        };
        let garden = self.context.client(&self.context.landscape.garden).with_mode(self.request.mode);
        let written = garden.write(&|| Box::pin(plan())).await.map(|done| Backup { write: done.write, ..done.value });
        // Controller shoot-state leaves history to shoot-archive, so that a slow store holds up no ShootState.
        let is_for_history = self.context.settings.history.is_some() && self.occasion != Occasion::Period;
        let kept = match admitted.into_inner() {
            Some(record) if is_for_history => Some(self.keep(&record).await),
            _ => None,
        };
        let mut backup = Backup { kept, ..written? };
        if is_for_history && backup.kept.is_none() {
            backup.warnings.push(guards::history_warning());
        }
        Ok(backup)
    }

    async fn archive(self) -> Result<Backup> {
        self.context.landscape.write_policy.check_allowed(self.request.mode)?;
        self.context.history()?;
        // A new version can push out an old one, which is like replacing a backup.
        self.request.rights.check(self.key, true)?;
        let reading = self.read().await?;
        let kept = self.keep(&reading.record).await?;
        Ok(Backup { changed: kept.is_new, kept: Some(Ok(kept)), ..self.summary(&reading) })
    }

    async fn keep(self, record: &Record) -> Result<Kept> {
        let source = if self.request.force { ContentSource::SeedByForce } else { ContentSource::Seed };
        let mode = if self.context.is_shadow() { Mode::DryRun } else { self.request.mode };
        self.context.history()?.keep(record, source, mode).await
    }

    async fn read(self) -> Result<Reading> {
        let began = Timestamp::now();
        let landscape = &self.context.landscape;
        let first = landscape.garden.require::<Shoot>(self.key).await?.typed;
        self.occasion.check_shoot(&first)?;
        let placement = Placement::find(landscape, &first)?;
        // Read before the seed, so that a backup that anyone writes meanwhile causes a conflict.
        let existing =
            if self.request.history_only { None } else { landscape.garden.get::<ShootState>(self.key).await? };
        let saved = existing.as_ref().map(|it| Content::saved_in(&it.json)).transpose()?.unwrap_or_default();
        let (collected, machines) = collect(self.context, &placement, &first, &saved, self.is_stateless).await?;
        // What history holds is not known here, so it may have machines.
        if self.request.history_only && !first.is_workerless() && machines.machine_count() == 0 {
            confirm_absences(&placement.seed, &MachineObjects::default()).await?;
        }
        if let Some(job) = self.occasion.job() {
            ownership::check_live(landscape, job, &placement.seed_name).await?;
        }
        // A migration that began meanwhile may have emptied the namespace under us.
        let shoot = landscape.garden.require::<Shoot>(self.key).await?;
        self.occasion.check_shoot(&shoot.typed)?;
        Placement::confirm(&first, &shoot.typed)?;
        if let Some(existing) = &existing {
            self.context.lost_keys.note(&existing.typed.metadata, keys::dropped(&saved, &collected, &shoot.json));
        }
        let missing = match self.occasion {
            _ if self.request.merge => Missing::Keep,
            Occasion::Migration => Missing::KeepKeys,
            Occasion::Request | Occasion::Period => Missing::Drop,
        };
        let content = admission::content_to_save(collected, &saved, missing, &shoot.json);
        let record = Arc::new(Record::new(&shoot.typed, content, began));
        Ok(Reading { shoot, existing, saved, record, machines })
    }

    /// Checks the caller's right, and that the backup spreads no damage.
    async fn admit(self, reading: &Reading, backup: &Backup) -> Result<()> {
        let Reading { shoot, existing, saved, record, .. } = reading;
        // A merge needs the right even if it writes nothing, since it shows the caller what is saved.
        if self.due(reading, backup) == Due::Now || self.request.merge {
            self.request.rights.check(self.key, existing.is_some())?;
        }
        if self.request.force {
            return Ok(());
        }
        let has_gardenlet =
            saved.has_old_secrets() && ownership::has_gardenlet(&self.context.landscape, &record.seed).await?;
        guards::check_format(&shoot.typed, saved, has_gardenlet)?;
        guards::check_keys(&shoot.json, saved, &record.content)?;
        // The ShootState may have been lost together with the keys. A store that is down stops nothing.
        if let Some(history) = &self.context.settings.history
            && saved.secret_count() == 0
            && backup.changed
        {
            let versions = timeout(HISTORY_PATIENCE, history.past_versions(&record.owner)).await;
            let versions = versions.ok().and_then(Result::ok).unwrap_or_default();
            guards::check_key_count(self.key, &versions, &record.content)?;
        }
        Ok(())
    }

    fn change(self, reading: Reading, backup: Backup) -> Result<(Option<Change>, Backup)> {
        let limit = self.context.settings.backups.max_bytes;
        let too_large = |limit: &str| guards::too_large(self.key, &backup.entries, backup.size_bytes, limit);
        if backup.size_bytes > limit {
            return Err(too_large(&format!("the limit of {limit} bytes")));
        }
        if let Due::In(due_in) = self.due(&reading, &backup) {
            return Ok((None, Backup { due_in, ..backup }));
        }
        let Reading { shoot, existing, record, .. } = reading;
        let existing = existing.map(|existing| existing.json);
        let shoot_state = record.content.to_shoot_state(&shoot.typed.metadata, existing.as_ref(), Timestamp::now());
        let change = Change::new(ShootState::KIND, Part::Main, existing, shoot_state);
        Ok((Some(change.if_too_large(too_large("the garden's API server"))), backup))
    }

    fn due(self, reading: &Reading, backup: &Backup) -> Due {
        let existing = reading.existing.as_ref().map(|existing| &existing.typed.metadata);
        admission::due(existing, backup.changed, self.context.settings.backups.period, Timestamp::now())
    }

    fn summary(self, Reading { shoot, existing, saved, record, machines }: &Reading) -> Backup {
        let settings = &self.context.settings;
        let content = &record.content;
        let existing = existing.as_ref().map(|existing| &existing.json);
        let size_bytes = json::size(&content.to_shoot_state(&shoot.typed.metadata, existing, record.time));
        // No gardenlet reads history, so the format matters only for the ShootState.
        let format_warning = guards::format_warning(&shoot.typed).filter(|_| !self.request.history_only);
        let size_warning = guards::size_warning(size_bytes, settings.backups.max_bytes);
        Backup {
            changed: existing.is_none() || content.differs_from(saved),
            size_bytes,
            secrets: content.secret_count(),
            extensions: content.spec().extensions.len(),
            resources: content.spec().resources.len(),
            machine_deployments: machines.deployment_count(),
            machines: machines.machine_count(),
            entries: content.entry_sizes(),
            warnings: format_warning.into_iter().chain(size_warning).collect(),
            simulated: record.is_simulated,
            due_in: settings.backups.period,
            write: None,
            kept: None,
        }
    }
}
