//! Reads the seeds' kubeconfigs from Secrets: those with Espalier's label, and those that KKP's Seeds name.

use std::{collections::BTreeMap, sync::Arc};

use k8s_openapi::api::core::v1::Secret;
use serde_json::Value;

use crate::{
    error::{Error, Result},
    landscape::{Client, Connection, Filter, writer::WritePolicy},
    resources::{full::Typed, is_valid_name, kubermatic::SeedAccess},
    rules::garden::plant::vet_kubeconfig,
};

/// Marks a Secret that holds a seed's kubeconfig. Its value is the seed's name.
const SEED_LABEL: &str = "espalier.dev/seed";

/// By a seed's name: its vetted kubeconfig, or why it has none.
pub type Kubeconfigs = BTreeMap<String, Result<Value>>;

/// A namespace that defines seeds.
pub struct SeedSource {
    pub kind: SourceKind,
    pub cluster: Arc<Connection>,
    pub namespace: String,
}

/// The objects by which a namespace defines seeds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceKind {
    LabelledSecrets,
    KubermaticSeeds,
}

impl SeedSource {
    /// The seeds that the namespace defines now.
    pub async fn read(&self) -> Result<Kubeconfigs> {
        let client = Client::new(&self.cluster, WritePolicy::ReadOnly).within(&self.namespace);
        match self.kind {
            SourceKind::LabelledSecrets => from_labelled_secrets(client).await,
            SourceKind::KubermaticSeeds => from_kubermatic_seeds(client).await,
        }
    }
}

async fn from_labelled_secrets(client: Client<'_>) -> Result<Kubeconfigs> {
    let mut kubeconfigs = Kubeconfigs::new();
    let secrets = client.list::<Secret>(Filter::Labels(SEED_LABEL)).await?;
    let mut by_seed: BTreeMap<&str, Vec<&Secret>> = BTreeMap::new();
    for secret in &secrets {
        by_seed.entry(secret.label(SEED_LABEL).unwrap_or_default()).or_default().push(secret);
    }
    for (name, secrets) in by_seed {
        let kubeconfig = match secrets.as_slice() {
            [secret] if is_valid_name(name) => kubeconfig_in(secret, "kubeconfig"),
            [_] => Err(unusable(&secrets, &format!("its label {SEED_LABEL} must hold the name of a Seed"))),
            _ => Err(unusable(&secrets, "they name the same seed; remove the label from one")),
        };
        kubeconfigs.insert(name.to_owned(), kubeconfig);
    }
    Ok(kubeconfigs)
}

async fn from_kubermatic_seeds(client: Client<'_>) -> Result<Kubeconfigs> {
    let mut kubeconfigs = Kubeconfigs::new();
    for seed in client.cluster().scan::<SeedAccess>(Some(client.namespace()), |_| true).await? {
        kubeconfigs.insert(seed.metadata.name.clone(), named_by(client, &seed).await);
    }
    Ok(kubeconfigs)
}

async fn named_by(client: Client<'_>, seed: &SeedAccess) -> Result<Value> {
    let (key, name) = (seed.secret(), &seed.metadata.name);
    if !is_valid_name(&key.namespace) || !is_valid_name(&key.name) {
        return Err(Error::unavailable(format!("spec.kubeconfig of Seed {name} does not name a Secret")));
    }
    let missing = || Error::unavailable(format!("Secret {key}, which Seed {name} names, does not exist"));
    let secret = client.object_at::<Secret>(&key).get().await?.ok_or_else(missing)?;
    kubeconfig_in(&secret, seed.key_in_secret())
}

fn kubeconfig_in(secret: &Secret, key: &str) -> Result<Value> {
    let text = secret.data.as_ref().and_then(|data| data.get(key));
    let text = text.ok_or_else(|| unusable(&[secret], &format!("it has no key {key:.253}")))?;
    vet_kubeconfig(&text.0).map_err(|problem| unusable(&[secret], &problem))
}

fn unusable(secrets: &[&Secret], problem: &str) -> Error {
    let keys: Vec<String> = secrets.iter().map(|secret| secret.key().to_string()).collect();
    Error::unavailable(format!("cannot use Secret {}: {problem}", keys.join(" and ")))
}
