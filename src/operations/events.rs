//! Kubernetes Events, so that what a controller does or refuses shows in kubectl.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{self as core, EventSource, ObjectReference};

use crate::{
    error::Result,
    landscape::{Client, Connection, writer::WritePolicy},
    resources::{Key, Kind, View, full::Time, hash::sha256},
};

const MAX_MESSAGE_BYTES: usize = 1024;

/// Something that a controller has to tell about an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
}

impl Event {
    /// An Event that asks nothing of anybody.
    pub fn normal(reason: impl AsRef<str>, message: String) -> Self {
        Self { is_warning: false, reason: reason.as_ref().to_owned(), message }
    }

    /// An Event that a person should look at.
    pub fn warning(reason: impl AsRef<str>, message: String) -> Self {
        Self { is_warning: true, reason: reason.as_ref().to_owned(), message }
    }
}

/// What to do if the same Event exists already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repetition {
    /// Something has happened again, so its count is raised.
    Counted,
    /// A state still holds, so nothing is written.
    Ignored,
}

/// The object that an Event is about.
#[derive(Debug)]
pub struct InvolvedObject {
    cluster: Arc<Connection>,
    kind: Kind,
    key: Key,
    uid: String,
}

impl InvolvedObject {
    /// Finds the object in its cache. It is `None` if the object is gone or unreadable.
    pub fn cached<K: View>(cluster: &Arc<Connection>, key: &Key) -> Option<Self> {
        Some(Self::of(cluster, &*cluster.cache::<K>().last_known().ok()?.get(key).ok()??))
    }

    /// An object that has been read from this cluster.
    pub fn of<K: View>(cluster: &Arc<Connection>, object: &K) -> Self {
        let meta = object.meta();
        Self { cluster: Arc::clone(cluster), kind: K::KIND, key: meta.key(), uid: meta.uid.clone() }
    }

    fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: Some(self.kind.api_version.to_string()),
            kind: Some(self.kind.name.to_string()),
            namespace: Some(self.key.namespace.clone()),
            name: Some(self.key.name.clone()),
            uid: Some(self.uid.clone()),
            ..ObjectReference::default()
        }
    }

    /// An Event is named after its content, so that a repeat finds it instead of adding another.
    fn event_key(&self, event: &Event) -> Key {
        let hash = sha256(&format!("{}/{}/{}", self.uid, event.reason, event.message));
        // Kubernetes keeps the Events of cluster-scoped objects in `default`.
        let namespace = if self.kind.namespaced { &self.key.namespace } else { "default" };
        Key::new(namespace, format!("espalier.{hash:.24}"))
    }
}

/// Records an Event of `controller` about an object. A shadow records none.
pub async fn record(
    writer: WritePolicy,
    controller: &str,
    object: &InvolvedObject,
    event: &Event,
    repetition: Repetition,
) -> Result<()> {
    if writer == WritePolicy::Shadow {
        return Ok(());
    }
    let edit = |stored: &mut core::Event| {
        let now = Time(Timestamp::now());
        let is_new = stored.metadata.resource_version.is_none();
        if is_new {
            let message = event.message.get(..event.message.floor_char_boundary(MAX_MESSAGE_BYTES));
            stored.involved_object = object.reference();
            stored.type_ = Some(if event.is_warning { "Warning" } else { "Normal" }.to_owned());
            stored.reason = Some(event.reason.clone());
            stored.message = message.map(str::to_owned);
            stored.source = Some(EventSource { component: Some(format!("espalier/{controller}")), host: None });
            stored.first_timestamp = Some(now.clone());
        }
        if is_new || repetition == Repetition::Counted {
            stored.count = Some(stored.count.unwrap_or(0).saturating_add(1));
            stored.last_timestamp = Some(now);
        }
        Ok(())
    };
    Client::new(&object.cluster, writer).object_at(&object.event_key(event)).create_or_edit(&edit).await.map(drop)
}
