//! Tells the words of a cause that say what is wrong from those that say where and when.

use crate::{resources::Excerpt, rules::fleet::Member};

/// Stands for the words in which the causes of one problem differ.
const PLACEHOLDER: &str = "…";

/// A long cause is an [`Excerpt`], and where that is cut depends on the length of the names in it. So of a cause that
/// could have been cut, only the first and the last parts count.
const LONGEST_WHOLE_BYTES: usize = 300;
const FIRST_PARTS: usize = 6;
const LAST_PARTS: usize = 16;

const OPERATIONS: [&str; 5] = ["Create", "Reconcile", "Delete", "Migrate", "Restore"];
const OUTCOMES: [&str; 2] = [" has failed:", " is retried after an error:"];
const CALENDAR_WORDS: [&str; 19] = [
    "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep",
    "Oct", "Nov", "Dec",
];

/// A cause, taken apart.
#[derive(Debug)]
pub struct Pattern<'a>(Vec<Part<'a>>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Part<'a> {
    /// One word that says what is wrong.
    Fixed(&'a str),
    /// A run of names, IDs, numbers and times.
    Variable(Vec<&'a str>),
}

impl<'a> Pattern<'a> {
    /// Sets aside what is particular to `member` in its `cause`.
    pub fn new(cause: &'a Excerpt, member: &Member) -> Self {
        let (operation, rest) = split_operation(cause);
        let mut parts: Vec<Part> = operation.map(|words| Part::Variable(vec![words])).into_iter().collect();
        let own_names = own_names(member);
        let mut previous = "";
        for word in rest.split_whitespace() {
            match (is_variable(word, previous, &own_names), parts.last_mut()) {
                (false, _) => parts.push(Part::Fixed(word)),
                (true, Some(Part::Variable(run))) => run.push(word),
                (true, _) => parts.push(Part::Variable(vec![word])),
            }
            previous = word;
        }
        if cause.len() > LONGEST_WHOLE_BYTES && parts.len() > FIRST_PARTS + LAST_PARTS {
            parts.splice(FIRST_PARTS..parts.len() - LAST_PARTS, [Part::Fixed("[…]")]);
        }
        Self(parts)
    }

    /// A pattern that only the very same words fit.
    pub fn literal(cause: &'a str) -> Self {
        Self(vec![Part::Fixed(cause)])
    }

    /// A text that is the same for all causes of one problem.
    pub fn key(&self) -> String {
        let words = self.0.iter().map(|part| if let Part::Fixed(word) = part { word } else { PLACEHOLDER });
        words.collect::<Vec<_>>().join(" ")
    }

    /// Forgets the variable words in which `other` differs. It must have the same key.
    pub fn merge(&mut self, other: &Self) {
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            let (Part::Variable(own), Part::Variable(other)) = (own, other) else { continue };
            if own.len() != other.len() {
                *own = vec![PLACEHOLDER];
            }
            for (own, other) in own.iter_mut().zip(other) {
                if own != other {
                    *own = PLACEHOLDER;
                }
            }
        }
    }

    /// The words that all merged causes share.
    pub fn shared_words(&self) -> String {
        let mut words = Vec::new();
        for part in &self.0 {
            match part {
                Part::Fixed(word) => words.push(*word),
                Part::Variable(run) => words.extend(run),
            }
        }
        words.dedup_by(|word, previous| *word == PLACEHOLDER && *previous == PLACEHOLDER);
        words.join(" ")
    }
}

/// Splits off a start such as `Create has failed:`. One error is one problem, whichever operation has met it.
fn split_operation(cause: &str) -> (Option<&str>, &str) {
    let after_type = OPERATIONS.iter().find_map(|operation| cause.strip_prefix(operation));
    let rest = after_type.and_then(|text| OUTCOMES.iter().find_map(|outcome| text.strip_prefix(outcome)));
    match rest {
        Some(rest) if !rest.is_empty() => (cause.strip_suffix(rest), rest),
        _ => (None, cause),
    }
}

fn own_names(member: &Member) -> Vec<&str> {
    let meta = member.meta();
    let pools = member.pools().iter().map(|pool| pool.name.as_str());
    let names = [meta.name.as_str(), &meta.namespace, member.seed(), member.region()].into_iter().chain(pools);
    names.filter(|name| !name.is_empty()).collect()
}

fn is_variable(word: &str, previous: &str, own_names: &[&str]) -> bool {
    let bare = word.trim_matches(|character: char| !character.is_alphanumeric());
    if is_http_error(bare) {
        return false;
    }
    let has_digit = word.contains(|character: char| character.is_ascii_digit());
    let is_compound_name = bare.contains(['/', '@']) || bare.contains("--");
    let is_id =
        ends_in_id(previous.trim_end_matches(':')) || bare.split_once('=').is_some_and(|(key, _)| ends_in_id(key));
    let is_own = own_names.iter().any(|name| has_segment(bare, name));
    has_digit || is_compound_name || is_id || is_own || is_quoted(word) || CALENDAR_WORDS.contains(&bare)
}

/// 403 and 503 are different problems.
fn is_http_error(word: &str) -> bool {
    word.len() == 3 && word.parse::<u16>().is_ok_and(|code| matches!(code, 400..=429 | 500..=504))
}

/// Such as `id`, `RequestID` or `request-id`, but not `invalid`.
fn ends_in_id(word: &str) -> bool {
    word == "id" || ["ID", "Id", "-id", "_id"].iter().any(|end| word.ends_with(end))
}

fn is_quoted(word: &str) -> bool {
    word.matches(['"', '\'', '`']).count() >= 2
}

/// Whether `name` is all of `word`, or a part of it between hyphens or dots.
fn has_segment(word: &str, name: &str) -> bool {
    word.match_indices(name).any(|(start, _)| {
        let before = word.get(..start).unwrap_or_default();
        let after = word.get(start + name.len()..).unwrap_or_default();
        !before.ends_with(char::is_alphanumeric) && !after.starts_with(char::is_alphanumeric)
    })
}
