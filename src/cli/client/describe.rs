//! `espalier describe`.

use std::fmt::{self, Write};

use anyhow::Result;

use super::{
    connection::ConnectionArgs,
    exit::CommandError,
    forecast::{self, Names},
    object::Object,
    output::{Output, warn},
    text::{BOLD, DIM, age, printable, style_of},
};
use crate::api::proto;

/// The arguments of `espalier describe`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// `shoot NAME`, `cluster NAME`, `seed NAME`, `shoot/NAME`, or just the name of a Shoot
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

/// Shows a Shoot, a KKP Cluster or a Seed as a tree, with the root cause first.
pub async fn run(args: Args) -> Result<()> {
    let client = args.connection.connect().await?;
    let object = Object::parse(&args.object.join("/"));
    let (kind, name) = (object.kind.as_str(), object.name.as_str());
    let cluster = proto::DescribeClusterRequest { name: name.into(), seed: args.seed.unwrap_or_default() };
    let seed = proto::DescribeSeedRequest { name: name.into() };
    let shoot = async || {
        let namespace = client.shoot_namespace(args.namespace.clone(), name)?;
        client.call(&proto::DescribeShootRequest { namespace, name: name.into() }).await
    };
    let description = match kind {
        "shoot" => shoot().await?,
        "cluster" => client.call(&cluster).await?,
        "seed" => client.call(&seed).await?,
        "" => match shoot().await {
            Ok(description) => description,
            Err(error) => {
                let other = if client.call(&cluster).await.is_ok() {
                    "cluster"
                } else if client.call(&seed).await.is_ok() {
                    "seed"
                } else {
                    return Err(error);
                };
                warn(&format!("there is a {other} of that name; try `espalier describe {other} {name}`"));
                return Err(error);
            }
        },
        _ => {
            let message = format!("cannot describe a {kind:?}; the kinds are shoot, cluster and seed");
            return Err(CommandError::usage(message).into());
        }
    };

    let mut text = String::new();
    write_description(&mut text, &description, args.output.is_wide())?;
    args.output.print(&description, &text)
}

fn write_description(out: &mut String, description: &proto::Description, is_wide: bool) -> fmt::Result {
    if description.simulated {
        writeln!(out, "{DIM}This cluster is simulated.{DIM:#}\n")?;
    }
    if let Some(cause) = &description.root_cause {
        writeln!(out, "{BOLD}Root cause:{BOLD:#} {}", headline(cause))?;
        if !cause.message.is_empty() {
            writeln!(out, "  {}", printable(&cause.message))?;
        }
    }
    if let Some(proto::Attention { level, cause, since }) = &description.attention {
        let style = style_of(level);
        // Where there is a root cause, it says the same in full.
        let remark =
            if description.root_cause.is_none() && !cause.is_empty() { format!(": {cause}") } else { String::new() };
        writeln!(out, "{BOLD}Attention:{BOLD:#} {style}{level}{style:#}{}{}", duration(*since), printable(&remark))?;
    }
    writeln!(out)?;
    if let Some(tree) = &description.tree {
        write_node(out, tree, "", is_wide)?;
    }
    if !description.next.is_empty() {
        write!(out, "\n{BOLD}Next:{BOLD:#}\n{}", forecast::table(&description.next, Names::Hidden))?;
    }
    Ok(())
}

/// Finishes the current line with the node. Its further lines start with `indent`.
fn write_node(out: &mut String, node: &proto::Node, indent: &str, is_wide: bool) -> fmt::Result {
    writeln!(out, "{}", headline(node))?;
    let is_worth_reading =
        is_wide || node.health != "healthy" || matches!(node.kind.as_str(), "ControlPlane" | "Maintenance");
    if !node.message.is_empty() && is_worth_reading {
        let stem = if node.children.is_empty() { ' ' } else { '│' };
        writeln!(out, "{indent}{stem} {DIM}{}{DIM:#}", printable(&node.message))?;
    }
    for (index, child) in node.children.iter().enumerate() {
        let is_last = index + 1 == node.children.len();
        let (branch, stem) = if is_last { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        write!(out, "{indent}{branch}")?;
        write_node(out, child, &format!("{indent}{stem}"), is_wide)?;
    }
    Ok(())
}

fn headline(proto::Node { kind, name, count, health, summary, codes, since, .. }: &proto::Node) -> String {
    let mark = match health.as_str() {
        "healthy" => '✓',
        "progressing" => '~',
        "unhealthy" => '✗',
        _ => '?',
    };
    let style = style_of(health);
    let title = printable(&if *count == 1 { format!("{kind} {name}") } else { format!("{count} {kind}s") });
    let codes = if codes.is_empty() { String::new() } else { format!(" [{}]", codes.join(", ")) };
    let details = printable(&format!("{summary}{codes}{}", duration(*since)));
    format!("{style}{mark}{style:#} {BOLD}{}{BOLD:#}: {details}", title.trim_end())
}

/// Such as ` (for 12m)`, or nothing if the time is not known.
fn duration(since: Option<prost_types::Timestamp>) -> String {
    if since.is_some() { format!(" (for {})", age(since)) } else { String::new() }
}
