//! Turns a Deployment into a command line for this machine.
//!
//! Only known programs run, and only with known flags: others could make them run commands, read
//! this user's files or listen beyond loopback.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::Value;

use crate::{
    operations::objects::Listed,
    resources::{is_valid_name, json},
    rules::garden::plant::vet_kubeconfig,
};

/// Their values are passed on as they are, or with an address replaced.
const PLAIN: &str = "allocate-node-cidrs allow-privileged api-audiences authorization-mode cluster-cidr cluster-name \
    controllers default-not-ready-toleration-seconds default-unreachable-toleration-seconds disable-admission-plugins \
    enable-admission-plugins enable-bootstrap-token-auth endpoint-reconciler-type event-ttl feature-gates \
    max-mutating-requests-inflight max-requests-inflight node-cidr-mask-size node-monitor-grace-period profiling \
    requestheader-allowed-names requestheader-extra-headers-prefix requestheader-group-headers \
    requestheader-username-headers runtime-config service-account-issuer service-cluster-ip-range \
    use-service-account-credentials v";
/// Each must name a file of a mounted Secret.
const FILES: &str = "authentication-config client-ca-file cluster-signing-kube-apiserver-client-cert-file \
    cluster-signing-kube-apiserver-client-key-file cluster-signing-kubelet-client-cert-file \
    cluster-signing-kubelet-client-key-file cluster-signing-kubelet-serving-cert-file \
    cluster-signing-kubelet-serving-key-file encryption-provider-config etcd-cafile etcd-certfile etcd-keyfile \
    kubeconfig kubelet-certificate-authority kubelet-client-certificate kubelet-client-key proxy-client-cert-file \
    proxy-client-key-file requestheader-client-ca-file root-ca-file service-account-key-file \
    service-account-private-key-file service-account-signing-key-file tls-cert-file tls-private-key-file";

pub struct Surroundings<'a> {
    /// Of the Deployment's namespace.
    pub secrets: &'a Listed,
    /// Where the mounted files go.
    pub dir: &'a Path,
    /// What each URL inside the seed is on this machine.
    pub addresses: &'a BTreeMap<String, String>,
}

type Files = BTreeMap<PathBuf, Vec<u8>>;

/// The arguments, and the files that they name. The error says what is not allowed.
pub fn translate(deployment: &Value, around: &Surroundings<'_>) -> Result<(Vec<String>, Files), String> {
    let (pod, name) = (deployment.pointer("/spec/template/spec").unwrap_or(&Value::Null), json::key(deployment).name);
    let container = named(json::items(pod, "/containers"), &name).ok_or(format!("it has no container {name}"))?;
    let words = json::items(container, "/command").iter().skip(1).chain(json::items(container, "/args"));
    let (mut args, mut files) = (Vec::new(), BTreeMap::new());
    for word in words.map(|word| json::text(word, "")) {
        let (flag, value) = word.strip_prefix("--").and_then(|it| it.split_once('=')).unwrap_or((word, ""));
        let is_among = |list: &str| word.starts_with("--") && list.split(' ').any(|known| known == flag);
        let value = match flag {
            "secure-port" => continue,
            "etcd-servers" => around.address(value)?.to_owned(),
            "etcd-servers-overrides" => {
                let (resource, url) = value.split_once('#').unwrap_or_default();
                format!("{resource}#{}", around.address(url)?)
            }
            _ if is_among(PLAIN) => value.to_owned(),
            _ if is_among(FILES) => {
                let (path, content) = mounted(pod, container, value, around)
                    .ok_or(format!("--{flag} names no file of a mounted Secret"))?;
                files.insert(path.clone(), if flag == "kubeconfig" { around.kubeconfig(&content)? } else { content });
                path.display().to_string()
            }
            _ => return Err(format!("the sandbox does not run {name} with {flag:.100}")),
        };
        args.push(format!("--{flag}={value}"));
    }
    Ok((args, files))
}

impl Surroundings<'_> {
    fn address(&self, url: &str) -> Result<&str, String> {
        self.addresses.get(url).map(String::as_str).ok_or(format!("{url:.100} is no part of this control plane"))
    }

    fn kubeconfig(&self, text: &[u8]) -> Result<Vec<u8>, String> {
        let mut kubeconfig = vet_kubeconfig(text)?;
        for cluster in kubeconfig.get_mut("clusters").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(server) = cluster.pointer_mut("/cluster/server") {
                *server = self.address(json::text(server, ""))?.into();
            }
        }
        Ok(kubeconfig.to_string().into_bytes())
    }
}

/// Where a file of the container is on this machine, and its content.
fn mounted(pod: &Value, container: &Value, path: &str, around: &Surroundings<'_>) -> Option<(PathBuf, Vec<u8>)> {
    let (folder, key) = path.rsplit_once('/')?;
    let mount = json::items(container, "/volumeMounts").iter().find(|it| json::text(it, "/mountPath") == folder)?;
    let secret = json::text(named(json::items(pod, "/volumes"), json::text(mount, "/name"))?, "/secret/secretName");
    // Kubernetes allows no key that could leave a folder.
    let content = json::secret_value(around.secrets.get(secret).filter(|_| is_valid_name(secret))?, key)?;
    Some((around.dir.join(secret).join(key), content))
}

fn named<'a>(items: &'a [Value], name: &str) -> Option<&'a Value> {
    items.iter().find(|item| json::text(item, "/name") == name)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::rules::shoot::{blueprint::Blueprint, components, flags};

    fn translated(args: &[&str]) -> Result<Vec<String>, String> {
        let flags = flags::Flags { args: args.iter().map(ToString::to_string).collect(), secrets: vec!["a".into()] };
        let deployment = json::merged(components::deployment("x", "", &flags, ""), &json!({"metadata": {"name": "x"}}));
        let with_exec = json!({"users": [{"user": {"exec": {"command": "sh"}}}]}).to_string();
        let secrets =
            [("a".into(), json!({"data": json::secret_data([("key", "text"), ("kubeconfig", &with_exec)])}))].into();
        let addresses = [("https://etcd:2379".into(), "https://127.0.0.1:1".into())].into();
        translate(&deployment, &Surroundings { secrets: &secrets, dir: Path::new("/own"), addresses: &addresses })
            .map(|it| it.0)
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
        ] {
            assert!(translated(&[arg]).is_err(), "{arg}");
        }
    }

    #[test]
    fn every_flag_that_the_controller_can_write_is_known() {
        let mut settings = json!({});
        for (place, _) in
            flags::OF_API_SERVER.iter().chain(&flags::OF_CONTROLLER_MANAGER).chain(&[("nodeCIDRMaskSize", "")])
        {
            settings = json::merged(settings, &place.rsplit('/').fold(json!(1), |value, name| json!({name: value})));
        }
        let kubernetes = json!({"kubeAPIServer": settings, "kubeControllerManager": settings});
        let blueprint = Blueprint::sample(&json!({"spec": {"kubernetes": kubernetes, "provider": {"workers": [{}]}}}));
        for arg in [flags::api_server(&blueprint).args, flags::controller_manager(&blueprint).args].concat() {
            assert!(!translated(&[&arg]).is_err_and(|error| error.contains("does not run")), "{arg}");
        }
    }
}
