//! When a cluster may be changed.

use jiff::{Timestamp, civil::Time};

use crate::{
    resources::kubermatic::UpdateWindow,
    rules::{cron::parse_duration, fleet::Member, maintenance::window::Window},
};

const DAY: i64 = 24 * 3600;
/// In the order in which they follow the start of Unix time.
const WEEKDAYS: [&str; 7] = ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"];

/// The times at which a rollout may begin to change a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Opening {
    #[default]
    Always,
    /// A Shoot's maintenance window, less the quarter of an hour at its end in which Gardener begins nothing either.
    Daily(Window),
    /// A KKP Cluster's update window, in seconds. It opens at `begin` in each `period` of Unix time.
    Periodic { begin: i64, length: i64, period: i64 },
}

impl Opening {
    /// The cluster's window. `None` if it has one that cannot be read.
    pub fn of(member: &Member) -> Option<Self> {
        match member {
            Member::Shoot(shoot) => match &shoot.spec.maintenance.time_window {
                window if window.begin.is_empty() && window.end.is_empty() => Some(Self::Always),
                window => Window::parse(window).map(|window| Self::Daily(window.effective())),
            },
            Member::Cluster { cluster, .. } => match &cluster.spec.update_window {
                Some(window) if *window != UpdateWindow::default() => Self::of_kubermatic(window),
                _ => Some(Self::Always),
            },
        }
    }

    fn of_kubermatic(window: &UpdateWindow) -> Option<Self> {
        let (day, time, period) = match window.start.split_once(' ') {
            Some((day, time)) => (WEEKDAYS.iter().position(|it| it.eq_ignore_ascii_case(day))?, time, 7 * DAY),
            None => (0, window.start.as_str(), DAY),
        };
        let time = Time::strptime("%H:%M", time).ok()?.duration_since(Time::midnight());
        let length = parse_duration(&window.length)?.as_secs();
        let begin = i64::try_from(day).ok()? * DAY + time.as_secs();
        (length > 0).then_some(Self::Periodic { begin, length, period })
    }

    /// The first moment from `time` on at which it is open.
    pub fn first_from(self, time: Timestamp) -> Timestamp {
        let next = match self {
            Self::Always => return time,
            Self::Daily(window) if window.contains(time) => return time,
            Self::Daily(window) => window.next_begin(time),
            Self::Periodic { begin, length, period } => match (time.as_second() - begin).rem_euclid(period) {
                elapsed if elapsed < length => return time,
                elapsed => Timestamp::from_second(time.as_second() - elapsed + period).ok(),
            },
        };
        next.unwrap_or(Timestamp::MAX)
    }
}
