//! A jump host into a Shoot's network.

use serde::{Deserialize, Serialize};

use crate::resources::{
    Reference,
    full::{ObjectMeta, resources},
};

resources! {
    Bastion: namespaced("operations.gardener.cloud/v1alpha1", "bastions");
}

/// Lets a user reach a Shoot's nodes by SSH. While one exists, its Shoot is neither deleted nor moved.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Bastion {
    pub metadata: ObjectMeta,
    pub spec: BastionSpec,
}

/// Which Shoot a Bastion leads to.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BastionSpec {
    pub shoot_ref: Reference,
}
