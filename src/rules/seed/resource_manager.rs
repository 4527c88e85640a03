//! The seed's own gardener-resource-manager, and its webhooks.

use k8s_openapi::{
    ByteString,
    api::admissionregistration::v1::{
        MutatingWebhookConfiguration, ServiceReference, ValidatingWebhookConfiguration, WebhookClientConfig,
    },
};
use serde_json::{Value, json};

use super::marks::POLICIES_LABEL;
use crate::{
    error::Result,
    resources::{
        Kind,
        extensions::namespaced_kinds,
        full::{
            Resource,
            etcd::Etcd,
            extensions::{BackupBucket, BackupEntry},
        },
        gardener::{GARDEN_NAMESPACE, ROLE_LABEL},
    },
    rules::{
        apply::{Component, Desired, Health, LiveObjects, deployment_health, string_map},
        manifests::{
            operator::{Invocation, Operator, named},
            priority::Priority,
            rbac::{CLUSTER_ADMIN, account, cluster_binding},
            webhook::{Webhook, requests, with, without},
        },
        resource_manager::{self, HEALTH_PORT, MANAGED_BY_LABEL, NAME, SERVICE_PORT, TOKEN_WEBHOOK_PATH},
    },
};

const BINDING: &str = "espalier.dev:gardener-resource-manager";

/// A component of the seed's namespace `garden`. It applies whatever extensions ask for, so it may do everything.
pub struct SeedResourceManager {
    pub image: String,
}

impl Component for SeedResourceManager {
    fn name(&self) -> &'static str {
        NAME
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let operator = Operator {
            name: NAME,
            image: self.image.clone(),
            // No control plane's Pod can start while its webhooks are down.
            replicas: 2,
            priority: Priority::SEED_WEBHOOKS,
            selector: string_map(&[("app", NAME)]),
            destinations: Vec::new(),
            invocation: Invocation::Config(resource_manager::config(live.namespace(), &settings())),
            volumes: vec![resource_manager::certificate_volume()],
            health_port: Some(HEALTH_PORT),
        };
        let binding = cluster_binding(BINDING, CLUSTER_ADMIN, account(live.namespace(), NAME));
        let service = resource_manager::service(operator.selector.clone(), None);
        Ok([Desired::new(&binding), Desired::new(&service)].into_iter().chain(operator.objects()).collect())
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        deployment_health(live, NAME)
    }
}

/// A Pod that any policy selects is isolated, so policies are derived only where ours are there to complete them.
fn settings() -> Value {
    let enabled = json!({"enabled": true});
    json!({
        "controllers": {
            "resourceClass": "seed",
            "garbageCollector": enabled,
            "networkPolicy": {"enabled": true, "namespaceSelectors": [{"matchLabels": {POLICIES_LABEL: "true"}}]},
        },
        "webhooks": {
            "crdDeletionProtection": enabled,
            "extensionValidation": enabled,
            "highAvailabilityConfig": enabled,
            "projectedTokenMount": enabled,
        },
    })
}

/// Has the seed's API server call the webhooks.
pub struct SeedWebhooks {
    /// The CA of their certificate, in PEM.
    pub authority: String,
}

impl Component for SeedWebhooks {
    fn name(&self) -> &'static str {
        "gardener-resource-manager-webhooks"
    }

    fn desired(&self, _: &LiveObjects) -> Result<Vec<Desired>> {
        let mutating = [self.token_mount(), self.high_availability()].map(Webhook::mutating);
        let checks = guarded_kinds().map(|kind| self.validation(&kind));
        let validating = checks.chain([self.deletion_protection()]).map(Webhook::validating).collect();
        // A gardenlet's have this name too, so whoever installs the program replaces the other's webhooks with it.
        let metadata = named(NAME);
        Ok(vec![
            Desired::new(&MutatingWebhookConfiguration { metadata: metadata.clone(), webhooks: Some(mutating.into()) }),
            Desired::new(&ValidatingWebhookConfiguration { metadata, webhooks: Some(validating) }),
        ])
    }
}

/// The kinds behind which there is data, or something in a cloud.
fn guarded_kinds() -> impl Iterator<Item = Kind> {
    namespaced_kinds().cloned().chain([BackupBucket::KIND, BackupEntry::KIND, Etcd::KIND])
}

impl SeedWebhooks {
    fn client(&self, path: &str) -> WebhookClientConfig {
        let service = ServiceReference {
            namespace: GARDEN_NAMESPACE.into(),
            name: NAME.into(),
            port: Some(SERVICE_PORT),
            path: Some(path.into()),
        };
        let ca_bundle = Some(ByteString(self.authority.clone().into_bytes()));
        WebhookClientConfig { service: Some(service), ca_bundle, url: None }
    }

    fn token_mount(&self) -> Webhook {
        Webhook {
            client: self.client(TOKEN_WEBHOOK_PATH),
            namespaces: vec![with(ROLE_LABEL, &["extension", "shoot"])],
            ..resource_manager::token_webhook()
        }
    }

    /// Multiplies and spreads what extensions add to a control plane. Espalier's own programs come spread already.
    fn high_availability(&self) -> Webhook {
        Webhook {
            name: "high-availability-config".into(),
            client: self.client("/webhooks/high-availability-config"),
            rules: vec![requests(&["CREATE", "UPDATE"], "apps/v1", &["deployments", "statefulsets"])],
            namespaces: vec![with(ROLE_LABEL, &["shoot"]), with(POLICIES_LABEL, &["true"])],
            objects: vec![
                with(MANAGED_BY_LABEL, &["gardener"]),
                without("high-availability-config.resources.gardener.cloud/skip"),
            ],
            is_optional: false,
        }
    }

    /// Refuses a deletion that nobody has confirmed, such as one that follows from that of a namespace.
    fn deletion_protection(&self) -> Webhook {
        Webhook {
            name: "cr-deletion-protection".into(),
            client: self.client("/webhooks/validate-crd-deletion"),
            rules: guarded_kinds().map(|kind| requests(&["DELETE"], &kind.api_version, &[&kind.plural])).collect(),
            ..Webhook::default()
        }
    }

    fn validation(&self, kind: &Kind) -> Webhook {
        let (group, version) = kind.group_and_version();
        let path = format!("/validate-{}-{version}-{}", group.replace('.', "-"), kind.name.to_lowercase());
        Webhook {
            name: format!("validation.extensions.{}", kind.plural),
            client: self.client(&path),
            rules: vec![requests(&["CREATE", "UPDATE"], &kind.api_version, &[&kind.plural])],
            ..Webhook::default()
        }
    }
}
