//! The Cluster, and every extension kind but the Worker.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::common::{
    EXTENSIONS, ExtensionSpec, ExtensionStatus, NamedResourceReference, SecretReference, extension_spec,
    extension_status,
};
use super::operating_system::{OperatingSystemConfigSpec, OperatingSystemConfigStatus};
use crate::resources::full::{ObjectMeta, resources};

/// Declares objects that consist of metadata, a spec and a status.
macro_rules! objects {
    ($($(#[$doc:meta])* $name:ident($spec:ty, $status:ty);)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            pub metadata: ObjectMeta,
            pub spec: $spec,
            pub status: $status,
        }
    )*};
}

objects! {
    /// Asks for a bucket in an object store. It is the seed's side of the garden's BackupBucket.
    BackupBucket(BackupBucketSpec, BackupBucketStatus);
    /// Asks for one Shoot's folder in a bucket. It is the seed's side of the garden's BackupEntry.
    BackupEntry(BackupEntrySpec, ExtensionStatus);
    /// Asks for a further container runtime on the nodes of one pool.
    ContainerRuntime(ContainerRuntimeSpec, ExtensionStatus);
    /// Asks for the provider's additions to a control plane, such as its cloud-controller-manager.
    ControlPlane(ControlPlaneSpec, ExtensionStatus);
    /// Asks for one record in a DNS zone.
    DNSRecord(DNSRecordSpec, ExtensionStatus);
    /// Asks for a service that a Shoot has chosen in `spec.extensions`, or gets by default.
    Extension(ExtensionSpec, ExtensionStatus);
    /// Asks for the cloud's networks and whatever else the machines need.
    Infrastructure(InfrastructureSpec, ExtensionStatus);
    /// Asks for the network between a Shoot's Pods.
    Network(NetworkSpec, ExtensionStatus);
    /// Asks for a pool's configuration in the form that its operating system reads.
    OperatingSystemConfig(OperatingSystemConfigSpec, OperatingSystemConfigStatus);
}

resources! {
    BackupBucket: cluster_scoped(EXTENSIONS, "backupbuckets");
    BackupEntry: cluster_scoped(EXTENSIONS, "backupentries");
    Cluster: cluster_scoped(EXTENSIONS, "clusters");
    ContainerRuntime: namespaced(EXTENSIONS, "containerruntimes");
    ControlPlane: namespaced(EXTENSIONS, "controlplanes");
    DNSRecord: namespaced(EXTENSIONS, "dnsrecords");
    Extension: namespaced(EXTENSIONS, "extensions");
    Infrastructure: namespaced(EXTENSIONS, "infrastructures");
    Network: namespaced(EXTENSIONS, "networks");
    OperatingSystemConfig: namespaced(EXTENSIONS, "operatingsystemconfigs");
}

/// Shows extensions the garden's objects of one Shoot. It is named after the control plane's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Cluster {
    pub metadata: ObjectMeta,
    pub spec: ClusterSpec,
}

/// Whole copies of the garden's objects, which are only carried here.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    pub cloud_profile: Value,
    pub seed: Value,
    pub shoot: Value,
}

extension_spec! {
    /// Where a bucket is to be made.
    BackupBucketSpec {
        region: String,
        /// The object store's credentials.
        secret_ref: SecretReference,
    }
}

extension_status! {
    /// What has become of a bucket.
    BackupBucketStatus {
        /// Credentials that the extension has made for the bucket. They take the place of the spec's.
        generated_secret_ref: Option<SecretReference>,
    }
}

extension_spec! {
    /// The bucket that a Shoot's backups go into.
    BackupEntrySpec {
        region: String,
        /// The object store's credentials.
        secret_ref: SecretReference,
        bucket_name: String,
        /// The `status.providerStatus` of the BackupBucket.
        backup_bucket_provider_status: Option<Value>,
    }
}

extension_spec! {
    /// Where a container runtime is to be installed.
    ContainerRuntimeSpec {
        /// The directory on each node that takes the runtime's programs.
        binary_path: String,
        worker_pool: ContainerRuntimeWorkerPool,
    }
}

/// The nodes that get a container runtime.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContainerRuntimeWorkerPool {
    pub name: String,
    pub selector: LabelSelector,
}

extension_spec! {
    /// What a provider needs to complete a control plane.
    ControlPlaneSpec {
        region: String,
        /// The cloud's credentials.
        secret_ref: SecretReference,
        /// The `status.providerStatus` of the Infrastructure.
        infrastructure_provider_status: Option<Value>,
    }
}

extension_spec! {
    /// One DNS record, and the account that keeps it.
    DNSRecordSpec {
        /// The DNS provider's credentials.
        secret_ref: SecretReference,
        /// Without it, the extension finds the zone from `name`.
        zone: Option<String>,
        /// The fully qualified domain name.
        name: String,
        record_type: DNSRecordType,
        values: Vec<String>,
        /// In seconds.
        ttl: Option<i64>,
    }
}

/// The types of DNS record that extensions can make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum DNSRecordType {
    A,
    Aaaa,
    Cname,
    Txt,
    #[default]
    #[serde(other)]
    Unknown,
}

extension_spec! {
    /// Where a Shoot's infrastructure is to be made.
    InfrastructureSpec {
        region: String,
        /// The key with which the cloud lets a user into the machines, in OpenSSH's format.
        ssh_public_key: Option<k8s_openapi::ByteString>,
        /// The cloud's credentials.
        secret_ref: SecretReference,
    }
}

extension_spec! {
    /// The address ranges of a Shoot's network.
    NetworkSpec {
        #[serde(rename = "podCIDR")]
        pod_cidr: String,
        #[serde(rename = "serviceCIDR")]
        service_cidr: String,
        /// `IPv4`, `IPv6` or both.
        ip_families: Option<Vec<String>>,
    }
}
