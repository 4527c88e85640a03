//! The two etcd clusters of a control plane, which etcd-druid runs.

use std::sync::Arc;

use k8s_openapi::api::core::v1::SecretReference;

use super::{
    lifecycle::{ControlPlaneComponent, Tier},
    names::{ETCD_CLIENT, ETCD_EVENTS, ETCD_MAIN},
};
use crate::{
    error::Result,
    resources::{
        annotations::OPERATION_ANNOTATION,
        full::{
            ObjectMeta, Resource, Typed,
            etcd::{BackupConfig, CaReference, DruidCondition, Etcd, EtcdConfig, EtcdSpec, Store, TlsConfig},
        },
        gardener::{Operation, ROLE_LABEL, conditions::Status},
    },
    rules::{
        apply::{Component, Desired, Health, LiveObjects, string_map},
        care::{
            names::CareReason,
            workloads::{Problem, Workloads},
        },
        shoot::{
            backups,
            blueprint::Blueprint,
            certificates::{Certificate, service_names},
            endpoint::Endpoint,
            extension,
            flows::{Flow, Step},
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
    storage: &'static str,
    is_backed_up: bool,
}

/// It holds everything but Events.
pub const MAIN_ETCD: EtcdCluster = EtcdCluster { name: ETCD_MAIN, storage: "25Gi", is_backed_up: true };
/// It keeps the churn of Events away from the main one.
pub const EVENTS_ETCD: EtcdCluster = EtcdCluster { name: ETCD_EVENTS, storage: "10Gi", is_backed_up: false };

impl ControlPlaneComponent for EtcdCluster {
    fn name(&self) -> &'static str {
        self.name
    }

    fn tier(&self) -> Tier {
        Tier::Etcd
    }

    fn certificates(&self, blueprint: &Blueprint, _: &Endpoint) -> Vec<Certificate> {
        let name = self.name;
        let services = [format!("{name}-client"), format!("{name}-peer"), format!("*.{name}-peer")];
        let mut hosts: Vec<_> = services.iter().flat_map(|it| service_names(it, &blueprint.namespace)).collect();
        hosts.push(format!("{name}-local"));
        vec![
            Certificate::server(&format!("{name}-server"), keys::CA_ETCD, name, hosts.clone()),
            Certificate::server(&format!("{name}-peer"), keys::CA_ETCD_PEER, name, hosts),
        ]
    }

    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let store = if self.is_backed_up { backups::own_store(pass)? } else { None };
        let min_members = min_members(pass.blueprint, pass.step);
        pass.seed().apply(Arc::new(DesiredEtcd { cluster: *self, store, min_members }))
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
    fn scale(self, pass: Pass<'_>, count: &dyn Fn(i32) -> i32) -> Progress {
        let scale = |etcd: &mut Etcd| {
            let wanted = count(etcd.spec.replicas);
            if wanted != etcd.spec.replicas {
                etcd.spec.replicas = wanted;
                etcd.set_annotation(OPERATION_ANNOTATION, Operation::Reconcile.as_str());
            }
        };
        wait_for(pass.seed().edit(self.name, Intent::Scale, &scale)?.as_ref().and_then(pending))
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

/// An etcd cluster with all that its object needs.
struct DesiredEtcd {
    cluster: EtcdCluster,
    store: Option<Store>,
    min_members: i32,
}

impl Component for DesiredEtcd {
    fn name(&self) -> &str {
        self.cluster.name
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let running = live.get::<Etcd>(self.cluster.name)?.unwrap_or_default().spec;
        let backup = match self.store.clone() {
            Some(store) => BackupConfig {
                store: Some(store),
                full_snapshot_schedule: Some("0 0 * * *".into()),
                delta_snapshot_period: Some("5m0s".into()),
                garbage_collection_policy: Some("Exponential".into()),
                tls: None,
            },
            // Backups go on as they are, even if the Seed names no place for them.
            None if running.backup.store.is_some() => running.backup,
            None => BackupConfig::default(),
        };
        let etcd = self.etcd(live.namespace(), running.replicas.max(self.min_members), backup);
        Ok(vec![Desired::new(&etcd).annotated_when_spec_changes(OPERATION_ANNOTATION, Operation::Reconcile.as_str())])
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        let name = self.cluster.name;
        let missing = Some(format!("Etcd {name}: it does not exist"));
        Ok(Health::unless_pending(live.get(name)?.as_ref().map_or(missing, pending)))
    }
}

impl DesiredEtcd {
    fn etcd(&self, namespace: &str, replicas: i32, backup: BackupConfig) -> Etcd {
        let name = self.cluster.name;
        let secret = |name: String| SecretReference { namespace: Some(namespace.into()), name: Some(name) };
        let tls = |authority: &str, listener: &str| TlsConfig {
            ca: CaReference {
                namespace: Some(namespace.into()),
                name: Some(keys::bundle_name(authority)),
                data_key: Some(keys::BUNDLE_FILE.into()),
            },
            server: secret(format!("{name}-{listener}")),
            client: None,
        };
        let client_tls = TlsConfig { client: Some(secret(ETCD_CLIENT.into())), ..tls(keys::CA_ETCD, "server") };
        let backup = BackupConfig { tls: Some(client_tls.clone()), ..backup };
        let role = name.trim_start_matches("etcd-");
        let labels = string_map(&[("app", "etcd-statefulset"), ("role", role), (ROLE_LABEL, "controlplane")]);
        Etcd {
            metadata: ObjectMeta { name: Some(name.into()), labels: Some(labels.clone()), ..ObjectMeta::default() },
            spec: EtcdSpec {
                replicas,
                labels,
                etcd: EtcdConfig {
                    client_url_tls: Some(client_tls),
                    peer_url_tls: Some(tls(keys::CA_ETCD_PEER, "peer")),
                    quota: Some("8Gi".into()),
                },
                backup,
                storage_capacity: Some(self.cluster.storage.into()),
            },
            status: None,
        }
    }
}

/// What an Etcd still waits for, if anything.
fn pending(etcd: &Etcd) -> Option<String> {
    let status = etcd.status.clone().unwrap_or_default();
    let is_observed = status.observed_generation.unwrap_or_default() == etcd.metadata.generation.unwrap_or_default()
        && etcd.annotation(OPERATION_ANNOTATION).is_none_or(str::is_empty);
    let updated = DruidCondition::AllMembersUpdated.find(&status.conditions);
    let is_updated = updated.is_some_and(|condition| condition.status == Some(Status::True));
    let cause = match status.last_errors.first() {
        Some(error) => &error.description,
        None if !is_observed => "etcd-druid has not acted on its latest change",
        None if etcd.spec.replicas == 0 => (status.ready_replicas > 0).then_some("it is stopping")?,
        None => (!is_updated || !status.ready).then_some("it is not ready")?,
    };
    Some(format!("Etcd {}: {cause}", etcd.name()))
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
