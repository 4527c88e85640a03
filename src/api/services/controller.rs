use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        convert,
        proto::{self, ControllerState, controller_service_server::ControllerService},
    },
    operations::{
        board::{Failure, Row, State},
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
        let rows: Vec<_> =
            self.context.board.list().into_iter().map(|row| (Key::cluster_scoped(row.controller), row)).collect();
        let page = page.cut(rows.iter().map(|(key, row)| (Position::new(key, &row.seed), row.clone())), controller);
        Ok(Response::new(proto::ListControllersResponse {
            controllers: page.items,
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: convert::count(page.total),
        }))
    }
}

fn controller(Row { controller, seed, is_shadow, state, load, last_failure }: Row) -> proto::Controller {
    let (state, message) = match state {
        State::Running => (ControllerState::Running, String::new()),
        State::Starting => (ControllerState::Starting, "its caches have not synced yet".into()),
        State::NotServed(plural) => (ControllerState::Unavailable, format!("the cluster does not serve {plural}")),
        State::Standby(message) => (ControllerState::Standby, message),
        State::Refused(message) => (ControllerState::Refused, message),
        State::Off(reason) => (ControllerState::Off, reason.into()),
    };
    let error = |Failure { time, object, reason, message }| proto::ControllerError {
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
