//! An object as JSON, read as each of the kinds that users write or that hold other objects.

#![no_main]

use espalier_fuzz::{
    resources::{
        Raw, View, extensions,
        gardener::{Seed, Shoot, cloud_profile::CloudProfile, installations, project::Project},
        kubermatic, kubernetes, machines,
    },
    rules::{fleet::facets, hibernation},
    time,
};

fn read<K: View>(text: &str) -> Option<K> {
    let view = Raw::parse(text).decode::<K>().map_err(|unreadable| unreadable.message()).ok()?;
    let _ = (view.owned_namespace(), view.meta().labels.iter().count());
    Some(view)
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Some(shoot) = read::<Shoot>(text) {
        facets::of_shoot(&shoot);
        let _ = hibernation::decide(&shoot, None, None, time(""));
    }
    if let Some(seed) = read::<Seed>(text) {
        let _ = (facets::of_seed(&seed), facets::capacity(&seed));
    }
    if let Some(cluster) = read::<kubermatic::Cluster>(text) {
        facets::of_cluster(&cluster, "", None);
    }
    read::<CloudProfile>(text);
    read::<Project>(text);
    read::<installations::ControllerRegistration>(text);
    read::<extensions::ShootCluster>(text);
    read::<extensions::Worker>(text);
    read::<machines::Machine>(text);
    read::<kubernetes::Secret>(text);
});
