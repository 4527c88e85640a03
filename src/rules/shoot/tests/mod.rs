//! The plans of whole flows, as golden files, and what a plan does about an object that changes under it.

mod clusters;
mod credentials;

use base64::{Engine, prelude::BASE64_STANDARD};
use expect_test::expect_file;
use serde_json::{Value, json};

use self::clusters::{Clusters, NAMESPACE, PROJECT, SECRET};
use super::{
    flows::Step,
    plan::{Intent, Site},
};
use crate::resources::json;

const MCM_FINALIZER: &str = "machine.sapcloud.io/machine-controller-manager";

#[test]
fn the_plans_of_a_shoots_life() {
    let mut clusters = Clusters::new();
    let mut operate = |patch: Value| {
        let plans = clusters.operate(&patch);
        assert!(!plans.contains(SECRET) && !plans.contains(&BASE64_STANDARD.encode(SECRET)), "{plans}");
        plans
    };
    let hibernation = |enabled: bool| json!({"spec": {"hibernation": {"enabled": enabled}}});
    let deletion = json!({"metadata": {"deletionTimestamp": "2026-01-02T00:00:00Z"}});
    expect_file!["../../../../tests/golden/shoot/create.txt"].assert_eq(&operate(json!({})));
    expect_file!["../../../../tests/golden/shoot/at-rest.txt"].assert_eq(&operate(json!({})));
    expect_file!["../../../../tests/golden/shoot/hibernate.txt"].assert_eq(&operate(hibernation(true)));
    expect_file!["../../../../tests/golden/shoot/wake.txt"].assert_eq(&operate(hibernation(false)));
    expect_file!["../../../../tests/golden/shoot/migrate.txt"].assert_eq(&operate(json!({"spec": {"seedName": "b"}})));
    expect_file!["../../../../tests/golden/shoot/restore.txt"].assert_eq(&operate(json!({})));
    expect_file!["../../../../tests/golden/shoot/delete.txt"].assert_eq(&operate(deletion));
}

#[test]
fn the_plans_for_a_shoot_whose_seed_is_prepared_later() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    clusters.prepare_seed();
    expect_file!["../../../../tests/golden/shoot/prepared.txt"].assert_eq(&clusters.operate(&json!({})));

    // The Pods of an isolated control plane keep their labels, even if the seed loses its own.
    clusters.remove(Site::Seed, "Namespace", "garden");
    let plans = clusters.operate(&json!({}));
    assert!(!plans.contains("update Deployment") && !plans.contains("networking"), "{plans}");
}

#[test]
fn what_a_failed_attempt_may_have_encrypted_stays_readable_and_is_rewritten() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    for resources in [json!(["configmaps"]), json!([])] {
        let settings = json!({"encryptionConfig": {"resources": resources}});
        clusters.patch_shoot(&json!({"spec": {"kubernetes": {"kubeAPIServer": settings}}}));
        clusters.run_alone(Step::Certificates, &mut |_, _| {});
        let file = clusters.find(Site::Seed, "Secret", "kube-apiserver-config")["data"]["encryption.yaml"].as_str();
        let config: Value = serde_json::from_slice(&BASE64_STANDARD.decode(file.unwrap()).unwrap()).unwrap();
        assert!(config["resources"][1]["providers"][1]["aescbc"].is_object(), "{resources}");
    }
    for is_rewritten in [true, false] {
        assert_eq!(clusters.operate(&json!({})).contains("rewrite all of resource configmaps"), is_rewritten);
    }
}

/// The objects that a ManagedResource has for the Shoot.
fn in_shoot(clusters: &Clusters, resource: &str) -> Vec<Value> {
    let secret = clusters.find(Site::Seed, "ManagedResource", resource)["spec"]["secretRefs"][0]["name"].as_str();
    let documents = clusters.find(Site::Seed, "Secret", secret.unwrap())["data"]["data.yaml"].as_str();
    serde_saphyr::from_slice_multiple(&BASE64_STANDARD.decode(documents.unwrap()).unwrap()).unwrap()
}

fn with_nodes() -> Clusters {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    clusters.prepare_seed();
    clusters.operate(&json!({}));
    clusters
}

#[test]
fn no_file_of_a_machine_is_empty_since_gardener_would_refuse_it() {
    let mut clusters = with_nodes();
    clusters.operate(&json!({"spec": {"provider": {"workersSettings": {"sshAccess": {"enabled": false}}}}}));
    let secret = json::key(&in_shoot(&clusters, "shoot-gardener-node-agent")[0]).name;
    for purpose in ["init", "original"] {
        let files =
            &clusters.find(Site::Seed, "OperatingSystemConfig", &format!("{secret}-{purpose}"))["spec"]["files"];
        assert!(files.as_array().unwrap().iter().all(|file| file["content"]["inline"]["data"] != ""), "{files}");
    }
}

#[test]
fn a_node_keeps_the_kube_proxy_of_its_version_until_it_is_gone() {
    let mut clusters = with_nodes();
    let daemon_sets = |clusters: &Clusters| -> Vec<String> {
        let objects = in_shoot(clusters, "shoot-core-kube-proxy");
        objects.iter().filter(|it| it["kind"] == "DaemonSet").map(|it| json::key(it).name).collect()
    };
    for (name, version) in [("old", "1.33.5"), ("relabelled", "No_Version")] {
        let labels = json!({"worker.gardener.cloud/pool": "pool", "worker.gardener.cloud/kubernetes-version": version});
        clusters.put(Site::Shoot, "Node", "", name, json!({"metadata": {"labels": labels}}));
    }
    clusters.operate(&json!({}));
    assert_eq!(daemon_sets(&clusters), ["kube-proxy-pool-v1.33.5", "kube-proxy-pool-v1.34.3"]);
    clusters.remove(Site::Shoot, "Node", "old");
    clusters.operate(&json!({}));
    assert_eq!(daemon_sets(&clusters), ["kube-proxy-pool-v1.34.3"]);
    clusters.operate(&json!({"spec": {"kubernetes": {"kubeProxy": {"enabled": false}}}}));
    assert_eq!(daemon_sets(&clusters), [""; 0]);
}

#[test]
fn service_kubernetes_leads_to_the_addresses_behind_a_load_balancers_name() {
    let mut clusters = with_nodes();
    let named = json!({"status": {"loadBalancer": {"ingress": [{"hostname": "a.example.com"}]}}});
    let service = json::merged(clusters.find(Site::Seed, "Service", "kube-apiserver").clone(), &named);
    clusters.put(Site::Seed, "Service", NAMESPACE, "kube-apiserver", service);
    clusters.run_alone(Step::SystemComponents, &mut |_, _| {});
    let slice = clusters.find(Site::Shoot, "EndpointSlice", "kubernetes");
    assert_eq!(slice["endpoints"], json!([{"addresses": ["192.0.2.2"], "conditions": {"ready": true}}]));
}

#[test]
fn what_extensions_add_reaches_the_node_agent_with_the_content_of_their_secrets() {
    let mut clusters = with_nodes();
    let name = json::key(&in_shoot(&clusters, "shoot-gardener-node-agent")[0]).name + "-original";
    let file = json!({"path": "/a", "hostName": "h", "content": {"secretRef": {"name": "theirs", "dataKey": "key"}}});
    let unit = json!({"name": "a.service", "dropIns": [{"name": "a.conf", "content": "a"}]});
    let registries = json!([{"upstream": "example.com"}]);
    let added = json!({
        "spec": {"criConfig": {"containerd": {"registries": registries}}},
        "status": {"extensionFiles": [file], "extensionUnits": [unit]},
    });
    let config = json::merged(clusters.find(Site::Seed, "OperatingSystemConfig", &name).clone(), &added);
    clusters.put(Site::Seed, "OperatingSystemConfig", NAMESPACE, &name, config);
    clusters.put(Site::Seed, "Secret", NAMESPACE, "theirs", json!({"data": {"key": BASE64_STANDARD.encode(SECRET)}}));
    let plans = clusters.run_alone(Step::NodeAgents, &mut |_, _| {});
    assert!(!plans.contains(&BASE64_STANDARD.encode(SECRET)), "{plans}");

    let secret = in_shoot(&clusters, "shoot-gardener-node-agent").remove(0);
    let text = BASE64_STANDARD.decode(secret["data"]["osc.yaml"].as_str().unwrap()).unwrap();
    let config: Value = serde_json::from_slice(&text).unwrap();
    let content = json!({"inline": {"encoding": "b64", "data": BASE64_STANDARD.encode(SECRET)}});
    let expected =
        json!({"extensionFiles": [{"path": "/a", "hostName": "h", "content": content}], "extensionUnits": [unit]});
    assert_eq!(config["status"], expected);
    assert_eq!(config["spec"]["criConfig"]["containerd"]["registries"], registries);
}

#[test]
fn the_autoscaler_stops_before_the_machines_go_and_leaves_with_the_last_range() {
    let mut clusters = with_nodes();
    let plans = clusters.operate(&json!({"spec": {"hibernation": {"enabled": true}}}));
    let position = |text: &str| plans.find(text).unwrap();
    assert!(
        position(&format!("scale Deployment {NAMESPACE}/cluster-autoscaler")) < position("request Worker"),
        "{plans}"
    );
    let mut pools = clusters.find(Site::Garden, "Shoot", "a")["spec"]["provider"]["workers"].clone();
    pools[0]["maximum"] = 1.into();
    let plans = clusters.operate(&json!({"spec": {"hibernation": null, "provider": {"workers": pools}}}));
    assert!(plans.contains(&format!("delete Deployment {NAMESPACE}/cluster-autoscaler")), "{plans}");
}

#[test]
fn a_lost_key_is_never_made_again_once_there_is_an_api_server() {
    for operation in ["Create", "Reconcile"] {
        let mut clusters = Clusters::new();
        clusters.operate(&json!({}));
        clusters.patch_shoot(&json!({"status": {"lastOperation": {"type": operation, "state": "Error"}}}));
        clusters.remove(Site::Seed, "Secret", "ca");
        let plans = clusters.run_alone(Step::Keys, &mut |_, _| {});
        assert!(plans.contains("fail: Secret ca is neither on the seed nor") && !plans.contains("make"), "{plans}");
    }
}

#[test]
fn a_finalizer_that_is_added_after_the_list_stays() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    let machine = |finalizers: &[&str]| json!({"metadata": {"finalizers": finalizers}});
    clusters.put(Site::Seed, "Machine", NAMESPACE, "a", machine(&[MCM_FINALIZER]));
    let mut interference = Some(machine(&[MCM_FINALIZER, "example.com/other"]));
    clusters.run_alone(Step::ReleaseMachines, &mut |clusters, _| {
        interference.take().into_iter().for_each(|it| clusters.put(Site::Seed, "Machine", NAMESPACE, "a", it));
    });
    assert_eq!(clusters.find(Site::Seed, "Machine", "a")["metadata"]["finalizers"], json!(["example.com/other"]));
}

#[test]
fn a_new_object_under_the_name_of_an_overdue_one_keeps_its_finalizers() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    let held = json!({"metadata": {"finalizers": ["example.com/cloud"]}});
    let overdue =
        json!({"metadata": {"finalizers": ["example.com/cloud"], "deletionTimestamp": "2020-01-01T00:00:00Z"}});
    clusters.put(Site::Shoot, "Service", "default", "a", overdue);
    clusters.run_alone(Step::CleanWorkloads, &mut |clusters, intent| {
        if intent == Intent::RemoveFinalizers {
            clusters.put(Site::Shoot, "Service", "default", "a", held.clone());
        }
    });
    assert_eq!(clusters.find(Site::Shoot, "Service", "a")["metadata"]["finalizers"], json!(["example.com/cloud"]));
}

#[test]
fn a_binding_may_name_either_kind_of_secret() {
    for (api_version, kind) in [("v1", "Secret"), ("core.gardener.cloud/v1beta1", "InternalSecret")] {
        let mut clusters = Clusters::new();
        let data = json!({"key": BASE64_STANDARD.encode(kind)});
        let reference = json!({"kind": kind, "namespace": PROJECT, "name": "other"});
        clusters.put(
            Site::Garden,
            kind,
            PROJECT,
            "other",
            json!({"apiVersion": api_version, "kind": kind, "data": data}),
        );
        clusters.put(Site::Garden, "CredentialsBinding", PROJECT, "cloud", json!({"credentialsRef": reference}));
        clusters.operate(&json!({}));
        assert_eq!(clusters.find(Site::Seed, "Secret", "cloudprovider")["data"], data);
    }
}

#[test]
fn an_etcd_that_someone_else_has_added_is_deleted_too() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    clusters.put(Site::Seed, "Etcd", NAMESPACE, "theirs", json!({}));
    let plans = clusters.run_alone(Step::DeleteEtcd, &mut |_, _| {});
    assert!(plans.contains(&format!("confirm the deletion of Etcd {NAMESPACE}/theirs")), "{plans}");
}

#[test]
fn a_volume_keeps_the_size_that_a_webhook_has_given_it() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    let resized = json!({"spec": {"storageCapacity": "33Gi"}});
    let etcd = json::merged(clusters.find(Site::Seed, "Etcd", "etcd-main").clone(), &resized);
    clusters.put(Site::Seed, "Etcd", NAMESPACE, "etcd-main", etcd.clone());
    clusters.operate(&json!({}));
    assert_eq!(clusters.find(Site::Seed, "Etcd", "etcd-main")["spec"], etcd["spec"]);
}

#[test]
fn a_request_that_etcd_druid_has_removed_too_soon_is_made_again() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({"spec": {"hibernation": {"enabled": true}}}));
    for step in [Step::Etcd, Step::StopEtcd] {
        let plans = clusters.run_to_the_end(step, &|clusters| {
            let missed = json!({"status": {"observedGeneration": 0}});
            let etcd = json::merged(clusters.find(Site::Seed, "Etcd", "etcd-main").clone(), &missed);
            clusters.put(Site::Seed, "Etcd", NAMESPACE, "etcd-main", etcd);
        });
        let requests = plans.lines().filter(|line| line.ends_with(r#"operation: (absent) -> "reconcile""#));
        assert!(requests.count() >= 8, "{plans}");
    }
}

#[test]
fn the_ranges_that_the_cloud_assigns_reach_the_shoot_and_the_cluster() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    let networking = json!({"pods": ["100.96.0.0/11", "2001:db8::/56"]});
    let status =
        json!({"status": {"nodesCIDR": "10.0.0.0/16", "egressCIDRs": ["192.0.2.7/32"], "networking": networking}});
    let infrastructure = json::merged(clusters.find(Site::Seed, "Infrastructure", "a").clone(), &status);
    clusters.put(Site::Seed, "Infrastructure", NAMESPACE, "a", infrastructure);
    clusters.operate(&json!({}));
    let expected = json!({
        "nodes": ["10.0.0.0/16"], "pods": networking["pods"], "services": ["100.64.0.0/13"], "egressCIDRs": ["192.0.2.7/32"],
    });
    assert_eq!(clusters.find(Site::Garden, "Shoot", "a")["status"]["networking"], expected);
    assert_eq!(clusters.find(Site::Seed, "Cluster", NAMESPACE)["spec"]["shoot"]["status"]["networking"], expected);
}

#[test]
fn only_a_control_plane_that_was_built_for_it_must_spread() {
    let (must, should) = ("DoNotSchedule", "ScheduleAnyway");
    for (tolerated, expected) in [
        ([Some("node"), Some("node")], &[must][..]),
        ([Some("zone"), Some("zone")], &[must, must]),
        ([Some("node"), Some("zone")], &[must, should]),
        ([None, Some("zone")], &[should, should]),
    ] {
        let mut clusters = Clusters::new();
        for failure in tolerated {
            let availability = failure.map(|failure| json!({"failureTolerance": {"type": failure}}));
            clusters.operate(&json!({"spec": {"controlPlane": {"highAvailability": availability}}}));
        }
        let etcd = |name| &clusters.find(Site::Seed, "Etcd", name)["spec"]["schedulingConstraints"];
        let api_server = &clusters.find(Site::Seed, "Deployment", "kube-apiserver")["spec"]["template"]["spec"];
        for pod in [api_server, etcd("etcd-main"), etcd("etcd-events")] {
            let constraints = pod["topologySpreadConstraints"].as_array().unwrap().iter();
            let rules: Vec<&str> = constraints.map(|it| it["whenUnsatisfiable"].as_str().unwrap()).collect();
            assert_eq!(rules, expected, "{tolerated:?}");
        }
        assert_eq!(clusters.find(Site::Seed, "PodDisruptionBudget", "kube-apiserver")["spec"]["maxUnavailable"], 1);
    }
}

#[test]
fn a_deletion_needs_none_of_the_private_keys_that_only_a_reconcile_restores() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    for name in ["ca", "ca-etcd", "ca-kubelet", "gardener-internal"] {
        clusters.remove(Site::Seed, "Secret", name);
    }
    let plans = clusters.operate(&json!({"metadata": {"deletionTimestamp": "2026-01-02T00:00:00Z"}}));
    assert!(plans.contains("delete Worker") && !plans.contains("fail:"), "{plans}");
}

#[test]
fn the_namespace_has_a_label_for_each_extension_while_that_is_enabled() {
    let mut clusters = Clusters::new();
    for is_disabled in [false, true] {
        clusters.operate(&json!({"spec": {"extensions": [{"type": "cert", "disabled": is_disabled}]}}));
        let label = json::label(clusters.find(Site::Seed, "Namespace", NAMESPACE), "extensions.gardener.cloud/cert");
        assert_eq!(label == "true", !is_disabled);
    }
}

#[test]
fn a_copy_that_cannot_begin_says_why() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    clusters.operate(&json!({"spec": {"seedName": "b"}}));
    clusters.run_alone(Step::Namespace, &mut |_, _| {});
    let stuck = json!({"status": {"lastError": "the Job is forbidden"}});
    let plans = clusters.run_to_the_end(Step::CopyBackups, &|clusters| {
        clusters.put(Site::Seed, "EtcdCopyBackupsTask", NAMESPACE, "copy-backups", stuck.clone());
    });
    assert!(plans.contains("fail: etcd-druid cannot begin to copy the backups: the Job is forbidden"), "{plans}");
}

#[test]
fn a_store_that_the_seed_does_not_name_keeps_its_own_schedule() {
    let mut clusters = Clusters::new();
    let seed = json::merged(clusters.find(Site::Garden, "Seed", "a").clone(), &json!({"spec": {"backup": null}}));
    clusters.put(Site::Garden, "Seed", "", "a", seed);
    clusters.operate(&json!({}));
    let own = json!({"spec": {"backup": {"store": {"container": "own", "prefix": "a"}, "fullSnapshotSchedule": "0 3 * * *"}}});
    let etcd = json::merged(clusters.find(Site::Seed, "Etcd", "etcd-main").clone(), &own);
    clusters.put(Site::Seed, "Etcd", NAMESPACE, "etcd-main", etcd.clone());
    clusters.operate(&json!({}));
    assert_eq!(clusters.find(Site::Seed, "Etcd", "etcd-main")["spec"], etcd["spec"]);
}

#[test]
fn on_crds_credentials_of_another_namespace_are_copied_only_if_that_is_shared() {
    let mut clusters = Clusters::new();
    clusters.operate(&json!({}));
    let reference = json!({"kind": "Secret", "namespace": "garden", "name": "theirs"});
    clusters.put(Site::Garden, "CredentialsBinding", PROJECT, "cloud", json!({"credentialsRef": reference}));
    let data = json!({"key": BASE64_STANDARD.encode("theirs")});
    clusters.put(Site::Garden, "Secret", "garden", "theirs", json!({"data": data}));
    for (shared, is_copied) in [("other", false), ("garden", true)] {
        clusters.shared_namespaces = vec![shared.into()];
        let plans = clusters.run_alone(Step::Credentials, &mut |_, _| {});
        assert_eq!(plans.contains("fail: its binding names garden/theirs"), !is_copied, "{plans}");
        assert_eq!(clusters.find(Site::Seed, "Secret", "cloudprovider")["data"] == data, is_copied);
    }
}
