//! What the garden controllers have in common in how they are built and woken.

use std::sync::Arc;

use crate::{
    controllers::{Controller, Reconcile, Triggers, Wake, wake_owners},
    landscape::Update,
    operations::garden::Garden,
    resources::{View, gardener::project::Project, kubernetes::Namespace},
};

/// A controller that reconciles every `K` in the garden.
pub fn for_each<K: View>(garden: &Arc<Garden>, triggers: Triggers, reconcile: Reconcile<Garden>) -> Controller {
    Controller::new(garden.cluster(), |_: &K| true, triggers, garden, reconcile)
}

/// No triggers yet. Those that are added watch the garden.
pub fn triggers(garden: &Garden) -> Triggers {
    Triggers::within(garden.cluster())
}

/// A trigger by which a Namespace wakes its Project.
pub fn wake_project_of_namespace(garden: &Garden) -> impl Fn(&Update<Namespace>) -> Vec<Wake> + use<> {
    let projects = garden.cluster().cache::<Project>();
    move |update| wake_owners(&projects, &update.key.name)
}

/// A trigger by which a `K` wakes its Project when it is created or deleted, and not when it changes.
pub fn wake_project_on_creation_or_deletion<K: View>(garden: &Garden) -> impl Fn(&Update<K>) -> Vec<Wake> + use<K> {
    let projects = garden.cluster().cache::<Project>();
    move |update| {
        let has_come_or_gone = update.differs_by(|_, _| false);
        if has_come_or_gone { wake_owners(&projects, &update.key.namespace) } else { Vec::new() }
    }
}
