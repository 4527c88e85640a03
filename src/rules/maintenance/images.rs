//! Which versions of a machine image a worker pool can run.

use std::collections::BTreeSet;

use crate::{
    resources::gardener::{
        cloud_profile::{
            Capabilities, CapabilityDefinition, ContainerInterface, DEFAULT_RUNTIME, MachineType, Release,
        },
        shoot::Pool,
    },
    rules::{
        images::DEFAULT_ARCHITECTURE,
        versions::{self, Constraint, Version},
    },
};

const ARCHITECTURE: &str = "architecture";

pub struct Needs<'a> {
    pub pool: &'a Pool,
    pub machine_type: &'a MachineType,
    pub capabilities: &'a [CapabilityDefinition],
    pub kubelet: &'a Version,
}

impl Needs<'_> {
    pub fn are_met_by(&self, release: &Release) -> Result<bool, String> {
        let constraint = release.kubelet_version_constraint.as_deref().map(str::parse::<Constraint>).transpose();
        let constraint = constraint
            .map_err(|()| format!("the kubeletVersionConstraint of {:.40?} cannot be read", release.version))?;
        Ok(self.fits_architecture(release)
            && self.fits_machine_type(release)
            && self.fits_runtimes(release)
            && self.is_reachable_in_place(release)
            && constraint.is_none_or(|constraint| constraint.allows(self.kubelet)))
    }

    fn fits_architecture(&self, release: &Release) -> bool {
        let wanted = self.pool.machine.architecture.as_deref().unwrap_or(DEFAULT_ARCHITECTURE);
        let offered: Vec<&String> = match self.capabilities.iter().find(|definition| definition.name == ARCHITECTURE) {
            Some(definition) if release.capability_flavors.is_empty() => definition.values.iter().collect(),
            Some(definition) => {
                release.capability_flavors.iter().flat_map(|flavor| values(flavor, definition)).collect()
            }
            None => release.architectures.iter().collect(),
        };
        offered.iter().any(|architecture| *architecture == wanted)
            || (offered.is_empty() && wanted == DEFAULT_ARCHITECTURE)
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
        let (current, updates) = (&self.pool.machine.image.version, &release.in_place_updates);
        let is_new_enough = || {
            versions::parse(&updates.min_version_for_update)
                .is_some_and(|oldest| Some(oldest) <= versions::parse(current))
        };
        !self.pool.update_strategy.contains("InPlace")
            || (updates.supported && (release.version == *current || is_new_enough()))
    }
}

fn values<'a>(capabilities: &'a Capabilities, definition: &'a CapabilityDefinition) -> &'a BTreeSet<String> {
    capabilities.get(&definition.name).unwrap_or(&definition.values)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn fits(pool: Value, release: Value) -> bool {
        let capabilities: Vec<CapabilityDefinition> =
            from_value(json!([{"name": "architecture", "values": ["amd64", "arm64"]}, {"name": "boot", "values": ["bios", "uefi"]}])).unwrap();
        let machine_type = from_value(json!({"capabilities": {"architecture": ["amd64"], "boot": ["uefi"]}})).unwrap();
        let needs = Needs {
            pool: &from_value(pool).unwrap(),
            machine_type: &machine_type,
            capabilities: &capabilities,
            kubelet: &Version::new(1, 33, 0),
        };
        needs.are_met_by(&from_value(release).unwrap()).unwrap()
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
