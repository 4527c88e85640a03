//! Follows the kubeconfigs of the garden and the seeds while the server runs: files, and Secrets.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use serde_json::Value;

use super::{
    seed_sources::{SeedSource, SourceKind},
    server::Server,
};
use crate::{
    error::{Error, Result},
    landscape::{Access, Connection, RequestLimits},
    resources::hash::sha256,
    tasks::Tasks,
};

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

/// The seeds that come from one source.
pub struct FoundSeeds {
    source: SeedSource,
    server: Server,
    limits: RequestLimits,
    tasks: Tasks,
    /// What was last tried for each name, so that nothing is tried or reported twice.
    fingerprints: BTreeMap<String, Result<String>>,
    connected: BTreeMap<String, (Arc<Connection>, Tasks)>,
    /// The names that another source has. They are tried again when it lets go of them.
    taken: BTreeSet<String>,
    last_failure: Option<Error>,
}

impl FoundSeeds {
    /// Keeps the server's seeds in line with `source`. It returns after the first look.
    pub async fn follow(source: SeedSource, server: &Server, limits: RequestLimits, tasks: &Tasks) {
        let mut seeds = Self {
            source,
            server: server.clone(),
            limits,
            tasks: tasks.clone(),
            fingerprints: BTreeMap::new(),
            connected: BTreeMap::new(),
            taken: BTreeSet::new(),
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
        let found = self.source.read().await;
        let earlier = std::mem::replace(&mut self.last_failure, found.as_ref().err().cloned());
        let found = match found {
            Ok(found) => found,
            Err(error) if Some(&error) == earlier.as_ref() => return,
            Err(error) => return tracing::warn!(error = error.to_string(), "the seeds stay as they are"),
        };
        self.fingerprints.retain(|name, _| found.contains_key(name));
        self.taken.retain(|name| found.contains_key(name));
        for (name, (_, tasks)) in self.connected.extract_if(.., |name, _| !found.contains_key(name)) {
            self.server.remove_seed(&name, &tasks);
            tracing::info!(seed = name, "a seed was removed");
        }
        for (name, kubeconfig) in found {
            let fingerprint = kubeconfig.as_ref().map(|it| sha256(&it.to_string())).map_err(Error::clone);
            let has_changed = self.fingerprints.insert(name.clone(), fingerprint.clone()) != Some(fingerprint);
            let is_taken = !self.connected.contains_key(&name) && self.server.context.landscape.seed(&name).is_ok();
            let was_taken = if is_taken { !self.taken.insert(name.clone()) } else { self.taken.remove(&name) };
            if has_changed || (was_taken && !is_taken) {
                report(&format!("seed {name}"), self.connect(&name, kubeconfig).await);
            }
        }
    }

    async fn connect(&mut self, name: &str, kubeconfig: Result<Value>) -> Result<()> {
        if let Some((seed, _)) = self.connected.get(name) {
            return seed.rotate(Access::Given(&kubeconfig?)).await;
        }
        let (cluster, tasks) = (format!("seed {name}"), self.tasks.part());
        let opened = match kubeconfig {
            Ok(it) => Connection::open(cluster.clone(), Access::Given(&it), self.limits, tasks.clone()).await,
            Err(error) => Err(error),
        };
        if self.server.context.landscape.seed(name).is_ok() {
            let sources = "--seed, --seed-secrets and --kubermatic-seeds";
            return Err(Error::unavailable(format!("two of {sources} name {cluster}, and the first stays in use")));
        }
        let seed = match &opened {
            Ok(seed) => Arc::clone(seed),
            // KKP has this seed, so a list must say that its Clusters are missing.
            Err(cause) if self.source.kind == SourceKind::KubermaticSeeds => {
                Connection::without_kubeconfig(cluster, cause.clone(), self.limits, tasks.clone())
            }
            Err(cause) => return Err(cause.clone()),
        };
        self.server.add_seed(name, &seed, &tasks);
        self.connected.insert(name.to_owned(), (seed, tasks));
        opened.map(drop)
    }
}

fn report(cluster: &str, result: Result<()>) {
    match result {
        Ok(()) => tracing::info!(cluster, "a kubeconfig was loaded"),
        Err(error) => tracing::warn!(cluster, error = error.to_string(), "a kubeconfig was not loaded"),
    }
}
