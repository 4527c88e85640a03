//! Shows in the garden what the seed's extensions report about a BackupBucket or a BackupEntry.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    resources::{
        Key, Kind,
        full::{
            ObjectMeta, Resource, Typed, extensions, gardener,
            status::{LastError, LastOperation},
            typed,
        },
    },
    rules::shoot::{
        extension::was_requested,
        plan::{Intent, Observed, Place, Progress, Site},
    },
};

/// The two kinds that exist both in the garden and on a seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackupKind {
    Bucket,
    Entry,
}

impl BackupKind {
    /// The kind of the request to an extension.
    pub fn on_seed(self) -> Kind {
        match self {
            Self::Bucket => extensions::BackupBucket::KIND,
            Self::Entry => extensions::BackupEntry::KIND,
        }
    }

    fn in_garden(self) -> Kind {
        match self {
            Self::Bucket => gardener::BackupBucket::KIND,
            Self::Entry => gardener::BackupEntry::KIND,
        }
    }
}

/// A bucket or an entry of either cluster, as far as they are alike.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Backup {
    metadata: ObjectMeta,
    spec: BackupSpec,
    status: BackupStatus,
}

typed!(Backup);

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BackupSpec {
    seed_name: Option<String>,
    bucket_name: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BackupStatus {
    observed_generation: Option<i64>,
    last_operation: Option<LastOperation>,
    last_error: Option<LastError>,
    provider_status: Option<Value>,
    seed_name: Option<String>,
}

/// Copies the status of the seed's object to the garden's object `key`.
pub fn plan(observed: &Observed, seed_name: &str, kind: BackupKind, key: &Key) -> Progress {
    let on_seed: Option<Backup> = Place::new(observed, Site::Seed, "").get_of(&kind.on_seed(), &key.name)?;
    let Some(on_seed) = on_seed.filter(|it| was_requested(it) && it.status.last_operation.is_some()) else {
        return Ok(());
    };
    let copy = |in_garden: &mut Backup| {
        // During a move, the garden's entry names the new seed before it names that seed's bucket.
        if in_garden.spec.seed_name.as_deref() != Some(seed_name)
            || in_garden.spec.bucket_name != on_seed.spec.bucket_name
        {
            return;
        }
        let status = &mut in_garden.status;
        status.last_operation.clone_from(&on_seed.status.last_operation);
        status.last_error.clone_from(&on_seed.status.last_error);
        if on_seed.status.observed_generation == on_seed.metadata().generation {
            status.observed_generation = in_garden.metadata.generation;
        }
        match kind {
            BackupKind::Bucket => status.provider_status.clone_from(&on_seed.status.provider_status),
            BackupKind::Entry => status.seed_name = Some(seed_name.to_owned()),
        }
    };
    let garden = Place::new(observed, Site::Garden, &key.namespace);
    garden.edit_of(&kind.in_garden(), &key.name, Intent::WriteStatus, &copy).map(drop)
}
