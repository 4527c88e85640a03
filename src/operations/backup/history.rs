//! Keeps, lists and opens the versions of a Shoot's backup.

use std::{
    fmt,
    hash::{BuildHasher, RandomState},
};

use bytes::Bytes;
use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::{
    error::{Error, Refusal, Result},
    landscape::{store::Store, writer::Mode},
    resources::{Key, hash::sha256},
    rules::backup::{
        guards,
        record::{Owner, Record},
        retention::Retention,
        verification,
        version::{self, Grade, Version},
    },
    sealing::{Keyring, Signature, Unsealable},
};

const TURNS: usize = 1024;
const SIGNATURE_BYTES: usize = 128;
/// Of a stored object, and of what it unpacks to. Parsing takes many times as much. Lowering it would lock versions out.
const MAX_VERSION_BYTES: u32 = 16 * 1024 * 1024;

pub struct History {
    store: Store,
    keyring: Keyring,
    retention: Retention,
    max_machine_bytes: u32,
    /// By a hash of the Shoot, so that a call and a controller do not both save one state.
    turns: (RandomState, Vec<Mutex<()>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Seed,
    /// The same, even if it has lost keys.
    SeedByForce,
    /// A restore is about to replace it.
    ShootState,
}

#[derive(Clone, Debug)]
pub struct Kept {
    /// Empty for a new version in a dry run.
    pub id: String,
    pub is_new: bool,
}

impl History {
    pub fn new(store: Store, keyring: Keyring, retention: Retention, max_machine_bytes: u32) -> Self {
        let turns = (RandomState::new(), std::iter::repeat_with(Mutex::default).take(TURNS).collect());
        Self { store, keyring, retention, max_machine_bytes, turns }
    }

    /// The newest first.
    pub async fn versions(&self, owner: &Owner) -> Result<Vec<Version>> {
        let Owner { key, uid } = owner;
        let files = self.store.list(&[&key.namespace, &key.name, uid]).await?;
        let parse =
            |(path, size): &(Vec<String>, u64)| if let [name] = &path[..] { Version::parse(name, *size) } else { None };
        let mut versions: Vec<_> = files.iter().filter_map(parse).collect();
        versions.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(versions)
    }

    /// Without those from a clock that was far ahead, which would stay the newest whatever is saved.
    pub async fn past_versions(&self, owner: &Owner) -> Result<Vec<Version>> {
        let (mut versions, now) = (self.versions(owner).await?, Timestamp::now());
        versions.retain(|version| version.is_past(now));
        Ok(versions)
    }

    /// A change of recipients or of the signing key makes a new version too.
    fn digest(&self, record: &Record) -> String {
        sha256(&(record.content.digest() + &self.keyring.public_keys()))
    }

    /// Of all Shoots that have had this name, the one that was saved last first.
    pub async fn uids(&self, key: &Key) -> Result<Vec<String>> {
        let files = self.store.list(&[&key.namespace, &key.name]).await?;
        let parse = |(path, size): (Vec<String>, u64)| {
            let [uid, name] = path.try_into().ok()?;
            Some((Version::parse(&name, size)?.time, uid))
        };
        let mut saves: Vec<_> = files.into_iter().filter_map(parse).collect();
        saves.sort();
        let mut seen = std::collections::HashSet::new();
        Ok(saves.into_iter().rev().map(|(_, uid)| uid).filter(|uid| seen.insert(uid.clone())).collect())
    }

    /// Saves a version unless an intact one has that content, and then removes those that have expired.
    pub async fn keep(&self, record: &Record, origin: Origin, mode: Mode) -> Result<Kept> {
        let (owner, (hasher, turns)) = (&record.owner, &self.turns);
        let turn = usize::try_from(hasher.hash_one(&owner.key) % TURNS as u64).ok().and_then(|it| turns.get(it));
        let _turn = futures::future::OptionFuture::from(turn.map(Mutex::lock)).await;

        let mut versions = self.past_versions(owner).await?;
        if origin == Origin::Seed {
            guards::check_key_count(&owner.key, &versions, &record.content)?;
        }
        let kept = match self.find_duplicate(record, origin, &versions).await? {
            Some(id) => Kept { id, is_new: false },
            None if mode == Mode::DryRun => Kept { id: String::new(), is_new: true },
            None => {
                let version = self.save(record, origin).await?;
                let id = version.id.clone();
                versions.insert(versions.partition_point(|it| it.id > id), version);
                Kept { id, is_new: true }
            }
        };
        // Not in a restore, whose own version may be the next to expire.
        if mode == Mode::Send
            && origin != Origin::ShootState
            && let Err(error) = self.prune(owner, versions, &kept.id).await
        {
            tracing::warn!(error = error.to_string(), "expired versions stay in the backup history");
        }
        Ok(kept)
    }

    async fn find_duplicate(&self, record: &Record, origin: Origin, versions: &[Version]) -> Result<Option<String>> {
        for version in version::duplicates(versions, &self.digest(record), record.time, origin == Origin::ShootState) {
            if self.read_intact(&record.owner, version).await?.is_some() {
                return Ok(Some(version.id.clone()));
            }
        }
        Ok(None)
    }

    async fn save(&self, record: &Record, origin: Origin) -> Result<Version> {
        let Record { owner: Owner { key, uid }, content, time, .. } = record;
        let text = record.to_text();
        if text.len() + SIGNATURE_BYTES >= MAX_VERSION_BYTES as usize {
            return Err(Refusal::TooLarge.because(format!(
                "cannot keep the backup of {key}: it takes {} bytes, over the limit of 16 MiB; shrink its largest entries",
                text.len()
            )));
        }
        let sealed = self.keyring.seal(&text);
        let sealed = sealed.map_err(|error| Error::Internal(format!("cannot encrypt the backup of {key}: {error}")))?;
        let grade = match origin {
            Origin::ShootState => Grade::Replaced,
            _ if verification::verify(content, self.max_machine_bytes, *time).flaws.is_empty() => Grade::Good,
            _ => Grade::Flawed,
        };
        let version = Version::of(content, &self.digest(record), *time, grade, &sealed);
        self.store.put(&[&key.namespace, &key.name, uid, &version.file_name()], sealed).await?;
        tracing::info!(object = key.to_string(), id = version.id, "kept a version");
        Ok(version)
    }

    /// A damaged version stands in for no other, so the plan is made again without it.
    async fn prune(&self, owner: &Owner, mut versions: Vec<Version>, current: &str) -> Result<()> {
        let (Owner { key, uid }, mut intact) = (owner, vec![current.to_owned()]);
        loop {
            let plan = self.retention.plan(&versions, Timestamp::now());
            let Some(unchecked) = plan.relied_on.into_iter().find(|it| !intact.contains(&it.id)).cloned() else {
                for version in plan.expired.into_iter().filter(|it| it.id != current) {
                    self.store.delete(&[&key.namespace, &key.name, uid, &version.file_name()]).await?;
                }
                return Ok(());
            };
            match self.read_intact(owner, &unchecked).await? {
                Some(_) => intact.push(unchecked.id),
                None => versions.retain(|version| *version != unchecked),
            }
        }
    }

    async fn read_intact(&self, Owner { key, uid }: &Owner, version: &Version) -> Result<Option<Bytes>> {
        if version.size_bytes > MAX_VERSION_BYTES.into() {
            return Ok(None);
        }
        let stored = self.store.get(&[&key.namespace, &key.name, uid, &version.file_name()]).await?;
        Ok(version.is_intact(&stored).then_some(stored))
    }

    pub async fn open(&self, owner: &Owner, version: &Version) -> Result<(Record, Signature)> {
        let refuse = |reason: Refusal, cause: &str| {
            reason.because(format!("cannot open version {} of Shoot {}: {cause}", version.id, owner.key))
        };
        let damaged = |cause: &str| refuse(Refusal::BackupDamaged, &format!("{cause}; use another version"));
        let opened = self.read_intact(owner, version).await?.ok_or(Unsealable::Damaged);
        let (text, signature) =
            opened.and_then(|it| self.keyring.open(&it, MAX_VERSION_BYTES)).map_err(|cause| match cause {
                Unsealable::NoIdentity => {
                    refuse(Refusal::NoMatchingKey, "this server has no private key; start it with --backup-identity")
                }
                Unsealable::WrongKey => {
                    refuse(Refusal::NoMatchingKey, "it is encrypted to another key; add that key to --backup-identity")
                }
                Unsealable::Damaged => damaged("it was truncated or altered in the store"),
                Unsealable::TooLarge => refuse(Refusal::TooLarge, "it unpacks to more than 16 MiB"),
            })?;
        let record = Record::parse(&text).map_err(|cause| damaged(&cause))?;
        // A signature covers the document, and not the name under which it lies.
        if record.owner != *owner || record.time != version.time {
            return Err(damaged("it was saved for another Shoot or at another time, and has been moved"));
        }
        Ok((record, signature))
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("retention", &self.retention).finish_non_exhaustive()
    }
}
