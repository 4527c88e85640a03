use std::sync::Arc;

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, worker_state_service_server::WorkerStateService},
    },
    operations::{
        lists::{self, List, PageRequest},
        worker_state::{self, Query, WorkerState},
    },
    resources::{
        Key,
        gardener::Shoot,
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::{
        machine_tree::{Branch, MachineTree, machine_set_of},
        worker_state::{failure, progress},
    },
};

#[tonic::async_trait]
impl WorkerStateService for Api {
    async fn list_worker_states(
        &self,
        request: Request<proto::ListWorkerStatesRequest>,
    ) -> Reply<proto::ListWorkerStatesResponse> {
        let caller = Caller::of(&request)?;
        let request = request.into_inner();
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let visibility = caller.visibility(|| lists::namespaces_with::<Shoot>(&self.context)).await?;
        let query = Query { namespace: &request.namespace, shoot: &request.shoot, seed: &request.seed };
        let List { page, sources, unreadable } = worker_state::list(&self.context, query, &visibility, &page)?;
        Ok(Response::new(proto::ListWorkerStatesResponse {
            worker_states: page.items.into_iter().map(Into::into).collect(),
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: count(page.total),
            sources: convert::sources(sources),
            unreadable: convert::unreadable(&unreadable),
        }))
    }

    async fn get_worker_state(&self, request: Request<proto::GetWorkerStateRequest>) -> Reply<proto::WorkerState> {
        let request = request.into_inner();
        Ok(Response::new(worker_state::get(&self.context, &Key::new(request.namespace, request.name))?.into()))
    }
}

impl From<WorkerState> for proto::WorkerState {
    fn from(state: WorkerState) -> Self {
        let tree = MachineTree::new(
            state.deployments.iter().map(Arc::as_ref),
            state.sets.iter().map(Arc::as_ref),
            state.machines.iter().map(Arc::as_ref),
        );
        let deployments: Vec<_> = tree.branches.iter().map(machine_deployment).collect();
        let unassigned: Vec<_> = tree.unassigned.iter().map(|it| machine(it, None)).collect();
        let sum =
            |field: fn(&proto::MachineDeployment) -> i32| deployments.iter().map(field).fold(0, i32::saturating_add);
        let machines = deployments.iter().flat_map(|deployment| &deployment.machines).chain(&unassigned);
        Self {
            name: state.worker.name,
            shoot: state.shoot.metadata.name.clone(),
            namespace: state.shoot.metadata.namespace.clone(),
            seed: state.seed,
            control_plane_namespace: state.worker.namespace,
            desired_machines: sum(|deployment| deployment.replicas),
            ready_machines: sum(|deployment| deployment.ready_replicas),
            failing_machines: count(machines.filter(|machine| machine.error.is_some()).count()),
            machine_deployments: deployments,
            unassigned_machines: unassigned,
            unreadable: convert::unreadable(&state.unreadable),
            simulated: state.shoot.metadata.is_simulated(),
        }
    }
}

fn machine_deployment(branch: &Branch<MachineDeployment, MachineSet, Machine>) -> proto::MachineDeployment {
    let Branch { deployment, sets, machines } = branch;
    proto::MachineDeployment {
        name: deployment.metadata.name.clone(),
        replicas: deployment.spec.replicas,
        current_replicas: deployment.status.replicas,
        updated_replicas: deployment.status.updated_replicas,
        ready_replicas: deployment.status.ready_replicas,
        available_replicas: deployment.status.available_replicas,
        progress: progress(deployment),
        machine_sets: (sets.iter())
            .map(|set| proto::MachineSet { name: set.metadata.name.clone(), replicas: set.spec.replicas })
            .collect(),
        machines: machines.iter().map(|it| machine(it, Some(deployment))).collect(),
    }
}

fn machine(machine: &Machine, deployment: Option<&MachineDeployment>) -> proto::Machine {
    proto::Machine {
        name: machine.metadata.name.clone(),
        node: machine.node().to_owned(),
        provider_id: machine.spec.provider_id.clone(),
        phase: machine.status.current_status.phase.clone(),
        machine_set: machine_set_of(&machine.metadata).unwrap_or_default().to_owned(),
        error: failure(machine, deployment).map(|failed| proto::MachineError {
            operation: failed.r#type.clone(),
            code: failed.error_code.clone(),
            message: failed.description.clone(),
        }),
    }
}
