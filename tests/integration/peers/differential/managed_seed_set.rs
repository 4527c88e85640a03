//! The life of a ManagedSeedSet.

use serde_json::{Value, json};

use super::Twins;
use crate::support::{Garden, Object, condition};

const GARDENLET: &str = "gardener";
const PROTECTED: &str = "seedmanagement.gardener.cloud/protect-from-deletion";

/// Adds or removes the finalizer of the gardenlet, and leaves the others.
async fn hold(object: &Object, is_held: bool) {
    object.set_finalizer(GARDENLET, is_held).await;
}

/// Adds the gardenlet's conditions to those that the garden has written.
async fn report_ready(seed: &Object) {
    let live = seed.get().await;
    let mut conditions = live["status"]["conditions"].as_array().unwrap().clone();
    conditions.extend(["GardenletReady", "SeedSystemComponentsHealthy"].map(|it| condition(it, "True")));
    seed.set_status(json!({"observedGeneration": live["metadata"]["generation"], "conditions": conditions})).await;
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_set_grows_and_shrinks_alike() {
    let twins = Twins::start(json!({"managedSeedSet": {"syncPeriod": "30m", "maxShootRetries": 1}})).await;
    let set = |garden: &Garden| garden.operators("ManagedSeedSet", "");
    twins
        .play("the set is created", async |garden| {
            garden.admit_operators_shoots().await;
            garden.start_heartbeat("-0").await;
            garden.managed_seed_set(2).await;
        })
        .await;
    for (what, state) in [
        ("the first Shoot has errors", "Error"),
        ("it fails", "Failed"),
        ("it fails once too often", "Failed"),
        ("it succeeds", "Succeeded"),
    ] {
        twins.play(what, async |garden| garden.end_operation("-0", "Create", state).await).await;
    }
    twins.play("its Seed is registered", async |garden| drop(garden.register_seed("-0").await)).await;
    // The Shoot shows its Seed's conditions, so it is not healthy until the Seed's extension is.
    twins.play("the Seed is ready", async |garden| report_ready(&garden.global("Seed", "-0")).await).await;
    twins
        .play("the Shoot is healthy", async |garden| {
            let ready = [("Valid", "True"), ("Installed", "True"), ("Healthy", "True"), ("Progressing", "False")];
            let conditions = ready.map(|(r#type, status)| condition(r#type, status));
            let installation = garden.installation("-provider", &garden.global("Seed", "-0").name).await;
            installation.set_status(json!({"conditions": conditions})).await;
        })
        .await;
    twins
        .play("the second Shoot succeeds", async |garden| garden.end_operation("-1", "Create", "Succeeded").await)
        .await;
    twins
        .play("the set is scaled in", async |garden| {
            for kind in ["Shoot", "ManagedSeed"] {
                hold(&garden.operators(kind, "-1"), true).await;
            }
            set(garden).patch(json!({"spec": {"replicas": 1}})).await;
        })
        .await;
    twins
        .play("the ManagedSeed is gone", async |garden| hold(&garden.operators("ManagedSeed", "-1"), false).await)
        .await;
    for state in ["Error", "Failed"] {
        twins.play("the deletion goes wrong", async |garden| garden.end_operation("-1", "Delete", state).await).await;
    }
    twins
        .play("the Shoot is gone", async |garden| {
            garden.end_operation("-1", "Delete", "Succeeded").await;
            hold(&garden.operators("Shoot", "-1"), false).await;
        })
        .await;
    twins
        .play("the set is deleted, but its replica is protected", async |garden| {
            garden.operators("ManagedSeed", "-0").annotate(PROTECTED, "true").await;
            hold(&garden.operators("ManagedSeed", "-0"), true).await;
            set(garden).delete().await;
        })
        .await;
    twins
        .play("the protection ends", async |garden| {
            garden.operators("ManagedSeed", "-0").annotate(PROTECTED, Value::Null).await;
            garden.operators("ManagedSeed", "-0").gets("/metadata/deletionTimestamp").await;
        })
        .await;
    twins
        .play("the last ManagedSeed is gone", async |garden| {
            hold(&garden.operators("ManagedSeed", "-0"), false).await;
            set(garden).disappears().await;
        })
        .await;
    twins.has_exercised(&["managedseedset"]);
}
