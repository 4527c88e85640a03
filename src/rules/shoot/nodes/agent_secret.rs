//! The Secret from which a pool's node agents take their configuration, and how to tell that a node has applied it.

use k8s_openapi::api::core::v1::{Node, Secret};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    resources::{
        Key,
        annotations::{APPLIED_CONFIG_ANNOTATION, NODE_CONFIG_ANNOTATION},
        full::{
            self, Resource, Typed,
            extensions::{FileContent, InlineContent, OperatingSystemConfig, OperatingSystemConfigPurpose},
            gardener::pool::Pool,
        },
        gardener::ROLE_LABEL,
        hash::sha256,
        json,
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::shoot::{
        keys,
        pass::Pass,
        plan::{Place, Progress},
        pools::{self, AGENT_SECRET_LABEL, POOL_LABEL},
    },
};

/// The Secret's one file.
pub const FILE: &str = "osc.yaml";

/// The parts of an OperatingSystemConfig that the agent reads. Any other would change the checksum for nothing.
///
/// Webhooks and extensions add to them, so what Espalier does not look into is carried as it is.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ForAgent {
    spec: Spec,
    status: Status,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    cri_config: Option<Value>,
    units: Option<Value>,
    files: Vec<File>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    extension_units: Option<Value>,
    extension_files: Vec<File>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct File {
    content: FileContent,
    #[serde(flatten)]
    rest: serde_json::Map<String, Value>,
}

/// The Secret of a pool, from its OperatingSystemConfig as the extensions have left it.
pub fn of(pass: Pass<'_>, pool: &Pool) -> Progress<Secret> {
    let kind = OperatingSystemConfig::KIND;
    let name = pools::config_name(pass.blueprint, pool, OperatingSystemConfigPurpose::Reconcile);
    let mut config: ForAgent = full::from_json(&kind, pass.seed().require_of(&kind, &name)?)?;
    for file in config.spec.files.iter_mut().chain(&mut config.status.extension_files) {
        inline(pass.seed(), &mut file.content)?;
    }
    let text = json::merged(full::empty_manifest(&kind), &full::to_json(&config)).to_string();

    let mut secret = Secret::named(&Key::new(SYSTEM_NAMESPACE, pools::node_agent_secret(pass.blueprint, pool)));
    secret.set_label(ROLE_LABEL, "operating-system-config");
    secret.set_label(POOL_LABEL, &pool.name);
    secret.set_annotation(NODE_CONFIG_ANNOTATION, &sha256(&text));
    secret.data = Some(keys::secret_data(&[(FILE, text.as_bytes())]));
    Ok(secret)
}

/// A machine cannot read the Secrets of the seed.
fn inline(seed: Place<'_>, content: &mut FileContent) -> Progress {
    if let Some(source) = content.secret_ref.take() {
        let secret: Secret = seed.require(&source.name)?;
        content.inline = Some(InlineContent::encoded(keys::bytes_in(&secret, &source.data_key)?));
    }
    Ok(())
}

/// Whether a Node takes its configuration from this Secret, and has not yet applied it. One that is leaving need not.
pub fn is_outdated(node: &Node, secret: &Secret) -> bool {
    let mut taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    let is_leaving = node.is_deleting() || taints.any(|taint| taint.key == "ToBeDeletedByClusterAutoscaler");
    node.label(AGENT_SECRET_LABEL) == Some(secret.name())
        && !is_leaving
        && node.annotation(APPLIED_CONFIG_ANNOTATION) != secret.annotation(NODE_CONFIG_ANNOTATION)
}
