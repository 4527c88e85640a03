//! Each case is a Shoot, Seed or Cluster as its programs report it, with the level and a part of the cause.

use std::sync::Arc;

use jiff::Timestamp;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{
    Attention,
    Level::{self, Failing, Stuck, Unknown, Working},
    Reach, cluster, seed,
    shoot::{self, Surroundings},
};
use crate::{
    resources::{gardener::Agent, json::merged},
    testing::{seeded, view},
};

fn ago(minutes: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 - minutes * 60).unwrap()
}

fn operation(r#type: &str, state: &str, minutes: i64) -> Value {
    json!({"type": r#type, "state": state, "progress": 60, "description": "its words", "lastUpdateTime": ago(minutes)})
}

fn condition(r#type: &str, status: &str, minutes: i64) -> Value {
    json!({"type": r#type, "status": status, "reason": "Why", "message": "so it is", "lastTransitionTime": ago(minutes)})
}

fn answering() -> Surroundings {
    Surroundings { reach: Reach::Answering, ..Surroundings::default() }
}

/// A MachineDeployment of two, in the middle of a rollout, with this one Machine.
fn with_machine(machine: &Value) -> Surroundings {
    let status = json!({"replicas": 3, "updatedReplicas": 1, "availableReplicas": 2});
    let deployment = json!({"metadata": {"name": "pool"}, "spec": {"replicas": 2}, "status": status});
    let machine = merged(json!({"metadata": {"name": "m", "creationTimestamp": ago(3)}}), machine);
    Surroundings {
        deployments: vec![Arc::new(view(deployment))],
        machines: vec![Arc::new(view(machine))],
        ..answering()
    }
}

fn in_phase(phase: &str, minutes: i64) -> Value {
    json!({"status": {"currentStatus": {"phase": phase, "lastUpdateTime": ago(minutes)}}})
}

/// Judges a Shoot that has been Ready for an hour, changed by `patch`.
fn judge(patch: &Value, around: &Surroundings) -> Attention {
    let ready = json!({
        "metadata": {"creationTimestamp": ago(90), "generation": 2},
        "spec": {"seedName": "eu"},
        "status": {"observedGeneration": 2, "lastOperation": operation("Reconcile", "Succeeded", 60)},
    });
    shoot::judge(&view(merged(ready, patch)), around, ago(0))
}

#[track_caller]
fn check(attention: &Attention, level: Level, cause: &str) {
    assert!(attention.level == level && attention.cause.contains(cause), "not {level:?}, {cause:?}: {attention:?}");
}

#[test]
fn a_shoots_own_status_gives_the_level_and_the_cause() {
    let errors = json!([{"description": "no more CPUs", "codes": ["ERR_INFRA_QUOTA_EXCEEDED"]}]);
    let down = json!([condition("APIServerAvailable", "False", 5), condition("ControlPlaneHealthy", "False", 5)]);
    let cases = [
        (json!({}), Level::Ok, ""),
        (json!({"lastOperation": operation("Create", "Processing", 2)}), Working, "Creating at 60%: its words"),
        (json!({"lastOperation": operation("Create", "Processing", 12)}), Stuck, "Creating at 60%"),
        (json!({"lastOperation": operation("Create", "Failed", 1)}), Failing, "Create has failed: its words"),
        (json!({"lastOperation": operation("Reconcile", "Error", 1)}), Failing, "retried after an error"),
        (json!({"lastOperation": operation("Reconcile", "Processing", 1), "lastErrors": errors}), Failing, "CPUs"),
        (
            json!({"lastOperation": operation("Reconcile", "Failed", 1), "lastErrors": errors, "conditions": down}),
            Failing,
            "no more CPUs (ERR_INFRA_QUOTA_EXCEEDED)",
        ),
        (json!({"conditions": down}), Failing, "ControlPlaneHealthy is False (Why): so it is"),
        (json!({"conditions": [condition("EveryNodeReady", "Unknown", 5)]}), Unknown, "EveryNodeReady"),
        (json!({"conditions": [condition("EveryNodeReady", "Progressing", 30)]}), Stuck, "EveryNodeReady"),
        (
            json!({
                "lastOperation": operation("Reconcile", "Succeeded", 1),
                "conditions": [condition("EveryNodeReady", "Progressing", 900)],
            }),
            Working,
            "EveryNodeReady",
        ),
        (json!({"conditions": [condition("EmergencyStopShootReconciliations", "True", 1)]}), Stuck, "EmergencyStop"),
        (json!({"lastMaintenance": {"state": "Failed", "failureReason": "no successor"}}), Failing, "no successor"),
        (json!({"lastMaintenance": {"state": "Succeeded"}}), Level::Ok, ""),
        (json!({"constraints": [condition("ManualInPlaceWorkersUpdated", "False", 1)]}), Stuck, "ManualInPlace"),
        (json!({"constraints": [condition("CACertificateValiditiesAcceptable", "False", 1)]}), Level::Ok, "CACert"),
        (json!({"credentials": {"rotation": {"serviceAccountKey": {"phase": "Prepared"}}}}), Level::Ok, "Prepared"),
        (json!({"observedGeneration": 1}), Working, "waits"),
    ];
    for (status, level, cause) in cases {
        check(&judge(&json!({"status": status}), &answering()), level, cause);
    }
}

#[test]
fn during_an_update_only_an_error_with_a_code_or_a_final_one_is_a_failure() {
    let expecting = Surroundings { expects_retries: true, ..answering() };
    for (state, codes, level) in [
        ("Error", json!([]), Working),
        ("Processing", json!([]), Working),
        ("Error", json!(["ERR_INFRA_QUOTA_EXCEEDED"]), Failing),
        ("Failed", json!([]), Failing),
    ] {
        let errors = json!([{"description": "the Worker is not ready", "codes": codes}]);
        let patch = json!({"status": {"lastOperation": operation("Reconcile", state, 1), "lastErrors": errors}});
        assert_eq!([judge(&patch, &expecting).level, judge(&patch, &answering()).level], [level, Failing], "{patch}");
    }
}

#[test]
fn what_nobody_will_take_up_is_stuck() {
    let unscheduled = |last: Value| json!({"spec": {"seedName": null}, "status": {"lastOperation": last}});
    check(&judge(&unscheduled(Value::Null), &Surroundings::default()), Stuck, "No seed");
    check(&judge(&unscheduled(operation("Create", "Pending", 0)), &Surroundings::default()), Stuck, "its words");

    let self_hosted = json!({"spec": {"seedName": null, "provider": {"workers": [{"controlPlane": {}}]}}});
    check(&judge(&self_hosted, &Surroundings::default()), Level::Ok, "");
    let unserved = |version: &str| {
        let annotations = json!({"gardener.cloud/operation": "rollout-workers=a"});
        json!({"metadata": {"annotations": annotations}, "status": {"gardener": {"version": version}}})
    };
    check(&judge(&unserved(Agent::ESPALIER), &answering()), Stuck, "rollout-workers=a");
    check(&judge(&unserved("v1.149.3"), &answering()), Level::Ok, "");

    let stop = json!({"shoot.gardener.cloud/emergency-stop-reconciliations": "true"});
    let stopped =
        Surroundings { seed: Some(Arc::new(view(json!({"metadata": {"annotations": stop}})))), ..answering() };
    check(&judge(&json!({"metadata": {"generation": 3}}), &stopped), Stuck, "emergency stop");
}

#[test]
fn machines_tell_a_moving_rollout_from_a_stalled_one() {
    let rolling = json!({"status": {"lastOperation": operation("Reconcile", "Processing", 45)}});
    check(&judge(&rolling, &with_machine(&in_phase("Running", 8))), Working, "rolling, 1/2");
    check(&judge(&rolling, &with_machine(&in_phase("Pending", 3))), Working, "Machine m has not joined");
    let stalled = judge(&rolling, &with_machine(&in_phase("Pending", 12)));
    check(&stalled, Stuck, "Machine m has not joined");
    assert_eq!(stalled.since, Some(ago(12)));

    let draining = merged(in_phase("Terminating", 0), &json!({"metadata": {"deletionTimestamp": ago(30)}}));
    check(&judge(&rolling, &with_machine(&draining)), Stuck, "is being removed");
    check(&judge(&json!({}), &with_machine(&json!({"spec": {"providerID": "vm"}}))), Working, "has a VM");
    check(&judge(&json!({}), &with_machine(&in_phase("Unknown", 1))), Failing, "unhealthy node");
    let refused = json!({"state": "Failed", "description": "key revoked", "errorCode": "PermissionDenied"});
    let failed = with_machine(&json!({"status": {"lastOperation": refused}}));
    check(&judge(&json!({}), &failed), Failing, "key revoked (PermissionDenied)");

    let frozen = json!({"status": {"conditions": [condition("Frozen", "True", 1)]}});
    check(
        &judge(&json!({}), &Surroundings { deployments: vec![Arc::new(view(frozen))], ..answering() }),
        Failing,
        "Frozen",
    );
}

#[test]
fn a_seed_that_cannot_be_seen_is_the_cause_and_nothing_is_fine_there() {
    let down = json!({"status": {"conditions": [condition("APIServerAvailable", "False", 1)]}});
    let silent = Surroundings { reach: Reach::Silent(Some(ago(2))), ..Surroundings::default() };
    check(&judge(&down, &silent), Unknown, "Seed eu does not answer");
    let reporting = json!({"status": {"conditions": [condition("GardenletReady", "True", 99)]}});
    check(&judge(&down, &Surroundings { seed: Some(Arc::new(view(reporting))), ..silent }), Failing, "APIServer");
    check(&judge(&json!({}), &Surroundings::default()), Unknown, "not connected");
    check(&judge(&down, &Surroundings::default()), Failing, "APIServerAvailable");
    let seed = json!({"status": {"conditions": [condition("GardenletReady", "Unknown", 4)]}});
    check(&judge(&json!({}), &Surroundings { seed: Some(Arc::new(view(seed))), ..answering() }), Unknown, "gardenlet");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_shoot_is_ok_only_if_its_operation_has_succeeded_and_every_condition_holds(
        r#type in prop::sample::select(&["Create", "Reconcile", "Delete", "Migrate", "Restore"][..]),
        state in prop::sample::select(&["Pending", "Processing", "Succeeded", "Error", "Failed", "Aborted", "New"][..]),
        status in prop::sample::select(&["True", "False", "Unknown", "Progressing"][..]),
        minutes in 0..30_i64,
    ) {
        let last = operation(r#type, state, minutes);
        let patch = json!({"status": {"lastOperation": last, "conditions": [condition("EveryNodeReady", status, 40)]}});
        let attention = judge(&patch, &answering());
        prop_assert!(attention.level != Level::Ok || (state == "Succeeded" && status == "True"));
        prop_assert!(attention.level == Level::Ok || !attention.cause.is_empty());
    }
}

#[test]
fn a_seed_has_its_connection_its_conditions_and_its_certificate() {
    let ready = condition("GardenletReady", "True", 99);
    let with = |other: Value| json!({"conditions": [other, ready]});
    let cases = [
        (json!({"conditions": [ready]}), Reach::Answering, Level::Ok, ""),
        (json!({"conditions": [ready]}), Reach::NotConnected, Unknown, "not connected"),
        (json!({"conditions": [ready]}), Reach::Silent(None), Failing, "does not answer"),
        (json!({}), Reach::Answering, Unknown, "No gardenlet"),
        (
            json!({"conditions": [condition("GardenletReady", "Unknown", 1)]}),
            Reach::Answering,
            Failing,
            "GardenletReady",
        ),
        (with(condition("ExtensionsReady", "False", 1)), Reach::Answering, Failing, "ExtensionsReady"),
        (with(condition("BackupBucketsReady", "Unknown", 1)), Reach::Answering, Level::Ok, ""),
        (with(condition("EmergencyStopShootReconciliations", "True", 1)), Reach::Answering, Stuck, "EmergencyStop"),
        (json!({"clientCertificateExpirationTimestamp": ago(1)}), Reach::Answering, Failing, "certificate"),
        (json!({"lastOperation": operation("Reconcile", "Error", 1)}), Reach::Answering, Failing, "its words"),
    ];
    for (status, reach, level, cause) in cases {
        check(&seed::judge(&view(json!({"status": status})), reach, ago(0)), level, cause);
    }
}

#[test]
fn a_kkp_cluster_speaks_in_kkps_own_words() {
    let holds = json!({"status": "True", "kubermaticVersion": "v2", "lastHeartbeatTime": ago(60)});
    let controllers =
        ["Cluster", "Addon", "Cloud", "Update", "Monitoring"].map(|it| format!("{it}ControllerReconciledSuccessfully"));
    let types = controllers.into_iter().chain(["SeedResourcesUpToDate".into(), "ClusterInitialized".into()]);
    let conditions: Value = types.map(|r#type| (r#type, holds.clone())).collect();
    let components = "apiserver scheduler controller etcd cloudProviderInfrastructure userClusterControllerManager";
    let health: Value = components.split(' ').map(|name| (name, "HealthStatusUp")).collect();
    let running =
        json!({"spec": {"version": "1.34.3"}, "status": {"conditions": conditions, "extendedHealth": health}});

    let deleted = |minutes| json!({"metadata": {"deletionTimestamp": ago(minutes), "finalizers": ["k8c.io/mla"]}});
    let update = |reason: &str| {
        let progress = json!({"status": "True", "reason": reason, "message": "old nodes", "lastHeartbeatTime": ago(1)});
        json!({"status": {"versions": {"controlPlane": "1.33.5"}, "conditions": {"UpdateProgress": progress}}})
    };
    let unreconciled = json!({"status": "False", "message": "no subnet", "lastTransitionTime": ago(20)});
    let migration = json!({"ccm-migration.k8c.io/migration-needed": "", "csi-migration.k8c.io/migration-needed": ""});
    let cases = [
        (json!({}), Level::Ok, ""),
        (deleted(1), Working, "k8c.io/mla"),
        (deleted(11), Stuck, "k8c.io/mla"),
        (update("OldNodes"), Stuck, "from 1.33.5 to 1.34.3 is at OldNodes: old nodes"),
        (update("Progressing"), Working, "from 1.33.5"),
        (update("UpToDate"), Level::Ok, ""),
        (json!({"status": {"conditions": {"CNIControllerReconciledSuccessfully": unreconciled}}}), Level::Ok, ""),
        (json!({"status": {"extendedHealth": {"kyverno": "HealthStatusDown"}}}), Level::Ok, ""),
        (json!({"status": {"extendedHealth": {"kubernetesDashboard": "HealthStatusDown"}}}), Failing, "Dashboard"),
        (
            json!({"status": {"errorReason": "ReconcileError", "errorMessage": "no keys"}}),
            Failing,
            "ReconcileError: no keys",
        ),
        (
            json!({"status": {"extendedHealth": {"apiserver": "HealthStatusDown", "etcd": "HealthStatusDown"}}}),
            Failing,
            "etcd",
        ),
        (
            json!({"status": {"conditions": {"CloudControllerReconciledSuccessfully": unreconciled}}}),
            Stuck,
            "no subnet",
        ),
        (json!({"status": {"encryption": {"phase": "Failed"}}}), Failing, "encryption"),
        (json!({"metadata": {"annotations": migration}}), Stuck, "CCM migration"),
        (json!({"spec": {"pause": true, "pauseReason": "restore"}}), Unknown, "restore"),
    ];
    for (patch, level, cause) in cases {
        check(
            &cluster::judge(&view(merged(running.clone(), &patch)), Reach::Answering, Some("v2"), ago(0)),
            level,
            cause,
        );
    }
    let held = cluster::judge(&view(merged(running.clone(), &deleted(11))), Reach::Answering, Some("v2"), ago(0));
    assert_eq!(held.since, Some(ago(11)));
    check(&cluster::judge(&view(running), Reach::Silent(None), Some("v2"), ago(0)), Unknown, "seed");
}
