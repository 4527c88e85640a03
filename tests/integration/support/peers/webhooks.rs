//! The webhooks of gardener-admission-controller that apply to everybody's writes, as gardener-operator registers them.
//!
//! Those that restrict gardenlets' identities and the size of objects are optional, and are left out.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use crate::support::{Kube, merged};

const WRITES: [&str; 2] = ["CREATE", "UPDATE"];
const ALL: [&str; 3] = ["CREATE", "UPDATE", "DELETE"];

pub async fn register(kube: &Kube, port: u16, ca: &[u8]) {
    let webhook = |path: &str, rules: &[Value], selector: &Value| {
        let webhook = json!({
            "name": format!("{}.gardener.cloud", path.trim_start_matches("admission/")),
            "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail", "rules": rules,
            "clientConfig": {"url": format!("https://127.0.0.1:{port}/webhooks/{path}"), "caBundle": BASE64_STANDARD.encode(ca)},
        });
        merged(webhook, selector)
    };
    let in_projects = json!({"namespaceSelector": {"matchLabels": {"gardener.cloud/role": "project"}}});
    let labelled = |name: &str, value: &str| json!({"objectSelector": {"matchLabels": {name: value}}});
    let shoots_and_their_config_maps = [gardeners(&WRITES, "shoots"), core(&["UPDATE"], "configmaps")];
    let validating = [
        webhook("validate-namespace-deletion", &[core(&["DELETE"], "namespaces")], &in_projects),
        webhook("validate-kubeconfig-secrets", &[core(&WRITES, "secrets")], &in_projects),
        webhook("admission/validate-internal-domain", &[core(&ALL, "secrets")], &labelled("role", "internal-domain")),
        webhook("audit-policies", &shoots_and_their_config_maps, &in_projects),
        webhook("authentication-configuration", &shoots_and_their_config_maps, &in_projects),
        webhook("authorization-configuration", &shoots_and_their_config_maps, &in_projects),
        webhook("validate-shoot-kubeconfig-secret-ref", &[core(&["UPDATE"], "secrets")], &in_projects),
        webhook(
            "update-restriction",
            &[core(&ALL, "secrets"), core(&ALL, "configmaps")],
            &labelled("gardener.cloud/update-restriction", "true"),
        ),
    ];
    let credentials = [core(&WRITES, "secrets"), gardeners(&WRITES, "internalsecrets")];
    let mutating = [webhook("sync-provider-secret-labels", &credentials, &in_projects)];
    for (kind, webhooks) in [("Validating", validating.as_slice()), ("Mutating", &mutating)] {
        let kind = format!("{kind}WebhookConfiguration");
        let configuration = kube.object("admissionregistration.k8s.io/v1", &kind, "", "gardener-admission-controller");
        configuration.create(json!({"webhooks": webhooks})).await;
    }
}

fn core(operations: &[&str], resource: &str) -> Value {
    json!({"operations": operations, "apiGroups": [""], "apiVersions": ["v1"], "resources": [resource]})
}

fn gardeners(operations: &[&str], resource: &str) -> Value {
    merged(core(operations, resource), &json!({"apiGroups": ["core.gardener.cloud"], "apiVersions": ["v1beta1"]}))
}
