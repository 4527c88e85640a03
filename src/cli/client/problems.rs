//! `espalier problems`.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;
use tonic::Code;

use super::{
    connection::ConnectionArgs,
    exit::CommandError,
    output::{Output, warn, warn_of_gaps},
    scope::FleetScope,
    table::Table,
    text::{age, fact_sheet, marked_name, paragraphs, printable, slashed, when},
};
use crate::api::proto::{self, ClusterReference, CommonTrait, ListProblemsResponse, Problem};

/// How many of its clusters a problem's row names.
const CLUSTERS_IN_A_ROW: usize = 3;
/// How many common traits a row has without `-o wide`.
const TRAITS_IN_A_ROW: usize = 2;

/// The arguments of `espalier problems`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Show only the problem with this ID, with all its clusters
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    id: Option<String>,
    #[command(flatten)]
    scope: FleetScope,
    /// Check only the clusters with these labels, written as for kubectl
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Check only the clusters on this seed
    #[arg(long)]
    seed: Option<String>,
    /// Count only these levels of attention: working, stuck, failing or unknown [default: all but working]
    #[arg(long, value_name = "A,B")]
    attention: Option<String>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

/// Shows the fleet's problems, or one of them with all its clusters.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let request = proto::ListProblemsRequest {
        namespace: args.scope.into_namespace(),
        seed: args.seed.unwrap_or_default(),
        label_selector: args.selector.unwrap_or_default(),
        attention: args.attention.unwrap_or_default(),
        id: args.id.clone().unwrap_or_default(),
        ..Default::default()
    };
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    match args.id {
        Some(id) => show_one(&list, &id, args.output),
        None => show_all(&list, args.output),
    }
}

fn show_all(list: &ListProblemsResponse, output: Output) -> Result<()> {
    let mut table = Table::new(&["ID", "COUNT", "LEVEL", "SINCE", "CAUSE", "IN COMMON", "CLUSTERS"]);
    let rows = list.problems.iter().map(|problem| row(problem, list.checked, output.is_wide())).collect();
    output.print_list(list, &table.render(rows))?;
    if output.is_for_people() {
        eprintln!("{}", verdict(list));
    }
    Ok(())
}

fn verdict(list: &ListProblemsResponse) -> String {
    let ListProblemsResponse { checked, affected, .. } = list;
    match list.problems.len() {
        0 => format!("Checked {checked} cluster(s), and found no problem."),
        count => format!("Checked {checked} cluster(s), and found {count} problem(s) in {affected} of them."),
    }
}

fn row(problem: &Problem, checked: i32, is_wide: bool) -> Vec<String> {
    let mut traits = rarest_first(&problem.common);
    if !is_wide {
        // What every cluster has is no clue.
        traits.retain(|common| common.fleet_count < checked);
        traits.truncate(TRAITS_IN_A_ROW);
    }
    vec![
        problem.id.clone(),
        problem.count.to_string(),
        problem.level.clone(),
        age(problem.since),
        cause(problem),
        in_common(&traits, problem.count),
        first_clusters(problem),
    ]
}

fn first_clusters(problem: &Problem) -> String {
    let name = |cluster: &ClusterReference| slashed(&cluster.namespace, &marked_name(&cluster.kind, &cluster.name));
    let names: Vec<String> = problem.clusters.iter().take(CLUSTERS_IN_A_ROW).map(name).collect();
    match count_beyond(problem, names.len()) {
        0 => names.join(", "),
        further => format!("{} and {further} more", names.join(", ")),
    }
}

fn show_one(list: &ListProblemsResponse, id: &str, output: Output) -> Result<()> {
    let Some(problem) = list.problems.first() else {
        let message = format!("none of the {} cluster(s) that were checked has the problem {id}", list.checked);
        return Err(CommandError::new(Code::NotFound, printable(&message)).into());
    };
    let further = count_beyond(problem, problem.clusters.len());
    if further > 0 {
        warn(&format!("{further} more cluster(s) have this problem; narrow the list with -n, --seed or -l"));
    }
    output.print_list(list, &details(problem, list.checked))
}

fn details(problem: &Problem, checked: i32) -> String {
    let headline = format!("problem/{} {}: {}", problem.id, problem.level, cause(problem));
    let facts = [
        ("Clusters", format!("{} of the {checked} that were checked", problem.count)),
        ("Since", age(problem.since)),
        ("In common", in_common(&rarest_first(&problem.common), problem.count)),
    ];
    let cells = |cluster: &ClusterReference| {
        vec![cluster.kind.clone(), cluster.namespace.clone(), cluster.name.clone(), cluster.seed.clone()]
    };
    let mut table = Table::new(&["KIND", "NAMESPACE", "NAME", "SEED"]);
    paragraphs(&[fact_sheet(headline, &facts), table.render(problem.clusters.iter().map(cells).collect())])
}

fn cause(problem: &Problem) -> String {
    format!("{}{}", problem.cause, when(problem.simulated, " (simulated)"))
}

/// The fewer other clusters have a trait, the more it says about the cause.
fn rarest_first(traits: &[CommonTrait]) -> Vec<&CommonTrait> {
    let mut sorted: Vec<&CommonTrait> = traits.iter().collect();
    sorted.sort_by_key(|common| common.fleet_count);
    sorted
}

/// Such as `seed eu-1 (40 of 42)`, if 40 of that seed's 42 clusters have the problem.
fn in_common(traits: &[&CommonTrait], count: i32) -> String {
    let texts: Vec<String> =
        traits.iter().map(|it| format!("{} {} ({count} of {})", it.name, it.value, it.fleet_count)).collect();
    texts.join(", ")
}

/// How many clusters have the problem beside the `shown` ones.
fn count_beyond(problem: &Problem, shown: usize) -> usize {
    usize::try_from(problem.count).unwrap_or_default().saturating_sub(shown)
}
