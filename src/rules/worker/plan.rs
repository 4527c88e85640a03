//! Checks a Worker's pools, and spreads each over its zones.

use std::collections::HashSet;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde_json::Value;

use super::{
    provider::{Pool, Provider},
    share::Share,
    zone::Zone,
};
use crate::{
    error::Error,
    resources::{
        FromJson, Key, Parsed,
        full::{
            Resource, Typed,
            extensions::{Worker, WorkerPool},
            machines::{ClassNodeTemplate, MachineClass, MachineDeployment, RollingUpdate},
        },
        hash::sha256,
        json,
    },
    rules::extension::Failure,
};

const MAX_ZONES: usize = 2000;

/// Reads a whole Worker, keeping the JSON that a provider is shown.
pub fn read_worker(worker: &Value) -> Result<Parsed<Worker>, Error> {
    Ok(Parsed::from_json(&Worker::KIND, worker.clone())?)
}

/// Plans every zone of every pool. One pool that cannot be built fails the whole plan.
pub fn zones<'a>(
    provider: &dyn Provider,
    worker: &'a Parsed<Worker>,
    cluster: &Value,
) -> Result<Vec<Zone<'a>>, Failure> {
    let spec = &worker.typed.spec;
    if spec.pools.iter().map(|pool| zone_names(pool, &spec.region).len()).sum::<usize>() > MAX_ZONES {
        return Err(Failure::configuration(format!("the pools have more than {MAX_ZONES} zones in all")));
    }
    let mut planned = Vec::new();
    let mut names = HashSet::new();
    for (pool, pool_json) in pools(worker) {
        let shown = Pool { spec: pool_json, worker: &worker.json, cluster, typed: pool, region: &spec.region };
        let hash = pool_hash(pool, &provider.hash_inputs(shown)?);
        let zones = zone_names(pool, &spec.region);
        let count = u32::try_from(zones.len()).unwrap_or(u32::MAX);
        for (index, zone) in (0..).zip(zones) {
            let driver = provider.driver().unwrap_or(&spec.r#type);
            let class = class(&worker.typed, pool, zone, driver, provider.provider_spec(shown, zone)?);
            let zone = plan_zone(&worker.typed, pool, Share { index, count }, &hash, class)?;
            if !names.insert(zone.name.clone()) {
                return Err(invalid(pool, "is listed twice"));
            }
            planned.push(zone);
        }
    }
    Ok(planned)
}

/// Each pool together with its JSON, which also has the fields that our type lacks.
pub fn pools(worker: &Parsed<Worker>) -> impl Iterator<Item = (&WorkerPool, &Value)> {
    let whole_pools = worker.json.pointer("/spec/pools").and_then(Value::as_array).into_iter().flatten();
    worker.typed.spec.pools.iter().zip(whole_pools)
}

/// The MachineClasses and MachineDeployments that a new Worker gets, as manifests.
pub fn preview(provider: &dyn Provider, worker: &Value, cluster: &Value) -> Result<Vec<Value>, Failure> {
    let worker = read_worker(worker)?;
    let mut manifests = Vec::new();
    for zone in zones(provider, &worker, cluster)? {
        let mut class = MachineClass::named(&Key::new(zone.namespace, &zone.class_name));
        zone.apply_to_class(&mut class);
        let mut deployment = MachineDeployment::named(&Key::new(zone.namespace, &zone.name));
        zone.apply_to_deployment(&mut deployment, false);
        manifests.extend([class.to_manifest(), deployment.to_manifest()]);
    }
    for manifest in manifests.iter_mut().filter_map(Value::as_object_mut) {
        manifest.remove("status");
    }
    Ok(manifests)
}

/// MCM needs a zone in any case, so a pool without zones has the region as its one.
fn zone_names<'a>(pool: &'a WorkerPool, region: &'a String) -> &'a [String] {
    pool.zones.as_deref().filter(|zones| !zones.is_empty()).unwrap_or(std::slice::from_ref(region))
}

fn plan_zone<'a>(
    worker: &'a Worker,
    pool: &'a WorkerPool,
    share: Share,
    hash: &str,
    class: MachineClass,
) -> Result<Zone<'a>, Failure> {
    check_pool(pool)?;
    let bound = |bound: Option<&IntOrString>, total| {
        let part = bound.and_then(|bound| share.part_of_bound(bound, total));
        part.ok_or_else(|| invalid(pool, "needs a count or a percentage in maxSurge and maxUnavailable"))
    };
    let rollout = RollingUpdate {
        max_surge: Some(bound(pool.max_surge.as_ref(), pool.maximum)?),
        max_unavailable: Some(bound(pool.max_unavailable.as_ref(), pool.minimum)?),
    };
    let preserved = pool.machine_controller_manager.as_ref().and_then(|it| it.auto_preserve_failed_machine_max);
    let preserved = u32::try_from(preserved.unwrap_or_default())
        .map_err(|_| invalid(pool, "has a negative autoPreserveFailedMachineMax"))?;
    let namespace = worker.metadata.namespace.as_deref().unwrap_or_default();
    let name = format!("{namespace}-{}-z{}", pool.name, share.index + 1);
    Ok(Zone {
        pool,
        class_name: format!("{name}-{hash}"),
        name,
        minimum: share.part_of(pool.minimum),
        maximum: share.part_of(pool.maximum),
        namespace,
        rollout,
        preserved: share.part_of(preserved),
        class,
    })
}

fn check_pool(pool: &WorkerPool) -> Result<(), Failure> {
    if pool.node_agent_secret_name.as_deref().is_none_or(str::is_empty) {
        Err(invalid(pool, "has no nodeAgentSecretName, which says when its nodes must be replaced"))
    } else if pool.update_strategy.as_deref().is_some_and(|strategy| strategy.contains("InPlace")) {
        Err(invalid(pool, "asks for updates in place, which Espalier cannot do"))
    } else if pool.minimum > pool.maximum {
        Err(invalid(pool, "has a minimum above its maximum"))
    } else {
        Ok(())
    }
}

fn invalid(pool: &WorkerPool, problem: &str) -> Failure {
    Failure::configuration(format!("pool {:.60} {problem}", pool.name))
}

fn class(worker: &Worker, pool: &WorkerPool, zone: &str, driver: &str, provider_spec: Value) -> MachineClass {
    let node_template = pool.node_template.clone().map(|node| ClassNodeTemplate {
        capacity: node.capacity,
        virtual_capacity: node.virtual_capacity,
        instance_type: pool.machine_type.clone(),
        region: worker.spec.region.clone(),
        zone: zone.to_owned(),
        architecture: pool.architecture.clone(),
    });
    MachineClass {
        provider: Some(driver.to_owned()),
        provider_spec: json::without_nulls(provider_spec),
        credentials_secret_ref: Some(worker.spec.secret_ref.key(&worker.key().namespace).into()),
        node_template,
        ..MachineClass::default()
    }
}

/// Gardener's pool hash. **A change to how it is made replaces every node.**
fn pool_hash(pool: &WorkerPool, providers_inputs: &[String]) -> String {
    let node_agent_secret = pool.node_agent_secret_name.as_deref().unwrap_or_default();
    let inputs = std::iter::once(node_agent_secret).chain(providers_inputs.iter().map(String::as_str));
    format!("{:.5}", sha256(&inputs.map(sha256).collect::<String>()))
}

#[cfg(test)]
mod tests {
    use expect_test::expect_file;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::{rules::worker::provider::BuiltIn, testing::seeded};

    const WORKER: &str = include_str!("../../../tests/golden/worker/worker.json");

    fn worker(patch: &Value) -> Parsed<Worker> {
        let secret = "gardener-node-agent-a-0123456789abcdef";
        let pool = json!({"name": "a", "maxSurge": 1, "maxUnavailable": "10%", "nodeAgentSecretName": secret});
        read_worker(&json!({"metadata": {"namespace": "ns"}, "spec": {"pools": [json::merged(pool, patch)]}})).unwrap()
    }

    fn plan(worker: &Parsed<Worker>) -> Result<Vec<Zone<'_>>, Failure> {
        zones(&BuiltIn, worker, &Value::Null)
    }

    /// What the stored object would be after `edit`.
    fn edited<T: Resource>(stored: &Value, edit: impl Fn(&mut T)) -> Value {
        let live = Parsed::<T>::from_json(&T::KIND, stored.clone()).unwrap();
        let mut object = live.typed.clone();
        edit(&mut object);
        live.edited(&object)
    }

    /// A change of a name or a template in this file would replace the nodes of existing Shoots.
    #[test]
    fn a_worker_gets_the_same_objects_in_every_release() {
        let objects = Value::from(preview(&BuiltIn, &serde_json::from_str(WORKER).unwrap(), &Value::Null).unwrap());
        expect_file!["../../../tests/golden/worker/planned.json"].assert_eq(&format!("{objects:#}\n"));
    }

    #[test]
    fn the_objects_of_an_earlier_release_are_taken_over_without_a_write() {
        let stored: Vec<Value> =
            serde_json::from_str(include_str!("../../../tests/golden/worker/planned.json")).unwrap();
        let worker = read_worker(&serde_json::from_str(WORKER).unwrap()).unwrap();
        for (zone, stored) in plan(&worker).unwrap().iter().zip(stored.chunks(2)) {
            assert_eq!(edited(&stored[0], |class| zone.apply_to_class(class)), stored[0]);
            assert_eq!(edited(&stored[1], |deployment| zone.apply_to_deployment(deployment, false)), stored[1]);
        }
    }

    #[test]
    fn the_hash_is_gardeners_and_only_what_needs_new_nodes_moves_it() {
        let class = |patch: Value| plan(&worker(&patch)).unwrap().remove(0).class_name;
        assert_eq!(class(json!({})), "ns-a-z1-25e07");
        assert_eq!(class(json!({"maximum": 9, "labels": {"a": "b"}, "zones": ["x", "y"]})), "ns-a-z1-25e07");
        assert_ne!(class(json!({"providerConfig": {"disk": 1}})), class(json!({"providerConfig": {"disk": 2}})));
    }

    #[test]
    fn preserved_machines_are_spread_over_the_zones_and_replace_none() {
        let deployments = |count: Option<i32>| {
            let settings = json!({"autoPreserveFailedMachineMax": count});
            let worker = worker(&json!({"zones": ["a", "b", "c"], "machineControllerManager": settings}));
            let mut deployments = vec![MachineDeployment::default(); 3];
            for (zone, deployment) in plan(&worker).unwrap().iter().zip(&mut deployments) {
                deployment.spec.auto_preserve_failed_machine_max = Some(9);
                zone.apply_to_deployment(deployment, false);
            }
            deployments.into_iter().map(|it| (it.spec.auto_preserve_failed_machine_max, it.spec.template)).unzip()
        };
        let (counts, templates): (Vec<_>, Vec<_>) = deployments(None);
        assert_eq!(counts, [None; 3]);
        assert_eq!(deployments(Some(4)), (vec![Some(2), Some(1), Some(1)], templates.clone()));
        assert_eq!(deployments(Some(1)), (vec![Some(1), None, None], templates));
    }

    #[test]
    fn a_pool_that_cannot_be_built_fails_the_whole_plan() {
        for patch in [
            json!({"nodeAgentSecretName": null}),
            json!({"minimum": 1}),
            json!({"maxSurge": "some"}),
            json!({"maxUnavailable": -1}),
            json!({"machineControllerManager": {"autoPreserveFailedMachineMax": -1}}),
            json!({"updateStrategy": "AutoInPlaceUpdate"}),
        ] {
            assert_eq!(plan(&worker(&patch)).unwrap_err().code(), Some("ERR_CONFIGURATION_PROBLEM"), "{patch}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn planning_twice_changes_nothing(
            minimum in 0..9_u32,
            more in 0..9_u32,
            count in 0..4_usize,
            current in 0..12_u32,
            asleep: bool,
        ) {
            let zones = vec!["z"; count];
            let pool = json!({"minimum": minimum, "maximum": minimum + more, "zones": zones, "labels": {"a": "b"}});
            let worker = worker(&pool);
            for zone in plan(&worker).unwrap() {
                let deployment = |stored: &Value| edited(stored, |it| zone.apply_to_deployment(it, asleep));
                let class = |stored: &Value| edited(stored, |it| zone.apply_to_class(it));
                let template = json!({"metadata": {"annotations": {"rollout": "1"}}});
                let once = deployment(&json!({"spec": {"replicas": current, "template": template, "paused": true}}));
                prop_assert_eq!(&deployment(&once), &once);
                prop_assert_eq!(class(&class(&json!({}))), class(&json!({})));
                prop_assert_eq!(&once["spec"]["template"]["metadata"]["annotations"]["rollout"], "1");
                prop_assert_eq!(&once["spec"]["paused"], true);
                let is_in_bounds = (zone.minimum..=zone.maximum).contains(&current);
                prop_assert!(asleep || !is_in_bounds || once["spec"]["replicas"] == current);
            }
        }
    }
}
