//! Merges a NamespacedCloudProfile with its parent, and protects it while it is in use.

use super::{
    Garden, edits, finalizers,
    protection::{self, names},
};
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    operations::Outcome,
    resources::{
        Key, Meta,
        annotations::PARENT_CONFIG_ANNOTATION,
        gardener::{
            FINALIZER, Shoot,
            cloud_profile::{CloudProfileRevision, NamespacedCloudProfile},
        },
        is_valid_name,
    },
    rules::{
        garden::namespaced_cloud_profile::{Merge, Reason, merge},
        metadata::MetaPatch,
    },
};

/// Reconciles one NamespacedCloudProfile. It reads both profiles live, as no cache holds all their fields.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(profile) = garden.cached::<NamespacedCloudProfile>(key)? else { return Ok(Outcome::gone()) };
    if profile.metadata.is_deleting() {
        let uses_it = |shoot: &Shoot| shoot.profile().as_ref() == Some(key);
        let referrers = |read| vec![names(garden.list(read, Some(&key.namespace), uses_it))];
        return protection::release(garden, &*profile, FINALIZER, &referrers).await;
    }
    finalizers::add::<NamespacedCloudProfile>(garden, key, FINALIZER).await?;
    let parent_config = match garden.client().write(&|| Box::pin(plan(garden, key))).await?.value {
        Found::Both { parent_config } => parent_config,
        Found::NoChild => return Ok(Outcome::gone()),
        Found::NoParent => {
            let parent = &profile.spec.parent.name;
            let message =
                format!("The parent CloudProfile {parent:.100} does not exist, so the status stays as it is.");
            return Ok(Outcome::warning(Reason::ParentMissing, message));
        }
    };
    let note =
        |live: &Meta| MetaPatch::new(live).annotation(PARENT_CONFIG_ANNOTATION, parent_config.as_deref()).build();
    edits::patch_metadata::<NamespacedCloudProfile>(garden, key, &note).await?;
    Ok(Outcome::quiet("the status is current"))
}

/// Which of the two profiles exist.
enum Found {
    NoChild,
    NoParent,
    Both { parent_config: Option<String> },
}

async fn plan(garden: &Garden, key: &Key) -> Result<(Option<Change>, Found)> {
    let child = garden.client().view::<NamespacedCloudProfile>(key).get().await?;
    let Some(child) = child.filter(|it| !it.typed.metadata.is_deleting()) else { return Ok((None, Found::NoChild)) };
    let parent = Key::cluster_scoped(&child.typed.spec.parent.name);
    if !is_valid_name(&parent.name) {
        return Ok((None, Found::NoParent));
    }
    let Some(parent) = garden.client().view::<CloudProfileRevision>(&parent).get().await? else {
        return Ok((None, Found::NoParent));
    };
    let Merge { status_patch, parent_config } = merge(&child, &parent.json)?;
    Ok((status_patch.map(|patch| Change::merge(child, Part::Status, &patch)), Found::Both { parent_config }))
}
