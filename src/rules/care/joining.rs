//! Follows a machine that has not joined its Shoot to the step at which it stands.
//!
//! A machine boots, its node agent gets a certificate, the agent starts the kubelet, the kubelet registers a Node, the
//! network makes that ready, and the resource manager lifts its taint once the critical Pods run there.

use k8s_openapi::api::{
    certificates::v1::CertificateSigningRequest,
    core::v1::{Node, Pod},
};
use x509_parser::{certification_request::X509CertificationRequest, prelude::FromDer};

use super::{names::CareReason, workloads::Problem};
use crate::{
    resources::{
        full::{
            Typed,
            machines::{Machine, MachinePhase},
        },
        machines::NODE_LABEL,
    },
    rules::shoot::nodes::{agent, kubelet::NOT_READY_TAINT},
};

/// What the Shoot knows of one machine that has a VM.
#[derive(Debug, Default)]
pub struct Traces {
    pub node: Option<Node>,
    pub requests: Vec<CertificateSigningRequest>,
    /// The critical Pods of `kube-system`, on all Nodes.
    pub critical_pods: Vec<Pod>,
}

/// The Machine that has waited longest for its Node.
pub fn longest_waiting(machines: &[Machine]) -> Option<&Machine> {
    let is_waiting = |machine: &&Machine| machine.phase() == Some(MachinePhase::Pending) && !machine.is_deleting();
    machines.iter().filter(is_waiting).min_by_key(|machine| machine.metadata.creation_timestamp.as_ref().map(|it| it.0))
}

/// The name that a Machine's Node has or will have.
pub fn node_name(machine: &Machine) -> &str {
    machine.label(NODE_LABEL).unwrap_or(machine.name())
}

/// Where the machine stands, and where to look next. There is no problem once only MCM has yet to notice its Node.
pub fn problem(machine: &Machine, traces: &Traces) -> Option<Problem> {
    let cause = match &traces.node {
        Some(node) => of_node(node, &traces.critical_pods)?,
        None => before_node(machine, &traces.requests),
    };
    Some(Problem::new(CareReason::NodeNotJoined, format!("Machine {} has not joined: {cause:.700}.", machine.name())))
}

fn before_node(machine: &Machine, requests: &[CertificateSigningRequest]) -> String {
    let latest_for = |holder: String| {
        let own = requests.iter().filter(|request| holder_of(request).as_ref() == Some(&holder));
        own.max_by_key(|request| request.metadata.creation_timestamp.as_ref().map(|time| time.0))
    };
    if let Some(request) = latest_for(format!("system:node:{}", node_name(machine))) {
        return unanswered(request, "its kubelet", "kube-controller-manager").unwrap_or(
            "its kubelet has a certificate but registers no Node; read the journal of kubelet.service".into(),
        );
    }
    let Some(request) = latest_for(agent::user_name(machine.name())) else {
        return "it has asked for no certificate. It has not booted, cannot pull the node agent's image, or cannot \
                reach the API server; read its console"
            .into();
    };
    unanswered(request, "its node agent", "gardener-resource-manager").unwrap_or(
        "its node agent has a certificate but no kubelet runs; read the journal of gardener-node-agent.service".into(),
    )
}

/// The common name that a request asks for.
fn holder_of(request: &CertificateSigningRequest) -> Option<String> {
    let pem = pem::parse(&request.spec.request.0).ok()?;
    let (_, parsed) = X509CertificationRequest::from_der(pem.contents()).ok()?;
    let name = parsed.certification_request_info.subject.iter_common_name().next()?;
    name.as_str().ok().map(str::to_owned)
}

/// What keeps a request from its certificate, unless it has one.
fn unanswered(request: &CertificateSigningRequest, asker: &str, approver: &str) -> Option<String> {
    let status = request.status.clone().unwrap_or_default();
    let conditions = status.conditions.unwrap_or_default();
    let subject = format!("CertificateSigningRequest {} of {asker}", request.name());
    if let Some(refusal) = conditions.iter().find(|condition| condition.type_ != "Approved") {
        let words = refusal.message.as_deref().unwrap_or_default();
        return Some(format!("{subject} is {}: {words}", refusal.type_.to_lowercase()));
    }
    if conditions.is_empty() {
        return Some(format!("{subject} waits for the approval of {approver}"));
    }
    status.certificate.is_none().then(|| format!("{subject} waits for kube-controller-manager to sign it"))
}

fn of_node(node: &Node, critical_pods: &[Pod]) -> Option<String> {
    let is_here = |pod: &&Pod| pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()) == Some(node.name());
    if let Some(cause) = critical_pods.iter().filter(is_here).find_map(pod_problem) {
        return Some(cause);
    }
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let ready = conditions.find(|condition| condition.type_ == "Ready");
    if ready.is_none_or(|ready| ready.status != "True") {
        let words = ready.and_then(|ready| ready.message.as_deref()).unwrap_or("its kubelet has not reported yet");
        return Some(format!("its Node is not ready: {words}"));
    }
    let mut taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    taints.any(|taint| taint.key == NOT_READY_TAINT).then(|| {
        format!("gardener-resource-manager has not lifted the taint {NOT_READY_TAINT}; the Node's Events say why")
    })
}

/// Why a Pod is not ready, in its kubelet's words.
fn pod_problem(pod: &Pod) -> Option<String> {
    if is_ready(pod) {
        return None;
    }
    let status = pod.status.clone().unwrap_or_default();
    let containers = status.init_container_statuses.into_iter().chain(status.container_statuses).flatten();
    let words = containers
        .filter_map(|container| container.state?.waiting)
        .map(|waiting| [waiting.reason, waiting.message].into_iter().flatten().collect::<Vec<_>>().join(": "));
    let words = words.into_iter().next().map(|words| format!(": {words}")).unwrap_or_default();
    Some(format!("critical Pod kube-system/{} is not ready on its Node{words}", pod.name()))
}

/// Whether a Pod passes its readiness probes.
pub fn is_ready(pod: &Pod) -> bool {
    let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True")
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;
    use rcgen::{CertificateParams, DnType, KeyPair};
    use serde_json::{Value, from_value, json};

    use super::*;

    fn request(holder: &str, status: &Value) -> CertificateSigningRequest {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, holder);
        let pem = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
        let spec = json!({"signerName": "a", "request": ByteString(pem.into_bytes())});
        from_value(json!({"metadata": {"name": "r"}, "spec": spec, "status": status})).unwrap()
    }

    fn cause(traces: &Traces) -> String {
        let machine = from_value(json!({"metadata": {"name": "m", "labels": {NODE_LABEL: "n"}}})).unwrap();
        problem(&machine, traces).map(|problem| problem.message).unwrap_or_default()
    }

    #[test]
    fn a_machine_without_a_node_is_followed_by_its_requests() {
        let said = |r#type| json!([{"type": r#type, "status": "True", "message": "no such Machine"}]);
        let signed = json!({"conditions": said("Approved"), "certificate": "YQ=="});
        let agent = agent::user_name("m");
        for (holder, status, expected) in [
            ("system:node:another", &signed, "has asked for no certificate"),
            (&agent, &json!({}), "of its node agent waits for the approval of gardener-resource-manager"),
            (&agent, &json!({"conditions": said("Denied")}), "is denied: no such Machine"),
            (&agent, &json!({"conditions": said("Approved")}), "waits for kube-controller-manager to sign"),
            (&agent, &signed, "no kubelet runs"),
            ("system:node:n", &signed, "registers no Node"),
        ] {
            let cause = cause(&Traces { requests: vec![request(holder, status)], ..Traces::default() });
            assert!(cause.contains(expected), "{cause}");
        }
    }

    #[test]
    fn a_node_is_followed_to_its_pods_its_network_and_its_taint() {
        let waiting = json!({"waiting": {"reason": "ErrImagePull", "message": "not found"}});
        let container =
            json!({"name": "a", "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": waiting});
        for (ready, taint, pod_on, expected) in [
            ("False", NOT_READY_TAINT, "n", "kube-system/p is not ready on its Node: ErrImagePull: not found."),
            ("False", NOT_READY_TAINT, "another", "is not ready: no CNI."),
            ("True", NOT_READY_TAINT, "another", "the Node's Events say why."),
        ] {
            let spec = json!({"taints": [{"key": taint, "effect": "NoSchedule"}]});
            let status = json!({"conditions": [{"type": "Ready", "status": ready, "message": "no CNI"}]});
            let node = from_value(json!({"metadata": {"name": "n"}, "spec": spec, "status": status})).unwrap();
            let pod = json!({
                "metadata": {"name": "p"}, "spec": {"nodeName": pod_on, "containers": []},
                "status": {"containerStatuses": [container]},
            });
            let cause = cause(&Traces { node, critical_pods: vec![from_value(pod).unwrap()], requests: Vec::new() });
            assert!(cause.ends_with(expected), "{cause}");
        }
    }
}
