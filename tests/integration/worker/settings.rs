//! Each field of a pool is carried out, refused or reported.

use serde_json::{Value, json};

use super::{Plane, RUN, in_state, pool};
use crate::support::Fleet;

#[tokio::test]
async fn a_pool_over_three_zones_is_spread_as_in_gardener_and_warned_about_once_for_each_request() {
    let fleet = Fleet::new().await;
    let settings = json!({
        "zones": ["a", "b", "c"], "volume": {"size": "20Gi"},
        "machineControllerManager": {"autoPreserveFailedMachineMax": 4, "machinePreserveTimeout": "48h0m0s"},
    });
    let worker = json!({"spec": {"pools": [pool("a", &settings)]}});
    let plane = Plane::new(&fleet, &fleet.shoot("a", json!({})).await, worker).await;
    let _server = fleet.serve(&RUN).await;
    let namespace = &plane.namespace;
    let warning = plane.worker.event("ZonesWithoutSurge").await;
    assert!(warning.contains(&format!("0 for {namespace}-a-z2, {namespace}-a-z3.")), "{warning}");
    assert!(plane.worker.event("SettingsIgnored").await.ends_with(": spec.pools[a].volume."));

    for (zone, preserved, surge) in [("a-z1", 2, 1), ("a-z2", 1, 0), ("a-z3", 1, 0)] {
        let strategy = json!({"rollingUpdate": {"maxSurge": surge, "maxUnavailable": 0}});
        plane.make_ready(zone, json!({"autoPreserveFailedMachineMax": preserved, "strategy": strategy})).await;
    }
    plane.worker.becomes(in_state("Create", "Succeeded")).await;
    let mut events = plane.kube.list("v1", "Event", namespace).await;
    events.retain(|event| event["type"] == "Warning");
    assert_eq!(events.iter().map(|event| &event["count"]).collect::<Vec<&Value>>(), [1, 1]);
}

mod reference {
    use espalier::worker::{Failure, Pool, Provider, preview};

    use super::*;
    use crate::support::{assert_includes, merged, reference_documents};

    /// An Event names each of these.
    const REPORTED: [&str; 5] = [
        "dataVolumes",
        "kubeletDataVolumeName",
        "machineControllerManager/inPlaceUpdateTimeout",
        "userDataSecretRef/optional",
        "volume",
    ];
    /// These show in the Worker's status, and in the Secret of each class.
    const NOT_IN_MACHINE_OBJECTS: [&str; 4] =
        ["maximum", "priority", "userDataSecretRef/key", "userDataSecretRef/name"];
    /// The gardenlet puts these into the user data.
    const GARDENLETS: [&str; 2] = ["kubeletConfig", "kubernetesVersion"];

    /// Reads what the built-in provider does, which the library does not export.
    struct Cloud;

    impl Provider for Cloud {
        fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure> {
            let image = &pool.spec["machineImage"];
            Ok(json!({"zone": zone, "image": [image["name"], image["version"]]}))
        }
    }

    /// A value that has every field of the schema. Each `number` gives other values.
    fn sample(schema: &Value, number: u8) -> Value {
        match (schema["type"].as_str(), schema["properties"].as_object()) {
            (_, Some(fields)) => fields.iter().map(|(name, field)| (name.as_str(), sample(field, number))).collect(),
            (Some("object"), _) => json!({"key": sample(&schema["additionalProperties"], number)}),
            (Some("array"), _) => json!([sample(&schema["items"], number)]),
            (Some("boolean"), _) => json!(number == 1),
            (Some("string"), _) if schema["format"] == "date-time" => json!(format!("2030-01-0{number}T00:00:00Z")),
            (Some("string"), _) if schema["enum"].is_array() => schema["enum"][0].clone(),
            (Some("string"), _) => json!(number.to_string()),
            _ => json!(number),
        }
    }

    /// The JSON pointer of each field in a [`sample`], with its schema.
    fn leaves<'a>(pointer: &str, schema: &'a Value) -> Vec<(String, &'a Value)> {
        match (schema.get("items"), schema["properties"].as_object()) {
            (Some(item), _) => leaves(&format!("{pointer}/0"), item),
            (_, Some(fields)) => {
                fields.iter().flat_map(|(name, it)| leaves(&format!("{pointer}/{name}"), it)).collect()
            }
            _ => vec![(pointer.to_owned(), schema)],
        }
    }

    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn each_field_of_gardeners_pool_has_an_effect_or_is_refused_or_reported() {
        let crd = reference_documents("crds/gardener/10-crd-extensions.gardener.cloud_workers.yaml").pop();
        let crd = crd.expect("ESPALIER_REFERENCE_DIR is set");
        let spec = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"];
        let schema = &spec["properties"]["pools"]["items"];
        let valid = json!({
            "name": "a", "maximum": 9, "updateStrategy": "AutoRollingUpdate",
            "userDataSecretRef": {"name": "user-data", "key": "data"},
        });
        let full = merged(sample(schema, 1), &valid);
        let plan = |pool: &Value| preview(&Cloud, &json!({"spec": {"pools": [pool]}}), &Value::Null);
        let planned = plan(&full).unwrap();

        let listed = [&REPORTED[..], &NOT_IN_MACHINE_OBJECTS, &GARDENLETS].concat();
        for (pointer, field) in leaves("", schema) {
            let mut changed = full.clone();
            *changed.pointer_mut(&pointer).unwrap() =
                if pointer == "/updateStrategy" { json!("AutoInPlaceUpdate") } else { sample(field, 2) };
            let has_effect = plan(&changed).as_ref() != Ok(&planned);
            let is_listed = listed.iter().any(|it| format!("{pointer}/").starts_with(&format!("/{it}/")));
            assert_ne!(has_effect, is_listed, "carry out {pointer}, or refuse it, or list it in this test");
        }

        let fleet = Fleet::new().await;
        let plane = Plane::new(&fleet, &fleet.shoot("a", json!({})).await, json!({"spec": {"pools": [full]}})).await;
        let _server = fleet.serve(&RUN).await;
        let reported = REPORTED.map(|field| format!("spec.pools[a].{}", field.replace('/', "."))).join(", ");
        let message = plane.worker.event("SettingsIgnored").await;
        assert_eq!(message.split_once(": ").unwrap().1, format!("{reported}."));
        assert_includes(
            &plane.worker.gets("/status/machineDeployments").await,
            &json!([{"maximum": 9, "priority": 1}]),
        );
    }
}
