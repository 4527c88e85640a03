//! Scenarios for a Project's life.

use serde_json::{Value, json};

use super::Twins;
use crate::support::{ago, merged};

const DAY: i64 = 24 * 60;

fn member(name: &str, role: &str, roles: &[&str]) -> Value {
    json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": name, "role": role, "roles": roles})
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_project_gets_its_namespace_rights_and_quota_and_takes_them_along() {
    let limits = json!({"apiVersion": "v1", "kind": "ResourceQuota", "spec": {"hard": {"count/secrets": "50"}}});
    let quotas = json!([{"projectSelector": {"matchLabels": {"tier": "gold"}}, "config": limits}]);
    let twins = Twins::start(json!({"project": {"quotas": quotas}})).await;
    let namespace = format!("{}n", twins.ours.namespace);
    let robot = json!({"kind": "ServiceAccount", "namespace": namespace, "name": "robot", "role": "viewer"});
    let members = [
        member("lead", "admin", &["uam", "serviceaccountmanager"]),
        member("guest", "viewer", &["extension:billing"]),
        robot,
    ];
    let project =
        json!({"metadata": {"labels": {"tier": "gold"}}, "spec": {"namespace": namespace, "members": members}});
    twins
        .play("a Project is created", async |garden| drop(garden.global("Project", "n").create(project.clone()).await))
        .await;
    twins
        .play("members leave", async |garden| {
            let role = format!("gardener.cloud:extension:project:{}n:billing", garden.id);
            garden.kube.object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &role).get().await;
            garden.global("Project", "n").patch(json!({"spec": {"members": [member("guest", "admin", &[])]}})).await;
        })
        .await;
    twins
        .play("a Project wants a namespace that is not for it", async |garden| {
            let taken = garden.kube.object("v1", "Namespace", "", &format!("{}t", garden.namespace));
            let taken = taken.create(json!({})).await;
            garden.global("Project", "t").create(json!({"spec": {"namespace": taken.name}})).await;
        })
        .await;
    twins.play("a Shoot is created", async |garden| drop(garden.shoot("a", json!({})).await)).await;
    twins
        .play("Projects are deleted", async |garden| {
            for suffix in ["n", "t"] {
                garden.global("Project", suffix).confirm_and_delete().await;
                garden.global("Project", suffix).disappears().await;
            }
        })
        .await;
    twins.has_exercised(&["project", "project-activity"]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn an_unused_project_is_marked_announced_and_deleted() {
    let twins = Twins::start(json!({"project": {"minimumLifetimeDays": 0, "staleSyncPeriod": "1s"}})).await;
    let since = json!({"lastActivityTimestamp": ago(200 * DAY), "staleSinceTimestamp": ago(15 * DAY)});
    twins.play("it has been stale for long", async |garden| garden.project.set_status(since.clone()).await).await;
    twins.play("it gets a Shoot", async |garden| drop(garden.shoot("a", json!({})).await)).await;
    twins.play("the Shoot goes", async |garden| garden.local("Shoot", "a").confirm_and_delete().await).await;
    let overdue = merged(since, &json!({"staleSinceTimestamp": ago(100 * DAY), "staleAutoDeleteTimestamp": ago(1)}));
    twins
        .play("its time is up", async |garden| {
            garden.project.set_status(overdue.clone()).await;
            garden.project.disappears().await;
        })
        .await;
    twins.has_exercised(&["project-stale"]);
}
