//! Whether a user's webhook could keep a cluster from starting: it needs Nodes, and they need what it guards.

use std::collections::BTreeMap;

use super::names::{CareReason, REQUIRED_CONSTRAINTS};
use crate::{
    resources::{
        Meta, Pairs,
        gardener::conditions::Status,
        kubernetes::SYSTEM_NAMESPACE,
        webhooks::{Webhook, WebhookRule},
    },
    rules::conditions::Finding,
};

const LONGEST_TIMEOUT: i32 = 15;
/// Leader election gives up soon after.
const LONGEST_TIMEOUT_ON_LEASES: i32 = 3;
const LEASES: (&str, &str) = ("coordination.k8s.io", "leases");

#[derive(Clone, Copy, PartialEq, Eq)]
enum Whereabouts {
    Cluster,
    Namespace(&'static str),
    AnyNamespace,
}

const SYSTEM: Whereabouts = Whereabouts::Namespace(SYSTEM_NAMESPACE);

/// What must be writable before any Node runs: a group, its resources and where they are.
const NEEDED: [(&str, &str, Whereabouts); 12] = [
    ("", "pods pods/status configmaps endpoints secrets serviceaccounts services services/status", SYSTEM),
    ("", "endpoints services", Whereabouts::Namespace("default")),
    ("", "nodes nodes/status namespaces namespaces/status", Whereabouts::Cluster),
    (
        "apps",
        "controllerrevisions daemonsets daemonsets/status deployments deployments/scale replicasets replicasets/status",
        SYSTEM,
    ),
    (LEASES.0, LEASES.1, Whereabouts::AnyNamespace),
    ("networking.k8s.io", "networkpolicies", SYSTEM),
    ("rbac.authorization.k8s.io", "roles rolebindings", SYSTEM),
    ("rbac.authorization.k8s.io", "clusterroles clusterrolebindings", Whereabouts::Cluster),
    ("apiextensions.k8s.io", "customresourcedefinitions", Whereabouts::Cluster),
    ("apiregistration.k8s.io", "apiservices apiservices/status", Whereabouts::Cluster),
    ("certificates.k8s.io", "certificatesigningrequests certificatesigningrequests/approval", Whereabouts::Cluster),
    ("scheduling.k8s.io", "priorityclasses", Whereabouts::Cluster),
];

/// Whether the cluster could start again after a hibernation or a maintenance. Each configuration has its webhooks.
pub fn constraints<'a>(configurations: impl IntoIterator<Item = (&'a Meta, &'a [Webhook])>) -> Vec<Finding> {
    let mut of_users = configurations
        .into_iter()
        .filter(|(meta, _)| meta.labels.get("resources.gardener.cloud/managed-by") != Some("gardener"));
    let culprit = of_users.find_map(|(meta, all)| Some((&meta.name, &all.iter().find(|it| is_problematic(it))?.name)));
    let finding = |r#type| match culprit {
        Some((configuration, webhook)) => {
            let message = format!(
                "Webhook {webhook} of {configuration} guards what the cluster needs to start. Have it fail open within \
                 {LONGEST_TIMEOUT}s, or narrow its rules or selectors."
            );
            let codes = vec!["ERR_PROBLEMATIC_WEBHOOK".into()];
            Finding { codes, ..Finding::new(r#type, Status::False, CareReason::ProblematicWebhooks, message) }
        }
        None => Finding::new(
            r#type,
            Status::True,
            CareReason::NoProblematicWebhooks,
            "No webhook can keep the cluster from starting.",
        ),
    };
    REQUIRED_CONSTRAINTS.map(finding).into()
}

fn is_problematic(webhook: &Webhook) -> bool {
    let allows_over = |seconds| webhook.timeout_seconds.is_none_or(|timeout| timeout > seconds);
    let blocks = webhook.failure_policy != "Ignore" || allows_over(LONGEST_TIMEOUT);
    let guards_any = |(group, resources, place): &(&str, &str, Whereabouts)| {
        resources.split(' ').any(|resource| guards(webhook, group, resource, *place))
    };
    (blocks && NEEDED.iter().any(guards_any))
        || (allows_over(LONGEST_TIMEOUT_ON_LEASES) && guards(webhook, LEASES.0, LEASES.1, SYSTEM))
}

fn guards(webhook: &Webhook, group: &str, resource: &str, place: Whereabouts) -> bool {
    const NO_CLEANUP: (&str, &str) = ("shoot.gardener.cloud/no-cleanup", "true");
    let labels = |pairs: &[(&str, &str)]| {
        Pairs::from(
            pairs.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())).collect::<BTreeMap<_, _>>(),
        )
    };
    let is_selected = match (place, resource.split('/').next()) {
        (SYSTEM, _) | (_, Some("namespaces")) => {
            let own = [
                ("kubernetes.io/metadata.name", SYSTEM_NAMESPACE),
                ("gardener.cloud/purpose", SYSTEM_NAMESPACE),
                NO_CLEANUP,
            ];
            webhook.namespace_selector.selects(&labels(&own))
        }
        (Whereabouts::Namespace(name), _) => {
            webhook.namespace_selector.selects(&labels(&[("kubernetes.io/metadata.name", name)]))
        }
        _ => true,
    };
    // Only the labels of the system's Pods are known.
    let spares_ours = resource.starts_with("pods")
        && !webhook.object_selector.selects(&labels(&[NO_CLEANUP, ("origin", "gardener")]));
    is_selected && !spares_ours && webhook.rules.iter().any(|rule| covers(rule, group, resource, place))
}

fn covers(rule: &WebhookRule, group: &str, resource: &str, place: Whereabouts) -> bool {
    fn split(text: &str) -> (&str, &str) {
        text.split_once('/').unwrap_or((text, ""))
    }
    let fits = |pattern: &str, actual: &str| pattern == "*" || pattern == actual;
    let (name, subresource) = split(resource);
    rule.scope != if place == Whereabouts::Cluster { "Namespaced" } else { "Cluster" }
        && rule.operations.iter().any(|it| ["*", "CREATE", "UPDATE"].contains(&it.as_str()))
        && rule.api_groups.iter().any(|it| fits(it, group))
        && rule.resources.iter().map(|it| split(it)).any(|(it, sub)| fits(it, name) && fits(sub, subresource))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::resources::json::merged;

    #[test]
    fn a_webhook_is_a_problem_only_if_it_can_block_what_a_start_needs() {
        let on = |group: &str, resource: &str| {
            let rule = json!({"operations": ["*"], "apiGroups": [group], "resources": [resource]});
            json!({"rules": [rule]})
        };
        let open = |seconds: u8| json!({"failurePolicy": "Ignore", "timeoutSeconds": seconds});
        let not_system = json!({"namespaceSelector": {"matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system"]},
        ]}});
        for (rules, patch, expected) in [
            (on("", "pods"), json!({}), true),
            (on("*", "*/*"), json!({}), true),
            (on("", "pods/exec"), json!({}), false),
            (on("batch", "*"), json!({}), false),
            (on("", "pods"), open(15), false),
            (on("", "pods"), open(16), true),
            (on("coordination.k8s.io", "leases"), open(4), true),
            (on("coordination.k8s.io", "leases"), open(3), false),
            (on("", "pods"), not_system.clone(), false),
            (on("", "nodes"), not_system, true),
            (on("", "pods"), json!({"objectSelector": {"matchLabels": {"mine": "true"}}}), false),
        ] {
            let webhook = merged(merged(json!({"failurePolicy": "Fail", "timeoutSeconds": 10}), &rules), &patch);
            assert_eq!(is_problematic(&serde_json::from_value(webhook.clone()).unwrap()), expected, "{webhook}");
        }
    }
}
