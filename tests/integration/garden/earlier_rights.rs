//! An upgrade adds controllers to the group `garden`, and an installation may keep its earlier roles.

use serde_json::{Value, json};

use crate::support::{Garden, Protocol, Server, eventually, peers::chart};

const RELEASE: &str = "first-release";

#[tokio::test]
async fn the_first_releases_rights_keep_its_controllers_running_and_the_others_say_what_they_lack() {
    let garden = Garden::of_crds().await;
    let manifests = include_str!("../../fixtures/first-release-rights.yaml");
    let token = chart::install_rendered(&garden.kube, RELEASE, manifests).await;
    let kubeconfig = garden.proxy.kubeconfig_with(&token);
    let server = Server::spawn(&kubeconfig, &garden, &["--controllers", "garden"], "info").await.ready().await;
    let shoot = garden.shoot("a", json!({})).await;
    shoot.gets("/metadata/labels/shoot.gardener.cloud~1status").await;
    garden.project.becomes(json!({"status": {"phase": "Ready"}})).await;
    garden.seed.gets("/status/conditions/0").await;

    let bastion = controller_in_state(&server, "bastion", "CONTROLLER_STATE_UNAVAILABLE").await;
    let message = bastion["message"].as_str().unwrap();
    assert!(message.contains("lacks these rights") && message.contains("bastions"), "{message}");
    assert!(!message.contains("shoots"), "it has that right: {message}");
    let metrics = server.get("/metrics").await.text().await.unwrap();
    assert!(metrics.contains(r#"espalier_controller_lacks_rights{controller="bastion"} 1"#), "{metrics}");
    let keeper = controller_in_state(&server, "shootstate-finalizer", "CONTROLLER_STATE_UNAVAILABLE").await;
    assert!(keeper["message"].as_str().unwrap().contains("grants.shootStates"), "{keeper}");
    let log = server.process.output();
    assert!(log.contains("a controller lacks rights") && !log.contains("forbidden"), "{log}");

    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": RELEASE}],
    });
    let binding =
        garden.kube.object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "", RELEASE).create(binding).await;
    controller_in_state(&server, "bastion", "CONTROLLER_STATE_RUNNING").await;
    binding.delete().await;
}

async fn controller_in_state(server: &Server, name: &str, state: &str) -> Value {
    eventually(async || {
        let list = server.api(Protocol::Rest).ok("ListControllers", json!({})).await;
        let controller = list["controllers"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap();
        (controller["state"] == state).then(|| controller.clone()).ok_or(controller.to_string())
    })
    .await
}
