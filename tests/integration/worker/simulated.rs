//! Controller `worker` with the sandbox's stand-ins for MCM and its cloud. The tests play the gardenlet.

use std::{collections::BTreeMap, fs, path::Path, sync::LazyLock};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{MACHINE, OPERATION, Plane, in_state, pool};
use crate::support::{Cluster, Fleet, Protocol, Proxy, assert_includes, eventually, merged, scratch_dir};

const FAIL: &str = "espalier.dev/simulate-failure";
const STALL: &str = "espalier.dev/simulate-stall";

/// The first is the garden too.
struct Seeds {
    clusters: [Cluster; 2],
    cloud: TempDir,
}

impl Seeds {
    async fn start() -> Self {
        let cloud = scratch_dir();
        let (first, second) = tokio::join!(Cluster::with_cloud(cloud.path()), Cluster::with_cloud(cloud.path()));
        Self { clusters: [first, second], cloud }
    }

    /// The provider IDs of a control plane's VMs, by Machine.
    fn vms(&self, plane: &Plane) -> BTreeMap<String, String> {
        let read = |path: &Path| (path.file_name().unwrap().display().to_string(), fs::read_to_string(path).unwrap());
        let files = fs::read_dir(self.cloud.path().join(&plane.namespace));
        files.into_iter().flatten().map(|file| read(&file.unwrap().path())).collect()
    }
}

impl Plane {
    async fn set_cloud(&self, annotation: &str, value: Option<&str>) {
        self.kube.object("v1", "Namespace", "", &self.namespace).annotate(annotation, value).await;
    }
}

#[tokio::test]
async fn with_machines_that_boot_and_drain() {
    let seeds = Seeds::start().await;
    tokio::join!(
        a_whole_life_ends_the_same_though_espalier_dies_after_every_write(&seeds),
        a_stalled_rollout_shows_its_count_and_the_clouds_own_message(&seeds),
        a_move_in_mid_rollout_or_asleep_loses_nothing(&seeds),
        mcm_stays_down_until_the_machines_are_back_and_the_old_seed_stops_acting(&seeds),
        an_abandoned_restore_is_deleted_with_its_vms(&seeds),
    );
}

fn next_image() -> &'static Value {
    static PATCH: LazyLock<Value> =
        LazyLock::new(|| json!({"machineImage": {"version": "2"}, "nodeAgentSecretName": "next"}));
    &PATCH
}

async fn a_whole_life_ends_the_same_though_espalier_dies_after_every_write(seeds: &Seeds) {
    let fleet = Fleet::on(&seeds.clusters[0]).await;
    let proxies = [Proxy::start(&fleet.kube).await, Proxy::start(&seeds.clusters[1].kube().await).await];
    let [first, second] = proxies.each_ref().map(|proxy| proxy.kubeconfig().display().to_string());
    let (first, second) = (format!("{}={first}", fleet.id), format!("next={second}"));
    let args = ["--controllers", "worker", "--worker-type", &fleet.id, "--seed", &first, "--seed", &second];
    let deaths = async {
        loop {
            let faults = proxies.each_ref().map(Proxy::fail_after_one_write);
            let server = fleet.spawn(&args).await;
            tokio::select! { () = faults[0].reached() => {}, () = faults[1].reached() => {} }
            drop(server);
            for fault in faults {
                fault.lift();
            }
        }
    };
    let life = async {
        let mut shoot = fleet.shoot("a", json!({})).await;
        let old = Plane::new(&fleet, &shoot, json!({})).await;
        old.worker.becomes(in_state("Create", "Succeeded")).await;
        let created = seeds.vms(&old);
        assert_eq!((created.len(), &old.provider_ids().await), (3, &created));

        let larger = json!({"minimum": 4});
        old.reconciled(Some(&[pool("a", &larger)])).await;
        let scaled = seeds.vms(&old);
        assert!(scaled.len() == 4 && created.iter().all(|(name, id)| scaled[name] == *id));

        old.reconciled(Some(&[pool("a", &merged(larger, next_image()))])).await;
        let rolled = seeds.vms(&old);
        assert!(rolled.len() == 4 && rolled.values().all(|id| scaled.values().all(|earlier| earlier != id)));
        old.object("MachineClass", "a-z1-25e07").disappears().await;

        old.set_hibernation(true).await;
        old.reconciled(None).await;
        assert_eq!((seeds.vms(&old).len(), old.mcm.gets("/spec/replicas").await), (0, 0.into()));
        old.set_hibernation(false).await;
        old.mcm.patch(json!({"spec": {"replicas": 1}})).await;
        old.reconciled(None).await;
        let woken = seeds.vms(&old);
        assert_eq!(woken.len(), 4);

        let new = old.move_to(&seeds.clusters[1], &fleet, &mut shoot).await;
        new.worker.annotate(OPERATION, "restore").await;
        let taken_up = json!({"metadata": {"annotations": {OPERATION: null}}});
        new.worker.becomes(merged(in_state("Restore", "Succeeded"), &taken_up)).await;
        assert_eq!([seeds.vms(&new), new.provider_ids().await], [woken.clone(), woken]);

        new.worker.delete().await;
        new.worker.disappears().await;
        assert_eq!(seeds.vms(&new), BTreeMap::new());
        for kind in ["MachineClass", "MachineDeployment", "MachineSet", "Machine"] {
            assert_eq!(new.kube.list(MACHINE, kind, &new.namespace).await, [Value::Null; 0]);
        }
    };
    tokio::select! { () = deaths => {}, () = life => {} }
}

/// Scenario: the real machine error is out of reach.
async fn a_stalled_rollout_shows_its_count_and_the_clouds_own_message(seeds: &Seeds) {
    let fleet = Fleet::on(&seeds.clusters[0]).await;
    let (shoot, large) =
        (fleet.shoot("a", json!({})).await, json!({"minimum": 18, "maximum": 18, "maxSurge": 5, "zones": ["a"]}));
    let plane = Plane::new(&fleet, &shoot, json!({"spec": {"pools": [pool("a", &large)]}})).await;
    let server = fleet.serve(&super::RUN).await;
    let api = server.api(Protocol::Grpc);
    plane.worker.becomes(in_state("Create", "Succeeded")).await;
    let before = seeds.vms(&plane);

    plane.set_cloud(STALL, Some("true")).await;
    plane.request(Some(&[pool("a", &merged(large, next_image()))])).await;
    let rolling = json!({"progress": "rolling, 5/18", "availableReplicas": 18});
    api.shows("GetWorkerState", shoot.key.clone(), json!({"machineDeployments": [rolling]})).await;
    let name = plane.provider_ids().await.into_keys().find(|name| !before.contains_key(name)).unwrap();
    let machine = plane.kube.object(MACHINE, "Machine", &plane.namespace, &name);
    machine.annotate(FAIL, "PermissionDenied: 403 the key is revoked").await;
    let description = format!("machine {name} has failed: Simulated: 403 the key is revoked");
    let error = json!({"description": description, "codes": ["ERR_INFRA_UNAUTHORIZED"]});
    plane.worker.becomes(json!({"status": {"lastError": error}})).await;
    let expected = json!({"failingMachines": 1, "machineDeployments": [rolling]});
    assert!(
        api.shows("GetWorkerState", shoot.key.clone(), expected).await.to_string().contains("403 the key is revoked")
    );

    // MCM's code says nothing here, so the provider reads the text.
    machine.annotate(FAIL, "Internal: QUOTA_EXCEEDED: no more CPUs").await;
    plane.worker.becomes(json!({"status": {"lastError": {"codes": ["ERR_INFRA_QUOTA_EXCEEDED"]}}})).await;

    // Bad credentials do not block a hibernation silently.
    machine.annotate(FAIL, Value::Null).await;
    plane.set_cloud(FAIL, Some("Unauthenticated: 401 no such key")).await;
    plane.set_hibernation(true).await;
    plane.request(None).await;
    plane.worker.becomes(json!({"status": {"lastError": {"codes": ["ERR_INFRA_UNAUTHENTICATED"]}}})).await;
    assert_eq!(plane.mcm.gets("/spec/replicas").await, 1);
}

/// Scenario: a restore mishandles many machines, or none.
async fn a_move_in_mid_rollout_or_asleep_loses_nothing(seeds: &Seeds) {
    let fleet = Fleet::on(&seeds.clusters[0]).await;
    let next = format!("next={}", seeds.clusters[1].kubeconfig().display());
    let _server = fleet.serve(&["--controllers", "worker", "--seed", &next]).await;
    let asleep = json!({"spec": {"hibernation": {"enabled": true}}, "status": {"hibernated": true}});
    for (name, patch, machines) in [("asleep", asleep, 0), ("rolling", json!({}), 3)] {
        let mut shoot = fleet.shoot(name, patch).await;
        let old = Plane::new(&fleet, &shoot, json!({})).await;
        old.worker.becomes(in_state("Create", "Succeeded")).await;
        old.set_cloud(STALL, Some("true")).await;
        old.request(Some(&[pool("a", &merged(json!({"maxSurge": 2}), next_image()))])).await;
        let surged = machines + machines.min(2);
        eventually(async || {
            let ids = old.provider_ids().await;
            (ids.len() == surged && ids == seeds.vms(&old)).then_some(()).ok_or(format!("{surged} VMs in {ids:?}"))
        })
        .await;

        let new = old.move_to(&seeds.clusters[1], &fleet, &mut shoot).await;
        // Our own machines need no adoption, though the pool has changed again.
        new.worker.patch(json!({"spec": {"pools": [pool("a", &json!({"nodeAgentSecretName": "third"}))]}})).await;
        new.worker.annotate(OPERATION, "restore").await;
        new.worker.becomes(in_state("Restore", "Succeeded")).await;
        assert_eq!((seeds.vms(&new).len(), new.provider_ids().await), (machines, seeds.vms(&new)));
        assert_eq!(new.mcm.gets("/spec/replicas").await, machines.min(1));
        new.object("MachineClass", "a-z1-25e07").disappears().await;
    }
}

/// Scenarios: MCM starts too early in a restore; MCM destroys VMs when it cannot see its API server.
async fn mcm_stays_down_until_the_machines_are_back_and_the_old_seed_stops_acting(seeds: &Seeds) {
    let fleet = Fleet::on(&seeds.clusters[0]).await;
    let (mut shoot, next) = (fleet.shoot("a", json!({})).await, Proxy::start(&seeds.clusters[1].kube().await).await);
    let old = Plane::new(&fleet, &shoot, json!({})).await;
    let server = fleet.serve(&super::RUN).await;
    old.worker.becomes(in_state("Create", "Succeeded")).await;
    let (vms, on_old_seed) = (seeds.vms(&old), shoot.seed.clone());
    let new = old.move_to(&seeds.clusters[1], &fleet, &mut shoot).await;
    drop(server);
    shoot.seed = on_old_seed;
    let (left_behind, saved) = (shoot.mcm(0).await, shoot.state.version().await);

    let (outage, seed) = (next.fail("/machine", 503), format!("next={}", next.kubeconfig().display()));
    let flags =
        ["--controllers", "mcm,worker,shoot-state", "--worker-type", &fleet.id, "--seed", &fleet.id, "--seed", &seed];
    let server = fleet.spawn(&flags).await;
    outage.reached().await;
    server.concludes("worker", "a", "no operation").await;
    assert_eq!((next.writes(), shoot.state.version().await), (Vec::new(), saved));
    outage.lift();
    server.has_said("mcm", "a", "Left machine-controller-manager at 0").await;

    // A deployment that is left from an earlier stay says nothing about the machines.
    let left = old.object("MachineDeployment", "a-z1").get().await["spec"].take();
    new.object("MachineDeployment", "a-z1").create(json!({"spec": merged(left, &json!({"replicas": 0}))})).await;
    new.worker.annotate(OPERATION, "restore").await;
    new.worker.becomes(in_state("Restore", "Succeeded")).await;
    assert_eq!([&seeds.vms(&new), &new.provider_ids().await], [&vms; 2]);
    assert_eq!([new.mcm.gets("/spec/replicas").await, left_behind.gets("/spec/replicas").await], [1, 0]);
    assert_includes(&new.machines().await[0], &json!({"metadata": {"labels": {"espalier.dev/simulated": "true"}}}));

    // What all this guards against: an MCM that runs where the Machines are not.
    drop(server);
    for machine in vms.keys().map(|name| old.kube.object(MACHINE, "Machine", &old.namespace, name)) {
        machine.patch(json!({"metadata": {"finalizers": null}})).await;
        machine.delete().await;
    }
    new.mcm.delete().await;
    left_behind.patch(json!({"spec": {"replicas": 1}})).await;
    let dir = seeds.cloud.path().join(&old.namespace);
    eventually(async || vms.keys().find(|name| dir.join(name).exists()).map_or(Ok(()), |vm| Err(vm.clone()))).await;
}

async fn an_abandoned_restore_is_deleted_with_its_vms(seeds: &Seeds) {
    let fleet = Fleet::on(&seeds.clusters[0]).await;
    let (mut shoot, next) = (fleet.shoot("a", json!({})).await, Proxy::start(&seeds.clusters[1].kube().await).await);
    let old = Plane::new(&fleet, &shoot, json!({})).await;
    let seed = format!("next={}", next.kubeconfig().display());
    let _server = fleet.serve(&["--controllers", "worker", "--seed", &seed]).await;
    old.worker.becomes(in_state("Create", "Succeeded")).await;
    let new = old.move_to(&seeds.clusters[1], &fleet, &mut shoot).await;
    let fault = next.fail(&format!("POST /apis/{MACHINE}/namespaces/{}/machinedeployments", new.namespace), 500);
    new.worker.annotate(OPERATION, "restore").await;
    fault.reached().await;

    new.worker.delete().await;
    new.worker.becomes(in_state("Delete", "Processing")).await;
    assert_eq!((new.machines().await.len(), seeds.vms(&new).len()), (3, 3));
    new.mcm.patch(json!({"spec": {"replicas": 1}})).await;
    new.worker.disappears().await;
    assert_eq!(seeds.vms(&new), BTreeMap::new());
}
