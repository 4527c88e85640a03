//! A control plane's CAs, keys and certificates, and the Secrets that hold them.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    blueprint::{Blueprint, Endpoint},
    components::{API_SERVER, CONTROLLER_MANAGER, ETCDS, SCHEDULER},
    flags,
};
use crate::{
    error::{Refusal, Result},
    pki::{Algorithm, Holder, Pair},
    resources::{gardener::shoot::BUILT_FOR_LABEL, hash::sha256, json},
    rules::mcm_objects::KUBECONFIG_DIRECTORY,
};

pub const CA: &str = "ca";
pub const CA_CLIENT: &str = "ca-client";
pub const CA_ETCD: &str = "ca-etcd";
pub const CA_ETCD_PEER: &str = "ca-etcd-peer";
pub const CA_FRONT_PROXY: &str = "ca-front-proxy";
pub const CA_KUBELET: &str = "ca-kubelet";
pub const SERVICE_ACCOUNT_KEY: &str = "service-account-key";
pub const ENCRYPTION_KEY: &str = "kube-apiserver-etcd-encryption-key";
pub const API_SERVER_CONFIG: &str = "kube-apiserver-config";
pub const ETCD_CLIENT: &str = "etcd-client";
pub const KUBELET_CLIENT: &str = "kube-apiserver-kubelet";
pub const FRONT_PROXY_CLIENT: &str = "kube-aggregator";
pub const FRONT_PROXY_USER: &str = "system:kube-aggregator";
pub const GENERIC_KUBECONFIG: &str = "generic-token-kubeconfig";

/// On a CA, in seconds since 1970.
pub const VALID_UNTIL_LABEL: &str = "valid-until-time";
/// Of a CA and of a control plane's certificates.
pub const VALIDITY: Duration = Duration::from_hours(10 * 365 * 24);
const CHECKSUM_ANNOTATION: &str = "espalier.dev/certificate-checksum";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lasting {
    Authority(Algorithm),
    SigningKey,
    EncryptionKey,
}

/// What a cluster cannot be restored without. Gardener's API server signs only with RSA, and many who check a
/// ServiceAccount's token know nothing else.
pub const LASTING: [(&str, Lasting); 8] = [
    (CA, Lasting::Authority(Algorithm::Ecdsa)),
    (CA_CLIENT, Lasting::Authority(Algorithm::Rsa)),
    (CA_ETCD, Lasting::Authority(Algorithm::Ecdsa)),
    (CA_ETCD_PEER, Lasting::Authority(Algorithm::Ecdsa)),
    (CA_FRONT_PROXY, Lasting::Authority(Algorithm::Ecdsa)),
    (CA_KUBELET, Lasting::Authority(Algorithm::Ecdsa)),
    (SERVICE_ACCOUNT_KEY, Lasting::SigningKey),
    (ENCRYPTION_KEY, Lasting::EncryptionKey),
];

/// Its label `persist` puts it into every backup.
pub fn lasting_secret(blueprint: &Blueprint, name: &str, data: &Value, valid_until: Option<Timestamp>) -> Value {
    let own = json!({
        "persist": "true", BUILT_FOR_LABEL: blueprint.uid(),
        VALID_UNTIL_LABEL: valid_until.map(|time| time.as_second().to_string()),
    });
    json!({"metadata": {"labels": json::merged(labels(name), &own)}, "type": "Opaque", "immutable": true, "data": data})
}

/// Extensions find a Secret by these.
fn labels(name: &str) -> Value {
    json!({"name": name, "managed-by": "secrets-manager", "manager-identity": "espalier"})
}

/// A CA's Secret as a [`Pair`].
pub fn authority(secret: &Value) -> Result<Pair> {
    Ok(Pair { certificate: text_of(secret, "ca.crt")?, key: text_of(secret, "ca.key")? })
}

pub fn text_of(secret: &Value, name: &str) -> Result<String> {
    json::secret_value(secret, name).and_then(|bytes| String::from_utf8(bytes).ok()).ok_or_else(|| {
        Refusal::UnreadableObject
            .because(format!("Secret {} has no {name}; restore it from a backup", json::key(secret)))
    })
}

/// The name of the Secret that has a CA without its key.
pub fn bundle_name(authority: &str) -> String {
    format!("{authority}-bundle")
}

/// For a Secret that is made from the lasting ones, and is in no backup.
pub fn derived_secret(name: &str, data: &Value) -> Value {
    json!({"metadata": {"labels": labels(name)}, "data": data})
}

/// Only health checks may be anonymous, and Secrets are encrypted in etcd.
pub fn api_server_config(encryption_key: &Value) -> Result<Value> {
    let key = json!({"name": text_of(encryption_key, "key")?, "secret": encryption_key.pointer("/data/secret")});
    let encryption = json!({
        "apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
        "resources": [{"resources": ["secrets"], "providers": [{"aescbc": {"keys": [key]}}, {"identity": {}}]}],
    });
    let authentication = json!({
        "apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration",
        "anonymous": {"enabled": true, "conditions": [{"path": "/livez"}, {"path": "/readyz"}]},
    });
    Ok(json::secret_data([
        ("encryption.yaml", encryption.to_string()),
        ("authentication.yaml", authentication.to_string()),
    ]))
}

/// For a Pod beside the API server that has a token mounted next to it.
pub fn generic_kubeconfig(cluster_ca: &str) -> Value {
    let user = json!({"tokenFile": format!("{KUBECONFIG_DIRECTORY}/token")});
    json::secret_data([("kubeconfig", kubeconfig("shoot", &[("shoot", INNER_URL)], cluster_ca, &user).to_string())])
}

/// The API server, from its own namespace.
pub const INNER_URL: &str = "https://kube-apiserver";

/// With a context for each of the `servers`, which have a name and a URL. The first is the current one.
pub fn kubeconfig(user_name: &str, servers: &[(&str, &str)], cluster_ca: &str, user: &Value) -> Value {
    let ca = BASE64_STANDARD.encode(cluster_ca);
    let cluster = |(name, url): &(&str, &str)| json!({"name": name, "cluster": {"server": url, "certificate-authority-data": ca}});
    let context = |(name, _): &(&str, &str)| json!({"name": name, "context": {"cluster": name, "user": user_name}});
    json!({
        "apiVersion": "v1", "kind": "Config",
        "clusters": servers.iter().map(cluster).collect::<Value>(),
        "users": [{"name": user_name, "user": user}],
        "contexts": servers.iter().map(context).collect::<Value>(),
        "current-context": servers.first().map(|(name, _)| name),
    })
}

/// A kubeconfig's user.
pub fn certificate_user(pair: &Pair) -> Value {
    json::secret_data([("client-certificate-data", &pair.certificate), ("client-key-data", &pair.key)])
}

/// One certificate of the control plane.
#[derive(Debug)]
pub struct Certificate {
    pub secret: String,
    pub authority: &'static str,
    pub holder: Holder,
    is_kubeconfig: bool,
}

impl Certificate {
    fn checksum(&self, authority: &Pair) -> String {
        sha256(&json!([self.holder, authority.certificate]).to_string())
    }

    pub fn is_in(&self, secret: &Value, authority: &Pair) -> bool {
        json::annotation(secret, CHECKSUM_ANNOTATION) == self.checksum(authority)
    }

    pub fn to_secret(&self, issued: &Pair, authority: &Pair, cluster_ca: &str) -> Value {
        let data = if self.is_kubeconfig {
            let config = kubeconfig(&self.secret, &[("shoot", INNER_URL)], cluster_ca, &certificate_user(issued));
            json::secret_data([("kubeconfig", config.to_string())])
        } else {
            json::secret_data([("tls.crt", &issued.certificate), ("tls.key", &issued.key)])
        };
        let stamp = json!({"metadata": {"annotations": {CHECKSUM_ANNOTATION: self.checksum(authority)}}});
        json::merged(derived_secret(&self.secret, &data), &stamp)
    }
}

pub fn certificates(blueprint: &Blueprint, endpoint: &Endpoint) -> Vec<Certificate> {
    let new = |secret: &str, authority, holder| Certificate {
        secret: secret.into(),
        authority,
        holder,
        is_kubeconfig: false,
    };
    let server = |name: &str, hosts: Vec<String>| {
        let hosts = hosts.into_iter().chain(["localhost".into(), "127.0.0.1".into()]).collect();
        Holder { name: name.into(), group: None, hosts }
    };
    let own = [
        Some(endpoint.host.clone()),
        blueprint.internal_host(),
        blueprint.external_host(),
        flags::service_ip(blueprint),
    ];
    let hosts = [service_names(API_SERVER, &blueprint.namespace), service_names("kubernetes", "default")].concat();
    let mut all = vec![
        new(API_SERVER, CA, server(API_SERVER, hosts.into_iter().chain(own.into_iter().flatten()).collect())),
        new(ETCD_CLIENT, CA_ETCD, Holder::client(ETCD_CLIENT, None)),
        new(KUBELET_CLIENT, CA_KUBELET, Holder::client("system:kube-apiserver:kubelet", None)),
        new(FRONT_PROXY_CLIENT, CA_FRONT_PROXY, Holder::client(FRONT_PROXY_USER, None)),
    ];
    for etcd in ETCDS {
        let names = ["client", "peer"].map(|it| format!("{etcd}-{it}")).into_iter().chain([format!("*.{etcd}-peer")]);
        let hosts = names.flat_map(|name| service_names(&name, &blueprint.namespace)).chain([format!("{etcd}-local")]);
        let holder = server(etcd, hosts.collect());
        all.extend([
            new(&format!("{etcd}-server"), CA_ETCD, holder.clone()),
            new(&format!("{etcd}-peer"), CA_ETCD_PEER, holder),
        ]);
    }
    for name in [CONTROLLER_MANAGER, SCHEDULER] {
        all.push(Certificate {
            is_kubeconfig: true,
            ..new(name, CA_CLIENT, Holder::client(&format!("system:{name}"), None))
        });
    }
    all
}

fn service_names(name: &str, namespace: &str) -> Vec<String> {
    let qualified = ["", ".svc", ".svc.cluster.local"].map(|suffix| format!("{name}.{namespace}{suffix}"));
    [name.to_owned()].into_iter().chain(qualified).collect()
}
