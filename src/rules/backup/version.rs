//! A version in history, as its name in the store tells of it. So saving and retention need no private key.
//!
//! Later releases must read these names. `docs/reference/backups.md` describes them.

use jiff::{SignedDuration, Timestamp, civil::DateTime, tz::Offset};

use super::{content::Content, keys};
use crate::resources::hash::sha256_of_bytes;

const TIME_FORMAT: &str = "%Y%m%d-%H%M%S%.3f";
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(5);
const EXTENSION: &str = ".jsonl.gz.age";
pub const NOT_SIGNED: &str = "it is not signed";
pub const NOT_TRUSTED: &str = "its signature is by no key that this server trusts";

/// How far a version can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Grade {
    /// Read from the seed, and verification found nothing wrong.
    Good,
    /// Read from the seed, and verification found a flaw.
    Flawed,
    /// The ShootState that a restore replaced. It says nothing about the seed.
    Replaced,
}

/// What a look at a stored version has found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inspection {
    /// Nothing is wrong, as far as this server's keys let it see.
    Passed,
    Unsigned,
    /// It cannot be restored, for this reason.
    Unusable(String),
    /// It could not be read, for this reason.
    Unchecked(String),
}

impl Inspection {
    /// The grade to show for a version that was `saved` with that one.
    pub fn grade(&self, saved: Grade) -> String {
        match self {
            Self::Unsigned if saved == Grade::Good => Grade::Flawed.to_string(),
            Self::Passed | Self::Unsigned => saved.to_string(),
            Self::Unusable(_) => "unusable".into(),
            Self::Unchecked(_) => "unchecked".into(),
        }
    }

    /// What is wrong, or `""`.
    pub fn problem(&self) -> &str {
        match self {
            Self::Passed => "",
            Self::Unsigned => NOT_SIGNED,
            Self::Unusable(problem) | Self::Unchecked(problem) => problem,
        }
    }
}

/// One stored backup, as far as its file name and size describe it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    /// The time, and a checksum of the stored bytes.
    pub id: String,
    pub time: Timestamp,
    /// A hash of the content and of the keys that sealed it.
    pub content: String,
    /// A hash of the Secrets alone.
    pub key_set: String,
    /// How many different CAs and keys it holds.
    pub key_count: usize,
    pub grade: Grade,
    pub size_bytes: u64,
}

impl Version {
    /// Describes a backup that is about to be stored as the bytes `stored`.
    pub fn new(content: &Content, digest: &str, time: Timestamp, grade: Grade, stored: &[u8]) -> Self {
        Self {
            id: id(time, stored),
            time,
            content: short(digest),
            key_set: short(&keys::digest(content)),
            key_count: keys::role_count(content),
            grade,
            size_bytes: stored.len() as u64,
        }
    }

    /// Reads a file's name. `None` for a file that is not ours.
    pub fn parse(file_name: &str, size_bytes: u64) -> Option<Self> {
        let parts: Vec<&str> = file_name.strip_suffix(EXTENSION)?.split('_').collect();
        let [id, content, key_set, key_count, grade] = parts.try_into().ok()?;
        let version = Self {
            id: id.to_owned(),
            time: time_in(id)?,
            content: content.to_owned(),
            key_set: key_set.to_owned(),
            key_count: key_count.parse().ok()?,
            grade: grade.parse().ok()?,
            size_bytes,
        };
        let is_plain = file_name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        (is_plain && version.file_name() == file_name).then_some(version)
    }

    /// The name under which it is stored.
    pub fn file_name(&self) -> String {
        let Self { id, content, key_set, key_count, grade, .. } = self;
        format!("{id}_{content}_{key_set}_{key_count}_{grade}{EXTENSION}")
    }

    /// Whether its time is not ahead of `now`, beyond what clocks differ by.
    pub fn is_past(&self, now: Timestamp) -> bool {
        self.time.duration_since(now) < CLOCK_SKEW
    }

    fn holds(&self, digest: &str) -> bool {
        self.content == short(digest)
    }

    /// Whether the bytes match the checksum in the name. That shows an accident; only a signature shows tampering.
    pub fn is_intact(&self, stored: &[u8]) -> bool {
        self.id == id(self.time, stored)
    }
}

fn id(time: Timestamp, stored: &[u8]) -> String {
    format!("{}-{:.8}", time.strftime(TIME_FORMAT), sha256_of_bytes(stored))
}

/// The time that a version's ID begins with.
pub fn time_in(id: &str) -> Option<Timestamp> {
    let time = DateTime::strptime(TIME_FORMAT, id.rsplit_once('-')?.0).ok()?;
    Offset::UTC.to_timestamp(time).ok()
}

fn short(digest: &str) -> String {
    format!("{digest:.16}")
}

/// The last version that was read from the seed. `versions` have the newest first, here and below.
pub fn latest(versions: &[Version]) -> Option<&Version> {
    versions.iter().find(|version| version.grade != Grade::Replaced)
}

/// The versions that already hold a content read at `time`, so that it need not be saved.
///
/// Only a neighbour in time counts: a state that returns after another is saved again.
pub fn duplicates<'a>(versions: &'a [Version], digest: &str, time: Timestamp, is_replaced: bool) -> Vec<&'a Version> {
    let of_seed = || versions.iter().filter(|version| version.grade != Grade::Replaced);
    let candidates: Vec<&Version> = if is_replaced {
        versions.iter().collect()
    } else {
        // Another reader, who began later, may have finished first.
        of_seed().find(|it| it.time <= time).into_iter().chain(of_seed().rfind(|it| it.time > time)).collect()
    };
    candidates.into_iter().filter(|version| version.holds(digest)).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn only_a_neighbour_in_time_is_a_duplicate() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let version = |second, digest, grade| Version::new(&Content::default(), digest, at(second), grade, b"");
        let all = [version(30, "c", Grade::Replaced), version(20, "b", Grade::Good), version(10, "a", Grade::Good)];
        let found = |digest, second, is_replaced| duplicates(&all, digest, at(second), is_replaced).len();
        assert_eq!([found("b", 40, false), found("a", 40, false), found("c", 40, false)], [1, 0, 0]);
        assert_eq!([found("b", 15, false), found("a", 40, true)], [1, 1]);
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_name_gives_its_version_back(milliseconds in 0..4_000_000_000_000_i64, stored: Vec<u8>, junk in ".{0,3}") {
            let time = Timestamp::from_millisecond(milliseconds).unwrap();
            let version = Version::new(&Content::default(), "a", time, Grade::Flawed, &stored);
            prop_assert_eq!(Version::parse(&version.file_name(), version.size_bytes), Some(version.clone()));
            prop_assert_eq!(Version::parse(&format!("{}#{junk}", version.file_name()), 0), None);
            let longer = [&stored[..], b"x"].concat();
            prop_assert!(version.is_intact(&stored) && !version.is_intact(&longer));
        }
    }
}
