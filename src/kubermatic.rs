//! KKP's reconcile wrapper, for controllers of your own.
//!
//! ```no_run
//! use espalier::kubermatic::{Progress, ReconcileWrapper};
//!
//! # async fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let wrapper = ReconcileWrapper::connect(None, "v2.31.0").await?.worker_name("billing");
//! let outcome = wrapper
//!     .run("my-cluster", "BillingControllerReconciledSuccessfully", async |cluster| {
//!         println!("billing {}", cluster["spec"]["humanReadableName"]);
//!         Ok::<_, std::io::Error>(Progress::Done)
//!     })
//!     .await?;
//! # Ok(())
//! # }
//! ```

use std::{error::Error as StdError, fmt, path::Path, sync::Arc};

use serde_json::Value;

pub use crate::rules::kubermatic::wrapper::Skip;
use crate::{
    error,
    landscape::{Client, Connection, RequestLimits, writer::WritePolicy},
    operations::kubermatic::{StatusEditor, wrapper::Wrapper},
    resources::{Key, kubermatic::Cluster},
    rules::kubermatic::{status_edit::validate_condition_type, wrapper::reason_to_skip},
    tasks::Tasks,
};

/// Runs reconciles of KKP Clusters as KKP's own controllers do.
#[derive(Clone, Debug)]
pub struct ReconcileWrapper {
    seed: Arc<Connection>,
    kubermatic_version: String,
    worker_name: String,
}

/// How far a reconcile got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// Nothing is left to do.
    Done,
    /// The Cluster needs another reconcile. KKP does not count this as success, so a body that
    /// always returns it leaves its condition False.
    Requeue,
}

/// What [`ReconcileWrapper::run`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// The body ran and returned this.
    Ran(Progress),
    /// The body did not run, and nothing was written.
    Skipped(Skip),
    /// The Cluster does not exist.
    Gone,
}

impl ReconcileWrapper {
    /// Connects to a seed. Without a `kubeconfig` it uses `KUBECONFIG`, `~/.kube/config` or the
    /// pod's ServiceAccount.
    ///
    /// `kubermatic_version` is the running KKP's, such as `v2.31.0`, and not your program's: KKP
    /// takes a condition with another stamp for missing.
    ///
    /// # Errors
    ///
    /// Fails if the kubeconfig cannot be loaded.
    pub async fn connect(kubeconfig: Option<&Path>, kubermatic_version: impl Into<String>) -> Result<Self, Error> {
        let seed = Connection::open("the seed".into(), kubeconfig.into(), RequestLimits::default(), Tasks::default())
            .await
            .map_err(Error::from_seed)?;
        Ok(Self { seed, kubermatic_version: kubermatic_version.into(), worker_name: String::new() })
    }

    /// Reconciles the Clusters whose `worker-name` label has this value. By default it is those
    /// without the label.
    #[must_use]
    pub fn worker_name(self, worker_name: impl Into<String>) -> Self {
        Self { worker_name: worker_name.into(), ..self }
    }

    /// Reads the Cluster `name` and hands it to `body`, unless it is paused or another worker's.
    /// Then sets `condition_type` to True if the body returned [`Progress::Done`], and to False
    /// otherwise. An empty `condition_type` writes nothing.
    ///
    /// The body gets the whole object, whose `status.address.adminToken` must stay out of logs.
    ///
    /// # Errors
    ///
    /// Fails if the body does, or if the Cluster cannot be read or its condition written.
    pub async fn run<E, Body>(
        &self,
        name: &str,
        condition_type: &str,
        body: impl FnOnce(Value) -> Body,
    ) -> Result<Outcome, Error>
    where
        Body: Future<Output = Result<Progress, E>>,
        E: Into<Box<dyn StdError + Send + Sync>>,
    {
        if !condition_type.is_empty() {
            validate_condition_type("condition_type", condition_type).map_err(Error::from_seed)?;
        }
        let key = Key::cluster_scoped(name);
        let cluster = self.seed.get::<Cluster>(&key).await.map_err(Error::from_seed)?;
        let Some(cluster) = cluster else { return Ok(Outcome::Gone) };
        if let Some(skip) = reason_to_skip(&cluster.typed, &self.worker_name) {
            return Ok(Outcome::Skipped(skip));
        }
        let ran = body(cluster.json).await.map_err(Into::into);
        let succeeded = matches!(ran, Ok(Progress::Done));
        match (ran, self.wrapper(condition_type).report_unless_gone(&key, succeeded).await) {
            (Ok(progress), Ok(())) => Ok(Outcome::Ran(progress)),
            (ran, reported) => Err(Error { body: ran.err(), seed: reported.err() }),
        }
    }

    fn wrapper<'a>(&'a self, condition_type: &'a str) -> Wrapper<'a> {
        let client = Client::new(&self.seed, WritePolicy::default());
        let status = StatusEditor { client, version: &self.kubermatic_version };
        Wrapper { status, worker_name: &self.worker_name, condition_type }
    }
}

/// A reconcile failed, or the seed could not be read or written, or both. The body's own error is
/// the [`source`](StdError::source).
#[derive(Debug)]
pub struct Error {
    body: Option<Box<dyn StdError + Send + Sync>>,
    seed: Option<error::Error>,
}

impl Error {
    fn from_seed(error: error::Error) -> Self {
        Self { body: None, seed: Some(error) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.seed, &self.body) {
            (Some(seed), Some(_)) => write!(f, "{seed}; the reconcile failed too"),
            (Some(seed), None) => seed.fmt(f),
            (None, _) => f.write_str("the reconcile failed"),
        }
    }
}

impl StdError for Error {
    fn source(&self) -> Option<&(dyn StdError + 'static)> {
        Some(self.body.as_deref()?)
    }
}
