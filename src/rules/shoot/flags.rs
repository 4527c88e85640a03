//! The flags of a Shoot's Kubernetes components, and the settings that Espalier cannot honour.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::Value;

use super::{
    Halt, Stepped,
    blueprint::{Blueprint, Endpoint},
    components::{API_SERVER, CONTROLLER_MANAGER, MOUNTS, SCHEDULER},
    keys::{self, FRONT_PROXY_USER},
};
use crate::{
    resources::json,
    rules::versions::{self, Version},
};

pub const DEFAULT_PODS: &str = "100.96.0.0/11";
pub const DEFAULT_SERVICES: &str = "100.64.0.0/13";
/// The first that can keep all but its health checks from anonymous callers.
const OLDEST_VERSION: Version = Version::new(1, 32, 0);
const API_SERVER_SETTINGS: &str = "/spec/kubernetes/kubeAPIServer";

/// Below `kubeAPIServer`. Each decides who gets in or what is recorded, so none may be dropped in silence.
const UNSUPPORTED: [&str; 6] = [
    "oidcConfig",
    "structuredAuthentication",
    "structuredAuthorization",
    "auditConfig/auditPolicy",
    "encryptionConfig/resources/0",
    "serviceAccountConfig/maxTokenExpiration",
];

/// Settings that are a flag's value, by their place in the component's block.
pub const OF_API_SERVER: [(&str, &str); 9] = [
    ("featureGates", "feature-gates"),
    ("runtimeConfig", "runtime-config"),
    ("apiAudiences", "api-audiences"),
    ("eventTTL", "event-ttl"),
    ("requests/maxNonMutatingInflight", "max-requests-inflight"),
    ("requests/maxMutatingInflight", "max-mutating-requests-inflight"),
    ("defaultNotReadyTolerationSeconds", "default-not-ready-toleration-seconds"),
    ("defaultUnreachableTolerationSeconds", "default-unreachable-toleration-seconds"),
    ("logging/verbosity", "v"),
];
pub const OF_CONTROLLER_MANAGER: [(&str, &str); 2] =
    [("featureGates", "feature-gates"), ("nodeMonitorGracePeriod", "node-monitor-grace-period")];

/// Fails on a spec from which no cluster, or not the one that was asked for, would come.
pub fn check(blueprint: &Blueprint) -> Stepped {
    let problem = |text: String| Err(Halt::configuration(text));
    if versions::parse(blueprint.version()).is_none_or(|version| version < OLDEST_VERSION) {
        return problem(format!("set spec.kubernetes.version to one of the CloudProfile's, from {OLDEST_VERSION} on"));
    }
    let settings = blueprint.member(API_SERVER_SETTINGS).unwrap_or(&Value::Null);
    let has_config = json::items(settings, "/admissionPlugins").iter().any(|it| json::member(it, "/config").is_some());
    let unsupported = (UNSUPPORTED.into_iter().find(|it| json::member(settings, &format!("/{it}")).is_some()))
        .or(has_config.then_some("admissionPlugins/config"))
        .or(json::is_true(settings, "/enableAnonymousAuthentication").then_some("enableAnonymousAuthentication"));
    if let Some(setting) = unsupported {
        let setting = setting.trim_end_matches("/0").replace('/', ".");
        return problem(format!("Espalier cannot apply spec.kubernetes.kubeAPIServer.{setting}; remove it"));
    }
    for (name, range) in [("services", service_range(blueprint)), ("pods", pod_range(blueprint))] {
        if first_address(range).is_none() {
            return problem(format!("spec.networking.{name} must be a range such as {DEFAULT_SERVICES}"));
        }
    }
    let spec = &blueprint.shoot.view.spec;
    if let Some(pool) = spec.provider.workers.iter().find(|pool| pool.machine.image.version.is_empty()) {
        return problem(format!("worker pool {:.40} needs a machine.image that the CloudProfile offers", pool.name));
    }
    if blueprint.has_workers() && spec.networking.r#type.is_empty() {
        return problem("a Shoot with worker pools needs spec.networking.type".into());
    }
    Ok(())
}

pub fn pod_range(blueprint: &Blueprint) -> &str {
    blueprint.member("/spec/networking/pods").and_then(Value::as_str).unwrap_or(DEFAULT_PODS)
}

pub fn service_range(blueprint: &Blueprint) -> &str {
    blueprint.member("/spec/networking/services").and_then(Value::as_str).unwrap_or(DEFAULT_SERVICES)
}

/// Of Service `kubernetes`.
pub fn service_ip(blueprint: &Blueprint) -> Option<String> {
    first_address(service_range(blueprint)).map(|ip| ip.to_string())
}

fn first_address(range: &str) -> Option<IpAddr> {
    let (base, length) = range.split_once('/')?;
    let length = length.parse::<u32>().ok().filter(|length| *length > 0)?;
    Some(match base.parse().ok()? {
        IpAddr::V4(base) => Ipv4Addr::from_bits(base.to_bits() & !u32::MAX.checked_shr(length)? | 1).into(),
        IpAddr::V6(base) => Ipv6Addr::from_bits(base.to_bits() & !u128::MAX.checked_shr(length)? | 1).into(),
    })
}

/// A component's arguments, and the Secrets that their files are in.
#[derive(Debug, Default)]
pub struct Flags {
    pub args: Vec<String>,
    pub secrets: Vec<String>,
}

impl Flags {
    fn set(mut self, flag: &str, value: impl std::fmt::Display) -> Self {
        self.args.push(format!("--{flag}={value}"));
        self
    }

    fn file(mut self, flag: &str, secret: &str, name: &str) -> Self {
        if !self.secrets.iter().any(|mounted| mounted == secret) {
            self.secrets.push(secret.to_owned());
        }
        self.set(flag, format!("{MOUNTS}/{secret}/{name}"))
    }

    fn trust(self, flag: &str, authority: &str) -> Self {
        self.file(flag, &keys::bundle_name(authority), "bundle.crt")
    }

    fn pair(self, [certificate, key]: [&str; 2], secret: &str) -> Self {
        self.file(certificate, secret, "tls.crt").file(key, secret, "tls.key")
    }

    fn signer(self, name: &str, authority: &str) -> Self {
        self.file(&format!("cluster-signing-{name}-cert-file"), authority, "ca.crt").file(
            &format!("cluster-signing-{name}-key-file"),
            authority,
            "ca.key",
        )
    }

    /// An absent or empty setting gives no flag.
    fn setting(self, flag: &str, value: Option<&Value>) -> Self {
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
        let parts: Vec<String> = match value {
            Some(Value::Object(members)) => members.iter().map(|(name, it)| format!("{name}={}", plain(it))).collect(),
            Some(Value::Array(items)) => items.iter().map(plain).collect(),
            other => other.map(plain).into_iter().collect(),
        };
        if parts.is_empty() { self } else { self.set(flag, parts.join(",")) }
    }

    fn settings(self, blueprint: &Blueprint, block: &str, table: &[(&str, &str)]) -> Self {
        table
            .iter()
            .fold(self, |flags, (place, flag)| flags.setting(flag, blueprint.member(&format!("{block}/{place}"))))
    }
}

pub fn api_server(blueprint: &Blueprint) -> Flags {
    let setting = |place: &str| blueprint.member(&format!("{API_SERVER_SETTINGS}/{place}"));
    let plugins = |is_disabled: bool| {
        let listed = json::items(setting("admissionPlugins").unwrap_or(&Value::Null), "").iter();
        listed.filter(move |it| json::is_true(it, "/disabled") == is_disabled).map(|it| json::text(it, "/name"))
    };
    // Tokens name their issuer, so it must be the same on every seed.
    let own_issuer = format!("https://{}", blueprint.internal_host().as_deref().unwrap_or("kubernetes.default.svc"));
    let chosen = setting("serviceAccountConfig/issuer").and_then(Value::as_str).filter(|it| *it != own_issuer);
    let accepted = json::items(setting("serviceAccountConfig/acceptedIssuers").unwrap_or(&Value::Null), "");
    let accepted = accepted.iter().filter_map(Value::as_str).filter(|it| *it != own_issuer);
    let issuers = chosen.into_iter().chain([own_issuer.as_str()]).chain(accepted);

    (issuers.fold(Flags::default(), |flags, issuer| flags.set("service-account-issuer", issuer)))
        .set("secure-port", Endpoint::HTTPS)
        .pair(["tls-cert-file", "tls-private-key-file"], API_SERVER)
        .trust("client-ca-file", keys::CA_CLIENT)
        .file("authentication-config", keys::API_SERVER_CONFIG, "authentication.yaml")
        .set("enable-bootstrap-token-auth", blueprint.has_workers())
        .set("authorization-mode", "Node,RBAC")
        .setting("enable-admission-plugins", Some(&plugins(false).chain(["NodeRestriction"]).collect()))
        .setting("disable-admission-plugins", Some(&plugins(true).collect()))
        .set("etcd-servers", "https://etcd-main-client:2379")
        .set("etcd-servers-overrides", "/events#https://etcd-events-client:2379")
        .trust("etcd-cafile", keys::CA_ETCD)
        .pair(["etcd-certfile", "etcd-keyfile"], keys::ETCD_CLIENT)
        .file("encryption-provider-config", keys::API_SERVER_CONFIG, "encryption.yaml")
        .file("service-account-key-file", keys::SERVICE_ACCOUNT_KEY, "id_rsa")
        .file("service-account-signing-key-file", keys::SERVICE_ACCOUNT_KEY, "id_rsa")
        .set("service-cluster-ip-range", service_range(blueprint))
        .set("endpoint-reconciler-type", "none")
        .trust("kubelet-certificate-authority", keys::CA_KUBELET)
        .pair(["kubelet-client-certificate", "kubelet-client-key"], keys::KUBELET_CLIENT)
        .pair(["proxy-client-cert-file", "proxy-client-key-file"], keys::FRONT_PROXY_CLIENT)
        .trust("requestheader-client-ca-file", keys::CA_FRONT_PROXY)
        .set("requestheader-allowed-names", FRONT_PROXY_USER)
        .set("requestheader-username-headers", "X-Remote-User")
        .set("requestheader-group-headers", "X-Remote-Group")
        .set("requestheader-extra-headers-prefix", "X-Remote-Extra-")
        .set("allow-privileged", true)
        .set("profiling", false)
        .settings(blueprint, API_SERVER_SETTINGS, &OF_API_SERVER)
}

pub fn controller_manager(blueprint: &Blueprint) -> Flags {
    let block = "/spec/kubernetes/kubeControllerManager";
    let flags = Flags::default()
        .file("kubeconfig", CONTROLLER_MANAGER, "kubeconfig")
        .set("cluster-name", &blueprint.namespace)
        .set("controllers", "*,bootstrapsigner,tokencleaner")
        .set("use-service-account-credentials", true)
        .file("service-account-private-key-file", keys::SERVICE_ACCOUNT_KEY, "id_rsa")
        .trust("root-ca-file", keys::CA)
        .signer("kube-apiserver-client", keys::CA_CLIENT)
        .signer("kubelet-client", keys::CA_CLIENT)
        .signer("kubelet-serving", keys::CA_KUBELET)
        .set("service-cluster-ip-range", service_range(blueprint))
        .set("profiling", false)
        .settings(blueprint, block, &OF_CONTROLLER_MANAGER);
    if !blueprint.has_workers() {
        return flags;
    }
    (flags.set("allocate-node-cidrs", true).set("cluster-cidr", pod_range(blueprint))).settings(
        blueprint,
        block,
        &[("nodeCIDRMaskSize", "node-cidr-mask-size")],
    )
}

pub fn scheduler(blueprint: &Blueprint) -> Flags {
    (Flags::default().file("kubeconfig", SCHEDULER, "kubeconfig").set("profiling", false)).settings(
        blueprint,
        "/spec/kubernetes/kubeScheduler",
        &[("featureGates", "feature-gates")],
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn with(settings: &Value) -> Blueprint {
        Blueprint::sample(&json!({"spec": {"kubernetes": {"kubeAPIServer": settings}}}))
    }

    #[test]
    fn a_setting_is_one_flag_whatever_it_holds() {
        let settings =
            json!({"featureGates": {"A": true, "B": false}, "eventTTL": "1h --insecure", "apiAudiences": []});
        let plain = api_server(&with(&json!({}))).args;
        let added: Vec<_> = api_server(&with(&settings)).args.into_iter().filter(|it| !plain.contains(it)).collect();
        assert_eq!(added, ["--feature-gates=A=true,B=false", "--event-ttl=1h --insecure"]);
    }

    #[test]
    fn a_security_setting_is_refused_rather_than_dropped() {
        let harmless =
            json!({"enableAnonymousAuthentication": false, "encryptionConfig": {"resources": []}, "auditConfig": {}});
        assert_eq!(check(&with(&harmless)), Ok(()));
        for (name, value) in [
            ("oidcConfig", json!({})),
            ("auditConfig", json!({"auditPolicy": {}})),
            ("encryptionConfig", json!({"resources": ["configmaps"]})),
            ("admissionPlugins", json!([{"name": "PodSecurity", "config": {}}])),
            ("enableAnonymousAuthentication", json!(true)),
        ] {
            assert!(
                matches!(check(&with(&json!({name: value}))), Err(Halt::Fault(it)) if it.description.contains(name))
            );
        }
    }

    #[test]
    fn the_first_address_of_a_range() {
        for (range, expected) in
            [("100.64.3.7/13", Some("100.64.0.1")), ("fd00::/112", Some("fd00::1")), ("10.0.0.0/32", None), ("a", None)]
        {
            assert_eq!(first_address(range).map(|ip| ip.to_string()).as_deref(), expected);
        }
    }
}
