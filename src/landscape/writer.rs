//! The one path by which Espalier changes a cluster.
//!
//! An operation hands over a function that reads live objects and plans one change. The writer
//! sends only the difference, tied to the `resourceVersion` that was read, and has the function
//! plan again if someone else wrote first.

use std::{cell::RefCell, time::Duration};

use kube::{
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions, ValidationDirective},
    core::request,
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use super::{Connection, connection::collection, term};
use crate::{
    error::{Error, Refusal, Result},
    resources::{Key, Kind, Object, Whole, json},
};

const FIELD_MANAGER: &str = "espalier";
/// For all attempts at one change, their reads included.
const WRITE_DEADLINE: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Send,
    /// Reports the write that would be sent.
    DryRun,
}

impl Mode {
    pub fn dry_run_if(dry_run: bool) -> Self {
        if dry_run { Self::DryRun } else { Self::Send }
    }
}

/// Where a patch is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Main,
    Status,
    Scale,
    /// Of a CertificateSigningRequest.
    Approval,
}

impl Part {
    pub fn subresource(self) -> Option<&'static str> {
        match self {
            Self::Main => None,
            Self::Status => Some("status"),
            Self::Scale => Some("scale"),
            Self::Approval => Some("approval"),
        }
    }
}

/// One object as it is and as it should be.
pub struct Change {
    cluster: Connection,
    kind: Kind,
    part: Part,
    before: Option<Value>,
    after: Value,
    deletes: bool,
    if_too_large: Option<Error>,
}

impl Change {
    /// Creates the object if `before` is `None`, and patches the difference otherwise.
    pub fn new(cluster: &Connection, kind: Kind, part: Part, before: Option<Value>, after: Value) -> Self {
        Self { cluster: cluster.without_caches(), kind, part, before, after, deletes: false, if_too_large: None }
    }

    /// Applies a JSON merge patch to an object that was just read.
    pub fn merge<K: Object>(cluster: &Connection, live: Whole<K>, part: Part, patch: &Value) -> Self {
        let after = json::merged(live.json.clone(), patch);
        Self::new(cluster, K::KIND, part, Some(live.json), after)
    }

    /// Deletes an object that was just read, unless it has changed or been replaced since.
    pub fn delete(cluster: &Connection, kind: Kind, live: Value) -> Self {
        Self { deletes: true, ..Self::new(cluster, kind, Part::Main, None, live) }
    }

    /// Replaces the server's bare "too large" with an error that says what to shrink.
    pub fn if_too_large(self, error: Error) -> Self {
        Self { if_too_large: Some(error), ..self }
    }

    pub fn deletes(&self) -> bool {
        self.deletes
    }

    pub fn after(&self) -> &Value {
        &self.after
    }
}

/// A write that was sent, or in a dry run would be. It holds no content, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write {
    pub verb: &'static str,
    pub kind: String,
    pub key: Key,
    pub part: Part,
}

pub struct Done<T> {
    /// What the last attempt's plan returned beside its change.
    pub value: T,
    /// `None` if nothing had to change.
    pub write: Option<Write>,
    /// The server's answer to a write that was sent.
    pub stored: Option<Value>,
}

impl<T> Done<T> {
    pub fn resource_version(&self) -> Option<u64> {
        resource_version(self.stored.as_ref()?).parse().ok()
    }
}

/// A write that shadow mode did not send. Its objects may be secret.
pub struct Withheld {
    pub write: Write,
    /// `None` unless it is a patch.
    pub before: Option<Value>,
    pub after: Value,
}

tokio::task_local! {
    static WITHHELD: RefCell<Vec<Withheld>>;
}

/// Runs `work`, and also returns what a shadow writer was given during it.
pub async fn with_withheld<T>(work: impl Future<Output = T>) -> (T, Vec<Withheld>) {
    WITHHELD.scope(RefCell::default(), async { (work.await, WITHHELD.with(RefCell::take)) }).await
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Writer {
    #[default]
    Sending,
    /// Refuses all but dry runs.
    ReadOnly,
    /// Makes a dry run of every write.
    Shadow,
}

impl Writer {
    pub fn check_allowed(self, mode: Mode) -> Result<()> {
        if self == Self::ReadOnly && mode == Mode::Send {
            return Err(Refusal::ReadOnly
                .because("this server runs with --read-only; use dryRun (--dry-run), or another server"));
        }
        Ok(())
    }

    pub async fn write<T, Planned>(self, mode: Mode, plan: impl Fn() -> Planned) -> Result<Done<T>>
    where
        Planned: Future<Output = Result<(Option<Change>, T)>>,
    {
        self.check_allowed(mode)?;
        let deadline = Instant::now() + WRITE_DEADLINE;
        let mut pause = FIRST_PAUSE;
        loop {
            // A write that is under way is never abandoned here; it has a deadline of its own.
            let (change, value) = timeout_at(deadline, plan()).await.map_err(|_| {
                Error::Unavailable(format!("cannot prepare the write within {WRITE_DEADLINE:?}; try again"))
            })??;
            let Some(change) = change else { return Ok(Done { value, write: None, stored: None }) };
            if self == Self::Shadow {
                return Ok(Done { value, write: withhold(change).await?, stored: None });
            }
            match send(change, mode).await {
                Err(Error::Conflict(_)) if Instant::now() + LONGEST_PAUSE * 2 < deadline => {
                    sleep(pause.mul_f64(fastrand::f64())).await;
                    pause = LONGEST_PAUSE.min(pause * 2);
                }
                result => return result.map(|(write, stored)| Done { value, write, stored }),
            }
        }
    }
}

/// For a Lease, where a conflict is an answer.
pub async fn send_once(change: Change) -> Result<()> {
    send(change, Mode::Send).await.map(drop)
}

async fn withhold(change: Change) -> Result<Option<Write>> {
    let (before, after) = (change.before.clone(), change.after.clone());
    let (write, _) = send(change, Mode::DryRun).await?;
    if let Some(write) = write.clone() {
        // Outside a reconcile, nobody asks.
        let _: Result<(), _> = WITHHELD.try_with(|all| all.borrow_mut().push(Withheld { write, before, after }));
    }
    Ok(write)
}

async fn send(change: Change, mode: Mode) -> Result<(Option<Write>, Option<Value>)> {
    let Change { cluster, kind, part, before, after, deletes, if_too_large } = change;
    let key = json::key(&after);
    let objects = collection(&kind, &key.namespace)?;
    let (verb, request) = if deletes {
        let preconditions = Preconditions {
            uid: Some(json::text(&after, "/metadata/uid").to_owned()),
            resource_version: Some(resource_version(&after).to_owned()),
        };
        ("delete", objects.delete(&key.name, &DeleteParams::background().preconditions(preconditions)))
    } else if let Some(before) = &before {
        let Some(mut patch) = json::merge_diff(before, &after) else { return Ok((None, None)) };
        json_patch::merge(&mut patch, &json!({"metadata": {"resourceVersion": resource_version(before)}}));
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.into()),
            // Otherwise the server drops a field that its schema lacks, and reports success.
            field_validation: Some(ValidationDirective::Strict),
            ..PatchParams::default()
        };
        let request = match part.subresource() {
            Some(subresource) => objects.patch_subresource(subresource, &key.name, &params, &Patch::Merge(patch)),
            None => objects.patch(&key.name, &params, &Patch::Merge(patch)),
        };
        ("patch", request)
    } else {
        let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() };
        let object = json::merged(after, &json!({"apiVersion": kind.api_version, "kind": kind.name}));
        ("create", objects.create(&params, object.to_string().into_bytes()).and_then(strictly))
    };

    let mut write = Write { verb, kind: kind.name.into_owned(), key, part };
    if mode == Mode::DryRun {
        return Ok((Some(write), None));
    }
    term::check_current()?;
    let action = || format!("{verb} {} {}", write.kind, write.key);
    let stored: Value = cluster
        .send(action, request)
        .await
        .map_err(|error| if_too_large.filter(|_| error.refusal() == Some(Refusal::TooLarge)).unwrap_or(error))?;
    if write.key.name.is_empty() {
        // The server has chosen one from `generateName`.
        write.key = json::key(&stored);
    }
    // The server's defaults can undo a patch.
    if before.is_some_and(|before| resource_version(&before) == resource_version(&stored)) {
        return Ok((None, Some(stored)));
    }
    if write.kind != "Lease" {
        let (kind, object, subresource) = (&write.kind, write.key.to_string(), part.subresource());
        tracing::info!(verb, kind, object, subresource, cluster = cluster.to_string(), "wrote");
    }
    Ok((Some(write), Some(stored)))
}

/// kube's parameters for a create have no field validation.
fn strictly(mut request: http::Request<Vec<u8>>) -> Result<http::Request<Vec<u8>>, request::Error> {
    let uri = format!("{}&fieldValidation=Strict", request.uri()).parse::<http::Uri>();
    *request.uri_mut() = uri.map_err(|error| request::Error::BuildRequest(error.into()))?;
    Ok(request)
}

fn resource_version(object: &Value) -> &str {
    json::text(object, "/metadata/resourceVersion")
}
