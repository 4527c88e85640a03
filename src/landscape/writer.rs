//! Sends the changes that a [`Client`](super::Client) has planned.
//!
//! Only the difference is sent, tied to the `resourceVersion` that was read. If someone else has changed or deleted
//! the object first, the client plans again.

use std::{cell::RefCell, time::Duration};

use futures::future::BoxFuture;
use kube::{
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions, ValidationDirective},
    core::request,
};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Connection, connection::collection, leadership};
use crate::{
    error::{Error, Refusal, Result},
    resources::{
        Key, Kind, Parsed, View,
        full::{self, Resource},
        json,
    },
};

const FIELD_MANAGER: &str = "espalier";
/// The time for all attempts at one change, their reads included.
const WRITE_DEADLINE: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// A request, or why it could not be built.
type Built = Result<http::Request<Vec<u8>>, request::Error>;

/// Whether a caller wants its writes sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Send,
    /// Reports the write that would be sent.
    DryRun,
}

impl Mode {
    /// The mode for a request's `dryRun` field.
    pub fn dry_run_if(dry_run: bool) -> Self {
        if dry_run { Self::DryRun } else { Self::Send }
    }
}

/// Where a patch is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Part {
    Main,
    Status,
    Scale,
    /// The approval of a CertificateSigningRequest.
    Approval,
    /// The seed of a Shoot, where Gardener's own API server serves Shoots.
    Binding,
}

impl Part {
    /// The last part of the URL, unless this is the object itself.
    pub fn subresource(self) -> Option<&'static str> {
        match self {
            Self::Main => None,
            Self::Status => Some("status"),
            Self::Scale => Some("scale"),
            Self::Approval => Some("approval"),
            Self::Binding => Some("binding"),
        }
    }
}

/// One object as it is and as it should be. The client that sends it decides the cluster and the credentials.
pub struct Change {
    kind: Kind,
    part: Part,
    before: Option<Value>,
    after: Value,
    deletes: bool,
    rewrites: bool,
    if_too_large: Option<Error>,
}

impl Change {
    /// Creates the object if `before` is `None`, and patches the difference otherwise.
    pub fn new(kind: Kind, part: Part, before: Option<Value>, after: Value) -> Self {
        Self { kind, part, before, after, deletes: false, rewrites: false, if_too_large: None }
    }

    /// Applies a JSON merge patch to an object that was just read.
    pub fn merge<K: View>(live: Parsed<K>, part: Part, patch: &Value) -> Self {
        let after = json::merged(live.json.clone(), patch);
        Self::new(K::KIND, part, Some(live.json), after)
    }

    /// Creates an object.
    pub fn create<T: Resource>(object: &T) -> Self {
        Self::new(T::KIND, Part::Main, None, full::to_json(object))
    }

    /// Turns an object that was just read into `edited`. Fields that the type lacks stay as they are.
    pub fn edit<T: Resource>(live: &Parsed<T>, part: Part, edited: &T) -> Self {
        Self::new(T::KIND, part, Some(live.json.clone()), live.edited(edited))
    }

    /// Deletes an object that was just read, unless it has changed or been replaced since.
    pub fn delete(kind: Kind, live: Value) -> Self {
        Self { deletes: true, ..Self::new(kind, Part::Main, None, live) }
    }

    /// Sends a patch that changes nothing. The server then stores the object again if its stored form is outdated.
    pub fn rewrite(kind: Kind, key: &Key) -> Self {
        let object = json!({"metadata": {"namespace": key.namespace, "name": key.name}});
        Self { rewrites: true, ..Self::new(kind, Part::Main, Some(object.clone()), object) }
    }

    /// Replaces the server's bare "too large" with an error that says what to shrink.
    pub fn if_too_large(self, error: Error) -> Self {
        Self { if_too_large: Some(error), ..self }
    }

    /// Whether the change deletes its object.
    pub fn deletes(&self) -> bool {
        self.deletes
    }

    /// The object as it should be, or for a deletion as it was read.
    pub fn after(&self) -> &Value {
        &self.after
    }

    /// The request that makes this change to the object at `key`. `None` if there is no difference to send.
    fn request(&self, key: &Key) -> Result<Option<(Verb, Built)>> {
        let objects = collection(&self.kind, &key.namespace)?;
        if self.deletes {
            let Identity { uid, resource_version, .. } = Identity::read(&self.after);
            // An empty precondition fails, where an absent one would let any object of this name be deleted.
            let preconditions = Preconditions {
                uid: Some(uid.unwrap_or_default()),
                resource_version: Some(resource_version.unwrap_or_default()),
            };
            let params = DeleteParams::background().preconditions(preconditions);
            return Ok(Some((Verb::Delete, objects.delete(&key.name, &params))));
        }
        if self.rewrites {
            let patch = Patch::Merge(json!({}));
            return Ok(Some((Verb::Patch, objects.patch(&key.name, &PatchParams::default(), &patch))));
        }
        let Some(before) = &self.before else {
            let params = PostParams { field_manager: Some(FIELD_MANAGER.into()), ..PostParams::default() };
            let type_meta = json!({"apiVersion": self.kind.api_version, "kind": self.kind.name});
            let body = json::merged(self.after.clone(), &type_meta).to_string().into_bytes();
            return Ok(Some((Verb::Create, objects.create(&params, body).and_then(strictly))));
        };
        let Some(difference) = json::merge_diff(before, &self.after) else { return Ok(None) };
        let version = Identity::read(before).resource_version.unwrap_or_default();
        let patch = Patch::Merge(json::merged(difference, &json!({"metadata": {"resourceVersion": version}})));
        let params = PatchParams {
            field_manager: Some(FIELD_MANAGER.into()),
            // Otherwise the server drops a field that its schema lacks, and reports success.
            field_validation: Some(ValidationDirective::Strict),
            ..PatchParams::default()
        };
        let request = match self.part.subresource() {
            Some(subresource) => objects.patch_subresource(subresource, &key.name, &params, &patch),
            None => objects.patch(&key.name, &params, &patch),
        };
        Ok(Some((Verb::Patch, request)))
    }
}

/// What a write does to its object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Create,
    Delete,
    Patch,
}

/// A write that was sent, or in a dry run would be. It holds no content, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Write {
    pub verb: Verb,
    pub kind: String,
    pub key: Key,
    pub part: Part,
}

/// The result of [`Client::write`](super::Client::write).
pub struct Done<T> {
    /// What the last attempt's plan returned beside its change.
    pub value: T,
    /// `None` if nothing had to change.
    pub write: Option<Write>,
    /// The server's answer to a write that was sent.
    pub stored: Option<Value>,
}

impl<T> Done<T> {
    /// The version that the write has produced, for a cache to catch up with.
    pub fn resource_version(&self) -> Option<u64> {
        Identity::read(self.stored.as_ref()?).resource_version?.parse().ok()
    }
}

impl Done<()> {
    fn without_answer(write: Option<Write>) -> Self {
        Self { value: (), write, stored: None }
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

/// What this server does with the writes that its operations plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WritePolicy {
    #[default]
    Sending,
    /// Refuses all but dry runs.
    ReadOnly,
    /// Makes a dry run of every write.
    Shadow,
}

impl WritePolicy {
    /// Fails if this server may not write in this mode.
    pub fn check_allowed(self, mode: Mode) -> Result<()> {
        if self == Self::ReadOnly && mode == Mode::Send {
            return Err(Refusal::ReadOnly
                .because("this server runs with --read-only; use dryRun (--dry-run), or another server"));
        }
        Ok(())
    }
}

/// The attempts at one write, which share a deadline.
pub(super) struct Attempts<'a> {
    cluster: &'a Connection,
    policy: WritePolicy,
    mode: Mode,
    is_logged: bool,
    /// When planning must have ended. A request that is under way is never abandoned; it has a deadline of its own.
    pub deadline: Instant,
    pause: Duration,
}

/// How one attempt has ended.
pub(super) enum Attempt {
    /// The change was sent or withheld, or there was none.
    Done(Done<()>),
    /// Someone else wrote first, so the change must be planned again.
    Conflict,
}

impl<'a> Attempts<'a> {
    /// Fails if this server may not write.
    pub fn begin(cluster: &'a Connection, policy: WritePolicy, mode: Mode, is_logged: bool) -> Result<Self> {
        policy.check_allowed(mode)?;
        Ok(Self { cluster, policy, mode, is_logged, deadline: Instant::now() + WRITE_DEADLINE, pause: FIRST_PAUSE })
    }

    /// Sends the change, if there is one. After a conflict it pauses before it returns.
    pub fn send(&mut self, change: Option<Change>) -> BoxFuture<'_, Result<Attempt>> {
        Box::pin(async move {
            let Some(change) = change else { return Ok(Attempt::Done(Done::without_answer(None))) };
            if self.policy == WritePolicy::Shadow {
                return Ok(Attempt::Done(Done::without_answer(withhold(self.cluster, change).await?)));
            }
            match send(self.cluster, change, self.mode).await {
                Err(Error::Conflict(_)) if Instant::now() + LONGEST_PAUSE * 2 < self.deadline => {
                    sleep(self.pause.mul_f64(fastrand::f64())).await;
                    self.pause = LONGEST_PAUSE.min(self.pause * 2);
                    Ok(Attempt::Conflict)
                }
                Err(error) => Err(error),
                Ok(done) => {
                    if let Some(write) = done.write.as_ref().filter(|_| self.is_logged && self.mode == Mode::Send) {
                        log(write, &self.cluster.to_string());
                    }
                    Ok(Attempt::Done(done))
                }
            }
        })
    }
}

/// The error for a plan that has missed the deadline.
pub(super) fn too_slow() -> Error {
    Error::unavailable(format!("cannot prepare the write within {WRITE_DEADLINE:?}; try again"))
}

/// Sends a change without planning again and without a log line. It is for an election, where a conflict is an answer.
pub async fn send_once(cluster: &Connection, change: Change) -> Result<()> {
    send(cluster, change, Mode::Send).await.map(drop)
}

/// Notes the change for the report of shadow mode, and sends nothing.
async fn withhold(cluster: &Connection, change: Change) -> Result<Option<Write>> {
    let before = change.before.clone();
    let after = change.after.clone();
    let write = send(cluster, change, Mode::DryRun).await?.write;
    if let Some(write) = write.clone() {
        // Outside a reconcile, nobody asks.
        let _: Result<(), _> = WITHHELD.try_with(|all| all.borrow_mut().push(Withheld { write, before, after }));
    }
    Ok(write)
}

async fn send(cluster: &Connection, change: Change, mode: Mode) -> Result<Done<()>> {
    let key = Identity::read(&change.after).key();
    let Some((verb, request)) = change.request(&key)? else { return Ok(Done::without_answer(None)) };
    let Change { kind, part, before, if_too_large, .. } = change;
    let mut write = Write { verb, kind: kind.name.to_string(), key, part };
    if mode == Mode::DryRun {
        return Ok(Done::without_answer(Some(write)));
    }
    leadership::check_current()?;
    let action = || format!("{verb} {} {}", write.kind, write.key);
    let stored: Value = match cluster.send(action, request).await {
        Ok(stored) => stored,
        // Whoever deleted the object has written first. A missing subresource is a 404 too, so this asks which it is.
        Err(Error::NotFound(detail))
            if verb != Verb::Create && cluster.get_json(&kind, &write.key).await?.is_none() =>
        {
            return Err(Error::Conflict(detail));
        }
        Err(error) if error.refusal() == Some(Refusal::TooLarge) => return Err(if_too_large.unwrap_or(error)),
        Err(error) => return Err(error),
    };
    let identity = Identity::read(&stored);
    if write.key.name.is_empty() {
        // The server has chosen one from `generateName`.
        write.key = identity.key();
    }
    // The server's defaults can undo a patch.
    let is_undone = before.is_some_and(|before| Identity::read(&before).resource_version == identity.resource_version);
    Ok(Done { value: (), write: (!is_undone).then_some(write), stored: Some(stored) })
}

fn log(write: &Write, cluster: &str) {
    let Write { verb, kind, key, part } = write;
    let subresource = part.subresource();
    tracing::info!(verb = <&str>::from(verb), kind, object = key.to_string(), subresource, cluster, "wrote");
}

/// The metadata that says which object, and which version of it, a request is about.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Identity {
    namespace: Option<String>,
    name: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
}

impl Identity {
    /// An answer that is no object, such as the one to a deletion, has an empty identity.
    fn read(object: &Value) -> Self {
        object.get("metadata").and_then(|metadata| Self::deserialize(metadata).ok()).unwrap_or_default()
    }

    fn key(&self) -> Key {
        Key::new(self.namespace.clone().unwrap_or_default(), self.name.clone().unwrap_or_default())
    }
}

/// kube's parameters for a create have no field validation.
fn strictly(mut request: http::Request<Vec<u8>>) -> Built {
    let uri = format!("{}&fieldValidation=Strict", request.uri()).parse::<http::Uri>();
    *request.uri_mut() = uri.map_err(|error| request::Error::BuildRequest(error.into()))?;
    Ok(request)
}
