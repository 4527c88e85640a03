//! `espalier hibernate`, `wake`, `maintain`, `retry` and `kubeconfig`.

use std::time::Duration;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::{
    batch::Batch,
    exit::CommandError,
    span::parse_span,
    target::{Report, ShootClient, Target},
    text::{printable, when},
    wait::{self, Goal, WaitArgs},
};
use crate::api::proto;

/// The arguments of `espalier hibernate`, `wake` and `retry`.
#[derive(Debug, clap::Args)]
pub struct ActionArgs {
    #[command(flatten)]
    waiting: WaitArgs,
    #[command(flatten)]
    batch: Batch,
}

/// The arguments of `espalier maintain`.
#[derive(Debug, clap::Args)]
pub struct MaintainArgs {
    /// Refuse unless the plan is still the one with this ID, which `espalier preview maintenance` prints
    #[arg(long, value_name = "ID", conflicts_with = "selector", value_parser = NonEmptyStringValueParser::new())]
    pub plan: Option<String>,
    #[command(flatten)]
    pub action: ActionArgs,
}

/// The arguments of `espalier kubeconfig`.
#[derive(Debug, clap::Args)]
pub struct KubeconfigArgs {
    /// How long the kubeconfig is valid, from 10m to 24h
    #[arg(long, value_name = "SPAN", default_value = "1h", value_parser = parse_span)]
    expiration: Duration,
    #[command(flatten)]
    target: Target,
}

/// What a command asks of a Shoot.
#[derive(Clone, Debug)]
pub enum Action {
    Hibernate,
    Wake,
    /// With the ID of the plan that was confirmed, if any.
    Maintain(Option<String>),
    Retry,
}

/// Asks each Shoot for `action`, and with `--wait` follows it until that is done.
pub async fn request(ActionArgs { waiting, batch }: ActionArgs, action: Action) -> Result<()> {
    if waiting.wait && batch.has_selector() {
        let message =
            "--wait follows one Shoot; to follow several, use `espalier get shoots --watch` with the selector";
        return Err(CommandError::usage(message).into());
    }
    batch.for_each(async |shoot: &ShootClient| request_of(shoot, action.clone(), &waiting).await).await
}

async fn request_of(shoot: &ShootClient, action: Action, waiting: &WaitArgs) -> Result<()> {
    let (namespace, name) = shoot.key();
    let client = &shoot.client;
    let dry_run = shoot.dry_run;
    let (goal, result) = match action {
        Action::Hibernate => {
            (Goal::Hibernate, client.call(&proto::HibernateShootRequest { namespace, name, dry_run }).await?)
        }
        Action::Wake => (Goal::Wake, client.call(&proto::WakeShootRequest { namespace, name, dry_run }).await?),
        Action::Maintain(plan) => {
            let request = proto::MaintainShootRequest { namespace, name, dry_run, plan_id: plan.unwrap_or_default() };
            (Goal::Maintain, client.call(&request).await?)
        }
        Action::Retry => (Goal::Retry, client.call(&proto::RetryShootRequest { namespace, name, dry_run }).await?),
    };
    let outcome = format!("{} {}requested", goal.noun(), when(!result.changed, "already "));
    shoot.print(&result, Report { outcome, simulated: result.simulated, details: Vec::new() })?;
    if waiting.wait { wait::until(shoot, goal, &result, waiting.timeout).await } else { Ok(()) }
}

/// Prints an administrator's kubeconfig.
pub async fn kubeconfig(args: KubeconfigArgs) -> Result<()> {
    let shoot = args.target.connect().await?;
    let (namespace, name) = shoot.key();
    // Zero would ask for the server's default.
    let expiration_seconds = i32::try_from(args.expiration.as_secs().max(1)).unwrap_or(i32::MAX);
    let request = proto::CreateKubeconfigRequest { namespace, name, dry_run: false, expiration_seconds };
    let issued = shoot.client.call(&request).await?;
    let text: String = issued.kubeconfig.lines().map(|line| printable(line) + "\n").collect();
    shoot.output.print(&issued, &text)
}
