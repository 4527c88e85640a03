//! Creates and deletes the Shoots and ManagedSeeds of a ManagedSeedSet.
//!
//! The caches only say whether there is anything to do. Every step is then planned from live objects, and a deletion is
//! planned once more just before it is sent.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Garden, Read, deletion, finalizers};
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    operations::{Outcome, events::Event},
    resources::{
        Key, Parsed, View,
        gardener::{
            FINALIZER, Shoot,
            managed_seed_set::{ManagedSeedReport, ManagedSeedSet, SetStatus},
            shoot::SEED_FIELDS,
        },
    },
    rules::{
        commands,
        garden::{
            confirmation,
            managed_seed_set::{self as rules, Action, Plan, Replica, Step, templates},
        },
    },
};

/// Takes the next step of one set.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(set) = garden.cached::<ManagedSeedSet>(key)? else { return Ok(Outcome::gone()) };
    if !set.metadata.has_finalizer(FINALIZER) {
        if set.metadata.is_deleting() {
            return Ok(Outcome::released());
        }
        return finalizers::add_and_return::<ManagedSeedSet>(garden, key, FINALIZER).await;
    }
    let replicas = replicas(garden, Read::Cached, &set).await?;
    for replica in &replicas {
        deletion::withdraw_leftover_confirmation::<Shoot>(garden, &replica.shoot.metadata.key()).await?;
    }
    let cached = plan(garden, &set, &replicas);
    let has_work = matches!(cached.step, Step::Act(..)) || is_finished(&set, &cached) || cached.status != set.status;
    let outcome = if has_work { take_step(garden, key).await? } else { report(&cached) };
    let period = garden.policy().managed_seed_set.sync_period.0;
    let delay = outcome.requeue_after.map_or(period, |delay| delay.min(period));
    Ok(outcome.requeue_after(delay))
}

async fn take_step(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some((set, plan)) = live_plan(garden, key).await? else { return Ok(Outcome::gone()) };
    if is_finished(&set.typed, &plan) {
        finalizers::remove(garden, &set.typed, FINALIZER).await?;
        return Ok(Outcome::released());
    }
    let mut event = None;
    if let Step::Act(action, name) = &plan.step {
        let has_written = act(garden, &set, *action, name).await?;
        // A name that someone else's Shoot has is skipped.
        if !has_written && *action != Action::CreateShoot {
            return Ok(Outcome::quiet("the replica has changed in the meantime"));
        }
        event = has_written.then(|| Event::normal(action, describe(*action, name)));
    }
    write_status(garden, &set.typed, &plan.status).await?;
    Ok(report(&plan).with_events(event))
}

fn is_finished(set: &ManagedSeedSet, plan: &Plan) -> bool {
    set.metadata.is_deleting() && plan.step == Step::Done
}

fn plan(garden: &Garden, set: &ManagedSeedSet, replicas: &[Replica]) -> Plan {
    rules::plan(set, replicas, &garden.policy().managed_seed_set, Timestamp::now())
}

async fn live_plan(garden: &Garden, key: &Key) -> Result<Option<(Parsed<ManagedSeedSet>, Plan)>> {
    let set = garden.client().view::<ManagedSeedSet>(key).get().await?;
    let Some(set) = set.filter(|set| set.typed.metadata.has_finalizer(FINALIZER)) else { return Ok(None) };
    let plan = plan(garden, &set.typed, &replicas(garden, Read::Live, &set.typed).await?);
    Ok(Some((set, plan)))
}

/// Whether a Seed hosts Shoots matters only for a deletion, so a live read asks only if the set has too many replicas.
async fn replicas(garden: &Garden, read: Read, set: &ManagedSeedSet) -> Result<Vec<Replica>> {
    let is_replica = |shoot: &Shoot| rules::number_in(set, shoot).is_some();
    let shoots = garden.list(read, Some(&set.metadata.namespace), is_replica).await?;
    let read_of_guests = if shoots.len() > set.wanted_replicas() { read } else { Read::Cached };
    let mut replicas = Vec::new();
    for shoot in shoots {
        let Some(number) = rules::number_in(set, &shoot) else { continue };
        let seed = Key::cluster_scoped(&shoot.metadata.name);
        replicas.push(Replica {
            number,
            managed_seed: garden.get(read, &shoot.metadata.key()).await?,
            seed: garden.get(read, &seed).await?,
            hosts_shoots: !garden.referring_by::<Shoot>(read_of_guests, &seed, SEED_FIELDS).await?.is_empty(),
            shoot,
        });
    }
    Ok(replicas)
}

/// Returns whether it has written.
async fn act(garden: &Garden, set: &Parsed<ManagedSeedSet>, action: Action, name: &str) -> Result<bool> {
    let key = Key::new(&set.typed.metadata.namespace, name);
    let is_still_due = || async {
        let again = live_plan(garden, &set.typed.metadata.key()).await?;
        Ok(again.is_some_and(|(_, plan)| plan.step == Step::Act(action, name.to_owned())))
    };
    match action {
        Action::CreateShoot => create::<Shoot>(garden, &key, &templates::shoot(set, name)?).await,
        Action::CreateManagedSeed => {
            create::<ManagedSeedReport>(garden, &key, &templates::managed_seed(set, name)?).await
        }
        Action::RetryShoot => {
            let retry = |live: &Parsed<Shoot>| Ok(commands::insist_on_retry(&live.typed));
            Ok(garden.client().view::<Shoot>(&key).patch(Part::Main, &retry).await?.changed())
        }
        Action::DeleteManagedSeed => {
            deletion::delete_if::<ManagedSeedReport>(garden, &key, &|_| Box::pin(is_still_due())).await
        }
        Action::DeleteShoot => {
            let confirm = &confirmation::confirm_undated;
            deletion::confirm_by_and_delete_if::<Shoot>(garden, &key, confirm, &|_| Box::pin(is_still_due())).await
        }
    }
}

async fn create<K: View>(garden: &Garden, key: &Key, object: &Value) -> Result<bool> {
    let plan = || async {
        let is_absent = garden.get::<K>(Read::Live, key).await?.is_none();
        Ok((is_absent.then(|| Change::new(K::KIND, Part::Main, None, object.clone())), ()))
    };
    Ok(garden.client().write(&|| Box::pin(plan())).await?.write.is_some())
}

async fn write_status(garden: &Garden, set: &ManagedSeedSet, status: &SetStatus) -> Result<()> {
    let patch = |live: &Parsed<ManagedSeedSet>| {
        let is_behind = live.typed.metadata.uid == set.metadata.uid && live.typed.status != *status;
        Ok(is_behind.then(|| json!({"status": status})))
    };
    garden.client().view::<ManagedSeedSet>(&set.metadata.key()).patch(Part::Status, &patch).await.map(drop)
}

fn report(plan: &Plan) -> Outcome {
    match (&plan.step, &plan.status.pending_replica) {
        (Step::Blocked(reason, message), _) => Outcome::warning(reason, message.clone()),
        (_, Some(pending)) => Outcome::quiet(format!("waiting for {}: {}", pending.name, pending.reason)),
        (_, None) => Outcome::quiet("all replicas are ready"),
    }
}

fn describe(action: Action, name: &str) -> String {
    match action {
        Action::CreateShoot => format!("Created Shoot {name}."),
        Action::RetryShoot => format!("Retrying the failed operation of Shoot {name}."),
        Action::DeleteShoot => format!("Deleting Shoot {name}, since the set has more replicas than it should."),
        Action::CreateManagedSeed => format!("Created ManagedSeed {name}."),
        Action::DeleteManagedSeed => {
            format!("Deleting ManagedSeed {name}, since the set has more replicas than it should.")
        }
    }
}
