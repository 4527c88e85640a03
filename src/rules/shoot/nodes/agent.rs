//! gardener-node-agent: how a new machine gets it, and how it is configured.

use serde::{Deserialize, Serialize};

use super::content::{Content, EXECUTABLE, PRIVATE, file, placeholder, program};
use crate::{
    resources::{full, full::extensions::File, json},
    rules::{images::GARDENER_VERSION, shell::shell_quote},
};

const NAME: &str = "gardener-node-agent";
/// Where the agent keeps its configuration and credentials.
pub const DIRECTORY: &str = "/var/lib/gardener-node-agent";
/// The file with the token by which a new machine asks for its certificates.
pub const BOOTSTRAP_TOKEN_FILE: &str = "/var/lib/gardener-node-agent/credentials/bootstrap-token";
/// MCM puts a new token in place of this, in each machine's user data.
pub const TOKEN_PLACEHOLDER: &str = "<<BOOTSTRAP_TOKEN>>";
/// MCM puts the Machine's name in place of this.
pub const NAME_PLACEHOLDER: &str = "<<MACHINE_NAME>>";
/// The group of all agents, in their certificates.
pub const GROUP: &str = "gardener.cloud:node-agents";
const CLUSTER_CA_FILE: &str = "/var/lib/gardener-node-agent/cluster-ca.crt";
const INSTALLER: &str = "/var/lib/gardener-node-agent/init.sh";

/// The name in the certificate of a Machine's agent.
pub fn user_name(machine: &str) -> String {
    format!("gardener.cloud:node-agent:machine:{machine}")
}

/// The name of the Lease in `kube-system` that a Node's agent renews.
pub fn lease_name(node: &str) -> String {
    format!("{NAME}-{node}")
}

/// The agent of one pool.
#[derive(Debug)]
pub struct NodeAgent {
    pub image: String,
    /// The URL of the Shoot's API server.
    pub server: String,
    pub cluster_ca: String,
    pub secret_name: String,
    pub kubernetes_version: String,
}

/// The agent's configuration file.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    pub api_server: ApiServer,
    pub controllers: Controllers,
}

/// How the agent reaches its Shoot.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ApiServer {
    pub server: String,
    pub ca_file: String,
}

/// The settings of the agent's controllers.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Controllers {
    pub operating_system_config: Source,
}

/// Where the agent finds what it applies.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub secret_name: String,
    pub kubernetes_version: String,
}

impl NodeAgent {
    /// What installs it on a new machine. This becomes the user data, of which most clouds take only 16 KB.
    pub fn at_boot(&self) -> Content {
        let definition = format!(
            "[Unit]\nDescription=Installs {NAME}\nRequires=containerd.service\nWants=network-online.target\n\
             After=containerd.service network-online.target\nStartLimitIntervalSec=0\n\
             [Service]\nType=oneshot\nRestart=on-failure\nRestartSec=5\nEnvironmentFile=-/etc/environment\n\
             StandardOutput=journal+console\nExecStart={INSTALLER}\n\
             [Install]\nWantedBy=multi-user.target\n"
        );
        let script = include_str!("install-agent.sh").replace("@IMAGE@", &shell_quote(&self.image));
        let installer = file(INSTALLER, EXECUTABLE, &script);
        // The agent disables the unit of this name once it runs.
        let mut content = Content::service("gardener-node-init.service", definition, vec![installer]);
        content.files.extend(self.settings());
        content.files.push(placeholder(BOOTSTRAP_TOKEN_FILE, TOKEN_PLACEHOLDER));
        content.files.push(placeholder(&format!("{DIRECTORY}/machine-name"), NAME_PLACEHOLDER));
        content
    }

    /// What the agent keeps of itself, and so how it is updated.
    pub fn when_running(&self) -> Content {
        let definition = format!(
            "[Unit]\nDescription=Keeps this machine at its pool's configuration\nAfter=network-online.target\n\
             [Service]\nRestart=always\nRestartSec=5\nLimitMEMLOCK=infinity\nStandardOutput=journal+console\n\
             ExecStart=/opt/bin/{NAME} --config-dir={DIRECTORY}\n\
             [Install]\nWantedBy=multi-user.target\n"
        );
        let files = self.settings().into_iter().chain([program(NAME, &self.image)]).collect();
        Content::service(&format!("{NAME}.service"), definition, files)
    }

    fn settings(&self) -> [File; 2] {
        let source =
            Source { secret_name: self.secret_name.clone(), kubernetes_version: self.kubernetes_version.clone() };
        let configuration = Configuration {
            api_server: ApiServer { server: self.server.clone(), ca_file: CLUSTER_CA_FILE.into() },
            controllers: Controllers { operating_system_config: source },
        };
        let header = serde_json::json!({"apiVersion": "nodeagent.config.gardener.cloud/v1alpha1", "kind": "NodeAgentConfiguration"});
        let text = json::merged(header, &full::to_json(&configuration)).to_string();
        let path = format!("{DIRECTORY}/config-{}.yaml", version_of(&self.image));
        [file(&path, PRIVATE, &text), file(CLUSTER_CA_FILE, PRIVATE, &self.cluster_ca)]
    }
}

/// The agent reads only the file that is named after its own version. An image without a tag is taken for ours.
fn version_of(image: &str) -> &str {
    let without_digest = image.split('@').next().unwrap_or_default();
    let last_part = without_digest.rsplit('/').next().unwrap_or_default();
    last_part.split_once(':').map_or(GARDENER_VERSION, |(_, tag)| tag)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_configuration_is_named_after_the_images_tag() {
        for (image, expected) in [
            ("example.com/agent:v1.150.0", "v1.150.0"),
            ("example.com:5000/agent:v1.150.0@sha256:00", "v1.150.0"),
            ("example.com:5000/agent@sha256:00", GARDENER_VERSION),
        ] {
            assert_eq!(version_of(image), expected);
        }
    }
}
