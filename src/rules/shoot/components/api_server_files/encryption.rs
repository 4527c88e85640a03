//! What the API server encrypts in etcd.

use std::collections::BTreeSet;

use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde_json::{Value, json};

use super::files::ENCRYPTION;
use crate::error::Result;
use crate::rules::shoot::{
    blueprint::Blueprint, components::names::API_SERVER_CONFIG, keyring::Keyring, keys, pass::Pass, plan::Progress,
};

/// The one cipher that Espalier uses.
pub const CIPHER: &str = "aescbc";
/// The resource that is always encrypted.
pub const SECRETS: &str = "secrets";
const ALL_OTHERS: &str = "*.*";

/// The resources that the Shoot wants encrypted besides Secrets, such as `configmaps`.
pub fn encrypted_resources(blueprint: &Blueprint) -> BTreeSet<&str> {
    let listed = &blueprint.spec().kubernetes.kube_api_server.encryption_config.resources;
    // Gardener also takes `configmaps.` for a resource of the core group.
    listed.iter().map(|name| name.trim_end_matches('.')).filter(|name| *name != SECRETS).collect()
}

/// The first key of the first provider of an entry writes, and all of them read.
pub fn config(pass: Pass<'_>) -> Progress<Value> {
    let keyring = Keyring::read(pass.seed())?;
    let current = keyring.current(keys::ENCRYPTION_KEY)?;
    let others = keyring.trusted(keys::ENCRYPTION_KEY).filter(|key| *key != current);
    let listed: Vec<Value> = [current].into_iter().chain(others).map(entry_for).collect::<Result<_>>()?;
    let encrypted = json!({CIPHER: {"keys": listed}});
    let plain = json!({"identity": {}});
    let resources: Vec<&str> = [SECRETS].into_iter().chain(encrypted_resources(pass.blueprint)).collect();
    let mut entries = vec![json!({"resources": resources, "providers": [encrypted, plain]})];
    if may_hold_more_than_secrets(pass)? {
        entries.push(json!({"resources": [ALL_OTHERS], "providers": [plain, encrypted]}));
    }
    Ok(json!({"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": entries}))
}

fn entry_for(key: &Secret) -> Result<Value> {
    Ok(json!({"name": keys::text_in(key, "key")?, "secret": ByteString(keys::bytes_in(key, "secret")?.to_vec())}))
}

/// Whether every other resource must be read with the key too.
///
/// So what has once been encrypted stays readable, whatever becomes of the spec or of an attempt. Only a control plane
/// that has never had a use for that is spared the restart that adding it takes.
fn may_hold_more_than_secrets(pass: Pass<'_>) -> Progress<bool> {
    let blueprint = pass.blueprint;
    let running: Secret = pass.seed().get(API_SERVER_CONFIG)?.unwrap_or_default();
    Ok(blueprint.is_seed_prepared
        || !encrypted_resources(blueprint).is_empty()
        || blueprint.shoot.full.status.credentials.encryption_at_rest.is_some()
        || keys::text_in(&running, ENCRYPTION).is_ok_and(|file| file.contains(ALL_OTHERS)))
}
