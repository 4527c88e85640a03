//! `espalier preview`.

use anyhow::Result;

use super::{
    target::{Report, ShootClient, Target},
    text::{enum_word, optional},
};
use crate::api::proto::{self, HibernationAction, VersionChangeCause};

/// The arguments of `espalier preview`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to preview
    what: Topic,
    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Topic {
    /// The versions that the next maintenance would update
    Maintenance,
    /// What the hibernation schedules ask for now and next
    Hibernation,
}

/// Shows what a Shoot's next maintenance would do, or what its hibernation schedules ask for.
pub async fn run(args: Args) -> Result<()> {
    let shoot = args.target.connect().await?;
    match args.what {
        Topic::Maintenance => maintenance(&shoot).await,
        Topic::Hibernation => hibernation(&shoot).await,
    }
}

async fn maintenance(shoot: &ShootClient) -> Result<()> {
    let (namespace, name) = shoot.key();
    let preview = shoot.client.call(&proto::GetMaintenancePreviewRequest { namespace, name, now: None }).await?;
    let mut details = Vec::new();
    if preview.changes.is_empty() {
        details.push("no version changes".to_owned());
    }
    for proto::VersionChange { target, from, to, cause } in &preview.changes {
        details.push(format!("{target}: {from} -> {to} ({})", enum_word(*cause, cause_word)));
    }
    for proto::MaintenanceFailure { target, message } in &preview.failures {
        details.push(format!("{target}: {message}"));
    }
    details.extend_from_slice(&preview.adjustments);
    details.extend_from_slice(&preview.tasks);
    details.extend_from_slice(&preview.warnings);
    details.push(format!("plan: {}", preview.plan_id));
    let outcome = if preview.due {
        "is maintained now".to_owned()
    } else {
        format!("is maintained from {}", optional(preview.next_window))
    };
    shoot.print(&preview, Report { outcome, simulated: preview.simulated, details })
}

async fn hibernation(shoot: &ShootClient) -> Result<()> {
    let (namespace, name) = shoot.key();
    let preview = shoot.client.call(&proto::GetHibernationPreviewRequest { namespace, name, now: None }).await?;
    let next = format!("next: {} {}", enum_word(preview.next_action, action_word), optional(preview.next_trigger));
    let mut details = vec![preview.explanation.clone(), next];
    details.extend(Some(preview.refusal.clone()).filter(|refusal| !refusal.is_empty()));
    shoot.print(&preview, Report { outcome: "hibernation".into(), simulated: preview.simulated, details })
}

fn cause_word(cause: VersionChangeCause) -> &'static str {
    match cause {
        VersionChangeCause::Unspecified => "unspecified",
        VersionChangeCause::AutoUpdate => "auto update",
        VersionChangeCause::Expired => "expired",
        VersionChangeCause::NotOffered => "not offered",
    }
}

fn action_word(action: HibernationAction) -> &'static str {
    match action {
        HibernationAction::Unspecified => "unspecified",
        HibernationAction::None => "none",
        HibernationAction::Hibernate => "hibernate",
        HibernationAction::Wake => "wake",
    }
}
