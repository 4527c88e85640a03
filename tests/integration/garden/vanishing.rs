//! What every write does when its object goes away between the read and the request.

use serde_json::json;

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
