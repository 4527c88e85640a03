//! Protects an ExposureClass while a Shoot names it.

use super::{
    Garden,
    protection::{self, names},
};
use crate::{
    error::Result,
    operations::Outcome,
    resources::{
        Key,
        gardener::{ExposureClass, FINALIZER, Shoot},
    },
};

/// Reconciles the finalizer of one ExposureClass.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let names_it = |shoot: &Shoot| shoot.exposure_class().as_ref() == Some(key);
    let referrers = |read| vec![names(garden.list(read, None, names_it))];
    protection::reconcile::<ExposureClass>(garden, key, FINALIZER, &referrers).await
}
