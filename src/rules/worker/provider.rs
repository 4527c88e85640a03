//! The part of a MachineClass that differs from cloud to cloud.

use serde_json::{Value, json};

use crate::{
    resources::full::extensions::{MachineImage, WorkerPool},
    rules::extension::Failure,
};

/// Says how a cloud's machines are made. Espalier does the rest: zones, names, rollouts, waiting and restores.
pub trait Provider: Send + Sync + 'static {
    /// The MachineClass's `providerSpec`, which the cloud's MCM container reads.
    ///
    /// # Errors
    ///
    /// A failure stops the operation before any machine object is written.
    fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure>;

    /// The MachineClass's `provider`, if the cloud's MCM container wants another than the Worker's type.
    ///
    /// Most containers do. AWS's, for one, accepts only `AWS`.
    fn driver(&self) -> Option<&str> {
        None
    }

    /// What needs new machines beside the version, machine type, image and volume, which the gardenlet
    /// accounts for. **Any change of the result replaces every node of the pool.**
    ///
    /// By default it is the pool's `providerConfig`.
    ///
    /// # Errors
    ///
    /// Fail rather than guess: a failure changes nothing.
    fn hash_inputs(&self, pool: Pool<'_>) -> Result<Vec<String>, Failure> {
        Ok(pool.typed.provider_config.as_ref().map(Value::to_string).into_iter().collect())
    }

    /// Gardener's error code, such as `ERR_INFRA_QUOTA_EXCEEDED`, for the cloud's message about a failed machine.
    ///
    /// Most codes fail the Shoot at once. With `None`, which is the default, MCM's own status code decides.
    fn error_code(&self, message: &str) -> Option<&'static str> {
        let _ = message;
        None
    }

    /// The fields of a pool that this provider carries out, beside those that Espalier does. Any other field that is
    /// set is reported as ignored, in an Event on the Worker.
    ///
    /// By default they are `volume`, `dataVolumes` and `kubeletDataVolumeName`.
    fn pool_fields(&self) -> &[&str] {
        &["volume", "dataVolumes", "kubeletDataVolumeName"]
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
    pub(super) typed: &'a WorkerPool,
    pub(super) region: &'a str,
}

/// Gardener's error codes, each with the words by which common clouds report it. The first that matches counts.
///
/// The words are in lower case, without spaces and underscores. A wrong code would fail a Shoot, so none is vague.
const ERROR_WORDS: [(&str, &[&str]); 5] = [
    ("ERR_INFRA_RATE_LIMITS_EXCEEDED", &["ratelimitexceeded", "requestlimitexceeded", "toomanyrequests"]),
    ("ERR_INFRA_QUOTA_EXCEEDED", &["quotaexceeded", "vcpulimitexceeded", "instancelimitexceeded"]),
    ("ERR_INFRA_RESOURCES_DEPLETED", &["insufficientinstancecapacity", "zoneresourcepoolexhausted"]),
    ("ERR_INFRA_UNAUTHENTICATED", &["authfailure", "invalidclienttokenid"]),
    ("ERR_INFRA_UNAUTHORIZED", &["unauthorizedoperation", "authorizationfailed"]),
];

/// The provider of the `espalier` program: region, zone, machine type and image, with the pool's
/// `providerConfig` merged over them. It is made for the sandbox, and real clouds' drivers need more.
#[derive(Debug)]
pub struct BuiltIn;

impl Provider for BuiltIn {
    fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure> {
        let MachineImage { name, version } = &pool.typed.machine_image;
        let mut spec = json!({
            "region": pool.region,
            "zone": zone,
            "machineType": pool.typed.machine_type,
            "machineImage": {"name": name, "version": version},
        });
        if let Some(config) = &pool.typed.provider_config {
            json_patch::merge(&mut spec, config);
        }
        Ok(spec)
    }

    fn error_code(&self, message: &str) -> Option<&'static str> {
        // Hyphens stay, so that the name of a machine in the message is not taken for a word.
        let message = message.to_lowercase().replace([' ', '_'], "");
        let found = ERROR_WORDS.iter().find(|(_, words)| words.iter().any(|word| message.contains(word)));
        found.map(|(code, _)| *code)
    }

    /// Each cloud has its own form for disks, so here they go into `providerConfig`.
    fn pool_fields(&self) -> &[&str] {
        &[]
    }
}
