//! The network policies of a seed's namespaces that do not follow from a Service.
//!
//! A Pod that any policy selects can reach only what some policy allows, so half a set is worse than none.

use std::{net::IpAddr, sync::Arc};

use ipnet::IpNet;
use k8s_openapi::{
    api::{
        core::v1::Namespace,
        discovery::v1::EndpointSlice,
        networking::v1::{
            IPBlock, NetworkPolicy, NetworkPolicyEgressRule, NetworkPolicyIngressRule, NetworkPolicyPeer,
            NetworkPolicyPort, NetworkPolicySpec,
        },
    },
    apimachinery::pkg::{
        apis::meta::v1::{LabelSelector, LabelSelectorRequirement},
        util::intstr::IntOrString,
    },
};

use super::{
    druid,
    marks::{EXTENSION_LABEL, ISOLATED_LABEL, POLICIES_LABEL},
    networks::Networks,
};
use crate::{
    error::Result,
    resources::{
        Meta,
        full::{AnyObject, Resource, Typed, gardener::Seed},
        gardener::{GARDEN_NAMESPACE, ROLE_LABEL, shoot::BUILT_FOR_LABEL},
        kubernetes::{DEFAULT_NAMESPACE, SYSTEM_NAMESPACE},
    },
    rules::{
        apply::{Component, Desired, LiveObjects, string_map},
        manifests::{
            network::{self, Destination},
            operator::named,
            rbac::strings,
        },
        shoot::components::ETCD_SIDECAR_PORT,
        shoot::plan::{Intent, Observed, Place, Progress, Selection, Site},
    },
};

const TO_API_SERVER: &str = "allow-to-runtime-apiserver";

/// What runs in a namespace, which decides what becomes of the traffic that no label asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenant {
    /// Such traffic is denied.
    ControlPlane,
    /// It is older than the seed's preparation. All traffic is allowed until its Pods have got their labels.
    OlderControlPlane,
    /// Such traffic is denied.
    Extension,
    /// Programs that we know nothing of may run beside them, so only Pods with labels are restricted.
    SeedPrograms,
}

impl Tenant {
    /// `None` for a namespace that gets no policies from us, such as that of a Shoot which a gardenlet has built.
    pub fn of(namespace: &Meta) -> Option<Self> {
        let label = |name| namespace.labels.get(name);
        if namespace.is_deleting() {
            None
        } else if label(BUILT_FOR_LABEL).is_some() {
            Some(if label(ISOLATED_LABEL) == Some("true") { Self::ControlPlane } else { Self::OlderControlPlane })
        } else if label(EXTENSION_LABEL.0) == Some(EXTENSION_LABEL.1) {
            Some(Self::Extension)
        } else {
            (namespace.name == GARDEN_NAMESPACE).then_some(Self::SeedPrograms)
        }
    }
}

/// Writes the policies of one namespace, and then says on the namespace that they are there.
pub fn plan(observed: &Observed, seed_name: &str, namespace: &str, tenant: Tenant) -> Progress {
    let place = Place::new(observed, Site::Seed, namespace);
    let seed: Seed = Place::new(observed, Site::Garden, "").require(seed_name)?;
    let networks = Networks::of(&seed.spec.networks).map_err(|error| error.in_object(&format!("Seed {seed_name}")))?;
    let of_api_server = Selection::Labelled("kubernetes.io/service-name=kubernetes".into());
    let api_servers = place.within(DEFAULT_NAMESPACE).list(&EndpointSlice::KIND, of_api_server)?;
    place.apply(Arc::new(Policies { tenant, networks, api_servers }))?;
    if tenant == Tenant::SeedPrograms {
        return Ok(());
    }
    let mark = |namespace: &mut AnyObject| namespace.set_label(POLICIES_LABEL, "true");
    place.edit_of(&Namespace::KIND, namespace, Intent::Write, &mark).map(drop)
}

struct Policies {
    tenant: Tenant,
    networks: Networks,
    /// The endpoints of the seed's own API server.
    api_servers: Vec<EndpointSlice>,
}

impl Component for Policies {
    fn name(&self) -> &'static str {
        "network-policies"
    }

    /// What allows comes first, so that no Pod is cut off in between.
    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let mut policies = vec![match self.tenant {
            Tenant::ControlPlane => allow_from_druid(),
            Tenant::OlderControlPlane => allow_all(),
            Tenant::Extension | Tenant::SeedPrograms => allow_to_older_control_planes(),
        }];
        policies.extend([
            allow("allow-to-dns", Destination::Dns, to_dns()),
            allow(TO_API_SERVER, Destination::SeedApiServer, self.to_api_server(live)?),
            allow("allow-to-public-networks", Destination::PublicNetworks, to_blocks(self.networks.public())),
            allow("allow-to-private-networks", Destination::PrivateNetworks, to_blocks(self.networks.private())),
            allow("allow-to-blocked-cidrs", Destination::BlockedNetworks, to_blocks(self.networks.blocked())),
        ]);
        if matches!(self.tenant, Tenant::ControlPlane | Tenant::Extension) {
            policies.push(for_all_pods("deny-all", None, None));
        }
        Ok(policies.iter().map(Desired::new).collect())
    }
}

impl Policies {
    /// An API server that restarts takes its address off the list for a moment, and then the last known ones stay.
    fn to_api_server(&self, live: &LiveObjects) -> Result<Vec<NetworkPolicyEgressRule>> {
        let rules: Vec<_> = self.api_servers.iter().flat_map(to_endpoints).collect();
        if !rules.is_empty() {
            return Ok(rules);
        }
        let known = live.get::<NetworkPolicy>(TO_API_SERVER)?.and_then(|policy| policy.spec?.egress);
        Ok(known.unwrap_or_default())
    }
}

fn to_endpoints(slice: &EndpointSlice) -> Vec<NetworkPolicyEgressRule> {
    let addresses = slice.endpoints.iter().flat_map(|endpoint| &endpoint.addresses);
    let hosts = addresses.filter_map(|address| address.parse::<IpAddr>().ok()).map(IpNet::from);
    let mut rules = to_blocks(hosts.map(|host| IPBlock { cidr: host.to_string(), except: None }).collect());
    let ports: Vec<_> = slice.ports.iter().flatten().filter_map(|it| it.port).map(|it| port("TCP", it)).collect();
    for rule in &mut rules {
        rule.ports = Some(ports.clone());
    }
    rules
}

/// A rule without peers would allow everything, so no blocks give no rule.
fn to_blocks(blocks: Vec<IPBlock>) -> Vec<NetworkPolicyEgressRule> {
    let peer = |block| NetworkPolicyPeer { ip_block: Some(block), ..NetworkPolicyPeer::default() };
    let peers: Vec<_> = blocks.into_iter().map(peer).collect();
    Vec::from_iter((!peers.is_empty()).then_some(NetworkPolicyEgressRule { to: Some(peers), ports: None }))
}

/// A cluster's DNS is in `kube-system`, on the node, or at the cloud, so port 53 is open at any address.
///
/// On a seed that is itself a Shoot of Gardener's, CoreDNS listens on 8053.
fn to_dns() -> Vec<NetworkPolicyEgressRule> {
    let both = |number| Some(vec![port("UDP", number), port("TCP", number)]);
    let match_labels = Some(string_map(&[("kubernetes.io/metadata.name", SYSTEM_NAMESPACE)]));
    let namespace_selector = Some(LabelSelector { match_labels, match_expressions: None });
    let system = NetworkPolicyPeer { namespace_selector, ..NetworkPolicyPeer::default() };
    vec![
        NetworkPolicyEgressRule { to: None, ports: both(53) },
        NetworkPolicyEgressRule { to: Some(vec![system]), ports: both(8053) },
    ]
}

fn port(protocol: &str, number: i32) -> NetworkPolicyPort {
    NetworkPolicyPort { protocol: Some(protocol.into()), port: Some(IntOrString::Int(number)), end_port: None }
}

fn allow(name: &str, destination: Destination, rules: Vec<NetworkPolicyEgressRule>) -> NetworkPolicy {
    let pods = LabelSelector { match_labels: Some(network::labels(&[destination])), match_expressions: None };
    let spec = NetworkPolicySpec {
        pod_selector: Some(pods),
        policy_types: Some(strings(&["Egress"])),
        egress: (!rules.is_empty()).then_some(rules),
        ingress: None,
    };
    NetworkPolicy { metadata: named(name), spec: Some(spec) }
}

/// The paths into a control plane follow from its Services' annotations, which it gets only in its next reconcile.
///
/// Every program that works on control planes also talks to the seed's API server, so that label selects them.
fn allow_to_older_control_planes() -> NetworkPolicy {
    let requirement = |label: &str, operator: &str| LabelSelectorRequirement {
        key: label.into(),
        operator: operator.into(),
        values: None,
    };
    let older = vec![requirement(BUILT_FOR_LABEL, "Exists"), requirement(ISOLATED_LABEL, "DoesNotExist")];
    let namespace_selector = Some(LabelSelector { match_expressions: Some(older), match_labels: None });
    let to = Some(vec![NetworkPolicyPeer { namespace_selector, ..NetworkPolicyPeer::default() }]);
    allow(
        "allow-to-older-control-planes",
        Destination::SeedApiServer,
        vec![NetworkPolicyEgressRule { to, ports: None }],
    )
}

/// etcd-druid asks the sidecars for snapshots. One that someone else has installed can be in any namespace.
fn allow_from_druid() -> NetworkPolicy {
    let labelled = |label, value| {
        Some(LabelSelector { match_labels: Some(string_map(&[(label, value)])), match_expressions: None })
    };
    let druid = NetworkPolicyPeer {
        namespace_selector: Some(LabelSelector::default()),
        pod_selector: labelled(ROLE_LABEL, druid::NAME),
        ip_block: None,
    };
    let rule =
        NetworkPolicyIngressRule { from: Some(vec![druid]), ports: Some(vec![port("TCP", ETCD_SIDECAR_PORT.into())]) };
    let spec = NetworkPolicySpec {
        pod_selector: labelled("app.kubernetes.io/managed-by", druid::NAME),
        policy_types: Some(strings(&["Ingress"])),
        ingress: Some(vec![rule]),
        egress: None,
    };
    NetworkPolicy { metadata: named("allow-from-etcd-druid"), spec: Some(spec) }
}

fn allow_all() -> NetworkPolicy {
    let (ingress, egress) = (NetworkPolicyIngressRule::default(), NetworkPolicyEgressRule::default());
    for_all_pods("allow-all-until-reconciled", Some(vec![ingress]), Some(vec![egress]))
}

fn for_all_pods(
    name: &str,
    ingress: Option<Vec<NetworkPolicyIngressRule>>,
    egress: Option<Vec<NetworkPolicyEgressRule>>,
) -> NetworkPolicy {
    let policy_types = Some(strings(&["Ingress", "Egress"]));
    let spec = NetworkPolicySpec { pod_selector: Some(LabelSelector::default()), policy_types, ingress, egress };
    NetworkPolicy { metadata: named(name), spec: Some(spec) }
}
