//! Slim typed views of the objects that Espalier reads.
//!
//! A view declares only the fields that some rule needs. It is never written back: writes are
//! patches computed from the whole object (see `landscape::writer`).

pub mod crds;
pub mod etcd;
pub mod extensions;
pub mod gardener;
pub mod hash;
pub mod json;
mod kind;
pub mod kubermatic;
pub mod kubernetes;
pub mod machines;
mod meta;
pub mod pools;
pub mod rbac;
pub mod selector;
mod shallow;
pub mod webhooks;
pub mod workloads;

pub use kind::{Kind, Object, Unreadable, Watch, Whole, decode, decode_text};
pub use meta::{
    Key, Meta, Pairs, Reference, SIMULATED_FAILURE_ANNOTATION, SIMULATED_LABEL, SIMULATED_STALL_ANNOTATION,
    is_valid_name,
};

/// Declares a view with `metadata` and further members, each of which may be absent on the wire.
macro_rules! view {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
            #[schemars(skip)]
            pub metadata: $crate::resources::Meta,
            $($(#[$attribute])* pub $field: $type,)*
        }

        impl AsRef<$crate::resources::Meta> for $name {
            fn as_ref(&self) -> &$crate::resources::Meta {
                &self.metadata
            }
        }
    };
}
use view;

/// Declares kinds of which only the metadata is watched. Their objects are read whole.
macro_rules! opaque {
    ($($(#[$doc:meta])* $name:ident: $scope:ident($api_version:expr, $plural:literal);)*) => {$(
        $crate::resources::view! { $(#[$doc])* $name {} }

        impl $crate::resources::Object for $name {
            const KIND: $crate::resources::Kind = $crate::resources::Kind::$scope($api_version, stringify!($name), $plural);
            const WATCH: $crate::resources::Watch = $crate::resources::Watch::MetadataOnly;
        }
    )*};
}
use opaque;
