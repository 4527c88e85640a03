//! The Secrets with the CAs' bundles, and with the configuration files that hold keys.

use k8s_openapi::api::core::v1::Secret;

use super::{api_server_files, names::API_SERVER_CONFIG};
use crate::{
    error::Result,
    rules::{
        apply::{Component, Desired, LiveObjects},
        manifests::shoot_access::{self, GENERIC_KUBECONFIG},
        shoot::{
            keys::{self, PERSISTENT_KEYS, SecretData},
            kubeconfig::{INNER_URL, Kubeconfig, User},
            pass::Pass,
            plan::{KeyType, Progress},
        },
    },
};

/// The Secrets that several components and the extensions mount. They are in no backup.
pub struct SharedSecrets {
    secrets: Vec<Secret>,
    /// The CA of the API server, in PEM.
    pub cluster_ca: String,
}

impl SharedSecrets {
    /// Makes them from the persistent keys in a control plane's namespace.
    pub fn derive(pass: Pass<'_>) -> Progress<Self> {
        let seed = pass.seed();
        let cluster_ca = keys::authority_in(&seed.require(keys::CA)?)?.certificate;
        let mut secrets = vec![
            secret(API_SERVER_CONFIG, api_server_files::all(pass, &cluster_ca)?),
            secret(GENERIC_KUBECONFIG, generic_kubeconfig(&cluster_ca)),
        ];
        for (name, _) in PERSISTENT_KEYS.iter().filter(|(_, key_type)| matches!(key_type, KeyType::Authority(_))) {
            let certificate = keys::authority_in(&seed.require(name)?)?.certificate;
            let bundle = keys::secret_data(&[(keys::BUNDLE_FILE, certificate.as_bytes())]);
            secrets.push(secret(&keys::bundle_name(name), bundle));
        }
        Ok(Self { secrets, cluster_ca })
    }
}

impl Component for SharedSecrets {
    fn name(&self) -> &'static str {
        "shared-secrets"
    }

    fn desired(&self, _: &LiveObjects) -> Result<Vec<Desired>> {
        Ok(self.secrets.iter().map(Desired::new).collect())
    }
}

fn secret(name: &str, data: SecretData) -> Secret {
    let mut secret = Secret::default();
    keys::fill(&mut secret, name, data);
    secret
}

/// It serves any Pod beside the API server that has a token mounted next to it.
fn generic_kubeconfig(cluster_ca: &str) -> SecretData {
    let user = User::TokenFile { token_file: format!("{}/token", shoot_access::DIRECTORY) };
    let kubeconfig = Kubeconfig::new("shoot", &[("shoot", INNER_URL)], cluster_ca, user);
    keys::secret_data(&[("kubeconfig", kubeconfig.to_json().to_string().as_bytes())])
}
