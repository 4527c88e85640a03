use std::fs;

use serde_json::{Value, json};
use tonic::Code;

use super::{corrected, drift};
use crate::support::{Cluster, Fleet, Protocol, Proxy, eventually};

#[tokio::test]
async fn a_seed_is_added_rotated_and_removed_through_its_secret() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let mcm = shoot.mcm(0).await;
    let server = fleet
        .spawn(&["--controllers=mcm", "--seed-secrets", &fleet.namespace, "--lease-namespace", &fleet.namespace])
        .await;
    let api = server.api(Protocol::Rest);
    let with_user = |user: Value| {
        let mut kubeconfig: Value =
            serde_saphyr::from_slice(&fs::read(Cluster::shared().kubeconfig()).unwrap()).unwrap();
        kubeconfig["users"][0]["user"] = user;
        json!({"metadata": {"labels": {"espalier.dev/seed": fleet.id}}, "stringData": {"kubeconfig": kubeconfig.to_string()}})
    };

    let secret = fleet
        .kube
        .object("v1", "Secret", &fleet.namespace, "seed")
        .create(with_user(json!({"exec": {"command": "true"}})))
        .await;
    server.process.line_with(&["a kubeconfig was not loaded", "exec"]).await;
    api.comes_to_fail("GetMcmReplicas", shoot.key.clone(), Code::FailedPrecondition).await;
    secret.patch(with_user(json!({"token": "expired-token"}))).await;
    api.comes_to_fail("GetMcmReplicas", shoot.key.clone(), Code::Unavailable).await;
    secret.patch(with_user(json!({"token": fleet.token}))).await;
    corrected(&mcm).await;

    let outage = fleet.proxy.fail("/secrets", 500);
    server.process.line_with(&["the seeds stay as they are"]).await;
    drift(&mcm).await;
    corrected(&mcm).await;
    outage.lift();

    secret.delete().await;
    api.shows("ListControllers", json!({}), json!({"controllers": []})).await;
    api.fails("GetMcmReplicas", shoot.key.clone(), Code::FailedPrecondition, "UnknownSeed").await;
    let lease =
        fleet.kube.object("coordination.k8s.io/v1", "Lease", &fleet.namespace, &format!("espalier-seed-{}", fleet.id));
    lease.becomes(json!({"spec": {"holderIdentity": ""}})).await;
    assert!(!server.process.output().contains("expired-token") && !server.process.output().contains(&fleet.token));
}

#[tokio::test]
async fn a_kubeconfig_file_is_reloaded() {
    let fleet = Fleet::new().await;
    let (key, next) = (fleet.shoot("a", json!({})).await.key, Proxy::start(&fleet.kube).await);
    let server = fleet.serve(&[]).await;
    fs::copy(next.kubeconfig(), fleet.proxy.kubeconfig()).unwrap();
    server.process.line_with(&["a kubeconfig was loaded"]).await;
    let api = server.api(Protocol::Rest);
    api.shows("GetShoot", key.clone(), json!({})).await;
    api.ok("HibernateShoot", key).await;
    assert_eq!([fleet.proxy.writes().len(), next.writes().len()], [0, 1]);
    // It could be another cluster, so no watch resumes where it was.
    eventually(async || (next.requests("/shoots?&limit=") > 0).then_some(()).ok_or("no list".to_owned())).await;
}
