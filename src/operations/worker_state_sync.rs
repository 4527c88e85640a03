//! Copies a Shoot's machines into `Worker.status.state`, where gardenlets before v1.82 look for them.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    Context,
    machine_objects::{confirm_absences, read_machines},
    ownership::lease_key,
};
use crate::{
    error::Result,
    landscape::{
        Connection,
        writer::{Change, Mode, Part},
    },
    resources::{
        Key, Object,
        extensions::Worker,
        gardener::{Seed, SeedLease, Shoot},
        json,
    },
    rules::{
        machine_state::{self, Form, MachineState},
        ownership::is_gardenlets,
        worker_state,
    },
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Synced {
    Skipped(&'static str),
    /// The field would harm the gardenlet, for this reason.
    Withheld(String),
    Current,
    Written,
}

/// The caches only say whether a write is out of the question; the write rests on live reads.
pub async fn sync(context: &Context, seed_name: &str, key: &Key) -> Result<Synced> {
    let (garden, seed) = (&context.landscape.garden, &context.landscape.seed(seed_name)?);
    let worker = seed.cache::<Worker>().fresh()?.get(key)?;
    let Some(worker) = worker.filter(|worker| worker.spec.r#type == context.settings.worker_type) else {
        return Ok(Synced::Skipped("it is no Worker of our type"));
    };
    let shoot = shoot_of(garden, &key.namespace)?;
    let seed_object = garden.cache::<Seed>().fresh_or_unserved()?.get(&Key::cluster_scoped(seed_name))?;
    let lease = garden.cache::<SeedLease>().fresh()?.get(&lease_key(seed_name))?;
    let has_gardenlet = lease.is_some_and(|lease| is_gardenlets(&lease));
    let objection = |worker: &Worker, shoot: Option<&Shoot>| {
        if shoot.and_then(Shoot::seed_name).is_some_and(|name| name != seed_name) {
            return Some(Synced::Skipped("the Shoot is on another seed"));
        }
        if shoot.is_some_and(|shoot| shoot.status.gardener.is_espalier()) {
            return Some(Synced::Skipped("controller shoot saves the machines itself"));
        }
        let agents = [shoot.map(|it| &it.status.gardener), seed_object.as_ref().map(|it| &it.status.gardener)];
        let gardenlets: Vec<_> = agents.into_iter().flatten().filter(|agent| !agent.is_espalier()).collect();
        (worker_state::harm_to_gardenlet(&gardenlets, has_gardenlet).map(Synced::Withheld))
            .or_else(|| worker_state::reason_to_wait(worker, shoot).map(Synced::Skipped))
    };
    if let Some(objection) = objection(&worker, shoot.as_deref()) {
        return Ok(objection);
    }

    let plan = || async {
        // Read before the machines, so that a migration that starts to remove them causes a conflict.
        let Some(worker) = seed.get::<Worker>(key).await? else { return Ok((None, Synced::Skipped("it is gone"))) };
        let objects = read_machines(seed, &key.namespace).await?;
        let old = json::member(&worker.json, "/status/state");
        if old.is_some_and(machine_state::is_restore_input) {
            return Ok((None, Synced::Skipped("the state is the input of a restore")));
        }
        if old.is_some() {
            confirm_absences(seed, &objects).await?;
        }
        let new = Value::from(MachineState::of(&objects, Form::WorkerStatus).merged_into(old));
        let Some(patch) = json::merge_diff(old.unwrap_or(&json!({})), &new) else { return Ok((None, Synced::Current)) };

        let shoot = match &shoot {
            Some(shoot) => garden.get::<Shoot>(&shoot.meta().key()).await?.map(|shoot| Arc::new(shoot.view)),
            // The cache may not have seen the Shoot yet.
            None if garden.cache::<Shoot>().is_served() => {
                garden.scan(None, |shoot: &Shoot| shoot.owned_namespace() == Some(&key.namespace)).await?.pop()
            }
            None => None,
        };
        Ok(match objection(&worker.view, shoot.as_deref()) {
            Some(objection) => (None, objection),
            None => {
                (Some(Change::merge(seed, worker, Part::Status, &json!({"status": {"state": patch}}))), Synced::Written)
            }
        })
    };
    Ok(context.landscape.writer.write(Mode::Send, plan).await?.value)
}

fn shoot_of(garden: &Arc<Connection>, control_plane: &str) -> Result<Option<Arc<Shoot>>> {
    let cache = garden.cache::<Shoot>();
    let shoots = cache.fresh_or_unserved()?;
    match shoots.owners_of(control_plane).next() {
        Some(key) => shoots.get(key),
        // A Shoot that cannot be read might be the one.
        None => shoots.list("").map(|_| None),
    }
}
