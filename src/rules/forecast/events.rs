//! The events that a forecast consists of.

use std::ops::RangeInclusive;

use jiff::Timestamp;

use crate::{
    resources::gardener::Shoot,
    rules::{
        hibernation::Firing,
        kubermatic::updates::AutomaticUpdate,
        maintenance::{BlockedUpdate, Cause, Target, VersionChange},
        rotation::Subject,
    },
};

/// The time from now until the end of the forecast.
pub type Period = RangeInclusive<Timestamp>;

/// Something that will happen to a Shoot, a Project or a KKP Cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ForecastEvent {
    pub time: Timestamp,
    pub detail: EventDetail,
}

/// What will happen. The large variants are boxed, because a fleet has many events and most come from schedules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EventDetail {
    Schedule(Firing),
    Upgrade(Box<VersionChange>),
    BlockedUpgrade(Box<BlockedUpdate>),
    ClusterUpgrade(Box<AutomaticUpdate>),
    Expiry {
        lifetime_days: u32,
        /// Whether the lifetime was extended by more than the Quota allows.
        is_overlong: bool,
    },
    ProjectDeletion {
        unused_since: Timestamp,
    },
    /// With the time at which they end, which may have passed.
    AuthoritiesEnd(Timestamp),
    Rotation(Subject),
}

/// The kinds of event that a caller can ask for, with their names in the API.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum EventKind {
    Hibernate,
    Wake,
    AutoUpgrade,
    ForcedUpgrade,
    BlockedUpgrade,
    ShootExpiry,
    ProjectDeletion,
    CaExpiry,
    Rotation,
}

impl EventDetail {
    /// The kind by which a caller selects this event.
    pub fn kind(&self) -> EventKind {
        match self {
            Self::Schedule(firing) if firing.action.hibernates() => EventKind::Hibernate,
            Self::Schedule(_) => EventKind::Wake,
            Self::Upgrade(change) if change.cause == Cause::AutoUpdate => EventKind::AutoUpgrade,
            Self::ClusterUpgrade(_) => EventKind::AutoUpgrade,
            Self::Upgrade(_) => EventKind::ForcedUpgrade,
            Self::BlockedUpgrade(_) => EventKind::BlockedUpgrade,
            Self::Expiry { .. } => EventKind::ShootExpiry,
            Self::ProjectDeletion { .. } => EventKind::ProjectDeletion,
            Self::AuthoritiesEnd(_) => EventKind::CaExpiry,
            Self::Rotation(_) => EventKind::Rotation,
        }
    }

    /// The version that the event is about, if it is an upgrade or a blocked one.
    pub fn target(&self) -> Option<&Target> {
        match self {
            Self::Upgrade(change) => Some(&change.target),
            Self::BlockedUpgrade(blocked) => Some(&blocked.target),
            Self::ClusterUpgrade(_) => Some(&Target::ControlPlane),
            _ => None,
        }
    }

    /// The versions before and after, if it is an upgrade.
    pub fn versions(&self) -> Option<(&str, &str)> {
        match self {
            Self::Upgrade(change) => Some((&change.from, &change.to)),
            Self::ClusterUpgrade(update) => Some((&update.from, &update.to)),
            _ => None,
        }
    }

    /// A sentence that says why this will happen to `shoot`, or else to a Project.
    pub fn cause(&self, shoot: Option<&Shoot>) -> String {
        match self {
            Self::Schedule(Firing { action, schedule, .. }) => {
                let schedule = shoot.and_then(|shoot| shoot.spec.hibernation.schedules.get(*schedule));
                let schedule = schedule.cloned().unwrap_or_default();
                let cron = if action.hibernates() { schedule.start } else { schedule.end };
                let zone = if schedule.location.is_empty() { "UTC" } else { &schedule.location };
                format!("Its schedule says {:.100} in {zone}.", cron.unwrap_or_default())
            }
            Self::Upgrade(change) => format!("Updates {}.", change.with_cause()),
            Self::BlockedUpgrade(blocked) => blocked.describe(),
            Self::ClusterUpgrade(update) => update.describe(),
            Self::Expiry { lifetime_days, is_overlong: false } => {
                format!("Its Quota gives it a lifetime of {lifetime_days} day(s).")
            }
            Self::Expiry { lifetime_days, is_overlong: true } => {
                format!("Its lifetime was extended by more than the {lifetime_days} day(s) that its Quota allows.")
            }
            Self::ProjectDeletion { unused_since } => format!("The Project counts as stale from {unused_since}."),
            Self::AuthoritiesEnd(end) => format!("Its CAs end by {end}, and the cluster stops with them; rotate them."),
            Self::Rotation(subject) => format!("Maintenance rotates {subject}."),
        }
    }
}
