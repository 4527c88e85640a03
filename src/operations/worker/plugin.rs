//! What a library user brings to controller `worker`.

use std::{fmt, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;

use crate::{
    resources::gardener::OperationType,
    rules::worker::{
        Failure, Progress,
        provider::{BuiltIn, Provider},
    },
};

/// Carries out a Worker's operations in a way of its own. Espalier keeps the handshake with the
/// gardenlet: annotations, finalizer, `lastOperation`, `lastError` and `machineDeploymentsLastUpdateTime`.
///
/// Each method is called again after [`Progress::Waiting`], a failure or a restart. So it must be
/// idempotent, and should return instead of waiting; a call is given up after 20 minutes. It brings its own
/// clients, and writes `status.machineDeployments` itself if the Shoot has a cluster-autoscaler.
pub trait Actuator: Send + Sync + 'static {
    /// Creates the machines, or brings them to what the pools ask for.
    fn reconcile(&self, request: &Request) -> impl Future<Output = Result<Progress, Failure>> + Send;

    /// Deletes the machines. It is not called for a Shoot whose deletion is forced.
    fn delete(&self, request: &Request) -> impl Future<Output = Result<Progress, Failure>> + Send;

    /// Lets go of the machines on the old seed, and leaves them running.
    fn migrate(&self, request: &Request) -> impl Future<Output = Result<Progress, Failure>> + Send;

    /// Takes the running machines over on the new seed.
    fn restore(&self, request: &Request) -> impl Future<Output = Result<Progress, Failure>> + Send;
}

/// A Worker that asks for an operation, as it was just read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The name that `--seed` gave its seed.
    pub seed: String,
    /// The whole Worker.
    pub worker: Value,
    /// The whole Cluster, with the Shoot and its CloudProfile. `null` outside a Shoot's namespace.
    pub cluster: Value,
}

impl Request {
    /// For testing an actuator or a predicate.
    #[must_use]
    pub fn new(seed: impl Into<String>, worker: Value, cluster: Value) -> Self {
        Self { seed: seed.into(), worker, cluster }
    }
}

const CALL_DEADLINE: Duration = Duration::from_mins(20);

type Act = dyn Fn(OperationType, Request) -> BoxFuture<'static, Result<Progress, Failure>> + Send + Sync;
pub type Predicate = dyn Fn(&Request) -> bool + Send + Sync;

#[derive(Clone)]
pub struct Plugin {
    pub engine: Engine,
    /// A Worker is acted on only if all of these hold.
    pub predicates: Vec<Arc<Predicate>>,
}

#[derive(Clone)]
pub enum Engine {
    Mcm(Arc<dyn Provider>),
    Own(Arc<Act>),
}

impl Engine {
    pub fn own(actuator: impl Actuator) -> Self {
        let actuator = Arc::new(actuator);
        Self::Own(Arc::new(move |r#type, request| {
            let actuator = Arc::clone(&actuator);
            let act = async move {
                match r#type {
                    OperationType::Delete => actuator.delete(&request).await,
                    OperationType::Migrate => actuator.migrate(&request).await,
                    OperationType::Restore => actuator.restore(&request).await,
                    _ => actuator.reconcile(&request).await,
                }
            };
            let late = |_| Err(Failure::new(format!("the actuator has not returned within {CALL_DEADLINE:?}")));
            tokio::time::timeout(CALL_DEADLINE, act).map(move |result| result.unwrap_or_else(late)).boxed()
        }))
    }
}

impl Default for Plugin {
    fn default() -> Self {
        Self { engine: Engine::Mcm(Arc::new(BuiltIn)), predicates: Vec::new() }
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugin").finish_non_exhaustive()
    }
}
