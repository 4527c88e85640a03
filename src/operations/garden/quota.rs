//! Protects a Quota while a binding lists it.

use super::{
    Garden,
    protection::{self, names},
};
use crate::{
    error::Result,
    operations::{Outcome, references},
    resources::{
        Key,
        gardener::{
            FINALIZER,
            bindings::{CredentialsBinding, Quota, SecretBinding},
        },
    },
};

/// Reconciles the finalizer of one Quota. A binding holds it only if it may use it.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let trust = &references::trust(garden.context()).await?;
    let referrers = |read| {
        vec![
            names(garden.list(read, None, |binding: &SecretBinding| trust.quotas(binding).contains(key))),
            names(garden.list(read, None, |binding: &CredentialsBinding| trust.quotas(binding).contains(key))),
        ]
    };
    protection::reconcile::<Quota>(garden, key, FINALIZER, &referrers).await
}
