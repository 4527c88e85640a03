//! All objects of a garden, in a form in which two gardens can be compared.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::LazyLock,
};

use http::Method;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{Kube, merged};

/// The API versions whose kinds are all compared.
const GARDENERS: [&str; 4] = [
    "core.gardener.cloud/v1beta1",
    "operations.gardener.cloud/v1alpha1",
    "security.gardener.cloud/v1alpha1",
    "seedmanagement.gardener.cloud/v1alpha1",
];
/// The other kinds that the manager writes, but for Events and Leases, in which each program speaks of itself.
const KUBERNETES: [(&str, &[&str]); 3] = [
    ("v1", &["ConfigMap", "Namespace", "ResourceQuota", "Secret", "ServiceAccount"]),
    ("certificates.k8s.io/v1", &["CertificateSigningRequest"]),
    ("rbac.authorization.k8s.io/v1", &["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"]),
];

/// Times and UIDs, which no two gardens share. Whether one is set is still compared.
static UNIQUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap()
});

/// Objects by their kind and name, such as `Shoot garden-dev/a`.
#[derive(PartialEq)]
pub struct Snapshot(BTreeMap<String, Value>);

/// A value that differs between two gardens.
pub struct Difference {
    /// The object and a JSON pointer, in which a list's items go by their type or name where they have one.
    pub place: String,
    gardeners: Value,
    ours: Value,
}

impl fmt::Debug for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}: Gardener has {:.600}, Espalier has {:.600}",
            self.place,
            self.gardeners.to_string(),
            self.ours.to_string()
        )
    }
}

impl Snapshot {
    /// Reads every object that mentions `id`, which all objects of one test do.
    pub async fn take(kube: &Kube, id: &str) -> Self {
        let mut kinds: Vec<(&str, String)> = Vec::new();
        for api_version in GARDENERS {
            let discovery = kube.request(Method::GET, &format!("/apis/{api_version}"), &Value::Null).await.unwrap();
            let is_listed = |it: &&Value| it["verbs"].as_array().unwrap().contains(&json!("list"));
            let resources = discovery["resources"].as_array().unwrap().iter().filter(is_listed);
            kinds.extend(resources.map(|it| (api_version, it["kind"].as_str().unwrap().to_owned())));
        }
        for (api_version, names) in KUBERNETES {
            kinds.extend(names.iter().map(|kind| (api_version, (*kind).to_owned())));
        }
        let lists = futures::future::join_all(kinds.iter().map(|(version, kind)| kube.list(version, kind, ""))).await;
        let mut objects = BTreeMap::new();
        for ((_, kind), list) in kinds.iter().zip(lists) {
            for object in list.into_iter().filter(|object| object["metadata"].to_string().contains(id)) {
                let mut name = format!("{kind} {}", stable_name(&object));
                while objects.contains_key(&name) {
                    name += "+";
                }
                objects.insert(name, object);
            }
        }
        Self(objects)
    }

    /// How the garden with Gardener's manager, which is `self`, differs from Espalier's.
    pub fn differences(&self, ours: &Self) -> Vec<Difference> {
        let mut found = Vec::new();
        for name in self.0.keys().chain(ours.0.keys()).collect::<BTreeSet<_>>() {
            let [gardeners, ours] = [self, ours].map(|it| it.0.get(name).map_or(Value::Null, comparable));
            compare(&format!("{name} "), &gardeners, &ours, &mut found);
        }
        found
    }
}

/// The name of an installation is generated, so it goes by what it installs, and where.
fn stable_name(object: &Value) -> String {
    let text = |pointer: &str| object.pointer(pointer).and_then(Value::as_str);
    let parts = match text("/spec/registrationRef/name") {
        Some(registration) => [Some(registration), text("/spec/seedRef/name"), text("/spec/shootRef/name")],
        None => [text("/metadata/namespace"), text("/metadata/name"), None],
    };
    parts.into_iter().flatten().collect::<Vec<_>>().join("/")
}

fn comparable(object: &Value) -> Value {
    let bookkeeping = json!({"metadata": {"name": null, "managedFields": null, "resourceVersion": null}});
    let text = merged(object.clone(), &bookkeeping).to_string();
    let mut object: Value = serde_json::from_str(&UNIQUE.replace_all(&text, "*")).unwrap();
    // Controllers add their finalizers in any order, so each is compared by itself.
    let finalizers = object["metadata"]["finalizers"].take();
    let finalizers = finalizers.as_array().into_iter().flatten();
    object["metadata"]["finalizers"] = finalizers.map(|name| (name.as_str().unwrap().to_owned(), true)).collect();
    // Gardener's API server shuffles a list of operations with every write.
    if let Some(Value::String(list)) = object.pointer_mut("/metadata/annotations/gardener.cloud~1operation") {
        let mut operations: Vec<&str> = list.split(';').collect();
        operations.sort_unstable();
        *list = operations.join(";");
    }
    // A certificate request has a random key.
    if let Some(request) = object.pointer_mut("/spec/request") {
        *request = json!("*");
    }
    for reference in ["seedRef", "shootRef", "registrationRef", "deploymentRef"] {
        if let Some(version) = object.pointer_mut(&format!("/spec/{reference}/resourceVersion")) {
            *version = json!("*");
        }
    }
    object
}

fn compare(place: &str, gardeners: &Value, ours: &Value, found: &mut Vec<Difference>) {
    if gardeners == ours {
        return;
    }
    // A whole object that only one garden has is one difference.
    let is_missing = place.ends_with(' ') && (gardeners.is_null() || ours.is_null());
    match (members(gardeners), members(ours)) {
        (Some(gardeners), Some(ours)) if !is_missing => {
            for name in gardeners.keys().chain(ours.keys()).collect::<BTreeSet<_>>() {
                let [gardeners, ours] = [&gardeners, &ours].map(|it| it.get(name).copied().unwrap_or(&Value::Null));
                compare(&format!("{place}/{}", name.replace('/', "~1")), gardeners, ours, found);
            }
        }
        _ => {
            found.push(Difference { place: place.trim().to_owned(), gardeners: gardeners.clone(), ours: ours.clone() });
        }
    }
}

/// The parts of a value, if it has any. Conditions go by their type, since their order means nothing.
fn members(value: &Value) -> Option<BTreeMap<String, &Value>> {
    let name = |(index, item): (usize, &Value)| match (item["type"].as_str(), item.get("lastTransitionTime")) {
        (Some(r#type), Some(_)) => r#type.to_owned(),
        _ => index.to_string(),
    };
    match value {
        Value::Null => Some(BTreeMap::new()),
        Value::Object(members) => Some(members.iter().map(|(name, it)| (name.clone(), it)).collect()),
        Value::Array(items) => Some(items.iter().enumerate().map(|it| (name(it), it.1)).collect()),
        _ => None,
    }
}

#[test]
fn only_what_no_two_gardens_share_is_forgiven() {
    let snapshot = |object: Value| Snapshot([("Shoot a".to_owned(), object)].into());
    let condition = |r#type, status, time| json!({"type": r#type, "status": status, "lastTransitionTime": time});
    let (then, now) = ("2026-01-01T00:00:00Z", "2027-01-01T00:00:00Z");
    let gardeners = snapshot(json!({
        "metadata": {"finalizers": ["a", "b/c"], "resourceVersion": "1", "deletionTimestamp": then},
        "status": {"conditions": [condition("A", "True", then), condition("B", "True", then)]},
    }));
    let ours = snapshot(json!({
        "metadata": {"finalizers": ["a"], "resourceVersion": "2"},
        "status": {"conditions": [condition("B", "False", now), condition("A", "True", now)]},
    }));
    let places: Vec<String> = gardeners.differences(&ours).into_iter().map(|it| it.place).collect();
    assert_eq!(
        places,
        ["/metadata/deletionTimestamp", "/metadata/finalizers/b~1c", "/status/conditions/B/status"]
            .map(|it| format!("Shoot a {it}"))
    );
    assert_eq!(gardeners.differences(&Snapshot(BTreeMap::new()))[0].place, "Shoot a");
}
