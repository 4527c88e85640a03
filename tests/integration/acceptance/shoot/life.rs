//! One Shoot from its creation to its deletion.

use std::{cell::Cell, fs, path::Path, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{EXTENSIONS, Landscape};
use crate::support::{
    CORE, Kube, PROJECT, Process, Sandbox, assert_includes, eventually, no_process_is_left_in, processes_in,
};

const NAMESPACE: &str = "shoot--local--mine";
const SECRET: &str = "known to this cluster alone";

#[tokio::test]
async fn a_shoot_keeps_its_ca_its_data_and_its_nodes_and_leaves_nothing() {
    let landscape = Landscape::start().await;
    let _seeds = landscape.prepare_seeds().await;
    let server = landscape.serve();
    live(&landscape.sandbox, &Cell::default()).await;
    assert_eq!(failures(&server), [""; 0]);
    assert!(!server.output().contains("PRIVATE KEY"));
}

/// An attempt repeats a few writes, so each process is allowed more than the one before it.
#[tokio::test]
#[ignore = "takes minutes"]
async fn it_does_so_though_the_controllers_are_killed_again_and_again() {
    const MORE_WRITES: usize = 4;
    let (landscape, kills) = (Landscape::start().await, Cell::new(0));
    let _seeds = landscape.prepare_seeds().await;
    let kill_again_and_again = async {
        loop {
            let server = landscape.serve();
            let mut lines_read = 0;
            let mut writes = 0;
            while writes <= kills.get() * MORE_WRITES {
                tokio::time::sleep(Duration::from_millis(5)).await;
                let lines = server.lines_after(lines_read);
                lines_read += lines.len();
                writes += lines.iter().filter(|line| line.contains(r#""message":"wrote""#)).count();
            }
            server.signal("KILL");
            kills.set(kills.get() + 1);
        }
    };
    tokio::select! {
        kills_by_flow = Box::pin(live(&landscape.sandbox, &kills)) => {
            assert!(kills_by_flow.iter().all(|count| *count >= 2), "{kills_by_flow:?}");
        }
        () = kill_again_and_again => {}
    }
}

fn failures(server: &Process) -> Vec<String> {
    server.output().lines().filter(|line| line.contains(r#"Failed","#)).map(str::to_owned).collect()
}

/// Sets `kills` back after each flow, and returns what it had reached.
async fn live(sandbox: &Sandbox, kills: &Cell<usize>) -> Vec<usize> {
    let (first, second, mut reached) = (&sandbox.kube, &sandbox.seed("local-2").await, Vec::new());
    let planes = sandbox.dir.join("shoots");
    let shoot = sandbox.create_shoot("mine", &json!({})).await;
    assert_includes(
        &shoot.ends("Create", "Succeeded").await,
        &json!({"status": {"seedName": "local", "technicalID": NAMESPACE}}),
    );
    reached.push(kills.take());
    // This one kubeconfig is used to the end, so its CA and its certificate must hold.
    let inside = sandbox.enter("mine").await;
    let data = json!({"data": {"key": BASE64_STANDARD.encode(SECRET)}});
    let secret = inside.object("v1", "Secret", "default", "mine").create(data.clone()).await;
    let (keys, network) = (lasting_keys(first).await, infrastructure_state(first).await);
    assert_eq!((keys.len(), nodes(&inside).await.len()), (10, 2));
    let stored = fs::read(planes.join("local").join(NAMESPACE).join("etcd-main/data/member/snap/db")).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains(SECRET), "Secrets are encrypted at rest");
    the_resource_managers_tokens_work(first, &inside).await;
    let providers_object = inside.object("v1", "ConfigMap", "kube-system", "simulated-provider");
    let providers_uid = providers_object.get().await["metadata"]["uid"].take();

    shoot.patch(json!({"spec": {"hibernation": {"enabled": true}}})).await;
    assert_eq!(shoot.ends("Reconcile", "Succeeded").await["status"]["hibernated"], true);
    reached.push(kills.take());
    assert_eq!(processes_in(&planes).iter().filter(|line| !line.contains("/bin/sh")).count(), 0);
    assert_eq!(files_in(&sandbox.dir.join("cloud").join(NAMESPACE)), [""; 0]);
    assert_eq!(first.list(EXTENSIONS, "DNSRecord", NAMESPACE).await, [Value::Null; 0]);
    // The volume is lost, and so the data comes back from the snapshot that was taken before the sleep.
    fs::remove_dir_all(planes.join("local").join(NAMESPACE).join("etcd-main/data")).unwrap();

    shoot.patch(json!({"spec": {"hibernation": {"enabled": false}}})).await;
    assert_eq!(shoot.ends("Reconcile", "Succeeded").await["status"]["hibernated"], false);
    reached.push(kills.take());
    assert_includes(&secret.get().await, &data);
    let (nodes_before, vms_before) = (nodes(&inside).await, files_in(&sandbox.dir.join("cloud").join(NAMESPACE)));
    assert_eq!((nodes_before.len(), vms_before.len()), (2, 2));

    shoot.patch(json!({"spec": {"seedName": "local-2"}})).await;
    shoot.becomes(json!({"status": {"seedName": "local-2"}})).await;
    reached.push(kills.take());
    nothing_is_left_on(first).await;
    shoot.ends("Restore", "Succeeded").await;
    reached.push(kills.take());
    assert_includes(&secret.get().await, &data);
    assert_eq!((lasting_keys(second).await, infrastructure_state(second).await), (keys, network));
    assert_eq!(
        (nodes(&inside).await, files_in(&sandbox.dir.join("cloud").join(NAMESPACE))),
        (nodes_before, vms_before)
    );
    let mut snapshots = files_in(&sandbox.dir.join("cloud/buckets"));
    // Another may just be on its way.
    snapshots.retain(|file| file.ends_with("/snapshot.tar"));
    assert_eq!(snapshots.len(), 1, "the old seed's copy is deleted");
    assert_eq!(providers_object.get().await["metadata"]["uid"], providers_uid, "a move deletes nothing in the Shoot");
    let entry = first.list(CORE, "BackupEntry", PROJECT).await.remove(0)["metadata"]["name"].take();
    let reported = json!({"status": {"seedName": "local-2", "lastOperation": {"state": "Succeeded"}}});
    first.object(CORE, "BackupEntry", PROJECT, entry.as_str().unwrap()).becomes(reported).await;

    // The finalizer stands for a cloud that takes its time over a load balancer.
    let service = json!({"spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}, "metadata": {"finalizers": ["example.com/cloud"]}});
    let service = inside.object("v1", "Service", "default", "balanced").create(service).await;
    // The real resource manager would put this back as often as it is deleted.
    let managed = json!({"metadata": {"labels": {"resources.gardener.cloud/managed-by": "gardener"}}});
    let managed = inside
        .object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "", "managed")
        .create(managed)
        .await;
    shoot.confirm_and_delete().await;
    service.gets("/metadata/deletionTimestamp").await;
    assert!(!managed.is_deleting().await);
    assert_eq!(nodes(&inside).await.len(), 2, "the machines go only after the workloads");
    service.patch(json!({"metadata": {"finalizers": null}})).await;
    shoot.disappears().await;
    reached.push(kills.take());
    nothing_is_left_on(second).await;
    for (version, kind) in [(CORE, "ShootState"), (CORE, "BackupEntry"), (CORE, "InternalSecret"), ("v1", "ConfigMap")]
    {
        assert_eq!(first.list(version, kind, PROJECT).await, [Value::Null; 0]);
    }
    no_process_is_left_in(&planes).await;
    for folder in [planes, sandbox.dir.join("cloud")] {
        eventually(async || files_in(&folder).pop().map_or(Ok(()), Err)).await;
    }
    reached
}

/// gardener-resource-manager asks for tokens with an audience of its own, and gives MCM its rights.
async fn the_resource_managers_tokens_work(seed: &Kube, inside: &Kube) {
    let secret = seed.object("v1", "Secret", NAMESPACE, "shoot-access-machine-controller-manager");
    let token = BASE64_STANDARD.decode(secret.gets("/data/token").await.as_str().unwrap()).unwrap();
    let review = json!({"spec": {"token": String::from_utf8(token).unwrap()}});
    let answer = inside.request(http::Method::POST, "/apis/authentication.k8s.io/v1/tokenreviews", &review).await;
    assert_includes(&answer.unwrap()["status"], &json!({"authenticated": true, "audiences": ["gardener"]}));
    let role = "gardener.cloud:target:machine-controller-manager";
    inside.object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", role).gets("/subjects").await;
}

async fn nothing_is_left_on(seed: &Kube) {
    assert_eq!(seed.object("v1", "Namespace", "", NAMESPACE).try_get().await, None);
    for kind in ["Cluster", "BackupEntry"] {
        assert_eq!(seed.list(EXTENSIONS, kind, "").await, [Value::Null; 0]);
    }
}

async fn lasting_keys(seed: &Kube) -> Vec<Value> {
    let secrets = seed.list("v1", "Secret", NAMESPACE).await.into_iter();
    secrets
        .filter(|it| it["metadata"]["labels"]["persist"] == "true")
        .map(|it| json!([it["metadata"]["name"], it["data"]]))
        .collect()
}

async fn infrastructure_state(seed: &Kube) -> Value {
    seed.object(EXTENSIONS, "Infrastructure", NAMESPACE, "mine").gets("/status/state").await
}

/// A Node that was made again under its old name would have another UID.
async fn nodes(inside: &Kube) -> Vec<Value> {
    inside
        .list("v1", "Node", "")
        .await
        .iter()
        .map(|it| json!([it["metadata"]["uid"], it["spec"]["providerID"]]))
        .collect()
}

/// At any depth.
fn files_in(dir: &Path) -> Vec<String> {
    let paths = fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path.display().to_string()] }).collect();
    files.sort();
    files
}
