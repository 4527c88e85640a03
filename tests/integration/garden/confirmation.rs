//! What `shoot-quota` and `project-stale` share: they confirm a deletion before they ask for it.

use serde_json::{Value, json};

use super::annotated;
use crate::support::{Garden, ago, assert_includes};

const CONFIRMATION: &str = "confirmation.gardener.cloud/deletion";
const EXPIRATION: &str = "shoot.gardener.cloud/expiration-timestamp";
const DAY: i64 = 24 * 60;

#[tokio::test]
async fn a_confirmation_that_no_deletion_followed_is_withdrawn_after_a_restart_and_a_users_is_not() {
    let garden = Garden::new().await;
    let quota = garden.quota("trial", Some(7)).await;
    garden.bind(&garden.namespace, "trial", &[&quota]).await;
    let shoot = garden.shoot("a", json!({"spec": {"secretBindingName": "trial"}})).await;
    shoot.annotate(EXPIRATION, ago(1)).await;
    let users = garden.shoot("users", annotated(CONFIRMATION, "true")).await;
    let namespace =
        garden.kube.object("v1", "Namespace", "", &format!("{}o", garden.namespace)).create(json!({})).await;
    let project = garden.global("Project", "o").create(json!({"spec": {"namespace": namespace.name}})).await;
    project.set_status(json!({"staleSinceTimestamp": ago(100 * DAY), "staleAutoDeleteTimestamp": ago(1)})).await;

    let config = json!({"project": {"minimumLifetimeDays": 0}});
    let deletions = [&shoot, &project].map(|object| garden.proxy.hold(&format!("DELETE {}", object.path())));
    let server = garden.serve_with("shoot-quota,project-stale", config.clone()).await;
    for (deletion, object) in deletions.iter().zip([&shoot, &project]) {
        deletion.reached().await;
        assert_includes(&object.get().await, &annotated(CONFIRMATION, "true"));
    }
    drop(server);

    shoot.annotate(EXPIRATION, ago(-DAY)).await;
    project.set_status(json!({"staleAutoDeleteTimestamp": ago(-DAY)})).await;
    let server = garden.serve_with("shoot-quota,project-stale", config).await;
    let annotations = json!({CONFIRMATION: Value::Null, "espalier.dev/confirmed-deletion": Value::Null});
    for object in [&shoot, &project] {
        object.becomes(json!({"metadata": {"annotations": annotations, "deletionTimestamp": null}})).await;
    }
    server.concludes("shoot-quota", "users", "no lifetime").await;
    assert_eq!(garden.writes_to(&users), [""; 0]);
}
