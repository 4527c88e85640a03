//! The certificates of a control plane, which are made from its CAs and are in no backup.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use serde_json::json;

use super::{
    keyring::Keyring,
    keys,
    kubeconfig::{self, INNER_URL, Kubeconfig, User},
    plan::{Intent, Place, Progress, Recipe},
};
use crate::{
    pki::{Holder, Pair},
    resources::{full::Typed, hash::sha256},
    rules::policy::end_of,
};

/// The checksum of whom a certificate names and who has signed it. Another one has it issued again.
const CHECKSUM_ANNOTATION: &str = "espalier.dev/certificate-checksum";

/// One certificate that a component needs.
#[derive(Debug)]
#[must_use]
pub struct Certificate {
    secret: String,
    authority: &'static str,
    holder: Holder,
    /// With one, the certificate is stored as a kubeconfig for this URL.
    server: Option<&'static str>,
    /// Whether the old CA signs it until a rotation is completed.
    changes_last: bool,
}

impl Certificate {
    /// A client's certificate, in a Secret of this name.
    pub fn client(secret: &str, authority: &'static str, user: &str) -> Self {
        Self {
            secret: secret.to_owned(),
            authority,
            holder: Holder::client(user, None),
            server: None,
            changes_last: false,
        }
    }

    /// A server's certificate for these hosts and for loopback.
    pub fn server(secret: &str, authority: &'static str, name: &str, mut hosts: Vec<String>) -> Self {
        hosts.extend(["localhost".into(), "127.0.0.1".into()]);
        let holder = Holder { name: name.to_owned(), group: None, hosts };
        Self { secret: secret.to_owned(), authority, holder, server: None, changes_last: false }
    }

    /// A kubeconfig by which one of Kubernetes' own components reaches the API server.
    pub fn kubeconfig(component: &str) -> Self {
        Self::kubeconfig_for(component, INNER_URL)
    }

    /// Like [`Self::kubeconfig`], for a component that reaches the API server at another URL.
    pub fn kubeconfig_for(component: &str, server: &'static str) -> Self {
        Self { server: Some(server), ..Self::client(component, keys::CA_CLIENT, &format!("system:{component}")) }
    }

    /// The same certificate, for those who learn of a new CA only during its rotation: users, and machines.
    pub fn changed_last(self) -> Self {
        Self { changes_last: true, ..self }
    }

    /// Like [`Self::provide_by`], with the CAs of a control plane.
    pub fn provide(&self, seed: Place<'_>, keyring: &Keyring, now: Timestamp) -> Progress {
        let signer = if self.changes_last { keyring.oldest(self.authority) } else { keyring.current(self.authority) };
        self.provide_by(seed, keys::authority_in(signer?)?, &keyring.bundle(keys::CA)?, now)
    }

    /// Issues the certificate and stores it, unless its Secret has one for the same holder from the same CA that is not
    /// near its end. A kubeconfig must also trust exactly `cluster_ca`.
    pub fn provide_by(&self, seed: Place<'_>, authority: Pair, cluster_ca: &str, now: Timestamp) -> Progress {
        let checksum = sha256(&json!([self.holder, authority.certificate]).to_string());
        let is_current = |secret: &Secret| {
            secret.annotation(CHECKSUM_ANNOTATION) == Some(&checksum)
                && !keys::is_due_for_renewal(secret, now)
                && (self.server.is_none() || kubeconfig::trusts(secret, cluster_ca))
        };
        if seed.get(&self.secret)?.as_ref().is_some_and(is_current) {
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
            keys::note_validity(secret, now);
        };
        seed.create_or_edit(&self.secret, Intent::Write, &store).map(drop)
    }
}

/// The names by which Pods reach a Service.
pub fn service_names(name: &str, namespace: &str) -> Vec<String> {
    let qualified = ["", ".svc", ".svc.cluster.local"].map(|suffix| format!("{name}.{namespace}{suffix}"));
    [name.to_owned()].into_iter().chain(qualified).collect()
}
