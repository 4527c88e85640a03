//! How a Pod of a control plane gets into its Shoot: by a kubeconfig that all share, and a token of its own.

use k8s_openapi::api::core::v1::{
    KeyToPath, ProjectedVolumeSource, Secret, SecretProjection, Volume, VolumeMount, VolumeProjection,
};

use crate::resources::{
    full::{
        AnyObject, Typed,
        resource_manager::{ACCOUNT_NAME_ANNOTATION, ACCOUNT_NAMESPACE_ANNOTATION, TOKEN_REQUEST_LABELS},
    },
    kubernetes::SYSTEM_NAMESPACE,
};

/// The Secret with the kubeconfig, unless the Shoot's Cluster names another.
pub const GENERIC_KUBECONFIG: &str = "generic-token-kubeconfig";
/// Where a Pod finds the files `kubeconfig` and `token`.
pub const DIRECTORY: &str = "/var/run/secrets/gardener.cloud/shoot/generic-kubeconfig";
const VOLUME: &str = "kubeconfig";
/// On a Cluster: the name of that Secret.
pub const KUBECONFIG_ANNOTATION: &str = "generic-token-kubeconfig.secret.gardener.cloud/name";

/// The name of the Secret with the Shoot's current kubeconfig, according to its Cluster on the seed.
pub fn kubeconfig_secret(cluster: Option<&AnyObject>) -> String {
    let named = cluster.and_then(|cluster| cluster.annotation(KUBECONFIG_ANNOTATION));
    named.unwrap_or(GENERIC_KUBECONFIG).to_owned()
}

/// The name of the Secret with the token of this ServiceAccount of the Shoot's `kube-system`.
pub fn token_secret_name(account: &str) -> String {
    format!("shoot-access-{account}")
}

/// Asks gardener-resource-manager for the account and its token. The token itself is another writer's field.
pub fn token_request(account: &str) -> Secret {
    let mut secret = Secret { type_: Some("Opaque".into()), ..Secret::default() };
    secret.metadata.name = Some(token_secret_name(account));
    for (label, value) in TOKEN_REQUEST_LABELS {
        secret.set_label(label, value);
    }
    secret.set_annotation(ACCOUNT_NAME_ANNOTATION, account);
    secret.set_annotation(ACCOUNT_NAMESPACE_ANNOTATION, SYSTEM_NAMESPACE);
    secret
}

/// The volume with the kubeconfig and the account's token.
pub fn volume(kubeconfig_secret: &str, account: &str) -> Volume {
    let sources = vec![project(kubeconfig_secret, "kubeconfig"), project(&token_secret_name(account), "token")];
    Volume {
        name: VOLUME.into(),
        projected: Some(ProjectedVolumeSource { default_mode: Some(0o644), sources: Some(sources) }),
        ..Volume::default()
    }
}

/// Puts that volume where the kubeconfig expects its token.
pub fn mount() -> VolumeMount {
    VolumeMount { name: VOLUME.into(), mount_path: DIRECTORY.into(), read_only: Some(true), ..VolumeMount::default() }
}

/// Puts one value of a Secret into the file of the same name.
fn project(secret: &str, key: &str) -> VolumeProjection {
    let item = KeyToPath { key: key.into(), path: key.into(), mode: None };
    let secret = SecretProjection { name: secret.into(), optional: Some(false), items: Some(vec![item]) };
    VolumeProjection { secret: Some(secret), ..VolumeProjection::default() }
}
