//! The server as a whole: start-up, several clusters, missing kinds, bad objects and shutdown.

use serde_json::{Value, json};
use tonic::Code;

use crate::support::{
    Cluster, Fleet, PROTOCOLS, Process, Protocol, Proxy, assert_includes, espalier, eventually, operation, own_crds,
    reference_documents,
};

const ALL_CONTROLLERS: [&str; 2] = ["--controllers", "mcm,shoot-state,worker-state,cluster-status"];

/// Scenario: MCM was restarted during a seed outage, and took the workers for orphans.
#[tokio::test]
async fn nothing_is_written_while_a_seed_cannot_be_listed() {
    let fleet = Fleet::new().await;
    let shoot =
        fleet.shoot("a", json!({"spec": {"hibernation": {"enabled": true}}, "status": {"hibernated": true}})).await;
    let pool = shoot.pool("pool", 1).await;
    let (mcm, worker) = (shoot.mcm(1).await, shoot.worker(json!({})).await);
    let seed = Proxy::start(&fleet.kube).await;
    let outage = seed.fail("/machinedeployments", 503);
    let flag = format!("{}={}", fleet.id, seed.kubeconfig().display());
    let controllers = "mcm,shoot-state,worker-state";
    let server =
        fleet.spawn(&["--seed", &flag, "--worker-type", &fleet.id, "--controllers", controllers]).await.ready().await;

    let api = server.api(Protocol::Rest);
    api.fails("GetMcmReplicas", shoot.key.clone(), Code::Unavailable, "").await;
    assert_includes(
        &api.ok("ListWorkerStates", json!({})).await,
        &json!({"workerStates": [], "sources": [{"stale": true}]}),
    );
    assert_eq!(controllers.split(',').flat_map(|name| server.reconciles(name, "a")).collect::<Vec<_>>(), [""; 0]);
    assert_eq!([fleet.proxy.writes(), seed.writes()].concat(), [""; 0]);

    outage.lift();
    worker.becomes(json!({"status": {"state": {"machineDeployments": {"pool": {"replicas": 1}}}}})).await;
    shoot.state.becomes(json!({"spec": {"gardener": [{"name": "machine-state"}]}})).await;
    pool[0].set_status(json!({"replicas": 0})).await;
    mcm.becomes(json!({"spec": {"replicas": 0}})).await;
}

#[tokio::test]
async fn it_is_not_ready_before_the_garden_has_synced() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let slow = fleet.proxy.hold("/shoots?");
    let server = fleet.spawn(&["--seed", &fleet.id]).await;
    slow.reached().await;
    assert_eq!([server.status_of("/healthz").await, server.status_of("/readyz").await], [200, 503]);
    server.api(Protocol::Grpc).fails("GetMcmReplicas", shoot.key.clone(), Code::Unavailable, "").await;
    slow.lift();
    server.ready().await.api(Protocol::Grpc).ok("GetMcmReplicas", shoot.key).await;
}

/// Scenario: controllers spun while idle.
#[tokio::test]
async fn a_restart_on_a_settled_fleet_looks_once_and_writes_nothing() {
    // Another test's KubermaticConfiguration would rightly wake every Cluster.
    let undisturbed = Cluster::complete().await;
    let fleet = Fleet::on(&undisturbed).await;
    let cluster = fleet.cluster("a", json!({})).await;
    let mut shoots = Vec::new();
    for (name, version) in [("a", ""), ("withheld", "v1.149.3")] {
        let shoot = fleet.shoot(name, json!({"status": {"gardener": {"version": version}}})).await;
        shoot.secret("ca", "key").await;
        shoot.worker(json!({})).await;
        shoots.push((shoot.mcm(0).await, shoot.pool("pool", 2).await));
    }
    let settled = [
        ("mcm", "a", "Left machine-controller-manager at 1"),
        ("mcm", "withheld", "Left machine-controller-manager at 1"),
        ("shoot-state", "a", "the backup "),
        ("shoot-state", "withheld", "the backup "),
        ("worker-state", "a", "is current"),
        ("worker-state", "withheld", "is not written"),
        ("cluster-status", &cluster.name, "is current"),
    ];
    let first = fleet.serve(&ALL_CONTROLLERS).await;
    for (controller, name, text) in settled {
        first.concludes(controller, name, text).await;
    }
    first.process.signal("TERM");
    assert!(first.process.exit().await.success());

    let writes = fleet.proxy.all_writes();
    let second = fleet.serve(&ALL_CONTROLLERS).await;
    for (controller, name, text) in settled {
        second.concludes(controller, name, text).await;
    }
    // MCM's reports wake nothing. The change after them does, and so shows that they have been seen.
    let report = json!({"currentStatus": {"phase": "Unknown", "lastUpdateTime": "2026-02-02T00:00:00Z"}});
    shoots[0].1[2].set_status(report).await;
    shoots[1].1[2].patch(json!({"metadata": {"labels": {"node": "another"}}})).await;
    eventually(async || {
        let reconciles = second.reconciles("worker-state", "withheld");
        (reconciles.len() > 1).then_some(()).ok_or(format!("a second look, after {reconciles:?}"))
    })
    .await;
    eventually(async || second.is_idle().await.then_some(()).ok_or("idle controllers".into())).await;
    for (controller, name, _) in settled.into_iter().filter(|(_, name, _)| *name != "withheld") {
        assert_eq!(second.reconciles(controller, name).len(), 1, "{controller}");
    }
    assert_eq!(fleet.proxy.all_writes(), writes);
}

#[tokio::test]
async fn a_seed_is_a_cluster_of_its_own_and_may_go_down() {
    let (fleet, seed_cluster) = tokio::join!(Fleet::new(), Cluster::complete());
    let remote = Fleet::on(&seed_cluster).await;
    let near = fleet.shoot("near", json!({})).await;
    let mut far = fleet.shoot("far", json!({"spec": {"seedName": remote.id}, "status": {"seedName": remote.id}})).await;
    far.seed = remote.kube.clone();
    remote.kube.object("v1", "Namespace", "", &far.control_plane).create(json!({})).await;
    near.worker(json!({})).await;
    far.worker(json!({})).await;
    far.secret("ca", "key").await;
    let (pool, mcm) = (far.pool("pool", 2).await, far.mcm(0).await);
    let kkp = remote.cluster("a", json!({})).await;
    let server = fleet
        .serve(&["--seed", &format!("{}={}", remote.id, remote.proxy.kubeconfig().display()), "--controllers", "mcm"])
        .await;
    let api = server.api(Protocol::Grpc);

    mcm.becomes(json!({"spec": {"replicas": 1}})).await;
    assert_includes(&api.ok("CreateBackup", far.key.clone()).await, &json!({"secretCount": 1, "machineCount": 2}));
    far.state.get().await;
    let patched = api.ok("PatchClusterStatus", json!({"name": kkp.name, "patch": {"phase": "Running"}})).await;
    assert_eq!(patched["cluster"]["seed"], remote.id);

    let rows = |machines: Value| json!([{"seed": remote.id, "machineDeployments": [{"machines": machines}]}, {"seed": fleet.id}]);
    let outage = remote.proxy.fail("", 500);
    api.shows("ListWorkerStates", json!({"seed": remote.id}), json!({"sources": [{"stale": true}]})).await;
    assert_includes(&api.ok("ListWorkerStates", json!({})).await["workerStates"], &rows(json!([{}, {}])));
    api.comes_to_fail("GetWorkerState", far.key.clone(), Code::Unavailable).await;
    api.comes_to_fail("GetCluster", json!({"name": "none"}), Code::Unavailable).await;
    api.ok("GetWorkerState", near.key.clone()).await;
    assert_eq!(server.status_of("/readyz").await, 200);

    pool[3].delete().await;
    outage.lift();
    let fresh = json!({"workerStates": rows(json!([{}])), "sources": [{"stale": false}, {"stale": false}]});
    api.shows("ListWorkerStates", json!({}), fresh).await;

    fleet
        .kube
        .object("kubermatic.k8c.io/v1", "Cluster", "", &kkp.name)
        .create(json!({"spec": kkp.get().await["spec"]}))
        .await;
    api.comes_to_fail("GetCluster", json!({"name": kkp.name}), Code::InvalidArgument).await;
    // Each of the seed's caches recovers in its own time.
    api.shows("GetCluster", json!({"name": kkp.name, "seed": remote.id}), json!({"phase": "Running"})).await;
}

/// Our CRDs of one API group, made to accept anything.
fn lax_crds(group: &str) -> Vec<Value> {
    let mut crds = own_crds();
    crds.retain(|crd| crd["spec"]["group"].as_str().unwrap().ends_with(group));
    for crd in &mut crds {
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] =
            json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
        // A field selector needs its field in the schema.
        crd["spec"]["versions"][0]["selectableFields"] = Value::Null;
    }
    crds
}

#[tokio::test]
async fn a_landscape_with_only_an_old_kkp_works_and_says_what_it_lacks() {
    let cluster = Cluster::bare().await;
    let fleet = Fleet::on(&cluster).await;
    let mut crds = lax_crds("kubermatic.k8c.io");
    for crd in &mut crds {
        // In KKP v2.21 a KubermaticConfiguration's status is part of the main resource.
        if crd["spec"]["names"]["kind"] == "KubermaticConfiguration" {
            crd["spec"]["versions"][0]["subresources"] = json!({});
        } else if crd["spec"]["names"]["kind"] == "Cluster" {
            *crd = reference_documents("crds/kubermatic-v2.21").pop().unwrap_or(crd.clone());
        }
    }
    fleet.kube.install(crds).await;
    let (configuration, kkp) = (fleet.configuration().await, fleet.cluster("a", json!({})).await);
    let server = fleet.serve(&ALL_CONTROLLERS).await;
    let api = server.api(Protocol::Rest);

    kkp.becomes(json!({"status": {"phase": "Creating"}})).await;
    let request =
        json!({"namespace": fleet.namespace, "name": "kubermatic", "patch": {"kubermaticVersion": "v2.21.0"}});
    api.ok("PatchKubermaticConfigurationStatus", request).await;
    assert_eq!(configuration.get().await["status"]["kubermaticVersion"], "v2.21.0");

    let shoot = json!({"namespace": "a", "name": "b"});
    for (rpc, request) in [
        ("GetMcmReplicas", &shoot),
        ("ScaleMcmToZero", &shoot),
        ("CreateBackup", &shoot),
        ("ListWorkerStates", &json!({})),
    ] {
        let message = api.fails(rpc, request.clone(), Code::Unavailable, "").await;
        assert!(message.contains("serve"), "{message}");
    }
    fleet.kube.install([lax_crds("gardener.cloud"), lax_crds("sapcloud.io")].concat()).await;
    api.shows("ListWorkerStates", json!({}), json!({"sources": [{"served": true, "stale": false}]})).await;
}

#[tokio::test]
async fn an_unreadable_object_is_reported_and_hides_no_other() {
    let cluster = Cluster::bare().await;
    let fleet = Fleet::on(&cluster).await;
    fleet.kube.install(lax_crds("")).await;
    let odd = json!({"status": {"lastOperation": operation("FutureType", "FutureState")}});
    let (good, bad) =
        (fleet.shoot("good", odd).await, fleet.shoot("bad", json!({"status": {"hibernated": "secret-value"}})).await);
    good.worker(json!({})).await;
    let (pool, mcm) = (good.pool("pool", 2).await, good.mcm(1).await);
    pool[2].patch(json!({"spec": {"providerID": 5}})).await;
    fleet.cluster("good", json!({})).await;
    let bad_cluster = fleet.cluster("bad", json!({"status": {"conditions": []}})).await;
    let server = fleet.serve(&["--controllers", "mcm"]).await;

    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let list = api.ok("ListWorkerStates", json!({})).await;
        let row = json!({"machineDeployments": [{"machines": [{"name": "pool-1"}]}], "unreadable": [{"kind": "Machine", "name": "pool-0"}]});
        assert_includes(&list, &json!({"workerStates": [row], "unreadable": [{"kind": "Shoot", "name": "bad"}]}));
        let clusters = api.ok("ListClusters", json!({})).await;
        assert_includes(&clusters, &json!({"clusters": [{}], "unreadable": [{"name": bad_cluster.name}]}));
        let message = api.fails("GetMcmReplicas", bad.key.clone(), Code::FailedPrecondition, "UnreadableObject").await;
        assert!(message.contains("status.hibernated") && !format!("{message}{list}").contains("secret-value"));
        api.fails("CreateBackup", good.key.clone(), Code::FailedPrecondition, "UnreadableObject").await;
    }

    // Asleep, and its only MachineDeployment cannot be read: that is not "no machines".
    pool[0].set_status(json!({"readyReplicas": "two"})).await;
    good.shoot.patch(json!({"spec": {"hibernation": {"enabled": true}}})).await;
    good.shoot.set_status(json!({"hibernated": true})).await;
    assert!(good.shoot.event("UnreadableObject").await.contains("status.readyReplicas"));
    assert_eq!(mcm.get().await["spec"]["replicas"], 1);

    // Kubernetes stores deeper nesting than serde_json parses, whether it comes by watch or by list.
    let deep = format!(r#"{{"spec":{{"deep":{}{}}}}}"#, "[".repeat(200), "]".repeat(200));
    let nest = http::Request::patch(bad.shoot.path()).header("content-type", "application/merge-patch+json");
    fleet.kube.client.request_text(nest.body(deep.into_bytes()).unwrap()).await.unwrap();
    let mend = http::Request::patch(format!("{}/status", bad.shoot.path()))
        .header("content-type", "application/merge-patch+json");
    fleet.kube.client.request_text(mend.body(br#"{"status":{"hibernated":true}}"#.to_vec()).unwrap()).await.unwrap();
    for server in [&server, &fleet.serve(&[]).await] {
        let expected = json!({"unreadable": [], "sources": [{"stale": false}]});
        server.api(Protocol::Rest).shows("ListWorkerStates", json!({}), expected).await;
    }

    bad_cluster.delete().await;
    server.api(Protocol::Rest).shows("ListClusters", json!({}), json!({"unreadable": []})).await;
}

#[tokio::test]
async fn saved_machines_outlive_the_deletion_of_their_crd() {
    let cluster = Cluster::bare().await;
    let fleet = Fleet::on(&cluster).await;
    fleet.kube.install(own_crds()).await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.pool("pool", 1).await;
    let worker = shoot.worker(json!({})).await;
    let first = fleet.serve(&["--controllers", "worker-state"]).await;
    first.concludes("worker-state", "a", "is current").await;
    first.api(Protocol::Rest).ok("CreateBackup", shoot.key.clone()).await;
    drop(first);

    let crd =
        fleet.kube.object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "machines.machine.sapcloud.io");
    crd.delete().await;
    eventually(async || crd.try_get().await.map_or(Ok(()), |_| Err("the CRD to go".into()))).await;
    let writes = fleet.proxy.writes();
    let second = fleet.serve(&["--controllers", "worker-state"]).await;
    assert!(worker.event("ReconcileFailed").await.contains("does not serve machines"));
    second.api(Protocol::Rest).fails("CreateBackup", shoot.key.clone(), Code::Unavailable, "").await;
    assert_eq!(fleet.proxy.writes(), writes);
}

#[tokio::test]
async fn a_seed_that_hangs_goes_stale_and_its_return_retries_what_failed() {
    let fleet = Fleet::new().await;
    let shoot =
        fleet.shoot("a", json!({"spec": {"hibernation": {"enabled": true}}, "status": {"hibernated": true}})).await;
    let mcm = shoot.mcm(0).await;
    let seed = Proxy::start(&fleet.kube).await;
    let _silence = seed.hold("machinedeployments?&watch=true");
    let flag = format!("{}={}", fleet.id, seed.kubeconfig().display());
    let server = fleet.spawn(&["--seed", &flag, "--controllers", "mcm"]).await;
    server.concludes("mcm", "a", "at 0").await;

    let hang = seed.hold("/apis/machine.sapcloud.io");
    let message =
        server.api(Protocol::Rest).comes_to_fail("GetMcmReplicas", shoot.key.clone(), Code::Unavailable).await;
    assert!(message.contains("no answer"), "{message}");
    shoot.shoot.patch(json!({"spec": {"hibernation": {"enabled": false}}})).await;
    server.concludes("mcm", "a", "no answer").await;
    hang.lift();
    mcm.becomes(json!({"spec": {"replicas": 1}})).await;
}

#[tokio::test]
async fn shutdown_lets_a_call_finish() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    let write = fleet.proxy.hold("POST /apis/core.gardener.cloud");
    let stop = async {
        write.reached().await;
        server.process.signal("TERM");
        let address = api.url.trim_start_matches("http://");
        eventually(async || tokio::net::TcpStream::connect(address).await.err().ok_or("a closed port".into())).await;
        write.lift();
    };
    tokio::join!(api.ok("CreateBackup", shoot.key.clone()), stop);
    assert!(server.process.exit().await.success());
}

#[tokio::test]
async fn a_wrong_flag_or_file_stops_the_start_with_the_way_out() {
    let fleet = Fleet::new().await;
    let broken = fleet.file("broken", "users:\n- name: a\n  user: {token: secret-token}\n\tclusters: [");
    for (args, cause) in [
        (vec!["--controllers", "mcm"], "--seed"),
        (vec!["--seed", "a", "--controllers", "mcn"], "possible values"),
        (vec!["--seed", "a", "--controllers", "worker-state"], "--worker-type"),
        (vec!["--seed", "a", "--seed", "a"], "twice"),
        (vec!["--seed-secrets", "a=missing-file", "--listen", "127.0.0.1:0"], "missing-file"),
        (vec!["--seed-secrets", &format!("a={broken}"), "--listen", "127.0.0.1:0"], "line 4"),
        (vec!["--worker-name", "a b"], "label value"),
        (vec!["--config", "missing-file"], "missing-file"),
        (vec!["--listen", "127.0.0.1"], "--listen"),
    ] {
        let said = Process::spawn(espalier(["serve", "--kubeconfig"]).arg(fleet.proxy.kubeconfig()).args(args))
            .failure()
            .await;
        assert!(said.contains(cause) && !said.contains("secret-token"), "{said}");
    }
}
