//! Gathers the content of a backup from a Shoot's seed.

use futures::{StreamExt, TryStreamExt, future::try_join_all, stream};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    landscape::{Connection, Filter},
    operations::{
        machine_objects::{confirm_absences, read_machines},
        placement::Placement,
    },
    resources::{
        Key, Kind, Object,
        extensions::STATEFUL_KINDS,
        gardener::Shoot,
        kubernetes::{PERSISTED_SECRETS, Secret},
    },
    rules::{
        backup::content::{Content, Reference},
        machine_state::{Form, MachineState},
        shoot::backups::entry_name,
    },
};

static SECRET: Kind = Secret::KIND;
const CONCURRENT_REFERENCES: usize = 8;

/// Whether a watch has seen that no object of a kind has state. The key has a namespace, or for a BackupEntry a name.
pub type IsStateless<'a> = &'a (dyn Fn(&Kind, &Key) -> bool + Sync);

pub const NOTHING_KNOWN: IsStateless<'static> = &|_, _| false;

/// Reads live, and any read that fails, fails the backup. Nothing that is `saved` is dropped on a watch's word.
pub async fn collect(
    placement: &Placement,
    shoot: &Shoot,
    saved: &Content,
    is_stateless: IsStateless<'_>,
) -> Result<(Content, MachineState)> {
    let Placement { seed, namespace, .. } = placement;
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
        seed.list_json(kind, namespace, filter).await
    };
    let (secrets, machines, extensions) = tokio::try_join!(
        seed.list_json(&SECRET, namespace, Filter::Labels(PERSISTED_SECRETS)),
        read_machines(seed, namespace),
        try_join_all(STATEFUL_KINDS.iter().map(list_extensions)),
    )?;
    if saved.has_machines() {
        confirm_absences(seed, &machines).await?;
    }

    let machines = MachineState::of(&machines, Form::ShootState);
    let mut content = Content::default();
    content.add_secrets(&secrets);
    content.add_machines(&machines)?;
    for (kind, objects) in STATEFUL_KINDS.iter().zip(&extensions) {
        content.add_extensions(kind, objects);
    }
    let resources: Vec<_> = stream::iter(content.references()?)
        .map(|reference| read_referenced(seed, namespace, reference))
        .buffered(CONCURRENT_REFERENCES)
        .try_collect()
        .await?;
    for (reference, object) in resources {
        content.add_resource(&reference, object);
    }
    Ok((content, machines))
}

async fn read_referenced(
    seed: &Connection,
    namespace: &str,
    reference: Reference,
) -> Result<(Reference, Option<Value>)> {
    let Reference { api_version, kind, name } = &reference;
    let kind = seed.find_kind(api_version, kind).await?.ok_or_else(|| {
        Error::Unavailable(format!(
            "cannot save {kind} {namespace}/{name}: {seed} does not serve that kind in {api_version}; correct the \
             status.resources that names it"
        ))
    })?;
    let object = seed.get_json(&kind, &Key::new(namespace, name)).await?;
    Ok((reference, object))
}
