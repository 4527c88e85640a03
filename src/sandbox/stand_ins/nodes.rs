//! Plays the kubelet of each simulated VM: its Node and its Lease, in the Shoot's real API server.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use k8s_openapi::{
    api::{
        coordination::v1::Lease,
        core::v1::{Node, NodeCondition, Pod},
    },
    apimachinery::pkg::apis::meta::v1::MicroTime,
};

use super::{
    cloud::{Cloud, PROVIDER_ID_PREFIX},
    listed,
    node_agent::NodeAgents,
};
use crate::{
    error::Result,
    landscape::{Client, Connection, Filter, writer::Part},
    resources::{
        Meta, SIMULATED_LABEL,
        annotations::{NODE_CONFIG_ANNOTATION, SIMULATED_FAILURE_ANNOTATION, SIMULATED_STALL_ANNOTATION},
        full::{Resource, Time, Typed, machines::Machine},
        kubernetes::{NODE_LEASE_NAMESPACE, SYSTEM_NAMESPACE},
    },
    rules::shoot::{
        nodes::agent,
        pools::{AGENT_SECRET_LABEL, VERSION_LABEL},
    },
    sandbox::install,
};

const RENEW_AFTER_SECONDS: i64 = 5;
const READY: &str = "Ready";

/// The names of a Shoot's Nodes, which are those of their Machines.
pub type NodeNames = BTreeSet<String>;

/// What the simulated MCM is told about a Shoot's Nodes.
#[derive(Debug, Default)]
pub struct NodeStates {
    pub joined: NodeNames,
    /// Those that still have Pods which a drain must wait for.
    pub undrained: NodeNames,
    /// Why a machine does not come up, by its name.
    pub failures: BTreeMap<String, String>,
}

/// Gives each VM of the namespace a Node with a fresh Lease, and removes the Nodes whose VMs are gone.
pub async fn register(seed: Client<'_>, shoot: &Connection, namespace: &Meta, cloud: &Cloud) -> Result<NodeStates> {
    let shoot = install::client(shoot).within(NODE_LEASE_NAMESPACE);
    let vms = cloud.vms(seed.namespace())?;
    let machines: Vec<Machine> = seed.list(Filter::None).await?;
    // A Node without the label is left from a start with real nodes.
    let nodes = keep_only(shoot, |node| vms.contains_key(node.name()) && is_made_up(node)).await?;
    let agents = NodeAgents::read(shoot).await?;

    // During a restore a VM has no Machine yet, and its Node stays as it is.
    let mut joined: NodeNames = nodes.iter().map(|node| node.name().to_owned()).collect();
    for machine in &machines {
        let Some(provider_id) = vms.get(machine.name()) else { continue };
        let node = nodes.iter().find(|node| node.name() == machine.name());
        if node.is_some() || !namespace.is_annotated_true(SIMULATED_STALL_ANNOTATION) {
            let node = keep_node(shoot, node, machine, provider_id).await?;
            let secret = node.label(AGENT_SECRET_LABEL).and_then(|name| agents.secret(name));
            if let Some(checksum) = secret.and_then(|secret| secret.annotation(NODE_CONFIG_ANNOTATION)) {
                agents.report(&node, checksum).await?;
            }
            joined.insert(machine.name().to_owned());
        }
    }
    renew_leases(shoot, &joined).await?;
    Ok(NodeStates { joined, ..NodeStates::default() })
}

/// Whether no kubelet stands behind a Node.
pub fn is_made_up(node: &Node) -> bool {
    node.label(SIMULATED_LABEL).is_some()
}

/// Gives the Nodes of the simulated cloud that are to be kept, and removes its others with their Pods and Leases.
pub async fn keep_only(shoot: Client<'_>, is_kept: impl Fn(&Node) -> bool) -> Result<Vec<Node>> {
    let is_of_cloud = |node: &Node| {
        let provider_id = node.spec.as_ref().and_then(|spec| spec.provider_id.as_deref());
        is_made_up(node) || provider_id.is_some_and(|id| id.starts_with(PROVIDER_ID_PREFIX))
    };
    let nodes: Vec<Node> = shoot.list(Filter::None).await?;
    let (kept, gone): (Vec<_>, Vec<_>) = nodes.into_iter().filter(is_of_cloud).partition(is_kept);
    for node in &gone {
        shoot.within(NODE_LEASE_NAMESPACE).object::<Lease>(node.name()).delete().await?;
        shoot.within(SYSTEM_NAMESPACE).object::<Lease>(&agent::lease_name(node.name())).delete().await?;
        listed::delete(shoot, node).await?;
        for pod in pods_on(shoot, node).await? {
            // No kubelet is left to confirm the deletion, which a Pod that has ended does not need.
            let key = pod.key();
            let end = |live: &mut Pod| live.status.get_or_insert_default().phase = Some("Failed".into());
            listed::edit(shoot.within(&key.namespace), &pod, Part::Status, &end).await?;
            shoot.object_at::<Pod>(&key).delete().await?;
        }
    }
    Ok(kept)
}

/// The Pods of all namespaces that are bound to a Node.
pub async fn pods_on(shoot: Client<'_>, node: &Node) -> Result<Vec<Pod>> {
    let selector = format!("spec.nodeName={}", node.name());
    let pods = shoot.cluster().list_everywhere(&Pod::KIND, Filter::Fields(&selector)).await?;
    Ok(pods.into_iter().map(Pod::decode).collect::<Result<_, _>>()?)
}

/// Gives a Node the labels of its Machine's template, as MCM does.
pub fn label_as(node: &mut Node, machine: &Machine) {
    for (name, value) in machine.spec.node_template.metadata.labels.iter().flatten() {
        node.set_label(name, value);
    }
}

async fn keep_node(shoot: Client<'_>, node: Option<&Node>, machine: &Machine, provider_id: &str) -> Result<Node> {
    let describe = |node: &mut Node| {
        label_as(node, machine);
        node.set_label(SIMULATED_LABEL, "true");
        node.set_label("kubernetes.io/hostname", format!("{:.63}", machine.name()).trim_end_matches('-'));
        node.spec.get_or_insert_default().provider_id = Some(provider_id.to_owned());
    };
    let is_ready = machine.annotation(SIMULATED_FAILURE_ANNOTATION).is_none_or(str::is_empty);
    let report = |node: &mut Node| set_status(node, is_ready, Timestamp::now());
    if let Some(node) = node {
        listed::edit(shoot, node, Part::Main, &describe).await?;
        return listed::edit(shoot, node, Part::Status, &report).await.map(|()| node.clone());
    }
    let create = |node: &mut Node| {
        describe(node);
        Ok(())
    };
    let created = shoot.object(machine.name()).create_or_edit(&create).await?;
    listed::edit(shoot, &created.object, Part::Status, &report).await?;
    Ok(created.object)
}

fn set_status(node: &mut Node, is_ready: bool, now: Timestamp) {
    let version = format!("v{}", node.label(VERSION_LABEL).unwrap_or_default());
    let status = node.status.get_or_insert_default();
    let info = status.node_info.get_or_insert_default();
    info.kubelet_version = version;
    info.os_image = "Simulated".into();

    let ready = NodeCondition {
        type_: READY.into(),
        status: if is_ready { "True" } else { "False" }.into(),
        reason: Some(if is_ready { "KubeletReady" } else { "KubeletNotReady" }.into()),
        message: Some("Simulated: no kubelet runs.".into()),
        last_heartbeat_time: Some(Time(now)),
        last_transition_time: Some(Time(now)),
    };
    let is_known = status.conditions.iter().flatten().any(|known| known.type_ == READY && known.status == ready.status);
    if !is_known {
        status.conditions = Some(vec![ready]);
    }
}

async fn renew_leases(shoot: Client<'_>, nodes: &NodeNames) -> Result<()> {
    let leases: Vec<Lease> = shoot.list(Filter::None).await?;
    for name in nodes {
        let now = Timestamp::now();
        let lease = leases.iter().find(|lease| lease.name() == name);
        let renewed = lease.and_then(|lease| lease.spec.as_ref()?.renew_time.as_ref());
        if renewed.is_some_and(|renewed| now.as_second() - renewed.0.as_second() < RENEW_AFTER_SECONDS) {
            continue;
        }
        let renew = |lease: &mut Lease| {
            let spec = lease.spec.get_or_insert_default();
            spec.holder_identity = Some(name.clone());
            spec.renew_time = Some(MicroTime(now));
            Ok(())
        };
        shoot.unlogged().object(name).create_or_edit(&renew).await?;
    }
    Ok(())
}
