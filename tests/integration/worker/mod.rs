//! Controller `worker`.

mod aws;
mod by_hand;
mod library;
mod peers;
mod settings;
mod simulated;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{Cluster, Fleet, Kube, Object, Protocol, fleet::TestShoot, merged, operation};

const MACHINE: &str = "machine.sapcloud.io/v1alpha1";
const EXTENSIONS: &str = "extensions.gardener.cloud/v1alpha1";
const OPERATION: &str = "gardener.cloud/operation";
const RUN: [&str; 2] = ["--controllers", "worker"];

/// A control plane with what a Worker needs.
struct Plane {
    kube: Kube,
    namespace: String,
    cluster: Object,
    worker: Object,
    mcm: Object,
}

fn pool(name: &str, patch: &Value) -> Value {
    let pool = json!({
        "name": name, "minimum": 3, "maximum": 5, "maxSurge": 1, "maxUnavailable": 0, "zones": ["a", "b"],
        "machineType": "small", "machineImage": {"name": "os", "version": "1"}, "labels": {"team": "a"},
        "nodeAgentSecretName": "gardener-node-agent-a-0123456789abcdef", "userDataSecretRef": {"name": "user-data", "key": "data"},
    });
    merged(pool, patch)
}

fn in_state(r#type: &str, state: &str) -> Value {
    json!({"status": {"lastOperation": {"type": r#type, "state": state}}})
}

impl Plane {
    async fn new(fleet: &Fleet, shoot: &TestShoot, worker: Value) -> Self {
        Self::with_mcm(fleet, shoot, worker, 1).await
    }

    async fn with_mcm(fleet: &Fleet, shoot: &TestShoot, worker: Value, replicas: i32) -> Self {
        shoot.add("v1", "Secret", "user-data", json!({"stringData": {"data": "private"}})).await;
        shoot
            .add(
                "v1",
                "Secret",
                "cloudprovider",
                json!({"stringData": {"accessKeyID": "none", "secretAccessKey": "none"}}),
            )
            .await;
        let snapshot = merged(shoot.shoot.get().await, &json!({"metadata": {"managedFields": null}}));
        let cluster = json!({"spec": {"shoot": snapshot, "seed": {}, "cloudProfile": {}}});
        let spec = json!({"type": fleet.id, "region": "north", "secretRef": {"name": "cloudprovider"}, "pools": [pool("a", &json!({}))]});
        Self {
            kube: shoot.seed.clone(),
            namespace: shoot.control_plane.clone(),
            cluster: shoot.seed.object(EXTENSIONS, "Cluster", "", &shoot.control_plane).create(cluster).await,
            mcm: shoot.mcm(replicas).await,
            worker: shoot.add(EXTENSIONS, "Worker", &shoot.shoot.name, merged(json!({"spec": spec}), &worker)).await,
        }
    }

    fn object(&self, kind: &str, suffix: &str) -> Object {
        let api_version = if kind == "Secret" { "v1" } else { MACHINE };
        self.kube.object(api_version, kind, &self.namespace, &format!("{}-{suffix}", self.namespace))
    }

    async fn request(&self, pools: Option<&[Value]>) {
        let spec = pools.map_or(json!({}), |pools| json!({"pools": pools}));
        self.worker.patch(json!({"metadata": {"annotations": {OPERATION: "reconcile"}}, "spec": spec})).await;
        self.worker.becomes(json!({"metadata": {"annotations": {OPERATION: null}}})).await;
    }

    /// Waits until the deployment is as expected, and then reports its machines as ready.
    async fn make_ready(&self, zone: &str, expected: Value) {
        let deployment = self.object("MachineDeployment", zone);
        let live = deployment.becomes(json!({"spec": expected})).await;
        let (spec, replicas) = (&live["spec"], &live["spec"]["replicas"]);
        let set = self.kube.object(
            MACHINE,
            "MachineSet",
            &self.namespace,
            spec["template"]["spec"]["class"]["name"].as_str().unwrap(),
        );
        if set.try_get().await.is_none() {
            let labels = &spec["template"]["metadata"]["labels"];
            set.create(
                json!({"metadata": {"labels": labels, "annotations": live["metadata"]["annotations"]}, "spec": {"replicas": replicas, "template": spec["template"]}}),
            )
            .await;
        }
        let status = json!({
            "observedGeneration": live["metadata"]["generation"], "replicas": replicas, "updatedReplicas": replicas,
            "availableReplicas": replicas, "failedMachines": null, "conditions": [{"type": "Available", "status": "True"}],
        });
        deployment.set_status(status).await;
    }

    async fn settle(&self, r#type: &str, replicas: [u32; 2]) {
        for (zone, replicas) in ["a-z1", "a-z2"].into_iter().zip(replicas) {
            self.make_ready(zone, json!({"replicas": replicas})).await;
        }
        self.worker.becomes(in_state(r#type, "Succeeded")).await;
    }

    async fn add_machine(&self, name: &str) -> Object {
        let class = json!({"kind": "MachineClass", "name": format!("{}-a-z1-25e07", self.namespace)});
        let labels = json!({"name": format!("{}-a-z1", self.namespace), "node": name});
        let machine =
            json!({"metadata": {"labels": labels}, "spec": {"class": class, "providerID": format!("test://{name}")}});
        self.object("Machine", name).create(machine).await
    }

    async fn reconciled(&self, pools: Option<&[Value]>) {
        self.request(pools).await;
        self.worker.becomes(in_state("Reconcile", "Succeeded")).await;
    }

    async fn set_hibernation(&self, enabled: bool) {
        self.cluster.patch(json!({"spec": {"shoot": {"spec": {"hibernation": {"enabled": enabled}}}}})).await;
    }

    async fn machines(&self) -> Vec<Value> {
        self.kube.list(MACHINE, "Machine", &self.namespace).await
    }

    async fn provider_ids(&self) -> BTreeMap<String, String> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        self.machines()
            .await
            .iter()
            .map(|it| (text(&it["metadata"]["name"]), text(&it["spec"]["providerID"])))
            .collect()
    }

    /// Steps 3 to 5 of a migration, up to where the new seed's Worker waits for its state.
    async fn move_to(&self, destination: &Cluster, fleet: &Fleet, shoot: &mut TestShoot) -> Self {
        fleet.serve(&[]).await.api(Protocol::Rest).ok("CreateBackup", shoot.key.clone()).await;
        self.mcm.delete().await;
        self.worker.annotate(OPERATION, "migrate").await;
        let released = json!({"metadata": {"finalizers": null}});
        self.worker.becomes(merged(in_state("Migrate", "Succeeded"), &released)).await;
        shoot.shoot.patch(json!({"spec": {"seedName": "next"}})).await;
        shoot.shoot.set_status(json!({"seedName": "next", "lastOperation": operation("Restore", "Processing")})).await;

        shoot.seed = destination.kube().await;
        shoot.seed.object("v1", "Namespace", "", &shoot.control_plane).create(json!({})).await;
        let spec = self.worker.get().await["spec"].take();
        let waiting = json!({"metadata": {"annotations": {OPERATION: "wait-for-state"}}, "spec": spec});
        Self::with_mcm(fleet, shoot, waiting, 0).await
    }
}
