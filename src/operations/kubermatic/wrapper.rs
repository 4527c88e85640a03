//! Runs one reconcile of a Cluster by KKP's contract.

use super::status::Patched;
pub use super::status::StatusWriter;
use crate::{
    error::{Error, Result},
    resources::{Key, kubermatic::Cluster},
    rules::kubermatic::{
        status_edit::StatusEdit,
        wrapper::{self, Skip},
    },
};

#[derive(Clone, Copy, Debug)]
pub struct Wrapper<'a> {
    pub status: StatusWriter<'a>,
    pub worker_name: &'a str,
    /// Empty to report nothing.
    pub condition_type: &'a str,
}

/// What the body returned, and whether its condition could be written.
#[derive(Debug)]
pub struct Ran<T> {
    pub output: T,
    pub report: Result<()>,
}

impl Wrapper<'_> {
    /// Runs `body` unless the Cluster is paused or another worker's, and reports how it went.
    pub async fn run<T>(
        self,
        cluster: &Cluster,
        body: impl Future<Output = T>,
        succeeded: impl FnOnce(&T) -> bool,
    ) -> Result<Ran<T>, Skip> {
        if let Some(skip) = wrapper::reason_to_skip(cluster, self.worker_name) {
            return Err(skip);
        }
        let output = body.await;
        let report = match self.report(&cluster.metadata.key(), succeeded(&output)).await {
            // The body may have removed the Cluster's last finalizer.
            Ok(_) | Err(Error::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        };
        Ok(Ran { output, report })
    }

    pub async fn report(self, key: &Key, succeeded: bool) -> Result<Patched<Cluster>> {
        self.edit(key, |_| Ok(wrapper::report(self.condition_type, succeeded))).await
    }

    /// Edits the status, unless the live Cluster has been paused or reassigned meanwhile.
    pub async fn edit(self, key: &Key, decide: impl Fn(&Cluster) -> Result<StatusEdit>) -> Result<Patched<Cluster>> {
        let guarded = |live: &Cluster| match wrapper::reason_to_skip(live, self.worker_name) {
            Some(_) => Ok(StatusEdit::default()),
            None => decide(live),
        };
        self.status.edit(key, guarded).await
    }
}
