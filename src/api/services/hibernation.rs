use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        convert,
        proto::{self, HibernationAction, hibernation_service_server::HibernationService},
    },
    error::Error,
    operations::hibernation,
    resources::Key,
    rules::{
        cron::parse_duration,
        hibernation::{Action, Decision, Verdict, decide},
    },
};

#[tonic::async_trait]
impl HibernationService for Api {
    async fn preview_hibernation(
        &self,
        request: Request<proto::PreviewHibernationRequest>,
    ) -> Reply<proto::HibernationPreview> {
        let request = request.into_inner();
        let shoot = convert::shoot(request.shoot)?.view;
        let parse_deadline = |text: &str| {
            let deadline = parse_duration(text).filter(|deadline| !deadline.is_negative());
            deadline.ok_or_else(|| Error::invalid("triggerDeadline", "must be a duration such as 2h or 7200s"))
        };
        let [deadline, version] = [&request.trigger_deadline, &request.gardener_version]
            .map(|text| Some(text.as_str()).filter(|it| !it.is_empty()));
        let decision = decide(&shoot, deadline.map(parse_deadline).transpose()?, version, convert::now(request.now)?);
        Ok(Response::new(preview(decision.map_err(|error| error.within("shoot"))?, shoot.metadata.is_simulated())))
    }

    async fn get_hibernation_preview(
        &self,
        request: Request<proto::GetHibernationPreviewRequest>,
    ) -> Reply<proto::HibernationPreview> {
        let request = request.into_inner();
        let shoot = Key::new(request.namespace, request.name);
        let (decision, simulated) = hibernation::preview(&self.context, &shoot, convert::now(request.now)?)?;
        Ok(Response::new(preview(decision, simulated)))
    }
}

fn preview(Decision { verdict, next }: Decision, simulated: bool) -> proto::HibernationPreview {
    let action = |action: Option<Action>| match action {
        Some(Action::Hibernate) => HibernationAction::Hibernate.into(),
        Some(Action::Wake) => HibernationAction::Wake.into(),
        None => HibernationAction::None.into(),
    };
    proto::HibernationPreview {
        action: action(verdict.action()),
        explanation: verdict.explanation(),
        missed: matches!(verdict, Verdict::Missed(_)),
        next_trigger: convert::time(next.map(|firing| firing.time)),
        next_action: action(next.map(|firing| firing.action)),
        simulated,
    }
}
