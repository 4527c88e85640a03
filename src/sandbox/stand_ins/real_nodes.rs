//! Boots a real machine for each VM of the simulated cloud, and plays those who then help its Node along.

use std::collections::BTreeMap;

use anyhow::Context;
use k8s_openapi::api::core::v1::Node;
use serde_json::json;

use super::{
    cloud::Cloud,
    files::on_this_machine,
    listed,
    mcm::{bootstrap, drain},
    node_agent::NodeAgents,
    nodes::{self, NodeStates},
    real_machines::{OnMachine, RealMachines},
    resource_manager, user_data,
};
use crate::{
    error::Result,
    landscape::{Client, Connection, Filter, writer::Part},
    operations::shoot::addresses,
    resources::{
        Meta,
        annotations::SIMULATED_STALL_ANNOTATION,
        full::{Typed, gardener::shoot::ShootSpec, machines::Machine},
    },
    rules::shoot::{components::API_SERVER, endpoint::Endpoint, system::kubernetes_service::Backends},
    sandbox::{
        install,
        nodes::{HOST_ADDRESS, Site},
    },
};

/// Powers off the machines whose VMs are gone.
pub async fn power_off_destroyed(machines: &RealMachines, namespace: &str, cloud: &Cloud) -> Result<()> {
    let mut site = machines.site(namespace).await;
    let vms = cloud.vms(namespace)?;
    site.keep_only(|name| vms.contains_key(name)).await;
    Ok(())
}

/// Takes each of a Shoot's machines one step further. Says too whether any is still on its way.
pub async fn operate(
    seed: Client<'_>,
    shoot: &Connection,
    namespace: &Meta,
    cloud: &Cloud,
    real: &RealMachines,
) -> Result<(NodeStates, bool)> {
    let shoot = install::client(shoot);
    let mut site = real.site(seed.namespace()).await;
    let vms = cloud.vms(seed.namespace())?;
    let mut machines: Vec<Machine> = seed.list(Filter::None).await?;
    machines.retain(|machine| vms.contains_key(machine.name()));
    // A disk does not outlast the sandbox. So after a restart, a machine joins anew and its Pods are made again.
    let nodes = nodes::keep_only(shoot, |node| vms.contains_key(node.name()) && site.has(node.name())).await?;

    let is_stalled = namespace.is_annotated_true(SIMULATED_STALL_ANNOTATION);
    let is_due = |machine: &&Machine| !site.has(machine.name()) && !machine.is_deleting() && !is_stalled;
    let due: Vec<&str> = machines.iter().filter(is_due).map(Typed::name).collect();
    let mut failures: BTreeMap<_, _> = real.boot(&mut site, &due).await.map_err(on_this_machine)?;

    lead_service_to_the_host(seed, shoot).await?;
    let pass = Pass { seed, shoot, agents: NodeAgents::read(shoot).await? };
    let mut states = NodeStates::default();
    for machine in &machines {
        let node = nodes.iter().find(|node| node.name() == machine.name());
        let provider_id = vms.get(machine.name()).map_or("", String::as_str);
        if let Err(error) = pass.configure(&mut site, machine, provider_id, node).await {
            failures.insert(machine.name().to_owned(), error);
        }
        let Some(node) = node else { continue };
        listed::edit(shoot, node, Part::Main, &|live| nodes::label_as(live, machine)).await?;
        states.joined.extend(resource_manager::nodes::is_admitted(node).then(|| node.name().to_owned()));
        if !machine.is_deleting() || !drain::step(shoot, machine, node).await? {
            states.undrained.insert(node.name().to_owned());
        }
    }
    let is_approving =
        resource_manager::is_running(seed).await? && resource_manager::nodes::admit(shoot, &nodes).await?;
    let is_busy = is_approving || machines.iter().any(|it| it.is_deleting() || !states.joined.contains(it.name()));
    states.failures = failures.into_iter().map(|(name, error)| (name, format!("{error:#}"))).collect();
    let is_hurried = is_busy && !is_stalled && states.failures.is_empty();
    Ok((states, is_hurried))
}

/// The load balancer is on the host's loopback, which has another address for a Pod.
async fn lead_service_to_the_host(seed: Client<'_>, shoot: Client<'_>) -> Result<()> {
    let load_balancer = Endpoint::require(&seed.object(API_SERVER).require().await?)?;
    let backends = Backends::of(&ShootSpec::default(), &load_balancer, &[HOST_ADDRESS.into()].into())?;
    addresses::lead_service_to(shoot, &backends).await
}

struct Pass<'a> {
    seed: Client<'a>,
    shoot: Client<'a>,
    agents: NodeAgents<'a>,
}

impl Pass<'_> {
    /// Does on one machine what its user data, its node agent and its network's plugin would.
    async fn configure(
        &self,
        site: &mut Site<OnMachine>,
        machine: &Machine,
        provider_id: &str,
        node: Option<&Node>,
    ) -> anyhow::Result<()> {
        let name = machine.name();
        let Some((real, OnMachine { agent, .. })) = site.get(name) else { return Ok(()) };
        if !agent.is_started() {
            let user_data = bootstrap::user_data(self.seed, self.shoot, machine).await?;
            real.run(user_data.as_bytes()).await.context("its user data has failed")?;
            agent.start(real, name, provider_id).await?;
        }
        let failure = real.failure();
        agent.apply(real, name, &self.agents).await?;
        if let Some((node, checksum)) = node.zip(agent.applied()) {
            self.agents.report(node, checksum).await?;
        }
        if let Some(range) = node.and_then(|node| node.spec.as_ref()?.pod_cidr.as_deref()) {
            connect_pods(site, name, range).await?;
        }
        failure.map_or(Ok(()), |failure| Err(anyhow::anyhow!(failure)))
    }
}

/// Plays the Network's extension: each Pod gets an interface on its machine, and the router knows each machine's range.
async fn connect_pods(site: &mut Site<OnMachine>, name: &str, range: &str) -> anyhow::Result<()> {
    let is_unconnected = |(_, known): &(_, &mut OnMachine)| known.pod_range.as_deref() != Some(range);
    let Some(address) = site.get(name).filter(is_unconnected).map(|(machine, _)| machine.address) else {
        return Ok(());
    };
    site.route(range, address).await?;
    let addresses = json!({"type": "host-local", "subnet": range, "routes": [{"dst": "0.0.0.0/0"}]});
    let network = json!({"cniVersion": "1.0.0", "name": "simulated", "plugins": [{"type": "ptp", "ipam": addresses}]});
    let (machine, known) = site.get(name).context("the machine is gone")?;
    machine
        .run(user_data::write("/etc/cni/net.d/simulated.conflist", network.to_string().as_bytes()).as_bytes())
        .await?;
    known.pod_range = Some(range.to_owned());
    Ok(())
}
