//! The commands that ask something of one Shoot.

use std::time::Duration;

use anyhow::Result;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{
    output::{printable, text},
    target::{Called, Change, Target},
    wait::{self, Goal},
};
use crate::resources::json;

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
pub struct Kubeconfig {
    /// For how long it is valid, from 10m to 24h
    #[arg(long, value_name = "SPAN", default_value = "1h", value_parser = parse_span)]
    expiration: Duration,
    #[command(flatten)]
    target: Target,
}

#[derive(Debug, clap::Args)]
pub struct Preview {
    /// What to preview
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

pub async fn request(args: Request, goal: Goal) -> Result<()> {
    let called = args.change.call(&format!("{goal:?}Shoot"), json!({})).await?;
    let already = if json::is_true(&called.answer, "/changed") { "" } else { "already " };
    called.report(&format!("{} {already}requested", goal.noun()), [])?;
    if args.wait { wait::until(&called.client, &called.shoot, goal, args.timeout).await } else { Ok(()) }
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
    let when =
        if json::is_true(&called.answer, "/due") { "now".into() } else { format!("from {}", field("/nextWindow")) };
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
