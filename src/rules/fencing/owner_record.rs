//! The DNS record that stands for the latest epoch, and when it may confirm a control plane.
//!
//! Every control plane of a Shoot writes the same record. So a write of an old one that is held up, and arrives after a
//! recovery's, would have DNS confirm the old one again.

use jiff::Timestamp;

use super::Timing;
use crate::{
    resources::{
        Key,
        full::{Typed, extensions::AnyExtension},
        hash::sha256,
    },
    rules::{extension::handshake, policy::end_of},
};

/// Follows the Shoot's name in that of the DNSRecord.
pub const SUFFIX: &str = "owner";

/// The first label of the record's host. A later Shoot of the same name must not confirm an earlier one's leftovers.
pub fn first_label(shoot_uid: &str) -> String {
    format!("{SUFFIX}-{:.8}", sha256(shoot_uid))
}

/// The DNSRecord in a control plane's namespace.
pub fn key(namespace: &impl Typed, shoot: &Key) -> Key {
    Key::new(namespace.name(), format!("{}-{SUFFIX}", shoot.name))
}

/// When the extension last wrote the record, unless it may be about to write it again.
pub fn written_at(record: &AnyExtension) -> Option<Timestamp> {
    record.last_operation().filter(|_| !handshake::is_due(record)).and_then(handshake::updated_at)
}

/// Whether a control plane's own write was over before the garden last confirmed it, and so before any recovery.
pub fn may_confirm(written: Option<Timestamp>, confirmed: Option<Timestamp>, timing: Timing) -> bool {
    written.is_some_and(|written| Some(end_of(written, timing.margin())) <= confirmed)
}
