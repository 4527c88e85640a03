//! The extension objects that a Shoot needs, other than those of its worker pools.

use std::net::IpAddr;

use k8s_openapi::ByteString;
use serde_json::Value;

use super::{blueprint::Blueprint, endpoint::Endpoint, extension::ExtensionRequest, flags};
use crate::resources::{
    Key,
    full::{
        Resource, Typed,
        extensions::{
            ControlPlane, ControlPlaneSpec, DNSRecord, DNSRecordSpec, DNSRecordType, Extension, ExtensionSpec,
            Infrastructure, InfrastructureSpec, Network, NetworkSpec, SecretReference,
        },
        gardener::{Shoot, seed::Domain},
    },
    gardener::maintenance::{TASKS_ANNOTATION, Task},
};
use crate::rules::fencing::owner_record;

/// The Secret of a control plane that has the cloud's credentials.
pub const CLOUD_CREDENTIALS: &str = "cloudprovider";
const DNS_TTL_SECONDS: i64 = 120;

/// Removes the tasks that an attempt has carried out. One that was added during the attempt stays.
pub fn remove_done_tasks(shoot: &mut Shoot, blueprint: &Blueprint) {
    let Some(listed) = shoot.annotation(TASKS_ANNOTATION).filter(|listed| !listed.is_empty()) else { return };
    let is_done =
        |name: &str| Task::DEPLOYMENTS.into_iter().any(|it| <&str>::from(it) == name && blueprint.has_task(it));
    let left: Vec<&str> = listed.split(',').filter(|name| !is_done(name)).collect();
    match left.join(",").as_str() {
        "" => shoot.remove_annotation(TASKS_ANNOTATION),
        left => shoot.set_annotation(TASKS_ANNOTATION, left),
    }
}

/// The reference by which a request to the provider names the cloud's credentials.
pub fn cloud_credentials(blueprint: &Blueprint) -> SecretReference {
    Key::new(&blueprint.namespace, CLOUD_CREDENTIALS).into()
}

/// Asks for the cloud's networks.
pub fn infrastructure(blueprint: &Blueprint, ssh_public_key: Option<String>) -> ExtensionRequest {
    let shoot = blueprint.spec();
    let spec = InfrastructureSpec {
        r#type: shoot.provider.r#type.clone(),
        class: None,
        provider_config: shoot.provider.infrastructure_config.clone(),
        region: shoot.region.clone(),
        secret_ref: cloud_credentials(blueprint),
        ssh_public_key: ssh_public_key.map(|key| ByteString(key.into_bytes())),
    };
    ExtensionRequest::new(Infrastructure::KIND, blueprint.name(), &spec)
        .costly_if(!blueprint.has_task(Task::DeployInfrastructure))
}

/// Asks for the provider's additions to the control plane. It passes on the Infrastructure's `providerStatus`.
pub fn control_plane(blueprint: &Blueprint, infrastructure_provider_status: Option<Value>) -> ExtensionRequest {
    let shoot = blueprint.spec();
    let spec = ControlPlaneSpec {
        r#type: shoot.provider.r#type.clone(),
        class: None,
        provider_config: shoot.provider.control_plane_config.clone(),
        region: shoot.region.clone(),
        secret_ref: cloud_credentials(blueprint),
        infrastructure_provider_status,
    };
    ExtensionRequest::new(ControlPlane::KIND, blueprint.name(), &spec)
}

/// Asks for the network between the Shoot's Pods.
pub fn network(blueprint: &Blueprint) -> ExtensionRequest {
    let networking = &blueprint.spec().networking;
    let spec = NetworkSpec {
        r#type: networking.r#type.clone().unwrap_or_default(),
        class: None,
        provider_config: networking.provider_config.clone(),
        pod_cidr: flags::pod_range(blueprint).into(),
        service_cidr: flags::service_range(blueprint).into(),
        ip_families: networking.ip_families.clone(),
    };
    ExtensionRequest::new(Network::KIND, blueprint.name(), &spec)
}

/// When in a flow an Extension is handled, as its registration spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumString)]
pub enum Stage {
    #[strum(serialize = "BeforeKubeAPIServer")]
    BeforeApiServer,
    #[strum(serialize = "AfterKubeAPIServer")]
    AfterApiServer,
    AfterWorker,
}

/// The Extensions that the Shoot lists or gets by default, each with when it is reconciled.
pub fn extensions(blueprint: &Blueprint) -> Vec<(Stage, ExtensionRequest)> {
    let request = |r#type: &str, provider_config: Option<Value>| {
        let registered = blueprint.registered.iter().find(|it| it.r#type == r#type);
        let stage = registered.and_then(|it| it.lifecycle.reconcile.parse().ok()).unwrap_or(Stage::AfterApiServer);
        let spec = ExtensionSpec { r#type: r#type.into(), class: None, provider_config };
        (stage, ExtensionRequest::new(Extension::KIND, r#type, &spec))
    };
    let listed = &blueprint.spec().extensions;
    let enabled = listed.iter().filter(|extension| extension.disabled != Some(true));
    let mut requests: Vec<_> = enabled.map(|it| request(&it.r#type, it.provider_config.clone())).collect();
    for automatic in blueprint.registered.iter().filter(|it| it.is_automatic_for(&blueprint.shoot.view)) {
        if !listed.iter().any(|extension| extension.r#type == automatic.r#type) {
            requests.push(request(&automatic.r#type, None));
        }
    }
    requests
}

/// Whether an Extension outlives the API server when the Shoot is deleted.
pub fn is_deleted_late(blueprint: &Blueprint, r#type: &str) -> bool {
    blueprint
        .registered
        .iter()
        .any(|it| it.r#type == r#type && it.lifecycle.delete.parse() == Ok(Stage::AfterApiServer))
}

/// A name of the API server, and who keeps it.
#[derive(Debug)]
pub struct DnsName {
    /// The name of the DNSRecord.
    pub record: String,
    pub provider: DnsProvider,
    host: String,
    task: Task,
}

/// The DNS service that keeps a name.
#[derive(Debug)]
pub struct DnsProvider {
    r#type: String,
    zone: Option<String>,
    /// The Secret in the garden.
    pub credentials: Key,
}

impl From<&Domain> for DnsProvider {
    fn from(domain: &Domain) -> Self {
        let reference = domain.credentials_ref.clone();
        let credentials = Key::new(reference.namespace.unwrap_or_default(), reference.name.unwrap_or_default());
        Self { r#type: domain.r#type.clone(), zone: domain.zone.clone(), credentials }
    }
}

impl DnsName {
    /// The name of the control plane's copy of the provider's credentials.
    pub fn secret(&self) -> String {
        format!("dnsrecord-{}", self.record)
    }

    /// Asks for the record that points the name at the API server.
    pub fn request(&self, blueprint: &Blueprint, endpoint: &Endpoint) -> ExtensionRequest {
        self.pointing_at(blueprint, endpoint, DNS_TTL_SECONDS)
    }

    /// Asks for the record that says the Shoot's epoch. This must be the [`owner_name`].
    pub fn announcement(&self, blueprint: &Blueprint) -> ExtensionRequest {
        let epoch = Endpoint { host: blueprint.epoch.address().to_string(), port: Endpoint::HTTPS };
        self.pointing_at(blueprint, &epoch, blueprint.timing.record_lifetime().as_secs().cast_signed()).stateless()
    }

    fn pointing_at(&self, blueprint: &Blueprint, endpoint: &Endpoint, ttl_seconds: i64) -> ExtensionRequest {
        let spec = DNSRecordSpec {
            r#type: self.provider.r#type.clone(),
            secret_ref: Key::new(&blueprint.namespace, self.secret()).into(),
            zone: self.provider.zone.clone(),
            name: self.host.clone(),
            record_type: match endpoint.ip() {
                Some(IpAddr::V4(_)) => DNSRecordType::A,
                Some(IpAddr::V6(_)) => DNSRecordType::Aaaa,
                None => DNSRecordType::Cname,
            },
            values: vec![endpoint.host.clone()],
            ttl: Some(ttl_seconds),
            ..DNSRecordSpec::default()
        };
        ExtensionRequest::new(DNSRecord::KIND, &self.record, &spec).costly_if(!blueprint.has_task(self.task))
    }

    fn new(blueprint: &Blueprint, suffix: &str, task: Task, host: String, provider: DnsProvider) -> Option<Self> {
        let record = format!("{}-{suffix}", blueprint.name());
        (provider.r#type != "unmanaged").then_some(Self { record, provider, host, task })
    }

    fn internal(blueprint: &Blueprint, suffix: &str, host: Option<String>) -> Option<Self> {
        let provider = blueprint.seed.typed.spec.dns.internal.as_ref()?.into();
        Self::new(blueprint, suffix, Task::DeployInternalDnsRecord, host?, provider)
    }
}

/// The API server's names that get records. A domain without a provider is its owner's to point at the cluster.
pub fn dns_names(blueprint: &Blueprint) -> Vec<DnsName> {
    let internal = DnsName::internal(blueprint, "internal", blueprint.internal_host());
    let external = blueprint.external_host().zip(external_provider(blueprint));
    let external = external.and_then(|(host, provider)| {
        DnsName::new(blueprint, "external", Task::DeployExternalDnsRecord, host, provider)
    });
    internal.into_iter().chain(external).collect()
}

/// The name by which a control plane that cannot reach the garden learns whether it is still the Shoot's.
pub fn owner_name(blueprint: &Blueprint) -> Option<DnsName> {
    DnsName::internal(blueprint, owner_record::SUFFIX, blueprint.owner_host())
}

fn external_provider(blueprint: &Blueprint) -> Option<DnsProvider> {
    let dns = &blueprint.spec().dns;
    // With the seed's credentials, only the Shoot's own name is written: any other could be another Shoot's.
    let is_own = |it: &&Domain| dns.domain == format!("{}.{}.{}", blueprint.name(), blueprint.project, it.domain);
    if let Some(default) = blueprint.seed.typed.spec.dns.defaults.iter().find(is_own) {
        return Some(default.into());
    }
    let primary = dns.providers.iter().find(|provider| provider.primary == Some(true))?;
    let named = primary.credentials_ref.as_ref().map(|reference| &reference.name).filter(|name| !name.is_empty());
    Some(DnsProvider {
        r#type: primary.r#type.clone().unwrap_or_default(),
        zone: primary.zone.clone(),
        credentials: Key::new(&blueprint.shoot.view.metadata.namespace, named.or(primary.secret_name.as_ref())?),
    })
}
