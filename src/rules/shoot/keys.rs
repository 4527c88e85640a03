//! The CAs and keys that a cluster cannot be restored without, and the Secrets that hold them.

use std::{collections::BTreeMap, time::Duration};

use jiff::Timestamp;
use k8s_openapi::{ByteString, api::core::v1::Secret};

use super::plan::{KeyType, Material, Place, Progress, Recipe};
use crate::{
    error::{Refusal, Result},
    pki::{Algorithm, Pair},
    resources::{full::Typed, gardener::shoot::BUILT_FOR_LABEL, hash::sha256},
    rules::{policy::end_of, rotation::Subject},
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
/// On a key or a certificate: when it was made, in seconds since 1970.
const ISSUED_AT_LABEL: &str = "issued-at-time";
/// On a CA or a certificate: when it ends, in seconds since 1970.
pub const VALID_UNTIL_LABEL: &str = "valid-until-time";
/// On a persistent key: when the rotation began that has made it, in seconds since 1970. It is empty before the first.
pub const ROTATION_LABEL: &str = "last-rotation-initiation-time";
/// On a persistent key: what it is for, such as `ca`. That stays the same through a rotation, which changes its name.
pub const ROLE_LABEL: &str = "name";
const MANAGER_LABEL: &str = "manager-identity";
/// How long a CA and a control plane's certificates last.
pub const VALIDITY: Duration = Duration::from_hours(10 * 365 * 24);

/// The file with the public half of [`SSH_KEYPAIR`].
pub const SSH_PUBLIC_KEY_FILE: &str = "id_rsa.pub";
/// The file with the private key of [`SSH_KEYPAIR`] and of [`SERVICE_ACCOUNT_KEY`].
pub const PRIVATE_KEY_FILE: &str = "id_rsa";

/// A key that a cluster keeps until it is rotated.
///
/// Its Secret has the name, the labels and the type of key that Gardener's secrets manager would give it. So a gardenlet
/// that restores it finds what it would have made, and makes no other.
#[derive(Clone, Copy, Debug)]
pub struct PersistentKey {
    pub role: &'static str,
    key_type: KeyType,
    /// The rotation that replaces it.
    pub subject: Subject,
    /// The hash of the Go structure from which Gardener makes this key.
    config_checksum: &'static str,
}

/// The keys that every Shoot has.
pub const CLUSTER_KEYS: [PersistentKey; 8] = [
    PersistentKey::authority(CA, "12627284116289067259"),
    PersistentKey::authority(CA_CLIENT, "17816322903345047093"),
    PersistentKey::authority(CA_ETCD, "9822582455512733941"),
    PersistentKey::authority(CA_ETCD_PEER, "8044678318645782438"),
    PersistentKey::authority(CA_FRONT_PROXY, "3085708120036696374"),
    PersistentKey::authority(CA_KUBELET, "17398446912095203543"),
    PersistentKey {
        role: SERVICE_ACCOUNT_KEY,
        key_type: KeyType::Signing,
        subject: Subject::ServiceAccountKey,
        config_checksum: "4940742756935928387",
    },
    PersistentKey {
        role: ENCRYPTION_KEY,
        key_type: KeyType::Encryption,
        subject: Subject::EncryptionKey,
        config_checksum: "11260462008266272260",
    },
];
/// Only a Shoot with nodes has it.
pub const METRICS_SERVER_KEY: PersistentKey = PersistentKey::authority(CA_METRICS_SERVER, "2985119455048783751");
/// Only a Shoot whose nodes have SSH access has it.
pub const SSH_KEY: PersistentKey = PersistentKey {
    role: SSH_KEYPAIR,
    key_type: KeyType::Ssh,
    subject: Subject::SshKeypair,
    config_checksum: "9435271927526497399",
};

impl PersistentKey {
    const fn authority(role: &'static str, config_checksum: &'static str) -> Self {
        Self { role, key_type: KeyType::Authority(Algorithm::Rsa), subject: Subject::Authorities, config_checksum }
    }

    /// Every key that a Shoot can have.
    pub fn all() -> impl Iterator<Item = Self> {
        CLUSTER_KEYS.into_iter().chain([METRICS_SERVER_KEY, SSH_KEY])
    }

    /// The name of its Secret, as made by the rotation that began at that time, or at the creation.
    pub fn secret_name(self, rotation: Option<Timestamp>) -> String {
        let of_config = format!("{}-{:.8}", self.role, sha256(self.config_checksum));
        match rotation {
            Some(began) => format!("{of_config}-{:.5}", sha256(&began.as_second().to_string())),
            None if self.subject == Subject::Authorities && self.role != CA_CLIENT => self.role.to_owned(),
            None => of_config,
        }
    }

    /// Makes a new one for the Shoot with this UID, and gives the Secret that is to keep it.
    pub fn generate(self, seed: Place<'_>, rotation: Option<Timestamp>, uid: &str, now: Timestamp) -> Progress<Secret> {
        let name = self.secret_name(rotation);
        let made = seed.generate(&name, Recipe::Key { key_type: self.key_type, until: end_of(now, VALIDITY) })?;
        let mut secret = Secret { type_: Some("Opaque".into()), immutable: Some(true), ..Secret::default() };
        fill(&mut secret, self.role, self.data(made, now));
        secret.metadata.name = Some(name);
        secret.set_label(MANAGER_LABEL, "gardenlet");
        secret.set_label("checksum-of-config", self.config_checksum);
        secret.set_label(ROTATION_LABEL, &rotation.map(|began| began.as_second().to_string()).unwrap_or_default());
        secret.set_label(PERSIST_LABEL, "true");
        secret.set_label(BUILT_FOR_LABEL, uid);
        secret.set_label(ISSUED_AT_LABEL, &now.as_second().to_string());
        if self.subject == Subject::Authorities {
            note_validity(&mut secret, now);
        }
        Ok(secret)
    }

    fn data(self, made: &Material, now: Timestamp) -> SecretData {
        let public = made.certificate.as_bytes();
        match self.key_type {
            KeyType::Authority(_) => secret_data(&[("ca.crt", public), ("ca.key", &made.secret)]),
            KeyType::Signing => secret_data(&[(PRIVATE_KEY_FILE, &made.secret)]),
            KeyType::Ssh => secret_data(&[(PRIVATE_KEY_FILE, &made.secret), (SSH_PUBLIC_KEY_FILE, public)]),
            // Without `encoding`, Gardener takes the key for base64. An empty `provider` is its word for aescbc.
            KeyType::Encryption => secret_data(&[
                ("key", format!("key{}", now.as_second()).as_bytes()),
                ("secret", &made.secret),
                ("encoding", b"none"),
                ("provider", b""),
            ]),
        }
    }
}

/// Labels a CA or a certificate that was issued `now` with when it ends.
pub fn note_validity(secret: &mut Secret, now: Timestamp) {
    secret.set_label(ISSUED_AT_LABEL, &now.as_second().to_string());
    secret.set_label(VALID_UNTIL_LABEL, &end_of(now, VALIDITY).as_second().to_string());
}

/// Whether a certificate has used up four fifths of its time. One without the labels counts from its Secret's creation.
pub fn is_due_for_renewal(secret: &Secret, now: Timestamp) -> bool {
    let labelled = |label| secret.label(label).and_then(|seconds| Timestamp::from_second(seconds.parse().ok()?).ok());
    let created = secret.metadata.creation_timestamp.as_ref().map(|time| time.0);
    let Some(issued) = labelled(ISSUED_AT_LABEL).or(created) else { return false };
    let ends = labelled(VALID_UNTIL_LABEL).unwrap_or_else(|| end_of(issued, VALIDITY));
    ends.duration_since(now) <= ends.duration_since(issued) / 5 || ends <= now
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
    secret.set_label(ROLE_LABEL, name);
    secret.set_label("managed-by", "secrets-manager");
    secret.set_label(MANAGER_LABEL, "espalier");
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

#[cfg(test)]
mod tests {
    use super::*;

    /// The names are those that the secrets manager of Gardener v1.149.3 has computed.
    #[test]
    fn each_key_has_the_name_that_gardener_gives_it() {
        let names = |rotation| PersistentKey::all().map(|key| key.secret_name(rotation)).collect::<Vec<_>>().join(" ");
        let at_creation = "ca ca-client-58f8e9ac ca-etcd ca-etcd-peer ca-front-proxy ca-kubelet \
            service-account-key-c37a87f6 kube-apiserver-etcd-encryption-key-80f230d7 ca-metrics-server \
            ssh-keypair-da4ceac1";
        assert_eq!(names(None), at_creation);
        let rotated = "ca-f6032ea0-9d026 ca-client-58f8e9ac-9d026 ca-etcd-f7594faa-9d026 ca-etcd-peer-23be1f02-9d026 \
            ca-front-proxy-4841e85d-9d026 ca-kubelet-c1290a3b-9d026 service-account-key-c37a87f6-9d026 \
            kube-apiserver-etcd-encryption-key-80f230d7-9d026 ca-metrics-server-d2fc2444-9d026 \
            ssh-keypair-da4ceac1-9d026";
        assert_eq!(names(Timestamp::from_second(1_767_268_800).ok()), rotated);
    }
}
