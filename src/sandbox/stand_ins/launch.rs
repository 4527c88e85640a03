//! Turns a Deployment into a command line for this machine.
//!
//! Only known programs run, and only with known flags: others could make them run commands, read
//! this user's files or listen beyond loopback.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use k8s_openapi::api::{
    apps::v1::Deployment,
    core::v1::{Container, PodSpec, Secret},
};
use kube::config::Kubeconfig;
use serde_json::Value;

use super::pods::Files;
use crate::{
    resources::{
        full::{self, Typed},
        is_valid_name,
    },
    rules::{garden::plant::vet_kubeconfig, shoot::components::konnectivity},
};

/// The flags whose values are passed on as they are, or with an address replaced.
const PLAIN: &str = "allocate-node-cidrs allow-privileged api-audiences authorization-mode cluster-cidr cluster-name \
    controllers default-not-ready-toleration-seconds default-unreachable-toleration-seconds disable-admission-plugins \
    enable-admission-plugins enable-aggregator-routing kubelet-preferred-address-types \
    service-account-max-token-expiration enable-bootstrap-token-auth endpoint-reconciler-type event-ttl feature-gates \
    max-mutating-requests-inflight max-requests-inflight node-cidr-mask-size node-monitor-grace-period profiling \
    requestheader-allowed-names requestheader-extra-headers-prefix requestheader-group-headers \
    requestheader-username-headers runtime-config service-account-issuer service-cluster-ip-range \
    tls-min-version use-service-account-credentials v";
/// The flags that must name a file of a mounted Secret.
const FILES: &str = "audit-policy-file authentication-config client-ca-file \
    cluster-signing-kube-apiserver-client-cert-file \
    cluster-signing-kube-apiserver-client-key-file cluster-signing-kubelet-client-cert-file \
    cluster-signing-kubelet-client-key-file cluster-signing-kubelet-serving-cert-file \
    cluster-signing-kubelet-serving-key-file encryption-provider-config etcd-cafile etcd-certfile etcd-keyfile \
    kubeconfig kubelet-certificate-authority kubelet-client-certificate kubelet-client-key proxy-client-cert-file \
    proxy-client-key-file requestheader-client-ca-file root-ca-file service-account-key-file \
    service-account-private-key-file service-account-signing-key-file tls-cert-file tls-private-key-file";

/// The flags that must name such a file, which may itself name kubeconfigs.
const CONFIGS: &str = "admission-control-config-file authorization-config";

/// What a Pod would find on a seed, and what stands for it on this machine.
pub struct Environment<'a> {
    /// The Secrets of the Deployment's namespace.
    pub secrets: &'a [Secret],
    /// Where the mounted files go.
    pub dir: &'a Path,
    /// What each URL inside the seed is on this machine.
    pub addresses: &'a BTreeMap<String, String>,
    /// The socket of the proxy that stands for konnectivity, if there are real nodes to reach.
    pub tunnel: Option<&'a str>,
}

/// The arguments of a Deployment's main container, and the files that they name. The error says what is not allowed.
pub fn translate(deployment: &Deployment, environment: &Environment<'_>) -> Result<(Vec<String>, Files), String> {
    let name = deployment.name();
    let (pod, container) = main_container(deployment).ok_or(format!("it has no container {name}"))?;
    let mut args = Vec::new();
    let mut files = Files::new();
    for word in container.command.iter().flatten().skip(1).chain(container.args.iter().flatten()) {
        let (flag, value) = word.strip_prefix("--").and_then(|it| it.split_once('=')).unwrap_or((word, ""));
        let is_among = |list: &str| word.starts_with("--") && list.split(' ').any(|known| known == flag);
        let value = match flag {
            "secure-port" => continue,
            "etcd-servers" => environment.address(value)?.to_owned(),
            "etcd-servers-overrides" => {
                let (resource, url) = value.split_once('#').unwrap_or_default();
                format!("{resource}#{}", environment.address(url)?)
            }
            "audit-log-path" if value == "-" => value.to_owned(),
            "egress-selector-config-file" => {
                let Some(socket) = environment.tunnel else { continue };
                let path = environment.dir.join("egress.yaml");
                files
                    .insert(path.clone(), konnectivity::egress_through("HTTPConnect", socket).to_string().into_bytes());
                path.display().to_string()
            }
            _ if is_among(PLAIN) => value.to_owned(),
            _ if is_among(FILES) || is_among(CONFIGS) => {
                let mounted = environment.mounted_file(pod, container, value);
                let (path, content) = mounted.ok_or(format!("--{flag} names no file of a mounted Secret"))?;
                let content = if flag == "kubeconfig" {
                    environment.kubeconfig(content)?
                } else if is_among(CONFIGS) {
                    let mut config = serde_json::from_slice(content).map_err(|_| format!("--{flag} names no JSON"))?;
                    relocate_kubeconfigs(
                        &mut config,
                        &|path| environment.mounted_file(pod, container, path),
                        &mut files,
                    )?;
                    config.to_string().into_bytes()
                } else {
                    content.to_vec()
                };
                files.insert(path.clone(), content);
                path.display().to_string()
            }
            _ => return Err(format!("the sandbox does not run {name} with {flag:.100}")),
        };
        args.push(format!("--{flag}={value}"));
    }
    Ok((args, files))
}

/// Finds a file of the container on this machine, and gives its content.
type Mounts<'a> = dyn Fn(&str) -> Option<(PathBuf, &'a [u8])> + 'a;

/// Points a configuration at this machine's copies of the kubeconfigs that it names. It may name no other file.
fn relocate_kubeconfigs(config: &mut Value, mounts: &Mounts<'_>, files: &mut Files) -> Result<(), String> {
    match config {
        Value::Array(items) => items.iter_mut().try_for_each(|item| relocate_kubeconfigs(item, mounts, files)),
        Value::Object(members) => members.iter_mut().try_for_each(|(name, member)| {
            if !["kubeconfigfile", "path"].contains(&name.to_lowercase().as_str()) {
                return relocate_kubeconfigs(member, mounts, files);
            }
            let mounted = member.as_str().and_then(mounts).filter(|_| name != "path");
            let (path, content) = mounted.ok_or(format!("{name} names no kubeconfig of a mounted Secret"))?;
            *member = path.display().to_string().into();
            files.insert(path, vet_kubeconfig(content)?.to_string().into_bytes());
            Ok(())
        }),
        _ => Ok(()),
    }
}

/// The container that has the Deployment's name, and its Pod.
fn main_container(deployment: &Deployment) -> Option<(&PodSpec, &Container)> {
    let pod = deployment.spec.as_ref()?.template.spec.as_ref()?;
    Some((pod, pod.containers.iter().find(|container| container.name == deployment.name())?))
}

impl Environment<'_> {
    fn address(&self, url: &str) -> Result<&str, String> {
        self.addresses.get(url).map(String::as_str).ok_or(format!("{url:.100} is no part of this control plane"))
    }

    /// A kubeconfig that runs no command and reads no file, with its servers at their addresses on this machine.
    fn kubeconfig(&self, text: &[u8]) -> Result<Vec<u8>, String> {
        // The parser's own error can quote a key.
        let mut kubeconfig: Kubeconfig = serde_json::from_value(vet_kubeconfig(text)?)
            .map_err(|_| "the kubeconfig has a field of the wrong type")?;
        for cluster in kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()) {
            cluster.server = Some(self.address(cluster.server.as_deref().unwrap_or_default())?.to_owned());
        }
        Ok(full::to_json(&kubeconfig).to_string().into_bytes())
    }

    /// Where a file of the container is on this machine, and its content.
    fn mounted_file(&self, pod: &PodSpec, container: &Container, path: &str) -> Option<(PathBuf, &[u8])> {
        let (folder, key) = path.rsplit_once('/')?;
        let mount = container.volume_mounts.iter().flatten().find(|mount| mount.mount_path == folder)?;
        let volume = pod.volumes.iter().flatten().find(|volume| volume.name == mount.name)?;
        let name = volume.secret.as_ref()?.secret_name.as_deref().filter(|name| is_valid_name(name))?;
        let secret = self.secrets.iter().find(|secret| secret.name() == name)?;
        // Kubernetes allows no key that could leave a folder.
        let content = secret.data.as_ref()?.get(key)?;
        Some((self.dir.join(name).join(key), &content.0))
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::ByteString;
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{Key, full::Resource},
        rules::shoot::components::every_flag,
    };

    fn translated(args: &[&str]) -> Result<Vec<String>, String> {
        let mount = json!({"name": "a", "mountPath": "/srv/kubernetes/a"});
        let pod = json!({
            "containers": [{"name": "x", "command": ["x"], "args": args, "volumeMounts": [mount]}],
            "volumes": [{"name": "a", "secret": {"secretName": "a"}}],
        });
        let deployment = json!({"metadata": {"name": "x"}, "spec": {"template": {"spec": pod}}});
        let with_exec = json!({"users": [{"user": {"exec": {"command": "sh"}}}]}).to_string();
        let data = [
            ("key", "text"),
            ("kubeconfig", &with_exec),
            ("outside", r#"{"a": [{"kubeConfigFile": "/etc/hostname"}]}"#),
            ("inside", r#"{"KubeConfigFile": "/srv/kubernetes/a/kubeconfig"}"#),
            ("path", r#"{"plugins": [{"path": "/etc/hostname"}]}"#),
        ]
        .map(|(key, text)| (key.into(), ByteString(text.into())));
        let secrets = [Secret { data: Some(data.into()), ..Secret::named(&Key::new("", "a")) }];
        let addresses = [("https://etcd:2379".into(), "https://127.0.0.1:1".into())].into();
        let environment =
            Environment { secrets: &secrets, dir: Path::new("/own"), addresses: &addresses, tunnel: None };
        translate(&Deployment::decode(deployment).unwrap(), &environment).map(|(args, _)| args)
    }

    #[test]
    fn paths_and_addresses_are_remapped_and_nothing_else_of_this_machine_is_reached() {
        let args =
            ["--secure-port=443", "--v=2", "--tls-cert-file=/srv/kubernetes/a/key", "--etcd-servers=https://etcd:2379"];
        assert_eq!(
            translated(&args).unwrap(),
            ["--v=2", "--tls-cert-file=/own/a/key", "--etcd-servers=https://127.0.0.1:1"]
        );
        for arg in [
            "--bind-address=0.0.0.0",
            "--audit-log-path=/tmp/x",
            "v",
            "--tls-cert-file=/etc/hostname",
            "--tls-cert-file=/srv/kubernetes/a/../key",
            "--etcd-servers=https://127.0.0.1:2",
            "--kubeconfig=/srv/kubernetes/a/kubeconfig",
            "--authorization-config=/srv/kubernetes/a/outside",
            "--authorization-config=/srv/kubernetes/a/inside",
            "--admission-control-config-file=/srv/kubernetes/a/path",
        ] {
            assert!(translated(&[arg]).is_err(), "{arg}");
        }
    }

    #[test]
    fn every_flag_that_the_controller_can_write_is_known() {
        for arg in every_flag() {
            assert!(!translated(&[&arg]).is_err_and(|error| error.contains("does not run")), "{arg}");
        }
    }
}
