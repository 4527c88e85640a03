//! The admission webhooks that users register in their Shoots.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Kind, Object, selector::Selector, view};

const ADMISSION: &str = "admissionregistration.k8s.io/v1";

view! {
    ValidatingWebhooks { webhooks: Vec<Webhook> }
}

impl Object for ValidatingWebhooks {
    const KIND: Kind =
        Kind::cluster_scoped(ADMISSION, "ValidatingWebhookConfiguration", "validatingwebhookconfigurations");
}

view! {
    MutatingWebhooks { webhooks: Vec<Webhook> }
}

impl Object for MutatingWebhooks {
    const KIND: Kind = Kind::cluster_scoped(ADMISSION, "MutatingWebhookConfiguration", "mutatingwebhookconfigurations");
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: String,
    pub failure_policy: String,
    pub timeout_seconds: Option<i32>,
    pub rules: Vec<WebhookRule>,
    pub namespace_selector: Selector,
    pub object_selector: Selector,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct WebhookRule {
    pub operations: Vec<String>,
    pub api_groups: Vec<String>,
    pub resources: Vec<String>,
    /// `Cluster`, `Namespaced`, or `*` for both.
    pub scope: String,
}
