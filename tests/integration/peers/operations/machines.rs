//! MCM's replicas, deploying and scaling it, and worker states.

use serde_json::json;
use tonic::Code;

use super::{member, real_garden};
use crate::{
    backup::machine_names,
    support::{Fleet, PROTOCOLS, Protocol, ago, assert_includes},
};

const MCM: &str = "machine-controller-manager";

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn mcm_is_explained_deployed_scaled_and_destroyed() {
    let garden = real_garden().await;
    let member = member(&garden).await;
    let server = Fleet::serve(&garden, &[]).await;
    for (protocol, name) in PROTOCOLS.into_iter().zip(["a", "b"]) {
        let api = server.api(protocol);
        let shoot = garden.hosted_shoot(name, json!({})).await;
        let machines = shoot.machine_deployment("pool", 2, 2).await;
        let wanted = json!({"replicas": 1, "rule": "MCM_RULE_MACHINES_EXIST"});
        let whole = json!({"shoot": shoot.shoot.get().await, "machineDeployments": [machines.get().await]});
        assert_includes(&api.ok("ComputeMcmReplicas", whole).await, &wanted);
        api.with_token(Some(&member)).shows("GetMcmReplicas", shoot.key.clone(), wanted).await;
        api.with_token(Some(&member)).fails("DeployMcm", shoot.key.clone(), Code::PermissionDenied, "").await;

        let mcm = garden.kube.object("apps/v1", "Deployment", &shoot.control_plane, MCM);
        assert_includes(&api.ok("DeployMcm", shoot.key.clone()).await, &json!({"changed": true, "replicas": 1}));
        assert_eq!(mcm.get().await["spec"]["replicas"], 1);
        assert_eq!(api.ok("DeployMcm", shoot.key.clone()).await["changed"], false);

        assert_eq!(api.ok("ScaleMcmToZero", shoot.key.clone()).await["changed"], true);
        assert_eq!(mcm.get().await["spec"]["replicas"], 0);
        api.shows("GetMcmReplicas", shoot.key.clone(), json!({"replicas": 1, "currentReplicas": 0})).await;

        machines.delete().await;
        assert_eq!(api.ok("DestroyMcm", shoot.key.clone()).await["changed"], true);
        mcm.disappears().await;
    }

    let shoot = garden.hosted_shoot("c", json!({})).await;
    let mcm = shoot.mcm(1).await;
    garden.gardenlet_lease(ago(0)).await;
    let api = server.api(Protocol::Rest);
    api.comes_to_fail("ScaleMcmToZero", shoot.with(&json!({"dryRun": true})), Code::FailedPrecondition).await;
    assert!(api.call("ScaleMcmToZero", shoot.key.clone()).await.is_err());
    assert_eq!(mcm.get().await["spec"]["replicas"], 1);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn controller_mcm_follows_a_hibernation() {
    let garden = real_garden().await;
    let shoot = garden.hosted_shoot("a", json!({"spec": {"hibernation": {"enabled": true}}})).await;
    shoot.shoot.set_status(json!({"hibernated": true})).await;
    let mcm = shoot.mcm(1).await;
    let server = Fleet::serve(&garden, &["--controllers", "mcm"]).await;
    mcm.becomes(json!({"spec": {"replicas": 0}})).await;
    assert!(shoot.shoot.event("McmScaled").await.contains("hibernated"));

    server.api(Protocol::Rest).ok("WakeShoot", shoot.key.clone()).await;
    mcm.becomes(json!({"spec": {"replicas": 1}})).await;
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn worker_states_are_listed_watched_and_saved() {
    let garden = real_garden().await;
    let shoot = garden.hosted_shoot("a", json!({})).await;
    let worker = shoot.worker(json!({})).await;
    let pool = shoot.pool("pool", 2).await;
    let member = member(&garden).await;
    let server = Fleet::serve(&garden, &["--controllers", "worker-state"]).await;
    let api = server.api(Protocol::Grpc).with_token(Some(&member));

    let machine = |name: &str| json!({"name": name, "providerId": format!("test://{name}"), "phase": "Running"});
    let state = |machines: &[&str]| {
        let machines: Vec<_> = machines.iter().copied().map(machine).collect();
        json!({"shoot": "a", "namespace": garden.namespace, "machineDeployments": [{"name": "pool", "machines": machines}]})
    };
    api.shows("ListWorkerStates", json!({}), json!({"workerStates": [state(&["pool-0", "pool-1"])]})).await;
    let saved = json!({"status": {"state": {"machineDeployments": {"pool": {"machines": [{}, {}]}}}}});
    assert_eq!(machine_names(&worker.becomes(saved).await["status"]["state"]), json!({"pool": ["pool-0", "pool-1"]}));

    let mut watch = api.watch("WatchWorkerStates", json!({})).await;
    pool[3].delete().await;
    watch.shows(json!([state(&["pool-0"])])).await;
    assert_includes(&api.ok("GetWorkerState", shoot.key.clone()).await, &state(&["pool-0"]));
}
