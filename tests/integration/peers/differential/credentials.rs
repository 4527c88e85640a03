//! Scenarios for bindings, Quotas, CloudProfiles, the seeds' Secrets and gardenlets' certificates.

use serde_json::{Value, json};

use super::Twins;
use crate::{
    garden::csr::{self, SEEDS},
    support::ago,
};

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn what_a_shoot_uses_is_protected_until_it_is_gone() {
    let twins = Twins::start(json!({})).await;
    twins
        .play("bindings of both kinds are made", async |garden| {
            let quota = garden.quota("trial", None).await;
            garden.bind(&garden.namespace, "limited", &[&quota]).await;
            garden.local("Secret", "new").create(json!({})).await;
            let binding = json!({
                "credentialsRef": {"apiVersion": "v1", "kind": "Secret", "namespace": garden.namespace, "name": "new"},
                "provider": {"type": garden.id}, "quotas": [{"namespace": garden.namespace, "name": "trial"}],
            });
            garden.local("CredentialsBinding", "new").create(binding).await;
        })
        .await;
    twins
        .play("Shoots use them", async |garden| {
            garden.shoot("old", json!({"spec": {"secretBindingName": "limited"}})).await;
            garden.shoot("new", json!({"spec": {"secretBindingName": null, "credentialsBindingName": "new"}})).await;
        })
        .await;
    let expiry = ago(-60 * 24);
    twins
        .play("a version gets a lifecycle", async |garden| {
            let mut versions = garden.profile.get().await["spec"]["kubernetes"]["versions"].take();
            versions[2]["expirationDate"] = json!(expiry);
            garden.profile.patch(json!({"spec": {"kubernetes": {"versions": versions}}})).await;
        })
        .await;
    twins
        .play("all that they use is deleted", async |garden| {
            for (kind, name) in
                [("Quota", "trial"), ("Secret", "new"), ("SecretBinding", "limited"), ("CredentialsBinding", "new")]
            {
                garden.local(kind, name).delete().await;
            }
        })
        .await;
    for name in ["old", "new"] {
        twins.play("a Shoot is deleted", async |garden| garden.local("Shoot", name).confirm_and_delete().await).await;
    }
    twins
        .play("the rest is deleted", async |garden| {
            for object in [&garden.binding, &garden.secret, &garden.profile] {
                object.delete().await;
                object.disappears().await;
            }
        })
        .await;
    twins.has_exercised(&["cloudprofile", "secretbinding", "credentialsbinding", "quota"]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn seeds_get_their_secrets_and_gardenlets_their_certificates() {
    let twins = Twins::start(json!({})).await;
    twins
        .play("Secrets get roles", async |garden| {
            for role in ["alerting", "global-monitoring", "kubeconfig", "ssh-keypair", "helm-pull-secret", "own"] {
                garden.garden_secret(&format!("-{role}"), role, json!({"stringData": {"auth_type": "none"}})).await;
            }
        })
        .await;
    twins
        .play("one changes, one goes and one loses its role", async |garden| {
            let secret = |role: &str| garden.kube.object("v1", "Secret", "garden", &format!("{}-{role}", garden.id));
            // The manager removes this one's copy only with the next change of another.
            secret("own").patch(json!({"metadata": {"labels": {"gardener.cloud/role": Value::Null}}})).await;
            secret("alerting").patch(json!({"stringData": {"key": "another"}})).await;
            secret("global-monitoring").delete().await;
        })
        .await;
    twins
        .play("certificates are requested", async |garden| {
            csr::request(garden, "-seed", SEEDS, "admin", "system:masters").await;
            csr::request(garden, "-greedy", ("admins", SEEDS.1), "admin", "system:masters").await;
        })
        .await;
    twins.has_exercised(&["seed-secrets", "csr"]);
}
