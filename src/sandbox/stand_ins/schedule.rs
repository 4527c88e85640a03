//! When each stand-in of one namespace makes its next pass.

use std::time::Duration;

use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

use crate::resources::Kind;

/// A part of the simulated seed that can make a pass by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StandIn {
    /// The extension for one kind.
    Extension(Kind),
    /// etcd-druid and the kubelet, which start and stop programs and report on them.
    Programs,
    /// Asks the programs that are starting whether they are ready.
    Probes,
    /// The sidecar that backs etcd up.
    Snapshots,
    /// The Shoot's gardener-resource-manager.
    Resources,
    /// MCM, and the Nodes of its machines.
    Machines,
}

/// The stand-ins that wait for a pass. Each is in it at most once, so a burst of changes causes one pass.
#[derive(Debug, Default)]
pub struct Schedule {
    entries: Mutex<Vec<(StandIn, Instant)>>,
    changed: Notify,
}

impl Schedule {
    /// Asks for a pass as soon as possible.
    pub fn wake(&self, stand_in: StandIn) {
        self.wake_after(stand_in, Duration::ZERO);
    }

    /// Asks for a pass after `pause`, unless one is due earlier.
    pub fn wake_after(&self, stand_in: StandIn, pause: Duration) {
        let time = Instant::now() + pause;
        let mut entries = self.entries.lock();
        match entries.iter_mut().find(|(waiting, _)| *waiting == stand_in) {
            Some((_, due)) => *due = time.min(*due),
            None => entries.push((stand_in, time)),
        }
        self.changed.notify_one();
    }

    /// Waits until some stand-ins are due, and takes them off the schedule.
    pub async fn next(&self) -> Vec<StandIn> {
        loop {
            let due = self.take_due();
            if !due.is_empty() {
                return due;
            }
            let earliest = self.entries.lock().iter().map(|(_, due)| *due).min();
            tokio::select! {
                () = self.changed.notified() => {}
                Some(()) = OptionFuture::from(earliest.map(sleep_until)) => {}
            }
        }
    }

    /// Whether no pass has been asked for.
    pub fn is_empty(&self) -> bool {
        self.entries.lock().is_empty()
    }

    fn take_due(&self) -> Vec<StandIn> {
        let now = Instant::now();
        self.entries.lock().extract_if(.., |(_, due)| *due <= now).map(|(stand_in, _)| stand_in).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn each_stand_in_is_due_once_at_the_earliest_time_asked_for() {
        let schedule = Schedule::default();
        let start = Instant::now();
        for seconds in [5, 2, 9] {
            schedule.wake_after(StandIn::Machines, Duration::from_secs(seconds));
            schedule.wake(StandIn::Programs);
        }
        assert_eq!(schedule.next().await, [StandIn::Programs]);
        assert_eq!(schedule.next().await, [StandIn::Machines]);
        assert_eq!(start.elapsed(), Duration::from_secs(2));
        assert!(schedule.is_empty());

        let (due, ()) = tokio::join!(schedule.next(), async { schedule.wake(StandIn::Probes) });
        assert_eq!(due, [StandIn::Probes]);
    }
}
