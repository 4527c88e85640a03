//! The seed's end of the tunnel by which an API server reaches its Shoot's kubelets, Pods and Services.
//!
//! Without it, the address of a Service in the Shoot would be dialled in the seed's network, where it may be another's.

use serde_json::{Value, json};

use super::{
    names::API_SERVER,
    program::{SOCKETS, Sidecar},
};
use crate::{
    resources::kubernetes::SYSTEM_NAMESPACE,
    rules::shoot::{blueprint::Blueprint, certificates::Certificate, flags::Flags},
};

const NAME: &str = "konnectivity-server";
/// Who the server is to the API server. The agents' tokens have it as their audience.
pub const USER: &str = "system:konnectivity-server";
/// It names the agents' Deployment, their image and their account.
pub const AGENT: &str = "konnectivity-agent";
/// Where the agents connect, on the API server's load balancer.
pub const AGENT_PORT: u16 = 8132;
/// Shorter than the time after which load balancers drop an idle connection.
pub const KEEPALIVE: &str = "30s";
const HEALTH_PORT: u16 = 8092;

fn socket() -> String {
    format!("{SOCKETS}/konnectivity.sock")
}

/// The kubeconfig with which it has the API server in its own Pod check an agent's token.
pub fn certificate() -> Certificate {
    Certificate::kubeconfig_for(NAME, "https://localhost")
}

/// The server. It shows the API server's own certificate, which has the load balancer's names.
pub fn sidecar(blueprint: &Blueprint) -> Sidecar {
    let flags = Flags::default()
        .set("mode", "grpc")
        .set("uds-name", socket())
        .set("delete-existing-uds-file", true)
        .set("server-port", 0)
        .set("agent-port", AGENT_PORT)
        .set("health-port", HEALTH_PORT)
        .set("server-count", blueprint.members())
        .set("keepalive-time", KEEPALIVE)
        .pair(["cluster-cert", "cluster-key"], API_SERVER)
        .file("kubeconfig", NAME, "kubeconfig")
        .set("agent-namespace", SYSTEM_NAMESPACE)
        .set("agent-service-account", AGENT)
        .set("authentication-audience", USER);
    Sidecar { name: NAME, flags, health_port: HEALTH_PORT }
}

/// The API server's configuration file that sends all that is meant for the Shoot through the tunnel.
pub fn egress_config() -> Value {
    egress_through("GRPC", &socket())
}

/// The same file for any proxy that speaks `protocol` on a Unix socket.
pub fn egress_through(protocol: &str, socket: &str) -> Value {
    let connection = json!({"proxyProtocol": protocol, "transport": {"uds": {"udsName": socket}}});
    json!({
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [{"name": "cluster", "connection": connection}],
    })
}
