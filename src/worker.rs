//! Controller `worker` for a cloud of your own.
//!
//! Bring a [`Provider`] if the cloud has a container for the machine-controller-manager (MCM), or
//! a whole [`Actuator`] if it does not. The result is the `espalier` program, with all its commands.
//!
//! ```no_run
//! use espalier::worker::{Extension, Failure, Pool, Provider};
//! use serde_json::{Value, json};
//!
//! struct MyCloud;
//!
//! impl Provider for MyCloud {
//!     fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure> {
//!         Ok(json!({"flavor": pool.spec["machineType"], "zone": zone}))
//!     }
//! }
//!
//! // my-cloud serve --seed eu-1=eu-1.yaml --controllers worker --worker-type my-cloud
//! fn main() -> std::process::ExitCode {
//!     Extension::with_provider(MyCloud).run()
//! }
//! ```

use std::{process::ExitCode, sync::Arc};

use serde_json::{Value, json};

use crate::{
    cli,
    operations::worker::plugin::{Engine, Plugin},
    resources::{
        Kind, Object, json,
        machines::{MACHINE_CLASS, MachineDeployment},
    },
    rules::worker::plan,
};
pub use crate::{
    operations::worker::plugin::{Actuator, Request},
    rules::worker::{
        Failure, Progress,
        provider::{Pool, Provider},
    },
};

/// The `espalier` program with your code in its controller `worker`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Extension(Plugin);

impl Extension {
    /// Machines are made through MCM, from the MachineClasses that `provider` fills in.
    pub fn with_provider(provider: impl Provider) -> Self {
        Self(Plugin { engine: Engine::Mcm(Arc::new(provider)), predicates: Vec::new() })
    }

    /// Every operation goes to `actuator`.
    pub fn with_actuator(actuator: impl Actuator) -> Self {
        Self(Plugin { engine: Engine::own(actuator), predicates: Vec::new() })
    }

    /// Leaves a Worker alone, even when it is deleted, unless this and every other predicate holds.
    ///
    /// Predicates are asked whenever a Worker of the `--worker-type` is due. With
    /// `--ignore-operation-annotation`, that is after each change of its spec, labels or Cluster.
    pub fn predicate(mut self, holds: impl Fn(&Request) -> bool + Send + Sync + 'static) -> Self {
        self.0.predicates.push(Arc::new(holds));
        self
    }

    /// Runs the program with the arguments of this process.
    #[must_use]
    pub fn run(self) -> ExitCode {
        cli::run_with(self.0)
    }
}

/// The MachineClasses and MachineDeployments that a new Worker gets, for testing a provider without a cluster.
///
/// # Errors
///
/// Fails as the Worker's operation would, if a pool is invalid or `provider` refuses it.
pub fn preview(provider: &impl Provider, worker: &Value, cluster: &Value) -> Result<Vec<Value>, Failure> {
    let named = |kind: &Kind, name: &str| {
        let metadata = json!({"namespace": json::key(worker).namespace, "name": name});
        json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata})
    };
    let objects = |zone: &plan::Zone| {
        let deployment = zone.deployment(named(&MachineDeployment::KIND, &zone.name), false);
        [zone.class(named(&MACHINE_CLASS, &zone.class_name)), deployment]
    };
    Ok(plan::zones(provider, worker, cluster)?.iter().flat_map(objects).collect())
}
