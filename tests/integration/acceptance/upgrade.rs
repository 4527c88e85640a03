//! What a release stored for a Shoot is taken over as it is.

use std::{collections::BTreeMap, fs, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};

use crate::support::{BUSYBOX, CORE, Kube, Object, PROJECT, Process, Sandbox, espalier, merged, own_crds, scratch_dir};

/// Every object that 71c5649 and its sandbox wrote for `examples/shoot.yaml`. The file's header says more.
const OBJECTS: &str = include_str!("../../fixtures/shoot-71c5649.yaml");
const NAMESPACE: &str = "shoot--local--mine";
const MACHINES: &str = "machine.sapcloud.io/v1alpha1";
const DRUID: &str = "druid.gardener.cloud/v1alpha1";
const EXTENSIONS: &str = "extensions.gardener.cloud/v1alpha1";

/// The parts of a control plane whose change would replace a key, a volume or a machine, or restart the API server.
const MUST_STAY: [(&str, &str, &str); 9] = [
    ("v1", "Secret", "/data"),
    ("apps/v1", "Deployment", "/spec"),
    (DRUID, "Etcd", "/spec"),
    (EXTENSIONS, "OperatingSystemConfig", "/spec"),
    (EXTENSIONS, "Worker", "/spec"),
    (MACHINES, "MachineClass", "/providerSpec"),
    (MACHINES, "MachineDeployment", "/spec"),
    (MACHINES, "MachineSet", "/spec"),
    (MACHINES, "Machine", "/spec"),
];

/// MCM's token lasts 90 days, so it is rightly renewed.
const TOKEN_SECRET: &str = "shoot-access-machine-controller-manager";

#[tokio::test]
async fn a_shoot_of_71c5649_is_reconciled_with_its_keys_volumes_and_machines() {
    let home = scratch_dir();
    let dir = home.path().join(".espalier/sandbox");
    let stored = load_sample(&dir).await;
    assert!(stored.keys().any(|name| name == "MachineClass shoot--local--mine-pool-z1-1f30a"), "{:?}", stored.keys());
    let virtual_machines = fs::read_dir(dir.join("cloud").join(NAMESPACE)).unwrap().count();

    let sandbox = Sandbox::start(home.path(), &["--no-controllers"]).await;
    let mut serve = espalier(["serve", "--listen=127.0.0.1:0", "--no-leader-election", "--worker-type=local"]);
    serve.args(["--controllers=shoot,shoot-state,mcm,worker,worker-state", "--kubeconfig=kubeconfig", "--seed=local"]);
    let _server = Process::spawn(serve.current_dir(&dir));
    let shoot = sandbox.kube.object(CORE, "Shoot", PROJECT, "mine");
    let worker = sandbox.kube.object(EXTENSIONS, "Worker", NAMESPACE, "mine");
    for object in [&shoot, &worker] {
        reconcile(object).await;
    }

    let mut reconciled = parts_that_must_stay(&sandbox.kube).await;
    for (name, part) in stored.clone() {
        let now = reconciled.remove(&name).unwrap();
        assert_eq!(but_for_corrections(&name, now), but_for_corrections(&name, part), "{name}");
    }
    assert_eq!(
        reconciled.into_keys().collect::<Vec<_>>(),
        ["Secret dnsrecord-mine-owner", "Secret gardener", "Secret gardener-internal"]
    );
    assert_eq!(fs::read_dir(dir.join("cloud").join(NAMESPACE)).unwrap().count(), virtual_machines);
    // The stored keys still run the cluster.
    assert!(!sandbox.enter("mine").await.list("v1", "Namespace", "").await.is_empty());
    a_seed_without_a_gardenlet_admits_every_pod(&sandbox.kube).await;
    an_extension_can_enter_the_shoot(&sandbox.kube, home.path()).await;

    keeps_them_when_its_seed_is_prepared(&sandbox, &shoot, stored).await;
    assert_eq!(fs::read_dir(dir.join("cloud").join(NAMESPACE)).unwrap().count(), virtual_machines);
    its_first_rotation_converts_its_keys(&sandbox).await;
}

#[tokio::test]
#[ignore = "needs user namespaces and busybox"]
async fn a_shoot_of_71c5649_gets_real_nodes_and_keeps_its_keys_and_machines() {
    let home = scratch_dir();
    let stored = load_sample(&home.path().join(".espalier/sandbox")).await;
    let sandbox = Sandbox::with_real_nodes(home.path()).await;
    let shoot = sandbox.kube.object(CORE, "Shoot", PROJECT, "mine");
    // Until then, the API server may not have started yet, or may be restarted with its new flags.
    reconcile(&shoot).await;
    let inside = sandbox.enter("mine").await;
    let spec = json!({"containers": [{"name": "a", "image": BUSYBOX}]});
    inside.object("v1", "ServiceAccount", "default", "default").gets("/metadata/uid").await;
    let pod = inside.object("v1", "Pod", "default", "a").create(json!({"spec": spec})).await;
    pod.becomes(json!({"status": {"phase": "Running"}})).await;
    shoot.reports("SystemComponentsHealthy", "True", "SystemComponentsRunning").await;

    let now = parts_that_must_stay(&sandbox.kube).await;
    for (name, part) in stored {
        assert_eq!(now[&name][0], part[0], "{name}");
        let is_key = name.starts_with("Secret ca") || name.ends_with("-key");
        assert!(!is_key || now[&name] == part, "{name}");
    }
}

/// The programs get other Pods, and nothing else is replaced.
async fn keeps_them_when_its_seed_is_prepared(sandbox: &Sandbox, shoot: &Object, stored: BTreeMap<String, Value>) {
    let data = sandbox.enter("mine").await.object("v1", "Secret", "default", "data").create(json!({})).await;
    let mut serve = espalier(["serve", "--listen=127.0.0.1:0", "--no-leader-election", "--controllers=seed"]);
    let _server = Process::spawn(serve.args(["--kubeconfig=kubeconfig", "--seed=local"]).current_dir(&sandbox.dir));
    sandbox.seeds_are_prepared(&["local"]).await;
    let policy = |name| sandbox.kube.object("networking.k8s.io/v1", "NetworkPolicy", NAMESPACE, name);
    policy("allow-all-until-reconciled").gets("/spec").await;
    assert_eq!(policy("deny-all").try_get().await, None);

    shoot.annotate("gardener.cloud/operation", "reconcile").await;
    policy("deny-all").gets("/spec").await;
    policy("allow-all-until-reconciled").disappears().await;
    shoot.ends("Reconcile", "Succeeded").await;
    let mut now = parts_that_must_stay(&sandbox.kube).await;
    assert!(now.contains_key("Deployment gardener-resource-manager"));
    for (name, part) in stored {
        let now = now.remove(&name).unwrap();
        // These get what nodes need. That no machine is replaced for it shows in the machines' own objects.
        let gets_more =
            ["Deployment ", "Etcd ", "OperatingSystemConfig ", "Worker ", "Secret osc-result-", "Secret shoot--"];
        if name == "Secret kube-apiserver-config" || gets_more.iter().any(|prefix| name.starts_with(prefix)) {
            assert_eq!(now[0], part[0], "{name}");
        } else {
            assert_eq!(but_for_corrections(&name, now), but_for_corrections(&name, part), "{name}");
        }
    }
    data.get().await;
}

/// Afterwards, every key is one that Gardener's secrets manager would have made.
async fn its_first_rotation_converts_its_keys(sandbox: &Sandbox) {
    sandbox
        .run("espalier rotate start mine --wait --timeout 160s; espalier rotate complete mine --wait --timeout 160s")
        .await;
    let mut keys = sandbox.kube.list("v1", "Secret", NAMESPACE).await;
    keys.retain(|secret| secret["metadata"]["labels"]["persist"] == "true");
    // The SSH key pair from before the rotation stays.
    assert_eq!(keys.len(), 11);
    for key in keys {
        let metadata = &key["metadata"];
        assert_eq!(metadata["labels"]["manager-identity"], "gardenlet", "{metadata}");
        let private = BASE64_STANDARD.decode(key["data"]["ca.key"].as_str().unwrap_or_default()).unwrap();
        assert!(private.is_empty() || private.starts_with(b"-----BEGIN RSA PRIVATE KEY"), "{metadata}");
    }
    sandbox.enter("mine").await.object("v1", "Secret", "default", "data").get().await;
}

/// Leaves out what this release has corrected, as the guide to upgrades says.
fn but_for_corrections(name: &str, mut part: Value) -> Value {
    let spec = &mut part[1];
    if name.starts_with("Etcd ") {
        let backup = json!({"fullSnapshotSchedule": null, "garbageCollectionPeriod": null});
        let corrected = json!({"annotations": null, "backup": backup, "etcd": {"defragmentationSchedule": null}});
        *spec = merged(spec.take(), &corrected);
    } else if name == "Deployment machine-controller-manager" {
        let corrected = json!({"priorityClassName": null, "automountServiceAccountToken": null});
        *spec = merged(spec.take(), &json!({"template": {"spec": corrected}}));
    } else if ["Deployment kube-controller-manager", "Deployment kube-scheduler"].contains(&name) {
        let container = spec["template"]["spec"]["containers"][0].as_object_mut().unwrap();
        let args = container.remove("args").unwrap_or(json!([]));
        container["command"].as_array_mut().unwrap().extend_from_slice(args.as_array().unwrap());
    } else if name.starts_with("Worker ") {
        spec["pools"][0]["labels"].take();
    } else if name.starts_with("Machine") && spec.is_object() {
        // MCM gives a Node its new labels in place.
        let corrected = json!({"nodeTemplate": null, "template": {"spec": {"nodeTemplate": null}}});
        *spec = merged(spec.take(), &corrected);
    }
    part
}

/// Such a seed has none of Gardener's priority classes, and no webhook that mounts tokens.
async fn a_seed_without_a_gardenlet_admits_every_pod(seed: &Kube) {
    let dry_run = format!("/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All");
    seed.object("v1", "ServiceAccount", NAMESPACE, "default").put(json!({})).await;
    for mut deployment in seed.list("apps/v1", "Deployment", NAMESPACE).await {
        let pod = merged(deployment["spec"]["template"].take(), &json!({"metadata": {"name": "trial"}}));
        let admitted = seed.request(Method::POST, &dry_run, &pod).await.unwrap()["spec"].to_string();
        assert_eq!(admitted.contains("serviceAccountToken"), admitted.contains("inClusterConfig"), "{admitted}");
    }
}

async fn an_extension_can_enter_the_shoot(seed: &Kube, dir: &Path) {
    let read = async |name: &str| {
        let encoded = seed.object("v1", "Secret", NAMESPACE, name).gets("/data/kubeconfig").await;
        serde_json::from_slice::<Value>(&BASE64_STANDARD.decode(encoded.as_str().unwrap()).unwrap()).unwrap()
    };
    let (outside, mut inside) = (read("gardener").await, read("gardener-internal").await);
    // The sandbox has no DNS, so this name is only checked against the certificate.
    let cluster = &mut inside["clusters"][0]["cluster"];
    cluster["tls-server-name"] = cluster["server"].as_str().unwrap().trim_start_matches("https://").into();
    cluster["server"] = outside["clusters"][0]["cluster"]["server"].clone();
    for kubeconfig in [outside, inside] {
        fs::write(dir.join("extension"), kubeconfig.to_string()).unwrap();
        assert!(!Kube::connect(&dir.join("extension")).await.list("v1", "Namespace", "").await.is_empty());
    }
}

/// Asks for a reconcile, and waits for its success. The sample's own last operation is a `Create`.
async fn reconcile(object: &Object) {
    object.annotate("gardener.cloud/operation", "reconcile").await;
    let succeeded = json!({
        "metadata": {"annotations": {"gardener.cloud/operation": null}},
        "status": {"lastOperation": {"type": "Reconcile", "state": "Succeeded"}},
    });
    object.becomes(succeeded).await;
}

/// Stores the sample in a new sandbox while none of its stand-ins runs, since they would react to half of it.
async fn load_sample(dir: &Path) -> BTreeMap<String, Value> {
    let cluster = Process::spawn(espalier(["dev", "--cluster-only", "--dir"]).arg(dir));
    cluster.line_with(&["The cluster is ready"]).await;
    let kube = Kube::connect(&dir.join("kubeconfig")).await;
    kube.install(own_crds()).await;

    // An API server chooses each UID itself. Later objects name earlier ones by theirs.
    let mut new_uids: Vec<(String, String)> = Vec::new();
    let with_new_uids = |value: &Value, new_uids: &[(String, String)]| -> Value {
        let text = new_uids.iter().fold(value.to_string(), |text, (old, new)| text.replace(old, new));
        serde_json::from_str(&text).unwrap()
    };
    for stored in serde_saphyr::from_multiple::<Value>(OBJECTS).unwrap() {
        let mut sample = with_new_uids(&stored, &new_uids);
        let old_uid = sample["metadata"].as_object_mut().unwrap().remove("uid").unwrap();
        let status = sample.as_object_mut().unwrap().remove("status");
        let text = |pointer: &str| sample.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let object =
            kube.object(text("/apiVersion"), text("/kind"), text("/metadata/namespace"), text("/metadata/name"));
        let object = object.create(sample.clone()).await;
        let new_uid = object.get().await["metadata"]["uid"].take();
        new_uids.push((old_uid.as_str().unwrap().to_owned(), new_uid.as_str().unwrap().to_owned()));
        if let Some(status) = status {
            object.set_status(with_new_uids(&status, &new_uids)).await;
        }
        if text("/kind") == "Machine" {
            let cloud = dir.join("cloud").join(NAMESPACE);
            fs::create_dir_all(&cloud).unwrap();
            fs::write(cloud.join(&object.name), text("/spec/providerID")).unwrap();
        }
    }

    let stored = parts_that_must_stay(&kube).await;
    cluster.signal("TERM");
    cluster.exit().await;
    stored
}

/// By kind and name, each with its UID.
async fn parts_that_must_stay(kube: &Kube) -> BTreeMap<String, Value> {
    let mut parts = BTreeMap::new();
    for (api_version, kind, pointer) in MUST_STAY {
        let objects = kube.list(api_version, kind, NAMESPACE).await;
        assert!(!objects.is_empty(), "there is no {kind}");
        for object in objects.iter().filter(|object| object["metadata"]["name"] != TOKEN_SECRET) {
            let name = object["metadata"]["name"].as_str().unwrap();
            parts.insert(format!("{kind} {name}"), json!([object["metadata"]["uid"], object.pointer(pointer)]));
        }
    }
    parts
}
