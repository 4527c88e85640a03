//! Scenarios for what happens to a Shoot by the clock, and for its status label.

use serde_json::json;

use super::Twins;
use crate::support::{ago, condition, merged, operation};

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_shoot_sleeps_wakes_is_retried_and_expires() {
    let config =
        json!({"shootRetry": {"retryPeriod": "1s", "retryJitterPeriod": "1s"}, "shootQuota": {"syncPeriod": "1s"}});
    let twins = Twins::start(config).await;
    twins
        .play("Shoots are created", async |garden| {
            let quota = garden.quota("trial", Some(30)).await;
            garden.bind(&garden.namespace, "limited", &[&quota]).await;
            garden.shoot("a", json!({"status": {"lastHibernationTriggerTime": ago(600)}})).await;
            garden.shoot("trial", json!({"spec": {"secretBindingName": "limited"}})).await;
        })
        .await;
    for (what, edge, minutes, is_asleep) in [("sleep", "start", 20, true), ("wake", "end", 10, false)] {
        let time = ago(minutes).in_tz("Europe/Berlin").unwrap().strftime("%M %H * * *").to_string();
        let schedule = json!({"spec": {"hibernation": {"schedules": [{edge: time, "location": "Europe/Berlin"}]}}});
        twins
            .play(&format!("a schedule asks it to {what}"), async |garden| {
                let shoot = garden.local("Shoot", "a");
                // Espalier also remembers its own last change, which a test cannot wait out.
                shoot.annotate("espalier.dev/hibernation-set-at", serde_json::Value::Null).await;
                shoot.set_status(json!({"lastHibernationTriggerTime": ago(600)})).await;
                shoot.patch(schedule.clone()).await;
                shoot.becomes(json!({"spec": {"hibernation": {"enabled": is_asleep}}})).await;
            })
            .await;
    }
    for status in ["Progressing", "False", "Unknown", "True"] {
        let conditions = json!({"conditions": [condition("APIServerAvailable", status)]});
        twins
            .play("a condition changes", async |garden| garden.local("Shoot", "a").set_status(conditions.clone()).await)
            .await;
    }
    twins
        .play("it fails at a rate limit", async |garden| {
            let shoot = garden.local("Shoot", "a");
            let generation = shoot.get().await["metadata"]["generation"].as_i64().unwrap();
            let errors = json!([{"description": "Test", "codes": ["ERR_INFRA_RATE_LIMITS_EXCEEDED"]}]);
            let failed = merged(operation("Reconcile", "Failed"), &json!({"lastUpdateTime": ago(1)}));
            shoot
                .set_status(json!({"observedGeneration": generation, "lastOperation": failed, "lastErrors": errors}))
                .await;
            shoot.becomes(json!({"metadata": {"generation": generation + 1}})).await;
        })
        .await;
    twins
        .play("a lifetime ends", async |garden| {
            let shoot = garden.local("Shoot", "trial");
            shoot.annotate("shoot.gardener.cloud/expiration-timestamp", ago(1)).await;
            shoot.disappears().await;
        })
        .await;
    twins.has_exercised(&["shoot-hibernation", "shoot-status-label", "shoot-retry", "shoot-quota"]);
}
