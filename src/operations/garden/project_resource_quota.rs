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
    let shoots = garden.list(Read::Cached, Some(&key.namespace), |_: &Shoot| true).await?.len();
    if patch(&quota, shoots)?.is_some() {
        garden.client().view::<ResourceQuota>(key).patch(Part::Main, &|live| patch(&live.typed, shoots)).await?;
    }
    Ok(Outcome::quiet("the limits allow for the Shoots' objects"))
}
