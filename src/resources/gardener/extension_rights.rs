//! The ClusterRoles that give extensions further rights in the garden, and the ServiceAccounts that may get them.

use super::{GARDEN_NAMESPACE, seed};
use crate::resources::{Key, Kind, View, Watch, rbac::ClusterRole, view};

view! {
    /// A ClusterRole. Its cache holds only those that are labelled as being for extensions.
    ExtensionRole {}
}

impl View for ExtensionRole {
    const KIND: Kind = ClusterRole::KIND;
    const WATCH: Watch = Watch::MetadataOf("authorization.gardener.cloud/custom-extensions-permissions=true");
}

impl ExtensionRole {
    /// Whether it has the label. A role that was read live may have lost it.
    pub fn is_for_extensions(&self) -> bool {
        self.metadata.labels.get("authorization.gardener.cloud/custom-extensions-permissions") == Some("true")
    }
}

view! {
    /// A ServiceAccount in the garden.
    ServiceAccount {}
}

impl View for ServiceAccount {
    const KIND: Kind = Kind::namespaced("v1", "ServiceAccount", "serviceaccounts");
    const WATCH: Watch = Watch::MetadataOnly;

    fn references(&self) -> Vec<Key> {
        self.is_an_extensions().then(Self::extensions).into_iter().collect()
    }
}

impl ServiceAccount {
    /// What the accounts of all extensions refer to, so that a cache finds them without a scan.
    pub fn extensions() -> Key {
        Key::cluster_scoped("extensions")
    }

    /// Whether it is in a Seed's namespace, or is named and placed like that of a self-hosted Shoot's extension.
    pub fn is_an_extensions(&self) -> bool {
        let namespace = &self.metadata.namespace;
        let may_hold_shoots = namespace == GARDEN_NAMESPACE || namespace.starts_with("garden-");
        seed::owner_of(namespace).is_some() || (may_hold_shoots && self.metadata.name.starts_with("extension-shoot--"))
    }
}
