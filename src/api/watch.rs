//! Turns a list into a stream of its changes.
//!
//! A watch remembers only a fingerprint of each row that it has sent. It learns which keys may have
//! changed, lists just those, and sends what differs. So changes fold while the reader is busy.

use std::{
    collections::{BTreeSet, HashMap},
    convert::Infallible,
    hash::{BuildHasher, RandomState},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream::BoxStream};
use prost::Message;
use tokio::{
    sync::{broadcast::Receiver, mpsc},
    time::{Instant, MissedTickBehavior, interval, sleep, timeout},
};
use tonic::Status;

use super::{access::Caller, convert, proto};
use crate::{
    error::Result,
    operations::{
        Context,
        fleet::feeds::Feed,
        lists::{List, PageRequest, Query, Source, Visibility},
    },
    resources::Key,
    rules::fleet::filter::is_wanted,
    tasks::Tasks,
};

const ROWS_PER_MESSAGE: i32 = 250;
/// So a reader costs at most this many messages, beside what its connection buffers.
const BUFFERED_MESSAGES: usize = 2;
const CHECK_INTERVAL: Duration = Duration::from_secs(2);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(12);
/// Between two messages, so that a burst is sent as one.
const PAUSE: Duration = Duration::from_millis(20);

pub type Stream<T> = BoxStream<'static, Result<T, Status>>;

/// A row of a list that can be watched.
pub trait Watched: Message + Sized + 'static {
    type Message: Send + 'static;
    /// Whether an object can have a row on each seed.
    const IS_PER_SEED: bool = false;
    /// Whether its rows also change in ways that the feed does not announce.
    const IS_POLLED: bool = false;

    fn feed(context: &Context) -> &Feed;
    fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<Self>>;
    fn sources(context: &Context, query: &Query) -> Vec<Source>;
    /// Its namespace, name and, if it counts, seed.
    fn key(&self) -> [&str; 3];
    fn message(rows: Vec<Self>, progress: proto::WatchProgress) -> Self::Message;
}

/// Fails at once where the list would.
pub fn watch<Row: Watched>(
    context: &Arc<Context>,
    tasks: &Tasks,
    caller: Caller,
    query: Query,
) -> Result<Stream<Row::Message>> {
    let changes = Row::feed(context).subscribe();
    Row::list(context, &query.only(BTreeSet::new()), &PageRequest::parse(0, "")?)?;
    let (reader, mut messages) = mpsc::channel(BUFFERED_MESSAGES);
    let mut watch = Watch::<Row> {
        context: Arc::clone(context),
        granted: None,
        sources: Vec::new(),
        shown: HashMap::new(),
        hasher: RandomState::new(),
        last_sent: Instant::now(),
        caller,
        query,
        reader,
    };
    let stopping = tasks.shutting_down();
    let ended = tokio::spawn(async move {
        let reader = watch.reader.clone();
        let end = tokio::select! {
            Err(status) = watch.run(changes) => status,
            () = stopping => Status::unavailable("the server is shutting down; watch again"),
            () = reader.closed() => Status::cancelled("the reader has gone"),
        };
        tracing::debug!(cause = end.message(), "a watch has ended");
        end
    });
    let last_word = async { Err(ended.await.unwrap_or_else(|_| Status::internal("the watch has failed"))) };
    Ok(futures::stream::poll_fn(move |task| messages.poll_recv(task))
        .map(Ok)
        .chain(futures::stream::once(last_word))
        .boxed())
}

struct Watch<Row: Watched> {
    context: Arc<Context>,
    caller: Caller,
    query: Query,
    /// More than the query shows yet.
    granted: Option<Visibility>,
    reader: mpsc::Sender<Row::Message>,
    /// The hash of each row by the hash of its key.
    shown: HashMap<u64, u64>,
    hasher: RandomState,
    sources: Vec<Source>,
    last_sent: Instant,
}

impl<Row: Watched> Watch<Row> {
    async fn run(&mut self, mut changes: Receiver<Option<Arc<Key>>>) -> Result<Infallible, Status> {
        self.compare_all(true).await?;
        let mut checks = interval(CHECK_INTERVAL);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let first = tokio::select! {
                biased;
                _ = checks.tick() => {
                    self.check().await?;
                    continue;
                }
                change = changes.recv() => change.ok(),
            };
            let waiting = (1..ROWS_PER_MESSAGE).take(changes.len()).map(|_| changes.try_recv().ok());
            // A change that was missed counts as one of every row.
            let keys: Option<BTreeSet<Arc<Key>>> = [first].into_iter().chain(waiting).map(Option::flatten).collect();
            if let Some(keys) = keys {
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

    async fn check(&mut self) -> Result<(), Status> {
        self.confirm_rights().await?;
        let has_grown = self.granted.take().map(|wider| self.query.visibility = wider).is_some();
        if has_grown || Row::IS_POLLED || Row::sources(&self.context, &self.query) != self.sources {
            self.compare_all(false).await?;
        }
        if self.last_sent.elapsed() >= HEARTBEAT_INTERVAL {
            self.send(Vec::new(), proto::WatchProgress { synced: true, ..Default::default() }).await?;
        }
        Ok(())
    }

    async fn confirm_rights(&mut self) -> Result<(), Status> {
        if let Some(visibility) = self.caller.still_sees(&self.query.visibility).await? {
            self.granted = (visibility != self.query.visibility).then_some(visibility);
        }
        Ok(())
    }

    async fn compare(&mut self, mut keys: BTreeSet<Arc<Key>>) -> Result<(), Status> {
        keys.retain(|key| is_wanted(&self.query.filter.namespace, &key.namespace));
        if keys.is_empty() {
            return Ok(());
        }
        let List { page, unreadable } =
            Row::list(&self.context, &self.query.only(keys.clone()), &PageRequest::parse(2 * ROWS_PER_MESSAGE, "")?)?;
        if page.next_token.is_some() {
            return self.compare_all(false).await;
        }
        let present: BTreeSet<u64> = page.items.iter().map(|row| self.hasher.hash_one(row.key())).collect();
        let seeds = if Row::IS_PER_SEED {
            self.context.landscape.seeds().keys().cloned().collect()
        } else {
            vec![String::new()]
        };
        let mut removed = Vec::new();
        for (key, seed) in keys.iter().flat_map(|key| seeds.iter().map(move |seed| (key, seed))) {
            let id = self.hasher.hash_one([key.namespace.as_str(), &key.name, seed]);
            if !present.contains(&id) && self.shown.remove(&id).is_some() {
                removed.push(proto::RowKey {
                    namespace: key.namespace.clone(),
                    name: key.name.clone(),
                    seed: seed.clone(),
                });
            }
        }
        let rows = self.news(page.items);
        if !rows.is_empty() || !removed.is_empty() || !unreadable.is_empty() {
            let unreadable = convert::unreadable(&unreadable);
            self.send(rows, proto::WatchProgress { synced: true, removed, unreadable, ..Default::default() }).await?;
        }
        Ok(())
    }

    /// Rows that have gone unnoticed are known only by their hash, so then the reader must start over.
    async fn compare_all(&mut self, mut reset: bool) -> Result<(), Status> {
        let sources = Row::sources(&self.context, &self.query);
        let mut must_sync = std::mem::replace(&mut self.sources, sources) != self.sources;
        let mut unreadable = Vec::new();
        loop {
            let (mut token, mut present) = (Some(String::new()), BTreeSet::new());
            while let Some(current) = token {
                let List { page, unreadable: found } =
                    Row::list(&self.context, &self.query, &PageRequest::parse(ROWS_PER_MESSAGE, &current)?)?;
                unreadable = found;
                present.extend(page.items.iter().map(|row| self.hasher.hash_one(row.key())));
                let rows = self.news(page.items);
                if reset || !rows.is_empty() {
                    self.send(rows, proto::WatchProgress { reset: std::mem::take(&mut reset), ..Default::default() })
                        .await?;
                    must_sync = true;
                }
                token = page.next_token;
                tokio::task::yield_now().await;
            }
            if present.len() == self.shown.len() {
                break;
            }
            self.shown.clear();
            reset = true;
        }
        if must_sync {
            let sources = convert::sources(self.sources.clone());
            self.send(
                Vec::new(),
                proto::WatchProgress {
                    synced: true,
                    sources,
                    unreadable: convert::unreadable(&unreadable),
                    ..Default::default()
                },
            )
            .await?;
        }
        Ok(())
    }

    /// The rows that the reader does not have in this form.
    fn news(&mut self, mut rows: Vec<Row>) -> Vec<Row> {
        rows.retain(|row| {
            let fingerprint = self.hasher.hash_one(row.encode_to_vec());
            self.shown.insert(self.hasher.hash_one(row.key()), fingerprint) != Some(fingerprint)
        });
        rows
    }

    async fn send(&mut self, rows: Vec<Row>, progress: proto::WatchProgress) -> Result<(), Status> {
        // A reader must not keep a right that it has lost by taking its first rows slowly.
        self.confirm_rights().await?;
        let deadline = self.context.settings.limits.slow_client_timeout.0;
        let too_slow = |_| {
            Status::resource_exhausted(format!(
                "the reader has taken nothing for {deadline:?}; read faster or filter, and watch again"
            ))
        };
        // If the reader has gone, the watch ends by itself.
        drop(timeout(deadline, self.reader.send(Row::message(rows, progress))).await.map_err(too_slow)?);
        self.last_sent = Instant::now();
        Ok(())
    }
}
