//! A Shoot as the garden has just sent it.

use std::fmt;

use serde_json::Value;

use crate::resources::{FromJson, Kind, Parsed, Unreadable, full, gardener};

/// One Shoot in the three forms that its flow needs.
#[derive(Clone)]
pub struct LiveShoot {
    /// The form that caches keep, which the rules of other subjects take.
    pub view: gardener::Shoot,
    /// All that a control plane is built from.
    pub full: full::gardener::Shoot,
    /// The whole object, which extensions get in the Cluster.
    pub json: Value,
}

impl LiveShoot {
    /// The whole object after an edit.
    pub fn edited(&self, edit: &dyn Fn(&mut full::gardener::Shoot)) -> Value {
        let mut edited = self.full.clone();
        edit(&mut edited);
        Parsed { typed: self.full.clone(), json: self.json.clone() }.edited(&edited)
    }

    /// Whether both are the same Shoot, with the same spec, on the same seed.
    pub fn is_same_request(&self, other: &Self) -> bool {
        self.view.metadata.uid == other.view.metadata.uid
            && self.view.metadata.generation == other.view.metadata.generation
            && self.view.seed_name() == other.view.seed_name()
    }
}

impl FromJson for LiveShoot {
    fn from_json(kind: &Kind, json: Value) -> Result<Self, Unreadable> {
        let view = FromJson::from_json(kind, json.clone())?;
        let full = FromJson::from_json(kind, json.clone())?;
        Ok(Self { view, full, json })
    }
}

/// Shows the view alone, because a provider's settings may be secret.
impl fmt::Debug for LiveShoot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view.fmt(f)
    }
}
