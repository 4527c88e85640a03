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
    landscape::{
        Connection, Pace,
        writer::{Mode, Writer},
    },
    operations::kubermatic::wrapper::{Ran, StatusWriter, Wrapper},
    resources::{Key, kubermatic::Cluster},
    rules::kubermatic::status_edit::validate_condition_type,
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
        let seed = Connection::open("the seed".into(), kubeconfig.into(), Pace::default(), Tasks::default())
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
        let cluster = self.seed.get::<Cluster>(&Key::cluster_scoped(name)).await.map_err(Error::from_seed)?;
        let Some(cluster) = cluster else { return Ok(Outcome::Gone) };
        let status = StatusWriter {
            writer: Writer::default(),
            cluster: &self.seed,
            version: &self.kubermatic_version,
            mode: Mode::Send,
        };
        let wrapper = Wrapper { status, worker_name: &self.worker_name, condition_type };
        let body = async { body(cluster.json).await.map_err(Into::into) };
        match wrapper.run(&cluster.view, body, |result| matches!(result, Ok(Progress::Done))).await {
            Err(skip) => Ok(Outcome::Skipped(skip)),
            Ok(Ran { output: Ok(progress), report: Ok(()) }) => Ok(Outcome::Ran(progress)),
            Ok(Ran { output, report }) => Err(Error { body: output.err(), seed: report.err() }),
        }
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
