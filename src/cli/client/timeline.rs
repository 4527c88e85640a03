//! `espalier timeline`.

use anyhow::Result;

use super::{
    connection::ConnectionArgs,
    exit::CommandError,
    grpc::Client,
    object::Object,
    output::{Output, warn},
    table::Table,
    text::{BOLD, DIM, age, exact_local_time, paragraphs, when},
};
use crate::api::proto;

/// The arguments of `espalier timeline`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// `shoot NAME`, `cluster NAME`, `cluster/NAME`, or just the name of a Shoot
    #[arg(value_name = "[KIND] NAME", num_args = 1..=2, required = true)]
    object: Vec<String>,
    /// A Shoot's namespace [default: the kubeconfig's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// A Cluster's seed, if several have one of that name
    #[arg(long)]
    seed: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// Shows what has happened to a Shoot or a KKP Cluster, and how far back that is known.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let Object { kind, name } = Object::parse(&args.object.join("/"));
    let cluster = proto::GetClusterTimelineRequest { name: name.clone(), seed: args.seed.unwrap_or_default() };
    let timeline = match kind.as_str() {
        "shoot" => of_shoot(&client, args.namespace, &name).await?,
        "cluster" => client.call(&cluster).await?,
        "" => {
            let answer = of_shoot(&client, args.namespace, &name).await;
            if answer.is_err() && client.call(&cluster).await.is_ok() {
                warn(&format!("there is a cluster of that name; try `espalier timeline cluster {name}`"));
            }
            answer?
        }
        _ => {
            let message = format!("a {kind:?} has no timeline; the kinds are shoot and cluster");
            return Err(CommandError::usage(message).into());
        }
    };
    args.output.print(&timeline, &text(&timeline))
}

async fn of_shoot(client: &Client, namespace: Option<String>, name: &str) -> Result<proto::Timeline> {
    let namespace = client.shoot_namespace(namespace, name)?;
    client.call(&proto::GetShootTimelineRequest { namespace, name: name.to_owned() }).await
}

fn text(timeline: &proto::Timeline) -> String {
    let remark = if timeline.simulated { format!("{DIM}This cluster is simulated.{DIM:#}\n") } else { String::new() };
    let mut table = Table::new(&["TIME", "AGE", "SOURCE", "TYPE", "ACTOR", "MESSAGE"]);
    let entries = table.render(timeline.entries.iter().map(entry_row).collect());
    let mut table = Table::new(&["SOURCE", "BACK TO", "NOTE"]);
    let coverage = table.render(timeline.coverage.iter().map(coverage_row).collect());
    paragraphs(&[remark, entries, format!("{BOLD}Coverage:{BOLD:#}\n{coverage}")])
}

fn entry_row(entry: &proto::TimelineEntry) -> Vec<String> {
    vec![
        exact_local_time(entry.time),
        age(entry.time),
        entry.source.clone(),
        when(entry.warning, "warning").to_owned(),
        entry.actor.clone(),
        entry.message.clone(),
    ]
}

fn coverage_row(coverage: &proto::TimelineCoverage) -> Vec<String> {
    let note = format!("{}{}", when(coverage.missing, "missing: "), coverage.note);
    vec![coverage.source.clone(), exact_local_time(coverage.since), note]
}
