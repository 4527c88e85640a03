//! Controller `shoot` beside the real etcd-druid. No Pod runs, so the test reports the StatefulSets as ready.

use std::fs;

use serde_json::{Value, json};

use crate::support::{
    CORE, Cluster, Fleet, Kube, Object, Process, eventually, includes, own_crds,
    peers::{self, free_ports, offline},
    program,
};

const DRUID: &str = "druid.gardener.cloud/v1alpha1";

async fn seed_with_druid() -> (Cluster, Process) {
    let cluster = Cluster::bare().await;
    let files = fs::read_dir(peers::path("druid/crds")).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap());
    let druids: Vec<Value> = files.map(|text| serde_saphyr::from_slice(&text).unwrap()).collect();
    let ours = own_crds().into_iter().filter(|crd| crd["spec"]["group"] != "druid.gardener.cloud");
    let kube = cluster.kube().await;
    kube.install(ours.chain(druids)).await;
    kube.object("v1", "Namespace", "", "gardener-system-seed-lease").create(json!({})).await;

    let [port] = free_ports();
    let mut druid = program(&peers::path("etcd-druid"));
    druid.args(["--metrics-bind-address=127.0.0.1", &format!("--metrics-port={port}")]);
    let druid = Process::spawn(druid.env("KUBECONFIG", cluster.kubeconfig()));
    (cluster, druid)
}

async fn create_shoot(fleet: &Fleet) -> Object {
    for (kind, spec) in [
        ("Seed", json!({"provider": {"type": fleet.id, "region": "north"}})),
        ("Project", json!({"namespace": fleet.namespace})),
        ("CloudProfile", json!({"type": fleet.id})),
    ] {
        fleet.kube.object(CORE, kind, "", &fleet.id).create(json!({"spec": spec})).await;
    }
    let spec = json!({
        "seedName": fleet.id, "region": "north", "cloudProfile": {"name": fleet.id}, "provider": {"type": fleet.id},
        "kubernetes": {"version": "1.34.3"}, "controlPlane": {"highAvailability": {"failureTolerance": {"type": "zone"}}},
    });
    fleet.kube.object(CORE, "Shoot", &fleet.namespace, "a").create(json!({"spec": spec})).await
}

/// Keeps reporting each StatefulSet as rolled out, and its members as their sidecars would, until `is_done`.
async fn run_members_until(seed: &Kube, sets: &[Object], is_done: impl AsyncFn() -> Result<(), String>) {
    eventually(async || {
        for set in sets {
            let Some(live) = set.try_get().await else { continue };
            let count = &live["spec"]["replicas"];
            let status = json!({
                "observedGeneration": live["metadata"]["generation"], "currentRevision": "a", "updateRevision": "a",
                "replicas": count, "currentReplicas": count, "updatedReplicas": count, "readyReplicas": count,
            });
            set.set_status(status).await;
            for member in 0..3 {
                let (namespace, name) =
                    (live["metadata"]["namespace"].as_str().unwrap(), format!("{}-{member}", set.name));
                let lease = seed.object("coordination.k8s.io/v1", "Lease", namespace, &name);
                lease.annotate("member.etcd.gardener.cloud/tls-enabled", "true").await;
            }
        }
        is_done().await
    })
    .await;
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn it_spreads_our_etcds_and_brings_them_up_to_date_in_each_attempt() {
    offline::run(async || {
        let (cluster, _druid) = seed_with_druid().await;
        let fleet = Fleet::on(&cluster).await;
        let shoot = create_shoot(&fleet).await;
        let _server = fleet.serve(&["--controllers", "shoot"]).await;
        let namespace = format!("shoot--{}--a", fleet.id);
        let object = |api_version, kind, name| fleet.kube.object(api_version, kind, &namespace, name);
        let load_balancer = object("v1", "Service", "kube-apiserver");
        load_balancer.gets("/spec").await;
        load_balancer.set_status(json!({"loadBalancer": {"ingress": [{"ip": "127.0.0.1"}]}})).await;

        let sets = ["etcd-main", "etcd-events"].map(|name| object("apps/v1", "StatefulSet", name));
        let api_server = object("apps/v1", "Deployment", "kube-apiserver");
        run_members_until(&fleet.kube, &sets, async || {
            api_server.try_get().await.map(drop).ok_or("an API server".into())
        })
        .await;
        for set in &sets {
            let pod = set.gets("/spec/template").await;
            let constraints = pod["spec"]["topologySpreadConstraints"].as_array().unwrap();
            let selects_its_pods =
                |it: &Value| includes(&pod["metadata"]["labels"], &it["labelSelector"]["matchLabels"]);
            assert!(constraints.len() == 2 && constraints.iter().all(selects_its_pods), "{pod}");
        }
        let main = &sets[0];
        let mut containers = main.gets("/spec/template/spec/containers").await;
        let schedule = object(DRUID, "Etcd", "etcd-main").gets("/spec/etcd/defragmentationSchedule").await;
        assert!(containers.to_string().contains(&format!("--defragmentation-schedule={}", schedule.as_str().unwrap())));

        // As after an upgrade of etcd-druid, the members have an earlier image and the Etcd's spec stays the same.
        let latest = std::mem::replace(&mut containers[0]["image"], "earlier".into());
        main.patch(json!({"spec": {"template": {"spec": {"containers": containers}}}})).await;
        shoot.patch(json!({"spec": {"purpose": "testing"}})).await;
        let is_updated = async || {
            let image = main.gets("/spec/template/spec/containers/0/image").await;
            (image == latest).then_some(()).ok_or(format!("{latest}, not {image}"))
        };
        run_members_until(&fleet.kube, &sets, is_updated).await;
    })
    .await;
}
