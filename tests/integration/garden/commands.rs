//! Hibernate, wake, maintain and retry, by REST and gRPC.

use serde_json::{Value, json};
use tonic::Code;

use super::{OPERATION, annotated, held_by};
use crate::support::{Fleet, Garden, PROTOCOLS, Protocol, ago, assert_includes, merged, operation};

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
