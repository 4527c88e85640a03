//! Says which of the extensions that a seed needs are missing on it.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;

use crate::{
    resources::{
        full::{Resource, extensions::Worker},
        gardener::{Seed, Shoot, conditions::Status, installations::ControllerRegistration},
    },
    rules::{
        care::heartbeat,
        conditions::{Finding, name_some},
        garden::controller_registration::needs::{self, Need},
    },
};

const CONDITION: &str = "ExtensionsRunning";

/// What extensions must handle on `seed` for those of the garden's `shoots` that have a real control plane there.
///
/// A Worker needs no extension if `is_built_in` says that Espalier handles its type.
pub fn needed(
    seed: &Seed,
    mut shoots: Vec<Arc<Shoot>>,
    registrations: &[Arc<ControllerRegistration>],
    is_built_in: impl Fn(&str) -> bool,
) -> BTreeSet<Need> {
    shoots.retain(|shoot| shoot.seed_name() == Some(&seed.metadata.name) && !shoot.metadata.is_simulated());
    let mut needs = needs::of_control_planes(seed, &shoots, registrations);
    needs.retain(|need| need.kind != Worker::KIND.name || !is_built_in(&need.r#type));
    needs
}

/// The Seed's condition. `heartbeats` are the seed's Leases of that name, which are the only sign of an extension.
pub fn finding<'a>(
    needs: impl IntoIterator<Item = &'a Need>,
    registrations: &[Arc<ControllerRegistration>],
    heartbeats: &[Lease],
    now: Timestamp,
) -> Finding {
    let mut unregistered = Vec::new();
    let mut silent = BTreeMap::<&str, Vec<String>>::new();
    for need in needs {
        let name = format!("{} {:.63}", need.kind, need.r#type);
        let last_beat = heartbeat::latest(need.kind, &need.r#type, registrations, heartbeats);
        match registrations.iter().find(|registration| need.is_met_by(registration)) {
            None => unregistered.push(name),
            Some(_) if heartbeat::is_current(last_beat, now) => {}
            Some(registration) => silent.entry(&registration.metadata.name).or_default().push(name),
        }
    }

    let not_running = |(extension, needed_for): (&&str, &Vec<String>)| {
        format!(
            "Extension {extension} is needed for {}, and has no current Lease {} in a namespace \
             extension-{extension} with the label gardener.cloud/role=extension; install it there.",
            name_some(needed_for),
            heartbeat::LEASE
        )
    };
    let mut problems: Vec<String> = silent.iter().map(not_running).collect();
    if !unregistered.is_empty() {
        let names = name_some(&unregistered);
        problems.push(format!("No ControllerRegistration handles {names}; register and install an extension."));
    }
    if problems.is_empty() {
        let message = "Each extension that the seed needs has a current heartbeat.";
        return Finding::new(CONDITION, Status::True, "ExtensionsRunning", message);
    }
    Finding::new(CONDITION, Status::False, "ExtensionsMissing", problems.join(" "))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn an_extension_counts_only_with_a_registration_and_a_current_heartbeat_in_its_namespace() {
        let now: Timestamp = "2026-01-01T12:00:00Z".parse().unwrap();
        let resources = json!([{"kind": "Network", "type": "calico"}]);
        let registered = [Arc::new(view(json!({"metadata": {"name": "cni"}, "spec": {"resources": resources}})))];
        for (r#type, namespace, renewed, expected) in [
            ("calico", "extension-cni", "11:59", "has a current heartbeat"),
            ("calico", "extension-cni-x7k2p", "11:59", "has a current heartbeat"),
            ("calico", "extension-cni", "11:50", "Extension cni is needed for Network calico"),
            ("calico", "extension-other", "11:59", "Extension cni is needed for Network calico"),
            ("cilium", "extension-cni", "11:59", "No ControllerRegistration handles Network cilium"),
        ] {
            let spec = json!({"renewTime": format!("2026-01-01T{renewed}:00.000000Z")});
            let lease = serde_json::from_value(json!({"metadata": {"namespace": namespace}, "spec": spec})).unwrap();
            let found = finding([&Need { kind: "Network", r#type: r#type.into() }], &registered, &[lease], now);
            assert!(found.message.contains(expected), "{}", found.message);
            assert_eq!(found.status == Status::True, expected.starts_with("has"));
        }
    }
}
