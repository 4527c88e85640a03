//! Extensions, and the Shoots in the namespace `garden`: self-hosted ones, and those of a ManagedSeedSet.

use serde_json::{Value, json};

use super::{CORE, Garden, Object, ago, condition, eventually, merged, operation};

const SEED_MANAGEMENT: &str = "seedmanagement.gardener.cloud/v1alpha1";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

impl Garden {
    /// Registers the Extension whose type is the garden's id and `suffix`.
    pub async fn register(&self, suffix: &str, deployment: Value) -> Object {
        let registration = self.global("ControllerRegistration", suffix);
        let resources =
            json!([{"kind": "Extension", "type": registration.name, "clusterCompatibility": ["shoot", "seed"]}]);
        registration.create(json!({"spec": {"resources": resources, "deployment": deployment}})).await
    }

    /// The merge patch by which a Shoot or a Seed lists exactly these registered Extensions.
    pub fn listing(&self, suffixes: &[&str]) -> Value {
        let extensions: Value = suffixes.iter().map(|suffix| json!({"type": format!("{}{suffix}", self.id)})).collect();
        json!({"spec": {"extensions": extensions}})
    }

    /// Waits until the registration with this suffix has exactly one installation on a Seed or Shoot of this name.
    pub async fn installation(&self, suffix: &str, host: &str) -> Object {
        eventually(async || {
            let mut all = self.kube.list(CORE, "ControllerInstallation", "").await;
            all.retain(|it| it["spec"]["registrationRef"]["name"] == format!("{}{suffix}", self.id));
            all.retain(|it| ["seedRef", "shootRef"].iter().any(|reference| it["spec"][reference]["name"] == host));
            let [only] = all.as_slice() else { return Err(format!("one installation of {suffix}, not {all:?}")) };
            Ok(self.kube.object(CORE, "ControllerInstallation", "", only["metadata"]["name"].as_str().unwrap()))
        })
        .await
    }

    /// An object in the namespace `garden`, whose name is the garden's id and `suffix`.
    pub fn operators(&self, kind: &str, suffix: &str) -> Object {
        let api_version = if kind.starts_with("ManagedSeed") { SEED_MANAGEMENT } else { CORE };
        self.kube.object(api_version, kind, "garden", &format!("{}{suffix}", self.id))
    }

    /// Gives the namespace `garden` what Gardener asks for before it admits a Shoot there.
    ///
    /// The namespace must name the Project, or Gardener's manager crashes when a Shoot there goes. It gets no role, so
    /// that the Project does not adopt it and take it along.
    pub async fn admit_operators_shoots(&self) {
        let labels = json!({"project.gardener.cloud/name": "ztg", "gardener.cloud/role": null});
        self.kube.object("v1", "Namespace", "", "garden").patch(json!({"metadata": {"labels": labels}})).await;
        self.kube.object(CORE, "Project", "", "ztg").create(json!({"spec": {"namespace": "garden"}})).await;
        self.bind("garden", &self.id, &[]).await;
    }

    fn operators_shoot_spec(&self) -> Value {
        let id = &self.id;
        json!({
            "cloudProfileName": id, "secretBindingName": id, "region": "north",
            "kubernetes": {"version": "1.27.4", "verticalPodAutoscaler": {"enabled": true}},
            "dns": {"providers": [{"type": "unmanaged", "primary": true}]},
            "networking": {"type": id, "nodes": "10.250.0.0/16", "pods": "100.96.0.0/11", "services": "100.64.0.0/13"},
            "provider": {"type": id, "workers": [self.pool("a", "1.1.0")]},
            "maintenance": {"timeWindow": self.usual_window},
        })
    }

    /// A self-hosted Shoot with the suffix `-own`, changed by `patch`.
    pub async fn self_hosted_shoot(&self, patch: &Value) -> Object {
        let pool = merged(self.pool("a", "1.1.0"), &json!({"maximum": 1, "controlPlane": {}}));
        let spec = merged(self.operators_shoot_spec(), &json!({"provider": {"workers": [pool]}}));
        self.operators("Shoot", "-own").create(merged(json!({"spec": spec}), patch)).await
    }

    /// The Seed that runs on the self-hosted Shoot, changed by `patch`.
    pub async fn self_hosted_seed(&self, patch: &Value) -> Object {
        let labels = json!({"seed.gardener.cloud/self-hosted-shoot-cluster": "true"});
        self.another_seed("-own", merged(json!({"metadata": {"labels": labels}}), patch)).await
    }

    /// Gives the Seed with this suffix a current Lease. Without one, Gardener's manager marks a new Seed as unknown.
    pub async fn start_heartbeat(&self, suffix: &str) {
        let name = format!("{}{suffix}", self.id);
        let lease = self.kube.object("coordination.k8s.io/v1", "Lease", "gardener-system-seed-lease", &name);
        lease.create(json!({"spec": {"holderIdentity": name, "renewTime": format!("{:.6}", ago(-60))}})).await;
    }

    /// The Lease that the gardenlet of the self-hosted Shoot renews.
    pub fn self_hosted_lease(&self) -> Object {
        self.kube.object("coordination.k8s.io/v1", "Lease", "garden", &format!("self-hosted-shoot-{}-own", self.id))
    }

    /// A ManagedSeedSet with the garden's id as its name. So its replicas have the suffixes `-0`, `-1` and so on.
    pub async fn managed_seed_set(&self, replicas: u32) -> Object {
        let metadata = json!({"labels": {"set": self.id}, "annotations": {"example.com/from": "template"}});
        let seed = json!({"dns": self.seed.get().await["spec"]["dns"]});
        let config = json!({
            "apiVersion": "gardenlet.config.gardener.cloud/v1alpha1", "kind": "GardenletConfiguration",
            "seedConfig": {"metadata": metadata, "spec": seed},
        });
        // Gardener checks a template as it does a Shoot, but gives it no defaults first.
        let provider = json!({"workers": [merged(self.pool("a", "1.1.0"), &json!({"maxSurge": 1}))]});
        let shoot = json!({"seedName": self.id, "dns": {"domain": "replica-name.example.org"}, "provider": provider});
        let spec = json!({
            "replicas": replicas,
            "selector": {"matchLabels": {"set": self.id}},
            "template": {"metadata": metadata, "spec": {"gardenlet": {"config": config}}},
            "shootTemplate": {"metadata": metadata, "spec": merged(self.operators_shoot_spec(), &shoot)},
        });
        self.operators("ManagedSeedSet", "").create(json!({"spec": spec})).await
    }

    /// Reports on a replica's Shoot or ManagedSeed as its gardenlet does, once the object exists.
    pub async fn report_on_replica(&self, kind: &str, suffix: &str, status: Value) {
        let object = self.operators(kind, suffix);
        let generation = object.gets("/metadata/generation").await;
        object.set_status(merged(status, &json!({"observedGeneration": generation}))).await;
    }

    /// Reports that an operation on a replica's Shoot has come to this state.
    pub async fn end_operation(&self, suffix: &str, r#type: &str, state: &str) {
        self.report_on_replica("Shoot", suffix, json!({"lastOperation": operation(r#type, state)})).await;
    }

    /// Creates a replica's Seed, and says so on its ManagedSeed. The Seed's gardenlet has not reported yet.
    pub async fn register_seed(&self, suffix: &str) -> Object {
        let seed = self.another_seed(suffix, json!({"metadata": {"labels": {"set": self.id}}})).await;
        let registered = json!({"conditions": [condition("SeedRegistered", "True")]});
        self.report_on_replica("ManagedSeed", suffix, registered).await;
        seed
    }

    /// A ClusterRole for the extensions that `selector` selects, and the address of its binding.
    pub async fn extension_role(&self, suffix: &str, selector: &str) -> [Object; 2] {
        let name = format!("{}{suffix}", self.id);
        let metadata = json!({
            "labels": {"authorization.gardener.cloud/custom-extensions-permissions": "true"},
            "annotations": {"authorization.gardener.cloud/extensions-serviceaccount-selector": selector},
        });
        let rules = json!([{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["get"]}]);
        let role = self.kube.object(RBAC, "ClusterRole", "", &name);
        let role = role.create(json!({"metadata": metadata, "rules": rules})).await;
        [role, self.kube.object(RBAC, "ClusterRoleBinding", "", &name)]
    }

    /// A selector for the accounts that [`Self::labelled_account`] makes.
    pub fn account_selector(&self) -> String {
        json!({"matchLabels": {"extension": self.id}}).to_string()
    }

    /// A ServiceAccount that [`Self::account_selector`] selects.
    pub async fn labelled_account(&self, namespace: &str, name: &str) -> Object {
        let account = self.kube.object("v1", "ServiceAccount", namespace, name);
        account.create(json!({"metadata": {"labels": {"extension": self.id}}})).await
    }
}
