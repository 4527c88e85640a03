//! Admits real Nodes: approves their kubelets' serving certificates, and lifts their taint.

use k8s_openapi::api::{
    apps::v1::DaemonSet,
    certificates::v1::{CertificateSigningRequest, CertificateSigningRequestCondition},
    core::v1::{Node, Pod},
};

use crate::{
    error::Result,
    landscape::{Client, Filter, writer::Part},
    resources::{full::Typed, kubernetes::SYSTEM_NAMESPACE},
    rules::{
        care::joining,
        shoot::nodes::kubelet::{CRITICAL_LABEL, NOT_READY_TAINT},
    },
    sandbox::stand_ins::listed,
};

const OF_KUBELETS: &str = "spec.signerName=kubernetes.io/kubelet-serving";

/// Makes one pass over these Nodes. Says whether a kubelet has yet to get its certificate.
pub async fn admit(shoot: Client<'_>, nodes: &[Node]) -> Result<bool> {
    let requests: Vec<CertificateSigningRequest> = shoot.list(Filter::Fields(OF_KUBELETS)).await?;
    let mut is_waiting = false;
    for request in requests.iter().filter(|request| request.status.as_ref().is_none_or(|it| it.conditions.is_none())) {
        let asker = request.spec.username.as_deref().and_then(|user| user.strip_prefix("system:node:"));
        if nodes.iter().any(|node| Some(node.name()) == asker) {
            approve(shoot, request).await?;
            is_waiting = true;
        }
    }
    let tainted: Vec<&Node> = nodes.iter().filter(|node| is_ready(node) && is_tainted(node)).collect();
    if tainted.is_empty() {
        return Ok(is_waiting);
    }
    let system = shoot.within(SYSTEM_NAMESPACE);
    let (sets, pods): (Vec<_>, Vec<_>) =
        tokio::try_join!(system.list(Filter::Labels(CRITICAL_LABEL)), system.list(Filter::Labels(CRITICAL_LABEL)))?;
    for node in tainted.into_iter().filter(|node| runs_all_that_is_critical(node, &sets, &pods)) {
        let lift = |live: &mut Node| {
            live.spec.get_or_insert_default().taints.get_or_insert_default().retain(|it| it.key != NOT_READY_TAINT);
        };
        listed::edit(shoot, node, Part::Main, &lift).await?;
    }
    Ok(is_waiting)
}

async fn approve(shoot: Client<'_>, request: &CertificateSigningRequest) -> Result<()> {
    let approval = CertificateSigningRequestCondition {
        type_: "Approved".into(),
        status: "True".into(),
        reason: Some("Simulated".into()),
        message: Some("Simulated: a Node's own kubelet has asked. Its addresses were not checked.".into()),
        ..CertificateSigningRequestCondition::default()
    };
    let add = |live: &mut CertificateSigningRequest| {
        live.status.get_or_insert_default().conditions.get_or_insert_with(|| vec![approval.clone()]);
    };
    listed::edit(shoot, request, Part::Approval, &add).await
}

fn runs_all_that_is_critical(node: &Node, sets: &[DaemonSet], pods: &[Pod]) -> bool {
    let belongs_here = |set: &&DaemonSet| {
        let selector = set.spec.as_ref().and_then(|spec| spec.template.spec.as_ref()?.node_selector.as_ref());
        selector.into_iter().flatten().all(|(name, value)| node.label(name) == Some(value))
    };
    let is_here = |pod: &&Pod| pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()) == Some(node.name());
    let owners = pods.iter().filter(is_here).flat_map(|pod| pod.metadata.owner_references.iter().flatten());
    let has_its_pod = |set: &DaemonSet| owners.clone().any(|owner| owner.name == set.name());
    sets.iter().filter(belongs_here).all(has_its_pod) && pods.iter().filter(is_here).all(joining::is_ready)
}

/// Whether a Node takes Pods, and so counts as joined.
pub fn is_admitted(node: &Node) -> bool {
    is_ready(node) && !is_tainted(node)
}

fn is_ready(node: &Node) -> bool {
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

fn is_tainted(node: &Node) -> bool {
    node.spec.iter().flat_map(|spec| spec.taints.iter().flatten()).any(|taint| taint.key == NOT_READY_TAINT)
}
