//! Controller `credentialsbinding`.

use std::sync::Arc;

use super::{
    bindings::{self, wake_bindings_of},
    wiring::triggers,
};
use crate::{
    controllers::Controller,
    operations::garden::Garden,
    resources::gardener::bindings::{CredentialsBinding, InternalSecret, WorkloadIdentity},
};

/// Protects each CredentialsBinding, its credentials and its Quotas.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    let triggers = triggers(garden)
        .on(wake_bindings_of::<CredentialsBinding, InternalSecret>(garden))
        .on(wake_bindings_of::<CredentialsBinding, WorkloadIdentity>(garden));
    bindings::controller::<CredentialsBinding>(garden, triggers)
}
