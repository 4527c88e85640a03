//! SSH access to a Shoot's machines, as the user `gardener`.

use super::content::{Content, PRIVATE, list};
use crate::rules::shoot::{
    blueprint::Blueprint,
    keyring::Keyring,
    keys,
    pass::Pass,
    plan::{Progress, collect},
};

/// Whether the Shoot's machines let in whoever has its key pair.
pub fn is_enabled(blueprint: &Blueprint) -> bool {
    blueprint.admits_nodes() && blueprint.shoot.full.has_ssh_access()
}

/// The public keys that the machines let in: the current one, and then the one before it.
pub fn public_keys(pass: Pass<'_>) -> Progress<Vec<String>> {
    if !is_enabled(pass.blueprint) {
        return Ok(Vec::new());
    }
    let keyring = Keyring::read(pass.seed())?;
    keyring.current(keys::SSH_KEYPAIR)?;
    collect(keyring.trusted(keys::SSH_KEYPAIR).map(|pair| Ok(keys::text_in(pair, keys::SSH_PUBLIC_KEY_FILE)?)))
}

/// The key that the cloud gives to new machines, if they let in any.
pub fn public_key(pass: Pass<'_>) -> Progress<Option<String>> {
    Ok(public_keys(pass)?.into_iter().next())
}

/// Sets up the user with these keys. Without any, it stops the SSH server.
pub fn content(public_keys: &[String]) -> Content {
    let lines: Vec<&str> = public_keys.iter().map(String::as_str).collect();
    let keys = list("/var/lib/gardener-user/authorized_keys", PRIVATE, &lines);
    Content::script("gardener-user", "Opens or closes SSH access", include_str!("ssh.sh"), vec![keys])
}
