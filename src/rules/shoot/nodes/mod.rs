//! What is on a Shoot's machines, and how it gets there.
//!
//! Each pool has two OperatingSystemConfigs. A new machine boots from the first, which holds just enough to start
//! gardener-node-agent. The agent then reads the second from a Secret in the Shoot, installs the kubelet, and applies
//! each later change to the running machine.

pub mod agent;
pub mod agent_secret;
mod content;
mod host;
pub mod kubelet;
pub mod kubelet_settings;
pub mod ssh;

pub use self::content::Content;
use super::{components, keys, pass::Pass, plan::Progress};
use crate::resources::full::{extensions::ContainerdConfig, gardener::pool::Pool};

/// Who manages the cgroups of containers. containerd and the kubelet must agree on it.
pub const CGROUP_DRIVER: &str = "systemd";

/// What a pool's new machines boot from, and what its running machines are kept at.
pub fn contents(pass: Pass<'_>, pool: &Pool) -> Progress<(Content, Content)> {
    let blueprint = pass.blueprint;
    let version = blueprint.shoot.full.kubelet_version(pool);
    let image = |name| pass.node_image(name, version, pool.machine.architecture.as_deref());
    let agent = agent::NodeAgent {
        image: image("gardener-node-agent")?,
        server: blueprint.endpoint_for_nodes(components::endpoint(pass)?).url(),
        cluster_ca: keys::bundle(pass.seed(), keys::CA)?,
        secret_name: super::pools::node_agent_secret(blueprint, pool),
        kubernetes_version: version.to_owned(),
    };
    let containerd = ContainerdConfig { sandbox_image: image("pause-container")? };
    let running = Content { containerd: Some(containerd), ..host::content(blueprint, pool)? }
        .and(kubelet::content(blueprint, pool, &image("hyperkube")?, &keys::bundle(pass.seed(), keys::CA_KUBELET)?)?)
        .and(ssh::content(ssh::public_key(pass)?.as_deref()))
        .and(agent.when_running());
    Ok((agent.at_boot(), running))
}
