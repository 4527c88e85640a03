//! The objects that Espalier reads and writes, as types.
//!
//! A kind can have two types. Its *view* declares only the few fields that a cache must hold for the whole fleet, and
//! is never written back. Its type in [`full`] is for building an object, and for editing one that was just read.

pub mod annotations;
pub mod crds;
pub mod etcd;
pub mod etcd_backups;
mod excerpt;
pub mod extension_state;
pub mod extensions;
pub mod full;
pub mod gardener;
pub mod hash;
pub mod json;
mod kind;
pub mod kubermatic;
pub mod kubernetes;
mod lenient;
pub mod machines;
mod meta;
mod raw;
pub mod rbac;
pub mod reader;
pub mod rollout;
pub mod selector;
mod shallow;
pub mod user_machines;
pub mod webhooks;
pub mod workloads;

pub use excerpt::Excerpt;
pub use kind::{FromJson, Kind, Parsed, Unreadable, View, Watch, decode};
pub use meta::{Key, Meta, Pairs, Reference, SIMULATED_LABEL, is_valid_label_key, is_valid_label_value, is_valid_name};
pub use raw::Raw;

/// Declares a view with `metadata` and further members, each of which may be absent on the wire.
macro_rules! view {
    ($(#[$doc:meta])* $name:ident { $($(#[$attribute:meta])* $field:ident: $type:ty),* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name {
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

        impl $crate::resources::View for $name {
            const KIND: $crate::resources::Kind =
                $crate::resources::Kind::$scope($api_version, stringify!($name), $plural);
            const WATCH: $crate::resources::Watch = $crate::resources::Watch::MetadataOnly;
        }
    )*};
}
use opaque;
