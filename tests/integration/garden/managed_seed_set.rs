//! Controller `managedseedset`.

use serde_json::{Value, json};

use super::{OPERATION, annotated};
use crate::support::{Fault, Garden, Object, merged};

const NAME: &str = "managedseedset";
const CONTROLLERS: &str = "managedseedset,shoot-status-label";
const PROTECTED: &str = "seedmanagement.gardener.cloud/protect-from-deletion";

/// Plays the gardenlets of one replica, until that is ready.
async fn bring_up(garden: &Garden, suffix: &str) -> Object {
    garden.end_operation(suffix, "Create", "Succeeded").await;
    let seed = garden.register_seed(suffix).await;
    garden.report_as_gardenlet(&seed).await;
    seed
}

fn pending(replica: &Object, reason: &str) -> Value {
    json!({"status": {"pendingReplica": {"name": replica.name, "reason": reason}}})
}

fn deletions(garden: &Garden) -> Vec<String> {
    garden.proxy.writes().into_iter().filter(|write| write.starts_with("DELETE")).collect()
}

#[tokio::test]
async fn a_set_grows_one_by_one_and_deletes_only_its_own_empty_and_unprotected_replicas() {
    let garden = Garden::new().await;
    garden.admit_operators_shoots().await;
    let set = garden.managed_seed_set(2).await;
    let [first, second] = ["-0", "-1"].map(|suffix| garden.operators("Shoot", suffix));
    let server = garden.serve(CONTROLLERS).await;
    set.becomes(pending(&first, "ShootReconciling")).await;
    let spec =
        first.becomes(json!({"spec": {"dns": {"domain": format!("{}.example.org", first.name)}}})).await["spec"].take();
    let labelled = json!({"metadata": {"labels": {"set": garden.id}}});
    let spec = merged(spec, &json!({"cloudProfileName": null, "dns": {"domain": "other.example.org"}}));
    let stranger = garden.operators("Shoot", "-other").create(merged(labelled, &json!({"spec": spec}))).await;

    // A request that a failed Shoot cannot take up must not stop the set.
    first.annotate(OPERATION, "maintain").await;
    garden.end_operation("-0", "Create", "Failed").await;
    set.becomes(json!({"status": {"pendingReplica": {"retries": 1}}})).await;
    first.annotate(OPERATION, Value::Null).await;
    assert!(second.try_get().await.is_none());
    let first_seed = bring_up(&garden, "-0").await;
    bring_up(&garden, "-1").await;
    set.becomes(json!({"status": {"replicas": 2, "readyReplicas": 2, "nextReplicaNumber": 2, "pendingReplica": null}}))
        .await;
    drop(server);

    // The caches see neither the Shoot on the first seed nor the protection of the second.
    let stalls = ["shoots", "managedseeds"].map(|plural| garden.proxy.stall_watch(plural));
    let writes = garden.proxy.writes();
    let server = garden.serve(NAME).await;
    server.concludes(NAME, &set.name, "all replicas are ready").await;
    assert_eq!(garden.proxy.writes(), writes);
    let guest = garden.shoot("a", json!({"status": {"seedName": first_seed.name}})).await;
    let managed = garden.operators("ManagedSeed", "-1");
    managed.patch(annotated(PROTECTED, "true")).await;
    set.delete().await;
    set.event("NoDeletableReplica").await;
    assert_eq!(deletions(&garden), [""; 0]);

    stalls.iter().for_each(Fault::lift);
    managed.annotate(PROTECTED, Value::Null).await;
    second.disappears().await;
    set.becomes(json!({"status": {"replicas": 1}})).await;
    server.concludes(NAME, &set.name, "hosts Shoots").await;
    assert_eq!(deletions(&garden), [&managed, &second].map(|object| format!("DELETE {}", object.path())));

    guest.confirm_and_delete().await;
    set.disappears().await;
    assert!(first.try_get().await.is_none() && !stranger.is_deleting().await);
}
