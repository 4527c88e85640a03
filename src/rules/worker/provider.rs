//! The part of a MachineClass that differs from cloud to cloud.

use serde_json::{Value, json};

use super::Failure;
use crate::resources::json;

/// Says how a cloud's machines are made. Espalier does the rest: zones, names, rollouts, waiting and restores.
pub trait Provider: Send + Sync + 'static {
    /// The MachineClass's `providerSpec`, which the cloud's MCM container reads.
    ///
    /// # Errors
    ///
    /// A failure stops the operation before any machine object is written.
    fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure>;

    /// What needs new machines beside the version, machine type, image and volume, which the gardenlet
    /// accounts for. **Any change of the result replaces every node of the pool.**
    ///
    /// By default it is the pool's `providerConfig`.
    ///
    /// # Errors
    ///
    /// Fail rather than guess: a failure changes nothing.
    fn hash_inputs(&self, pool: Pool<'_>) -> Result<Vec<String>, Failure> {
        Ok(json::member(pool.spec, "/providerConfig").map(Value::to_string).into_iter().collect())
    }
}

/// One pool of a Worker.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pool<'a> {
    /// Its entry in the Worker's `spec.pools`.
    pub spec: &'a Value,
    /// The whole Worker.
    pub worker: &'a Value,
    /// The whole Cluster, with the Shoot and its CloudProfile. `null` outside a Shoot's namespace.
    pub cluster: &'a Value,
}

/// The provider of the `espalier` program: region, zone, machine type and image, with the pool's
/// `providerConfig` merged over them.
#[derive(Debug)]
pub struct BuiltIn;

impl Provider for BuiltIn {
    fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure> {
        let text = |pointer| json::text(pool.spec, pointer);
        let facts = json!({
            "region": json::text(pool.worker, "/spec/region"), "zone": zone, "machineType": text("/machineType"),
            "machineImage": {"name": text("/machineImage/name"), "version": text("/machineImage/version")},
        });
        Ok(json::merged(facts, json::member(pool.spec, "/providerConfig").unwrap_or(&json!({}))))
    }
}
