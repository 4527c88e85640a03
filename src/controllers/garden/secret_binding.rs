//! Controller `secretbinding`.

use std::sync::Arc;

use super::{bindings, wiring::triggers};
use crate::{controllers::Controller, operations::garden::Garden, resources::gardener::bindings::SecretBinding};

/// Protects each SecretBinding, its Secret and its Quotas.
pub fn controller(garden: &Arc<Garden>) -> Controller {
    bindings::controller::<SecretBinding>(garden, triggers(garden))
}
