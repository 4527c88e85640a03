//! The API server's configuration files, from the Shoot's spec and the ConfigMaps and Secrets that it names.
//!
//! The API server's Pod holds the cluster's keys. So no text of a user becomes a path there, and a user's kubeconfig
//! may neither run a command nor read a file.

mod admission;
mod authentication;
mod authorization;
mod encryption;
mod files;
mod sources;

use serde::Deserialize;
use serde_json::Value;

use self::files::{ADMISSION, AUDIT_POLICY, AUTHORIZATION, EGRESS, Files};
pub use self::{
    authorization::has_authorizers,
    encryption::{CIPHER, SECRETS, encrypted_resources},
    files::{AUTHENTICATION, ENCRYPTION},
};
use super::{konnectivity, names::API_SERVER_CONFIG};
use crate::rules::shoot::{
    blueprint::Blueprint, fault::Fault, flags::Flags, keys::SecretData, pass::Pass, plan::Progress,
};

/// Every file that the API server of this Shoot reads, but for keys and certificates.
pub fn all(pass: Pass<'_>, cluster_ca: &str) -> Progress<SecretData> {
    let blueprint = pass.blueprint;
    let mut files = Files::default();
    files.add(ENCRYPTION, &encryption::config(pass)?);
    files.add(AUTHENTICATION, &authentication::config(pass)?);
    if has_authorizers(blueprint) {
        let config = authorization::config(pass, cluster_ca, &mut files)?;
        files.add(AUTHORIZATION, &config);
    }
    if admission::is_configured(blueprint) {
        let config = admission::config(pass, &mut files)?;
        files.add(ADMISSION, &config);
    }
    if let Some(policy) = audit_policy(pass)? {
        files.add(AUDIT_POLICY, &policy);
    }
    if blueprint.admits_nodes() {
        files.add(EGRESS, &konnectivity::egress_config());
    }
    Ok(files.0)
}

/// Adds the flags of those files that not every Shoot has.
pub fn with_optional_files(mut flags: Flags, blueprint: &Blueprint) -> Flags {
    let is_audited = blueprint.spec().kubernetes.kube_api_server.audit_config.audit_policy.is_some();
    for (is_there, flag, file) in [
        (has_authorizers(blueprint), "authorization-config", AUTHORIZATION),
        (admission::is_configured(blueprint), "admission-control-config-file", ADMISSION),
        (is_audited, "audit-policy-file", AUDIT_POLICY),
        (blueprint.admits_nodes(), "egress-selector-config-file", EGRESS),
    ] {
        if is_there {
            flags = flags.file(flag, API_SERVER_CONFIG, file);
        }
    }
    // The audit log is the container's standard output, where the seed's collector of logs finds it.
    flags.optional("audit-log-path", is_audited.then_some("-"))
}

fn audit_policy(pass: Pass<'_>) -> Progress<Option<Value>> {
    #[derive(Deserialize)]
    struct Policy {
        rules: Vec<Value>,
    }
    let Some(policy) = &pass.blueprint.spec().kubernetes.kube_api_server.audit_config.audit_policy else {
        return Ok(None);
    };
    let name = policy.config_map_ref.as_ref().and_then(|reference| reference.name.as_deref()).unwrap_or_default();
    let policy: Value = sources::document(pass, name, "policy", "Policy")?;
    if !Policy::deserialize(&policy).is_ok_and(|policy| !policy.rules.is_empty()) {
        return Err(Fault::configuration(format!("the audit policy in ConfigMap {name} needs a list of rules")).into());
    }
    Ok(Some(policy))
}
