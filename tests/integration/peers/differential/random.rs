//! Seeded random scenarios: users and gardenlets create, change and delete a few objects that refer to each other.
//!
//! Gardener's API server refuses many of these requests, and must refuse the same ones in both gardens.

use fastrand::Rng;
use http::Method;
use serde_json::{Value, json};

use super::Twins;
use crate::support::{CORE, Garden, Object, condition, merged, operation};

const STEPS: usize = 40;

/// One request.
#[derive(Debug)]
struct Step {
    method: Method,
    path: String,
    body: Value,
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn the_gardens_agree_after_every_step() {
    let seeds = std::env::var("ESPALIER_SCENARIO_SEEDS").unwrap_or("1,2".into());
    for seed in seeds.split(',') {
        Box::pin(play(seed.parse().unwrap())).await;
    }
}

async fn play(seed: u64) {
    let twins = Twins::start(json!({})).await;
    twins.play("a first Shoot is created", async |garden| drop(garden.shoot("first", json!({})).await)).await;
    let shoot_spec = twins.ours.local("Shoot", "first").get().await["spec"].take();
    let mut universe = Universe { garden: &twins.ours, shoot_spec, rng: Rng::with_seed(seed) };
    let mut accepted = 0;
    while accepted < STEPS {
        let step = universe.step();
        let Step { method, path, body } = &step;
        let (gardeners, ours) = tokio::join!(
            twins.gardeners.kube.try_once(method, path, body),
            twins.ours.kube.try_once(method, path, body)
        );
        assert_eq!(gardeners, ours, "seed {seed}: {step:?}");
        if ours.is_ok() {
            accepted += 1;
            eprintln!("{accepted}: {method} {path} {:.300}", body.to_string());
            twins.agree(&format!("step {accepted} of seed {seed}")).await;
        }
    }
    twins.has_exercised(&[]);
}

/// Makes requests for the objects of a garden. Each kind has two names, so that steps often meet the same object.
struct Universe<'a> {
    garden: &'a Garden,
    shoot_spec: Value,
    rng: Rng,
}

impl Universe<'_> {
    fn step(&mut self) -> Step {
        let kinds = [
            "Shoot",
            "Shoot",
            "Shoot",
            "Secret",
            "ConfigMap",
            "Quota",
            "SecretBinding",
            "CredentialsBinding",
            "ExposureClass",
            "NamespacedCloudProfile",
        ];
        let kind = self.pick(&kinds);
        let name = self.name();
        let object = self.address(kind, &name);
        match self.rng.u8(..10) {
            0..4 => {
                let identity = json!({"metadata": {"name": name, "annotations": {"confirmation.gardener.cloud/deletion": "true"}}});
                let collection = object.path().trim_end_matches(&name).trim_end_matches('/').to_owned();
                Step { method: Method::POST, path: collection, body: merged(self.content(kind), &identity) }
            }
            4..6 => Step { method: Method::DELETE, path: object.path(), body: Value::Null },
            6..9 => self.change_shoot(),
            _ => self.change_surroundings(),
        }
    }

    fn address(&self, kind: &str, name: &str) -> Object {
        match kind {
            "ExposureClass" => self.garden.kube.object(CORE, kind, "", name),
            "ConfigMap" => self.garden.kube.object("v1", kind, &self.garden.namespace, name),
            _ => self.garden.local(kind, name),
        }
    }

    fn content(&mut self, kind: &str) -> Value {
        let Garden { profile, .. } = self.garden;
        let namespace = &self.garden.namespace;
        let quotas = self.maybe(|it| json!([{"namespace": namespace, "name": it.name()}]));
        let provider = json!({"type": profile.name});
        let secret = json!({"namespace": namespace, "name": self.name()});
        match kind {
            "Shoot" => json!({"spec": merged(self.shoot_spec.clone(), &self.shoot_references())}),
            "Quota" => json!({"spec": {"scope": {"apiVersion": CORE, "kind": "Project"}, "metrics": {"cpu": "100"}}}),
            "SecretBinding" => json!({"secretRef": secret, "provider": provider, "quotas": quotas}),
            "CredentialsBinding" => {
                let credentials = merged(secret, &json!({"apiVersion": "v1", "kind": "Secret"}));
                json!({"credentialsRef": credentials, "provider": provider, "quotas": quotas})
            }
            "ExposureClass" => json!({"handler": "test"}),
            "NamespacedCloudProfile" => json!({"spec": {"parent": {"kind": "CloudProfile", "name": profile.name}}}),
            _ => json!({}),
        }
    }

    fn shoot_references(&mut self) -> Value {
        let mut spec = json!({"exposureClassName": self.maybe(|it| json!(it.name())), "resources": self.resources()});
        match self.rng.u8(..4) {
            0 => spec["secretBindingName"] = json!(self.name()),
            1 => spec = merged(spec, &json!({"credentialsBindingName": self.name()})),
            _ => {}
        }
        if spec.get("credentialsBindingName").is_some() {
            spec["secretBindingName"] = Value::Null;
        }
        if self.rng.u8(..4) == 0 {
            spec["cloudProfile"] = json!({"kind": "NamespacedCloudProfile", "name": self.name()});
            spec["cloudProfileName"] = Value::Null;
        }
        spec
    }

    fn resources(&mut self) -> Value {
        self.maybe(|it| {
            let reference = json!({"apiVersion": "v1", "kind": it.pick(&["Secret", "ConfigMap"]), "name": it.name()});
            json!([{"name": "own", "resourceRef": reference}])
        })
    }

    fn change_shoot(&mut self) -> Step {
        let name = self.name();
        let name = if self.rng.u8(..3) == 0 { "first" } else { &name };
        let path = self.garden.local("Shoot", name).path();
        let status = |status: Value| (format!("{path}/status"), json!({"status": status}));
        let (path, body) = match self.rng.u8(..5) {
            0 => status(
                json!({"lastOperation": operation("Reconcile", self.pick(&["Succeeded", "Processing", "Error"]))}),
            ),
            1 => {
                let r#type = self.pick(&["APIServerAvailable", "EveryNodeReady"]);
                status(json!({"conditions": [condition(r#type, self.pick(&["True", "False", "Progressing"]))]}))
            }
            2 => (path, json!({"metadata": {"annotations": {"gardener.cloud/operation": "maintain"}}})),
            3 => (path, json!({"spec": {"hibernation": {"enabled": self.rng.bool()}}})),
            _ => (path, json!({"spec": {"resources": self.resources()}})),
        };
        Step { method: Method::PATCH, path, body }
    }

    fn change_surroundings(&mut self) -> Step {
        let user = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": self.name()});
        let (object, body) = match self.rng.u8(..3) {
            0 => {
                let member =
                    merged(user, &json!({"role": self.pick(&["admin", "viewer", "uam", "extension:billing"])}));
                (&self.garden.project, json!({"spec": {"members": [member]}}))
            }
            1 => (&self.garden.seed, json!({"metadata": {"labels": {"tier": self.name()}}})),
            _ => {
                let size = self.pick(&["disk", "fast"]);
                let types =
                    json!([{"name": "disk", "class": "standard"}, {"name": format!("{size}-2"), "class": "standard"}]);
                (&self.garden.profile, json!({"spec": {"volumeTypes": types}}))
            }
        };
        Step { method: Method::PATCH, path: object.path(), body }
    }

    /// Short enough for a Shoot, and with the garden's id, so that an object of the whole cluster is compared too.
    fn name(&mut self) -> String {
        format!("{}{}", self.garden.id, self.pick(&["a", "b"]))
    }

    fn maybe(&mut self, make: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.rng.bool() { make(self) } else { Value::Null }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }
}
