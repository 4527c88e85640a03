//! The list of MachineDeployments in a Worker's status, from which the gardenlet configures cluster-autoscaler.

use std::time::Duration;

use jiff::Timestamp;

use super::zone::Zone;
use crate::{
    resources::full::{
        Time,
        extensions::{MachineDeploymentBounds, WorkerStatus},
    },
    rules::{extension::handshake, policy::end_of},
};

/// When the list was last published.
pub fn published_at(status: &WorkerStatus) -> Option<Timestamp> {
    status.machine_deployments_last_update_time.as_ref().map(|time| time.0)
}

/// Publishes the list once in each operation, and again whenever it changes.
///
/// The gardenlet waits for its time to be later, in whole seconds, than it was. Without `zones`, the list stays as a
/// library user's actuator has written it.
pub fn publish(status: &mut WorkerStatus, zones: Option<&[Zone]>, now: Timestamp) {
    let known = status.machine_deployments.as_deref().unwrap_or_default();
    let list = zones.map_or_else(|| known.to_vec(), |zones| zones.iter().map(bounds).collect());
    let published = published_at(status);
    let begun = status.last_operation.as_ref().and_then(handshake::updated_at);
    if published > begun && list == known {
        return;
    }
    let earliest = published.max(begun).map(|time| end_of(time, Duration::from_secs(1)));
    status.machine_deployments = Some(list);
    status.machine_deployments_last_update_time = Some(Time(earliest.map_or(now, |earliest| earliest.max(now))));
}

fn bounds(zone: &Zone) -> MachineDeploymentBounds {
    MachineDeploymentBounds {
        name: zone.name.clone(),
        minimum: zone.minimum.into(),
        maximum: zone.maximum.into(),
        priority: zone.pool.priority,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        resources::{full::extensions::AnyExtension, gardener::OperationType},
        rules::extension::handshake::Times,
    };

    #[test]
    fn operations_within_one_second_each_move_the_time_on_exactly_once() {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let mut object = AnyExtension::default();
        let mut status = WorkerStatus::default();
        for _ in 0..3 {
            let before = published_at(&status);
            handshake::begin(&mut object, OperationType::Reconcile, Times { now, published: before });
            status.last_operation.clone_from(&object.status.last_operation);
            publish(&mut status, None, now);
            let after = published_at(&status);
            assert!(after > before);
            publish(&mut status, None, now);
            assert_eq!(published_at(&status), after);
            handshake::succeed(&mut object, OperationType::Reconcile, "", now);
        }
    }
}
