//! The OperatingSystemConfigs and ContainerRuntimes of a Shoot's pools.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;

use super::{agent, content::Content, host, kubelet, ssh};
use crate::{
    resources::full::{
        Resource,
        extensions::{
            ContainerRuntime, ContainerRuntimeSpec, ContainerRuntimeWorkerPool, ContainerdConfig, CriConfig,
            OperatingSystemConfig, OperatingSystemConfigPurpose, OperatingSystemConfigSpec,
        },
        gardener::pool::Pool,
    },
    rules::{
        apply::string_map,
        mcm::WEBHOOK_LABEL,
        shoot::{
            blueprint::Blueprint,
            components,
            extension::ExtensionRequest,
            keys,
            pass::Pass,
            plan::Progress,
            pools::{self, POOL_LABEL, config_name, runtime_name},
        },
    },
};

/// Asks for the operating systems and container runtimes of every pool.
pub fn requests(pass: Pass<'_>) -> Progress<Vec<ExtensionRequest>> {
    let blueprint = pass.blueprint;
    let mut requests = Vec::new();
    for pool in &blueprint.spec().provider.workers {
        let (boot, running) = if blueprint.admits_nodes() { contents(pass, pool)? } else { Default::default() };
        requests.push(operating_system(blueprint, pool, OperatingSystemConfigPurpose::Provision, boot));
        requests.push(operating_system(blueprint, pool, OperatingSystemConfigPurpose::Reconcile, running));
    }
    requests.extend(blueprint.spec().provider.workers.iter().flat_map(container_runtimes));
    Ok(requests)
}

/// What a pool's new machines boot from, and what its running machines are kept at.
fn contents(pass: Pass<'_>, pool: &Pool) -> Progress<(Content, Content)> {
    let blueprint = pass.blueprint;
    let version = blueprint.shoot.full.kubelet_version(pool);
    let image = |name| pass.node_image(name, version, pool.machine.architecture.as_deref());
    let agent = agent::NodeAgent {
        image: image("gardener-node-agent")?,
        server: blueprint.endpoint_for_nodes(components::endpoint(pass)?).url(),
        cluster_ca: keys::bundle(pass.seed(), keys::CA)?,
        secret_name: pools::node_agent_secret(blueprint, pool),
        kubernetes_version: version.to_owned(),
    };
    let containerd = ContainerdConfig { sandbox_image: image("pause-container")? };
    let running = Content { containerd: Some(containerd), ..host::content(blueprint, pool)? }
        .and(kubelet::content(blueprint, pool, &image("hyperkube")?, &keys::bundle(pass.seed(), keys::CA_KUBELET)?)?)
        .and(ssh::content(&ssh::public_keys(pass)?))
        .and(agent.when_running());
    Ok((agent.at_boot(), running))
}

fn operating_system(
    blueprint: &Blueprint,
    pool: &Pool,
    purpose: OperatingSystemConfigPurpose,
    content: Content,
) -> ExtensionRequest {
    let cri_config = CriConfig {
        name: runtime_name(pool).unwrap_or("containerd").into(),
        cgroup_driver: content.containerd.is_some().then(|| kubelet::CGROUP_DRIVER.into()),
        containerd: content.containerd,
    };
    let spec = OperatingSystemConfigSpec {
        r#type: pool.machine.image.name.clone(),
        class: None,
        provider_config: pool.machine.image.provider_config.clone(),
        purpose,
        cri_config: Some(cri_config),
        units: content.units,
        files: content.files,
    };
    ExtensionRequest::new(OperatingSystemConfig::KIND, config_name(blueprint, pool, purpose), &spec)
        .labelled(string_map(&[(POOL_LABEL, &pool.name), (WEBHOOK_LABEL, "true")]))
}

fn container_runtimes(pool: &Pool) -> impl Iterator<Item = ExtensionRequest> {
    pool.cri.iter().flat_map(|cri| &cri.container_runtimes).map(|runtime| {
        let match_labels = Some(string_map(&[(POOL_LABEL, &pool.name)]));
        let selector = LabelSelector { match_labels, ..LabelSelector::default() };
        let spec = ContainerRuntimeSpec {
            r#type: runtime.r#type.clone(),
            class: None,
            provider_config: runtime.provider_config.clone(),
            binary_path: "/var/bin/containerruntimes".into(),
            worker_pool: ContainerRuntimeWorkerPool { name: pool.name.clone(), selector },
        };
        ExtensionRequest::new(ContainerRuntime::KIND, format!("{}-{}", runtime.r#type, pool.name), &spec)
    })
}
