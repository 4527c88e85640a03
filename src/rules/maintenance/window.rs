//! A Shoot's daily maintenance window.

use std::time::Duration;

use jiff::Timestamp;

use crate::resources::gardener::maintenance::TimeWindow;

const DAY: i64 = 24 * 3600;
/// Maintenance does not start this close to the end, so that it can finish inside the window.
const RESERVE: i64 = 15 * 60;

/// A span of each day. Both ends are seconds since midnight UTC, and belong to the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    begin: i64,
    end: i64,
}

impl Window {
    /// The window of a Shoot that has none.
    pub const ALL_DAY: Self = Self { begin: 0, end: DAY - 1 };

    /// Reads a window, unless one of its ends is not a time such as `220000+0100`.
    pub fn parse(window: &TimeWindow) -> Option<Self> {
        Some(Self { begin: second_of_day(&window.begin)?, end: second_of_day(&window.end)? })
    }

    /// The part in which maintenance may start.
    pub fn effective(self) -> Self {
        Self { end: (self.end - RESERVE).rem_euclid(DAY), ..self }
    }

    /// Whether the window is open at `time`.
    pub fn contains(self, time: Timestamp) -> bool {
        (time.as_second() - self.begin).rem_euclid(DAY) <= (self.end - self.begin).rem_euclid(DAY)
    }

    /// How long the window stays open.
    pub fn length(self) -> Duration {
        Duration::from_secs((self.end - self.begin).rem_euclid(DAY).unsigned_abs())
    }

    /// The latest opening that is not after `time`.
    pub fn last_begin(self, time: Timestamp) -> Option<Timestamp> {
        Timestamp::from_second(time.as_second() - (time.as_second() - self.begin).rem_euclid(DAY)).ok()
    }

    /// The first opening that is later than `after`.
    pub fn next_begin(self, after: Timestamp) -> Option<Timestamp> {
        Timestamp::from_second(self.last_begin(after)?.as_second() + DAY).ok()
    }
}

/// Reads `HHMMSS+ZZZZ`.
fn second_of_day(text: &str) -> Option<i64> {
    let pair = |at: usize, limit: i64| {
        let digits = text.get(at..at + 2).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?;
        digits.parse::<i64>().ok().filter(|value| *value < limit)
    };
    let sign = match text.get(6..7).filter(|_| text.len() == 11)? {
        "+" => 1,
        "-" => -1,
        _ => return None,
    };
    let local = pair(0, 24)? * 3600 + pair(2, 60)? * 60 + pair(4, 60)?;
    Some((local - sign * (pair(7, 24)? * 3600 + pair(9, 60)? * 60)).rem_euclid(DAY))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{testing::text, testing::vectors};

    #[test]
    fn vectors_pass() {
        let cases = vectors("maintenance-window");
        assert_eq!(cases.len(), 78);
        for case in cases {
            let (name, expected) = (&case["name"], &case["expected"]);
            let window = Window::parse(&serde_json::from_value(case["input"].clone()).unwrap());
            assert_eq!(window.is_none(), expected["error"] == true, "{name}");
            let Some(window) = window else { continue };
            let now = text(&case, "/input/now").parse().unwrap();
            assert_eq!(window.contains(now), expected["contains"], "{name}");
            assert_eq!(window.effective().contains(now), expected["effectiveContains"], "{name}");
            let in_utc = ["/beginUTC", "/endUTC"].map(|field| second_of_day(text(expected, field)).unwrap());
            assert_eq!([window.begin, window.end], in_utc, "{name}");
            let begin = window.next_begin(now).unwrap().as_second();
            assert!(begin % DAY == window.begin && (1..=DAY).contains(&(begin - now.as_second())), "{name}");
        }
    }
}
