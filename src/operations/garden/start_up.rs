//! What is checked and created before any garden controller acts.

use k8s_openapi::api::core::v1::Secret;

use super::{Garden, Read};
use crate::{
    error::{Refusal, Result},
    resources::{
        View,
        full::AnyObject,
        gardener::GARDEN_NAMESPACE,
        kubernetes::{self, Namespace},
    },
    rules::garden::{
        secrets::{self, Role},
        start_up,
    },
};

/// Fails if the garden's Kubernetes is too old.
pub async fn check_version(garden: &Garden) -> Result<()> {
    start_up::check_version(&garden.cluster().version().await?)
}

/// Warns about Secrets in namespace `garden` that no gardenlet can use.
///
/// Gardener's manager runs in spite of them, so stopping would only add a second outage to the gardenlets'.
pub async fn check_secrets(garden: &Garden) -> Result<()> {
    match inspect_secrets(garden).await {
        Err(error) if error.refusal() == Some(Refusal::InvalidGardenSecret) => {
            warn(&error.to_string());
            Ok(())
        }
        result => result,
    }
}

async fn inspect_secrets(garden: &Garden) -> Result<()> {
    let has_role = |secret: &kubernetes::Secret| secrets::role(&secret.metadata).is_some();
    let secrets = garden.list(Read::Live, Some(GARDEN_NAMESPACE), has_role).await?;
    for warning in start_up::domain_warnings(&secrets) {
        warn(&warning);
    }
    start_up::check_single_roles(&secrets)?;
    let alerting = start_up::with_role(&secrets, Role::Alerting).next();
    if let Some(alerting) = alerting
        && let Some(secret) = garden.client().object_at::<Secret>(&alerting.key()).get().await?
    {
        start_up::check_alerting(&secret)?;
    }
    Ok(())
}

fn warn(detail: &str) {
    tracing::warn!(detail, "a garden Secret is not usable");
}

/// Creates the namespace `garden` if it is absent, as in a new garden of CRDs.
pub async fn bootstrap(garden: &Garden) -> Result<()> {
    let client = garden.client();
    client.object_of::<AnyObject>(&Namespace::KIND, GARDEN_NAMESPACE).create_if_absent(&AnyObject::default()).await?;
    Ok(())
}
