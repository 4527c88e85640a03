//! Finds a backup by its ID: a version in history, the ShootState, or what the seed has now.

use jiff::Timestamp;

use super::collect::{NOTHING_KNOWN, collect};
use crate::{
    error::{Error, Result},
    operations::{Context, placement::Placement},
    resources::{
        Key, Parsed,
        annotations::TIMESTAMP_ANNOTATION,
        gardener::{Shoot, ShootState},
    },
    rules::backup::{
        content::Content,
        keys,
        record::Owner,
        verification::{self, Report},
        version::{self, Version},
    },
    sealing::Signature,
};

/// The IDs that stand for something other than one version in history.
const SHOOT_STATE: &str = "shootstate";
pub const SEED: &str = "seed";
const LATEST: &str = "latest";

/// Whose backups a request is about.
#[derive(Clone, Debug)]
pub struct BackupScope {
    pub key: Key,
    /// Empty for the Shoot that has this name, or else the last that had it.
    pub uid: String,
    /// An earlier Shoot of this name may have been another tenant's.
    pub may_see_earlier: bool,
}

/// The versions of one Shoot, the newest first.
#[derive(Debug)]
pub struct Listing {
    pub owner: Owner,
    pub versions: Vec<Version>,
    pub is_simulated: bool,
}

/// A backup that was asked for by its ID. It holds private keys, so it has no `Debug`.
pub struct Found {
    pub id: String,
    pub time: Option<Timestamp>,
    pub seed: String,
    pub is_simulated: bool,
    /// `None` unless it comes from history.
    pub stored: Option<Provenance>,
    pub content: Content,
}

/// Whose a version in history is, and whether it is signed.
pub struct Provenance {
    pub owner: Owner,
    pub signature: Signature,
}

impl Found {
    /// Checks its content and its signature.
    pub fn verify(&self, context: &Context) -> Report {
        let max_bytes = context.settings.limits.machine_state_bytes.get();
        let mut report = verification::verify(&self.content, max_bytes, Timestamp::now());
        match self.stored.as_ref().map(|stored| stored.signature) {
            Some(Signature::Missing) => report.flag("", version::NOT_SIGNED),
            Some(Signature::Invalid) => report.flag("", version::NOT_TRUSTED),
            _ => {}
        }
        report
    }
}

impl BackupScope {
    /// The versions that history has of this Shoot.
    pub async fn list(&self, context: &Context) -> Result<Listing> {
        let history = context.history()?;
        let key = &self.key;
        let live = context.landscape.garden.get::<Shoot>(key).await?.map(|shoot| shoot.typed.metadata);
        let live = live.filter(|live| self.uid.is_empty() || self.uid == live.uid);
        let uid = match &live {
            Some(live) => live.uid.clone(),
            None if !self.may_see_earlier => {
                return Err(Error::forbidden(format!(
                    "that Shoot {key} does not exist, and the history of an earlier one needs list on shootstates \
                     across the garden cluster"
                )));
            }
            None => {
                let uid = history.uids(key).await?.into_iter().find(|uid| self.uid.is_empty() || *uid == self.uid);
                uid.ok_or_else(|| Error::not_found(format!("neither the garden nor history has that Shoot {key}")))?
            }
        };
        let owner = Owner { key: key.clone(), uid };
        let is_simulated = live.is_some_and(|live| live.is_simulated());
        Ok(Listing { versions: history.versions(&owner).await?, owner, is_simulated })
    }

    /// The UIDs of the other Shoots that have had this name, if the caller may know them.
    pub async fn other_uids(&self, context: &Context, listed: &Owner) -> Result<Vec<String>> {
        let uids = if self.may_see_earlier { context.history()?.uids(&self.key).await? } else { Vec::new() };
        Ok(uids.into_iter().filter(|uid| *uid != listed.uid).collect())
    }

    /// Reads the backup with this ID: `shootstate`, `seed`, `latest` or that of a version.
    pub async fn find(&self, context: &Context, id: &str) -> Result<Found> {
        let garden = &context.landscape.garden;
        match id {
            SHOOT_STATE => {
                let state = garden.require::<ShootState>(&self.key).await?;
                Ok(Found {
                    id: id.to_owned(),
                    time: state.typed.metadata.annotated_time(TIMESTAMP_ANNOTATION),
                    seed: String::new(),
                    is_simulated: state.typed.metadata.is_simulated(),
                    stored: None,
                    content: Content::saved_in(&state.json)?,
                })
            }
            SEED => {
                let shoot = garden.require::<Shoot>(&self.key).await?.typed;
                Ok(Found {
                    content: on_seed(context, &shoot).await?,
                    id: id.to_owned(),
                    time: Some(Timestamp::now()),
                    seed: shoot.seed_name().unwrap_or_default().to_owned(),
                    is_simulated: shoot.metadata.is_simulated(),
                    stored: None,
                })
            }
            _ => self.find_version(context, id).await,
        }
    }

    /// Like [`Self::find`], in history alone.
    pub async fn find_version(&self, context: &Context, id: &str) -> Result<Found> {
        let Listing { owner, mut versions, .. } = self.list(context).await?;
        versions.retain(|version| id != LATEST || version.is_past(Timestamp::now()));
        let version = if id == LATEST { version::latest(&versions) } else { versions.iter().find(|it| it.id == id) };
        let missing = || format!("the history of Shoot {} has no version {id:.60}; list its backups", self.key);
        let version = version.ok_or_else(|| Error::not_found(missing()))?.clone();
        let (record, signature) = context.history()?.open(&owner, &version).await?;
        Ok(Found {
            id: version.id.clone(),
            time: Some(record.time),
            seed: record.seed,
            is_simulated: record.is_simulated,
            stored: Some(Provenance { owner, signature }),
            content: record.content,
        })
    }
}

/// What a backup would hold now.
pub async fn on_seed(context: &Context, shoot: &Shoot) -> Result<Content> {
    let placement = Placement::find(&context.landscape, shoot)?;
    let (collected, _) = collect(context, &placement, shoot, &Content::default(), NOTHING_KNOWN).await?;
    Ok(collected.with_machines_once())
}

/// The names of the CAs and keys that the Shoot's seed has lost.
///
/// The ShootState tells which it had. If that is gone too, a control plane that has none at all tells enough.
pub async fn lost_keys(context: &Context, shoot: &Parsed<Shoot>) -> Result<Vec<String>> {
    let key = shoot.typed.metadata.key();
    let (state, live) =
        tokio::try_join!(context.landscape.garden.get::<ShootState>(&key), on_seed(context, &shoot.typed))?;
    let saved = state.and_then(|state| Content::saved_in(&state.json).ok()).unwrap_or_default();
    Ok(keys::lost(&saved, &live, shoot))
}
