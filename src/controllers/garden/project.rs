//! Controllers `project`, `project-activity` and `project-stale`.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::{
        runner::Controller,
        triggers::{Wake, owners_of},
    },
    landscape::Update,
    operations::garden::{
        Garden,
        project::{self, activity::Activity, stale},
    },
    resources::{
        Key, Object,
        gardener::{
            Shoot,
            bindings::{CredentialsBinding, InternalSecret, Quota, SecretBinding},
            plant::Plant,
            project::Project,
            seed::BackupEntry,
        },
        kubernetes::{Namespace, Secret},
        rbac::{ClusterRole, ClusterRoleBinding, RoleBinding},
    },
    rules::garden::protection,
};

pub fn controller(garden: &Arc<Garden>) -> Controller {
    fn owners<K: Object>(object: &K) -> Vec<Key> {
        let projects = object.meta().owner_references.iter().filter(|owner| owner.kind == Project::KIND.name);
        projects.map(|project| Key::cluster_scoped(&project.name)).collect()
    }
    let triggers = triggers(garden)
        .on_own::<Project>()
        .on(project_of_namespace(garden))
        .on_naming(owners::<ClusterRole>)
        .on_naming(owners::<ClusterRoleBinding>)
        .on_naming(owners::<RoleBinding>)
        .on(coming_or_going::<Shoot>(garden));
    of::<Project>(garden, triggers, |garden, key| project::reconcile(garden, key).boxed())
}

pub fn activity(garden: &Arc<Garden>) -> Controller {
    fn noting<K: Object>(
        garden: &Garden,
        activity: &Arc<Activity>,
        is_activity: fn(&Update<K>) -> bool,
    ) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
        let (projects, activity) = (garden.cluster().cache::<Project>(), Arc::clone(activity));
        move |update| {
            let wakes = if is_activity(update) { owners_of(&projects, &update.key.namespace) } else { Vec::new() };
            if !wakes.is_empty() {
                activity.note(&update.key.namespace);
            }
            wakes
        }
    }
    fn spec_changed<K: Object>(update: &Update<K>) -> bool {
        update.is_news(|old, new| old.meta().generation != new.meta().generation)
    }
    fn is_bound<K: Object>(update: &Update<K>) -> bool {
        update.sides().any(|object| protection::is_bound(object.meta()))
    }
    let activity = Arc::new(Activity::new(Arc::clone(garden)));
    let triggers = triggers(garden)
        .on_own_if::<Project>(|old, new| old.spec.namespace != new.spec.namespace)
        .on(noting::<Shoot>(garden, &activity, spec_changed))
        .on(noting::<BackupEntry>(garden, &activity, spec_changed))
        .on(noting::<Quota>(garden, &activity, is_bound))
        .on(noting::<Secret>(garden, &activity, is_bound))
        .on(noting::<InternalSecret>(garden, &activity, is_bound));
    Controller::new(
        garden.cluster(),
        |_: &Project| true,
        triggers,
        &activity,
        |activity, key| activity.reconcile(key).boxed(),
    )
}

pub fn stale(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_own::<Project>()
        .on(project_of_namespace(garden))
        .on(coming_or_going::<Shoot>(garden))
        .on(coming_or_going::<BackupEntry>(garden))
        .on(coming_or_going::<Plant>(garden))
        .reading::<SecretBinding>()
        .reading::<CredentialsBinding>();
    of::<Project>(garden, triggers, |garden, key| stale::reconcile(garden, key).boxed())
}

fn project_of_namespace(garden: &Garden) -> impl Fn(&Update<Namespace>) -> Vec<Wake> + use<> {
    let projects = garden.cluster().cache::<Project>();
    move |update| owners_of(&projects, &update.key.name)
}

/// Finds the Project in which a `K` has been created or deleted.
fn coming_or_going<K: Object>(garden: &Garden) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
    let projects = garden.cluster().cache::<Project>();
    move |update| if update.is_news(|_, _| false) { owners_of(&projects, &update.key.namespace) } else { Vec::new() }
}
