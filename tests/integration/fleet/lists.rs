use serde_json::{Value, json};
use tonic::Code;

use super::{names, reading_shoots};
use crate::support::{CORE, Fleet, PROTOCOLS, Protocol, Proxy, assert_includes, condition, merged, operation};

const RBAC: &str = "rbac.authorization.k8s.io/v1";

fn asleep() -> Value {
    json!({"spec": {"hibernation": {"enabled": true}}, "status": {"hibernated": true}})
}

/// Scenario: slow and large at a few thousand objects. `benches/fleet.rs` has its figures.
#[tokio::test]
async fn the_server_filters_sorts_pages_and_counts() {
    let fleet = Fleet::new().await;
    let at = |version: &str, patch: Value| merged(json!({"spec": {"kubernetes": {"version": version}}}), &patch);
    let web = fleet.shoot("web", at("1.10.0", json!({"metadata": {"labels": {"team": "a"}}}))).await;
    web.worker(json!({})).await;
    web.pool("pool", 2).await;
    fleet.shoot("db", at("1.9.3", asleep())).await.worker(json!({})).await;
    fleet.shoot("broken", at("1.9.12", json!({"status": {"lastOperation": operation("Reconcile", "Failed")}}))).await;
    let server = fleet.serve(&[]).await;
    let request = |fields: Value| merged(json!({"namespace": fleet.namespace}), &fields);
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (fields, expected) in [
            (json!({}), &["broken", "db", "web"][..]),
            (json!({"labelSelector": "team=a"}), &["web"]),
            (json!({"version": "1.9", "orderBy": "name desc"}), &["db", "broken"]),
            (json!({"health": "unhealthy,unknown"}), &["broken"]),
            (json!({"hibernated": false, "provider": fleet.id, "seed": fleet.id}), &["broken", "web"]),
            (json!({"text": "HIBERNATED 1.9"}), &["db"]),
            (json!({"seed": "elsewhere"}), &[]),
            (json!({"orderBy": "version"}), &["db", "broken", "web"]),
        ] {
            assert_eq!(names(&api.ok("ListShoots", request(fields.clone())).await["shoots"]), expected, "{fields}");
        }
        let first = api.ok("ListShoots", request(json!({"orderBy": "version desc", "pageSize": 2}))).await;
        assert_includes(
            &first,
            &json!({
                "totalSize": 3,
                "shoots": [{"state": "Ready", "machines": {"desired": 2, "ready": 2}}, {"state": "Failed"}],
            }),
        );
        let rest = request(json!({"orderBy": "version desc", "pageToken": first["nextPageToken"]}));
        assert_includes(
            &api.ok("ListShoots", rest.clone()).await,
            &json!({"nextPageToken": "", "shoots": [{"name": "db"}]}),
        );
        api.fails("ListShoots", merged(rest, &json!({"orderBy": "name"})), Code::InvalidArgument, "pageToken").await;
        for (field, value) in [("health", "fine"), ("orderBy", "size"), ("labelSelector", "a b")] {
            api.fails("ListShoots", json!({field: value}), Code::InvalidArgument, field).await;
        }
        assert_eq!(
            names(&api.ok("ListWorkerStates", request(json!({"hibernated": true}))).await["workerStates"]),
            ["db"]
        );
    }
    assert_eq!(fleet.proxy.requests("shootstates"), 0);
}

/// Scenario: no landscape overview on the command line.
#[tokio::test]
async fn the_summary_counts_what_the_caller_may_see() {
    let fleet = Fleet::new().await;
    let other = Fleet::new().await;
    let small = format!("{}-small", fleet.id);
    let large = format!("{}-large", fleet.id);
    let status = json!({"allocatable": {"shoots": "2k"}, "conditions": [condition("GardenletReady", "True")]});
    fleet
        .kube
        .object(CORE, "Seed", "", &large)
        .create(json!({"metadata": {"labels": {"fleet": fleet.id}}, "spec": {}, "status": status}))
        .await;
    let on = |seed: Option<&str>| json!({"spec": {"seedName": seed}, "status": {"seedName": seed}});
    for index in 0..30 {
        let seed = if index < 8 { Some(&*small) } else { Some(&*large).filter(|_| index < 29) };
        fleet.shoot(&format!("s{index}"), merged(on(seed), &if index < 15 { asleep() } else { json!({}) })).await;
    }
    other.shoot("theirs", on(Some(&large))).await;
    let member = other.user("member", &other.namespace, reading_shoots()).await;
    let server = fleet.serve(&[]).await;

    let summary = server.api(Protocol::Grpc).ok("GetSummary", json!({"namespace": fleet.namespace})).await;
    let by_state = json!([
        {"name": "Hibernated", "count": 15},
        {"name": "Ready", "count": 14},
        {"name": "Unscheduled", "count": 1},
    ]);
    assert_includes(
        &summary,
        &json!({"shoots": 30, "hibernated": 15, "unscheduled": 1, "states": by_state, "partial": false}),
    );
    let seed = |name: &str| summary["seeds"].as_array().unwrap().iter().find(|seed| seed["name"] == name).unwrap();
    assert_includes(seed(&small), &json!({"shoots": 8, "hibernated": 8, "capacity": null}));
    // One namespace's Shoots are only a part of what fills a seed.
    assert_includes(seed(&large), &json!({"shoots": 21, "hibernated": 7, "capacity": null}));
    let whole = server.api(Protocol::Rest).ok("GetSummary", json!({})).await;
    let whole = whole["seeds"].as_array().unwrap().iter().find(|seed| seed["name"] == large).unwrap();
    assert_includes(whole, &json!({"shoots": 22, "capacity": 2000}));
    let listed =
        server.api(Protocol::Rest).ok("ListSeeds", json!({"labelSelector": format!("fleet={}", fleet.id)})).await;
    assert_includes(
        &listed,
        &json!({"seeds": [{"shoots": 22, "capacity": 2000, "health": "healthy", "connected": false}]}),
    );

    let share = json!({"shoots": 1, "clusters": 0, "seeds": [{"name": large, "shoots": 1, "capacity": null}]});
    assert_includes(&server.api(Protocol::Rest).with_token(Some(&member)).ok("GetSummary", json!({})).await, &share);
    let printed = server.cli(&["summary", "-n", &fleet.namespace]).await.success();
    assert!(printed.contains("30, with 15 hibernated and 1 unscheduled"), "{printed}");
}

#[tokio::test]
async fn a_tenants_list_reviews_only_where_a_binding_could_grant_it() {
    let fleet = Fleet::new().await;
    let token = fleet.user("member", "", json!([])).await;
    let group = format!("system:serviceaccounts:{}", fleet.namespace);
    let mut projects = Vec::new();
    let binding = |kind: &str, role: &str| {
        let api_group = "rbac.authorization.k8s.io";
        json!({
            "roleRef": {"apiGroup": api_group, "kind": kind, "name": role},
            "subjects": [{"apiGroup": api_group, "kind": "Group", "name": group}],
        })
    };
    for _ in 0..12 {
        let project = Fleet::new().await;
        project.shoot("a", json!({})).await;
        fleet
            .kube
            .object(RBAC, "RoleBinding", &project.namespace, "idle")
            .create(binding("ClusterRole", "no-such-role"))
            .await;
        projects.push(project.namespace);
    }
    let granted = &projects[5];
    fleet.kube.object(RBAC, "Role", granted, "plain").create(json!({"rules": reading_shoots()})).await;
    fleet.kube.object(RBAC, "RoleBinding", granted, "plain").create(binding("Role", "plain")).await;
    fleet.wait_for_right_of(&json!({"groups": [group]}), granted, &reading_shoots()[0], true).await;

    let server = fleet.serve(&[]).await;
    let list = server.api(Protocol::Rest).with_token(Some(&token)).ok("ListShoots", json!({})).await;
    assert_includes(&list, &json!({"totalSize": 1, "shoots": [{"namespace": granted}]}));
    assert!(fleet.proxy.requests("subjectaccessreviews") <= 6);
}

/// Scenario: one dead seed breaks the fleet view.
#[tokio::test]
async fn a_silent_seed_is_marked_and_holds_nothing_up() {
    let fleet = Fleet::new().await;
    let silent = Proxy::start(&fleet.kube).await;
    let lost = Proxy::start(&fleet.kube).await;
    let _never_answers = silent.hold("");
    for (name, seed) in [("a", &*fleet.id), ("b", "silent"), ("c", "lost")] {
        let shoot = fleet.shoot(name, json!({"spec": {"seedName": seed}, "status": {"seedName": seed}})).await;
        shoot.worker(json!({})).await;
        shoot.pool("pool", 1).await;
    }
    let seeds = [("silent", &silent), ("lost", &lost)]
        .map(|(name, proxy)| format!("--seed={name}={}", proxy.kubeconfig().display()));
    let server = fleet.serve(&[&seeds[0], &seeds[1]]).await;
    let api = server.api(Protocol::Rest);
    let request = json!({"namespace": fleet.namespace});
    let mut watch = api.watch("WatchShoots", request.clone()).await;
    watch.shows(json!([{"stale": false}, {"stale": true}, {"stale": false}])).await;
    let _outage = lost.fail("", 500);

    let counted = json!({"ready": 1});
    let rows = json!([
        {"stale": false, "machines": counted},
        {"stale": true, "staleSince": null, "machines": null},
        {"stale": true, "machines": counted},
    ]);
    assert!(
        api.shows("ListShoots", request.clone(), json!({"shoots": rows})).await["shoots"][2]["staleSince"].is_string()
    );
    watch.shows(rows).await;
    assert_includes(
        &api.ok("ListWorkerStates", request.clone()).await,
        &json!({"workerStates": [{"stale": false}, {"stale": true}]}),
    );
    assert_includes(&api.ok("GetSummary", request).await, &json!({"shoots": 3, "partial": true}));
    assert_eq!(server.status_of("/readyz").await, 200);

    let key = |name| json!({"namespace": fleet.namespace, "name": name});
    api.fails("GetMcmReplicas", key("b"), Code::Unavailable, "").await;
    let cause = json!({"kind": "ControlPlane", "health": "unknown", "summary": "seed silent has not answered"});
    assert_includes(&api.ok("DescribeShoot", key("b")).await, &json!({"rootCause": cause}));
    let listed = server.cli(&["get", "shoots", "-n", &fleet.namespace]).await;
    assert!(listed.stderr.contains("silent has not answered") && listed.success().contains("stale"));
}

#[tokio::test]
async fn only_the_named_origins_may_call_from_a_browser() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&["--cors-origin", "https://dashboard.example.com/"]).await;
    let api = server.api(Protocol::Rest);
    for (origin, is_allowed) in [("https://dashboard.example.com", true), ("https://other.example.com", false)] {
        let preflight = api.http.request(http::Method::OPTIONS, format!("{}/v1/shoots", api.url));
        let answer = preflight.header("origin", origin).header("access-control-request-method", "GET").send().await;
        assert_eq!(answer.unwrap().headers().contains_key("access-control-allow-origin"), is_allowed);
    }
    assert!(
        server.get("/").await.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'self'")
    );
    assert_eq!(server.status_of("/%2e%2e%2fpage.rs").await, 404);
}
