//! Lists or watches each kind.

use anyhow::Result;

use super::{
    args::{Args, Filters, Kind},
    columns::TableRow,
    printer::{Printer, Selection},
};
use crate::{
    api::proto,
    cli::client::{
        exit::CommandError,
        grpc::Client,
        output::{show_hints, warn_of_gaps},
    },
};

/// Lists or watches one kind.
pub async fn run(Args { kind, name, scope, filters, watch, output, connection }: Args) -> Result<()> {
    let client = &connection.connect().await?;
    let namespace = match kind {
        Kind::Shoots | Kind::WorkerStates => scope.resolve(client),
        // Shadow writes are mostly on seeds, where the kubeconfig's namespace means nothing.
        Kind::ShadowWrites => scope.namespace,
        // As in kubectl, a kind without namespaces ignores the flag.
        Kind::Clusters | Kind::Seeds | Kind::Controllers => None,
    };
    let selection = Selection { namespace, name, output };
    match (kind, watch) {
        (Kind::Shoots, false) => list_shoots(client, filters, selection).await,
        (Kind::Shoots, true) => watch_shoots(client, filters, selection).await,
        (Kind::Clusters, false) => list_clusters(client, filters, selection).await,
        (Kind::Clusters, true) => watch_clusters(client, filters, selection).await,
        (Kind::Seeds, false) => list_seeds(client, filters, selection).await,
        (Kind::Seeds, true) => watch_seeds(client, filters, selection).await,
        (Kind::WorkerStates, false) => list_worker_states(client, filters, selection).await,
        (Kind::WorkerStates, true) => watch_worker_states(client, filters, selection).await,
        (Kind::Controllers, false) => list_controllers(client, filters, selection).await,
        (Kind::Controllers, true) => Err(cannot_be_watched(proto::Controller::PLURAL)),
        (Kind::ShadowWrites, false) => list_shadow_writes(client, filters, selection).await,
        (Kind::ShadowWrites, true) => Err(cannot_be_watched(proto::ShadowWrite::PLURAL)),
    }
}

/// Makes a request from the flags that every kind of cluster has, and from the further fields that are given.
macro_rules! request {
    ($request:ident, $filters:ident, { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut request = proto::$request::default();
        request.label_selector = take(&mut $filters.selector);
        request.provider = take(&mut $filters.provider);
        request.version = take(&mut $filters.kubernetes_version);
        request.health = take(&mut $filters.health);
        request.text = take(&mut $filters.search);
        $(request.$field = $value;)*
        request
    }};
}

async fn list_shoots(client: &Client, mut filters: Filters, selection: Selection) -> Result<()> {
    if let Selection { namespace: Some(namespace), name: Some(name), .. } = &selection {
        let shoot = client.call(&proto::GetShootRequest { namespace: namespace.clone(), name: name.clone() }).await?;
        return Printer::new(selection).print_rows(&[&shoot]);
    }
    let request = request!(ListShootsRequest, filters, {
        attention: take(&mut filters.attention),
        pool_version: take(&mut filters.pool_version),
        namespace: selection.namespace.clone().unwrap_or_default(),
        seed: take(&mut filters.seed),
        hibernated: filters.hibernated.take(),
        order_by: take(&mut filters.sort_by),
    });
    filters.refuse_leftovers(proto::Shoot::PLURAL)?;
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    show_hints(&list.hints);
    Printer::new(selection).print_list(&list, &list.shoots)
}

async fn watch_shoots(client: &Client, mut filters: Filters, selection: Selection) -> Result<()> {
    let request = request!(WatchShootsRequest, filters, {
        attention: take(&mut filters.attention),
        pool_version: take(&mut filters.pool_version),
        namespace: selection.namespace.clone().unwrap_or_default(),
        name: selection.name.clone().unwrap_or_default(),
        seed: take(&mut filters.seed),
        hibernated: filters.hibernated.take(),
    });
    filters.refuse_leftovers(&watch_of(proto::Shoot::PLURAL))?;
    let mut messages = client.watch(&request).await?;
    let mut printer = Printer::new(selection);
    while let Some(message) = messages.next().await? {
        printer.print_change(&message, &message.shoots, message.progress.as_ref())?;
    }
    Ok(())
}

async fn list_clusters(client: &Client, mut filters: Filters, selection: Selection) -> Result<()> {
    let request = request!(ListClustersRequest, filters, {
        attention: take(&mut filters.attention),
        seed: take(&mut filters.seed),
        order_by: take(&mut filters.sort_by),
    });
    filters.refuse_leftovers(proto::Cluster::PLURAL)?;
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    Printer::new(selection).print_list(&list, &list.clusters)
}

async fn watch_clusters(client: &Client, mut filters: Filters, selection: Selection) -> Result<()> {
    let request = request!(WatchClustersRequest, filters, {
        attention: take(&mut filters.attention),
        name: selection.name.clone().unwrap_or_default(),
        seed: take(&mut filters.seed),
    });
    filters.refuse_leftovers(&watch_of(proto::Cluster::PLURAL))?;
    let mut messages = client.watch(&request).await?;
    let mut printer = Printer::new(selection);
    while let Some(message) = messages.next().await? {
        printer.print_change(&message, &message.clusters, message.progress.as_ref())?;
    }
    Ok(())
}

async fn list_seeds(client: &Client, mut filters: Filters, selection: Selection) -> Result<()> {
    let request = request!(ListSeedsRequest, filters, {
        attention: take(&mut filters.attention),
        order_by: take(&mut filters.sort_by),
    });
    filters.refuse_leftovers(proto::Seed::PLURAL)?;
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    Printer::new(selection).print_list(&list, &list.seeds)
}

async fn watch_seeds(client: &Client, mut filters: Filters, selection: Selection) -> Result<()> {
    let request = request!(WatchSeedsRequest, filters, {
        attention: take(&mut filters.attention),
        name: selection.name.clone().unwrap_or_default(),
    });
    filters.refuse_leftovers(&watch_of(proto::Seed::PLURAL))?;
    let mut messages = client.watch(&request).await?;
    let mut printer = Printer::new(selection);
    while let Some(message) = messages.next().await? {
        printer.print_change(&message, &message.seeds, message.progress.as_ref())?;
    }
    Ok(())
}

async fn list_worker_states(client: &Client, mut filters: Filters, selection: Selection) -> Result<()> {
    let request = request!(ListWorkerStatesRequest, filters, {
        namespace: selection.namespace.clone().unwrap_or_default(),
        seed: take(&mut filters.seed),
        hibernated: filters.hibernated.take(),
        order_by: take(&mut filters.sort_by),
    });
    filters.refuse_leftovers(proto::WorkerState::PLURAL)?;
    let list = client.list(request).await?;
    warn_of_gaps(&list.sources, &list.unreadable);
    Printer::new(selection).print_list(&list, &list.worker_states)
}

async fn watch_worker_states(client: &Client, mut filters: Filters, selection: Selection) -> Result<()> {
    let request = request!(WatchWorkerStatesRequest, filters, {
        namespace: selection.namespace.clone().unwrap_or_default(),
        shoot: selection.name.clone().unwrap_or_default(),
        seed: take(&mut filters.seed),
        hibernated: filters.hibernated.take(),
    });
    filters.refuse_leftovers(&watch_of(proto::WorkerState::PLURAL))?;
    let mut messages = client.watch(&request).await?;
    let mut printer = Printer::new(selection);
    while let Some(message) = messages.next().await? {
        printer.print_change(&message, &message.worker_states, message.progress.as_ref())?;
    }
    Ok(())
}

async fn list_controllers(client: &Client, filters: Filters, selection: Selection) -> Result<()> {
    filters.refuse_leftovers(proto::Controller::PLURAL)?;
    let list = client.list(proto::ListControllersRequest::default()).await?;
    Printer::new(selection).print_list(&list, &list.controllers)
}

async fn list_shadow_writes(client: &Client, filters: Filters, selection: Selection) -> Result<()> {
    filters.refuse_leftovers(proto::ShadowWrite::PLURAL)?;
    let namespace = selection.namespace.clone().unwrap_or_default();
    let list = client.list(proto::ListShadowWritesRequest { namespace, ..Default::default() }).await?;
    Printer::new(selection).print_list(&list, &list.writes)
}

/// Moves a flag's value into a request, where empty text stands for "any".
fn take(flag: &mut Option<String>) -> String {
    flag.take().unwrap_or_default()
}

fn watch_of(rows: &str) -> String {
    format!("a watch of {rows}")
}

fn cannot_be_watched(rows: &str) -> anyhow::Error {
    CommandError::usage(format!("{rows} cannot be watched")).into()
}
