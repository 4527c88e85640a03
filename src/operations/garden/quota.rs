//! Protects a Quota while a binding lists it.

use super::{
    Garden,
    protection::{self, names},
};
use crate::{
    error::Result,
    operations::Outcome,
    resources::{
        Key,
        gardener::{
            FINALIZER,
            bindings::{Binding, CredentialsBinding, Quota, SecretBinding},
        },
    },
};

/// Reconciles the finalizer of one Quota. Bindings of any namespace can list it.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let referrers = |read| {
        vec![
            names(garden.list(read, None, |binding: &SecretBinding| binding.quotas().contains(key))),
            names(garden.list(read, None, |binding: &CredentialsBinding| binding.quotas().contains(key))),
        ]
    };
    protection::reconcile::<Quota>(garden, key, FINALIZER, &referrers).await
}
