//! What is checked and created before any garden controller acts.

use base64::{Engine, prelude::BASE64_URL_SAFE};
use serde_json::json;

use super::{Garden, Read};
use crate::{
    error::{Error, Result},
    resources::{
        Key, Whole,
        gardener::GARDEN_NAMESPACE,
        kubernetes::{Namespace, Secret},
    },
    rules::{self, garden::secrets},
};

pub async fn check_version(garden: &Garden) -> Result<()> {
    rules::garden::check_version(&garden.cluster().version().await?)
}

pub async fn check_secrets(garden: &Garden) -> Result<()> {
    let listed =
        garden.list(Read::Live, Some(GARDEN_NAMESPACE), |it: &Secret| secrets::is_validated(&it.metadata)).await?;
    let mut whole = Vec::new();
    for secret in listed {
        whole.extend(garden.cluster().get::<Secret>(&secret.metadata.key()).await?);
    }
    for warning in secrets::validate(&whole)? {
        tracing::warn!(detail = warning, "a garden Secret is not usable");
    }
    Ok(())
}

/// Creates the namespace and the monitoring credentials where they are absent, and changes neither.
pub async fn bootstrap(garden: &Garden) -> Result<()> {
    let new = || json!({"metadata": {"name": GARDEN_NAMESPACE}});
    let namespace = |live: Option<&Whole<Namespace>>| Ok(live.map_or_else(new, |live| live.json.clone()));
    garden.put(&Key::cluster_scoped(GARDEN_NAMESPACE), namespace).await?;

    if secrets::has_monitoring_credentials(&garden.cluster().scan(Some(GARDEN_NAMESPACE), |_: &Secret| true).await?) {
        return Ok(());
    }
    let mut random = [0; 24];
    aws_lc_rs::rand::fill(&mut random).map_err(|_| Error::Internal("the system has no random numbers".into()))?;
    let new = || secrets::monitoring_credentials(&BASE64_URL_SAFE.encode(random));
    let secret = |live: Option<&Whole<Secret>>| Ok(live.map_or_else(new, |live| live.json.clone()));
    garden.put(&Key::new(GARDEN_NAMESPACE, secrets::MONITORING_SECRET), secret).await.map(drop)
}
