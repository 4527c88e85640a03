//! The commands that call a server. They speak gRPC only, and decide nothing themselves.

mod actions;
mod backups;
mod call;
mod columns;
mod connection;
mod describe;
mod exit;
mod forecast;
mod get;
mod output;
mod readiness;
mod summary;
mod target;
mod wait;

use anyhow::Result;

pub use self::exit::{HELP as EXIT_CODES, code as exit_code};
use self::{actions::Request, connection::Client};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// List or watch Shoots, KKP Clusters, Seeds, machines, controllers or shadow writes
    Get(get::Args),
    /// Show a Shoot or a KKP Cluster as a tree, with the root cause first
    Describe(describe::Args),
    /// Show what is due: hibernation, upgrades and deletions. Or what an edit of a CloudProfile would change
    Forecast(forecast::Args),
    /// Count the fleet by seed, version and state
    Summary(summary::Args),
    /// Back a Shoot up into its ShootState, and into history
    Backup(backups::Backup),
    /// List, compare, verify and restore a Shoot's backups, or show how ready they are
    #[command(subcommand)]
    Backups(backups::Command),
    /// Put a Shoot to sleep
    Hibernate(Request),
    /// Wake a Shoot
    Wake(Request),
    /// Have a Shoot maintained now, outside its window
    Maintain(Request),
    /// Retry a Shoot's failed operation
    Retry(Request),
    /// Print an administrator's kubeconfig for a Shoot
    Kubeconfig(actions::Kubeconfig),
    /// Show what a Shoot's next maintenance would do, or what its hibernation schedules ask for
    Preview(actions::Preview),
    /// Explain, deploy, stop or remove a Shoot's machine-controller-manager
    #[command(subcommand)]
    Mcm(actions::Mcm),
    /// Call any operation of the API, with its request as YAML or JSON
    Call(call::Args),
}

pub fn run(command: Command) -> Result<()> {
    let run = async {
        match command {
            Command::Get(args) => get::run(args).await,
            Command::Describe(args) => describe::run(args).await,
            Command::Forecast(args) => forecast::run(args).await,
            Command::Summary(args) => summary::run(args).await,
            Command::Backup(args) => backups::take(args).await,
            Command::Backups(command) => backups::run(command).await,
            Command::Hibernate(args) => actions::request(args, wait::Goal::Hibernate).await,
            Command::Wake(args) => actions::request(args, wait::Goal::Wake).await,
            Command::Maintain(args) => actions::request(args, wait::Goal::Maintain).await,
            Command::Retry(args) => actions::request(args, wait::Goal::Retry).await,
            Command::Kubeconfig(args) => actions::kubeconfig(args).await,
            Command::Preview(args) => actions::preview(args).await,
            Command::Mcm(args) => actions::mcm(args).await,
            Command::Call(args) => call::run(args).await,
        }
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(Box::pin(run))
}
