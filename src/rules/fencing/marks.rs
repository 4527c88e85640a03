//! The annotations of the protocol. They are on a control plane's namespace and on the garden's BackupEntry, neither of
//! which a project's members can write.

use jiff::Timestamp;

use crate::resources::{Key, annotations::FENCED_SHOOT_ANNOTATION, full::Typed};

/// On both: see [`Epoch`](super::Epoch). It is absent before the first recovery.
pub const EPOCH_ANNOTATION: &str = "espalier.dev/epoch";
/// On both: for how many seconds a permit is given.
pub const DURATION_ANNOTATION: &str = "espalier.dev/permit-seconds";

/// On the namespace: when its permit ends. Without it, nothing is held back.
pub const PERMIT_ANNOTATION: &str = "espalier.dev/permit-until";
/// On the namespace: when the garden was last asked, and confirmed its epoch.
pub const CONFIRMED_ANNOTATION: &str = "espalier.dev/confirmed-at";
/// On the namespace: the DNS name whose address stands for the latest epoch.
pub const OWNER_RECORD_ANNOTATION: &str = "espalier.dev/owner-record";
/// On the namespace of a recovery: when the owner record was seen to have its epoch.
pub const ANNOUNCED_ANNOTATION: &str = "espalier.dev/announced-at";
/// On the namespace, once it has heard of a later epoch. It then stays stopped, whoever falls silent afterwards.
pub const SUPERSEDED_ANNOTATION: &str = "espalier.dev/superseded";

/// On the BackupEntry: the seed whose API server was seen to enforce the permit of the latest control plane.
pub const FENCED_ON_ANNOTATION: &str = "espalier.dev/fenced-on";
/// On the BackupEntry, until a recovery has succeeded: the seed that was lost.
pub const RECOVERING_ANNOTATION: &str = "espalier.dev/recovering-from";
/// On the BackupEntry: `true` has a superseded control plane stopped, and not removed.
pub const KEEP_LEFTOVERS_ANNOTATION: &str = "espalier.dev/keep-leftovers";

/// The time in one of these annotations.
pub fn time(object: &impl Typed, annotation: &str) -> Option<Timestamp> {
    object.annotation(annotation)?.parse().ok()
}

/// Reads the value of [`FENCED_SHOOT_ANNOTATION`].
pub fn parse_shoot(value: Option<&str>) -> Option<Key> {
    value?.split_once('/').map(|(namespace, name)| Key::new(namespace, name))
}

/// The Shoot that a namespace is fenced for.
pub fn shoot(namespace: &impl Typed) -> Option<Key> {
    parse_shoot(namespace.annotation(FENCED_SHOOT_ANNOTATION))
}
