//! Creates, reads and controls rollouts.

use std::collections::BTreeMap;

use futures::FutureExt;
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, rollout_service_server::RolloutService},
    },
    error::{Error, Result},
    landscape::writer::Mode,
    operations::{
        lists::{PageRequest, Position},
        rollout::{self, Control, Report, Requester},
    },
    resources::{
        Key, View,
        gardener::Shoot,
        rollout::{Rollout, RolloutSpec, Turn, TurnState},
    },
    rules::{self, rollout::Order},
};

#[tonic::async_trait]
impl RolloutService for Api {
    async fn create_rollout(&self, request: Request<proto::CreateRolloutRequest>) -> Reply<proto::Rollout> {
        let caller = Caller::from_request(&request)?.with_visibility_of(&Shoot::KIND);
        let request = request.into_inner();
        if request.name.is_empty() {
            return Err(Error::invalid("name", "is required").into());
        }
        let name = request.name.clone();
        let mode = Mode::dry_run_if(request.dry_run);
        let visible = |filter| caller.fleet_query(filter).boxed();
        let requester =
            Requester { user: &caller.user().info, authorization: caller.authorization(), mode, visible: &visible };
        Ok(Response::new(Box::pin(rollout::create(&self.context, &name, spec(request)?, requester)).await?.into()))
    }

    async fn list_rollouts(&self, request: Request<proto::ListRolloutsRequest>) -> Reply<proto::ListRolloutsResponse> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let page = PageRequest::parse(request.page_size, &request.page_token)?;
        let all = rollout::list(&self.context, caller.authorization()).await?;
        let no_object = Key::default();
        let newest_first = all.iter().map(|it| {
            let rank = -it.metadata.creation_timestamp.unwrap_or_default().as_second();
            (Position::new(&no_object, it.metadata.name.as_str()).ranked(rank), it)
        });
        let page = page.cut(newest_first, |it| summary(it, Order::parse(&it.spec).ok().as_ref()));
        Ok(Response::new(proto::ListRolloutsResponse {
            rollouts: page.items,
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: count(page.total),
        }))
    }

    async fn get_rollout(&self, request: Request<proto::GetRolloutRequest>) -> Reply<proto::Rollout> {
        let caller = Caller::from_request(&request)?;
        Ok(Response::new(rollout::get(&self.context, &request.into_inner().name, caller.authorization()).await?.into()))
    }

    async fn pause_rollout(&self, request: Request<proto::PauseRolloutRequest>) -> Reply<proto::Rollout> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.control_rollout(caller, &request.name, Control::Pause, request.dry_run).await
    }

    async fn resume_rollout(&self, request: Request<proto::ResumeRolloutRequest>) -> Reply<proto::Rollout> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.control_rollout(caller, &request.name, Control::Resume { skip: request.skip }, request.dry_run).await
    }

    async fn cancel_rollout(&self, request: Request<proto::CancelRolloutRequest>) -> Reply<proto::Rollout> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.control_rollout(caller, &request.name, Control::Cancel, request.dry_run).await
    }
}

impl Api {
    async fn control_rollout(
        &self,
        caller: Caller,
        name: &str,
        control: Control,
        dry_run: bool,
    ) -> Reply<proto::Rollout> {
        let caller = caller.with_visibility_of(&Shoot::KIND);
        let visible = |filter| caller.fleet_query(filter).boxed();
        let mode = Mode::dry_run_if(dry_run);
        let requester =
            Requester { user: &caller.user().info, authorization: caller.authorization(), mode, visible: &visible };
        Ok(Response::new(Box::pin(rollout::control(&self.context, name, &control, requester)).await?.into()))
    }
}

fn spec(request: proto::CreateRolloutRequest) -> Result<RolloutSpec> {
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let kind =
        given(request.kind).map(|kind| kind.parse().map_err(|_| Error::invalid("kind", "must be Shoot or Cluster")));
    Ok(RolloutSpec {
        label_selector: given(request.label_selector),
        namespace: given(request.namespace),
        seed: given(request.seed),
        kind: kind.transpose()?,
        from: given(request.from),
        all: request.all.then_some(true),
        kubernetes_version: given(request.kubernetes_version),
        image: given(request.image),
        image_version: given(request.image_version),
        operation: given(request.operation),
        drain: request.drain.then_some(true),
        to_seed: given(request.to_seed),
        wave_sizes: Some(request.wave_sizes).filter(|sizes| !sizes.is_empty()),
        soak: given(request.soak),
        max_failures: Some(request.max_failures).filter(|failures| *failures != 0),
        fail_after: given(request.fail_after),
        timeout: given(request.timeout),
        ignore_windows: request.ignore_windows.then_some(true),
        include_unhealthy: request.include_unhealthy.then_some(true),
        ..RolloutSpec::default()
    })
}

/// A rollout without its waves and its clusters.
fn summary(rollout: &Rollout, order: Option<&Order>) -> proto::Rollout {
    let Rollout { metadata, spec, status } = rollout;
    let mut counts = BTreeMap::new();
    for turn in &status.clusters {
        *counts.entry(turn.state.to_string()).or_default() += 1;
    }
    proto::Rollout {
        name: metadata.name.clone(),
        state: rules::rollout::state(rollout).to_string(),
        message: rules::rollout::message(rollout).into(),
        change: order.map(|order| order.change.to_string()).unwrap_or_default(),
        selection: order.map(|order| order.selection.clone()).unwrap_or_default(),
        creator: status.creator.as_ref().and_then(|user| user.username.clone()).unwrap_or_default(),
        create_time: convert::time(metadata.creation_timestamp),
        wave: count(status.wave),
        counts,
        wave_count: count(status.clusters.iter().map(|turn| turn.wave).max().unwrap_or_default()),
        soak: spec.soak.clone().or(order.map(|order| rules::policy::roughly(order.soak))).unwrap_or_default(),
        max_failures: spec.max_failures.unwrap_or_default(),
        ignore_windows: spec.ignore_windows == Some(true),
        simulated: metadata.is_simulated(),
        ..proto::Rollout::default()
    }
}

impl From<Report> for proto::Rollout {
    fn from(Report { rollout, order, timetable, warnings, is_simulated }: Report) -> Self {
        let waves = timetable.waves.iter().zip(1..).map(|(wave, number)| proto::RolloutWave {
            number,
            size: count(wave.size),
            start_time: convert::time(wave.start),
            end_time: convert::time(wave.end),
        });
        let mut turns: Vec<_> = rollout.status.clusters.iter().zip(timetable.starts).collect();
        turns.sort_by_key(|(turn, _)| turn.state == TurnState::Skipped);
        let cluster = |(turn, start): (&Turn, _)| proto::RolloutCluster {
            kind: turn.kind.to_string(),
            namespace: turn.namespace.clone(),
            name: turn.name.clone(),
            seed: turn.seed.clone(),
            wave: count(turn.wave),
            state: turn.state.to_string(),
            message: turn.message.clone(),
            start_time: convert::time(start),
        };
        Self {
            waves: waves.collect(),
            clusters: turns.into_iter().map(cluster).collect(),
            warnings,
            simulated: is_simulated,
            ..summary(&rollout, order.as_ref())
        }
    }
}
