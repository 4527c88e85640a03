use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{plan::Reason, *};
use crate::{
    resources::{
        Parsed,
        annotations::PROTECTED_REPLICA_ANNOTATION,
        gardener::managed_seed_set::{ManagedSeedSet, PendingReason},
        json::merged,
    },
    rules::policy::ManagedSeedSetPolicy,
    testing::view,
};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;

fn set(patch: &Value) -> Value {
    let template = json!({"metadata": {"labels": {"set": "s"}}});
    let spec = json!({"selector": {"matchLabels": {"set": "s"}}, "shootTemplate": template});
    merged(json!({"metadata": {"namespace": "garden", "name": "s"}, "spec": spec}), patch)
}

/// A ready replica, changed by `patch`. It has the members `shoot`, `managedSeed`, `seed` and `hostsShoots`.
fn replica(number: u32, patch: &Value) -> Replica {
    let labels = json!({"set": "s", "shoot.gardener.cloud/status": "healthy"});
    let metadata = json!({"name": format!("s-{number}"), "labels": labels});
    let conditions = ["SeedRegistered", "GardenletReady", "SeedSystemComponentsHealthy"];
    let status = json!({
        "observedGeneration": 0,
        "lastOperation": {"type": "Create", "state": "Succeeded"},
        "conditions": conditions.map(|it| json!({"type": it, "status": "True"})),
    });
    let object = json!({"metadata": metadata, "status": status});
    let all = merged(json!({"shoot": object, "managedSeed": object, "seed": object}), patch);
    Replica {
        number,
        shoot: Arc::new(view(all["shoot"].clone())),
        managed_seed: all.get("managedSeed").map(|it| Arc::new(view(it.clone()))),
        seed: all.get("seed").map(|it| Arc::new(view(it.clone()))),
        hosts_shoots: all["hostsShoots"] == true,
    }
}

fn only_a_shoot(state: &str) -> Value {
    json!({"managedSeed": null, "seed": null, "shoot": {"status": {"lastOperation": {"state": state}}}})
}

/// The next step in a few words, for a set whose replicas are numbered from 0.
fn next_step(wanted: u32, pending: Option<u32>, replicas: &[&Value]) -> String {
    let pending = pending.map(|number| json!({"name": format!("s-{number}")}));
    let set = view(set(&json!({"spec": {"replicas": wanted}, "status": {"pendingReplica": pending}})));
    let replicas: Vec<Replica> = (0..).zip(replicas).map(|(number, patch)| replica(number, patch)).collect();
    let Plan { step, status } = plan(&set, &replicas, &ManagedSeedSetPolicy::default(), NOW);
    match (step, status.pending_replica) {
        (Step::Done, None) => "Done".into(),
        (Step::Wait, Some(pending)) => format!("{} {}", pending.reason, pending.name),
        (Step::Act(action, name), Some(pending)) if pending.name == name => format!("{action:?} {name}"),
        (Step::Blocked(reason, _), _) => reason.as_ref().into(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_set_grows_by_one_replica_at_a_time() {
    let unhealthy = json!({"shoot": {"metadata": {"labels": {"shoot.gardener.cloud/status": "unhealthy"}}}});
    for (first, expected) in [
        (&only_a_shoot("Processing"), "ShootReconciling s-0"),
        (&only_a_shoot("Failed"), "RetryShoot s-0"),
        (
            &merged(only_a_shoot("Succeeded"), &json!({"shoot": {"metadata": {"generation": 2}}})),
            "ShootReconciling s-0",
        ),
        (&only_a_shoot("Succeeded"), "CreateManagedSeed s-0"),
        (&json!({"managedSeed": {"status": null}}), "ManagedSeedPreparing s-0"),
        (&json!({"seed": null}), "SeedNotReady s-0"),
        (&unhealthy, "ShootNotHealthy s-0"),
    ] {
        assert_eq!(next_step(2, Some(0), &[first]), expected);
        assert_eq!(next_step(2, None, &[first]), "CreateShoot s-1");
        assert_eq!(next_step(1, None, &[first]), expected);
    }
    assert_eq!(next_step(2, Some(0), &[&json!({})]), "CreateShoot s-1");
    assert_eq!(next_step(1, Some(0), &[&json!({})]), "Done");
}

#[test]
fn scaling_in_takes_the_replica_that_is_worth_least_and_never_a_second_one() {
    let ready = json!({});
    let leaving = merged(only_a_shoot("Processing"), &json!({"shoot": {"metadata": {"deletionTimestamp": NOW}}}));
    let unlabelled = json!({"shoot": {"metadata": {"labels": {"shoot.gardener.cloud/status": null}}}});
    for (replicas, pending, expected) in [
        ([&ready, &ready], None, "DeleteManagedSeed s-0"),
        ([&ready, &unlabelled], None, "DeleteManagedSeed s-1"),
        ([&unlabelled, &json!({"seed": null})], None, "DeleteManagedSeed s-1"),
        ([&ready, &only_a_shoot("Failed")], None, "DeleteShoot s-1"),
        ([&only_a_shoot("Failed"), &only_a_shoot("Succeeded")], Some(1), "DeleteShoot s-1"),
        ([&only_a_shoot("Failed"), &leaving], None, "ShootDeleting s-1"),
    ] {
        assert_eq!(next_step(1, pending, &replicas), expected);
    }
}

#[test]
fn a_replica_that_is_used_or_protected_is_never_deleted() {
    let protected = json!({"metadata": {"annotations": {PROTECTED_REPLICA_ANNOTATION: "true"}}});
    for kept in [
        json!({"hostsShoots": true}),
        json!({"shoot": protected}),
        json!({"managedSeed": protected}),
        json!({"managedSeed": {"metadata": {"labels": null}}}),
        merged(only_a_shoot("Succeeded"), &json!({"shoot": protected})),
        merged(only_a_shoot("Succeeded"), &json!({"hostsShoots": true})),
    ] {
        for pending in [None, Some(0)] {
            assert_eq!(next_step(0, pending, &[&kept]), "NoDeletableReplica", "{kept}");
            assert_eq!(next_step(0, pending, &[&kept, &json!({})]), "DeleteManagedSeed s-1", "{kept}");
        }
    }
}

#[test]
fn only_a_shoot_with_the_labels_and_a_name_of_the_set_is_a_replica() {
    let set = view(set(&json!({})));
    for (name, label, expected) in
        [("s-7", "s", Some(7)), ("s-7", "t", None), ("t-7", "s", None), ("s-07", "s", None), ("s-1-7", "s", None)]
    {
        assert_eq!(number_in(&set, &view(json!({"metadata": {"name": name, "labels": {"set": label}}}))), expected);
    }
}

#[test]
fn a_set_that_would_not_find_its_shoots_creates_none() {
    let set = view(set(&json!({"spec": {"shootTemplate": null}})));
    let step = plan(&set, &[], &ManagedSeedSetPolicy::default(), NOW).step;
    assert!(matches!(step, Step::Blocked(Reason::TemplateNotSelected, _)));
}

#[test]
fn retries_are_counted_through_the_waits_between_them_and_resume_after_a_pause() {
    let policy = ManagedSeedSetPolicy::default();
    let mut set: ManagedSeedSet = view(set(&json!({})));
    let mut is_retried = |state: &str, now: Timestamp| {
        let Plan { step, status } = plan(&set, &[replica(0, &only_a_shoot(state))], &policy, now);
        set.status = status;
        let is_retried = matches!(step, Step::Act(Action::RetryShoot, _));
        (is_retried, set.status.pending_replica.clone().unwrap().reason)
    };
    for _ in 0..3 {
        assert_eq!(is_retried("Failed", NOW), (true, PendingReason::ShootReconciling));
        assert_eq!(is_retried("Processing", NOW), (false, PendingReason::ShootReconciling));
    }
    for minutes in [0, 29] {
        assert_eq!(
            is_retried("Failed", NOW + Duration::from_mins(minutes)),
            (false, PendingReason::ShootReconcileFailed)
        );
    }
    assert!(is_retried("Failed", NOW + Duration::from_mins(30)).0);
}

#[test]
fn templates_keep_every_field_and_fill_in_the_name() {
    let config = |domain: &str| json!({"config": {"seedConfig": {"spec": {"ingress": {"domain": domain}}}}});
    let spec = json!({
        "shootTemplate": {"spec": {"dns": {"domain": "replica-name.a"}, "new": "replica-name"}},
        "template": {"spec": {"gardenlet": config("in.replica-name.a")}},
    });
    let set = Parsed::decode(set(&json!({"spec": spec}))).unwrap();
    let shoot = templates::shoot(&set, "s-1").unwrap();
    assert_eq!(shoot["spec"], json!({"dns": {"domain": "s-1.a"}, "new": "replica-name"}));
    assert_eq!(number_in(&set.typed, &view(shoot)), Some(1));
    let managed_seed = templates::managed_seed(&set, "s-1").unwrap();
    assert_eq!(managed_seed["spec"], json!({"shoot": {"name": "s-1"}, "gardenlet": config("in.s-1.a")}));
}
