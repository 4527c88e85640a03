//! Which changes to a Shoot's versions are refused.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use super::limits_by_version::objection;
use crate::{
    resources::{
        annotations::DEFERRED_OPERATION_ANNOTATION,
        gardener::{
            Shoot,
            cloud_profile::{Classification, Offer, Release},
            kubernetes::{Program, Setting},
            shoot::Pool,
        },
    },
    rules::versions::{self, Constraint},
};

/// A kubelet may be this many minor versions behind the control plane.
const MAX_SKEW: u64 = 3;
/// The first minor version that rejects the two steps of rotating the etcd encryption key.
const ONE_STEP_ETCD_ROTATION: u64 = 34;
/// The operation that lets a pool be changed though its last update in place has not ended.
pub const FORCE_IN_PLACE_UPDATE: &str = "force-in-place-update";

/// Fails with the reason if `old` cannot be given the versions of `new`.
pub fn check(old: &Shoot, new: &Shoot, offer: &Offer, now: Timestamp) -> Result<(), String> {
    let from = old.spec.kubernetes.version.as_deref().unwrap_or_default();
    let to = new.spec.kubernetes.version.as_deref().unwrap_or_default();
    check_step(from, to, offer, false)?;
    let entered = entered_minors(from, to);
    if let Some(objection) = new.spec.kubernetes.settings.iter().find_map(|setting| objection(setting, &entered)) {
        return Err(objection);
    }
    let deferred = new.metadata.annotation(DEFERRED_OPERATION_ANNOTATION).unwrap_or_default();
    let mut operations = new.requested_operations().chain(deferred.split(';').map(str::trim));
    if entered.contains(&ONE_STEP_ETCD_ROTATION)
        && let Some(operation) = operations.find(|it| it.starts_with("rotate-etcd-encryption-key-"))
    {
        return Err(format!("Kubernetes 1.{ONE_STEP_ETCD_ROTATION} does not allow the operation {operation:.60}"));
    }
    for pool in &new.spec.provider.workers {
        let before = old.spec.provider.workers.iter().find(|before| before.name == pool.name);
        let update = PoolUpdate { old, new, before: before.unwrap_or(pool), pool, offer };
        update.check(now).map_err(|reason| format!("pool {:.60} {reason}", pool.name))?;
    }
    Ok(())
}

/// The minor versions that an update enters. There are none if one of its versions cannot be read.
fn entered_minors(from: &str, to: &str) -> RangeInclusive<u64> {
    let minor = |text| versions::parse(text).map(|version| version.minor);
    let (from, to) = minor(from).zip(minor(to)).unwrap_or_default();
    from.saturating_add(1)..=to
}

/// Checks one change of a version of Kubernetes.
fn check_step(from: &str, to: &str, offer: &Offer, may_skip: bool) -> Result<(), String> {
    if from == to {
        return Ok(());
    }
    let numbers = |text| versions::parse(text).map(|version| (version.major, version.minor, version.patch));
    let Some((old, new)) = numbers(from).zip(numbers(to)) else { return Ok(()) };
    if new < old {
        Err(format!("Kubernetes cannot go back from {from} to {to}"))
    } else if !may_skip && new.1 > old.1.saturating_add(1) {
        Err(format!("Kubernetes cannot skip a minor version between {from} and {to}"))
    } else if offer.kubernetes.versions.iter().all(|release| release.version != to) {
        Err(format!("the CloudProfile does not offer Kubernetes {to}"))
    } else {
        Ok(())
    }
}

/// One pool before and after the change.
struct PoolUpdate<'a> {
    old: &'a Shoot,
    new: &'a Shoot,
    before: &'a Pool,
    pool: &'a Pool,
    offer: &'a Offer,
}

impl PoolUpdate<'_> {
    /// The reason completes "pool NAME ...".
    fn check(&self, now: Timestamp) -> Result<(), String> {
        let from = self.old.kubelet_version(self.before);
        let to = self.new.kubelet_version(self.pool);
        let image = &self.pool.machine.image;
        let has_new_image = self.before.machine.image != *image;
        let is_in_place = self.pool.update_strategy.contains("InPlace");
        check_step(from, to, self.offer, !is_in_place).map_err(|reason| format!("cannot follow: {reason}"))?;
        self.check_skew(to)?;
        let entered = entered_minors(from, to);
        if let Some(objection) = self.kubelet_gates().find_map(|gate| objection(gate, &entered)) {
            return Err(format!("cannot follow: {objection}"));
        }
        let is_pending = self.old.status.pools_updating_in_place.contains(&self.pool.name);
        if is_pending && (from != to || has_new_image) && self.new.requested_operations().ne([FORCE_IN_PLACE_UPDATE]) {
            return Err("has not finished its last update in place".into());
        }
        let release = self.release();
        if has_new_image && release.is_none_or(|it| it.stage_at(now) == Some(Classification::Unavailable)) {
            return Err(format!(
                "names the image {:.60} {:.40}, which the CloudProfile does not offer",
                image.name, image.version
            ));
        }
        let constraint = release.and_then(|release| release.kubelet_version_constraint.as_deref());
        let is_allowed = |constraint: &str| {
            let parsed = constraint.parse::<Constraint>().ok().zip(versions::parse(to));
            parsed.is_some_and(|(constraint, kubelet)| constraint.allows(&kubelet))
        };
        match constraint.filter(|constraint| !is_allowed(constraint)) {
            Some(constraint) => Err(format!(
                "has the image {:.60} {:.40}, whose kubeletVersionConstraint \"{constraint:.100}\" does not allow {to:.40}",
                image.name, image.version
            )),
            None => Ok(()),
        }
    }

    fn check_skew(&self, kubelet: &str) -> Result<(), String> {
        let control_plane = self.new.spec.kubernetes.version.as_deref().unwrap_or_default();
        match versions::parse(kubelet).zip(versions::parse(control_plane)) {
            Some((own, ceiling)) if own > ceiling => Err(format!("cannot run {kubelet}, ahead of its control plane")),
            Some((own, ceiling)) if ceiling.minor.saturating_sub(own.minor) > MAX_SKEW => {
                Err(format!("would be at {kubelet}, over {MAX_SKEW} minor versions behind {control_plane}"))
            }
            _ => Ok(()),
        }
    }

    /// The pool's own feature gates, or else those that the Shoot has for all kubelets.
    fn kubelet_gates(&self) -> impl Iterator<Item = &Setting> {
        let own = &self.pool.kubernetes.settings;
        let settings = if own.is_empty() { &self.new.spec.kubernetes.settings } else { own };
        settings.iter().filter(|setting| matches!(setting, Setting::FeatureGate { program: Program::Kubelet, .. }))
    }

    fn release(&self) -> Option<&Release> {
        let wanted = &self.pool.machine.image;
        let image = self.offer.machine_images.iter().find(|image| image.name.eq_ignore_ascii_case(&wanted.name))?;
        image.versions.iter().find(|release| release.version == wanted.version)
    }
}
