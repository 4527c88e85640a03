//! The entries of one source.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::resources::Excerpt;

const MAX_ENTRIES: usize = 200;

/// Where entries come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Source {
    Lifecycle,
    Spec,
    Operation,
    Condition,
    Maintenance,
    Backup,
    Event,
    SeedEvent,
}

/// One thing that has happened.
#[derive(Clone, Debug)]
pub struct Entry {
    pub time: Timestamp,
    pub message: Excerpt,
    pub is_warning: bool,
    /// The user or the program behind it, or `""`.
    pub actor: Excerpt,
}

/// What one source knows.
#[derive(Debug)]
pub struct Strand {
    pub source: Source,
    /// The newest first.
    pub entries: Vec<Entry>,
    /// What the clusters keep of this source, or why it is missing.
    pub note: String,
    pub is_missing: bool,
}

impl Entry {
    /// An entry, unless nothing records its time.
    pub fn at(time: Option<Timestamp>, message: &str) -> Option<Self> {
        let message = message.trim_end_matches([':', ' ']).into();
        Some(Self {
            time: time.filter(|time| *time > Timestamp::UNIX_EPOCH)?,
            message,
            is_warning: false,
            actor: Excerpt::default(),
        })
    }

    /// The same entry, which tells of trouble if `is_warning`.
    pub fn warning_if(self, is_warning: bool) -> Self {
        Self { is_warning, ..self }
    }

    /// The same entry, with who is behind it.
    pub fn by(self, actor: &str) -> Self {
        Self { actor: actor.into(), ..self }
    }
}

impl Strand {
    /// The newest of these entries.
    pub fn new(source: Source, entries: impl IntoIterator<Item = Entry>, note: &str) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by_key(|entry| Reverse(entry.time));
        let cut = if entries.len() > MAX_ENTRIES {
            format!(" Only the newest {MAX_ENTRIES} are shown.")
        } else {
            String::new()
        };
        entries.truncate(MAX_ENTRIES);
        Self { source, entries, note: format!("{note}{cut}"), is_missing: false }
    }

    /// A source that was not read, for this reason.
    pub fn missing(source: Source, reason: &str) -> Self {
        Self::new(source, [], "").lacking(reason)
    }

    /// The same entries, of which a part is missing for this reason.
    pub fn lacking(self, reason: &str) -> Self {
        Self { note: format!("{} {reason}", self.note).trim_start().to_owned(), is_missing: true, ..self }
    }
}
