//! gardener-metrics-exporter and Espalier give the same series for one garden.

use std::collections::BTreeMap;

use serde_json::json;

use crate::support::{
    Cluster, Garden, Process, Protocol, condition, eventually, merged, operation,
    peers::{self, free_ports},
    program, series,
};

/// Gives the garden an object for each series of the exporter, and a Shoot for each customisation.
async fn populate(garden: &Garden) {
    let id = &garden.id;
    let subject = |kind: &str, name: &str| json!({"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name, "role": "admin"});
    let members =
        [subject("User", "one@example.com"), subject("Group", "team"), subject("User", "system:serviceaccount:a:b")];
    let billing = json!({"billing.gardener.cloud/costObject": "a \"quoted\" \\ one", "billing.gardener.cloud/costObjectType": "wbs"});
    garden.managed_seed().await;
    for project in [garden.project.clone(), garden.global("Project", "g")] {
        project.patch(json!({"metadata": {"annotations": billing}, "spec": {"members": members}})).await;
        project.set_status(json!({"phase": "Ready"})).await;
    }
    garden.report_as_gardenlet(&garden.seed).await;
    let status = json!({"kubernetesVersion": "v1.34.3", "capacity": {"shoots": "2k", "memory": "1Gi"}, "lastOperation": operation("Reconcile", "Processing")});
    garden.seed.set_status(status).await;
    let taints = json!([{"key": "seed.gardener.cloud/protected"}]);
    garden
        .another_seed("-hidden", json!({"spec": {"taints": taints, "settings": {"scheduling": {"visible": false}}}}))
        .await;
    add_gardenlet(garden).await;

    garden.shoot("plain", json!({})).await;
    garden.shoot("new", json!({"spec": {"seedName": null}, "status": null})).await;
    let networking = json!({"type": null, "nodes": null, "pods": null, "services": "100.64.0.0/13"});
    let workerless = json!({"provider": {"workers": null}, "secretBindingName": null, "networking": networking});
    garden.shoot("workerless", json!({"spec": workerless})).await;
    let conditions = [
        ("APIServerAvailable", "True"),
        ("EveryNodeReady", "False"),
        ("ControlPlaneHealthy", "Progressing"),
        ("OfAnExtension", "Unknown"),
    ];
    let status = json!({
        "technicalID": format!("shoot--{id}--unwell"), "hibernated": true, "gardener": {"version": "v1.149.3"},
        "lastOperation": operation("Create", "Error"),
        "lastErrors": [{"description": "no", "codes": ["ERR_INFRA_QUOTA_EXCEEDED"]}],
        "conditions": conditions.map(|(r#type, status)| condition(r#type, status)),
        "constraints": [condition("MaintenancePreconditionsSatisfied", "False")],
    });
    let labels = json!({"business-critical": "true", "shoot.gardener.cloud/status": "unhealthy"});
    garden.shoot("unwell", json!({"metadata": {"labels": labels}, "status": status})).await;

    garden.register("-extension", json!(null)).await;
    let marks = json!({"labels": {"a": "b"}, "annotations": {"c": "d"}, "taints": [{"key": "e", "effect": "NoSchedule"}], "maximum": 7});
    let gates = json!({"featureGates": {"APIResponseCompression": true, "AllAlpha": false}});
    let spec = json!({
        "purpose": "evaluation", "dns": {"domain": "custom.example.org"}, "extensions": [{"type": format!("{id}-extension")}],
        "provider": {"workers": [garden.pool("a", "1.1.0"), merged(garden.pool("b", "1.2.0"), &marks)]},
        "kubernetes": {
            "kubeAPIServer": merged(gates.clone(), &json!({"admissionPlugins": [{"name": "PodNodeSelector"}]})),
            "kubeControllerManager": merged(gates.clone(), &json!({"horizontalPodAutoscaler": {"syncPeriod": "1m"}})),
            "kubeScheduler": gates, "kubeProxy": {"mode": "IPVS"}, "kubelet": {"podPidsLimit": 200},
        },
        "addons": {"nginxIngress": {"enabled": true}, "kubernetesDashboard": {"enabled": true}},
        "hibernation": {"enabled": true, "schedules": [{"start": "0 19 * * *"}]},
        "maintenance": {"autoUpdate": {"kubernetesVersion": false, "machineImageVersion": false}},
        "controlPlane": {"highAvailability": {"failureTolerance": {"type": "node"}}},
    });
    garden
        .shoot("custom", json!({"spec": spec, "status": {"conditions": [condition("APIServerAvailable", "True")]}}))
        .await;
}

async fn add_gardenlet(garden: &Garden) {
    let config = json!({
        "apiVersion": "gardenlet.config.gardener.cloud/v1alpha1", "kind": "GardenletConfiguration",
        "seedConfig": {"spec": garden.seed.get().await["spec"]},
    });
    let deployment = json!({"helm": {"ociRepository": {"ref": "example.org/gardenlet:v1"}}});
    let status = json!({"observedGeneration": 1, "conditions": [condition("GardenletReconciled", "True")]});
    let gardenlet = garden.kube.object(
        "seedmanagement.gardener.cloud/v1alpha1",
        "Gardenlet",
        "garden",
        &format!("{}-own", garden.id),
    );
    gardenlet.create(json!({"spec": {"config": config, "deployment": deployment}, "status": status})).await;
}

fn of_the_garden(text: &str) -> BTreeMap<String, f64> {
    series(text).into_iter().filter(|(series, _)| series.starts_with("garden_")).collect()
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn every_series_of_the_exporter_has_the_same_labels_and_value() {
    let garden = Garden::on(Cluster::for_all_tests(Cluster::gardeners), Garden::new_id()).await;
    populate(&garden).await;
    let [port] = free_ports();
    let mut command = program(&peers::path("gardener-metrics-exporter"));
    command.args(["--bind-address=127.0.0.1", &format!("--port={port}"), "--kubeconfig"]);
    let _exporter = Process::spawn(command.arg(garden.cluster().kubeconfig()));
    let server = garden.spawn_with_flags(&["--read-only"]).await;
    let api = server.api(Protocol::Rest);

    let scrape = async || api.http.get(format!("http://127.0.0.1:{port}/metrics")).send().await?.text().await;
    let theirs = of_the_garden(&eventually(async || scrape().await.map_err(|error| error.to_string())).await);
    let text = api.text("GetFleetMetrics", json!({})).await;
    let ours = of_the_garden(&text);
    let lacks = |one: &BTreeMap<String, f64>, other: &BTreeMap<String, f64>| -> Vec<String> {
        let differing = other.iter().filter(|(series, value)| one.get(*series) != Some(value));
        differing.map(|(series, value)| format!("{series} {value}")).collect()
    };
    assert!(
        ours == theirs,
        "only the exporter has {:#?}\nonly Espalier has {:#?}",
        lacks(&ours, &theirs),
        lacks(&theirs, &ours)
    );

    let families = text.lines().filter_map(|line| line.strip_prefix("# TYPE garden_")?.split(' ').next());
    let is_compared = |family: &&str| theirs.keys().any(|series| series.starts_with(&format!("garden_{family}{{")));
    assert_eq!(families.filter(|family| !is_compared(family)).collect::<Vec<_>>(), [""; 0]);
    println!("{} series are the same", ours.len());
}
