//! The three reference controllers, and controllers `controllerdeployment` and `exposureclass`.

use serde_json::json;

use super::held_by;
use crate::support::{
    Garden,
    naming::{KINDS, PROTECTION, create_deployment, create_target, hold_as_gardenlet, protection_becomes, resources},
};

const ALL: &str = "shoot-reference,seed-reference,controllerdeployment-reference";

#[tokio::test]
async fn what_shoots_name_is_held_until_the_last_of_them_is_deleted() {
    let garden = Garden::new().await;
    let mut targets = Vec::new();
    for kind in KINDS {
        targets.push(create_target(&garden, kind, &garden.namespace, "shared").await);
    }
    let [secret, config_map, identity] = &targets[..] else { unreachable!() };
    let first = garden.shoot("first", json!({"spec": {"resources": resources(&KINDS, "shared")}})).await;
    hold_as_gardenlet(&first, true).await;
    let second = garden.shoot("second", json!({"spec": {"resources": resources(&["Secret"], "shared")}})).await;
    let plain = garden.shoot("plain", json!({})).await;
    let server = garden.serve("shoot-reference").await;
    for object in [&first, &second, secret, config_map, identity] {
        protection_becomes(object, true).await;
    }
    secret.patch(held_by(&[])).await;
    protection_becomes(secret, true).await;

    drop(server);
    let writes = garden.proxy.writes().len();
    let server = garden.serve("shoot-reference").await;
    server.concludes("shoot-reference", "first", "protected").await;
    server.concludes("shoot-reference", "shared", "protected").await;
    assert_eq!(garden.proxy.writes()[writes..], [""; 0]);

    // The gardenlet still reads them while it deletes the Shoot.
    first.confirm_and_delete().await;
    config_map.delete().await;
    assert!(config_map.event("ResourceReferenced").await.contains(&format!("Shoot {}/first", garden.namespace)));
    hold_as_gardenlet(&first, false).await;
    first.disappears().await;
    config_map.disappears().await;
    identity.becomes(held_by(&[])).await;
    secret.becomes(held_by(&[PROTECTION])).await;

    second.patch(json!({"spec": {"resources": null}})).await;
    secret.becomes(held_by(&[])).await;
    second.becomes(held_by(&[])).await;
    assert_eq!(garden.writes_to(&plain), [""; 0]);
}

#[tokio::test]
async fn a_leftover_finalizer_is_released_but_only_on_a_live_read() {
    let garden = Garden::new().await;
    let (leftover, unseen) = (garden.local("Secret", "leftover"), garden.local("Secret", "unseen"));
    let leftover = leftover.create(held_by(&[PROTECTION, "example.com/own"])).await;
    let stall = garden.proxy.stall_watch("shoots");
    let outage = garden.proxy.fail(&format!("/namespaces/{}/shoots?", garden.namespace), 500);
    let server = garden.serve("shoot-reference").await;
    stall.reached().await;
    server.concludes("shoot-reference", "leftover", "cannot list shoots").await;
    assert_eq!(garden.writes_to(&leftover), [""; 0]);
    outage.lift();
    leftover.becomes(held_by(&["example.com/own"])).await;

    let unseen = unseen.create(json!({})).await;
    garden.shoot("a", json!({"spec": {"resources": resources(&["Secret"], "unseen")}})).await;
    unseen.patch(held_by(&[PROTECTION])).await;
    server.concludes("shoot-reference", "unseen", "protected").await;
    assert_eq!(garden.writes_to(&unseen), [""; 0]);
}

#[tokio::test]
async fn a_secret_in_garden_is_held_while_an_object_of_any_kind_names_it() {
    let garden = Garden::new().await;
    let name = format!("{}-values", garden.id);
    let named = resources(&["Secret"], &name);
    let server = garden.serve(&format!("{ALL},controllerdeployment")).await;
    let deployment = create_deployment(&garden, json!({"resources": named})).await;
    assert!(deployment.event("ReferenceMissing").await.contains(&format!("Secret garden/{name}")));
    let secret = create_target(&garden, "Secret", "garden", &name).await;
    let namesake = create_target(&garden, "ConfigMap", "garden", &name).await;
    garden.seed.patch(json!({"spec": {"resources": named}})).await;
    for object in [&secret, &deployment, &garden.seed] {
        protection_becomes(object, true).await;
    }

    let spec = json!({"deployment": {"deploymentRefs": [{"name": garden.id}]}});
    let registration = garden.global("ControllerRegistration", "-unused").create(json!({"spec": spec})).await;
    server.concludes("controllerdeployment", &garden.id, "protected").await;
    deployment.delete().await;
    server.concludes("controllerdeployment", &garden.id, "need it: ControllerRegistration").await;
    deployment.becomes(held_by(&["core.gardener.cloud/controllerdeployment"])).await;
    registration.delete().await;
    deployment.disappears().await;
    assert_eq!(garden.writes_to(&namesake), [""; 0]);

    secret.delete().await;
    assert!(secret.event("ResourceReferenced").await.ends_with(&format!("need it: Seed {}", garden.id)));
    garden.seed.patch(json!({"spec": {"resources": null}})).await;
    secret.disappears().await;
    protection_becomes(&garden.seed, false).await;
}

#[tokio::test]
async fn an_exposure_class_stays_while_a_shoot_names_it() {
    let garden = Garden::new().await;
    let class = garden.global("ExposureClass", "").create(json!({"handler": "private"})).await;
    let shoot = garden.shoot("a", json!({"spec": {"exposureClassName": class.name}})).await;
    garden.shoot("other", json!({})).await;
    let _server = garden.serve("exposureclass").await;
    class.becomes(held_by(&["gardener"])).await;
    class.delete().await;
    assert!(class.event("ResourceReferenced").await.ends_with(&format!("it: Shoot {}/a", garden.namespace)));
    shoot.confirm_and_delete().await;
    class.disappears().await;
}
