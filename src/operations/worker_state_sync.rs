//! Copies a Shoot's machines into `Worker.status.state`, where gardenlets before v1.82 look for them.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{
    Context,
    machine_objects::{confirm_absences, read_machines},
    ownership::lease_key,
};
use crate::{
    error::Result,
    landscape::{
        Connection,
        writer::{Change, Part},
    },
    resources::{
        FromJson, Key, Parsed, View,
        extensions::Worker,
        full::extensions::AnyExtension,
        gardener::{Seed, SeedLease, Shoot},
        json,
    },
    rules::{
        machine_state::{self, Form, MachineState},
        ownership::is_gardenlets,
        worker_state::{Objection, SeedFacts, Skip, objection},
    },
};

/// What has become of a Worker's state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Synced {
    /// It was not to be written.
    Withheld(Objection),
    /// It held the machines already.
    Current,
    Written,
}

impl From<Skip> for Synced {
    fn from(reason: Skip) -> Self {
        Self::Withheld(Objection::Skip(reason))
    }
}

/// Brings one Worker's state up to date.
///
/// The caches only say whether a write is out of the question; the write rests on live reads.
pub async fn sync(context: &Context, seed_name: &str, key: &Key) -> Result<Synced> {
    let garden = &context.landscape.garden;
    let seed = &context.landscape.seed(seed_name)?;
    let worker = seed.cache::<Worker>().fresh()?.get(key)?;
    let Some(worker) = worker.filter(|worker| context.settings.workers.plugins.contains_key(&worker.spec.r#type))
    else {
        return Ok(Skip::NotOurs.into());
    };
    let shoot = cached_shoot(garden, &key.namespace)?;
    let seed_object = garden.cache::<Seed>().fresh_or_unserved()?.get(&Key::cluster_scoped(seed_name))?;
    let lease = garden.cache::<SeedLease>().fresh()?.get(&lease_key(seed_name))?;
    let facts = SeedFacts {
        name: seed_name,
        agent: seed_object.as_ref().map(|seed| &seed.status.gardener),
        has_gardenlet: lease.is_some_and(|lease| is_gardenlets(&lease)),
    };
    if let Some(objection) = objection(&worker, shoot.as_deref(), facts) {
        return Ok(Synced::Withheld(objection));
    }
    let done = context.client(seed).write(&|| Box::pin(plan(garden, seed, key, shoot.as_deref(), facts))).await?;
    Ok(done.value)
}

async fn plan(
    garden: &Arc<Connection>,
    seed: &Connection,
    key: &Key,
    cached_shoot: Option<&Shoot>,
    facts: SeedFacts<'_>,
) -> Result<(Option<Change>, Synced)> {
    // Read before the machines, so that a migration that starts to remove them causes a conflict.
    let Some(worker) = seed.get::<Worker>(key).await? else { return Ok((None, Skip::Gone.into())) };
    let objects = read_machines(seed, &key.namespace).await?;
    let live = Parsed::<AnyExtension>::from_json(&Worker::KIND, worker.json)?;
    let old = live.typed.status.state.as_ref();
    if old.is_some_and(machine_state::is_restore_input) {
        return Ok((None, Skip::RestoreInput.into()));
    }
    if old.is_some() {
        confirm_absences(seed, &objects).await?;
    }
    let new = Value::Object(MachineState::from_objects(&objects, Form::WorkerStatus).merged_into(old));
    if json::merge_diff(old.unwrap_or(&Value::Object(Map::new())), &new).is_none() {
        return Ok((None, Synced::Current));
    }

    let shoot = live_shoot(garden, &key.namespace, cached_shoot).await?;
    if let Some(objection) = objection(&worker.typed, shoot.as_deref(), facts) {
        return Ok((None, Synced::Withheld(objection)));
    }
    let mut edited = live.typed.clone();
    edited.status.state = Some(new);
    let after = live.edited(&edited);
    Ok((Some(Change::new(Worker::KIND, Part::Status, Some(live.json), after)), Synced::Written))
}

async fn live_shoot(
    garden: &Arc<Connection>,
    control_plane: &str,
    cached: Option<&Shoot>,
) -> Result<Option<Arc<Shoot>>> {
    Ok(match cached {
        Some(shoot) => garden.get::<Shoot>(&shoot.meta().key()).await?.map(|shoot| Arc::new(shoot.typed)),
        // The cache may not have seen the Shoot yet.
        None if garden.cache::<Shoot>().is_served() => {
            garden.scan(None, |shoot: &Shoot| shoot.owned_namespace() == Some(control_plane)).await?.pop()
        }
        None => None,
    })
}

fn cached_shoot(garden: &Arc<Connection>, control_plane: &str) -> Result<Option<Arc<Shoot>>> {
    let cache = garden.cache::<Shoot>();
    let shoots = cache.fresh_or_unserved()?;
    match shoots.owners_of(control_plane).next() {
        Some(key) => shoots.get(key),
        // A Shoot that cannot be read might be the one.
        None => shoots.list("").map(|_| None),
    }
}
