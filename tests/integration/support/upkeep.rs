//! Steps for tests of Shoots that move, and of profiles that change. Gardener's own API server accepts them.

use http::Method;
use serde_json::{Value, json};

use super::{CORE, Garden, Object, ago, operation};

impl Garden {
    /// A second Seed to which a Shoot may move. No gardenlet has reported on it yet.
    pub async fn destination(&self) -> Object {
        let name = format!("{}-dns", self.id);
        let credentials = json!({"apiVersion": "v1", "kind": "Secret", "namespace": "garden", "name": name});
        let with_backups = json!({"spec": {"backup": {"provider": self.id, "credentialsRef": credentials}}});
        self.seed.patch(with_backups.clone()).await;
        self.another_seed("-next", with_backups).await
    }

    /// Asks for a Shoot to move. Gardener's API server takes that only through a subresource.
    pub async fn send(&self, shoot: &Object, seed: &Object) {
        let subresource = if self.kube.serves(CORE, "shoots/binding").await { "/binding" } else { "" };
        let patch = json!({"spec": {"seedName": seed.name}});
        self.kube.request(Method::PATCH, &format!("{}{subresource}", shoot.path()), &patch).await.unwrap();
    }

    /// Writes a Shoot's status as a gardenlet does, with the seed that has its control plane.
    pub async fn report_operation(&self, shoot: &Object, r#type: &str, state: &str, seed: Option<&Object>) {
        shoot.set_status(json!({"seedName": seed.map(|it| &it.name), "lastOperation": operation(r#type, state)})).await;
    }

    /// Lets a version in the garden's CloudProfile expire. `list` is a JSON pointer into the spec.
    pub async fn expire(&self, list: &str, version: &str) {
        let mut spec = self.profile.get().await["spec"].take();
        let releases = spec.pointer_mut(list).unwrap().as_array_mut().unwrap();
        releases.iter_mut().find(|it| it["version"] == version).unwrap()["expirationDate"] = json!(ago(60));
        self.profile.patch(json!({"spec": spec})).await;
    }

    /// A NamespacedCloudProfile that lays `spec` over the garden's CloudProfile. It has no status yet.
    pub async fn extend_profile(&self, name: &str, mut spec: Value) -> Object {
        spec["parent"] = json!({"kind": "CloudProfile", "name": self.id});
        self.local("NamespacedCloudProfile", name).create(json!({"spec": spec})).await
    }

    /// A Shoot that uses this NamespacedCloudProfile, and takes only forced updates.
    pub async fn shoot_with_profile(&self, name: &str, profile: &str) -> Object {
        let spec = json!({
            "cloudProfileName": null, "cloudProfile": {"kind": "NamespacedCloudProfile", "name": profile},
            "maintenance": {"autoUpdate": {"kubernetesVersion": false, "machineImageVersion": false}},
        });
        self.shoot(name, json!({"spec": spec})).await
    }
}
