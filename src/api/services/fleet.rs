use std::cmp::Reverse;

use tonic::{Request, Response};

use super::{Api, Reply, filter};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, fleet_service_server::FleetService},
        watch::{Stream, Watched},
    },
    error::Result,
    operations::{
        Context,
        fleet::{
            feeds::Feed,
            seeds, shoots,
            summary::{self, Rights, Summary},
        },
        lists::{List, PageRequest, Query, Source},
    },
    resources::{
        Key, Object,
        gardener::{OPERATION_ANNOTATION, Seed, Shoot},
        kubermatic::Cluster,
        machines::MachineDeployment,
    },
    rules::fleet::{Health, facets, filter::Filter, order::version_rank},
};

#[tonic::async_trait]
impl FleetService for Api {
    type WatchShootsStream = Stream<proto::WatchShootsResponse>;
    type WatchSeedsStream = Stream<proto::WatchSeedsResponse>;

    async fn list_shoots(&self, request: Request<proto::ListShootsRequest>) -> Reply<proto::ListShootsResponse> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        let page = PageRequest::ordered(request.page_size, &request.page_token, &request.order_by)?;
        let query = caller.query(filter!(request, namespace, seed, hibernated)).await?;
        let (shoots, next_page_token, total_size, sources, unreadable) = self.page(&query, &page)?;
        Ok(Response::new(proto::ListShootsResponse { shoots, next_page_token, total_size, sources, unreadable }))
    }

    async fn watch_shoots(&self, request: Request<proto::WatchShootsRequest>) -> Reply<Self::WatchShootsStream> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        self.watch::<proto::Shoot>(caller, filter!(request, namespace, name, seed, hibernated)).await
    }

    async fn get_shoot(&self, request: Request<proto::GetShootRequest>) -> Reply<proto::Shoot> {
        let request = request.into_inner();
        Ok(Response::new(shoots::get(&self.context, &Key::new(request.namespace, request.name))?.into()))
    }

    async fn list_seeds(&self, request: Request<proto::ListSeedsRequest>) -> Reply<proto::ListSeedsResponse> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        let page = PageRequest::ordered(request.page_size, &request.page_token, &request.order_by)?;
        let query = caller.counting(&Shoot::KIND).query(filter!(request)).await?;
        let (seeds, next_page_token, total_size, sources, unreadable) = self.page(&query, &page)?;
        Ok(Response::new(proto::ListSeedsResponse { seeds, next_page_token, total_size, sources, unreadable }))
    }

    async fn watch_seeds(&self, request: Request<proto::WatchSeedsRequest>) -> Reply<Self::WatchSeedsStream> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        self.watch::<proto::Seed>(caller.counting(&Shoot::KIND), filter!(request, name)).await
    }

    async fn get_summary(&self, request: Request<proto::GetSummaryRequest>) -> Reply<proto::Summary> {
        let (caller, request) = (Caller::of(&request)?, request.into_inner());
        let query = caller.query(Filter { namespace: request.namespace, ..Filter::default() });
        let (query, seeds, clusters) =
            tokio::try_join!(query, caller.may_list(Seed::KIND), caller.may_list(Cluster::KIND))?;
        Ok(Response::new(summary::summarize(&self.context, &query, Rights { seeds, clusters })?.into()))
    }
}

impl Watched for proto::Shoot {
    type Message = proto::WatchShootsResponse;

    fn feed(context: &Context) -> &Feed {
        &context.feeds.shoots
    }

    fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Self>> {
        Ok(shoots::list(context, query, page)?.map(Self::from))
    }

    fn sources(context: &Context, query: &Query) -> Vec<Source> {
        shoots::sources(context, query)
    }

    fn key(&self) -> [&str; 3] {
        [&self.namespace, &self.name, ""]
    }

    fn message(shoots: Vec<Self>, progress: proto::WatchProgress) -> Self::Message {
        Self::Message { shoots, progress: Some(progress) }
    }
}

impl Watched for proto::Seed {
    type Message = proto::WatchSeedsResponse;
    const IS_POLLED: bool = true;

    fn feed(context: &Context) -> &Feed {
        &context.feeds.seeds
    }

    fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Self>> {
        Ok(seeds::list(context, query, page)?.map(Self::from))
    }

    fn sources(context: &Context, query: &Query) -> Vec<Source> {
        seeds::sources(context, query)
    }

    fn key(&self) -> [&str; 3] {
        ["", &self.name, ""]
    }

    fn message(seeds: Vec<Self>, progress: proto::WatchProgress) -> Self::Message {
        Self::Message { seeds, progress: Some(progress) }
    }
}

impl From<shoots::Row> for proto::Shoot {
    fn from(shoots::Row { shoot, deployments, stale }: shoots::Row) -> Self {
        let (facets, metadata) = (facets::of_shoot(&shoot), &shoot.metadata);
        let machines = deployments.map(|all| {
            let sum =
                |field: fn(&MachineDeployment) -> i32| all.iter().map(|it| field(it)).fold(0, i32::saturating_add);
            proto::MachineCounts {
                desired: sum(|it| it.spec.replicas),
                ready: sum(|it| it.status.ready_replicas),
                updated: sum(|it| it.status.updated_replicas),
                failing: sum(|it| count(it.status.failed_machines.len())),
            }
        });
        Self {
            namespace: metadata.namespace.clone(),
            name: metadata.name.clone(),
            seed: facets.seed.into(),
            provider: facets.provider.into(),
            region: shoot.spec.region.clone(),
            version: facets.version.into(),
            health: facets.health.name().into(),
            state: facets.state.into(),
            hibernated: facets.hibernated,
            hibernation_enabled: shoot.spec.hibernation.enabled,
            last_operation: shoot.status.last_operation.map(|last| proto::LastOperation {
                r#type: format!("{:?}", last.r#type),
                state: format!("{:?}", last.state),
                progress: last.progress,
            }),
            pending_operation: metadata.annotation(OPERATION_ANNOTATION).unwrap_or_default().into(),
            last_maintenance_state: shoot
                .status
                .last_maintenance
                .map(|last| format!("{:?}", last.state))
                .unwrap_or_default(),
            machines,
            labels: metadata.labels.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            create_time: convert::time(metadata.creation_timestamp),
            stale: stale.is_some(),
            stale_since: convert::stale_since(stale),
            simulated: metadata.is_simulated(),
        }
    }
}

impl From<seeds::Row> for proto::Seed {
    fn from(seeds::Row { seed, shoots, is_connected, stale }: seeds::Row) -> Self {
        let facets = facets::of_seed(&seed);
        Self {
            name: seed.metadata.name.clone(),
            provider: facets.provider.into(),
            region: seed.spec.provider.region.clone(),
            version: facets.version.into(),
            gardener_version: seed.status.gardener.version.clone(),
            health: facets.health.name().into(),
            shoots: count(shoots),
            capacity: facets::capacity(&seed).map(count),
            connected: is_connected,
            create_time: convert::time(seed.metadata.creation_timestamp),
            stale: stale.is_some(),
            stale_since: convert::stale_since(stale),
            simulated: seed.metadata.is_simulated(),
        }
    }
}

impl From<Summary> for proto::Summary {
    fn from(mut summary: Summary) -> Self {
        let named = |(name, number): (String, usize)| proto::Count { name, count: count(number) };
        let by_health = |counts: std::collections::BTreeMap<Health, usize>| {
            counts.into_iter().rev().map(|(health, number)| named((health.name().into(), number))).collect()
        };
        let sum = |field: fn(&summary::OnSeed) -> usize| count(summary.seeds.values().map(field).sum::<usize>());
        let (shoots, hibernated, clusters) = (sum(|it| it.shoots), sum(|it| it.hibernated), sum(|it| it.clusters));
        let unscheduled = count(summary.seeds.remove("").unwrap_or_default().shoots);
        let seed = |(name, seed): (String, summary::OnSeed)| proto::SeedSummary {
            stale: summary.sources.iter().any(|source| source.name == name && source.stale),
            name,
            shoots: count(seed.shoots),
            hibernated: count(seed.hibernated),
            unhealthy: count(seed.unhealthy),
            clusters: count(seed.clusters),
            capacity: seed.capacity.map(count),
        };
        let [mut versions, mut states] =
            [summary.versions, summary.states].map(|it| it.into_iter().map(named).collect::<Vec<_>>());
        versions.sort_by_key(|version| Reverse(version_rank(&version.name)));
        states.sort_by_key(|state| Reverse(state.count));
        Self {
            shoots,
            hibernated,
            unscheduled,
            seeds: summary.seeds.into_iter().map(seed).collect(),
            versions,
            states,
            health: by_health(summary.health),
            clusters,
            cluster_health: by_health(summary.cluster_health),
            partial: summary.has_unreadable || summary.sources.iter().any(|source| source.stale),
            sources: convert::sources(summary.sources),
            simulated: summary.simulated,
        }
    }
}
