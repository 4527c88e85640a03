//! The commands that ask something of one Shoot.

use std::time::Duration;

use anyhow::Result;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{
    Client,
    connection::Options,
    output::{Output, is_set, printable, text, warn},
    wait::{self, Goal},
};
use crate::resources::json;

#[derive(Debug, clap::Args)]
pub struct Target {
    /// The Shoot, as NAME or shoot/NAME
    name: String,
    /// [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Options,
}

#[derive(Debug, clap::Args)]
pub struct Change {
    /// Check everything and write nothing
    #[arg(long, value_name = "server", num_args = 0..=1, require_equals = true, default_missing_value = "server", value_parser = ["server"], hide_possible_values = true)]
    dry_run: Option<String>,
    #[command(flatten)]
    target: Target,
}

#[derive(Debug, clap::Args)]
pub struct Request {
    /// Show the progress, and return only when it is done
    #[arg(long, conflicts_with = "dry_run")]
    wait: bool,
    /// How long to wait at most
    #[arg(long, value_name = "SPAN", default_value = "30m", requires = "wait", value_parser = parse_span)]
    timeout: Duration,
    #[command(flatten)]
    change: Change,
}

fn parse_span(text: &str) -> Result<Duration, &'static str> {
    text.parse::<SignedDuration>()
        .ok()
        .and_then(|span| span.try_into().ok())
        .ok_or("it must be a span such as 90s or 10m")
}

#[derive(Debug, clap::Args)]
pub struct Backup {
    /// Also if that drops saved secrets, or the gardenlet is too old for the format
    #[arg(long)]
    force: bool,
    /// Keep saved entries that the seed no longer has
    #[arg(long)]
    merge: bool,
    #[command(flatten)]
    change: Change,
}

#[derive(Debug, clap::Args)]
pub struct Kubeconfig {
    /// For how long it is valid, from 10m to 24h
    #[arg(long, value_name = "SPAN", default_value = "1h", value_parser = parse_span)]
    expiration: Duration,
    #[command(flatten)]
    target: Target,
}

#[derive(Debug, clap::Args)]
pub struct Preview {
    #[arg(value_parser = ["maintenance", "hibernation"])]
    what: String,
    #[command(flatten)]
    target: Target,
}

#[derive(Debug, clap::Subcommand)]
pub enum Mcm {
    /// Show its replica count and the rule behind it
    Explain(Target),
    /// Create or update its objects. --wait waits 5 minutes at most
    Deploy(Request),
    /// Stop it
    ScaleToZero(Change),
    /// Remove its objects. The machines stay
    Destroy {
        /// Also while machines exist
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        request: Request,
    },
}

/// A call about one Shoot, and its answer.
struct Called {
    client: Client,
    shoot: Value,
    answer: Value,
    output: Output,
    is_dry_run: bool,
}

impl Target {
    async fn call(self, rpc: &str, fields: &Value) -> Result<Called> {
        let client = Client::connect(self.connection).await?;
        let shoot = client.shoot(self.namespace, self.name.trim_start_matches("shoot/"))?;
        let answer = client.call(rpc, &json::merged(shoot.clone(), fields)).await?;
        Ok(Called { client, shoot, answer, output: self.output, is_dry_run: is_set(fields, "/dryRun") })
    }
}

impl Change {
    async fn call(self, rpc: &str, fields: Value) -> Result<Called> {
        self.target.call(rpc, &json::merged(fields, &json!({"dryRun": self.dry_run.is_some()}))).await
    }
}

impl Called {
    /// `details` follow on lines of their own.
    fn report(&self, outcome: &str, details: impl IntoIterator<Item = String>) -> Result<()> {
        let is_simulated = is_set(&self.answer, "/simulated") || is_set(&self.answer, "/before/simulated");
        let marks = [(self.is_dry_run, " (dry run)"), (is_simulated, " (simulated)")]
            .map(|(holds, mark)| if holds { mark } else { "" });
        let headline = format!("shoot/{} {outcome}{}\n", text(&self.shoot, "/name"), marks.concat());
        self.output
            .print(&self.answer, || details.into_iter().fold(headline, |all, detail| all + "  " + &detail + "\n"))
    }

    fn report_writes(&self, outcome: &str) -> Result<()> {
        let write = |it: &Value| format!("{} {} {}", text(it, "/verb"), text(it, "/kind"), text(it, "/name"));
        let difference = |it: &Value| {
            format!("{} {}: {} -> {}", text(it, "/kind"), text(it, "/path"), text(it, "/before"), text(it, "/after"))
        };
        let details = self.list("/writes").iter().map(write).chain(self.list("/differences").iter().map(difference));
        self.report(if is_set(&self.answer, "/changed") { outcome } else { "unchanged" }, details)
    }

    fn list(&self, pointer: &str) -> &[Value] {
        json::items(&self.answer, pointer)
    }
}

pub async fn request(args: Request, goal: Goal) -> Result<()> {
    let called = args.change.call(&format!("{goal:?}Shoot"), json!({})).await?;
    let already = if is_set(&called.answer, "/changed") { "" } else { "already " };
    called.report(&format!("{} {already}requested", goal.noun()), [])?;
    if args.wait { wait::until(&called.client, &called.shoot, goal, args.timeout).await } else { Ok(()) }
}

pub async fn backup(args: Backup) -> Result<()> {
    let called = args.change.call("CreateBackup", json!({"force": args.force, "merge": args.merge})).await?;
    called.list("/warnings").iter().for_each(|warning| warn(&text(warning, "")));
    let [secrets, extensions, machines, size, limit] =
        ["/secretCount", "/extensionCount", "/machineCount", "/sizeBytes", "/limitBytes"]
            .map(|field| text(&called.answer, field));
    let content =
        format!("{secrets} secrets, {extensions} extension states and {machines} machines, in {size} of {limit} bytes");
    called.report(if is_set(&called.answer, "/changed") { "backed up" } else { "backed up, unchanged" }, [content])
}

pub async fn kubeconfig(args: Kubeconfig) -> Result<()> {
    let seconds = i32::try_from(args.expiration.as_secs().max(1)).unwrap_or(i32::MAX);
    let Called { answer, output, .. } =
        args.target.call("CreateKubeconfig", &json!({"expirationSeconds": seconds})).await?;
    output.print(&answer, || json::text(&answer, "/kubeconfig").lines().map(|line| printable(line) + "\n").collect())
}

pub async fn preview(args: Preview) -> Result<()> {
    let is_maintenance = args.what == "maintenance";
    let called = args
        .target
        .call(if is_maintenance { "GetMaintenancePreview" } else { "GetHibernationPreview" }, &json!({}))
        .await?;
    let field = |pointer| text(&called.answer, pointer);
    let word = |text: String, prefix| text.trim_start_matches(prefix).replace('_', " ").to_lowercase();
    if !is_maintenance {
        let next = format!("next: {} {}", word(field("/nextAction"), "HIBERNATION_ACTION_"), field("/nextTrigger"));
        return called.report("hibernation", [field("/explanation"), next]);
    }
    let change = |it: &Value| {
        format!(
            "{}: {} -> {} ({})",
            text(it, "/target"),
            text(it, "/from"),
            text(it, "/to"),
            word(text(it, "/cause"), "VERSION_CHANGE_CAUSE_")
        )
    };
    let failure = |it: &Value| format!("{}: {}", text(it, "/target"), text(it, "/message"));
    let notes = ["/adjustments", "/warnings"].into_iter().flat_map(|list| called.list(list)).map(|note| text(note, ""));
    let details = called.list("/changes").iter().map(change).chain(called.list("/failures").iter().map(failure));
    let when = if is_set(&called.answer, "/due") { "now".into() } else { format!("from {}", field("/nextWindow")) };
    let unchanged = called.list("/changes").is_empty().then(|| "no version changes".to_owned());
    called.report(&format!("is maintained {when}"), unchanged.into_iter().chain(details).chain(notes))
}

pub async fn mcm(command: Mcm) -> Result<()> {
    let seconds = |request: &Request| request.wait.then(|| request.timeout.as_secs().clamp(1, 300));
    match command {
        Mcm::Explain(target) => {
            let called = target.call("GetMcmReplicas", &json!({})).await?;
            let [wanted, current, rule, controller] =
                ["/replicas", "/currentReplicas", "/explanation", "/controller/explanation"]
                    .map(|it| text(&called.answer, it));
            let exception = Some(controller).filter(|it| !it.is_empty() && *it != rule);
            let current = if current.is_empty() { "no Deployment" } else { &current };
            called.report(
                &format!("needs {wanted} MCM replica(s), and has {current}"),
                [rule].into_iter().chain(exception),
            )
        }
        Mcm::Deploy(request) => {
            let fields = json!({"waitSeconds": seconds(&request)});
            request.change.call("DeployMcm", fields).await?.report_writes("MCM deployed")
        }
        Mcm::ScaleToZero(change) => change.call("ScaleMcmToZero", json!({})).await?.report_writes("MCM stopped"),
        Mcm::Destroy { force, request } => {
            let fields = json!({"force": force, "waitSeconds": seconds(&request)});
            request.change.call("DestroyMcm", fields).await?.report_writes("MCM destroyed")
        }
    }
}
