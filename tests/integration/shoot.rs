//! Controller `shoot` on nothing but CRDs: no webhook turns requests into generations, and no extension answers.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::support::{CORE, Fleet, Object, Protocol, eventually, includes, merged};

const OPERATION: &str = "gardener.cloud/operation";
const MCM_FINALIZER: &str = "machine.sapcloud.io/machine-controller-manager";

/// A fleet with a Seed, a Project and a CloudProfile.
async fn bare_fleet() -> Fleet {
    let fleet = Fleet::new().await;
    for (kind, spec) in [
        ("Seed", json!({"provider": {"type": fleet.id, "region": "north"}})),
        ("Project", json!({"namespace": fleet.namespace})),
        ("CloudProfile", json!({"type": fleet.id})),
    ] {
        fleet.kube.object(CORE, kind, "", &fleet.id).create(json!({"spec": spec})).await;
    }
    fleet
}

async fn create_shoot(fleet: &Fleet, name: &str, patch: Value) -> Object {
    let shoot = json!({"spec": {
        "seedName": fleet.id, "region": "north", "cloudProfile": {"name": fleet.id},
        "kubernetes": {"version": "1.34.3"}, "provider": {"type": fleet.id},
    }});
    fleet.kube.object(CORE, "Shoot", &fleet.namespace, name).create(merged(shoot, &patch)).await
}

#[tokio::test]
async fn requests_are_taken_without_a_new_generation() {
    let fleet = bare_fleet().await;
    let shoot = create_shoot(&fleet, "old", json!({"spec": {"kubernetes": {"version": "1.20.0"}}})).await;
    let _server = fleet.serve(&["--controllers", "shoot"]).await;
    let failed = shoot.ends("Create", "Failed").await["status"].take();

    for (request, r#type, state) in [("retry", "Create", "Failed"), ("reconcile", "Reconcile", "Succeeded")] {
        shoot.set_status(json!({"lastOperation": {"type": r#type, "state": state, "description": "earlier"}})).await;
        shoot.annotate(OPERATION, request).await;
        let again = json!({"type": r#type, "state": "Failed", "description": failed["lastOperation"]["description"]});
        let metadata = json!({"generation": 1, "annotations": {OPERATION: null}});
        let taken = json!({"metadata": metadata, "status": {"lastOperation": again}});
        eventually(async || {
            let live = merged(json!({"metadata": {"annotations": {}}}), &shoot.get().await);
            includes(&live, &taken).then_some(()).ok_or(live.to_string())
        })
        .await;
    }
    a_failed_deletion_is_forced_and_loses_no_finalizer(&fleet, &shoot).await;
}

async fn a_failed_deletion_is_forced_and_loses_no_finalizer(fleet: &Fleet, shoot: &Object) {
    let labels = json!({"espalier.dev/shoot-uid": shoot.get().await["metadata"]["uid"]});
    let namespace = fleet.kube.object("v1", "Namespace", "", &format!("shoot--{}--old", fleet.id));
    let namespace = namespace.create(json!({"metadata": {"labels": labels}})).await;
    let machine = fleet.kube.object("machine.sapcloud.io/v1alpha1", "Machine", &namespace.name, "held");
    let machine = machine.create(json!({"metadata": {"finalizers": [MCM_FINALIZER]}})).await;

    // The controller must see the deletion only once it counts as failed.
    let unseen = fleet.proxy.hold("/shoots/old");
    shoot.patch(json!({"metadata": {"finalizers": ["gardener"]}})).await;
    shoot.delete().await;
    let generation = shoot.get().await["metadata"]["generation"].take();
    let failure = json!({"type": "Delete", "state": "Failed"});
    shoot
        .set_status(json!({"technicalID": namespace.name, "observedGeneration": generation, "lastOperation": failure}))
        .await;
    let listed = fleet.proxy.hold("/machines/held");
    unseen.lift();
    shoot.annotate("confirmation.gardener.cloud/force-deletion", "true").await;

    listed.reached().await;
    machine.patch(json!({"metadata": {"finalizers": [MCM_FINALIZER, "example.com/other"]}})).await;
    listed.lift();
    machine.becomes(json!({"metadata": {"finalizers": ["example.com/other"]}})).await;
}

#[tokio::test]
async fn a_setting_or_an_operation_that_has_no_effect_is_reported() {
    let fleet = bare_fleet().await;
    let shoot = create_shoot(&fleet, "a", json!({"spec": {"exposureClassName": "private", "novelty": 1}})).await;
    let _server = fleet.serve(&["--controllers", "shoot"]).await;
    let message = shoot.event("SettingsIgnored").await;
    assert!(message.ends_with(": spec.exposureClassName, spec.novelty."), "{message}");
    let constraint =
        json!({"type": "AllSettingsApplied", "status": "False", "reason": "SettingsIgnored", "message": message});
    shoot.becomes(json!({"status": {"constraints": [constraint]}})).await;

    shoot.annotate(OPERATION, "rollout-workers=a").await;
    assert!(shoot.event("OperationIgnored").await.contains("rollout-workers=a; remove it"));
    shoot.patch(json!({"spec": {"exposureClassName": null, "novelty": null}})).await;
    shoot.becomes(json!({"status": {"observedGeneration": 2, "constraints": null}})).await;
}

#[tokio::test]
async fn the_lease_is_renewed_on_time_whatever_is_refused() {
    let fleet = bare_fleet().await;
    let denial = json!({"kind": "Status", "code": 422, "reason": "Invalid", "message": "denied by a policy"});
    let _status = fleet.proxy.answer(&format!("/seeds/{}/status", fleet.id), 422, &denial);
    let first_renewal = fleet.proxy.answer("POST /apis/coordination.k8s.io", 422, &denial);
    let _server = fleet.serve(&["--controllers", "shoot"]).await;
    first_renewal.reached().await;
    first_renewal.lift();

    let lease = fleet.kube.object("coordination.k8s.io/v1", "Lease", "gardener-system-seed-lease", &fleet.id);
    let mut last = Timestamp::now();
    for _ in 0..2 {
        let renewed = eventually(async || {
            let renewed = lease.try_get().await.and_then(|it| it["spec"]["renewTime"].as_str()?.parse().ok());
            renewed.filter(|renewed: &Timestamp| *renewed > last).ok_or("a renewal".into())
        })
        .await;
        assert!(renewed.duration_since(last).as_secs() < 29, "the first pause after a refusal is 30 seconds");
        last = renewed;
    }
}

#[tokio::test]
async fn a_shadow_reports_a_creation_and_writes_nothing() {
    let fleet = bare_fleet().await;
    create_shoot(&fleet, "new", json!({})).await;
    let config = fleet.file("config.yaml", "shadow: {gracePeriod: 1s}");
    let server = fleet.serve(&["--shadow", "shoot,shoot-care", "--config", &config]).await;
    let api = server.api(Protocol::Rest);
    let namespace = format!("shoot--{}--new", fleet.id);
    for (verb, kind, name) in [
        ("patch", "Shoot", "new"),
        ("create", "Namespace", &namespace),
        ("create", "Secret", "ca"),
        ("create", "Service", "kube-apiserver"),
    ] {
        let expected = json!({"controller": "shoot", "verb": verb, "kind": kind, "name": name});
        eventually(async || {
            let writes = api.ok("ListShadowWrites", json!({})).await["writes"].take();
            let is_reported = writes.as_array().into_iter().flatten().any(|write| includes(write, &expected));
            is_reported.then_some(()).ok_or(format!("{expected} in {writes}"))
        })
        .await;
    }
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);
}

mod reference {
    use super::*;
    use crate::support::observed;

    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn of_gardeners_defaults_only_those_that_espalier_does_not_meet_are_reported() {
        let mut real = observed("shoot-fresh").pop().expect("ESPALIER_REFERENCE_DIR is set");
        let fleet = bare_fleet().await;
        let spec = merged(real["spec"].take(), &json!({"seedName": fleet.id}));
        let shoot = create_shoot(&fleet, "a", json!({"spec": spec})).await;
        let _server = fleet.serve(&["--controllers", "shoot"]).await;
        let message = shoot.event("SettingsIgnored").await;
        assert_eq!(message.split_once(": ").unwrap().1, "spec.systemComponents.coreDNS.");
    }
}
