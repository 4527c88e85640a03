//! What the commands about one Shoot share: their arguments, and the report of their answer.

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    connection::ConnectionArgs,
    grpc::Client,
    output::{Format, Output, print, to_document, warn},
    text::{printable, when},
};
use crate::{api::rpc::Answer, cli};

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

/// The flag that keeps a command from changing a Shoot.
#[derive(Debug, clap::Args)]
pub struct DryRun {
    /// Make Espalier's own checks and send nothing. The cluster's admission is not asked
    #[arg(long, value_name = "server", num_args = 0..=1, require_equals = true, default_missing_value = "server")]
    #[arg(value_parser = ["server"], hide_possible_values = true)]
    dry_run: Option<String>,
}

/// The arguments of a command that changes one Shoot.
#[derive(Debug, clap::Args)]
pub struct Change {
    #[command(flatten)]
    dry_run: DryRun,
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
    /// A selector has chosen it, so its report is one of several and must say which Shoot it is about.
    pub is_selected: bool,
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
        ShootClient::named(client, self.namespace, &self.name, self.output)
    }
}

impl DryRun {
    /// Whether the flag was given.
    pub fn is_set(&self) -> bool {
        self.dry_run.is_some()
    }
}

impl Change {
    /// Connects, and settles which Shoot is meant and whether this is a dry run.
    pub async fn connect(self) -> Result<ShootClient> {
        Ok(ShootClient { dry_run: self.dry_run.is_set(), ..self.target.connect().await? })
    }
}

impl ShootClient {
    /// The Shoot that a user has named, as NAME or shoot/NAME. Its namespace is by default the kubeconfig's.
    pub fn named(client: Client, namespace: Option<String>, name: &str, output: Output) -> Result<Self> {
        let name = name.trim_start_matches("shoot/").to_owned();
        let namespace = client.shoot_namespace(namespace, &name)?;
        Ok(Self { client, namespace, name, dry_run: false, output, is_selected: false })
    }

    /// What a line about this Shoot begins with.
    pub fn title(&self) -> String {
        let prefix = if self.is_selected { self.namespace.as_str() } else { "shoot" };
        format!("{prefix}/{}", self.name)
    }

    /// The Shoot's namespace and name, for a request.
    pub fn key(&self) -> (String, String) {
        (self.namespace.clone(), self.name.clone())
    }

    /// Prints the answer as it is, or the report about it.
    pub fn print(&self, answer: &dyn Answer, report: Report) -> Result<()> {
        let text = match self.output.format {
            Some(Format::Name) => format!("shoot/{}\n", self.name),
            Some(Format::Json | Format::Yaml) => self.output.render_document(&self.document(answer)?)?,
            Some(Format::Wide) | None => self.text(report),
        };
        // A reader that has gone, as `head` does, must not end the command before the other Shoots have had their turn.
        if self.is_selected { cli::output::print(&text) } else { print(&text) }
    }

    /// Warns of something about this Shoot.
    pub fn warn(&self, message: &str) {
        let subject = if self.is_selected { format!("{}: ", self.title()) } else { String::new() };
        warn(&format!("{subject}{message}"));
    }

    fn document(&self, answer: &dyn Answer) -> Result<Value> {
        let result = to_document(answer)?;
        if self.is_selected {
            Ok(json!({"namespace": self.namespace, "name": self.name, "result": result}))
        } else {
            Ok(result)
        }
    }

    fn text(&self, Report { outcome, simulated, details }: Report) -> String {
        let dry_run = when(self.dry_run, " (dry run)");
        let simulated = when(simulated, " (simulated)");
        let mut text = printable(&format!("{} {outcome}{dry_run}{simulated}", self.title()));
        for detail in details {
            text += "\n  ";
            text += &printable(&detail);
        }
        text + "\n"
    }
}
