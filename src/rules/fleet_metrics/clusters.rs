//! Espalier's own series about each cluster, for Shoots and KKP Clusters alike.

use jiff::Timestamp;

use super::exposition::{Family, Samples, gauge};
use crate::{
    resources::kubermatic::ComponentHealth,
    rules::{attention::Level, fleet::Member, kubermatic::lifecycle},
};

/// A cluster, with what was worked out about it.
#[derive(Debug)]
pub struct ClusterFacts {
    pub member: Member,
    pub project: Box<str>,
    pub attention: Level,
    pub forced_upgrade: Option<Timestamp>,
    pub last_backup: Option<Timestamp>,
    /// `None` if no backup is expected, or nothing is known of its backups.
    pub is_backup_overdue: Option<bool>,
}

const OF_CLUSTER: &[&str] = &["kind", "name", "project", "seed"];

pub static FAMILIES: &[Family<ClusterFacts>] = &[
    gauge(
        "espalier_cluster_attention",
        "Names the attention that a cluster needs. It is always 1.",
        &["kind", "name", "project", "seed", "level"],
        |facts, samples| {
            let [kind, name, project, seed] = facts.labels();
            samples.add(&[kind, name, project, seed, facts.attention.name()], 1);
        },
    ),
    gauge(
        "espalier_cluster_forced_upgrade_timestamp_seconds",
        "When maintenance will force a Shoot off one of the versions that it runs now.",
        OF_CLUSTER,
        |facts, samples| facts.add(samples, facts.forced_upgrade.map(Timestamp::as_second)),
    ),
    gauge(
        "espalier_cluster_backup_timestamp_seconds",
        "When a Shoot's ShootState or a KKP Cluster's etcd was last saved.",
        OF_CLUSTER,
        |facts, samples| facts.add(samples, facts.last_backup.map(Timestamp::as_second)),
    ),
    gauge(
        "espalier_cluster_backup_overdue",
        "1 if a backup is expected and has missed two periods, and 0 if it is fresh.",
        OF_CLUSTER,
        |facts, samples| facts.add(samples, facts.is_backup_overdue.map(i64::from)),
    ),
    gauge(
        "espalier_cluster_simulated",
        "1 for a cluster that the sandbox has made up.",
        OF_CLUSTER,
        |facts, samples| facts.add(samples, facts.member.meta().is_simulated().then_some(1)),
    ),
    gauge(
        "espalier_kkp_cluster_info",
        "Describes a KKP Cluster in its labels. It is always 1.",
        &["name", "project", "seed", "title", "owner", "iaas", "version", "phase"],
        info,
    ),
    gauge(
        "espalier_kkp_cluster_component_up",
        "1 if a component of a KKP Cluster is up.",
        &["name", "project", "seed", "component"],
        components,
    ),
];

impl ClusterFacts {
    fn labels(&self) -> [&str; 4] {
        [self.member.kind().into(), &self.member.meta().name, &self.project, self.member.seed()]
    }

    fn add(&self, samples: &mut Samples<'_>, value: Option<i64>) {
        if let Some(value) = value {
            samples.add(&self.labels(), value);
        }
    }
}

fn info(facts: &ClusterFacts, samples: &mut Samples<'_>) {
    let Member::Cluster { cluster, .. } = &facts.member else { return };
    let [_, name, project, seed] = facts.labels();
    let spec = &cluster.spec;
    samples.add(
        &[
            name,
            project,
            seed,
            &spec.human_readable_name,
            cluster.owner(),
            &spec.cloud.provider_name,
            &spec.version,
            &cluster.status.phase,
        ],
        1,
    );
}

fn components(facts: &ClusterFacts, samples: &mut Samples<'_>) {
    let Member::Cluster { cluster, .. } = &facts.member else { return };
    let [_, name, project, seed] = facts.labels();
    for (component, health) in &cluster.status.extended_health {
        if lifecycle::is_in_use(cluster, component) {
            samples.add(&[name, project, seed, component], *health == ComponentHealth::Up);
        }
    }
}
