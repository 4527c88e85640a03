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

use serde_json::Value;

use crate::{
    cli,
    operations::worker::plugin::{Backend, Plugin},
    rules::worker::plan,
};
pub use crate::{
    operations::worker::plugin::{Actuator, Request},
    rules::{
        extension::{Failure, Progress},
        worker::provider::{Pool, Provider},
    },
};

/// The `espalier` program with your code in its controller `worker`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Extension(Plugin);

impl Extension {
    /// Machines are made through MCM, from the MachineClasses that `provider` fills in.
    pub fn with_provider(provider: impl Provider) -> Self {
        Self(Plugin::new(Backend::Mcm(Arc::new(provider))))
    }

    /// Every operation goes to `actuator`.
    pub fn with_actuator(actuator: impl Actuator) -> Self {
        Self(Plugin::new(Backend::Custom(Arc::new(actuator))))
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
    plan::preview(provider, worker, cluster)
}

/// The handshake below this facade, on a real API server. No public item can give it a second kind or type.
#[cfg(test)]
mod tests {
    use futures::future::BoxFuture;

    use super::{Failure, Progress};
    use crate::{
        landscape::{
            Client,
            writer::{Part, WritePolicy},
        },
        operations::extension::{Answer, ExtensionActuator, Pass, Registry},
        resources::{
            Kind,
            annotations::OPERATION_ANNOTATION,
            full::{
                Resource, Typed,
                extensions::{AnyExtension, Extension, Network},
            },
            gardener::OperationType,
        },
        rules::extension::handshake::{self, Idle},
        sandbox::Sandbox,
        tasks::Tasks,
    };

    /// Writes its name into the state of each object that it serves.
    struct Signing(String);

    impl ExtensionActuator for Signing {
        fn act<'a>(&'a self, pass: &'a Pass<'a>) -> BoxFuture<'a, Result<Progress, Failure>> {
            Box::pin(async move {
                let sign = |live: &mut AnyExtension| live.status.state = Some(signature(&self.0));
                pass.edit(Part::Status, &sign).await?;
                Ok(Progress::Done)
            })
        }
    }

    fn signature(name: &str) -> serde_json::Value {
        serde_json::json!({"servedBy": name})
    }

    #[tokio::test]
    async fn two_kinds_and_two_types_are_served_in_one_process_each_by_its_own_actuator() {
        let dir = tempfile::tempdir().unwrap();
        let tasks = Tasks::default();
        let mut sandbox = Sandbox::open(dir.path(), false).unwrap();
        let (clusters, _second_seed) = sandbox.start(None, &tasks).await.unwrap();
        let client = Client::new(&clusters.garden, WritePolicy::Sending).within("default");

        let mut registry = Registry::default();
        for r#type in ["a", "b", "foreign"] {
            let mut network = Network::default();
            network.spec.r#type = r#type.into();
            client.object(r#type).create_if_absent(&network).await.unwrap();
            let mut extension = Extension::default();
            extension.spec.r#type = r#type.into();
            client.object(r#type).create_if_absent(&extension).await.unwrap();
        }
        let kinds = [Network::KIND, Extension::KIND];
        let served = || kinds.iter().flat_map(|kind| ["a", "b"].map(|r#type| (kind, r#type)));
        for (kind, r#type) in served() {
            registry.register(kind, r#type, Box::new(Signing(format!("{} {type}", kind.name))));
        }
        let serve = async |kind: &Kind, name: &str| {
            let object = client.object_of(kind, name).require().await.unwrap();
            registry.serve(client, kind, &object).await.unwrap()
        };

        for (kind, r#type) in served() {
            let object = client.object_of::<AnyExtension>(kind, r#type);
            assert_eq!(serve(kind, r#type).await, Answer::Succeeded(OperationType::Create));
            let created = object.require().await.unwrap();
            assert_eq!(created.status.state, Some(signature(&format!("{} {type}", kind.name))));
            assert!(created.has_finalizer(&handshake::finalizer(kind)) && created.is_observed());
            assert_eq!(serve(kind, r#type).await, Answer::Idle(Idle::NotAsked));
            assert_eq!(serve(kind, "foreign").await, Answer::Idle(Idle::NotOurs));

            for (request, operation) in [("migrate", OperationType::Migrate), ("restore", OperationType::Restore)] {
                let ask = |live: &mut AnyExtension| {
                    live.set_annotation(OPERATION_ANNOTATION, request);
                    Ok(())
                };
                object.edit(Part::Main, &ask).await.unwrap();
                assert_eq!(serve(kind, r#type).await, Answer::Succeeded(operation));
            }
            object.delete().await.unwrap();
            assert_eq!(serve(kind, r#type).await, Answer::Succeeded(OperationType::Delete));
            assert_eq!(object.get().await.unwrap(), None);
        }
        tasks.shut_down();
        sandbox.stop().await;
    }
}
