//! Where a Shoot's etcd is backed up.

use std::time::Duration;

use k8s_openapi::api::core::v1;
use serde_json::Value;

use super::{blueprint::Blueprint, extension::ExtensionRequest, fault::Fault, pass::Pass, plan::Progress};
use crate::resources::{
    Key,
    full::{
        Resource, Typed,
        etcd::{Etcd, Store},
        extensions::{self, BackupBucketSpec, BackupEntrySpec, SecretReference},
        gardener::{
            BackupBucket,
            backups::{BucketProvider, BucketSpec},
        },
    },
    gardener::GARDEN_NAMESPACE,
};
use crate::rules::manifests::network::Destination;

/// How often the changes to the main etcd are written to its bucket.
pub const SNAPSHOT_PERIOD: Duration = Duration::from_mins(5);
/// Starts the names of what leads to the old seed's backups during a restore.
pub const SOURCE: &str = "source-";
/// On the garden's BackupEntry, once a migration has saved everything: the seed that it leaves.
pub const SAVED_ANNOTATION: &str = "espalier.dev/saved-from";
/// Where a Pod connects to that reads or writes backups.
pub const TO_OBJECT_STORES: [Destination; 3] =
    [Destination::Dns, Destination::PublicNetworks, Destination::PrivateNetworks];
/// The entry's extension writes the bucket's credentials into this Secret of the control plane.
const STORE_SECRET: &str = "etcd-backup";
/// The main Etcd's folder within an entry.
const FOLDER: &str = "etcd-main";

/// The control plane's namespace, from the name of a Shoot's BackupEntry or of a restore's source.
pub fn namespace_of_entry(name: &str) -> Option<&str> {
    Some(name.strip_prefix(SOURCE).unwrap_or(name).rsplit_once("--")?.0)
}

/// The name of the Seed's BackupBucket, which is the Seed's UID.
pub fn bucket_name(blueprint: &Blueprint) -> &str {
    blueprint.seed.typed.metadata.uid.as_deref().unwrap_or_default()
}

/// The spec of the Seed's BackupBucket in the garden, if the Seed has backups.
pub fn bucket_spec(blueprint: &Blueprint) -> Option<BucketSpec> {
    let seed = &blueprint.seed.typed.spec;
    let backup = seed.backup.clone()?;
    let region = backup.region.unwrap_or_else(|| seed.provider.region.clone());
    Some(BucketSpec {
        seed_name: blueprint.seed_name().into(),
        provider: BucketProvider { r#type: backup.provider, region },
        provider_config: backup.provider_config,
        credentials_ref: backup.credentials_ref,
        secret_ref: backup.secret_ref,
    })
}

/// Where the main Etcd is backed up, if the Seed has backups.
pub fn own_store(pass: Pass<'_>) -> Progress<Option<Store>> {
    let blueprint = pass.blueprint;
    if blueprint.seed.typed.spec.backup.is_none() {
        return Ok(None);
    }
    let bucket = pass.garden().require(bucket_name(blueprint))?;
    Ok(Some(store(&bucket, &blueprint.backup_entry(), "")))
}

/// An entry's place in a bucket, as etcd-druid names it. `prefix` is [`SOURCE`] or empty.
pub fn store(bucket: &BackupBucket, entry: &str, prefix: &str) -> Store {
    Store {
        provider: Some(bucket.spec.provider.r#type.clone()),
        container: bucket.name().into(),
        prefix: format!("{entry}/{FOLDER}"),
        secret_ref: Some(v1::SecretReference { name: Some(format!("{prefix}{STORE_SECRET}")), namespace: None }),
    }
}

/// The Secret in the garden that has a bucket's credentials.
pub fn credentials(bucket: &BackupBucket) -> Key {
    let (namespace, name) = match (bucket.spec.credentials_ref.clone(), bucket.spec.secret_ref.clone()) {
        (Some(reference), _) => (reference.namespace, reference.name),
        (None, Some(reference)) => (reference.namespace, reference.name),
        (None, None) => (None, None),
    };
    Key::new(namespace.unwrap_or_default(), name.unwrap_or_default())
}

/// The seed's copy of a bucket's [`credentials`].
pub fn credentials_copy(bucket: &BackupBucket) -> Key {
    Key::new(GARDEN_NAMESPACE, format!("bucket-{}", bucket.name()))
}

/// Asks the seed's extension for the bucket.
pub fn bucket_request(bucket: &BackupBucket) -> ExtensionRequest {
    let spec = BackupBucketSpec {
        r#type: bucket.spec.provider.r#type.clone(),
        class: None,
        provider_config: bucket.spec.provider_config.clone(),
        region: bucket.spec.provider.region.clone(),
        secret_ref: credentials_copy(bucket).into(),
    };
    ExtensionRequest::new(extensions::BackupBucket::KIND, bucket.name(), &spec).costly_if(true).stateless()
}

/// Asks the seed's extension for a folder in the bucket.
pub fn entry_request(
    bucket: &BackupBucket,
    name: &str,
    secret_ref: SecretReference,
    backup_bucket_provider_status: Option<Value>,
) -> ExtensionRequest {
    let spec = BackupEntrySpec {
        r#type: bucket.spec.provider.r#type.clone(),
        class: None,
        provider_config: bucket.spec.provider_config.clone(),
        region: bucket.spec.provider.region.clone(),
        secret_ref,
        bucket_name: bucket.name().into(),
        backup_bucket_provider_status,
    };
    ExtensionRequest::new(extensions::BackupEntry::KIND, name, &spec)
}

/// Fails unless a new seed could read the backups. It takes the main Etcd and the BackupBucket on the old seed.
pub fn check_movable(etcd: Option<&Etcd>, bucket: Option<&extensions::BackupBucket>) -> Result<(), Fault> {
    if etcd.is_none_or(|etcd| etcd.spec.backup.store.is_none()) {
        return Err(Fault::new(
            "its etcd has no backups yet, so its data could not be moved; reconcile it on the old seed first",
        ));
    }
    if bucket.is_some_and(|bucket| bucket.status.generated_secret_ref.is_some()) {
        return Err(Fault::new(
            "its backups need credentials that the bucket's extension has made, and only the old seed has those",
        ));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn backups_move_only_if_the_new_seed_can_read_them() {
        let stored = Etcd::decode(json!({"spec": {"backup": {"store": {}}}})).unwrap();
        let generated = extensions::BackupBucket::decode(json!({"status": {"generatedSecretRef": {}}})).unwrap();
        assert_eq!(check_movable(Some(&stored), None), Ok(()));
        assert!(check_movable(None, None).is_err() && check_movable(Some(&stored), Some(&generated)).is_err());
    }
}
