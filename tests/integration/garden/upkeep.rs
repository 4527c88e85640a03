//! The controllers that keep an object in step with others, and the refusals that maintenance meets.

use serde_json::{Value, json};

use super::{OPERATION, annotated, held_by};
use crate::support::{CORE, Garden, Object, Protocol, ago, assert_includes, condition, eventually};

const STATE_FINALIZER: &str = "core.gardener.cloud/shootstate";

fn ready_for_migration(status: &str, reason: &str) -> Value {
    json!({"status": {"constraints": [{"type": "ReadyForMigration", "status": status, "reason": reason}]}})
}

async fn has_conditions(shoot: &Object, expected: &[(&str, &str)]) {
    eventually(async || {
        let conditions = shoot.get().await["status"]["conditions"].take();
        let found: Vec<_> =
            conditions.as_array().into_iter().flatten().map(|it| (&it["type"], &it["status"])).collect();
        (json!(found) == json!(expected)).then_some(()).ok_or(format!("{expected:?}, not {found:?}"))
    })
    .await;
}

#[tokio::test]
async fn a_move_waits_for_its_destination_and_keeps_its_state_until_it_is_restored() {
    let garden = Garden::new().await;
    let next = garden.destination().await;
    garden.report_as_gardenlet(&garden.seed).await;
    let shoot = garden.shoot("a", json!({})).await;
    let agent = json!({"id": "espalier", "name": "espalier", "version": "v1.149.3+espalier-0.1.0"});
    let espaliers = garden.shoot("own", json!({"status": {"gardener": agent}})).await;
    let state = garden.local("ShootState", "a").create(json!({"spec": {}})).await;
    let server = garden.serve("shoot-migration,shootstate-finalizer").await;
    server.concludes("shootstate-finalizer", "a", "no finalizer is needed").await;

    garden.send(&shoot, &next).await;
    garden.send(&espaliers, &next).await;
    shoot.becomes(ready_for_migration("False", "DestinationSeedUnready")).await;
    garden.report_as_gardenlet(&next).await;
    shoot.becomes(ready_for_migration("True", "DestinationSeedReady")).await;
    server.concludes("shoot-migration", "own", "controller shoot judges").await;
    assert_eq!(garden.writes_to(&espaliers), [""; 0]);

    garden.report_operation(&shoot, "Migrate", "Processing", Some(&garden.seed)).await;
    state.becomes(held_by(&[STATE_FINALIZER])).await;
    state.confirm_and_delete().await;
    next.set_status(json!({"conditions": [condition("GardenletReady", "Unknown")]})).await;
    drop(server);
    let writes = garden.proxy.writes();
    let server = garden.serve("shoot-migration,shootstate-finalizer").await;
    server.concludes("shoot-migration", "a", "under way").await;
    server.concludes("shootstate-finalizer", "a", "protected").await;
    assert_eq!(garden.proxy.writes(), writes);

    garden.report_operation(&shoot, "Restore", "Error", Some(&next)).await;
    server.concludes("shoot-migration", "a", "needs no permission").await;
    assert_eq!(shoot.get().await["status"]["constraints"][0], Value::Null);
    let outage = garden.proxy.fail(&format!("GET {}", shoot.path()), 500);
    garden.report_operation(&shoot, "Restore", "Succeeded", Some(&next)).await;
    server.concludes("shootstate-finalizer", "a", "cannot get Shoot").await;
    assert!(state.is_deleting().await);
    outage.lift();
    state.disappears().await;

    let orphan = garden.local("ShootState", "gone").create(held_by(&[STATE_FINALIZER])).await;
    orphan.confirm_and_delete().await;
    orphan.disappears().await;
}

/// Scenario: a version expires, and the Shoots of a namespaced profile never leave it.
#[tokio::test]
async fn a_parents_expiry_reaches_the_shoots_of_each_profile_that_has_not_postponed_it() {
    const CONTROLLERS: &str = "namespacedcloudprofile,shoot-maintenance";
    let garden = Garden::new().await;
    garden.profile.patch(json!({"spec": {"providerConfig": {"deep": [{"n": 1}]}}})).await;
    let plain = garden.extend_profile("plain", json!({})).await;
    let later = json!({"kubernetes": {"versions": [{"version": "1.27.4", "expirationDate": ago(-100_000)}]}});
    let postponing = garden.extend_profile("postponing", later).await;
    let server = garden.serve(CONTROLLERS).await;
    let merged =
        plain.becomes(json!({"metadata": {"finalizers": ["gardener"]}, "status": {"observedGeneration": 1}})).await;
    assert_includes(&merged["status"]["cloudProfileSpec"], &garden.profile.get().await["spec"]);
    postponing.gets("/status/observedGeneration").await;
    let shoot = garden.shoot_with_profile("a", "plain").await;
    garden.shoot_with_profile("b", "postponing").await;

    // No cache holds this field.
    garden.profile.patch(json!({"spec": {"providerConfig": {"more": 2}}})).await;
    plain.gets("/status/cloudProfileSpec/providerConfig/more").await;
    garden.expire("/kubernetes/versions", "1.27.4").await;
    plain.gets("/status/cloudProfileSpec/kubernetes/versions/2/expirationDate").await;
    let api = server.api(Protocol::Rest);
    for (name, version) in [("a", "1.27.6"), ("b", "1.27.4")] {
        let preview = api.ok("GetMaintenancePreview", json!({"namespace": garden.namespace, "name": name})).await;
        assert_eq!(preview["kubernetesVersion"], version);
    }
    server.concludes("namespacedcloudprofile", "postponing", "is current").await;
    drop(server);
    let writes = garden.writes_to(&plain);
    let server = garden.serve(CONTROLLERS).await;
    server.concludes("namespacedcloudprofile", "plain", "is current").await;
    assert_eq!(garden.writes_to(&plain), writes);

    plain.delete().await;
    assert!(plain.event("ResourceReferenced").await.contains("Shoot"));
    shoot.annotate(OPERATION, "maintain").await;
    shoot.becomes(json!({"spec": {"kubernetes": {"version": "1.27.6"}}})).await;
    shoot.confirm_and_delete().await;
    plain.disappears().await;
}

#[tokio::test]
async fn a_shoot_shows_its_seeds_conditions_and_a_projects_quota_makes_room_once() {
    let garden = Garden::new().await;
    let managed_seed = garden.managed_seed().await;
    let host = garden.kube.object(CORE, "Shoot", "garden", &garden.id);
    let conditions = [condition("APIServerAvailable", "True"), condition("ExtensionsReady", "False")];
    host.set_status(json!({"conditions": conditions})).await;
    garden.seed.set_status(json!({"conditions": [condition("GardenletReady", "False")]})).await;
    let former = garden.shoot("former", json!({"status": {"conditions": conditions}})).await;
    let limits = json!({"spec": {"hard": {"count/shoots.core.gardener.cloud": "500", "count/secrets": "1000"}}});
    let quota = garden.local("ResourceQuota", "a").create(limits.clone()).await;
    let elsewhere = garden.kube.object("v1", "Namespace", "", &format!("{}-other", garden.id)).create(json!({})).await;
    let foreign = garden.kube.object("v1", "ResourceQuota", &elsewhere.name, "foreign").create(limits).await;
    let server = garden.serve("shoot-conditions,project-resourcequota").await;

    has_conditions(&former, &[("APIServerAvailable", "True")]).await;
    has_conditions(&host, &[("APIServerAvailable", "True"), ("GardenletReady", "False")]).await;
    garden.seed.set_status(json!({"conditions": [condition("GardenletReady", "True")]})).await;
    has_conditions(&host, &[("APIServerAvailable", "True"), ("GardenletReady", "True")]).await;
    // Gardener's API server keeps a ManagedSeed whose Seed has Shoots, as this one does.
    if !garden.kube.serves(CORE, "shoots/binding").await {
        managed_seed.delete().await;
        has_conditions(&host, &[("APIServerAvailable", "True")]).await;
    }

    let note = "quota.gardener.cloud/secrets-per-shoot";
    quota.becomes(json!({"spec": {"hard": {"count/secrets": "2k", "count/configmaps": null}}})).await;
    quota.patch(json!({"metadata": {"annotations": {note: "3"}}, "spec": {"hard": {"count/secrets": "10"}}})).await;
    quota.becomes(json!({"metadata": {"annotations": {note: "4"}}, "spec": {"hard": {"count/secrets": "510"}}})).await;
    server.concludes("project-resourcequota", "foreign", "no Project's").await;
    assert_eq!(garden.writes_to(&foreign), [""; 0]);
    // No controller counts its usage here, and Kubernetes refuses what an uncounted quota covers.
    quota.delete().await;
}

#[tokio::test]
async fn maintenance_outlasts_a_refusal_that_passes_and_follows_the_feature_gate() {
    let garden = Garden::new().await;
    let spec = json!({"purpose": "evaluation", "addons": {"nginxIngress": {"enabled": true}}, "dns": {"domain": "a.example.org"}});
    let shoot = garden.shoot("a", json!({"spec": spec})).await;
    let config = garden.file("gates.yaml", "featureGates: {DisableNginxIngressInShoot: true}");
    let server = garden.spawn_with_flags(&["--controllers", "shoot-maintenance", "--config", &config]).await;
    let key = json!({"namespace": garden.namespace, "name": "a"});
    let preview = server.api(Protocol::Rest).ok("GetMaintenancePreview", key).await;
    assert!(preview["adjustments"].to_string().contains("nginxIngress"), "{preview}");

    for words in ["not yet ready to handle request", r#"credentialsbinding.security.gardener.cloud "new" not found"#] {
        let message = format!(r#"shoots.core.gardener.cloud "a" is forbidden: {words}"#);
        let status = json!({"kind": "Status", "status": "Failure", "code": 403, "message": message});
        let refusal = garden.proxy.answer(&format!("PATCH {}?", shoot.path()), 403, &status);
        let mut request = annotated(OPERATION, "maintain");
        request["spec"] = spec.clone();
        shoot.patch(request).await;
        server.concludes("shoot-maintenance", "a", words.rsplit('"').next().unwrap()).await;
        assert_ne!(shoot.get().await["status"]["lastMaintenance"]["state"], "Failed");
        refusal.lift();
        let done = json!({
            "spec": {"addons": {"nginxIngress": {"enabled": false}}}, "status": {"lastMaintenance": {"state": "Succeeded"}},
        });
        shoot.becomes(done).await;
    }
}
