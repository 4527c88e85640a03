//! Saves what a Shoot needs on another seed into its ShootState.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use jiff::Timestamp;
use serde_json::Value;

use super::{Context, ownership, placement::Placement, worker_state_sync::read_machines};
use crate::{
    error::{Error, Result},
    landscape::{
        Connection, Filter,
        writer::{Change, Mode, Part, Write},
    },
    resources::{
        Key, Kind, Object,
        extensions::STATEFUL_KINDS,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Shoot, ShootState},
        workloads::SECRET,
    },
    rules::{
        backup::{
            content::{Content, PERSISTED_SECRETS, Reference},
            guards, schedule,
        },
        machine_state::{Form, MachineState},
        ownership::Job,
    },
};

const CONCURRENT_REFERENCES: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub mode: Mode,
    /// Allows saved secrets to be replaced with none.
    pub force: bool,
    /// Keeps saved entries that the seed no longer has.
    pub merge: bool,
    pub may_create: bool,
    pub may_replace: bool,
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

/// Needs no hand-over, because it writes what the gardenlet would.
pub async fn take(context: &Context, shoot: &Key, request: Request) -> Result<Backup> {
    save(context, shoot, request, None).await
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
    let request = Request { mode: Mode::Send, force: false, merge: false, may_create: true, may_replace: true };
    save(context, key, request, Some(Job::ShootState)).await.map(Periodic::Taken)
}

async fn save(context: &Context, key: &Key, request: Request, job: Option<Job>) -> Result<Backup> {
    let Context { landscape, settings } = context;
    let garden = &landscape.garden;
    let plan = || async {
        let shoot = garden.require::<Shoot>(key).await?.view;
        guards::check_shoot(&shoot)?;
        let placement = Placement::of(landscape, &shoot)?;
        // Read before the seed, so that a backup that anyone writes meanwhile causes a conflict.
        let existing = garden.get::<ShootState>(key).await?;
        let (wanted, machines) = collect(&placement, &shoot).await?;
        if let Some(job) = job {
            ownership::check_live(landscape, job, &placement.seed_name).await?;
        }
        // A migration that began meanwhile may have emptied the namespace under us.
        let current = garden.require::<Shoot>(key).await?.view;
        guards::check_shoot(&current)?;
        Placement::confirm(&shoot, &current)?;

        let now = Timestamp::now();
        let is_recent = schedule::time_left(existing.as_ref().map(AsRef::as_ref), settings.backup_period, now)
            .is_ok_and(|left| left.is_some());
        let existing = existing.map(|existing| existing.json);
        let saved = existing.as_ref().map(Content::saved_in).transpose()?.unwrap_or_default();
        let wanted = if request.merge { wanted.merged_over(saved.clone()) } else { wanted }.with_machines_once();
        if !request.force {
            guards::check_secrets(key, &saved, &wanted)?;
        }
        let shoot_state = wanted.to_shoot_state(&shoot.metadata, existing.as_ref(), now);
        let summary = Summary {
            changed: existing.is_none() || wanted.differs_from(&saved),
            size_bytes: shoot_state.to_string().len(),
            secrets: wanted.secret_count(),
            extensions: wanted.extension_count(),
            resources: wanted.resource_count(),
            machine_deployments: machines.deployment_count(),
            machines: machines.machine_count(),
            entries: wanted.entry_sizes(),
            simulated: shoot.metadata.is_simulated(),
        };
        // An unchanged backup is stamped again only when due: that is how Gardener tells its age.
        if !summary.changed && is_recent {
            return Ok((None, summary));
        }
        let too_large = |limit: &str| guards::too_large(key, &wanted, summary.size_bytes, limit);
        if summary.size_bytes > settings.max_backup_bytes {
            return Err(too_large(&format!("the limit of {} bytes", settings.max_backup_bytes)));
        }
        check_right(key, request, existing.is_some())?;
        let change = Change::new(garden, ShootState::KIND, Part::Main, existing, shoot_state)
            .if_too_large(too_large("the garden's API server"));
        Ok((Some(change), summary))
    };
    let done = landscape.writer.write(request.mode, plan).await?;
    Ok(Backup { summary: done.value, write: done.write })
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

/// Reads everything live. Any read that fails, fails the backup.
async fn collect(placement: &Placement<'_>, shoot: &Shoot) -> Result<(Content, MachineState)> {
    let Placement { seed, namespace, .. } = placement;
    let uid = if shoot.status.uid.is_empty() { &shoot.metadata.uid } else { &shoot.status.uid };
    let backup_entry = format!("{namespace}--{uid}");
    let list_extensions = |kind: &'static Kind| {
        // BackupEntries are cluster-scoped, and only one of them is this Shoot's.
        seed.list_json(kind, namespace, if kind.namespaced { Filter::None } else { Filter::Name(&backup_entry) })
    };
    let (secrets, machines, extensions) = tokio::try_join!(
        seed.list_json(&SECRET, namespace, Filter::Labels(PERSISTED_SECRETS)),
        read_machines(seed, namespace),
        try_join_all(STATEFUL_KINDS.iter().map(list_extensions)),
    )?;

    let machines = MachineState::of(&machines, Form::ShootState);
    let mut content = Content::default();
    content.add_secrets(&secrets);
    content.add_machines(&machines)?;
    for (kind, objects) in STATEFUL_KINDS.iter().zip(&extensions) {
        content.add_extensions(kind, objects);
    }
    let resources: Vec<_> = stream::iter(content.references()?)
        .map(|reference| read_referenced(seed, namespace, reference))
        .buffered(CONCURRENT_REFERENCES)
        .try_collect()
        .await?;
    for (reference, object) in resources {
        content.add_resource(&reference, object);
    }
    Ok((content, machines))
}

async fn read_referenced(
    seed: &Connection,
    namespace: &str,
    reference: Reference,
) -> Result<(Reference, Option<Value>)> {
    let Reference { api_version, kind, name } = &reference;
    let kind = seed.find_kind(api_version, kind).await?.ok_or_else(|| {
        Error::Unavailable(format!(
            "cannot save {kind} {namespace}/{name}: {seed} does not serve that kind in {api_version}; correct the \
             status.resources that names it"
        ))
    })?;
    let object = seed.get_json(&kind, &Key::new(namespace, name)).await?;
    Ok((reference, object))
}
