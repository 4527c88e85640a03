//! The label and the annotation that say which component an object belongs to, and which of its fields are ours.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{component::ObjectId, merge::FieldSet};
use crate::resources::{
    full::{self, AnyObject, Typed},
    json,
};

/// The label by which a component's objects are found. Its value is the component's name.
pub const COMPONENT_LABEL: &str = "espalier.dev/component";
const RECORD_ANNOTATION: &str = "espalier.dev/applied";

/// The label selector for the objects of a component.
pub fn selector(component: &str) -> String {
    format!("{COMPONENT_LABEL}={component}")
}

/// One object as the property of one component.
#[derive(Clone, Copy)]
pub(super) struct Claim<'a> {
    /// The component's namespace. It tells the claims on cluster-scoped objects apart.
    pub namespace: &'a str,
    pub component: &'a str,
    pub object: &'a ObjectId,
}

/// The content of the annotation.
#[derive(Serialize, Deserialize)]
struct Record {
    /// The claim includes the object's own name, so that a copy of the object is not taken for ours.
    claim: String,
    fields: FieldSet,
}

impl Claim<'_> {
    /// The fields that were last applied to `live` under this claim. `None` if it has no such record.
    pub fn recorded_fields(self, live: &Value) -> Option<FieldSet> {
        let record: Record = serde_json::from_str(json::annotation(live, RECORD_ANNOTATION)).ok()?;
        (record.claim == self.path()).then_some(record.fields)
    }

    /// `object` with the label, and with a record of these fields.
    pub fn mark(self, object: Value, fields: FieldSet) -> Value {
        let record = full::to_json(&Record { claim: self.path(), fields });
        let mut marks = AnyObject::default();
        marks.set_label(COMPONENT_LABEL, self.component);
        marks.set_annotation(RECORD_ANNOTATION, &record.to_string());
        json::merged(object, &full::to_json(&marks))
    }

    fn path(self) -> String {
        format!("{}/{}/{}/{}", self.namespace, self.component, self.object.kind.name, self.object.name)
    }
}

/// `object` without the label and the record, which are bookkeeping and no part of what a plan shows.
pub fn unmarked(object: &Value) -> Value {
    let mut object = object.clone();
    if let Some(Value::Object(metadata)) = object.get_mut("metadata") {
        for (map, mark) in [("labels", COMPONENT_LABEL), ("annotations", RECORD_ANNOTATION)] {
            let Some(Value::Object(entries)) = metadata.get_mut(map) else { continue };
            entries.remove(mark);
            if entries.is_empty() {
                metadata.remove(map);
            }
        }
    }
    object
}
