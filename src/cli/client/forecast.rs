//! `espalier forecast`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::{Span, Timestamp, Zoned, civil::Date, tz::TimeZone};
use serde_json::Value;

use super::{
    connection::ConnectionArgs,
    document,
    exit::CommandError,
    output::{Output, show_hints, warn_of_gaps, warn_of_object},
    scope::Scope,
    table::Table,
    text::{age, enum_word, local_time, marked_name, optional, when},
};
use crate::api::{
    json,
    proto::{self, EditEffect, ForecastKind},
};

/// How far the forecast of an edit looks, unless `--until` says.
const EDIT_HORIZON: &str = "365d";

/// The arguments of `espalier forecast`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show only the Shoot, KKP Cluster or Project of this name
    name: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// The end of the period, such as 30d, 2027-03-01 or 2027-03-01T12:00:00Z [default: 7d; with an edit, 365d]
    #[arg(long, value_name = "WHEN", value_parser = parse_time)]
    until: Option<Timestamp>,
    /// Show only the clusters on this seed
    #[arg(long)]
    seed: Option<String>,
    /// Show only these kinds of event: hibernate, wake, auto-upgrade, forced-upgrade, blocked-upgrade, shoot-expiry,
    /// project-deletion, ca-expiry or rotation
    #[arg(long, value_name = "A,B")]
    kind: Option<String>,
    /// Show what changes if this version of Kubernetes, or of a machine image, expires; repeat for each
    #[arg(long, value_name = "[IMAGE=]VERSION")]
    expire: Vec<String>,
    /// When the versions in `--expire` expire [default: now]
    #[arg(long, value_name = "WHEN", value_parser = parse_time, requires = "expire")]
    at: Option<Timestamp>,
    /// The CloudProfile in which those versions expire [default: all]
    #[arg(long, value_name = "NAME", requires = "expire")]
    cloud_profile: Option<String>,
    /// Show what changes if this edited CloudProfile is applied. `-` reads it from standard input
    #[arg(short, long, value_name = "FILE")]
    filename: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

fn parse_time(text: &str) -> Result<Timestamp, &'static str> {
    let date = || Some(text.parse::<Date>().ok()?.to_zoned(TimeZone::system()).ok()?.timestamp());
    let span = || Some(Zoned::now().checked_add(text.parse::<Span>().ok()?).ok()?.timestamp());
    text.parse().ok().or_else(date).or_else(span).ok_or("it must be a span such as 30d, a date or an RFC 3339 time")
}

/// Shows what is due, or what an edit of a CloudProfile would change about that.
pub async fn run(args: Args) -> Result<()> {
    let cloud_profile = args.filename.as_deref().map(read_cloud_profile).transpose()?;
    let expirations: Vec<_> = args.expire.iter().map(|version| expiration(version, &args)).collect();
    let is_edit = cloud_profile.is_some() || !expirations.is_empty();
    let client = args.connection.connect().await?;
    let scope = args.scope.resolve(&client);

    let namespace = scope.clone().unwrap_or_default();
    let name = args.name.unwrap_or_default();
    let seed = args.seed.unwrap_or_default();
    let kinds = args.kind.unwrap_or_default();
    let forecast = if is_edit {
        let until = args.until.or_else(|| parse_time(EDIT_HORIZON).ok()).map(to_proto);
        let request = proto::PreviewForecastRequest {
            namespace,
            name,
            seed,
            until,
            kinds,
            cloud_profile,
            expirations,
            changes_only: true,
            ..Default::default()
        };
        client.list(request).await?
    } else {
        let until = args.until.map(to_proto);
        client.list(proto::GetForecastRequest { namespace, name, seed, until, kinds, ..Default::default() }).await?
    };

    warn_of_gaps(&forecast.sources, &[]);
    show_hints(&forecast.hints);
    for gap in &forecast.gaps {
        warn_of_object(&gap.namespace, &gap.name, &gap.problem);
    }
    // An edit concerns every namespace, so people are told when they see only one.
    if args.output.is_for_people() && (forecast.events.is_empty() || (is_edit && scope.is_some())) {
        let what = if is_edit { "change(s) by this edit" } else { "event(s) due" };
        let place = optional(scope.map(|namespace| format!(" in namespace {namespace} (-A shows all)")));
        eprintln!("{} {what}{place} until {}.", forecast.events.len(), local_time(forecast.until));
    }
    args.output.print_list(&forecast, &table(&forecast.events, Names::Shown))
}

fn read_cloud_profile(path: &Path) -> Result<prost_types::Struct, CommandError> {
    let document = document::read(path)?;
    // `kubectl get cloudprofiles -o yaml` wraps even a single one in a list.
    match document.get("items").and_then(Value::as_array).map(Vec::as_slice) {
        Some([Value::Object(only)]) => Ok(json::to_struct(only.clone())),
        Some([_]) => Err(CommandError::usage(format!("cannot read {}: its item must be a mapping", path.display()))),
        _ => Ok(json::to_struct(document)),
    }
}

/// Reads one `--expire [IMAGE=]VERSION`.
fn expiration(flag: &str, args: &Args) -> proto::Expiration {
    let (image, version) = flag.split_once('=').unwrap_or(("", flag));
    proto::Expiration {
        cloud_profile: args.cloud_profile.clone().unwrap_or_default(),
        image: image.into(),
        version: version.into(),
        time: args.at.map(to_proto),
    }
}

fn to_proto(time: Timestamp) -> prost_types::Timestamp {
    prost_types::Timestamp { seconds: time.as_second(), nanos: time.subsec_nanosecond() }
}

/// Whether a table of events says whom each concerns. A description is about one object, so it does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Names {
    Shown,
    Hidden,
}

/// Lays events out as a table.
pub fn table(events: &[proto::ForecastEvent], names: Names) -> String {
    let row = |event: &proto::ForecastEvent| {
        let mut cells = vec![local_time(event.time), age(event.time)];
        if names == Names::Shown {
            cells.extend([event.namespace.clone(), marked_name(&event.object_kind, &event.name)]);
        }
        let effect = when(event.effect() == EditEffect::Removed, "no longer: ");
        cells.push(format!("{effect}{}", enum_word(event.kind, kind_word)));
        cells.push(format!("{}{}", event.cause, when(names == Names::Shown && event.simulated, " (simulated)")));
        cells
    };
    let mut table = match names {
        Names::Shown => Table::new(&["TIME", "IN", "NAMESPACE", "NAME", "EVENT", "CAUSE"]),
        Names::Hidden => Table::new(&["TIME", "IN", "EVENT", "CAUSE"]),
    };
    table.render(events.iter().map(row).collect())
}

fn kind_word(kind: ForecastKind) -> &'static str {
    match kind {
        ForecastKind::Unspecified => "unspecified",
        ForecastKind::Hibernate => "hibernate",
        ForecastKind::Wake => "wake",
        ForecastKind::AutoUpgrade => "auto upgrade",
        ForecastKind::ForcedUpgrade => "forced upgrade",
        ForecastKind::BlockedUpgrade => "blocked upgrade",
        ForecastKind::ShootExpiry => "shoot expiry",
        ForecastKind::ProjectDeletion => "project deletion",
        ForecastKind::CaExpiry => "CA expiry",
        ForecastKind::Rotation => "rotation",
    }
}
