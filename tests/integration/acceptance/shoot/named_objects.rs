//! Controller `shoot` beside the garden controllers that protect a Shoot's objects.

use serde_json::json;

use super::workerless;
use crate::support::{
    PROJECT, Sandbox, merged,
    naming::{protection_becomes, resources},
    scratch_dir,
};

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_shoot_with_resources_and_a_bastion_is_deleted_and_releases_them() {
    let home = scratch_dir();
    let sandbox = Sandbox::without_demo(home.path()).await;
    let secret = sandbox.kube.object("v1", "Secret", PROJECT, "named").create(json!({})).await;
    let config_map = sandbox.kube.object("v1", "ConfigMap", PROJECT, "named").create(json!({})).await;
    let naming = json!({"spec": {"resources": resources(&["Secret", "ConfigMap"], "named")}});
    let shoot = sandbox.create_shoot("naming", &merged(workerless(), &naming)).await;
    let bastion = sandbox.kube.object("operations.gardener.cloud/v1alpha1", "Bastion", PROJECT, "open");
    let bastion = bastion.create(json!({"spec": {"shootRef": {"name": "naming"}}})).await;
    shoot.ends("Create", "Succeeded").await;
    for object in [&shoot, &secret, &config_map] {
        protection_becomes(object, true).await;
    }
    assert!(!bastion.is_deleting().await);

    secret.delete().await;
    shoot.confirm_and_delete().await;
    for object in [&bastion, &shoot, &secret] {
        object.disappears().await;
    }
    protection_becomes(&config_map, false).await;
}
