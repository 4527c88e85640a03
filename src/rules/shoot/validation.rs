//! The specs from which no cluster would come, or not the one that was asked for.

use super::{
    blueprint::Blueprint,
    fault::Fault,
    flags::{self, DEFAULT_SERVICES},
};
use crate::{
    resources::full::gardener::kubernetes::ApiServer,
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
    if let Some(setting) = unsupported_setting(&spec.kubernetes.kube_api_server) {
        return problem(format!("Espalier cannot apply spec.kubernetes.kubeAPIServer.{setting}; remove it"));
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

/// Each of these decides who gets in or what is recorded, so none may be dropped in silence.
fn unsupported_setting(settings: &ApiServer) -> Option<&'static str> {
    let settings = [
        ("oidcConfig", settings.oidc_config.is_some()),
        ("structuredAuthentication", settings.structured_authentication.is_some()),
        ("structuredAuthorization", settings.structured_authorization.is_some()),
        ("auditConfig.auditPolicy", settings.audit_config.audit_policy.is_some()),
        ("encryptionConfig.resources", !settings.encryption_config.resources.is_empty()),
        ("serviceAccountConfig.maxTokenExpiration", settings.service_account_config.max_token_expiration.is_some()),
        ("admissionPlugins.config", settings.admission_plugins.iter().flatten().any(|it| it.config.is_some())),
        ("enableAnonymousAuthentication", settings.enable_anonymous_authentication == Some(true)),
    ];
    settings.into_iter().find_map(|(name, is_set)| is_set.then_some(name))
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
            for blueprint in [
                Blueprint::sample(&json!({"spec": {"dns": dns}})),
                on_seed(json!({"backup": {"credentialsRef": reference}})),
                on_seed(json!({"dns": {"internal": {"credentialsRef": reference}}})),
            ] {
                assert_eq!(check(&blueprint).is_err_and(|fault| fault.description.contains(kind)), is_refused);
            }
        }
    }

    #[test]
    fn a_security_setting_is_refused_rather_than_dropped() {
        let harmless =
            json!({"enableAnonymousAuthentication": false, "encryptionConfig": {"resources": []}, "auditConfig": {}});
        assert_eq!(check(&with(&harmless)), Ok(()));
        for (name, value) in [
            ("oidcConfig", json!({})),
            ("auditConfig", json!({"auditPolicy": {}})),
            ("encryptionConfig", json!({"resources": ["configmaps"]})),
            ("admissionPlugins", json!([{"name": "PodSecurity", "config": {}}])),
            ("enableAnonymousAuthentication", json!(true)),
        ] {
            assert!(check(&with(&json!({name: value}))).is_err_and(|fault| fault.description.contains(name)));
        }
    }
}
