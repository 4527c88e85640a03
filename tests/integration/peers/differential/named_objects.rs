//! Scenarios for what Shoots, Seeds, ControllerDeployments and ControllerRegistrations name.

use serde_json::{Value, json};

use super::Twins;
use crate::support::{
    Garden,
    naming::{
        KINDS, PROTECTION, create_deployment, create_target, deployment, hold_as_gardenlet, protection_becomes,
        resources, target,
    },
};

/// Creates what an API server's settings can name, and returns those settings.
async fn api_server_settings(garden: &Garden) -> Value {
    let version = "apiserver.config.k8s.io/v1beta1";
    let webhook = json!({
        "timeout": "3s", "subjectAccessReviewVersion": "v1", "matchConditionSubjectAccessReviewVersion": "v1",
        "failurePolicy": "Deny",
    });
    let authorizers = json!([{"type": "Webhook", "name": "own", "webhook": webhook}]);
    for (name, key, file) in [
        ("audit", "policy", json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "None"}]})),
        ("authn", "config.yaml", json!({"apiVersion": version, "kind": "AuthenticationConfiguration"})),
        (
            "authz",
            "config.yaml",
            json!({"apiVersion": version, "kind": "AuthorizationConfiguration", "authorizers": authorizers}),
        ),
    ] {
        target(garden, "ConfigMap", &garden.namespace, name).create(json!({"data": {key: file.to_string()}})).await;
    }
    let kubeconfig = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "a", "users": [{"name": "a", "user": {}}],
        "clusters": [{"name": "a", "cluster": {"server": "https://webhook.invalid"}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    });
    for name in ["authorizer", "shared"] {
        garden.local("Secret", name).put(json!({"stringData": {"kubeconfig": kubeconfig.to_string()}})).await;
    }
    json!({
        "admissionPlugins": [{"name": "ValidatingAdmissionWebhook", "kubeconfigSecretName": "shared"}],
        "auditConfig": {"auditPolicy": {"configMapRef": {"name": "audit"}}},
        "structuredAuthentication": {"configMapName": "authn"},
        "structuredAuthorization": {"configMapName": "authz", "kubeconfigs": [{"authorizerName": "own", "secretName": "authorizer"}]},
    })
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn what_a_shoot_names_is_protected_until_it_is_gone() {
    let twins = Twins::start(json!({})).await;
    twins
        .play("two Shoots name objects in every way", async |garden| {
            for kind in KINDS {
                create_target(garden, kind, &garden.namespace, "shared").await;
            }
            garden.local("Secret", "leftover").create(json!({"metadata": {"finalizers": [PROTECTION]}})).await;
            garden.local("Secret", "dns").create(json!({})).await;
            create_target(garden, "WorkloadIdentity", &garden.namespace, "dns").await;
            let class = garden.global("ExposureClass", "").create(json!({"handler": "private"})).await;
            let api_server = api_server_settings(garden).await;
            let spec = json!({
                "resources": resources(&KINDS, "shared"), "kubernetes": {"kubeAPIServer": api_server},
                "exposureClassName": class.name,
            });
            garden.shoot("first", json!({"spec": spec})).await;
            let identity = resources(&["WorkloadIdentity"], "dns")[0]["resourceRef"].take();
            let providers = json!([
                {"type": garden.id, "primary": true, "secretName": "dns"},
                {"type": garden.id, "credentialsRef": identity},
            ]);
            let dns = json!({"domain": "second.example.org", "providers": providers});
            garden.shoot("second", json!({"spec": {"resources": resources(&["Secret"], "shared"), "dns": dns}})).await;
        })
        .await;
    twins
        .play("a gardenlet is deleting one, and what it names is deleted", async |garden| {
            hold_as_gardenlet(&garden.local("Shoot", "first"), true).await;
            garden.local("Shoot", "first").confirm_and_delete().await;
            target(garden, "ConfigMap", &garden.namespace, "shared").delete().await;
            garden.global("ExposureClass", "").delete().await;
        })
        .await;
    twins
        .play("the gardenlet has finished", async |garden| {
            hold_as_gardenlet(&garden.local("Shoot", "first"), false).await;
            garden.global("ExposureClass", "").disappears().await;
        })
        .await;
    twins
        .play("the other names less", async |garden| {
            garden.local("Shoot", "second").patch(json!({"spec": {"resources": null}})).await;
        })
        .await;
    twins.has_exercised(&["shoot-reference", "exposureclass"]);
}

/// The snapshots forgive this finalizer in namespace `garden`, so the steps themselves assert on both gardens.
#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn what_seeds_and_extensions_name_is_protected() {
    let twins = Twins::start(json!({})).await;
    let name = &format!("{}-named", twins.ours.id);
    let (pull, ca) = (&format!("{name}-pull"), &format!("{name}-ca"));
    let protection = async |garden: &Garden, kinds: &[&str], name: &str, is_expected| {
        for kind in kinds {
            protection_becomes(&target(garden, kind, "garden", name), is_expected).await;
        }
    };
    twins
        .play("a Seed names objects", async |garden| {
            for kind in KINDS {
                create_target(garden, kind, "garden", name).await;
            }
            garden.seed.patch(json!({"spec": {"resources": resources(&KINDS, name)}})).await;
            protection(garden, &KINDS, name, true).await;
        })
        .await;
    twins
        .play("it names them no more", async |garden| {
            garden.seed.patch(json!({"spec": {"resources": null}})).await;
            protection(garden, &KINDS, name, false).await;
        })
        .await;
    twins
        .play("a ControllerDeployment names objects, and is named", async |garden| {
            for name in [pull, ca] {
                create_target(garden, "Secret", "garden", name).await;
            }
            let repository = json!({"pullSecretRef": {"name": pull}, "caBundleSecretRef": {"name": ca}});
            let named = json!({"resources": resources(&KINDS[..2], name), "helm": {"ociRepository": repository}});
            create_deployment(garden, named).await;
            let spec = json!({"deployment": {"deploymentRefs": [{"name": garden.id}]}});
            garden.global("ControllerRegistration", "-unused").create(json!({"spec": spec})).await;
            protection(garden, &KINDS[..2], name, true).await;
            protection(garden, &["Secret"], pull, true).await;
            protection(garden, &["Secret"], ca, true).await;
        })
        .await;
    twins
        .play("the Seed names one of them too", async |garden| {
            garden.seed.patch(json!({"spec": {"resources": resources(&["Secret"], name)}})).await;
        })
        .await;
    // This is the known difference: for a Seed, the manager releases all that no Seed names.
    protection(&twins.gardeners, &["Secret"], pull, false).await;
    protection(&twins.ours, &["Secret"], pull, true).await;
    twins.play("the ControllerDeployment is deleted", async |garden| deployment(garden).delete().await).await;
    protection(&twins.gardeners, &["Secret"], name, false).await;
    protection(&twins.ours, &["Secret"], name, true).await;
    twins
        .play("its registration goes", async |garden| {
            garden.global("ControllerRegistration", "-unused").delete().await;
            deployment(garden).disappears().await;
            protection(garden, &["Secret"], pull, false).await;
        })
        .await;
    twins.has_exercised(&["seed-reference", "controllerdeployment-reference", "controllerdeployment"]);
}
