//! The specs from which no cluster would come, or not the one that was asked for.

use super::{
    blueprint::Blueprint,
    components,
    fault::Fault,
    flags::{self, DEFAULT_SERVICES},
    nodes::kubelet_settings,
};
use crate::{
    resources::is_valid_name,
    rules::versions::{self, Version},
};

/// The first that can keep all but its health checks from anonymous callers.
const OLDEST_VERSION: Version = Version::new(1, 32, 0);

/// Fails on a spec that Espalier cannot build, and says what to change.
pub fn check(blueprint: &Blueprint) -> Result<(), Fault> {
    let spec = blueprint.spec();
    let problem = |text: String| Err(Fault::configuration(text));
    if versions::parse(&spec.kubernetes.version).is_none_or(|version| version < OLDEST_VERSION) {
        return problem(format!("set spec.kubernetes.version to one of the CloudProfile's, from {OLDEST_VERSION} on"));
    }
    // It decides who gets in, so it may not be dropped in silence.
    if spec.kubernetes.kube_api_server.oidc_config.is_some() {
        return problem("replace spec.kubernetes.kubeAPIServer.oidcConfig with structuredAuthentication".into());
    }
    if let Some(name) = components::encrypted_resources(blueprint).into_iter().find(|name| !is_valid_name(name)) {
        return problem(format!("{name:.60?} in encryptionConfig.resources must be a plural such as deployments.apps"));
    }
    for (name, range) in [("services", flags::service_range(blueprint)), ("pods", flags::pod_range(blueprint))] {
        if flags::first_address(range).is_none() {
            return problem(format!("spec.networking.{name} must be a range such as {DEFAULT_SERVICES}"));
        }
    }
    if let Some(pool) = spec.provider.workers.iter().find(|pool| pool.machine.image.version.is_empty()) {
        return problem(format!("worker pool {:.40} needs a machine.image that the CloudProfile offers", pool.name));
    }
    if blueprint.has_workers() && spec.networking.r#type.as_deref().is_none_or(str::is_empty) {
        return problem("a Shoot with worker pools needs spec.networking.type".into());
    }
    if blueprint.admits_nodes() {
        if flags::dns_address(blueprint).is_none() {
            return problem("spec.networking.services must have at least 16 addresses".into());
        }
        for pool in &spec.provider.workers {
            kubelet_settings::Settings::of(blueprint, pool)?;
        }
    }
    check_credentials(blueprint)
}

/// Credentials of another kind would otherwise be reported as a Secret that is missing.
fn check_credentials(blueprint: &Blueprint) -> Result<(), Fault> {
    let check = |field: &str, kind: Option<&str>| match kind {
        None | Some("" | "Secret") => Ok(()),
        Some(kind) => Err(format!("{field}.credentialsRef names a {kind:.40}; Espalier can use only a Secret there")),
    };
    let primary = blueprint.spec().dns.providers.iter().find(|provider| provider.primary == Some(true));
    let kind = primary.and_then(|provider| provider.credentials_ref.as_ref()).map(|it| it.kind.as_str());
    check("spec.dns.providers", kind).map_err(Fault::configuration)?;

    // The Shoot's user cannot correct the Seed, so these are tried again.
    let seed = &blueprint.seed.typed.spec;
    let kind = seed.backup.as_ref().and_then(|backup| backup.credentials_ref.as_ref()?.kind.as_deref());
    check("the Seed's spec.backup", kind).map_err(Fault::new)?;
    let kind = seed.dns.internal.as_ref().and_then(|domain| domain.credentials_ref.kind.as_deref());
    check("the Seed's spec.dns.internal", kind).map_err(Fault::new)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn with(settings: &Value) -> Blueprint {
        Blueprint::sample(&json!({"spec": {"kubernetes": {"kubeAPIServer": settings}}}))
    }

    #[test]
    fn credentials_of_another_kind_are_not_taken_for_a_missing_secret() {
        for (kind, is_refused) in [("Secret", false), ("WorkloadIdentity", true)] {
            let reference = json!({"kind": kind, "name": "a"});
            let dns = json!({"providers": [{"primary": true, "credentialsRef": reference}]});
            let on_seed = |spec: Value| {
                let mut blueprint = Blueprint::sample(&json!({}));
                blueprint.seed.typed.spec = serde_json::from_value(spec).unwrap();
                blueprint
            };
            let is_named =
                |blueprint: Blueprint| check(&blueprint).is_err_and(|fault| fault.description.contains(kind));
            assert_eq!(is_named(Blueprint::sample(&json!({"spec": {"dns": dns}}))), is_refused);
            for seed in [
                json!({"backup": {"credentialsRef": reference}}),
                json!({"dns": {"internal": {"credentialsRef": reference}}}),
            ] {
                assert_eq!(is_named(on_seed(seed)), is_refused);
            }
        }
    }

    #[test]
    fn a_security_setting_is_refused_rather_than_dropped() {
        let harmless =
            json!({"enableAnonymousAuthentication": false, "encryptionConfig": {"resources": []}, "auditConfig": {}});
        assert_eq!(check(&with(&harmless)), Ok(()));
        for (name, value) in [("oidcConfig", json!({})), ("encryptionConfig", json!({"resources": ["*.*"]}))] {
            assert!(check(&with(&json!({name: value}))).is_err_and(|fault| fault.description.contains(name)));
        }
    }
}
