//! Slim typed views of the objects that Espalier reads.
//!
//! A view declares only the fields that some rule needs. It is never written back: writes are
//! patches computed from the whole object (see `landscape::writer`).

pub mod cloud_profile;
pub mod crds;
pub mod extensions;
pub mod gardener;
pub mod hibernation;
pub mod json;
mod kind;
pub mod kubermatic;
pub mod machines;
pub mod maintenance;
mod meta;
pub mod selector;
pub mod workloads;

pub use kind::{Kind, Object, Unreadable, Watch, Whole, decode};
pub use meta::{Key, Meta, SIMULATED_LABEL, is_valid_name};

/// Declares a view with `metadata`, `spec` and `status`, each of which may be absent on the wire.
macro_rules! view {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
        #[serde(default)]
        pub struct $name {
            #[schemars(skip)]
            pub metadata: $crate::resources::Meta,
            $(pub $field: $type,)*
        }

        impl AsRef<$crate::resources::Meta> for $name {
            fn as_ref(&self) -> &$crate::resources::Meta {
                &self.metadata
            }
        }
    };
}
use view;
