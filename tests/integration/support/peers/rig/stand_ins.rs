//! What the rig plays itself, because the real thing needs a cloud or a machine that boots.
//!
//! Each runs until the test ends. A request that fails is simply made again in the next round.

use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use crate::support::Kube;

const EXTENSIONS: &str = "extensions.gardener.cloud/v1alpha1";
const OPERATION: &str = "gardener.cloud/operation";

/// Makes a round with a copy of `state` every few seconds.
pub(super) fn repeat<S: Clone + Send + 'static, F: Future<Output = ()> + Send + 'static>(
    state: S,
    round: fn(S) -> F,
) -> JoinHandle<()> {
    tokio::spawn(async move {
        loop {
            round(state.clone()).await;
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    })
}

async fn items(kube: &Kube, path: &str) -> Vec<Value> {
    let answer = kube.client.request::<Value>(http::Request::get(path).body(Vec::new()).unwrap()).await;
    answer.ok().and_then(|mut list| serde_json::from_value(list["items"].take()).ok()).unwrap_or_default()
}

async fn send(kube: &Kube, method: Method, path: &str, body: &Value) {
    drop(kube.client.request::<Value>(Kube::build(&method, path, body)).await);
}

fn path_of(api: &str, plural: &str, object: &Value) -> String {
    let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap());
    format!("{api}/namespaces/{namespace}/{plural}/{name}")
}

/// Gives each load balancer its Service's own address, to which the test's network has a route.
pub(super) fn load_balancers(seed: Kube) {
    repeat(seed, |seed| async move {
        for service in items(&seed, "/api/v1/services?fieldSelector=spec.type%3DLoadBalancer").await {
            let ingress = json!([{"ip": service["spec"]["clusterIP"], "ipMode": "Proxy"}]);
            if service["status"]["loadBalancer"]["ingress"] != ingress {
                let path = path_of("/api/v1", "services", &service) + "/status";
                send(&seed, Method::PATCH, &path, &json!({"status": {"loadBalancer": {"ingress": ingress}}})).await;
            }
        }
    });
}

/// Answers for the network and the operating system, both of the type `played`.
pub fn extensions(seed: Kube) {
    repeat(seed, |seed| async move {
        let api = format!("/apis/{EXTENSIONS}");
        for plural in ["networks", "operatingsystemconfigs"] {
            for object in items(&seed, &format!("{api}/{plural}")).await {
                answer(&seed, &path_of(&api, plural, &object), &object).await;
            }
        }
    });
}

async fn answer(seed: &Kube, path: &str, object: &Value) {
    let metadata = &object["metadata"];
    let r#type = match metadata["annotations"][OPERATION].as_str() {
        Some("reconcile") => "Reconcile",
        Some("restore") => "Restore",
        Some("migrate") => "Migrate",
        _ => return,
    };
    let done = json!({"type": r#type, "state": "Succeeded", "progress": 100, "description": "Played", "lastUpdateTime": format!("{:.0}", Timestamp::now())});
    let mut status = json!({"observedGeneration": metadata["generation"], "lastOperation": done});
    if object["spec"]["purpose"] == "provision" {
        let user_data = json!({"stringData": {"cloud_config": user_data(&object["spec"])}});
        let secrets = format!("/api/v1/namespaces/{}/secrets", metadata["namespace"].as_str().unwrap());
        send(seed, Method::POST, &secrets, &json!({"metadata": {"name": "user-data"}})).await;
        send(seed, Method::PATCH, &format!("{secrets}/user-data"), &user_data).await;
        status["cloudConfig"] = json!({"secretRef": {"namespace": metadata["namespace"], "name": "user-data"}});
    }
    send(seed, Method::PATCH, &format!("{path}/status"), &json!({"status": status})).await;
    send(seed, Method::PATCH, path, &json!({"metadata": {"annotations": {OPERATION: null}}})).await;
}

/// A script for a machine with systemd, as the extension of an operating system makes it.
fn user_data(config: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let mut lines = vec!["set -e".to_owned()];
    for file in config["files"].as_array().unwrap() {
        let inline = &file["content"]["inline"];
        let decode = if inline["encoding"] == "b64" { "base64 -d" } else { "cat" };
        let (data, path, mode) = (text(&inline["data"]), text(&file["path"]), file["permissions"].as_u64().unwrap());
        lines.push(format!("printf %s '{data}' | {decode} | install -D -m {mode:o} /dev/stdin {path}"));
    }
    for unit in config["units"].as_array().unwrap() {
        let name = text(&unit["name"]);
        lines.push(format!("cat >/etc/systemd/system/{name} <<'UNIT'\n{}\nUNIT", text(&unit["content"])));
        lines.push(format!("systemctl daemon-reload; systemctl enable --now --no-block {name}"));
    }
    lines.join("\n")
}

/// Plays the cloud's controller manager for the Node of one emulated machine, which has this address.
pub fn cloud_controller(shoot: Kube, provider_id: Value, address: &'static str) {
    repeat((shoot, provider_id, address), |(shoot, provider_id, address)| async move {
        for mut node in items(&shoot, "/api/v1/nodes").await.into_iter().filter(|it| it["spec"]["providerID"].is_null())
        {
            let path = format!("/api/v1/nodes/{}", node["metadata"]["name"].as_str().unwrap());
            let addresses = json!({"status": {"addresses": [{"type": "InternalIP", "address": address}]}});
            send(&shoot, Method::PATCH, &format!("{path}/status"), &addresses).await;
            let taints = node["spec"]["taints"].as_array_mut().unwrap();
            taints.retain(|taint| taint["key"] != "node.cloudprovider.kubernetes.io/uninitialized");
            send(&shoot, Method::PATCH, &path, &json!({"spec": {"providerID": provider_id, "taints": taints}})).await;
        }
    });
}

/// Registers a ready Node in a Shoot for each of its Machines that has an instance.
pub fn nodes(seed: Kube, namespace: String, shoot: Kube) -> JoinHandle<()> {
    repeat((seed, namespace, shoot), |(seed, namespace, shoot)| {
        let path = format!("/apis/machine.sapcloud.io/v1alpha1/namespaces/{namespace}/machines");
        async move {
            for machine in items(&seed, &path).await.iter().filter(|it| it["metadata"]["deletionTimestamp"].is_null()) {
                if let Some(name) = machine["metadata"]["labels"]["node"].as_str() {
                    join(&shoot, name, &machine["spec"]).await;
                }
            }
        }
    })
}

async fn join(shoot: &Kube, name: &str, machine: &Value) {
    let labels = &machine["nodeTemplate"]["metadata"]["labels"];
    let metadata = json!({"name": name, "labels": labels});
    let node = json!({"metadata": metadata, "spec": {"providerID": machine["providerID"]}});
    send(shoot, Method::POST, "/api/v1/nodes", &node).await;
    for secret in items(shoot, "/api/v1/namespaces/kube-system/secrets?labelSelector=worker.gardener.cloud/pool").await
    {
        let applied = json!({"checksum/cloud-config-data": secret["metadata"]["annotations"]["checksum/data-script"]});
        send(shoot, Method::PATCH, &format!("/api/v1/nodes/{name}"), &json!({"metadata": {"annotations": applied}}))
            .await;
    }
    let now = format!("{:.0}", Timestamp::now());
    let ready = json!({"type": "Ready", "status": "True", "lastHeartbeatTime": now});
    let status = json!({"conditions": [ready], "nodeInfo": {"kubeletVersion": "v1.34.3"}});
    send(shoot, Method::PATCH, &format!("/api/v1/nodes/{name}/status"), &json!({"status": status})).await;
}
