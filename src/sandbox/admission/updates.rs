//! What Gardener's API server makes of a change to a Shoot: refusals, and requests in annotations.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    error::{Error, Result},
    resources::{
        FromJson, Parsed, View,
        annotations::{FORCE_DELETION_ANNOTATION, OPERATION_ANNOTATION},
        full::{ObjectMeta, Typed, typed},
        gardener::{Operation, Shoot, cloud_profile::Offer},
        json,
    },
    rules::admission,
};

/// The part of a Shoot that records its requests.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Requests {
    metadata: ObjectMeta,
    /// A webhook cannot set the generation, but a change to any field outside `metadata` raises it.
    simulated_request_count: Option<i64>,
}

typed!(Requests);

/// Refuses the changes that Gardener's API server would. `offer` is that of the Shoot's profile, if that exists.
pub fn check(old: &Parsed<Shoot>, new: &Parsed<Shoot>, offer: Option<&Offer>, now: Timestamp) -> Result<()> {
    let spec_but_seed =
        |shoot: &Parsed<Shoot>| json::with(shoot.json.get("spec").cloned().unwrap_or_default(), "seedName", "".into());
    let has_changed = spec_but_seed(old) != spec_but_seed(new);
    let old = &old.typed;
    let new = &new.typed;
    if !has_changed {
        return Ok(());
    }
    admission::spec::check_changeable(old)?;
    if new.spec.hibernation.enabled
        && !old.spec.hibernation.enabled
        && let Some(obstacle) = admission::hibernation::obstacle(old)
    {
        return Err(Error::invalid("spec.hibernation.enabled", format!("cannot be set, because {}", obstacle.reason)));
    }
    let Some(offer) = offer else { return Ok(()) };
    admission::updates::check(old, new, offer, now).map_err(|reason| Error::invalid("spec", reason))
}

/// Turns `reconcile`, `retry` and a forced deletion into a new generation. A request that does not apply stays.
///
/// `admitted` is `new` as JSON, with its defaults.
pub fn take_requests(admitted: Value, old: &Parsed<Shoot>, new: &Shoot) -> Result<Value> {
    let applicable = match old.typed.status.last_operation {
        None => None,
        Some(_) if old.typed.has_failed() => Some(Operation::Retry.as_str()),
        Some(_) => Some(Operation::Reconcile.as_str()),
    };
    let (taken, left): (Vec<&str>, Vec<&str>) =
        new.requested_operations().partition(|request| Some(*request) == applicable);
    let is_forced = |shoot: &Shoot| shoot.metadata.is_annotated_true(FORCE_DELETION_ANNOTATION);
    let is_request = !taken.is_empty() || (is_forced(new) && !is_forced(&old.typed));
    let old_count =
        Requests::from_json(&Shoot::KIND, old.json.clone()).ok().and_then(|old| old.simulated_request_count);
    let count = old_count.unwrap_or_default().saturating_add(is_request.into());

    let admitted = Parsed::<Requests>::from_json(&Shoot::KIND, admitted)?;
    let mut requests = admitted.typed.clone();
    requests.simulated_request_count = (count > 0).then_some(count);
    match (taken.as_slice(), left.as_slice()) {
        ([], _) => {}
        (_, []) => requests.remove_annotation(OPERATION_ANNOTATION),
        _ => requests.set_annotation(OPERATION_ANNOTATION, &left.join(";")),
    }
    Ok(admitted.edited(&requests))
}
