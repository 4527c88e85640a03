//! `espalier rotate`.

use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{sleep, timeout};
use tonic::Code;

use super::{
    exit::{CommandError, is_unavailable},
    table::Table,
    target::{Change, Report, ShootClient, Target},
    text::{local_time, printable, when},
    wait::WaitArgs,
};
use crate::{
    api::proto,
    cli::examples,
    rules::rotation::{Request, Subject},
};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// What `espalier rotate` can do.
#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Show how far the rotation of each kind of credentials has come
    #[command(after_help = examples::ROTATE_STATUS)]
    Status(Target),
    /// Bring new credentials into use. The old CAs and tokens keep working
    #[command(after_help = examples::ROTATE_START)]
    Start {
        /// Rotate only these credentials
        #[arg(long, value_name = "WHAT")]
        only: Option<Credentials>,
        /// Keep the machines until `espalier rotate workers` replaces them
        #[arg(long)]
        keep_workers: bool,
        #[command(flatten)]
        step: Step,
    },
    /// Replace the machines that a rotation has kept
    #[command(after_help = examples::ROTATE_WORKERS)]
    Workers {
        /// The pools whose machines are replaced
        #[arg(long, value_name = "A,B", value_delimiter = ',', required = true)]
        pools: Vec<String>,
        #[command(flatten)]
        step: Step,
    },
    /// Revoke the old credentials. Every kubeconfig and token from before the start stops working
    #[command(after_help = examples::ROTATE_COMPLETE)]
    Complete {
        /// Complete only the rotation of these credentials
        #[arg(long, value_name = "WHAT")]
        only: Option<Credentials>,
        #[command(flatten)]
        step: Step,
    },
}

// The arguments that every step has. As a doc comment, this could replace a command's description.
#[derive(Debug, clap::Args)]
pub struct Step {
    #[command(flatten)]
    waiting: WaitArgs,
    #[command(flatten)]
    change: Change,
}

/// The values of `--only`.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Credentials {
    /// The CAs, and with them every kubeconfig
    Ca,
    /// The key that signs tokens
    ServiceaccountKey,
    /// The key that Secrets are encrypted with. It needs no completion
    EtcdEncryptionKey,
    /// The key pair for SSH to the machines. It needs no completion
    SshKeypair,
}

impl From<Credentials> for Subject {
    fn from(credentials: Credentials) -> Self {
        match credentials {
            Credentials::Ca => Self::Authorities,
            Credentials::ServiceaccountKey => Self::ServiceAccountKey,
            Credentials::EtcdEncryptionKey => Self::EncryptionKey,
            Credentials::SshKeypair => Self::SshKeypair,
        }
    }
}

/// Runs one of the commands about rotations.
pub async fn run(command: Command) -> Result<()> {
    match command {
        Command::Status(target) => status(&target.connect().await?).await,
        Command::Start { only, keep_workers, step } => take(step, start(only.map(Into::into), keep_workers)).await,
        Command::Workers { pools, step } => take(step, Request::RollWorkers(pools)).await,
        Command::Complete { only: Some(Credentials::SshKeypair), .. } => {
            Err(CommandError::usage("a rotation of the SSH key pair needs no completion").into())
        }
        Command::Complete { only, step } => take(step, Request::Complete(only.map(Into::into))).await,
    }
}

fn start(only: Option<Subject>, keeps_workers: bool) -> Request {
    match only {
        Some(subject) if !Subject::ON_MACHINES.contains(&subject) => Request::Whole(subject),
        _ if keeps_workers => Request::StartWithoutWorkers(only),
        _ => Request::Start(only),
    }
}

async fn take(Step { waiting, change }: Step, request: Request) -> Result<()> {
    let shoot = change.connect().await?;
    let (namespace, name) = shoot.key();
    let operation = request.to_string();
    let result = shoot
        .client
        .call(&proto::RotateCredentialsRequest { namespace, name, dry_run: shoot.dry_run, operation })
        .await?;
    let outcome = format!("{} {}requested", result.operation, when(!result.changed, "already "));
    shoot.print(&result, Report { outcome, simulated: result.simulated, details: result.effects.clone() })?;
    if !waiting.wait {
        return Ok(());
    }
    let late = format!("the rotation is not done after {:?}, and goes on", waiting.timeout);
    timeout(waiting.timeout, follow(&shoot)).await.map_err(|_| CommandError::new(Code::DeadlineExceeded, late))?
}

/// Shows the progress on standard error. A rotation outlasts a restart of the server, and so does this.
async fn follow(shoot: &ShootClient) -> Result<()> {
    let mut shown = String::new();
    loop {
        let progress = match read(shoot).await {
            Ok(credentials) if !credentials.busy => break,
            Ok(credentials) if credentials.failed => {
                bail!("the rotation has failed: {}", printable(&credentials.progress))
            }
            Ok(credentials) => credentials.progress,
            Err(error) if is_unavailable(&error) => error.to_string(),
            Err(error) => return Err(error),
        };
        if progress != shown && !progress.is_empty() {
            eprintln!("{}", printable(&progress));
            shown = progress;
        }
        sleep(POLL_INTERVAL).await;
    }
    eprintln!("This step of the rotation is done.");
    Ok(())
}

async fn status(shoot: &ShootClient) -> Result<()> {
    let credentials = read(shoot).await?;
    let row = |rotation: &proto::CredentialRotation| {
        let [started, completed] = [rotation.start_time, rotation.complete_time].map(local_time);
        vec![rotation.subject.clone(), rotation.phase.clone(), started, completed, rotation.pending_pools.join(",")]
    };
    let mut table = Table::new(&["CREDENTIALS", "PHASE", "STARTED", "LAST COMPLETED", "PENDING POOLS"]);
    shoot.output.print(&credentials, &table.render(credentials.rotations.iter().map(row).collect()))
}

async fn read(shoot: &ShootClient) -> Result<proto::Credentials> {
    let (namespace, name) = shoot.key();
    shoot.client.call(&proto::GetCredentialsRequest { namespace, name }).await
}
