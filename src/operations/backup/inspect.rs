//! Finds a backup by its ID: a version in history, the ShootState, or what the seed has now.

use jiff::Timestamp;

use super::collect::{NOTHING_KNOWN, collect};
use crate::{
    error::{Error, Result},
    operations::{Context, placement::Placement},
    resources::{
        Key, Meta,
        gardener::{Shoot, ShootState, TIMESTAMP_ANNOTATION},
        json,
    },
    rules::backup::{
        content::Content,
        record::Owner,
        verification::{self, Report},
        version::{self, Version},
    },
    sealing::Signature,
};

pub const SHOOT_STATE: &str = "shootstate";
pub const SEED: &str = "seed";
const LATEST: &str = "latest";

/// Whose backups a request is about.
#[derive(Clone, Debug)]
pub struct Subject {
    pub key: Key,
    /// Empty for the Shoot that has this name, or else the last that had it.
    pub uid: String,
    /// An earlier Shoot of this name may have been another tenant's.
    pub may_see_earlier: bool,
}

#[derive(Debug)]
pub struct Listing {
    pub owner: Owner,
    pub versions: Vec<Version>,
    pub is_simulated: bool,
}

/// It holds private keys, so it has no `Debug`.
pub struct Found {
    pub id: String,
    pub time: Option<Timestamp>,
    pub seed: String,
    pub is_simulated: bool,
    /// For one from history.
    pub stored: Option<(Owner, Version, Signature)>,
    pub content: Content,
}

impl Found {
    pub fn verify(&self, context: &Context) -> Report {
        let max_bytes = context.settings.limits.machine_state_bytes.get();
        let mut report = verification::verify(&self.content, max_bytes, Timestamp::now());
        match self.stored {
            Some((.., Signature::Missing)) => report.flag("", "it is not signed"),
            Some((.., Signature::Invalid)) => report.flag("", "its signature is by no key that this server trusts"),
            _ => {}
        }
        report
    }
}

impl Subject {
    pub async fn list(&self, context: &Context) -> Result<Listing> {
        let (history, key) = (context.history()?, &self.key);
        let live = context.landscape.garden.get::<Shoot>(key).await?.map(|shoot| shoot.view.metadata);
        let live = live.filter(|live| self.uid.is_empty() || self.uid == live.uid);
        let uid = match &live {
            Some(live) => live.uid.clone(),
            None if !self.may_see_earlier => {
                return Err(Error::Forbidden(format!(
                    "that Shoot {key} does not exist, and the history of an earlier one needs list on shootstates \
                     across the garden cluster"
                )));
            }
            None => {
                let uid = history.uids(key).await?.into_iter().find(|uid| self.uid.is_empty() || *uid == self.uid);
                uid.ok_or_else(|| Error::NotFound(format!("neither the garden nor history has that Shoot {key}")))?
            }
        };
        let owner = Owner { key: key.clone(), uid };
        let is_simulated = live.is_some_and(|live| live.is_simulated());
        Ok(Listing { versions: history.versions(&owner).await?, owner, is_simulated })
    }

    /// Of the other Shoots that have had this name, if the caller may know.
    pub async fn other_uids(&self, context: &Context, listed: &Owner) -> Result<Vec<String>> {
        let uids = if self.may_see_earlier { context.history()?.uids(&self.key).await? } else { Vec::new() };
        Ok(uids.into_iter().filter(|uid| *uid != listed.uid).collect())
    }

    pub async fn find(&self, context: &Context, id: &str) -> Result<Found> {
        let (garden, key) = (&context.landscape.garden, &self.key);
        let (time, seed, meta, held) = match id {
            SHOOT_STATE => {
                let state = garden.require::<ShootState>(key).await?;
                let time = state.view.metadata.annotated_time(TIMESTAMP_ANNOTATION);
                (time, String::new(), state.view.metadata, Content::saved_in(&state.json)?)
            }
            SEED => {
                let shoot = garden.require::<Shoot>(key).await?.view;
                let (held, seed) = (on_seed(context, &shoot).await?, shoot.seed_name().unwrap_or_default().to_owned());
                (Some(Timestamp::now()), seed, shoot.metadata, held)
            }
            _ => return self.find_version(context, id).await,
        };
        Ok(Found { id: id.to_owned(), time, seed, is_simulated: meta.is_simulated(), stored: None, content: held })
    }

    pub async fn find_version(&self, context: &Context, id: &str) -> Result<Found> {
        let Listing { owner, mut versions, .. } = self.list(context).await?;
        versions.retain(|version| id != LATEST || version.is_past(Timestamp::now()));
        let version = if id == LATEST { version::latest(&versions) } else { versions.iter().find(|it| it.id == id) };
        let missing = || format!("the history of Shoot {} has no version {id:.60}; list its backups", self.key);
        let version = version.ok_or_else(|| Error::NotFound(missing()))?.clone();
        let (record, signature) = context.history()?.open(&owner, &version).await?;
        Ok(Found {
            id: version.id.clone(),
            time: Some(record.time),
            seed: record.seed,
            is_simulated: record.is_simulated,
            stored: Some((owner, version, signature)),
            content: record.content,
        })
    }
}

/// What a backup would hold now.
pub async fn on_seed(context: &Context, shoot: &Shoot) -> Result<Content> {
    let placement = Placement::of(&context.landscape, shoot)?;
    Ok(collect(&placement, shoot, &Content::default(), NOTHING_KNOWN).await?.0.with_machines_once())
}

/// As a ShootState.
pub fn size_of(content: &Content, key: &Key) -> usize {
    let named = serde_json::json!({"metadata": key});
    json::size(&content.to_shoot_state(&Meta::default(), Some(&named), Timestamp::now()))
}
