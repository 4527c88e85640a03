//! Which changes in a cluster call for a new backup.

use super::guards;
use crate::resources::{Key, Kind, Meta, gardener::Shoot, machines::Machine};

/// Whether the spec of a MachineDeployment or MachineSet has changed. A backup takes nothing from its status.
pub fn is_respecified(old: &Meta, new: &Meta) -> bool {
    old.generation != new.generation
}

/// What a backup knows a Machine by: its provider ID and its Node. `None` while it is not worth saving.
pub fn machine_identity(machine: &Machine) -> Option<(&str, &str)> {
    machine.is_worth_saving().then(|| (machine.spec.provider_id.as_str(), machine.node()))
}

/// Whether a Shoot has come to `seed` or left it, or its backups have become possible or impossible.
pub fn affects_backups(old: &Shoot, new: &Shoot, seed: &str) -> bool {
    let is_on_seed = |shoot: &Shoot| shoot.seed_name() == Some(seed);
    is_on_seed(old) != is_on_seed(new) || guards::check_shoot(old).is_ok() != guards::check_shoot(new).is_ok()
}

/// The namespace of the control plane that an object on a seed belongs to.
pub fn control_plane_of<'a>(kind: &Kind, object: &'a Key) -> &'a str {
    if kind.namespaced {
        return &object.namespace;
    }
    // The one cluster-scoped kind is the BackupEntry, which is named `<namespace>--<UID>`.
    object.name.rsplit_once("--").unwrap_or_default().0
}
