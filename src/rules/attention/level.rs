//! The levels of attention, and what turns work into being stuck.

use std::time::Duration;

use jiff::Timestamp;

use crate::{resources::Excerpt, rules::policy::time_left};

/// Work that shows no progress for this long is stuck. Gardener waits as long for a Worker or an Infrastructure, and
/// the longest quiet time in a good rollout is the 500 seconds for which a new machine must have been ready.
const PATIENCE: Duration = Duration::from_mins(10);

/// How urgently something needs a person, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Level {
    /// Nothing that was checked is wrong, and nothing is under way.
    #[default]
    Ok,
    /// Something is under way, and has made progress lately.
    Working,
    /// What would tell is out of reach, or out of date.
    Unknown,
    /// Something is under way, reports no error, and will not end by itself.
    Stuck,
    /// Something reports an error.
    Failing,
}

impl Level {
    /// The word that the API has for it.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// A level with its reason.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attention {
    pub level: Level,
    /// In the failing program's own words, where it has any. At [`Level::Ok`] it is a remark, or empty.
    pub cause: Excerpt,
    pub since: Option<Timestamp>,
}

impl Attention {
    /// The cause holds no age, so that it stays the same while nothing changes.
    pub fn new(level: Level, cause: impl Into<Excerpt>, since: Option<Timestamp>) -> Self {
        Self { level, cause: cause.into(), since }
    }

    /// Work that last made progress at `since`. It is stuck once that is longer ago than [`PATIENCE`].
    pub fn under_way(cause: impl Into<Excerpt>, since: Option<Timestamp>, now: Timestamp) -> Self {
        let is_overdue = since.is_some_and(|since| time_left(since, PATIENCE, now).is_none());
        Self::new(if is_overdue { Level::Stuck } else { Level::Working }, cause, since)
    }

    /// The first of those at the highest level.
    pub fn most_urgent(all: impl IntoIterator<Item = Self>) -> Option<Self> {
        all.into_iter().reduce(|first, later| if later.level > first.level { later } else { first })
    }
}

/// Whether this server can see what is on a seed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    #[default]
    NotConnected,
    /// It last answered at this time, if it ever has.
    Silent(Option<Timestamp>),
    Answering,
}

impl Reach {
    /// What is said of a cluster on `seed`, if that is silent.
    pub fn silence(self, seed: &str) -> Option<Attention> {
        let Self::Silent(since) = self else { return None };
        Some(Attention::new(Level::Unknown, format!("Seed {seed} does not answer"), since))
    }
}

/// An error's text, followed by its codes. They come last, where an [`Excerpt`] keeps them.
pub fn with_codes(text: &str, codes: &[String]) -> String {
    let missing: Vec<&str> = codes.iter().map(String::as_str).filter(|code| !text.contains(code)).collect();
    if missing.is_empty() { text.to_owned() } else { format!("{text} ({})", missing.join(", ")) }
}
