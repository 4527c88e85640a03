//! `espalier hibernate`, `wake`, `maintain`, `retry` and `kubeconfig`.

use std::time::Duration;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::{
    span::parse_span,
    target::{Change, Report, Target},
    text::{printable, when},
    wait::{self, Goal},
};
use crate::api::proto;

/// The arguments of a change that takes time, and that can be waited for.
#[derive(Debug, clap::Args)]
pub struct AwaitableChange {
    /// Show the progress, and return only when the operation is done
    #[arg(long, conflicts_with = "dry_run")]
    pub wait: bool,
    /// How long `--wait` waits at most
    #[arg(long, value_name = "SPAN", default_value = "30m", requires = "wait", value_parser = parse_span)]
    pub timeout: Duration,
    #[command(flatten)]
    pub change: Change,
}

/// The arguments of `espalier maintain`.
#[derive(Debug, clap::Args)]
pub struct MaintainArgs {
    /// Refuse unless the plan is still the one with this ID, which `espalier preview maintenance` prints
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub plan: Option<String>,
    #[command(flatten)]
    pub change: AwaitableChange,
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

/// Asks for `goal`, and with `--wait` follows the Shoot until it is reached. Only maintenance has a `plan_id`.
pub async fn request(args: AwaitableChange, goal: Goal, plan_id: String) -> Result<()> {
    let shoot = args.change.connect().await?;
    let (namespace, name) = shoot.key();
    let dry_run = shoot.dry_run;
    let result = match goal {
        Goal::Hibernate => shoot.client.call(&proto::HibernateShootRequest { namespace, name, dry_run }).await?,
        Goal::Wake => shoot.client.call(&proto::WakeShootRequest { namespace, name, dry_run }).await?,
        Goal::Maintain => shoot.client.call(&proto::MaintainShootRequest { namespace, name, dry_run, plan_id }).await?,
        Goal::Retry => shoot.client.call(&proto::RetryShootRequest { namespace, name, dry_run }).await?,
    };
    let outcome = format!("{} {}requested", goal.noun(), when(!result.changed, "already "));
    shoot.print(&result, Report { outcome, simulated: result.simulated, details: Vec::new() })?;
    if args.wait { wait::until(&shoot, goal, &result, args.timeout).await } else { Ok(()) }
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
