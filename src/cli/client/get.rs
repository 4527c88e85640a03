//! `espalier get`.

use std::collections::BTreeSet;

use anyhow::Result;
use futures::TryStreamExt;
use serde_json::{Value, json};
use tonic::Code;

use super::{
    Client,
    columns::{Column, Kind, Listing, NAMESPACE},
    connection::Options,
    exit::Failure,
    output::{Output, Table, text, warn_of_gaps},
};
use crate::resources::json;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What to list
    kind: Kind,
    /// Only the one of this name
    name: Option<String>,
    #[command(flatten)]
    scope: Scope,
    /// Labels, as for kubectl
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<String>,
    /// Only this seed
    #[arg(long)]
    seed: Option<String>,
    /// Only this provider
    #[arg(long)]
    provider: Option<String>,
    /// Only this Kubernetes version, such as 1.34 or 1.34.3
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<String>,
    /// Any of healthy, progressing, unknown and unhealthy
    #[arg(long, value_name = "A,B")]
    health: Option<String>,
    /// Only those that are asleep, or with =false those that are not
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    hibernated: Option<bool>,
    /// Words that must occur in the name, namespace, seed, provider, version or state
    #[arg(long, value_name = "WORDS")]
    search: Option<String>,
    /// name, namespace, seed, provider, version, health, state or createTime; add " desc" to reverse
    #[arg(long, value_name = "FIELD")]
    sort_by: Option<String>,
    /// After the list, print each change
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Options,
}

#[derive(Clone, Debug, clap::Args)]
pub struct Scope {
    /// Only this namespace [default: the kubeconfig's, or else all that you may see]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Every namespace that you may see
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,
}

impl Scope {
    pub fn namespace(self, client: &Client) -> Option<String> {
        self.namespace.or(client.namespace.clone()).filter(|_| !self.all_namespaces)
    }
}

pub async fn run(args: Args) -> Result<()> {
    let (client, listing) = (Client::connect(args.connection).await?, args.kind.listing());
    let namespace = match args.kind {
        Kind::Shoots | Kind::WorkerStates => args.scope.namespace(&client),
        Kind::ShadowWrites => args.scope.namespace,
        // As in kubectl, a kind without namespaces ignores the flag.
        _ => None,
    };
    let rpc = format!("{}{}s", if args.watch { "Watch" } else { "List" }, listing.name);
    let input =
        client.operation(&rpc).map_err(|_| Failure::usage(format!("{} cannot be watched", listing.rows)))?.rpc.input();
    let mut request = json!({"namespace": namespace});
    for (flag, field, value) in [
        ("--selector", "labelSelector", json!(args.selector)),
        ("--seed", "seed", json!(args.seed)),
        ("--provider", "provider", json!(args.provider)),
        ("--kubernetes-version", "version", json!(args.kubernetes_version)),
        ("--health", "health", json!(args.health)),
        ("--hibernated", "hibernated", json!(args.hibernated)),
        ("--search", "text", json!(args.search)),
        ("--sort-by", "orderBy", json!(args.sort_by)),
    ] {
        if !value.is_null() && input.get_field_by_json_name(field).is_none() {
            let what = if args.watch { "a watch of " } else { "" };
            return Err(Failure::usage(format!("{flag} does not apply to {what}{}", listing.rows)).into());
        }
        json_patch::merge(&mut request, &json!({field: value}));
    }

    let is_shown = |column: &&Column| {
        (!column.is_wide || args.output.is_wide()) && (column.heading != NAMESPACE.heading || namespace.is_none())
    };
    let columns: Vec<Column> = listing.columns.iter().filter(is_shown).copied().collect();
    let mut printer = Printer { table: Table::new(columns.iter().map(|it| it.heading)), columns, output: args.output };
    if args.watch {
        let request = json::merged(request, &json!({listing.name_field: args.name}));
        return watch(&client, &listing, &request, printer).await;
    }
    if let Some(name) = args.name.as_ref().filter(|_| namespace.is_some() && args.kind == Kind::Shoots) {
        let shoot = client.call("GetShoot", &client.shoot(namespace, name)?).await?;
        return printer.print(&shoot, std::slice::from_ref(&shoot));
    }
    let list = client.list(&rpc, &request, listing.rows).await?;
    warn_of_gaps(&list);
    let rows = json::items(&list, &format!("/{}", listing.rows));
    let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
    let Some(name) = args.name else {
        if rows.is_empty() && args.output.is_for_people() {
            eprintln!("No {} found{place}.", listing.rows);
        }
        return printer.print(&list, rows);
    };
    match &rows
        .iter()
        .filter(|row| row.get(listing.name_field).is_some_and(|it| *it == *name))
        .cloned()
        .collect::<Vec<_>>()[..]
    {
        [] => Err(Failure::new(Code::NotFound, format!("found no {} {name}{place}", listing.name)).into()),
        [only] => printer.print(only, std::slice::from_ref(only)),
        several => printer.print(&json!({listing.rows: several}), several),
    }
}

async fn watch(client: &Client, listing: &Listing, request: &Value, mut printer: Printer) -> Result<()> {
    let mut messages = Box::pin(client.stream(&format!("Watch{}s", listing.name), request).await?);
    // After a reset, the rows that do not come again are gone.
    let (mut known, mut unconfirmed) = (BTreeSet::new(), BTreeSet::new());
    let is_per_seed = matches!(listing.name, "Cluster" | "WorkerState");
    let key = |row: &Value, name: &str| {
        [text(row, "/namespace"), text(row, name), if is_per_seed { text(row, "/seed") } else { String::new() }]
    };
    while let Some(message) = messages.try_next().await? {
        warn_of_gaps(message.get("progress").unwrap_or(&message));
        if json::is_true(&message, "/progress/reset") {
            unconfirmed.append(&mut known);
        }
        let mut rows = json::items(&message, &format!("/{}", listing.rows)).to_vec();
        known.extend(rows.iter().map(|row| key(row, &format!("/{}", listing.name_field))));
        let mut gone: BTreeSet<_> =
            json::items(&message, "/progress/removed").iter().map(|it| key(it, "/name")).collect();
        if json::is_true(&message, "/progress/synced") {
            gone.extend(std::mem::take(&mut unconfirmed).into_iter().filter(|key| !known.contains(key)));
        }
        for key @ [namespace, name, seed] in &gone {
            known.remove(key);
            rows.push(json!({"namespace": namespace, listing.name_field: name, "seed": seed, "removed": true}));
        }
        if !rows.is_empty() || !json::items(&message, "/progress/sources").is_empty() {
            printer.print(&message, &rows)?;
        }
    }
    Ok(())
}

struct Printer {
    columns: Vec<Column>,
    table: Table,
    output: Output,
}

impl Printer {
    fn print(&mut self, answer: &Value, rows: &[Value]) -> Result<()> {
        let cells = |row| self.columns.iter().map(|column| column.of(row)).collect();
        self.output.print(answer, || self.table.render(rows.iter().map(cells)))
    }
}
