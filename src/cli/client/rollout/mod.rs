//! `espalier rollout`.
//!
//! [`create`] and [`drain`] start a rollout, [`status`] follows it, [`steer`] pauses, resumes or cancels it, and [`list`] shows them
//! all. [`report`] has what they print about one.

mod create;
pub mod drain;
mod list;
mod pace;
mod report;
mod status;
mod steer;

use anyhow::Result;

use crate::cli::examples;

/// What `espalier rollout` can do.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Plan a rollout of a version of Kubernetes, of an image or of an operation, and start it
    #[command(after_help = examples::ROLLOUT_CREATE)]
    Create(Box<create::Args>),
    /// List the rollouts, the newest first
    #[command(after_help = examples::ROLLOUT_LIST)]
    List(list::Args),
    /// Show a rollout with its waves and its clusters, or wait for its end
    #[command(after_help = examples::ROLLOUT_STATUS)]
    Status(status::Args),
    /// Keep a rollout from changing further clusters. Those that it has changed carry on
    #[command(after_help = examples::ROLLOUT_PAUSE)]
    Pause(steer::Args),
    /// Let a paused or halted rollout go on. The clusters that have halted it get another try
    #[command(after_help = examples::ROLLOUT_RESUME)]
    Resume(steer::ResumeArgs),
    /// End a rollout for good. This undoes nothing
    #[command(after_help = examples::ROLLOUT_CANCEL)]
    Cancel(steer::Args),
}

/// Runs one of the commands about rollouts.
pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Create(args) => create::run(*args).await,
        Command::List(args) => list::run(args).await,
        Command::Status(args) => status::run(args).await,
        Command::Pause(args) => steer::pause(args).await,
        Command::Resume(args) => steer::resume(args).await,
        Command::Cancel(args) => steer::cancel(args).await,
    }
}
