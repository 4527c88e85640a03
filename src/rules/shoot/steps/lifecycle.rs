//! Deploys, stops, wakes and deletes the components of a control plane, tier by tier.

use k8s_openapi::api::apps::v1::Deployment;

use crate::{
    resources::full::{AnyObject, Resource, Typed, etcd::Etcd, extensions::ControlPlane},
    rules::shoot::{
        components::{self, API_SERVER, Tier, in_tiers, namespace, replicas},
        extension,
        pass::Pass,
        plan::{Progress, Selection, all},
    },
};

/// Deploys the components of one tier that the Shoot should have.
pub fn deploy(pass: Pass<'_>, tier: Tier) -> Progress {
    let wanted = components::wanted_by(&pass.blueprint.shoot.full).filter(|component| component.tier() == tier);
    all(wanted.map(|component| component.deploy(pass)))
}

/// Stops the components of these tiers side by side.
pub fn stop(pass: Pass<'_>, tiers: &[Tier]) -> Progress {
    all(in_tiers(tiers).map(|component| component.stop(pass)))
}

/// Deletes the components of these tiers side by side.
pub fn delete(pass: Pass<'_>, tiers: &[Tier]) -> Progress {
    all(in_tiers(tiers).map(|component| component.delete(pass)))
}

/// Deletes our Etcds and then any others, whose deletion needs a confirmation too and would hold up the namespace.
pub fn delete_etcds(pass: Pass<'_>) -> Progress {
    delete(pass, &[Tier::Etcd])?;
    let others: Vec<AnyObject> = pass.seed().list(&Etcd::KIND, Selection::All)?;
    all(others.iter().map(|etcd| extension::remove(pass, &Etcd::KIND, etcd.name())))
}

/// Starts what it takes to empty a cluster that is being deleted.
pub fn wake_for_cleanup(pass: Pass<'_>) -> Progress {
    if !may_hold_anything(pass)? {
        return Ok(());
    }
    [Tier::Etcd, Tier::ApiServer, Tier::Controllers].into_iter().try_for_each(|tier| wake(pass, tier))
}

fn wake(pass: Pass<'_>, tier: Tier) -> Progress {
    all(in_tiers(&[tier]).filter(|it| it.is_needed_for_cleanup()).map(|component| component.wake(pass)))
}

/// Starts the rest of what empties a cluster. It needs tokens, which the users' webhooks could have refused before.
pub fn wake_provider(pass: Pass<'_>) -> Progress {
    if !may_hold_anything(pass)? {
        return Ok(());
    }
    wake(pass, Tier::Resources)?;
    let shoot = &pass.blueprint.shoot.view;
    if !shoot.status.hibernated && !shoot.spec.hibernation.enabled {
        return Ok(());
    }
    // The provider's controllers delete the load balancers and disks.
    extension::reconcile_as_it_is(pass, &ControlPlane::KIND, pass.blueprint.name())
}

/// Whether there is a cluster to empty. There is none if the API server never answered, or has been deleted.
pub fn may_hold_anything(pass: Pass<'_>) -> Progress<bool> {
    Ok(namespace::has_served(pass)? && pass.seed().has(&Deployment::KIND, API_SERVER)?)
}

/// Whether the API server is deployed and not stopped.
pub fn is_api_server_wanted(pass: Pass<'_>) -> Progress<bool> {
    Ok(pass.seed().get(API_SERVER)?.is_some_and(|deployment| replicas(&deployment) > 0))
}
