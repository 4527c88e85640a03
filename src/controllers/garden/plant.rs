//! Controller `plant`.

use std::sync::Arc;

use futures::FutureExt;

use super::{of, triggers};
use crate::{
    controllers::{runner::Controller, triggers::those_in},
    landscape::Update,
    operations::garden::{Garden, plant},
    resources::{gardener::plant::Plant, kubernetes::Secret},
};

pub fn controller(garden: &Arc<Garden>) -> Controller {
    let plants = garden.cluster().cache::<Plant>();
    let triggers = triggers(garden)
        .on_own_if::<Plant>(|old, new| old.metadata != new.metadata)
        .on(move |update: &Update<Secret>| those_in(&plants, &update.key.namespace, |it| it.secret() == update.key));
    of::<Plant>(garden, triggers, |garden, key| plant::reconcile(garden, key).boxed())
}
