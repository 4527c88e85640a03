//! The objects of a landscape, which Gardener's API server accepts.

use std::time::Duration;

use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    rig::Rig,
    support::{CORE, Garden, Kube, Object, ago, condition, merged},
};

pub const OLD_VERSION: &str = "1.33.4";
pub const NEW_VERSION: &str = "1.33.6";
const SHOOTS_PER_PROJECT: usize = 100;
/// The label `team` of Shoot `index` is `team-` and the rest of `index` by this.
pub const TEAMS: usize = 20;
const ZONES: [&str; 3] = ["north-1a", "north-1b", "north-1c"];
const CONCURRENCY: usize = 8;

#[derive(Clone, Copy, clap::Args)]
pub struct Size {
    /// A project has 100
    #[arg(long, default_value_t = 1000)]
    pub shoots: usize,
    #[arg(long, default_value_t = 5)]
    pub seeds: usize,
}

impl Size {
    pub fn projects(self) -> usize {
        self.shoots.div_ceil(SHOOTS_PER_PROJECT)
    }

    /// Neighbours are in different projects.
    pub fn key(self, index: usize) -> (String, String) {
        (format!("garden-p{}", index % self.projects()), format!("s{index}"))
    }

    pub fn shoot(self, kube: &Kube, index: usize) -> Object {
        let (namespace, name) = self.key(index);
        kube.object(CORE, "Shoot", &namespace, &name)
    }
}

pub async fn create(rig: &Rig, size: Size) {
    let kube = &rig.kube;
    if size.shoot(kube, size.shoots - 1).try_get().await.is_some() {
        return;
    }
    eprintln!("Creating {} Shoots", size.shoots);
    for name in ["garden", "gardener-system-seed-lease"] {
        kube.object("v1", "Namespace", "", name).put(json!({})).await;
    }
    kube.object("v1", "Secret", "garden", "dns").create(json!({})).await;
    kube.object(CORE, "CloudProfile", "", "demo").create(profile()).await;
    let chart = json!({"helm": {"rawChart": "Y2hhcnQ="}});
    for (name, r#type, kinds) in [
        ("provider", "demo", "Infrastructure ControlPlane Worker DNSRecord BackupBucket BackupEntry"),
        ("network", "calico", "Network"),
        ("os", "linux", "OperatingSystemConfig"),
        ("unused", "certificates", "Extension"),
    ] {
        kube.object("core.gardener.cloud/v1", "ControllerDeployment", "", name).create(chart.clone()).await;
        let resources: Value = kinds.split(' ').map(|kind| json!({"kind": kind, "type": r#type})).collect();
        let spec = json!({"resources": resources, "deployment": {"deploymentRefs": [{"name": name}]}});
        kube.object(CORE, "ControllerRegistration", "", name).create(json!({"spec": spec})).await;
    }
    for index in 0..size.seeds {
        kube.object(CORE, "Seed", "", &format!("seed-{index}")).create(seed()).await;
    }
    stream::iter(0..size.projects()).for_each_concurrent(CONCURRENCY, |index| add_project(kube, index)).await;
    stream::iter(0..size.shoots).for_each_concurrent(CONCURRENCY, |index| add_shoot(kube, size, index)).await;
}

/// As gardenlets would.
pub async fn renew_leases(kube: &Kube, size: Size) {
    loop {
        for name in (0..size.seeds).map(|index| format!("seed-{index}")) {
            let spec = json!({"holderIdentity": name, "renewTime": format!("{:.6}", Timestamp::now())});
            kube.object("coordination.k8s.io/v1", "Lease", "gardener-system-seed-lease", &name)
                .put(json!({"spec": spec}))
                .await;
        }
        tokio::time::sleep(Duration::from_secs(10)).await;
    }
}

fn profile() -> Value {
    let image =
        |version: &str| json!({"version": version, "architectures": ["amd64"], "cri": [{"name": "containerd"}]});
    json!({"spec": {
        "type": "demo",
        "regions": [{"name": "north-1", "zones": ZONES.map(|name| json!({"name": name}))}],
        "machineTypes": [{"name": "large", "cpu": "8", "gpu": "0", "memory": "32Gi"}],
        "volumeTypes": [{"name": "standard", "class": "standard"}],
        "machineImages": [{"name": "linux", "versions": [image("1.3.0"), image("1.2.0")]}],
        "kubernetes": {"versions": [{"version": NEW_VERSION, "classification": "supported"}, {"version": OLD_VERSION, "classification": "deprecated"}]},
    }})
}

fn seed() -> Value {
    let credentials = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "garden", "name": "dns"});
    json!({
        "spec": {
            "provider": {"type": "demo", "region": "north-1", "zones": ZONES},
            "dns": {
                "provider": {"type": "demo", "credentialsRef": credentials},
                "internal": {"type": "demo", "domain": "internal.example.com", "credentialsRef": credentials},
            },
            "ingress": {"domain": "ingress.example.com", "controller": {"kind": "nginx"}},
            "networks": {"nodes": "10.240.0.0/16", "pods": "10.241.128.0/17", "services": "10.241.0.0/17"},
        },
        "status": {"gardener": gardenlet(), "kubernetesVersion": "v1.33.6", "conditions": [condition("GardenletReady", "True")]},
    })
}

fn gardenlet() -> Value {
    json!({"id": "0".repeat(64), "name": "gardenlet", "version": "v1.149.3"})
}

async fn add_project(kube: &Kube, index: usize) {
    let (name, namespace) = (format!("p{index}"), format!("garden-p{index}"));
    let labels = json!({"gardener.cloud/role": "project", "project.gardener.cloud/name": name});
    kube.object("v1", "Namespace", "", &namespace).create(json!({"metadata": {"labels": labels}})).await;
    let user = |number: usize| json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": format!("user-{index}-{number}")});
    let members =
        [(1, "admin"), (2, "admin"), (3, "viewer")].map(|(number, role)| merged(user(number), &json!({"role": role})));
    kube.object(CORE, "Project", "", &name)
        .create(json!({"spec": {"namespace": namespace, "owner": user(0), "members": members}}))
        .await;
    add_binding(kube, &namespace, "cloud").await;
}

pub async fn add_binding(kube: &Kube, namespace: &str, name: &str) -> [Object; 2] {
    let secret = kube.object("v1", "Secret", namespace, name).create(json!({"stringData": {"key": "private"}})).await;
    let binding = json!({"secretRef": {"namespace": namespace, "name": name}, "provider": {"type": "demo"}});
    [kube.object(CORE, "SecretBinding", namespace, name).create(binding).await, secret]
}

/// Neither its maintenance nor its hibernation is due for hours.
pub async fn add_shoot(kube: &Kube, size: Size, index: usize) {
    let ((namespace, name), seed) = (size.key(index), format!("seed-{}", index % size.seeds));
    let pool = |name: &str| {
        json!({
            "name": name, "minimum": 3, "maximum": 12, "maxSurge": 1, "maxUnavailable": 0, "zones": ZONES, "labels": {"pool": name},
            "cri": {"name": "containerd"}, "volume": {"size": "50Gi", "type": "standard"},
            "machine": {"type": "large", "image": {"name": "linux", "version": "1.2.0"}},
        })
    };
    let daily = |hours: i64| ago(-60 * hours).strftime("0 %-H * * *").to_string();
    let config = |kind: &str| json!({"apiVersion": "demo.provider.extensions.gardener.cloud/v1alpha1", "kind": kind});
    let networks = json!({"networks": {"vpc": {"cidr": "10.250.0.0/16"}, "zones": ZONES.map(|name| json!({"name": name, "workers": "10.250.0.0/19"}))}});
    let spec = json!({
        "cloudProfile": {"kind": "CloudProfile", "name": "demo"}, "secretBindingName": "cloud", "seedName": seed, "region": "north-1", "purpose": "development",
        "kubernetes": {"version": OLD_VERSION},
        "dns": {"providers": [{"type": "unmanaged", "primary": true}]},
        "networking": {"type": "calico", "nodes": "10.250.0.0/16", "pods": "100.96.0.0/11", "services": "100.64.0.0/13"},
        "hibernation": {"enabled": false, "schedules": [{"start": daily(10), "end": daily(20), "location": "Europe/Berlin"}]},
        "maintenance": {"timeWindow": Garden::window(12), "autoUpdate": {"kubernetesVersion": true, "machineImageVersion": true}},
        "provider": {
            "type": "demo", "workers": (["system", "general", "batch"].map(pool)), "controlPlaneConfig": config("ControlPlaneConfig"),
            "infrastructureConfig": merged(config("InfrastructureConfig"), &networks),
        },
    });
    let healthy = |types: &str| -> Value {
        let message = json!({"message": "All components of this kind are healthy."});
        types.split(' ').map(|r#type| merged(condition(r#type, "True"), &message)).collect()
    };
    let id = format!("shoot--{}--{name}", namespace.trim_start_matches("garden-"));
    let status = json!({
        "seedName": seed, "technicalID": id, "gardener": gardenlet(), "observedGeneration": 1, "hibernated": false,
        "advertisedAddresses": (["external", "internal"].map(|it| json!({"name": it, "url": format!("https://api.{id}.{it}.example.com")}))),
        "conditions": healthy("APIServerAvailable ControlPlaneHealthy ObservabilityComponentsHealthy EveryNodeReady SystemComponentsHealthy"),
        "constraints": healthy("HibernationPossible MaintenancePreconditionsSatisfied"),
        "lastOperation": {"type": "Reconcile", "state": "Succeeded", "progress": 100, "description": "Reconciled.", "lastUpdateTime": ago(0)},
    });
    let labels = json!({"team": format!("team-{}", index % TEAMS), "shoot.gardener.cloud/status": "healthy"});
    size.shoot(kube, index).create(json!({"metadata": {"labels": labels}, "spec": spec, "status": status})).await;
}

/// One without workers, status or seed.
pub async fn add_small_shoot(kube: &Kube, size: Size, index: usize) -> Object {
    let spec = json!({
        "cloudProfile": {"kind": "CloudProfile", "name": "demo"}, "region": "north-1", "provider": {"type": "demo"}, "kubernetes": {"version": NEW_VERSION},
        "maintenance": {"timeWindow": Garden::window(12)},
    });
    kube.object(CORE, "Shoot", &size.key(index).0, &format!("w{index}")).create(json!({"spec": spec})).await
}
