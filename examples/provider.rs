//! A provider for a cloud whose images have IDs, which its CloudProfile lists.
//!
//! ```sh
//! cargo run --example provider -- serve --seed eu-1=eu-1.yaml --controllers worker --worker-type my-cloud
//! ```

use std::process::ExitCode;

use espalier::worker::{Extension, Failure, Pool, Provider};
use serde_json::{Value, json};

struct MyCloud;

impl Provider for MyCloud {
    fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure> {
        let version = pool.spec.pointer("/machineImage/version").and_then(Value::as_str).unwrap_or_default();
        let images = pool.cluster.pointer("/spec/cloudProfile/spec/providerConfig/imageIDs");
        let Some(image) = images.and_then(|images| images.get(version)) else {
            let failure = Failure::new(format!("image {version} has no ID; add it to the CloudProfile's imageIDs"));
            return Err(failure.with_code("ERR_CONFIGURATION_PROBLEM"));
        };
        Ok(json!({"flavor": pool.spec.get("machineType"), "imageID": image, "availabilityZone": zone}))
    }

    /// This cloud reads no `providerConfig`, so editing one must not replace the nodes.
    fn hash_inputs(&self, _: Pool<'_>) -> Result<Vec<String>, Failure> {
        Ok(Vec::new())
    }
}

fn main() -> ExitCode {
    Extension::with_provider(MyCloud)
        .predicate(|request| request.worker.pointer("/metadata/labels/paused").is_none())
        .run()
}
