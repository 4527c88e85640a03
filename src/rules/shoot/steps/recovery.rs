//! What a restore does in addition when the old seed has not handed the Shoot over.

use k8s_openapi::api::core::v1::{ConfigMap, Namespace};

use super::credentials::copy_secret;
use crate::{
    resources::full::{AnyObject, Resource, Typed, gardener::BackupEntry},
    rules::{
        fencing::{
            Epoch,
            marks::{self, ANNOUNCED_ANNOTATION, RECOVERING_ANNOTATION},
        },
        policy::end_of,
        shoot::{
            components::CLUSTER_IDENTITY,
            fault::Fault,
            pass::Pass,
            plan::{Intent, Progress, wait_for},
            requests,
        },
    },
};

/// Has the owner record say this control plane's epoch.
pub fn announce(pass: Pass<'_>) -> Progress {
    let Some(name) = requests::owner_name(pass.blueprint) else { return Ok(()) };
    copy_secret(pass, &name.provider.credentials, pass.seed(), &name.secret())?;
    name.announcement(pass.blueprint).ask_and_wait(pass)
}

/// Waits until no earlier control plane can have a permit. From the announcement on, none gets another.
pub fn fence_off(pass: Pass<'_>) -> Progress {
    let Some(timing) = pass.blueprint.recovery else { return Ok(()) };
    announce(pass)?;
    let note = |namespace: &mut AnyObject| {
        if marks::time(namespace, ANNOUNCED_ANNOTATION).is_none() {
            namespace.set_annotation(ANNOUNCED_ANNOTATION, &pass.now.to_string());
        }
    };
    let namespace = pass.seed().edit_of(&Namespace::KIND, &pass.blueprint.namespace, Intent::Annotate, &note)?;
    let announced = namespace.and_then(|namespace| marks::time(&namespace, ANNOUNCED_ANNOTATION)).unwrap_or(pass.now);
    let end = end_of(announced, timing.wait());
    wait_for((pass.now < end).then(|| format!("its permit may last until {end:.0}")))
}

/// Fails if etcd has started empty. The cluster's controllers would take that for the wish to have nothing.
pub fn check_restored(pass: Pass<'_>) -> Progress {
    if pass.blueprint.recovery.is_none() || pass.cluster().has(&ConfigMap::KIND, CLUSTER_IDENTITY)? {
        return Ok(());
    }
    Err(Fault::new(format!(
        "the old seed's bucket had no snapshot with the cluster's data; to go on with an empty cluster, remove the \
         annotation {RECOVERING_ANNOTATION} from BackupEntry {}",
        pass.blueprint.backup_entry()
    ))
    .into())
}

/// Says in the garden that the recovery has succeeded, after which the old seed removes its leftovers.
pub fn conclude(pass: Pass<'_>) -> Progress {
    edit_entry(pass, &|entry| entry.remove_annotation(RECOVERING_ANNOTATION))
}

/// Edits the garden's BackupEntry, or creates it, unless a recovery has given the Shoot to another control plane.
pub fn edit_entry(pass: Pass<'_>, edit: &dyn Fn(&mut BackupEntry)) -> Progress {
    let blueprint = pass.blueprint;
    let name = blueprint.backup_entry();
    if pass.garden().get::<BackupEntry>(&name)?.is_some_and(|entry| Epoch::of(&entry) > blueprint.epoch) {
        return Err(Fault::new("the Shoot has been recovered on another seed meanwhile").into());
    }
    let edit_ours = |entry: &mut BackupEntry| {
        blueprint.epoch.note_on(entry);
        edit(entry);
    };
    pass.garden().create_or_edit(&name, Intent::Write, &edit_ours).map(drop)
}
