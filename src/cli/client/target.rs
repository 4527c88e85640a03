//! What the commands about one Shoot share: their arguments, and the report of their answer.

use anyhow::Result;

use super::{
    connection::ConnectionArgs,
    grpc::Client,
    output::{Format, Output, print},
    text::{printable, when},
};
use crate::api::rpc::Answer;

/// The arguments of a command about one Shoot.
#[derive(Debug, clap::Args)]
pub struct Target {
    /// The Shoot, as NAME or shoot/NAME
    name: String,
    /// The Shoot's namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// The arguments of a command that changes one Shoot.
#[derive(Debug, clap::Args)]
pub struct Change {
    /// Make Espalier's own checks and send nothing. The cluster's admission is not asked
    #[arg(long, value_name = "server", num_args = 0..=1, require_equals = true, default_missing_value = "server")]
    #[arg(value_parser = ["server"], hide_possible_values = true)]
    dry_run: Option<String>,
    #[command(flatten)]
    target: Target,
}

/// One Shoot, with a connection to the server that knows it.
pub struct ShootClient {
    pub client: Client,
    pub namespace: String,
    pub name: String,
    pub dry_run: bool,
    pub output: Output,
}

/// What people are told about an answer.
pub struct Report {
    /// Follows the Shoot's name in the first line.
    pub outcome: String,
    pub simulated: bool,
    /// Each gets a line of its own.
    pub details: Vec<String>,
}

impl Target {
    /// Connects, and settles which Shoot is meant.
    pub async fn connect(self) -> Result<ShootClient> {
        let client = Box::pin(self.connection.connect()).await?;
        let name = self.name.trim_start_matches("shoot/").to_owned();
        let namespace = client.shoot_namespace(self.namespace, &name)?;
        Ok(ShootClient { client, namespace, name, dry_run: false, output: self.output })
    }
}

impl Change {
    /// Connects, and settles which Shoot is meant and whether this is a dry run.
    pub async fn connect(self) -> Result<ShootClient> {
        Ok(ShootClient { dry_run: self.dry_run.is_some(), ..self.target.connect().await? })
    }
}

impl ShootClient {
    /// The Shoot's namespace and name, for a request.
    pub fn key(&self) -> (String, String) {
        (self.namespace.clone(), self.name.clone())
    }

    /// Prints the answer as it is, or the report about it.
    pub fn print(&self, answer: &dyn Answer, Report { outcome, simulated, details }: Report) -> Result<()> {
        if self.output.format == Some(Format::Name) {
            return print(&format!("shoot/{}\n", self.name));
        }
        let dry_run = when(self.dry_run, " (dry run)");
        let simulated = when(simulated, " (simulated)");
        let mut text = printable(&format!("shoot/{} {outcome}{dry_run}{simulated}", self.name));
        for detail in details {
            text += "\n  ";
            text += &printable(&detail);
        }
        self.output.print(answer, &(text + "\n"))
    }
}
