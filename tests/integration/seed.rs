//! Controller `seed` on an empty cluster. No Pod runs there, so the tests say when a Deployment has rolled out.

use serde_json::{Value, json};

use crate::support::{
    CORE, Cluster, Fleet, Kube, Object, Server, assert_includes, eventually, includes, merged, own_crds, workload,
};

const HEALTHY: &str = "SeedSystemComponentsHealthy";
const CRDS: &str = "apiextensions.k8s.io/v1";
const POLICIES: &str = "networking.k8s.io/v1";

struct EmptySeed {
    fleet: Fleet,
    in_garden: Object,
    kube: Kube,
    cluster: Cluster,
}

impl EmptySeed {
    async fn new() -> Self {
        let (fleet, cluster) = tokio::join!(Fleet::new(), Cluster::bare());
        let networks = json!({"pods": "10.1.0.0/16", "services": "10.2.0.0/16", "blockCIDRs": ["198.51.100.0/24"]});
        let spec = json!({"provider": {"type": fleet.id}, "backup": {"provider": fleet.id}, "networks": networks});
        let in_garden = fleet.kube.object(CORE, "Seed", "", &fleet.id).create(json!({"spec": spec})).await;
        Self { fleet, in_garden, kube: cluster.kube().await, cluster }
    }

    async fn serve(&self, mode: &str) -> Server {
        let seed = format!("--seed={}={}", self.fleet.id, self.cluster.kubeconfig().display());
        self.fleet.spawn(&[&seed, mode, "seed"]).await.ready().await
    }

    fn deployment(&self, namespace: &str, name: &str) -> Object {
        self.kube.object("apps/v1", "Deployment", namespace, name)
    }

    async fn webhooks(&self) -> usize {
        let list = async |kind| self.kube.list("admissionregistration.k8s.io/v1", kind, "").await.len();
        list("MutatingWebhookConfiguration").await + list("ValidatingWebhookConfiguration").await
    }

    async fn is_marked_as_prepared(&self) -> bool {
        self.kube.object("v1", "Namespace", "", "garden").get().await["metadata"]["labels"]["espalier.dev/prepared"]
            == "true"
    }

    async fn namespace(&self, name: &str, labels: Value) -> Object {
        self.kube.object("v1", "Namespace", "", name).create(json!({"metadata": {"labels": labels}})).await
    }

    async fn policy_names(&self, namespace: &str) -> Vec<String> {
        let policies = self.kube.list(POLICIES, "NetworkPolicy", namespace).await;
        policies.iter().map(|policy| policy["metadata"]["name"].as_str().unwrap().to_owned()).collect()
    }
}

async fn roll_out(deployment: &Object) {
    let count = deployment.gets("/spec/replicas").await;
    let conditions = json!([
        {"type": "Available", "status": "True"},
        {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"},
    ]);
    let status = json!({
        "observedGeneration": deployment.get().await["metadata"]["generation"], "conditions": conditions,
        "replicas": count, "updatedReplicas": count, "readyReplicas": count, "availableReplicas": count,
    });
    deployment.set_status(status).await;
}

#[tokio::test]
async fn an_empty_cluster_is_prepared_and_then_left_alone() {
    let seed = EmptySeed::new().await;
    let server = seed.serve("--controllers").await;
    let waiting = seed.in_garden.reports(HEALTHY, "False", "SystemComponentsNotRunning").await;
    assert!(waiting["message"].as_str().unwrap().contains("gardener-resource-manager"), "{waiting}");
    assert_eq!((seed.webhooks().await, seed.is_marked_as_prepared().await), (0, false));
    let missing = seed.in_garden.reports("ExtensionsRunning", "False", "ExtensionsMissing").await;
    assert!(missing["message"].as_str().unwrap().contains(&format!("BackupBucket {}", seed.fleet.id)), "{missing}");

    let programs = ["gardener-resource-manager", "etcd-druid"].map(|name| seed.deployment("garden", name));
    for program in &programs {
        roll_out(program).await;
    }
    seed.in_garden.reports(HEALTHY, "True", "SystemComponentsRunning").await;
    assert_eq!((seed.webhooks().await, seed.is_marked_as_prepared().await), (2, true));
    assert!(seed.kube.serves("resources.gardener.cloud/v1alpha1", "managedresources").await);
    assert!(!seed.kube.serves("kubermatic.k8c.io/v1", "clusters").await);
    for program in &programs {
        let pod = merged(program.gets("/spec/template").await, &json!({"metadata": {"name": "trial"}}));
        seed.kube.request(http::Method::POST, "/api/v1/namespaces/garden/pods?dryRun=All", &pod).await.unwrap();
    }

    // What the API server has added to the objects is no reason for a write.
    server.process.line_with(&["the network policies are in place"]).await;
    drop(server);
    let again = seed.serve("--controllers").await;
    for outcome in ["etcd-druid are running", "the network policies are in place"] {
        again.process.line_with(&[outcome]).await;
    }
    assert!(!again.process.output().contains(r#""message":"wrote""#), "{}", again.process.output());

    programs[1].set_status(json!({"availableReplicas": 0, "readyReplicas": 0})).await;
    seed.in_garden.reports(HEALTHY, "False", "SystemComponentsNotRunning").await;
    assert!(seed.is_marked_as_prepared().await);
}

#[tokio::test]
async fn what_someone_else_has_installed_is_used_as_it_is() {
    let seed = EmptySeed::new().await;
    for name in ["garden", "operators"] {
        seed.namespace(name, json!({})).await;
    }
    let of_its_chart = json!({"metadata": {"labels": {"app.kubernetes.io/name": "etcd-druid"}}});
    let druid = seed.deployment("operators", "etcd-druid").create(merged(workload(1), &of_its_chart)).await;
    let manager = seed.deployment("garden", "gardener-resource-manager").create(workload(1)).await;
    let class = seed.kube.object("scheduling.k8s.io/v1", "PriorityClass", "", "gardener-system-900");
    let class = class.create(json!({"value": 7})).await;
    let version =
        json!({"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}});
    let names = json!({"kind": "Etcd", "plural": "etcds"});
    let spec = json!({"group": "druid.gardener.cloud", "names": names, "scope": "Namespaced", "versions": [version]});
    let crd = seed.kube.object(CRDS, "CustomResourceDefinition", "", "etcds.druid.gardener.cloud");
    let crd = crd.create(json!({"spec": spec})).await;
    roll_out(&manager).await;
    // The first release's CRD lacks the defaults without which etcd-druid crashes.
    let mut earlier = own_crds().into_iter().find(|crd| crd["spec"]["names"]["kind"] == "EtcdOpsTask").unwrap();
    earlier["spec"]["versions"][0]["schema"]["openAPIV3Schema"].as_object_mut().unwrap().remove("properties");
    seed.kube.install([earlier]).await;

    let _server = seed.serve("--controllers").await;
    let waiting = seed.in_garden.reports(HEALTHY, "False", "SystemComponentsNotRunning").await;
    assert!(waiting["message"].as_str().unwrap().contains("operators/etcd-druid, which someone else"), "{waiting}");
    roll_out(&druid).await;
    let running = seed.in_garden.reports(HEALTHY, "True", "SystemComponentsRunning").await;
    assert!(running["message"].as_str().unwrap().contains("has not installed Deployment operators/etcd-druid"));
    for object in [&druid, &manager, &class, &crd] {
        assert_includes(
            &object.get().await["metadata"],
            &json!({"generation": 1, "labels": {"espalier.dev/component": null}}),
        );
    }
    assert_eq!((seed.deployment("garden", "etcd-druid").try_get().await, seed.webhooks().await), (None, 0));
    let task = seed.kube.object("druid.gardener.cloud/v1alpha1", "EtcdOpsTask", "garden", "a");
    task.create(json!({"spec": {}})).await.gets("/spec/ttlSecondsAfterFinished").await;

    let gardenlets = json!({"metadata": {"labels": {"name": "ca-seed", "manager-identity": "gardenlet"}}});
    seed.kube.object("v1", "Secret", "garden", "ca-seed-1").create(gardenlets).await;
    manager.patch(json!({"metadata": {"labels": {"changed": "true"}}})).await;
    seed.in_garden.reports(HEALTHY, "False", "CertificateNotRenewed").await;
}

#[tokio::test]
async fn each_kind_of_namespace_gets_its_policies_and_they_follow_the_api_server() {
    let seed = EmptySeed::new().await;
    seed.namespace("shoot--a--theirs", json!({"gardener.cloud/role": "shoot"})).await;
    let ours = seed.namespace("shoot--a--ours", json!({"espalier.dev/shoot-uid": "1"})).await;
    let extension = seed.namespace("extension-a", json!({"gardener.cloud/role": "extension"})).await;
    let server = seed.serve("--controllers").await;
    server.process.line_with(&["extension-a", "the seed is not prepared yet"]).await;
    assert_eq!(seed.policy_names("extension-a").await, [""; 0]);
    for name in ["gardener-resource-manager", "etcd-druid"] {
        roll_out(&seed.deployment("garden", name)).await;
    }
    for namespace in [&ours, &extension] {
        namespace.gets("/metadata/labels/espalier.dev~1network-policies").await;
    }
    let to_api_server = seed.kube.object(POLICIES, "NetworkPolicy", "garden", "allow-to-runtime-apiserver");
    assert_eq!(to_api_server.gets("/spec").await["egress"], Value::Null, "a rule without peers would allow everything");
    let for_all_pods = async |namespace| {
        seed.policy_names(namespace).await.into_iter().filter(|name| !name.starts_with("allow-to-")).collect::<Vec<_>>()
    };
    assert_eq!(for_all_pods("shoot--a--ours").await, ["allow-all-until-reconciled"]);
    assert_eq!(for_all_pods("extension-a").await, ["deny-all"]);
    assert_eq!(for_all_pods("garden").await, [""; 0]);
    assert_eq!(seed.policy_names("shoot--a--theirs").await, [""; 0]);

    let endpoints = json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "kubernetes"}}, "addressType": "IPv4",
        "endpoints": [{"addresses": ["192.0.2.1"]}], "ports": [{"port": 6443}],
    });
    let slice =
        seed.kube.object("discovery.k8s.io/v1", "EndpointSlice", "default", "kubernetes").create(endpoints).await;
    let allowed =
        json!({"spec": {"egress": [{"to": [{"ipBlock": {"cidr": "192.0.2.1/32"}}], "ports": [{"port": 6443}]}]}});
    let to_api_server = seed.kube.object(POLICIES, "NetworkPolicy", &ours.name, "allow-to-runtime-apiserver");
    to_api_server.becomes(allowed.clone()).await;

    // An API server that restarts has no endpoints for a moment.
    slice.patch(json!({"endpoints": []})).await;
    ours.patch(json!({"metadata": {"labels": {"espalier.dev/isolated": "true"}}})).await;
    eventually(async || {
        (for_all_pods("shoot--a--ours").await == ["allow-from-etcd-druid", "deny-all"])
            .then_some(())
            .ok_or("deny-all".into())
    })
    .await;
    assert!(includes(&to_api_server.get().await, &allowed));
}

#[tokio::test]
async fn neither_a_shadow_nor_a_gardenlets_seed_gets_a_write() {
    let seed = EmptySeed::new().await;
    let shadow = seed.serve("--shadow").await;
    shadow.process.line_with(&["Waiting for Deployment"]).await;
    drop(shadow);

    seed.fleet.gardenlet_lease(jiff::Timestamp::now()).await;
    let server = seed.serve("--controllers").await;
    server.process.line_with(&["OwnedByGardenlet"]).await;
    assert_eq!(seed.kube.object("v1", "Namespace", "", "garden").try_get().await, None);
    assert_eq!(seed.kube.list(CRDS, "CustomResourceDefinition", "").await, [Value::Null; 0]);
    assert_eq!(seed.in_garden.get().await["status"]["conditions"], Value::Null);
}
