//! The admission webhooks that users register in their Shoots.

use serde::Deserialize;

use super::{Kind, View, selector::Selector, view};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

view! {
    /// A ValidatingWebhookConfiguration.
    ValidatingWebhooks { webhooks: Vec<Webhook> }
}

impl View for ValidatingWebhooks {
    const KIND: Kind =
        Kind::cluster_scoped(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations");
}

view! {
    /// A MutatingWebhookConfiguration.
    MutatingWebhooks { webhooks: Vec<Webhook> }
}

impl View for MutatingWebhooks {
    const KIND: Kind = Kind::cluster_scoped(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
}

/// Of a webhook of either kind, what decides which requests it can block.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: String,
    pub failure_policy: String,
    pub timeout_seconds: Option<i32>,
    pub rules: Vec<WebhookRule>,
    pub namespace_selector: Selector,
    pub object_selector: Selector,
}

/// The requests that a webhook is called for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WebhookRule {
    pub operations: Vec<String>,
    pub api_groups: Vec<String>,
    pub resources: Vec<String>,
    /// `Cluster`, `Namespaced`, or `*` for both.
    pub scope: String,
}
