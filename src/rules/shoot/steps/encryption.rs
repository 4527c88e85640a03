//! Brings what is stored in etcd into line with the resources that a Shoot wants encrypted.

use std::collections::BTreeSet;

use crate::{
    resources::full::gardener::{
        Shoot,
        shoot_status::{EncryptionAtRest, EncryptionProvider},
    },
    rules::shoot::{
        components::{CIPHER, encrypted_resources},
        pass::Pass,
        plan::{Intent, Progress, all},
    },
};

/// Rewrites the objects of each resource that was added or removed, and only then says so in the Shoot's status.
///
/// It comes after the machines, since a webhook that runs on them may be asked about each write.
pub fn rewrite(pass: Pass<'_>) -> Progress {
    let blueprint = pass.blueprint;
    let wanted = encrypted_resources(blueprint);
    let recorded = blueprint.shoot.full.status.credentials.encryption_at_rest.iter().flat_map(|it| &it.resources);
    let recorded: BTreeSet<&str> = recorded.map(String::as_str).collect();
    if wanted == recorded || blueprint.shoot.full.wants_hibernation() {
        return Ok(());
    }
    all(wanted.symmetric_difference(&recorded).map(|resource| pass.cluster().rewrite(resource)))?;
    let done = EncryptionAtRest {
        resources: wanted.into_iter().map(str::to_owned).collect(),
        provider: EncryptionProvider { r#type: CIPHER.into() },
    };
    let record = |shoot: &mut Shoot| {
        if shoot.status.uid == blueprint.uid() {
            shoot.status.credentials.encryption_at_rest = Some(done.clone());
        }
    };
    pass.garden().edit(blueprint.name(), Intent::WriteStatus, &record).map(drop)
}
