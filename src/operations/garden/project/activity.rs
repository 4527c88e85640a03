//! Keeps a Project's `status.lastActivityTimestamp`, which holds off its stale check.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;

use crate::{
    error::Result,
    landscape::writer::Part,
    operations::{
        Outcome,
        garden::{Garden, Read},
    },
    resources::{
        Key, Object,
        gardener::{Shoot, project::Project, seed::BackupEntry},
        json,
    },
};

/// A change leaves no time on its object, so it is noted here when a watch shows it.
#[derive(Debug)]
pub struct Activity {
    garden: Arc<Garden>,
    /// By namespace.
    last_seen: Mutex<HashMap<String, Timestamp>>,
}

impl Activity {
    pub fn new(garden: Arc<Garden>) -> Self {
        Self { garden, last_seen: Mutex::default() }
    }

    pub fn note(&self, namespace: &str) {
        self.last_seen.lock().insert(namespace.to_owned(), Timestamp::now());
    }

    /// Starting is no activity. What was created while we were away shows by its own time.
    pub async fn reconcile(&self, key: &Key) -> Result<Outcome> {
        let Some(project) = self.garden.cached::<Project>(key)? else { return Ok(Outcome::gone()) };
        let Some(namespace) = project.owned_namespace() else {
            return Ok(Outcome::quiet("the Project has no namespace"));
        };
        let created = self.newest::<Shoot>(namespace).await?.max(self.newest::<BackupEntry>(namespace).await?);
        let latest = created.max(self.last_seen.lock().get(namespace).copied());
        let rule = |project: &Project| {
            let recorded = project.status.last_activity_timestamp.map(Timestamp::as_second);
            let news = latest.filter(|latest| Some(latest.as_second()) > recorded)?;
            Some(json!({"status": {"lastActivityTimestamp": json::time(news)}}))
        };
        self.garden.patch(key, Part::Status, rule).await?;
        Ok(Outcome::quiet("the activity is recorded"))
    }

    async fn newest<K: Object>(&self, namespace: &str) -> Result<Option<Timestamp>> {
        let objects = self.garden.list::<K>(Read::Cached, Some(namespace), |_| true).await?;
        Ok(objects.iter().filter_map(|object| object.meta().creation_timestamp).max())
    }
}
