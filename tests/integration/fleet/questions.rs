//! A question that is not understood is an error, and one that finds nothing says what may be wrong with it.

use serde_json::{Value, json};
use tonic::Code;

use super::names;
use crate::support::{Fleet, PROTOCOLS, merged, operation};

#[tokio::test]
async fn filters_take_constraints_search_what_a_row_shows_and_give_hints() {
    let fleet = Fleet::new().await;
    let at = |version: &str| json!({"spec": {"kubernetes": {"version": version}}});
    fleet.shoot("old", merged(at("1.33.5"), &json!({"spec": {"region": "far-north"}}))).await;
    let pool = json!({"name": "pool", "kubernetes": {"version": "1.34.1"}});
    fleet.shoot("pinned", merged(at("1.34.3"), &json!({"spec": {"provider": {"workers": [pool]}}}))).await;
    let failed =
        json!({"lastOperation": operation("Reconcile", "Failed"), "lastErrors": [{"description": "QuotaExceeded"}]});
    fleet.shoot("poor", merged(at("1.34.2"), &json!({"status": failed}))).await;
    let server = fleet.serve(&[]).await;
    let asking = |fields: &Value| merged(json!({"namespace": fleet.namespace}), fields);

    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (question, found) in [
            (json!({"version": "<1.34.3"}), &["old", "poor"][..]),
            (json!({"version": "1.33.5,1.34.3"}), &["old", "pinned"]),
            (json!({"poolVersion": "1.34.1"}), &["pinned"]),
            (json!({"text": "far-north"}), &["old"]),
            (json!({"text": format!("{}/pin", fleet.namespace)}), &["pinned"]),
            (json!({"text": "unhealthy"}), &["poor"]),
            (json!({"text": "healthy"}), &["old", "pinned"]),
            (json!({"text": "quotaexceeded"}), &["poor"]),
        ] {
            assert_eq!(names(&api.ok("ListShoots", asking(&question)).await["shoots"]), found, "{question}");
            // A list of the whole fleet takes another path.
            let on_its_seed = merged(json!({"seed": fleet.id}), &question);
            assert_eq!(names(&api.ok("ListShoots", on_its_seed).await["shoots"]), found, "{question}");
        }
        for field in ["version", "poolVersion", "attention"] {
            api.fails("ListShoots", json!({field: "newest"}), Code::InvalidArgument, field).await;
        }
        api.fails("ListClusters", json!({"version": "newest"}), Code::InvalidArgument, "version").await;
        for (rpc, question, hint) in [
            ("ListShoots", json!({"version": "1.34.1"}), "worker pool"),
            ("ListShoots", json!({"seed": "nosuch"}), "no Seed nosuch"),
            ("GetForecast", json!({"name": "nosuch"}), "is named nosuch"),
        ] {
            let hints = api.ok(rpc, asking(&question)).await["hints"].to_string();
            assert!(hints.contains(hint), "{question}: {hints}");
        }
    }

    let namespace = fleet.namespace.as_str();
    let printed = server.cli(&["-n", namespace, "get", "Shoots", "-o", "name"]).await.success();
    assert_eq!(printed, "shoot/old\nshoot/pinned\nshoot/poor\n");
    let pinned = server.cli(&["get", "shoots", "-n", namespace, "--kubernetes-version", "1.34.1"]).await;
    assert!(pinned.code == 0 && pinned.stderr.contains("hint: 1 Shoot(s)"), "{}", pinned.stderr);
    assert_eq!(server.cli(&["get", "shoots", "--kubernetes-version", "newest"]).await.code, 2);
}
