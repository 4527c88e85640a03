//! How people get into a Shoot: what is published in the garden for that, and the kubeconfig made from it.

use std::{ops::RangeInclusive, time::Duration};

use serde_json::{Value, json};

use super::{
    blueprint::{Blueprint, uid_of},
    keys,
};
use crate::{
    error::{Error, Refusal, Result},
    pki::Pair,
    resources::{
        Object, Whole,
        gardener::{ROLE_LABEL, Shoot, shoot::BUILT_FOR_LABEL},
        json,
        rbac::{ClusterRole, GROUP},
    },
    rules::metadata::controller_reference,
};

pub const PROJECT_ADMINS: &str = "gardener.cloud:project:admins";
/// The groups that Gardener's API server puts into an administrator's certificate.
pub const ADMIN_GROUPS: [&str; 2] = ["gardener.cloud:system:admins", PROJECT_ADMINS];
/// The ends of the names of a ConfigMap and an InternalSecret beside the Shoot.
pub const CLUSTER_CA: &str = "ca-cluster";
pub const CLIENT_CA: &str = "ca-client";

const DEFAULT_LIFETIME: Duration = Duration::from_hours(1);
const LIFETIMES: RangeInclusive<u64> = 600..=86_400;

pub fn admin_binding(group: &str) -> Value {
    json!({
        "roleRef": {"apiGroup": GROUP, "kind": ClusterRole::KIND.name, "name": "cluster-admin"},
        "subjects": [{"apiGroup": GROUP, "kind": "Group", "name": group}],
    })
}

pub fn published_name(shoot: &str, role: &str) -> String {
    format!("{shoot}.{role}")
}

pub fn published(blueprint: &Blueprint, role: &str, data: &Value) -> Value {
    let labels = json!({ROLE_LABEL: role, BUILT_FOR_LABEL: blueprint.uid()});
    let owners = [controller_reference(&blueprint.shoot.view, false)];
    json!({"metadata": {"labels": labels, "ownerReferences": owners}, "data": data})
}

/// 0 stands for the default.
pub fn lifetime(seconds: i32) -> Result<Duration> {
    match u64::try_from(seconds) {
        Ok(0) => Ok(DEFAULT_LIFETIME),
        Ok(seconds) if LIFETIMES.contains(&seconds) => Ok(Duration::from_secs(seconds)),
        _ => Err(Error::invalid("expirationSeconds", "must be from 600 (10 minutes) to 86400 (24 hours)")),
    }
}

/// The name and URL of each address at which the Shoot's API server answers.
pub fn servers(shoot: &Whole<Shoot>) -> Result<Vec<(&str, &str)>> {
    let all = json::items(&shoot.json, "/status/advertisedAddresses").iter();
    let all = all.map(|address| (json::text(address, "/name"), json::text(address, "/url")));
    let servers: Vec<_> = all.filter(|(name, _)| ["external", "internal", "unmanaged"].contains(name)).collect();
    let cause = match shoot.view.metadata.is_simulated() {
        _ if !servers.is_empty() => return Ok(servers),
        true => "is simulated, and has no API server; create a Shoot of your own",
        false => "has no API server yet; try again once it has status.advertisedAddresses",
    };
    Err(Refusal::NoControlPlane.because(format!("Shoot {} {cause}", shoot.view.metadata.key())))
}

/// One that is left from an earlier Shoot of that name would sign for a cluster that is gone.
pub fn check_published(shoot: &Shoot, object: &Value) -> Result<()> {
    if ["", uid_of(shoot)].contains(&json::label(object, BUILT_FOR_LABEL)) {
        return Ok(());
    }
    Err(Refusal::NoControlPlane
        .because(format!("{} belongs to an earlier Shoot; try again shortly", json::key(object))))
}

/// With Gardener's names, so that the kubeconfigs of several Shoots can be merged.
pub fn admin_kubeconfig(shoot: &Shoot, servers: &[(&str, &str)], cluster_ca: &str, user: &Pair) -> Value {
    let name = format!("{}--{}", shoot.metadata.namespace, shoot.metadata.name);
    let contexts: Vec<String> = servers.iter().map(|(address, _)| format!("{name}-{address}")).collect();
    let urls: Vec<_> = contexts.iter().zip(servers).map(|(name, (_, url))| (name.as_str(), *url)).collect();
    keys::kubeconfig(&name, &urls, cluster_ca, &keys::certificate_user(user))
}
