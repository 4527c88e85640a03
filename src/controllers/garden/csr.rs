//! Controller `csr`.

use std::sync::Arc;

use futures::FutureExt;

use super::wiring::{for_each, triggers};
use crate::{
    controllers::Controller,
    operations::garden::{Garden, csr},
    resources::kubernetes::Csr,
};

/// Answers the certificate requests of gardenlets.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden).on_change::<Csr>();
    for_each::<Csr>(garden, triggers, |garden, key| csr::reconcile(garden, key).boxed())
}
