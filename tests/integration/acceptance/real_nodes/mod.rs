//! `espalier dev --real-nodes`, where a Shoot's machines are real kubelets.
#![cfg(target_os = "linux")]

mod host;
mod life;
mod rotation;

use serde_json::{Value, json};

use crate::support::{Kube, Object, Sandbox, eventually, includes};

/// The Shoot `mine`, as its user works with it.
struct Cluster<'a> {
    sandbox: &'a Sandbox,
    shoot: Object,
    kube: Kube,
}

impl<'a> Cluster<'a> {
    /// Creates the example Shoot, changed by `patch`, and returns once its API server answers.
    async fn create(sandbox: &'a Sandbox, patch: &Value) -> Self {
        let shoot = sandbox.create_shoot("mine", patch).await;
        let kube = sandbox.enter("mine").await;
        sandbox.run("espalier kubeconfig mine -n garden-local >~/mine.kubeconfig").await;
        Self { sandbox, shoot, kube }
    }

    /// Repeats a command until it succeeds, and gives its output.
    async fn kubectl(&self, arguments: &str) -> String {
        eventually(async || {
            let script = format!(". ~/.espalier/sandbox/env; kubectl --kubeconfig ~/mine.kubeconfig {arguments}");
            let ran = self.sandbox.try_run(&script).await;
            if ran.code == 0 { Ok(ran.stdout) } else { Err(format!("kubectl {arguments}: {}", ran.stderr)) }
        })
        .await
    }

    /// Changes the Shoot's spec, and waits until an operation of this type has carried that out.
    async fn change(&self, spec: Value, operation: &str) {
        self.shoot.patch(json!({"spec": spec})).await;
        self.has_carried_out(operation).await;
    }

    async fn has_carried_out(&self, operation: &str) {
        let generation = self.shoot.get().await["metadata"]["generation"].take();
        let done =
            json!({"observedGeneration": generation, "lastOperation": {"type": operation, "state": "Succeeded"}});
        self.shoot.becomes(json!({"status": done})).await;
    }

    /// The part of a spec that gives the one pool these fields.
    async fn pool_with(&self, fields: Value) -> Value {
        let pool = self.shoot.get().await["spec"]["provider"]["workers"][0].take();
        json!({"provider": {"workers": [crate::support::merged(pool, &fields)]}})
    }

    /// The UIDs of the Nodes.
    async fn nodes(&self) -> Vec<Value> {
        self.kube.list("v1", "Node", "").await.into_iter().map(|mut node| node["metadata"]["uid"].take()).collect()
    }

    /// The Pods of an app that are ready and are not being deleted.
    async fn ready_pods(&self, app: &str) -> Vec<Value> {
        let mut pods = self.kube.list("v1", "Pod", "default").await;
        pods.retain(|pod| {
            let ready = json!({"metadata": {"labels": {"app": app}, "deletionTimestamp": null}});
            includes(pod, &ready) && pod["status"]["containerStatuses"][0]["ready"] == true
        });
        pods
    }

    /// Waits until an app has this many of those.
    async fn runs(&self, app: &str, count: usize) -> Vec<Value> {
        eventually(async || {
            let pods = self.ready_pods(app).await;
            if pods.len() == count { Ok(pods) } else { Err(format!("{count} Pods of {app}, not {}", pods.len())) }
        })
        .await
    }

    /// Deploys an app that says its name in its log, and answers on port 8080 with the name of its Node.
    async fn deploy(&self, app: &str, image: &str, replicas: u8) {
        let script =
            format!("echo {app}; echo $NODE >/index.html; trap exit TERM; busybox httpd -f -p 8080 -h / & wait");
        let container = json!({
            "name": app, "image": image, "command": ["busybox", "sh", "-c", script],
            "env": [{"name": "NODE", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}}],
            "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1},
        });
        let selector = json!({"matchLabels": {"app": app}});
        let apart = json!({"labelSelector": selector, "topologyKey": "kubernetes.io/hostname"});
        let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [apart]}});
        let template =
            json!({"metadata": {"labels": {"app": app}}, "spec": {"containers": [container], "affinity": affinity}});
        let spec = json!({"replicas": replicas, "selector": selector, "template": template});
        self.kube.object("apps/v1", "Deployment", "default", app).create(json!({"spec": spec})).await;
        let spec = json!({"selector": {"app": app}, "ports": [{"port": 80, "targetPort": 8080}]});
        self.kube.object("v1", "Service", "default", app).create(json!({"spec": spec})).await;
    }

    /// What a Service answers when this Pod calls it by its name.
    async fn calls(&self, pod: &Value, service: &str) -> String {
        let pod = pod["metadata"]["name"].as_str().unwrap();
        let url = format!("http://{service}.default.svc.cluster.local");
        self.kubectl(&format!("exec {pod} -- busybox timeout 5 busybox wget -q -O - {url}")).await.trim().to_owned()
    }
}
