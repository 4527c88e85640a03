//! What an order changes in one cluster, or why it cannot.

use jiff::Timestamp;

use super::order::{Change, Order};
use crate::{
    resources::{
        annotations::IGNORE_ANNOTATION,
        gardener::{Operation, Shoot, cloud_profile::Classification, shoot::Pool},
        kubermatic::{Cluster, VersionSettings},
    },
    rules::{
        admission,
        fleet::Member,
        inventory::Standing,
        kubermatic::updates,
        maintenance::{self, Catalog},
        versions,
    },
};

/// From this minor version on, Gardener refuses a Shoot that has a SecretBinding.
const FIRST_WITHOUT_SECRET_BINDINGS: u64 = 34;

/// The versions, or the seed, that are on offer to one cluster.
#[derive(Clone, Copy, Debug)]
pub enum Offered<'a> {
    Profile(&'a Catalog),
    Kubermatic(&'a VersionSettings),
    /// In a drain: the seed that the Shoot would go to, or why it must stay.
    Destination(&'a Result<String, String>),
    Unreadable,
}

/// The Shoot with the order's versions. `None` if it has them, or later ones.
///
/// A pool with a version of its own takes the order's only within its minor version: its user has pinned it there.
pub fn updated(shoot: &Shoot, order: &Order) -> Option<Shoot> {
    let mut updated = shoot.clone();
    let pools = updated.spec.provider.workers.iter_mut();
    match &order.change {
        Change::Kubernetes(target) => {
            let pinned = pools.filter_map(|pool| pool.kubernetes.version.as_mut());
            let same_line = pinned.filter(|version| minor(version) == minor(target));
            for version in same_line.chain(&mut updated.spec.kubernetes.version).filter(|it| is_older(it, target)) {
                version.clone_from(target);
            }
        }
        Change::Image { name, version: target } => {
            for image in pools.map(|pool| &mut pool.machine.image).filter(|image| image.name == *name) {
                let may_move = order.from.is_some() || is_older(&image.version, target);
                if may_move && order.starts_from(&image.version) {
                    image.version.clone_from(target);
                }
            }
        }
        Change::Operation(_) | Change::Drain { .. } => {}
    }
    (updated != *shoot).then_some(updated)
}

/// Whether the cluster's spec lacks a version that the order asks for.
pub fn is_behind(member: &Member, order: &Order) -> bool {
    match (member, &order.change) {
        (Member::Shoot(shoot), Change::Drain { from, .. }) => shoot.spec.seed_name == *from,
        (Member::Shoot(shoot), _) => updated(shoot, order).is_some(),
        (Member::Cluster { cluster, .. }, Change::Kubernetes(target)) => is_older(&cluster.spec.version, target),
        (Member::Cluster { .. }, _) => false,
    }
}

/// Whether the cluster's spec has the order's very version. One that has a later version says nothing about it.
pub fn runs_the_target(member: &Member, order: &Order) -> bool {
    let mut pools = member.pools().iter();
    match &order.change {
        Change::Kubernetes(target) => {
            let kubelets = pools.filter_map(|pool| pool.kubernetes.version.as_deref());
            kubelets.chain([member.version()]).any(|version| versions::parse(version) == versions::parse(target))
        }
        Change::Image { name, version } => {
            pools.any(|pool| pool.machine.image.name == *name && pool.machine.image.version == *version)
        }
        Change::Operation(_) | Change::Drain { .. } => true,
    }
}

/// Says what will change, or else why the cluster is left out.
pub fn check(member: &Member, order: &Order, offered: Offered<'_>, now: Timestamp) -> Result<String, String> {
    if member.meta().is_deleting() {
        return Err("It is being deleted".into());
    }
    match (member, &order.change, offered) {
        (Member::Shoot(shoot), ..) if shoot.metadata.is_annotated_true(IGNORE_ANNOTATION) => {
            Err(format!("It has the annotation {IGNORE_ANNOTATION}"))
        }
        (Member::Shoot(shoot), ..) if shoot.is_migrating() => Err("It is moving to another seed".into()),
        (Member::Shoot(shoot), Change::Operation(Operation::Maintain), _) if shoot.has_failed() => {
            Err("Its last operation has failed, so maintenance would not reconcile it; retry it first".into())
        }
        (Member::Shoot(_), Change::Operation(operation), _) => Ok(format!("Operation {operation}")),
        (_, Change::Drain { from, .. }, _) if !is_behind(member, order) => {
            Err(format!("It has left seed {from} already"))
        }
        (_, Change::Drain { .. }, Offered::Destination(Ok(seed))) => Ok(format!("It moves to seed {seed}")),
        (_, Change::Drain { .. }, Offered::Destination(Err(cause))) => Err(format!("It cannot move: {cause}")),
        (_, Change::Drain { .. }, _) => Err("The Seeds cannot be read".into()),
        _ if !is_behind(member, order) => Err(format!("It has {} already, or a later version", order.change)),
        (Member::Shoot(shoot), _, Offered::Profile(catalog)) => check_shoot(shoot, order, catalog, now),
        (Member::Cluster { cluster, .. }, Change::Kubernetes(target), Offered::Kubermatic(settings)) => {
            check_cluster(cluster, target, settings)
        }
        (Member::Shoot(_), ..) => Err("Its profile cannot be read".into()),
        (Member::Cluster { .. }, ..) => Err("The versions in KKP's configuration cannot be read".into()),
    }
}

fn check_shoot(old: &Shoot, order: &Order, catalog: &Catalog, now: Timestamp) -> Result<String, String> {
    let new = updated(old, order).unwrap_or_else(|| old.clone());
    let refused = |reason: String| format!("The update would be refused: {reason}");
    admission::updates::check(old, &new, &catalog.offer, now).map_err(refused)?;
    let pools = old.spec.provider.workers.iter().zip(&new.spec.provider.workers);
    let changed: Vec<(&Pool, &Pool)> = pools.filter(|(before, after)| before != after).collect();
    if let Change::Kubernetes(target) = &order.change {
        check_usable(Standing::of_kubernetes(&catalog.offer, target, now), order)?;
        let from = old.spec.kubernetes.version.as_deref().unwrap_or_default();
        let needs_new_binding =
            minor(from) < Some(FIRST_WITHOUT_SECRET_BINDINGS) && minor(target) >= Some(FIRST_WITHOUT_SECRET_BINDINGS);
        if needs_new_binding && !old.spec.secret_binding_name.is_empty() {
            return Err(refused(format!(
                "Kubernetes {target} needs a CredentialsBinding in place of its SecretBinding"
            )));
        }
        return Ok(describe_update(from, target, &new));
    }
    for (_, pool) in &changed {
        check_usable(Standing::of_image(&catalog.offer, &pool.machine.image, now), order)?;
    }
    if let Some((pool, _)) = changed
        .iter()
        .find(|(old_pool, pool)| !maintenance::can_run(old, old_pool, &pool.machine.image.version, catalog))
    {
        return Err(format!(
            "Pool {} cannot run {} on its machines, its runtime or its update strategy",
            pool.name, order.change
        ));
    }
    let steps = changed.iter().map(|(before, after)| {
        format!("{} from {} to {}", after.name, before.machine.image.version, after.machine.image.version)
    });
    Ok(format!("The image of pool {}", steps.collect::<Vec<_>>().join(", and of ")))
}

fn describe_update(from: &str, target: &str, new: &Shoot) -> String {
    let is_left = |pool: &&Pool| is_older(new.kubelet_version(pool), target);
    let left: Vec<&str> = new.spec.provider.workers.iter().filter(is_left).map(|pool| pool.name.as_str()).collect();
    let remark =
        if left.is_empty() { String::new() } else { format!(", but not in the pinned pool {}", left.join(", ")) };
    if is_older(from, target) {
        format!("Kubernetes from {from} to {target}{remark}")
    } else {
        format!("Kubernetes {target} in its pools{remark}")
    }
}

fn check_usable(standing: Standing, order: &Order) -> Result<(), String> {
    match standing {
        Standing::Listed {
            stage: Classification::Preview | Classification::Supported | Classification::Deprecated,
            ..
        } => Ok(()),
        other => Err(format!("In its profile, {} is {}", order.change, other.name())),
    }
}

fn check_cluster(cluster: &Cluster, target: &str, settings: &VersionSettings) -> Result<String, String> {
    let from = &cluster.spec.version;
    if cluster.spec.pause {
        Err("It is paused".into())
    } else if updates::is_offered(settings, target) == Some(false) {
        Err(format!("KKP's configuration does not offer Kubernetes {target}"))
    } else if minor(target) > minor(from).map(|minor| minor.saturating_add(1)) {
        Err(format!("Kubernetes cannot skip a minor version between {from} and {target}"))
    } else if updates::has_path(settings, from, target) == Some(false) {
        Err(format!("KKP's configuration has no update from {from} to {target}"))
    } else {
        Ok(format!("The control plane from {from} to {target}"))
    }
}

/// A version that cannot be read counts as older, so that it does not pass for up to date.
fn is_older(version: &str, target: &str) -> bool {
    versions::parse(version) < versions::parse(target)
}

fn minor(version: &str) -> Option<u64> {
    versions::parse(version).map(|version| version.minor)
}
