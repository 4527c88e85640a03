//! Gives a Shoot's nodes their configuration and the cluster its own components, and waits until both have arrived.

use k8s_openapi::api::core::v1::{Node, Secret};

use crate::{
    resources::full::{Resource, Typed, resource_manager::ManagedResource},
    rules::{
        care::system::not_applied,
        shoot::{
            nodes::agent_secret,
            pass::Pass,
            plan::{Progress, Selection, all, collect, wait_for},
            pools::POOL_LABEL,
            system,
        },
    },
};

/// Deploys kube-proxy, DNS and the rest. A cluster that stays asleep gets them when it wakes.
pub fn deploy_system_components(pass: Pass<'_>) -> Progress {
    if pass.blueprint.stays_asleep { Ok(()) } else { system::deploy(pass) }
}

fn agent_secrets(pass: Pass<'_>) -> Progress<Vec<Secret>> {
    collect(pass.blueprint.spec().provider.workers.iter().map(|pool| agent_secret::of(pass, pool)))
}

/// Puts the Secret that each pool's node agents read into the Shoot.
pub fn publish_configuration(pass: Pass<'_>) -> Progress {
    let manifests = agent_secrets(pass)?.iter().map(Resource::to_manifest).collect();
    system::keep_in_shoot(pass, system::NODE_AGENT_RESOURCE, manifests)
}

/// Waits until the resource manager has applied our objects, and each node its pool's configuration.
pub fn wait_until_configured(pass: Pass<'_>) -> Progress {
    if pass.blueprint.shoot.full.wants_hibernation() {
        return Ok(());
    }
    let nodes: Vec<Node> = pass.cluster().list(&Node::KIND, Selection::Labelled(POOL_LABEL.into()))?;
    let secrets = agent_secrets(pass)?;
    // Nodes that are gone by now may have had a kube-proxy of their own.
    system::deploy(pass)?;
    all(system::resource_names().map(|name| wait_for(not_applied(&pass.seed().require::<ManagedResource>(name)?))))?;
    let outdated = nodes.iter().find(|node| secrets.iter().any(|secret| agent_secret::is_outdated(node, secret)));
    wait_for(outdated.map(|node| format!("the node agent of Node {} has not applied its configuration", node.name())))
}
