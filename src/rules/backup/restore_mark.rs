//! The annotation by which a ShootState says that it holds a restored version, and no backup of the seed.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::version;
use crate::resources::{
    Meta,
    annotations::{RESTORED_ANNOTATION, TIMESTAMP_ANNOTATION},
    full::{self, AnyObject, Typed},
    json,
};

/// Longer than any ID that Espalier makes.
const MAX_ID_BYTES: usize = 64;

/// What a restore leaves on the ShootState.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RestoreMark {
    /// The version that was restored.
    pub id: String,
    /// The timestamp that the restore gave the ShootState. A gardenlet's backup renews that and leaves the mark.
    pub time: Timestamp,
    /// Whether the seed was seen to hold the same.
    pub equals_seed: bool,
}

impl RestoreMark {
    /// The mark on a ShootState, unless anyone has taken a backup since.
    pub fn on(shoot_state: &Meta) -> Option<Self> {
        let mark: Self = serde_json::from_str(shoot_state.annotation(RESTORED_ANNOTATION)?).ok()?;
        let is_current = shoot_state.annotated_time(TIMESTAMP_ANNOTATION)?.as_second() == mark.time.as_second();
        (is_current && mark.id.len() <= MAX_ID_BYTES).then_some(mark)
    }

    /// The ShootState with this mark.
    pub fn put_on(&self, shoot_state: Value) -> Value {
        let mut changes = AnyObject::default();
        changes.set_annotation(RESTORED_ANNOTATION, &json::to_value(self).to_string());
        json::merged(shoot_state, &full::to_json(&changes))
    }

    /// When the restored version was read from the seed.
    pub fn version_time(&self) -> Option<Timestamp> {
        version::time_in(&self.id)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::gardener::ShootState, rules::backup::content::Content, testing::view};

    #[test]
    fn a_mark_holds_until_anyone_takes_a_backup() {
        let time: Timestamp = "2026-01-01T12:00:00.7Z".parse().unwrap();
        let mark = RestoreMark { id: "20251231-080000.123-1a2b3c4d".into(), time, equals_seed: false };
        let save = |existing: Option<&Value>| Content::default().to_shoot_state(&Meta::default(), existing, time);
        let read = |state: &Value| RestoreMark::on(&view::<ShootState>(state.clone()).metadata);
        let restored = mark.put_on(save(None));
        assert_eq!(mark.version_time(), "2025-12-31T08:00:00.123Z".parse().ok());
        assert_eq!(read(&restored), Some(mark));

        assert_eq!(read(&save(Some(&restored))), None, "ours, even within the same second");
        for (name, value) in [(TIMESTAMP_ANNOTATION, "2026-01-01T18:00:00Z"), (RESTORED_ANNOTATION, "yes")] {
            let edited = json::merged(restored.clone(), &json!({"metadata": {"annotations": {name: value}}}));
            assert_eq!(read(&edited), None, "{name}");
        }
    }
}
