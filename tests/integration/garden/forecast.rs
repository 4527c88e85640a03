//! The forecast, beside the controllers that make it come true.

use serde_json::{Value, json};
use tonic::Code;

use super::annotated;
use crate::support::{Garden, PROTOCOLS, Protocol, ago, assert_includes, eventually, merged};

const DAY: i64 = 24 * 60;
const EXPIRATION: &str = "shoot.gardener.cloud/expiration-timestamp";

fn maintained(auto_update: bool, window: i64) -> Value {
    let auto_update = json!({"kubernetesVersion": auto_update, "machineImageVersion": false});
    json!({"spec": {"maintenance": {"autoUpdate": auto_update, "timeWindow": Garden::window(window)}}})
}

fn event(name: &str, kind: &str, fields: &Value) -> Value {
    merged(json!({"name": name, "kind": format!("FORECAST_KIND_{kind}")}), fields)
}

/// Scenarios: nobody can tell what maintenance will do; clean-up deletes too much or never.
#[tokio::test]
async fn what_the_forecast_says_is_what_the_controllers_then_do() {
    let garden = Garden::new().await;
    let mut versions = garden.profile.gets("/spec/kubernetes/versions").await;
    versions[2]["expirationDate"] = json!(ago(-330 * DAY));
    garden.profile.patch(json!({"spec": {"kubernetes": {"versions": versions}}})).await;
    let quota = garden.quota("trial", Some(7)).await;
    garden.bind(&garden.namespace, "trial", &[&quota]).await;
    let trial = merged(maintained(false, 6), &json!({"spec": {"secretBindingName": "trial"}}));
    let auto = garden.shoot("auto", maintained(true, 0)).await;
    let manual = garden.shoot("manual", maintained(false, 0)).await;
    let expired = garden.shoot("expired", trial.clone()).await;
    let extended = garden.shoot("extended", trial).await;
    expired
        .patch(merged(annotated(EXPIRATION, ago(1)), &json!({"metadata": {"finalizers": ["example.com/held"]}})))
        .await;
    let in_a_week = ago(-7 * DAY + 1);
    extended.annotate(EXPIRATION, in_a_week).await;
    let schedule = json!({"start": ago(10).strftime("%M %H * * *").to_string()});
    let sleepy =
        json!({"spec": {"hibernation": {"schedules": [schedule]}}, "status": {"lastHibernationTriggerTime": ago(60)}});
    let sleepy = garden.shoot("sleepy", merged(maintained(false, 6), &sleepy)).await;
    let idle =
        garden.global("Project", "-i").create(json!({"spec": {"namespace": format!("{}-i", garden.namespace)}})).await;
    for project in [&idle, &garden.project] {
        project.set_status(json!({"staleSinceTimestamp": ago(100 * DAY), "staleAutoDeleteTimestamp": ago(1)})).await;
    }

    let policy = json!({"project": {"minimumLifetimeDays": 0}});
    let server = garden.serve_with("csr", policy.clone()).await;
    let cause = "Updates Kubernetes from 1.27.4 to 1.27.6, because automatic updates are on.";
    let events = json!([
        event("auto", "AUTO_UPGRADE", &json!({"target": "kubernetes", "to": "1.27.6", "cause": cause})),
        event("expired", "SHOOT_EXPIRY", &json!({})),
        event("sleepy", "HIBERNATE", &json!({})),
        event(&idle.name, "PROJECT_DELETION", &json!({})),
        event("extended", "SHOOT_EXPIRY", &json!({"time": in_a_week})),
    ]);
    for protocol in PROTOCOLS {
        assert_includes(
            &server.api(protocol).ok("GetForecast", json!({})).await,
            &json!({"events": events, "partial": false}),
        );
    }
    let first = server.api(Protocol::Rest).ok("GetForecast", json!({"pageSize": 2})).await;
    let asked = ago(0);
    let rest = json!({"pageToken": first["nextPageToken"]});
    eventually(async || (ago(0) > asked).then_some(()).ok_or("the next second".into())).await;
    let later_page = server.api(Protocol::Rest).ok("GetForecast", rest).await;
    assert_includes(&later_page["events"], &json!(events.as_array().unwrap()[2..]));
    drop(server);

    let server = garden.serve_with("shoot-hibernation,shoot-maintenance,shoot-quota,project-stale", policy).await;
    auto.becomes(json!({"spec": {"kubernetes": {"version": "1.27.6"}}})).await;
    sleepy.becomes(json!({"spec": {"hibernation": {"enabled": true}}})).await;
    expired.gets("/metadata/deletionTimestamp").await;
    idle.disappears().await;
    server.has_said("shoot-maintenance", "manual", "was maintained").await;
    server.concludes("shoot-quota", "extended", "expires at").await;
    assert_eq!(manual.gets("/spec/kubernetes/version").await, "1.27.4");
    assert!(!garden.project.is_deleting().await);
    server.api(Protocol::Rest).shows("GetForecast", json!({}), json!({"events": [events[4]]})).await;

    // Gardener's API server refuses such an extension, but not a Quota that shrinks afterwards.
    quota.patch(json!({"spec": {"clusterLifetimeDays": 2}})).await;
    let flagged = json!({"cause": "Its lifetime was extended by more than the 2 day(s) that its Quota allows."});
    let later = json!({"until": ago(-365 * DAY), "name": "extended"});
    server.api(Protocol::Rest).shows("GetForecast", later, json!({"events": [flagged]})).await;
}

#[tokio::test]
async fn an_edit_that_is_not_applied_shows_whom_it_forces_and_when() {
    let garden = Garden::new().await;
    let shoot = garden.shoot("manual", maintained(false, 6)).await;
    garden.shoot("auto", maintained(true, 6)).await;
    let server = garden.serve("csr").await;
    let api = server.api(Protocol::Grpc);
    let expiring =
        |version: &str| json!({"expirations": [{"version": version, "time": ago(-2 * DAY)}], "changesOnly": true});
    let forced = event("manual", "FORCED_UPGRADE", &json!({"to": "1.27.6", "effect": "EDIT_EFFECT_ADDED"}));
    let preview = api.ok("PreviewForecast", expiring("1.27.4")).await;
    assert_includes(&preview, &json!({"events": [forced]}));
    let time: jiff::Timestamp = preview["events"][0]["time"].as_str().unwrap().parse().unwrap();
    assert!((ago(-2 * DAY - 290)..ago(-2 * DAY - 310)).contains(&time), "{time}");
    assert_includes(
        &api.ok("PreviewForecast", expiring("1.27.6")).await,
        &json!({"events": [{"name": "auto", "kind": "FORECAST_KIND_BLOCKED_UPGRADE"}]}),
    );
    api.fails("PreviewForecast", expiring("1.27.5"), Code::InvalidArgument, "expirations[0]").await;
    api.fails("GetForecast", json!({"until": ago(-400 * DAY)}), Code::InvalidArgument, "until").await;

    // Neither may pass for an edit that does no harm.
    api.fails(
        "PreviewForecast",
        merged(expiring("1.27.4"), &json!({"until": ago(-DAY)})),
        Code::InvalidArgument,
        "until",
    )
    .await;
    let mut edited = garden.profile.get().await;
    edited["spec"]["kubernetes"]["versions"][2]["expirationdate"] = json!(ago(0));
    api.fails("PreviewForecast", json!({"cloudProfile": edited}), Code::InvalidArgument, "cloudProfile").await;
    edited["spec"]["kubernetes"]["versions"].as_array_mut().unwrap().pop();
    let text = format!("\u{feff}# edited\n---\n{}", serde_saphyr::to_string(&edited).unwrap()).replace('\n', "\r\n");
    let printed = server.cli(&["forecast", "-A", "-f", &garden.file("edited.yaml", &text)]).await.success();
    assert!(
        printed.contains("the profile does not offer 1.27.4") && printed.contains("no longer: auto upgrade"),
        "{printed}"
    );
    assert!(server.cli(&["forecast", "-A", "--expire", "1.27.4", "--at", "3d"]).await.success().contains("manual"));
    assert_eq!((garden.writes_to(&shoot), garden.writes_to(&garden.profile)), (Vec::new(), Vec::new()));
}

#[tokio::test]
async fn a_forecast_of_more_events_than_are_kept_has_its_pages_in_order_and_counts_all() {
    let garden = Garden::new().await;
    let schedules =
        json!({"spec": {"hibernation": {"schedules": [{"start": "0 */2 * * *", "end": "0 1-23/2 * * *"}]}}});
    for index in 0..8 {
        garden.shoot(&format!("s{index}"), schedules.clone()).await;
    }
    let server = crate::support::Fleet::serve(&garden, &[]).await;
    let api = server.api(Protocol::Rest);
    let until = ago(-60 * 24 * 60);
    let mut request = json!({"namespace": garden.namespace, "until": until, "kinds": "HIBERNATE,WAKE", "pageSize": 8});
    let first = api.ok("GetForecast", request.clone()).await;
    assert!(first["totalSize"].as_u64().unwrap() > 11_000, "{}", first["totalSize"]);
    request["pageToken"] = first["nextPageToken"].clone();
    for page in [first, api.ok("GetForecast", request).await] {
        let names: Vec<_> =
            page["events"].as_array().unwrap().iter().map(|event| event["name"].as_str().unwrap()).collect();
        assert_eq!(names, ["s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7"]);
    }
}

#[tokio::test]
async fn a_namespace_that_costs_too_much_is_foreseen_only_by_itself() {
    // Gardener's API server admits no Shoot whose profile is missing.
    let garden = Garden::of_crds().await;
    for index in 0..12 {
        let profile = json!({"kind": "NamespacedCloudProfile", "name": format!("missing-{index}")});
        garden.shoot(&format!("s{index}"), json!({"spec": {"cloudProfile": profile, "cloudProfileName": null}})).await;
    }
    let server = crate::support::Fleet::serve(&garden, &[]).await;
    let api = server.api(Protocol::Rest);
    for (request, is_cut_short) in [(json!({"seed": garden.id}), true), (json!({"namespace": garden.namespace}), false)]
    {
        let forecast = api.ok("GetForecast", request).await.to_string();
        assert_eq!(forecast.contains("ask for it alone"), is_cut_short, "{forecast}");
    }
}
