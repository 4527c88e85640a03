//! The gRPC services. They translate between proto and `operations`, and do nothing else.

mod backup;
mod cluster;
mod conditions;
mod controller;
mod hibernation;
mod images;
mod kubermatic;
mod maintenance;
mod mcm;
mod shoot;
mod worker_state;

use std::sync::Arc;

use tonic::{Response, Status, service::Routes};

use super::proto::{
    backup_service_server::BackupServiceServer, cluster_service_server::ClusterServiceServer,
    controller_service_server::ControllerServiceServer, hibernation_service_server::HibernationServiceServer,
    image_service_server::ImageServiceServer, kubermatic_service_server::KubermaticServiceServer,
    maintenance_service_server::MaintenanceServiceServer, mcm_service_server::McmServiceServer,
    shoot_service_server::ShootServiceServer, worker_state_service_server::WorkerStateServiceServer,
};
use crate::operations::Context;

type Reply<T> = Result<Response<T>, Status>;

/// Implements every service.
#[derive(Clone, Debug)]
struct Api {
    context: Arc<Context>,
}

/// These routes check nothing, so only the gateway may call them.
pub fn routes(context: &Arc<Context>) -> Routes {
    let api = Api { context: Arc::clone(context) };
    Routes::new(BackupServiceServer::new(api.clone()))
        .add_service(ClusterServiceServer::new(api.clone()))
        .add_service(ControllerServiceServer::new(api.clone()))
        .add_service(HibernationServiceServer::new(api.clone()))
        .add_service(ImageServiceServer::new(api.clone()))
        .add_service(KubermaticServiceServer::new(api.clone()))
        .add_service(MaintenanceServiceServer::new(api.clone()))
        .add_service(McmServiceServer::new(api.clone()))
        .add_service(ShootServiceServer::new(api.clone()))
        .add_service(WorkerStateServiceServer::new(api))
        .prepare()
}
