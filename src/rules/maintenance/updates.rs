//! Chooses the versions that a Shoot has after its next maintenance.

use jiff::Timestamp;

use super::{
    catalog::Catalog,
    changes::{BlockedUpdate, Target, VersionChange},
    images::{self, Needs},
    releases::{Releases, Strategy, Update},
    schedule,
};
use crate::{
    error::{Error, Result},
    resources::{
        annotations::OPERATION_ANNOTATION,
        gardener::{Shoot, shoot::Pool},
    },
    rules::{
        admission,
        versions::{self, Version},
    },
};

/// Each pool is checked against each version, so this bounds the work that a request can cause.
const MAX_POOLS: usize = 200;

/// What one maintenance does to a Shoot's versions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct VersionPlan {
    /// Whether maintenance would run now. The rest holds either way.
    pub due: bool,
    pub next_window: Option<Timestamp>,
    /// The control plane's version afterwards.
    pub kubernetes_version: String,
    /// In the order of the Shoot's pools.
    pub pools: Vec<PoolVersions>,
    pub changes: Vec<VersionChange>,
    /// Sorted by target.
    pub blocked: Vec<BlockedUpdate>,
    /// Images that were not judged, because the CloudProfile does not know them, or that leave their variant.
    pub warnings: Vec<String>,
}

/// The versions of one pool after the maintenance.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolVersions {
    pub name: String,
    pub image_version: String,
    /// `None` if the pool follows the control plane.
    pub kubernetes_version: Option<String>,
}

/// Plans the versions, and leaves all as they are if Gardener's API server would refuse the result: it takes the
/// update whole or not at all. Errors name a field of the Shoot.
pub fn plan_versions(shoot: &Shoot, catalog: &Catalog, now: Timestamp) -> Result<VersionPlan> {
    let plan = choose_versions(shoot, catalog, now)?;
    let Some(first) = plan.changes.first() else { return Ok(plan) };
    let mut updated = shoot.clone();
    plan.set_versions(&mut updated);
    if shoot.requested_operations().eq([admission::updates::FORCE_IN_PLACE_UPDATE]) {
        // That permission was given for the user's own change, and maintenance replaces it by a reconcile.
        updated.metadata.forget_annotation(OPERATION_ANNOTATION);
    }
    let frozen = admission::spec::check_changeable(shoot).map_err(|error| error.to_string());
    let Err(reason) = frozen.and_then(|()| admission::updates::check(shoot, &updated, &catalog.offer, now)) else {
        return Ok(plan);
    };
    let message = format!("the update from {} to {} would be refused, because {reason}", first.from, first.to);
    let mut blocked = [plan.blocked, vec![BlockedUpdate { target: first.target.clone(), message }]].concat();
    blocked.sort();
    let unchanged = |pool: &Pool| PoolVersions {
        name: pool.name.clone(),
        image_version: pool.machine.image.version.clone(),
        kubernetes_version: pool.kubernetes.version.clone(),
    };
    Ok(VersionPlan {
        kubernetes_version: shoot.spec.kubernetes.version.clone().unwrap_or_default(),
        pools: shoot.spec.provider.workers.iter().map(unchanged).collect(),
        changes: Vec::new(),
        blocked,
        warnings: Vec::new(),
        ..plan
    })
}

/// Decides each version on its own, so that one pool's failure holds up no other.
pub(super) fn choose_versions(shoot: &Shoot, catalog: &Catalog, now: Timestamp) -> Result<VersionPlan> {
    let spec = &shoot.spec;
    let current = spec.kubernetes.version.as_deref().unwrap_or_default();
    let control_plane = versions::parse(current)
        .ok_or_else(|| Error::invalid("spec.kubernetes.version", "must be a version such as 1.34.3"))?;
    if spec.provider.workers.len() > MAX_POOLS {
        return Err(Error::invalid("spec.provider.workers", format!("must have at most {MAX_POOLS} pools")));
    }
    let mut plan = VersionPlan {
        due: schedule::is_due(shoot, now),
        next_window: schedule::next_window(shoot, now),
        ..VersionPlan::default()
    };

    let releases = Releases::new(catalog.kubernetes(), now);
    let update_kubernetes = |version: &str| -> Update {
        let releases = releases.as_ref().map_err(String::clone)?;
        releases.update(version, Strategy::Kubernetes, spec.maintenance.updates_kubernetes())
    };
    let ceiling = plan.record(Target::ControlPlane, current, update_kubernetes(current));
    let mut last_choice: Option<(&Pool, Result<Update, String>)> = None;
    for pool in &spec.provider.workers {
        let Pool { name, machine, kubernetes, .. } = pool;
        // The image is chosen for the kubelet that runs now, as Gardener does.
        let kubelet = kubernetes.version.as_deref().and_then(versions::parse).unwrap_or_else(|| control_plane.clone());
        let choice = match last_choice {
            Some((last, choice)) if images::have_same_needs(last, pool) => choice,
            _ => update_image(pool, catalog, &kubelet, spec.maintenance.updates_images(), now),
        };
        last_choice = Some((pool, choice.clone()));
        let image = match choice {
            Ok(update) => update,
            Err(unknown) => {
                let warning = format!("the image of pool {name} is left as it is: the CloudProfile has no {unknown}");
                plan.warnings.push(warning);
                Ok(None)
            }
        };
        let image_version = plan.record(Target::Image(name.clone()), &machine.image.version, image);
        plan.warnings.extend(variant_warning(name, &machine.image.version, &image_version));
        let kubernetes_version = kubernetes.version.as_deref().map(|version| {
            plan.record(Target::Kubelet(name.clone()), version, at_most(&ceiling, update_kubernetes(version)))
        });
        plan.pools.push(PoolVersions { name: name.clone(), image_version, kubernetes_version });
    }
    plan.blocked.sort();
    Ok(VersionPlan { kubernetes_version: ceiling, ..plan })
}

/// Gardener takes a suffix such as `-gen2` for a prerelease, so an update can leave the variant that a machine needs.
fn variant_warning(pool: &str, from: &str, to: &str) -> Option<String> {
    if from == to {
        return None;
    }
    let variant = |text| versions::parse(text).map(|version| version.pre);
    let left = variant(from).filter(|left| !left.is_empty() && Some(left) != variant(to).as_ref())?;
    Some(format!("the image of pool {pool} leaves its variant {left} for {to}; check that its machines can boot that"))
}

/// Keeps a pool's kubelet from overtaking the control plane.
fn at_most<'a>(ceiling: &'a str, update: Update<'a>) -> Update<'a> {
    Ok(update?.map(|(to, cause)| (std::cmp::min_by_key(to, ceiling, |text| versions::parse(text)), cause)))
}

/// Chooses among the versions of the pool's image that it can run. The outer error names what the CloudProfile lacks.
fn update_image<'a>(
    pool: &Pool,
    catalog: &'a Catalog,
    kubelet: &Version,
    auto_update: bool,
    now: Timestamp,
) -> Result<Update<'a>, String> {
    let offer = &catalog.offer;
    let machine = &pool.machine;
    let machine_type = offer.machine_types.iter().find(|it| it.name == machine.r#type);
    let machine_type = machine_type.ok_or_else(|| format!("machine type {:.60?}", machine.r#type))?;
    let (image, versions) =
        catalog.image(&machine.image.name).ok_or_else(|| format!("image {:.60?}", machine.image.name))?;

    let needs = Needs { pool, machine_type, capabilities: &offer.machine_capabilities, kubelet };
    let releases = needs.select(versions).and_then(|fitting| Releases::new(fitting, now));
    Ok(releases.and_then(|releases| releases.update(&machine.image.version, Strategy::for_image(image), auto_update)))
}

impl VersionPlan {
    /// Gives a view the new versions, so that the maintenance after this one can be planned.
    pub fn set_versions(&self, shoot: &mut Shoot) {
        shoot.spec.kubernetes.version = Some(self.kubernetes_version.clone());
        for (pool, versions) in shoot.spec.provider.workers.iter_mut().zip(&self.pools) {
            pool.machine.image.version.clone_from(&versions.image_version);
            pool.kubernetes.version.clone_from(&versions.kubernetes_version);
        }
    }

    /// Notes what has become of one version, and returns the version that `target` ends up with.
    fn record(&mut self, target: Target, current: &str, update: Update) -> String {
        match update {
            Ok(Some((to, cause))) if versions::parse(to) > versions::parse(current) => {
                self.changes.push(VersionChange { target, from: current.to_owned(), to: to.to_owned(), cause });
                return to.to_owned();
            }
            Ok(_) => {}
            Err(message) => self.blocked.push(BlockedUpdate { target, message }),
        }
        current.to_owned()
    }
}
