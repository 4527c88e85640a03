//! Registers the admission webhooks that gardener-resource-manager serves.
//!
//! A configuration's list of webhooks is replaced whole, so each spells out the API server's defaults.

use k8s_openapi::{
    api::admissionregistration::v1::{MutatingWebhook, RuleWithOperations, ValidatingWebhook, WebhookClientConfig},
    apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
};

use super::rbac::strings;

const TIMEOUT_SECONDS: i32 = 10;

/// One webhook. By default it is asked about every object, and its failure refuses the request.
#[derive(Clone, Debug, Default)]
pub struct Webhook {
    /// The part before `.resources.gardener.cloud`.
    pub name: String,
    pub client: WebhookClientConfig,
    pub rules: Vec<RuleWithOperations>,
    pub namespaces: Vec<LabelSelectorRequirement>,
    pub objects: Vec<LabelSelectorRequirement>,
    pub is_optional: bool,
}

/// These operations on these resources of an API version, such as `apps/v1`.
pub fn requests(operations: &[&str], api_version: &str, resources: &[&str]) -> RuleWithOperations {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    RuleWithOperations {
        operations: Some(strings(operations)),
        api_groups: Some(strings(&[group])),
        api_versions: Some(strings(&[version])),
        resources: Some(strings(resources)),
        scope: Some("*".into()),
    }
}

/// Selects what has this label with one of these values.
pub fn with(label: &str, values: &[&str]) -> LabelSelectorRequirement {
    LabelSelectorRequirement { key: label.into(), operator: "In".into(), values: Some(strings(values)) }
}

/// Selects what does not have this label with one of these values.
pub fn not_with(label: &str, values: &[&str]) -> LabelSelectorRequirement {
    LabelSelectorRequirement { operator: "NotIn".into(), ..with(label, values) }
}

/// Selects what lacks this label.
pub fn without(label: &str) -> LabelSelectorRequirement {
    LabelSelectorRequirement { key: label.into(), operator: "DoesNotExist".into(), values: None }
}

fn selector(requirements: Vec<LabelSelectorRequirement>) -> LabelSelector {
    LabelSelector { match_expressions: (!requirements.is_empty()).then_some(requirements), match_labels: None }
}

impl Webhook {
    /// As one that may refuse a request.
    pub fn validating(self) -> ValidatingWebhook {
        ValidatingWebhook {
            name: format!("{}.resources.gardener.cloud", self.name),
            client_config: self.client,
            rules: Some(self.rules),
            namespace_selector: Some(selector(self.namespaces)),
            object_selector: Some(selector(self.objects)),
            failure_policy: Some(if self.is_optional { "Ignore" } else { "Fail" }.into()),
            match_policy: Some("Equivalent".into()),
            match_conditions: None,
            admission_review_versions: strings(&["v1"]),
            side_effects: "None".into(),
            timeout_seconds: Some(TIMEOUT_SECONDS),
        }
    }

    /// As one that may change an object too.
    pub fn mutating(self) -> MutatingWebhook {
        let same = self.validating();
        MutatingWebhook {
            name: same.name,
            client_config: same.client_config,
            rules: same.rules,
            namespace_selector: same.namespace_selector,
            object_selector: same.object_selector,
            failure_policy: same.failure_policy,
            match_policy: same.match_policy,
            match_conditions: same.match_conditions,
            admission_review_versions: same.admission_review_versions,
            side_effects: same.side_effects,
            timeout_seconds: same.timeout_seconds,
            reinvocation_policy: Some("Never".into()),
        }
    }
}
