//! Plays the kubelet of each simulated VM: its Node and its Lease, in the Shoot's real API server.

use std::collections::BTreeSet;

use jiff::Timestamp;
use k8s_openapi::{
    api::{
        coordination::v1::Lease,
        core::v1::{Node, NodeCondition},
    },
    apimachinery::pkg::apis::meta::v1::MicroTime,
};

use super::{cloud::Cloud, listed};
use crate::{
    error::Result,
    landscape::{Client, Connection, Filter, writer::Part},
    resources::{
        Meta, SIMULATED_LABEL,
        annotations::{SIMULATED_FAILURE_ANNOTATION, SIMULATED_STALL_ANNOTATION},
        full::{Time, Typed, machines::Machine},
        kubernetes::NODE_LEASE_NAMESPACE,
    },
    rules::shoot::pools::VERSION_LABEL,
    sandbox::install,
};

const RENEW_AFTER_SECONDS: i64 = 5;
const READY: &str = "Ready";

/// The names of a Shoot's Nodes, which are those of their Machines.
pub type NodeNames = BTreeSet<String>;

/// Gives each VM of the namespace a Node with a fresh Lease, and removes the Nodes whose VMs are gone.
pub async fn register(seed: Client<'_>, shoot: &Connection, namespace: &Meta, cloud: &Cloud) -> Result<NodeNames> {
    let shoot = install::client(shoot).within(NODE_LEASE_NAMESPACE);
    let vms = cloud.vms(seed.namespace())?;
    let machines: Vec<Machine> = seed.list(Filter::None).await?;
    let nodes: Vec<Node> = shoot.list(Filter::Labels(SIMULATED_LABEL)).await?;

    let mut joined = NodeNames::new();
    for node in &nodes {
        // During a restore a VM has no Machine yet, and its Node stays as it is.
        if vms.contains_key(node.name()) {
            joined.insert(node.name().to_owned());
        } else {
            shoot.object::<Lease>(node.name()).delete().await?;
            listed::delete(shoot, node).await?;
        }
    }
    for machine in &machines {
        let Some(provider_id) = vms.get(machine.name()) else { continue };
        let node = nodes.iter().find(|node| node.name() == machine.name());
        if node.is_some() || !namespace.is_annotated_true(SIMULATED_STALL_ANNOTATION) {
            keep_node(shoot, node, machine, provider_id).await?;
            joined.insert(machine.name().to_owned());
        }
    }
    renew_leases(shoot, &joined).await?;
    Ok(joined)
}

async fn keep_node(shoot: Client<'_>, node: Option<&Node>, machine: &Machine, provider_id: &str) -> Result<()> {
    let describe = |node: &mut Node| {
        for (name, value) in machine.spec.node_template.metadata.labels.iter().flatten() {
            node.set_label(name, value);
        }
        node.set_label(SIMULATED_LABEL, "true");
        node.set_label("kubernetes.io/hostname", format!("{:.63}", machine.name()).trim_end_matches('-'));
        node.spec.get_or_insert_default().provider_id = Some(provider_id.to_owned());
    };
    let is_ready = machine.annotation(SIMULATED_FAILURE_ANNOTATION).is_none_or(str::is_empty);
    let report = |node: &mut Node| set_status(node, is_ready, Timestamp::now());
    if let Some(node) = node {
        listed::edit(shoot, node, Part::Main, &describe).await?;
        return listed::edit(shoot, node, Part::Status, &report).await;
    }
    let create = |node: &mut Node| {
        describe(node);
        Ok(())
    };
    let created = shoot.object(machine.name()).create_or_edit(&create).await?;
    listed::edit(shoot, &created.object, Part::Status, &report).await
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
