//! The signals of a KKP Cluster. Its phase says nothing about its health.

use jiff::Timestamp;

use super::level::{Attention, Level, Reach};
use crate::{
    resources::kubermatic::{Cluster, ClusterReport, ComponentHealth, Condition},
    rules::kubermatic::lifecycle::{self, CCM_MIGRATED, SEED_RESOURCES_UP_TO_DATE, UPDATE_PROGRESS},
};

/// Each of these depends on those before it, and all others depend on them.
const FOUNDATIONS: [&str; 2] = ["etcd", "apiserver"];

/// The most urgent of a Cluster's signals. `kkp_version` is that of the running KKP.
pub fn judge(cluster: &Cluster, reach: Reach, kkp_version: Option<&str>, now: Timestamp) -> Attention {
    if let Reach::Silent(since) = reach {
        return Attention::new(Level::Unknown, "Its seed does not answer", since);
    }
    Attention::most_urgent(signals(cluster, kkp_version, now).into_iter().map(|(_, signal)| signal)).unwrap_or_default()
}

/// What a signal is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
pub enum Topic {
    Deletion,
    Pause,
    Error,
    Encryption,
    Component,
    Update,
    Condition,
    Migration,
}

/// All that is not as it should be, from cause to symptom.
pub fn signals(cluster: &Cluster, kkp_version: Option<&str>, now: Timestamp) -> Vec<(Topic, Attention)> {
    let Cluster { metadata, spec, status } = cluster;
    // In both cases KKP has stopped updating the rest of the status.
    if metadata.is_deleting() {
        let pause = if spec.pause { ", and it is paused" } else { "" };
        let cause = format!("Its deletion waits for the finalizers {}{pause}", metadata.finalizers.join(", "));
        let waiting = Attention::under_way(cause, metadata.deletion_timestamp, now);
        return vec![(
            Topic::Deletion,
            Attention { level: if spec.pause { Level::Stuck } else { waiting.level }, ..waiting },
        )];
    }
    if spec.pause {
        let cause = format!("It is paused, so its status is out of date. {}", spec.pause_reason);
        return vec![(Topic::Pause, Attention::new(Level::Unknown, cause, None))];
    }
    let Ok(report) = status.report() else {
        return vec![(Topic::Error, Attention::new(Level::Unknown, "A field of its status has the wrong type", None))];
    };
    let signals = [
        (Topic::Error, error(cluster, &report)),
        (Topic::Encryption, encryption(&report)),
        (Topic::Component, component(cluster, kkp_version, now)),
        (Topic::Update, update(cluster, &report, now)),
        (Topic::Condition, conditions(cluster, kkp_version, now)),
        (Topic::Migration, ccm_migration(cluster)),
    ];
    signals.into_iter().filter_map(|(topic, signal)| Some((topic, signal?))).collect()
}

/// KKP sets the transition time only once the status has flipped.
pub fn since(condition: &Condition) -> Option<Timestamp> {
    condition.last_transition_time.or(condition.last_heartbeat_time)
}

fn error(cluster: &Cluster, report: &ClusterReport) -> Option<Attention> {
    let words = [&report.error_reason, &report.error_message].map(Option::as_deref);
    let words: Vec<&str> = words.into_iter().flatten().filter(|text| !text.is_empty()).collect();
    let [cluster_controller, ..] = lifecycle::REQUIRED_CONDITIONS;
    let failing = cluster.status.conditions.get(cluster_controller).filter(|condition| !condition.is_true());
    (!words.is_empty()).then(|| Attention::new(Level::Failing, words.join(": "), failing.and_then(since)))
}

fn encryption(report: &ClusterReport) -> Option<Attention> {
    match report.encryption.phase.as_str() {
        "Failed" => Some(Attention::new(Level::Failing, "The encryption of its etcd has failed", None)),
        "Pending" | "EncryptionNeeded" => Some(Attention::new(Level::Working, "Its etcd is being encrypted", None)),
        _ => None,
    }
}

/// The components of a Cluster that has never been up are among what [`conditions`] says that it waits for.
fn component(cluster: &Cluster, kkp_version: Option<&str>, now: Timestamp) -> Option<Attention> {
    if !lifecycle::is_initialized(cluster, kkp_version) {
        return None;
    }
    let health = &cluster.status.extended_health;
    let rollout = cluster.status.conditions.get(SEED_RESOURCES_UP_TO_DATE).filter(|condition| !condition.is_true());
    let since = rollout.and_then(since);
    let names = FOUNDATIONS.into_iter().chain(health.keys().map(String::as_str));
    let signals =
        names.filter(|name| lifecycle::is_in_use(cluster, name)).filter_map(|name| match health.get(name)? {
            ComponentHealth::Up => None,
            ComponentHealth::Down => Some(Attention::new(Level::Failing, format!("Component {name} is down"), since)),
            _ => Some(Attention::under_way(format!("Component {name} lacks ready or updated Pods"), since, now)),
        });
    let unreported = lifecycle::unhealthy_components(cluster).into_iter().find(|name| !health.contains_key(*name));
    let unreported =
        unreported.map(|name| Attention::new(Level::Unknown, format!("Component {name} has no health"), None));
    Attention::most_urgent(signals.chain(unreported))
}

fn update(cluster: &Cluster, report: &ClusterReport, now: Timestamp) -> Option<Attention> {
    let progress = cluster.status.conditions.get(UPDATE_PROGRESS).filter(|progress| progress.reason != "UpToDate")?;
    let running = match report.versions.control_plane.as_str() {
        "" => String::new(),
        version => format!(" from {version}"),
    };
    let cause =
        format!("Its update{running} to {} is at {}: {}", cluster.spec.version, progress.reason, progress.message);
    // The condition is always True, so only its heartbeat tells when it last changed.
    Some(match progress.reason.as_str() {
        "OldNodes" => Attention::new(Level::Stuck, cause, progress.last_heartbeat_time),
        _ => Attention::under_way(cause, progress.last_heartbeat_time, now),
    })
}

/// A controller's condition is False after an error and after a mere wait alike, so only time tells them apart.
fn conditions(cluster: &Cluster, kkp_version: Option<&str>, now: Timestamp) -> Option<Attention> {
    let all = &cluster.status.conditions;
    let is_owed = |r#type: &str| lifecycle::reports_success(r#type) || r#type == SEED_RESOURCES_UP_TO_DATE;
    let mut unmet: Vec<_> = all.iter().filter(|(r#type, it)| is_owed(r#type) && !it.is_true()).collect();
    unmet.sort_by_key(|(r#type, it)| (*r#type == SEED_RESOURCES_UP_TO_DATE, it.message.is_empty()));
    let say = |(r#type, it): (&String, &Condition)| {
        let cause = format!("{type} is {}: {}", it.status, it.message);
        Attention::under_way(cause.trim_end_matches([':', ' ']), since(it), now)
    };
    let last_change = all.values().filter_map(|it| it.last_heartbeat_time).max();
    let waiting = lifecycle::waiting_for(cluster, kkp_version);
    let initialization = (!waiting.is_empty()).then(|| {
        let cause = format!("It is not initialised: {}", waiting.join("; "));
        Attention::under_way(cause, last_change.or(cluster.metadata.creation_timestamp), now)
    });
    // After an upgrade of KKP, each controller goes over each Cluster again.
    let outdated = kkp_version.zip(lifecycle::missing_conditions(cluster, kkp_version).first().copied());
    let outdated = outdated.map(|(version, r#type)| {
        Attention::new(Level::Working, format!("{type} is not True at KKP {version} yet"), None)
    });
    Attention::most_urgent(unmet.into_iter().map(say).chain(initialization).chain(outdated))
}

/// It ends only when the Cluster's user has replaced every machine.
fn ccm_migration(cluster: &Cluster) -> Option<Attention> {
    let cause = "Its CCM migration waits for every machine to be replaced by one with the external cloud provider";
    let began = cluster.status.conditions.get(CCM_MIGRATED).and_then(since);
    lifecycle::needs_ccm_migration(cluster).then(|| Attention::new(Level::Stuck, cause, began))
}
