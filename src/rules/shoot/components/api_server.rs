//! kube-apiserver, and the Service that leads to it.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::core::v1::{Service, ServicePort, ServiceSpec},
    apimachinery::pkg::util::intstr::IntOrString,
};

use super::{
    api_server_files::{self, AUTHENTICATION, ENCRYPTION},
    deployment::pod_selector,
    konnectivity,
    lifecycle::{ControlPlaneComponent, Tier},
    names::{API_SERVER, API_SERVER_CONFIG, ETCD_CLIENT, ETCD_CLIENT_PORT},
    program::{self, FlagList, Program},
    spread::Spread,
};
use crate::{
    error::Result,
    resources::full::{ObjectMeta, Typed},
    rules::{
        apply::{Component, Desired, Health, LiveObjects},
        manifests::{
            network::{Destination, Source},
            priority::Priority,
        },
        resource_manager::TOKEN_AUDIENCE,
        shoot::{
            blueprint::Blueprint,
            certificates::{Certificate, service_names},
            endpoint::Endpoint,
            flags::{Flags, first_address, service_range},
            keyring::Keyring,
            keys::{self, PRIVATE_KEY_FILE, SERVICE_ACCOUNT_KEY},
            pass::Pass,
            plan::Progress,
        },
    },
};

const KUBELET_CLIENT: &str = "kube-apiserver-kubelet";
/// Who the API server is to a kubelet.
pub const KUBELET_CLIENT_USER: &str = "system:kube-apiserver:kubelet";
const FRONT_PROXY_CLIENT: &str = "kube-aggregator";
const FRONT_PROXY_USER: &str = "system:kube-aggregator";
/// The networks are for the webhooks of the Shoot's users.
const DESTINATIONS: [Destination; 7] = [
    Destination::Dns,
    Destination::Service("etcd-main-client", ETCD_CLIENT_PORT),
    Destination::Service("etcd-events-client", ETCD_CLIENT_PORT),
    Destination::Webhooks,
    Destination::ExtensionWebhooks,
    Destination::PublicNetworks,
    Destination::PrivateNetworks,
];

/// The Shoot's API server.
pub struct ApiServer;

impl ControlPlaneComponent for ApiServer {
    fn name(&self) -> &'static str {
        API_SERVER
    }

    fn tier(&self) -> Tier {
        Tier::ApiServer
    }

    fn certificates(&self, blueprint: &Blueprint, endpoint: &Endpoint) -> Vec<Certificate> {
        let mut hosts = service_names(API_SERVER, &blueprint.namespace);
        hosts.extend(service_names("kubernetes", "default"));
        hosts.push(endpoint.host.clone());
        hosts.extend(blueprint.internal_host());
        hosts.extend(blueprint.external_host());
        hosts.extend(first_address(service_range(blueprint)).map(|ip| ip.to_string()));
        let mut certificates = vec![
            Certificate::server(API_SERVER, keys::CA, API_SERVER, hosts).changed_last(),
            Certificate::client(ETCD_CLIENT, keys::CA_ETCD, ETCD_CLIENT),
            Certificate::client(KUBELET_CLIENT, keys::CA_KUBELET, KUBELET_CLIENT_USER).changed_last(),
            Certificate::client(FRONT_PROXY_CLIENT, keys::CA_FRONT_PROXY, FRONT_PROXY_USER),
        ];
        certificates.extend(blueprint.admits_nodes().then(konnectivity::certificate));
        certificates
    }

    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let program = Program {
            name: API_SERVER,
            flags: flags(pass.blueprint, &Keyring::read(pass.seed())?),
            flags_go_into: FlagList::Args,
            sidecar: pass.blueprint.admits_nodes().then(|| konnectivity::sidecar(pass.blueprint)),
            spread: Spread::of(pass.blueprint),
            hosting: pass.blueprint.hosting(Priority::API, &DESTINATIONS),
            replicas: pass.blueprint.members(),
            port: Endpoint::HTTPS,
            liveness_path: "/livez",
            readiness_path: "/readyz",
            cpu: "250m",
            memory: "512Mi",
        };
        program::deploy(pass, program)
    }
}

/// The API server's command line.
pub fn flags(blueprint: &Blueprint, keyring: &Keyring) -> Flags {
    let settings = &blueprint.spec().kubernetes.kube_api_server;
    let plugins = |is_disabled: bool| {
        let listed = settings.admission_plugins.iter().flatten();
        listed.filter(move |plugin| plugin.disabled.unwrap_or_default() == is_disabled).map(|it| it.name.as_str())
    };
    let mut flags = Flags::default();
    for issuer in issuers(blueprint) {
        flags = flags.set("service-account-issuer", issuer);
    }
    let flags = flags
        .set("secure-port", Endpoint::HTTPS)
        .pair(["tls-cert-file", "tls-private-key-file"], API_SERVER)
        .trust("client-ca-file", keys::CA_CLIENT)
        .file("authentication-config", API_SERVER_CONFIG, AUTHENTICATION)
        .set("enable-bootstrap-token-auth", blueprint.has_workers())
        .optional("authorization-mode", (!api_server_files::has_authorizers(blueprint)).then_some("Node,RBAC"))
        .list("enable-admission-plugins", plugins(false).chain(["NodeRestriction"]))
        .list("disable-admission-plugins", plugins(true))
        .set("etcd-servers", "https://etcd-main-client:2379")
        .set("etcd-servers-overrides", "/events#https://etcd-events-client:2379")
        .trust("etcd-cafile", keys::CA_ETCD)
        .pair(["etcd-certfile", "etcd-keyfile"], ETCD_CLIENT)
        .file("encryption-provider-config", API_SERVER_CONFIG, ENCRYPTION)
        .files("service-account-key-file", keyring.trusted(SERVICE_ACCOUNT_KEY).map(Typed::name), PRIVATE_KEY_FILE)
        .file("service-account-signing-key-file", keyring.secret_name(SERVICE_ACCOUNT_KEY), PRIVATE_KEY_FILE)
        .set("service-cluster-ip-range", service_range(blueprint))
        .set("endpoint-reconciler-type", "none")
        .trust("kubelet-certificate-authority", keys::CA_KUBELET)
        .pair(["kubelet-client-certificate", "kubelet-client-key"], KUBELET_CLIENT)
        .pair(["proxy-client-cert-file", "proxy-client-key-file"], FRONT_PROXY_CLIENT)
        .trust("requestheader-client-ca-file", keys::CA_FRONT_PROXY)
        .set("requestheader-allowed-names", FRONT_PROXY_USER)
        .set("requestheader-username-headers", "X-Remote-User")
        .set("requestheader-group-headers", "X-Remote-Group")
        .set("requestheader-extra-headers-prefix", "X-Remote-Extra-")
        .set("allow-privileged", true)
        .set("profiling", false)
        .switches("feature-gates", settings.feature_gates.as_ref())
        .switches("runtime-config", Some(&settings.runtime_config))
        .list("api-audiences", audiences(blueprint))
        .optional("event-ttl", settings.event_ttl.as_ref())
        .optional("max-requests-inflight", settings.requests.max_non_mutating_inflight.as_ref())
        .optional("max-mutating-requests-inflight", settings.requests.max_mutating_inflight.as_ref())
        .optional("default-not-ready-toleration-seconds", settings.default_not_ready_toleration_seconds.as_ref())
        .optional("default-unreachable-toleration-seconds", settings.default_unreachable_toleration_seconds.as_ref())
        .optional("tls-min-version", settings.tls_min_version.as_ref())
        .optional("v", settings.logging.verbosity.as_ref())
        .optional(
            "service-account-max-token-expiration",
            settings.service_account_config.max_token_expiration.as_ref(),
        );
    let flags = api_server_files::with_optional_files(flags, blueprint);
    if !blueprint.admits_nodes() {
        return flags;
    }
    // The tunnel's agents reach a node by its address, whether or not any DNS knows its name.
    flags
        .set("kubelet-preferred-address-types", "InternalIP,Hostname,ExternalIP")
        .set("enable-aggregator-routing", true)
}

/// The issuers whose tokens are accepted. New tokens name the first, so ours must be the same on every seed.
fn issuers(blueprint: &Blueprint) -> Vec<String> {
    let config = &blueprint.spec().kubernetes.kube_api_server.service_account_config;
    let own = format!("https://{}", blueprint.internal_host().as_deref().unwrap_or("kubernetes.default.svc"));
    let chosen = config.issuer.iter().filter(|issuer| **issuer != own);
    let accepted = config.accepted_issuers.iter().filter(|issuer| **issuer != own);
    chosen.chain([&own]).chain(accepted).cloned().collect()
}

/// For whom a token must be meant. With none, that is the issuers, so those stay when another audience is added.
///
/// gardener-resource-manager asks for tokens with an audience of its own. If they are refused, it asks again at once.
fn audiences(blueprint: &Blueprint) -> Vec<String> {
    let chosen = blueprint.spec().kubernetes.kube_api_server.api_audiences.clone();
    if !blueprint.is_seed_prepared || chosen.iter().any(|audience| audience == TOKEN_AUDIENCE) {
        return chosen;
    }
    let accepted = if chosen.is_empty() { issuers(blueprint) } else { chosen };
    accepted.into_iter().chain([TOKEN_AUDIENCE.into()]).collect()
}

/// The load balancer in front of the API server. It comes first, because the certificates name its address.
pub struct ApiServerService {
    annotations: Option<BTreeMap<String, String>>,
    has_tunnel: bool,
}

impl ApiServerService {
    /// Anyone may reach it. Extensions need a path of their own, because their own policies restrict them.
    pub fn of(blueprint: &Blueprint) -> Self {
        let has_tunnel = blueprint.admits_nodes();
        let open: &[u16] = if has_tunnel { &[Endpoint::HTTPS, konnectivity::AGENT_PORT] } else { &[Endpoint::HTTPS] };
        Self { annotations: blueprint.admitting(&[Source::World(open), Source::Extensions]), has_tunnel }
    }
}

impl Component for ApiServerService {
    fn name(&self) -> &'static str {
        "kube-apiserver-service"
    }

    fn desired(&self, _: &LiveObjects) -> Result<Vec<Desired>> {
        let port = |name: &str, number: u16| ServicePort {
            name: Some(name.into()),
            port: number.into(),
            target_port: Some(IntOrString::Int(number.into())),
            protocol: Some("TCP".into()),
            ..ServicePort::default()
        };
        let mut ports = vec![port(API_SERVER, Endpoint::HTTPS)];
        ports.extend(self.has_tunnel.then(|| port("konnectivity", konnectivity::AGENT_PORT)));
        let labels = Some(pod_selector(API_SERVER));
        Ok(vec![Desired::new(&Service {
            metadata: ObjectMeta {
                name: Some(API_SERVER.into()),
                labels: labels.clone(),
                annotations: self.annotations.clone(),
                ..ObjectMeta::default()
            },
            spec: Some(ServiceSpec {
                type_: Some("LoadBalancer".into()),
                selector: labels,
                ports: Some(ports),
                ..ServiceSpec::default()
            }),
            status: None,
        })])
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        let endpoint = live.get(API_SERVER)?.as_ref().and_then(Endpoint::from_service);
        Ok(Health::unless_pending(endpoint.is_none().then(|| "its load balancer has no address yet".into())))
    }
}

/// The address of the load balancer, which must have one by now.
pub fn endpoint(pass: Pass<'_>) -> Progress<Endpoint> {
    Ok(Endpoint::require(&pass.seed().require(API_SERVER)?)?)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_setting_is_one_flag_whatever_it_holds() {
        let args = |settings: Value| {
            flags(
                &Blueprint::sample(&json!({"spec": {"kubernetes": {"kubeAPIServer": settings}}})),
                &Keyring::default(),
            )
            .args
        };
        let settings =
            json!({"featureGates": {"A": true, "B": false}, "eventTTL": "1h --insecure", "apiAudiences": []});
        let plain = args(json!({}));
        let added: Vec<_> = args(settings).into_iter().filter(|it| !plain.contains(it)).collect();
        assert_eq!(added, ["--feature-gates=A=true,B=false", "--event-ttl=1h --insecure"]);
    }

    #[test]
    fn the_resource_managers_audience_is_added_and_takes_none_away() {
        for (chosen, expected) in [
            (json!([]), "https://api.a.dev.internal.example.org,gardener"),
            (json!(["a"]), "a,gardener"),
            (json!(["gardener", "a"]), "gardener,a"),
        ] {
            let shoot = json!({"spec": {"kubernetes": {"kubeAPIServer": {"apiAudiences": chosen}}}});
            let blueprint = Blueprint { is_seed_prepared: true, ..Blueprint::sample(&shoot) };
            assert_eq!(audiences(&blueprint).join(","), expected);
        }
    }

    #[test]
    fn a_quoted_setting_gives_the_same_flag() {
        let args = |gate: Value, verbosity: Value| {
            let settings = json!({"featureGates": {"A": gate}, "logging": {"verbosity": verbosity}});
            let kubernetes = json!({"kubeAPIServer": settings, "kubeScheduler": {"kubeMaxPDVols": verbosity}});
            flags(&Blueprint::sample(&json!({"spec": {"kubernetes": kubernetes}})), &Keyring::default()).args
        };
        assert_eq!(args(json!("true"), json!("4")), args(json!(true), json!(4)));
    }
}
