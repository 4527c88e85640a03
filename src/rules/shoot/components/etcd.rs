//! The two etcd clusters of a control plane, which etcd-druid runs.

use std::sync::Arc;

use super::{
    deployment,
    etcd_object::{DesiredEtcd, Upkeep, pending},
    lifecycle::{ControlPlaneComponent, Tier},
    names::{ETCD_CLIENT, ETCD_CLIENT_PORT, ETCD_EVENTS, ETCD_MAIN, ETCD_PEER_PORT, ETCD_SIDECAR_PORT},
    spread::Spread,
};
use crate::{
    resources::{
        annotations::OPERATION_ANNOTATION,
        full::{
            Resource, Typed,
            etcd::{DruidCondition, Etcd},
        },
        gardener::{Operation, conditions::Status},
    },
    rules::{
        care::{
            names::CareReason,
            workloads::{Problem, Workloads},
        },
        manifests::{
            network::{Destination, Source},
            priority::Priority,
        },
        shoot::{
            backups,
            blueprint::Blueprint,
            certificates::{Certificate, service_names},
            endpoint::Endpoint,
            extension,
            flows::{Flow, Step},
            keyring::Keyring,
            keys,
            pass::Pass,
            plan::{Intent, Progress, wait_for},
        },
    },
};

/// One etcd cluster.
#[derive(Clone, Copy, Debug)]
pub struct EtcdCluster {
    name: &'static str,
    /// The Service that etcd-druid makes for it.
    service: &'static str,
    storage: &'static str,
    is_backed_up: bool,
}

/// It holds everything but Events.
pub const MAIN_ETCD: EtcdCluster =
    EtcdCluster { name: ETCD_MAIN, service: "etcd-main-client", storage: "25Gi", is_backed_up: true };
/// It keeps the churn of Events away from the main one.
pub const EVENTS_ETCD: EtcdCluster =
    EtcdCluster { name: ETCD_EVENTS, service: "etcd-events-client", storage: "10Gi", is_backed_up: false };

impl ControlPlaneComponent for EtcdCluster {
    fn name(&self) -> &'static str {
        self.name
    }

    fn tier(&self) -> Tier {
        Tier::Etcd
    }

    fn certificates(&self, blueprint: &Blueprint, _: &Endpoint) -> Vec<Certificate> {
        let name = self.name;
        let services = [self.service.to_owned(), format!("{name}-peer"), format!("*.{name}-peer")];
        let mut hosts: Vec<_> = services.iter().flat_map(|it| service_names(it, &blueprint.namespace)).collect();
        hosts.push(format!("{name}-local"));
        vec![
            Certificate::server(&format!("{name}-server"), keys::CA_ETCD, name, hosts.clone()),
            Certificate::server(&format!("{name}-peer"), keys::CA_ETCD_PEER, name, hosts),
        ]
    }

    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let store = if self.is_backed_up { backups::own_store(pass)? } else { None };
        pass.seed().edit(self.name, Intent::Request, &repeat_lost_request)?;
        let blueprint = pass.blueprint;
        pass.seed().apply(Arc::new(DesiredEtcd {
            name: self.name,
            storage: self.storage,
            store,
            min_members: min_members(blueprint, pass.step),
            spread: Spread::of(blueprint),
            hosting: blueprint.hosting(Priority::API, &self.destinations()),
            service_annotations: blueprint.admitting(&[Source::SeedPrograms]),
            upkeep: Upkeep::of(blueprint),
            attempt: blueprint.began,
            certificates_checksum: self.certificates_checksum(pass)?,
        }))
    }

    fn stop(&self, pass: Pass<'_>) -> Progress {
        self.scale(pass, &|_| 0)
    }

    fn wake(&self, pass: Pass<'_>) -> Progress {
        self.scale(pass, &|live| if live > 0 { live } else { pass.blueprint.members() })
    }

    /// A seed's webhook guards Etcds as it does extension objects.
    fn delete(&self, pass: Pass<'_>) -> Progress {
        extension::remove(pass, &Etcd::KIND, self.name)
    }

    fn problem(&self, workloads: &Workloads) -> Option<Problem> {
        let name = self.name;
        let Some(etcd) = workloads.etcds.iter().find(|etcd| etcd.name() == name) else {
            return Some(Problem::new(CareReason::EtcdMissing, format!("Etcd {name} does not exist.")));
        };
        let Some(status) = etcd.status.as_ref().filter(|status| status.ready && etcd.spec.replicas > 0) else {
            return Some(Problem::new(CareReason::EtcdUnhealthy, format!("Etcd {name} is not ready.")));
        };
        let backup = DruidCondition::BackupReady.find(&status.conditions)?;
        let message =
            format!("The backup of Etcd {name} fails: {:.500}", backup.message.as_deref().unwrap_or_default());
        (backup.status == Some(Status::False)).then(|| Problem::new(CareReason::EtcdUnhealthy, message))
    }
}

impl EtcdCluster {
    /// etcd reads its CAs only when it starts. Before their first rotation there is no checksum, and so no restart.
    fn certificates_checksum(self, pass: Pass<'_>) -> Progress<Option<String>> {
        if !Keyring::read(pass.seed())?.is_rotated(keys::CA_ETCD) {
            return Ok(None);
        }
        let bundles = [keys::CA_ETCD, keys::CA_ETCD_PEER].map(keys::bundle_name);
        let own = ["server", "peer"].map(|listener| format!("{}-{listener}", self.name));
        let mounted = bundles.into_iter().chain(own).chain([ETCD_CLIENT.to_owned()]);
        deployment::checksum_of_secrets(pass, mounted).map(Some)
    }

    /// The sidecars keep Leases on the seed, and the members and their sidecars talk to each other.
    fn destinations(self) -> Vec<Destination> {
        let ports = [ETCD_CLIENT_PORT, ETCD_PEER_PORT, ETCD_SIDECAR_PORT];
        let members = ports.map(|port| Destination::Service(self.service, port));
        backups::TO_OBJECT_STORES.into_iter().chain([Destination::SeedApiServer]).chain(members).collect()
    }

    fn scale(self, pass: Pass<'_>, count: &dyn Fn(i32) -> i32) -> Progress {
        let scale = |etcd: &mut Etcd| {
            let wanted = count(etcd.spec.replicas);
            if wanted != etcd.spec.replicas {
                etcd.spec.replicas = wanted;
                etcd.set_annotation(OPERATION_ANNOTATION, Operation::Reconcile.as_str());
            }
            repeat_lost_request(etcd);
        };
        wait_for(pass.seed().edit(self.name, Intent::Scale, &scale)?.as_ref().and_then(pending))
    }
}

/// etcd-druid removes the request when a reconcile ends, even if the spec has changed since that began.
fn repeat_lost_request(etcd: &mut Etcd) {
    if !etcd.is_observed() && etcd.annotation(OPERATION_ANNOTATION).is_none() {
        etcd.set_annotation(OPERATION_ANNOTATION, Operation::Reconcile.as_str());
    }
}

/// The fewest members that a step leaves an Etcd with. Only the last steps of a flow stop any.
///
/// Only a single member can be restored from backups, so the others join in a later step. That holds for a sleeping
/// Shoot too, whose members would otherwise wake together on empty volumes.
fn min_members(blueprint: &Blueprint, step: Step) -> i32 {
    match blueprint.flow {
        Flow::Restore if step != Step::EtcdMembers => 1,
        Flow::Reconcile if blueprint.stays_asleep => 0,
        _ => blueprint.members(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_restored_etcd_starts_alone_whether_its_shoot_sleeps_or_not() {
        let available = Blueprint::sample(&json!({"spec": {"controlPlane": {"highAvailability": {}}}}));
        for (flow, stays_asleep, expected) in [
            (Flow::Restore, true, [1, 3]),
            (Flow::Restore, false, [1, 3]),
            (Flow::Reconcile, true, [0, 0]),
            (Flow::Reconcile, false, [3, 3]),
        ] {
            let blueprint = Blueprint { flow, stays_asleep, ..available.clone() };
            assert_eq!([Step::Etcd, Step::EtcdMembers].map(|step| min_members(&blueprint, step)), expected);
        }
    }
}
