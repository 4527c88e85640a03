//! Controller `controllerregistration`.

use serde_json::{Value, json};

use super::{annotated, held_by};
use crate::support::{CORE, Cluster, Fleet, Garden, Object, condition, eventually, merged, observed, own_crds};

const NAME: &str = "controllerregistration";
const FINALIZER: &str = "core.gardener.cloud/controllerregistration";

/// Waits until the Seed has exactly the installations of these registrations, and returns them.
async fn installed(garden: &Garden, seed: &Object, registrations: &[&Object]) -> Vec<Object> {
    eventually(async || {
        let mut all = garden.kube.list(CORE, "ControllerInstallation", "").await;
        all.retain(|it| it["spec"]["seedRef"]["name"] == seed.name);
        let names: Vec<&Value> = all.iter().map(|it| &it["spec"]["registrationRef"]["name"]).collect();
        let object = |it: &Value| {
            garden.kube.object(CORE, "ControllerInstallation", "", it["metadata"]["name"].as_str().unwrap())
        };
        let is_as_expected = names.iter().copied().eq(registrations.iter().map(|it| &it.name));
        is_as_expected.then(|| all.iter().map(object).collect()).ok_or(format!("other installations than {names:?}"))
    })
    .await
}

async fn extension(garden: &Garden, r#type: &str) -> Object {
    let resources = json!([{"kind": "Extension", "type": r#type}]);
    garden.global("ControllerRegistration", &format!("-{type}")).create(json!({"spec": {"resources": resources}})).await
}

#[tokio::test]
async fn an_extension_is_installed_where_it_is_needed_and_removed_when_nothing_requires_it() {
    let garden = Garden::new().await;
    let (provider, seed) = (&garden.registration, &garden.seed);
    let (extra, other_seed) = (extension(&garden, "extra").await, garden.another_seed("-other", json!({})).await);
    let server = garden.serve(NAME).await;
    installed(&garden, seed, &[provider]).await;

    let shoot = garden.shoot("a", json!({"spec": {"extensions": [{"type": "extra"}]}})).await;
    let installation = installed(&garden, seed, &[&extra, provider]).await.remove(0);
    installed(&garden, &other_seed, &[provider]).await;
    shoot.becomes(held_by(&[FINALIZER])).await;
    installation.set_status(json!({"conditions": [condition("Required", "True")]})).await;
    installation.patch(held_by(&["example.com/gardenlet"])).await;
    extra.delete().await;
    assert!(extra.event("ResourceReferenced").await.contains(&installation.name));

    shoot.confirm_and_delete().await;
    shoot.disappears().await;
    other_seed.delete().await;
    other_seed.disappears().await;
    assert!(!installation.is_deleting().await);
    installation.set_status(json!({"conditions": [condition("Required", "False")]})).await;
    installation.gets("/metadata/deletionTimestamp").await;
    installation.patch(held_by(&[])).await;
    extra.disappears().await;
    server.has_said(NAME, &garden.id, "current").await;
    installed(&garden, seed, &[provider]).await;
}

#[tokio::test]
async fn caches_that_lag_cause_no_duplicate_and_no_removal() {
    let garden = Garden::new().await;
    let (provider, seed, extra) = (&garden.registration, &garden.seed, extension(&garden, "extra").await);
    let stall = garden.proxy.stall_watch("controllerinstallations");
    let server = garden.serve(NAME).await;
    let installation = installed(&garden, seed, &[provider]).await.remove(0);
    provider.annotate("security.gardener.cloud/pod-security-enforce", "baseline").await;
    installation.becomes(annotated("security.gardener.cloud/pod-security-enforce", "baseline")).await;
    installed(&garden, seed, &[provider]).await;
    drop(server);
    stall.lift();

    extra.patch(json!({"spec": {"deployment": {"policy": "Always"}}})).await;
    garden.proxy.stall_watch("shoots");
    let server = garden.serve(NAME).await;
    let installation = installed(&garden, seed, &[&extra, provider]).await.remove(0);
    garden.shoot("unseen", json!({"spec": {"extensions": [{"type": "extra"}]}})).await;
    let recheck = garden.proxy.fail("/shoots?&fieldSelector", 500);
    extra.patch(json!({"spec": {"deployment": {"policy": "OnDemand"}}})).await;
    server.concludes(NAME, &garden.id, "cannot list shoots").await;
    recheck.lift();
    server.concludes(NAME, &garden.id, "current").await;
    assert!(installation.try_get().await.is_some());
}

#[tokio::test]
async fn a_need_that_nothing_offers_stops_the_pass() {
    let garden = Garden::new().await;
    let extra = extension(&garden, "extra").await;
    let unneeded = json!({"spec": {"seedRef": {"name": garden.id}, "registrationRef": {"name": extra.name}}});
    let unneeded = garden.global("ControllerInstallation", "-extra").create(unneeded).await;
    // Gardener admits a Shoot only while its extensions are registered.
    let withdrawn = extension(&garden, "dns").await;
    garden.shoot("a", json!({"spec": {"extensions": [{"type": "dns"}]}})).await;
    withdrawn.delete().await;
    let _server = garden.serve(NAME).await;
    assert!(garden.seed.event("ExtensionNotRegistered").await.contains("Extension/dns"));
    installed(&garden, &garden.seed, &[&extra]).await;

    let dns = extension(&garden, "dns").await;
    installed(&garden, &garden.seed, &[&dns, &garden.registration]).await;
    unneeded.disappears().await;
}

#[tokio::test]
async fn a_change_that_no_hash_shows_still_reaches_the_gardenlet() {
    let garden = Garden::new().await;
    let is_v1 = garden.kube.serves("core.gardener.cloud/v1", "controllerdeployments").await;
    let values = |replicas: i32| {
        let values = json!({"replicas": replicas, "debug": true});
        if is_v1 {
            json!({"helm": {"rawChart": "eA==", "values": values}})
        } else {
            json!({"type": "helm", "providerConfig": {"chart": "eA==", "values": values}})
        }
    };
    let deployment =
        garden.kube.object(if is_v1 { "core.gardener.cloud/v1" } else { CORE }, "ControllerDeployment", "", &garden.id);
    deployment.clone().create(values(1)).await;
    garden.registration.patch(json!({"spec": {"deployment": {"deploymentRefs": [{"name": garden.id}]}}})).await;
    deployment.delete().await;
    let server = garden.serve(NAME).await;
    server.has_said(NAME, &garden.id, "needs the ControllerDeployment").await;
    let deployment = deployment.create(values(1)).await;
    let installation = installed(&garden, &garden.seed, &[&garden.registration]).await.remove(0);
    let labels = installation.get().await["metadata"]["labels"].take();
    assert_eq!(labels["deployment-hash"], if is_v1 { "ab18f4b4208ba8f6" } else { "c2e992608362beaf" });

    let refers_to = async |reference: &str, object: &Object| {
        installation.becomes(json!({"metadata": {"labels": labels}, "spec": {reference: {"resourceVersion": object.version().await}}})).await;
    };
    deployment.patch(values(2)).await;
    refers_to("deploymentRef", &deployment).await;
    garden.seed.patch(json!({"spec": {"provider": {"zones": ["north-a"]}}})).await;
    refers_to("seedRef", &garden.seed).await;
    if is_v1 {
        let secret = garden.garden_secret("-values", "resource-reference", json!({})).await;
        deployment
            .patch(json!({"resources": [{"name": "values", "resourceRef": {"apiVersion": "v1", "kind": "Secret", "name": secret.name}}]}))
            .await;
        installation.gets("/spec/resourceRefs/0").await;
        secret.patch(json!({"stringData": {"key": "new"}})).await;
        let reference = json!({"kind": "Secret", "namespace": "garden", "name": secret.name, "resourceVersion": secret.version().await});
        installation.becomes(json!({"spec": {"resourceRefs": [reference]}})).await;
    }
}

#[tokio::test]
async fn a_creation_that_arrives_twice_makes_one_installation_and_a_second_one_is_reported() {
    const CREATION: &str = "POST /apis/core.gardener.cloud/v1beta1/controllerinstallations";
    let garden = Garden::new().await;
    let creations = garden.proxy.hold(CREATION);
    let _servers = tokio::join!(garden.serve(NAME), garden.serve(NAME));
    let has_twice = |count: usize| (count >= 2).then_some(()).ok_or("two creations".to_owned());
    eventually(async || has_twice(garden.proxy.requests(CREATION))).await;
    creations.lift();
    eventually(async || has_twice(garden.proxy.writes().iter().filter(|write| *write == CREATION).count())).await;
    let first = installed(&garden, &garden.seed, &[&garden.registration]).await.remove(0);

    let spec = first.get().await["spec"].take();
    let second = garden.global("ControllerInstallation", "-again").create(json!({"spec": spec})).await;
    assert!(garden.seed.event("InstallationDuplicated").await.contains(&second.name));
    installed(&garden, &garden.seed, &[&garden.registration, &garden.registration]).await;
}

#[tokio::test]
async fn a_seeds_labels_and_annotations_reach_its_extensions_but_taking_over_deploys_none() {
    let garden = Garden::new().await;
    let lists_by = |parameter: &str| garden.proxy.requests(&format!("/controllerinstallations?&{parameter}"));
    let seed = &garden.seed;
    let mut server = garden.serve(NAME).await;
    let installation = installed(&garden, seed, &[&garden.registration]).await.remove(0);
    let is_deployed = async || {
        installation.becomes(json!({"spec": {"seedRef": {"resourceVersion": seed.version().await}}})).await;
    };
    let by_manager = json!({"metadata": {"annotations": null}});
    let by_last_release = annotated("espalier.dev/written-for", Value::Null);
    let by_manager_after_us = json!({"spec": {"seedRef": {"resourceVersion": "1"}}});
    for (round, written) in [by_manager, by_last_release, by_manager_after_us].into_iter().enumerate() {
        drop(server);
        seed.annotate("example.com/earlier", round.to_string()).await;
        installation.patch(written).await;
        let version = installation.version().await;
        server = garden.serve(NAME).await;
        server.has_said(NAME, &garden.id, "current").await;
        assert_eq!(installation.version().await, version);

        let lists = lists_by("fieldSelector") + lists_by("limit");
        let member = if round == 0 { "labels" } else { "annotations" };
        seed.patch(json!({"metadata": {member: {"example.com/round": round.to_string()}}})).await;
        is_deployed().await;
        assert_eq!(lists_by("fieldSelector") + lists_by("limit"), lists);
    }

    drop(server);
    seed.annotate("example.com/round", Value::Null).await;
    let _server = garden.serve(NAME).await;
    is_deployed().await;

    let shoot = garden.shoot("a", json!({})).await;
    shoot.becomes(held_by(&[FINALIZER])).await;
    let full_lists = lists_by("limit");
    shoot.confirm_and_delete().await;
    shoot.disappears().await;
    assert_eq!(lists_by("limit"), full_lists);
}

mod reference {
    use super::*;

    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn what_a_real_gardener_has_installed_is_left_as_it_is() {
        let names = ["seed", "controllerdeployment", "controllerregistration", "controllerinstallation"];
        let mut objects: Vec<Value> = names.into_iter().flat_map(observed).collect();
        let mut installation = objects.pop().expect("ESPALIER_REFERENCE_DIR is set");
        let cluster = Cluster::bare().await;
        let fleet = Fleet::on(&cluster).await;
        // That Gardener had no ControllerDeployment of v1.
        let older = |mut crd: Value| {
            crd["spec"]["versions"][0]["name"] = "v1beta1".into();
            crd
        };
        let is_needed =
            |crd: &Value| names.iter().any(|name| crd["metadata"]["name"] == format!("{name}s.core.gardener.cloud"));
        fleet.kube.install(own_crds().into_iter().filter(is_needed).map(older)).await;
        let create = async |object: &Value| {
            let address = fleet.kube.object(
                CORE,
                object["kind"].as_str().unwrap(),
                "",
                object["metadata"]["name"].as_str().unwrap(),
            );
            address.create(merged(object.clone(), &json!({"metadata": {"resourceVersion": null, "uid": null}}))).await
        };
        for (object, reference) in objects.iter().zip(["seedRef", "deploymentRef", "registrationRef"]) {
            let version = create(object).await.version().await;
            // A Seed's version moves on with its status.
            if reference != "seedRef" {
                installation["spec"][reference]["resourceVersion"] = version;
            }
        }
        let installation = create(&installation).await;
        let version = installation.version().await;
        let server = fleet.spawn(&["--controllers", NAME]).await;
        server.process.line_with(&["seed-0", "the installations are current"]).await;
        assert_eq!(installation.version().await, version);
        assert!(!fleet.proxy.writes().iter().any(|write| write.contains("controllerinstallations")));
    }
}
