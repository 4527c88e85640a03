//! A binding's references into another namespace.

use serde_json::{Value, json};

use super::{annotated, held_by};
use crate::support::{CORE, Fault, Garden, Object, Protocol, ago, assert_includes, merged};

const CONTROLLERS: &str = "secretbinding,quota,shoot-quota";
const EXPIRATION: &str = "shoot.gardener.cloud/expiration-timestamp";
const FINALIZER: &str = "gardener.cloud/secretbinding";

fn labelled(is_set: bool) -> Value {
    json!({"metadata": {"labels": {"reference.gardener.cloud/secretbinding": is_set.then_some("true")}}})
}

/// Another project's binding of the garden's Secret and of a Quota with a lifetime, and a Shoot that uses it.
struct Borrower {
    quota: Object,
    binding: Object,
    shoot: Object,
}

impl Borrower {
    async fn new(garden: &Garden) -> Self {
        garden.binding.delete().await;
        let home = format!("{}o", garden.namespace);
        garden.kube.object("v1", "Namespace", "", &home).create(json!({})).await;
        garden.global("Project", "o").create(json!({"spec": {"namespace": home}})).await;
        let quota = garden.quota("trial", Some(7)).await;
        let binding = garden.bind(&home, "cloud", &[&quota]).await;
        let shoot = garden.shoot_in(&home, "a", json!({})).await;
        Self { quota, binding, shoot }
    }

    async fn is_followed(&self, garden: &Garden) {
        garden.secret.becomes(merged(labelled(true), &held_by(&[FINALIZER]))).await;
        self.quota.becomes(merged(labelled(true), &held_by(&["gardener"]))).await;
        self.shoot.gets(&format!("/metadata/annotations/{}", EXPIRATION.replace('/', "~1"))).await;
    }
}

/// Has discovery show CRDs as Gardener's own API server.
async fn pretend_to_be_gardeners(garden: &Garden) -> Fault {
    let mut discovery = garden.kube.request(http::Method::GET, &format!("/apis/{CORE}"), &Value::Null).await.unwrap();
    let binding =
        json!({"name": "shoots/binding", "singularName": "", "kind": "Shoot", "namespaced": true, "verbs": []});
    discovery["resources"].as_array_mut().unwrap().push(binding);
    garden.proxy.answer(&format!("GET /apis/{CORE} "), 200, &discovery)
}

#[tokio::test]
async fn behind_gardeners_api_server_they_are_followed() {
    let garden = Garden::new().await;
    let borrower = Borrower::new(&garden).await;
    if !garden.is_gardeners {
        pretend_to_be_gardeners(&garden).await;
    }
    let _server = garden.serve(CONTROLLERS).await;
    borrower.is_followed(&garden).await;
}

#[tokio::test]
async fn on_crds_they_are_followed_only_into_a_shared_namespace() {
    let garden = Garden::of_crds().await;
    let borrower = Borrower::new(&garden).await;
    let Borrower { quota, binding, shoot } = &borrower;
    let server = garden.serve_with(CONTROLLERS, json!({"sharedNamespaces": [garden.namespace]})).await;
    borrower.is_followed(&garden).await;
    drop(server);

    // As after an upgrade: the marks are there, and the namespace is not shared.
    let expired = ago(1);
    shoot.annotate(EXPIRATION, expired).await;
    garden.secret.delete().await;
    let server = garden.serve(CONTROLLERS).await;
    garden.secret.disappears().await;
    quota.becomes(json!({"metadata": {"labels": null}})).await;
    let refusal = binding.event("ReferenceNotFollowed").await;
    assert!(refusal.contains("controllers.sharedNamespaces"), "{refusal}");
    let refusal_of_shoot = shoot.event("ReferenceNotFollowed").await;
    assert_includes(&shoot.get().await, &annotated(EXPIRATION, expired));
    assert!(!shoot.is_deleting().await);

    // Nothing tells whether the Quota exists, and the binding does not hold it.
    let api = server.api(Protocol::Rest);
    let forecast = api.ok("GetForecast", json!({})).await.to_string();
    assert!(forecast.contains(&refusal_of_shoot) && !forecast.contains("SHOOT_EXPIRY"), "{forecast}");
    quota.delete().await;
    quota.disappears().await;
    assert!(api.ok("GetForecast", json!({})).await.to_string().contains(&refusal_of_shoot));

    // The Secret's own project holds and releases it as if there were no other binding.
    garden.secret.clone().create(json!({})).await;
    let own = garden.bind(&garden.namespace, "own", &[]).await;
    garden.secret.becomes(held_by(&[FINALIZER])).await;
    own.delete().await;
    own.disappears().await;
    assert_includes(&garden.secret.get().await, &json!({"metadata": {"labels": null, "finalizers": null}}));
    let version = garden.secret.version().await;
    shoot.confirm_and_delete().await;
    binding.delete().await;
    binding.disappears().await;
    assert_eq!(garden.secret.version().await, version);
}
