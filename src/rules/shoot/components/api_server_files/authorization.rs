//! Who decides what a caller may do: Kubernetes' own two authorizers, and then webhooks.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{files::Files, sources};
use crate::{
    resources::{full::gardener::kubernetes::StructuredConfig, json},
    rules::{
        resource_manager,
        shoot::{
            blueprint::Blueprint,
            fault::Fault,
            kubeconfig::{Kubeconfig, User},
            nodes::agent,
            pass::Pass,
            plan::Progress,
        },
    },
};

const KIND: &str = "AuthorizationConfiguration";
const NODE_AGENTS: &str = "node-agent-authorizer";

#[derive(Deserialize)]
struct Configuration {
    authorizers: Vec<Authorizer>,
}

#[derive(Deserialize)]
struct Authorizer {
    name: String,
    r#type: String,
    webhook: Option<Map<String, Value>>,
}

fn own_config(blueprint: &Blueprint) -> Option<&StructuredConfig> {
    let structured = blueprint.spec().kubernetes.kube_api_server.structured_authorization.as_ref();
    structured.filter(|structured| !structured.config_map_name.is_empty())
}

/// Whether the API server asks any webhook, and so needs a file for its authorizers.
pub fn has_authorizers(blueprint: &Blueprint) -> bool {
    blueprint.admits_nodes() || own_config(blueprint).is_some()
}

/// The file. The users' webhooks come last, so that none can lock the control plane out.
pub fn config(pass: Pass<'_>, cluster_ca: &str, files: &mut Files) -> Progress<Value> {
    let mut authorizers = vec![json!({"type": "Node", "name": "node"}), json!({"type": "RBAC", "name": "rbac"})];
    if pass.blueprint.admits_nodes() {
        authorizers.push(for_node_agents(cluster_ca, files));
    }
    if let Some(structured) = own_config(pass.blueprint) {
        authorizers.extend(of_user(pass, structured, files)?);
    }
    Ok(json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": KIND, "authorizers": authorizers}))
}

/// Node agents have no roles. The resource manager lets each see only what belongs to its own machine.
fn for_node_agents(cluster_ca: &str, files: &mut Files) -> Value {
    let url = format!("https://{}/webhooks/auth/nodeagent", resource_manager::NAME);
    let kubeconfig = Kubeconfig::new(NODE_AGENTS, &[(NODE_AGENTS, &url)], cluster_ca, User::Anonymous {});
    let settings = json!({
        // An answer depends on the Machine as it is now. Zero would mean the default of minutes.
        "authorizedTTL": "1ns",
        "unauthorizedTTL": "1ns",
        "timeout": "10s",
        "failurePolicy": "Deny",
        "subjectAccessReviewVersion": "v1",
        "matchConditionSubjectAccessReviewVersion": "v1",
        "matchConditions": [{"expression": format!("'{}' in request.groups", agent::GROUP)}],
    });
    webhook(NODE_AGENTS, settings, &files.add("node-agents.kubeconfig", &kubeconfig.to_json()))
}

fn of_user(pass: Pass<'_>, structured: &StructuredConfig, files: &mut Files) -> Progress<Vec<Value>> {
    let config_map = &structured.config_map_name;
    let own: Configuration = sources::document(pass, config_map, "config.yaml", KIND)?;
    let mut authorizers = Vec::new();
    for (index, Authorizer { name, r#type, webhook: settings }) in own.authorizers.into_iter().enumerate() {
        let wrong =
            |problem| Fault::configuration(format!("authorizer {name:.60?} in ConfigMap {config_map} {problem}"));
        let settings = settings.filter(|_| r#type == "Webhook").ok_or_else(|| wrong("must be of the type Webhook"))?;
        if ["node", "rbac", NODE_AGENTS].contains(&name.as_str()) {
            return Err(wrong("needs another name").into());
        }
        let reference = structured.kubeconfigs.iter().find(|reference| reference.authorizer_name == name);
        let reference = reference.ok_or_else(|| wrong("needs an entry in structuredAuthorization.kubeconfigs"))?;
        let kubeconfig = sources::kubeconfig(pass, &reference.secret_name)?;
        authorizers.push(webhook(
            &name,
            settings.into(),
            &files.add(&format!("authorizer-{index}.kubeconfig"), &kubeconfig),
        ));
    }
    Ok(authorizers)
}

fn webhook(name: &str, settings: Value, kubeconfig: &str) -> Value {
    let connection = json!({"type": "KubeConfigFile", "kubeConfigFile": kubeconfig});
    json!({"type": "Webhook", "name": name, "webhook": json::with(settings, "connectionInfo", connection)})
}
