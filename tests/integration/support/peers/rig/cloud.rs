//! AWS, as far as moto mocks it.

use std::sync::Arc;

use base64::{Engine, prelude::BASE64_STANDARD};
use regex::Regex;
use serde_json::{Value, json};

use super::{garden::REGION, machine::PUBLIC_ADDRESS, stand_ins};
use crate::support::{Process, eventually, peers, program};

const PORT: u16 = 5000;
/// The DNS zone of the Seeds' internal domain.
pub const DOMAIN: &str = "internal.rig.test";

/// Where every service of the cloud answers.
pub fn url() -> String {
    format!("http://{PUBLIC_ADDRESS}:{PORT}")
}

/// The content of a Secret with the cloud's dummy keys. The last two send etcd's sidecar to the mock.
pub fn credentials() -> Value {
    json!({"accessKeyID": "AKIAIOSFODNN7EXAMPLE", "secretAccessKey": "x".repeat(40), "endpoint": url(), "s3ForcePathStyle": "true"})
}

#[derive(Clone)]
pub struct Cloud {
    client: reqwest::Client,
    _process: Arc<Process>,
}

impl Cloud {
    pub(super) async fn start() -> Self {
        let mut moto = program(&peers::path("moto_server"));
        moto.args(["--host", PUBLIC_ADDRESS, "--port", &PORT.to_string()]);
        moto.env("AWS_EC2_METADATA_DISABLED", "true").env("MOTO_IAM_LOAD_MANAGED_POLICIES", "true");
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let cloud = Self { client, _process: Arc::new(Process::spawn(&mut moto)) };
        let zone = format!(
            "<CreateHostedZoneRequest><Name>{DOMAIN}</Name><CallerReference>rig</CallerReference></CreateHostedZoneRequest>"
        );
        let create_zone = async || cloud.send("route53", http::Method::POST, "/2013-04-01/hostedzone", &zone).await;
        eventually(async || create_zone().await.map_err(|error| error.to_string())).await;
        stand_ins::repeat(cloud.clone(), |cloud| async move { cloud.open_buckets().await });
        cloud
    }

    /// The extension's policy refuses requests without TLS, and the mock has none.
    async fn open_buckets(&self) {
        for bucket in self.buckets().await {
            self.call("s3", http::Method::DELETE, &format!("/{bucket}?policy"), "").await;
        }
    }

    async fn buckets(&self) -> Vec<String> {
        values(&self.call("s3", http::Method::GET, "/", "").await, "Name")
    }

    /// The mock checks no signature, and reads the service and the region from it.
    async fn send(&self, service: &str, method: http::Method, path: &str, body: &str) -> reqwest::Result<String> {
        let signature =
            format!("AWS4-HMAC-SHA256 Credential=rig/20260101/{REGION}/{service}/aws4_request, Signature=0");
        let request = self.client.request(method, url() + path).header("authorization", signature);
        request.body(body.to_owned()).send().await?.error_for_status()?.text().await
    }

    async fn call(&self, service: &str, method: http::Method, path: &str, body: &str) -> String {
        self.send(service, method, path, body).await.unwrap()
    }

    async fn ec2(&self, query: &str, element: &str) -> Vec<String> {
        values(&self.call("ec2", http::Method::GET, &format!("/?Version=2016-11-15&Action={query}"), "").await, element)
    }

    /// The ID of an image that machines can boot from.
    pub async fn image(&self) -> String {
        self.ec2("DescribeImages", "imageId").await.remove(0)
    }

    /// The IDs of the instances that run.
    pub async fn instances(&self) -> Vec<String> {
        self.ec2("DescribeInstances&Filter.1.Name=instance-state-name&Filter.1.Value.1=running", "instanceId").await
    }

    /// The user data that an instance was started with.
    pub async fn user_data(&self, instance: &str) -> String {
        let query = format!("DescribeInstanceAttribute&InstanceId={instance}&Attribute=userData");
        String::from_utf8(BASE64_STANDARD.decode(self.ec2(&query, "value").await.remove(0)).unwrap()).unwrap()
    }

    /// The IDs of the networks, but for the account's default one.
    pub async fn networks(&self) -> Vec<String> {
        self.ec2("DescribeVpcs&Filter.1.Name=is-default&Filter.1.Value.1=false", "vpcId").await
    }

    /// The keys of the objects in all buckets, each after its bucket's name.
    pub async fn objects(&self) -> Vec<String> {
        let mut objects = Vec::new();
        for bucket in self.buckets().await {
            let keys = values(&self.call("s3", http::Method::GET, &format!("/{bucket}"), "").await, "Key");
            objects.extend(keys.iter().map(|key| format!("{bucket}/{key}")));
        }
        objects
    }
}

/// The texts of the XML elements of this name, sorted, and each once.
fn values(xml: &str, element: &str) -> Vec<String> {
    let pattern = Regex::new(&format!("<{element}>([^<]*)<")).unwrap();
    let found: std::collections::BTreeSet<_> = pattern.captures_iter(xml).map(|it| it[1].to_owned()).collect();
    found.into_iter().collect()
}
