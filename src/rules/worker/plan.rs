//! Turns each pool and zone of a Worker into a MachineClass, its Secret and a MachineDeployment.

use serde_json::{Map, Value, json};

use super::{
    Failure,
    provider::{self, Provider},
    zones::Share,
};
use crate::{
    error::Error,
    resources::{
        decode,
        extensions::ADOPTED_ANNOTATION,
        hash::sha256,
        json,
        machines::{DEPLOYMENT_LABEL, MACHINE_CLASS},
        pools::{Pool, SecretKey, WorkerPools},
    },
};

/// As a label selector.
pub const CLASS_SECRETS: &str = "gardener.cloud/purpose=machineclass";
const MAX_ZONES: usize = 2000;

/// The pool's option, and the name of the MachineDeployment's annotation.
const AUTOSCALER_OPTIONS: [(&str, &str); 5] = [
    ("scaleDownUtilizationThreshold", "scale-down-utilization-threshold"),
    ("scaleDownGpuUtilizationThreshold", "scale-down-gpu-utilization-threshold"),
    ("scaleDownUnneededTime", "scale-down-unneeded-time"),
    ("scaleDownUnreadyTime", "scale-down-unready-time"),
    ("maxNodeProvisionTime", "max-node-provision-time"),
];
/// The pool's setting, and the Machine's.
const MACHINE_SETTINGS: [(&str, &str); 6] = [
    ("machineDrainTimeout", "drainTimeout"),
    ("machineHealthTimeout", "healthTimeout"),
    ("machineCreationTimeout", "creationTimeout"),
    ("machinePreserveTimeout", "machinePreserveTimeout"),
    ("disableHealthTimeout", "disableHealthTimeout"),
    ("maxEvictRetries", "maxEvictRetries"),
];

/// One pool in one zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Zone {
    /// Of the MachineDeployment.
    pub name: String,
    /// Of the MachineClass and its Secret. A new one replaces every machine.
    pub class_name: String,
    pub minimum: u32,
    pub maximum: u32,
    pub priority: Option<i32>,
    pub user_data: SecretKey,
    class: Value,
    deployment: Value,
}

pub fn zones(provider: &dyn Provider, whole: &Value, cluster: &Value) -> Result<Vec<Zone>, Failure> {
    let worker: &WorkerPools = &decode(whole.clone()).map_err(Error::from)?;
    if worker.spec.pools.iter().map(|pool| pool.zones.len().max(1)).sum::<usize>() > MAX_ZONES {
        return Err(Failure::configuration(format!("the pools have more than {MAX_ZONES} zones in all")));
    }
    let mut planned: Vec<Zone> = Vec::new();
    for (pool, spec) in worker.spec.pools.iter().zip(json::items(whole, "/spec/pools")) {
        let shown = provider::Pool { spec, worker: whole, cluster };
        let hash = hash(pool, &provider.hash_inputs(shown)?);
        let invalid = |problem: &str| Failure::configuration(format!("pool {:.60} {problem}", pool.name));
        // MCM needs a zone in any case.
        let names = if pool.zones.is_empty() { std::slice::from_ref(&worker.spec.region) } else { &pool.zones };
        let count = u32::try_from(names.len()).unwrap_or(u32::MAX);
        for (index, name) in (0..).zip(names) {
            let own = ProvidersPart { hash: &hash, spec: provider.provider_spec(shown, name)? };
            let zone = zone(worker, pool, name, Share { index, count }, &own).map_err(invalid)?;
            if planned.iter().any(|earlier| earlier.name == zone.name) {
                return Err(invalid("is listed twice"));
            }
            planned.push(zone);
        }
    }
    Ok(planned)
}

struct ProvidersPart<'a> {
    hash: &'a str,
    spec: Value,
}

fn zone(
    worker: &WorkerPools,
    pool: &Pool,
    zone: &str,
    share: Share,
    own: &ProvidersPart,
) -> Result<Zone, &'static str> {
    if pool.node_agent_secret_name.is_empty() {
        return Err("has no nodeAgentSecretName, which says when its nodes must be replaced");
    } else if pool.update_strategy.contains("InPlace") {
        return Err("asks for updates in place, which Espalier cannot do");
    } else if pool.minimum > pool.maximum {
        return Err("has a minimum above its maximum");
    }
    let namespace = &worker.metadata.namespace;
    let name = format!("{namespace}-{}-z{}", pool.name, share.index + 1);
    let class_name = format!("{name}-{}", own.hash);
    let credentials = worker.spec.secret_ref.key(namespace);
    let node = pool.node_template.clone().map(|template| {
        let place = json!({"instanceType": pool.machine_type, "region": worker.spec.region, "zone": zone, "architecture": pool.architecture});
        json::merged(template, &place)
    });
    let class = json!({
        "provider": worker.spec.r#type,
        "providerSpec": own.spec,
        "secretRef": {"namespace": namespace},
        "credentialsSecretRef": credentials,
        "nodeTemplate": node,
    });
    let surge = share.of_count_or_percentage(&pool.max_surge, pool.maximum);
    let unavailable = share.of_count_or_percentage(&pool.max_unavailable, pool.minimum);
    let (surge, unavailable) =
        surge.zip(unavailable).ok_or("needs a count or a percentage in maxSurge and maxUnavailable")?;
    let strategy =
        json!({"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}});
    Ok(Zone {
        deployment: deployment(pool, &name, &class_name, &strategy),
        minimum: share.of(pool.minimum),
        maximum: share.of(pool.maximum),
        priority: pool.priority,
        user_data: pool.user_data_secret_ref.clone(),
        name,
        class_name,
        class,
    })
}

/// Gardener's pool hash.
fn hash(pool: &Pool, providers_inputs: &[String]) -> String {
    let inputs = std::iter::once(&pool.node_agent_secret_name).chain(providers_inputs);
    format!("{:.5}", sha256(&inputs.map(|input| sha256(input)).collect::<String>()))
}

fn deployment(pool: &Pool, name: &str, class_name: &str, strategy: &Value) -> Value {
    let settings = &pool.machine_controller_manager;
    let conditions = settings.get("nodeConditions").and_then(Value::as_array);
    let conditions = conditions.map(|all| all.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(","));
    let mut machine: Map<String, Value> =
        MACHINE_SETTINGS.iter().map(|(from, to)| ((*to).to_owned(), json!(settings.get(*from)))).collect();
    let node = json!({
        "metadata": {"labels": (!pool.labels.is_empty()).then_some(&pool.labels), "annotations": (!pool.annotations.is_empty()).then_some(&pool.annotations)},
        "spec": {"taints": (!pool.taints.is_empty()).then_some(&pool.taints)},
    });
    machine.insert("class".into(), json!({"kind": MACHINE_CLASS.name, "name": class_name}));
    machine.insert("nodeConditions".into(), conditions.into());
    machine.insert("nodeTemplate".into(), node);
    let annotations: Value = (AUTOSCALER_OPTIONS.iter())
        .map(|(option, name)| {
            (format!("autoscaler.gardener.cloud/{name}"), pool.cluster_autoscaler.get(*option).cloned())
        })
        // MCM copies this to the MachineSets, with which it reaches the next seed.
        .chain([(ADOPTED_ANNOTATION.into(), Some("true".into()))])
        .collect();
    json!({
        "metadata": {"labels": {"worker.gardener.cloud/pool": pool.name}, "annotations": annotations},
        "spec": {
            "minReadySeconds": 500,
            "revisionHistoryLimit": 0,
            "strategy": strategy,
            "selector": {"matchLabels": {DEPLOYMENT_LABEL: name}},
            "template": {"metadata": {"labels": {DEPLOYMENT_LABEL: name}}, "spec": machine},
        },
    })
}

/// Each method gives the whole object as it should be, made from the one that exists.
impl Zone {
    /// `user_data` is in base64.
    pub fn secret(live: Value, user_data: &str) -> Value {
        let (label, value) = CLASS_SECRETS.split_once('=').unwrap_or_default();
        json::merged(
            live,
            &json!({"metadata": {"labels": {label: value}}, "type": "Opaque", "data": {"userData": user_data}}),
        )
    }

    pub fn class(&self, live: Value) -> Value {
        let emptied = json!({"providerSpec": null, "nodeTemplate": null, "secretRef": {"name": self.class_name}});
        json::merged(json::merged(live, &emptied), &self.class)
    }

    /// The same zone with the class of another revision.
    pub fn with_class_name(&self, name: &str) -> Self {
        Self { class_name: name.to_owned(), ..self.clone() }
    }

    /// The template's own annotations stay: one of them records the last rollout, and dropping it would start another.
    pub fn deployment(&self, live: Value, is_hibernating: bool) -> Value {
        let current =
            json::member(&live, "/spec").map(|spec| spec.get("replicas").and_then(Value::as_u64).unwrap_or_default());
        let replicas = match current {
            _ if is_hibernating => 0,
            // Within its bounds, the count is cluster-autoscaler's.
            Some(current) => current.clamp(self.minimum.into(), self.maximum.into()),
            None => self.minimum.into(),
        };
        let emptied = json!({"spec": {"template": {"spec": {"nodeTemplate": {"metadata": {"labels": null, "annotations": null}}}}}});
        let mut object = json::merged(json::merged(live, &emptied), &self.deployment);
        if current != Some(replicas) {
            json_patch::merge(&mut object, &json!({"spec": {"replicas": replicas}}));
        }
        object
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn plan(patch: &Value) -> Result<Vec<Zone>, Failure> {
        let pool = json!({"name": "a", "maxSurge": 1, "maxUnavailable": "10%", "nodeAgentSecretName": "gardener-node-agent-a-0123456789abcdef"});
        let worker = json!({"metadata": {"namespace": "ns"}, "spec": {"pools": [json::merged(pool, patch)]}});
        zones(&provider::BuiltIn, &worker, &Value::Null)
    }

    #[test]
    fn the_hash_is_gardeners_and_only_what_needs_new_nodes_moves_it() {
        let class = |patch: Value| plan(&patch).unwrap().remove(0).class_name;
        assert_eq!(class(json!({})), "ns-a-z1-25e07");
        assert_eq!(class(json!({"maximum": 9, "labels": {"a": "b"}, "zones": ["x", "y"]})), "ns-a-z1-25e07");
        assert_ne!(class(json!({"providerConfig": {"disk": 1}})), class(json!({"providerConfig": {"disk": 2}})));
    }

    #[test]
    fn a_pool_that_cannot_be_built_fails_the_whole_plan() {
        for patch in [
            json!({"nodeAgentSecretName": null}),
            json!({"minimum": 1}),
            json!({"maxSurge": "some"}),
            json!({"maxUnavailable": -1}),
            json!({"updateStrategy": "AutoInPlaceUpdate"}),
        ] {
            assert_eq!(plan(&patch).unwrap_err().code, Some("ERR_CONFIGURATION_PROBLEM"), "{patch}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn planning_twice_changes_nothing(minimum in 0..9_u32, more in 0..9_u32, count in 0..4_usize, current in 0..12_u64, asleep: bool) {
            let patch = json!({"minimum": minimum, "maximum": minimum + more, "zones": vec!["z"; count], "labels": {"a": "b"}});
            for zone in plan(&patch).unwrap() {
                let template = json!({"metadata": {"annotations": {"rollout": "1"}}});
                let once = zone.deployment(json!({"spec": {"replicas": current, "template": template}}), asleep);
                prop_assert_eq!(&zone.deployment(once.clone(), asleep), &once);
                prop_assert_eq!(zone.class(zone.class(json!({}))), zone.class(json!({})));
                prop_assert_eq!(&once["spec"]["template"]["metadata"]["annotations"]["rollout"], "1");
                let is_in_bounds = (u64::from(zone.minimum)..=zone.maximum.into()).contains(&current);
                prop_assert!(asleep || !is_in_bounds || once["spec"]["replicas"] == current);
            }
        }
    }
}
