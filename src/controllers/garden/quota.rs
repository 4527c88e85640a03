//! Controller `quota`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, quota},
    resources::gardener::bindings::{Binding, CredentialsBinding, Quota, SecretBinding},
};

/// Protects each Quota while a binding lists it.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on_change::<Quota>()
        .on_dropped_reference(SecretBinding::quotas)
        .on_dropped_reference(CredentialsBinding::quotas);
    for_each::<Quota>(garden, triggers, |garden, key| quota::reconcile(garden, key).boxed())
}
