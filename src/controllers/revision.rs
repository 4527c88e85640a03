//! The view for a watch that only wakes a controller.

use serde::Deserialize;

use crate::resources::{Kind, Meta, View, Watch, kubernetes::Namespace};

/// Of an object of any kind, only that it has changed.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Revision {
    metadata: Meta,
}

impl AsRef<Meta> for Revision {
    fn as_ref(&self) -> &Meta {
        &self.metadata
    }
}

impl View for Revision {
    /// Each cache names its own kind.
    const KIND: Kind = Namespace::KIND;
    const WATCH: Watch = Watch::MetadataOnly;
    const KEEPS_VERSION: bool = true;
}
