//! Carries out the operation that a Worker asks for.
//!
//! One call is one pass: it writes what can be written, and returns instead of waiting. All that it
//! knows is in the cluster, so a Worker holds up no other, and a restart loses nothing.

mod actuator;
mod deletion;
pub mod plugin;
mod restore;

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use self::plugin::{Engine, Request};
use super::{Context, Outcome, objects::Objects};
use crate::{
    error::{Error, Result},
    landscape::writer::{Change, Mode, Part},
    resources::{
        Key, Whole,
        extensions::{FORCE_DELETION_ANNOTATION, ShootCluster, Worker},
        gardener::{OPERATION_ANNOTATION, OperationType, Shoot},
    },
    rules::{
        commands::RECONCILE,
        metadata::MetaPatch,
        worker::{
            Failure, Progress,
            handshake::{self, FINALIZER},
            plan, predicates,
        },
    },
};

const POLL_INTERVAL: Duration = Duration::from_secs(5);
/// MachineClasses and Secrets are not watched.
const SHADOW_INTERVAL: Duration = Duration::from_mins(10);

/// One pass over one Worker, as it was when the pass began.
struct Job<'a> {
    context: &'a Context,
    plane: Objects<'a>,
    worker: Whole<Worker>,
    /// What the operation annotation must hold for this pass to go on.
    request: Option<String>,
    /// As the Cluster has it.
    shoot: Shoot,
    cluster: Value,
}

pub async fn reconcile(context: &Context, seed_name: &str, key: &Key) -> Result<Outcome> {
    let (rules, seed) = (context.settings.worker_predicates(), &context.landscape.seed(seed_name)?);
    // A shadow shows what an operation would change in a Worker that is at rest.
    let is_due = |worker: &Worker| {
        if context.is_shadow() { rules.is_ours(worker) && !rules.is_busy(worker) } else { rules.admits(None, worker) }
    };
    if !seed.cache::<Worker>().fresh_or_unserved()?.get(key)?.is_some_and(|worker| is_due(&worker)) {
        return Ok(Outcome::quiet("no operation is asked for"));
    }
    let worker = seed.get::<Worker>(key).await?.filter(|worker| is_due(&worker.view));
    let Some(worker) = worker else { return Ok(Outcome::quiet("no operation is asked for")) };
    let cluster = seed.get::<ShootCluster>(&Key::cluster_scoped(&key.namespace)).await?;
    let (cluster, whole_cluster) = cluster.map(|cluster| (cluster.view, cluster.json)).unzip();
    let operation =
        predicates::obstacle(&key.namespace, cluster.as_ref()).map_or(handshake::operation(&worker.view), Err);
    let r#type = match operation {
        Ok(r#type) => r#type,
        Err(reason) => return Ok(Outcome::quiet(reason)),
    };
    let asked =
        Request { seed: seed_name.to_owned(), worker: worker.json.clone(), cluster: whole_cluster.unwrap_or_default() };
    if !context.settings.worker_plugin.predicates.iter().all(|holds| holds(&asked)) {
        return Ok(Outcome::quiet("a predicate does not hold"));
    }
    let plane = context.objects(seed, &key.namespace);
    let request = worker.view.metadata.annotation(OPERATION_ANNOTATION).map(str::to_owned);
    let shoot = cluster.unwrap_or_default().spec.shoot;
    let job = Job { context, plane, worker, request, shoot, cluster: asked.cluster.clone() };
    if context.is_shadow() { job.shadow().await } else { job.run(r#type, asked).await }
}

impl Job<'_> {
    async fn shadow(self) -> Result<Outcome> {
        let Engine::Mcm(provider) = &self.context.settings.worker_plugin.engine else {
            return Ok(Outcome::quiet("an actuator of its own cannot be kept from writing"));
        };
        let zones = plan::zones(&**provider, &self.worker.json, &self.cluster);
        let zones = zones.map_err(|failure| Error::Unavailable(failure.description))?;
        self.put_classes(&zones).await?;
        self.put_deployments(&zones).await?;
        self.delete_all_but(&zones).await?;
        Ok(Outcome::quiet("the machine objects were compared").again_after(SHADOW_INTERVAL))
    }

    async fn run(mut self, r#type: OperationType, asked: Request) -> Result<Outcome> {
        use OperationType::{Delete, Migrate, Restore};
        // The status comes first: with the annotation gone, only it says that there is work left.
        self.edit(Part::Status, |live| handshake::begin(live, r#type, Timestamp::now())).await?;
        let remaining = self.request.clone().filter(|request| request != RECONCILE);
        let take_up = |live: &Whole<Worker>| {
            let patch = MetaPatch::of(live).annotation(OPERATION_ANNOTATION, remaining.as_deref());
            if r#type == Migrate { patch.build() } else { patch.add_finalizer(FINALIZER).build() }
        };
        self.edit(Part::Main, take_up).await?;
        self.request = remaining;

        let progress = match (&self.context.settings.worker_plugin.engine, r#type) {
            (_, Delete) if self.shoot.metadata.is_annotated_true(FORCE_DELETION_ANNOTATION) => Ok(Progress::Done),
            (Engine::Own(act), Migrate | Delete) => act(r#type, asked).await,
            (Engine::Own(act), _) => {
                let progress = act(r#type, asked).await;
                if progress.is_ok() {
                    self.edit(Part::Status, |live| handshake::deployments(live, None, Timestamp::now())).await?;
                }
                progress
            }
            // The gardenlet saves and removes the machine objects itself, and the machines keep running.
            (Engine::Mcm(_), Migrate) => Ok(Progress::Done),
            (Engine::Mcm(provider), Delete) => self.delete_machines(&**provider).await,
            (Engine::Mcm(provider), Restore) => self.restore_machines(&**provider).await,
            (Engine::Mcm(provider), _) => self.reconcile_machines(&**provider).await,
        };
        match progress {
            Ok(Progress::Done) => self.finish(r#type).await,
            Ok(Progress::Waiting(cause)) => self.wait(r#type, cause).await,
            Err(failure) => self.fail(r#type, failure).await,
        }
    }

    async fn wait(&self, r#type: OperationType, cause: String) -> Result<Outcome> {
        let (now, live) =
            (Timestamp::now(), self.plane.cluster.require::<Worker>(&self.worker.view.metadata.key()).await?);
        match handshake::waiting(&live, r#type, &cause, now) {
            Err(failure) => return self.fail(r#type, failure).await,
            Ok(Some(patch)) => self.edit(Part::Status, |_| Some(patch.clone())).await?,
            Ok(None) => {}
        }
        Ok(Outcome::quiet(format!("waiting: {cause}")).again_after(POLL_INTERVAL))
    }

    async fn fail(&self, r#type: OperationType, failure: Failure) -> Result<Outcome> {
        self.edit(Part::Status, |live| handshake::failed(live, r#type, &failure, Timestamp::now())).await?;
        Ok(Outcome::failed(&format!("{type:?}Failed"), Error::Unavailable(failure.description)))
    }

    async fn finish(&self, r#type: OperationType) -> Result<Outcome> {
        self.edit(Part::Status, |live| handshake::succeeded(&live.view, r#type, Timestamp::now())).await?;
        let let_go = |live: &Whole<Worker>| match r#type {
            OperationType::Delete => MetaPatch::of(live).remove_finalizer(FINALIZER).build(),
            OperationType::Migrate => {
                MetaPatch::of(live).remove_finalizer(FINALIZER).annotation(OPERATION_ANNOTATION, None).build()
            }
            OperationType::Restore => MetaPatch::of(live).annotation(OPERATION_ANNOTATION, None).build(),
            _ => None,
        };
        self.edit(Part::Main, let_go).await?;
        Ok(Outcome::acted(&format!("{type:?}Succeeded"), format!("The operation {type:?} has succeeded.")))
    }

    /// Fails if the Worker now asks for something else, so that no result is reported for the wrong request.
    async fn edit(&self, part: Part, rule: impl Fn(&Whole<Worker>) -> Option<Value>) -> Result<()> {
        let plan = || async {
            let live = self.confirm().await?;
            Ok((rule(&live).map(|patch| Change::merge(self.plane.cluster, live, part, &patch)), ()))
        };
        self.plane.writer.write(Mode::Send, plan).await.map(drop)
    }

    /// The live Worker, if it still asks for what this pass is doing.
    async fn confirm(&self) -> Result<Whole<Worker>> {
        let began = &self.worker.view.metadata;
        let live = self.plane.cluster.require::<Worker>(&began.key()).await?;
        let now = &live.view.metadata;
        if (&now.uid, now.generation) != (&began.uid, began.generation)
            || now.annotation(OPERATION_ANNOTATION) != self.request.as_deref()
        {
            return Err(Error::Unavailable(format!(
                "Worker {} has changed meanwhile, and is looked at afresh",
                began.key()
            )));
        }
        Ok(live)
    }
}
