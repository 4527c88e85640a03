//! The certificates of a control plane, which are made from its CAs and are in no backup.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::{
    keys,
    kubeconfig::{INNER_URL, Kubeconfig, User},
    plan::{Intent, Place, Progress, Recipe},
};
use crate::{
    pki::Holder,
    resources::{full::Typed, hash::sha256},
    rules::policy::end_of,
};

/// The checksum of whom a certificate names and who has signed it. Another one has it issued again.
const CHECKSUM_ANNOTATION: &str = "espalier.dev/certificate-checksum";

/// One certificate that a component needs.
#[derive(Debug)]
pub struct Certificate {
    secret: String,
    authority: &'static str,
    holder: Holder,
    /// With one, the certificate is stored as a kubeconfig for this URL.
    server: Option<&'static str>,
}

impl Certificate {
    /// A client's certificate, in a Secret of this name.
    pub fn client(secret: &str, authority: &'static str, user: &str) -> Self {
        Self { secret: secret.to_owned(), authority, holder: Holder::client(user, None), server: None }
    }

    /// A server's certificate for these hosts and for loopback.
    pub fn server(secret: &str, authority: &'static str, name: &str, mut hosts: Vec<String>) -> Self {
        hosts.extend(["localhost".into(), "127.0.0.1".into()]);
        let holder = Holder { name: name.to_owned(), group: None, hosts };
        Self { secret: secret.to_owned(), authority, holder, server: None }
    }

    /// A kubeconfig by which one of Kubernetes' own components reaches the API server.
    pub fn kubeconfig(component: &str) -> Self {
        Self::kubeconfig_for(component, INNER_URL)
    }

    /// Like [`Self::kubeconfig`], for a component that reaches the API server at another URL.
    pub fn kubeconfig_for(component: &str, server: &'static str) -> Self {
        Self { server: Some(server), ..Self::client(component, keys::CA_CLIENT, &format!("system:{component}")) }
    }

    /// Issues the certificate and stores it, unless its Secret has one for the same holder from the same CA.
    pub fn provide(&self, seed: Place<'_>, cluster_ca: &str, now: Timestamp) -> Progress {
        let authority = keys::authority_in(&seed.require(self.authority)?)?;
        let checksum = sha256(&json!([self.holder, authority.certificate]).to_string());
        let stored: Option<Secret> = seed.get(&self.secret)?;
        if stored.is_some_and(|secret| secret.annotation(CHECKSUM_ANNOTATION) == Some(&checksum)) {
            return Ok(());
        }
        let until = end_of(now, keys::VALIDITY);
        let issued =
            seed.generate(&self.secret, Recipe::Certificate { holder: self.holder.clone(), authority, until })?;
        let data = if let Some(server) = self.server {
            let user = User::with_certificate(issued.certificate.as_bytes(), &issued.secret);
            let kubeconfig = Kubeconfig::new(&self.secret, &[("shoot", server)], cluster_ca, user);
            keys::secret_data(&[("kubeconfig", kubeconfig.to_json().to_string().as_bytes())])
        } else {
            keys::secret_data(&[("tls.crt", issued.certificate.as_bytes()), ("tls.key", &issued.secret)])
        };
        let store = |secret: &mut Secret| {
            keys::fill(secret, &self.secret, data.clone());
            secret.set_annotation(CHECKSUM_ANNOTATION, &checksum);
        };
        seed.create_or_edit(&self.secret, Intent::Write, &store).map(drop)
    }
}

/// The names by which Pods reach a Service.
pub fn service_names(name: &str, namespace: &str) -> Vec<String> {
    let qualified = ["", ".svc", ".svc.cluster.local"].map(|suffix| format!("{name}.{namespace}{suffix}"));
    [name.to_owned()].into_iter().chain(qualified).collect()
}
