//! The Secrets in namespace `garden` that have a role, and their copies for each Seed.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::{
    error::{Refusal, Result},
    resources::{
        Meta, Whole,
        gardener::{
            GARDEN_NAMESPACE, ROLE_LABEL, Seed,
            seed::{self, Domain},
        },
        json,
        kubernetes::{DNS_DOMAIN_ANNOTATION, DNS_PROVIDER_ANNOTATION, Namespace, Secret},
    },
    rules::metadata::controller_reference,
};

pub const INTERNAL_DOMAIN: &str = "internal-domain";
pub const DEFAULT_DOMAIN: &str = "default-domain";
const ALERTING: &str = "alerting";
const GLOBAL_MONITORING: &str = "global-monitoring";

const OLD_ROLE_LABEL: &str = "garden.sapcloud.io/role";
pub const MONITORING_SECRET: &str = "monitoring-ingress-credentials";
/// The first three belong to Shoots of the project `garden`. No other seed may get them.
const UNSHARED_ROLES: [&str; 6] =
    ["kubeconfig", "ssh-keypair", "monitoring", "helm-pull-secret", "oci-ca-bundle", "resource-reference"];
const AUTH_TYPES: [&[u8]; 4] = [b"smtp", b"none", b"basic", b"certificate"];

pub fn role(secret: &Meta) -> Option<&str> {
    secret.labels.get(ROLE_LABEL).or(secret.labels.get(OLD_ROLE_LABEL))
}

/// `None` unless both annotations are there.
pub fn domain(secret: &Meta) -> Option<Domain> {
    let annotation = |name| secret.annotation(name).filter(|value| !value.is_empty()).map(str::to_owned);
    Some(Domain { r#type: annotation(DNS_PROVIDER_ANNOTATION)?, domain: annotation(DNS_DOMAIN_ANNOTATION)? })
}

/// Whether `validate` reads it.
pub fn is_validated(secret: &Meta) -> bool {
    role(secret).is_some_and(|role| [INTERNAL_DOMAIN, DEFAULT_DOMAIN, ALERTING, GLOBAL_MONITORING].contains(&role))
}

/// Fails on what would break every gardenlet, and returns warnings about the rest.
pub fn validate(secrets: &[Whole<Secret>]) -> Result<Vec<String>> {
    let with_role = |wanted| secrets.iter().filter(move |secret| role(&secret.view.metadata) == Some(wanted));
    let invalid = |problem: String| Err(Refusal::InvalidGardenSecret.because(problem));
    for single in [INTERNAL_DOMAIN, ALERTING, GLOBAL_MONITORING] {
        let names: Vec<&str> = with_role(single).map(|secret| secret.view.metadata.name.as_str()).collect();
        if names.len() > 1 {
            let names = names.join(", ");
            return invalid(format!(
                "the Secrets {names} in namespace {GARDEN_NAMESPACE} all have role {single}; keep one"
            ));
        }
    }
    for secret in with_role(ALERTING) {
        if json::secret_value(&secret.json, "auth_type").is_none_or(|it| !AUTH_TYPES.contains(&it.as_slice())) {
            let key = secret.view.metadata.key();
            return invalid(format!(
                "the alerting Secret {key} needs an auth_type of smtp, none, basic or certificate"
            ));
        }
    }
    let mut warnings = Vec::new();
    for meta in with_role(INTERNAL_DOMAIN).chain(with_role(DEFAULT_DOMAIN)).map(|secret| &secret.view.metadata) {
        if domain(meta).is_none() {
            warnings.push(format!(
                "the domain Secret {} is skipped; annotate it with {DNS_PROVIDER_ANNOTATION} and {DNS_DOMAIN_ANNOTATION}",
                meta.key()
            ));
        }
    }
    Ok(warnings)
}

/// A second Secret with this role would stop every gardenlet, so one of any name counts.
pub fn has_monitoring_credentials(secrets: &[Arc<Secret>]) -> bool {
    let counts = |meta: &Meta| role(meta) == Some(GLOBAL_MONITORING) || meta.name == MONITORING_SECRET;
    secrets.iter().any(|secret| counts(&secret.metadata))
}

pub fn monitoring_credentials(password: &str) -> Value {
    json!({
        "metadata": {"namespace": GARDEN_NAMESPACE, "name": MONITORING_SECRET, "labels": {ROLE_LABEL: GLOBAL_MONITORING}},
        "type": "Opaque",
        "stringData": {"username": "admin", "password": password},
    })
}

/// Whether each Seed gets a copy of it; in a Seed's namespace, whether it is such a copy.
pub fn is_shared(secret: &Meta) -> bool {
    secret.labels.get(ROLE_LABEL).is_some_and(|role| !UNSHARED_ROLES.contains(&role))
}

/// The Seed's namespace as it should be. The copies hold DNS and alerting credentials, so they go
/// into no namespace that someone else made.
pub fn seed_namespace(seed: &Seed, live: Option<&Whole<Namespace>>) -> Result<Value> {
    let name = seed::namespace_of(&seed.metadata.name);
    let existing = match live {
        None => json!({"metadata": {"ownerReferences": [controller_reference(seed, true)]}}),
        Some(live) if live.view.metadata.is_owned_by(&seed.metadata) => live.json.clone(),
        Some(_) => {
            return Err(Refusal::NamespaceTaken.because(format!(
                "namespace {name} is not owned by Seed {}, so it gets no Secrets; delete it to have it made anew",
                seed.metadata.name
            )));
        }
    };
    Ok(json::merged(existing, &json!({"metadata": {"name": name, "labels": {ROLE_LABEL: "seed"}}})))
}

/// A Secret's type cannot be changed, so a new type takes a new copy.
pub fn is_copy_of(copy: &Whole<Secret>, source: &Whole<Secret>) -> bool {
    copy.view.metadata.name == source.view.metadata.name && copy.json.get("type") == source.json.get("type")
}

/// The copy of `source` in `namespace`, made from the one that is there.
pub fn copy(source: &Value, namespace: &str, existing: Option<&Value>) -> Value {
    let emptied = json!({"metadata": {"labels": null, "annotations": null}, "data": null});
    let content = json!({
        "metadata": {
            "namespace": namespace,
            "name": source.pointer("/metadata/name"),
            "labels": source.pointer("/metadata/labels"),
            "annotations": source.pointer("/metadata/annotations"),
        },
        "type": source.get("type"),
        "data": source.get("data"),
    });
    json::merged(json::merged(existing.cloned().unwrap_or_default(), &emptied), &content)
}
