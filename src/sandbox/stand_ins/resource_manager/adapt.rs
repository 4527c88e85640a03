//! Fits the objects that Espalier puts into a Shoot to what the sandbox can run.
//!
//! The sandbox needs no registry. So kube-proxy and CoreDNS run from the programs on each machine, and the components
//! for which it has no program are left out.

use k8s_openapi::api::{
    apps::v1::{DaemonSet, Deployment},
    core::v1::{EnvVar, HostPathVolumeSource, PodTemplateSpec, Volume, VolumeMount},
};
use serde_json::Value;

use crate::{
    error::Result,
    resources::{SIMULATED_LABEL, full::Resource, json},
    rules::shoot::{
        components::konnectivity,
        system::{coredns, kube_proxy, metrics_server},
    },
    sandbox::nodes::{HOST_DIRECTORIES, IMAGE, IN_MACHINE, environment},
};

/// A user namespace may not tune the kernel, and the rules of iptables outgrow its buffers.
const KUBE_PROXY_FLAGS: [&str; 5] = [
    "--proxy-mode=nftables",
    "--oom-score-adj=0",
    "--conntrack-max-per-core=0",
    "--conntrack-tcp-timeout-established=0",
    "--conntrack-tcp-timeout-close-wait=0",
];

/// The object as the sandbox applies it, unless it is left out.
pub fn to_sandbox(kind: &str, manifest: Value, has_real_nodes: bool) -> Result<Option<Value>> {
    let name = json::key(&manifest).name;
    let has_no_program = !has_real_nodes || [metrics_server::NAME, konnectivity::AGENT].contains(&name.as_str());
    Ok(match kind {
        "APIService" | "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => None,
        "DaemonSet" | "Deployment" | "PodDisruptionBudget" if has_no_program => None,
        "DaemonSet" if name.starts_with(kube_proxy::NAME) => {
            let mut set = DaemonSet::decode(manifest)?;
            let template = &mut set.spec.get_or_insert_default().template;
            run_from_machine(template, &KUBE_PROXY_FLAGS);
            start_without_old_rules(template);
            Some(set.to_manifest())
        }
        "Deployment" if name == coredns::NAME => {
            let mut deployment = Deployment::decode(manifest)?;
            run_from_machine(&mut deployment.spec.get_or_insert_default().template, &[]);
            Some(deployment.to_manifest())
        }
        _ => Some(manifest),
    })
}

/// Has each container run the machine's program of its name, with these further arguments.
fn run_from_machine(template: &mut PodTemplateSpec, arguments: &[&str]) {
    template
        .metadata
        .get_or_insert_default()
        .labels
        .get_or_insert_default()
        .insert(SIMULATED_LABEL.into(), "true".into());
    let pod = template.spec.get_or_insert_default();
    let directories = HOST_DIRECTORIES.into_iter().chain([IN_MACHINE]);
    let (volumes, mounts): (Vec<_>, Vec<_>) = directories.map(from_machine).unzip();
    // The machine has no modules for the host's kernel.
    pod.volumes.get_or_insert_default().retain(|volume| volume.host_path.is_none());
    let own: Vec<String> = pod.volumes.iter().flatten().map(|volume| volume.name.clone()).collect();
    pod.volumes.get_or_insert_default().extend(volumes);
    for container in &mut pod.containers {
        container.image = Some(IMAGE.into());
        container.command = Some(vec![format!("{IN_MACHINE}/{}", container.name)]);
        container.args.get_or_insert_default().extend(arguments.iter().map(|argument| (*argument).to_owned()));
        let variables = environment(IN_MACHINE).map(|(name, value)| EnvVar {
            name: name.into(),
            value: Some(value),
            value_from: None,
        });
        container.env.get_or_insert_default().extend(variables);
        let its_mounts = container.volume_mounts.get_or_insert_default();
        its_mounts.retain(|mount| own.contains(&mount.name));
        its_mounts.extend(mounts.clone());
    }
}

/// With nft 1.0.6, a kube-proxy that finds its predecessor's table drops every Service that was in it.
fn start_without_old_rules(template: &mut PodTemplateSpec) {
    let wrapper = ["sh", "-c", r#"nft delete table ip kube-proxy 2>/dev/null; exec "$@""#, "sh"];
    for container in &mut template.spec.get_or_insert_default().containers {
        container.command.get_or_insert_default().splice(..0, wrapper.map(String::from));
    }
}

fn from_machine(path: &str) -> (Volume, VolumeMount) {
    let name = format!("machine{}", path.replace('/', "-"));
    let source = HostPathVolumeSource { path: path.into(), type_: None };
    let volume = Volume { name: name.clone(), host_path: Some(source), ..Volume::default() };
    (volume, VolumeMount { name, mount_path: path.into(), read_only: Some(true), ..VolumeMount::default() })
}
