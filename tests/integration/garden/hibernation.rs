//! Controller `shoot-hibernation`.

use serde_json::{Value, json};

use crate::support::{Fleet, Garden, Protocol, ago, assert_includes, merged, operation};

const NAME: &str = "shoot-hibernation";

fn asleep(enabled: bool) -> Value {
    json!({"spec": {"hibernation": {"enabled": enabled}}})
}

/// A sleeping Shoot whose schedule asked for a wake-up that many minutes ago, in Berlin's time.
fn woken_ago(minutes: i64) -> Value {
    let end = ago(minutes).in_tz("Europe/Berlin").unwrap().strftime("%M %H * * *").to_string();
    json!({
        "spec": {"hibernation": {"enabled": true, "schedules": [{"end": end, "location": "Europe/Berlin"}]}},
        "status": {"lastHibernationTriggerTime": ago(600)},
    })
}

/// Scenarios: a wake-up is missed while the controller is down; schedules are in their own zone.
#[tokio::test]
async fn a_missed_firing_is_caught_up_once_and_within_the_deadline_only() {
    let garden = Garden::new().await;
    let recent = garden.shoot("recent", woken_ago(20)).await;
    let late = garden.shoot("late", woken_ago(150)).await;
    let given_up = json!({"status": {"lastOperation": operation("Reconcile", "Failed"), "observedGeneration": 1}});
    let failed = garden.shoot("failed", merged(woken_ago(20), &given_up)).await;
    let server = garden.serve(NAME).await;
    recent.event("WokenUp").await;
    assert_includes(&recent.get().await, &asleep(false));
    assert!(late.event("HibernationScheduleMissed").await.contains("past the deadline"));
    server.concludes(NAME, "failed", "has failed").await;
    assert_eq!([garden.writes_to(&late), garden.writes_to(&failed)].concat(), [""; 0]);

    drop(server);
    recent.patch(asleep(true)).await;
    garden.serve(NAME).await.concludes(NAME, "recent", "No schedule has fired").await;
    assert_includes(&recent.get().await, &asleep(true));

    let _server = garden.serve_with(NAME, json!({"shootHibernation": {"triggerDeadlineDuration": "3h"}})).await;
    late.becomes(asleep(false)).await;
}

#[tokio::test]
async fn a_schedule_fires_by_the_clock() {
    let garden = Garden::new().await;
    let server = garden.serve(NAME).await;
    let schedules = |start: &str| json!({"spec": {"hibernation": {"schedules": [{"start": start}]}}});
    garden.shoot("never", schedules("0 0 30 2 *")).await;
    server.concludes(NAME, "never", "No schedule has fired").await;
    let shoot = garden.shoot("a", schedules("@every 2s")).await;
    shoot.event("Hibernated").await;
    assert_includes(&shoot.get().await, &asleep(true));
    shoot.gets("/status/lastHibernationTriggerTime").await;
}

#[tokio::test]
async fn a_later_choice_stands_even_if_the_firing_was_never_recorded() {
    let garden = Garden::new().await;
    let unrecorded = garden.shoot("unrecorded", woken_ago(20)).await;
    let chosen = garden.shoot("chosen", woken_ago(20)).await;
    let api_only = Fleet::serve(&garden, &[]).await;
    for rpc in ["WakeShoot", "HibernateShoot"] {
        api_only.api(Protocol::Rest).ok(rpc, json!({"namespace": garden.namespace, "name": "chosen"})).await;
    }
    let failure = garden.proxy.fail(&format!("PATCH {}/status", unrecorded.path()), 500);
    let server = garden.serve(NAME).await;
    failure.reached().await;
    unrecorded.patch(asleep(true)).await;
    failure.lift();
    for shoot in [unrecorded, chosen] {
        server.has_said(NAME, &shoot.name, "was set after that").await;
        assert_includes(&shoot.get().await, &asleep(true));
    }
}
