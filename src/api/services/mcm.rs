//! The calls that explain, scale, deploy and remove a Shoot's machine-controller-manager.

use std::time::Duration;

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        convert,
        proto::{self, McmRule, mcm_service_server::McmService},
    },
    error::{Error, Result},
    landscape::writer::Mode,
    operations::mcm::{self, Observed},
    resources::{Key, extensions::Worker, gardener::Shoot, machines::MachineDeployment, workloads::McmDeployment},
    rules::mcm::{Facts, Rule, decide, steer},
};

const MAX_WAIT_SECONDS: u64 = 300;

#[tonic::async_trait]
impl McmService for Api {
    async fn compute_mcm_replicas(
        &self,
        request: Request<proto::ComputeMcmReplicasRequest>,
    ) -> Reply<proto::McmReplicas> {
        let request = request.into_inner();
        let shoot: Shoot = convert::shoot(request.shoot)?.typed;
        let machine_deployments: Vec<MachineDeployment> = (request.machine_deployments.into_iter().enumerate())
            .map(|(index, object)| convert::object(&format!("machineDeployments[{index}]"), object))
            .collect::<Result<_>>()?;
        let deployment: Option<McmDeployment> =
            request.deployment.map(|it| convert::object("deployment", it)).transpose()?;
        let worker: Option<Worker> = request.worker.map(|it| convert::object("worker", it)).transpose()?;
        let facts = Facts::gather(&shoot, &machine_deployments, worker.as_slice(), deployment.as_ref());
        Ok(Response::new(Observed { facts, seed: String::new(), simulated: shoot.metadata.is_simulated() }.into()))
    }

    async fn get_mcm_replicas(&self, request: Request<proto::GetMcmReplicasRequest>) -> Reply<proto::McmReplicas> {
        let request = request.into_inner();
        Ok(Response::new(mcm::get(&self.context, &Key::new(request.namespace, request.name))?.into()))
    }

    async fn deploy_mcm(&self, request: Request<proto::DeployMcmRequest>) -> Reply<proto::DeployMcmResponse> {
        let request = request.into_inner();
        let shoot = Key::new(request.namespace, request.name);
        let mode = Mode::dry_run_if(request.dry_run);
        let deployed = mcm::deploy(&self.context, &shoot, mode, wait(request.wait_seconds)?).await?;
        let differences = deployed.writes.iter().flat_map(|(write, differences)| {
            differences.iter().map(|difference| convert::difference(write, difference))
        });
        Ok(Response::new(proto::DeployMcmResponse {
            changed: !deployed.writes.is_empty(),
            differences: differences.collect(),
            writes: convert::writes(deployed.writes.into_iter().map(|(write, _)| write)),
            image: deployed.image,
            replicas: deployed.replicas,
            skipped_kinds: deployed.skipped,
            before: Some(deployed.before.into()),
        }))
    }

    async fn destroy_mcm(&self, request: Request<proto::DestroyMcmRequest>) -> Reply<proto::DestroyMcmResponse> {
        let request = request.into_inner();
        let shoot = Key::new(request.namespace, request.name);
        let mode = Mode::dry_run_if(request.dry_run);
        let destroyed = mcm::destroy(&self.context, &shoot, request.force, mode, wait(request.wait_seconds)?).await?;
        Ok(Response::new(proto::DestroyMcmResponse {
            changed: !destroyed.writes.is_empty(),
            writes: convert::writes(destroyed.writes),
            before: Some(destroyed.before.into()),
        }))
    }

    async fn scale_mcm_to_zero(
        &self,
        request: Request<proto::ScaleMcmToZeroRequest>,
    ) -> Reply<proto::ScaleMcmToZeroResponse> {
        let request = request.into_inner();
        let shoot = Key::new(request.namespace, request.name);
        let scaled = mcm::scale_to_zero(&self.context, &shoot, Mode::dry_run_if(request.dry_run)).await?;
        Ok(Response::new(proto::ScaleMcmToZeroResponse {
            changed: scaled.write.is_some(),
            writes: convert::writes(scaled.write),
            before: Some(scaled.before.into()),
        }))
    }
}

/// How long a call is to wait. Zero seconds mean not at all.
fn wait(seconds: i32) -> Result<Option<Duration>> {
    let seconds = u64::try_from(seconds).ok().filter(|seconds| *seconds <= MAX_WAIT_SECONDS);
    let seconds =
        seconds.ok_or_else(|| Error::invalid("waitSeconds", format!("must be from 0 to {MAX_WAIT_SECONDS}")))?;
    Ok((seconds > 0).then(|| Duration::from_secs(seconds)))
}

impl From<Observed> for proto::McmReplicas {
    fn from(Observed { facts, seed, simulated }: Observed) -> Self {
        let decision = decide(&facts);
        let controller = steer(&facts)
            .map(|target| proto::McmTarget { replicas: target.replicas, explanation: target.explanation(&facts) });
        Self {
            replicas: decision.replicas,
            rule: McmRule::from(decision.rule).into(),
            explanation: decision.explanation(&facts),
            facts: Some(facts.into()),
            current_replicas: facts.current_replicas,
            controller,
            seed,
            simulated,
        }
    }
}

impl From<Facts> for proto::McmFacts {
    fn from(facts: Facts) -> Self {
        Self {
            workerless: facts.workerless,
            deleting: facts.deleting,
            hibernation_enabled: facts.hibernation_enabled,
            hibernated: facts.hibernated,
            last_operation_type: facts.last_operation.map(|last| last.r#type.to_string()).unwrap_or_default(),
            last_operation_state: facts.last_operation.map(|last| last.state.to_string()).unwrap_or_default(),
            leaving_seed: facts.leaving_seed,
            machine_deployments: convert::count(facts.machine_deployments),
            machines: facts.machines,
            worker_started: facts.worker_started,
            meltdown_protected: facts.meltdown_protected,
        }
    }
}

impl From<Rule> for McmRule {
    fn from(rule: Rule) -> Self {
        match rule {
            Rule::Workerless => Self::Workerless,
            Rule::Deleting => Self::Deleting,
            Rule::MeltdownProtection => Self::MeltdownProtection,
            Rule::MachinesExist => Self::MachinesExist,
            Rule::Hibernated => Self::Hibernated,
            Rule::CreatedHibernated => Self::CreatedHibernated,
            Rule::HibernationChanging => Self::HibernationChanging,
            Rule::Restoring => Self::Restoring,
            Rule::Awake => Self::Awake,
        }
    }
}
