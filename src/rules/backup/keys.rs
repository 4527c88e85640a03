//! Which of a backup's Secrets can never be made again, and which one takes the place of which.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{content::Content, secret::SavedSecret};
use crate::resources::{Parsed, gardener::Shoot, hash::sha256, json};

/// Passwords, which Gardener removes together with their feature and can make anew.
const PASSWORDS: [&str; 2] = ["kube-apiserver-static-token", "observability-ingress"];
const SSH_KEY: &str = "ssh-keypair";

/// The `manager-identity` labels of the Secrets that a cluster depends on. An extension removes its own Secrets
/// together with its feature, and can make them anew.
const MANAGERS: [&str; 3] = ["", "gardenlet", "espalier"];

/// A saved CA or key that the cluster cannot do without.
struct ClusterKey<'a>(SavedSecret<'a>);

fn cluster_keys(content: &Content) -> Vec<ClusterKey<'_>> {
    let managed = content.saved_secrets().filter(|secret| MANAGERS.contains(&secret.label("manager-identity")));
    managed.map(ClusterKey).filter(|key| !PASSWORDS.iter().any(|role| key.role().starts_with(role))).collect()
}

impl<'a> ClusterKey<'a> {
    /// What it is for. That stays the same through a rotation, which changes the name.
    fn role(&self) -> &'a str {
        Some(self.0.label("name")).filter(|role| !role.is_empty()).unwrap_or(self.0.name)
    }

    /// When its rotation began, in seconds since 1970. It is 0 before the first.
    fn rotation_time(&self) -> u64 {
        self.0.label("last-rotation-initiation-time").parse().unwrap_or_default()
    }

    fn has_data(&self) -> bool {
        self.0.payload.data.iter().flatten().any(|(_, value)| !value.is_empty())
    }

    fn can_sign(&self) -> bool {
        self.0.encoded_value("ca.key").is_some_and(|key| !key.is_empty())
    }

    /// Whether the cluster can do without `earlier` once it has this.
    fn succeeds(&self, earlier: &Self) -> bool {
        let follows = if self.0.name == earlier.0.name {
            // An immutable one that differs was lost, and a gardenlet has made another in its place.
            earlier.0.payload.immutable != Some(true)
                || self.0.payload.data == earlier.0.payload.data
                || self.rotation_time() > earlier.rotation_time()
        } else {
            // In the middle of a rotation there are two, and the older is no successor of the newer.
            self.role() == earlier.role() && self.rotation_time() >= earlier.rotation_time()
        };
        follows && self.has_data() >= earlier.has_data() && self.can_sign() >= earlier.can_sign()
    }
}

/// The names of the CAs and keys in `saved` that have no successor in `new`.
pub fn dropped(saved: &Content, new: &Content, shoot: &Value) -> Vec<String> {
    let new = cluster_keys(new);
    let needed = cluster_keys(saved).into_iter().filter(|key| key.role() != SSH_KEY || allows_ssh(shoot));
    let without_successor = needed.filter(|key| !new.iter().any(|candidate| candidate.succeeds(key)));
    without_successor.map(|key| key.0.name.to_owned()).collect()
}

/// Like [`dropped`], for the seed as it is now. A Shoot that was built has a CA, whatever its backup says.
pub fn lost(saved: &Content, live: &Content, shoot: &Parsed<Shoot>) -> Vec<String> {
    let dropped = dropped(saved, live, &shoot.json);
    let was_built = !shoot.typed.status.gardener.version.is_empty() || shoot.typed.metadata.is_simulated();
    if dropped.is_empty() && was_built && role_count(live) == 0 { vec!["all its CAs and keys".into()] } else { dropped }
}

/// It reads this one field alone, so that no fault in the rest of a spec can stop a backup.
fn allows_ssh(shoot: &Value) -> bool {
    shoot.pointer("/spec/provider/workersSettings/sshAccess/enabled") != Some(&Value::Bool(false))
}

/// How many different CAs and keys it holds. The count falls only when one is lost, so it shows a loss to someone who
/// cannot decrypt the earlier backup.
pub fn role_count(content: &Content) -> usize {
    let mut roles = BTreeSet::new();
    for key in cluster_keys(content).iter().filter(|key| key.has_data() && key.role() != SSH_KEY) {
        roles.insert(key.role());
    }
    roles.len()
}

/// A hash that names a set of keys. Labels do not count.
pub fn digest(content: &Content) -> String {
    let keys: Vec<_> = content.saved_secrets().map(|secret| (secret.name, secret.payload.data)).collect();
    sha256(&json::to_value(&keys).to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::backup::samples::{content, secret};

    fn rotated(name: &str, role: &str, time: &str) -> Value {
        let labels = json!({"name": role, "last-rotation-initiation-time": time});
        json::with(secret(name, &[("ca.key", name)]), "labels", labels)
    }

    #[test]
    fn a_key_may_go_only_for_a_successor() {
        let (old, new) = (rotated("ca-1", "ca", ""), rotated("ca-2", "ca", "100"));
        let (other, ssh) = (rotated("ca-etcd-1", "ca-etcd", "200"), rotated("ssh-1", SSH_KEY, ""));
        let (password, keyless) = (rotated("a", PASSWORDS[0], ""), secret("ca-1", &[("ca.crt", "a")]));
        let old_format = json!({"name": "ca-1", "type": "secret", "data": {"ca.key": "a2V5"}});
        let sealed = |key| json::merged(secret("ca", &[("ca.key", key)]), &json!({"data": {"immutable": true}}));
        let (real, remade, edited) = (sealed("a"), sealed("b"), secret("ca-1", &[("ca.key", "b")]));
        let extensions = json::merged(other.clone(), &json!({"labels": {"manager-identity": "extension-dns"}}));
        for (saved, now, expected) in [
            (vec![&real], vec![&remade], &["ca"][..]),
            (vec![&real, &old, &extensions], vec![&real, &edited], &[]),
            (vec![&old], vec![&old, &new], &[]),
            (vec![&old, &new], vec![&new], &[]),
            (vec![&old, &new], vec![&old], &["ca-2"]),
            (vec![&old, &other], vec![&other], &["ca-1"]),
            (vec![&old], vec![&keyless], &["ca-1"]),
            (vec![&old_format], vec![&keyless], &["ca-1"]),
            (vec![&old_format], vec![&old], &[]),
            (vec![&old, &ssh, &password], vec![&old], &["ssh-1"]),
        ] {
            let [saved, now] = [saved, now].map(|entries| content(&json!({"gardener": entries})));
            assert_eq!(dropped(&saved, &now, &json!({})), expected);
            assert!(role_count(&now) >= role_count(&saved) || !expected.is_empty());
        }
        let without_ssh = json!({"spec": {"provider": {"workersSettings": {"sshAccess": {"enabled": false}}}}});
        assert_eq!(dropped(&content(&json!({"gardener": [ssh]})), &Content::default(), &without_ssh), [""; 0]);
    }
}
