//! Plays what a real provider's ControlPlane puts into a Shoot, such as the driver of its disks.
//!
//! A real one waits for its ManagedResources to be applied, and to be gone. So this one does, and a flow that leaves it
//! without a resource manager at the wrong moment fails here as it would on a real seed.

use k8s_openapi::api::core::v1::ConfigMap;

use super::resource_manager;
use crate::{
    error::Result,
    landscape::Client,
    operations::apply,
    resources::{
        Key, SIMULATED_LABEL,
        full::{Resource, Typed, resource_manager::ManagedResource},
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        apply::{Component, Desired, LiveObjects},
        extension::Progress,
        manifests::managed,
    },
};

/// It names the ManagedResource, and the ConfigMap in the Shoot's `kube-system`.
const NAME: &str = "simulated-provider";

struct ProviderObjects;

impl Component for ProviderObjects {
    fn name(&self) -> &'static str {
        NAME
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let mut driver = ConfigMap::named(&Key::new(SYSTEM_NAMESPACE, NAME));
        driver.set_label(SIMULATED_LABEL, "true");
        Ok(managed::in_shoot(NAME, &[driver.to_manifest()], live)?.into())
    }
}

/// Asks for the objects, unless the Shoot sleeps or its seed is not prepared.
pub async fn deploy(seed: Client<'_>) -> Result<Progress> {
    if !resource_manager::is_running(seed).await? {
        return Ok(Progress::Done);
    }
    let resource: Option<ManagedResource> = apply::apply(seed, &ProviderObjects).await?.live.get(NAME)?;
    let is_applied = resource.is_some_and(|resource| resource.is_applied());
    Ok(if is_applied { Progress::Done } else { Progress::Waiting(format!("ManagedResource {NAME} is not applied")) })
}

/// Deletes the ManagedResource, and waits until it is gone.
pub async fn delete(seed: Client<'_>) -> Result<Progress> {
    let resource = seed.object::<ManagedResource>(NAME);
    resource.delete().await?;
    let is_gone = resource.get().await?.is_none();
    Ok(if is_gone { Progress::Done } else { Progress::Waiting(format!("ManagedResource {NAME} still exists")) })
}
