//! The roles that Secrets in namespace `garden` can have.

use crate::resources::{
    Meta,
    annotations::{DNS_DOMAIN_ANNOTATION, DNS_PROVIDER_ANNOTATION},
    gardener::{ROLE_LABEL, seed::Domain},
};

const OLD_ROLE_LABEL: &str = "garden.sapcloud.io/role";

/// The roles that have a meaning to the garden controllers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// The domain and DNS credentials for the names that the landscape itself uses.
    InternalDomain,
    /// A domain and DNS credentials for Shoots that bring none.
    DefaultDomain,
    /// Where the seeds send their alerts.
    Alerting,
    /// The password of the seeds' monitoring.
    GlobalMonitoring,
}

/// The Secret's role, by today's label or else by the older one.
pub fn role(secret: &Meta) -> Option<Role> {
    secret.labels.get(ROLE_LABEL).or(secret.labels.get(OLD_ROLE_LABEL))?.parse().ok()
}

/// The domain that the Secret is for, if it has both annotations of one.
pub fn domain(secret: &Meta) -> Option<Domain> {
    let annotation = |name| secret.annotation(name).filter(|value| !value.is_empty()).map(str::to_owned);
    Some(Domain { r#type: annotation(DNS_PROVIDER_ANNOTATION)?, domain: annotation(DNS_DOMAIN_ANNOTATION)? })
}
