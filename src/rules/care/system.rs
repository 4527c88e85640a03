//! Whether the components inside a Shoot run, as its resource manager and the tunnel to its nodes show.

use super::{
    checks::finding,
    names::{CareReason, SYSTEM_COMPONENTS_HEALTHY},
    workloads::Problem,
};
use crate::{
    resources::{
        SIMULATED_LABEL,
        full::{
            Typed,
            resource_manager::{APPLIED, HEALTHY, ManagedResource},
            status::Condition,
        },
        gardener::conditions::Status,
        kubernetes::Node,
    },
    rules::{conditions::Finding, shoot::system},
};

/// What has come of asking a kubelet through the API server, and so through the tunnel.
#[derive(Debug)]
pub enum Tunnel {
    Open,
    Broken(String),
    /// No kubelet is there to be asked.
    Untried,
}

/// Whether a failure to reach this Node's kubelet would say something about the tunnel.
pub fn shows_the_tunnel(node: &Node) -> bool {
    node.problem().is_none() && node.metadata.labels.get(SIMULATED_LABEL).is_none()
}

/// Judges Espalier's own ManagedResources for the Shoot and those of its extensions, and then the tunnel.
pub fn components(resources: &[ManagedResource], tunnel: &Tunnel) -> Finding {
    let missing = system::resource_names().find(|name| !resources.iter().any(|resource| resource.name() == *name));
    let missing = missing.map(|name| {
        let message = format!("ManagedResource {name} does not exist; reconcile the Shoot.");
        Problem::new(CareReason::MissingManagedResource, message)
    });
    let mut in_shoot = resources.iter().filter(|resource| resource.is_for_shoot() && !resource.is_deleting());
    let (broken, of_tunnel) = match tunnel {
        Tunnel::Open => (None, "The API server reaches a kubelet."),
        Tunnel::Untried => (None, "The tunnel to the nodes was not tried, since no real Node is ready."),
        Tunnel::Broken(cause) => (Some(format!("The API server reaches no kubelet: {cause:.500}")), ""),
    };
    let broken = broken.map(|message| Problem::new(CareReason::TunnelConnectionBroken, message));
    let problem = missing.or_else(|| in_shoot.find_map(resource_problem)).or(broken);
    let is_simulated = resources.iter().any(|resource| resource.label(SIMULATED_LABEL).is_some());
    let manager = if is_simulated { "simulated resource manager" } else { "resource manager" };
    let message = format!("The {manager} reports the cluster's own components as healthy. {of_tunnel}");
    finding(SYSTEM_COMPONENTS_HEALTHY, problem, CareReason::SystemComponentsRunning, &message)
}

fn condition<'a>(resource: &'a ManagedResource, r#type: &str) -> Option<&'a Condition> {
    resource.status.iter().flat_map(|status| &status.conditions).find(|condition| condition.r#type == r#type)
}

/// The resource manager's own words, unless the condition is true.
fn complaint(resource: &ManagedResource, r#type: &str) -> String {
    let failed = condition(resource, r#type).filter(|condition| condition.status != Some(Status::True));
    let words = failed.and_then(|condition| condition.message.as_deref());
    format!("{:.500}", words.unwrap_or("the resource manager has not reported on it yet"))
}

/// Why the objects of a ManagedResource are not in their cluster, unless they are.
pub fn not_applied(resource: &ManagedResource) -> Option<String> {
    let name = resource.name();
    (!resource.is_applied()).then(|| format!("ManagedResource {name} is not applied: {}", complaint(resource, APPLIED)))
}

fn resource_problem(resource: &ManagedResource) -> Option<Problem> {
    if let Some(cause) = not_applied(resource) {
        return Some(Problem::new(CareReason::ResourcesNotApplied, cause));
    }
    let is_healthy = condition(resource, HEALTHY).is_some_and(|condition| condition.status == Some(Status::True));
    let message = format!("ManagedResource {} is not healthy: {}", resource.name(), complaint(resource, HEALTHY));
    (!is_healthy).then(|| Problem::new(CareReason::ResourcesUnhealthy, message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn resource(name: &str, applied: &str, healthy: &str) -> ManagedResource {
        let condition = |r#type, status| json!({"type": r#type, "status": status, "message": "its words"});
        let conditions: Value = [(APPLIED, applied), (HEALTHY, healthy)]
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|it| condition(it.0, it.1))
            .collect();
        serde_json::from_value(json!({"metadata": {"name": name}, "status": {"conditions": conditions}})).unwrap()
    }

    #[test]
    fn only_what_is_there_applied_healthy_and_reachable_counts_as_running() {
        let ours = || system::resource_names().map(|name| resource(name, "True", "True"));
        for (applied, healthy, tunnel, reason) in [
            ("True", "True", Tunnel::Open, "SystemComponentsRunning"),
            ("False", "True", Tunnel::Open, "ResourcesNotApplied"),
            ("True", "False", Tunnel::Open, "ResourcesUnhealthy"),
            ("True", "", Tunnel::Open, "ResourcesUnhealthy"),
            ("True", "True", Tunnel::Broken("no agent".into()), "TunnelConnectionBroken"),
        ] {
            let all: Vec<_> = ours().chain([resource("of-an-extension", applied, healthy)]).collect();
            assert_eq!(components(&all, &tunnel).reason, reason);
        }
        assert_eq!(components(&ours().skip(1).collect::<Vec<_>>(), &Tunnel::Open).reason, "MissingManagedResource");
        assert!(components(&ours().collect::<Vec<_>>(), &Tunnel::Untried).message.contains("not tried"));
    }
}
