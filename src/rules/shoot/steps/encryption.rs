//! Brings what is stored in etcd into line with the resources that a Shoot wants encrypted.

use std::collections::BTreeSet;

use k8s_openapi::api::core::v1::Namespace;

use crate::{
    resources::full::{
        AnyObject, Resource, Typed,
        gardener::{
            BackupEntry, Shoot,
            shoot_status::{EncryptionAtRest, EncryptionProvider},
        },
    },
    rules::shoot::{
        components::{CIPHER, SECRETS, encrypted_resources},
        pass::Pass,
        plan::{Intent, Progress, all},
    },
};

/// On a control plane's namespace: the resources whose objects may be stored in either form, separated by commas.
///
/// The garden's BackupEntry has it too, since etcd's data outlives the namespace when the Shoot moves.
const UNSETTLED_ANNOTATION: &str = "espalier.dev/unsettled-encryption";

/// Those that the spec has added or removed in this attempt, or in one that has failed and has been taken back since.
fn unsettled(pass: Pass<'_>) -> Progress<BTreeSet<String>> {
    let blueprint = pass.blueprint;
    let recorded = blueprint.shoot.full.status.credentials.encryption_at_rest.iter().flat_map(|it| &it.resources);
    let changed = &encrypted_resources(blueprint) ^ &recorded.map(String::as_str).collect();
    let namespace: AnyObject = pass.seed().require_of(&Namespace::KIND, &blueprint.namespace)?;
    let entry: Option<AnyObject> = pass.garden().get_of(&BackupEntry::KIND, &blueprint.backup_entry())?;
    let lists = [&namespace].into_iter().chain(&entry).filter_map(|object| object.annotation(UNSETTLED_ANNOTATION));
    Ok(lists.flat_map(|list| list.split_terminator(',')).chain(changed).map(str::to_owned).collect())
}

fn edit_notes(pass: Pass<'_>, edit: &dyn Fn(&mut AnyObject)) -> Progress {
    pass.garden().edit_of(&BackupEntry::KIND, &pass.blueprint.backup_entry(), Intent::Annotate, edit)?;
    pass.seed().edit_of(&Namespace::KIND, &pass.blueprint.namespace, Intent::Annotate, edit).map(drop)
}

/// Notes them before the API server gets its new configuration.
pub fn note_changes(pass: Pass<'_>) -> Progress {
    let names = Vec::from_iter(unsettled(pass)?).join(",");
    if names.is_empty() {
        return Ok(());
    }
    edit_notes(pass, &|object| object.set_annotation(UNSETTLED_ANNOTATION, &names))
}

/// Rewrites their objects, or for a new key all that is encrypted, and only then says so in the Shoot's status.
///
/// It comes after the machines, since a webhook that runs on them may be asked about each write.
pub fn rewrite(pass: Pass<'_>) -> Progress {
    let blueprint = pass.blueprint;
    let mut unsettled = unsettled(pass)?;
    if blueprint.shoot.full.status.credentials.rotation.etcd_encryption_key.is_preparing() {
        unsettled.extend(encrypted_resources(blueprint).into_iter().chain([SECRETS]).map(str::to_owned));
    }
    if unsettled.is_empty() || blueprint.shoot.full.wants_hibernation() {
        return Ok(());
    }
    all(unsettled.iter().map(|resource| pass.cluster().rewrite(resource)))?;
    let done = EncryptionAtRest {
        resources: encrypted_resources(blueprint).into_iter().map(str::to_owned).collect(),
        provider: EncryptionProvider { r#type: CIPHER.into() },
    };
    let record = |shoot: &mut Shoot| {
        if shoot.status.uid == blueprint.uid() {
            shoot.status.credentials.encryption_at_rest = Some(done.clone());
        }
    };
    pass.garden().edit(blueprint.name(), Intent::WriteStatus, &record)?;
    edit_notes(pass, &|object| object.remove_annotation(UNSETTLED_ANNOTATION))
}
