//! Turns a list into a stream of its changes.
//!
//! A watch remembers only a fingerprint of each row that it has sent. It learns which keys may have
//! changed, lists just those, and sends what differs. So changes fold while the reader is busy.

mod sent_rows;

use std::{
    any::Any,
    collections::{BTreeSet, HashSet},
    convert::Infallible,
    sync::Arc,
    time::Duration,
};

use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use tokio::{
    sync::{broadcast::Receiver, mpsc},
    time::{Instant, MissedTickBehavior, interval, sleep, timeout},
};
use tonic::Status;

pub use self::sent_rows::Ledger;
use self::sent_rows::{RowId, SentRows};
use super::{access::Caller, convert, proto};
use crate::{
    error::Result,
    operations::{
        Context,
        fleet::feeds::{Changed, Feed},
        lists::{List, Page, PageRequest, Query, Source, Visibility},
    },
    resources::{Key, Unreadable},
    rules::fleet::filter::is_wanted,
    tasks::Tasks,
};

/// Small messages keep the memory low when many readers start at once.
const ROWS_PER_MESSAGE: i32 = 100;
const BYTES_PER_MESSAGE: usize = 256 * 1024;
/// A reader costs at most this many messages, beside what its connection buffers.
const BUFFERED_MESSAGES: usize = 1;
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(12);
/// The least time between two messages, so that a burst is sent as one.
const PAUSE: Duration = Duration::from_millis(20);

/// The messages of a watch, and at last the status that ends it.
pub type Stream<T> = BoxStream<'static, Result<T, Status>>;

/// A row of a list that can be watched.
pub trait WatchableRow: Message + Sized + 'static {
    /// The response that carries such rows.
    type Message: Send + 'static;
    /// Whether an object can have a row on each seed.
    const IS_PER_SEED: bool = false;
    /// Whether its rows also change in ways that the feed does not announce.
    const IS_POLLED: bool = false;

    /// The feed that announces which objects have changed.
    fn feed(context: &Context) -> &Feed;
    /// One page of the list.
    fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Self>>;
    /// The clusters that the list draws on.
    fn sources(context: &Context, query: &Query) -> Vec<Source>;
    /// The row's namespace, name and, if it counts, seed.
    fn key(&self) -> [&str; 3];
    /// Makes one message of the watch.
    fn message(rows: Vec<Self>, progress: proto::WatchProgress) -> Self::Message;
}

/// One page of the list. Users choose their labels, so rows can be large. The page then has fewer, and a token for the
/// rest.
pub fn list_within<Row: WatchableRow>(
    context: &Context,
    query: &Query,
    page: &PageRequest,
    max_bytes: usize,
) -> Result<List<Row>> {
    let mut list = Row::list(context, query, page)?;
    while list.page.items.len() > 1 && list.page.items.iter().map(Row::encoded_len).sum::<usize>() > max_bytes {
        list = Row::list(context, query, &page.at_most(list.page.items.len() / 2))?;
    }
    Ok(list)
}

/// Starts a watch, which runs until its reader goes or the server stops. Fails at once where the list would.
pub fn start<Row: WatchableRow>(
    context: &Arc<Context>,
    tasks: &Tasks,
    ledger: &Arc<Ledger>,
    caller: Caller,
    query: Query,
) -> Result<Stream<Row::Message>> {
    let changes = Row::feed(context).subscribe();
    Row::list(context, &query.only(BTreeSet::new()), &PageRequest::parse(0, "")?)?;
    let list = WatchedList {
        changed_rows: changed_rows::<Row>,
        sources: Row::sources,
        is_per_seed: Row::IS_PER_SEED,
        is_polled: Row::IS_POLLED,
    };
    let updates = spawn(list, Arc::clone(context), tasks, SentRows::new(ledger), caller, query, changes);
    let message = |Update { rows, progress }| {
        // The rows come from `changed_rows::<Row>`, so they are of this type.
        let rows = rows.and_then(|rows| rows.downcast().ok()).map_or_else(Vec::new, |rows| *rows);
        Row::message(rows, progress)
    };
    Ok(updates.map_ok(message).boxed())
}

/// A list with the type of its rows erased, so that the watch is compiled once for all lists.
struct WatchedList {
    changed_rows: fn(&Context, &Query, &PageRequest, &mut SentRows) -> Result<ChangedPage>,
    sources: fn(&Context, &Query) -> Vec<Source>,
    is_per_seed: bool,
    is_polled: bool,
}

/// A `Vec` of rows that is not empty.
type Rows = Box<dyn Any + Send>;

/// One message of a watch.
struct Update {
    rows: Option<Rows>,
    progress: proto::WatchProgress,
}

/// One page of a list, compared with what the reader has.
struct ChangedPage {
    /// The rows that the reader does not have in this form.
    rows: Option<Rows>,
    /// The ids of all rows on the page.
    ids: Vec<RowId>,
    next_token: Option<String>,
    unreadable: Vec<Arc<Unreadable>>,
}

/// Lists one page, and records its rows as sent.
fn changed_rows<Row: WatchableRow>(
    context: &Context,
    query: &Query,
    page: &PageRequest,
    sent: &mut SentRows,
) -> Result<ChangedPage> {
    let List { page: Page { mut items, next_token, .. }, unreadable } =
        list_within::<Row>(context, query, page, BYTES_PER_MESSAGE)?;
    let mut ids = Vec::with_capacity(items.len());
    items.retain(|row| {
        let id = sent.id(row.key());
        ids.push(id);
        sent.record(id, &row.encode_to_vec())
    });
    let rows = if items.is_empty() { None } else { Some(Box::new(items) as Rows) };
    Ok(ChangedPage { rows, ids, next_token, unreadable })
}

/// Runs the watch in a task of its own, so that it notices a reader who has stopped reading.
fn spawn(
    list: WatchedList,
    context: Arc<Context>,
    tasks: &Tasks,
    sent: SentRows,
    caller: Caller,
    query: Query,
    changes: Receiver<Changed>,
) -> Stream<Update> {
    let (reader, mut updates) = mpsc::channel(BUFFERED_MESSAGES);
    let mut watch = Watch {
        list,
        context,
        caller,
        query,
        granted: None,
        reader: reader.clone(),
        sent,
        sources: Vec::new(),
        last_sent: Instant::now(),
    };
    let stopping = tasks.shutting_down();
    let task = tokio::spawn(async move {
        let end = tokio::select! {
            Err(status) = watch.run(changes) => status,
            () = stopping => Status::unavailable("the server is shutting down; watch again"),
            () = reader.closed() => Status::cancelled("the reader has gone"),
        };
        tracing::debug!(cause = end.message(), "a watch has ended");
        end
    });
    let end = async { Err(task.await.unwrap_or_else(|_| Status::internal("the watch has failed"))) };
    stream::poll_fn(move |waker| updates.poll_recv(waker)).map(Ok).chain(stream::once(end)).boxed()
}

struct Watch {
    list: WatchedList,
    context: Arc<Context>,
    caller: Caller,
    query: Query,
    /// What the caller may see by now, if that is more than the query shows yet.
    granted: Option<Visibility>,
    reader: mpsc::Sender<Update>,
    sent: SentRows,
    /// The sources as the reader knows them.
    sources: Vec<Source>,
    last_sent: Instant,
}

impl Watch {
    async fn run(&mut self, mut changes: Receiver<Changed>) -> Result<Infallible, Status> {
        self.compare_all(true).await?;
        let mut checks = interval(CHECK_INTERVAL);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let received = tokio::select! {
                biased;
                _ = checks.tick() => {
                    self.check().await?;
                    continue;
                }
                received = changes.recv() => received,
            };
            // It fails if this watch has fallen behind, and then any row may have changed.
            let first = received.unwrap_or(Changed::AllRows);

            if let Some(keys) = changed_keys(first, &mut changes) {
                self.compare(keys).await?;
            } else {
                changes = changes.resubscribe();
                self.compare_all(false).await?;
            }
            if changes.is_empty() {
                sleep(PAUSE).await;
            }
        }
    }

    /// Looks for what no feed announces, and sends a heartbeat if it is time.
    async fn check(&mut self) -> Result<(), Status> {
        self.confirm_rights().await?;
        let sees_more = self.granted.is_some();
        if let Some(wider) = self.granted.take() {
            self.query.visibility = wider;
        }
        if sees_more || self.list.is_polled || (self.list.sources)(&self.context, &self.query) != self.sources {
            self.compare_all(false).await?;
        }
        if self.last_sent.elapsed() >= HEARTBEAT_INTERVAL {
            self.send(None, proto::WatchProgress { synced: true, ..Default::default() }).await?;
        }
        Ok(())
    }

    async fn confirm_rights(&mut self) -> Result<(), Status> {
        if let Some(visibility) = self.caller.still_sees(&self.query.visibility).await? {
            self.granted = (visibility != self.query.visibility).then_some(visibility);
        }
        Ok(())
    }

    /// Sends what has changed about these objects.
    async fn compare(&mut self, mut keys: BTreeSet<Arc<Key>>) -> Result<(), Status> {
        keys.retain(|key| is_wanted(&self.query.filter.namespace, &key.namespace));
        if keys.is_empty() {
            return Ok(());
        }
        let query = self.query.only(keys.clone());
        let request = PageRequest::parse(2 * ROWS_PER_MESSAGE, "")?;
        let page = (self.list.changed_rows)(&self.context, &query, &request, &mut self.sent)?;
        if page.next_token.is_some() {
            // Without the further pages a row could be taken for removed, so the whole list is compared. This page is
            // not sent, so none of its rows may count as known.
            self.sent.invalidate(&page.ids);
            return self.compare_all(false).await;
        }
        let removed = self.remove_absent(&keys, &page.ids);
        if page.rows.is_some() || !removed.is_empty() || !page.unreadable.is_empty() {
            let unreadable = convert::unreadable(&page.unreadable);
            let progress = proto::WatchProgress { synced: true, removed, unreadable, ..Default::default() };
            self.send(page.rows, progress).await?;
        }
        Ok(())
    }

    /// Forgets and returns the rows of these objects that the reader has and that are no longer `present`.
    fn remove_absent(&mut self, keys: &BTreeSet<Arc<Key>>, present: &[RowId]) -> Vec<proto::RowKey> {
        let present: HashSet<RowId> = present.iter().copied().collect();
        let seeds = if self.list.is_per_seed {
            self.context.landscape.seeds().keys().cloned().collect()
        } else {
            vec![String::new()]
        };
        let mut removed = Vec::new();
        for key in keys {
            for seed in &seeds {
                let id = self.sent.id([&key.namespace, &key.name, seed]);
                if !present.contains(&id) && self.sent.remove(id) {
                    let Key { namespace, name } = Key::clone(key);
                    removed.push(proto::RowKey { namespace, name, seed: seed.clone() });
                }
            }
        }
        removed
    }

    /// Sends what has changed in the whole list. With `reset`, the first message tells the reader to forget all rows.
    async fn compare_all(&mut self, mut reset: bool) -> Result<(), Status> {
        let sources = (self.list.sources)(&self.context, &self.query);
        let mut must_sync = sources != self.sources;
        self.sources = sources;
        let mut unreadable = Vec::new();
        loop {
            let mut present = 0;
            let mut next_token = Some(String::new());
            while let Some(token) = next_token {
                let request = PageRequest::parse(ROWS_PER_MESSAGE, &token)?.without_total();
                let page = (self.list.changed_rows)(&self.context, &self.query, &request, &mut self.sent)?;
                unreadable = page.unreadable;
                next_token = page.next_token;
                present += page.ids.len();
                if reset || page.rows.is_some() {
                    self.send(page.rows, proto::WatchProgress { reset, ..Default::default() }).await?;
                    reset = false;
                    must_sync = true;
                }
                tokio::task::yield_now().await;
            }
            if present == self.sent.count() {
                break;
            }
            // Rows that have gone unnoticed are known only by their hash, so the reader must start over.
            self.sent.clear();
            reset = true;
        }
        if must_sync {
            let sources = convert::sources(self.sources.clone());
            let unreadable = convert::unreadable(&unreadable);
            self.send(None, proto::WatchProgress { synced: true, sources, unreadable, ..Default::default() }).await?;
        }
        Ok(())
    }

    async fn send(&mut self, rows: Option<Rows>, progress: proto::WatchProgress) -> Result<(), Status> {
        // A reader must not keep a right that it has lost by taking its first rows slowly.
        self.confirm_rights().await?;
        let deadline = self.context.settings.limits.slow_client_timeout.0;
        let too_slow = |_| {
            Status::resource_exhausted(format!(
                "the reader has taken nothing for {deadline:?}; read faster or filter, and watch again"
            ))
        };
        // If the reader has gone, the watch ends by itself.
        drop(timeout(deadline, self.reader.send(Update { rows, progress })).await.map_err(too_slow)?);
        self.last_sent = Instant::now();
        Ok(())
    }
}

/// The `first` changed object and those that wait behind it. Returns `None` if any may have changed, as after a
/// change that was missed.
fn changed_keys(first: Changed, changes: &mut Receiver<Changed>) -> Option<BTreeSet<Arc<Key>>> {
    let mut keys = BTreeSet::new();
    let waiting = (1..ROWS_PER_MESSAGE).take(changes.len()).map(|_| changes.try_recv().unwrap_or(Changed::AllRows));
    for change in std::iter::once(first).chain(waiting) {
        match change {
            Changed::Row(key) => keys.insert(key),
            Changed::AllRows => return None,
        };
    }
    Some(keys)
}
