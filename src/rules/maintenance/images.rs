//! Which versions of a machine image a worker pool can run.

use std::collections::BTreeSet;

use super::catalog::{Catalog, Kubelets, Listing};
use crate::{
    resources::gardener::{
        cloud_profile::{
            Capabilities, CapabilityDefinition, ContainerInterface, DEFAULT_RUNTIME, MachineType, Release,
        },
        shoot::{Pool, Shoot},
    },
    rules::{
        images::DEFAULT_ARCHITECTURE,
        versions::{self, Version},
    },
};

const ARCHITECTURE: &str = "architecture";

/// What a pool asks of the image that its machines run.
pub struct Needs<'a> {
    pub pool: &'a Pool,
    pub machine_type: &'a MachineType,
    pub capabilities: &'a [CapabilityDefinition],
    pub kubelet: &'a Version,
}

/// Whether a pool can go to this version of its image. A machine type that the profile lacks rules nothing out.
pub fn can_run(shoot: &Shoot, pool: &Pool, version: &str, catalog: &Catalog) -> bool {
    let offer = &catalog.offer;
    let any_type = MachineType::default();
    let machine_type = offer.machine_types.iter().find(|it| it.name == pool.machine.r#type).unwrap_or(&any_type);
    let Some(kubelet) = &versions::parse(shoot.kubelet_version(pool)) else { return false };
    let needs = Needs { pool, machine_type, capabilities: &offer.machine_capabilities, kubelet };
    let mut listings = catalog.image(&pool.machine.image.name).into_iter().flat_map(|(_, listings)| listings);
    listings.any(|listing| listing.0.version == version && needs.are_met_by(listing) == Ok(true))
}

/// Whether two pools of one Shoot get the same image. Most do, and a forecast then chooses it once.
pub(super) fn have_same_needs(one: &Pool, other: &Pool) -> bool {
    // Each field is named, so that a new one cannot be overlooked.
    let Pool {
        machine,
        cri,
        kubernetes,
        update_strategy,
        name: _,
        control_plane: _,
        minimum: _,
        maximum: _,
        zones: _,
        taints: _,
        labels: _,
        annotations: _,
    } = one;
    *machine == other.machine
        && *cri == other.cri
        && kubernetes.version == other.kubernetes.version
        && *update_strategy == other.update_strategy
}

impl Needs<'_> {
    /// The versions that the pool can run. It fails if the demands of one cannot be read.
    pub fn select<'r>(&self, listings: impl Iterator<Item = Listing<'r>>) -> Result<Vec<Listing<'r>>, String> {
        let mut fitting = Vec::new();
        for listing in listings {
            if self.are_met_by(listing)? {
                fitting.push(listing);
            }
        }
        Ok(fitting)
    }

    fn are_met_by(&self, (release, parsed): Listing<'_>) -> Result<bool, String> {
        let allows_kubelet = match &parsed.kubelets {
            Kubelets::Any => true,
            Kubelets::Within(constraint) => constraint.allows(self.kubelet),
            Kubelets::Unreadable => {
                return Err(format!("the kubeletVersionConstraint of {:.40?} cannot be read", release.version));
            }
        };
        Ok(allows_kubelet
            && self.fits_architecture(release)
            && self.fits_machine_type(release)
            && self.fits_runtimes(release)
            && self.is_reachable_in_place(release))
    }

    fn fits_architecture(&self, release: &Release) -> bool {
        let wanted = self.pool.machine.architecture.as_deref().unwrap_or(DEFAULT_ARCHITECTURE);
        match self.capabilities.iter().find(|definition| definition.name == ARCHITECTURE) {
            Some(definition) if release.capability_flavors.is_empty() => has_architecture(&definition.values, wanted),
            Some(definition) => {
                let offered = release.capability_flavors.iter().flat_map(|flavor| values(flavor, definition));
                has_architecture(offered, wanted)
            }
            None => has_architecture(&release.architectures, wanted),
        }
    }

    /// Some flavor must share a value of each capability with the machine type.
    fn fits_machine_type(&self, release: &Release) -> bool {
        let fits = |flavor: &Capabilities| {
            self.capabilities.iter().all(|definition| {
                !values(flavor, definition).is_disjoint(values(&self.machine_type.capabilities, definition))
            })
        };
        release.capability_flavors.is_empty() || release.capability_flavors.iter().any(fits)
    }

    fn fits_runtimes(&self, release: &Release) -> bool {
        let wanted = &self.pool.cri;
        let fits = |offered: &ContainerInterface| {
            offered.name == wanted.name && wanted.container_runtimes.is_subset(&offered.container_runtimes)
        };
        if release.cri.is_empty() {
            wanted.name == DEFAULT_RUNTIME && wanted.container_runtimes.is_empty()
        } else {
            release.cri.iter().any(fits)
        }
    }

    fn is_reachable_in_place(&self, release: &Release) -> bool {
        let current = &self.pool.machine.image.version;
        let updates = &release.in_place_updates;
        let is_new_enough = || {
            versions::parse(&updates.min_version_for_update)
                .is_some_and(|oldest| Some(oldest) <= versions::parse(current))
        };
        !self.pool.update_strategy.contains("InPlace")
            || (updates.supported && (release.version == *current || is_new_enough()))
    }
}

/// An image that names no architecture has the default one.
fn has_architecture<'a>(offered: impl IntoIterator<Item = &'a String>, wanted: &str) -> bool {
    let mut offered = offered.into_iter().peekable();
    if offered.peek().is_none() {
        return wanted == DEFAULT_ARCHITECTURE;
    }
    offered.any(|architecture| architecture == wanted)
}

fn values<'a>(capabilities: &'a Capabilities, definition: &'a CapabilityDefinition) -> &'a BTreeSet<String> {
    capabilities.get(&definition.name).unwrap_or(&definition.values)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;
    use crate::{resources::gardener::cloud_profile::Offer, rules::maintenance::Catalog};

    fn fits(pool: Value, release: Value) -> bool {
        let capabilities: Vec<CapabilityDefinition> = from_value(json!([
            {"name": "architecture", "values": ["amd64", "arm64"]},
            {"name": "boot", "values": ["bios", "uefi"]},
        ]))
        .unwrap();
        let machine_type = from_value(json!({"capabilities": {"architecture": ["amd64"], "boot": ["uefi"]}})).unwrap();
        let needs = Needs {
            pool: &from_value(pool).unwrap(),
            machine_type: &machine_type,
            capabilities: &capabilities,
            kubelet: &Version::new(1, 33, 0),
        };
        let mut offer = Offer::default();
        offer.kubernetes.versions.push(from_value(release).unwrap());
        let catalog = Catalog::new(offer).unwrap();
        needs.are_met_by(catalog.kubernetes().next().unwrap()).unwrap()
    }

    #[test]
    fn one_flavor_must_fit_the_machine_type_in_everything() {
        let flavors = |flavors: Value| fits(json!({}), json!({"capabilityFlavors": flavors}));
        assert!(flavors(json!([{"architecture": ["amd64"]}])));
        assert!(!flavors(
            json!([{"architecture": ["amd64"], "boot": ["bios"]}, {"architecture": ["arm64"], "boot": ["uefi"]}])
        ));
    }

    #[test]
    fn an_in_place_pool_takes_only_what_it_can_update_to() {
        let pool = json!({"updateStrategy": "AutoInPlaceUpdate", "machine": {"image": {"version": "2.0"}}});
        for (version, supported, oldest, expected) in [
            ("3.0", true, "2.0", true),
            ("3.0", true, "2.1", false),
            ("3.0", true, "", false),
            ("3.0", false, "1.0", false),
            ("2.0", true, "", true),
        ] {
            let release =
                json!({"version": version, "inPlaceUpdates": {"supported": supported, "minVersionForUpdate": oldest}});
            assert_eq!(fits(pool.clone(), release), expected, "{version} {supported} {oldest}");
        }
    }
}
