//! Rollouts and their controller. The tests play the gardenlets.

mod drain;
mod rights;
mod waves;

use serde_json::{Value, json};

use crate::support::{Api, Garden, Object, Server, condition, merged, operation};

const OLD: &str = "1.27.4";
pub const NEW: &str = "1.27.6";

/// Shoots that are well, and whose windows are hours away.
pub async fn shoots<const N: usize>(garden: &Garden, names: [&str; N]) -> [Object; N] {
    let mut shoots = Vec::new();
    for name in names {
        let shoot = garden.shoot(name, json!({})).await;
        finish(&shoot).await;
        shoots.push(shoot);
    }
    shoots.try_into().ok().unwrap()
}

pub async fn serve(garden: &Garden) -> Server {
    garden.serve("rollout").await
}

pub fn rollout(garden: &Garden, suffix: &str) -> Object {
    garden.kube.object("espalier.dev/v1alpha1", "Rollout", "", &format!("{}{suffix}", garden.id))
}

/// A spec that brings the garden's project to the new version at once, changed by `patch`.
fn order(garden: &Garden, patch: &Value) -> Value {
    let order = json!({"namespace": garden.namespace, "kubernetesVersion": NEW, "waveSizes": [1, 2], "soak": "0s", "ignoreWindows": true});
    merged(order, patch)
}

pub async fn create(api: &Api, garden: &Garden, rollout: &Object, patch: Value) -> Value {
    api.shows("CreateRollout", order(garden, &merged(patch, &json!({"name": rollout.name}))), json!({})).await
}

fn named(rollout: &Object) -> Value {
    json!({"name": rollout.name})
}

/// What a rollout and its status have, if its clusters are in these states.
fn states(state: &str, clusters: &[&str]) -> Value {
    json!({"state": state, "clusters": clusters.iter().map(|state| json!({"state": state})).collect::<Value>()})
}

pub async fn reaches(rollout: &Object, state: &str, clusters: &[&str]) -> Value {
    rollout.becomes(json!({"status": states(state, clusters)})).await["status"].take()
}

async fn version(shoot: &Object) -> Value {
    shoot.get().await["spec"]["kubernetes"]["version"].take()
}

/// Reports that the Shoot's present spec has been carried out, and that it is well.
pub async fn finish(shoot: &Object) {
    report(shoot, "Succeeded", Value::Null).await;
}

async fn report(shoot: &Object, state: &str, errors: Value) {
    let generation = shoot.get().await["metadata"]["generation"].take();
    let status = json!({
        "observedGeneration": generation, "lastOperation": operation("Reconcile", state), "lastErrors": errors,
        "conditions": [condition("APIServerAvailable", "True")],
    });
    shoot.set_status(status).await;
}
