//! Gathers the content of a backup from a Shoot's seed.

use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use k8s_openapi::api::core::v1::Secret;
use serde_json::Value;

use crate::{
    error::{Error, Result},
    landscape::{Connection, Filter},
    operations::{
        Context,
        machine_objects::{confirm_absences, read_machines},
        placement::Placement,
    },
    resources::{
        Key, Kind, extensions::STATEFUL_KINDS, full::extensions::ResourceReference, gardener::Shoot,
        kubernetes::PERSISTED_SECRETS,
    },
    rules::{
        backup::content::{Content, StatefulExtension},
        machine_state::{Form, MachineState},
        shoot::blueprint::entry_name,
    },
};

const CONCURRENT_REFERENCES: usize = 8;

/// Whether a watch has seen that no object of a kind has state. The key has a namespace, or for a BackupEntry a name.
pub type IsStateless<'a> = &'a (dyn Fn(&Kind, &Key) -> bool + Sync);

/// For a backup that has no watches to ask, and so lists every kind.
pub const NOTHING_KNOWN: IsStateless<'static> = &|_, _| false;

/// Reads what a backup of the Shoot would hold now. Any read that fails, fails the backup.
///
/// A kind is not listed if `is_stateless` says so, unless `saved` has state of it. So nothing is dropped on the word of
/// a watch.
pub async fn collect(
    context: &Context,
    placement: &Placement,
    shoot: &Shoot,
    saved: &Content,
    is_stateless: IsStateless<'_>,
) -> Result<(Content, MachineState)> {
    let Placement { seed, namespace, .. } = placement;
    let control_plane = context.client(seed).within(namespace);
    // BackupEntries are cluster-scoped, and only one of them is this Shoot's.
    let backup_entry = &entry_name(namespace, shoot);
    let list_extensions = |kind: &'static Kind| async move {
        let (key, filter) = if kind.namespaced {
            (Key::new(namespace, ""), Filter::None)
        } else {
            (Key::cluster_scoped(backup_entry), Filter::Name(backup_entry))
        };
        if is_stateless(kind, &key) && !saved.has_state_of(kind) {
            return Ok(Vec::new());
        }
        control_plane.list_of::<StatefulExtension>(kind, filter).await
    };
    let (secrets, machines, extensions) = tokio::try_join!(
        control_plane.list::<Secret>(Filter::Labels(PERSISTED_SECRETS)),
        read_machines(seed, namespace),
        try_join_all(STATEFUL_KINDS.iter().map(list_extensions)),
    )?;
    if saved.has_machines() {
        confirm_absences(seed, &machines).await?;
    }

    let machines = MachineState::from_objects(&machines, Form::ShootState);
    let mut collected = Content::default();
    collected.add_secrets(&secrets);
    collected.add_machines(&machines)?;
    for (kind, objects) in STATEFUL_KINDS.iter().zip(&extensions) {
        collected.add_extensions(kind, objects);
    }
    let resources: Vec<_> = stream::iter(collected.references()?)
        .map(|reference| read_referenced(seed, namespace, reference))
        .buffered(CONCURRENT_REFERENCES)
        .try_collect()
        .await?;
    for (reference, object) in resources {
        collected.add_resource(reference, object);
    }
    Ok((collected, machines))
}

async fn read_referenced(
    seed: &Connection,
    namespace: &str,
    reference: ResourceReference,
) -> Result<(ResourceReference, Option<Value>)> {
    let ResourceReference { api_version, kind, name } = &reference;
    let kind = seed.find_kind(api_version, kind).await?.ok_or_else(|| {
        Error::unavailable(format!(
            "cannot save {kind} {namespace}/{name}: {seed} does not serve that kind in {api_version}; correct the \
             status.resources that names it"
        ))
    })?;
    let object = seed.get_json(&kind, &Key::new(namespace, name)).await?;
    Ok((reference, object))
}
