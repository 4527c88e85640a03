//! The Secrets with the CAs' bundles, and with the configuration files that hold keys.

use std::sync::Arc;

use k8s_openapi::api::core::v1::Secret;

use super::{api_server_files, names::API_SERVER_CONFIG};
use crate::{
    error::Result,
    resources::{
        full::{AnyObject, Resource, Typed, extensions::Cluster},
        hash::sha256,
    },
    rules::{
        apply::{Component, Desired, LiveObjects},
        manifests::shoot_access::{self, GENERIC_KUBECONFIG},
        rotation::Subject,
        shoot::{
            keyring::Keyring,
            keys::{self, CLUSTER_KEYS, SecretData},
            kubeconfig::{INNER_URL, Kubeconfig, User},
            pass::Pass,
            plan::{Intent, Progress, Selection, all},
        },
    },
};

/// The Secrets that several components and the extensions mount. They are in no backup.
pub struct SharedSecrets {
    secrets: Vec<Secret>,
}

impl SharedSecrets {
    /// Writes them from the persistent keys in a control plane's namespace.
    pub fn provide(pass: Pass<'_>, keyring: &Keyring) -> Progress {
        let cluster_ca = keyring.bundle(keys::CA)?;
        let mut secrets = vec![
            secret(API_SERVER_CONFIG, api_server_files::all(pass, &cluster_ca)?),
            secret(GENERIC_KUBECONFIG, generic_kubeconfig(&cluster_ca)),
        ];
        for authority in CLUSTER_KEYS.iter().filter(|key| key.subject == Subject::Authorities) {
            let bundle = keys::secret_data(&[(keys::BUNDLE_FILE, keyring.bundle(authority.role)?.as_bytes())]);
            secrets.push(secret(&keys::bundle_name(authority.role), bundle));
        }
        pass.seed().apply(Arc::new(Self { secrets }))?;
        if keyring.is_rotated(keys::CA) { rename_generic_kubeconfig(pass, &cluster_ca) } else { Ok(()) }
    }

    /// The name of the Secret with the kubeconfig that the control plane's Pods are to mount.
    pub fn generic_kubeconfig(pass: Pass<'_>) -> Progress<String> {
        Ok(shoot_access::kubeconfig_secret(pass.seed().get_of(&Cluster::KIND, &pass.blueprint.namespace)?.as_ref()))
    }

    /// Deletes those kubeconfigs that were for earlier bundles of the CA.
    pub fn prune(pass: Pass<'_>) -> Progress {
        let current = Self::generic_kubeconfig(pass)?;
        let selection = Selection::Labelled(format!("{}={GENERIC_KUBECONFIG}", keys::ROLE_LABEL));
        let listed: Vec<AnyObject> = pass.seed().list(&Secret::KIND, selection)?;
        let earlier = listed.iter().map(Typed::name).filter(|name| *name != current && *name != GENERIC_KUBECONFIG);
        all(earlier.map(|name| pass.seed().delete(&Secret::KIND, name)))
    }
}

/// Programs read their kubeconfig only once. A new name restarts them all, the extensions' too, which find it on the
/// Cluster.
fn rename_generic_kubeconfig(pass: Pass<'_>, cluster_ca: &str) -> Progress {
    let name = format!("{GENERIC_KUBECONFIG}-{:.8}", sha256(cluster_ca));
    let copy = secret(GENERIC_KUBECONFIG, generic_kubeconfig(cluster_ca));
    pass.seed().create(&Secret::KIND, &name, Intent::Create, copy.to_manifest())?;
    let announce = |cluster: &mut AnyObject| cluster.set_annotation(shoot_access::KUBECONFIG_ANNOTATION, &name);
    pass.seed().edit_of(&Cluster::KIND, &pass.blueprint.namespace, Intent::Annotate, &announce).map(drop)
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
