//! The admission policy by which a seed's API server enforces the permits.

use jiff::Timestamp;
use k8s_openapi::{
    api::coordination::v1::{Lease, LeaseSpec},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};
use serde_json::{Value, json};

use crate::{
    error::{Error, Result},
    resources::{
        Key, Kind, View,
        full::{self, Resource, Typed},
        rollout::{AdmissionPolicy, AdmissionPolicyBinding},
    },
};

/// The name of the policy and of its binding.
pub const NAME: &str = "permits.espalier.dev";
/// The Lease without which MCM does nothing.
pub const MCM_LEASE: &str = "machine-controller-manager";

/// The kind and the spec of each object that a seed needs.
pub fn objects() -> Result<[(Kind, Value); 2]> {
    let unreadable = |error| Error::internal(format!("cannot read the policy {NAME}: {error}"));
    let policy = serde_saphyr::from_str(include_str!("policy.yaml")).map_err(unreadable)?;
    let binding = json!({"policyName": NAME, "validationActions": ["Deny"]});
    Ok([(AdmissionPolicy::KIND, policy), (AdmissionPolicyBinding::KIND, binding)])
}

/// A Lease that the policy must refuse in a namespace whose permit ends before `time`.
pub fn probe(namespace: &str, time: Timestamp) -> Value {
    let spec = LeaseSpec { renew_time: Some(MicroTime(time)), ..LeaseSpec::default() };
    let lease = Lease { spec: Some(spec), ..Lease::named(&Key::new(namespace, MCM_LEASE)) };
    crate::resources::json::merged(full::to_json(&lease), &full::empty_manifest(&Lease::KIND))
}

/// Whether it was the policy that has refused a write.
pub fn has_refused(error: &Error) -> bool {
    error.to_string().contains(&format!("ValidatingAdmissionPolicy '{NAME}'"))
}
