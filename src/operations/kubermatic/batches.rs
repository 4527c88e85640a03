//! Lets callers who patch one Cluster at the same time share a write.
//!
//! Of all writes that start from one version of an object, only one succeeds. Hundreds of callers would therefore
//! spend their time on each other's conflicts. Here they take turns, and each turn writes for all that are waiting.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot::{self, error::TryRecvError};

use super::status::{Patched, StatusEditor};
use crate::{
    error::Result,
    resources::{
        Key,
        kubermatic::{Cluster, Conditions},
    },
    rules::kubermatic::status_edit::StatusEdit,
};

/// The edits that wait for a write, by seed and Cluster.
#[derive(Debug, Default)]
pub struct Batches {
    lines: Mutex<HashMap<(String, Key), Weak<Line>>>,
}

/// The callers of one Cluster.
#[derive(Debug, Default)]
struct Line {
    turn: tokio::sync::Mutex<()>,
    waiting: Mutex<Vec<Waiting>>,
}

#[derive(Debug)]
struct Waiting {
    edit: StatusEdit,
    /// The stamp for its conditions.
    version: String,
    answer: oneshot::Sender<Result<Patched<Arc<Cluster>>>>,
}

impl Batches {
    /// Applies a caller's edit, perhaps in one write with those of other callers.
    pub async fn apply(
        &self,
        status: StatusEditor<'_>,
        seed: &str,
        key: &Key,
        edit: &StatusEdit,
    ) -> Result<Patched<Arc<Cluster>>> {
        // A dry run must neither join a real write, nor answer for one.
        if status.client.withholds_writes() {
            return Ok(status.apply(key, edit).await?.shared());
        }
        let line = self.line(seed, key);
        let (answer, mut answered) = oneshot::channel();
        line.waiting.lock().push(Waiting { edit: edit.clone(), version: status.version.to_owned(), answer });
        let _turn = line.turn.lock().await;
        loop {
            match answered.try_recv() {
                Ok(result) => return result,
                Err(TryRecvError::Empty) => line.write_next(status, key).await,
                // The caller who was writing for this one was cancelled. Applying an edit twice does no harm.
                Err(TryRecvError::Closed) => return Ok(status.apply(key, edit).await?.shared()),
            }
        }
    }

    fn line(&self, seed: &str, key: &Key) -> Arc<Line> {
        let mut lines = self.lines.lock();
        lines.retain(|_, line| line.strong_count() > 0);
        let known = lines.entry((seed.to_owned(), key.clone())).or_default();
        let line = known.upgrade().unwrap_or_default();
        *known = Arc::downgrade(&line);
        line
    }
}

impl Line {
    /// Writes the edit that has waited longest together with those that fit it, and answers their callers.
    async fn write_next(&self, status: StatusEditor<'_>, key: &Key) {
        let Some((combined, version, batch)) = self.take_batch() else { return };
        let status = StatusEditor { version: &version, ..status };
        let before = Mutex::new(Conditions::new());
        let remember = |live: &Cluster| live.status.conditions.clone_into(&mut before.lock());
        let written = status.apply_after(key, &combined, &remember).await.map(Patched::shared);
        let before = before.into_inner();
        for Waiting { edit, answer, .. } in batch {
            let had_effect = !edit.merge_patch(&before, &version, Timestamp::now()).is_empty();
            let own = written.clone().map(|all| Patched { changed: all.changed && had_effect, ..all });
            // Its caller may have gone.
            drop(answer.send(own));
        }
    }

    /// The edit for the next write, its stamp, and the callers whom it serves.
    fn take_batch(&self) -> Option<(StatusEdit, String, Vec<Waiting>)> {
        let mut waiting = self.waiting.lock();
        let first = (!waiting.is_empty()).then(|| waiting.remove(0))?;
        let (mut combined, version) = (first.edit.clone(), first.version.clone());
        let mut batch = vec![first];
        batch.extend(waiting.extract_if(.., |next| next.version == version && combined.absorb(&next.edit)));
        Some((combined, version, batch))
    }
}
