//! Hibernate, wake, maintain and retry, by REST and gRPC.

use serde_json::{Value, json};
use tonic::Code;

use super::{OPERATION, annotated, held_by};
use crate::support::{Fleet, Garden, PROTOCOLS, Process, Protocol, ago, assert_includes, condition, merged, operation};

fn right(verb: &str) -> Value {
    json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shoots"], "verbs": [verb]}])
}

#[tokio::test]
async fn each_command_is_one_write_that_needs_no_hand_over() {
    let garden = Garden::new().await;
    garden.manager_lease("garden", ago(0)).await;
    let member = garden.user("member", &garden.namespace, right("patch")).await;
    let server = Fleet::serve(&garden, &[]).await;
    for (protocol, name) in PROTOCOLS.into_iter().zip(["a", "b"]) {
        let api = server.api(protocol).with_token(Some(&member));
        let shoot = garden.shoot(name, json!({})).await;
        let key = json!({"namespace": garden.namespace, "name": name});
        let asleep = |enabled| json!({"spec": {"hibernation": {"enabled": enabled}}});
        for (rpc, effect) in [
            ("HibernateShoot", asleep(true)),
            ("WakeShoot", asleep(false)),
            ("MaintainShoot", annotated(OPERATION, "maintain")),
        ] {
            let changed = json!({"changed": true, "writes": [{"verb": "patch", "kind": "Shoot", "name": name}]});
            assert_includes(&api.ok(rpc, merged(key.clone(), &json!({"dryRun": true}))).await, &changed);
            assert_includes(&api.ok(rpc, key.clone()).await, &changed);
            assert_includes(&shoot.get().await, &effect);
            assert_eq!(api.ok(rpc, key.clone()).await["changed"], false);
        }
        api.fails("RetryShoot", key.clone(), Code::FailedPrecondition, "ShootNotFailed").await;
        shoot.set_status(json!({"lastOperation": operation("Reconcile", "Failed")})).await;
        api.fails("RetryShoot", key.clone(), Code::FailedPrecondition, "OperationPending").await;
        shoot.annotate(OPERATION, Value::Null).await;
        assert_eq!(api.ok("RetryShoot", key.clone()).await["changed"], true);
        assert_eq!(garden.writes_to(&shoot).len(), 4);

        shoot.patch(held_by(&["example.com/gardenlet"])).await;
        shoot.confirm_and_delete().await;
        api.fails("HibernateShoot", key.clone(), Code::FailedPrecondition, "ShootDeleting").await;
        api.fails("WakeShoot", merged(key, &json!({"name": "none"})), Code::NotFound, "").await;
    }
    assert!(!server.process.output().contains(&member));
}

#[tokio::test]
async fn the_garden_sees_the_caller_and_not_espalier() {
    let garden = Garden::new().await;
    let shoot = garden.shoot("a", json!({})).await;
    let member = garden.user("member", &garden.namespace, right("patch")).await;
    let api_server = Fleet::serve(&garden, &[]).await;
    let api = api_server.api(Protocol::Rest).with_token(Some(&member));

    // The right goes after Espalier's own check, so only the garden can refuse.
    let patch = garden.proxy.hold("PATCH");
    let revoke = async {
        patch.reached().await;
        garden
            .kube
            .object("rbac.authorization.k8s.io/v1", "RoleBinding", &garden.namespace, &format!("{}-member", garden.id))
            .delete()
            .await;
        garden.wait_for_right("member", &garden.namespace, &right("patch")[0], false).await;
        patch.lift();
    };
    let call =
        api.fails("HibernateShoot", json!({"namespace": garden.namespace, "name": "a"}), Code::PermissionDenied, "");
    let (message, ()) = tokio::join!(call, revoke);
    assert!(message.contains(":member\" cannot patch"), "{message}");
    assert_ne!(shoot.get().await["spec"]["hibernation"]["enabled"], true);
}

#[tokio::test]
async fn a_confirmed_plan_that_has_changed_is_refused_at_the_request_and_by_the_controller() {
    let garden = Garden::new().await;
    let shoot = garden.shoot("a", json!({})).await;
    let key = json!({"namespace": garden.namespace, "name": "a"});
    let api_server = Fleet::serve(&garden, &[]).await;
    let api = api_server.api(Protocol::Rest);
    let confirmed = async || {
        let preview = api.ok("GetMaintenancePreview", key.clone()).await;
        assert!(preview["tasks"].to_string().contains("restart"));
        merged(key.clone(), &json!({"planId": preview["planId"]}))
    };
    let offer = async |newest: &str| {
        let versions = json!([{"version": "1.27.4"}, {"version": newest}]);
        garden.profile.patch(json!({"spec": {"kubernetes": {"versions": versions}}})).await;
    };

    let request = confirmed().await;
    offer("1.27.20").await;
    api.fails("MaintainShoot", request, Code::FailedPrecondition, "PlanChanged").await;
    assert!(garden.writes_to(&shoot).is_empty());

    api.ok("MaintainShoot", confirmed().await).await;
    offer("1.27.21").await;
    let _controller = garden.serve("shoot-maintenance").await;
    let report = shoot.becomes(json!({"status": {"lastMaintenance": {"state": "Failed"}}})).await;
    assert!(report["status"]["lastMaintenance"]["failureReason"].to_string().contains("has changed"));
    assert_includes(
        &shoot.becomes(annotated(OPERATION, Value::Null)).await,
        &json!({"spec": {"kubernetes": {"version": "1.27.4"}}}),
    );

    api.ok("MaintainShoot", confirmed().await).await;
    let maintained = shoot.becomes(json!({"spec": {"kubernetes": {"version": "1.27.21"}}})).await;
    assert_includes(&maintained, &annotated("espalier.dev/confirmed-plan", Value::Null));
    // A confirmation whose request was taken back binds no later request.
    shoot.annotate("espalier.dev/confirmed-plan", "left-over").await;
    shoot.becomes(annotated("espalier.dev/confirmed-plan", Value::Null)).await;
}

#[tokio::test]
async fn waiting_follows_the_operation_that_maintenance_has_caused_and_says_why_it_failed() {
    let garden = Garden::new().await;
    let shoot = garden.shoot("a", json!({"status": {"observedGeneration": 1}})).await;
    let versions = json!([{"version": "1.27.4"}, {"version": "1.27.20"}]);
    garden.profile.patch(json!({"spec": {"kubernetes": {"versions": versions}}})).await;
    let server = garden.serve("shoot-maintenance").await;
    let waiting = Process::spawn(&mut server.command(&["maintain", "a", "-n", &garden.namespace, "--wait"]));
    let generation =
        shoot.becomes(json!({"status": {"lastMaintenance": {"state": "Succeeded"}}})).await["metadata"]["generation"]
            .take();

    shoot
        .set_status(json!({"observedGeneration": generation, "lastOperation": operation("Reconcile", "Processing")}))
        .await;
    waiting.line_with(&["Reconcile Processing"]).await;
    let errors = json!([{"description": "the image does not boot"}]);
    shoot.set_status(json!({"lastOperation": operation("Reconcile", "Failed"), "lastErrors": errors})).await;
    assert!(
        waiting.failure().await.contains("the maintenance has failed: Reconcile has failed: the image does not boot")
    );
}

#[tokio::test]
async fn a_hibernation_that_the_garden_would_refuse_is_promised_nowhere() {
    let garden = Garden::new().await;
    let schedules = json!({"hibernation": {"schedules": [{"start": "0 20 * * *", "end": "0 20 29 2 *"}]}});
    let constraints = json!({"constraints": [condition("HibernationPossible", "False")]});
    garden.shoot("a", json!({"spec": schedules, "status": constraints})).await;
    let key = json!({"namespace": garden.namespace, "name": "a"});
    let server = Fleet::serve(&garden, &[]).await;
    let api = server.api(Protocol::Rest);
    let dry_run = merged(key.clone(), &json!({"dryRun": true}));
    let refusal = api.fails("HibernateShoot", dry_run, Code::FailedPrecondition, "RejectedByCluster").await;
    assert_eq!(api.ok("GetHibernationPreview", key.clone()).await["refusal"], refusal);
    let forecast = api.ok("GetForecast", merged(key, &json!({"kinds": "HIBERNATE"}))).await;
    assert!(forecast["totalSize"] == 0 && forecast["gaps"].to_string().contains("HibernationPossible"), "{forecast:#}");
}
