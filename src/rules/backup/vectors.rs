//! The content of a backup against what Gardener's own code saves.

use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use serde_json::{Value, json};

use super::content::Content;
use crate::{
    error::Result,
    resources::{FromJson, Parsed, View, extensions::STATEFUL_KINDS, gardener::Shoot, json},
    rules::machine_state::{Form, MachineObjects, MachineState},
    testing::{items, text, vectors, view},
};

fn typed<T: FromJson>(objects: Vec<Value>) -> Vec<T> {
    objects.into_iter().map(|object| T::from_json(&Shoot::KIND, object).unwrap()).collect()
}

fn back_up(input: &Value) -> Result<Value> {
    fn whole<K: View>(list: impl Fn(&str) -> Vec<Value>) -> Vec<Parsed<K>> {
        list(&K::KIND.name).into_iter().map(|object| Parsed::decode(object).unwrap()).collect()
    }
    let list = |kind: &str| -> Vec<Value> {
        let in_namespace = |object: &Value| object["metadata"]["namespace"] == input["shoot"]["status"]["technicalID"];
        items(input, "/seedObjects").iter().filter(|o| o["kind"] == kind && in_namespace(o)).cloned().collect()
    };

    let mut content = Content::default();
    let mut secrets = list("Secret");
    secrets.retain(|secret| secret["metadata"]["labels"]["persist"] == "true");
    content.add_secrets(&typed(secrets));
    let machines = MachineObjects { deployments: whole(list), sets: whole(list), machines: whole(list) };
    content.add_machines(&MachineState::from_objects(&machines, Form::ShootState))?;
    for kind in &STATEFUL_KINDS {
        content.add_extensions(kind, &typed(list(&kind.name)));
    }
    for reference in content.references()? {
        let object = list(&reference.kind).into_iter().find(|object| json::key(object).name == reference.name);
        content.add_resource(reference, object);
    }

    let existing = input.get("existingShootState").filter(|state| !state.is_null());
    if input["overwrite"] == false {
        content = content.merged_over(existing.map(Content::saved_in).transpose()?.unwrap_or_default());
    }
    let now = text(input, "/now").parse().unwrap();
    Ok(content.with_machines_once().to_shoot_state(&view::<Shoot>(input["shoot"].clone()).metadata, existing, now))
}

/// Takes the compressed machines out of `spec` and unpacks them.
fn take_machine_state(spec: &mut Value) -> Value {
    let mut entries = spec.get_mut("gardener").and_then(Value::as_array_mut).into_iter().flatten();
    let Some(entry) = entries.find(|entry| entry["type"] == "machine-state") else { return Value::Null };
    let bytes = BASE64_STANDARD.decode(text(&entry["data"].take(), "/state")).unwrap();
    serde_json::from_reader(GzDecoder::new(&bytes[..])).unwrap()
}

/// Go writes unset structs as `{}` or `null`, and reads them back as absent.
fn without_empty_members(value: &Value) -> Value {
    match value {
        Value::Object(members) => (members.iter())
            .map(|(name, member)| (name.clone(), without_empty_members(member)))
            .filter(|(_, member)| !member.is_null() && *member != json!({}))
            .collect(),
        Value::Array(items) => items.iter().map(without_empty_members).collect(),
        other => other.clone(),
    }
}

#[test]
fn vectors_pass() {
    let mut binding = vectors("shoot-state");
    binding.retain(|case| case.get("expectedToday").is_some() || case.get("changedSince").is_none());
    assert_eq!(binding.len(), 32);
    for case in binding {
        let name = &case["name"];
        let mut expected = case.get("expectedToday").unwrap_or(&case["expected"]).clone();
        let result = back_up(&case["input"]);
        assert_eq!(result.is_err(), expected["error"] == true, "{name}");
        let Ok(mut actual) = result else { continue };

        let machine_state = take_machine_state(&mut actual["spec"]);
        take_machine_state(&mut expected["spec"]);
        assert_eq!(without_empty_members(&machine_state), without_empty_members(&expected["machineState"]), "{name}");
        if name == "secret-without-data" {
            // Gardener cannot restore the `null` that it saves here.
            let values = &mut expected["spec"]["gardener"][0]["data"]["data"];
            assert_eq!(std::mem::replace(values, json!({})), Value::Null);
        }
        assert_eq!(actual["spec"], expected["spec"], "{name}");
        assert_eq!(actual["metadata"]["annotations"], expected["annotations"], "{name}");
    }
}
