//! Follows the kubeconfigs of the garden and the seeds while the server runs: files, and labelled Secrets.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Secret;

use super::server::Server;
use crate::{
    error::{Error, Result},
    landscape::{Access, Client, Connection, Filter, RequestLimits, writer::WritePolicy},
    resources::{full::Typed, hash::sha256, is_valid_name},
    rules::garden::plant::vet_kubeconfig,
    tasks::Tasks,
};

/// Marks a Secret that holds a seed's kubeconfig. Its value is the seed's name.
const SEED_LABEL: &str = "espalier.dev/seed";
const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// Reloads a kubeconfig when its file changes. One that cannot be used, as in the middle of a write, is skipped.
pub fn follow_file(cluster: &Arc<Connection>, path: PathBuf, tasks: &Tasks) {
    let cluster = Arc::clone(cluster);
    let fingerprint = |path: &PathBuf| std::fs::read_to_string(path).ok().map(|text| sha256(&text));
    let mut known = fingerprint(&path);
    tasks.spawn(format!("the reloading of {}", path.display()), async move {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            // A pipe has nothing to read a second time.
            let current = path.is_file().then(|| fingerprint(&path)).flatten();
            if current.is_some() && current != known {
                known = current;
                report(&cluster.to_string(), cluster.rotate(Access::File(&path)).await);
            }
        }
    });
}

/// The seeds that come from Secrets.
pub struct SeedSecrets {
    home: Arc<Connection>,
    namespace: String,
    server: Server,
    limits: RequestLimits,
    tasks: Tasks,
    /// What was last tried for each name, so that nothing is tried or reported twice.
    fingerprints: BTreeMap<String, String>,
    connected: BTreeMap<String, (Arc<Connection>, Tasks)>,
    last_failure: Option<Error>,
}

impl SeedSecrets {
    /// Keeps the server's seeds in line with the Secrets in `namespace` of `home`. It returns after the first look.
    pub async fn follow(
        home: Arc<Connection>,
        namespace: String,
        server: &Server,
        limits: RequestLimits,
        tasks: &Tasks,
    ) {
        let mut seeds = Self {
            home,
            namespace,
            server: server.clone(),
            limits,
            tasks: tasks.clone(),
            fingerprints: BTreeMap::new(),
            connected: BTreeMap::new(),
            last_failure: None,
        };
        seeds.look().await;
        tasks.spawn("the search for seeds".into(), async move {
            loop {
                tokio::time::sleep(POLL_INTERVAL).await;
                seeds.look().await;
            }
        });
    }

    /// A list that fails removes no seed.
    async fn look(&mut self) {
        let client = Client::new(&self.home, WritePolicy::ReadOnly).within(&self.namespace);
        let secrets = client.list::<Secret>(Filter::Labels(SEED_LABEL)).await;
        let earlier = std::mem::replace(&mut self.last_failure, secrets.as_ref().err().cloned());
        let secrets = match secrets {
            Ok(secrets) => secrets,
            Err(error) if Some(&error) == earlier.as_ref() => return,
            Err(error) => return tracing::warn!(error = error.to_string(), "the seeds stay as they are"),
        };
        let mut by_seed: BTreeMap<&str, Vec<&Secret>> = BTreeMap::new();
        for secret in &secrets {
            by_seed.entry(secret.label(SEED_LABEL).unwrap_or_default()).or_default().push(secret);
        }
        self.fingerprints.retain(|name, _| by_seed.contains_key(name.as_str()));
        for (name, (_, tasks)) in self.connected.extract_if(.., |name, _| !by_seed.contains_key(name.as_str())) {
            self.server.remove_seed(&name, &tasks);
            tracing::info!(seed = name, "a seed was removed");
        }
        for (name, secrets) in by_seed {
            let fingerprint: String =
                secrets.iter().map(|secret| sha256(&hex::encode(kubeconfig_in(secret).unwrap_or_default()))).collect();
            if self.fingerprints.insert(name.to_owned(), fingerprint.clone()) != Some(fingerprint) {
                report(&format!("seed {name}"), self.connect(name, &secrets).await);
            }
        }
    }

    async fn connect(&mut self, name: &str, secrets: &[&Secret]) -> Result<()> {
        let keys: Vec<String> = secrets.iter().map(|secret| secret.key().to_string()).collect();
        let unusable =
            |problem: &str| Error::unavailable(format!("cannot use Secret {}: {problem}", keys.join(" and ")));
        let [secret] = secrets else { return Err(unusable("they name the same seed; remove the label from one")) };
        if !is_valid_name(name) {
            return Err(unusable(&format!("its label {SEED_LABEL} must hold the name of a Seed")));
        }
        let text = kubeconfig_in(secret).ok_or_else(|| unusable("it has no key kubeconfig"))?;
        let kubeconfig = vet_kubeconfig(text).map_err(|problem| unusable(&problem))?;
        if let Some((seed, _)) = self.connected.get(name) {
            return seed.rotate(Access::Given(&kubeconfig)).await;
        } else if self.server.context.landscape.seed(name).is_ok() {
            return Err(unusable("--seed names this seed too"));
        }
        let tasks = self.tasks.part();
        let seed =
            Connection::open(format!("seed {name}"), Access::Given(&kubeconfig), self.limits, tasks.clone()).await?;
        self.server.add_seed(name, &seed, &tasks);
        self.connected.insert(name.to_owned(), (seed, tasks));
        Ok(())
    }
}

fn kubeconfig_in(secret: &Secret) -> Option<&[u8]> {
    Some(&secret.data.as_ref()?.get("kubeconfig")?.0)
}

fn report(cluster: &str, result: Result<()>) {
    match result {
        Ok(()) => tracing::info!(cluster, "a kubeconfig was loaded"),
        Err(error) => tracing::warn!(cluster, error = error.to_string(), "a kubeconfig was not loaded"),
    }
}
