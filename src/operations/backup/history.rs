//! Keeps, lists and opens the versions of a Shoot's backup.

use std::{
    collections::{HashMap, HashSet},
    fmt,
    hash::{BuildHasher, RandomState},
};

use bytes::Bytes;
use futures::future::{OptionFuture, join_all};
use jiff::Timestamp;
use tokio::sync::Mutex;

use super::inspections::Inspections;
use crate::{
    error::{Error, Refusal, Result},
    landscape::{
        backup_store::{Listed, Store},
        writer::Mode,
    },
    resources::{Key, hash::sha256},
    rules::backup::{
        guards,
        record::{Owner, Record},
        retention::Retention,
        verification,
        version::{self, Grade, Inspection, Version},
    },
    sealing::{Keyring, Signature, Unsealable},
};

const LOCKS: usize = 1024;
const SIGNATURE_BYTES: usize = 128;
/// The limit on a stored object, and on what it unpacks to. Parsing takes many times as much memory.
/// Lowering it would lock stored versions out.
const MAX_VERSION_BYTES: u32 = 16 * 1024 * 1024;

/// The encrypted versions of every Shoot's backup, in one store.
pub struct History {
    store: Store,
    keyring: Keyring,
    retention: Retention,
    max_machine_bytes: u32,
    /// Chosen by a hash of the Shoot, so that a call and a controller do not both save one state.
    locks: Vec<Mutex<()>>,
    hasher: RandomState,
    inspections: Inspections,
}

/// Why a version that the store has delivered does not open.
enum Fault {
    Sealed(Unsealable),
    /// It decrypts, and this is wrong with what it holds.
    Content(String),
}

impl Fault {
    fn explain(self) -> (Refusal, String) {
        let damaged = |cause: &str| (Refusal::BackupDamaged, format!("{cause}; use another version"));
        match self {
            Self::Sealed(Unsealable::NoIdentity) => {
                (Refusal::NoMatchingKey, "this server has no private key; start it with --backup-identity".into())
            }
            Self::Sealed(Unsealable::WrongKey) => {
                (Refusal::NoMatchingKey, "it is encrypted to another key; add that key to --backup-identity".into())
            }
            Self::Sealed(Unsealable::Damaged) => damaged("it was truncated or altered in the store"),
            Self::Sealed(Unsealable::TooLarge) => (Refusal::TooLarge, "it unpacks to more than 16 MiB".into()),
            Self::Content(cause) => damaged(&cause),
        }
    }
}

/// Where the content of a new version comes from. That decides which checks it must pass, and its grade.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ContentSource {
    Seed,
    /// The seed, even if it has lost keys.
    SeedByForce,
    /// The ShootState that a restore is about to replace.
    ShootState,
}

/// The version that holds a backup.
#[derive(Clone, Debug)]
pub struct Kept {
    /// Empty for a new version in a dry run.
    pub id: String,
    pub is_new: bool,
}

impl History {
    /// A history in `store`. Nothing is sent yet.
    pub fn new(store: Store, keyring: Keyring, retention: Retention, max_machine_bytes: u32) -> Self {
        let locks = std::iter::repeat_with(Mutex::default).take(LOCKS).collect();
        let inspections = Inspections::default();
        Self { store, keyring, retention, max_machine_bytes, locks, hasher: RandomState::new(), inspections }
    }

    /// The versions of one Shoot, the newest first.
    pub async fn versions(&self, owner: &Owner) -> Result<Vec<Version>> {
        let Owner { key, uid } = owner;
        let files = self.store.list(&[&key.namespace, &key.name, uid]).await?;
        let parse = |file: &Listed| if let [name] = &file.path[..] { Version::parse(name, file.size) } else { None };
        let mut versions: Vec<_> = files.iter().filter_map(parse).collect();
        versions.sort_by(|a, b| b.id.cmp(&a.id));
        Ok(versions)
    }

    /// Like [`Self::versions`], without those from a clock that was far ahead: they would stay the newest for good.
    pub async fn past_versions(&self, owner: &Owner) -> Result<Vec<Version>> {
        let mut versions = self.versions(owner).await?;
        let now = Timestamp::now();
        versions.retain(|version| version.is_past(now));
        Ok(versions)
    }

    /// What tells one version from another. A change of recipients or of the signing key makes a new version too.
    fn digest(&self, record: &Record) -> String {
        sha256(&(record.content.digest() + &self.keyring.public_keys()))
    }

    /// The UIDs of all Shoots that have had this name, beginning with the one that was saved last.
    pub async fn uids(&self, key: &Key) -> Result<Vec<String>> {
        let files = self.store.list(&[&key.namespace, &key.name]).await?;
        let parse = |Listed { path, size, .. }| {
            let [uid, name] = path.try_into().ok()?;
            Some((Version::parse(&name, size)?.time, uid))
        };
        let mut saves: Vec<_> = files.into_iter().filter_map(parse).collect();
        saves.sort();
        let mut seen = HashSet::new();
        Ok(saves.into_iter().rev().map(|(_, uid)| uid).filter(|uid| seen.insert(uid.clone())).collect())
    }

    /// Saves a version unless an intact one has that content, and then removes those that have expired.
    pub async fn keep(&self, record: &Record, source: ContentSource, mode: Mode) -> Result<Kept> {
        let owner = &record.owner;
        let _lock = OptionFuture::from(self.lock_for(&owner.key).map(Mutex::lock)).await;

        let mut versions = self.past_versions(owner).await?;
        if source == ContentSource::Seed {
            guards::check_key_count(&owner.key, &versions, &record.content)?;
        }
        let kept = match self.find_duplicate(record, source, &versions).await? {
            Some(id) => Kept { id, is_new: false },
            None if mode == Mode::DryRun => Kept { id: String::new(), is_new: true },
            None => {
                let version = self.save(record, source).await?;
                let id = version.id.clone();
                versions.insert(versions.partition_point(|it| it.id > id), version);
                Kept { id, is_new: true }
            }
        };
        // Not in a restore, whose own version may be the next to expire.
        if mode == Mode::Send
            && source != ContentSource::ShootState
            && let Err(error) = self.prune(owner, versions, &kept.id).await
        {
            tracing::warn!(error = error.to_string(), "expired versions stay in the backup history");
        }
        Ok(kept)
    }

    fn lock_for(&self, shoot: &Key) -> Option<&Mutex<()>> {
        self.locks.get(usize::try_from(self.hasher.hash_one(shoot) % LOCKS as u64).ok()?)
    }

    async fn find_duplicate(
        &self,
        record: &Record,
        source: ContentSource,
        versions: &[Version],
    ) -> Result<Option<String>> {
        for version in
            version::duplicates(versions, &self.digest(record), record.time, source == ContentSource::ShootState)
        {
            if self.read_intact(&record.owner, version).await?.is_some() {
                return Ok(Some(version.id.clone()));
            }
        }
        Ok(None)
    }

    async fn save(&self, record: &Record, source: ContentSource) -> Result<Version> {
        let Record { owner: Owner { key, uid }, content, time, .. } = record;
        let text = record.to_text();
        if text.len() + SIGNATURE_BYTES >= MAX_VERSION_BYTES as usize {
            return Err(Refusal::TooLarge.because(format!(
                "cannot keep the backup of {key}: it takes {} bytes, over the limit of 16 MiB; shrink its largest \
                 entries",
                text.len()
            )));
        }
        let sealed = self.keyring.seal(&text);
        let sealed = sealed.map_err(|error| {
            Error::internal(format!("cannot encrypt the backup of {key}: {error}")).caused_by(error)
        })?;
        let grade = match source {
            ContentSource::ShootState => Grade::Replaced,
            _ if verification::verify(content, self.max_machine_bytes, *time).flaws.is_empty() => Grade::Good,
            _ => Grade::Flawed,
        };
        let version = Version::new(content, &self.digest(record), *time, grade, &sealed);
        self.store.put(&[&key.namespace, &key.name, uid, &version.file_name()], sealed).await?;
        tracing::info!(object = key.to_string(), id = version.id, "kept a version");
        Ok(version)
    }

    /// Deletes the expired versions, once the versions that make them dispensable have been found intact.
    ///
    /// If one of those is damaged, retention is planned again as if it did not exist.
    async fn prune(&self, owner: &Owner, mut versions: Vec<Version>, current: &str) -> Result<()> {
        let Owner { key, uid } = owner;
        let mut intact = vec![current.to_owned()];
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

    /// Decrypts a version, and checks its signature and that it is the one that its name claims.
    pub async fn open(&self, owner: &Owner, version: &Version) -> Result<(Record, Signature)> {
        self.try_open(owner, version).await?.map_err(|fault| {
            let (reason, cause) = fault.explain();
            reason.because(format!("cannot open version {} of Shoot {}: {cause}", version.id, owner.key))
        })
    }

    /// The outer error is the store's, and says nothing about the version.
    async fn try_open(&self, owner: &Owner, version: &Version) -> Result<Result<(Record, Signature), Fault>> {
        let stored = self.read_intact(owner, version).await?.ok_or(Unsealable::Damaged);
        let opened = stored.and_then(|stored| self.keyring.open(&stored, MAX_VERSION_BYTES));
        Ok(opened.map_err(Fault::Sealed).and_then(|(text, signature)| {
            let record = Record::parse(&text).map_err(Fault::Content)?;
            // A signature covers the document, and not the name under which it lies.
            if record.owner != *owner || record.time != version.time {
                let cause = "it was saved for another Shoot or at another time, and has been moved";
                return Err(Fault::Content(cause.into()));
            }
            Ok((record, signature))
        }))
    }

    /// Tells for each of `versions` whether it would open. One that has not been written since is not read again.
    pub async fn inspect(&self, owner: &Owner, versions: &[&Version]) -> Result<Vec<Inspection>> {
        let Owner { key, uid } = owner;
        let files = self.store.list(&[&key.namespace, &key.name, uid]).await?;
        let revisions: HashMap<_, _> = files.into_iter().map(|file| (file.path.join("/"), file.revision)).collect();
        let inspections = versions.iter().map(|version| {
            let name = version.file_name();
            let revision = revisions.get(&name).map_or("", String::as_str);
            let identity = format!("{key}/{uid}/{name} {} {revision}", version.size_bytes);
            self.inspections.get(identity, Box::pin(self.inspect_one(owner, version)))
        });
        Ok(join_all(inspections).await)
    }

    async fn inspect_one(&self, owner: &Owner, version: &Version) -> Result<Inspection> {
        Ok(match self.try_open(owner, version).await? {
            Ok((_, Signature::Missing)) => Inspection::Unsigned,
            Ok((_, Signature::Invalid)) => Inspection::Unusable(version::NOT_TRUSTED.into()),
            // A server that only saves has no key on purpose. It has still compared the checksum.
            Ok(_) | Err(Fault::Sealed(Unsealable::NoIdentity)) => Inspection::Passed,
            Err(fault) => Inspection::Unusable(fault.explain().1),
        })
    }
}

impl fmt::Debug for History {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("History").field("retention", &self.retention).finish_non_exhaustive()
    }
}
