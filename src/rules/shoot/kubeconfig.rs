//! The kubeconfigs that lead into a Shoot, and what is published in the garden for making one.

use std::{ops::RangeInclusive, time::Duration};

use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde::Serialize;
use serde_json::Value;

use super::{blueprint::uid_of, keys};
use crate::{
    error::{Error, Refusal, Result},
    pki::Pair,
    resources::{
        full::{self, Typed},
        gardener::{Shoot, shoot::BUILT_FOR_LABEL},
    },
};

/// The API server's URL from inside its own namespace.
pub const INNER_URL: &str = "https://kube-apiserver";
/// The group of a project's administrators.
pub const PROJECT_ADMINS: &str = "gardener.cloud:project:admins";
/// The groups that Gardener's API server puts into an administrator's certificate.
pub const ADMIN_GROUPS: [&str; 2] = ["gardener.cloud:system:admins", PROJECT_ADMINS];
/// Ends the name of the ConfigMap beside a Shoot that has the CA of its API server.
pub const CLUSTER_CA: &str = "ca-cluster";
/// Ends the name of the InternalSecret beside a Shoot that has the CA of its clients.
pub const CLIENT_CA: &str = "ca-client";

const DEFAULT_LIFETIME: Duration = Duration::from_hours(1);
const LIFETIMES: RangeInclusive<u64> = 600..=86_400;

/// A kubeconfig with one user. It has no `Debug`, because it can hold a key.
#[derive(Serialize)]
pub struct Kubeconfig {
    #[serde(rename = "apiVersion")]
    api_version: &'static str,
    kind: &'static str,
    clusters: Vec<NamedCluster>,
    users: [NamedUser; 1],
    contexts: Vec<NamedContext>,
    #[serde(rename = "current-context")]
    current_context: Option<String>,
}

#[derive(Serialize)]
struct NamedCluster {
    name: String,
    cluster: ClusterAddress,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
struct ClusterAddress {
    server: String,
    certificate_authority_data: ByteString,
}

#[derive(Serialize)]
struct NamedUser {
    name: String,
    user: User,
}

#[derive(Serialize)]
struct NamedContext {
    name: String,
    context: ContextNames,
}

#[derive(Serialize)]
struct ContextNames {
    cluster: String,
    user: String,
}

/// How a kubeconfig's user proves who they are.
#[derive(Serialize)]
#[serde(untagged)]
pub enum User {
    #[serde(rename_all = "kebab-case")]
    Certificate {
        client_certificate_data: ByteString,
        client_key_data: ByteString,
    },
    #[serde(rename_all = "camelCase")]
    TokenFile {
        token_file: String,
    },
    Token {
        token: String,
    },
    Anonymous {},
}

impl User {
    /// A user with this certificate and key, both in PEM.
    pub fn with_certificate(certificate: &[u8], key: &[u8]) -> Self {
        Self::Certificate {
            client_certificate_data: ByteString(certificate.to_vec()),
            client_key_data: ByteString(key.to_vec()),
        }
    }
}

impl From<&Pair> for User {
    fn from(pair: &Pair) -> Self {
        Self::with_certificate(pair.certificate.as_bytes(), pair.key.as_bytes())
    }
}

impl Kubeconfig {
    /// One with a context for each of the `servers`, which have a name and a URL. The first is the current one.
    pub fn new(user_name: &str, servers: &[(&str, &str)], cluster_ca: &str, user: User) -> Self {
        let cluster = |&(name, url): &(&str, &str)| NamedCluster {
            name: name.into(),
            cluster: ClusterAddress { server: url.into(), certificate_authority_data: ByteString(cluster_ca.into()) },
        };
        let context = |&(name, _): &(&str, &str)| NamedContext {
            name: name.into(),
            context: ContextNames { cluster: name.into(), user: user_name.into() },
        };
        Self {
            api_version: "v1",
            kind: "Config",
            clusters: servers.iter().map(cluster).collect(),
            users: [NamedUser { name: user_name.into(), user }],
            contexts: servers.iter().map(context).collect(),
            current_context: servers.first().map(|&(name, _)| name.into()),
        }
    }

    /// An administrator's, with Gardener's names, so that the kubeconfigs of several Shoots can be merged.
    pub fn for_admin(shoot: &Shoot, servers: &[(&str, &str)], cluster_ca: &str, user: &Pair) -> Self {
        let name = format!("{}--{}", shoot.metadata.namespace, shoot.metadata.name);
        let contexts: Vec<String> = servers.iter().map(|(address, _)| format!("{name}-{address}")).collect();
        let urls: Vec<_> = contexts.iter().zip(servers).map(|(name, (_, url))| (name.as_str(), *url)).collect();
        Self::new(&name, &urls, cluster_ca, user.into())
    }

    /// The kubeconfig with its fields in the order of their names, which is how stored ones have them.
    pub fn to_json(&self) -> Value {
        full::to_json(self)
    }
}

/// Whether the kubeconfig in a Secret trusts exactly these CAs.
pub fn trusts(secret: &Secret, cluster_ca: &str) -> bool {
    let quoted = full::to_json(&ByteString(cluster_ca.into())).to_string();
    keys::text_in(secret, "kubeconfig").is_ok_and(|kubeconfig| kubeconfig.contains(&quoted))
}

/// The name of an object that is published beside a Shoot. `role` is [`CLUSTER_CA`] or [`CLIENT_CA`].
pub fn published_name(shoot: &str, role: &str) -> String {
    format!("{shoot}.{role}")
}

/// Refuses a published object that is left from an earlier Shoot of that name, as it belongs to a cluster that is gone.
pub fn check_published(shoot: &Shoot, object: &impl Typed) -> Result<()> {
    if object.label(BUILT_FOR_LABEL).is_none_or(|uid| uid.is_empty() || uid == uid_of(shoot)) {
        return Ok(());
    }
    Err(Refusal::NoControlPlane.because(format!("{} belongs to an earlier Shoot; try again shortly", object.key())))
}

/// How long a requested kubeconfig lasts. 0 stands for the default.
pub fn lifetime(seconds: i32) -> Result<Duration> {
    match u64::try_from(seconds) {
        Ok(0) => Ok(DEFAULT_LIFETIME),
        Ok(seconds) if LIFETIMES.contains(&seconds) => Ok(Duration::from_secs(seconds)),
        _ => Err(Error::invalid("expirationSeconds", "must be from 600 (10 minutes) to 86400 (24 hours)")),
    }
}

/// The name and URL of each address at which the Shoot's API server answers. It fails if there is none.
pub fn servers(shoot: &full::gardener::Shoot) -> Result<Vec<(&str, &str)>> {
    let addresses = shoot.status.advertised_addresses.iter().map(|it| (it.name.as_str(), it.url.as_str()));
    let servers: Vec<_> = addresses.filter(|(name, _)| ["external", "internal", "unmanaged"].contains(name)).collect();
    if !servers.is_empty() {
        return Ok(servers);
    }
    let cause = match shoot.label(crate::resources::SIMULATED_LABEL) {
        Some("true") => "is simulated, and has no API server; create a Shoot of your own",
        _ => "has no API server yet; try again once it has status.advertisedAddresses",
    };
    Err(Refusal::NoControlPlane.because(format!("Shoot {} {cause}", shoot.key())))
}
