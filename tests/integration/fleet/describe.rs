use serde_json::{Value, json};

use crate::support::{
    Fleet, KKP_VERSION, PROTOCOLS, Protocol, REQUIRED_CONDITIONS, assert_includes, condition, operation,
};

fn child<'a>(node: &'a Value, kind: &str) -> &'a Value {
    node["children"]
        .as_array()
        .unwrap()
        .iter()
        .find(|child| child["kind"] == kind)
        .unwrap_or_else(|| panic!("{kind} in {node:#}"))
}

/// Scenario: the real machine error is out of reach.
#[tokio::test]
async fn the_tree_leads_to_the_failing_machine_and_folds_the_rest() {
    let fleet = Fleet::new().await;
    let conditions = [("APIServerAvailable", "True"), ("ControlPlaneHealthy", "True"), ("EveryNodeReady", "False")];
    let status = json!({
        "lastOperation": operation("Reconcile", "Processing"),
        "conditions": conditions.map(|(name, status)| condition(name, status)),
    });
    let schedules = json!({"hibernation": {"schedules": [{"start": "0 20 * * *"}]}});
    let shoot = fleet.shoot("a", json!({"spec": schedules, "status": status})).await;
    shoot.worker(json!({})).await;
    shoot.mcm(1).await.set_status(json!({"replicas": 1, "readyReplicas": 1, "availableReplicas": 1})).await;
    let pool = shoot.pool("pool", 18).await;
    pool[0].set_status(json!({"updatedReplicas": 5})).await;
    let failed = json!({"type": "Create", "state": "Failed", "description": "403: \u{1b}[31mnot allowed"});
    shoot
        .machine(
            "bad",
            &pool[1],
            json!({"status": {"currentStatus": {"phase": "CrashLoopBackOff"}, "lastOperation": failed}}),
        )
        .await;
    shoot.secret("ca", "private").await;
    let server = fleet.serve(&[]).await;
    server.api(Protocol::Rest).ok("CreateBackup", shoot.key.clone()).await;

    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let description = api.ok("DescribeShoot", shoot.key.clone()).await;
        let cause = json!({"kind": "Machine", "name": "bad", "health": "unhealthy", "message": failed["description"]});
        assert_includes(&description, &json!({"rootCause": cause, "next": [{"kind": "FORECAST_KIND_HIBERNATE"}]}));
        let tree = &description["tree"];
        let plane = &description["tree"]["children"][0];
        let machines = json!([cause, {"count": 18, "summary": "Running"}]);
        assert_includes(
            &child(plane, "Worker")["children"],
            &json!([{"summary": "rolling, 5/18", "children": machines}]),
        );
        assert_includes(
            child(plane, "MCM"),
            &json!({"health": "healthy", "summary": "scaled to 1; rule MachinesExist wants 1"}),
        );
        assert!(child(tree, "Backup")["summary"].as_str().unwrap().ends_with("s old"));
    }
    let printed = server.cli(&["describe", "shoot", "a", "-n", &fleet.namespace]).await.success();
    assert!(
        printed.starts_with("Root cause: ✗ Machine bad")
            && printed.contains("18 Machines")
            && !printed.contains('\u{1b}'),
        "{printed}"
    );

    // Without the right to ShootStates, the rest is still shown.
    let _refusal = fleet.proxy.fail("shootstates", 403);
    let tree = server.api(Protocol::Rest).ok("DescribeShoot", shoot.key.clone()).await["tree"].take();
    assert!(child(&tree, "Backup")["summary"].as_str().unwrap().starts_with("not shown"));
}

#[tokio::test]
async fn a_cluster_says_what_holds_it_uninitialised() {
    let fleet = Fleet::new().await;
    let holds =
        |version| json!({"status": "True", "kubermaticVersion": version, "lastHeartbeatTime": "2026-01-01T00:00:00Z"});
    let mut conditions: Value = REQUIRED_CONDITIONS.into_iter().map(|r#type| (r#type, holds(KKP_VERSION))).collect();
    conditions[REQUIRED_CONDITIONS[2]] = holds("v2.30.0");
    conditions["SeedResourcesUpToDate"] = holds(KKP_VERSION);
    conditions["SeedResourcesUpToDate"]["status"] = json!("False");
    conditions["SeedResourcesUpToDate"]["message"] = json!("some did not finish");
    let cluster = fleet.cluster("a", json!({"status": {"conditions": conditions}})).await;
    let description =
        fleet.serve(&[]).await.api(Protocol::Grpc).ok("DescribeCluster", json!({"name": cluster.name})).await;
    let cause = format!("condition {} is from v2.30.0, not {KKP_VERSION}", REQUIRED_CONDITIONS[2]);
    assert_includes(&description, &json!({"rootCause": {"kind": "Requirement", "summary": cause}}));
    assert!(description["tree"].to_string().contains("some did not finish"));
    assert!(!description.to_string().contains("secret-admin-token"));
}
