//! The document inside a version. Later releases must read it. `docs/reference/backups.md` describes it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::Content;
use crate::resources::{
    Key, View,
    full::{self, AnyObject, Typed},
    gardener::{Shoot, ShootState},
    json, reader,
};

const FORMAT: i64 = 1;

/// Names one Shoot, and not a later one of the same name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    #[serde(flatten)]
    pub key: Key,
    pub uid: String,
}

/// One backup, with whose it is and when and where it was read. It holds private keys, so it has no `Debug`.
pub struct Record {
    pub owner: Owner,
    pub seed: String,
    /// When the reading began, in whole milliseconds.
    pub time: Timestamp,
    pub is_simulated: bool,
    pub content: Content,
}

/// A [`Record`] as it is stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    format: i64,
    shoot: Owner,
    #[serde(default)]
    seed: String,
    create_time: Timestamp,
    #[serde(default)]
    simulated: bool,
    /// A whole object, so that an operator can apply it with kubectl.
    shoot_state: Value,
}

/// The one field that every later format has too.
#[derive(Deserialize)]
struct Header {
    format: i64,
}

impl Record {
    /// The record of a backup of `shoot` whose reading began at `time`.
    pub fn new(shoot: &Shoot, content: Content, time: Timestamp) -> Self {
        Self {
            owner: Owner { key: shoot.metadata.key(), uid: shoot.metadata.uid.clone() },
            seed: shoot.seed_name().unwrap_or_default().to_owned(),
            time: Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time),
            is_simulated: shoot.metadata.is_simulated(),
            content,
        }
    }

    /// The document, as JSON on one line.
    pub fn to_text(&self) -> String {
        let name = full::to_json(&AnyObject::named(&self.owner.key));
        let empty_shoot_state = json::merged(full::empty_manifest(&ShootState::KIND), &name);
        let document = Document {
            format: FORMAT,
            shoot: self.owner.clone(),
            seed: self.seed.clone(),
            create_time: self.time,
            simulated: self.is_simulated,
            shoot_state: json::with(empty_shoot_state, "spec", json::to_value(self.content.spec())),
        };
        json::to_value(&document).to_string()
    }

    /// Reads a document. The error says what is wrong with it, and quotes nothing.
    pub fn parse(text: &str) -> Result<Self, String> {
        const NO_BACKUP: &str = "it holds no backup";
        let document: Value = serde_json::from_str(text).map_err(|_| "it holds no JSON")?;
        match reader::read(&document) {
            Ok(Header { format: FORMAT }) => {}
            Ok(Header { format }) if format > FORMAT => {
                return Err(format!("it has format {format}, which needs a newer Espalier"));
            }
            _ => return Err(NO_BACKUP.into()),
        }
        let document: Document = reader::read(&document).map_err(|_| NO_BACKUP)?;
        Ok(Self {
            content: Content::saved_in(&document.shoot_state).map_err(|_| NO_BACKUP)?,
            owner: document.shoot,
            seed: document.seed,
            time: document.create_time,
            is_simulated: document.simulated,
        })
    }
}
