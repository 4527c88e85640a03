//! The replica rule and scaling to zero, through REST and gRPC.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tonic::Code;

use crate::support::{Fleet, PROTOCOLS, Protocol, assert_includes, operation};

pub const MELTDOWN: &str = "dependency-watchdog.gardener.cloud/meltdown-protection-active";

#[tokio::test]
async fn what_if_gives_gardeners_answers() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for line in include_str!("../vectors/mcm-replicas.jsonl").lines() {
            let case: Value = serde_json::from_str(line).unwrap();
            let answer = api.ok("ComputeMcmReplicas", case["input"].clone()).await;
            assert_eq!(answer["replicas"], case["expected"]["replicas"], "{}", case["name"]);
            assert!(answer["rule"] != "MCM_RULE_UNSPECIFIED" && answer["explanation"] != "", "{answer}");
        }
    }
}

#[tokio::test]
async fn what_if_respects_meltdown_protection_and_workerless_shoots() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    let protected = json!({"metadata": {"annotations": {MELTDOWN: ""}}, "spec": {"replicas": 0}});
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (workers, sleep, r#type, replicas, rule) in [
            (json!([{}]), false, "Reconcile", 0, "MCM_RULE_MELTDOWN_PROTECTION"),
            (json!([{}]), true, "Reconcile", 1, "MCM_RULE_MACHINES_EXIST"),
            (json!([{}]), false, "Create", 1, "MCM_RULE_MACHINES_EXIST"),
            (json!([]), false, "Reconcile", 0, "MCM_RULE_WORKERLESS"),
        ] {
            let shoot = json!({
                "spec": {"provider": {"workers": workers}, "hibernation": {"enabled": sleep}},
                "status": {"lastOperation": operation(r#type, "Processing")},
            });
            let request =
                json!({"shoot": shoot, "machineDeployments": [{"status": {"replicas": 3}}], "deployment": protected});
            let facts = json!({"machines": 3, "meltdownProtected": true, "lastOperationType": r#type});
            assert_includes(
                &api.ok("ComputeMcmReplicas", request).await,
                &json!({"replicas": replicas, "rule": rule, "facts": facts}),
            );
        }
    }
}

#[tokio::test]
async fn what_if_names_the_bad_field() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    let shoot = json!({"spec": {}});
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        for (request, field) in [
            (json!({}), "shoot"),
            (json!({"shoot": {}}), "shoot"),
            (json!({"shoot": {"kind": "Seed", "spec": {}}}), "shoot.kind"),
            (json!({"shoot": {"spec": {"hibernation": {"enabled": "yes"}}}}), "shoot.spec.hibernation.enabled"),
            (
                json!({"shoot": shoot, "machineDeployments": [{}, {"status": {"replicas": 1.5}}]}),
                "machineDeployments[1].status.replicas",
            ),
            (json!({"shoot": shoot, "deployment": {"spec": {"replicas": 1e30}}}), "deployment.spec.replicas"),
        ] {
            api.fails("ComputeMcmReplicas", request, Code::InvalidArgument, field).await;
        }
    }
}

#[tokio::test]
async fn a_live_shoot_is_explained_and_scaled_to_zero() {
    for protocol in PROTOCOLS {
        let fleet = Fleet::new().await;
        let shoot = fleet.shoot("a", json!({})).await;
        let unscheduled = fleet.shoot("b", json!({"spec": {"seedName": null}, "status": {"seedName": null}})).await;
        shoot.machine_deployment("pool", 2, 2).await;
        let server = fleet.serve(&[]).await;
        let api = server.api(protocol);
        let expected =
            json!({"replicas": 1, "rule": "MCM_RULE_MACHINES_EXIST", "currentReplicas": null, "seed": fleet.id});
        assert_includes(&api.ok("GetMcmReplicas", shoot.key.clone()).await, &expected);
        api.fails("ScaleMcmToZero", shoot.key.clone(), Code::NotFound, "").await;
        api.fails("GetMcmReplicas", shoot.with(&json!({"name": "none"})), Code::NotFound, "").await;
        api.fails("GetMcmReplicas", unscheduled.key, Code::FailedPrecondition, "NoControlPlane").await;

        let mcm = shoot.mcm(1).await;
        let written =
            json!({"changed": true, "writes": [{"verb": "patch", "kind": "Deployment", "subresource": "scale"}]});
        assert_includes(&api.ok("ScaleMcmToZero", shoot.with(&json!({"dryRun": true}))).await, &written);
        assert_eq!(fleet.proxy.writes(), [""; 0]);

        assert_includes(&api.ok("ScaleMcmToZero", shoot.key.clone()).await, &written);
        assert_eq!(mcm.get().await["spec"]["replicas"], 0);
        assert_includes(
            &api.ok("GetMcmReplicas", shoot.key.clone()).await,
            &json!({"replicas": 1, "currentReplicas": 0}),
        );
        assert_includes(&api.ok("ScaleMcmToZero", shoot.key.clone()).await, &json!({"changed": false, "writes": []}));
        assert_eq!(fleet.proxy.writes(), [format!("PATCH {}/scale", mcm.path())]);
    }
}

#[tokio::test]
async fn nobody_scales_on_a_gardenlets_seed_until_it_is_handed_over() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let mcm = shoot.mcm(2).await;
    let lease = fleet.gardenlet_lease(Timestamp::now()).await;
    let server = fleet.serve(&["--controllers", "mcm"]).await;
    let renewed =
        |offset: i64| json!({"renewTime": format!("{:.6}", Timestamp::now() + SignedDuration::from_hours(offset))});
    let handed_over = |jobs: &str| json!({"annotations": {"espalier.dev/hand-over": jobs}});

    for (spec, metadata, cause) in [
        (renewed(0), handed_over(""), "a gardenlet owns seed"),
        (renewed(1), handed_over("mcm"), "still renews its Lease"),
        (renewed(-48), handed_over("shoot-state"), "a gardenlet owns seed"),
    ] {
        lease.patch(json!({"spec": spec, "metadata": metadata})).await;
        for protocol in PROTOCOLS {
            let refusal = server
                .api(protocol)
                .fails("ScaleMcmToZero", shoot.key.clone(), Code::FailedPrecondition, "OwnedByGardenlet")
                .await;
            assert!(refusal.contains(cause), "{refusal}");
        }
        server.concludes("mcm", "a", cause).await;
    }
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);

    lease.patch(json!({"metadata": handed_over("mcm")})).await;
    mcm.becomes(json!({"spec": {"replicas": 1}})).await;
    assert_eq!(server.api(Protocol::Rest).ok("ScaleMcmToZero", shoot.key.clone()).await["changed"], true);
}
