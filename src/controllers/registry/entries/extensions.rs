//! The garden's controller that gives extensions their rights.

use super::defaults::{IN_GARDEN, in_garden};
use crate::controllers::{
    garden,
    registry::{
        entry::Entry,
        rights::{
            Feature, KUBERNETES, RBAC,
            Verb::{Bind, Create, Patch},
            allow, cache,
        },
    },
};

pub const EXTENSION_CLUSTERROLE: Entry = Entry {
    feature: Feature {
        name: "extension-clusterrole",
        help: "Binds the ClusterRoles for extensions to the ServiceAccounts that they select",
        garden: &[
            cache(RBAC, &["clusterroles", "clusterrolebindings"]),
            cache(KUBERNETES, &["serviceaccounts"]),
            allow(&[Create, Patch], RBAC, &["clusterrolebindings"]),
            allow(&[Bind], RBAC, &["clusterroles"]),
        ],
        ..IN_GARDEN.feature
    },
    queues: &[in_garden("controllerRegistration", garden::extension_cluster_role::controller)],
    ..IN_GARDEN
};
