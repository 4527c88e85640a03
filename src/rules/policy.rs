//! What an operator can tune in the controllers. Names and defaults are those below `controllers` in
//! Gardener's `ControllerManagerConfiguration`, and in the gardenlet's chart.

use std::{collections::BTreeMap, time::Duration};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Deserializer, de::Error};

use crate::resources::selector::Selector;

/// Declares a block of the configuration file together with its defaults. The manual shows the comment of each key.
macro_rules! block {
    (
        $(#[$doc:meta])*
        $name:ident {
            $($(#[doc = $meaning:literal])* $(#[serde $options:tt])? $field:ident: $type:ty = $default:expr),* $(,)?
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        #[allow(clippy::struct_field_names, reason = "the names are Gardener's")]
        pub struct $name {
            $($(#[doc = $meaning])* $(#[serde $options])? pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        #[cfg(test)]
        impl crate::testing::manual::Setting for $name {
            fn keys(&self) -> Vec<crate::testing::manual::Key<'_>> {
                vec![$(crate::testing::manual::Key {
                    field: stringify!($field),
                    meaning: concat!($($meaning),*),
                    value: &self.$field,
                },)*]
            }
        }
    };
}

pub(super) use block;

block! {
    /// The settings of all controllers.
    Policy {
        bastion: BastionPolicy = BastionPolicy::default(),
        /// How long the garden controllers wait at start-up for the garden to answer, and for their caches to sync.
        cache_sync_timeout: Period = Period(Duration::from_mins(2)),
        /// Controller `event` runs only if the file has the block `controllers.event`, even an empty one.
        event: EventPolicy = EventPolicy::default(),
        managed_seed_set: ManagedSeedSetPolicy = ManagedSeedSetPolicy::default(),
        plant: PlantPolicy = PlantPolicy::default(),
        project: ProjectPolicy = ProjectPolicy::default(),
        seed: SeedPolicy = SeedPolicy::default(),
        /// The condition is `BackupBucketsReady`, which controller `seed-lifecycle` writes.
        seed_backup_buckets_check: CheckPolicy = CheckPolicy::default(),
        /// The condition is `ExtensionsReady`, which controller `seed-extensions` writes.
        seed_extensions_check: CheckPolicy = CheckPolicy::default(),
        /// In a garden of CRDs, every binding may name the credentials and Quotas in these namespaces, beside those in
        /// its own.
        shared_namespaces: Vec<String> = Vec::new(),
        shoot: ShootPolicy = ShootPolicy::default(),
        shoot_care: CarePolicy = CarePolicy::default(),
        shoot_hibernation: HibernationPolicy = HibernationPolicy::default(),
        shoot_maintenance: MaintenancePolicy = MaintenancePolicy::default(),
        shoot_quota: QuotaPolicy = QuotaPolicy::default(),
        shoot_retry: RetryPolicy = RetryPolicy::default(),
    }
}

impl Policy {
    /// Adds what gardener-operator always configures for Gardener's manager, where these settings say nothing.
    pub fn with_operators_defaults(mut self) -> Self {
        self.seed.shoot_monitor_period.get_or_insert(Span(Duration::from_mins(5)));
        for (check, r#type) in [
            (&mut self.seed_extensions_check, "ExtensionsReady"),
            (&mut self.seed_backup_buckets_check, "BackupBucketsReady"),
        ] {
            // The first threshold of a type counts.
            check.condition_thresholds.push(Threshold::new(r#type, Duration::from_mins(1)));
        }
        self
    }
}

block! {
    /// How long a Bastion may stay open.
    BastionPolicy {
        /// How long after its creation controller `bastion` deletes a Bastion, even one that is still in use.
        max_lifetime: Period = Period(Duration::from_hours(24)),
    }
}

block! {
    /// How long Events are kept.
    EventPolicy {
        /// How long after its last occurrence an Event that is not about a Shoot is deleted.
        ttl_non_shoot_events: Span = Span(Duration::from_hours(1)),
    }
}

block! {
    /// How often the failed Shoot of a ManagedSeedSet is retried.
    ManagedSeedSetPolicy {
        /// How often controller `managedseedset` checks a set that has not changed, and how long it pauses after
        /// `maxShootRetries`.
        sync_period: Period = Period(Duration::from_mins(30)),
        /// How many times in a row controller `managedseedset` retries a Shoot whose operation has failed.
        max_shoot_retries: u32 = 3,
    }
}

block! {
    /// How often a Plant's cluster is probed.
    PlantPolicy {
        /// How often controller `plant` checks each Plant's cluster.
        sync_period: Period = Period(Duration::from_secs(30)),
    }
}

block! {
    /// When a Project is stale and is deleted, and which limits its namespace gets.
    ProjectPolicy {
        /// A Project can be stale only if it is older than this, and has had no activity for as long.
        minimum_lifetime_days: u32 = 30,
        /// How long a Project must be stale before its status announces the deletion.
        stale_grace_period_days: u32 = 14,
        /// How long after a Project became stale controller `project-stale` deletes it.
        stale_expiration_time_days: u32 = 90,
        /// How often controller `project-stale` checks each Project.
        stale_sync_period: Period = Period(Duration::from_hours(12)),
        /// The ResourceQuotas for the Projects' namespaces. Each item has a `projectSelector`, and a ResourceQuota as
        /// its `config`. The first item that matches a Project applies.
        quotas: Vec<ProjectQuota> = Vec::new(),
    }
}

block! {
    /// The ResourceQuota for the Projects that a selector matches.
    ProjectQuota {
        /// A ResourceQuota.
        config: BTreeMap<String, serde_json::Value> = BTreeMap::new(),
        project_selector: Selector = Selector::default(),
    }
}

block! {
    /// How soon a gardenlet that does not renew its Lease counts as silent.
    SeedPolicy {
        /// How often controller `seed-lifecycle` checks each gardenlet's Lease.
        sync_period: Period = Period(Duration::from_secs(10)),
        /// How long a gardenlet may fail to renew its Lease before the Seed's condition `GardenletReady` becomes
        /// `Unknown`.
        monitor_period: Period = Period(Duration::from_secs(40)),
        /// How long after that the conditions of the Seed's Shoots become `Unknown`. Without a value, it is five times
        /// `monitorPeriod`.
        shoot_monitor_period: Option<Span> = None,
    }
}

impl SeedPolicy {
    /// For how long the Shoots of a silent gardenlet keep their conditions.
    pub fn shoot_grace_period(&self) -> Duration {
        self.shoot_monitor_period.map_or(self.monitor_period.0.saturating_mul(5), |span| span.0)
    }
}

block! {
    /// How often one of a Seed's conditions is checked, and how long it may fail before it is false.
    CheckPolicy {
        /// How often a condition of each Seed is checked.
        sync_period: Period = Period(Duration::from_secs(30)),
        /// How long a failing condition of a Seed is only `Progressing`. Each item has the condition's `type` and a `duration`.
        condition_thresholds: Vec<Threshold> = Vec::new(),
    }
}

impl CheckPolicy {
    /// How long a failing condition of this type is shown as `Progressing`. By default it is not.
    pub fn threshold(&self, r#type: &str) -> Duration {
        Threshold::find(&self.condition_thresholds, r#type).unwrap_or_default()
    }
}

block! {
    /// How long a failing condition of one type is shown as `Progressing`.
    Threshold {
        r#type: String = String::new(),
        duration: Span = Span(Duration::ZERO),
    }
}

impl Threshold {
    /// The threshold for one type of condition.
    pub fn new(r#type: &str, duration: Duration) -> Self {
        Self { r#type: r#type.into(), duration: Span(duration) }
    }

    /// The threshold that `all` has for this type of condition.
    pub fn find(all: &[Self], r#type: &str) -> Option<Duration> {
        all.iter().find(|it| it.r#type == r#type).map(|it| it.duration.0)
    }
}

block! {
    /// When a Shoot is reconciled, and for how long an operation is retried.
    ShootPolicy {
        /// How often controller `shoot` reconciles a Shoot that has not changed.
        sync_period: Period = Period(Duration::from_hours(1)),
        /// How long an operation with errors is retried before its state becomes `Failed`.
        retry_duration: Period = Period(Duration::from_hours(12)),
        /// Whether the annotations `shoot.gardener.cloud/ignore` and `shoot.gardener.cloud/sync-period` count outside
        /// the namespace `garden` too.
        respect_sync_period_overwrite: bool = false,
        /// Whether a Shoot that has not changed is reconciled only in its maintenance window.
        reconcile_in_maintenance_only: bool = false,
        /// Whether the machines of a control plane are left alone once nobody has confirmed it for `permitDuration`.
        /// Without that, a Shoot can be recovered from the loss of its seed only by force.
        fencing: bool = true,
        /// How long a confirmation lasts. A recovery waits 1.4 times as long. Below `1m`, that may be too short for a
        /// real machine-controller-manager to stop.
        permit_duration: Period = Period(Duration::from_mins(5)),
    }
}

block! {
    /// How often a Shoot's health is checked, and how long each condition may fail before it is false.
    CarePolicy {
        /// How often controller `shoot-care` checks each Shoot.
        sync_period: Period = Period(Duration::from_secs(30)),
        /// How long a failing condition of each type is only `Progressing`.
        condition_thresholds: Vec<Threshold> = vec![
            Threshold::new("APIServerAvailable", Duration::from_mins(1)),
            Threshold::new("ControlPlaneHealthy", Duration::from_mins(1)),
            Threshold::new("EveryNodeReady", Duration::from_mins(5)),
        ],
    }
}

block! {
    /// How late a hibernation schedule may still be carried out.
    HibernationPolicy {
        /// How late a hibernation schedule may still be carried out, for example after an outage.
        trigger_deadline_duration: Period = Period(Duration::from_hours(2)),
    }
}

block! {
    /// What a maintenance restarts.
    MaintenancePolicy {
        /// Whether each maintenance has the gardenlet restart the controllers of the Shoot's control plane.
        enable_shoot_control_plane_restarter: bool = true,
        /// Whether each maintenance has the gardenlet restart the Shoot's core add-ons, such as CoreDNS.
        enable_shoot_core_addon_restarter: bool = false,
    }
}

/// The feature gates of Gardener's manager, which its configuration has below `featureGates`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct FeatureGates {
    /// Whether maintenance switches the add-on `nginxIngress` off.
    pub disable_nginx_ingress_in_shoot: bool,
}

block! {
    /// How often a Shoot's lifetime is checked.
    QuotaPolicy {
        /// How often controller `shoot-quota` checks each Shoot's lifetime.
        sync_period: Period = Period(Duration::from_hours(1)),
    }
}

block! {
    /// How long after a rate limit a Shoot is retried.
    RetryPolicy {
        /// How long after a failure at a cloud's rate limit controller `shoot-retry` retries the Shoot.
        retry_period: Span = Span(Duration::from_mins(10)),
        /// The longest random delay that is added, so that many Shoots are not retried at once.
        retry_jitter_period: Span = Span(Duration::from_mins(5)),
    }
}

/// A duration that may be zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(pub Duration);

/// A duration above zero, since something may repeat at it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period(pub Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let duration = SignedDuration::deserialize(deserializer).ok().and_then(|duration| duration.try_into().ok());
        duration.map(Self).ok_or_else(|| D::Error::custom("must be a duration in h, m or s, such as 24h or 90s"))
    }
}

impl<'de> Deserialize<'de> for Period {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Span(duration) = Span::deserialize(deserializer)?;
        if duration.is_zero() { Err(D::Error::custom("must be above zero")) } else { Ok(Self(duration)) }
    }
}

/// That many days of 24 hours.
pub fn days(count: u32) -> Duration {
    Duration::from_hours(24 * u64::from(count))
}

/// A span as kubectl writes an age, such as `90s`, `5h` or `12d`.
pub fn roughly(span: Duration) -> String {
    match span.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// The end of a span, in whole seconds. One beyond the calendar ends with it.
pub fn end_of(start: Timestamp, span: Duration) -> Timestamp {
    let end = start.checked_add(span).unwrap_or(Timestamp::MAX);
    Timestamp::from_second(end.as_second()).unwrap_or(end)
}

/// What is left of a span that began at `start`, unless it is over.
pub fn time_left(start: Timestamp, span: Duration, now: Timestamp) -> Option<Duration> {
    let end = start.checked_add(span).unwrap_or(Timestamp::MAX);
    (end > now).then(|| end.duration_since(now).unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_operators_defaults_fill_only_what_is_not_set() {
        let own = serde_json::json!({"seedExtensionsCheck": {"conditionThresholds": [{"type": "ExtensionsReady", "duration": "0s"}]}});
        let policy = Policy::deserialize(own).unwrap().with_operators_defaults();
        assert_eq!(policy.seed.shoot_grace_period(), Duration::from_mins(5));
        assert_eq!(policy.seed_backup_buckets_check.threshold("BackupBucketsReady"), Duration::from_mins(1));
        assert_eq!(policy.seed_extensions_check.threshold("ExtensionsReady"), Duration::ZERO);
    }
}
