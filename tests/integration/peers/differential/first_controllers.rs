//! Scenarios for Projects, bindings, Quotas and CloudProfiles.

use serde_json::json;

use super::Twins;

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn what_a_shoot_uses_is_protected_until_it_is_gone() {
    let twins = Twins::start(json!({})).await;
    twins.play("a Shoot is created", async |garden| drop(garden.shoot("a", json!({})).await)).await;
    twins
        .play("what it uses is deleted", async |garden| {
            garden.binding.delete().await;
            garden.secret.delete().await;
        })
        .await;
    twins.play("the Shoot is deleted", async |garden| garden.local("Shoot", "a").confirm_and_delete().await).await;
    twins.has_exercised(&["cloudprofile", "secretbinding", "project", "shoot-status-label"]);
}
