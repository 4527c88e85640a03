//! A description's root cause is the cause and not its symptom, whole, with its code and since when.

use serde_json::{Value, json};
use tonic::Code;

use crate::support::{
    Fleet, KKP_VERSION, Protocol, REQUIRED_CONDITIONS, ago, assert_includes, condition, merged, operation, workload,
};

#[tokio::test]
async fn a_shoots_root_cause_is_in_the_failing_programs_own_words() {
    let fleet = Fleet::new().await;
    let down = json!([condition("APIServerAvailable", "False")]);
    let long = format!("{}the cloud says no", "wrapped: ".repeat(140));
    let error = json!({"description": long, "codes": ["ERR_INFRA_QUOTA_EXCEEDED"]});
    let failed = json!({"lastOperation": operation("Reconcile", "Failed"), "lastErrors": [error], "conditions": down});
    let failed = fleet.shoot("failed", json!({"status": failed})).await;

    let gate = fleet.shoot("gate", json!({"status": {"conditions": down}})).await;
    let refusal = json!({"type": "ReplicaFailure", "status": "True", "message": "unrecognized feature gate: Nope"});
    gate.add("apps/v1", "Deployment", "kube-apiserver", workload(1))
        .await
        .set_status(json!({"conditions": [refusal]}))
        .await;

    let silent = fleet.shoot("silent", json!({})).await;
    silent.worker(json!({})).await;
    let pool = silent.pool("pool", 0).await;
    silent.machine("m", &pool[1], json!({"status": null})).await;

    let report = |state: &str| json!({"state": state, "description": "Nothing was changed.", "triggeredTime": ago(5)});
    let blocked = merged(report("Failed"), &json!({"failureReason": "1.34.3 has expired"}));
    let maintained = fleet.shoot("maintained", json!({"status": {"lastMaintenance": blocked}})).await;

    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    let cause = json!({"kind": "Error", "message": long, "codes": error["codes"], "since": "2026-01-01T00:00:00Z"});
    let description = api.shows("DescribeShoot", failed.key.clone(), json!({"rootCause": cause})).await;
    assert!(description["attention"]["cause"].as_str().unwrap().ends_with("says no (ERR_INFRA_QUOTA_EXCEEDED)"));
    let printed = server.cli(&["describe", "failed", "-n", &fleet.namespace]).await.success();
    assert!(printed.contains(&long) && printed.contains("[ERR_INFRA_QUOTA_EXCEEDED]"), "{printed}");
    api.shows("DescribeShoot", gate.key.clone(), json!({"rootCause": {"message": refusal["message"]}})).await;
    let machine = json!({"summary": "has a VM, and no status", "message": "Its provider ID is test://m."});
    assert!(
        api.shows("DescribeShoot", silent.key.clone(), json!({"rootCause": machine})).await["rootCause"]["since"]
            .is_string()
    );

    let failing = json!({"rootCause": {"kind": "Maintenance"}, "attention": {"level": "failing"}});
    api.shows("DescribeShoot", maintained.key.clone(), failing).await;
    maintained
        .shoot
        .set_status(json!({"lastMaintenance": merged(report("Succeeded"), &json!({"failureReason": null}))}))
        .await;
    let description = api.shows("DescribeShoot", maintained.key.clone(), json!({"rootCause": null})).await;
    assert!(description["tree"].to_string().contains("Nothing was changed."));

    let _outage = fleet.proxy.fail("machine.sapcloud.io", 500);
    let seed = json!({"rootCause": {"kind": "ControlPlane", "health": "unknown"}, "attention": {"level": "unknown"}});
    api.shows("DescribeShoot", gate.key.clone(), seed).await;
}

#[tokio::test]
async fn lost_keys_are_the_root_cause_with_or_without_a_shoot_state() {
    let fleet = Fleet::new().await;
    let shoot =
        fleet.shoot("a", json!({"status": {"gardener": {"id": "a", "name": "a", "version": "v1.149.3"}}})).await;
    let secrets = [shoot.secret("ca", "private").await, shoot.secret("ca-etcd", "private").await];
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    api.ok("CreateBackup", shoot.key.clone()).await;
    api.shows("DescribeShoot", shoot.key.clone(), json!({"attention": {"level": "ok"}})).await;

    let lost = |what: &str| json!({"rootCause": {"summary": format!("the seed has lost {what}")}, "attention": {"level": "failing"}});
    secrets[1].delete().await;
    assert_includes(&api.ok("DescribeShoot", shoot.key.clone()).await, &lost("ca-etcd"));
    secrets[0].delete().await;
    shoot.state.delete().await;
    let description = api.ok("DescribeShoot", shoot.key.clone()).await;
    assert_includes(&description, &lost("all its CAs and keys"));
    let backup =
        description["tree"]["children"].as_array().unwrap().iter().find(|node| node["kind"] == "Backup").unwrap();
    assert!(backup["summary"] == "none" && backup["health"] != "healthy");
}

#[tokio::test]
async fn a_kkp_cluster_shows_kkps_words_and_the_workload_behind_a_component() {
    let fleet = Fleet::new().await;
    let holds = json!({"status": "True", "kubermaticVersion": KKP_VERSION, "lastHeartbeatTime": ago(1)});
    let types = REQUIRED_CONDITIONS.into_iter().chain(["SeedResourcesUpToDate", "ClusterInitialized"]);
    let conditions: Value = types.map(|r#type| (r#type, holds.clone())).collect();
    let components = "apiserver scheduler controller etcd cloudProviderInfrastructure userClusterControllerManager";
    let health: Value = components.split(' ').map(|name| (name, "HealthStatusUp")).collect();
    let running = json!({"conditions": conditions, "extendedHealth": health, "errorReason": null, "errorMessage": null, "encryption": null});
    let cluster =
        async |name, status: Value| fleet.cluster(name, json!({"status": merged(running.clone(), &status)})).await;

    let thicket = cluster("thicket", json!({"extendedHealth": {"etcd": "HealthStatusDown"}})).await;
    fleet.kube.object("v1", "Namespace", "", &thicket.name).create(json!({})).await;
    let etcd = fleet.kube.object("apps/v1", "StatefulSet", &thicket.name, "etcd").create(workload(3)).await;
    etcd.set_status(json!({"replicas": 3, "readyReplicas": 1})).await;
    let unmet =
        json!({"ClusterInitialized": null, REQUIRED_CONDITIONS[2]: {"status": "False", "message": "no subnet"}});
    let nursery = cluster("nursery", json!({"conditions": unmet})).await;
    let broken = cluster("broken", json!({"errorReason": "ReconcileError", "errorMessage": "no credentials"})).await;
    let dying = cluster("dying", json!({})).await;
    dying.patch(json!({"metadata": {"finalizers": ["kubermatic.k8c.io/mla"]}})).await;
    dying.delete().await;

    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    for (cluster, level, cause) in [
        (&thicket, "failing", json!({"kind": "StatefulSet", "name": "etcd", "summary": "1/3 ready"})),
        (&nursery, "working", json!({"kind": "Condition", "message": "no subnet"})),
        (&broken, "failing", json!({"message": "ReconcileError: no credentials"})),
        (&dying, "working", json!({"message": "Its deletion waits for the finalizers kubermatic.k8c.io/mla"})),
    ] {
        let name = json!({"name": cluster.name});
        let description = api
            .shows("DescribeCluster", name.clone(), json!({"rootCause": cause, "attention": {"level": level}}))
            .await;
        assert_eq!(api.ok("GetCluster", name).await["attention"], description["attention"]);
    }
    let failing = json!({"labelSelector": format!("fleet={}", fleet.id), "attention": "failing"});
    assert_eq!(api.ok("ListClusters", failing).await["totalSize"], 2);
    let ran = server.cli(&["describe", &nursery.name, "-n", &fleet.namespace]).await;
    assert!(ran.code == 3 && ran.stderr.contains("espalier describe cluster"), "{}", ran.stderr);
}

#[tokio::test]
async fn a_users_text_is_bounded_in_a_row_and_an_unreadable_shoot_is_blamed_and_not_the_garden() {
    let fleet = Fleet::new().await;
    let annotations = json!({"gardener.cloud/operation": format!("\u{9b}{}", "x".repeat(250_000))});
    let conditions = json!([merged(condition("EveryNodeReady", "False"), &json!({"message": "a\u{9b}b"}))]);
    let wordy = fleet
        .shoot("wordy", json!({"metadata": {"annotations": annotations}, "status": {"conditions": conditions}}))
        .await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Grpc);
    assert!(api.ok("GetShoot", wordy.key.clone()).await.to_string().len() < 2000);
    for format in ["json", "yaml"] {
        let printed = server.cli(&["describe", "wordy", "-n", &fleet.namespace, "-o", format]).await.success();
        assert!(!printed.contains('\u{9b}'), "{printed}");
        assert_eq!(serde_saphyr::from_str::<Value>(&printed).unwrap()["rootCause"]["message"], "a\u{9b}b");
    }

    let deep = (0..200).fold(json!({}), |inner, _| json!({"a": inner}));
    let _deep = fleet.proxy.answer("/shoots/wordy", 200, &json!({"spec": {"provider": {"controlPlaneConfig": deep}}}));
    let message = api.fails("DescribeShoot", wordy.key.clone(), Code::FailedPrecondition, "UnreadableObject").await;
    assert!(message.contains("wordy") && !message.contains("API server"), "{message}");
}
