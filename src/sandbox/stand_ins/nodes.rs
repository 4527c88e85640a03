//! Plays the kubelet of each simulated VM: its Node and its Lease, in the Shoot's real API server.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::cloud::Cloud;
use crate::{
    error::Result,
    landscape::{Filter, writer::Part},
    operations::{objects::Objects, shoot::target},
    resources::{
        Meta, Object, SIMULATED_FAILURE_ANNOTATION, SIMULATED_LABEL, SIMULATED_STALL_ANNOTATION, json,
        kubernetes::{LEASE, NODE_LEASE_NAMESPACE, Node},
        machines::Machine,
    },
    rules::shoot::requests::VERSION_LABEL,
};

const RENEW_AFTER_SECONDS: i64 = 5;

/// The names of the Nodes.
pub type Joined = BTreeSet<String>;

pub async fn register(plane: Objects<'_>, namespace: &Meta, cloud: &Cloud) -> Result<Joined> {
    let (vms, machines) = (cloud.vms(plane.namespace)?, plane.list(&Machine::KIND, Filter::None).await?);
    let cluster = target::connect(plane).await?;
    let inside = Objects { cluster: &cluster, namespace: NODE_LEASE_NAMESPACE, ..plane };
    let mut nodes = inside.list(&Node::KIND, Filter::Labels(SIMULATED_LABEL)).await?;
    let leases = inside.list(&LEASE, Filter::None).await?;
    for name in nodes.keys().filter(|name| !vms.contains_key(*name)) {
        inside.delete(&LEASE, name).await?;
        inside.delete(&Node::KIND, name).await?;
    }
    nodes.retain(|name, _| vms.contains_key(name));
    // During a restore a VM has no Machine yet, and its Node stays as it is.
    for (name, (machine, id)) in
        machines.iter().filter_map(|(name, it)| Some((name, (it, vms.get(name)?)))).collect::<Vec<_>>()
    {
        if !nodes.contains_key(name) && namespace.is_annotated_true(SIMULATED_STALL_ANNOTATION) {
            continue;
        }
        let labels = json::member(machine, "/spec/nodeTemplate/metadata/labels").cloned().unwrap_or(json!({}));
        let own =
            json!({SIMULATED_LABEL: "true", "kubernetes.io/hostname": format!("{name:.63}").trim_end_matches('-')});
        let wanted = json!({"metadata": {"labels": json::merged(labels, &own)}, "spec": {"providerID": id}});
        let node = match nodes.remove(name).filter(|node| json::merged(node.clone(), &wanted) == *node) {
            Some(node) => node,
            None => inside.apply(&Node::KIND, name, &wanted).await?,
        };
        inside
            .patch(
                &Node::KIND,
                &node,
                Part::Status,
                &status(&node, json::annotation(machine, SIMULATED_FAILURE_ANNOTATION)),
            )
            .await?;
        nodes.insert(name.clone(), node);
    }
    for name in nodes.keys() {
        let (now, renewed) =
            (Timestamp::now(), leases.get(name).and_then(|lease| json::time_at(lease, "/spec/renewTime")));
        if renewed.is_none_or(|time| now.as_second() - time.as_second() >= RENEW_AFTER_SECONDS) {
            inside
                .apply(&LEASE, name, &json!({"spec": {"holderIdentity": name, "renewTime": format!("{now:.6}")}}))
                .await?;
        }
    }
    Ok(nodes.into_keys().collect())
}

fn status(node: &Value, failure: &str) -> Value {
    let (status, reason) = if failure.is_empty() { ("True", "KubeletReady") } else { ("False", "KubeletNotReady") };
    let info = json!({"kubeletVersion": format!("v{}", json::label(node, VERSION_LABEL)), "osImage": "Simulated"});
    if json::text(json::condition(node, "Ready"), "/status") == status {
        return json!({"status": {"nodeInfo": info}});
    }
    let now = json::time(Timestamp::now());
    let ready = json!({
        "type": "Ready", "status": status, "reason": reason, "message": "Simulated: no kubelet runs.",
        "lastHeartbeatTime": now, "lastTransitionTime": now,
    });
    json!({"status": {"nodeInfo": info, "conditions": [ready]}})
}
