//! Scenarios for installations on Seeds and on self-hosted Shoots, and for the ClusterRoles of extensions.

use serde_json::{Value, json};

use super::Twins;
use crate::support::{Garden, condition, eventually};

fn held(is_held: bool) -> Value {
    json!({"metadata": {"finalizers": is_held.then_some(["example.com/gardenlet"])}})
}

fn required(status: &str) -> Value {
    json!({"conditions": [condition("Required", status)]})
}

/// The version of the Seed for which its provider's extension has been deployed.
async fn deployed_for(garden: &Garden) -> Value {
    garden.installation("-provider", &garden.id).await.get().await["spec"]["seedRef"]["resourceVersion"].take()
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn seeds_get_the_same_extensions_and_extensions_the_same_rights() {
    let twins = Twins::start(json!({})).await;
    twins
        .play("extensions and their roles are registered", async |garden| {
            let deployment = garden.kube.object("core.gardener.cloud/v1", "ControllerDeployment", "", &garden.id);
            deployment.create(json!({"helm": {"rawChart": "eA==", "values": {"debug": true}}})).await;
            garden.register("-always", json!({"policy": "Always", "deploymentRefs": [{"name": garden.id}]})).await;
            garden.register("-busy", json!({"policy": "AlwaysExceptNoShoots"})).await;
            garden.register("-asked", Value::Null).await;
            let placement = json!({"policy": "Always", "seedSelector": {"matchLabels": {"tier": "gold"}}});
            garden.global("ControllerRegistration", "-gold").create(json!({"spec": {"deployment": placement}})).await;
            garden.extension_role("-role", &garden.account_selector()).await;
            garden.extension_role("-broken", "no JSON").await;
        })
        .await;
    twins
        .play("a Shoot and accounts are created", async |garden| {
            garden.shoot("a", garden.listing(&["-asked"])).await;
            garden.labelled_account(&format!("seed-{}", garden.id), "extension").await;
            garden.labelled_account("garden", &format!("extension-shoot--{}", garden.id)).await;
            garden.labelled_account(&garden.namespace, "extension-shoot--a").await;
            garden.labelled_account(&garden.namespace, "robot").await;
        })
        .await;
    // Snapshots leave versions out, so these two steps look for themselves.
    for (member, value) in [("labels", "gold"), ("annotations", "noted")] {
        twins
            .play("the Seed's metadata changes", async |garden| {
                let before = deployed_for(garden).await;
                garden.seed.patch(json!({"metadata": {member: {"tier": value}}})).await;
                eventually(async || {
                    (deployed_for(garden).await != before).then_some(()).ok_or("a new deployment".into())
                })
                .await;
            })
            .await;
    }
    twins
        .play("an extension is in use, and the sources change", async |garden| {
            garden.installation("-asked", &garden.id).await.set_status(required("True")).await;
            garden.seed.patch(json!({"metadata": {"labels": {"tier": null}}})).await;
            garden.registration.annotate("security.gardener.cloud/pod-security-enforce", "baseline").await;
            let deployment = garden.kube.object("core.gardener.cloud/v1", "ControllerDeployment", "", &garden.id);
            deployment.patch(json!({"helm": {"values": {"debug": false}}})).await;
            garden.kube.object("v1", "ServiceAccount", &garden.namespace, "extension-shoot--a").delete().await;
        })
        .await;
    twins
        .play("the Shoot and a registration are deleted", async |garden| {
            garden.local("Shoot", "a").confirm_and_delete().await;
            garden.global("ControllerRegistration", "-always").delete().await;
        })
        .await;
    twins
        .play("the extension is no longer in use", async |garden| {
            garden.installation("-asked", &garden.id).await.set_status(required("False")).await;
            garden.installation("-provider", &garden.id).await.patch(held(true)).await;
        })
        .await;
    twins.play("the Seed is deleted", async |garden| garden.seed.delete().await).await;
    twins
        .play("its last extension is gone", async |garden| {
            garden.installation("-provider", &garden.id).await.patch(held(false)).await;
            garden.seed.disappears().await;
        })
        .await;
    twins.has_exercised(&["controllerregistration", "extension-clusterrole"]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_self_hosted_shoot_and_its_seed_get_the_same_extensions() {
    let twins = Twins::start(json!({})).await;
    let shoot = |garden: &Garden| garden.operators("Shoot", "-own");
    let seed = |garden: &Garden| garden.global("Seed", "-own");
    twins
        .play("extensions are registered", async |garden| {
            garden.admit_operators_shoots().await;
            garden.start_heartbeat("-own").await;
            garden.register("-always", json!({"policy": "Always"})).await;
            for suffix in ["-a", "-b", "-c"] {
                garden.register(suffix, Value::Null).await;
            }
        })
        .await;
    twins
        .play("the Shoot is created", async |garden| drop(garden.self_hosted_shoot(&garden.listing(&["-a"])).await))
        .await;
    twins
        .play("it becomes a Seed", async |garden| {
            drop(garden.self_hosted_seed(&garden.listing(&["-a", "-b", "-c"])).await);
        })
        .await;
    twins.play("the Shoot needs more", async |garden| shoot(garden).patch(garden.listing(&["-a", "-b"])).await).await;
    twins.play("the Seed needs less", async |garden| seed(garden).patch(garden.listing(&["-b"])).await).await;
    twins
        .play("the Shoot needs less, but an extension is in use", async |garden| {
            garden.installation("-a", &shoot(garden).name).await.set_status(required("True")).await;
            shoot(garden).patch(garden.listing(&["-b"])).await;
        })
        .await;
    twins.play("the Seed is deleted", async |garden| seed(garden).delete().await).await;
    twins.play("the Shoot is deleted", async |garden| shoot(garden).confirm_and_delete().await).await;
    twins
        .play("its last extension is no longer in use", async |garden| {
            garden.installation("-a", &shoot(garden).name).await.set_status(required("False")).await;
            shoot(garden).disappears().await;
        })
        .await;
    twins.has_exercised(&["controllerregistration"]);
}
