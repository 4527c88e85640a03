//! The webhooks by which a Shoot's gardener-resource-manager completes the Pods in that Shoot.

use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{MutatingWebhookConfiguration, WebhookClientConfig},
};
use serde_json::Value;

use crate::{
    resources::{full::Resource, kubernetes::SYSTEM_NAMESPACE},
    rules::{
        manifests::{
            operator::named,
            webhook::{Webhook, not_with, requests, with, without},
        },
        resource_manager::{self, MANAGED_BY_LABEL, NAME, SERVICE_PORT, TOKEN_WEBHOOK_PATH},
        shoot::blueprint::Blueprint,
    },
};

/// The objects that register them. A Shoot without workers runs no Pods, and has none.
pub fn manifests(blueprint: &Blueprint, cluster_ca: &str) -> Vec<Value> {
    if !blueprint.has_workers() {
        return Vec::new();
    }
    // The API server runs beside the webhooks, so it calls them by a name of the seed.
    let client = |path: &str| WebhookClientConfig {
        url: Some(format!("https://{NAME}.{}:{SERVICE_PORT}{path}", blueprint.namespace)),
        ca_bundle: Some(ByteString(cluster_ca.into())),
        service: None,
    };
    let new_pods = vec![requests(&["CREATE"], "v1", &["pods"])];
    let system = vec![with("kubernetes.io/metadata.name", &[SYSTEM_NAMESPACE])];

    let token =
        Webhook { client: client(TOKEN_WEBHOOK_PATH), namespaces: system.clone(), ..resource_manager::token_webhook() };
    // It keeps the extensions' Pods on the pools that admit system components.
    let placement = Webhook {
        name: "system-components-config".into(),
        client: client("/webhooks/system-components-config"),
        rules: new_pods.clone(),
        namespaces: system,
        objects: vec![
            with(MANAGED_BY_LABEL, &["gardener"]),
            without("system-components-config.resources.gardener.cloud/skip"),
        ],
        is_optional: false,
    };
    // It tells each Pod where its API server is, which a CNI must know before Services work.
    let not_opted_out = vec![not_with("apiserver-proxy.networking.gardener.cloud/inject", &["disable"])];
    let api_server_host = Webhook {
        name: "kubernetes-service-host".into(),
        client: client("/webhooks/kubernetes-service-host"),
        rules: new_pods,
        namespaces: not_opted_out.clone(),
        objects: not_opted_out,
        is_optional: true,
    };
    let webhooks = Some([token, placement, api_server_host].map(Webhook::mutating).into());
    vec![MutatingWebhookConfiguration { metadata: named("gardener-resource-manager-shoot"), webhooks }.to_manifest()]
}
