//! The one client by which Espalier reads and changes live objects.
//!
//! Every write takes a function that decides from the live object, and calls it again if someone else wrote first.
//! These functions are passed as `&dyn Fn`, so that the code here is compiled once for each type, and not once for each
//! caller.

use futures::future::BoxFuture;
use tokio::time::timeout_at;

use super::{
    connection::{Connection, Filter},
    writer::{Attempt, Attempts, Change, Done, Mode, WritePolicy, too_slow},
};
use crate::{
    error::Result,
    resources::{FromJson, Kind, full::Resource},
};

/// Reads live objects and plans at most one change, together with a value for its caller.
pub type Plan<'a, T> = dyn Fn() -> BoxFuture<'a, Result<(Option<Change>, T)>> + Sync + 'a;

/// A check that stands between planning a change and sending it, such as whether the job is ours.
pub trait Guard: Sync {
    /// Fails if the change must not be sent. `None` is a plan that has found nothing to do.
    fn check<'a>(&'a self, change: Option<&'a Change>) -> BoxFuture<'a, Result<()>>;
}

/// Reads and writes one cluster. It is cheap to copy, and its methods return adjusted copies.
#[derive(Clone, Copy)]
pub struct Client<'a> {
    cluster: &'a Connection,
    namespace: &'a str,
    policy: WritePolicy,
    mode: Mode,
    is_logged: bool,
    guard: Option<&'a dyn Guard>,
}

impl<'a> Client<'a> {
    /// A client that has no namespace yet, and sends its writes if `policy` allows that.
    pub fn new(cluster: &'a Connection, policy: WritePolicy) -> Self {
        Self { cluster, namespace: "", policy, mode: Mode::Send, is_logged: true, guard: None }
    }

    /// The same client for the objects of one namespace. Cluster-scoped kinds ignore it.
    pub fn within(self, namespace: &'a str) -> Self {
        Self { namespace, ..self }
    }

    /// The same client for a request that may be a dry run.
    pub fn with_mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// The same client for routine writes, such as a Lease's renewals, which would drown the others in the log.
    pub fn unlogged(self) -> Self {
        Self { is_logged: false, ..self }
    }

    /// The same client, whose every write must pass `guard`.
    pub fn guarded_by(self, guard: &'a dyn Guard) -> Self {
        Self { guard: Some(guard), ..self }
    }

    /// The cluster that this client works on.
    pub fn cluster(self) -> &'a Connection {
        self.cluster
    }

    /// The namespace that [`Self::within`] has chosen.
    pub fn namespace(self) -> &'a str {
        self.namespace
    }

    /// Whether writes are only reported, as in a dry run or in shadow mode.
    pub fn withholds_writes(self) -> bool {
        self.mode == Mode::DryRun || self.policy == WritePolicy::Shadow
    }

    /// The live objects in the client's namespace. A kind that the cluster does not serve has none.
    pub async fn list<T: Resource>(self, filter: Filter<'_>) -> Result<Vec<T>> {
        self.list_of(&T::KIND, filter).await
    }

    /// Like [`Self::list`], for any kind. It fails if one object is unreadable, since the rest would pass for all.
    pub async fn list_of<T: FromJson>(self, kind: &Kind, filter: Filter<'_>) -> Result<Vec<T>> {
        let mut objects = Vec::new();
        for object in self.cluster.list_json(kind, self.namespace, filter).await? {
            objects.push(T::from_json(kind, object)?);
        }
        Ok(objects)
    }

    /// Sends the change that `plan` makes to an object of this cluster, and has it plan again after a conflict.
    ///
    /// This is for a decision that reads several objects, or that has a result for its caller. For a plain edit of one
    /// object, see [`Self::object`].
    pub async fn write<T: Send>(self, plan: &Plan<'_, T>) -> Result<Done<T>> {
        let mut attempts = Attempts::begin(self.cluster, self.policy, self.mode, self.is_logged)?;
        loop {
            let guarded_plan = async {
                let (change, value) = plan().await?;
                if let Some(guard) = self.guard {
                    guard.check(change.as_ref()).await?;
                }
                Result::<_>::Ok((change, value))
            };
            let (change, value) = timeout_at(attempts.deadline, guarded_plan).await.map_err(|_| too_slow())??;
            if let Attempt::Done(Done { write, stored, .. }) = attempts.send(change).await? {
                return Ok(Done { value, write, stored });
            }
        }
    }
}
