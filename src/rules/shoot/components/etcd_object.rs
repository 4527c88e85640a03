//! The Etcd that etcd-druid is asked to run.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::{SecretReference, TopologySpreadConstraint};

use super::{deployment::CHECKSUM_ANNOTATION, names::ETCD_CLIENT, spread::Spread};
use crate::{
    error::Result,
    resources::{
        annotations::OPERATION_ANNOTATION,
        full::{
            ObjectMeta, Typed,
            etcd::{
                BackupConfig, CaReference, ClientService, DruidCondition, Etcd, EtcdConfig, EtcdSpec,
                SchedulingConstraints, Store, TlsConfig,
            },
        },
        gardener::{ROLE_LABEL, conditions::Status},
        hash::sha256,
    },
    rules::{
        apply::{Component, Desired, Health, LiveObjects, string_map},
        maintenance::window::Window,
        shoot::{
            backups::SNAPSHOT_PERIOD,
            blueprint::{Blueprint, Hosting},
            keys,
        },
    },
};

const SAFE_TO_EVICT_ANNOTATION: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

/// An etcd cluster with all that its object needs.
pub struct DesiredEtcd {
    pub name: &'static str,
    /// The size of a new one's volumes.
    pub storage: &'static str,
    pub store: Option<Store>,
    pub min_members: i32,
    pub spread: Option<Spread>,
    pub hosting: Hosting,
    pub service_annotations: Option<BTreeMap<String, String>>,
    pub upkeep: Upkeep,
    /// When the attempt began. etcd-druid brings the members to its own latest images only when it is asked.
    pub attempt: Timestamp,
    /// A change to it restarts the members.
    pub certificates_checksum: Option<String>,
}

impl Component for DesiredEtcd {
    fn name(&self) -> &str {
        self.name
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let running = live.get::<Etcd>(self.name)?.map(|etcd| etcd.spec);
        let labels = self.labels();
        let etcd = Etcd {
            metadata: ObjectMeta { name: Some(self.name.into()), labels: Some(labels), ..ObjectMeta::default() },
            spec: self.spec(live.namespace(), running),
            status: None,
        };
        Ok(vec![Desired::new(&etcd).reconciled_once_for(&self.attempt.to_string())])
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        let missing = Some(format!("Etcd {}: it does not exist", self.name));
        Ok(Health::unless_pending(live.get(self.name)?.as_ref().map_or(missing, pending)))
    }
}

impl DesiredEtcd {
    fn labels(&self) -> BTreeMap<String, String> {
        let role = self.name.trim_start_matches("etcd-");
        string_map(&[("app", "etcd-statefulset"), ("role", role), (ROLE_LABEL, "controlplane")])
    }

    fn pod_annotations(&self) -> Option<BTreeMap<String, String>> {
        // Moving the only member takes the Shoot's API down.
        let stays = self.spread.is_none().then_some((SAFE_TO_EVICT_ANNOTATION, "false"));
        let checksum = self.certificates_checksum.as_deref().map(|checksum| (CHECKSUM_ANNOTATION, checksum));
        let annotations: Vec<_> = stays.into_iter().chain(checksum).collect();
        (!annotations.is_empty()).then(|| string_map(&annotations))
    }

    fn spec(&self, namespace: &str, running: Option<EtcdSpec>) -> EtcdSpec {
        let name = self.name;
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
        let constraints =
            self.spread.map(|spread| spread.constraints(&self.labels(), running.as_ref().map(constraints_of)));
        let running = running.unwrap_or_default();
        EtcdSpec {
            replicas: running.replicas.max(self.min_members),
            labels: self.labels().into_iter().chain(self.hosting.labels.clone()).collect(),
            priority_class_name: self.hosting.priority_class.clone(),
            annotations: self.pod_annotations(),
            scheduling_constraints: constraints
                .map(|all| SchedulingConstraints { topology_spread_constraints: Some(all) }),
            etcd: EtcdConfig {
                client_url_tls: Some(client_tls.clone()),
                peer_url_tls: Some(tls(keys::CA_ETCD_PEER, "peer")),
                quota: Some("8Gi".into()),
                defragmentation_schedule: Some(self.upkeep.defragmentation()),
                client_service: self.service_annotations.clone().map(|all| ClientService { annotations: Some(all) }),
            },
            backup: BackupConfig { tls: Some(client_tls), ..self.backup(running.backup) },
            // A provider's webhook may have chosen another size, and etcd-druid cannot change that of a volume.
            storage_capacity: running.storage_capacity.or_else(|| Some(self.storage.into())),
        }
    }

    fn backup(&self, running: BackupConfig) -> BackupConfig {
        match self.store.clone() {
            Some(store) => BackupConfig {
                store: Some(store),
                full_snapshot_schedule: Some(self.upkeep.snapshot()),
                delta_snapshot_period: Some(format!("{}m0s", SNAPSHOT_PERIOD.as_secs() / 60)),
                garbage_collection_policy: Some("Exponential".into()),
                // By default, the sidecar lists the bucket every minute.
                garbage_collection_period: Some("12h0m0s".into()),
                tls: None,
            },
            // Backups go on as they are, even if the Seed names no place for them.
            None if running.store.is_some() => running,
            None => BackupConfig::default(),
        }
    }
}

fn constraints_of(spec: &EtcdSpec) -> &[TopologySpreadConstraint] {
    spec.scheduling_constraints.as_ref().and_then(|it| it.topology_spread_constraints.as_deref()).unwrap_or_default()
}

/// The time of day of an etcd's full snapshot, which its defragmentation follows.
///
/// It lies in the Shoot's maintenance window, and differs between Shoots, so that a seed's etcds are not all busy at once.
#[derive(Clone, Copy, Debug)]
pub struct Upkeep(Timestamp);

impl Upkeep {
    /// The shortest window leaves this long after the last moment at which work may begin in it.
    const DEFRAGMENTATION_DELAY: SignedDuration = SignedDuration::from_mins(10);

    /// The same for as long as the Shoot's window stays the same.
    pub fn of(blueprint: &Blueprint) -> Self {
        let window = Window::parse(&blueprint.shoot.view.spec.maintenance.time_window).map(Window::effective);
        let begin = window.and_then(|window| window.next_begin(Timestamp::UNIX_EPOCH)).unwrap_or_default();
        let minutes = window.map_or(24 * 60, |window| window.length().as_secs() / 60).max(1);
        let share = u64::from_str_radix(&format!("{:.8}", sha256(blueprint.uid())), 16).unwrap_or_default() % minutes;
        Self(begin + SignedDuration::from_mins(share.cast_signed()))
    }

    fn snapshot(self) -> String {
        daily_at(self.0)
    }

    fn defragmentation(self) -> String {
        daily_at(self.0 + Self::DEFRAGMENTATION_DELAY)
    }
}

fn daily_at(time: Timestamp) -> String {
    time.strftime("%-M %-H * * *").to_string()
}

/// What an Etcd still waits for, if anything.
pub fn pending(etcd: &Etcd) -> Option<String> {
    let status = etcd.status.clone().unwrap_or_default();
    let is_observed = etcd.is_observed() && etcd.annotation(OPERATION_ANNOTATION).is_none_or(str::is_empty);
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
    use std::collections::BTreeSet;

    use serde_json::json;

    use super::*;

    #[test]
    fn upkeep_differs_between_shoots_and_stays_in_the_window() {
        let window = json!({"begin": "234500+0000", "end": "001500+0000"});
        let mut schedules = BTreeSet::new();
        for uid in 0..40 {
            let shoot = json!({"metadata": {"uid": uid.to_string()}, "spec": {"maintenance": {"timeWindow": window}}});
            let blueprint = Blueprint::sample(&shoot);
            let (upkeep, window) = (Upkeep::of(&blueprint), &blueprint.shoot.view.spec.maintenance.time_window);
            let times = [upkeep.0, upkeep.0 + Upkeep::DEFRAGMENTATION_DELAY];
            assert!(times.into_iter().all(|time| Window::parse(window).unwrap().contains(time)), "{times:?}");
            schedules.insert(upkeep.snapshot());
        }
        assert!(schedules.len() > 10 && schedules.contains("50 23 * * *"), "{schedules:?}");
    }
}
