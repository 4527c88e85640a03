//! Moves and drains between the seeds of gardenlets.

use serde_json::{Value, json};
use tonic::Code;

use super::{create, reaches, rollout, serve, shoots};
use crate::support::{Garden, Object, Protocol, assert_includes, condition, merged, operation};

/// A Seed that its gardenlet has set up, and to which the garden's Shoots can move.
async fn destination(garden: &Garden) -> Object {
    let seed = garden.destination().await;
    seed.patch(json!({"spec": {"settings": {"scheduling": {"visible": true}}}})).await;
    for seed in [&garden.seed, &seed] {
        garden.report_as_gardenlet(seed).await;
        let mut conditions = seed.get().await["status"]["conditions"].take();
        conditions.as_array_mut().unwrap().push(condition("BackupBucketsReady", "True"));
        let done = operation("Reconcile", "Succeeded");
        seed.set_status(json!({"conditions": conditions, "lastOperation": done})).await;
    }
    seed
}

/// Reports both halves of a move, as the two gardenlets do.
async fn arrive(garden: &Garden, shoot: &Object, seed: &Object) {
    let generation = shoot.becomes(json!({"spec": {"seedName": seed.name}})).await["metadata"]["generation"].take();
    garden.report_operation(shoot, "Migrate", "Processing", Some(&garden.seed)).await;
    shoot.set_status(json!({"observedGeneration": generation})).await;
    garden.report_operation(shoot, "Migrate", "Succeeded", Some(seed)).await;
    // Gardener's API server raises the generation once more when the first half has succeeded.
    garden.report_operation(shoot, "Restore", "Processing", Some(seed)).await;
    shoot.set_status(json!({"observedGeneration": shoot.get().await["metadata"]["generation"]})).await;
    garden.report_operation(shoot, "Restore", "Succeeded", Some(seed)).await;
}

#[tokio::test]
async fn gardenlets_carry_out_a_move_and_a_drain() {
    let garden = &Garden::new().await;
    let next = destination(garden).await;
    let [a, b, c] = shoots(garden, ["a", "b", "c"]).await;
    for shoot in [&a, &b, &c] {
        garden.report_operation(shoot, "Reconcile", "Succeeded", Some(&garden.seed)).await;
    }
    let server = serve(garden).await;
    let api = server.api(Protocol::Rest);

    let request = |more: Value| merged(json!({"namespace": garden.namespace, "name": "a"}), &more);
    api.shows("MoveShoot", request(json!({"dryRun": true})), json!({"seed": next.name, "changed": true})).await;
    api.fails("MoveShoot", request(json!({"seed": "nowhere"})), Code::FailedPrecondition, "MigrationImpossible").await;
    assert_eq!(a.get().await["spec"]["seedName"], garden.seed.name);
    for changed in [true, false] {
        assert_includes(&api.ok("MoveShoot", request(json!({"seed": next.name}))).await, &json!({"changed": changed}));
    }
    arrive(garden, &a, &next).await;
    api.shows("GetShoot", request(json!({})), json!({"seed": next.name, "state": "Ready"})).await;

    let drain = rollout(garden, "-drain");
    let order = json!({"kubernetesVersion": null, "namespace": null, "drain": true, "seed": garden.seed.name, "waveSizes": [1]});
    create(&api, garden, &drain, order).await;
    reaches(&drain, "Running", &["Updating", "Waiting"]).await;
    assert_eq!(garden.seed.get().await["spec"]["settings"]["scheduling"]["visible"], false);
    assert_eq!(c.get().await["spec"]["seedName"], garden.seed.name);
    arrive(garden, &b, &next).await;
    arrive(garden, &c, &next).await;
    reaches(&drain, "Succeeded", &["Succeeded", "Succeeded"]).await;
}
