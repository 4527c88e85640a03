//! Plans how the live objects of a component become its desired ones.
//!
//! A [`Component`] says which objects it wants. [`plan()`] compares them with the [`LiveObjects`], and gives the
//! creates, updates and deletions that lead from one to the other. `operations::apply` carries a plan out.
//!
//! Webhooks, the API server's defaults and other controllers write to the same objects. So an update is a three-way
//! merge, as in `kubectl apply`: each object carries a record of the fields that we last set, and we remove only those.
//! Unlike kubectl's, the record holds the fields' names and never their values, so it cannot leak a Secret.
//!
//! # Why not server-side apply
//!
//! - A container's `args` and `command` and a Pod's `tolerations` are atomic lists to the server. Their one owner
//!   replaces them whole, and with them whatever another writer has added. So does every list of a CRD that declares no
//!   keys.
//! - Fields that a gardenlet or an earlier Espalier wrote with an update belong to that update's manager, and stay when
//!   an apply no longer names them. Moving their ownership would claim the webhooks' additions too, since the server
//!   cannot be asked which were ours.
//! - Only the server knows what an apply would do. Skipping a write that changes nothing, a dry run and a shadow would
//!   each need a write request and the right to send it, and no plan could be a pure function.

mod component;
mod difference;
mod merge;
mod plan;
mod record;
mod rollout;
#[cfg(test)]
mod tests;

pub use self::{
    component::{Component, Desired, Health, LiveObjects, ObjectId, string_map},
    difference::{Difference, SECRET_KINDS, WITHHELD, differences},
    plan::{Action, Plan, plan, plan_object, prunable},
    record::{COMPONENT_LABEL, selector, unmarked},
    rollout::{deployment_health, rollout_pending},
};
