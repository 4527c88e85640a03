//! Lets callers who patch one Cluster at the same time share a write.
//!
//! Of all writes that start from one version of an object, only one succeeds. Hundreds of callers would therefore
//! spend their time on each other's conflicts. Here they take turns, and each turn writes for all that are waiting.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::{
    sync::oneshot::{self, error::TryRecvError},
    time::Instant,
};

use super::status::{Patched, StatusEditor};
use crate::{
    error::{Error, Result},
    resources::{
        Key,
        kubermatic::{Cluster, Conditions},
    },
    rules::kubermatic::status_edit::StatusEdit,
};

/// An edit that has waited longer for its turn is not written, since newer ones may have reached the Cluster by then.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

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
    deadline: Instant,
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
        let deadline = Instant::now() + LONGEST_WAIT;
        line.waiting.lock().push(Waiting { edit: edit.clone(), version: status.version.to_owned(), deadline, answer });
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
        self.turn_away_overdue(key);
        let Some((combined, version, batch)) = self.take_batch() else { return };
        let status = StatusEditor { version: &version, ..status };
        let before = Mutex::new(Conditions::new());
        let remember = |live: &Cluster| live.status.conditions.clone_into(&mut before.lock());
        let written = status.apply_after(key, &combined, &remember).await.map(Patched::shared);
        if batch.len() > 1 && matches!(written, Err(Error::Refused { .. } | Error::Invalid { .. })) {
            // Only one of the edits may be at fault.
            for Waiting { edit, answer, .. } in batch {
                drop(answer.send(status.apply(key, &edit).await.map(Patched::shared)));
            }
            return;
        }
        let before = before.into_inner();
        for Waiting { edit, answer, .. } in batch {
            let had_effect = !edit.merge_patch(&before, &version, Timestamp::now()).is_empty();
            let own = written.clone().map(|all| Patched { changed: all.changed && had_effect, ..all });
            // Its caller may have gone.
            drop(answer.send(own));
        }
    }

    fn turn_away_overdue(&self, key: &Key) {
        let now = Instant::now();
        for overdue in self.waiting.lock().extract_if(.., |waiting| waiting.deadline < now) {
            let message = format!("cannot patch Cluster {key}: earlier patches still wait for its seed; try again");
            drop(overdue.answer.send(Err(Error::unavailable(message))));
        }
    }

    /// The edit for the next write, its stamp, and the callers whom it serves. No edit overtakes an earlier one.
    fn take_batch(&self) -> Option<(StatusEdit, String, Vec<Waiting>)> {
        let mut waiting = self.waiting.lock();
        let (first, later) = waiting.split_first()?;
        let (mut combined, version) = (first.edit.clone(), first.version.clone());
        let fitting = later.iter().take_while(|next| next.version == version && combined.absorb(&next.edit)).count();
        Some((combined, version, waiting.drain(..=fitting).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::kubermatic::status_edit::ConditionUpdate;

    fn join(line: &Line, types: &[&str]) -> oneshot::Receiver<Result<Patched<Arc<Cluster>>>> {
        let set_conditions = types.iter().map(|r#type| ConditionUpdate::new(r#type, true, "", "")).collect();
        let edit = StatusEdit { set_conditions, ..StatusEdit::default() };
        let (answer, answered) = oneshot::channel();
        let deadline = Instant::now() + LONGEST_WAIT;
        line.waiting.lock().push(Waiting { edit, version: String::new(), deadline, answer });
        answered
    }

    #[tokio::test(start_paused = true)]
    async fn no_edit_is_written_late_or_before_an_earlier_one() {
        let line = Line::default();
        let mut late = join(&line, &["Late"]);
        tokio::time::advance(LONGEST_WAIT * 2).await;
        for types in [&["A"][..], &["B"], &["A", "C"], &["C"]] {
            join(&line, types);
        }
        line.turn_away_overdue(&Key::cluster_scoped("a"));
        assert!(matches!(late.try_recv(), Ok(Err(Error::Unavailable(_)))));
        let sizes: Vec<usize> = std::iter::from_fn(|| line.take_batch()).map(|(.., batch)| batch.len()).collect();
        assert_eq!(sizes, [2, 1, 1]);
    }
}
