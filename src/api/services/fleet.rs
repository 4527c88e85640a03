//! Lists, watches and counts of Shoots and Seeds.

use std::{cmp::Reverse, collections::BTreeMap};

use tonic::{Request, Response};

use super::{Api, Reply, filter};
use crate::{
    api::{
        access::Caller,
        convert::{self, bounded, count},
        proto::{self, fleet_service_server::FleetService},
        watch::{Stream, WatchableRow},
    },
    error::Result,
    landscape::writer::WritePolicy,
    operations::{
        Context,
        fleet::{
            feeds::Feed,
            hints,
            seeds::{self, SeedRow},
            shoots::{self, ShootRow},
            summary::{self, SeedCounts, Summary},
        },
        lists::{List, PageRequest, Query, Source},
    },
    resources::{
        Key, View,
        annotations::OPERATION_ANNOTATION,
        gardener::{Seed, Shoot},
        machines::MachineDeployment,
    },
    rules::{
        attention::Level,
        fleet::{Health, facets, filter::Filter, order::version_rank},
    },
};

#[tonic::async_trait]
impl FleetService for Api {
    type WatchShootsStream = Stream<proto::WatchShootsResponse>;
    type WatchSeedsStream = Stream<proto::WatchSeedsResponse>;

    async fn list_shoots(&self, request: Request<proto::ListShootsRequest>) -> Reply<proto::ListShootsResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let page = PageRequest::ordered(request.page_size, &request.page_token, &request.order_by)?;
        let query = caller.query(filter!(request, namespace, seed, hibernated; attention, pool_version)).await?;
        let (shoots, next_page_token, total_size, sources, unreadable) = self.page(&query, &page)?;
        let hints = if total_size == 0 { hints::for_no_shoots(&self.context, &query) } else { Vec::new() };
        Ok(Response::new(proto::ListShootsResponse { shoots, next_page_token, total_size, sources, unreadable, hints }))
    }

    async fn watch_shoots(&self, request: Request<proto::WatchShootsRequest>) -> Reply<Self::WatchShootsStream> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.watch::<proto::Shoot>(caller, filter!(request, namespace, name, seed, hibernated; attention, pool_version))
            .await
    }

    async fn get_shoot(&self, request: Request<proto::GetShootRequest>) -> Reply<proto::Shoot> {
        let request = request.into_inner();
        Ok(Response::new(shoots::get(&self.context, &Key::new(request.namespace, request.name))?.into()))
    }

    async fn list_seeds(&self, request: Request<proto::ListSeedsRequest>) -> Reply<proto::ListSeedsResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let page = PageRequest::ordered(request.page_size, &request.page_token, &request.order_by)?;
        let query = caller.with_visibility_of(&Shoot::KIND).query(filter!(request; attention)).await?;
        let (seeds, next_page_token, total_size, sources, unreadable) = self.page(&query, &page)?;
        Ok(Response::new(proto::ListSeedsResponse { seeds, next_page_token, total_size, sources, unreadable }))
    }

    async fn watch_seeds(&self, request: Request<proto::WatchSeedsRequest>) -> Reply<Self::WatchSeedsStream> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.watch::<proto::Seed>(caller.with_visibility_of(&Shoot::KIND), filter!(request, name; attention)).await
    }

    async fn get_summary(&self, request: Request<proto::GetSummaryRequest>) -> Reply<proto::Summary> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let query = caller.fleet_query(Filter { namespace: request.namespace, ..Filter::default() });
        let (query, may_list_seeds) = tokio::try_join!(query, caller.may_list(Seed::KIND))?;
        let summary = summary::summarize(&self.context, &query, may_list_seeds)?;
        let read_only = self.context.landscape.write_policy == WritePolicy::ReadOnly;
        Ok(Response::new(proto::Summary { read_only, ..summary.into() }))
    }
}

impl WatchableRow for proto::Shoot {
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

impl WatchableRow for proto::Seed {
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

impl From<ShootRow> for proto::Shoot {
    fn from(ShootRow { shoot, deployments, stale, attention }: ShootRow) -> Self {
        let facets = facets::of_shoot(&shoot);
        let metadata = &shoot.metadata;
        let machines = deployments.map(|all| {
            let sum =
                |field: fn(&MachineDeployment) -> i32| all.iter().map(|it| field(it)).fold(0, i32::saturating_add);
            proto::MachineCounts {
                desired: sum(|it| it.spec.replicas),
                current: sum(|it| it.status.replicas),
                ready: sum(|it| it.status.ready_replicas),
                updated: sum(|it| it.status.updated_replicas),
                failing: sum(|it| count(it.status.failed_machines.len())),
            }
        });
        Self {
            namespace: metadata.namespace.clone(),
            name: metadata.name.clone(),
            seed: bounded(facets.seed),
            provider: bounded(facets.provider),
            region: bounded(facets.region),
            version: bounded(facets.version),
            attention: Some(attention.into()),
            generation: count(metadata.generation),
            observed_generation: count(shoot.status.observed_generation),
            deleting: metadata.is_deleting(),
            last_maintenance_failure: shoot.status.maintenance_failure.to_string(),
            health: facets.health.name().into(),
            state: facets.state.into(),
            hibernated: facets.hibernated,
            hibernation_enabled: shoot.spec.hibernation.enabled,
            last_operation: shoot.status.last_operation.map(|last| proto::LastOperation {
                r#type: last.r#type.to_string(),
                state: last.state.to_string(),
                progress: last.progress,
            }),
            pending_operation: bounded(metadata.annotation(OPERATION_ANNOTATION).unwrap_or_default()),
            last_maintenance_state: shoot
                .status
                .last_maintenance
                .map(|last| last.state.to_string())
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

impl From<SeedRow> for proto::Seed {
    fn from(SeedRow { seed, shoots, is_connected, capacity, stale, attention }: SeedRow) -> Self {
        let facets = facets::of_seed(&seed);
        Self {
            name: seed.metadata.name.clone(),
            provider: facets.provider.into(),
            region: seed.spec.provider.region.clone(),
            version: facets.version.into(),
            gardener_version: seed.status.gardener.version.clone(),
            health: facets.health.name().into(),
            shoots: count(shoots),
            capacity: capacity.map(count),
            attention: Some(attention.into()),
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
        let named = |(name, number): (String, usize)| proto::Count { name: bounded(&name), count: count(number) };
        let by_health = |counts: BTreeMap<Health, usize>| {
            counts.into_iter().rev().map(|(health, number)| named((health.name().into(), number))).collect()
        };
        let by_level = |counts: BTreeMap<Level, usize>| {
            counts.into_iter().rev().map(|(level, number)| named((level.name().into(), number))).collect()
        };
        let sum = |field: fn(&SeedCounts) -> usize| count(summary.seeds.values().map(field).sum::<usize>());
        let shoots = sum(|seed| seed.shoots);
        let hibernated = sum(|seed| seed.hibernated);
        let clusters = sum(|seed| seed.clusters);
        let unscheduled = count(summary.seeds.remove("").unwrap_or_default().shoots);
        let seed = |(name, seed): (String, SeedCounts)| proto::SeedSummary {
            stale: summary.sources.iter().any(|source| source.name == name && source.stale),
            name,
            shoots: count(seed.shoots),
            hibernated: count(seed.hibernated),
            unhealthy: count(seed.unhealthy),
            clusters: count(seed.clusters),
            capacity: seed.capacity.map(count),
        };
        let mut versions: Vec<_> = summary.versions.into_iter().map(named).collect();
        versions.sort_by_key(|version| Reverse(version_rank(&version.name)));
        let mut states: Vec<_> = summary.states.into_iter().map(named).collect();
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
            attention: by_level(summary.attention),
            cluster_attention: by_level(summary.cluster_attention),
            read_only: false,
            partial: summary.has_unreadable || summary.sources.iter().any(|source| source.stale),
            sources: convert::sources(summary.sources),
            simulated: summary.simulated,
        }
    }
}
