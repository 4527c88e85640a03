use tonic::{Request, Response};

use super::{
    Api, Reply,
    conditions::{conditions, status_edit},
};
use crate::{
    api::{
        convert,
        proto::{self, ReconcileOutcome, SkipReason, cluster_service_server::ClusterService},
    },
    error::Error,
    landscape::writer::Mode,
    operations::{
        kubermatic::{
            self,
            clusters::{self, OnSeed, Report, Target},
        },
        lists::{List, PageRequest},
    },
    resources::kubermatic::{Cluster, WORKER_NAME_LABEL},
    rules::kubermatic::{lifecycle, wrapper::Skip},
};

#[tonic::async_trait]
impl ClusterService for Api {
    async fn list_clusters(&self, request: Request<proto::ListClustersRequest>) -> Reply<proto::ListClustersResponse> {
        let request = request.into_inner();
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let selector = convert::selector(&request.label_selector)?;
        let List { page, sources, unreadable } = clusters::list(&self.context, &request.seed, &selector, &page)?;
        Ok(Response::new(proto::ListClustersResponse {
            clusters: page.items.into_iter().map(|OnSeed { seed, value }| self.cluster(seed, &value)).collect(),
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: convert::count(page.total),
            sources: convert::sources(sources),
            unreadable: convert::unreadable(&unreadable),
        }))
    }

    async fn get_cluster(&self, request: Request<proto::GetClusterRequest>) -> Reply<proto::Cluster> {
        let request = request.into_inner();
        let OnSeed { seed, value } = clusters::get(&self.context, Target { name: &request.name, seed: &request.seed })?;
        Ok(Response::new(self.cluster(seed, &value)))
    }

    async fn patch_cluster_status(
        &self,
        request: Request<proto::PatchClusterStatusRequest>,
    ) -> Reply<proto::PatchClusterStatusResponse> {
        let request = request.into_inner();
        let edit = status_edit(request.conditions, request.remove_conditions, request.patch)?;
        let target = Target { name: &request.name, seed: &request.seed };
        let OnSeed { seed, value } =
            clusters::patch_status(&self.context, target, &edit, Mode::dry_run_if(request.dry_run)).await?;
        let cluster = Some(self.cluster(seed, &value.object));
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
        let target = Target { name: &request.name, seed: &request.seed };
        let report =
            Report { condition_type: &request.condition_type, succeeded, worker_name: request.worker_name.as_deref() };
        let (skip, OnSeed { seed, value }) =
            clusters::report_reconcile(&self.context, target, report, Mode::dry_run_if(request.dry_run)).await?;
        let skipped = skip.map(|skip| match skip {
            Skip::OtherWorker => SkipReason::OtherWorker.into(),
            Skip::Paused => SkipReason::Paused.into(),
        });
        let cluster = Some(self.cluster(seed, &value.object));
        Ok(Response::new(proto::ReportClusterReconcileResponse { changed: value.changed, skipped, cluster }))
    }
}

impl Api {
    fn cluster(&self, seed: String, cluster: &Cluster) -> proto::Cluster {
        let version = kubermatic::version(&self.context).ok();
        let waiting_for = lifecycle::waiting_for(cluster, version.as_deref());
        let missing = lifecycle::missing_conditions(cluster, version.as_deref());
        let initialized = waiting_for.is_empty();
        let Cluster { metadata, spec, status } = cluster;
        let phase = if status.phase.is_empty() { lifecycle::phase(cluster, initialized) } else { &status.phase };
        proto::Cluster {
            name: metadata.name.clone(),
            seed,
            human_readable_name: spec.human_readable_name.clone(),
            phase: phase.to_owned(),
            initialized,
            waiting_for,
            reconciled: missing.is_empty(),
            missing_conditions: missing.into_iter().map(str::to_owned).collect(),
            kubermatic_version: version.unwrap_or_default(),
            all_healthy: lifecycle::unhealthy_components(cluster).is_empty(),
            health: lifecycle::shown_health(status.extended_health.clone(), initialized).into_iter().collect(),
            needs_ccm_migration: lifecycle::needs_ccm_migration(cluster),
            ccm_migration_completed: lifecycle::ccm_migration_completed(cluster),
            paused: spec.pause,
            worker_name: metadata.labels.get(WORKER_NAME_LABEL).unwrap_or_default().to_owned(),
            conditions: conditions(&status.conditions),
            status: Some(convert::status_struct(status)),
            simulated: metadata.is_simulated(),
        }
    }
}
