//! What the seed's gardener-resource-manager and that of each Shoot have in common.
//!
//! The program applies ManagedResources and serves webhooks. The seed's applies those of class `seed` to the seed. A
//! Shoot's applies the others of its namespace to that Shoot, and issues the tokens of the control plane's programs.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{Service, ServicePort, ServiceSpec, Volume, VolumeMount},
    apimachinery::pkg::util::intstr::IntOrString,
};
use serde_json::{Value, json};

use super::{
    manifests::{
        operator::{OWN_TOKEN_LABEL, named, secret_volume},
        webhook::{self, Webhook},
    },
    shoot::certificates::{Certificate, service_names},
};
use crate::resources::{Meta, full::ObjectMeta, json::merged};

/// It names the Deployment, its image, its account and its Service.
pub const NAME: &str = "gardener-resource-manager";
pub const HEALTH_PORT: u16 = 8081;
/// Where its Pods serve the webhooks.
pub const WEBHOOK_PORT: u16 = 10250;
/// Where its Service offers them.
pub const SERVICE_PORT: i32 = 443;
/// It is `gardener` on every object that the program has applied.
pub const MANAGED_BY_LABEL: &str = "resources.gardener.cloud/managed-by";
/// The audience of the tokens that it asks a Shoot for.
pub const TOKEN_AUDIENCE: &str = "gardener";
/// The path of [`token_webhook`].
pub const TOKEN_WEBHOOK_PATH: &str = "/webhooks/mount-projected-service-account-token";

const CERTIFICATE_SECRET: &str = "gardener-resource-manager-server";
const CERTIFICATE_DIRECTORY: &str = "/etc/tls";

/// The configuration file of one that runs in `namespace`, with the `settings` that set it apart.
pub fn config(namespace: &str, settings: &Value) -> Value {
    let common = json!({
        "apiVersion": "resourcemanager.config.gardener.cloud/v1alpha1",
        "kind": "ResourceManagerConfiguration",
        "leaderElection": {"leaderElect": true, "resourceName": NAME, "resourceNamespace": namespace},
        "server": {
            "healthProbes": {"port": HEALTH_PORT},
            "webhooks": {"port": WEBHOOK_PORT, "tls": {"serverCertDir": CERTIFICATE_DIRECTORY}},
        },
    });
    merged(common, settings)
}

/// The certificate of its webhooks.
pub fn certificate(namespace: &str, authority: &'static str) -> Certificate {
    Certificate::server(CERTIFICATE_SECRET, authority, NAME, service_names(NAME, namespace))
}

/// Whether a Secret holds that certificate. A control plane has it once it was reconciled on a prepared seed.
pub fn is_its_certificate(secret: &Meta) -> bool {
    secret.name == CERTIFICATE_SECRET
}

/// Puts that certificate where the configuration expects it.
pub fn certificate_volume() -> (Volume, VolumeMount) {
    secret_volume(CERTIFICATE_SECRET, CERTIFICATE_DIRECTORY)
}

/// The Service in front of the webhooks of these Pods.
pub fn service(pods: BTreeMap<String, String>, annotations: Option<BTreeMap<String, String>>) -> Service {
    let port = ServicePort {
        name: Some("server".into()),
        port: SERVICE_PORT,
        target_port: Some(IntOrString::Int(WEBHOOK_PORT.into())),
        protocol: Some("TCP".into()),
        ..ServicePort::default()
    };
    let spec = ServiceSpec { selector: Some(pods), ports: Some(vec![port]), ..ServiceSpec::default() };
    Service { metadata: ObjectMeta { annotations, ..named(NAME) }, spec: Some(spec), status: None }
}

/// Gives a Pod its token where its account does not, which the charts of extensions rely on. It lacks its client.
pub fn token_webhook() -> Webhook {
    Webhook {
        name: "projected-token-mount".into(),
        rules: vec![webhook::requests(&["CREATE"], "v1", &["pods"])],
        objects: vec![webhook::without(OWN_TOKEN_LABEL)],
        ..Webhook::default()
    }
}
