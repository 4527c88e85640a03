//! The writes of one reconcile of a Cluster, by KKP's contract.

use super::status::{Decide, Patched, StatusEditor};
use crate::{
    error::{Error, Result},
    resources::{Key, kubermatic::Cluster},
    rules::kubermatic::{status_edit::StatusEdit, wrapper},
};

/// Writes the status of Clusters for one controller, and only of those that are its own.
#[derive(Clone, Copy)]
pub struct Wrapper<'a> {
    pub status: StatusEditor<'a>,
    pub worker_name: &'a str,
    /// The controller's condition. Empty to report nothing.
    pub condition_type: &'a str,
}

impl Wrapper<'_> {
    /// Sets the controller's condition to how its reconcile went.
    pub async fn report(self, key: &Key, succeeded: bool) -> Result<Patched<Cluster>> {
        self.edit(key, &|_| Ok(wrapper::report(self.condition_type, succeeded))).await
    }

    /// Like [`Self::report`], after a reconcile that may have removed the Cluster's last finalizer.
    pub async fn report_unless_gone(self, key: &Key, succeeded: bool) -> Result<()> {
        match self.report(key, succeeded).await {
            Ok(_) | Err(Error::NotFound(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Edits the status, unless the live Cluster has been paused or reassigned meanwhile.
    pub async fn edit(self, key: &Key, decide: &Decide<'_, Cluster>) -> Result<Patched<Cluster>> {
        let guarded = |live: &Cluster| match wrapper::reason_to_skip(live, self.worker_name) {
            Some(_) => Ok(StatusEdit::default()),
            None => decide(live),
        };
        self.status.edit(key, &guarded).await
    }
}
