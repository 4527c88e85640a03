//! `espalier describe`.

use std::fmt::{self, Write};

use anyhow::Result;
use serde_json::{Value, json};

use super::{
    Client,
    connection::Options,
    exit::Failure,
    forecast,
    output::{BOLD, DIM, Output, style_of, text},
};
use crate::resources::json;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// `shoot NAME`, `cluster NAME`, `shoot/NAME`, or just the name of a Shoot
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
    connection: Options,
}

pub async fn run(args: Args) -> Result<()> {
    let (object, client) = (args.object.join("/"), Client::connect(args.connection).await?);
    let description = match object.split_once('/').unwrap_or(("shoot", &object)) {
        ("shoot" | "shoots", name) => client.call("DescribeShoot", &client.shoot(args.namespace, name)?).await?,
        ("cluster" | "clusters", name) => {
            client.call("DescribeCluster", &json!({"name": name, "seed": args.seed})).await?
        }
        (kind, _) => {
            return Err(Failure::usage(format!("cannot describe a {kind:?}; the kinds are shoot and cluster")).into());
        }
    };
    let mut shown = String::new();
    render(&description, args.output.is_wide(), &mut shown)?;
    args.output.print(&description, || shown)
}

fn render(description: &Value, is_wide: bool, out: &mut String) -> fmt::Result {
    if json::is_true(description, "/simulated") {
        writeln!(out, "{DIM}This cluster is simulated.{DIM:#}\n")?;
    }
    if let Some(cause) = json::member(description, "/rootCause") {
        writeln!(out, "{BOLD}Root cause:{BOLD:#} {}", headline(cause))?;
        writeln!(out, "{}", format!("  {}\n", text(cause, "/message")).trim_start_matches("  \n"))?;
    }
    if let Some(tree) = description.get("tree") {
        node(tree, ["", ""], is_wide, out)?;
    }
    match json::items(description, "/next") {
        [] => Ok(()),
        next => write!(out, "\n{BOLD}Next:{BOLD:#}\n{}", forecast::table(next, false)),
    }
}

/// `indents` are for its first line and for the others.
fn node(this: &Value, [first, others]: [&str; 2], is_wide: bool, out: &mut String) -> fmt::Result {
    writeln!(out, "{first}{}", headline(this))?;
    let (children, message) = (json::items(this, "/children"), text(this, "/message"));
    let is_worth_reading = is_wide || text(this, "/health") != "healthy" || text(this, "/kind") == "ControlPlane";
    if !message.is_empty() && is_worth_reading {
        writeln!(out, "{others}{} {DIM}{message}{DIM:#}", if children.is_empty() { ' ' } else { '│' })?;
    }
    for (index, child) in children.iter().enumerate() {
        let [branch, stem] = if index + 1 == children.len() { ["└─ ", "   "] } else { ["├─ ", "│  "] };
        node(child, [&format!("{others}{branch}"), &format!("{others}{stem}")], is_wide, out)?;
    }
    Ok(())
}

fn headline(node: &Value) -> String {
    let [kind, name, count, health, summary] =
        ["/kind", "/name", "/count", "/health", "/summary"].map(|field| text(node, field));
    let mark = match health.as_str() {
        "healthy" => '✓',
        "progressing" => '~',
        "unhealthy" => '✗',
        _ => '?',
    };
    let (style, title) =
        (style_of(&health), if count == "1" { format!("{kind} {name}") } else { format!("{count} {kind}s") });
    format!("{style}{mark}{style:#} {BOLD}{}{BOLD:#}: {summary}", title.trim_end())
}
