//! Reads KKP's Clusters, and patches their status.

use jiff::Timestamp;
use tonic::{Request, Response};

use super::{
    Api, Reply,
    conditions::{conditions, status_edit},
    filter,
};
use crate::{
    api::{
        access::Caller,
        convert,
        proto::{self, ReconcileOutcome, SkipReason, cluster_service_server::ClusterService},
        watch::{Stream, WatchableRow},
    },
    error::{Error, Result},
    landscape::writer::Mode,
    operations::{
        Context,
        fleet::feeds::Feed,
        kubermatic::{
            self,
            clusters::{self, ClusterName, OnSeed, ReconcileReport},
        },
        lists::{List, PageRequest, Query, Source},
    },
    resources::kubermatic::{Cluster, WORKER_NAME_LABEL},
    rules::{
        fleet::facets,
        kubermatic::{lifecycle, wrapper::Skip},
    },
};

#[tonic::async_trait]
impl ClusterService for Api {
    type WatchClustersStream = Stream<proto::WatchClustersResponse>;

    async fn list_clusters(&self, request: Request<proto::ListClustersRequest>) -> Reply<proto::ListClustersResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let page = PageRequest::ordered(request.page_size, &request.page_token, &request.order_by)?;
        let query = caller.query(filter!(request, seed; attention)).await?;
        let (clusters, next_page_token, total_size, sources, unreadable) = self.page(&query, &page)?;
        Ok(Response::new(proto::ListClustersResponse { clusters, next_page_token, total_size, sources, unreadable }))
    }

    async fn watch_clusters(&self, request: Request<proto::WatchClustersRequest>) -> Reply<Self::WatchClustersStream> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.watch::<proto::Cluster>(caller, filter!(request, name, seed; attention)).await
    }

    async fn get_cluster(&self, request: Request<proto::GetClusterRequest>) -> Reply<proto::Cluster> {
        let request = request.into_inner();
        let OnSeed { seed, value } =
            clusters::get(&self.context, ClusterName { name: &request.name, seed: &request.seed })?;
        Ok(Response::new(row(&self.context, seed, &value)))
    }

    async fn patch_cluster_status(
        &self,
        request: Request<proto::PatchClusterStatusRequest>,
    ) -> Reply<proto::PatchClusterStatusResponse> {
        let request = request.into_inner();
        let edit = status_edit(request.conditions, request.remove_conditions, request.patch)?;
        let target = ClusterName { name: &request.name, seed: &request.seed };
        let OnSeed { seed, value } =
            clusters::patch_status(&self.context, target, &edit, Mode::dry_run_if(request.dry_run)).await?;
        let cluster = Some(row(&self.context, seed, &value.object));
        Ok(Response::new(proto::PatchClusterStatusResponse { changed: value.changed, cluster }))
    }

    async fn report_cluster_reconcile(
        &self,
        request: Request<proto::ReportClusterReconcileRequest>,
    ) -> Reply<proto::ReportClusterReconcileResponse> {
        let request = request.into_inner();
        let succeeded = match request.outcome() {
            ReconcileOutcome::Succeeded => true,
            ReconcileOutcome::Requeued | ReconcileOutcome::Failed => false,
            ReconcileOutcome::Unspecified => {
                return Err(
                    Error::invalid("outcome", "must be RECONCILE_OUTCOME_SUCCEEDED, _REQUEUED or _FAILED").into()
                );
            }
        };
        let target = ClusterName { name: &request.name, seed: &request.seed };
        let report = ReconcileReport {
            condition_type: &request.condition_type,
            succeeded,
            worker_name: request.worker_name.as_deref(),
        };
        let (skip, OnSeed { seed, value }) =
            clusters::report_reconcile(&self.context, target, report, Mode::dry_run_if(request.dry_run)).await?;
        let skipped = skip.map(|skip| match skip {
            Skip::OtherWorker => SkipReason::OtherWorker.into(),
            Skip::Paused => SkipReason::Paused.into(),
        });
        let cluster = Some(row(&self.context, seed, &value.object));
        Ok(Response::new(proto::ReportClusterReconcileResponse { changed: value.changed, skipped, cluster }))
    }
}

impl WatchableRow for proto::Cluster {
    type Message = proto::WatchClustersResponse;
    const IS_PER_SEED: bool = true;

    fn feed(context: &Context) -> &Feed {
        &context.feeds.clusters
    }

    fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Self>> {
        Ok(clusters::list(context, query, page)?.map(|OnSeed { seed, value }| row(context, seed, &value)))
    }

    fn sources(context: &Context, query: &Query) -> Vec<Source> {
        clusters::sources(context, query)
    }

    fn key(&self) -> [&str; 3] {
        ["", &self.name, &self.seed]
    }

    fn message(clusters: Vec<Self>, progress: proto::WatchProgress) -> Self::Message {
        Self::Message { clusters, progress: Some(progress) }
    }
}

fn row(context: &Context, seed: String, cluster: &Cluster) -> proto::Cluster {
    let version = kubermatic::version(context).ok();
    let waiting_for = lifecycle::waiting_for(cluster, version.as_deref());
    let missing = lifecycle::missing_conditions(cluster, version.as_deref());
    let initialized = waiting_for.is_empty();
    let Cluster { metadata, spec, status } = cluster;
    let facets = facets::of_cluster(cluster, "", version.as_deref());
    let health = lifecycle::shown_health(status.extended_health.clone(), initialized);
    let stale = context.landscape.seed(&seed).ok().and_then(|seed| seed.cache::<Cluster>().staleness());
    let attention = clusters::attention(context, &seed, cluster, version.as_deref(), Timestamp::now());
    proto::Cluster {
        attention: Some(attention.into()),
        name: metadata.name.clone(),
        seed,
        human_readable_name: convert::bounded(&spec.human_readable_name),
        phase: facets.state.into(),
        initialized,
        waiting_for,
        reconciled: missing.is_empty(),
        missing_conditions: missing.into_iter().map(str::to_owned).collect(),
        kubermatic_version: version.unwrap_or_default(),
        all_healthy: lifecycle::unhealthy_components(cluster).is_empty(),
        health: health.into_iter().map(|(component, health)| (component, health.into())).collect(),
        needs_ccm_migration: lifecycle::needs_ccm_migration(cluster),
        ccm_migration_completed: lifecycle::ccm_migration_completed(cluster),
        paused: spec.pause,
        worker_name: metadata.labels.get(WORKER_NAME_LABEL).unwrap_or_default().to_owned(),
        conditions: conditions(&status.conditions),
        status: Some(convert::status_struct(status)),
        simulated: metadata.is_simulated(),
        provider: facets.provider.into(),
        version: facets.version.into(),
        overall_health: facets.health.name().into(),
        create_time: convert::time(metadata.creation_timestamp),
        stale: stale.is_some(),
        stale_since: convert::stale_since(stale),
        project: cluster.project().into(),
        owner: convert::bounded(cluster.owner()),
        component_versions: cluster
            .running_versions()
            .by_component()
            .map(|(name, version)| (name.into(), convert::bounded(version)))
            .collect(),
    }
}
