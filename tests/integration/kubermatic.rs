//! Reading and patching KKP's status, through REST, gRPC and the library.

use espalier::kubermatic::{Outcome, Progress, ReconcileWrapper, Skip};
use futures::future::join_all;
use serde_json::{Value, json};
use tonic::Code;

use crate::support::{Cluster, Fleet, KKP_VERSION, PROTOCOLS, Protocol, REQUIRED_CONDITIONS, assert_includes, merged};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

pub fn condition(status: &str, version: &str) -> Value {
    json!({"status": status, "kubermaticVersion": version, "lastHeartbeatTime": LONG_AGO})
}

fn set(name: &str, r#type: &str, status: &str) -> Value {
    json!({"name": name, "conditions": [{"type": r#type, "status": status}]})
}

#[tokio::test]
async fn conditions_follow_kkps_timestamp_rules() {
    for protocol in PROTOCOLS {
        let fleet = Fleet::new().await;
        let old = merged(condition("False", KKP_VERSION), &json!({"reason": "Old", "message": "old"}));
        let cluster =
            fleet.cluster("a", json!({"status": {"conditions": {"Reworded": old, "Flipped": old, "Gone": old}}})).await;
        let server = fleet.serve(&[]).await;
        let api = server.api(protocol);
        let request = json!({
            "name": cluster.name,
            "conditions": [
                {"type": "New", "status": "Unknown", "reason": "Why", "message": "because"},
                {"type": "Reworded", "status": "False"},
                {"type": "Flipped", "status": "True"},
            ],
            "removeConditions": ["Gone", "NeverThere"],
            "patch": {"phase": "Updating", "userEmail": null},
        });
        let expected = json!({
            "changed": true,
            "cluster": {"phase": "Updating", "conditions": [{"type": "Flipped"}, {"type": "New"}, {}]},
        });
        assert_includes(
            &api.ok("PatchClusterStatus", merged(request.clone(), &json!({"dryRun": true}))).await,
            &expected,
        );
        assert_eq!(fleet.proxy.writes(), [""; 0]);
        assert_includes(&api.ok("PatchClusterStatus", request).await, &expected);
        assert_includes(&api.ok("GetCluster", json!({"name": cluster.name})).await, &expected["cluster"]);

        let status = cluster.get().await["status"].take();
        let now = &status["conditions"]["New"]["lastHeartbeatTime"];
        assert_ne!(now, LONG_AGO);
        let conditions = json!({
            "New": {"status": "Unknown", "reason": "Why", "kubermaticVersion": KKP_VERSION, "lastTransitionTime": null},
            "Reworded": {"reason": null, "message": null, "lastHeartbeatTime": now, "lastTransitionTime": null},
            "Flipped": {"status": "True", "lastHeartbeatTime": now, "lastTransitionTime": now},
            "Gone": null,
        });
        assert_includes(&status, &json!({"conditions": conditions, "phase": "Updating", "userEmail": null}));
    }
}

/// Scenario: status writers overwrote each other.
#[tokio::test]
async fn callers_who_wait_for_a_cluster_share_writes_and_get_their_own_answers() {
    let fleet = Fleet::new().await;
    let known = json!({"Known": condition("True", KKP_VERSION)});
    let cluster = fleet.cluster("a", json!({"status": {"conditions": known}})).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Grpc);
    let call = async |request: Value| api.ok("PatchClusterStatus", request).await["changed"] == true;
    let types = ["Known", "Twice", "Twice"].map(String::from).into_iter().chain((0..100).map(|it| format!("C{it}")));
    let dry_run = merged(set(&cluster.name, "Dry", "True"), &json!({"dryRun": true}));
    let (changed, _) = tokio::join!(join_all(types.map(|it| call(set(&cluster.name, &it, "True")))), call(dry_run));

    assert!(!changed[0] && changed[1] != changed[2] && changed[3..].iter().all(|it| *it), "{changed:?}");
    assert_eq!(cluster.get().await["status"]["conditions"].as_object().unwrap().len(), 102);
    assert!(fleet.proxy.writes().len() < 101, "no two callers shared a write");
}

#[tokio::test]
async fn concurrent_callers_lose_no_update() {
    let fleet = Fleet::new().await;
    let cluster = fleet.cluster("a", json!({"status": {"inheritedLabels": {"unmodelled": "kept"}}})).await;
    let servers = [fleet.serve(&[]).await, fleet.serve(&[]).await];
    let call = async |index: usize| {
        let api = servers[index % 2].api(PROTOCOLS[index / 10]);
        assert_eq!(
            api.ok("PatchClusterStatus", set(&cluster.name, &format!("C{index}"), "True")).await["changed"],
            true
        );
    };
    join_all((0..20).map(call)).await;
    let status = cluster.get().await["status"].take();
    assert_eq!(status["conditions"].as_object().unwrap().len(), 20);
    assert_includes(
        &status,
        &json!({"inheritedLabels": {"unmodelled": "kept"}, "address": {"adminToken": "secret-admin-token"}}),
    );
}

#[tokio::test]
async fn a_conflict_is_decided_again() {
    let fleet = Fleet::new().await;
    let cluster = fleet.cluster("a", json!({})).await;
    let server = fleet.serve(&[]).await;
    let write = fleet.proxy.hold("PATCH ");
    let overtake = async {
        write.reached().await;
        cluster.set_status(json!({"conditions": {"A": condition("False", KKP_VERSION)}})).await;
        write.lift();
    };
    let api = server.api(Protocol::Grpc);
    tokio::join!(api.ok("PatchClusterStatus", set(&cluster.name, "A", "True")), overtake);
    // Only the second attempt can know that this was a flip.
    assert!(cluster.get().await["status"]["conditions"]["A"]["lastTransitionTime"].is_string());
}

/// Scenario: controllers spun while idle.
#[tokio::test]
async fn the_same_condition_a_hundred_times_is_one_patch() {
    let fleet = Fleet::new().await;
    let cluster = fleet.cluster("a", json!({})).await;
    let server = fleet.serve(&[]).await;
    let apis = PROTOCOLS.map(|protocol| server.api(protocol));
    let request =
        merged(set(&cluster.name, "A", "True"), &json!({"patch": {"phase": "Running"}, "removeConditions": ["B"]}));
    for round in 0..100 {
        assert_eq!(apis[round % 2].ok("PatchClusterStatus", request.clone()).await["changed"], round == 0);
    }
    assert_eq!(fleet.proxy.writes(), [format!("PATCH {}/status", cluster.path())]);
}

#[tokio::test]
async fn a_cluster_says_what_it_lacks_and_never_shows_its_token() {
    let fleet = Fleet::new().await;
    let [cluster_done, addon, cloud, update, monitoring] = REQUIRED_CONDITIONS;
    let annotations = json!({"ccm-migration.k8c.io/migration-needed": "", "csi-migration.k8c.io/migration-needed": ""});
    let status = json!({
        "conditions": {
            cluster_done: condition("True", KKP_VERSION),
            addon: condition("True", "v2.30.0"),
            cloud: condition("False", KKP_VERSION),
        },
        "extendedHealth": {"apiserver": "HealthStatusUp", "etcd": "HealthStatusDown"},
    });
    let cluster = fleet.cluster("a", json!({"metadata": {"annotations": annotations}, "status": status})).await;
    fleet.cluster("b", json!({"metadata": {"labels": {"fleet": "other"}}})).await;
    let server = fleet.serve(&[]).await;

    let expected = json!({
        "name": cluster.name, "seed": fleet.id, "phase": "Creating", "initialized": false, "reconciled": false,
        "missingConditions": [addon, cloud, update, monitoring],
        "needsCcmMigration": true, "ccmMigrationCompleted": false,
        "health": {"apiserver": "HealthStatusUp", "etcd": "HealthStatusProvisioning"},
    });
    let mut shown = Vec::new();
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let list = api.ok("ListClusters", json!({"labelSelector": format!("fleet={}", fleet.id)})).await;
        assert_includes(&list, &json!({"clusters": [expected], "totalSize": 1}));
        assert_includes(&api.ok("GetCluster", json!({"name": cluster.name})).await, &expected);
        api.fails("GetCluster", json!({"name": "none"}), Code::NotFound, "").await;
        api.fails("ListClusters", json!({"labelSelector": "a in ("}), Code::InvalidArgument, "labelSelector").await;
        // KKP's CRD rejects these, and the API server then quotes the whole object.
        for patch in [json!({"noSuchField": 1}), json!({"errorReason": "Bogus"}), json!({"address": {"port": "x"}})] {
            shown.push(format!(
                "{:?}",
                api.call("PatchClusterStatus", json!({"name": cluster.name, "patch": patch})).await
            ));
        }
        shown.push(list.to_string());
    }
    let completed = server
        .api(Protocol::Rest)
        .ok("PatchClusterStatus", set(&cluster.name, "CSIKubeletMigrationCompleted", "True"))
        .await;
    assert_includes(&completed["cluster"], &json!({"needsCcmMigration": false, "ccmMigrationCompleted": true}));
    assert!(!format!("{shown:?} {completed} {}", server.process.output()).contains("secret-admin-token"), "{shown:?}");
}

#[tokio::test]
async fn a_bad_patch_names_its_field_and_changes_nothing() {
    let fleet = Fleet::new().await;
    let cluster = fleet.cluster("a", json!({})).await;
    let version = cluster.version().await;
    let server = fleet.serve(&[]).await;
    let good = json!({"type": "A", "status": "True"});
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (fields, field) in [
            (json!({"conditions": [good, {"type": "B", "status": "true"}]}), "conditions[1].status"),
            (json!({"conditions": [{"status": "True"}]}), "conditions[0].type"),
            (json!({"conditions": [good, good]}), "conditions[1].type"),
            (
                json!({"conditions": [merged(good.clone(), &json!({"message": "x".repeat(40_000)}))]}),
                "conditions[0].message",
            ),
            (json!({"conditions": [good], "removeConditions": ["A"]}), "removeConditions[0]"),
            (json!({"patch": {"conditions": {}}}), "patch.conditions"),
            (json!({"conditions": [good], "patch": {"phase": "Bogus"}}), "patch.phase"),
            (json!({"patch": {"extendedHealth": {"etcd": "Up"}}}), "patch.extendedHealth.etcd"),
            (json!({"patch": {"namespaceName": 5}}), "patch.namespaceName"),
            (json!({"patch": {"namespaceName": "Not One"}}), "patch.namespaceName"),
            (json!({"patch": {"sizes": [9_007_199_254_740_993_u64]}}), "patch.sizes"),
            (json!({"name": "a/../b"}), "name"),
        ] {
            api.fails(
                "PatchClusterStatus",
                merged(json!({"name": cluster.name}), &fields),
                Code::InvalidArgument,
                field,
            )
            .await;
        }
    }
    assert_eq!(cluster.version().await, version);
}

#[tokio::test]
async fn the_other_kinds_are_listed_read_and_patched() {
    for protocol in PROTOCOLS {
        let fleet = Fleet::new().await;
        let seed = fleet.kubermatic_seed().await;
        let configuration = fleet.configuration().await;
        let quota = fleet.resource_quota().await;
        let server = fleet.serve(&[]).await;
        let api = server.api(protocol);
        let in_namespace = json!({"namespace": fleet.namespace});
        let by_label = json!({"labelSelector": format!("fleet={}", fleet.id)});
        for (kind, object, scope, items, patch) in [
            ("KubermaticSeed", &seed, &in_namespace, "seeds", json!({"phase": "Healthy", "clusters": 7})),
            (
                "KubermaticConfiguration",
                &configuration,
                &in_namespace,
                "configurations",
                json!({"kubermaticEdition": "CE"}),
            ),
            ("ResourceQuota", &quota, &by_label, "resourceQuotas", json!({"globalUsage": {"cpu": "3"}})),
        ] {
            let key = merged(scope.clone(), &json!({"name": object.name, "labelSelector": null}));
            for changed in [true, false] {
                let answer = api.ok(&format!("Patch{kind}Status"), merged(key.clone(), &json!({"patch": patch}))).await;
                assert_eq!(answer["changed"], changed, "{kind}");
            }
            let expected = json!({"status": patch});
            assert_includes(&object.get().await, &expected);
            assert_includes(&api.ok(&format!("Get{kind}"), key).await, &expected);
            assert_includes(
                &api.ok(&format!("List{kind}s"), scope.clone()).await,
                &json!({items: [expected], "totalSize": 1}),
            );
        }
        assert_eq!(fleet.proxy.writes().len(), 3);

        api.ok("PatchKubermaticSeedStatus", merged(set("seed", "KubeconfigValid", "True"), &in_namespace)).await;
        let stored = seed.get().await["status"]["conditions"]["KubeconfigValid"].take();
        assert_eq!(stored.as_object().unwrap().keys().collect::<Vec<_>>(), ["lastHeartbeatTime", "status"]);
    }
}

#[tokio::test]
async fn a_reported_reconcile_respects_pause_and_worker_name() {
    for protocol in PROTOCOLS {
        let fleet = Fleet::new().await;
        let cloud = REQUIRED_CONDITIONS[2];
        let misspelt = "CloudControllerReconcilledSuccessfully";
        let cluster =
            fleet.cluster("a", json!({"status": {"conditions": {misspelt: condition("True", "v2.20.0")}}})).await;
        let paused = fleet.cluster("paused", json!({"spec": {"pause": true}})).await;
        let server = fleet.serve(&[]).await;
        let api = server.api(protocol);
        let report = |name: &str, outcome: &str| json!({"name": name, "conditionType": cloud, "outcome": format!("RECONCILE_OUTCOME_{outcome}")});

        for (request, skipped) in [
            (report(&paused.name, "SUCCEEDED"), json!("SKIP_REASON_PAUSED")),
            (merged(report(&cluster.name, "SUCCEEDED"), &json!({"workerName": ""})), json!("SKIP_REASON_OTHER_WORKER")),
            (merged(report(&cluster.name, "SUCCEEDED"), &json!({"conditionType": ""})), Value::Null),
        ] {
            assert_includes(
                &api.ok("ReportClusterReconcile", request).await,
                &json!({"changed": false, "skipped": skipped}),
            );
        }
        api.fails("ReportClusterReconcile", report(&cluster.name, "UNSPECIFIED"), Code::InvalidArgument, "outcome")
            .await;
        assert_eq!(fleet.proxy.writes(), [""; 0]);

        for (outcome, status) in [("FAILED", "False"), ("SUCCEEDED", "True"), ("REQUEUED", "False")] {
            assert_eq!(api.ok("ReportClusterReconcile", report(&cluster.name, outcome)).await["changed"], true);
            let expected = json!({cloud: {"status": status, "kubermaticVersion": KKP_VERSION}, misspelt: null});
            assert_includes(&cluster.get().await["status"]["conditions"], &expected);
        }
    }
}

#[tokio::test]
async fn the_library_wraps_a_reconcile() {
    let fleet = Fleet::new().await;
    let cluster = fleet.cluster("a", json!({})).await;
    let anyones = ReconcileWrapper::connect(Some(&Cluster::shared().kubeconfig()), KKP_VERSION).await.unwrap();
    let wrapper = anyones.clone().worker_name(&fleet.id);
    let status = async || cluster.get().await["status"]["conditions"]["Mine"]["status"].take();
    let never = async |_: Value| -> Result<Progress, String> { panic!("the body ran") };

    assert_eq!(anyones.run(&cluster.name, "Mine", never).await.unwrap(), Outcome::Skipped(Skip::OtherWorker));
    assert_eq!(wrapper.run("none", "Mine", never).await.unwrap(), Outcome::Gone);
    assert_eq!(status().await, Value::Null);

    for (progress, expected) in [(Progress::Requeue, "False"), (Progress::Done, "True")] {
        let wrapper = wrapper.clone();
        let name = cluster.name.clone();
        let body = async move |object: Value| object["spec"].is_object().then_some(progress).ok_or("no spec");
        let outcome = tokio::spawn(async move { wrapper.run(&name, "Mine", body).await }).await.unwrap();
        assert_eq!((outcome.unwrap(), status().await), (Outcome::Ran(progress), json!(expected)));
    }
    let error = wrapper.run(&cluster.name, "Mine", async |_| Err("out of coffee")).await.unwrap_err();
    assert_eq!(std::error::Error::source(&error).unwrap().to_string(), "out of coffee");
    assert_eq!(status().await, "False");

    let deleting = async |_| {
        cluster.delete().await;
        Ok::<_, String>(Progress::Done)
    };
    assert_eq!(wrapper.run(&cluster.name, "Mine", deleting).await.unwrap(), Outcome::Ran(Progress::Done));
}

mod reference {
    use super::*;

    /// Our own CRD takes any field, so only KKP's can refuse these.
    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn a_patch_that_kkps_schema_rejects_is_the_callers_mistake() {
        let fleet = Fleet::new().await;
        let cluster = fleet.cluster("a", json!({})).await;
        let version = cluster.version().await;
        let server = fleet.serve(&[]).await;
        for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
            for (field, value) in [("noSuchField", json!(1)), ("errorReason", json!("Bogus")), ("userName", json!(5))] {
                let request = json!({"name": cluster.name, "patch": {field: value}});
                let message = api.fails("PatchClusterStatus", request, Code::InvalidArgument, "patch").await;
                assert!(message.contains(&format!("status.{field}")), "{message}");
            }
        }
        assert_eq!(cluster.version().await, version);
    }
}
