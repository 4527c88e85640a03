//! Makes one change to the Shoot that is named, or to each that a selector matches.

use anyhow::{Result, ensure};
use tonic::Code;

use super::{
    connection::ConnectionArgs,
    exit::CommandError,
    grpc::Client,
    output::{Output, show_hints, warn_of_gaps},
    selector::parse_selector,
    target::{DryRun, ShootClient},
    text::{printable, slashed},
};
use crate::{api::proto, error::with_causes};

/// The source that says which Shoots exist, and which labels they have.
const GARDEN: &str = "garden";

/// The arguments of a command that changes one Shoot or several.
#[derive(Debug, clap::Args)]
pub struct Batch {
    // clap does not ask for a required argument while one that conflicts with it is there.
    /// The Shoot, as NAME or shoot/NAME. `--selector` takes its place
    #[arg(required = true, conflicts_with = "selector")]
    name: Option<String>,
    /// Act on each Shoot with these labels, written as for kubectl
    #[arg(short = 'l', long, value_name = "SELECTOR", value_parser = parse_selector)]
    selector: Option<String>,
    /// Go ahead even if the selector matches more than one Shoot
    #[arg(long, requires = "selector")]
    yes: bool,
    #[command(flatten)]
    dry_run: DryRun,
    /// The Shoot's namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Apply the selector to every namespace that you may see
    #[arg(short = 'A', long, requires = "selector", conflicts_with_all = ["name", "namespace"])]
    all_namespaces: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

impl Batch {
    /// Whether a selector stands in place of a name.
    pub fn has_selector(&self) -> bool {
        self.selector.is_some()
    }

    /// Connects, settles which Shoots are meant, and calls `act` for each in turn.
    pub async fn for_each(self, act: impl AsyncFn(&ShootClient) -> Result<()>) -> Result<()> {
        let client = Box::pin(self.connection.connect()).await?;
        let (dry_run, output) = (self.dry_run.is_set(), self.output);
        let Some(selector) = self.selector else {
            let name = self.name.ok_or_else(|| CommandError::usage("name a Shoot, or select some with -l"))?;
            let shoot = ShootClient { dry_run, ..ShootClient::named(client, self.namespace, &name, output)? };
            return act(&shoot).await;
        };
        let namespace = if self.all_namespaces { None } else { Some(one_namespace(&client, self.namespace)?) };
        let shoots = matching(&client, namespace, &selector).await?;
        let is_confirmed = self.yes || dry_run || shoots.len() == 1;
        ensure!(is_confirmed, unconfirmed(&shoots));

        let total = shoots.len();
        let mut failures = 0_usize;
        for proto::Shoot { namespace, name, .. } in shoots {
            let shoot = ShootClient { client: client.clone(), namespace, name, dry_run, output, is_selected: true };
            if let Err(error) = act(&shoot).await {
                let line = format!("{}: {}", shoot.title(), with_causes(error.as_ref()));
                eprintln!("error: {}", printable(&line));
                failures += 1;
            }
        }
        ensure!(failures == 0, "the command has failed for {failures} of {total} Shoot(s)");
        Ok(())
    }
}

/// Unlike a list, a change never covers every namespace unless it is told to.
fn one_namespace(client: &Client, given: Option<String>) -> Result<String, CommandError> {
    let namespace = given.or_else(|| client.namespace.clone());
    let namespace = namespace.filter(|namespace| !namespace.is_empty());
    namespace.ok_or_else(|| CommandError::usage("name the namespace of the Shoots with -n, or select in all with -A"))
}

/// The Shoots that match. Fails if there are none, or if the list may be wrong.
async fn matching(client: &Client, namespace: Option<String>, selector: &str) -> Result<Vec<proto::Shoot>> {
    let place = namespace.as_ref().map_or_else(|| "any namespace".to_owned(), |name| format!("namespace {name}"));
    let request = proto::ListShootsRequest {
        namespace: namespace.unwrap_or_default(),
        label_selector: selector.to_owned(),
        ..Default::default()
    };
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    show_hints(&list.hints);
    if is_stale(&list) {
        return Err(CommandError::new(Code::Unavailable, "the list of Shoots is stale, so none was changed").into());
    }
    if !list.unreadable.is_empty() {
        let message = "a Shoot that may match cannot be read, so none was changed";
        return Err(CommandError::new(Code::FailedPrecondition, message).into());
    }
    if list.shoots.is_empty() {
        let message = format!("found no Shoot that matches {selector:?} in {place}");
        return Err(CommandError::new(Code::NotFound, printable(&message)).into());
    }
    Ok(list.shoots)
}

/// A silent seed counts only if it hosts a match, so that it does not hold up the rest of the fleet.
fn is_stale(list: &proto::ListShootsResponse) -> bool {
    let is_garden_silent = list.sources.iter().any(|source| source.stale && source.name == GARDEN);
    is_garden_silent || list.shoots.iter().any(|shoot| shoot.stale)
}

/// The refusal to change several Shoots without `--yes`, which names each.
fn unconfirmed(shoots: &[proto::Shoot]) -> CommandError {
    let names: Vec<String> = shoots.iter().map(|shoot| printable(&slashed(&shoot.namespace, &shoot.name))).collect();
    let message = format!("the selector matches {} Shoots; add --yes to act on all of them:", names.len());
    CommandError::new(Code::FailedPrecondition, format!("{message}\n  {}", names.join("\n  ")))
}
