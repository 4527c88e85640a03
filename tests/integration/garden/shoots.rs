//! Controllers `shoot-status-label`, `shoot-retry` and `shoot-quota`.

use serde_json::{Value, json};

use super::{OPERATION, annotated, held_by};
use crate::support::{Garden, ago, assert_includes, condition, merged, operation};

const EXPIRATION: &str = "shoot.gardener.cloud/expiration-timestamp";

#[tokio::test]
async fn the_status_label_follows_the_conditions() {
    let garden = Garden::new().await;
    let shoot = garden.shoot("a", json!({"metadata": {"labels": {"team": "kept"}}})).await;
    let server = garden.serve("shoot-status-label").await;
    for (status, label) in
        [("True", "healthy"), ("Progressing", "progressing"), ("Unknown", "unknown"), ("False", "unhealthy")]
    {
        shoot.set_status(json!({"conditions": [condition("APIServerAvailable", status)]})).await;
        shoot.becomes(json!({"metadata": {"labels": {"shoot.gardener.cloud/status": label, "team": "kept"}}})).await;
    }
    drop(server);
    let writes = garden.writes_to(&shoot);
    shoot.set_status(json!({"conditions": [condition("EveryNodeReady", "False")]})).await;
    let server = garden.serve("shoot-status-label").await;
    server.concludes("shoot-status-label", "a", "current").await;
    assert_eq!(garden.writes_to(&shoot), writes);
}

#[tokio::test]
async fn no_controller_judges_a_shoot_that_is_gone_or_calls_one_gone_that_is_not() {
    const CONTROLLERS: [&str; 3] = ["shoot-status-label", "shoot-retry", "shoot-quota"];
    let garden = Garden::new().await;
    let shoot = garden.shoot("a", held_by(&["example.com/held"])).await;
    let server = garden.serve(&CONTROLLERS.join(",")).await;
    for controller in CONTROLLERS {
        server.concludes(controller, "a", "").await;
    }
    shoot.confirm_and_delete().await;
    server.concludes("shoot-quota", "a", "is being deleted").await;
    shoot.patch(held_by(&[])).await;
    for controller in CONTROLLERS {
        server.concludes(controller, "a", "the object is gone").await;
    }
}

#[tokio::test]
async fn only_a_rate_limit_is_retried_and_only_after_the_period() {
    let garden = Garden::new().await;
    let failed = async |name: &str, code: &str, generation: i64, at: jiff::Timestamp| {
        let last = merged(operation("Reconcile", "Failed"), &json!({"lastUpdateTime": at}));
        let errors = json!([{"description": "Test", "codes": [code]}]);
        garden
            .shoot(
                name,
                json!({"status": {"lastOperation": last, "lastErrors": errors, "observedGeneration": generation}}),
            )
            .await
    };
    let limit = "ERR_INFRA_RATE_LIMITS_EXCEEDED";
    let others = [
        failed("recent", limit, 1, ago(5)).await,
        failed("changed", limit, 0, ago(60)).await,
        failed("broken", "ERR_INFRA_UNAUTHORIZED", 1, ago(60)).await,
    ];
    let server = garden.serve_with("shoot-retry", json!({"shootRetry": {"retryJitterPeriod": "0s"}})).await;
    let soon = failed("soon", limit, 1, ago(10) + jiff::SignedDuration::from_secs(2)).await;
    soon.event("RetryRequested").await;
    // Gardener's API server takes the annotation away and raises the generation.
    let retried = soon.get().await["metadata"].take();
    assert!(retried["annotations"][OPERATION] == "retry" || retried["generation"] == 2, "{retried}");
    for shoot in others {
        server.concludes("shoot-retry", &shoot.name, "retry is").await;
        assert_eq!(garden.writes_to(&shoot), [""; 0]);
    }
}

/// Scenario: a Quota of seven days.
#[tokio::test]
async fn a_lifetime_dates_a_shoot_and_deletes_it_on_that_date() {
    let garden = Garden::new().await;
    let quota = garden.quota("trial", None).await;
    garden.bind(&garden.namespace, "trial", &[&quota]).await;
    let shoot = garden.shoot("a", json!({"spec": {"secretBindingName": "trial"}})).await;
    let unlimited = garden.shoot("unlimited", annotated(EXPIRATION, ago(60))).await;
    let server = garden.serve("shoot-quota").await;
    unlimited.becomes(annotated(EXPIRATION, Value::Null)).await;
    server.concludes("shoot-quota", "a", "no lifetime").await;

    quota.patch(json!({"spec": {"clusterLifetimeDays": 7}})).await;
    let created: jiff::Timestamp = shoot.gets("/metadata/creationTimestamp").await.as_str().unwrap().parse().unwrap();
    shoot.becomes(annotated(EXPIRATION, created + jiff::SignedDuration::from_hours(7 * 24))).await;
    shoot.patch(held_by(&["example.com/gardenlet"])).await;
    shoot.annotate(EXPIRATION, ago(0) + jiff::SignedDuration::from_secs(2)).await;
    shoot.event("LifetimeExpired").await;
    assert!(shoot.is_deleting().await && !unlimited.is_deleting().await);
}

#[tokio::test]
async fn a_shoot_that_its_reconcile_removes_at_once_still_gets_its_event() {
    let garden = Garden::new().await;
    let quota = garden.quota("trial", Some(7)).await;
    garden.bind(&garden.namespace, "trial", &[&quota]).await;
    let shoot = garden.shoot("a", json!({"spec": {"secretBindingName": "trial"}})).await;
    shoot.annotate(EXPIRATION, ago(1)).await;
    let uid = shoot.get().await["metadata"]["uid"].take();
    let _server = garden.serve("shoot-quota").await;
    shoot.disappears().await;
    garden.kube.event(&uid, "LifetimeExpired").await;
}

#[tokio::test]
async fn a_shoot_survives_a_last_moment_extension_and_any_doubt() {
    let garden = Garden::new().await;
    let quota = garden.quota("trial", Some(7)).await;
    garden.bind(&garden.namespace, "trial", &[&quota]).await;
    let shoot = garden.shoot("a", json!({"spec": {"secretBindingName": "trial"}})).await;
    shoot.annotate(EXPIRATION, ago(1)).await;
    let refusal = garden.proxy.fail("DELETE", 400);
    let server = garden.serve("shoot-quota").await;
    shoot.event("RejectedByCluster").await;
    let unconfirmed = annotated("confirmation.gardener.cloud/deletion", Value::Null);
    shoot.becomes(unconfirmed.clone()).await;
    let deletion = garden.proxy.hold("DELETE");
    refusal.lift();
    shoot.patch(json!({"metadata": {"labels": {"wake": "up"}}})).await;
    deletion.reached().await;
    // Confirming and withdrawing are changes of the Shoot too, and must not cut the pause after a refusal short.
    assert!(garden.proxy.requests("DELETE") <= 2);
    shoot.annotate(EXPIRATION, ago(-600)).await;
    deletion.lift();
    server.concludes("shoot-quota", "a", "expires at").await;
    assert_includes(&shoot.get().await, &unconfirmed);

    // The cache keeps the lifetime, and only the live read shows that it has been lifted.
    drop(server);
    let stall = garden.proxy.stall_watch("quotas");
    let outage = garden.proxy.fail(&format!("GET {}", quota.path()), 500);
    let server = garden.serve("shoot-quota").await;
    stall.reached().await;
    quota.patch(json!({"spec": {"clusterLifetimeDays": null}})).await;
    shoot.annotate(EXPIRATION, ago(1)).await;
    assert!(shoot.event("ReconcileFailed").await.contains("cannot get Quota"));
    outage.lift();
    server.concludes("shoot-quota", "a", "not expired after all").await;
    assert!(!shoot.is_deleting().await);
}
