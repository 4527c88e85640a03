//! Gives the timeline of a Shoot or a KKP Cluster.

use std::cmp::Reverse;

use k8s_openapi::api::core::v1::Event;
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert,
        proto::{self, timeline_service_server::TimelineService},
    },
    operations::{
        kubermatic::clusters::ClusterName,
        timeline::{self, Rights, Timeline},
    },
    resources::{Key, View, full::Resource, gardener::ShootState},
    rules::timeline::{Entry, Source, Strand},
};

#[tonic::async_trait]
impl TimelineService for Api {
    async fn get_shoot_timeline(&self, request: Request<proto::GetShootTimelineRequest>) -> Reply<proto::Timeline> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let key = Key::new(request.namespace, request.name);
        let (events, seed_events, history) = tokio::try_join!(
            caller.may_list_in(&key.namespace, Event::KIND),
            caller.may_list(Event::KIND),
            caller.may_list_in(&key.namespace, ShootState::KIND),
        )?;
        let rights = Rights { events, seed_events, history };
        Ok(Response::new(Box::pin(timeline::shoot(&self.context, &key, rights)).await?.into()))
    }

    async fn get_cluster_timeline(&self, request: Request<proto::GetClusterTimelineRequest>) -> Reply<proto::Timeline> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let target = ClusterName { name: &request.name, seed: &request.seed };
        let may_read_seed_events = caller.may_list(Event::KIND).await?;
        Ok(Response::new(Box::pin(timeline::cluster(&self.context, target, may_read_seed_events)).await?.into()))
    }
}

impl From<Timeline> for proto::Timeline {
    fn from(Timeline { strands, is_simulated }: Timeline) -> Self {
        // Many times are whole seconds. Of two entries in one second, that of the earlier source has come first.
        let by_source =
            strands.iter().rev().flat_map(|strand| strand.entries.iter().map(|entry| (strand.source, entry)));
        let mut entries: Vec<(Source, &Entry)> = by_source.collect();
        entries.sort_by_key(|(_, entry)| Reverse(entry.time));
        Self {
            entries: entries.into_iter().map(entry).collect(),
            coverage: strands.iter().map(coverage).collect(),
            simulated: is_simulated,
        }
    }
}

fn entry((source, entry): (Source, &Entry)) -> proto::TimelineEntry {
    proto::TimelineEntry {
        time: convert::time(Some(entry.time)),
        source: <&str>::from(source).into(),
        message: entry.message.to_string(),
        warning: entry.is_warning,
        actor: entry.actor.to_string(),
    }
}

fn coverage(strand: &Strand) -> proto::TimelineCoverage {
    proto::TimelineCoverage {
        source: <&str>::from(strand.source).into(),
        since: convert::time(strand.entries.last().map(|oldest| oldest.time)),
        note: strand.note.clone(),
        missing: strand.is_missing,
    }
}
