//! The network of one Shoot's machines: a bridge and a router, which reaches the outside through slirp4netns.

use std::{env, net::Ipv4Addr, path::Path};

use anyhow::{Context, Result};

use super::{
    namespaces::{Namespaces, Purpose, spawn_in},
    tunnel,
};
use crate::sandbox::process::{Process, tail};

// Both ranges are reserved for examples, so they overlap neither a Shoot's ranges nor a real network.
/// The router's address among the machines.
pub const ROUTER_ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);
const UPLINK_RANGE: &str = "198.51.100.0/24";
/// Where machines and Pods reach the host's loopback.
pub const HOST_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 51, 100, 2);
/// Where they reach the host's resolver.
pub const RESOLVER_ADDRESS: Ipv4Addr = Ipv4Addr::new(198, 51, 100, 3);

/// A network that lasts while this does.
#[derive(Debug)]
pub struct Network {
    router: Namespaces,
    uplink: Process,
    tunnel: Process,
}

impl Network {
    /// Makes one that keeps its logs and the tunnel's socket in `dir`. If it `is_isolated`, it reaches only the host.
    pub async fn create(users: &Namespaces, dir: &Path, is_isolated: bool) -> Result<Self> {
        let router = users.make(Purpose::Network, &dir.join("router.log")).await?;
        let id = router.id().to_string();
        let log = dir.join("uplink.log");
        let slirp = ["slirp4netns", "--configure", "--cidr", UPLINK_RANGE, &id, "uplink"];
        let uplink = users.spawn_outside(&slirp.map(String::from), &log)?;
        let reach = if is_isolated { HOST_ADDRESS.to_string() } else { "0.0.0.0/0".into() };
        let routing = router.run(include_str!("router.sh"), &[&ROUTER_ADDRESS.to_string(), &reach]).await;
        routing.with_context(|| {
            format!("cannot make a network (slirp4netns says: {})", tail(&log, 2).replace('\n', " "))
        })?;

        // It stays this user, whose program it is.
        let program = env::current_exe()?.display().to_string();
        let enter =
            ["nsenter", "--target", &id, "--user", "--net", "--preserve-credentials", &program, tunnel::COMMAND];
        let tunnel = spawn_in(dir, &enter.map(String::from), &dir.join("tunnel.log"))?;
        Ok(Self { router, uplink, tunnel })
    }

    /// Gives a machine's namespaces an interface `eth0` on the bridge.
    pub async fn plug_in(&self, machine: &Namespaces) -> Result<()> {
        let script = "ip link add m$1 type veth peer name eth0 netns $1; ip link set m$1 master machines up";
        self.router.run(script, &[&machine.id().to_string()]).await.map(drop)
    }

    /// Sends what is meant for a range of Pods to their machine.
    pub async fn route(&self, pods: &str, machine: Ipv4Addr) -> Result<()> {
        self.router.run(r#"ip route replace "$1" via "$2""#, &[pods, &machine.to_string()]).await.map(drop)
    }

    /// Ends its processes.
    pub async fn remove(self) {
        tokio::join!(self.tunnel.stop(), self.uplink.stop(), self.router.end());
    }
}
