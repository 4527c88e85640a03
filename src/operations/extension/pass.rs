//! One pass of the handshake over one extension object.

use std::time::Duration;

use futures::future::BoxFuture;
use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    landscape::{Client, writer::Part},
    operations::outcome::Outcome,
    resources::{
        Kind, Parsed,
        full::{AnyObject, ObjectMeta, Typed, extensions::AnyExtension},
        gardener::OperationType,
    },
    rules::extension::{
        Failure, Progress,
        handshake::{self, Idle, Times},
    },
};

const POLL_INTERVAL: Duration = Duration::from_secs(5);

/// Does the work that the extension objects of one kind and type ask for.
pub trait ExtensionActuator: Send + Sync {
    /// Works on the operation of `pass`, and returns instead of waiting.
    ///
    /// It is called again after a wait, a failure or a restart, so it must be idempotent. Results of its own go into
    /// the object through [`Pass::edit`].
    fn act<'a>(&'a self, pass: &'a Pass<'a>) -> BoxFuture<'a, Result<Progress, Failure>>;

    /// Whether to work on this object at all. One that is declined is left alone, even when it is deleted.
    fn accepts(&self, _object: &Parsed<AnyExtension>) -> bool {
        true
    }

    /// What the status says once an operation has succeeded.
    fn success_description(&self) -> &'static str {
        "The operation has succeeded."
    }

    /// See [`Times::published`].
    fn published_at(&self, _object: &Parsed<AnyExtension>) -> Option<Timestamp> {
        None
    }
}

/// How a pass has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Nothing was written.
    Idle(Idle),
    /// The operation waits for this, and needs another pass.
    Waiting(String),
    /// The status has the failure, and another pass tries again.
    Failed(OperationType, Failure),
    /// The operation is over.
    Succeeded(OperationType),
}

impl From<Answer> for Outcome {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::Idle(reason) => Self::quiet(reason.to_string()),
            Answer::Waiting(cause) => Self::quiet(format!("waiting: {cause}")).requeue_after(POLL_INTERVAL),
            Answer::Failed(operation, failure) => {
                Self::failed(format!("{operation}Failed"), Error::unavailable(failure.to_string()).caused_by(failure))
            }
            Answer::Succeeded(operation) => {
                Self::acted(format!("{operation}Succeeded"), format!("The operation {operation} has succeeded."))
            }
        }
    }
}

/// One operation on one object, from reading the object until the actuator's answer is recorded.
pub struct Pass<'a> {
    /// For the object's cluster and namespace.
    pub client: Client<'a>,
    pub kind: &'a Kind,
    /// The object as it was when the pass began.
    pub object: &'a Parsed<AnyExtension>,
    pub operation: OperationType,
    /// The pass goes on only while the live object has the identity, generation and request of this metadata.
    expected: ObjectMeta,
}

impl<'a> Pass<'a> {
    /// A pass over an object that was just read through `client`.
    pub fn new(client: Client<'a>, kind: &'a Kind, object: &'a Parsed<AnyExtension>, operation: OperationType) -> Self {
        let client = client.within(object.typed.metadata.namespace.as_deref().unwrap_or_default());
        Self { client, kind, object, operation, expected: object.typed.metadata.clone() }
    }

    /// Edits the live object, read as a `T`.
    ///
    /// It fails if the object now asks for something else, so that no result is reported for the wrong request.
    pub async fn edit<T: Typed>(&self, part: Part, edit: &(dyn Fn(&mut T) + Sync)) -> Result<()> {
        let checked_edit = |live: &mut T| self.check(live.metadata()).map(|()| edit(live));
        let written = self.client.object_of(self.kind, self.object.typed.name()).edit(part, &checked_edit).await?;
        written.object.map(drop).ok_or_else(|| self.changed_meanwhile())
    }

    /// Fails unless the live object still asks for what this pass is doing. Call it before what cannot be undone.
    pub async fn confirm(&self) -> Result<()> {
        let live: AnyObject = self.client.object_of(self.kind, self.object.typed.name()).require().await?;
        self.check(&live.metadata)
    }

    /// Begins the operation, lets `actuator` work on it, and records how far it has got.
    pub(super) async fn run(mut self, actuator: &dyn ExtensionActuator) -> Result<Answer> {
        // The status comes first: with the annotation gone, only it says that there is work left.
        let times = Times { now: Timestamp::now(), published: actuator.published_at(self.object) };
        self.edit(Part::Status, &|live| handshake::begin(live, self.operation, times)).await?;
        self.edit(Part::Main, &|live| handshake::take_request(self.kind, live, self.operation)).await?;
        let mut taken = self.object.typed.clone();
        handshake::take_request(self.kind, &mut taken, self.operation);
        self.expected = taken.metadata;

        match actuator.act(&self).await {
            Ok(Progress::Done) => self.succeed(actuator.success_description()).await,
            Ok(Progress::Waiting(cause)) => self.wait(actuator, cause).await,
            Err(failure) => self.fail(failure).await,
        }
    }

    async fn wait(&self, actuator: &dyn ExtensionActuator, cause: String) -> Result<Answer> {
        let live: Parsed<AnyExtension> = self.client.object_of(self.kind, self.object.typed.name()).require().await?;
        let times = Times { now: Timestamp::now(), published: actuator.published_at(&live) };
        if let Some(failure) = handshake::overdue(&live.typed, &cause, times.now) {
            return self.fail(failure).await;
        }
        let mut waiting = live.typed.clone();
        handshake::wait(&mut waiting, self.operation, &cause, times);
        if waiting != live.typed {
            self.edit(Part::Status, &|live| handshake::wait(live, self.operation, &cause, times)).await?;
        }
        Ok(Answer::Waiting(cause))
    }

    async fn fail(&self, failure: Failure) -> Result<Answer> {
        self.edit(Part::Status, &|live| handshake::fail(live, self.operation, &failure, Timestamp::now())).await?;
        Ok(Answer::Failed(self.operation, failure))
    }

    async fn succeed(&self, description: &str) -> Result<Answer> {
        let now = Timestamp::now();
        self.edit(Part::Status, &|live| handshake::succeed(live, self.operation, description, now)).await?;
        self.edit(Part::Main, &|live| handshake::finish(self.kind, live, self.operation)).await?;
        Ok(Answer::Succeeded(self.operation))
    }

    fn check(&self, live: &ObjectMeta) -> Result<()> {
        if handshake::is_same_request(&self.expected, live) { Ok(()) } else { Err(self.changed_meanwhile()) }
    }

    fn changed_meanwhile(&self) -> Error {
        let key = self.object.typed.key();
        Error::conflict(format!("{} {key} has changed meanwhile, and is looked at afresh", self.kind.name))
    }
}
