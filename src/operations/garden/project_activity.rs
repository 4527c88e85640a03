//! Keeps a Project's `status.lastActivityTimestamp`, which holds off its stale check.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::{Garden, Read, edits};
use crate::{
    error::Result,
    landscape::{Update, writer::Part},
    operations::Outcome,
    resources::{
        Key, View, full,
        gardener::{Shoot, project::Project, seed::BackupEntry},
    },
    rules::garden::project_activity,
};

/// When a watch last showed activity in each Project. A change leaves no time on its object, so it is noted here.
#[derive(Debug, Default)]
pub struct ActivityLog(Mutex<HashMap<Key, Timestamp>>);

impl ActivityLog {
    /// Notes that there is activity in this Project now.
    pub fn note(&self, project: &Key) {
        self.0.lock().insert(project.clone(), Timestamp::now());
    }

    /// Forgets a Project that is gone, or that another of its name has replaced.
    ///
    /// The watch calls this and not the reconcile, since a standby takes notes too and never reconciles.
    pub fn follow(&self, update: &Update<Project>) {
        if update.old.is_some() && update.differs_by(|_, _| false) {
            self.0.lock().remove(&update.key);
        }
    }

    fn last_seen(&self, project: &Key) -> Option<Timestamp> {
        self.0.lock().get(project).copied()
    }
}

/// What controller `project-activity` works with.
#[derive(Debug)]
pub struct ActivityScope {
    pub garden: Arc<Garden>,
    pub log: ActivityLog,
}

/// Records the last activity of one Project.
///
/// A start of Espalier is no activity. What was created while it was away shows by its own time.
pub async fn reconcile(scope: &ActivityScope, key: &Key) -> Result<Outcome> {
    let ActivityScope { garden, log } = scope;
    let Some(project) = garden.cached::<Project>(key)? else { return Ok(Outcome::gone()) };
    let Some(namespace) = project.owned_namespace() else {
        return Ok(Outcome::quiet("the Project has no namespace"));
    };
    let newest_shoot = last_creation::<Shoot>(garden, namespace).await?;
    let newest_entry = last_creation::<BackupEntry>(garden, namespace).await?;
    if let Some(latest) = newest_shoot.max(newest_entry).max(log.last_seen(key)) {
        let is_needed = |project: &Project| project_activity::is_unrecorded(project, latest);
        let record = |_: &Project, live: &mut full::gardener::Project| project_activity::record(live, latest);
        edits::edit_if(garden, key, Part::Status, &is_needed, &record).await?;
    }
    Ok(Outcome::quiet("the activity is recorded"))
}

async fn last_creation<K: View>(garden: &Garden, namespace: &str) -> Result<Option<Timestamp>> {
    let objects = garden.list::<K>(Read::Cached, Some(namespace), |_| true).await?;
    Ok(objects.iter().filter_map(|object| object.meta().creation_timestamp).max())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn a_note_lasts_as_long_as_its_project() {
        let key = Key::cluster_scoped("dev");
        let project = |uid: &str| Arc::new(view(json!({"metadata": {"uid": uid}})));
        for (old, new, is_kept) in [
            (None, Some("1"), true),
            (Some("1"), Some("1"), true),
            (Some("1"), Some("2"), false),
            (Some("1"), None, false),
        ] {
            let log = ActivityLog::default();
            log.note(&key);
            log.follow(&Update { key: key.clone(), old: old.map(project), new: new.map(project) });
            assert_eq!(log.0.lock().len(), usize::from(is_kept), "{old:?} to {new:?}");
        }
    }
}
