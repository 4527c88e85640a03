//! `espalier forecast`.

use std::path::PathBuf;

use anyhow::Result;
use jiff::{Span, Timestamp, Zoned, civil::Date, tz::TimeZone};
use serde_json::{Value, json};

use super::{
    Client, call,
    connection::Options,
    get::Scope,
    output::{Output, Table, age, text, warn_of_gaps},
};
use crate::resources::json;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only the Shoot or Project of this name
    name: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// The end of the period, such as 30d, 2027-03-01 or 2027-03-01T12:00:00Z [default: 7d; with an edit, 365d]
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Only this seed
    #[arg(long)]
    seed: Option<String>,
    /// Any of hibernate, wake, auto-upgrade, forced-upgrade, blocked-upgrade, shoot-expiry and project-deletion
    #[arg(long, value_name = "A,B")]
    kind: Option<String>,
    /// Show what changes if this version of Kubernetes, or of a machine image, expires; repeat for each
    #[arg(long, value_name = "[IMAGE=]VERSION")]
    expire: Vec<String>,
    /// When those versions expire [default: now]
    #[arg(long, value_name = "WHEN", value_parser = parse_time, requires = "expire")]
    at: Option<Timestamp>,
    /// The CloudProfile in which they expire [default: all]
    #[arg(long, value_name = "NAME", requires = "expire")]
    cloud_profile: Option<String>,
    /// Show what changes if this edited CloudProfile is applied; - is standard input
    #[arg(short, long, value_name = "FILE")]
    filename: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Options,
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let date = || Some(text.parse::<Date>().ok()?.to_zoned(TimeZone::system()).ok()?.timestamp());
    let span = || Some(Zoned::now().checked_add(text.parse::<Span>().ok()?).ok()?.timestamp());
    text.parse().ok().or_else(date).or_else(span).ok_or("it must be a span such as 30d, a date or an RFC 3339 time")
}

pub async fn run(args: Args) -> Result<()> {
    let profile = args.filename.as_deref().map(call::read_document).transpose()?;
    // `kubectl get cloudprofiles -o yaml` wraps even a single one.
    let profile = profile.map(|file| if let [only] = json::items(&file, "/items") { only.clone() } else { file });
    let client = Client::connect(args.connection).await?;
    let is_edit = profile.is_some() || !args.expire.is_empty();
    let until = args.until.or(parse_time("365d").ok().filter(|_| is_edit));
    let namespace = args.scope.namespace(&client);
    let request =
        json!({"namespace": namespace, "name": args.name, "seed": args.seed, "until": until, "kinds": args.kind});
    let forecast = if is_edit {
        let expiration = |text: &String| {
            let (image, version) = text.split_once('=').unwrap_or(("", text));
            json!({"cloudProfile": args.cloud_profile, "image": image, "version": version, "time": args.at})
        };
        let expirations: Value = args.expire.iter().map(expiration).collect();
        let edit = json!({"cloudProfile": profile, "expirations": expirations, "changesOnly": true});
        client.list("PreviewForecast", &json::merged(request, &edit), "events").await?
    } else {
        client.list("GetForecast", &request, "events").await?
    };
    warn_of_gaps(&forecast);
    let events = json::items(&forecast, "/events");
    if args.output.is_for_people() && (events.is_empty() || (is_edit && namespace.is_some())) {
        let place = namespace.map(|it| format!(" in namespace {it} (-A shows all)")).unwrap_or_default();
        let (count, what) = (events.len(), if is_edit { "change(s) by this edit" } else { "event(s) due" });
        eprintln!("{count} {what}{place} until {}.", local_time(&forecast, "/until"));
    }
    args.output.print(&forecast, || table(events, true))
}

pub fn table(events: &[Value], with_names: bool) -> String {
    let row = |event: &Value| {
        let kind = text(event, "/kind").trim_start_matches("FORECAST_KIND_").replace('_', " ").to_lowercase();
        let effect = if text(event, "/effect") == "EDIT_EFFECT_REMOVED" { "no longer: " } else { "" };
        let simulated = if with_names && json::is_true(event, "/simulated") { " (simulated)" } else { "" };
        let names = ["/namespace", "/name"].map(|field| text(event, field)).into_iter().filter(|_| with_names);
        let what = [format!("{effect}{kind}"), text(event, "/cause") + simulated];
        [local_time(event, "/time"), age(event, "/time")].into_iter().chain(names).chain(what).collect()
    };
    let names = ["NAMESPACE", "NAME"].into_iter().filter(|_| with_names);
    Table::new(["TIME", "IN"].into_iter().chain(names).chain(["EVENT", "CAUSE"])).render(events.iter().map(row))
}

fn local_time(answer: &Value, pointer: &str) -> String {
    let time = json::text(answer, pointer).parse::<Timestamp>();
    time.map(|time| time.to_zoned(TimeZone::system()).strftime("%a %F %R %Z").to_string()).unwrap_or_default()
}
