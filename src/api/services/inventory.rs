//! Lists and exports the fleet's pools, and serves its metrics.

use std::sync::Arc;

use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use tonic::{Request, Response, Status};

use super::{Api, Reply, list_response};
use crate::{
    api::{
        access::Caller,
        convert,
        proto::{self, inventory_service_server::InventoryService},
    },
    error::Result,
    operations::{
        fleet::{members::FleetQuery, projects::Projects},
        fleet_metrics::{self, Readable},
        inventory::{self, InventoryQuery},
        lists::PageRequest,
    },
    resources::{
        View,
        gardener::{GARDEN_NAMESPACE, ManagedSeed, Seed, gardenlets::Gardenlet, project::Project},
        rollout::Rollout,
    },
    rules::{
        fleet::{
            filter::{Filter, FilterText},
            wanted_versions::WantedVersions,
        },
        inventory::{PoolFilter, PoolRecord},
    },
};

type Document = BoxStream<'static, Result<proto::Text, Status>>;

#[tonic::async_trait]
impl InventoryService for Api {
    type ExportPoolsStream = Document;
    type GetFleetMetricsStream = Document;

    async fn list_pools(&self, request: Request<proto::ListPoolsRequest>) -> Reply<proto::ListPoolsResponse> {
        let caller = Caller::from_request(&request)?;
        let proto::ListPoolsRequest {
            namespace,
            seed,
            label_selector,
            version,
            image,
            image_version,
            machine_type,
            purpose,
            expired,
            page_size,
            page_token,
        } = request.into_inner();
        let page = PageRequest::parse(page_size, &page_token)?;
        let selection = proto::ExportPoolsRequest {
            namespace,
            seed,
            label_selector,
            version,
            image,
            image_version,
            machine_type,
            purpose,
            expired,
        };
        let query = self.inventory_query(&caller, selection).await?;
        let context = Arc::clone(&self.context);
        let listing = self.context.long_work.run(caller.user_name(), move |_| inventory::list(&context, query, &page));
        let (list, sources) = listing.await?;
        let (pools, next_page_token, total_size, sources, unreadable) = list_response(list.map(pool), sources);
        Ok(Response::new(proto::ListPoolsResponse { pools, next_page_token, total_size, sources, unreadable }))
    }

    async fn export_pools(&self, request: Request<proto::ExportPoolsRequest>) -> Reply<Document> {
        let caller = Caller::from_request(&request)?;
        let query = self.inventory_query(&caller, request.into_inner()).await?;
        Ok(document(inventory::export(&self.context, query)?))
    }

    async fn get_fleet_metrics(&self, request: Request<proto::GetFleetMetricsRequest>) -> Reply<Document> {
        let caller = Caller::from_request(&request)?;
        let namespace = request.into_inner().namespace;
        let (query, seeds, managed_seeds, gardenlets, rollouts) = tokio::try_join!(
            caller.fleet_query(Filter { namespace, ..Filter::default() }),
            caller.may_list(Seed::KIND),
            caller.may_list_in(GARDEN_NAMESPACE, ManagedSeed::KIND),
            caller.may_list(Gardenlet::KIND),
            caller.may_list(Rollout::KIND),
        )?;
        fleet_metrics::load_caches(&self.context).await;
        let projects = self.projects(&caller, &query).await?;
        let readable = Readable { projects, seeds, managed_seeds, gardenlets, rollouts };
        let context = Arc::clone(&self.context);
        let gathering =
            self.context.long_work.run(caller.user_name(), move |_| fleet_metrics::gather(&context, &query, &readable));
        Ok(document(gathering.await?.into_pieces().map(Ok)))
    }
}

impl Api {
    async fn inventory_query(&self, caller: &Caller, request: proto::ExportPoolsRequest) -> Result<InventoryQuery> {
        let pools = PoolFilter {
            version: WantedVersions::parse("version", &request.version)?,
            image: request.image,
            image_version: WantedVersions::parse("imageVersion", &request.image_version)?,
            machine_type: request.machine_type,
            purpose: PoolFilter::parse_purpose(&request.purpose)?,
            expired: request.expired,
        };
        let labels = Filter::parse(FilterText { label_selector: &request.label_selector, ..FilterText::default() })?;
        let fleet = caller.fleet_query(Filter { namespace: request.namespace, seed: request.seed, ..labels }).await?;
        inventory::load_caches(&self.context).await;
        let projects = self.projects(caller, &fleet).await?;
        Ok(InventoryQuery { fleet, pools, projects })
    }

    async fn projects(&self, caller: &Caller, query: &FleetQuery) -> Result<Projects> {
        let projects = Projects::cached(&self.context)?;
        let readable = caller.may_get_among(Project::KIND, projects.names_within(&query.shoots.visibility)).await?;
        Ok(projects.with_readable(readable))
    }
}

/// Each piece is made only when the client has taken the one before.
fn document(pieces: impl Iterator<Item = Result<String>> + Send + 'static) -> Response<Document> {
    let message = |piece: Result<String>| async move {
        // A client that reads as fast as we write would otherwise keep other calls off this thread.
        tokio::task::yield_now().await;
        Ok(proto::Text { text: piece? })
    };
    Response::new(stream::iter(pieces).then(message).boxed())
}

fn pool(record: PoolRecord) -> proto::Pool {
    proto::Pool {
        kind: record.kind.to_string(),
        namespace: record.namespace.into(),
        shoot: record.shoot.into(),
        name: record.name.into(),
        seed: record.seed.into(),
        version: record.version.into(),
        control_plane_version: record.control_plane_version.into(),
        image: record.image.into(),
        image_version: record.image_version.into(),
        machine_type: record.machine_type.into(),
        minimum: record.minimum.unwrap_or_default(),
        maximum: record.maximum.unwrap_or_default(),
        project: record.project.into(),
        owner: record.owner.into(),
        purpose: record.purpose.into(),
        version_stage: record.version_stage.into(),
        image_stage: record.image_stage.into(),
        expire_time: convert::time(record.expire_time),
        hibernated: record.hibernated,
        simulated: record.simulated,
    }
}
