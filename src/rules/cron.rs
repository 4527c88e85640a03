//! Cron expressions as Gardener reads them (robfig/cron v1.2). Crates differ from it in how they
//! combine day and weekday, in what they accept, and around a change of the clocks.

use std::{ops::RangeInclusive, str::FromStr};

use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime},
    tz::{AmbiguousOffset, Offset, TimeZone},
};

/// Gardener looks five years ahead. A date such as 30 February never comes.
const SEARCH_DAYS: usize = 5 * 366;
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// A parsed cron expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cron {
    Calendar(Calendar),
    /// Fires this many seconds after whenever one starts to count.
    Every(i64),
}

/// The five fields of an expression that names times of the calendar.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Calendar {
    minutes: Field,
    hours: Field,
    days: Field,
    months: Field,
    weekdays: Field,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Field {
    /// One bit per value.
    values: u64,
    /// Whether any of its terms starts with `*` or `?`, even one with a step.
    has_wildcard: bool,
}

impl FromStr for Cron {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(period) = text.strip_prefix("@every ") {
            return Ok(Self::Every(
                parse_duration(period).ok_or("@every needs a duration such as 90m")?.as_secs().max(1),
            ));
        }
        let text = match text {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            fields => fields,
        };
        let [minutes, hours, days, months, weekdays] = text.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("it needs five fields (minute, hour, day, month, weekday), or a word such as @daily".into());
        };
        Ok(Self::Calendar(Calendar {
            minutes: Field::parse("minute", minutes, 0..=59, &[])?,
            hours: Field::parse("hour", hours, 0..=23, &[])?,
            days: Field::parse("day", days, 1..=31, &[])?,
            months: Field::parse("month", months, 1..=12, &MONTHS)?,
            weekdays: Field::parse("weekday", weekdays, 0..=6, &WEEKDAYS)?,
        }))
    }
}

/// Reads a duration in Go's syntax, such as `1h30m` or `7200s`.
pub fn parse_duration(text: &str) -> Option<SignedDuration> {
    // jiff reads more than Go does: ISO 8601, spaces and longer unit names.
    text.parse().ok().filter(|_| text.chars().all(|c| c.is_ascii_digit() || "+-.hmsnuµ".contains(c)))
}

impl Cron {
    /// The first firing after `time`.
    pub fn next(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match self {
            Self::Every(seconds) => Timestamp::from_second(time.as_second().checked_add(*seconds)?).ok(),
            Self::Calendar(calendar) => {
                std::iter::successors(Some(zone.to_datetime(time).date()), |day| day.tomorrow().ok())
                    .take(SEARCH_DAYS)
                    .find_map(|day| calendar.firings(day, zone).filter(|firing| *firing > second_of(time)).min())
                    .and_then(|second| Timestamp::from_second(second).ok())
            }
        }
    }

    /// The last firing after `since`, up to and including `until`.
    pub fn latest(&self, since: Timestamp, until: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let latest = match self {
            Self::Every(seconds) => {
                let elapsed = until.as_second() - since.as_second();
                Timestamp::from_second(until.as_second() - elapsed.rem_euclid(*seconds)).ok()
            }
            Self::Calendar(calendar) => {
                std::iter::successors(Some(zone.to_datetime(until).date()), |day| day.yesterday().ok())
                    .take_while(|day| *day >= zone.to_datetime(since).date())
                    .take(SEARCH_DAYS)
                    .find_map(|day| calendar.firings(day, zone).filter(|firing| *firing <= second_of(until)).max())
                    .and_then(|second| Timestamp::from_second(second).ok())
            }
        };
        latest.filter(|firing| *firing > since)
    }
}

impl Calendar {
    /// The firings of one day, in seconds since 1970. A time that the clocks skip does not fire, and one that they
    /// repeat fires twice.
    fn firings(&self, day: Date, zone: &TimeZone) -> impl Iterator<Item = i64> {
        let is_included = self.includes(day);
        // Asking the zone about each minute takes long, and on most days its answer is the same.
        let midnight = is_included.then(|| steady_midnight(day, zone)).flatten();
        let hours = is_included.then(|| self.hours.iter()).into_iter().flatten();
        let times = hours.flat_map(|hour| self.minutes.iter().map(move |minute| (hour, minute)));
        let instants = times.flat_map(move |(hour, minute)| match midnight {
            Some(midnight) => [Some(midnight + i64::from(hour) * 3600 + i64::from(minute) * 60), None],
            None => instants(day.at(hour, minute, 0, 0), zone),
        });
        instants.flatten()
    }

    fn includes(&self, day: Date) -> bool {
        let by_day = self.days.has(day.day());
        let by_weekday = self.weekdays.has(day.weekday().to_sunday_zero_offset());
        let both_must_match = self.days.has_wildcard || self.weekdays.has_wildcard;
        self.months.has(day.month()) && if both_must_match { by_day && by_weekday } else { by_day || by_weekday }
    }
}

/// When the day begins, in seconds since 1970, if the clocks change neither on it nor on the days beside it.
fn steady_midnight(day: Date, zone: &TimeZone) -> Option<i64> {
    let midnight = day.at(0, 0, 0, 0);
    let in_utc = Offset::UTC.to_timestamp(midnight).ok()?;
    let earlier = in_utc.checked_sub(SignedDuration::from_hours(48)).ok()?;
    let later = in_utc.checked_add(SignedDuration::from_hours(72)).ok()?;
    let is_steady = zone.following(earlier).next().is_none_or(|change| change.timestamp() > later);
    is_steady.then(|| in_utc.as_second() - i64::from(zone.to_offset(in_utc).seconds()))
}

/// The instants at which the zone's clocks show this time.
fn instants(time: DateTime, zone: &TimeZone) -> [Option<i64>; 2] {
    let offsets = match zone.to_ambiguous_timestamp(time).offset() {
        AmbiguousOffset::Unambiguous { offset } => [Some(offset), None],
        AmbiguousOffset::Fold { before, after } => [Some(before), Some(after)],
        AmbiguousOffset::Gap { .. } => [None, None],
    };
    offsets.map(|offset| Some(offset?.to_timestamp(time).ok()?.as_second()))
}

/// The whole second in which `time` lies.
fn second_of(time: Timestamp) -> i64 {
    time.as_second() - i64::from(time.subsec_nanosecond() < 0)
}

impl Field {
    fn parse(what: &str, text: &str, bounds: RangeInclusive<usize>, names: &[&str]) -> Result<Self, String> {
        let (lowest, highest) = bounds.into_inner();
        let value = |text: &str| {
            let by_name = names.iter().position(|name| name.eq_ignore_ascii_case(text)).map(|index| lowest + index);
            by_name.or_else(|| text.parse().ok()).filter(|value| (lowest..=highest).contains(value))
        };
        let add_term = |field: Self, term: &str| {
            let (range, step) = term.split_once('/').map_or((term, None), |(range, step)| (range, Some(step)));
            let (first, last) = range.split_once('-').map_or((range, None), |(first, last)| (first, Some(last)));
            let is_wildcard = matches!(first, "*" | "?");
            let (first, last) = match last {
                _ if is_wildcard => (lowest, highest),
                Some(last) => (value(first)?, value(last)?),
                None if step.is_some() => (value(first)?, highest),
                None => (value(first)?, value(first)?),
            };
            let step = step.map_or(Some(1), |step| step.parse().ok()).filter(|step| *step > 0 && first <= last)?;
            let values = (first..=last).step_by(step).fold(field.values, |values, value| values | 1 << value);
            Some(Self { values, has_wildcard: field.has_wildcard || is_wildcard })
        };
        (text.split(',').filter(|term| !term.is_empty()).try_fold(Self::default(), add_term)).ok_or_else(|| {
            format!("the {what} takes values from {lowest} to {highest}, rising ranges, lists and steps")
        })
    }

    fn has(self, value: i8) -> bool {
        self.values >> value & 1 == 1
    }

    fn iter(self) -> impl Iterator<Item = i8> {
        let lowest = i8::try_from(self.values.trailing_zeros()).unwrap_or_default();
        let end = i8::try_from(u64::BITS - self.values.leading_zeros()).unwrap_or_default();
        (lowest..end).filter(move |value| self.has(*value))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn a_date_that_never_comes_has_no_firing() {
        let now = "2026-01-01T00:00:00Z".parse().unwrap();
        for text in ["* * 30 2 *", ", * * * *"] {
            assert_eq!(text.parse::<Cron>().unwrap().next(now, &TimeZone::UTC), None);
        }
        let leap_day = "0 0 29 2 *".parse::<Cron>().unwrap().next(now, &TimeZone::UTC);
        assert_eq!(leap_day, "2028-02-29T00:00:00Z".parse().ok());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_text_or_time_panics(
            text in "([*?0-9,/-]{1,4} ){4}[*0-9a-z]{1,3}|@every -?[0-9]{1,19}[hms]|\\PC{0,20}",
            time in prop_oneof![Just(Timestamp::MIN), Just(Timestamp::MAX), Just(Timestamp::UNIX_EPOCH)],
        ) {
            if let Ok(cron) = text.parse::<Cron>() {
                prop_assert!(cron.next(time, &TimeZone::UTC).is_none_or(|next| next > time));
                prop_assert!(cron.latest(Timestamp::MIN, time, &TimeZone::UTC).is_none_or(|latest| latest <= time));
            }
        }

        #[test]
        fn looking_forward_and_back_find_the_same_firings(
            text in "(0|30|\\*/20) ([0-3]|23|\\*/6) (\\*|1-15|\\*/2) \\* (\\*|0|mon-fri)",
            zone in prop::sample::select(&["UTC", "Europe/Berlin", "America/Santiago", "Australia/Lord_Howe"][..]),
            second in 1_704_067_200..1_735_689_600_i64,
        ) {
            let (cron, zone): (Cron, _) = (text.parse().unwrap(), TimeZone::get(zone).unwrap());
            let time = Timestamp::from_second(second).unwrap();
            let next = cron.next(time, &zone).unwrap();
            prop_assert_eq!(cron.latest(time, next, &zone), Some(next));
            prop_assert_eq!(cron.latest(time, next - SignedDuration::from_secs(1), &zone), None);
        }
    }
}
