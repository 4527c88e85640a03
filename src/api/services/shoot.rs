//! The commands that a Shoot's user can give, and its kubeconfig.

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert,
        proto::{self, ShootCommandResult, shoot_service_server::ShootService},
    },
    landscape::writer::Mode,
    operations::{
        commands::{self, CommandRequest, CommandResult},
        kubeconfig::{self, Issued, Recipient},
    },
    resources::Key,
    rules::{commands::Command, shoot::kubeconfig::lifetime},
};

#[tonic::async_trait]
impl ShootService for Api {
    async fn hibernate_shoot(&self, request: Request<proto::HibernateShootRequest>) -> Reply<ShootCommandResult> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.command(Key::new(request.namespace, request.name), command(&caller, Command::Hibernate, request.dry_run))
            .await
    }

    async fn wake_shoot(&self, request: Request<proto::WakeShootRequest>) -> Reply<ShootCommandResult> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.command(Key::new(request.namespace, request.name), command(&caller, Command::Wake, request.dry_run)).await
    }

    async fn maintain_shoot(&self, request: Request<proto::MaintainShootRequest>) -> Reply<ShootCommandResult> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let confirmed_plan = Some(request.plan_id).filter(|id| !id.is_empty());
        let command = CommandRequest { confirmed_plan, ..command(&caller, Command::Maintain, request.dry_run) };
        self.command(Key::new(request.namespace, request.name), command).await
    }

    async fn retry_shoot(&self, request: Request<proto::RetryShootRequest>) -> Reply<ShootCommandResult> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        self.command(Key::new(request.namespace, request.name), command(&caller, Command::Retry, request.dry_run)).await
    }

    async fn create_kubeconfig(&self, request: Request<proto::CreateKubeconfigRequest>) -> Reply<proto::Kubeconfig> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let recipient = Recipient { name: caller.user_name(), authorization: caller.authorization() };
        let shoot = Key::new(request.namespace, request.name);
        let lifetime = lifetime(request.expiration_seconds)?;
        let issued = kubeconfig::issue(&self.context, recipient, &shoot, lifetime, Mode::dry_run_if(request.dry_run));
        let Issued { kubeconfig, expires } = issued.await?;
        Ok(Response::new(proto::Kubeconfig { kubeconfig, expire_time: convert::time(expires) }))
    }
}

fn command(caller: &Caller, command: Command, dry_run: bool) -> CommandRequest {
    CommandRequest {
        command,
        user_name: caller.user_name().into(),
        authorization: caller.authorization(),
        mode: Mode::dry_run_if(dry_run),
        confirmed_plan: None,
    }
}

impl Api {
    async fn command(&self, shoot: Key, request: CommandRequest) -> Reply<ShootCommandResult> {
        let CommandResult { write, generation, simulated } = commands::send(&self.context, &shoot, request).await?;
        Ok(Response::new(ShootCommandResult {
            changed: write.is_some(),
            writes: convert::writes(write),
            generation: convert::count(generation),
            simulated,
        }))
    }
}
