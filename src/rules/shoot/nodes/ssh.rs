//! SSH access to a Shoot's machines, as the user `gardener`.

use super::content::{Content, PRIVATE, list};
use crate::rules::shoot::{blueprint::Blueprint, keys, pass::Pass, plan::Progress};

/// Whether the Shoot's machines let in whoever has its key pair.
pub fn is_enabled(blueprint: &Blueprint) -> bool {
    blueprint.admits_nodes() && blueprint.shoot.full.has_ssh_access()
}

/// The key that the machines let in, if they let in any.
pub fn public_key(pass: Pass<'_>) -> Progress<Option<String>> {
    if !is_enabled(pass.blueprint) {
        return Ok(None);
    }
    Ok(Some(keys::text_in(&pass.seed().require(keys::SSH_KEYPAIR)?, keys::SSH_PUBLIC_KEY_FILE)?))
}

/// Sets up the user with this key. Without one, it stops the SSH server.
pub fn content(public_key: Option<&str>) -> Content {
    let keys = list("/var/lib/gardener-user/authorized_keys", PRIVATE, public_key.as_slice());
    Content::script("gardener-user", "Opens or closes SSH access", include_str!("ssh.sh"), vec![keys])
}
