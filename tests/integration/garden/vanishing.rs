//! What a controller does when an object goes away between the read and the write.

use serde_json::json;

use super::held_by;
use crate::support::{Garden, Object, ago, condition};

const EXPIRATION: &str = "shoot.gardener.cloud/expiration-timestamp";

/// Deletes the Shoot while the controller's first request of this method is on its way.
async fn loses_the_race(garden: &Garden, shoot: &Object, controller: &str, method: &str) {
    let write = garden.proxy.hold(&format!("{method} {}", shoot.path()));
    let server = garden.serve(controller).await;
    write.reached().await;
    shoot.confirm_and_delete().await;
    write.lift();
    server.concludes(controller, &shoot.name, "").await;
    let summaries = server.reconciles(controller, &shoot.name);
    assert!(summaries.iter().all(|summary| !summary.contains("cannot")), "{summaries:?}");
}

#[tokio::test]
async fn an_object_that_vanishes_before_a_patch_or_a_deletion_is_no_failure() {
    let garden = Garden::new().await;
    let conditions = json!({"status": {"conditions": [condition("APIServerAvailable", "False")]}});
    let patched = garden.shoot("patched", conditions).await;
    loses_the_race(&garden, &patched, "shoot-status-label", "PATCH").await;

    let quota = garden.quota("trial", Some(7)).await;
    garden.bind(&garden.namespace, "trial", &[&quota]).await;
    let deleted = garden.shoot("deleted", json!({"spec": {"secretBindingName": "trial"}})).await;
    deleted.annotate(EXPIRATION, ago(1)).await;
    loses_the_race(&garden, &deleted, "shoot-quota", "DELETE").await;
}

#[tokio::test]
async fn a_404_for_an_object_that_exists_is_a_failure() {
    let garden = Garden::new().await;
    let shoot = garden.shoot("a", json!({})).await;
    let not_found = json!({"kind": "Status", "code": 404, "reason": "NotFound", "message": "no such subresource"});
    let _fault = garden.proxy.answer(&format!("PATCH {}", shoot.path()), 404, &not_found);
    let _server = garden.serve("shoot-status-label").await;
    assert!(shoot.event("ReconcileFailed").await.contains("no such subresource"));
}

#[tokio::test]
async fn nothing_is_cleaned_up_for_an_object_that_only_the_cache_still_has() {
    // Gardener's API server lets no Shoot name two bindings.
    let garden = Garden::of_crds().await;
    let marks = ["gardener.cloud/secretbinding", "gardener.cloud/credentialsbinding"];
    garden.secret.patch(held_by(&marks)).await;
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "namespace": garden.namespace, "name": "cloud"});
    let binding = json!({"credentialsRef": secret, "provider": {"type": garden.id}});
    let binding = garden.local("CredentialsBinding", "cloud").create(binding).await;
    let shoot = garden.shoot("last", json!({"spec": {"credentialsBindingName": "cloud"}})).await;
    let deleted = [("secretbinding", &garden.binding), ("credentialsbinding", &binding), ("project", &garden.project)];
    for (controller, object) in deleted {
        object.patch(held_by(&["gardener"])).await;
        object.confirm_and_delete().await;
        garden.proxy.stall_watch(&format!("{controller}s"));
    }
    let server = garden.serve("secretbinding,credentialsbinding,project").await;
    for (controller, object) in deleted {
        server.concludes(controller, &object.name, "need it: Shoot").await;
        object.patch(held_by(&[])).await;
        object.disappears().await;
    }

    let writes = garden.proxy.writes();
    shoot.confirm_and_delete().await;
    for (controller, object) in deleted {
        server.concludes(controller, &object.name, "released").await;
    }
    assert_eq!(garden.proxy.writes(), writes);
}
