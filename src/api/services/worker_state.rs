//! The RPCs that show the machines of Shoots.

use tonic::{Request, Response};

use super::{Api, Reply, filter};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, worker_state_service_server::WorkerStateService},
        watch::{Stream, WatchableRow},
    },
    error::Result,
    operations::{
        Context,
        fleet::feeds::Feed,
        lists::{List, PageRequest, Query, Source},
        worker_state::{self, WorkerState},
    },
    resources::{
        Key,
        machines::{Machine, MachineDeployment, MachineSet},
    },
    rules::{
        fleet::filter::Filter,
        machine_tree::{Branch, machine_set_of},
        worker_state::{failure, progress},
    },
};

#[tonic::async_trait]
impl WorkerStateService for Api {
    type WatchWorkerStatesStream = Stream<proto::WatchWorkerStatesResponse>;

    async fn list_worker_states(
        &self,
        request: Request<proto::ListWorkerStatesRequest>,
    ) -> Reply<proto::ListWorkerStatesResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let page = PageRequest::ordered(request.page_size, &request.page_token, &request.order_by)?;
        let query =
            caller.query(Filter { name: request.shoot, ..filter!(request, namespace, seed, hibernated) }).await?;
        let (worker_states, next_page_token, total_size, sources, unreadable) = self.page(&query, &page)?;
        Ok(Response::new(proto::ListWorkerStatesResponse {
            worker_states,
            next_page_token,
            total_size,
            sources,
            unreadable,
        }))
    }

    async fn watch_worker_states(
        &self,
        request: Request<proto::WatchWorkerStatesRequest>,
    ) -> Reply<Self::WatchWorkerStatesStream> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let filter = Filter { name: request.shoot, ..filter!(request, namespace, seed, hibernated) };
        self.watch::<proto::WorkerState>(caller, filter).await
    }

    async fn get_worker_state(&self, request: Request<proto::GetWorkerStateRequest>) -> Reply<proto::WorkerState> {
        let request = request.into_inner();
        Ok(Response::new(worker_state::get(&self.context, &Key::new(request.namespace, request.name))?.into()))
    }
}

impl WatchableRow for proto::WorkerState {
    type Message = proto::WatchWorkerStatesResponse;
    const IS_PER_SEED: bool = true;

    fn feed(context: &Context) -> &Feed {
        &context.feeds.worker_states
    }

    fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Self>> {
        Ok(worker_state::list(context, query, page)?.map(Self::from))
    }

    fn sources(context: &Context, query: &Query) -> Vec<Source> {
        worker_state::sources(context, query)
    }

    fn key(&self) -> [&str; 3] {
        [&self.namespace, &self.shoot, &self.seed]
    }

    fn message(worker_states: Vec<Self>, progress: proto::WatchProgress) -> Self::Message {
        Self::Message { worker_states, progress: Some(progress) }
    }
}

impl From<WorkerState> for proto::WorkerState {
    fn from(state: WorkerState) -> Self {
        let tree = state.tree();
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
            health: state.health.name().into(),
            stale: state.stale.is_some(),
            stale_since: convert::stale_since(state.stale),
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
