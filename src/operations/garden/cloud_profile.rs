//! Protects a CloudProfile while it is in use, and keeps its status.

use jiff::Timestamp;

use super::{
    Garden, finalizers,
    protection::{self, names},
};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::Outcome,
    resources::{
        Key, View,
        gardener::{
            FINALIZER, Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
        },
    },
    rules::garden::cloud_profile::status_patch,
};

/// Reconciles one CloudProfile, and comes back when one of its versions enters another stage.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(profile) = garden.cached::<CloudProfile>(key)? else { return Ok(Outcome::gone()) };
    if profile.metadata.is_deleting() {
        let is_child = |child: &NamespacedCloudProfile| child.spec.parent.name == key.name;
        let uses_it = |shoot: &Shoot| shoot.profile().as_ref() == Some(key);
        let referrers = |read| vec![names(garden.list(read, None, is_child)), names(garden.list(read, None, uses_it))];
        return protection::release(garden, &*profile, FINALIZER, &referrers).await;
    }
    finalizers::add::<CloudProfile>(garden, key, FINALIZER).await?;
    let now = Timestamp::now();
    // Older Gardeners have no status for it.
    if status_patch(&profile, now).is_some() && garden.cluster().serves(&CloudProfile::KIND, "/status").await? {
        let live = garden.client().view::<CloudProfile>(key);
        live.patch(Part::Status, &|live| Ok(status_patch(&live.typed, now))).await?;
    }
    Ok(protection::protected().requeue_at(profile.spec.next_date(now)))
}
