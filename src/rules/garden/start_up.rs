//! What the garden must offer before any garden controller acts.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;

use super::secrets::{self, Role};
use crate::{
    error::{Refusal, Result},
    resources::{
        Meta,
        annotations::{DNS_DOMAIN_ANNOTATION, DNS_PROVIDER_ANNOTATION},
        full::Typed,
        gardener::GARDEN_NAMESPACE,
        kubernetes,
    },
    rules::versions,
};

/// The oldest that today's Gardener supports.
const OLDEST_KUBERNETES: (u64, u64) = (1, 32);
const AUTH_TYPES: [&[u8]; 4] = [b"smtp", b"none", b"basic", b"certificate"];

/// Refuses a garden whose Kubernetes is too old.
pub fn check_version(version: &str) -> Result<()> {
    if versions::parse(version).is_some_and(|it| (it.major, it.minor) >= OLDEST_KUBERNETES) {
        return Ok(());
    }
    let (major, minor) = OLDEST_KUBERNETES;
    Err(Refusal::UnsupportedVersion
        .because(format!("the garden runs Kubernetes {version:.40}; it needs {major}.{minor} or later")))
}

/// Refuses a second Secret of a role that allows only one, since that would break every gardenlet.
pub fn check_single_roles(secrets: &[Arc<kubernetes::Secret>]) -> Result<()> {
    for role in [Role::Alerting, Role::GlobalMonitoring] {
        let names: Vec<&str> = with_role(secrets, role).map(|secret| secret.name.as_str()).collect();
        if names.len() > 1 {
            return Err(Refusal::InvalidGardenSecret.because(format!(
                "the Secrets {} in namespace {GARDEN_NAMESPACE} all have role {role}; keep one, and expect \
                 whatever uses the credentials of the others to stop",
                names.join(", ")
            )));
        }
    }
    Ok(())
}

/// Refuses an alerting Secret that no gardenlet could use.
pub fn check_alerting(secret: &Secret) -> Result<()> {
    let auth_type = secret.data.as_ref().and_then(|data| data.get("auth_type"));
    if auth_type.is_some_and(|auth_type| AUTH_TYPES.contains(&auth_type.0.as_slice())) {
        return Ok(());
    }
    let key = secret.key();
    Err(Refusal::InvalidGardenSecret
        .because(format!("the alerting Secret {key} needs an auth_type of smtp, none, basic or certificate")))
}

/// A warning for each domain Secret that does not say which domain it is for, and one for a second internal domain.
///
/// That is no reason to stop, since a Seed that names its own internal domain reads neither.
pub fn domain_warnings(secrets: &[Arc<kubernetes::Secret>]) -> Vec<String> {
    let remedy = format!("annotate it with {DNS_PROVIDER_ANNOTATION} and {DNS_DOMAIN_ANNOTATION}");
    let internal: Vec<&str> = with_role(secrets, Role::InternalDomain).map(|secret| secret.name.as_str()).collect();
    let ambiguity = (internal.len() > 1).then(|| {
        format!(
            "the Secrets {} in namespace {GARDEN_NAMESPACE} all have role {}; keep one, or a gardenlet whose Seed has \
             no spec.dns.internal cannot choose",
            internal.join(", "),
            Role::InternalDomain
        )
    });
    with_role(secrets, Role::InternalDomain)
        .chain(with_role(secrets, Role::DefaultDomain))
        .filter(|secret| secrets::domain(secret).is_none())
        .map(|secret| format!("the domain Secret {} is skipped; {remedy}", secret.key()))
        .chain(ambiguity)
        .collect()
}

/// The metadata of those Secrets that have this role.
pub fn with_role(secrets: &[Arc<kubernetes::Secret>], role: Role) -> impl Iterator<Item = &Meta> {
    secrets.iter().map(|secret| &secret.metadata).filter(move |secret| secrets::role(secret) == Some(role))
}
