//! The rotation of a Shoot's credentials.

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert,
        proto::{self, credentials_service_server::CredentialsService},
    },
    error::{Error, Result},
    landscape::writer::Mode,
    operations::rotation::{self, Requested},
    resources::{Key, full::gardener::Shoot},
    rules::rotation::{self as rule, Subject, phases},
};

#[tonic::async_trait]
impl CredentialsService for Api {
    async fn get_credentials(&self, request: Request<proto::GetCredentialsRequest>) -> Reply<proto::Credentials> {
        let request = request.into_inner();
        let shoot = rotation::read(&self.context, &Key::new(request.namespace, request.name)).await?;
        Ok(Response::new(proto::Credentials {
            rotations: Subject::ALL.map(|subject| last_rotation(&shoot.full, subject)).into(),
            next_operation: rule::next_request(&shoot.full).to_string(),
            busy: rule::is_busy(&shoot.full, &shoot.view),
            failed: shoot.view.has_failed(),
            progress: shoot.view.status.operation_report.description.to_string(),
            simulated: shoot.view.metadata.is_simulated(),
        }))
    }

    async fn rotate_credentials(
        &self,
        request: Request<proto::RotateCredentialsRequest>,
    ) -> Reply<proto::RotationResult> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let asked = parse_operation(&request)?;
        let shoot = Key::new(request.namespace, request.name);
        let mode = Mode::dry_run_if(request.dry_run);
        let Requested { request, effects, result } =
            rotation::request(&self.context, &shoot, asked.as_ref(), caller.authorization(), mode).await?;
        Ok(Response::new(proto::RotationResult {
            changed: result.write.is_some(),
            writes: convert::writes(result.write),
            simulated: result.simulated,
            operation: request.to_string(),
            effects,
        }))
    }
}

/// A write must name its step, since a repeated request for the next one would complete what the first has started.
fn parse_operation(request: &proto::RotateCredentialsRequest) -> Result<Option<rule::Request>> {
    if request.operation.is_empty() && request.dry_run {
        return Ok(None);
    }
    let unknown = |()| {
        let known: Vec<String> = rule::Request::all().map(|request| request.to_string()).collect();
        Error::invalid("operation", format!("must be one of {}, or rotate-rollout-workers=POOLS", known.join(", ")))
    };
    request.operation.parse().map(Some).map_err(unknown)
}

fn last_rotation(shoot: &Shoot, subject: Subject) -> proto::CredentialRotation {
    let rotation = subject.of(&shoot.status.credentials.rotation);
    proto::CredentialRotation {
        subject: subject.name().into(),
        phase: phases::shown(rotation).map(|phase| phase.to_string()).unwrap_or_default(),
        start_time: convert::time(rotation.began()),
        complete_time: convert::time(rotation.last_completion_time.as_ref().map(|time| time.0)),
        pending_pools: rotation.pending_workers_rollouts.iter().map(|pool| pool.name.clone()).collect(),
    }
}
