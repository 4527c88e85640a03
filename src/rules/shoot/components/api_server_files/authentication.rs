//! Whose tokens the API server accepts, and what it answers without any.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::sources;
use crate::{
    resources::full,
    rules::shoot::{pass::Pass, plan::Progress},
};

const KIND: &str = "AuthenticationConfiguration";
/// The kubelet's probes have no credentials.
const PROBED_PATHS: [&str; 2] = ["/livez", "/readyz"];

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Configuration {
    api_version: String,
    kind: String,
    jwt: Option<Vec<Value>>,
    anonymous: Anonymous,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Anonymous {
    enabled: bool,
    /// With none, every path is open.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conditions: Vec<OpenPath>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct OpenPath {
    path: String,
}

/// The user's own configuration, if there is one. Only health checks are anonymous unless the user says otherwise.
pub fn config(pass: Pass<'_>) -> Progress<Value> {
    let settings = &pass.blueprint.spec().kubernetes.kube_api_server;
    let own = settings.structured_authentication.as_ref().map(|structured| structured.config_map_name.as_str());
    let mut config: Configuration = match own.filter(|name| !name.is_empty()) {
        Some(name) => sources::document(pass, name, "config.yaml", KIND)?,
        None => Configuration::default(),
    };
    // Every version of Kubernetes that Espalier builds reads this one.
    config.api_version = "apiserver.config.k8s.io/v1beta1".into();
    config.kind = KIND.into();
    config.anonymous.enabled |= settings.enable_anonymous_authentication == Some(true);
    config.anonymous.let_probes_in();
    Ok(full::to_json(&config))
}

impl Anonymous {
    fn let_probes_in(&mut self) {
        if !self.enabled {
            *self = Self { enabled: true, conditions: Vec::new() };
        } else if self.conditions.is_empty() {
            return;
        }
        for probed in PROBED_PATHS.map(|path| OpenPath { path: path.into() }) {
            if !self.conditions.contains(&probed) {
                self.conditions.push(probed);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_probes_get_in_and_nothing_else_is_opened() {
        for (is_enabled, chosen, expected) in [
            (false, &[][..], &["/livez", "/readyz"][..]),
            (false, &["/version"], &["/livez", "/readyz"]),
            (true, &["/readyz", "/version"], &["/readyz", "/version", "/livez"]),
            (true, &[], &[]),
        ] {
            let conditions: Value = chosen.iter().map(|path| json!({"path": path})).collect();
            let mut anonymous =
                Anonymous::deserialize(json!({"enabled": is_enabled, "conditions": conditions})).unwrap();
            anonymous.let_probes_in();
            assert!(anonymous.enabled && anonymous.conditions.iter().map(|it| &it.path).eq(expected), "{chosen:?}");
        }
    }
}
