//! The Lease by which an extension says that it runs.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;

use crate::{
    resources::{
        full::Typed,
        gardener::installations::{ControllerRegistration, Handled},
    },
    rules::policy::time_left,
};

/// The Lease's name.
pub const LEASE: &str = "gardener-extension-heartbeat";
const LIFETIME: Duration = Duration::from_mins(5);

/// When an extension for this kind and type has last renewed one of the seed's `leases`.
///
/// An extension runs in `extension-<its registration>`, to which an installation adds a suffix.
pub fn latest(
    kind: &str,
    r#type: &str,
    registrations: &[Arc<ControllerRegistration>],
    leases: &[Lease],
) -> Option<Timestamp> {
    let handles = |it: &Handled| it.kind == kind && it.r#type == r#type;
    let is_its = |lease: &&Lease| {
        let namespace = lease.key().namespace;
        let name = namespace.strip_prefix("extension-").unwrap_or_default();
        let names = [name, name.rsplit_once('-').unwrap_or_default().0];
        registrations
            .iter()
            .any(|it| names.contains(&it.metadata.name.as_str()) && it.spec.resources.iter().any(handles))
    };
    let renewal = |lease: &Lease| Some(lease.spec.as_ref()?.renew_time.as_ref()?.0);
    leases.iter().filter(is_its).filter_map(renewal).max()
}

/// Whether a renewal is recent enough to show that the extension runs.
pub fn is_current(renewal: Option<Timestamp>, now: Timestamp) -> bool {
    renewal.and_then(|time| time_left(time, LIFETIME, now)).is_some()
}
