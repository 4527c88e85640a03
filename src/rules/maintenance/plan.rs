//! All that one maintenance changes in a Shoot.

use jiff::Timestamp;
use serde_json::Value;

use super::{
    catalog::Catalog,
    changes::{BlockedUpdate, VersionChange},
    requests::{self, OperationRequests},
    retired,
    updates::{VersionPlan, plan_versions},
};
use crate::{
    error::{Refusal, Result},
    resources::{
        Parsed,
        annotations::{CONFIRMED_PLAN_ANNOTATION, MAINTAINED_ANNOTATION, OPERATION_ANNOTATION},
        full::{self, Resource, Typed, gardener::shoot::Addons},
        gardener::{Shoot, maintenance::TASKS_ANNOTATION},
        hash::sha256,
        json,
    },
    rules::{
        admission,
        metadata::MetaPatch,
        policy::{FeatureGates, MaintenancePolicy},
    },
};

/// One maintenance of one Shoot. The default changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub versions: VersionPlan,
    /// A sentence for each thing that happens beyond the versions.
    pub adjustments: Vec<String>,
    /// Whether the Shoot must move from its SecretBinding to a CredentialsBinding.
    pub needs_credentials_binding: bool,
    before: full::gardener::Shoot,
    /// The Shoot with its new versions, and without the settings that they reject.
    after: full::gardener::Shoot,
    requests: OperationRequests,
}

/// Plans the maintenance that would run at `now`, whether or not it is due. Errors name a field of the Shoot.
pub fn plan(shoot: &Parsed<Shoot>, catalog: &Catalog, gates: FeatureGates, now: Timestamp) -> Result<Plan> {
    let versions = plan_versions(&shoot.typed, catalog, now)?;
    let before = full::gardener::Shoot::decode(shoot.json.clone())
        .map_err(|unreadable| unreadable.in_request(unreadable.field.clone()))?;
    let mut after = with_versions(before.clone(), &versions);

    let mut adjustments = Vec::new();
    for path in retired::drop_rejected(&before, &mut after) {
        adjustments.push(format!("Removed {path}, which the new Kubernetes version does not accept."));
    }
    if gates.disable_nginx_ingress_in_shoot && after.spec.addons.as_mut().is_some_and(Addons::switch_nginx_off) {
        adjustments.push("Switched the add-on nginxIngress off, which this garden does not allow.".into());
    }
    let needs_credentials_binding = retired::needs_credentials_binding(&before, &after);
    if needs_credentials_binding {
        adjustments.push("Replaced the SecretBinding by a CredentialsBinding, as Kubernetes 1.34 needs one.".into());
    }
    let mut rotations = requests::due_rotations(&before, now);
    rotations.retain(|rotation| admission::rotations::can_begin(&shoot.typed, *rotation));
    let requests = OperationRequests::new(&shoot.typed, &rotations);
    adjustments.extend(requests.started().map(|operation| format!("Requested the operation {operation:.60}.")));
    Ok(Plan { versions, adjustments, needs_credentials_binding, before, after, requests })
}

fn with_versions(mut shoot: full::gardener::Shoot, plan: &VersionPlan) -> full::gardener::Shoot {
    shoot.spec.kubernetes.version.clone_from(&plan.kubernetes_version);
    for (pool, versions) in shoot.spec.provider.workers.iter_mut().zip(&plan.pools) {
        pool.machine.image.version.clone_from(&versions.image_version);
        if let Some(kubernetes) = &mut pool.kubernetes {
            kubernetes.version.clone_from(&versions.kubernetes_version);
        }
    }
    shoot
}

impl Plan {
    /// Names what the plan changes and fails to change. Two plans with one ID read the same to a person.
    pub fn id(&self) -> String {
        let changes = self.versions.changes.iter().map(VersionChange::describe);
        let failures = self.versions.blocked.iter().map(BlockedUpdate::describe);
        let sentences: Vec<String> = changes.chain(failures).chain(self.adjustments.clone()).collect();
        format!("{:.16}", sha256(&sentences.join("\n")))
    }

    /// Fails unless this is the plan that somebody has confirmed.
    pub fn check_confirmed(&self, id: &str) -> Result<()> {
        if self.id() == id {
            return Ok(());
        }
        Err(Refusal::PlanChanged.because(format!(
            "the maintenance plan of Shoot {} has changed since it was confirmed; look at its preview again",
            self.before.key()
        )))
    }
    /// Carries the plan out on `stored`, the Shoot that it was made for. `binding` replaces its SecretBinding.
    pub fn maintained(
        &self,
        stored: Value,
        binding: Option<&str>,
        policy: &MaintenancePolicy,
        now: Timestamp,
    ) -> Value {
        let mut shoot = self.after.clone();
        self.requests.annotate(&mut shoot);
        let tasks = requests::tasks(shoot.annotation(TASKS_ANNOTATION).unwrap_or_default(), policy);
        shoot.set_annotation(TASKS_ANNOTATION, &tasks);
        shoot.remove_annotation(CONFIRMED_PLAN_ANNOTATION);
        shoot.set_annotation(MAINTAINED_ANNOTATION, &json::time(now));
        if let Some(name) = binding {
            shoot.spec.secret_binding_name.clear();
            name.clone_into(&mut shoot.spec.credentials_binding_name);
        }
        Parsed { typed: self.before.clone(), json: stored }.edited(&shoot)
    }
}

/// The patch for a Shoot whose update the API server has refused. Nothing tries again before the next window or
/// request.
pub fn give_up(shoot: &Shoot, now: Timestamp) -> Option<Value> {
    MetaPatch::new(shoot)
        .annotation(OPERATION_ANNOTATION, OperationRequests::none(shoot).annotation().as_deref())
        .annotation(MAINTAINED_ANNOTATION, Some(&json::time(now)))
        .annotation(CONFIRMED_PLAN_ANNOTATION, None)
        .build()
}

/// The patch that removes a confirmed plan whose request was taken back, so that it binds no later request.
pub fn withdraw_confirmation(shoot: &Shoot) -> Option<Value> {
    if super::schedule::is_requested(shoot) {
        return None;
    }
    MetaPatch::new(shoot).annotation(CONFIRMED_PLAN_ANNOTATION, None).build()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        resources::gardener::cloud_profile::CloudProfile,
        rules::maintenance::PoolVersions,
        testing::{text, vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let mut cases = vectors("maintenance");
        cases.retain(|case| case.get("changedSince").is_none());
        assert_eq!(cases.len(), 151);
        let mut differing = Vec::new();
        for case in &cases {
            let input = &case["input"];
            let expected = &case["expected"];
            let profile: CloudProfile = view(input["cloudProfile"].clone());
            let plan = plan(
                &Parsed::decode(input["shoot"].clone()).unwrap(),
                &Catalog::new(profile.spec).unwrap(),
                FeatureGates::default(),
                text(input, "/now").parse().unwrap(),
            )
            .unwrap();
            let plan = plan.versions;
            let pool = |PoolVersions { name, image_version, kubernetes_version }: &PoolVersions| json!({"name": name, "imageVersion": image_version, "kubernetesVersion": kubernetes_version});
            let failures: Vec<String> = plan.blocked.iter().map(|blocked| blocked.target.to_string()).collect();
            let actual = json!([plan.kubernetes_version, plan.pools.iter().map(pool).collect::<Value>(), failures]);
            // Gardener writes no state if maintenance was not due.
            let agrees = if plan.due {
                actual == json!([expected["kubernetesVersion"], expected["workers"], expected["failures"]])
            } else {
                expected["state"].is_null()
            };
            differing.extend((!agrees).then(|| format!("{}: {actual}, not {expected}", case["name"])));
        }
        assert_eq!(differing, [""; 0]);
    }

    #[test]
    fn maintenance_keeps_what_it_does_not_know_and_adds_nothing_that_was_absent() {
        let shoot = |version: &str, image: &str| {
            let image = json!({"name": "os", "version": image, "future": 1});
            let pool = json!({"name": "a", "machine": {"type": "m", "image": image}, "future": 2});
            json!({"spec": {"kubernetes": {"version": version, "future": 3}, "provider": {"workers": [pool]}}})
        };
        let profile: CloudProfile = view(json!({"spec": {
            "kubernetes": {"versions": [{"version": "1.33.1"}, {"version": "1.33.2"}]},
            "machineImages": [{"name": "os", "versions": [{"version": "1.0.0"}, {"version": "1.0.1"}]}],
            "machineTypes": [{"name": "m"}],
        }}));
        let now = Timestamp::UNIX_EPOCH;
        let before = Parsed::decode(shoot("1.33.1", "1.0.0")).unwrap();
        let plan = plan(&before, &Catalog::new(profile.spec).unwrap(), FeatureGates::default(), now).unwrap();
        let after = plan.maintained(before.json, None, &MaintenancePolicy::default(), now);
        assert_eq!(after["spec"], shoot("1.33.2", "1.0.1")["spec"]);
        assert_eq!(after["metadata"]["annotations"][MAINTAINED_ANNOTATION], "1970-01-01T00:00:00Z");
        assert_eq!(after.get("status"), None);
    }

    #[test]
    fn the_feature_gate_switches_nginx_off_and_keeps_its_settings() {
        let profile: CloudProfile = view(json!({"spec": {"kubernetes": {"versions": [{"version": "1.33.1"}]}}}));
        let catalog = Catalog::new(profile.spec).unwrap();
        let addons = |enabled| json!({"nginxIngress": {"enabled": enabled, "config": {"a": "b"}}, "future": 1});
        for (is_gated, before, after) in [(false, true, true), (true, true, false), (true, false, false)] {
            let shoot = json!({"spec": {"kubernetes": {"version": "1.33.1"}, "addons": addons(before)}});
            let gates = FeatureGates { disable_nginx_ingress_in_shoot: is_gated };
            let plan = plan(&Parsed::decode(shoot.clone()).unwrap(), &catalog, gates, Timestamp::UNIX_EPOCH).unwrap();
            let maintained = plan.maintained(shoot, None, &MaintenancePolicy::default(), Timestamp::UNIX_EPOCH);
            assert_eq!(maintained["spec"]["addons"], addons(after));
            assert_eq!(plan.adjustments.len(), usize::from(before != after));
        }
    }

    /// The plan for a Shoot at 1.33.5 with one pool on this image.
    fn versions_with(kubernetes: &Value, image: &str, images: &Value) -> VersionPlan {
        let os = json!({"name": "os", "updateStrategy": "minor", "versions": images});
        let offer =
            json!({"kubernetes": {"versions": kubernetes}, "machineTypes": [{"name": "m"}], "machineImages": [os]});
        let catalog = Catalog::new(view::<CloudProfile>(json!({"spec": offer})).spec).unwrap();
        let pool = json!({"name": "a", "machine": {"type": "m", "image": {"name": "os", "version": image}}});
        let shoot = json!({"spec": {"kubernetes": {"version": "1.33.5"}, "provider": {"workers": [pool]}}});
        plan_versions(&view(shoot), &catalog, "2027-01-01T00:00:00Z".parse().unwrap()).unwrap()
    }

    #[test]
    fn an_update_that_the_api_server_would_refuse_is_one_blocked_update_and_no_change() {
        let kubernetes =
            json!([{"version": "1.34.3"}, {"version": "1.33.5", "expirationDate": "2026-06-28T00:00:00Z"}]);
        let images = json!([{"version": "2.0.0"}, {"version": "1.0.0", "kubeletVersionConstraint": "< 1.34"}]);
        let plan = versions_with(&kubernetes, "1.0.0", &images);
        assert_eq!((plan.kubernetes_version.as_str(), plan.changes.len(), plan.blocked.len()), ("1.33.5", 0, 1));
        assert!(["pool a", "< 1.34"].iter().all(|part| plan.blocked[0].message.contains(part)), "{plan:?}");
    }

    #[test]
    fn a_users_permission_to_disturb_an_update_in_place_does_not_extend_to_maintenance() {
        let offer = json!({"kubernetes": {"versions": [{"version": "1.33.1"}, {"version": "1.33.2"}]}});
        let catalog = Catalog::new(view::<CloudProfile>(json!({"spec": offer})).spec).unwrap();
        let shoot = view(json!({
            "metadata": {"annotations": {OPERATION_ANNOTATION: "force-in-place-update"}},
            "spec": {"kubernetes": {"version": "1.33.1"}, "provider": {"workers": [{"name": "a"}]}},
            "status": {"inPlaceUpdates": {"pendingWorkerUpdates": {"autoInPlaceUpdate": ["a"]}}},
        }));
        let plan = plan_versions(&shoot, &catalog, Timestamp::UNIX_EPOCH).unwrap();
        assert!(plan.changes.is_empty() && plan.blocked[0].message.contains("in place"), "{plan:?}");
    }

    #[test]
    fn an_image_that_leaves_its_variant_moves_as_in_gardener_with_a_warning() {
        let kubernetes = json!([{"version": "1.33.5"}]);
        let plan = versions_with(&kubernetes, "7.2.0-gen2", &json!([{"version": "7.2.0-gen2"}, {"version": "7.2.0"}]));
        assert!(plan.pools[0].image_version == "7.2.0" && plan.warnings[0].contains("gen2"), "{plan:?}");
        let plan =
            versions_with(&kubernetes, "7.2.0-gen2", &json!([{"version": "7.2.0-gen2"}, {"version": "7.2.1-gen2"}]));
        assert!(plan.changes.len() == 1 && plan.warnings.is_empty(), "{plan:?}");
    }
}
