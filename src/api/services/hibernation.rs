//! Previews of a Shoot's hibernation schedules.

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        convert,
        proto::{self, HibernationAction, hibernation_service_server::HibernationService},
    },
    error::Error,
    operations::hibernation,
    resources::{Key, gardener::Shoot},
    rules::{
        commands::check_hibernation,
        cron::parse_duration,
        hibernation::{Action, Decision, ScheduleState, decide},
    },
};

#[tonic::async_trait]
impl HibernationService for Api {
    async fn preview_hibernation(
        &self,
        request: Request<proto::PreviewHibernationRequest>,
    ) -> Reply<proto::HibernationPreview> {
        let request = request.into_inner();
        let shoot = convert::shoot(request.shoot)?.typed;
        let parse_deadline = |text: &str| {
            let deadline = parse_duration(text).filter(|deadline| !deadline.is_negative());
            deadline.ok_or_else(|| Error::invalid("triggerDeadline", "must be a duration such as 2h or 7200s"))
        };
        let deadline = given(&request.trigger_deadline).map(parse_deadline).transpose()?;
        let decision = decide(&shoot, deadline, given(&request.gardener_version), convert::now(request.now)?);
        Ok(Response::new(preview(decision.map_err(|error| error.within("shoot"))?, &shoot)))
    }

    async fn get_hibernation_preview(
        &self,
        request: Request<proto::GetHibernationPreviewRequest>,
    ) -> Reply<proto::HibernationPreview> {
        let request = request.into_inner();
        let shoot = Key::new(request.namespace, request.name);
        let (decision, shoot) = hibernation::preview(&self.context, &shoot, convert::now(request.now)?)?;
        Ok(Response::new(preview(decision, &shoot)))
    }
}

/// Proto has no absent string, so an empty one stands for it.
fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn preview(Decision { state, next }: Decision, shoot: &Shoot) -> proto::HibernationPreview {
    let first_action = state.action().or(next.map(|firing| firing.action));
    let refusal = first_action.and_then(|action| check_hibernation(shoot, action.hibernates()).err());
    let action = |action: Option<Action>| match action {
        Some(Action::Hibernate) => HibernationAction::Hibernate.into(),
        Some(Action::Wake) => HibernationAction::Wake.into(),
        None => HibernationAction::None.into(),
    };
    proto::HibernationPreview {
        action: action(state.action()),
        explanation: state.explanation(),
        missed: matches!(state, ScheduleState::Missed(_)),
        next_trigger: convert::time(next.map(|firing| firing.time)),
        next_action: action(next.map(|firing| firing.action)),
        refusal: refusal.map(|error| error.to_string()).unwrap_or_default(),
        simulated: shoot.metadata.is_simulated(),
    }
}
