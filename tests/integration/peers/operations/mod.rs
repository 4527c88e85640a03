//! Espalier's API and its seed controllers behind Gardener's own API server, with only the chart's rights.

mod actions;
mod backups;
mod machines;
mod reads;

use serde_json::json;

use crate::support::{CORE, Garden};

/// A garden that fails the test unless Gardener's own API server serves it.
async fn real_garden() -> Garden {
    let garden = Garden::new().await;
    assert!(garden.is_gardeners, "this test needs ESPALIER_PEERS_DIR");
    garden
}

/// The token of a member of the garden's project. Of Gardener's role for members, it has the rights on Shoots.
async fn member(garden: &Garden) -> String {
    let rules = json!([
        {"apiGroups": ["core.gardener.cloud"], "resources": ["shoots"], "verbs": ["get", "list", "watch", "patch", "update"]},
        {"apiGroups": ["core.gardener.cloud"], "resources": ["shoots/adminkubeconfig"], "verbs": ["create"]},
    ]);
    garden.user("member", &garden.namespace, rules).await
}

/// The token of a viewer of the garden's project.
async fn viewer(garden: &Garden) -> String {
    let rules =
        json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shoots"], "verbs": ["get", "list", "watch"]}]);
    garden.user("viewer", &garden.namespace, rules).await
}

/// Creates a second Project with a Shoot `theirs`, and returns its namespace.
async fn another_project(garden: &Garden) -> String {
    let namespace = format!("{}o", garden.namespace);
    garden.kube.object("v1", "Namespace", "", &namespace).create(json!({})).await;
    let project = garden.kube.object(CORE, "Project", "", &format!("{}o", garden.id));
    project.create(json!({"spec": {"namespace": namespace}})).await;
    garden.bind(&namespace, "cloud", &[]).await;
    garden.shoot_in(&namespace, "theirs", json!({})).await;
    namespace
}
