//! The garden's records of where etcd is backed up. The seed has extension kinds of the same names.

use k8s_openapi::api::core::v1::{ObjectReference, SecretReference};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::resources::{
    full::{
        ObjectMeta, resources,
        status::{LastError, LastOperation},
    },
    gardener::CORE,
};

resources! {
    BackupBucket: cluster_scoped(CORE, "backupbuckets");
    BackupEntry: namespaced(CORE, "backupentries");
}

/// An object store's bucket for the etcd backups of one seed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BackupBucket {
    pub metadata: ObjectMeta,
    pub spec: BucketSpec,
    pub status: Option<BucketStatus>,
}

/// Where the bucket is, and how to reach it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BucketSpec {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub seed_name: String,
    pub provider: BucketProvider,
    pub provider_config: Option<Value>,
    pub credentials_ref: Option<ObjectReference>,
    /// The older way to name the credentials.
    pub secret_ref: Option<SecretReference>,
}

/// The cloud that keeps the bucket.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BucketProvider {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub r#type: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub region: String,
}

/// What the bucket's extension has reported.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BucketStatus {
    pub last_operation: Option<LastOperation>,
    pub last_error: Option<LastError>,
    pub provider_status: Option<Value>,
    /// Credentials that the extension has made itself.
    pub generated_secret_ref: Option<SecretReference>,
}

/// One Shoot's part of a BackupBucket. It outlives the Shoot for a while.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BackupEntry {
    pub metadata: ObjectMeta,
    pub spec: EntrySpec,
}

/// The bucket that holds the entry, and the seed that writes to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EntrySpec {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub seed_name: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub bucket_name: String,
}
