//! Controller `project-stale`.

use serde_json::{Value, json};

use crate::support::{CORE, Garden, Object, ago, assert_includes};

const NAME: &str = "project-stale";
const DAY: i64 = 24 * 60;

fn old_enough() -> Value {
    json!({"project": {"minimumLifetimeDays": 0}})
}

fn not_stale() -> Value {
    json!({"status": {"staleSinceTimestamp": null, "staleAutoDeleteTimestamp": null}})
}

async fn make_overdue(project: &Object) {
    project.set_status(json!({"staleSinceTimestamp": ago(100 * DAY), "staleAutoDeleteTimestamp": ago(1)})).await;
}

/// Scenario: an idle project was deleted together with a namespace that it had only adopted.
#[tokio::test]
async fn a_stale_project_goes_and_leaves_an_adopted_namespace_unless_that_asks_to_be_skipped() {
    let garden = Garden::new().await;
    let namespace = garden.kube.object("v1", "Namespace", "", &garden.namespace);
    let server = garden.serve_with("project,project-stale", old_enough()).await;
    garden.project.becomes(json!({"status": {"phase": "Ready"}})).await;
    garden.project.event("ProjectStale").await;
    assert_includes(&garden.project.get().await, &json!({"status": {"staleAutoDeleteTimestamp": null}}));
    let since = ago(15 * DAY);
    garden.project.set_status(json!({"staleSinceTimestamp": since})).await;
    let announced = since + jiff::SignedDuration::from_hours(90 * 24);
    garden.project.becomes(json!({"status": {"staleAutoDeleteTimestamp": announced}})).await;

    namespace.annotate("project.gardener.cloud/skip-stale-check", "true").await;
    garden.project.becomes(not_stale()).await;
    make_overdue(&garden.project).await;
    garden.project.becomes(not_stale()).await;
    server.concludes(NAME, &garden.id, "skip").await;

    namespace.annotate("project.gardener.cloud/skip-stale-check", Value::Null).await;
    garden.project.gets("/status/staleSinceTimestamp").await;
    make_overdue(&garden.project).await;
    garden.project.disappears().await;
    let labels = json!({"gardener.cloud/role": null, "project.gardener.cloud/name": null});
    let kept = json!({"deletionTimestamp": null, "ownerReferences": null, "annotations": null, "labels": labels});
    assert_includes(&namespace.get().await["metadata"], &kept);
    assert!(garden.secret.try_get().await.is_some());
}

#[tokio::test]
async fn a_project_that_is_young_or_serves_anyone_is_not_stale() {
    let garden = Garden::new().await;
    make_overdue(&garden.project).await;
    let server = garden.serve(NAME).await;
    server.concludes(NAME, &garden.id, "is new").await;
    drop(server);
    let is_saved_by = async |reason: &str| {
        make_overdue(&garden.project).await;
        let server = garden.serve_with(NAME, old_enough()).await;
        server.concludes(NAME, &garden.id, reason).await;
        assert_includes(&garden.project.get().await, &not_stale());
    };

    let shoot = garden.shoot("a", json!({})).await;
    is_saved_by("has Shoots").await;
    shoot.confirm_and_delete().await;
    let entry = json!({"spec": {"seedName": garden.id, "bucketName": garden.bucket("").await.name}});
    let entry = garden.local("BackupEntry", "a").create(entry).await;
    is_saved_by("has backups").await;
    entry.delete().await;

    // The other project has its own Secret, and only the last of its Quotas is ours. Nothing is labelled.
    let other =
        garden.kube.object("v1", "Namespace", "", &format!("{}o", garden.namespace)).create(json!({})).await.name;
    garden.global("Project", "o").create(json!({"spec": {"namespace": other}})).await;
    garden.kube.object("v1", "Secret", &other, "cloud").create(json!({})).await;
    garden.second_quota("lent").await;
    let own = garden.quota("own", None).await.get().await;
    garden.kube.object(CORE, "Quota", &other, "own").create(json!({"spec": own["spec"]})).await;
    let quotas = json!([{"namespace": other, "name": "own"}, {"namespace": garden.namespace, "name": "lent"}]);
    let binding =
        json!({"secretRef": {"namespace": other, "name": "cloud"}, "provider": {"type": garden.id}, "quotas": quotas});
    garden.kube.object(CORE, "SecretBinding", &other, "cloud").create(binding).await;
    garden.shoot_in(&other, "a", json!({})).await;
    is_saved_by("credentials or Quotas").await;
}

#[tokio::test]
async fn no_project_is_marked_or_deleted_on_a_picture_without_its_shoots() {
    let garden = Garden::new().await;
    let (listing, stall) = (garden.proxy.hold("/shoots?&limit"), garden.proxy.stall_watch("shoots"));
    let server = garden.spawn(NAME, old_enough()).await;
    listing.reached().await;
    let starting = json!({"controllers": [{"state": "CONTROLLER_STATE_STARTING"}]});
    server.api(crate::support::Protocol::Rest).shows("ListControllers", json!({}), starting).await;
    assert_eq!(garden.proxy.all_writes(), [""; 0]);
    listing.lift();
    stall.reached().await;
    server.concludes(NAME, &garden.id, "unused since").await;

    garden.shoot("unseen", json!({})).await;
    make_overdue(&garden.project).await;
    server.concludes(NAME, &garden.id, "it is deleted at").await;
    let untouched =
        json!({"metadata": {"deletionTimestamp": null, "annotations": {"confirmation.gardener.cloud/deletion": null}}});
    assert_includes(&garden.project.get().await, &untouched);
    stall.lift();
    garden.project.becomes(not_stale()).await;
}
