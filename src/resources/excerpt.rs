//! Text from a cluster, bounded so that a cache can hold it for the whole fleet and a row can show it.

use std::{fmt, ops::Deref};

use serde::Deserialize;

const HEAD_CHARS: usize = 120;
/// The end is the longer part, because a wrapped error has its cause there.
const TAIL_CHARS: usize = 280;
const GAP: &str = " […] ";

/// One line with the start and the end of a text. What is left out between them is marked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "String")]
pub struct Excerpt(Box<str>);

impl From<&str> for Excerpt {
    fn from(text: &str) -> Self {
        let text = text.trim();
        let is_plain = |byte: u8| byte == b' ' || byte.is_ascii_graphic();
        if text.len() <= HEAD_CHARS + TAIL_CHARS && text.bytes().all(is_plain) {
            return Self(text.into());
        }
        let head_end = text.char_indices().nth(HEAD_CHARS).map_or(text.len(), |(at, _)| at);
        let tail_start = text.char_indices().nth_back(TAIL_CHARS - 1).map_or(0, |(at, _)| at);
        let bounded = match text.get(..head_end).zip(text.get(tail_start..)) {
            Some((head, tail)) if head_end + GAP.len() < tail_start => [head, GAP, tail].concat(),
            _ => text.to_owned(),
        };
        Self(bounded.replace(char::is_control, " ").into())
    }
}

impl From<String> for Excerpt {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Excerpt> for String {
    fn from(excerpt: Excerpt) -> Self {
        excerpt.0.into()
    }
}

impl Deref for Excerpt {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_keeps_both_ends_and_marks_the_gap_and_a_short_one_stays_whole() {
        for length in (0..1000).step_by(7) {
            let text = format!("start{}the cause", "é".repeat(length));
            let excerpt = Excerpt::from(text.as_str());
            assert!(excerpt.starts_with("start") && excerpt.ends_with("the cause"));
            assert!(excerpt.chars().count() <= HEAD_CHARS + TAIL_CHARS + GAP.len());
            assert!(*excerpt == text || excerpt.contains(GAP));
        }
        assert_eq!(&*Excerpt::from("one\ntwo\u{9b}three\n"), "one two three");
    }
}
