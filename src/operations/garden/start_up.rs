//! What is checked and created before any garden controller acts.

use base64::{Engine, prelude::BASE64_URL_SAFE};
use k8s_openapi::api::core::v1::Secret;

use super::{Garden, Read};
use crate::{
    error::{Error, Refusal, Result},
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

/// Fails on Secrets in namespace `garden` that would break every gardenlet, and warns about others that are unusable.
///
/// A shadow copies no Secret to a seed, so it only warns.
pub async fn check_secrets(garden: &Garden) -> Result<()> {
    match inspect_secrets(garden).await {
        Err(error) if error.refusal() == Some(Refusal::InvalidGardenSecret) && garden.context().is_shadow() => {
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

/// Creates the namespace and the monitoring credentials where they are absent, and changes neither.
pub async fn bootstrap(garden: &Garden) -> Result<()> {
    let client = garden.client().within(GARDEN_NAMESPACE);
    client.object_of::<AnyObject>(&Namespace::KIND, GARDEN_NAMESPACE).create_if_absent(&AnyObject::default()).await?;

    let is_monitoring_secret = |secret: &kubernetes::Secret| start_up::is_monitoring_secret(&secret.metadata);
    if garden.list(Read::Live, Some(GARDEN_NAMESPACE), is_monitoring_secret).await?.is_empty() {
        let secret = start_up::monitoring_secret(&random_password()?);
        client.object::<Secret>(start_up::MONITORING_SECRET).create_if_absent(&secret).await?;
    }
    Ok(())
}

fn random_password() -> Result<String> {
    let mut bytes = [0; 24];
    aws_lc_rs::rand::fill(&mut bytes)
        .map_err(|error| Error::internal("the system has no random numbers").caused_by(error))?;
    Ok(BASE64_URL_SAFE.encode(bytes))
}
