//! All that one attempt builds from, as it was when the attempt began.

use std::net::IpAddr;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Halt, Stepped,
    flows::{Flow, When},
};
use crate::{
    error::{Refusal, Result},
    resources::{
        Object, Whole,
        gardener::{
            OperationType, ROLE_LABEL, Seed, Shoot,
            cloud_profile::CloudProfile,
            installations::Handled,
            maintenance::TASKS_ANNOTATION,
            shoot::{BUILT_FOR_LABEL, UID_ANNOTATION},
        },
        is_valid_name, json,
    },
};

/// On the namespace, once the API server has answered on any seed. Before that, users can have made nothing to clean up.
pub const SERVED_ANNOTATION: &str = "espalier.dev/has-served";
const MAX_NAMESPACE_BYTES: usize = 63;

#[derive(Clone, Debug)]
pub struct Blueprint {
    pub flow: Flow,
    pub operation: OperationType,
    pub began: Timestamp,
    pub shoot: Whole<Shoot>,
    pub seed: Whole<Seed>,
    /// The spec of the CloudProfile, with a project's additions.
    pub profile: Value,
    pub project: String,
    /// The control plane's.
    pub namespace: String,
    pub cluster_identity: String,
    /// The Extensions that are registered in the garden.
    pub registered: Vec<Handled>,
    /// It is to sleep and has nothing left to wind down, so nothing is started.
    pub stays_asleep: bool,
    /// A migration has saved all that the new seed needs.
    pub is_saved: bool,
}

impl Blueprint {
    pub fn name(&self) -> &str {
        &self.shoot.view.metadata.name
    }

    /// It outlives a restore of the garden, which gives the Shoot another UID.
    pub fn uid(&self) -> &str {
        uid_of(&self.shoot.view)
    }

    pub fn seed_name(&self) -> &str {
        &self.seed.view.metadata.name
    }

    /// The Shoot's string at a JSON pointer, or `""`.
    pub fn text(&self, pointer: &str) -> &str {
        json::text(&self.shoot.json, pointer)
    }

    pub fn member(&self, pointer: &str) -> Option<&Value> {
        json::member(&self.shoot.json, pointer)
    }

    pub fn version(&self) -> &str {
        self.text("/spec/kubernetes/version")
    }

    pub fn has_workers(&self) -> bool {
        !self.shoot.view.is_workerless()
    }

    /// Of each etcd, and of the API server.
    pub fn members(&self) -> i64 {
        if self.member("/spec/controlPlane/highAvailability").is_some() { 3 } else { 1 }
    }

    pub fn has_task(&self, task: &str) -> bool {
        json::annotation(&self.shoot.json, TASKS_ANNOTATION).split(',').any(|listed| listed == task)
    }

    pub fn applies(&self, when: When) -> bool {
        match when {
            When::Always => true,
            When::Workers => self.has_workers(),
            When::Restoring => self.flow == Flow::Restore,
            When::Sleeping => self.shoot.view.spec.hibernation.enabled,
            When::Unsaved => !self.is_saved,
        }
    }

    /// The count for a part that has `live` replicas. Only the last steps of a flow stop anything.
    pub fn replicas(&self, live: i64, wanted: i64) -> i64 {
        if self.stays_asleep { live } else { live.max(wanted) }
    }

    /// The name under which the API server is known inside the landscape.
    pub fn internal_host(&self) -> Option<String> {
        let domain = &self.seed.view.spec.dns.internal.as_ref()?.domain;
        let infix = if domain.contains("internal") { "" } else { "internal." };
        Some(format!("api.{}.{}.{infix}{domain}", self.name(), self.project))
    }

    pub fn external_host(&self) -> Option<String> {
        Some(&self.shoot.view.spec.dns.domain).filter(|it| !it.is_empty()).map(|domain| format!("api.{domain}"))
    }

    /// `status.advertisedAddresses`. No name leads to a loopback address from another machine, so none is given.
    pub fn addresses(&self, endpoint: &Endpoint) -> Value {
        let named = [("external", self.external_host()), ("internal", self.internal_host())];
        let mut addresses: Vec<_> = (named.into_iter().filter(|_| !endpoint.is_loopback()))
            .filter_map(|(name, host)| Some((name, Endpoint { host: host?, port: endpoint.port })))
            .collect();
        if addresses.is_empty() {
            addresses.push(("unmanaged", endpoint.clone()));
        }
        addresses.iter().map(|(name, endpoint)| json!({"name": name, "url": endpoint.url()})).collect()
    }

    pub fn namespace_object(&self) -> Value {
        let (shoot, seed) = (&self.shoot.view.spec, &self.seed.view.spec);
        let labels = json!({
            ROLE_LABEL: "shoot",
            BUILT_FOR_LABEL: self.uid(),
            "shoot.gardener.cloud/provider": shoot.provider.r#type,
            "seed.gardener.cloud/provider": seed.provider.r#type,
            "backup.gardener.cloud/provider": seed.backup.as_ref().map_or(&seed.provider.r#type, |it| &it.provider),
            "networking.shoot.gardener.cloud/provider": self.member("/spec/networking/type"),
        });
        let served = (self.flow == Flow::Restore).then_some("true");
        let annotations = json::without_nulls(json!({UID_ANNOTATION: self.uid(), SERVED_ANNOTATION: served}));
        json!({"metadata": {"labels": labels, "annotations": annotations}})
    }

    /// A reconcile has no state to rebuild from, and a new MCM would delete the VMs that it does not know.
    pub fn check_not_lost(&self, namespace: Option<&Value>) -> Stepped {
        if self.operation == OperationType::Reconcile && namespace.is_none_or(json::is_deleting) {
            return Err(Halt::fault(format!(
                "namespace {} has been deleted, and building it anew would lose the cluster's data and machines; \
                 restore it from a backup of the seed, or delete the Shoot",
                self.namespace
            )));
        }
        Ok(())
    }

    /// The `spec` of the Cluster, from which the extensions learn of the Shoot.
    pub fn cluster_spec(&self) -> Value {
        fn embedded<K: Object>(object: Value) -> Value {
            let kind = K::KIND;
            json::merged(
                object,
                &json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"managedFields": null}}),
            )
        }
        let name = self.shoot.view.profile().unwrap_or_default().name;
        json!({
            "shoot": embedded::<Shoot>(self.shoot.json.clone()),
            "seed": embedded::<Seed>(self.seed.json.clone()),
            "cloudProfile": embedded::<CloudProfile>(json!({"metadata": {"name": name}, "spec": self.profile})),
        })
    }
}

pub fn uid_of(shoot: &Shoot) -> &str {
    if shoot.status.uid.is_empty() { &shoot.metadata.uid } else { &shoot.status.uid }
}

/// The control plane's namespace. A Shoot keeps the one that it has.
pub fn namespace_of(shoot: &Shoot, project: &str) -> Stepped<String> {
    let name = shoot.owned_namespace().map_or_else(|| format!("shoot--{project}--{}", shoot.metadata.name), Into::into);
    if name.len() > MAX_NAMESPACE_BYTES || name.contains('.') || !is_valid_name(&name) {
        return Err(Halt::configuration(format!(
            "{name:.100} cannot be a namespace; create the Shoot under a shorter name without dots"
        )));
    }
    Ok(name)
}

/// What is in a namespace that was made for another Shoot, or by someone else, is not ours to change or delete.
pub fn check_namespace(shoot: &Shoot, namespace: Option<&Value>) -> Result<()> {
    match namespace.filter(|namespace| json::label(namespace, BUILT_FOR_LABEL) != uid_of(shoot)) {
        Some(taken) => Err(Refusal::NamespaceTaken.because(format!(
            "namespace {} of the seed was not made for this Shoot; delete it if it is a leftover, or use another name",
            json::key(taken).name
        ))),
        None => Ok(()),
    }
}

/// Where an API server answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    pub const HTTPS: u16 = 443;

    /// `None` until the Service's load balancer has an address.
    pub fn of(service: &Value) -> Option<Self> {
        let ingress = json::items(service, "/status/loadBalancer/ingress").first()?;
        let host = ["/hostname", "/ip"].into_iter().map(|it| json::text(ingress, it)).find(|host| !host.is_empty())?;
        let port = u16::try_from(json::number(ingress, "/ports/0/port")).ok().filter(|port| *port > 0);
        Some(Self { host: host.to_owned(), port: port.unwrap_or(Self::HTTPS) })
    }

    pub fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    fn is_loopback(&self) -> bool {
        self.ip().is_some_and(|ip| ip.is_loopback())
    }

    pub fn url(&self) -> String {
        let host = if self.host.contains(':') { format!("[{}]", self.host) } else { self.host.clone() };
        if self.port == Self::HTTPS { format!("https://{host}") } else { format!("https://{host}:{}", self.port) }
    }
}

#[cfg(test)]
impl Blueprint {
    /// For the creation of a workerless Shoot, with `patch` applied to it.
    pub fn sample(patch: &Value) -> Self {
        let shoot = json!({"metadata": {"name": "a", "uid": "1"}, "spec": {"kubernetes": {"version": "1.34.3"}}});
        let seed = json!({"spec": {"dns": {"internal": {"type": "dns", "domain": "example.org"}}}});
        Self {
            flow: Flow::Reconcile,
            operation: OperationType::Create,
            began: Timestamp::UNIX_EPOCH,
            shoot: Whole::decode(json::merged(shoot, patch)).unwrap(),
            seed: Whole::decode(seed).unwrap(),
            profile: Value::Null,
            project: "dev".into(),
            namespace: "shoot--dev--a".into(),
            cluster_identity: String::new(),
            registered: Vec::new(),
            stays_asleep: false,
            is_saved: false,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_advertised_unless_they_would_lead_to_loopback() {
        let blueprint = Blueprint::sample(&json!({"spec": {"dns": {"domain": "a.example.com"}}}));
        for (ingress, expected) in [
            (json!({"ip": "192.0.2.1"}), &["https://api.a.example.com", "https://api.a.dev.internal.example.org"][..]),
            (json!({"ip": "::1", "ports": [{"port": 6443}]}), &["https://[::1]:6443"]),
        ] {
            let endpoint = Endpoint::of(&json!({"status": {"loadBalancer": {"ingress": [ingress]}}})).unwrap();
            let addresses = blueprint.addresses(&endpoint);
            let urls: Vec<_> = json::items(&addresses, "").iter().map(|it| json::text(it, "/url")).collect();
            assert_eq!(urls, expected);
        }
    }

    #[test]
    fn only_a_creation_or_a_restore_makes_a_namespace() {
        use OperationType::{Create, Reconcile, Restore};
        let deleting = json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}});
        for operation in [Create, Restore, Reconcile] {
            let blueprint = Blueprint { operation, flow: Flow::of(operation), ..Blueprint::sample(&json!({})) };
            let verdicts = [None, Some(&deleting), Some(&json!({}))].map(|it| blueprint.check_not_lost(it).is_ok());
            assert_eq!(verdicts, [operation != Reconcile, operation != Reconcile, true]);
            let served = json::annotation(&blueprint.namespace_object(), SERVED_ANNOTATION) == "true";
            assert_eq!(served, operation == Restore, "one that moves in its sleep still has workloads to clean up");
        }
    }
}
