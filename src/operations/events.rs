//! Kubernetes Events, so that what a controller does or refuses shows in kubectl.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::json;

use super::Context;
use crate::{
    error::Result,
    landscape::{
        Connection,
        writer::{Change, Mode, Part},
    },
    resources::{Key, Kind, Object, hash::sha256, json, kubernetes::EVENT},
};

const MAX_MESSAGE_BYTES: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
}

impl Event {
    pub fn normal(reason: &str, message: String) -> Self {
        Self { is_warning: false, reason: reason.to_owned(), message }
    }

    pub fn warning(reason: &str, message: String) -> Self {
        Self { is_warning: true, reason: reason.to_owned(), message }
    }
}

/// The object that an Event is about.
#[derive(Debug)]
pub struct Subject {
    cluster: Arc<Connection>,
    kind: Kind,
    key: Key,
    uid: String,
}

impl Subject {
    /// `None` if the object is gone or unreadable.
    pub fn cached<K: Object>(cluster: &Arc<Connection>, key: &Key) -> Option<Self> {
        let uid = cluster.cache::<K>().last_known().ok()?.get(key).ok()??.meta().uid.clone();
        Some(Self { cluster: Arc::clone(cluster), kind: K::KIND, key: key.clone(), uid })
    }
}

/// An Event is named after its content, so a repeat raises its count instead of adding another.
/// While the Event of a lasting state exists, saying it again writes nothing.
pub async fn record(
    context: &Context,
    controller: &str,
    subject: &Subject,
    event: &Event,
    is_lasting: bool,
) -> Result<()> {
    if context.is_shadow() {
        return Ok(());
    }
    let Subject { cluster, kind, key, uid } = subject;
    let Event { is_warning, reason, message } = event;
    let hash = sha256(&format!("{uid}/{reason}/{message}"));
    // Kubernetes keeps the Events of cluster-scoped objects in `default`.
    let namespace = if kind.namespaced { &key.namespace } else { "default" };
    let event_key = Key::new(namespace, format!("espalier.{hash:.24}"));

    let plan = || async {
        let now = json::time(Timestamp::now());
        let existing = cluster.get_json(&EVENT, &event_key).await?;
        let mut wanted = existing.clone().unwrap_or_else(|| {
            json!({
                "metadata": event_key,
                "involvedObject": {
                    "apiVersion": kind.api_version, "kind": kind.name,
                    "namespace": key.namespace, "name": key.name, "uid": uid,
                },
                "type": if *is_warning { "Warning" } else { "Normal" },
                "reason": reason,
                "message": message.get(..message.floor_char_boundary(MAX_MESSAGE_BYTES)),
                "source": {"component": format!("espalier/{controller}")},
                "firstTimestamp": now,
            })
        });
        if existing.is_none() || !is_lasting {
            let count = wanted.get("count").and_then(serde_json::Value::as_i64).unwrap_or(0).saturating_add(1);
            json_patch::merge(&mut wanted, &json!({"count": count, "lastTimestamp": now}));
        }
        Ok((Some(Change::new(cluster, EVENT, Part::Main, existing, wanted)), ()))
    };
    context.landscape.writer.write(Mode::Send, plan).await.map(drop)
}
