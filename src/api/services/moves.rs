//! A Shoot's move to another seed, and its recovery on one.

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert,
        proto::{self, move_service_server::MoveService},
    },
    landscape::writer::Mode,
    operations::{
        moves,
        recovery::{self, RecoveryRequest},
    },
    resources::Key,
    rules::scheduling::Verdict,
};

#[tonic::async_trait]
impl MoveService for Api {
    async fn move_shoot(&self, request: Request<proto::MoveShootRequest>) -> Reply<proto::MoveResult> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let shoot = Key::new(request.namespace, request.name);
        let mode = Mode::dry_run_if(request.dry_run);
        let (choice, result) =
            moves::request(&self.context, &shoot, &request.seed, caller.authorization(), mode).await?;
        Ok(Response::new(proto::MoveResult {
            changed: result.write.is_some(),
            writes: convert::writes(result.write),
            simulated: result.simulated,
            generation: convert::count(result.generation),
            seed: choice.seed,
            warnings: choice.reservations,
            candidates: choice.verdicts.into_iter().map(candidate).collect(),
        }))
    }

    async fn recover_shoot(&self, request: Request<proto::RecoverShootRequest>) -> Reply<proto::RecoveryResult> {
        let caller = Caller::from_request(&request)?;
        let proto::RecoverShootRequest { namespace, name, dry_run, seed, force } = request.into_inner();
        let request =
            RecoveryRequest { seed, force, authorization: caller.authorization(), mode: Mode::dry_run_if(dry_run) };
        let recovery = Box::pin(recovery::recover(&self.context, &Key::new(namespace, name), request)).await?;
        Ok(Response::new(proto::RecoveryResult {
            changed: !recovery.writes.is_empty(),
            writes: convert::writes(recovery.writes),
            generation: convert::count(recovery.generation),
            lost_seed: recovery.lost_seed,
            seed: recovery.choice.seed,
            backup_id: recovery.version.unwrap_or_default(),
            losses: recovery.losses,
            warnings: [recovery.risks, recovery.choice.reservations].concat(),
            wait_seconds: convert::count(recovery.wait.as_secs()),
            candidates: recovery.choice.verdicts.into_iter().map(candidate).collect(),
        }))
    }
}

fn candidate(Verdict { seed, hosted, obstacles, reservations, .. }: Verdict) -> proto::SeedCandidate {
    proto::SeedCandidate { seed, shoot_count: convert::count(hosted), obstacles, reservations }
}
