//! The Deployments and StatefulSets of a control plane, down to the containers that keep them from being ready.

use std::collections::BTreeMap;

use k8s_openapi::api::{
    apps::v1::{Deployment, DeploymentCondition, StatefulSet},
    core::v1::{ContainerStatus, Pod},
};

use super::node::{Node, fold};
use crate::{resources::full::Typed, rules::fleet::Health};

/// The reasons for which a container waits in the normal course of starting.
const STARTING: [&str; 2] = ["ContainerCreating", "PodInitializing"];

/// A Deployment, with those of `pods` that are its own and in trouble.
pub fn deployment(deployment: &Deployment, pods: &[Pod]) -> Node {
    let wanted = deployment.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1);
    let status = deployment.status.clone().unwrap_or_default();
    let node =
        counted("Deployment", deployment.name(), wanted, status.available_replicas.unwrap_or_default(), "available");
    if node.health == Health::Healthy {
        return node;
    }
    let conditions = status.conditions.unwrap_or_default();
    let find = |r#type: &str, status: &str| conditions.iter().find(|it| it.type_ == r#type && it.status == status);
    let time = |condition: &DeploymentCondition| condition.last_transition_time.as_ref().map(|time| time.0);
    let failure = find("ReplicaFailure", "True");
    let selector = deployment.spec.as_ref().and_then(|spec| spec.selector.match_labels.as_ref());
    node.explained_by(failure.and_then(|it| it.message.as_deref()).unwrap_or_default())
        .since(failure.or(find("Available", "False")).and_then(time))
        .with(troubled_pods(selector, pods))
}

/// A StatefulSet, with those of `pods` that are its own and in trouble.
pub fn stateful_set(set: &StatefulSet, pods: &[Pod]) -> Node {
    let wanted = set.spec.as_ref().and_then(|spec| spec.replicas).unwrap_or(1);
    let ready = set.status.as_ref().and_then(|status| status.ready_replicas).unwrap_or_default();
    let node = counted("StatefulSet", set.name(), wanted, ready, "ready");
    if node.health == Health::Healthy {
        return node;
    }
    let lacks_quorum = set.name().starts_with("etcd") && ready.saturating_mul(2) <= wanted;
    let health = if lacks_quorum { Health::Unhealthy } else { node.health };
    let selector = set.spec.as_ref().and_then(|spec| spec.selector.match_labels.as_ref());
    Node { health, ..node }.with(troubled_pods(selector, pods))
}

fn counted(kind: &str, name: &str, wanted: i32, present: i32, adjective: &str) -> Node {
    match (wanted, present) {
        (0, _) => Node::new(kind, name, Health::Healthy, "scaled to zero"),
        _ if present >= wanted => Node::new(kind, name, Health::Healthy, adjective),
        (_, 0) => Node::new(kind, name, Health::Unhealthy, format!("0/{wanted} {adjective}")),
        _ => Node::new(kind, name, Health::Progressing, format!("{present}/{wanted} {adjective}")),
    }
}

fn troubled_pods(selector: Option<&BTreeMap<String, String>>, pods: &[Pod]) -> Vec<Node> {
    let is_selected =
        |pod: &&Pod| selector.is_some_and(|labels| labels.iter().all(|(key, value)| pod.label(key) == Some(value)));
    fold(pods.iter().filter(is_selected).filter_map(troubled_pod))
}

fn troubled_pod(pod: &Pod) -> Option<Node> {
    let status = pod.status.as_ref()?;
    let node = |summary: String| Node::new("Pod", pod.name(), Health::Unhealthy, summary);
    let mut conditions = status.conditions.iter().flatten().filter(|condition| condition.status == "False");
    let since = conditions.clone().filter_map(|it| it.last_transition_time.as_ref()).map(|time| time.0).min();
    if let Some(unscheduled) = conditions.find(|condition| condition.type_ == "PodScheduled") {
        return Some(
            node("not scheduled".into()).explained_by(unscheduled.message.as_deref().unwrap_or_default()).since(since),
        );
    }
    let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let (summary, words) = containers.filter(|container| !container.ready).find_map(container_trouble)?;
    Some(node(summary).explained_by(&words).since(since))
}

/// What is wrong with a container, and its last words if it has left any.
fn container_trouble(container: &ContainerStatus) -> Option<(String, String)> {
    let name = &container.name;
    let state = container.state.as_ref()?;
    let earlier = container.last_state.as_ref().and_then(|state| state.terminated.as_ref());
    if let Some(exit) = state.terminated.as_ref().or(earlier).filter(|exit| exit.exit_code != 0) {
        let reason = exit.reason.as_deref().unwrap_or("Error");
        let words =
            exit.message.clone().unwrap_or_else(|| format!("{reason}; `kubectl logs --previous` has its last words"));
        return Some((format!("container {name} has exited with {}", exit.exit_code), words));
    }
    let waiting = state.waiting.as_ref()?;
    let reason = waiting.reason.as_deref().filter(|reason| !STARTING.contains(reason))?;
    Some((format!("container {name} is in {reason}"), waiting.message.clone().unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crashing_containers_last_words_explain_its_deployment() {
        use serde_json::{from_value, json};
        let spec = json!({"selector": {"matchLabels": {"app": "api"}}, "template": {}});
        let api_server = from_value(json!({"metadata": {"name": "api"}, "spec": spec})).unwrap();
        let pod = |app: &str, state: serde_json::Value| {
            let container = json!({"name": "main", "image": "", "imageID": "", "ready": false, "restartCount": 3});
            let container = crate::resources::json::merged(container, &state);
            from_value(json!({"metadata": {"labels": {"app": app}}, "status": {"containerStatuses": [container]}}))
                .unwrap()
        };
        let waiting = |reason: &str| json!({"waiting": {"reason": reason, "message": "no such image"}});
        let exit = json!({"terminated": {"exitCode": 1, "message": "unrecognized feature gate: Nope"}});
        let crashing = json!({"state": waiting("CrashLoopBackOff"), "lastState": exit});
        for (pod, message) in [
            (pod("api", crashing.clone()), "unrecognized feature gate: Nope"),
            (pod("api", json!({"state": waiting("ImagePullBackOff")})), "no such image"),
            (pod("api", json!({"state": waiting("ContainerCreating")})), ""),
            (pod("other", crashing), ""),
        ] {
            assert_eq!(deployment(&api_server, &[pod]).root_cause().unwrap().message, message);
        }
    }
}
