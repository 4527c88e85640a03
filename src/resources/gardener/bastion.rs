//! A jump host into a Shoot's network.

use jiff::Timestamp;
use serde::Deserialize;

use crate::resources::{Key, Kind, Reference, View, view};

view! {
    /// Lets a user reach a Shoot's nodes by SSH. While one exists, its Shoot is neither deleted nor moved.
    Bastion { spec: BastionSpec, status: BastionStatus }
}

impl Bastion {
    /// The Shoot that it leads to.
    pub fn shoot(&self) -> Key {
        Key::new(&self.metadata.namespace, &self.spec.shoot_ref.name)
    }
}

impl View for Bastion {
    const KIND: Kind = Kind::namespaced("operations.gardener.cloud/v1alpha1", "Bastion", "bastions");

    fn references(&self) -> Vec<Key> {
        vec![self.shoot()]
    }
}

/// Which Shoot a Bastion leads to, and which seed runs it.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BastionSpec {
    pub shoot_ref: Reference,
    /// Gardener's API server copies it from the Shoot. In a garden of CRDs it may be empty.
    pub seed_name: String,
}

/// How long a Bastion is still wanted.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BastionStatus {
    /// Gardener's API server moves it on with each heartbeat of the Bastion's user.
    pub expiration_timestamp: Option<Timestamp>,
}
