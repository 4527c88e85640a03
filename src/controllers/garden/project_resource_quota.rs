//! Controller `project-resourcequota`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::{Controller, Wake, triggers::wake_matching},
    landscape::Update,
    operations::garden::{Garden, project_resource_quota},
    resources::{
        View,
        gardener::{Shoot, project::Project},
        kubernetes::ResourceQuota,
    },
};

/// Raises each ResourceQuota in a Project's namespace.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change::<ResourceQuota>().on(wake_quotas_of_project(garden)).reading::<Shoot>();
    for_each::<ResourceQuota>(garden, triggers, |garden, key| project_resource_quota::reconcile(garden, key).boxed())
}

/// A trigger by which a Project wakes the ResourceQuotas of a namespace when it takes that over.
fn wake_quotas_of_project(garden: &Garden) -> impl Fn(&Update<Project>) -> Vec<Wake> + use<> {
    let quotas = garden.cluster().cache::<ResourceQuota>();
    move |update| {
        let is_new = update.differs_by(|old, new| old.spec.namespace != new.spec.namespace);
        let namespace = update.new.as_deref().and_then(Project::owned_namespace).filter(|_| is_new);
        namespace.map(|namespace| wake_matching(&quotas, namespace, |_| true)).unwrap_or_default()
    }
}
