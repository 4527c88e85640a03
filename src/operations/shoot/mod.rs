//! Builds, moves and deletes a Shoot's control plane, and watches over its health.
//!
//! One call is one pass: it runs every step that can run, and returns instead of waiting. So a Shoot
//! holds up no other. An attempt remembers between passes which steps are done, but all that
//! matters is in the clusters: after a restart, a new attempt runs the whole graph again.

mod access;
mod backups;
pub mod care;
mod cleanup;
mod control_plane;
mod extensions;
mod foundation;
pub mod heartbeat;
mod inputs;
mod keys;
mod steps;
pub mod target;

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use self::steps::Job;
use super::{Context, Outcome, events::Event, ownership};
use crate::{
    error::{Error, Refusal, Result},
    landscape::{
        Connection,
        writer::{Change, Mode, Part},
    },
    resources::{
        Key, Whole,
        gardener::{FINALIZER, OperationType, Seed, Shoot, conditions::Status},
        json,
    },
    rules::{
        self,
        conditions::{self, Finding},
        metadata::MetaPatch,
        shoot::{
            Fault, Halt,
            attempt::Attempt,
            blueprint::Blueprint,
            flows::Flow,
            gates::{self, Verdict},
            requests,
            seed::READY_FOR_MIGRATION,
            status,
        },
    },
};

const LAST_OPERATION: &str = "/status/lastOperation";

/// Does for one seed what its gardenlet would.
#[derive(Debug)]
pub struct SeedAgent {
    context: Arc<Context>,
    seed_name: String,
    seed: Arc<Connection>,
    runs: Mutex<HashMap<Key, Run>>,
}

#[derive(Debug)]
struct Run {
    blueprint: Blueprint,
    attempt: Attempt,
    /// As this process last wrote it. Any other means that someone else has worked on the Shoot since.
    last_operation: Option<Value>,
}

impl Run {
    fn is_for(&self, shoot: &Whole<Shoot>) -> bool {
        is_same_request(&self.blueprint.shoot.view, &shoot.view)
            && self.blueprint.flow == gates::dispatch(&shoot.view).0
            && self.last_operation.as_ref() == shoot.json.pointer(LAST_OPERATION)
    }
}

impl SeedAgent {
    pub fn new(context: &Arc<Context>, seed_name: &str, seed: &Arc<Connection>) -> Self {
        Self {
            context: Arc::clone(context),
            seed_name: seed_name.into(),
            seed: Arc::clone(seed),
            runs: Mutex::default(),
        }
    }

    pub async fn reconcile(&self, key: &Key) -> Result<Outcome> {
        let (landscape, earlier) = (&self.context.landscape, self.runs.lock().remove(key));
        let shoot = landscape.garden.get::<Shoot>(key).await?;
        let Some(shoot) = shoot.filter(|shoot| shoot.view.seed_name() == Some(&self.seed_name)) else {
            return Ok(Outcome::quiet("the Shoot is not on this seed"));
        };
        // Any member can set the label, which must not take a real control plane out of our hands.
        if shoot.view.metadata.is_simulated() && !shoot.view.status.gardener.is_espalier() {
            return Ok(Outcome::quiet("the Shoot is simulated"));
        }
        ownership::check_live(landscape, rules::ownership::Job::Shoot, &self.seed_name).await?;
        gates::check_builder(&shoot.view)?;

        let seed = landscape.garden.cache::<Seed>().fresh()?.require(&Key::cluster_scoped(&self.seed_name))?;
        match gates::judge(&shoot, &seed, &self.context.settings.policy.shoot, fastrand::f64(), Timestamp::now()) {
            Verdict::Idle(reason) => Ok(Outcome::quiet(reason)),
            Verdict::Held(reason) => self.refresh_cluster(shoot).await.map(|()| Outcome::quiet(reason)),
            Verdict::DueIn(left) => Ok(Outcome::quiet("no operation is due").again_after(left)),
            Verdict::Release => self.release(&shoot.view).await,
            Verdict::Run => match earlier.filter(|run| run.is_for(&shoot)) {
                Some(run) => self.advance(run).await,
                None => Box::pin(self.begin(shoot)).await,
            },
        }
    }

    async fn begin(&self, shoot: Whole<Shoot>) -> Result<Outcome> {
        let (view, (flow, r#type)) = (&shoot.view, gates::dispatch(&shoot.view));
        if r#type == OperationType::Delete && view.status.technical_id.is_empty() {
            self.edit(view, Part::Status, |_| Some(status::nothing_to_delete(Timestamp::now()))).await?;
            return self.release(view).await;
        }
        let blueprint = self.blueprint(shoot.clone()).await?;
        if let Err(obstacle) = &blueprint
            && flow == Flow::Migrate
            && !view.is_unfinished(OperationType::Migrate)
        {
            return self.refuse_move(view, &obstacle.description).await;
        }
        if blueprint.is_ok() {
            self.edit(view, Part::Main, |live| MetaPatch::of(live).add_finalizer(FINALIZER).build()).await?;
        }
        let start = |live: &Whole<Shoot>| Some(status::begin(live, r#type, blueprint.as_ref().ok(), Timestamp::now()));
        let begun = self.edit(view, Part::Status, start).await?;
        match blueprint {
            Ok(blueprint) => {
                let attempt = Attempt::new(flow.graph(), |when| blueprint.applies(when), blueprint.began);
                let last_operation = begun.json.pointer(LAST_OPERATION).cloned();
                self.advance(Run { blueprint: Blueprint { shoot: begun, ..blueprint }, attempt, last_operation }).await
            }
            Err(fault) => self.fail(view, r#type, &[("Checking the Shoot", &fault)]).await,
        }
    }

    async fn advance(&self, mut run: Run) -> Result<Outcome> {
        let Run { blueprint, attempt, .. } = &mut run;
        self.job(blueprint).run(attempt).await;
        let (shoot, r#type) = (&blueprint.shoot.view, blueprint.operation);
        if !attempt.faults.is_empty() {
            let faults: Vec<_> = attempt.faults.iter().map(|(step, fault)| (step.title(), fault)).collect();
            return self.fail(shoot, r#type, &faults).await;
        }
        if attempt.runnable().is_empty() {
            return self.succeed(blueprint).await;
        }
        let progress = |live: &Whole<Shoot>| status::progress(&live.json, r#type, attempt, Timestamp::now());
        let written = self.edit(shoot, Part::Status, progress).await?;
        let outcome = Outcome::quiet(attempt.description()).again_after(attempt.pause(Timestamp::now()));
        run.last_operation = written.json.pointer(LAST_OPERATION).cloned();
        self.runs.lock().insert(written.view.metadata.key(), run);
        Ok(outcome)
    }

    /// The gates say what follows, here and after a success.
    async fn fail(&self, shoot: &Shoot, r#type: OperationType, faults: &[(&str, &Fault)]) -> Result<Outcome> {
        let retry_for = self.context.settings.policy.shoot.retry_duration.0;
        self.edit(shoot, Part::Status, |live| Some(status::failed(live, faults, retry_for, Timestamp::now()))).await?;
        let summary = status::summary(faults);
        let news = vec![Event::warning(&format!("{type:?}Failed"), summary.clone())];
        Ok(Outcome { news, ..Outcome::quiet(summary) }.again_after(Duration::ZERO))
    }

    async fn succeed(&self, blueprint: &Blueprint) -> Result<Outcome> {
        let (shoot, r#type) = (&blueprint.shoot.view, blueprint.operation);
        let success = |live: &Whole<Shoot>| status::succeeded(live, blueprint, Timestamp::now());
        if blueprint.flow.builds() {
            // Before the Shoot's own status, since nothing would repeat these two after it.
            let shoot_then = Whole::decode(json::merged(blueprint.shoot.json.clone(), &success(&blueprint.shoot)))?;
            self.job(&Blueprint { shoot: shoot_then, ..blueprint.clone() }).write_cluster().await?;
            self.edit(shoot, Part::Main, |live| requests::without_done_tasks(&live.json, blueprint)).await?;
        }
        self.edit(shoot, Part::Status, |live| Some(success(live))).await?;
        let message = format!("The operation {type:?} has succeeded on seed {}.", self.seed_name);
        Ok(Outcome::acted(&format!("{type:?}Succeeded"), message).again_after(Duration::ZERO))
    }

    async fn release(&self, shoot: &Shoot) -> Result<Outcome> {
        self.edit(shoot, Part::Main, |live| MetaPatch::of(live).remove_finalizer(FINALIZER).build()).await?;
        Ok(Outcome::released())
    }

    /// The last operation stays as it is, so setting `spec.seedName` back is all that it takes to go on.
    async fn refuse_move(&self, shoot: &Shoot, obstacle: &str) -> Result<Outcome> {
        let message = format!(
            "Shoot {} cannot move: {obstacle}. Correct that, or set spec.seedName back to {}",
            shoot.metadata.key(),
            self.seed_name
        );
        let finding = [Finding::new(READY_FOR_MIGRATION, Status::False, "MigrationImpossible", &message)];
        let constrain = |live: &Whole<Shoot>| {
            let list = conditions::apply(json::items(&live.json, "/status/constraints"), &finding, Timestamp::now());
            Some(json!({"status": {"constraints": list}}))
        };
        self.edit(shoot, Part::Status, constrain).await?;
        Err(Refusal::MigrationImpossible.because(message))
    }

    /// Extensions learn from the Cluster that they must stop too. A Shoot that has none gets none.
    async fn refresh_cluster(&self, shoot: Whole<Shoot>) -> Result<()> {
        if shoot.view.status.technical_id.is_empty() {
            return Ok(());
        }
        match self.gather(shoot).await {
            Ok(blueprint) => self.job(&blueprint).refresh_cluster().await,
            Err(Halt::Fault(fault)) if !fault.patience.is_zero() => Err(Error::Unavailable(fault.description)),
            Err(_) => Ok(()),
        }
    }

    fn job<'a>(&'a self, blueprint: &'a Blueprint) -> Job<'a> {
        let (context, home) = (&*self.context, &blueprint.shoot.view.metadata.namespace);
        let (plane, garden) =
            (context.objects(&self.seed, &blueprint.namespace), context.objects(&context.landscape.garden, home));
        Job { context, blueprint, plane, garden }
    }

    /// Fails if the Shoot now asks for something else than `judged`, so that no result is reported for the wrong
    /// request. Returns the Shoot as it is afterwards.
    async fn edit(
        &self,
        judged: &Shoot,
        part: Part,
        rule: impl Fn(&Whole<Shoot>) -> Option<Value>,
    ) -> Result<Whole<Shoot>> {
        let (garden, key) = (&self.context.landscape.garden, judged.metadata.key());
        let plan = || async {
            let live = garden.require::<Shoot>(&key).await?;
            if !is_same_request(judged, &live.view) {
                return Err(Error::Conflict(format!("Shoot {key} has changed meanwhile, and is looked at afresh")));
            }
            Ok((rule(&live).map(|patch| Change::merge(garden, live.clone(), part, &patch)), live))
        };
        let done = self.context.landscape.writer.write(Mode::Send, plan).await?;
        Ok(done.stored.map_or(Ok(done.value), Whole::decode)?)
    }
}

fn is_same_request(earlier: &Shoot, now: &Shoot) -> bool {
    let request =
        |shoot: &Shoot| (shoot.metadata.uid.clone(), shoot.metadata.generation, shoot.seed_name().map(str::to_owned));
    request(earlier) == request(now)
}
