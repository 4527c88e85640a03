//! Takes a Shoot through its attempts, and says in its status how they go.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::{FutureExt, StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{
    connections::ShootConnections,
    executor::{Executor, Planner},
    heartbeat,
};
use crate::{
    error::{Error, Refusal, Result},
    landscape::{Connection, Handle, writer::Part},
    operations::{Context, Outcome, events::Event, ownership},
    resources::{
        FromJson, Key,
        full::{Resource, Typed, extensions::Extension, gardener::Shoot, status::LastOperation},
        gardener::{FINALIZER, OperationType, Seed, installations::ControllerRegistration, project::Project},
        json,
    },
    rules::{
        fencing::Timing,
        ownership::GardenletJob,
        rotation::phases,
        shoot::{
            attempt::{self, Attempt},
            blueprint::Blueprint,
            components::namespace,
            fault::{Blocker, Fault},
            flows::{Flow, Step},
            gates::{self, Gate, UserRequests},
            ignored,
            inputs::Inputs,
            live_shoot::LiveShoot,
            pass::Pass,
            plan::{Observed, Progress},
            requests, running_steps,
            status::{self, FailedStep},
            steps,
        },
    },
};

/// How long one pass may spend on deleting what users have made, before the next Shoot has its turn.
const CLEANUP_TURN: Duration = Duration::from_secs(20);

/// Does for one seed what its gardenlet would.
#[derive(Debug)]
pub struct SeedAgent {
    context: Arc<Context>,
    seed_name: String,
    seed: Arc<Connection>,
    connections: Arc<ShootConnections>,
    /// The attempts that are between two passes.
    paused: Mutex<HashMap<Key, Run>>,
    /// The Shoots that have an attempt, in a pass or between two, by their control plane's namespace.
    active: Mutex<HashMap<String, Key>>,
}

/// An attempt together with what it builds from.
#[derive(Debug)]
struct Run {
    blueprint: Blueprint,
    attempt: Attempt,
    /// As this process last wrote it. Any other means that someone else has worked on the Shoot since.
    last_operation: Option<LastOperation>,
}

impl Run {
    fn can_go_on_with(&self, shoot: &LiveShoot) -> bool {
        self.blueprint.shoot.is_same_request(shoot)
            && self.blueprint.flow == gates::dispatch(&shoot.view).0
            && self.last_operation == shoot.full.status.last_operation
            && !UserRequests::pending(shoot).any()
    }
}

impl SeedAgent {
    /// An agent that has no attempt under way.
    pub fn new(
        context: &Arc<Context>,
        seed_name: &str,
        seed: &Arc<Connection>,
        connections: Arc<ShootConnections>,
    ) -> Self {
        Self {
            context: Arc::clone(context),
            seed_name: seed_name.into(),
            seed: Arc::clone(seed),
            connections,
            paused: Mutex::default(),
            active: Mutex::default(),
        }
    }

    /// The Shoots whose attempts may be waiting for an object of this namespace, or with `None` of any.
    pub fn waiting_in(&self, namespace: Option<&str>) -> Vec<Key> {
        let active = self.active.lock();
        match namespace {
            Some(namespace) => active.get(namespace).cloned().into_iter().collect(),
            None => active.values().cloned().collect(),
        }
    }

    /// Makes one pass over a Shoot. If the seed is watched, what a step waits for there need not be polled.
    pub async fn reconcile(&self, key: &Key, is_seed_watched: bool) -> Result<Outcome> {
        let earlier = self.paused.lock().remove(key);
        let outcome = self.pass(key, earlier).boxed().await;
        let pause = self.paused.lock().get(key).map(|run| run.attempt.pause(is_seed_watched, Timestamp::now()));
        if pause.is_none() {
            self.active.lock().retain(|_, shoot| shoot != key);
            return outcome;
        }
        Ok(outcome?.requeue_after(pause))
    }

    async fn pass(&self, key: &Key, earlier: Option<Run>) -> Result<Outcome> {
        let shoot = self.shoot(key).get().await?;
        let Some(shoot) = shoot.filter(|shoot| shoot.view.seed_name() == Some(&self.seed_name)) else {
            self.connections.forget(key);
            return Ok(Outcome::quiet("the Shoot is not on this seed"));
        };
        // Any member can set the label, which must not take a real control plane out of our hands.
        if shoot.view.metadata.is_simulated() && !shoot.view.status.gardener.is_espalier() {
            return Ok(Outcome::quiet("the Shoot is simulated"));
        }
        let landscape = &self.context.landscape;
        ownership::check_live(landscape, GardenletJob::Shoot, &self.seed_name).await?;
        gates::check_builder(&shoot.view)?;

        let seed = landscape.garden.cache::<Seed>().fresh()?.require(&Key::cluster_scoped(&self.seed_name))?;
        let policy = &self.context.settings.policy.shoot;
        let outcome = match gates::judge(&shoot, &seed, policy, fastrand::f64(), Timestamp::now()) {
            Gate::Idle(hold) => return Ok(Outcome::quiet(hold.to_string())),
            Gate::Held(hold) => self.refresh_cluster(&shoot).boxed().await.map(|()| Outcome::quiet(hold.to_string())),
            Gate::DueIn(left) => Ok(Outcome::quiet("no operation is due").requeue_after(left)),
            Gate::Release => self.release(&shoot).await,
            Gate::Run => match earlier.filter(|run| run.can_go_on_with(&shoot)) {
                Some(run) => self.advance(run).boxed().await,
                None => self.begin(&shoot).boxed().await,
            },
        };
        let unserved =
            ignored::operations(&shoot.view).map(|message| Event::warning(ignored::OPERATION_REASON, message));
        Ok(outcome?.with_lasting(unserved))
    }

    async fn begin(&self, shoot: &LiveShoot) -> Result<Outcome> {
        let (flow, r#type) = gates::dispatch(&shoot.view);
        if r#type == OperationType::Delete && shoot.view.status.technical_id.is_empty() {
            self.edit(shoot, Part::Status, &|live| status::nothing_to_delete(live, Timestamp::now())).await?;
            return self.release(shoot).await;
        }
        let inputs = self.inputs(shoot)?;
        let checked = self.read_blueprint(shoot, &|observed| inputs.gather_and_check(observed)).await?;
        match &checked {
            Ok(blueprint) => {
                heartbeat::check_served(&self.context, &blueprint.seed.typed).await?;
                self.edit(shoot, Part::Main, &|live| live.add_finalizer(FINALIZER)).await?;
            }
            Err(obstacle) if flow == Flow::Migrate && !shoot.view.is_unfinished(OperationType::Migrate) => {
                return self.refuse_move(shoot, &obstacle.description).await;
            }
            Err(_) => {}
        }

        let requests = UserRequests::pending(shoot);
        // Of a seed that could not be read, nothing is claimed.
        let is_seed_prepared = checked.as_ref().ok().is_none_or(|blueprint| blueprint.is_seed_prepared);
        let ignored = ignored::finding(shoot, is_seed_prepared).filter(|_| r#type != OperationType::Delete);
        let now = Timestamp::now();
        let refusals = requests.begin_rotations(&mut shoot.full.clone(), &shoot.view, now);
        let start = |live: &mut Shoot| {
            status::begin(live, r#type, requests.any(), now);
            ignored::record(live, ignored.as_ref(), now);
            requests.begin_rotations(live, &shoot.view, now);
            if flow.builds() {
                phases::carry_on(live, now);
            }
            if let Ok(blueprint) = &checked {
                status::claim(live, blueprint);
            }
        };
        let begun = self.edit(shoot, Part::Status, &start).await?;
        self.edit(shoot, Part::Main, &|live| requests.take_from(live)).await?;
        let outcome = match checked {
            Ok(blueprint) => {
                let last_operation = begun.full.status.last_operation.clone();
                // Which steps apply depends on the rotations that have just begun.
                let blueprint = Blueprint { shoot: begun, ..blueprint };
                let attempt = Attempt::new(flow.graph(), |when| blueprint.applies(when), blueprint.began);
                self.advance(Run { blueprint, attempt, last_operation }).boxed().await
            }
            Err(fault) => self.fail(shoot, r#type, &[FailedStep { step: None, fault: &fault }]).await,
        };
        let warning = ignored.map(|finding| Event::warning(finding.reason, finding.message));
        let refusals = refusals.into_iter().map(|message| Event::warning(ignored::OPERATION_REASON, message));
        Ok(outcome.unwrap_or_else(Outcome::from).with_events(warning).with_events(refusals))
    }

    /// What the caches know about a Shoot.
    fn inputs<'a>(&'a self, shoot: &'a LiveShoot) -> Result<Inputs<'a>> {
        let garden = &self.context.landscape.garden;
        let projects = garden.cache::<Project>();
        let project = projects.fresh()?.owners_of(&shoot.view.metadata.namespace).next().map(|key| key.name.clone());
        let registrations = garden.cache::<ControllerRegistration>().fresh()?.list("")?;
        let handled = registrations.iter().flat_map(|registration| &registration.spec.resources);
        let registered = handled.filter(|handled| handled.kind == Extension::KIND.name).cloned().collect();
        let shared_namespaces = &self.context.settings.policy.shared_namespaces;
        let timing = Timing::of(&self.context.settings.policy.shoot);
        Ok(Inputs {
            shoot,
            seed_name: &self.seed_name,
            project,
            registered,
            shared_namespaces,
            timing,
            now: Timestamp::now(),
        })
    }

    /// The inner error is the Shoot's own, and goes into its status. The outer one is the landscape's.
    async fn read_blueprint(
        &self,
        shoot: &LiveShoot,
        planner: &Planner<'_, Blueprint>,
    ) -> Result<Result<Blueprint, Fault>> {
        match self.executor(shoot, &shoot.view.status.technical_id).run(planner).await {
            Ok(blueprint) => Ok(Ok(blueprint)),
            Err(Blocker::Fault(fault)) if !fault.is_transient() => Ok(Err(fault)),
            Err(blocker) => Err(blocker.into()),
        }
    }

    async fn advance(&self, mut run: Run) -> Result<Outcome> {
        let Run { blueprint, attempt, .. } = &mut run;
        let shoot = &blueprint.shoot;
        let key = shoot.view.metadata.key();
        self.active.lock().insert(blueprint.namespace.clone(), key.clone());
        self.run_steps(blueprint, attempt).await;
        if self.context.is_shadow() {
            // No result will come of what was withheld, so there is nothing to wait for or to report.
            return Ok(Outcome::quiet("the pass was planned as far as it goes without writes"));
        }
        if !attempt.faults().is_empty() {
            let failed = |(step, fault): (&Step, _)| FailedStep { step: Some(*step), fault };
            let failures: Vec<_> = attempt.faults().iter().map(failed).collect();
            return self.fail(shoot, blueprint.operation, &failures).await;
        }
        if attempt.runnable().is_empty() {
            return self.succeed(blueprint).await;
        }
        let progress = |live: &mut Shoot| status::progress(live, blueprint.operation, attempt, Timestamp::now());
        let written = self.edit(shoot, Part::Status, &progress).await?;
        let outcome = Outcome::quiet(running_steps::encode(&attempt.running_steps()));
        run.last_operation = written.full.status.last_operation;
        self.paused.lock().insert(key, run);
        Ok(outcome)
    }

    /// Tries each step once, as soon as those before it are done.
    async fn run_steps(&self, blueprint: &Blueprint, attempt: &mut Attempt) {
        let mut tried = BTreeSet::new();
        let mut running = FuturesUnordered::new();
        loop {
            for step in attempt.runnable().into_iter().filter(|step| tried.insert(*step)) {
                running.push(async move { (step, self.run_step(blueprint, step, steps::plan).await) }.boxed());
            }
            let Some((step, result)) = running.next().await else { return };
            attempt.record(step, result, Timestamp::now());
        }
    }

    async fn run_step(&self, blueprint: &Blueprint, step: Step, plan: fn(Pass<'_>) -> Progress) -> Result<(), Blocker> {
        let images = &self.context.settings.images;
        let now = Timestamp::now();
        let planner = |observed: &Observed| plan(Pass { step, blueprint, images, observed, now });
        let executor = self.executor(&blueprint.shoot, &blueprint.namespace);
        let run = executor.run(&planner);
        let result = if step.is_cleanup() {
            let more = |_| Err(Blocker::Waiting("there are more".into()));
            tokio::time::timeout(CLEANUP_TURN, run).await.unwrap_or_else(more)
        } else {
            run.await
        };
        attempt::judge_step(step, result, executor.writes())
    }

    /// The gates say what follows, here and after a success.
    async fn fail(&self, shoot: &LiveShoot, r#type: OperationType, failures: &[FailedStep<'_>]) -> Result<Outcome> {
        let retry_for = self.context.settings.policy.shoot.retry_duration.0;
        self.edit(shoot, Part::Status, &|live| status::fail(live, failures, retry_for, Timestamp::now())).await?;
        let summary = status::summary(failures);
        let event = Event::warning(format!("{type}Failed"), summary.clone());
        Ok(Outcome::quiet(summary).with_event(event).requeue_after(Duration::ZERO))
    }

    async fn succeed(&self, blueprint: &Blueprint) -> Result<Outcome> {
        let shoot = &blueprint.shoot;
        let success = |live: &mut Shoot| status::succeed(live, blueprint, Timestamp::now());
        if blueprint.flow.builds() {
            // These two come before the Shoot's own status, since nothing would repeat them after it.
            let succeeded = LiveShoot::from_json(&Shoot::KIND, shoot.edited(&success))?;
            let succeeded = Blueprint { shoot: succeeded, ..blueprint.clone() };
            self.run_step(&succeeded, Step::Cluster, namespace::write_cluster).await?;
            self.edit(shoot, Part::Main, &|live| requests::remove_done_tasks(live, blueprint)).await?;
        }
        self.edit(shoot, Part::Status, &success).await?;
        let r#type = blueprint.operation;
        let message = format!("The operation {type} has succeeded on seed {}.", self.seed_name);
        Ok(Outcome::acted(format!("{type}Succeeded"), message).requeue_after(Duration::ZERO))
    }

    async fn release(&self, shoot: &LiveShoot) -> Result<Outcome> {
        self.edit(shoot, Part::Main, &|live| live.remove_finalizer(FINALIZER)).await?;
        Ok(Outcome::released())
    }

    async fn refuse_move(&self, shoot: &LiveShoot, obstacle: &str) -> Result<Outcome> {
        let message = format!(
            "Shoot {} cannot move: {obstacle}. Correct that, or set spec.seedName back to {}",
            shoot.view.metadata.key(),
            self.seed_name
        );
        self.edit(shoot, Part::Status, &|live| status::refuse_move(live, &message, Timestamp::now())).await?;
        Err(Refusal::MigrationImpossible.because(message))
    }

    /// Extensions learn from the Cluster that they must stop too. A Shoot that has none gets none.
    async fn refresh_cluster(&self, shoot: &LiveShoot) -> Result<()> {
        if shoot.view.status.technical_id.is_empty() {
            return Ok(());
        }
        let inputs = self.inputs(shoot)?;
        let Ok(blueprint) = self.read_blueprint(shoot, &|observed| inputs.gather(observed)).await? else {
            return Ok(());
        };
        self.run_step(&blueprint, Step::Cluster, namespace::refresh_cluster).await.map_err(Error::from)
    }

    fn executor<'a>(&'a self, shoot: &LiveShoot, namespace: &'a str) -> Executor<'a> {
        let plane = self.context.client(&self.seed).within(namespace);
        Executor::new(&self.context, plane, shoot.view.metadata.key(), &self.connections)
    }

    fn shoot<'a>(&'a self, key: &'a Key) -> Handle<'a, LiveShoot> {
        self.context.client(&self.context.landscape.garden).within(&key.namespace).object_of(&Shoot::KIND, &key.name)
    }

    /// Edits the live Shoot, and gives it as it is afterwards.
    ///
    /// It fails if the Shoot now asks for something else than `judged`, whose result this would be.
    async fn edit(&self, judged: &LiveShoot, part: Part, edit: &(dyn Fn(&mut Shoot) + Sync)) -> Result<LiveShoot> {
        let key = judged.view.metadata.key();
        let changed = || Error::conflict(format!("Shoot {key} has changed meanwhile, and is looked at afresh"));
        let rule = |live: &LiveShoot| {
            live.is_same_request(judged).then(|| json::merge_diff(&live.json, &live.edited(edit))).ok_or_else(changed)
        };
        self.shoot(&key).patch(part, &rule).await?.object.ok_or_else(changed)
    }
}
