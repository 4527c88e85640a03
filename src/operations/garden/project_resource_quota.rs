//! Raises a Project's ResourceQuota so that what Gardener makes for its Shoots fits.

use super::{Garden, Read};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::Outcome,
    resources::{
        Key,
        gardener::{Shoot, project::Project},
        kubernetes::ResourceQuota,
    },
    rules::garden::project_resource_quota::patch,
};

/// Reconciles one ResourceQuota.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(quota) = garden.cached::<ResourceQuota>(key)? else { return Ok(Outcome::gone()) };
    if garden.cluster().cache::<Project>().fresh_or_unserved()?.owners_of(&key.namespace).next().is_none() {
        return Ok(Outcome::quiet("the namespace is no Project's"));
    }
    let list_shoots = |read| garden.list(read, Some(&key.namespace), |_: &Shoot| true);
    if patch(&quota, list_shoots(Read::Cached).await?.len())?.is_some() {
        // The raise is made only once, so a count that is too low would never be corrected.
        let shoots = list_shoots(Read::Live).await?.len();
        garden.client().view::<ResourceQuota>(key).patch(Part::Main, &|live| patch(&live.typed, shoots)).await?;
    }
    Ok(Outcome::quiet("the limits allow for the Shoots' objects"))
}
