//! The commands that call a server. They speak gRPC only, and decide nothing themselves.

mod backups;
mod batch;
mod call;
mod commands;
mod connection;
mod describe;
mod document;
mod download;
mod exit;
mod forecast;
mod get;
mod grpc;
mod mcm;
mod metrics;
mod moves;
mod object;
mod output;
mod pools;
mod preview;
mod problems;
mod readiness;
mod rollout;
mod rotate;
mod scope;
mod selector;
mod span;
mod summary;
mod table;
mod target;
mod text;
mod timeline;
mod wait;

use anyhow::Result;

use self::commands::{Action, ActionArgs};
pub use self::exit::{HELP as EXIT_CODES, code as exit_code};
use super::examples;

// The commands that call a server. As a doc comment, this could replace the program's description in `--help`.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List or watch Shoots, KKP Clusters, Seeds, machines, controllers or shadow writes
    #[command(after_help = examples::GET)]
    Get(get::Args),
    /// Group the clusters that need attention by their cause, the largest group first
    #[command(after_help = examples::PROBLEMS)]
    Problems(problems::Args),
    /// Show a Shoot, a KKP Cluster or a Seed as a tree, with the root cause first
    #[command(after_help = examples::DESCRIBE)]
    Describe(describe::Args),
    /// Show what has happened to a Shoot or a KKP Cluster, the newest first
    #[command(after_help = examples::TIMELINE)]
    Timeline(timeline::Args),
    /// Show the hibernations, upgrades, rotations and deletions that are due, or what an edit of a CloudProfile would change
    #[command(after_help = examples::FORECAST)]
    Forecast(forecast::Args),
    /// Count the fleet by seed, version and state
    #[command(after_help = examples::SUMMARY)]
    Summary(summary::Args),
    /// List worker pools with their versions, images and owners, or export them as CSV
    #[command(after_help = examples::POOLS)]
    Pools(pools::Args),
    /// Print the fleet's metrics in Prometheus' text format
    #[command(after_help = examples::METRICS)]
    Metrics(metrics::Args),
    /// Bring many clusters to a version, in waves that stop at the first sign of harm
    #[command(subcommand)]
    Rollout(rollout::Command),
    /// Back a Shoot up into its ShootState, and into the history of backups
    #[command(after_help = examples::BACKUP)]
    Backup(backups::BackupArgs),
    /// List, compare, verify and restore a Shoot's backups, or show how ready they are
    #[command(subcommand)]
    Backups(backups::Command),
    /// Put a Shoot to sleep: remove its machines and stop its control plane
    #[command(after_help = examples::HIBERNATE)]
    Hibernate(ActionArgs),
    /// Wake a hibernated Shoot
    #[command(after_help = examples::WAKE)]
    Wake(ActionArgs),
    /// Have a Shoot maintained now, outside its maintenance window
    #[command(after_help = examples::MAINTAIN)]
    Maintain(commands::MaintainArgs),
    /// Retry a Shoot's failed operation
    #[command(after_help = examples::RETRY)]
    Retry(ActionArgs),
    /// Replace a Shoot's CAs and keys, so that its old kubeconfigs and tokens stop working
    #[command(subcommand)]
    Rotate(rotate::Command),
    /// Move a Shoot's control plane to another seed
    #[command(after_help = examples::MOVE)]
    Move(moves::MoveArgs),
    /// Hide a seed, and move its Shoots away in waves
    #[command(after_help = examples::DRAIN)]
    Drain(rollout::drain::Args),
    /// Restore a Shoot whose seed is lost on another seed, from its backups
    #[command(after_help = examples::RECOVER)]
    Recover(moves::RecoverArgs),
    /// Print an administrator's kubeconfig for a Shoot
    #[command(after_help = examples::KUBECONFIG)]
    Kubeconfig(commands::KubeconfigArgs),
    /// Show what a Shoot's next maintenance would do, or what its hibernation schedules ask for
    #[command(after_help = examples::PREVIEW)]
    Preview(preview::Args),
    /// Explain, deploy, stop or remove a Shoot's machine-controller-manager
    #[command(subcommand)]
    Mcm(mcm::Command),
    /// Call any operation of the API, with its request as YAML or JSON
    #[command(after_help = examples::CALL)]
    Call(call::Args),
}

/// Runs one command to its end.
pub fn run(command: Command) -> Result<()> {
    let run = async {
        match command {
            Command::Get(args) => get::run(args).await,
            Command::Problems(args) => problems::run(args).await,
            Command::Describe(args) => describe::run(args).await,
            Command::Timeline(args) => timeline::run(args).await,
            Command::Forecast(args) => forecast::run(args).await,
            Command::Summary(args) => summary::run(args).await,
            Command::Pools(args) => pools::run(args).await,
            Command::Metrics(args) => metrics::run(args).await,
            Command::Rollout(command) => rollout::run(command).await,
            Command::Backup(args) => backups::take(args).await,
            Command::Backups(command) => backups::run(command).await,
            Command::Hibernate(args) => commands::request(args, Action::Hibernate).await,
            Command::Wake(args) => commands::request(args, Action::Wake).await,
            Command::Maintain(args) => commands::request(args.action, Action::Maintain(args.plan)).await,
            Command::Retry(args) => commands::request(args, Action::Retry).await,
            Command::Rotate(command) => rotate::run(command).await,
            Command::Move(args) => moves::move_shoot(args).await,
            Command::Drain(args) => rollout::drain::run(args).await,
            Command::Recover(args) => moves::recover(args).await,
            Command::Kubeconfig(args) => commands::kubeconfig(args).await,
            Command::Preview(args) => preview::run(args).await,
            Command::Mcm(command) => mcm::run(command).await,
            Command::Call(args) => call::run(args).await,
        }
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(Box::pin(run))
}
