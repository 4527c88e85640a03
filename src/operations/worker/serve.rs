//! Reads a Worker and its Cluster, and hands them to the plugin for the Worker's type.

use std::time::Duration;

use super::{
    actuator::WorkerActuator,
    machines::{MachinePass, WorkerInputs},
    plugin::{Backend, Request, WorkerSettings},
};
use crate::{
    error::{Error, Result},
    landscape::Client,
    operations::{
        Context, Outcome,
        events::Event,
        extension::{Answer, Pass, Registry},
    },
    resources::{
        FromJson, Key, Parsed, View,
        extensions::{ShootCluster, Worker},
        full::extensions::AnyExtension,
    },
    rules::{
        extension::handshake::{self, Idle},
        worker::{adoption, plan, predicates, warnings},
    },
};

/// A shadow looks again after this long, as MachineClasses and Secrets are not watched.
const SHADOW_INTERVAL: Duration = Duration::from_mins(10);

/// Makes one pass over a Worker, if an operation is due.
pub async fn reconcile(context: &Context, seed_name: &str, key: &Key) -> Result<Outcome> {
    let seed = &context.landscape.seed(seed_name)?;
    let settings = &context.settings.workers;
    let filter = settings.filter();
    // A shadow shows what an operation would change in a Worker that is at rest.
    let is_due = |worker: &Worker| {
        if context.is_shadow() {
            filter.is_ours(worker) && !predicates::is_busy(worker)
        } else {
            filter.admits(None, worker)
        }
    };
    let Some(cached) = seed.cache::<Worker>().fresh_or_unserved()?.get(key)? else { return Ok(Outcome::gone()) };
    let live = if is_due(&cached) { seed.get::<Worker>(key).await? } else { None };
    let Some(worker) = live.filter(|worker| is_due(&worker.typed)) else { return Ok(idle(Idle::NotAsked)) };

    // The gardenlet writes the Cluster before it asks, so one that is read after the Worker is new enough.
    let cluster = seed.get::<ShootCluster>(&Key::cluster_scoped(&key.namespace)).await?;
    let (cluster, cluster_json) = cluster.map(|cluster| (cluster.typed, cluster.json)).unzip();
    if let Some(obstacle) = predicates::obstacle(&key.namespace, cluster.as_ref()) {
        return Ok(Outcome::quiet(obstacle.to_string()));
    }
    let object = Parsed::<AnyExtension>::from_json(&Worker::KIND, worker.json.clone())?;
    let inputs = WorkerInputs {
        context,
        is_adopted: adoption::is_adopted(&worker.typed),
        shoot: cluster.unwrap_or_default().spec.shoot,
        request: Request::new(seed_name, worker.json, cluster_json.unwrap_or_default()),
    };
    if context.is_shadow() {
        return Box::pin(shadow(context.client(seed), settings, &object, &inputs)).await;
    }
    let answer = registry(settings, &inputs).serve(context.client(seed), &Worker::KIND, &object).await?;
    let events = if warnings::are_due(&object.typed) && !matches!(answer, Answer::Idle(_)) {
        warning_events(settings, &object.typed, &inputs.request)
    } else {
        Vec::new()
    };
    Ok(Outcome::from(answer).with_events(events))
}

/// What a library user's own actuator makes of a pool is unknown, so its Workers get no warnings.
fn warning_events(settings: &WorkerSettings, object: &AnyExtension, request: &Request) -> Vec<Event> {
    let backend = settings.plugins.get(&object.spec.r#type).map(|plugin| &plugin.backend);
    let (Some(Backend::Mcm(provider)), Ok(worker)) = (backend, plan::read_worker(&request.worker)) else {
        return Vec::new();
    };
    let warnings = warnings::find(&**provider, &worker, &request.cluster);
    warnings.into_iter().map(|warning| Event::warning(warning.reason, warning.message)).collect()
}

fn registry<'a>(settings: &'a WorkerSettings, inputs: &'a WorkerInputs<'a>) -> Registry<'a> {
    let mut registry = Registry::default();
    for (r#type, plugin) in &settings.plugins {
        registry.register(&Worker::KIND, r#type, Box::new(WorkerActuator { plugin, inputs }));
    }
    if settings.ignore_operation_annotation {
        registry.ignore_operation_annotation();
    }
    registry
}

/// Makes the writes of a reconcile without the handshake, through a client that withholds them.
async fn shadow(
    client: Client<'_>,
    settings: &WorkerSettings,
    object: &Parsed<AnyExtension>,
    inputs: &WorkerInputs<'_>,
) -> Result<Outcome> {
    let kind = Worker::KIND;
    let Some(plugin) = settings.plugins.get(&object.typed.spec.r#type) else {
        return Ok(idle(Idle::NotOurs));
    };
    let operation = match handshake::next_operation(&kind, &object.typed) {
        Ok(operation) if plugin.accepts(&inputs.request) => operation,
        Ok(_) => return Ok(idle(Idle::Declined)),
        Err(reason) => return Ok(idle(reason)),
    };
    let Backend::Mcm(provider) = &plugin.backend else {
        return Ok(Outcome::quiet("an actuator of its own cannot be kept from writing"));
    };
    let pass = Pass::new(client, &kind, object, operation);
    let machines = MachinePass::new(&pass, inputs, &**provider)?;
    let zones = machines.zones().map_err(|failure| Error::unavailable(failure.to_string()).caused_by(failure))?;
    machines.apply_classes(&zones).await?;
    machines.apply_deployments(&zones).await?;
    machines.delete_all_but(&zones).await?;
    Ok(Outcome::quiet("the machine objects were compared").requeue_after(SHADOW_INTERVAL))
}

fn idle(reason: Idle) -> Outcome {
    Answer::Idle(reason).into()
}
