//! The settings of the API server's admission plugins.

use serde_json::{Value, json};

use super::{files::Files, sources};
use crate::{
    resources::{full::gardener::kubernetes::AdmissionPlugin, json},
    rules::shoot::{blueprint::Blueprint, fault::Fault, pass::Pass, plan::Progress},
};

const KUBECONFIG_FIELD: &str = "kubeConfigFile";

fn configured(blueprint: &Blueprint) -> impl Iterator<Item = &AdmissionPlugin> {
    let plugins = blueprint.spec().kubernetes.kube_api_server.admission_plugins.iter().flatten();
    plugins.filter(|it| it.disabled != Some(true) && (it.config.is_some() || it.kubeconfig_secret_name.is_some()))
}

/// Whether any plugin has settings.
pub fn is_configured(blueprint: &Blueprint) -> bool {
    configured(blueprint).next().is_some()
}

/// The file with the settings of all plugins.
pub fn config(pass: Pass<'_>, files: &mut Files) -> Progress<Value> {
    let mut plugins = Vec::new();
    for (index, plugin) in configured(pass.blueprint).enumerate() {
        let mut settings = plugin.config.clone().unwrap_or_else(|| json!({}));
        remove_paths(&mut settings);
        if let Some(secret) = &plugin.kubeconfig_secret_name {
            let path = files.add(&format!("admission-{index}.kubeconfig"), &sources::kubeconfig(pass, secret)?);
            settings = json::merged(settings, &naming_kubeconfig(&plugin.name, &path)?);
        }
        plugins.push(json!({"name": plugin.name, "configuration": settings}));
    }
    Ok(json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration", "plugins": plugins}))
}

/// The part of a plugin's settings that names its kubeconfig.
fn naming_kubeconfig(plugin: &str, path: &str) -> Result<Value, Fault> {
    match plugin {
        "ImagePolicyWebhook" => Ok(json!({"imagePolicy": {KUBECONFIG_FIELD: path}})),
        "MutatingAdmissionWebhook" | "ValidatingAdmissionWebhook" => Ok(json!({
            "apiVersion": "apiserver.config.k8s.io/v1", "kind": "WebhookAdmissionConfiguration", KUBECONFIG_FIELD: path,
        })),
        _ => {
            Err(Fault::configuration(format!("admission plugin {plugin:.60} takes no kubeconfigSecretName; remove it")))
        }
    }
}

/// Some plugins read the field in any case of its letters, and Go takes the Kelvin sign for a K.
fn remove_paths(settings: &mut Value) {
    if let Value::Object(members) = settings {
        members.retain(|name, _| name.to_lowercase() != KUBECONFIG_FIELD.to_lowercase());
        members.values_mut().for_each(remove_paths);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_user_names_no_file_however_the_field_is_spelt() {
        for field in ["kubeConfigFile", "KUBECONFIGFILE", "\u{212a}ubeConfigFile"] {
            let mut settings = json!({field: "/a", "imagePolicy": {field: "/b", "allowTTL": 5}});
            remove_paths(&mut settings);
            assert_eq!(settings, json!({"imagePolicy": {"allowTTL": 5}}));
        }
    }
}
