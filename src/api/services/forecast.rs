use jiff::Timestamp;
use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert::{self, count},
        proto::{self, EditEffect, ForecastKind, forecast_service_server::ForecastService},
    },
    error::{Error, Result},
    operations::{
        forecast::{
            self, Effect, Forecast, Row,
            profiles::{Edit, Expiration},
        },
        lists::PageRequest,
    },
    rules::{fleet::filter::Filter, forecast::What, policy::end_of},
};

const KIND_PREFIX: &str = "FORECAST_KIND_";
const MAX_EXPIRATIONS: usize = 100;
const MAX_GAPS: usize = 100;

#[tonic::async_trait]
impl ForecastService for Api {
    async fn get_forecast(&self, request: Request<proto::GetForecastRequest>) -> Reply<proto::Forecast> {
        self.forecast(Caller::of(&request)?, request.into_inner(), None, false).await
    }

    async fn preview_forecast(&self, request: Request<proto::PreviewForecastRequest>) -> Reply<proto::Forecast> {
        let caller = Caller::of(&request)?;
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
        let just_now = end_of(Timestamp::now() - std::time::Duration::from_secs(2), std::time::Duration::ZERO);
        let expiration = |proto::Expiration { cloud_profile, image, version, time }| {
            Ok(Expiration {
                profile: cloud_profile,
                image,
                version,
                time: convert::timestamp("expirations.time", time)?.unwrap_or(just_now),
            })
        };
        let edit = Edit {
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
        edit: Option<Edit>,
        changes_only: bool,
    ) -> Reply<proto::Forecast> {
        let proto::GetForecastRequest { namespace, name, seed, until, kinds, page_size, page_token } = request;
        let (page, is_preview) = (PageRequest::parse(page_size, &page_token)?, edit.is_some());
        let mut kinds: Vec<String> = kinds.split_terminator(',').map(kind).collect::<Result<_>>()?;
        kinds.sort();
        kinds.dedup();
        let query = caller.query(Filter { namespace, name, seed, ..Filter::default() }).await?;
        let request =
            forecast::Request { query, until: convert::timestamp("until", until)?, kinds, edit, changes_only };
        let Forecast { page, until, gaps, source } = forecast::forecast(&self.context, request, page).await?;
        let gap = |(key, problem): (crate::resources::Key, String)| proto::Gap {
            namespace: key.namespace,
            name: key.name,
            problem,
        };
        Ok(Response::new(proto::Forecast {
            events: page.items.iter().map(|row| event(row, is_preview)).collect(),
            next_page_token: page.next_token.unwrap_or_default(),
            total_size: count(page.total),
            until: convert::time(Some(until)),
            partial: source.stale || !gaps.is_empty(),
            gaps: gaps.into_iter().take(MAX_GAPS).map(gap).collect(),
            sources: convert::sources(vec![source]),
        }))
    }
}

fn kind(text: &str) -> Result<String> {
    let name = text.trim().trim_start_matches(KIND_PREFIX).to_ascii_uppercase().replace('-', "_");
    let known = ForecastKind::from_str_name(&format!("{KIND_PREFIX}{name}"));
    let all = "HIBERNATE, WAKE, AUTO_UPGRADE, FORCED_UPGRADE, BLOCKED_UPGRADE, SHOOT_EXPIRY or PROJECT_DELETION";
    known.map(|_| name).ok_or_else(|| Error::invalid("kinds", format!("must each be {all}")))
}

pub fn event(Row { subject, event, effect }: &Row, is_preview: bool) -> proto::ForecastEvent {
    let (target, from, to) = match &event.what {
        What::Upgrade(change) => (change.target.clone(), change.from.clone(), change.to.clone()),
        What::BlockedUpgrade(failure) => (failure.0.clone(), String::new(), String::new()),
        _ => Default::default(),
    };
    let effect = match effect {
        _ if !is_preview => EditEffect::Unspecified,
        Effect::None => EditEffect::None,
        Effect::Added => EditEffect::Added,
        Effect::Removed => EditEffect::Removed,
    };
    proto::ForecastEvent {
        time: convert::time(Some(event.time)),
        kind: ForecastKind::from_str_name(&format!("{KIND_PREFIX}{}", event.what.kind())).unwrap_or_default().into(),
        namespace: subject.key.namespace.clone(),
        name: subject.key.name.clone(),
        seed: subject.shoot.as_ref().and_then(|shoot| shoot.seed_name()).unwrap_or_default().into(),
        cause: event.what.cause(subject.shoot.as_deref()),
        target,
        from,
        to,
        effect: effect.into(),
        simulated: subject.simulated,
    }
}
