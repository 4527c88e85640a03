//! Who may call what.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tonic::Code;

use crate::{
    previews::{maintained, offer},
    support::{AgeKey, Api, CORE, Fleet, PROTOCOLS, Protocol, assert_includes, descriptors, merged, operation},
};

const GARDENER: &str = "core.gardener.cloud";
const KKP: &str = "kubermatic.k8c.io";
const ESPALIER: &str = "espalier.dev";

fn rule(group: &str, resource: &str, verb: &str) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]})
}

/// For each RPC: a request that succeeds, and the one right that it needs. It is written out here,
/// so that a slip in a proto file does not pass for the rule.
#[expect(clippy::too_many_lines, reason = "it is one table")]
async fn every_rpc(fleet: &Fleet, key: &AgeKey) -> Vec<(&'static str, Value, Option<Value>)> {
    let described =
        fleet.kube.object(CORE, "Seed", "", &format!("{}-described", fleet.id)).create(json!({"spec": {}})).await;
    let (spec, profile) = (maintained(&fleet.id, &["1.1.0"]), json!({"spec": offer(2999)}));
    fleet.kube.object("core.gardener.cloud/v1beta1", "CloudProfile", "", &fleet.id).create(profile.clone()).await;
    let shoot = fleet.shoot("a", spec.clone()).await;
    shoot.mcm(1).await;
    shoot.worker(json!({})).await;
    let failed = async |name| {
        fleet.shoot(name, json!({"status": {"lastOperation": operation("Reconcile", "Failed")}})).await.key
    };
    let asleep = fleet.shoot("asleep", json!({"spec": {"hibernation": {"enabled": true}}})).await;
    let addresses = json!([{"name": "external", "url": "https://api.invalid"}]);
    let reachable = fleet.shoot("reachable", json!({"status": {"advertisedAddresses": addresses}})).await;
    let archived = fleet.shoot("archived", json!({})).await;
    fleet.serve_with(key, &[]).await.api(Protocol::Rest).ok("CreateBackup", archived.key.clone()).await;
    archived.state.delete().await;
    let (latest, reads_states) = (archived.with(&json!({"id": "latest"})), Some(rule(GARDENER, "shootstates", "get")));
    let spare = fleet.shoot("spare", json!({})).await;
    spare.mcm(1).await;
    let cluster = json!({"name": fleet.cluster("a", json!({})).await.name});
    let namespace = json!({"namespace": fleet.namespace});
    let seed = merged(namespace.clone(), &json!({"name": fleet.kubermatic_seed().await.name}));
    let configuration = merged(namespace.clone(), &json!({"name": fleet.configuration().await.name}));
    let quota = json!({"name": fleet.resource_quota().await.name});
    let patch = |key: &Value, patch: Value| merged(key.clone(), &json!({"patch": patch}));
    let report = merged(cluster.clone(), &json!({"conditionType": "A", "outcome": "RECONCILE_OUTCOME_FAILED"}));
    let order = json!({"namespace": fleet.namespace, "operation": "reconcile"});
    let rollout = async |suffix: &str| {
        let object = fleet.kube.object("espalier.dev/v1alpha1", "Rollout", "", &format!("{}-{suffix}", fleet.id));
        json!({"name": object.create(json!({"spec": order, "status": {"state": "Running", "wave": 1}})).await.name})
    };
    let planned = merged(order.clone(), &json!({"name": fleet.id, "dryRun": true}));
    let built = fleet.shoot("built", json!({"status": {"lastOperation": operation("Reconcile", "Succeeded")}})).await;
    let recovers =
        json!({"apiGroups": [GARDENER], "resources": ["shoots", "shoots/status"], "verbs": ["get", "update"]});
    let needs = |group, resource, verb| Some(rule(group, resource, verb));
    vec![
        ("ComputeMcmReplicas", json!({"shoot": {"spec": {}}}), None),
        ("PreviewHibernation", json!({"shoot": spec}), None),
        ("PreviewMaintenance", json!({"shoot": spec, "cloudProfile": profile}), None),
        ("GetHibernationPreview", shoot.key.clone(), needs(GARDENER, "shoots", "get")),
        ("GetMaintenancePreview", shoot.key.clone(), needs(GARDENER, "shoots", "get")),
        ("HibernateShoot", failed("awake").await, needs(GARDENER, "shoots", "patch")),
        ("WakeShoot", asleep.key, needs(GARDENER, "shoots", "patch")),
        ("MaintainShoot", failed("unkept").await, needs(GARDENER, "shoots", "patch")),
        ("RetryShoot", failed("failed").await, needs(GARDENER, "shoots", "patch")),
        (
            "CreateKubeconfig",
            merged(reachable.key, &json!({"dryRun": true})),
            needs(GARDENER, "shoots/adminkubeconfig", "create"),
        ),
        ("GetCredentials", shoot.key.clone(), needs(GARDENER, "shoots", "get")),
        ("RotateCredentials", built.with(&json!({"operation": "rotate-ca-start"})), needs(GARDENER, "shoots", "patch")),
        ("MoveShoot", built.key.clone(), needs(GARDENER, "shoots/binding", "patch")),
        ("RecoverShoot", built.key, Some(recovers)),
        ("ListControllers", json!({}), needs(GARDENER, "shoots/status", "update")),
        ("GetMcmReplicas", shoot.key.clone(), needs(GARDENER, "shoots", "get")),
        ("ResolveImage", json!({"name": "machine-controller-manager"}), None),
        ("DeployMcm", fleet.shoot("bare", json!({})).await.key, needs(GARDENER, "shoots/status", "update")),
        ("DestroyMcm", spare.key, needs(GARDENER, "shoots/status", "update")),
        ("ScaleMcmToZero", shoot.key.clone(), needs(GARDENER, "shoots/status", "update")),
        ("CreateBackup", shoot.key.clone(), needs(GARDENER, "shootstates", "create")),
        ("ListBackups", archived.key.clone(), reads_states.clone()),
        ("GetBackup", latest.clone(), reads_states.clone()),
        ("DiffBackups", latest.clone(), reads_states.clone()),
        ("VerifyBackup", latest.clone(), reads_states.clone()),
        ("GetBackupReadiness", archived.key, reads_states),
        ("ListBackupReadiness", namespace.clone(), needs(GARDENER, "shootstates", "list")),
        ("RestoreBackup", merged(latest, &json!({"dryRun": true})), needs(GARDENER, "shootstates", "create")),
        ("ListWorkerStates", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("GetWorkerState", shoot.key.clone(), needs(GARDENER, "shoots", "list")),
        ("WatchWorkerStates", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("ListShoots", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("WatchShoots", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("GetShoot", shoot.key.clone(), needs(GARDENER, "shoots", "get")),
        ("DescribeShoot", shoot.key.clone(), needs(GARDENER, "shoots", "get")),
        ("GetSummary", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("GetForecast", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("PreviewForecast", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("ListProblems", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("ListPools", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("ExportPools", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("GetFleetMetrics", namespace.clone(), needs(GARDENER, "shoots", "list")),
        ("GetShootTimeline", shoot.key.clone(), needs(GARDENER, "shoots", "get")),
        ("GetClusterTimeline", cluster.clone(), needs(KKP, "clusters", "get")),
        ("GetClusterBackupReadiness", cluster.clone(), needs(KKP, "clusters", "get")),
        ("CreateRollout", planned, needs(ESPALIER, "rollouts", "create")),
        ("ListRollouts", json!({}), needs(ESPALIER, "rollouts", "list")),
        ("GetRollout", rollout("read").await, needs(ESPALIER, "rollouts", "get")),
        ("PauseRollout", rollout("paused").await, needs(ESPALIER, "rollouts", "patch")),
        ("ResumeRollout", rollout("resumed").await, needs(ESPALIER, "rollouts", "patch")),
        ("CancelRollout", rollout("cancelled").await, needs(ESPALIER, "rollouts", "patch")),
        ("DescribeSeed", json!({"name": described.name}), needs(GARDENER, "seeds", "get")),
        ("ListSeeds", json!({}), needs(GARDENER, "seeds", "list")),
        ("WatchSeeds", json!({}), needs(GARDENER, "seeds", "list")),
        ("ListShadowWrites", json!({}), needs(GARDENER, "shoots/status", "update")),
        ("WatchClusters", json!({}), needs(KKP, "clusters", "list")),
        ("DescribeCluster", cluster.clone(), needs(KKP, "clusters", "get")),
        ("ListClusters", json!({}), needs(KKP, "clusters", "list")),
        ("GetCluster", cluster.clone(), needs(KKP, "clusters", "get")),
        ("PatchClusterStatus", patch(&cluster, json!({"phase": "Running"})), needs(KKP, "clusters/status", "patch")),
        ("ReportClusterReconcile", report, needs(KKP, "clusters/status", "patch")),
        ("ListKubermaticSeeds", namespace.clone(), needs(KKP, "seeds", "list")),
        ("GetKubermaticSeed", seed.clone(), needs(KKP, "seeds", "get")),
        ("PatchKubermaticSeedStatus", patch(&seed, json!({"clusters": 1})), needs(KKP, "seeds/status", "patch")),
        ("ListKubermaticConfigurations", namespace, needs(KKP, "kubermaticconfigurations", "list")),
        ("GetKubermaticConfiguration", configuration.clone(), needs(KKP, "kubermaticconfigurations", "get")),
        (
            "PatchKubermaticConfigurationStatus",
            patch(&configuration, json!({"kubermaticEdition": "CE"})),
            needs(KKP, "kubermaticconfigurations/status", "patch"),
        ),
        ("ListResourceQuotas", json!({}), needs(KKP, "resourcequotas", "list")),
        ("GetResourceQuota", quota.clone(), needs(KKP, "resourcequotas", "get")),
        (
            "PatchResourceQuotaStatus",
            patch(&quota, json!({"localUsage": {"cpu": "1"}})),
            needs(KKP, "resourcequotas/status", "patch"),
        ),
    ]
}

/// Gives the answer. A Shoot that has no control plane cannot change its seed, so those calls get as far as hearing that.
async fn is_admitted(api: &Api, rpc: &str, request: Value) -> Option<Value> {
    let reason = match rpc {
        "MoveShoot" => "MigrationImpossible",
        "RecoverShoot" => "RecoveryImpossible",
        _ => return Some(api.ok(rpc, request).await),
    };
    api.fails(rpc, request, Code::FailedPrecondition, reason).await;
    None
}

/// Without a namespace, these lists admit a caller who has no right at all.
async fn filtered_lists_show_nothing(nobody: &Api, namespace: &str) {
    for rpc in descriptors().services().flat_map(|service| service.methods().collect::<Vec<_>>()) {
        let options = serde_json::to_value(rpc.options()).unwrap();
        if options["[espalier.v1.permission]"]["scope"] == "SCOPE_FILTERED" {
            let answer = if rpc.output().name() == "Text" {
                nobody.text(rpc.name(), json!({})).await
            } else {
                nobody.ok(rpc.name(), json!({})).await.to_string()
            };
            assert!(!answer.contains(namespace), "{}: {answer}", rpc.name());
        }
    }
}

#[tokio::test]
async fn every_rpc_needs_a_token_and_its_right() {
    let fleet = Fleet::new().await;
    let key = AgeKey::new();
    let rpcs = every_rpc(&fleet, &key).await;
    let earlier = fleet.proxy.all_writes();
    let defined: BTreeSet<String> = descriptors()
        .services()
        .flat_map(|service| service.methods().map(|rpc| rpc.name().to_owned()).collect::<Vec<_>>())
        .collect();
    assert_eq!(
        rpcs.iter().map(|(rpc, ..)| (*rpc).to_owned()).collect::<BTreeSet<_>>(),
        defined,
        "add the new RPC to every_rpc"
    );

    let nobody = fleet.user("nobody", "", json!([])).await;
    let server = fleet.serve_with(&key, &[]).await;
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (rpc, request, right) in &rpcs {
            for token in [None, Some("not-a-token")] {
                api.with_token(token).fails(rpc, request.clone(), Code::Unauthenticated, "").await;
            }
            if right.is_some() {
                api.with_token(Some(&nobody)).fails(rpc, request.clone(), Code::PermissionDenied, "").await;
            }
        }
    }
    assert_eq!(fleet.proxy.all_writes(), earlier);
    filtered_lists_show_nothing(&server.api(Protocol::Rest).with_token(Some(&nobody)), &fleet.namespace).await;

    for (rpc, request, right) in rpcs {
        let token = fleet.user(&rpc.to_lowercase(), "", right.into_iter().collect()).await;
        for protocol in PROTOCOLS {
            is_admitted(&server.api(protocol).with_token(Some(&token)), rpc, request.clone()).await;
        }
        assert!(!server.process.output().contains(&token));
    }
}

#[tokio::test]
async fn read_only_refuses_every_write_but_not_its_dry_run() {
    let fleet = Fleet::new().await;
    let key = AgeKey::new();
    let rpcs = every_rpc(&fleet, &key).await;
    let earlier = fleet.proxy.all_writes();
    let server = fleet
        .serve_with(&key, &["--read-only", "--controllers", "mcm,shoot-state,worker-state,cluster-status,garden"])
        .await;
    let api = server.api(Protocol::Rest);
    for (rpc, request, _) in rpcs {
        if ["Get", "List", "Watch", "Describe", "Compute", "Preview", "Resolve", "Diff", "Verify", "Export"]
            .iter()
            .any(|verb| rpc.starts_with(verb))
        {
            api.ok(rpc, request).await;
        } else {
            api.fails(rpc, merged(request.clone(), &json!({"dryRun": false})), Code::FailedPrecondition, "ReadOnly")
                .await;
            let answer = is_admitted(&api, rpc, merged(request, &json!({"dryRun": true}))).await;
            assert!(
                answer.is_none_or(|answer| answer["changed"] == true)
                    || rpc == "CreateKubeconfig"
                    || rpc.ends_with("Rollout"),
                "{rpc}"
            );
        }
    }
    assert!(!server.process.output().contains("controller started"));
    assert_eq!(fleet.proxy.all_writes(), earlier);
}

#[tokio::test]
async fn a_project_member_sees_their_share_and_neither_scales_nor_backs_up() {
    let (fleet, other) = (Fleet::new().await, Fleet::new().await);
    let (own, foreign) = (fleet.shoot("own", json!({})).await, other.shoot("foreign", json!({})).await);
    for shoot in [&own, &foreign] {
        shoot.worker(json!({})).await;
        shoot.mcm(1).await;
    }
    // More than Gardener gives a member, but only in the project.
    let rights = json!([rule(GARDENER, "shoots", "*"), rule(GARDENER, "shoots/status", "*"), rule("", "secrets", "*")]);
    let (member, nobody) =
        (fleet.user("member", &fleet.namespace, rights).await, fleet.user("nobody", "", json!([])).await);
    let server = fleet.serve(&["--seed", &other.id]).await;

    for api in PROTOCOLS.map(|protocol| server.api(protocol).with_token(Some(&member))) {
        api.ok("GetMcmReplicas", own.key.clone()).await;
        assert_includes(
            &api.ok("ListWorkerStates", json!({})).await,
            &json!({"workerStates": [{"shoot": "own"}], "totalSize": 1}),
        );
        for (rpc, request) in [
            ("ScaleMcmToZero", own.key.clone()),
            ("CreateBackup", own.key.clone()),
            ("CreateBackup", own.with(&json!({"dryRun": true}))),
            ("GetMcmReplicas", foreign.key.clone()),
            ("GetWorkerState", foreign.with(&json!({"name": "none"}))),
            ("ListWorkerStates", json!({"namespace": other.namespace})),
        ] {
            api.fails(rpc, request, Code::PermissionDenied, "").await;
        }
        for list in ["ListWorkerStates", "ListKubermaticSeeds", "ListKubermaticConfigurations"] {
            assert_eq!(api.with_token(Some(&nobody)).ok(list, json!({})).await["totalSize"], 0);
        }
    }
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);
}

#[tokio::test]
async fn a_right_reaches_no_further_than_it_would_with_kubectl() {
    let fleet = Fleet::new().await;
    let (named, unnamed) = (fleet.shoot("named", json!({})).await, fleet.shoot("unnamed", json!({})).await);
    named.worker(json!({})).await;
    let one_shoot = merged(rule(GARDENER, "shoots", "get"), &json!({"resourceNames": ["named"]}));
    let reader = fleet.user("reader", &fleet.namespace, json!([one_shoot])).await;
    let creator = fleet.user("creator", &fleet.namespace, json!([rule(GARDENER, "shootstates", "create")])).await;
    let patcher = fleet.user("patcher", &fleet.namespace, json!([rule(GARDENER, "shootstates", "patch")])).await;
    let server = fleet.serve(&[]).await;
    let [reader, creator, patcher] =
        [reader, creator, patcher].map(|token| server.api(Protocol::Rest).with_token(Some(&token)));

    reader.ok("GetWorkerState", named.key.clone()).await;
    assert_eq!(reader.ok("ListWorkerStates", json!({"shoot": "named"})).await["totalSize"], 1);
    reader.fails("GetMcmReplicas", unnamed.key.clone(), Code::PermissionDenied, "").await;

    patcher.fails("CreateBackup", named.key.clone(), Code::PermissionDenied, "").await;
    creator.ok("CreateBackup", named.key.clone()).await;
    creator.fails("CreateBackup", named.with(&json!({"merge": true})), Code::PermissionDenied, "").await;
    named.secret("ca", "key").await;
    creator.fails("CreateBackup", named.key.clone(), Code::PermissionDenied, "").await;
    assert_eq!(patcher.ok("CreateBackup", named.key.clone()).await["changed"], true);
}

#[tokio::test]
async fn a_review_that_fails_grants_nothing_and_is_not_remembered() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    for review in ["tokenreviews", "subjectaccessreviews"] {
        let fault = fleet.proxy.fail(review, 500);
        api.fails("ListClusters", json!({}), Code::Unavailable, "").await;
        fault.lift();
    }
    api.ok("ListClusters", json!({})).await;
}
