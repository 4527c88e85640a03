//! metrics-server, from which `kubectl top` and the autoscalers of Pods learn what each Pod uses.

use k8s_openapi::{
    ByteString,
    api::{
        core::v1::{Container, Secret, Service, ServiceSpec},
        rbac::v1::{Role, RoleBinding},
    },
    kube_aggregator::pkg::apis::apiregistration::v1::{APIService, APIServiceSpec, ServiceReference},
};
use serde_json::Value;

use super::workload::{Workload, container, in_system, probe, service_port};
use crate::{
    resources::{
        full::{self, Resource},
        hash::sha256,
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        apply::string_map,
        manifests::{
            operator::{named, secret_volume},
            rbac::{CORE_GROUP, READ, account, cluster_binding, cluster_rights, role_ref, rule},
        },
        shoot::{
            certificates::{Certificate, service_names},
            flags::Flags,
            keyring::Keyring,
            keys,
            pass::Pass,
            plan::Progress,
        },
    },
};

/// It names the Deployment, its image, its account, its Service and its Secret.
pub const NAME: &str = "metrics-server";
const PORT: i32 = 8443;
const FILES: &str = "/etc/metrics-server";

/// metrics-server, and the APIService by which the API server passes requests on to it.
pub fn manifests(pass: Pass<'_>) -> Progress<Vec<Value>> {
    let files = files(pass)?;
    let flags = Flags::default()
        .set("secure-port", PORT)
        .set("tls-cert-file", format!("{FILES}/tls.crt"))
        .set("tls-private-key-file", format!("{FILES}/tls.key"))
        .set("kubelet-certificate-authority", format!("{FILES}/kubelet-ca.crt"))
        .set("kubelet-preferred-address-types", "InternalIP,InternalDNS,Hostname")
        .set("metric-resolution", "30s");
    let container = Container {
        liveness_probe: Some(probe("HTTPS", PORT, "/livez", 10)),
        readiness_probe: Some(probe("HTTPS", PORT, "/readyz", 5)),
        ..container(pass, NAME, flags.args, "64Mi")?
    };
    let selector = string_map(&[("k8s-app", NAME)]);
    let ports = Some(vec![service_port("https", "TCP", 443, PORT)]);
    let spec = ServiceSpec { selector: Some(selector.clone()), ports, ..ServiceSpec::default() };
    let checksum = Some(sha256(&full::to_json(&files).to_string()));
    let volumes = vec![secret_volume(NAME, FILES)];

    let mut manifests = vec![
        Secret { metadata: in_system(NAME), data: Some(files), ..Secret::default() }.to_manifest(),
        Service { metadata: in_system(NAME), spec: Some(spec), status: None }.to_manifest(),
        api_service(pass)?.to_manifest(),
    ];
    manifests.extend(rights());
    manifests.extend(Workload { name: NAME, selector, container, volumes, checksum }.deployed(pass, 1));
    Ok(manifests)
}

/// Its own certificate and key, and the CA by which it knows the kubelets.
fn files(pass: Pass<'_>) -> Progress<keys::SecretData> {
    let seed = pass.seed();
    let certificate = Certificate::server(NAME, keys::CA_METRICS_SERVER, NAME, service_names(NAME, SYSTEM_NAMESPACE));
    certificate.provide(seed, &Keyring::read(seed)?, pass.now)?;
    let mut files = seed.require::<Secret>(NAME)?.data.unwrap_or_default();
    files.insert("kubelet-ca.crt".into(), ByteString(keys::bundle(seed, keys::CA_KUBELET)?.into_bytes()));
    Ok(files)
}

fn api_service(pass: Pass<'_>) -> Progress<APIService> {
    let bundle = Keyring::read(pass.seed())?.bundle(keys::CA_METRICS_SERVER)?;
    let service =
        ServiceReference { namespace: Some(SYSTEM_NAMESPACE.into()), name: Some(NAME.into()), port: Some(443) };
    let spec = APIServiceSpec {
        group: Some("metrics.k8s.io".into()),
        version: Some("v1beta1".into()),
        group_priority_minimum: 100,
        version_priority: 100,
        service: Some(service),
        ca_bundle: Some(ByteString(bundle.into_bytes())),
        insecure_skip_tls_verify: None,
    };
    Ok(APIService { metadata: named("v1beta1.metrics.k8s.io"), spec: Some(spec), status: None })
}

/// It reads the kubelets' metrics, and asks the API server who its own callers are.
fn rights() -> Vec<Value> {
    let itself = || account(SYSTEM_NAMESPACE, NAME);
    let reading =
        vec![rule(&[CORE_GROUP], &["nodes", "pods"], READ), rule(&[CORE_GROUP], &["nodes/metrics"], &["get"])];
    let front_proxy_settings = RoleBinding {
        metadata: in_system("metrics-server-auth-reader"),
        role_ref: role_ref(&Role::KIND, "extension-apiserver-authentication-reader"),
        subjects: Some(vec![itself()]),
    };
    let reviews = cluster_binding("metrics-server:system:auth-delegator", "system:auth-delegator", itself());
    let mut manifests = vec![front_proxy_settings.to_manifest(), reviews.to_manifest()];
    manifests.extend(cluster_rights("system:metrics-server", NAME, reading));
    manifests
}
