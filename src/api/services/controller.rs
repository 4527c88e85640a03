//! The list of this process's controllers.

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        convert,
        proto::{self, controller_service_server::ControllerService},
    },
    operations::{
        controller_status::{ControllerState, ControllerStatus, FailedReconcile},
        lists::{PageRequest, Position},
    },
    resources::Key,
};

#[tonic::async_trait]
impl ControllerService for Api {
    async fn list_controllers(
        &self,
        request: Request<proto::ListControllersRequest>,
    ) -> Reply<proto::ListControllersResponse> {
        let request = request.into_inner();
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let statuses: Vec<_> = self
            .context
            .controllers
            .list()
            .into_iter()
            .map(|status| (Key::cluster_scoped(status.controller), status))
            .collect();
        let page = page
            .cut(statuses.iter().map(|(key, status)| (Position::new(key, &status.seed), status.clone())), controller);
        Ok(Response::new(proto::ListControllersResponse {
            controllers: page.items,
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: convert::count(page.total),
        }))
    }
}

fn controller(status: ControllerStatus) -> proto::Controller {
    let ControllerStatus { controller, seed, is_shadow, state, load, last_failure, .. } = status;
    let (state, message) = match state {
        ControllerState::Running => (proto::ControllerState::Running, String::new()),
        ControllerState::Starting => (proto::ControllerState::Starting, "its caches are not current yet".into()),
        ControllerState::NotServed(plural) => {
            (proto::ControllerState::Unavailable, format!("the cluster does not serve {plural}"))
        }
        ControllerState::Standby(message) => (proto::ControllerState::Standby, message),
        ControllerState::Refused(message) => (proto::ControllerState::Refused, message),
        ControllerState::LacksRights(message) => (proto::ControllerState::Unavailable, message),
        ControllerState::Off(reason) => (proto::ControllerState::Off, reason.into()),
    };
    let error = |FailedReconcile { time, object, reason, message }| proto::ControllerError {
        time: convert::time(Some(time)),
        namespace: object.namespace,
        name: object.name,
        reason,
        message,
    };
    proto::Controller {
        name: controller.into(),
        seed,
        state: state.into(),
        message,
        workers: convert::count(load.workers),
        active_workers: convert::count(load.active),
        queue_depth: convert::count(load.queued),
        failing: convert::count(load.failing),
        shadow: is_shadow,
        last_error: last_failure.map(error),
    }
}
