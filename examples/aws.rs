//! A provider for MCM's AWS driver, which reads what Gardener's AWS extension leaves in a Worker and a CloudProfile.
//!
//! ```sh
//! cargo run --example aws -- serve --seed eu-1=eu-1.yaml --controllers worker --worker-type aws
//! ```
//!
//! It builds plain IPv4 machines with a root disk, and reads no `providerConfig` of a pool.

use std::process::ExitCode;

use espalier::worker::{Extension, Failure, Pool, Provider};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

struct Aws;

impl Provider for Aws {
    /// The driver refuses a class that has the Worker's type, `aws`.
    fn driver(&self) -> Option<&str> {
        Some("AWS")
    }

    fn provider_spec(&self, pool: Pool<'_>, zone: &str) -> Result<Value, Failure> {
        let wanted: PoolSpec = read(pool.spec, "")?;
        let region: String = read(pool.worker, "/spec/region")?;
        let namespace: String = read(pool.worker, "/metadata/namespace")?;
        let images: Vec<Image> = read(pool.cluster, "/spec/cloudProfile/spec/providerConfig/machineImages")?;
        let Infrastructure { vpc, iam } = read(pool.worker, "/spec/infrastructureProviderStatus")?;
        let subnets = vpc.subnets.iter().filter(|subnet| subnet.zone == zone);
        Ok(json!({
            "region": region,
            "machineType": wanted.machine_type,
            "ami": wanted.ami(&images, &region)?,
            "blockDevices": [{"ebs": wanted.volume.as_ebs()?}],
            "iam": {"name": for_nodes(&iam.instance_profiles, "instance profile")?.name},
            "networkInterfaces": [{
                "subnetID": for_nodes(subnets, &format!("subnet in {zone}"))?.id,
                "securityGroupIDs": [for_nodes(&vpc.security_groups, "security group")?.id],
            }],
            // Nodes forward their Pods' packets.
            "srcAndDstChecksEnabled": false,
            "instanceMetadataOptions": {"httpTokens": "required", "httpPutResponseHopLimit": 2},
            // The driver deletes each VM that has these tags and no Machine, so no two clusters may share them.
            "tags": {format!("kubernetes.io/cluster/{namespace}"): "1", "kubernetes.io/role/node": "1"},
        }))
    }

    fn hash_inputs(&self, pool: Pool<'_>) -> Result<Vec<String>, Failure> {
        let disk: Volume = read(pool.spec, "/volume")?;
        Ok(disk.encrypted.iter().map(bool::to_string).collect())
    }

    /// The driver reports an account's limit as if the zone had run out of machines.
    fn error_code(&self, message: &str) -> Option<&'static str> {
        let limits = ["VcpuLimitExceeded", "InstanceLimitExceeded", "VolumeLimitExceeded"];
        limits.iter().any(|limit| message.contains(limit)).then_some("ERR_INFRA_QUOTA_EXCEEDED")
    }

    fn pool_fields(&self) -> &[&str] {
        &["volume"]
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PoolSpec {
    machine_type: String,
    machine_image: ImageName,
    architecture: Option<String>,
    volume: Volume,
}

#[derive(Deserialize)]
struct ImageName {
    name: String,
    version: String,
}

#[derive(Deserialize)]
struct Volume {
    size: String,
    r#type: Option<String>,
    encrypted: Option<bool>,
}

/// An image as the CloudProfile maps it to AMIs.
#[derive(Deserialize)]
struct Image {
    name: String,
    versions: Vec<ImageVersion>,
}

#[derive(Deserialize)]
struct ImageVersion {
    version: String,
    #[serde(default)]
    regions: Vec<RegionalImage>,
}

#[derive(Deserialize)]
struct RegionalImage {
    name: String,
    ami: String,
    architecture: Option<String>,
}

/// What the extension has made for the cluster.
#[derive(Deserialize)]
struct Infrastructure {
    vpc: Vpc,
    iam: Iam,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Vpc {
    subnets: Vec<CloudObject>,
    security_groups: Vec<CloudObject>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Iam {
    instance_profiles: Vec<CloudObject>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CloudObject {
    purpose: String,
    id: String,
    name: String,
    zone: String,
}

impl PoolSpec {
    fn ami<'a>(&self, images: &'a [Image], region: &str) -> Result<&'a str, Failure> {
        let ImageName { name, version } = &self.machine_image;
        let architecture = self.architecture.as_deref().unwrap_or("amd64");
        let versions = images.iter().filter(|image| image.name == *name).flat_map(|image| &image.versions);
        let mut regional = versions.filter(|it| it.version == *version).flat_map(|it| &it.regions);
        let found =
            regional.find(|it| it.name == region && it.architecture.as_deref().unwrap_or("amd64") == architecture);
        let problem =
            format!("the CloudProfile has no AMI of {name} {version} for {architecture} in {region}; add one");
        found.map(|it| it.ami.as_str()).ok_or_else(|| misconfigured(problem))
    }
}

impl Volume {
    fn as_ebs(&self) -> Result<Value, Failure> {
        let gibibytes = self.size.strip_suffix("Gi").and_then(|number| number.parse::<u32>().ok());
        let size = gibibytes.ok_or_else(|| misconfigured("give the pool's volume a size such as 50Gi".into()))?;
        Ok(json!({
            "volumeSize": size,
            "volumeType": self.r#type.as_deref().unwrap_or("gp3"),
            "encrypted": self.encrypted.unwrap_or(true),
            "deleteOnTermination": true,
        }))
    }
}

fn for_nodes<'a>(all: impl IntoIterator<Item = &'a CloudObject>, what: &str) -> Result<&'a CloudObject, Failure> {
    let found = all.into_iter().find(|object| object.purpose == "nodes");
    found.ok_or_else(|| Failure::new(format!("the Infrastructure has no {what} for nodes; reconcile it first")))
}

fn read<T: DeserializeOwned>(object: &Value, pointer: &str) -> Result<T, Failure> {
    let part = object.pointer(pointer).unwrap_or(&Value::Null);
    T::deserialize(part).map_err(|error| misconfigured(format!("cannot read {pointer} for the pool: {error}")))
}

fn misconfigured(problem: String) -> Failure {
    Failure::new(problem).with_code("ERR_CONFIGURATION_PROBLEM")
}

fn main() -> ExitCode {
    Extension::with_provider(Aws).run()
}
