//! Reads what the checks of a Shoot's nodes and of its own components need.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::addresses;
use crate::{
    error::Result,
    landscape::{Client, Filter},
    resources::{
        View,
        full::{gardener::Shoot, machines::Machine},
        gardener::SeedLease,
        kubernetes::{NODE_LEASE_NAMESPACE, Node, SYSTEM_NAMESPACE, Secret},
        machines::MachineDeployment,
    },
    rules::{
        care::{
            checks::{self, NodeProblems},
            joining::{self, Traces},
            node_agents,
            system::{self, Tunnel},
            workloads::Problem,
        },
        conditions::Finding,
        shoot::nodes::kubelet::CRITICAL_LABEL,
    },
};

const TUNNEL_DEADLINE: Duration = Duration::from_secs(5);
/// One kubelet that does not answer is no proof against the tunnel.
const KUBELETS_ASKED: usize = 2;

/// A Shoot's Nodes, as one check has found them.
pub struct NodeInspection<'a> {
    /// For the Shoot's `kube-system`.
    cluster: Client<'a>,
    plane: Client<'a>,
    nodes: Vec<Arc<Node>>,
    has_agents: bool,
}

impl<'a> NodeInspection<'a> {
    /// Lists the Nodes.
    pub async fn begin(shoot: Client<'a>, plane: Client<'a>, has_agents: Result<bool>) -> Result<Self> {
        let nodes = shoot.cluster().scan(None, |_: &Node| true).await?;
        let cluster = shoot.within(SYSTEM_NAMESPACE);
        Ok(Self { cluster, plane, nodes, has_agents: has_agents? })
    }

    /// Whether the Shoot has the Nodes that it should have, and they are well.
    pub async fn nodes(&self, shoot: &Shoot) -> Result<Finding> {
        let kind = MachineDeployment::KIND;
        let (leases, machines, joining, of_agents) = tokio::try_join!(
            self.cluster.cluster().scan(Some(NODE_LEASE_NAMESPACE), |_: &SeedLease| true),
            self.plane.list_of::<MachineDeployment>(&kind, Filter::None),
            self.joining(),
            self.agents(),
        )?;
        let names: BTreeSet<&str> = self.nodes.iter().map(|node| node.metadata.name.as_str()).collect();
        let node_leases = leases.iter().filter(|lease| names.contains(lease.metadata.name.as_str()));
        let renewals: Vec<_> = node_leases.map(|lease| lease.spec.renew_time).collect();
        let of_nodes = checks::node_problem(shoot, &self.nodes, &renewals, &machines, Timestamp::now());
        Ok(checks::nodes(NodeProblems { joining, of_nodes, of_agents }))
    }

    async fn joining(&self) -> Result<Option<Problem>> {
        let machines: Vec<Machine> = if self.has_agents { self.plane.list(Filter::None).await? } else { Vec::new() };
        let Some(machine) = joining::longest_waiting(&machines) else { return Ok(None) };
        let node = self.cluster.object(joining::node_name(machine));
        let (node, requests, critical_pods) = tokio::try_join!(
            node.get(),
            self.cluster.list(Filter::None),
            self.cluster.list(Filter::Labels(CRITICAL_LABEL)),
        )?;
        Ok(joining::problem(machine, &Traces { node, requests, critical_pods }))
    }

    async fn agents(&self) -> Result<Option<Problem>> {
        if !self.has_agents {
            return Ok(None);
        }
        let (secrets, leases) = tokio::try_join!(
            self.cluster.cluster().scan(Some(SYSTEM_NAMESPACE), |_: &Secret| true),
            self.cluster.list(Filter::None),
        )?;
        Ok(node_agents::problem(&self.nodes, &secrets, &leases, Timestamp::now()))
    }

    /// Whether the components inside the Shoot run, and its API server reaches the nodes.
    pub async fn system_components(&self, shoot: &Shoot) -> Result<Finding> {
        let followed = addresses::follow_load_balancer(self.plane, self.cluster, &shoot.spec);
        let (resources, tunnel, followed) = tokio::join!(self.plane.list(Filter::None), self.tunnel(), followed);
        followed?;
        Ok(system::components(&resources?, &tunnel))
    }

    async fn tunnel(&self) -> Tunnel {
        let mut tunnel = Tunnel::Untried;
        for node in self.nodes.iter().filter(|node| system::shows_the_tunnel(node)).take(KUBELETS_ASKED) {
            let path = format!("/api/v1/nodes/{}/proxy/healthz", node.metadata.name);
            tunnel = match tokio::time::timeout(TUNNEL_DEADLINE, self.cluster.cluster().probe(&path)).await {
                Ok(Ok(())) => return Tunnel::Open,
                Ok(Err(error)) => Tunnel::Broken(error.to_string()),
                Err(_) => Tunnel::Broken(format!("{path} has not answered within {TUNNEL_DEADLINE:?}")),
            };
        }
        tunnel
    }
}
