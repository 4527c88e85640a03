//! What controller `shoot` refuses to touch.

use serde_json::{Value, json};

use super::{Landscape, workerless};
use crate::support::{CORE, Object, PROJECT, Process, Sandbox, assert_includes, eventually, merged, operation};

#[tokio::test]
async fn what_is_not_ours_is_left_as_it_is() {
    let landscape = Landscape::start().await;
    let (sandbox, kube) = (&landscape.sandbox, &landscape.sandbox.kube);
    let status = json!({"seedName": "local", "technicalID": "shoot--local--theirs", "gardener": {"version": "v1.149.3"}, "lastOperation": operation("Create", "Succeeded")});
    let theirs = sandbox.create_shoot("theirs", &json!({"status": status})).await;
    let lease = kube.object("coordination.k8s.io/v1", "Lease", "gardener-system-seed-lease", "local-2");
    let lease =
        lease.create(json!({"spec": {"holderIdentity": "local-2", "renewTime": "2020-01-01T00:00:00.000000Z"}})).await;
    let unsupported = json!({"spec": {"seedName": "local-2", "kubernetes": {"kubeAPIServer": {"oidcConfig": {}}}}});
    let elsewhere = sandbox.create_shoot("elsewhere", &merged(workerless(), &unsupported)).await;
    let before = [theirs.version().await, elsewhere.version().await, lease.version().await];
    let server = landscape.serve();

    server.line_with(&["garden-local/theirs", "built by a gardenlet"]).await;
    server.line_with(&["garden-local/elsewhere", "a gardenlet owns seed local-2"]).await;
    kube.object(CORE, "Seed", "", "local").reports("GardenletReady", "True", "GardenletReady").await;
    assert_eq!([theirs.version().await, elsewhere.version().await, lease.version().await], before);

    lease.annotate("espalier.dev/hand-over", "shoot").await;
    lease.becomes(json!({"spec": {"holderIdentity": "espalier:shoot:handed-over"}})).await;
    let refused = json!({"technicalID": null, "lastErrors": [{"codes": ["ERR_CONFIGURATION_PROBLEM"]}]});
    assert_includes(&elsewhere.ends("Create", "Failed").await, &json!({"status": refused}));

    a_namespace_of_someone_elses_survives(sandbox).await;
    an_emergency_stop_holds(sandbox, &server, &elsewhere).await;
    credentials_of_another_namespace_stay_there(sandbox).await;
}

/// Such a Shoot can still be deleted, even if a member calls it simulated.
async fn credentials_of_another_namespace_stay_there(sandbox: &Sandbox) {
    let kube = &sandbox.kube;
    kube.object("v1", "Secret", "garden", "theirs").create(json!({})).await;
    let reference = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "garden", "name": "theirs"});
    let binding = kube.object("security.gardener.cloud/v1alpha1", "CredentialsBinding", PROJECT, "theirs");
    binding.create(json!({"provider": {"type": "local"}, "credentialsRef": reference})).await;
    let shoot = sandbox.create_shoot("thief", &json!({"spec": {"credentialsBindingName": "theirs"}})).await;
    let status = shoot.ends("Create", "Failed").await["status"].take();
    assert!(status["lastOperation"]["description"].as_str().unwrap().contains("garden/theirs"), "{status}");
    assert_eq!(kube.object("v1", "Secret", "shoot--local--thief", "cloudprovider").try_get().await, None);
    shoot.patch(json!({"metadata": {"labels": {"espalier.dev/simulated": "true"}}})).await;
    shoot.confirm_and_delete().await;
    shoot.disappears().await;
}

async fn a_namespace_of_someone_elses_survives(sandbox: &Sandbox) {
    let namespace = sandbox.kube.object("v1", "Namespace", "", "shoot--local--taken").create(json!({})).await;
    let (before, shoot) = (namespace.version().await, sandbox.create_shoot("taken", &json!({})).await);
    let status = shoot.ends("Create", "Error").await["status"].take();
    assert!(status["lastOperation"]["description"].as_str().unwrap().contains("not made for this Shoot"), "{status}");
    assert_eq!(status["technicalID"], Value::Null);
    shoot.confirm_and_delete().await;
    shoot.disappears().await;
    assert_eq!(namespace.version().await, before);
}

async fn an_emergency_stop_holds(sandbox: &Sandbox, server: &Process, shoot: &Object) {
    const STOP: &str = "shoot.gardener.cloud/emergency-stop-reconciliations";
    let seed = sandbox.kube.object(CORE, "Seed", "", "local-2");
    seed.annotate(STOP, "true").await;
    server.line_with(&["garden-local/elsewhere", "emergency stop"]).await;
    shoot.patch(json!({"spec": {"purpose": "testing"}})).await;
    let stops = || server.output().matches("emergency stop").count();
    eventually(async || (stops() > 1).then_some(()).ok_or("a second look".into())).await;
    assert_eq!(shoot.get().await["status"]["observedGeneration"], 1);
    seed.annotate(STOP, ()).await;
    shoot.ends("Create", "Failed").await;
}
