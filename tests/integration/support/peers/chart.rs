//! Gives a server exactly the rights that the Helm chart grants. It needs `helm` on `PATH`.

use std::{
    fs,
    process::Command,
    sync::atomic::{AtomicUsize, Ordering},
};

use http::Method;
use serde_json::{Value, json};

use crate::support::{Kube, Ran, eventually, scratch_dir};

/// The chart's values that stand for these flags of `espalier serve`.
pub fn values_for(args: &[&str]) -> Value {
    let after = |flag: &str| args.iter().position(|arg| *arg == flag).map(|at| args[at + 1]);
    let list = |flag: &str| after(flag).into_iter().flat_map(|names| names.split(',')).collect::<Vec<_>>();
    let is_read_only = args.contains(&"--read-only");
    let has_seed = after("--seed").is_some();
    let named = [list("--controllers"), list("--shadow")].concat();
    let keeps_states = named.iter().any(|name| ["garden", "shootstate-finalizer"].contains(name));
    let api_writes = ["scale-mcm", "deploy-mcm", "backups", "kubermatic-status"];
    json!({
        "readOnly": is_read_only,
        "controllers": if is_read_only { Vec::new() } else { list("--controllers") },
        "shadow": list("--shadow"),
        "apiWrites": if has_seed && !is_read_only { api_writes.as_slice() } else { &[] },
        "grants": {"secrets": true, "shootStates": has_seed || keeps_states},
        "seeds": if has_seed { json!([{"name": "local"}]) } else { json!([]) },
        "workerType": after("--worker-type").unwrap_or_default(),
        "history": after("--backup-url").map_or(json!({}), |url| json!({"url": url, "recipients": list("--backup-recipient")})),
    })
}

/// Installs the account and the rights of a new release in the namespace `default`, and returns its token.
pub async fn install_account(kube: &Kube, values: &Value) -> String {
    static RELEASES: AtomicUsize = AtomicUsize::new(0);
    let release = format!("espalier-{}-{}", std::process::id(), RELEASES.fetch_add(1, Ordering::Relaxed));
    let dir = scratch_dir();
    let file = dir.path().join("values.json");
    fs::write(&file, values.to_string()).unwrap();
    let mut helm = Command::new("helm");
    helm.args(["template", &release, "deploy/espalier", "--namespace=default", "--show-only=templates/rbac.yaml"]);
    let manifests = Ran::of(helm.arg("--values").arg(file)).await.success();
    install_rendered(kube, &release, &manifests).await
}

/// Like [`install_account`], from what the chart has rendered for `release`.
pub async fn install_rendered(kube: &Kube, release: &str, manifests: &str) -> String {
    for object in serde_saphyr::from_multiple::<Value>(manifests).unwrap() {
        let text = |pointer: &str| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let address =
            kube.object(text("/apiVersion"), text("/kind"), text("/metadata/namespace"), text("/metadata/name"));
        address.put(object.clone()).await;
    }
    let path = format!("/api/v1/namespaces/default/serviceaccounts/{release}/token");
    let mut issued = kube.request(Method::POST, &path, &json!({"spec": {}})).await.unwrap();
    wait_for_rights(kube, release).await;
    serde_json::from_value(issued["status"]["token"].take()).unwrap()
}

/// The authorizer learns of roles through a watch. Every release may list Shoots, or else KKP's Clusters on a seed.
async fn wait_for_rights(kube: &Kube, release: &str) {
    let user = format!("system:serviceaccount:default:{release}");
    eventually(async || {
        for (group, resource) in [("core.gardener.cloud", "shoots"), ("kubermatic.k8c.io", "clusters")] {
            let right = json!({"verb": "list", "group": group, "resource": resource});
            let review = json!({"spec": {"user": user, "resourceAttributes": right}});
            let answer =
                kube.request(Method::POST, "/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).await;
            if answer.unwrap()["status"]["allowed"] == true {
                return Ok(());
            }
        }
        Err(format!("the rights of {user}"))
    })
    .await;
}
