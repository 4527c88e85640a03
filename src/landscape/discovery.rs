//! Lets the caches of one API version share their questions to discovery.
//!
//! A cache asks whether its kind is served before it lists, and again whenever its watch has been silent for a while.
//! Most watches are silent most of the time, so these questions would otherwise be most of Espalier's requests.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::{sync::Mutex, time::Instant};

use crate::{error::Result, resources::Kind};

/// What discovery has said of one kind, and when.
#[derive(Clone, Copy, Debug)]
pub struct Discovered {
    pub is_served: bool,
    /// On the monotonic clock, for deadlines.
    pub at: Instant,
    /// The same moment on the wall clock, for people.
    pub time: Timestamp,
}

struct Answer {
    resources: Result<Vec<String>>,
    at: Instant,
    time: Timestamp,
}

/// The last answer for each API version. Its lock is held while the next one is asked for.
#[derive(Default)]
pub struct SharedDiscovery(parking_lot::Mutex<BTreeMap<String, Arc<Mutex<Option<Answer>>>>>);

impl SharedDiscovery {
    /// Returns an answer that came less than `max_age` ago or is on its way, and otherwise that of `ask`, which gives
    /// the names of the resources of the kind's API version. A failure is shared only with those who waited for it.
    pub async fn look_up(
        &self,
        kind: &Kind,
        max_age: Duration,
        ask: impl Future<Output = Result<Vec<String>>>,
    ) -> Result<Discovered> {
        let asked = Instant::now();
        let place = Arc::clone(self.0.lock().entry(kind.api_version.to_string()).or_default());
        let mut last = place.lock().await;
        let is_usable = |last: &Answer| last.at > asked || (last.resources.is_ok() && asked - last.at < max_age);
        let answer = match &mut *last {
            Some(answer) if is_usable(answer) => answer,
            last => last.insert(Answer { resources: ask.await, at: Instant::now(), time: Timestamp::now() }),
        };
        let is_served = answer.resources.as_ref().map_err(Clone::clone)?.iter().any(|name| *name == kind.plural);
        Ok(Discovered { is_served, at: answer.at, time: answer.time })
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;
    use crate::error::Error;

    const SECOND: Duration = Duration::from_secs(1);

    #[tokio::test(start_paused = true)]
    async fn answers_are_shared_while_they_are_young_and_failures_only_with_those_who_wait() {
        let discovery = SharedDiscovery::default();
        let (questions, is_down) = (Cell::new(0), Cell::new(false));
        let look_up = async |plural: &'static str, max_age: Duration| {
            let ask = async {
                questions.set(questions.get() + 1);
                sleep(SECOND).await;
                if is_down.get() { Err(Error::unavailable("down")) } else { Ok(vec!["pods".to_owned()]) }
            };
            discovery.look_up(&Kind::namespaced("v1", "", plural), max_age, ask).await.map(|it| it.is_served).ok()
        };
        let together = async || join_all(["pods", "plants"].map(|plural| look_up(plural, Duration::ZERO))).await;

        assert_eq!((together().await, questions.get()), (vec![Some(true), Some(false)], 1));
        assert_eq!((look_up("pods", SECOND * 5).await, questions.get()), (Some(true), 1));
        sleep(SECOND * 5).await;
        assert_eq!((look_up("pods", SECOND * 5).await, questions.get()), (Some(true), 2));

        is_down.set(true);
        assert_eq!((together().await, questions.get()), (vec![None, None], 3));
        is_down.set(false);
        assert_eq!((look_up("pods", SECOND * 5).await, questions.get()), (Some(true), 4));
    }
}
