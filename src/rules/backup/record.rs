//! The document inside a version. Later releases must read it. `docs/backups.md` describes it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::content::Content;
use crate::resources::{
    Key, Object,
    gardener::{Shoot, ShootState},
    json,
};

const FORMAT: i64 = 1;

/// One Shoot, and not a later one of its name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    #[serde(flatten)]
    pub key: Key,
    pub uid: String,
}

impl Owner {
    pub fn of(shoot: &Shoot) -> Self {
        Self { key: shoot.metadata.key(), uid: shoot.metadata.uid.clone() }
    }
}

/// It holds private keys, so it has no `Debug`.
pub struct Record {
    pub owner: Owner,
    pub seed: String,
    /// When the reading began, in whole milliseconds.
    pub time: Timestamp,
    pub is_simulated: bool,
    pub content: Content,
}

impl Record {
    pub fn new(shoot: &Shoot, content: Content, time: Timestamp) -> Self {
        Self {
            owner: Owner::of(shoot),
            seed: shoot.seed_name().unwrap_or_default().to_owned(),
            time: Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time),
            is_simulated: shoot.metadata.is_simulated(),
            content,
        }
    }

    /// On one line.
    pub fn to_text(&self) -> String {
        let kind = ShootState::KIND;
        let state = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": self.owner.key, "spec": self.content});
        let head = json!({"format": FORMAT, "shoot": self.owner, "seed": self.seed, "createTime": self.time, "simulated": self.is_simulated});
        json::with(head, "shootState", state).to_string()
    }

    /// The error quotes nothing.
    pub fn parse(text: &str) -> Result<Self, String> {
        let document: Value = serde_json::from_str(text).map_err(|_| "it holds no JSON")?;
        let format = json::number(&document, "/format");
        if format > FORMAT {
            return Err(format!("it has format {format}, which needs a newer Espalier"));
        }
        let read = || {
            Some(Self {
                owner: Owner::deserialize(document.get("shoot")?).ok()?,
                seed: json::text(&document, "/seed").to_owned(),
                time: json::time_at(&document, "/createTime")?,
                is_simulated: json::is_true(&document, "/simulated"),
                content: Content::saved_in(document.get("shootState")?).ok()?,
            })
        };
        read().filter(|_| format == FORMAT).ok_or("it holds no backup".into())
    }
}
