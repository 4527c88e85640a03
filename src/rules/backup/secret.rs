//! A Secret as a backup holds it.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde_json::{Map, Value};

use crate::{
    error::{Refusal, Result},
    resources::{
        full::{
            ObjectMeta, Typed,
            shoot_state::{GardenerEntry, SECRET, SecretPayload},
        },
        json, reader,
    },
};

/// A saved Secret, in whichever format it was saved. It can hold a private key, so it has no `Debug`.
pub struct SavedSecret<'a> {
    pub name: &'a str,
    pub labels: Option<&'a BTreeMap<String, String>>,
    pub payload: SecretPayload,
    /// Whether the entry fits neither format. The payload then has the values that could be found, so that they are
    /// still protected from being overwritten.
    pub is_damaged: bool,
}

impl<'a> SavedSecret<'a> {
    /// `None` for an entry that is no Secret.
    pub(super) fn read(entry: &'a GardenerEntry) -> Option<Self> {
        if entry.r#type != SECRET {
            return None;
        }
        let intact = read_payload(entry);
        let is_damaged = intact.is_none();
        let payload = intact.unwrap_or_else(|| salvage(&entry.data));
        Some(Self { name: &entry.name, labels: entry.labels.as_ref(), payload, is_damaged })
    }

    /// The value of one label, or `""`.
    pub fn label(&self, name: &str) -> &'a str {
        self.labels.and_then(|labels| labels.get(name)).map_or("", String::as_str)
    }

    /// One value, in base64.
    pub fn encoded_value(&self, key: &str) -> Option<&str> {
        self.payload.data.as_ref()?.get(key).map(String::as_str)
    }

    /// One value. `None` if it is absent, or is no base64.
    pub fn value(&self, key: &str) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.encoded_value(key)?).ok()
    }

    /// The Secret as it can be created again, in any namespace.
    pub fn to_secret(&self) -> Result<Secret> {
        if self.is_damaged {
            return Err(Refusal::BackupDamaged.because(format!(
                "cannot restore Secret {}: its entry is in no known format; restore an earlier backup",
                self.name
            )));
        }
        let mut data = BTreeMap::new();
        for key in self.payload.data.iter().flat_map(BTreeMap::keys) {
            let value = self.value(key).ok_or_else(|| {
                Refusal::BackupDamaged.because(format!(
                    "cannot restore Secret {}: its saved {key} is not base64; restore an earlier backup",
                    self.name
                ))
            })?;
            data.insert(key.clone(), ByteString(value));
        }
        Ok(Secret {
            metadata: ObjectMeta { name: Some(self.name.into()), labels: self.labels.cloned(), ..Default::default() },
            data: self.payload.data.is_some().then_some(data),
            immutable: self.payload.immutable,
            type_: self.payload.r#type.clone(),
            string_data: None,
        })
    }
}

/// `None` if the entry fits neither format.
fn read_payload(entry: &GardenerEntry) -> Option<SecretPayload> {
    if has_old_format(entry) {
        return Some(SecretPayload { data: Some(reader::read(&entry.data).ok()?), ..SecretPayload::default() });
    }
    let payload: SecretPayload = reader::read(&entry.data).ok()?;
    // Without `data`, any other member may be a value of the old format.
    let mut members = entry.data.as_object().into_iter().flat_map(Map::keys);
    (payload.data.is_some() || members.all(|name| ["data", "immutable", "type"].contains(&name.as_str())))
        .then_some(payload)
}

/// The values in a damaged entry that are text. It counts as immutable, so that no other key can take its place.
fn salvage(saved: &Value) -> SecretPayload {
    let values = saved.get("data").unwrap_or(saved).as_object().into_iter().flatten();
    let data = values.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned()))).collect();
    SecretPayload { data: Some(data), immutable: Some(true), r#type: None }
}

/// The entry that saves a Secret, in today's format.
///
/// A Secret without values gets an empty map of them. Gardener saves `null` there, on which its own restore fails.
pub(super) fn entry_for(secret: &Secret) -> GardenerEntry {
    let encode = |(key, value): (&String, &ByteString)| (key.clone(), BASE64_STANDARD.encode(&value.0));
    let payload = SecretPayload {
        data: Some(secret.data.iter().flatten().map(encode).collect()),
        immutable: secret.immutable,
        r#type: secret.type_.clone(),
    };
    GardenerEntry {
        name: secret.name().to_owned(),
        r#type: SECRET.to_owned(),
        labels: secret.metadata.labels.clone(),
        data: json::to_value(&payload),
        ..GardenerEntry::default()
    }
}

/// The entry's `data` in a form that today's Gardener restores, if it has another one now and is not damaged.
pub(super) fn restorable_form(entry: &GardenerEntry) -> Option<Value> {
    let payload = SavedSecret::read(entry).filter(|secret| !secret.is_damaged)?.payload;
    if payload.data.is_some() && !has_old_format(entry) {
        return None;
    }
    Some(json::to_value(&SecretPayload { data: Some(payload.data.unwrap_or_default()), ..payload }))
}

/// Whether an old gardenlet saved this Secret as a bare map of its values.
///
/// Such a map holds only strings. So does today's form of a Secret without data, which is just its `type`.
pub(super) fn has_old_format(entry: &GardenerEntry) -> bool {
    let Some(data) = entry.data.as_object().filter(|_| entry.r#type == SECRET) else { return false };
    data.values().all(Value::is_string) && data.keys().any(|key| key != "type")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::backup::{keys, samples::content};

    #[test]
    fn whatever_is_saved_or_converted_has_a_map_of_values() {
        assert_eq!(entry_for(&Secret::default()).data, json!({"data": {}}));
        for (saved, expected) in [
            (json!({"data": null, "type": "Opaque"}), json!({"data": {}, "type": "Opaque"})),
            (json!({"type": "Opaque", "immutable": true}), json!({"data": {}, "type": "Opaque", "immutable": true})),
            (json!({}), json!({"data": {}})),
            (json!({"key": "YQ=="}), json!({"data": {"key": "YQ=="}})),
            (json!({"data": {"key": "YQ=="}, "future": 1}), json!({"data": {"key": "YQ=="}, "future": 1})),
            (json!({"data": {"key": 1}}), json!({"data": {"key": 1}})),
        ] {
            let saved = content(&json!({"gardener": [{"name": "a", "type": "secret", "data": saved}]}));
            assert_eq!(saved.in_todays_format().entries()[0].1["data"], expected);
        }
    }

    #[test]
    fn a_damaged_entry_is_never_restored_and_its_key_is_still_protected() {
        let saved = |data| content(&json!({"gardener": [{"name": "ca", "type": "secret", "data": data}]}));
        let emptied = saved(json!({"type": "Opaque"}));
        for data in [
            json!({"data": {"ca.key": "a2V5"}, "immutable": "true"}),
            json!({"data": {"ca.key": "a2V5", "ca.crt": 1}}),
            json!({"ca.key": "a2V5", "ca.crt": null}),
        ] {
            let damaged = saved(data);
            assert!(damaged.saved_secrets().next().unwrap().to_secret().is_err());
            assert_eq!(keys::dropped(&damaged, &emptied, &json!({})), ["ca"]);
        }
    }
}
