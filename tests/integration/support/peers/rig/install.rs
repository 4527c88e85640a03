//! Takes an empty cluster to a working seed, by the steps of `docs/guides/seed.md`.

use http::Method;
use serde_json::{Value, json};

use super::{Rig, Seed, images, machine::file};
use crate::support::{merged, peers};

const EXTENSION: &str = "gardener-extension-provider-aws";
const EXTENSION_NAMESPACE: &str = "extension-provider-aws";

impl Rig {
    /// Installs or upgrades Espalier on a seed by its chart, with these controllers and exactly their rights.
    pub async fn install_espalier(&self, seed: &Seed, controllers: &[&str]) {
        let values = json!({
            "readOnly": false, "controllers": controllers, "grants": {"secrets": true, "shootStates": true},
            "garden": {"kubeconfigSecret": "garden-kubeconfig", "namespace": "default"}, "seeds": [{"name": seed.name}],
            "replicas": 1,
            "config": {"controllers": {"shoot": {"permitDuration": "90s"}}}, "tls": {"enabled": false},
        });
        let for_garden = merged(values.clone(), &json!({"rbac": {"only": "garden"}}));
        let token = peers::chart::install_account(&self.garden.kube, &for_garden).await;
        seed.kube.object("v1", "Namespace", "", "espalier").put(json!({})).await;
        self.give_garden_access(seed, "espalier", &token).await;
        helm(seed, "espalier", "espalier", "deploy/espalier", &values).await;
        seed.rolls_out("espalier", "espalier").await;
    }

    /// Installs the AWS extension by its own chart, and gives it what a gardenlet would add.
    pub async fn install_extension(&self, seed: &Seed) {
        let labels = json!({"gardener.cloud/role": "extension"});
        seed.kube
            .object("v1", "Namespace", "", EXTENSION_NAMESPACE)
            .create(json!({"metadata": {"labels": labels}}))
            .await;
        self.give_garden_access(seed, EXTENSION_NAMESPACE, &self.extension_token().await).await;

        let storage = json!({"provisioner": "kubernetes.io/no-provisioner"});
        let values = json!({
            "image": {"repository": images::EXTENSION, "tag": "1"},
            "gardener": {"version": "v1.149.3", "seed": {"provider": "aws", "spec": {"settings": {"topologyAwareRouting": {"enabled": false}}}}},
            "config": {"etcd": {"storage": storage}, "featureGates": {"MTUCustomizer": false}},
        });
        let chart = peers::path(&format!("charts/{EXTENSION}"));
        helm(seed, EXTENSION_NAMESPACE, "provider-aws", chart.to_str().unwrap(), &values).await;
        let container = json!({
            "name": EXTENSION,
            "env": [{"name": "GARDEN_KUBECONFIG", "value": "/var/run/garden/kubeconfig"}],
            "volumeMounts": [{"name": "garden", "mountPath": "/var/run/garden"}],
        });
        let volume = json!({"name": "garden", "secret": {"secretName": "garden-kubeconfig"}});
        let patch = json!({"spec": {"template": {"spec": {"containers": [container], "volumes": [volume]}}}});
        let command = format!("kubectl --namespace={EXTENSION_NAMESPACE} patch deployment {EXTENSION} --patch={patch}");
        seed.run(&command).await.success();
        seed.rolls_out(EXTENSION_NAMESPACE, EXTENSION).await;
    }

    /// The extension reads a Shoot's machines from its ShootState after a move.
    async fn extension_token(&self) -> String {
        const RBAC: &str = "rbac.authorization.k8s.io/v1";
        let garden = &self.garden.kube;
        let account = garden.object("v1", "ServiceAccount", "default", "extensions");
        account.clone().put(json!({})).await;
        let rule = json!({"apiGroups": ["core.gardener.cloud"], "resources": ["shootstates"], "verbs": ["get"]});
        garden.object(RBAC, "ClusterRole", "", "extensions").put(json!({"rules": [rule]})).await;
        let binding = json!({
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "extensions"},
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "extensions"}],
        });
        garden.object(RBAC, "ClusterRoleBinding", "", "extensions").put(binding).await;
        let issued = garden.request(Method::POST, &format!("{}/token", account.path()), &json!({"spec": {}})).await;
        issued.unwrap()["status"]["token"].as_str().unwrap().to_owned()
    }

    async fn give_garden_access(&self, seed: &Seed, namespace: &str, token: &str) {
        let secret = json!({"stringData": {"kubeconfig": self.garden.kubeconfig(token)}});
        seed.kube.object("v1", "Secret", namespace, "garden-kubeconfig").put(secret).await;
    }
}

async fn helm(seed: &Seed, namespace: &str, release: &str, chart: &str, values: &Value) {
    let values = file(&format!("{}/{release}.json", seed.name), values);
    seed.run(&format!("helm upgrade --install --namespace={namespace} {release} {chart} --values={values}"))
        .await
        .success();
}
