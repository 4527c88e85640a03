//! Background tasks that live as long as the process.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock},
};

use futures::{FutureExt, future::BoxFuture};
use tokio_util::sync::CancellationToken;

/// A task that ends by itself stops all others, so that the process never looks healthy without it.
#[derive(Clone, Debug)]
pub struct Tasks {
    process: CancellationToken,
    shutdown: CancellationToken,
    failure: Arc<OnceLock<String>>,
}

impl Default for Tasks {
    fn default() -> Self {
        let process = CancellationToken::new();
        Self { shutdown: process.clone(), process, failure: Arc::default() }
    }
}

impl Tasks {
    /// Tasks that can be shut down by themselves. A failure among them still ends the process.
    pub fn part(&self) -> Self {
        Self { shutdown: self.shutdown.child_token(), ..self.clone() }
    }

    /// Runs `task` until shutdown. `name` completes "stopped because ... ended".
    pub fn spawn(&self, name: String, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_boxed(name, Box::pin(task));
    }

    /// tokio's machinery is compiled once for each type of future, so all tasks are given the same.
    fn spawn_boxed(&self, name: String, task: BoxFuture<'static, ()>) {
        let tasks = self.clone();
        tokio::spawn(async move {
            tasks.unless_stopped(AssertUnwindSafe(task).catch_unwind()).await;
            // The shutdown itself may end a task before the task has heard of it.
            if !tasks.shutdown.is_cancelled() {
                tasks.fail(format!("stopped because {name} ended; the log says why"));
            }
        });
    }

    /// Like [`Self::spawn`], for a task that may end. Only a panic ends the process.
    pub fn spawn_finite(&self, name: String, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_finite_boxed(name, Box::pin(task));
    }

    fn spawn_finite_boxed(&self, name: String, task: BoxFuture<'static, ()>) {
        let tasks = self.clone();
        tokio::spawn(async move {
            if let Some(Err(_)) = tasks.unless_stopped(AssertUnwindSafe(task).catch_unwind()).await {
                tasks.fail(format!("stopped because {name} panicked; the log says why"));
            }
        });
    }

    /// Abandons `work` at shutdown.
    ///
    /// The shutdown is checked first. Otherwise, work that wakes late would take one more step, and could mistake the
    /// shutdown's effects, such as a program that has exited, for a failure.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            () = self.shutdown.cancelled() => None,
            done = work => Some(done),
        }
    }

    /// Ends the process with an error. The first cause stands.
    pub fn fail(&self, cause: String) {
        self.failure.get_or_init(|| cause);
        self.process.cancel();
    }

    /// Stops these tasks, and their parts.
    pub fn shut_down(&self) {
        self.shutdown.cancel();
    }

    /// Ends when these tasks are told to stop.
    pub fn shutting_down(&self) -> impl Future<Output = ()> + use<> {
        self.shutdown.clone().cancelled_owned()
    }

    /// What caused the shutdown, unless a signal did.
    pub fn failure(&self) -> Option<&str> {
        self.failure.get().map(String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_panics_stops_the_rest() {
        let tasks = Tasks::default();
        tasks.spawn("steady".into(), std::future::pending());
        tasks.part().spawn("broken".into(), async { panic!("on purpose") });
        tasks.shutting_down().await;
        assert!(tasks.failure().unwrap().contains("broken ended"));
    }

    #[tokio::test]
    async fn a_finite_task_may_end_but_not_panic() {
        let tasks = Tasks::default();
        tasks.spawn_finite("brief".into(), async {});
        tasks.spawn_finite("broken".into(), async { panic!("on purpose") });
        tasks.shutting_down().await;
        assert!(tasks.failure().unwrap().contains("broken panicked"));
    }

    #[tokio::test]
    async fn a_task_that_the_shutdown_ends_is_no_failure() {
        let (tasks, (child, exited)) = (Tasks::default(), tokio::sync::oneshot::channel::<()>());
        tasks.spawn("child".into(), async { drop(exited.await) });
        tokio::task::yield_now().await;
        tasks.shut_down();
        drop(child);
        tokio::task::yield_now().await;
        assert_eq!(tasks.failure(), None);
    }

    #[tokio::test]
    async fn work_that_wakes_after_a_shutdown_takes_no_further_step() {
        let tasks = Tasks::default();
        let part = tasks.part();
        let (child, exited) = tokio::sync::oneshot::channel::<()>();
        let mut waiting = Box::pin(part.unless_stopped(exited));
        assert!(futures::poll!(&mut waiting).is_pending());

        part.shut_down();
        drop(child);
        assert_eq!(waiting.await, None);
    }
}
