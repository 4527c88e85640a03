//! Which MachineSets and Machines belong to which MachineDeployment.

use std::collections::BTreeMap;

use crate::resources::{Meta, machines::DEPLOYMENT_LABEL};

/// The machine objects of one namespace, each in one place. The order of the input does not matter.
#[derive(Debug)]
pub struct MachineTree<'a, D, S, M> {
    /// Sorted by name.
    pub branches: Vec<Branch<'a, D, S, M>>,
    /// Machines whose MachineDeployment does not exist, sorted by name.
    pub unassigned: Vec<&'a M>,
}

/// One MachineDeployment with its MachineSets and Machines.
#[derive(Debug)]
pub struct Branch<'a, D, S, M> {
    pub deployment: &'a D,
    /// Sorted by name.
    pub sets: Vec<&'a S>,
    /// In Gardener's order: those without an owner, then set by set, each group by name.
    pub machines: Vec<&'a M>,
}

impl<'a, D: AsRef<Meta>, S: AsRef<Meta>, M: AsRef<Meta>> MachineTree<'a, D, S, M> {
    /// Assigns objects by their owner references, or by their label where they have no owner.
    pub fn new(
        deployments: impl IntoIterator<Item = &'a D>,
        sets: impl IntoIterator<Item = &'a S>,
        machines: impl IntoIterator<Item = &'a M>,
    ) -> Self {
        let mut branches: BTreeMap<&str, Branch<D, S, M>> = deployments
            .into_iter()
            .map(|deployment| {
                (deployment.as_ref().name.as_str(), Branch { deployment, sets: Vec::new(), machines: Vec::new() })
            })
            .collect();

        let mut deployment_of_set: BTreeMap<&str, &str> = BTreeMap::new();
        for set in sorted_by_name(sets) {
            let meta = set.as_ref();
            if let Some(deployment) = owner(meta, "MachineDeployment").or_else(|| labelled_deployment(meta))
                && let Some(branch) = branches.get_mut(deployment)
            {
                branch.sets.push(set);
                deployment_of_set.insert(&meta.name, deployment);
            }
        }

        let mut unassigned = Vec::new();
        for machine in sorted_by_name(machines) {
            let deployment = match machine_set_of(machine.as_ref()) {
                Some(set) => deployment_of_set.get(set).copied(),
                None => labelled_deployment(machine.as_ref()),
            };
            match deployment.and_then(|name| branches.get_mut(name)) {
                Some(branch) => branch.machines.push(machine),
                None => unassigned.push(machine),
            }
        }

        let mut branches: Vec<_> = branches.into_values().collect();
        for branch in &mut branches {
            branch.machines.sort_by_key(|&machine| machine_set_of(machine.as_ref()));
        }
        Self { branches, unassigned }
    }
}

/// The name of the MachineSet that owns a Machine.
pub fn machine_set_of(machine: &Meta) -> Option<&str> {
    owner(machine, "MachineSet")
}

fn owner<'a>(meta: &'a Meta, kind: &str) -> Option<&'a str> {
    meta.owner_references.iter().find(|owner| owner.kind == kind).map(|owner| owner.name.as_str())
}

/// Restored objects have no owner until MCM adopts them.
fn labelled_deployment(meta: &Meta) -> Option<&str> {
    meta.labels.get(DEPLOYMENT_LABEL).filter(|_| meta.owner_references.is_empty())
}

fn sorted_by_name<'a, T: AsRef<Meta>>(objects: impl IntoIterator<Item = &'a T>) -> Vec<&'a T> {
    let mut sorted: Vec<&T> = objects.into_iter().collect();
    sorted.sort_by_key(|&object| &object.as_ref().name);
    sorted
}
