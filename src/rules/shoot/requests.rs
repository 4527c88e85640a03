//! The extension resources that a Shoot needs.

use std::net::IpAddr;

use serde_json::{Value, json};

use super::{
    blueprint::{Blueprint, Endpoint},
    extension::Request,
    flags,
};
use crate::resources::{
    Key, Object,
    extensions::{
        ContainerRuntime, ControlPlane, DNSRecord, Extension, Infrastructure, Network, OperatingSystemConfig, Worker,
    },
    gardener::maintenance::TASKS_ANNOTATION,
    hash::sha256,
    json,
};

pub const CLOUD_CREDENTIALS: &str = "cloudprovider";
pub const BEFORE_API_SERVER: &str = "BeforeKubeAPIServer";
pub const AFTER_API_SERVER: &str = "AfterKubeAPIServer";
pub const AFTER_WORKER: &str = "AfterWorker";
/// What `shoot.gardener.cloud/tasks` can ask for.
pub const TASKS: [&str; 4] =
    ["deployInfrastructure", "deployDNSRecordInternal", "deployDNSRecordExternal", "deployDNSRecordIngress"];
const DNS_TTL_SECONDS: u32 = 120;

/// A task that was added during the attempt stays.
pub fn without_done_tasks(shoot: &Value, blueprint: &Blueprint) -> Option<Value> {
    let listed = json::annotation(shoot, TASKS_ANNOTATION);
    let left: Vec<&str> =
        listed.split(',').filter(|task| !(TASKS.contains(task) && blueprint.has_task(task))).collect();
    let left = Some(left.join(",")).filter(|left| left != listed)?;
    Some(json!({"metadata": {"annotations": {TASKS_ANNOTATION: Some(left).filter(|left| !left.is_empty())}}}))
}

pub fn infrastructure(blueprint: &Blueprint) -> Request {
    let spec = json!({"providerConfig": blueprint.member("/spec/provider/infrastructureConfig")});
    Request::new(Infrastructure::KIND, blueprint.name(), for_provider(blueprint, &spec))
        .costly_if(!blueprint.has_task("deployInfrastructure"))
}

pub fn control_plane(blueprint: &Blueprint, infrastructure: &Value) -> Request {
    let spec = json!({
        "providerConfig": blueprint.member("/spec/provider/controlPlaneConfig"),
        "infrastructureProviderStatus": infrastructure.pointer("/status/providerStatus"),
    });
    Request::new(ControlPlane::KIND, blueprint.name(), for_provider(blueprint, &spec))
}

pub fn network(blueprint: &Blueprint) -> Request {
    let member = |name: &str| blueprint.member(&format!("/spec/networking/{name}"));
    let spec = json!({
        "type": member("type"), "providerConfig": member("providerConfig"), "ipFamilies": member("ipFamilies"),
        "podCIDR": flags::pod_range(blueprint), "serviceCIDR": flags::service_range(blueprint),
    });
    Request::new(Network::KIND, blueprint.name(), spec)
}

/// The Extensions that the Shoot lists or gets by default, each with when it is reconciled.
pub fn extensions(blueprint: &Blueprint) -> Vec<(&str, Request)> {
    let (listed, shoot) = (json::items(&blueprint.shoot.json, "/spec/extensions"), &blueprint.shoot.view);
    let automatic = (blueprint.registered.iter().filter(|it| it.is_automatic_for(shoot)))
        .filter(|it| !shoot.spec.extensions.iter().any(|listed| listed.r#type == it.r#type))
        .map(|it| (it.r#type.as_str(), None));
    let enabled = listed.iter().filter(|it| !json::is_true(it, "/disabled"));
    let request = |(r#type, config): (&str, Option<&Value>)| {
        let registered = blueprint.registered.iter().find(|it| it.r#type == r#type);
        let stage = registered.map(|it| it.lifecycle.reconcile.as_str());
        let stage = stage.filter(|stage| [BEFORE_API_SERVER, AFTER_WORKER].contains(stage)).unwrap_or(AFTER_API_SERVER);
        (stage, Request::new(Extension::KIND, r#type, json!({"type": r#type, "providerConfig": config})))
    };
    enabled.map(|it| (json::text(it, "/type"), it.get("providerConfig"))).chain(automatic).map(request).collect()
}

/// Whether an Extension outlives the API server when the Shoot is deleted.
pub fn is_deleted_late(blueprint: &Blueprint, r#type: &str) -> bool {
    blueprint.registered.iter().any(|it| it.r#type == r#type && it.lifecycle.delete == AFTER_API_SERVER)
}

pub fn container_runtimes(blueprint: &Blueprint) -> Vec<Request> {
    let of_pool = |pool: &Value| {
        let name = json::text(pool, "/name");
        let request = |runtime: &Value| {
            let spec = json!({
                "type": runtime.get("type"), "providerConfig": runtime.get("providerConfig"),
                "binaryPath": "/var/bin/containerruntimes",
                "workerPool": {"name": name, "selector": {"matchLabels": {POOL_LABEL: name}}},
            });
            Request::new(ContainerRuntime::KIND, format!("{}-{name}", json::text(runtime, "/type")), spec)
        };
        json::items(pool, "/cri/containerRuntimes").iter().map(request).collect::<Vec<_>>()
    };
    pools(blueprint).iter().flat_map(of_pool).collect()
}

pub const POOL_LABEL: &str = "worker.gardener.cloud/pool";
pub const VERSION_LABEL: &str = "worker.gardener.cloud/kubernetes-version";

pub fn pools(blueprint: &Blueprint) -> &[Value] {
    json::items(&blueprint.shoot.json, "/spec/provider/workers")
}

/// The one that a new machine boots from, and the one that it is then kept at.
pub fn operating_systems(blueprint: &Blueprint, pool: &Value) -> [Request; 2] {
    [("init", "provision"), ("original", "reconcile")].map(|(suffix, purpose)| {
        let spec = json!({
            "type": pool.pointer("/machine/image/name"), "providerConfig": pool.pointer("/machine/image/providerConfig"),
            "purpose": purpose, "criConfig": {"name": pool.pointer("/cri/name").unwrap_or(&json!("containerd"))},
        });
        Request::new(OperatingSystemConfig::KIND, format!("{}-{suffix}", node_agent_secret(blueprint, pool)), spec)
    })
}

/// `user_data` names each pool's Secret, in the order of the pools.
pub fn worker(blueprint: &Blueprint, infrastructure: &Value, user_data: &[String]) -> Request {
    let pools = pools(blueprint).iter().zip(user_data).map(|(pool, secret)| worker_pool(blueprint, pool, secret));
    let spec = json!({
        "infrastructureProviderStatus": infrastructure.pointer("/status/providerStatus"),
        "pools": pools.collect::<Value>(),
    });
    Request::new(Worker::KIND, blueprint.name(), for_provider(blueprint, &spec))
}

fn worker_pool(blueprint: &Blueprint, pool: &Value, user_data: &str) -> Value {
    const AS_THEY_ARE: [&str; 12] = [
        "name",
        "minimum",
        "maximum",
        "maxSurge",
        "maxUnavailable",
        "zones",
        "labels",
        "annotations",
        "taints",
        "providerConfig",
        "machineControllerManager",
        "updateStrategy",
    ];
    let volume = |it: &Value| json!({"name": it.get("name"), "type": it.get("type"), "size": it.get("size"), "encrypted": it.get("encrypted")});
    let machine = |name: &str| pool.pointer(&format!("/machine/{name}"));
    let mut offered = json::items(&blueprint.profile, "/machineTypes").iter();
    let capacity = (offered.find(|it| it.get("name") == machine("type")))
        .map(|it| json!({"capacity": {"cpu": it.get("cpu"), "gpu": it.get("gpu"), "memory": it.get("memory")}}));
    let data_volumes: Vec<Value> = json::items(pool, "/dataVolumes").iter().map(volume).collect();
    let derived = json!({
        "machineType": machine("type"), "architecture": machine("architecture"),
        "machineImage": {"name": machine("image/name"), "version": machine("image/version")},
        "labels": {POOL_LABEL: pool.get("name"), VERSION_LABEL: kubelet_version(blueprint, pool), "node.kubernetes.io/role": "node"},
        "kubernetesVersion": kubelet_version(blueprint, pool), "priority": pool.get("priority"),
        "volume": json::member(pool, "/volume").map(volume), "dataVolumes": Some(data_volumes).filter(|it| !it.is_empty()),
        "nodeTemplate": capacity, "nodeAgentSecretName": node_agent_secret(blueprint, pool),
        "userDataSecretRef": {"name": user_data, "key": "cloud_config"},
    });
    let given: Value = AS_THEY_ARE.into_iter().map(|name| (name, pool.get(name).cloned())).collect();
    json::merged(json::merged(json!({"maxSurge": 1, "maxUnavailable": 0}), &json::without_nulls(given)), &derived)
}

fn kubelet_version<'a>(blueprint: &'a Blueprint, pool: &'a Value) -> &'a str {
    Some(json::text(pool, "/kubernetes/version")).filter(|own| !own.is_empty()).unwrap_or(blueprint.version())
}

/// Its hash is of all that needs new nodes. **A change to how it is made replaces every node.**
fn node_agent_secret(blueprint: &Blueprint, pool: &Value) -> String {
    let minor: Vec<&str> = kubelet_version(blueprint, pool).split('.').take(2).collect();
    let parts =
        ["/machine/type", "/machine/image/name", "/machine/image/version", "/volume/type", "/volume/size", "/cri/name"];
    let inputs = [minor, parts.map(|part| json::text(pool, part)).into()].concat();
    format!("gardener-node-agent-{}-{:.16}", json::text(pool, "/name"), sha256(&inputs.join("\n")))
}

fn for_provider(blueprint: &Blueprint, spec: &Value) -> Value {
    let common = json!({
        "type": blueprint.member("/spec/provider/type"), "region": blueprint.member("/spec/region"),
        "secretRef": Key::new(&blueprint.namespace, CLOUD_CREDENTIALS),
    });
    json::merged(common, spec)
}

/// A name of the API server, and who keeps it.
#[derive(Debug)]
pub struct DnsName {
    /// Of the DNSRecord, and after a prefix of its Secret.
    pub name: String,
    /// The Secret in the garden.
    pub credentials: Key,
    spec: Value,
    task: &'static str,
}

impl DnsName {
    pub fn secret(&self) -> String {
        format!("dnsrecord-{}", self.name)
    }

    pub fn request(&self, blueprint: &Blueprint, endpoint: &Endpoint) -> Request {
        let record_type = match endpoint.ip() {
            Some(IpAddr::V4(_)) => "A",
            Some(IpAddr::V6(_)) => "AAAA",
            None => "CNAME",
        };
        let record = json!({
            "recordType": record_type, "values": [endpoint.host], "ttl": DNS_TTL_SECONDS,
            "secretRef": Key::new(&blueprint.namespace, self.secret()),
        });
        Request::new(DNSRecord::KIND, &self.name, json::merged(record, &self.spec))
            .costly_if(!blueprint.has_task(self.task))
    }
}

/// A domain without a provider is its owner's to point at the API server.
pub fn dns_names(blueprint: &Blueprint) -> Vec<DnsName> {
    let name = |suffix: &str, task, host: String, provider: &Value, credentials| DnsName {
        name: format!("{}-{suffix}", blueprint.name()),
        spec: json!({"type": provider.get("type"), "zone": provider.get("zone"), "name": host}),
        credentials,
        task,
    };
    let of_seed = |domain: &Value| {
        Key::new(json::text(domain, "/credentialsRef/namespace"), json::text(domain, "/credentialsRef/name"))
    };
    let internal = blueprint.internal_host().zip(json::member(&blueprint.seed.json, "/spec/dns/internal"));
    let internal = internal.map(|(host, it)| name("internal", "deployDNSRecordInternal", host, it, of_seed(it)));

    let external = blueprint.external_host().and_then(|host| {
        let mut providers = json::items(&blueprint.shoot.json, "/spec/dns/providers").iter();
        let mut defaults = json::items(&blueprint.seed.json, "/spec/dns/defaults").iter();
        // With the seed's credentials, only the Shoot's own name is written: any other could be another Shoot's.
        let own = |it: &&Value| {
            host == format!("api.{}.{}.{}", blueprint.name(), blueprint.project, json::text(it, "/domain"))
        };
        let (provider, credentials) = if let Some(default) = defaults.find(own) {
            (default, of_seed(default))
        } else {
            let primary = providers.find(|it| json::is_true(it, "/primary"))?;
            let secret = json::member(primary, "/credentialsRef/name").or(primary.get("secretName"))?.as_str()?;
            (primary, Key::new(&blueprint.shoot.view.metadata.namespace, secret))
        };
        Some(name("external", "deployDNSRecordExternal", host, provider, credentials))
    });
    internal.into_iter().chain(external).filter(|it| json::text(&it.spec, "/type") != "unmanaged").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_needs_new_nodes_changes_the_hash() {
        let secret = |version: &str, patch: Value| {
            let pool =
                json!({"name": "a", "minimum": 1, "machine": {"type": "m", "image": {"name": "os", "version": "1"}}});
            let blueprint = Blueprint::sample(&json!({"spec": {"kubernetes": {"version": version}}}));
            node_agent_secret(&blueprint, &json::merged(pool, &patch))
        };
        let released = "gardener-node-agent-a-fab159e32eb3a39f";
        assert_eq!(secret("1.34.3", json!({})), released);
        assert_eq!(secret("1.34.4", json!({"minimum": 2, "labels": {"a": "b"}})), released);
        assert_eq!(secret("1.35.0", json!({"kubernetes": {"version": "1.34.1"}})), released);
        assert_ne!(secret("1.35.0", json!({})), released);
        assert_ne!(secret("1.34.3", json!({"machine": {"image": {"version": "2"}}})), released);
    }
}
