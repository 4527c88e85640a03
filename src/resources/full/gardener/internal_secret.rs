//! The garden's kind for Secrets that a project's members must not read.

use std::collections::BTreeMap;

use k8s_openapi::{ByteString, api::core::v1::Secret};
use serde::{Deserialize, Serialize};

use crate::resources::{
    full::{ObjectMeta, resources},
    gardener::CORE,
};

resources! {
    InternalSecret: namespaced(CORE, "internalsecrets");
}

/// Has the layout of a Secret, and rights of its own. It has no `Debug`, because its data is secret.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct InternalSecret {
    pub metadata: ObjectMeta,
    pub data: Option<BTreeMap<String, ByteString>>,
}

impl From<InternalSecret> for Secret {
    fn from(InternalSecret { metadata, data }: InternalSecret) -> Self {
        Self { metadata, data, ..Self::default() }
    }
}
