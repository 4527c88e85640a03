//! What a Shoot's next maintenance does to its versions, and why.

pub mod effects;
mod images;
pub mod inheritance;
mod releases;
mod requests;
mod retired;
pub mod schedule;
pub mod window;

use jiff::Timestamp;
use serde_json::Value;

pub use self::releases::Cause;
use self::{
    images::Needs,
    releases::{Releases, Strategy},
    requests::Requests,
};
use super::versions::{self, Version};
use crate::{
    error::{Error, Result},
    resources::{
        Whole,
        gardener::{Shoot, cloud_profile::Offer, shoot::Pool},
    },
};

/// Each pool is checked against each version, so this bounds the work that a request can cause.
const MAX_POOLS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// Whether maintenance would run now. The rest holds either way.
    pub due: bool,
    pub next_window: Option<Timestamp>,
    pub kubernetes_version: String,
    pub pools: Vec<PoolVersions>,
    pub changes: Vec<Change>,
    /// Versions that must be left but cannot be, as target and message, sorted.
    pub failures: Vec<(String, String)>,
    /// Images that were not judged, because the CloudProfile does not know them.
    pub warnings: Vec<String>,
    /// A sentence for each thing that happens beyond the versions.
    pub adjustments: Vec<String>,
    /// Whether the Shoot must move from its SecretBinding to a CredentialsBinding.
    pub needs_credentials_binding: bool,
    /// The whole Shoot with its new versions.
    updated: Value,
    requests: Requests,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolVersions {
    pub name: String,
    pub image_version: String,
    pub kubernetes_version: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// `kubernetes`, `kubernetes/<pool>` or `image/<pool>`.
    pub target: String,
    pub from: String,
    pub to: String,
    pub cause: Cause,
}

type Update<'a> = Result<Option<(&'a str, Cause)>, String>;

/// Each version is decided on its own, so that one pool's failure holds up no other. Errors name a
/// field of the Shoot.
pub fn plan(shoot: &Whole<Shoot>, offer: &Offer, now: Timestamp) -> Result<Plan> {
    let mut plan = plan_versions(&shoot.view, offer, now)?;
    plan.updated = shoot.json.clone();
    let mut set = |pointer: &str, version: &str| {
        if let Some(field) = plan.updated.pointer_mut(pointer) {
            *field = version.into();
        }
    };
    set("/spec/kubernetes/version", &plan.kubernetes_version);
    for (index, pool) in plan.pools.iter().enumerate() {
        set(&format!("/spec/provider/workers/{index}/machine/image/version"), &pool.image_version);
        if let Some(version) = &pool.kubernetes_version {
            set(&format!("/spec/provider/workers/{index}/kubernetes/version"), version);
        }
    }

    for path in retired::drop_rejected(&shoot.json, &mut plan.updated) {
        plan.adjustments.push(format!("Removed {path}, which the new Kubernetes version does not accept."));
    }
    plan.needs_credentials_binding = retired::needs_credentials_binding(&shoot.json, &plan.updated);
    if plan.needs_credentials_binding {
        plan.adjustments
            .push("Replaced the SecretBinding by a CredentialsBinding, as Kubernetes 1.34 needs one.".into());
    }
    plan.requests = Requests::of(shoot, now);
    plan.adjustments
        .extend(plan.requests.started().map(|operation| format!("Requested the operation {operation:.60}.")));
    Ok(plan)
}

/// The part of a [`plan`] that needs no more than the view.
pub fn plan_versions(shoot: &Shoot, offer: &Offer, now: Timestamp) -> Result<Plan> {
    let spec = &shoot.spec;
    let current = spec.kubernetes.version.as_deref().unwrap_or_default();
    let control_plane = versions::parse(current)
        .ok_or_else(|| Error::invalid("spec.kubernetes.version", "must be a version such as 1.34.3"))?;
    if spec.provider.workers.len() > MAX_POOLS {
        return Err(Error::invalid("spec.provider.workers", format!("must have at most {MAX_POOLS} pools")));
    }
    let mut plan =
        Plan { due: schedule::is_due(shoot, now), next_window: schedule::next_window(shoot, now), ..Plan::default() };

    let kubernetes = Releases::new(&offer.kubernetes.versions, now);
    let update_kubernetes = |version: &str| -> Update {
        kubernetes.as_ref().map_err(String::clone)?.update(
            version,
            Strategy::Kubernetes,
            spec.maintenance.updates_kubernetes(),
        )
    };
    let ceiling = plan.record("kubernetes".into(), current, update_kubernetes(current));
    for pool in &spec.provider.workers {
        let Pool { name, machine, kubernetes, .. } = pool;
        // The image is chosen for the kubelet that runs now, as Gardener does.
        let kubelet = kubernetes.version.as_deref().and_then(versions::parse).unwrap_or_else(|| control_plane.clone());
        let image =
            update_image(pool, offer, &kubelet, spec.maintenance.updates_images(), now).unwrap_or_else(|unknown| {
                plan.warnings
                    .push(format!("the image of pool {name} is left as it is: the CloudProfile has no {unknown}"));
                Ok(None)
            });
        let image_version = plan.record(format!("image/{name}"), &machine.image.version, image);
        let kubernetes_version = kubernetes.version.as_deref().map(|version| {
            let capped =
                |(to, cause)| (std::cmp::min_by_key(to, ceiling.as_str(), |text| versions::parse(text)), cause);
            plan.record(
                format!("kubernetes/{name}"),
                version,
                update_kubernetes(version).map(|update| update.map(capped)),
            )
        });
        plan.pools.push(PoolVersions { name: name.clone(), image_version, kubernetes_version });
    }
    plan.failures.sort();
    Ok(Plan { kubernetes_version: ceiling, ..plan })
}

/// The outer error names what the CloudProfile lacks.
fn update_image<'a>(
    pool: &Pool,
    offer: &'a Offer,
    kubelet: &Version,
    auto_update: bool,
    now: Timestamp,
) -> Result<Update<'a>, String> {
    let machine = &pool.machine;
    let machine_type = offer.machine_types.iter().find(|it| it.name == machine.r#type);
    let machine_type = machine_type.ok_or_else(|| format!("machine type {:.60?}", machine.r#type))?;
    let image = offer.machine_images.iter().find(|it| it.name.eq_ignore_ascii_case(&machine.image.name));
    let image = image.ok_or_else(|| format!("image {:.60?}", machine.image.name))?;
    let strategy = match image.update_strategy.as_str() {
        "patch" => Strategy::Patch,
        "minor" => Strategy::Minor,
        _ => Strategy::Major,
    };
    let needs = Needs { pool, machine_type, capabilities: &offer.machine_capabilities, kubelet };
    let fitting = image
        .versions
        .iter()
        .filter_map(|release| needs.are_met_by(release).map(|fits| fits.then_some(release)).transpose());
    Ok(fitting
        .collect::<Result<Vec<_>, _>>()
        .and_then(|fitting| Releases::new(fitting, now)?.update(&machine.image.version, strategy, auto_update)))
}

impl Plan {
    pub fn set_versions(&self, shoot: &mut Shoot) {
        shoot.spec.kubernetes.version = Some(self.kubernetes_version.clone());
        for (pool, versions) in shoot.spec.provider.workers.iter_mut().zip(&self.pools) {
            pool.machine.image.version.clone_from(&versions.image_version);
            pool.kubernetes.version.clone_from(&versions.kubernetes_version);
        }
    }

    /// Returns the version that `target` ends up with.
    fn record(&mut self, target: String, current: &str, update: Update) -> String {
        match update {
            Ok(Some((to, cause))) if versions::parse(to) > versions::parse(current) => {
                self.changes.push(Change { target, from: current.to_owned(), to: to.to_owned(), cause });
                return to.to_owned();
            }
            Ok(_) => {}
            Err(message) => self.failures.push((target, message)),
        }
        current.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{gardener::cloud_profile::CloudProfile, json::text},
        testing::{vectors, view},
    };

    #[test]
    fn vectors_pass() {
        let mut cases = vectors("maintenance");
        cases.retain(|case| case.get("changedSince").is_none());
        assert_eq!(cases.len(), 151);
        let mut differing = Vec::new();
        for case in &cases {
            let (input, expected) = (&case["input"], &case["expected"]);
            let profile: CloudProfile = view(input["cloudProfile"].clone());
            let plan = plan(
                &Whole::decode(input["shoot"].clone()).unwrap(),
                &profile.spec,
                text(input, "/now").parse().unwrap(),
            )
            .unwrap();
            let pool = |it: &PoolVersions| json!({"name": it.name, "imageVersion": it.image_version, "kubernetesVersion": it.kubernetes_version});
            let failures: Vec<&String> = plan.failures.iter().map(|(target, _)| target).collect();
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
}
