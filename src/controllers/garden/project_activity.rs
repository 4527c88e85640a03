//! Controller `project-activity`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::triggers;
use crate::{
    controllers::{Controller, Wake, wake_owners},
    landscape::Update,
    operations::garden::{
        Garden,
        project_activity::{self, ActivityLog, ActivityScope},
    },
    resources::{
        View,
        gardener::{
            Shoot,
            bindings::{InternalSecret, Quota},
            project::Project,
            seed::BackupEntry,
        },
        kubernetes::Secret,
    },
    rules::garden::{bindings, project_activity::is_spec_change},
};

/// Records when someone last changed something in each Project.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let scope = Arc::new(ActivityScope { garden: Arc::clone(garden), log: ActivityLog::default() });
    let triggers = triggers(garden)
        .on(follow_projects(&scope))
        .on(note_activity::<Shoot>(&scope, changes_spec))
        .on(note_activity::<BackupEntry>(&scope, changes_spec))
        .on(note_activity::<Quota>(&scope, is_bound))
        .on(note_activity::<Secret>(&scope, is_bound))
        .on(note_activity::<InternalSecret>(&scope, is_bound));
    Controller::new(
        garden.cluster(),
        |_: &Project| true,
        triggers,
        &scope,
        |scope, key| project_activity::reconcile(scope, key).boxed(),
    )
}

/// A trigger that keeps the log to the Projects that exist, and wakes a Project that has got its namespace.
fn follow_projects(scope: &Arc<ActivityScope>) -> impl Fn(&Update<Project>) -> Option<Wake> + use<> {
    let scope = Arc::clone(scope);
    move |update| {
        scope.log.follow(update);
        update.differs_by(|old, new| old.spec.namespace != new.spec.namespace).then(|| Wake::One(update.key.clone()))
    }
}

/// A trigger that notes activity in the Project of a `K`, and wakes that Project.
fn note_activity<K: View>(
    scope: &Arc<ActivityScope>,
    is_activity: fn(&Update<K>) -> bool,
) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
    let projects = scope.garden.cluster().cache::<Project>();
    let scope = Arc::clone(scope);
    move |update| {
        let wakes = if is_activity(update) { wake_owners(&projects, &update.key.namespace) } else { Vec::new() };
        for wake in &wakes {
            if let Wake::One(project) = wake {
                scope.log.note(project);
            }
        }
        wakes
    }
}

fn changes_spec<K: View>(update: &Update<K>) -> bool {
    update.differs_by(|old, new| is_spec_change(old.meta(), new.meta()))
}

fn is_bound<K: View>(update: &Update<K>) -> bool {
    update.sides().any(|object| bindings::is_bound(object.meta()))
}
