//! The Leases that show whether Gardener's own programs are at work.

use jiff::Timestamp;
use serde::Deserialize;

use super::names::SEED_LEASE_NAMESPACE;
use crate::resources::{Kind, View, Watch, kubernetes::LEASE, view};

view! {
    /// A gardenlet's heartbeat, named after its seed.
    SeedLease { spec: LeaseSpec }
}

impl View for SeedLease {
    const KIND: Kind = LEASE;
    const WATCH: Watch = Watch::InNamespace(SEED_LEASE_NAMESPACE);
}

view! {
    /// The leader election of gardener-controller-manager. Its cache is narrowed to the configured name.
    ManagerLease { spec: LeaseSpec }
}

impl View for ManagerLease {
    const KIND: Kind = LEASE;
}

/// Who holds a Lease, and until when.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LeaseSpec {
    pub holder_identity: String,
    pub lease_duration_seconds: Option<i32>,
    pub renew_time: Option<Timestamp>,
}
