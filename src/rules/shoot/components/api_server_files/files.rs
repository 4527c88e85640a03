//! The names of the API server's configuration files, and the Secret that holds them.

use k8s_openapi::ByteString;
use serde_json::Value;

use crate::rules::shoot::{components::names::API_SERVER_CONFIG, flags::MOUNTS, keys::SecretData};

pub const AUTHENTICATION: &str = "authentication.yaml";
pub const ENCRYPTION: &str = "encryption.yaml";
pub const AUTHORIZATION: &str = "authorization.yaml";
pub const ADMISSION: &str = "admission.yaml";
pub const AUDIT_POLICY: &str = "audit-policy.yaml";
pub const EGRESS: &str = "egress.yaml";

/// The files of one Secret.
#[derive(Default)]
pub struct Files(pub SecretData);

impl Files {
    /// Adds a file, and gives its path in the API server's container.
    pub fn add(&mut self, name: &str, content: &Value) -> String {
        self.0.insert(name.to_owned(), ByteString(content.to_string().into_bytes()));
        format!("{MOUNTS}/{API_SERVER_CONFIG}/{name}")
    }
}
