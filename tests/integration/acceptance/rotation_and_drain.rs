//! The guides to a rotation and to a drain, on a real control plane.

use serde_json::json;

use crate::support::{Sandbox, assert_includes, follow, scratch_dir};

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_shoot_keeps_its_data_through_the_guides_to_rotation_and_to_moves() {
    let home = scratch_dir();
    let sandbox = Sandbox::without_demo(home.path()).await;
    let shoot = sandbox.create_shoot("mine", &json!({})).await;
    shoot.ends("Create", "Succeeded").await;
    let data = json!({"data": {"key": "ZW5jcnlwdGVk"}});
    sandbox.enter("mine").await.object("v1", "Secret", "default", "mine").create(data.clone()).await;

    follow(&sandbox, include_str!("../../../docs/guides/rotate.md")).await;
    follow(&sandbox, include_str!("../../../docs/guides/move.md")).await;

    assert_eq!(shoot.get().await["status"]["seedName"], "local");
    assert_includes(&sandbox.enter("mine").await.object("v1", "Secret", "default", "mine").get().await, &data);
}
