//! The gRPC services. They translate between proto and `operations`, and do nothing else.

mod backup;
mod backup_readiness;
mod cluster;
mod conditions;
mod controller;
mod describe;
mod fleet;
mod forecast;
mod hibernation;
mod images;
mod kubermatic;
mod maintenance;
mod mcm;
mod shadow;
mod shoot;
mod worker_state;

use std::sync::Arc;

use tonic::{Response, Status, service::Routes};

use super::proto::{
    self, backup_service_server::BackupServiceServer, cluster_service_server::ClusterServiceServer,
    controller_service_server::ControllerServiceServer, describe_service_server::DescribeServiceServer,
    fleet_service_server::FleetServiceServer, forecast_service_server::ForecastServiceServer,
    hibernation_service_server::HibernationServiceServer, image_service_server::ImageServiceServer,
    kubermatic_service_server::KubermaticServiceServer, maintenance_service_server::MaintenanceServiceServer,
    mcm_service_server::McmServiceServer, shadow_service_server::ShadowServiceServer,
    shoot_service_server::ShootServiceServer, worker_state_service_server::WorkerStateServiceServer,
};
use super::{
    access::Caller,
    convert,
    watch::{self, Stream, Watched},
};
use crate::{
    error::Result,
    operations::{
        Context,
        lists::{List, PageRequest, Query, Source},
    },
    rules::fleet::filter::Filter,
    tasks::Tasks,
};

type Reply<T> = Result<Response<T>, Status>;

/// Implements every service.
#[derive(Clone, Debug)]
struct Api {
    context: Arc<Context>,
    tasks: Tasks,
}

/// The [`Filter`] of a list's or a watch's request. Those differ in the fields that follow it here.
macro_rules! filter {
    ($request:ident $(, $field:ident)*) => {
        $crate::rules::fleet::filter::Filter {
            $($field: $request.$field,)*
            provider: $request.provider,
            version: $request.version,
            ..$crate::rules::fleet::filter::Filter::parse(&$request.label_selector, &$request.health, &$request.text)?
        }
    };
}
use filter;

/// What the list responses have in common: rows, next page token, total size, sources and unreadable objects.
type ListResponse<T> = (Vec<T>, String, i32, Vec<proto::Source>, Vec<proto::UnreadableObject>);

fn list_response<T>(List { page, unreadable }: List<T>, sources: Vec<Source>) -> ListResponse<T> {
    let (token, total) = (page.next_token.unwrap_or_default(), convert::count(page.total));
    (page.items, token, total, convert::sources(sources), convert::unreadable(&unreadable))
}

impl Api {
    fn page<Row: Watched>(&self, query: &Query, page: &PageRequest) -> Result<ListResponse<Row>> {
        // The sources come first, so that rows are never older than they say.
        let sources = Row::sources(&self.context, query);
        Ok(list_response(Row::list(&self.context, query, page)?, sources))
    }

    async fn watch<Row: Watched>(&self, caller: Caller, filter: Filter) -> Reply<Stream<Row::Message>> {
        let query = caller.query(filter).await?;
        Ok(Response::new(watch::watch::<Row>(&self.context, &self.tasks, caller, query)?))
    }
}

/// These routes check nothing, so only the gateway may call them.
pub fn routes(context: &Arc<Context>, tasks: &Tasks) -> Routes {
    let api = Api { context: Arc::clone(context), tasks: tasks.clone() };
    Routes::new(BackupServiceServer::new(api.clone()))
        .add_service(ClusterServiceServer::new(api.clone()))
        .add_service(ControllerServiceServer::new(api.clone()))
        .add_service(DescribeServiceServer::new(api.clone()))
        .add_service(FleetServiceServer::new(api.clone()))
        .add_service(ForecastServiceServer::new(api.clone()))
        .add_service(HibernationServiceServer::new(api.clone()))
        .add_service(ImageServiceServer::new(api.clone()))
        .add_service(KubermaticServiceServer::new(api.clone()))
        .add_service(MaintenanceServiceServer::new(api.clone()))
        .add_service(McmServiceServer::new(api.clone()))
        .add_service(ShadowServiceServer::new(api.clone()))
        .add_service(ShootServiceServer::new(api.clone()))
        .add_service(WorkerStateServiceServer::new(api))
        .prepare()
}
