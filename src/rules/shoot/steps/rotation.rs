//! Brings new keys into use, and takes the old ones away.

use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use serde_json::Value;

use super::{account_tokens, backups, keys::rank};
use crate::{
    resources::{
        View,
        full::{AnyObject, Resource, Typed},
        gardener::ShootState,
        json,
    },
    rules::{
        backup::content::Content,
        rotation::{Subject, phases},
        shoot::{
            components::{self, API_SERVER, SharedSecrets},
            fault::Fault,
            keyring::{Keyring, Standing},
            keys::{self, PersistentKey},
            pass::Pass,
            plan::{Intent, Progress, Selection, all, wait_for},
            tokens,
        },
    },
};

fn is_preparing(pass: Pass<'_>, subject: Subject) -> bool {
    subject.of(&pass.blueprint.shoot.full.status.credentials.rotation).is_preparing()
}

/// Makes the staged keys the current ones. By now, etcd and every API server trust them.
pub fn use_new_keys(pass: Pass<'_>) -> Progress {
    components::wait_for_old_pods(pass, API_SERVER)?;
    let keyring = Keyring::read(pass.seed())?;
    save_staged_keys(pass, &keyring)?;
    let rotated = PersistentKey::all().filter(|key| is_preparing(pass, key.subject));
    all(rotated.map(|key| rank(pass, &keyring, key, usize::MAX)))
}

/// If the seed were lost, nothing could read what a key has encrypted that is in no backup.
///
/// Only the keys are added. During a restore, the seed does not yet have all the rest of a backup.
fn save_staged_keys(pass: Pass<'_>, keyring: &Keyring) -> Progress {
    let name = pass.blueprint.name();
    let Some(state) = pass.garden().get_of::<Value>(&ShootState::KIND, name)? else { return Ok(()) };
    let saved = Content::saved_in(&state)?;
    let generations = PersistentKey::all().flat_map(|key| keyring.generations(key.role));
    let is_unsaved = |key: &&Secret| saved.saved_secrets().all(|saved| saved.name != key.name());
    let staged: Vec<Secret> =
        generations.filter(|key| Standing::of(key) == Standing::Staged).filter(is_unsaved).cloned().collect();
    if staged.is_empty() {
        return Ok(());
    }
    let mut added = Content::default();
    added.add_secrets(&staged);
    let spec = json::to_value(added.merged_over(saved).spec());
    pass.garden().store(&ShootState::KIND, name, Intent::Write, json::with(state, "spec", spec))
}

/// Sees to it that all which gets its credentials from the cluster gets new ones, before any new machine asks.
pub fn renew_credentials(pass: Pass<'_>) -> Progress {
    let shoot = &pass.blueprint.shoot.full;
    if pass.blueprint.stays_asleep {
        return Ok(());
    }
    if is_preparing(pass, Subject::ServiceAccountKey) && components::has_resource_manager(pass)? {
        tokens::renew_requested(pass)?;
    }
    if phases::is_under_way(shoot, Subject::ServiceAccountKey) {
        account_tokens::renew(pass, is_preparing(pass, Subject::ServiceAccountKey))?;
    }
    if is_preparing(pass, Subject::Authorities) { wait_for_root_certificates(pass) } else { Ok(()) }
}

/// A Pod takes the CAs from a ConfigMap of its namespace, and most programs read them only once.
fn wait_for_root_certificates(pass: Pass<'_>) -> Progress {
    let bundle = keys::bundle(pass.seed(), keys::CA)?;
    let copies: Vec<ConfigMap> =
        pass.cluster().list(&ConfigMap::KIND, Selection::Fields("metadata.name=kube-root-ca.crt"))?;
    let is_outdated = |copy: &&ConfigMap| copy.data.as_ref().and_then(|data| data.get("ca.crt")) != Some(&bundle);
    copies.iter().filter(is_outdated).try_for_each(|copy| {
        let namespace: Option<AnyObject> = pass.cluster().get_of(&Namespace::KIND, &copy.key().namespace)?;
        let is_kept_current = namespace.is_some_and(|namespace| !namespace.is_deleting());
        wait_for(is_kept_current.then(|| format!("ConfigMap {} lacks the new CA", copy.key())))
    })
}

/// Takes a snapshot that the new encryption key can read alone, since the next phase deletes the old one.
pub fn snapshot(pass: Pass<'_>) -> Progress {
    if !is_preparing(pass, Subject::EncryptionKey) || pass.blueprint.shoot.full.wants_hibernation() {
        return Ok(());
    }
    backups::take_snapshot_if_backed_up(pass)
}

/// Deletes the retired keys, and the kubeconfigs that trusted them. No Pod mounts either any more.
pub fn delete_old_keys(pass: Pass<'_>) -> Progress {
    let keyring = Keyring::read(pass.seed())?;
    check_in_use(&keyring)?;
    let generations = PersistentKey::all().flat_map(|key| keyring.generations(key.role));
    let retired = generations.filter(|key| Standing::of(key) == Standing::Retired);
    all(retired.map(|key| pass.seed().delete(&Secret::KIND, key.name())))?;
    if keyring.is_rotated(keys::CA) { SharedSecrets::prune(pass) } else { Ok(()) }
}

/// If a reconcile succeeded with a key that is only staged, the next phase would delete the one that is really used.
fn check_in_use(keyring: &Keyring) -> Progress {
    let mut generations = PersistentKey::all().flat_map(|key| keyring.generations(key.role));
    match generations.find(|key| Standing::of(key) == Standing::Staged) {
        Some(key) => Err(Fault::new(format!(
            "Secret {} was made for a rotation, and is not in use yet; restore the Shoot's status.credentials, or \
             delete that Secret",
            key.name()
        ))
        .into()),
        None => Ok(()),
    }
}
