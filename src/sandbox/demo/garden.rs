//! Loads `garden.yaml`, which is what the demo's Shoots stand on.

use anyhow::{Context, Result};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::loader::Loader;
use crate::landscape::writer::Part;

const MANIFESTS: &str = include_str!("garden.yaml");

/// What must be known of a manifest to send it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    api_version: String,
    kind: String,
    status: Option<IgnoredAny>,
}

/// Writes the objects in their order, so that a namespace is there before its content.
pub async fn load(loader: Loader<'_>) -> Result<()> {
    for manifest in serde_saphyr::from_multiple::<Value>(MANIFESTS)? {
        let header = Header::deserialize(&manifest)?;
        let kind = loader.client.cluster().find_kind(&header.api_version, &header.kind).await?;
        let kind = kind.with_context(|| format!("the sandbox does not serve {}", header.kind))?;
        let parts: &[Part] = if header.status.is_some() { &[Part::Main, Part::Status] } else { &[Part::Main] };
        loader.apply(&kind, manifest, parts).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sandbox::{demo::stories::OLD_KUBERNETES_VERSION, names::KUBERNETES_VERSION};

    #[test]
    fn the_profile_offers_the_versions_that_the_sandbox_runs() {
        let manifests = serde_saphyr::from_multiple::<Value>(MANIFESTS).unwrap();
        let profile = manifests.iter().find(|manifest| manifest["kind"] == "CloudProfile").unwrap();
        let offered = &profile["spec"]["kubernetes"]["versions"];
        assert_eq!([&offered[0]["version"], &offered[1]["version"]], [KUBERNETES_VERSION, OLD_KUBERNETES_VERSION]);
        for seed in manifests.iter().filter(|manifest| manifest["kind"] == "Seed") {
            assert_eq!(seed["status"]["kubernetesVersion"], KUBERNETES_VERSION);
        }
    }
}
