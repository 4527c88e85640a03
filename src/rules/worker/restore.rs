//! Which saved machines a Worker must bring back on a new seed, and as what objects.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::zone::Zone;
use crate::{
    error::{Error, Result},
    resources::{
        FromJson, Kind,
        full::{
            ObjectMeta, Resource, Typed,
            machines::{Machine, MachineDeployment, MachineSet},
            shoot_state::{MACHINE_STATE, ShootStateSpec},
            typed,
        },
        is_valid_name,
        machines::NODE_LABEL,
    },
    rules::machine_state::{MachineState, SavedDeployment},
};

/// On a MachineDeployment: the UID of the Worker for which its machines were restored.
const RESTORED_ANNOTATION: &str = "espalier.dev/restored-for";

/// A saved MachineSet or Machine as it is created again. Its spec is only carried, and its status is MCM's to find.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RestoredObject {
    pub metadata: ObjectMeta,
    spec: Value,
}

typed!(RestoredObject);

/// What brings back the saved machines of one zone.
#[derive(Clone, Debug)]
pub struct ZoneRestore<'a> {
    pub zone: &'a Zone<'a>,
    /// The zone under each other class name that its saved objects have. After a move in mid-rollout, MCM needs a
    /// class of the old name to delete the old machines.
    pub old_revisions: Vec<Zone<'a>>,
    /// The MachineSets, and then the Machines.
    pub objects: Vec<(Kind, RestoredObject)>,
    replicas: i32,
}

/// The machines that a ShootState holds. An entry in an unknown form is never taken for "no machines".
pub fn saved_in(backup: &ShootStateSpec, max_unpacked_bytes: u32) -> Result<MachineState> {
    let Some(entry) = backup.gardener.iter().find(|entry| entry.r#type == MACHINE_STATE) else {
        return Ok(MachineState::default());
    };
    let unknown = || Error::invalid("spec.gardener", "must hold its machine-state in a form that Gardener writes");
    MachineState::read(&entry.data, max_unpacked_bytes)?.ok_or_else(unknown)
}

/// The zones whose saved machines have not been restored for the Worker with this UID yet.
///
/// A deployment is marked last. From then on MCM may have replaced some of its machines, which must not come back.
pub fn pending<'a>(
    saved: &MachineState,
    zones: &'a [Zone<'a>],
    deployments: &[MachineDeployment],
    worker_uid: &str,
) -> Result<Vec<ZoneRestore<'a>>> {
    let is_restored = |name: &str| {
        deployments.iter().any(|it| it.name() == name && it.annotation(RESTORED_ANNOTATION) == Some(worker_uid))
    };
    let missing = saved.deployments().filter(|saved| !is_restored(saved.name));
    let wanted = missing.filter_map(|saved| Some((saved, zones.iter().find(|zone| zone.name == saved.name)?)));
    wanted.map(|(saved, zone)| ZoneRestore::new(saved, zone)).collect()
}

impl<'a> ZoneRestore<'a> {
    fn new(saved: SavedDeployment<'_>, zone: &'a Zone<'a>) -> Result<Self> {
        let mut objects = Vec::new();
        let mut classes = BTreeSet::new();
        for set in saved.sets {
            classes.insert(MachineSet::decode(set.clone())?.spec.template.spec.class.name);
            objects.push((MachineSet::KIND, RestoredObject::from_json(&MachineSet::KIND, set.clone())?));
        }
        for machine in saved.machines {
            let Machine { spec, status, .. } = Machine::decode(machine.clone())?;
            classes.insert(spec.class.name);
            let mut restored = RestoredObject::from_json(&Machine::KIND, machine.clone())?;
            // Today's CRDs know a Machine's Node by label, and have no `status.node`.
            if let Some(node) = status.node {
                restored.set_label(NODE_LABEL, &node);
            }
            objects.push((Machine::KIND, restored));
        }
        classes.retain(|name| is_valid_name(name) && *name != zone.class_name);
        let old_revisions = classes.iter().map(|name| zone.with_class_name(name)).collect();
        Ok(Self { zone, old_revisions, objects, replicas: i32::try_from(saved.replicas).unwrap_or(i32::MAX) })
    }

    /// Makes `deployment` the zone's, with the saved count, and marks it as restored.
    pub fn apply_to_deployment(&self, deployment: &mut MachineDeployment, worker_uid: &str, is_hibernating: bool) {
        deployment.set_annotation(RESTORED_ANNOTATION, worker_uid);
        deployment.spec.replicas = self.replicas;
        self.zone.apply_to_deployment(deployment, is_hibernating);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::full,
        rules::worker::{plan, provider::BuiltIn},
    };

    #[test]
    fn saved_machines_come_back_whole_and_once_for_each_worker() {
        let pool = json!({"name": "a", "maximum": 5, "maxSurge": 1, "maxUnavailable": 0, "nodeAgentSecretName": "s"});
        let worker = plan::read_worker(&json!({"metadata": {"namespace": "ns"}, "spec": {"pools": [pool]}})).unwrap();
        let zones = plan::zones(&BuiltIn, &worker, &Value::Null).unwrap();
        let spec = json!({"class": {"name": "older"}, "future": 1});
        let machine = json!({"metadata": {"name": "m"}, "spec": spec, "status": {"node": "n"}});
        let saved = json!({"replicas": 3, "machines": [machine]});
        let saved = json!({"machineDeployments": {"ns-a-z1": saved, "ns-removed-z1": saved}});
        let saved = MachineState::read(&saved, u32::MAX).unwrap().unwrap();

        let [restore] = &pending(&saved, &zones, &[], "uid").unwrap()[..] else { panic!("one zone is wanted") };
        assert_eq!(restore.old_revisions, [zones[0].with_class_name("older")]);
        let expected = json!({"metadata": {"name": "m", "labels": {"node": "n"}}, "spec": spec});
        assert_eq!(full::to_json(&restore.objects[0].1), expected);

        let mut deployment = MachineDeployment::decode(json!({"metadata": {"name": "ns-a-z1"}})).unwrap();
        restore.apply_to_deployment(&mut deployment, "uid", false);
        assert_eq!(deployment.spec.replicas, 3);
        let count = |uid| pending(&saved, &zones, std::slice::from_ref(&deployment), uid).unwrap().len();
        assert_eq!([count("uid"), count("another")], [0, 1]);
    }
}
