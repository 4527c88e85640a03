//! Which of a backup's Secrets can never be made again, and which one takes the place of which.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::content::Content;
use crate::resources::{hash::sha256, json};

/// Passwords, which Gardener removes together with their feature and can make anew.
const PASSWORDS: [&str; 2] = ["kube-apiserver-static-token", "observability-ingress"];
const SSH_KEY: &str = "ssh-keypair";

/// Of the Secrets that a cluster depends on. An extension removes its own with its feature, and can make them anew.
const MANAGERS: [&str; 3] = ["", "gardenlet", "espalier"];

struct Key {
    name: String,
    /// Stays the same through a rotation, which changes the name.
    role: String,
    rotated: u64,
    is_immutable: bool,
    data: Value,
}

impl Key {
    fn all_of(content: &Content) -> Vec<Self> {
        let key = |(name, secret): (&str, Value)| Self {
            name: name.to_owned(),
            role: Some(json::label(&secret, "name")).filter(|role| !role.is_empty()).unwrap_or(name).to_owned(),
            rotated: json::label(&secret, "last-rotation-initiation-time").parse().unwrap_or_default(),
            is_immutable: json::is_true(&secret, "/immutable"),
            data: secret.get("data").cloned().unwrap_or_default(),
        };
        let own = content.secrets().filter(|(_, secret)| MANAGERS.contains(&json::label(secret, "manager-identity")));
        own.map(key).filter(|key| !PASSWORDS.iter().any(|it| key.role.starts_with(it))).collect()
    }

    fn has_data(&self) -> bool {
        self.data.as_object().is_some_and(|data| data.values().any(|value| !json::text(value, "").is_empty()))
    }

    fn can_sign(&self) -> bool {
        !json::text(&self.data, "/ca.key").is_empty()
    }

    fn stands_for(&self, earlier: &Self) -> bool {
        let follows = if self.name == earlier.name {
            // An immutable one that differs was lost, and a gardenlet has made another in its place.
            !earlier.is_immutable || self.data == earlier.data || self.rotated > earlier.rotated
        } else {
            // In the middle of a rotation there are two, and the older is no successor of the newer.
            self.role == earlier.role && self.rotated >= earlier.rotated
        };
        follows && self.has_data() >= earlier.has_data() && self.can_sign() >= earlier.can_sign()
    }
}

/// The names of the CAs and keys in `saved` that have no successor in `new`.
pub fn dropped(saved: &Content, new: &Content, shoot: &Value) -> Vec<String> {
    let has_ssh = shoot.pointer("/spec/provider/workersSettings/sshAccess/enabled") != Some(&Value::Bool(false));
    let (saved, new) = (Key::all_of(saved), Key::all_of(new));
    let needed = saved.into_iter().filter(|key| has_ssh || key.role != SSH_KEY);
    needed.filter(|key| !new.iter().any(|it| it.stands_for(key))).map(|key| key.name).collect()
}

/// It falls only when one is lost, so it shows a loss to someone who cannot decrypt the earlier backup.
pub fn role_count(content: &Content) -> usize {
    let keys = Key::all_of(content).into_iter().filter(|key| key.has_data() && key.role != SSH_KEY);
    keys.map(|key| key.role).collect::<BTreeSet<_>>().len()
}

/// Names a set of keys. Labels do not count.
pub fn digest(content: &Content) -> String {
    sha256(&content.secrets().map(|(name, secret)| json!([name, secret.get("data")])).collect::<Value>().to_string())
}

#[cfg(test)]
mod tests {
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
