//! The writes that turn a component's live objects into its desired ones.

use std::fmt;

use serde_json::Value;

use super::{
    component::{Component, Desired, LiveObjects, ObjectId},
    difference::{Difference, differences, redact},
    merge::{FieldSet, merge},
    record::{COMPONENT_LABEL, Claim, unmarked},
};
use crate::{
    error::Result,
    resources::{
        Key,
        annotations::OPERATION_ANNOTATION,
        full::{self, AnyObject, Typed},
        gardener::Operation,
        json,
    },
};

/// Says for what a reconcile was last requested. See [`Desired::reconciled_once_for`].
const OCCASION_ANNOTATION: &str = "espalier.dev/requested-for";

/// The writes for one component, in their order. It prints as text that holds no secret value.
#[derive(Debug)]
pub struct Plan {
    pub steps: Vec<Step>,
}

/// One write of a [`Plan`].
pub struct Step {
    pub id: ObjectId,
    pub action: Action,
    /// The whole object as it is to be stored, secrets included. `None` if it is to be deleted.
    pub object: Option<Value>,
}

/// What a [`Step`] does to its object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    /// The differences hold no secret value. There are none if only our label or our record changes.
    Update(Vec<Difference>),
    /// Deletes an object that the component once had and no longer wants.
    Prune,
}

/// Plans the writes for a component. Pruning comes last, when nothing refers to the old objects any more.
pub fn plan(component: &dyn Component, live: &LiveObjects) -> Result<Plan> {
    let desired = component.desired(live)?;
    let writes = desired.iter().filter_map(|object| plan_write(component.name(), object, live));
    let prunes = prunable(component, &desired, live).into_iter().map(prune);
    Ok(Plan { steps: writes.chain(prunes).collect() })
}

/// The step of [`plan`] that concerns one object, if it needs a write.
pub fn plan_object(component: &dyn Component, live: &LiveObjects, id: &ObjectId) -> Result<Option<Step>> {
    let desired = component.desired(live)?;
    Ok(match desired.iter().find(|object| object.id == *id) {
        Some(object) => plan_write(component.name(), object, live),
        None => prunable(component, &desired, live).into_iter().find(|it| it == id).map(prune),
    })
}

/// The live objects that the component has written and that are not among `desired`, in the order of their names.
///
/// The label is not proof enough, since anyone can copy it. The object's record must name this very object.
pub fn prunable(component: &dyn Component, desired: &[Desired], live: &LiveObjects) -> Vec<ObjectId> {
    let is_prunable = |(id, object): &(&ObjectId, &Value)| {
        let claim = Claim { namespace: live.namespace(), component: component.name(), object: id };
        let is_ours =
            json::label(object, COMPONENT_LABEL) == claim.component && claim.recorded_fields(object).is_some();
        is_ours && !json::is_deleting(object) && !desired.iter().any(|wanted| is_same_object(&wanted.id, id))
    };
    let mut ids: Vec<ObjectId> = live.iter().filter(is_prunable).map(|(id, _)| id.clone()).collect();
    ids.sort_by_cached_key(ObjectId::to_string);
    ids
}

/// A cluster shows one object in every version of its kind.
fn is_same_object(one: &ObjectId, other: &ObjectId) -> bool {
    one.name == other.name && one.kind.name == other.kind.name
}

fn prune(id: ObjectId) -> Step {
    Step { id, action: Action::Prune, object: None }
}

fn plan_write(component: &str, desired: &Desired, live: &LiveObjects) -> Option<Step> {
    let id = &desired.id;
    let claim = Claim { namespace: live.namespace(), component, object: id };
    let before = live.json(id);
    let mut after = match before {
        Some(before) => {
            let mut after = before.clone();
            merge(&mut after, &desired.fields, claim.recorded_fields(before).as_ref());
            after
        }
        None => json::without_nulls(desired.fields.clone()),
    };

    let namespace = if id.kind.namespaced { live.namespace() } else { "" };
    let mut metadata = AnyObject::named(&Key::new(namespace, &id.name));
    if let Some(occasion) = &desired.occasion
        && before.is_none_or(|before| json::annotation(before, OCCASION_ANNOTATION) != occasion)
    {
        metadata.set_annotation(OCCASION_ANNOTATION, occasion);
        metadata.set_annotation(OPERATION_ANNOTATION, Operation::Reconcile.as_str());
    }
    after = json::merged(after, &full::to_json(&metadata));
    after = claim.mark(after, FieldSet::describing(&desired.fields));

    let action = match before {
        None => Action::Create,
        Some(before) => {
            json::merge_diff(before, &after)?;
            let differences = differences(&unmarked(before), &unmarked(&after));
            Action::Update(differences.into_iter().map(|difference| difference.redacted(&id.kind.name)).collect())
        }
    };
    Some(Step { id: id.clone(), action, object: Some(after) })
}

impl Plan {
    /// The live objects as they will be after this plan, if no webhook or default changes them.
    #[cfg(test)]
    pub fn applied_to(&self, live: &LiveObjects) -> LiveObjects {
        let mut live = live.clone();
        for step in &self.steps {
            live.set(&step.id, step.object.clone());
        }
        live
    }
}

impl fmt::Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.steps.is_empty() {
            return writeln!(f, "nothing to do");
        }
        self.steps.iter().try_for_each(|step| write!(f, "{step}"))
    }
}

/// A line that names the write, and below it the new object as YAML or the fields that change.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.action {
            Action::Create => {
                writeln!(f, "create {}", self.id)?;
                let mut object = self.object.as_ref().map(unmarked).unwrap_or_default();
                redact(&self.id.kind.name, "", &mut object);
                let yaml = serde_saphyr::to_string(&object).unwrap_or_else(|_| object.to_string());
                yaml.lines().try_for_each(|line| writeln!(f, "    {line}"))
            }
            Action::Update(differences) if differences.is_empty() => writeln!(f, "update the record of {}", self.id),
            Action::Update(differences) => {
                writeln!(f, "update {}", self.id)?;
                differences.iter().try_for_each(|difference| writeln!(f, "    {difference}"))
            }
            Action::Prune => writeln!(f, "prune {}", self.id),
        }
    }
}

/// Leaves the object out, because it may be secret.
impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Step").field("id", &self.id).field("action", &self.action).finish_non_exhaustive()
    }
}
