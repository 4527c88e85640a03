//! Single values as text for people.

use anstyle::{AnsiColor, Style};
use jiff::{Timestamp, tz::TimeZone};

use crate::{api::proto, rules::policy::roughly};

/// The style of titles.
pub const BOLD: Style = Style::new().bold();
/// The style of remarks.
pub const DIM: Style = Style::new().dimmed();

/// Replaces control characters with spaces, so that text from a cluster cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|character| if character.is_control() { ' ' } else { character }).collect()
}

/// The colour of a word that says how well something is.
pub fn style_of(word: &str) -> Style {
    match word {
        "ok" | "healthy" | "fresh" | "good" => AnsiColor::Green.on_default(),
        "working" | "progressing" | "unknown" | "forced upgrade" | "orphaned" | "flawed" => {
            AnsiColor::Yellow.on_default()
        }
        "stuck" | "failing" | "unhealthy" | "overdue" | "Error" | "Failed" | "blocked upgrade" | "shoot expiry"
        | "project deletion" => AnsiColor::Red.on_default(),
        _ => Style::new(),
    }
}

/// The value, or nothing if it is absent.
pub fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// `text` if the condition holds, and otherwise nothing.
pub fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

/// How long ago, or how long from now.
pub fn age(time: Option<prost_types::Timestamp>) -> String {
    optional(timestamp(time).map(|time| roughly(Timestamp::now().duration_since(time).unsigned_abs())))
}

/// A time in this machine's zone, to the minute.
pub fn local_time(time: Option<prost_types::Timestamp>) -> String {
    optional(timestamp(time).map(|time| time.to_zoned(TimeZone::system()).strftime("%a %F %R %Z")))
}

fn timestamp(time: Option<prost_types::Timestamp>) -> Option<Timestamp> {
    let prost_types::Timestamp { seconds, nanos } = time?;
    Timestamp::new(seconds, nanos).ok()
}

/// A number of bytes, rounded up.
pub fn kibibytes(bytes: i32) -> String {
    optional(u32::try_from(bytes).ok().map(|bytes| format!("{} KiB", bytes.div_ceil(1024))))
}

/// The `word` for a value of a proto enum, or its number if it comes from a later release.
pub fn enum_word<E: TryFrom<i32>>(number: i32, word: fn(E) -> &'static str) -> String {
    E::try_from(number).map_or_else(|_| number.to_string(), |value| word(value).to_owned())
}

/// A Shoot's last operation, such as `Reconcile Processing (50%)`.
pub fn last_operation(shoot: &proto::Shoot) -> String {
    let last = shoot.last_operation.as_ref().filter(|last| !last.state.is_empty());
    optional(last.map(|last| format!("{} {} ({}%)", last.r#type, last.state, last.progress)))
}
