//! The examples of the public API, run as the programs that they are.

use std::fs;

use serde_json::json;

use super::{Plane, in_state};
use crate::support::{Fleet, Server, assert_includes, eventually, example, scratch_dir};

pub async fn serve(mut program: std::process::Command, fleet: &Fleet) -> Server {
    program.arg("serve").args(["--controllers", "worker", "--seed", &fleet.id, "--worker-type", &fleet.id]);
    Server::of(&mut program, &fleet.proxy.kubeconfig(), fleet, "espalier=debug").await
}

#[tokio::test]
async fn a_provider_fills_in_the_class_and_a_predicate_holds_a_worker_back() {
    let fleet = Fleet::new().await;
    let paused = json!({"metadata": {"labels": {"paused": "yes"}}});
    let plane = Plane::new(&fleet, &fleet.shoot("a", json!({})).await, paused).await;
    let server = serve(example("provider"), &fleet).await;
    server.concludes("worker", "a", "a predicate does not hold").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);

    plane.worker.patch(json!({"metadata": {"labels": null}})).await;
    plane.worker.becomes(json!({"status": {"lastError": {"codes": ["ERR_CONFIGURATION_PROBLEM"]}}})).await;
    let profile = json!({"spec": {"providerConfig": {"imageIDs": {"1": "img-7"}}}});
    plane.cluster.patch(json!({"spec": {"cloudProfile": profile}})).await;
    plane.settle("Create", [2, 1]).await;
    assert_eq!(
        plane.object("MachineClass", "a-z2-25e07").gets("/providerSpec").await,
        json!({"flavor": "small", "imageID": "img-7", "availabilityZone": "b"})
    );
}

#[tokio::test]
async fn an_actuator_gets_the_operations_and_espalier_keeps_the_handshake() {
    let (fleet, orders) = (Fleet::new().await, scratch_dir());
    let plane = Plane::new(&fleet, &fleet.shoot("a", json!({})).await, json!({})).await;
    let mut program = example("actuator");
    program.env("ORDERS", orders.path());
    let server = serve(program, &fleet).await;
    let order = orders.path().join(&plane.namespace);
    let confirm = async |part: &str| {
        let placed = || fs::read_to_string(&order).ok().filter(|order| order.contains(part));
        let placed = eventually(async || placed().ok_or(format!("an order with {part}"))).await;
        fs::write(order.with_extension("done"), placed).unwrap();
    };

    server.concludes("worker", "a", "not confirmed").await;
    confirm("small").await;
    let worker = plane.worker.becomes(in_state("Create", "Succeeded")).await;
    assert_includes(&worker, &json!({"metadata": {"finalizers": ["extensions.gardener.cloud/worker"]}}));
    assert!(worker["status"]["machineDeploymentsLastUpdateTime"].is_string());
    plane.worker.delete().await;
    confirm("[]").await;
    plane.worker.disappears().await;
    assert!(fleet.proxy.writes().iter().all(|write| write.contains(&plane.worker.path())));
}
