//! All that one attempt builds from, as it was when the attempt began.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::Value;

use super::{
    endpoint::Endpoint,
    flows::{Flow, When},
    live_shoot::LiveShoot,
};
use crate::resources::{
    Parsed,
    full::{
        Typed,
        gardener::{Seed, shoot::ShootSpec, shoot_status::AdvertisedAddress},
    },
    gardener::{
        OperationType, Shoot,
        installations::Handled,
        maintenance::{TASKS_ANNOTATION, Task},
    },
};
use crate::rules::fencing::{Epoch, Timing, owner_record};
use crate::rules::manifests::{
    network::{self, Destination, Source},
    priority::Priority,
};
use crate::rules::rotation::{Subject, phases};

/// How a Pod is placed among the others on a seed.
#[derive(Clone, Debug, Default)]
pub struct Hosting {
    pub priority_class: Option<String>,
    /// The labels that let it through the network policies.
    pub labels: BTreeMap<String, String>,
}

/// The inputs of an attempt. They stay fixed, so that its steps agree with each other.
#[derive(Clone, Debug)]
pub struct Blueprint {
    pub flow: Flow,
    pub operation: OperationType,
    pub began: Timestamp,
    pub shoot: LiveShoot,
    pub seed: Parsed<Seed>,
    /// The spec of the CloudProfile, with a project's additions. It is `null` if the profile does not exist.
    pub profile: Value,
    pub project: String,
    /// The control plane's namespace on the seed.
    pub namespace: String,
    pub cluster_identity: String,
    /// The Extensions that are registered in the garden.
    pub registered: Vec<Handled>,
    /// The namespaces whose credentials the operator lets every binding use.
    pub shared_namespaces: Vec<String>,
    /// The Shoot is to sleep and has nothing left to wind down, so nothing is started.
    pub stays_asleep: bool,
    /// Controller `seed` has prepared the seed. Only then is there a resource manager, a priority or a network policy.
    pub is_seed_prepared: bool,
    /// A migration has saved all that the new seed needs.
    pub is_saved: bool,
    /// That of the control plane which this attempt works on.
    pub epoch: Epoch,
    /// In a recovery, the longest that an earlier control plane's permit may last.
    pub recovery: Option<Timing>,
    /// That of this seed's own permits.
    pub timing: Timing,
}

impl Blueprint {
    /// The Shoot's name.
    pub fn name(&self) -> &str {
        &self.shoot.view.metadata.name
    }

    /// The UID that the control plane is built for. See [`uid_of`].
    pub fn uid(&self) -> &str {
        uid_of(&self.shoot.view)
    }

    /// The name of the seed that this attempt works on.
    pub fn seed_name(&self) -> &str {
        self.seed.typed.name()
    }

    /// The name of the Shoot's BackupEntry, in the garden and on the seed.
    pub fn backup_entry(&self) -> String {
        entry_name(&self.namespace, &self.shoot.view)
    }

    /// What the Shoot's user asks for.
    pub fn spec(&self) -> &ShootSpec {
        &self.shoot.full.spec
    }

    /// Whether the Shoot has worker pools.
    pub fn has_workers(&self) -> bool {
        !self.shoot.full.is_workerless()
    }

    /// Whether machines can join the Shoot. They need the resource manager, which only a prepared seed gives it.
    pub fn admits_nodes(&self) -> bool {
        self.has_workers() && self.is_seed_prepared
    }

    /// How many replicas each etcd and the API server have.
    pub fn members(&self) -> i32 {
        if self.spec().control_plane.high_availability.is_some() { 3 } else { 1 }
    }

    /// Whether the control plane is to survive the loss of one of the seed's zones, and not only of a node.
    pub fn tolerates_a_lost_zone(&self) -> bool {
        self.shoot.view.spec.control_plane.high_availability.failure_tolerance.r#type == "zone"
    }

    /// What the seed's scheduler and network policies are told about a Pod. A seed that is not prepared is told nothing.
    pub fn hosting(&self, priority: Priority, destinations: &[Destination]) -> Hosting {
        if !self.is_seed_prepared {
            return Hosting::default();
        }
        Hosting { priority_class: Some(priority.name()), labels: network::labels(destinations) }
    }

    /// The annotations of a Service that admits these sources, if the seed has network policies.
    pub fn admitting(&self, sources: &[Source]) -> Option<BTreeMap<String, String>> {
        self.is_seed_prepared.then(|| network::annotations(sources))
    }

    /// Whether the Shoot's annotation lists this task.
    pub fn has_task(&self, task: Task) -> bool {
        let listed = self.shoot.full.annotation(TASKS_ANNOTATION).unwrap_or_default();
        listed.split(',').any(|name| name == <&str>::from(task))
    }

    /// Whether a step with this condition is part of the attempt.
    pub fn applies(&self, when: When) -> bool {
        match when {
            When::Always => true,
            When::Workers => self.has_workers(),
            When::Prepared => self.is_seed_prepared,
            When::Nodes => self.admits_nodes(),
            When::Restoring => self.flow == Flow::Restore,
            When::Recovering => self.recovery.is_some(),
            When::Rotating => Subject::IN_TWO_STEPS.into_iter().any(|it| phases::is_under_way(&self.shoot.full, it)),
            When::Sleeping => self.shoot.full.wants_hibernation(),
            When::Unsaved => !self.is_saved,
        }
    }

    /// The name under which the API server is known inside the landscape, if the Seed has a domain for that.
    pub fn internal_host(&self) -> Option<String> {
        self.internal_name("api")
    }

    /// The name whose address stands for the Shoot's epoch. Without backups there is no recovery, and so no such name.
    pub fn owner_host(&self) -> Option<String> {
        self.internal_name(&owner_record::first_label(self.uid())).filter(|_| self.seed.typed.spec.backup.is_some())
    }

    fn internal_name(&self, first_label: &str) -> Option<String> {
        let domain = &self.seed.typed.spec.dns.internal.as_ref()?.domain;
        let infix = if domain.contains("internal") { "" } else { "internal." };
        Some(format!("{first_label}.{}.{}.{infix}{domain}", self.name(), self.project))
    }

    /// The name under which the API server is known to its users, if the Shoot has a domain.
    pub fn external_host(&self) -> Option<String> {
        let domain = &self.spec().dns.domain;
        (!domain.is_empty()).then(|| format!("api.{domain}"))
    }

    /// Where nodes find the API server behind this load balancer. A name stays the same when the Shoot moves.
    pub fn endpoint_for_nodes(&self, load_balancer: Endpoint) -> Endpoint {
        match self.internal_host() {
            Some(host) if !load_balancer.is_loopback() => Endpoint { host, ..load_balancer },
            _ => load_balancer,
        }
    }

    /// The addresses for the Shoot's status. No name leads to a loopback address from another machine.
    pub fn addresses(&self, endpoint: &Endpoint) -> Vec<AdvertisedAddress> {
        let address = |name: &str, endpoint: &Endpoint| AdvertisedAddress { name: name.into(), url: endpoint.url() };
        let hosts = [("external", self.external_host()), ("internal", self.internal_host())];
        let named: Vec<_> = hosts
            .into_iter()
            .filter_map(|(name, host)| Some(address(name, &Endpoint { host: host?, port: endpoint.port })))
            .collect();
        if named.is_empty() || endpoint.is_loopback() { vec![address("unmanaged", endpoint)] } else { named }
    }
}

/// The name of a Shoot's BackupEntry, which is its folder in the bucket too.
pub fn entry_name(namespace: &str, shoot: &Shoot) -> String {
    format!("{namespace}--{}", uid_of(shoot))
}

/// The UID under which a Shoot was first built. It outlives a restore of the garden, which gives the Shoot another.
pub fn uid_of(shoot: &Shoot) -> &str {
    if shoot.status.uid.is_empty() { &shoot.metadata.uid } else { &shoot.status.uid }
}

#[cfg(test)]
impl Blueprint {
    /// For the creation of a workerless Shoot, with `patch` applied to it.
    pub fn sample(patch: &Value) -> Self {
        use serde_json::json;

        use crate::resources::{FromJson, View, full::Resource, json::merged};

        let shoot = json!({"metadata": {"name": "a", "uid": "1"}, "spec": {"kubernetes": {"version": "1.34.3"}}});
        let seed = json!({"spec": {"dns": {"internal": {"type": "dns", "domain": "example.org"}}}});
        Self {
            flow: Flow::Reconcile,
            operation: OperationType::Create,
            began: Timestamp::UNIX_EPOCH,
            shoot: LiveShoot::from_json(&Shoot::KIND, merged(shoot, patch)).unwrap(),
            seed: Parsed::from_json(&Seed::KIND, seed).unwrap(),
            profile: Value::Null,
            project: "dev".into(),
            namespace: "shoot--dev--a".into(),
            cluster_identity: String::new(),
            registered: Vec::new(),
            shared_namespaces: Vec::new(),
            stays_asleep: false,
            is_seed_prepared: false,
            is_saved: false,
            epoch: Epoch::default(),
            recovery: None,
            timing: Timing::of(&crate::rules::policy::ShootPolicy::default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_are_advertised_unless_they_would_lead_to_loopback() {
        let blueprint = Blueprint::sample(&json!({"spec": {"dns": {"domain": "a.example.com"}}}));
        for (ingress, expected) in [
            (json!({"ip": "192.0.2.1"}), &["https://api.a.example.com", "https://api.a.dev.internal.example.org"][..]),
            (json!({"ip": "::1", "ports": [{"port": 6443}]}), &["https://[::1]:6443"]),
        ] {
            let service = serde_json::from_value(json!({"status": {"loadBalancer": {"ingress": [ingress]}}})).unwrap();
            let addresses = blueprint.addresses(&Endpoint::from_service(&service).unwrap());
            assert_eq!(addresses.iter().map(|it| &it.url).collect::<Vec<_>>(), expected);
        }
    }
}
