//! Forecasts of what is due in the fleet, as it is or after an edit of its profiles.

use std::time::Duration;

use jiff::Timestamp;
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, ForecastKind, forecast_service_server::ForecastService},
    },
    error::{Error, Result},
    operations::{
        forecast::{self, Forecast, ForecastEntry, ForecastQuery, Gap},
        lists::PageRequest,
    },
    rules::{
        fleet::{Member, filter::Filter},
        forecast::{EditEffect, EventKind, Expiration, ProfileEdit},
        policy::end_of,
    },
};

const KIND_PREFIX: &str = "FORECAST_KIND_";
const MAX_EXPIRATIONS: usize = 100;
const MAX_GAPS: usize = 100;

#[tonic::async_trait]
impl ForecastService for Api {
    async fn get_forecast(&self, request: Request<proto::GetForecastRequest>) -> Reply<proto::Forecast> {
        self.forecast(Caller::from_request(&request)?, request.into_inner(), None, false).await
    }

    async fn preview_forecast(&self, request: Request<proto::PreviewForecastRequest>) -> Reply<proto::Forecast> {
        let caller = Caller::from_request(&request)?;
        let proto::PreviewForecastRequest {
            namespace,
            name,
            seed,
            until,
            kinds,
            page_size,
            page_token,
            cloud_profile,
            expirations,
            changes_only,
        } = request.into_inner();
        if expirations.len() > MAX_EXPIRATIONS {
            return Err(Error::invalid("expirations", format!("must have at most {MAX_EXPIRATIONS} entries")).into());
        }
        // The controllers count a version as expired only after its time.
        let just_now = end_of(Timestamp::now() - Duration::from_secs(2), Duration::ZERO);
        let expiration = |proto::Expiration { cloud_profile, image, version, time }| {
            Ok(Expiration {
                profile: cloud_profile,
                image,
                version,
                time: convert::timestamp("expirations.time", time)?.unwrap_or(just_now),
            })
        };
        let edit = ProfileEdit {
            profile: cloud_profile.map(|profile| convert::object("cloudProfile", profile)).transpose()?,
            expirations: expirations.into_iter().map(expiration).collect::<Result<_>>()?,
        };
        let request = proto::GetForecastRequest { namespace, name, seed, until, kinds, page_size, page_token };
        self.forecast(caller, request, Some(edit), changes_only).await
    }
}

impl Api {
    async fn forecast(
        &self,
        caller: Caller,
        request: proto::GetForecastRequest,
        edit: Option<ProfileEdit>,
        changes_only: bool,
    ) -> Reply<proto::Forecast> {
        let proto::GetForecastRequest { namespace, name, seed, until, kinds, page_size, page_token } = request;
        let page = PageRequest::parse(page_size, &page_token)?;
        let is_preview = edit.is_some();
        let mut kinds: Vec<EventKind> = kinds.split_terminator(',').map(parse_kind).collect::<Result<_>>()?;
        kinds.sort();
        kinds.dedup();
        let fleet = caller.fleet_query(Filter { namespace, name, seed, ..Filter::default() }).await?;
        let clusters = fleet.connected_clusters(&self.context).cloned();
        let query = ForecastQuery {
            objects: fleet.shoots,
            clusters,
            until: convert::timestamp("until", until)?,
            kinds,
            edit,
            changes_only,
        };
        let Forecast { page, until, gaps, hints, source } =
            forecast::forecast(&self.context, caller.user_name(), query, page).await?;
        let gap = |Gap { key, problem }| proto::Gap { namespace: key.namespace, name: key.name, problem };
        Ok(Response::new(proto::Forecast {
            events: page.items.iter().map(|entry| event(entry, is_preview)).collect(),
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: count(page.total),
            until: convert::time(Some(until)),
            partial: source.stale || !gaps.is_empty(),
            gaps: gaps.into_iter().take(MAX_GAPS).map(gap).collect(),
            sources: convert::sources(vec![source]),
            hints,
        }))
    }
}

/// Reads a kind in any case, with dashes or underscores, and with or without the prefix of the proto enum.
fn parse_kind(text: &str) -> Result<EventKind> {
    let name = text.trim().trim_start_matches(KIND_PREFIX).to_ascii_uppercase().replace('-', "_");
    let all = "HIBERNATE, WAKE, AUTO_UPGRADE, FORCED_UPGRADE, BLOCKED_UPGRADE, SHOOT_EXPIRY, PROJECT_DELETION, \
               CA_EXPIRY or ROTATION";
    name.parse().map_err(|_| Error::invalid("kinds", format!("must each be {all}")))
}

/// An entry as the API sends it. Only in a preview does it say what the edit does to it.
pub fn event(ForecastEntry { object, event, effect }: &ForecastEntry, is_preview: bool) -> proto::ForecastEvent {
    let (from, to) = event.detail.versions().unwrap_or_default();
    let member = object.member.as_ref();
    let shoot = if let Some(Member::Shoot(shoot)) = member { Some(&**shoot) } else { None };
    let kind = match event.detail.kind() {
        EventKind::Hibernate => ForecastKind::Hibernate,
        EventKind::Wake => ForecastKind::Wake,
        EventKind::AutoUpgrade => ForecastKind::AutoUpgrade,
        EventKind::ForcedUpgrade => ForecastKind::ForcedUpgrade,
        EventKind::BlockedUpgrade => ForecastKind::BlockedUpgrade,
        EventKind::ShootExpiry => ForecastKind::ShootExpiry,
        EventKind::ProjectDeletion => ForecastKind::ProjectDeletion,
        EventKind::CaExpiry => ForecastKind::CaExpiry,
        EventKind::Rotation => ForecastKind::Rotation,
    };
    let effect = match effect {
        _ if !is_preview => proto::EditEffect::Unspecified,
        EditEffect::None => proto::EditEffect::None,
        EditEffect::Added => proto::EditEffect::Added,
        EditEffect::Removed => proto::EditEffect::Removed,
    };
    proto::ForecastEvent {
        time: convert::time(Some(event.time)),
        kind: kind.into(),
        namespace: object.key.namespace.clone(),
        name: object.key.name.clone(),
        seed: member.map_or("", Member::seed).into(),
        object_kind: member.map_or("Project", |member| member.kind().into()).into(),
        cause: event.detail.cause(shoot),
        target: event.detail.target().map(ToString::to_string).unwrap_or_default(),
        from: from.into(),
        to: to.into(),
        effect: effect.into(),
        simulated: object.simulated,
    }
}
