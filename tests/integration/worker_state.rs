//! Listing and getting worker states, through REST and gRPC.

use serde_json::{Value, json};
use tonic::Code;

use crate::support::{Fleet, PROTOCOLS, assert_includes};

/// Scenario: a restore mishandled many machines, or none.
#[tokio::test]
async fn every_machine_is_listed_and_none_is_an_empty_list() {
    let fleet = Fleet::new().await;
    let (full, empty) = (fleet.shoot("full", json!({})).await, fleet.shoot("empty", json!({})).await);
    let workerless = fleet.shoot("workerless", json!({})).await;
    full.worker(json!({})).await;
    empty.worker(json!({})).await;
    empty
        .state
        .clone()
        .create(json!({"spec": {"gardener": [{"name": "machine-state", "type": "machine-state", "data": null}]}}))
        .await;
    let pool = full.pool("pool", 3).await;
    let server = fleet.serve(&[]).await;

    let machine = |name: &str| json!({"name": name, "node": format!("node-{name}"), "providerId": format!("test://{name}"), "phase": "Running", "error": null});
    let state = json!({
        "name": "full", "shoot": "full", "namespace": fleet.namespace, "seed": fleet.id,
        "desiredMachines": 3, "readyMachines": 3, "failingMachines": 0,
        "machineDeployments": [{
            "name": "pool", "replicas": 3, "progress": "ready, 3/3", "machineSets": [{"name": "pool-s"}],
            "machines": [machine("pool-0"), machine("pool-1"), machine("pool-2")],
        }],
    });
    let list = json!({
        "workerStates": [{"shoot": "empty", "machineDeployments": []}, state],
        "totalSize": 2, "nextPageToken": "", "sources": [{"name": fleet.id, "stale": false}],
    });
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        assert_includes(&api.ok("ListWorkerStates", json!({})).await, &list);
        assert_includes(&api.ok("GetWorkerState", full.key.clone()).await, &state);
        api.fails("GetWorkerState", workerless.key.clone(), Code::NotFound, "").await;
        assert_eq!(api.ok("CreateBackup", empty.with(&json!({"dryRun": true}))).await["machineCount"], 0);
    }

    pool[4].delete().await;
    let fewer = json!({"machineDeployments": [{"machines": [{}, {}]}]});
    server.api(PROTOCOLS[0]).shows("GetWorkerState", full.key.clone(), fewer).await;
}

/// Scenario: a stalled rollout read "18/18 available", and the real error was out of reach.
#[tokio::test]
async fn a_stalled_rollout_shows_the_providers_own_error() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.worker(json!({})).await;
    let deployment = shoot.machine_deployment("pool", 18, 18).await;
    let failed = |message: &str| json!({"type": "Create", "state": "Failed", "errorCode": "PermissionDenied", "description": message});
    let retried = json!([{"name": "retrying", "lastOperation": failed("quota exceeded")}]);
    deployment.set_status(json!({"updatedReplicas": 5, "failedMachines": retried})).await;
    let set = shoot.machine_set("pool-s", &deployment).await;
    let unborn = |operation: Value| json!({"metadata": {"labels": null}, "spec": {"providerID": null}, "status": {"lastOperation": operation}});
    shoot.machine("failing", &set, unborn(failed("403: <b>forbidden</b>"))).await;
    shoot.machine("retrying", &set, unborn(json!({"state": "Processing"}))).await;
    shoot.machine("stray", &set, json!({"metadata": {"ownerReferences": null}})).await;
    let server = fleet.serve(&[]).await;

    let expected = json!({
        "failingMachines": 2,
        "unassignedMachines": [{"name": "stray"}],
        "machineDeployments": [{"progress": "rolling, 5/18", "availableReplicas": 18, "machines": [
            {"name": "failing", "error": {"operation": "Create", "code": "PermissionDenied", "message": "403: <b>forbidden</b>"}},
            {"name": "retrying", "error": {"message": "quota exceeded"}},
        ]}],
    });
    for protocol in PROTOCOLS {
        assert_includes(&server.api(protocol).ok("GetWorkerState", shoot.key.clone()).await, &expected);
    }
}

#[tokio::test]
async fn the_list_filters_and_pages() {
    let (fleet, other) = (Fleet::new().await, Fleet::new().await);
    for (fleet, name) in [(&fleet, "a"), (&fleet, "b"), (&fleet, "c"), (&other, "a")] {
        fleet.shoot(name, json!({})).await.worker(json!({})).await;
    }
    let server = fleet.serve(&["--seed", &other.id]).await;
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (request, total) in [
            (json!({}), 4),
            (json!({"shoot": "a"}), 2),
            (json!({"seed": other.id}), 1),
            (json!({"namespace": fleet.namespace, "shoot": "b"}), 1),
            (json!({"namespace": "none"}), 0),
        ] {
            assert_eq!(api.ok("ListWorkerStates", request.clone()).await["totalSize"], total, "{request}");
        }
        let first = api.ok("ListWorkerStates", json!({"seed": fleet.id, "pageSize": 2})).await;
        assert_includes(&first, &json!({"workerStates": [{"shoot": "a"}, {"shoot": "b"}], "totalSize": 3}));
        let second = api
            .ok("ListWorkerStates", json!({"seed": fleet.id, "pageSize": 2, "pageToken": first["nextPageToken"]}))
            .await;
        assert_includes(&second, &json!({"workerStates": [{"shoot": "c"}], "nextPageToken": ""}));

        for (field, value) in
            [("pageSize", json!(1001)), ("pageSize", json!(-1)), ("pageToken", json!("x")), ("seed", json!("none"))]
        {
            api.fails("ListWorkerStates", json!({field: value}), Code::InvalidArgument, field).await;
        }
    }
}
