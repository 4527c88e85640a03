//! Shoots that wait, fail or cannot move, and one that moves in its sleep.

use serde_json::json;

use super::{EXTENSIONS, Landscape, OPERATION, constrained, workerless};
use crate::support::{CORE, Object, PROJECT, Sandbox, assert_includes, eventually, merged, processes_in};

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_shoot_that_waits_or_fails_says_why_and_holds_up_no_other() {
    let landscape = Landscape::start().await;
    let (sandbox, kube) = (&landscape.sandbox, &landscape.sandbox.kube);
    let stuck = sandbox.create_shoot("stuck", &workerless()).await;
    // What the controller would make, with an extension that never answers.
    let labels = json!({"espalier.dev/shoot-uid": stuck.get().await["metadata"]["uid"]});
    let namespace =
        kube.object("v1", "Namespace", "", "shoot--local--stuck").create(json!({"metadata": {"labels": labels}})).await;
    let stalled = json!({"metadata": {"annotations": {"espalier.dev/simulate-stall": "true"}}});
    let record = kube.object(EXTENSIONS, "DNSRecord", &namespace.name, "stuck-internal").create(stalled).await;
    let sleeper = sandbox
        .create_shoot("sleeper", &merged(workerless(), &json!({"spec": {"hibernation": {"enabled": true}}})))
        .await;
    let _server = landscape.serve();

    assert_eq!(sleeper.ends("Create", "Succeeded").await["status"]["hibernated"], true);
    sleeper.reports("APIServerAvailable", "True", "ConditionNotChecked").await;
    let waiting = "Reconciling the DNS records: DNSRecord stuck-internal waits for the extension of type local";
    stuck.becomes(json!({"status": {"lastOperation": {"state": "Processing", "description": waiting}}})).await;
    let description = sandbox.api.ok("DescribeShoot", json!({"namespace": PROJECT, "name": "stuck"})).await;
    let step = description["tree"]["children"].as_array().unwrap().iter().find(|node| node["kind"] == "Step");
    assert_eq!(step.unwrap()["name"], "Reconciling the DNS records");

    let fails_twice = async {
        fails_until_it_is_retried(&stuck, &record).await;
        names_an_unknown_feature_gate(sandbox, &stuck).await;
    };
    tokio::join!(fails_twice, moves_in_its_sleep(sandbox, &sleeper));
}

async fn names_an_unknown_feature_gate(sandbox: &Sandbox, shoot: &Object) {
    shoot.patch(json!({"spec": {"kubernetes": {"kubeAPIServer": {"featureGates": {"NoSuchGate": true}}}}})).await;
    eventually(async || {
        let description = sandbox.api.ok("DescribeShoot", json!({"namespace": PROJECT, "name": shoot.name})).await;
        let cause = description["rootCause"].to_string();
        if cause.contains("unrecognized feature gate: NoSuchGate") { Ok(()) } else { Err(cause) }
    })
    .await;
}

async fn fails_until_it_is_retried(shoot: &Object, record: &Object) {
    let annotations =
        json!({"espalier.dev/simulate-stall": null, "espalier.dev/simulate-failure": "ERR_INFRA_UNAUTHORIZED: no"});
    record.patch(json!({"metadata": {"annotations": annotations}})).await;
    let error = json!({"taskID": "Reconciling the DNS records", "codes": ["ERR_INFRA_UNAUTHORIZED"]});
    assert_includes(
        &shoot.ends("Create", "Failed").await,
        &json!({"status": {"lastErrors": [error], "retryCycleStartTime": null}}),
    );
    record.annotate("espalier.dev/simulate-failure", ()).await;
    shoot.annotate(OPERATION, "retry").await;
    assert_includes(&shoot.ends("Create", "Succeeded").await, &json!({"status": {"lastErrors": null}}));
}

async fn moves_in_its_sleep(sandbox: &Sandbox, shoot: &Object) {
    let destination = sandbox.kube.object(CORE, "Seed", "", "local-2");
    // The move takes a key that the seed has lost from the ShootState.
    sandbox.kube.object(CORE, "ShootState", PROJECT, "sleeper").gets("/spec/gardener").await;
    sandbox.kube.object("v1", "Secret", "shoot--local--sleeper", "ca-kubelet").delete().await;
    let backup = destination.get().await["spec"]["backup"].take();
    destination.patch(json!({"spec": {"backup": null}})).await;
    shoot.patch(json!({"spec": {"seedName": "local-2"}})).await;
    let refusal = constrained(shoot, "ReadyForMigration", "False", "MigrationImpossible").await;
    assert!(refusal["message"].as_str().unwrap().contains("local-2 has no spec.backup"), "{refusal}");
    assert_includes(&shoot.get().await, &json!({"status": {"seedName": "local", "lastOperation": {"type": "Create"}}}));

    let identity = shoot.get().await["status"]["clusterIdentity"].take();
    destination.patch(json!({"spec": {"backup": backup}})).await;
    assert_eq!(shoot.ends("Restore", "Succeeded").await["status"]["hibernated"], true);
    let restored_at = jiff::Timestamp::now();
    assert_eq!(processes_in(&sandbox.dir.join("shoots/local-2")), [""; 0]);
    shoot.patch(json!({"spec": {"hibernation": {"enabled": false}}})).await;
    shoot.ends("Reconcile", "Succeeded").await;
    let kept = sandbox.enter("sleeper").await.object("v1", "ConfigMap", "kube-system", "cluster-identity").get().await;
    assert_eq!(kept["data"]["cluster-identity"], identity);
    assert!(kept["metadata"]["creationTimestamp"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap() < restored_at);
}
