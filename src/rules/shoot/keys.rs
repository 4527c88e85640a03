//! The CAs and keys that a cluster cannot be restored without, and the Secrets that hold them.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::Secret};

use super::plan::{KeyType, Material, Place, Progress};
use crate::{
    error::{Refusal, Result},
    pki::{Algorithm, Pair},
    resources::{full::Typed, gardener::shoot::BUILT_FOR_LABEL},
};

pub const CA: &str = "ca";
pub const CA_CLIENT: &str = "ca-client";
pub const CA_ETCD: &str = "ca-etcd";
pub const CA_ETCD_PEER: &str = "ca-etcd-peer";
pub const CA_FRONT_PROXY: &str = "ca-front-proxy";
pub const CA_KUBELET: &str = "ca-kubelet";
pub const CA_METRICS_SERVER: &str = "ca-metrics-server";
pub const SSH_KEYPAIR: &str = "ssh-keypair";
pub const SERVICE_ACCOUNT_KEY: &str = "service-account-key";
pub const ENCRYPTION_KEY: &str = "kube-apiserver-etcd-encryption-key";

/// The file in a bundle's Secret.
pub const BUNDLE_FILE: &str = "bundle.crt";
/// It is `true` on the Secrets that go into every backup.
pub const PERSIST_LABEL: &str = "persist";
/// On a CA: when it ends, in seconds since 1970.
pub const VALID_UNTIL_LABEL: &str = "valid-until-time";
/// How long a CA and a control plane's certificates last.
pub const VALIDITY: Duration = Duration::from_hours(10 * 365 * 24);

/// The names and types of the persistent keys.
///
/// Gardener's API server signs only with RSA, and many who check a ServiceAccount's token know nothing else.
pub const PERSISTENT_KEYS: [(&str, KeyType); 8] = [
    (CA, KeyType::Authority(Algorithm::Ecdsa)),
    (CA_CLIENT, KeyType::Authority(Algorithm::Rsa)),
    (CA_ETCD, KeyType::Authority(Algorithm::Ecdsa)),
    (CA_ETCD_PEER, KeyType::Authority(Algorithm::Ecdsa)),
    (CA_FRONT_PROXY, KeyType::Authority(Algorithm::Ecdsa)),
    (CA_KUBELET, KeyType::Authority(Algorithm::Ecdsa)),
    (SERVICE_ACCOUNT_KEY, KeyType::Signing),
    (ENCRYPTION_KEY, KeyType::Encryption),
];

/// The file with the public half of [`SSH_KEYPAIR`].
pub const SSH_PUBLIC_KEY_FILE: &str = "id_rsa.pub";

/// The Secret that keeps a new persistent key of the Shoot with this UID.
pub fn persistent_secret(name: &str, key_type: KeyType, made: &Material, until: Timestamp, uid: &str) -> Secret {
    let data = match key_type {
        KeyType::Authority(_) => secret_data(&[("ca.crt", made.certificate.as_bytes()), ("ca.key", &made.secret)]),
        KeyType::Signing => secret_data(&[("id_rsa", &made.secret)]),
        KeyType::Ssh => secret_data(&[("id_rsa", &made.secret), (SSH_PUBLIC_KEY_FILE, made.certificate.as_bytes())]),
        KeyType::Encryption => secret_data(&[("key", b"key1"), ("secret", &made.secret)]),
    };
    let mut secret = Secret { type_: Some("Opaque".into()), immutable: Some(true), ..Secret::default() };
    fill(&mut secret, name, data);
    secret.set_label(PERSIST_LABEL, "true");
    secret.set_label(BUILT_FOR_LABEL, uid);
    if matches!(key_type, KeyType::Authority(_)) {
        secret.set_label(VALID_UNTIL_LABEL, &until.as_second().to_string());
    }
    secret
}

/// The files of a Secret by their names.
pub type SecretData = BTreeMap<String, ByteString>;

/// Turns names and contents into a Secret's data.
pub fn secret_data(files: &[(&str, &[u8])]) -> SecretData {
    files.iter().map(|(name, content)| ((*name).to_owned(), ByteString(content.to_vec()))).collect()
}

/// Gives a Secret its name, the labels by which extensions find it, and these files.
pub fn fill(secret: &mut Secret, name: &str, data: SecretData) {
    secret.metadata.name = Some(name.to_owned());
    secret.set_label("name", name);
    secret.set_label("managed-by", "secrets-manager");
    secret.set_label("manager-identity", "espalier");
    secret.data.get_or_insert_default().extend(data);
}

/// The certificate and key in a CA's Secret.
pub fn authority_in(secret: &Secret) -> Result<Pair> {
    Ok(Pair { certificate: text_in(secret, "ca.crt")?, key: text_in(secret, "ca.key")? })
}

/// One file of a Secret, which must be there.
pub fn bytes_in<'a>(secret: &'a Secret, name: &str) -> Result<&'a [u8]> {
    let content = secret.data.as_ref().and_then(|data| data.get(name));
    content.map(|content| content.0.as_slice()).ok_or_else(|| damaged(secret, name))
}

/// Like [`bytes_in`], for a file that holds text.
pub fn text_in(secret: &Secret, name: &str) -> Result<String> {
    String::from_utf8(bytes_in(secret, name)?.to_vec()).map_err(|_| damaged(secret, name))
}

fn damaged(secret: &Secret, name: &str) -> crate::error::Error {
    Refusal::UnreadableObject.because(format!("Secret {} has no {name}; restore it from a backup", secret.key()))
}

/// The name of the Secret that has a CA without its key.
pub fn bundle_name(authority: &str) -> String {
    format!("{authority}-bundle")
}

/// The certificates by which a CA is trusted, in PEM.
pub fn bundle(seed: Place<'_>, authority: &str) -> Progress<String> {
    Ok(text_in(&seed.require(&bundle_name(authority))?, BUNDLE_FILE)?)
}
