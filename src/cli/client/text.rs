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

/// Like [`printable`], for a document. The ends of its lines stay as they are.
pub fn printable_lines(text: &str) -> String {
    let clean = |line: &str| {
        let content = line.trim_end_matches(['\r', '\n']);
        let ending = line.strip_prefix(content).unwrap_or_default();
        printable(content) + ending
    };
    text.split_inclusive('\n').map(clean).collect()
}

/// A headline, and below it a line for each fact that has a value.
pub fn fact_sheet(headline: String, facts: &[(&str, String)]) -> String {
    let known = facts.iter().filter(|(_, value)| !value.is_empty());
    let lines = std::iter::once(headline).chain(known.map(|(title, value)| format!("  {title:18}{value}")));
    lines.map(|line| printable(&line) + "\n").collect()
}

/// Joins the parts that are not empty, with a blank line between them. Each part ends its own last line.
pub fn paragraphs(parts: &[String]) -> String {
    let filled: Vec<&str> = parts.iter().map(String::as_str).filter(|part| !part.is_empty()).collect();
    filled.join("\n")
}

/// The colour of a word that says how well something is.
pub fn style_of(word: &str) -> Style {
    match word {
        "ok" | "healthy" | "fresh" | "good" => AnsiColor::Green.on_default(),
        "working" | "progressing" | "unknown" | "forced upgrade" | "orphaned" | "flawed" | "warning" | "Paused" => {
            AnsiColor::Yellow.on_default()
        }
        "stuck" | "failing" | "unhealthy" | "overdue" | "Error" | "Failed" | "blocked upgrade" | "shoot expiry"
        | "project deletion" | "CA expiry" | "Halted" => AnsiColor::Red.on_default(),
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

/// Both parts with a slash between them, or the one that is not empty.
pub fn slashed(first: &str, second: &str) -> String {
    format!("{first}/{second}").trim_matches('/').to_owned()
}

/// A name in a list that is mostly of Shoots. That of a KKP Cluster is marked, in the way that commands take it.
pub fn marked_name(kind: &str, name: &str) -> String {
    format!("{}{name}", when(kind == "Cluster", "cluster/"))
}

/// How long ago, or how long from now.
pub fn age(time: Option<prost_types::Timestamp>) -> String {
    optional(timestamp(time).map(|time| roughly(Timestamp::now().duration_since(time).unsigned_abs())))
}

/// A time in this machine's zone, to the minute.
pub fn local_time(time: Option<prost_types::Timestamp>) -> String {
    optional(timestamp(time).map(|time| time.to_zoned(TimeZone::system()).strftime("%a %F %R %Z")))
}

/// A time in this machine's zone, to the second.
pub fn exact_local_time(time: Option<prost_types::Timestamp>) -> String {
    optional(timestamp(time).map(|time| time.to_zoned(TimeZone::system()).strftime("%F %T %Z")))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_keeps_the_ends_of_its_lines_and_no_other_control_character() {
        assert_eq!(printable_lines("a\x1b[2J\r\n\nb\rc\u{9b}\nd"), "a [2J\r\n\nb c \nd");
    }
}
