//! Controllers `secretbinding` and `credentialsbinding`.

use serde_json::{Value, json};

use super::held_by;
use crate::support::{Garden, assert_includes, merged};

const OLD: (&str, &str) = ("reference.gardener.cloud/secretbinding", "gardener.cloud/secretbinding");
const NEW: (&str, &str) = ("reference.gardener.cloud/credentialsbinding", "gardener.cloud/credentialsbinding");

fn labelled(label: &str, is_set: bool) -> Value {
    json!({"metadata": {"labels": {label: is_set.then_some("true")}}})
}

/// Whether credentials keep their provider label after their last binding. Gardener's admission controller puts the
/// label back at the write that releases them, since the binding still exists then.
fn keeps_provider_label(garden: &Garden) -> bool {
    garden.is_gardeners
}

#[tokio::test]
async fn a_secret_is_held_until_the_last_binding_that_is_in_use_goes() {
    let garden = Garden::new().await;
    let (secret, provider) = (&garden.secret, format!("provider.shoot.gardener.cloud/{}", garden.id));
    secret.patch(held_by(&["gardener.cloud/gardener"])).await;
    let (shared, own) = (garden.quota("shared", None).await, garden.second_quota("own").await);
    let used = garden.bind(&garden.namespace, "used", &[&shared]).await;
    let idle = garden.bind(&garden.namespace, "idle", &[&shared, &own]).await;
    let shoot = garden.shoot("a", json!({"spec": {"secretBindingName": "used"}})).await;
    let server = garden.serve("secretbinding").await;
    let marked = merged(merged(labelled(OLD.0, true), &labelled(&provider, true)), &held_by(&[OLD.1]));
    for name in ["cloud", "used", "idle"] {
        server.concludes("secretbinding", name, "protected").await;
    }
    secret.patch(json!({"metadata": {"labels": null, "finalizers": null}})).await;
    secret.becomes(marked.clone()).await;
    own.becomes(labelled(OLD.0, true)).await;

    used.delete().await;
    assert!(used.event("ResourceReferenced").await.contains("Shoot"));
    for binding in [&garden.binding, &idle] {
        binding.delete().await;
        binding.disappears().await;
    }
    assert_includes(&secret.get().await, &marked);
    assert_includes(&shared.get().await, &labelled(OLD.0, true));
    assert_includes(&own.get().await, &labelled(OLD.0, false));

    shoot.confirm_and_delete().await;
    used.disappears().await;
    let released = secret.get().await;
    assert_includes(&released, &json!({"metadata": {"finalizers": null}, "data": {"key": "cHJpdmF0ZQ=="}}));
    assert_eq!(
        released["metadata"]["labels"],
        json!(keeps_provider_label(&garden).then(|| json!({&provider: "true"})))
    );
    assert_includes(&shared.get().await, &labelled(OLD.0, false));
    assert!(!server.process.output().contains("cHJpdmF0ZQ"));
}

#[tokio::test]
async fn missing_credentials_are_reported_and_block_nothing() {
    let garden = Garden::new().await;
    let _server = garden.serve("secretbinding").await;
    let force_away = async || {
        garden.secret.becomes(held_by(&[OLD.1])).await;
        garden.secret.delete().await;
        garden.secret.patch(held_by(&[])).await;
    };
    force_away().await;
    assert!(garden.binding.event("CredentialsMissing").await.contains("does not exist"));
    garden.secret.clone().create(json!({})).await;
    force_away().await;
    garden.binding.delete().await;
    garden.binding.disappears().await;
}

#[tokio::test]
async fn a_credentials_binding_holds_each_kind_and_leaves_the_other_bindings_marks() {
    let garden = Garden::new().await;
    let provider = format!("provider.shoot.gardener.cloud/{}", garden.id);
    let quota = garden.quota("trial", None).await;
    let server = garden.serve("secretbinding,credentialsbinding,quota").await;
    server.concludes("secretbinding", "cloud", "protected").await;
    for kind in ["Secret", "InternalSecret", "WorkloadIdentity"] {
        let credentials = garden.local(kind, "cloud");
        match kind {
            "InternalSecret" => credentials.clone().put(json!({})).await,
            "WorkloadIdentity" => {
                let spec = json!({"audiences": ["cloud"], "targetSystem": {"type": garden.id}});
                credentials.clone().put(json!({"spec": spec})).await;
            }
            _ => {}
        }
        let api_version = credentials.get().await["apiVersion"].take();
        let binding = json!({
            "credentialsRef": {"apiVersion": api_version, "kind": kind, "namespace": garden.namespace, "name": "cloud"},
            "provider": {"type": garden.id}, "quotas": [{"namespace": garden.namespace, "name": "trial"}],
        });
        let binding = garden.local("CredentialsBinding", "new").create(binding).await;
        let shoot =
            garden.shoot("a", json!({"spec": {"secretBindingName": null, "credentialsBindingName": "new"}})).await;
        let others = if kind == "Secret" { vec![OLD.1] } else { Vec::new() };
        let held =
            credentials.becomes(merged(labelled(NEW.0, true), &held_by(&[&others[..], &[NEW.1]].concat()))).await;
        assert_includes(&held, &labelled(&provider, kind != "WorkloadIdentity"));
        quota.becomes(labelled(NEW.0, true)).await;

        binding.delete().await;
        binding.event("ResourceReferenced").await;
        shoot.confirm_and_delete().await;
        binding.disappears().await;
        let is_labelled = kind == "Secret" || (kind == "InternalSecret" && keeps_provider_label(&garden));
        for expected in [labelled(NEW.0, false), held_by(&others), labelled(&provider, is_labelled)] {
            assert_includes(&credentials.get().await, &expected);
        }
    }
}

#[tokio::test]
async fn a_binding_that_is_gone_before_it_is_held_leaves_no_mark() {
    let garden = Garden::new().await;
    let first_read = garden.proxy.hold(&format!("GET {}", garden.binding.path()));
    let server = garden.serve("secretbinding").await;
    first_read.reached().await;
    garden.binding.delete().await;
    first_read.lift();
    server.concludes("secretbinding", "cloud", "gone").await;
    assert_eq!(garden.writes_to(&garden.secret), [""; 0]);
}
