//! What a library user brings to controller `worker`.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use serde_json::Value;

use crate::{
    resources::gardener::OperationType,
    rules::{
        extension::{Failure, Progress},
        worker::{
            predicates::WorkerFilter,
            provider::{BuiltIn, Provider},
        },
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

/// An [`Actuator`] behind one method, since its own cannot be called through a trait object.
pub trait DynActuator: Send + Sync {
    /// Calls the actuator's method for `operation`, and gives up after the deadline.
    fn call<'a>(&'a self, operation: OperationType, request: &'a Request) -> BoxFuture<'a, Result<Progress, Failure>>;
}

impl<A: Actuator> DynActuator for A {
    fn call<'a>(&'a self, operation: OperationType, request: &'a Request) -> BoxFuture<'a, Result<Progress, Failure>> {
        let call = match operation {
            OperationType::Delete => self.delete(request).boxed(),
            OperationType::Migrate => self.migrate(request).boxed(),
            OperationType::Restore => self.restore(request).boxed(),
            _ => self.reconcile(request).boxed(),
        };
        let late = |_| Err(Failure::new(format!("the actuator has not returned within {CALL_DEADLINE:?}")));
        tokio::time::timeout(CALL_DEADLINE, call).map(move |result| result.unwrap_or_else(late)).boxed()
    }
}

/// A library user's condition for acting on a Worker.
pub type Predicate = dyn Fn(&Request) -> bool + Send + Sync;

/// The code that serves the Workers of one type.
#[derive(Clone)]
pub struct Plugin {
    pub backend: Backend,
    /// A Worker is acted on only if all of these hold.
    pub predicates: Vec<Arc<Predicate>>,
}

/// What makes the machines.
#[derive(Clone)]
pub enum Backend {
    /// The machine-controller-manager, from the classes that this provider fills in.
    Mcm(Arc<dyn Provider>),
    /// A library user's actuator.
    Custom(Arc<dyn DynActuator>),
}

impl Plugin {
    /// A plugin that acts on every Worker of its type.
    pub fn new(backend: Backend) -> Self {
        Self { backend, predicates: Vec::new() }
    }

    /// Whether every predicate holds.
    pub fn accepts(&self, request: &Request) -> bool {
        self.predicates.iter().all(|holds| holds(request))
    }
}

impl Default for Plugin {
    fn default() -> Self {
        Self::new(Backend::Mcm(Arc::new(BuiltIn)))
    }
}

impl fmt::Debug for Plugin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plugin").finish_non_exhaustive()
    }
}

/// Which Workers a process serves, and with what.
#[derive(Clone, Debug, Default)]
pub struct WorkerSettings {
    /// By the `spec.type` of the Workers that each serves.
    pub plugins: BTreeMap<String, Plugin>,
    /// Whether to act on changes of the spec and of the Cluster, instead of waiting for the gardenlet's annotation.
    pub ignore_operation_annotation: bool,
}

impl WorkerSettings {
    /// Serves the Workers of one type, when the gardenlet asks.
    pub fn for_type(r#type: &str, plugin: Plugin) -> Self {
        Self { plugins: [(r#type.to_owned(), plugin)].into(), ignore_operation_annotation: false }
    }

    /// The rules for which Workers these settings cover, and when.
    pub fn filter(&self) -> WorkerFilter {
        let types = self.plugins.keys().cloned().collect();
        WorkerFilter { types, ignore_operation_annotation: self.ignore_operation_annotation }
    }
}
