//! What users are told when a finalizer keeps an object that others still refer to.

use crate::{
    resources::{Kind, View},
    rules::conditions::name_some,
};

/// The reason of the Event on an object whose deletion has to wait.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    ResourceReferenced,
}

/// How a message names an object, such as "Shoot garden-dev/a".
pub fn describe<K: View>(object: &K) -> String {
    format!("{} {}", K::KIND.name, object.meta().key())
}

/// Says why an object of `kind` cannot go yet, unless nothing refers to it.
pub fn obstacle(kind: &Kind, referrers: &[String]) -> Option<String> {
    if referrers.is_empty() {
        return None;
    }
    Some(format!("The {} is deleted once these no longer need it: {}", kind.name, name_some(referrers)))
}
