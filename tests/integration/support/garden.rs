//! A garden to one test. Its controllers act on the whole cluster, so each test borrows one.
//!
//! The objects are ones that Gardener's own API server accepts.

use std::ops::Deref;

use http::Method;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Cluster, Fleet, Kube, Object, Server, cluster::Loan, fleet::TestShoot, merged, operation};

pub const CORE: &str = "core.gardener.cloud/v1beta1";
const SECURITY: &str = "security.gardener.cloud/v1alpha1";
const SEED_MANAGEMENT: &str = "seedmanagement.gardener.cloud/v1alpha1";
/// Every name that these tests choose starts with it.
const PREFIX: &str = "zt";
pub const MANAGER_LEASE: &str = "gardener-controller-manager-leader-election";

pub struct Garden {
    fleet: Fleet,
    pub profile: Object,
    pub project: Object,
    pub registration: Object,
    pub seed: Object,
    pub secret: Object,
    pub binding: Object,
    /// The maintenance window of a Shoot that names no other. It is hours away.
    pub usual_window: Value,
    cluster: &'static Cluster,
    loan: Option<Loan>,
}

impl Deref for Garden {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

impl Garden {
    /// With all that a Shoot needs. The fleet's id is the name of each, and every provider's type.
    pub async fn new() -> Self {
        Self::in_borrowed(Cluster::borrow().await).await
    }

    /// Like [`Self::new`], but never behind Gardener's API server. It is for what that server lacks or refuses.
    pub async fn of_crds() -> Self {
        Self::in_borrowed(Cluster::borrow_crds().await).await
    }

    async fn in_borrowed(loan: Loan) -> Self {
        let mut garden = Self::on(loan.cluster, Self::new_id()).await;
        garden.loan = Some(loan);
        garden
    }

    /// A name for a garden.
    pub fn new_id() -> String {
        format!("{PREFIX}{:05x}", fastrand::u32(..1 << 20))
    }

    /// Like [`Self::new`], in a cluster that the caller has to itself.
    pub async fn on(cluster: &'static Cluster, id: String) -> Self {
        sweep(&cluster.kube().await).await;
        let fleet = Fleet::named(cluster, id).await;

        let (kube, id, namespace) = (&fleet.kube, &fleet.id, &fleet.namespace);
        let labels = json!({"gardener.cloud/role": "project", "project.gardener.cloud/name": id});
        kube.object("v1", "Namespace", "", namespace).patch(json!({"metadata": {"labels": labels}})).await;

        let kinds =
            "ControlPlane Infrastructure Worker Network OperatingSystemConfig DNSRecord BackupBucket BackupEntry";
        let resources: Value = kinds.split(' ').map(|kind| json!({"kind": kind, "type": id})).collect();
        let registration = kube.object(CORE, "ControllerRegistration", "", &format!("{id}-provider"));
        let secret =
            kube.object("v1", "Secret", namespace, "cloud").create(json!({"stringData": {"key": "private"}})).await;
        kube.object("v1", "Secret", "garden", &format!("{id}-dns")).create(json!({})).await;
        let binding = json!({"secretRef": {"namespace": namespace, "name": "cloud"}, "provider": {"type": id}});
        Self {
            registration: registration.create(json!({"spec": {"resources": resources}})).await,
            profile: kube.object(CORE, "CloudProfile", "", id).create(json!({"spec": offer(id)})).await,
            project: kube.object(CORE, "Project", "", id).create(json!({"spec": {"namespace": namespace}})).await,
            seed: kube.object(CORE, "Seed", "", id).create(seed(id)).await,
            binding: kube.object(CORE, "SecretBinding", namespace, "cloud").create(binding).await,
            usual_window: Self::window(6),
            secret,
            fleet,
            cluster,
            loan: None,
        }
    }

    /// The cluster that this garden is in.
    pub fn cluster(&self) -> &Cluster {
        self.cluster
    }

    /// `config` is what the file has below `controllers`.
    pub async fn spawn(&self, controllers: &str, config: Value) -> Server {
        let file = self.file("config.yaml", &json!({"controllers": config}).to_string());
        self.fleet.spawn(&["--controllers", controllers, "--config", &file]).await
    }

    /// A ready server with only these flags.
    pub async fn spawn_with_flags(&self, args: &[&str]) -> Server {
        self.fleet.spawn(args).await.ready().await
    }

    pub async fn serve_with(&self, controllers: &str, config: Value) -> Server {
        let server = self.spawn(controllers, config).await.ready().await;
        server.process.line_with(&["controller started"]).await;
        server
    }

    pub async fn serve(&self, controllers: &str) -> Server {
        self.serve_with(controllers, json!({})).await
    }

    /// A cluster-scoped object whose name is the fleet's id and `suffix`.
    pub fn global(&self, kind: &str, suffix: &str) -> Object {
        self.kube.object(CORE, kind, "", &format!("{}{suffix}", self.id))
    }

    /// An object in the project's namespace.
    pub fn local(&self, kind: &str, name: &str) -> Object {
        let api_version = match kind {
            "Secret" | "ResourceQuota" => "v1",
            "CredentialsBinding" | "WorkloadIdentity" => SECURITY,
            _ => CORE,
        };
        self.kube.object(api_version, kind, &self.namespace, name)
    }

    /// A reconciled Shoot whose maintenance window is hours away, changed by `patch`.
    pub async fn shoot(&self, name: &str, patch: Value) -> Object {
        self.shoot_in(&self.namespace, name, patch).await
    }

    /// Like [`Self::shoot`], in another project's namespace, which needs a binding of its own.
    pub async fn shoot_in(&self, namespace: &str, name: &str, patch: Value) -> Object {
        self.kube.object(CORE, "Shoot", namespace, name).create(self.shoot_manifest(&patch)).await
    }

    /// Like [`Self::shoot`], with a namespace for its control plane on the seed, which is the garden's own cluster.
    pub async fn hosted_shoot(&self, name: &str, patch: Value) -> TestShoot {
        let hosted = self.control_plane_for(name).await;
        let status = json!({"status": {"technicalID": hosted.control_plane, "uid": "1234"}});
        hosted.shoot.clone().create(merged(self.shoot_manifest(&status), &patch)).await;
        hosted
    }

    /// What [`Self::shoot`] creates.
    pub fn shoot_manifest(&self, patch: &Value) -> Value {
        let id = &self.id;
        let shoot = json!({
            "spec": {
                "cloudProfileName": id, "secretBindingName": "cloud", "seedName": id, "region": "north",
                "kubernetes": {"version": "1.27.4"},
                "dns": {"providers": [{"type": "unmanaged", "primary": true}]},
                "networking": {"type": id, "nodes": "10.250.0.0/16", "pods": "100.96.0.0/11", "services": "100.64.0.0/13"},
                "provider": {"type": id, "workers": [self.pool("a", "1.1.0")]},
                "maintenance": {"timeWindow": self.usual_window},
            },
            "status": {"seedName": id, "lastOperation": operation("Reconcile", "Succeeded")},
        });
        merged(shoot, patch)
    }

    /// A ManagedSeed with the name of the garden's Seed. Its Shoot has that name too, in a Project for `garden`.
    pub async fn managed_seed(&self) -> Object {
        let id = &self.id;
        self.global("Project", "g").create(json!({"spec": {"namespace": "garden"}})).await;
        self.bind("garden", id, &[]).await;
        let spec = json!({
            "secretBindingName": id, "dns": {"domain": "managed.example.org"},
            "kubernetes": {"verticalPodAutoscaler": {"enabled": true}},
        });
        self.shoot_in("garden", id, json!({"spec": spec})).await;
        let config = json!({
            "apiVersion": "gardenlet.config.gardener.cloud/v1alpha1", "kind": "GardenletConfiguration",
            "seedConfig": {"spec": {"dns": seed(id)["spec"]["dns"]}},
        });
        if self.is_gardeners {
            // Gardener deletes neither a ManagedSeed whose seed hosts a Shoot, nor the Shoot that it names.
            self.cluster().mark_as_spent();
        }
        let spec = json!({"shoot": {"name": id}, "gardenlet": {"config": config}});
        self.kube.object(SEED_MANAGEMENT, "ManagedSeed", "garden", id).create(json!({"spec": spec})).await
    }

    pub fn pool(&self, name: &str, image: &str) -> Value {
        let machine = json!({"type": "small", "image": {"name": self.id, "version": image}});
        let volume = json!({"type": "disk", "size": "20Gi"});
        json!({"name": name, "minimum": 1, "maximum": 2, "cri": {"name": "containerd"}, "machine": machine, "volume": volume})
    }

    /// A window of two hours whose middle is about that many hours away. Its times are rounded to ten minutes.
    pub fn window(hours: i64) -> Value {
        let rounded = |hours: i64| Timestamp::from_second(ago(-60 * hours).as_second() / 600 * 600).unwrap();
        let [begin, end] = [hours - 1, hours + 1].map(|hours| rounded(hours).strftime("%H%M%S+0000").to_string());

        json!({"begin": begin, "end": end})
    }

    /// A NamespacedCloudProfile that adds nothing to `parent`, with the status that a Shoot needs to use it.
    pub async fn namespaced_profile(&self, name: &str, parent: &Object) -> Object {
        let status = json!({"cloudProfileSpec": parent.get().await["spec"], "observedGeneration": 1});
        let spec = json!({"parent": {"kind": "CloudProfile", "name": parent.name}});
        self.local("NamespacedCloudProfile", name).create(json!({"spec": spec, "status": status})).await
    }

    pub async fn another_seed(&self, suffix: &str, patch: Value) -> Object {
        self.global("Seed", suffix).create(merged(seed(&self.id), &patch)).await
    }

    /// Reports that a Seed is well, and gives it a Lease that does not lapse during a test. Returns the Lease.
    pub async fn report_as_gardenlet(&self, seed: &Object) -> Object {
        let generation = seed.get().await["metadata"]["generation"].take();
        let conditions = ["GardenletReady", "SeedSystemComponentsHealthy"].map(|it| condition(it, "True"));
        let gardener = json!({"id": "1", "name": "gardenlet", "version": "v1.149.3"});
        seed.set_status(json!({"observedGeneration": generation, "gardener": gardener, "conditions": conditions}))
            .await;
        let spec = json!({"holderIdentity": seed.name, "renewTime": format!("{:.6}", ago(-60))});
        let lease = self.kube.object("coordination.k8s.io/v1", "Lease", "gardener-system-seed-lease", &seed.name);
        lease.create(json!({"spec": spec})).await
    }

    pub async fn quota(&self, name: &str, lifetime_days: Option<i32>) -> Object {
        let scope = json!({"apiVersion": CORE, "kind": "Project"});
        let spec = json!({"clusterLifetimeDays": lifetime_days, "scope": scope, "metrics": {"cpu": "100"}});
        self.local("Quota", name).create(json!({"spec": spec})).await
    }

    /// A binding may list one Quota of each scope, so this has the other.
    pub async fn second_quota(&self, name: &str) -> Object {
        let spec = json!({"scope": {"apiVersion": "v1", "kind": "Secret"}, "metrics": {"cpu": "100"}});
        self.local("Quota", name).create(json!({"spec": spec})).await
    }

    /// A SecretBinding of the Secret `cloud`, in this project or in another namespace.
    pub async fn bind(&self, namespace: &str, name: &str, quotas: &[&Object]) -> Object {
        let quotas: Value =
            quotas.iter().map(|quota| json!({"namespace": self.namespace, "name": quota.name})).collect();
        let binding = json!({"secretRef": {"namespace": self.namespace, "name": "cloud"}, "provider": {"type": self.id}, "quotas": quotas});
        self.kube.object(CORE, "SecretBinding", namespace, name).create(binding).await
    }

    pub async fn bucket(&self, suffix: &str) -> Object {
        let spec = json!({
            "seedName": self.id, "provider": {"type": self.id, "region": "north"},
            "credentialsRef": {"apiVersion": "v1", "kind": "Secret", "namespace": self.namespace, "name": "cloud"},
        });
        self.global("BackupBucket", suffix).create(json!({"spec": spec})).await
    }

    /// A Secret in namespace `garden` with this role.
    pub async fn garden_secret(&self, suffix: &str, role: &str, patch: Value) -> Object {
        let secret = json!({"metadata": {"labels": {"gardener.cloud/role": role}}, "stringData": {"key": "private"}});
        self.kube.object("v1", "Secret", "garden", &format!("{}{suffix}", self.id)).create(merged(secret, &patch)).await
    }

    pub async fn manager_lease(&self, namespace: &str, renewed: Timestamp) -> Object {
        let spec =
            json!({"holderIdentity": self.id, "leaseDurationSeconds": 600, "renewTime": format!("{renewed:.6}")});
        self.kube
            .object("coordination.k8s.io/v1", "Lease", namespace, MANAGER_LEASE)
            .create(json!({"spec": spec}))
            .await
    }

    /// The server's writes to this object so far.
    pub fn writes_to(&self, object: &Object) -> Vec<String> {
        let is_its =
            |write: &String| write.trim_end_matches("/status").trim_end_matches("/approval").ends_with(&object.path());
        self.proxy.writes().into_iter().filter(is_its).collect()
    }
}

/// In whole seconds. Negative minutes are ahead.
pub fn ago(minutes: i64) -> Timestamp {
    Timestamp::from_second((Timestamp::now() - SignedDuration::from_mins(minutes)).as_second()).unwrap()
}

pub fn condition(r#type: &str, status: &str) -> Value {
    let time = "2026-01-01T00:00:00Z";
    json!({"type": r#type, "status": status, "reason": "Test", "message": "Test", "lastTransitionTime": time, "lastUpdateTime": time})
}

fn offer(id: &str) -> Value {
    let image =
        |version: &str| json!({"version": version, "architectures": ["amd64"], "cri": [{"name": "containerd"}]});
    json!({
        "type": id,
        "regions": [{"name": "north"}],
        "machineTypes": [{"name": "small", "cpu": "2", "gpu": "0", "memory": "8Gi"}],
        "volumeTypes": [{"name": "disk", "class": "standard"}],
        "machineImages": [{"name": id, "versions": [image("1.2.0"), image("1.1.0"), image("1.0.0")]}],
        "kubernetes": {"versions": [
            {"version": "1.27.7", "classification": "preview"},
            {"version": "1.27.6", "classification": "supported"},
            {"version": "1.27.4", "classification": "deprecated"},
        ]},
    })
}

fn seed(id: &str) -> Value {
    let credentials = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "garden", "name": format!("{id}-dns")});
    json!({"metadata": {"labels": {"fleet": id}}, "spec": {
        "provider": {"type": id, "region": "north"},
        "dns": {
            "provider": {"type": id, "credentialsRef": credentials},
            "internal": {"type": id, "domain": "internal.example.com", "credentialsRef": credentials},
        },
        "ingress": {"domain": "ingress.example.com", "controller": {"kind": "nginx"}},
        "networks": {"nodes": "10.240.0.0/16", "pods": "10.241.128.0/17", "services": "10.241.0.0/17"},
    }})
}

/// Removes what earlier tests have left, since every controller would take it up.
async fn sweep(kube: &Kube) {
    let is_ours = |object: &Value| {
        let (meta, holder) = (&object["metadata"], &object["spec"]["holderIdentity"]);
        let names = [&meta["name"], &meta["namespace"], holder].map(|name| name.as_str().unwrap_or_default());
        names.iter().any(|name| name.trim_start_matches("garden-").starts_with(PREFIX))
    };
    assert!(kube.list(CORE, "Shoot", "").await.iter().all(is_ours), "these tests need a garden that nobody else uses");
    for name in ["garden", "gardener-system-seed-lease"] {
        let namespace = kube.object("v1", "Namespace", "", name);
        if namespace.try_get().await.is_none() {
            namespace.create(json!({})).await;
        }
    }
    let core = "Shoot Plant BackupEntry BackupBucket SecretBinding Quota NamespacedCloudProfile ControllerInstallation Seed \
                ControllerRegistration CloudProfile Project";
    let others = [
        ("espalier.dev/v1alpha1", "Rollout", ""),
        (SECURITY, "CredentialsBinding", ""),
        ("v1", "Secret", "garden"),
        ("v1", "ConfigMap", "garden"),
        (SECURITY, "WorkloadIdentity", "garden"),
        (CORE, "ExposureClass", ""),
        ("core.gardener.cloud/v1", "ControllerDeployment", ""),
        ("operations.gardener.cloud/v1alpha1", "Bastion", ""),
        ("rbac.authorization.k8s.io/v1", "ClusterRole", ""),
        ("coordination.k8s.io/v1", "Lease", ""),
        ("certificates.k8s.io/v1", "CertificateSigningRequest", ""),
    ];
    // Gardener deletes no Shoot that a ManagedSeed names.
    let first = ["ManagedSeedSet", "ManagedSeed"].map(|kind| (SEED_MANAGEMENT, kind, "garden"));
    let core = core.split(' ').map(|kind| (CORE, kind, ""));
    for (api_version, kind, namespace) in first.into_iter().chain(core).chain(others) {
        for found in kube.list(api_version, kind, namespace).await.iter().filter(|object| is_ours(object)) {
            let [namespace, name] =
                ["namespace", "name"].map(|field| found["metadata"][field].as_str().unwrap_or_default());
            let path = kube.object(api_version, kind, namespace, name).path();
            if kind == "Shoot" && found["status"]["lastOperation"].is_object() {
                // Gardener deletes no Shoot in the midst of a move.
                let settled = json!({"status": {"lastOperation": {"type": "Reconcile"}}});
                kube.request(Method::PATCH, &format!("{path}/status"), &settled).await;
            }
            if ["Shoot", "Project"].contains(&kind) {
                let confirmed = json!({"metadata": {"annotations": {"confirmation.gardener.cloud/deletion": "true"}}});
                kube.request(Method::PATCH, &path, &confirmed).await;
            }
            // Gardener refuses any change to an object with a dangling reference, until it is being deleted.
            kube.request(Method::DELETE, &path, &Value::Null).await;
            kube.request(Method::PATCH, &path, &json!({"metadata": {"finalizers": null}})).await;
        }
    }
}
