//! Runs a Worker's operation with the backend of its plugin.

use futures::future::BoxFuture;
use jiff::Timestamp;

use super::{
    deletion,
    machines::{MachinePass, WorkerInputs, publish_deployments},
    plugin::{Backend, DynActuator, Plugin},
    restore,
};
use crate::{
    operations::extension::{ExtensionActuator, Pass},
    resources::{
        Parsed, annotations::FORCE_DELETION_ANNOTATION, full::extensions::AnyExtension, gardener::OperationType,
    },
    rules::{
        extension::{Failure, Progress},
        worker::{autoscaling, plan, provider::Provider},
    },
};

/// Serves one Worker with one plugin.
pub struct WorkerActuator<'a> {
    pub plugin: &'a Plugin,
    pub inputs: &'a WorkerInputs<'a>,
}

impl ExtensionActuator for WorkerActuator<'_> {
    fn act<'a>(&'a self, pass: &'a Pass<'a>) -> BoxFuture<'a, Result<Progress, Failure>> {
        let is_forced = self.inputs.shoot.metadata.is_annotated_true(FORCE_DELETION_ANNOTATION);
        match &self.plugin.backend {
            _ if pass.operation == OperationType::Delete && is_forced => Box::pin(async { Ok(Progress::Done) }),
            Backend::Mcm(provider) => Box::pin(self.act_through_mcm(pass, &**provider)),
            Backend::Custom(actuator) => Box::pin(self.call(pass, &**actuator)),
        }
    }

    fn accepts(&self, _: &Parsed<AnyExtension>) -> bool {
        self.plugin.accepts(&self.inputs.request)
    }

    fn published_at(&self, object: &Parsed<AnyExtension>) -> Option<Timestamp> {
        autoscaling::published_at(&plan::read_worker(&object.json).ok()?.typed.status)
    }
}

impl WorkerActuator<'_> {
    async fn act_through_mcm(&self, pass: &Pass<'_>, provider: &dyn Provider) -> Result<Progress, Failure> {
        let machines = || MachinePass::new(pass, self.inputs, provider);
        match pass.operation {
            // The gardenlet saves and removes the machine objects itself, and the machines keep running.
            OperationType::Migrate => Ok(Progress::Done),
            OperationType::Delete => deletion::delete(&machines()?).await,
            OperationType::Restore => restore::restore(&machines()?).await,
            _ => machines()?.reconcile().await,
        }
    }

    async fn call(&self, pass: &Pass<'_>, actuator: &dyn DynActuator) -> Result<Progress, Failure> {
        let progress = actuator.call(pass.operation, &self.inputs.request).await?;
        if !matches!(pass.operation, OperationType::Migrate | OperationType::Delete) {
            publish_deployments(pass, None).await?;
        }
        Ok(progress)
    }
}
