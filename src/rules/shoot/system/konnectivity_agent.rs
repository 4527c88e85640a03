//! The Shoot's end of the tunnel by which its API server reaches kubelets, Pods and Services.
//!
//! The agents dial out to the [server](crate::rules::shoot::components::konnectivity) beside each API server, so the
//! nodes need no address that the seed can reach.

use k8s_openapi::api::core::v1::{
    Container, ProjectedVolumeSource, ServiceAccountTokenProjection, Volume, VolumeProjection,
};
use serde_json::Value;

use super::workload::{Workload, container, mounted, probe};
use crate::{
    resources::full::Resource,
    rules::{
        apply::string_map,
        manifests::rbac::{cluster_binding, user},
        shoot::{
            components::{self, konnectivity},
            flags::Flags,
            pass::Pass,
            plan::Progress,
        },
    },
};

const HEALTH_PORT: i32 = 8093;
const TOKEN_DIRECTORY: &str = "/var/run/secrets/konnectivity";

/// The agents, and the server's right to check their tokens.
pub fn manifests(pass: Pass<'_>) -> Progress<Vec<Value>> {
    let flags = Flags::default()
        .set("proxy-server-host", pass.blueprint.endpoint_for_nodes(components::endpoint(pass)?).host)
        .set("proxy-server-port", konnectivity::AGENT_PORT)
        .set("ca-cert", "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt")
        .set("service-account-token-path", format!("{TOKEN_DIRECTORY}/token"))
        .set("health-server-port", HEALTH_PORT)
        // During a rollout there are more servers than they announce, and the new ones need an agent too.
        .set("sync-forever", true)
        .set("keepalive-time", konnectivity::KEEPALIVE);
    let container = Container {
        liveness_probe: Some(probe("HTTP", HEALTH_PORT, "/healthz", 10)),
        readiness_probe: Some(probe("HTTP", HEALTH_PORT, "/readyz", 5)),
        ..container(pass, konnectivity::AGENT, flags.args, "32Mi")?
    };
    let token = ServiceAccountTokenProjection {
        audience: Some(konnectivity::USER.into()),
        path: "token".into(),
        expiration_seconds: Some(3600),
    };
    let sources = Some(vec![VolumeProjection { service_account_token: Some(token), ..VolumeProjection::default() }]);
    let projected = Some(ProjectedVolumeSource { sources, default_mode: None });
    let volumes = vec![mounted(Volume { name: "token".into(), projected, ..Volume::default() }, TOKEN_DIRECTORY)];
    let selector = string_map(&[("k8s-app", konnectivity::AGENT)]);

    let mut manifests =
        Workload { name: konnectivity::AGENT, selector, container, volumes, checksum: None }.deployed(pass, 2);
    manifests
        .push(cluster_binding(konnectivity::USER, "system:auth-delegator", user(konnectivity::USER)).to_manifest());
    Ok(manifests)
}
