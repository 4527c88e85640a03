//! The tests play the gardenlet and MCM by hand, so that they can look between any two steps.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{MACHINE, OPERATION, Plane, RUN, in_state, pool};
use crate::support::{Cluster, Fleet, Protocol, Proxy, assert_includes, merged, operation};

#[tokio::test]
async fn a_worker_is_created_scaled_rolled_hibernated_woken_and_deleted() {
    let fleet = Fleet::new().await;
    let plane = Plane::new(&fleet, &fleet.shoot("a", json!({})).await, json!({})).await;
    let Plane { worker, cluster, mcm, .. } = &plane;
    let server = fleet.serve(&RUN).await;
    server.concludes("worker", "a", "has not made its MachineSet").await;
    assert_includes(
        &worker.get().await,
        &merged(
            in_state("Create", "Processing"),
            &json!({"metadata": {"finalizers": ["extensions.gardener.cloud/worker"]}}),
        ),
    );
    plane.settle("Create", [2, 1]).await;
    let spec =
        json!({"region": "north", "zone": "b", "machineType": "small", "machineImage": {"name": "os", "version": "1"}});
    let class = plane.object("MachineClass", "a-z2-25e07");
    assert_includes(
        &class.get().await,
        &json!({"providerSpec": spec, "credentialsSecretRef": {"name": "cloudprovider"}}),
    );
    assert_eq!(plane.object("Secret", "a-z2-25e07").gets("/data/userData").await, BASE64_STANDARD.encode("private"));
    assert_includes(
        &worker.get().await["status"],
        &json!({"machineDeployments": [{"minimum": 2, "maximum": 3}, {"minimum": 1, "maximum": 2}], "observedGeneration": 1}),
    );

    // The autoscaler's count stands, and with nothing to change only the Worker is written.
    let first = plane.object("MachineDeployment", "a-z1");
    first.patch(json!({"spec": {"replicas": 3}})).await;
    let (writes, published) =
        (fleet.proxy.writes().len(), worker.gets("/status/machineDeploymentsLastUpdateTime").await);
    plane.request(None).await;
    plane.settle("Reconcile", [3, 1]).await;
    assert!(fleet.proxy.writes()[writes..].iter().all(|write| write.contains(&worker.path())));
    assert!(worker.gets("/status/machineDeploymentsLastUpdateTime").await.as_str() > published.as_str());

    let next = json!({"minimum": 4, "maximum": 4, "labels": null, "machineImage": {"version": "2"}, "nodeAgentSecretName": "next"});
    plane.request(Some(&[pool("a", &next)])).await;
    first
        .becomes(
            json!({"spec": {"replicas": 2, "template": {"spec": {"nodeTemplate": {"metadata": {"labels": null}}}}}}),
        )
        .await;
    server.concludes("worker", "a", "has not made its MachineSet").await;
    assert!(class.try_get().await.is_some(), "the old class stays until the new machines are ready");
    plane.settle("Reconcile", [2, 2]).await;
    assert_eq!([class.try_get().await, plane.object("Secret", "a-z2-25e07").try_get().await], [None, None]);

    let machine = plane.add_machine("last").await;
    cluster.patch(json!({"spec": {"shoot": {"spec": {"hibernation": {"enabled": true}}}}})).await;
    plane.request(None).await;
    for zone in ["a-z1", "a-z2"] {
        plane.make_ready(zone, json!({"replicas": 0})).await;
    }
    server.concludes("worker", "a", "being deleted").await;
    assert_eq!(
        (machine.gets("/metadata/labels/force-deletion").await, mcm.gets("/spec/replicas").await),
        ("True".into(), 1.into())
    );
    machine.delete().await;
    worker.becomes(in_state("Reconcile", "Succeeded")).await;
    assert_eq!(mcm.gets("/spec/replicas").await, 0);
    cluster.patch(json!({"spec": {"shoot": {"spec": {"hibernation": {"enabled": false}}}}})).await;
    plane.request(None).await;
    plane.settle("Reconcile", [2, 2]).await;

    worker.delete().await;
    first.disappears().await;
    server.concludes("worker", "a", "being deleted").await;
    for set in plane.kube.list(MACHINE, "MachineSet", &plane.namespace).await {
        plane
            .kube
            .object(MACHINE, "MachineSet", &plane.namespace, set["metadata"]["name"].as_str().unwrap())
            .delete()
            .await;
    }
    worker.disappears().await;
    assert_eq!(plane.kube.list(MACHINE, "MachineClass", &plane.namespace).await, [Value::Null; 0]);
    assert!(!server.process.output().contains(&BASE64_STANDARD.encode("private")));
}

/// Scenario: the real machine error is out of reach.
#[tokio::test]
async fn a_failing_machine_shows_with_its_own_message_and_holds_up_no_other_worker() {
    let fleet = Fleet::new().await;
    let stuck = Plane::new(&fleet, &fleet.shoot("stuck", json!({})).await, json!({})).await;
    let config = fleet.file("config.yaml", "controllers: {worker: {concurrentSyncs: 1}}");
    let server = fleet.serve(&[&RUN[..], &["--config", &config]].concat()).await;
    server.concludes("worker", "stuck", "waiting").await;
    Plane::new(&fleet, &fleet.shoot("other", json!({})).await, json!({})).await.settle("Create", [2, 1]).await;

    let failed =
        json!({"name": "m-1", "lastOperation": {"description": "403: not allowed", "errorCode": "PermissionDenied"}});
    stuck.object("MachineDeployment", "a-z2").set_status(json!({"failedMachines": [failed]})).await;
    let error = json!({"description": "machine m-1 has failed: 403: not allowed", "codes": ["ERR_INFRA_UNAUTHORIZED"]});
    stuck.worker.becomes(json!({"status": {"lastOperation": {"type": "Create", "state": "Error", "progress": 50}, "lastError": error}})).await;
    stuck.settle("Create", [2, 1]).await;
    assert_includes(&stuck.worker.get().await, &json!({"status": {"lastError": null}}));
}

#[tokio::test]
async fn nothing_happens_without_a_request_or_to_machines_that_are_not_ours() {
    let fleet = Fleet::new().await;
    let settled = json!({"status": {"lastOperation": operation("Reconcile", "Succeeded")}});
    let shoot = fleet.shoot("a", json!({})).await;
    let plane = Plane::new(&fleet, &shoot, settled).await;
    let foreign = shoot.machine_deployment("foreign", 1, 1).await;
    let failed = fleet.shoot("failed", json!({"status": {"lastOperation": operation("Reconcile", "Failed")}})).await;
    Plane::new(&fleet, &failed, json!({})).await;
    let server = fleet.serve(&RUN).await;
    server.concludes("worker", "a", "no operation").await;
    server.concludes("worker", "failed", "has failed").await;
    assert_eq!(fleet.proxy.writes(), [""; 0]);
    drop(server);

    let _server = fleet.serve(&[&RUN[..], &["--ignore-operation-annotation"]].concat()).await;
    assert!(plane.worker.event("ReconcileFailed").await.contains("would delete foreign"));
    assert!(fleet.proxy.writes().iter().all(|write| write.contains(&plane.worker.path())));
    plane.worker.annotate("espalier.dev/adopted", "true").await;
    plane.settle("Reconcile", [2, 1]).await;
    foreign.disappears().await;
    plane.worker.patch(json!({"spec": {"pools": [pool("a", &json!({"minimum": 5}))]}})).await;
    plane.settle("Reconcile", [3, 2]).await;
}

#[tokio::test]
async fn on_a_second_seed_every_machine_is_back_before_mcm_starts_wherever_the_process_dies() {
    let (fleet, destination) = (Fleet::new().await, Cluster::complete().await);
    let mut shoot = fleet.shoot("a", json!({})).await;
    let old = Plane::new(&fleet, &shoot, json!({})).await;
    let server = fleet.serve(&RUN).await;
    old.settle("Create", [2, 1]).await;
    old.object("MachineDeployment", "a-z1").patch(json!({"spec": {"replicas": 3}})).await;
    for name in ["m0", "m1", "m2"] {
        old.add_machine(name).await;
    }
    server.api(Protocol::Rest).ok("CreateBackup", shoot.key.clone()).await;
    let writes = fleet.proxy.writes().len();
    old.worker.annotate(OPERATION, "migrate").await;
    old.worker
        .becomes(merged(
            in_state("Migrate", "Succeeded"),
            &json!({"metadata": {"finalizers": null, "annotations": {OPERATION: null}}}),
        ))
        .await;
    old.worker.annotate(OPERATION, "reconcile").await;
    server.concludes("worker", "a", "another seed").await;
    assert!(fleet.proxy.writes()[writes..].iter().all(|write| write.contains(&old.worker.path())));
    drop(server);

    shoot.seed = destination.kube().await;
    shoot.seed.object("v1", "Namespace", "", &shoot.control_plane).create(json!({})).await;
    let new = Plane::new(&fleet, &shoot, json!({"metadata": {"annotations": {OPERATION: "restore"}}})).await;
    let proxy = Proxy::start(&shoot.seed).await;
    let seed = format!("next={}", proxy.kubeconfig().display());
    let args = [&RUN[..], &["--seed", &seed, "--worker-type", &fleet.id]].concat();
    let path = |plural: &str| format!("POST /apis/{MACHINE}/namespaces/{}/{plural}?", new.namespace);
    for step in [
        path("machineclasses"),
        path("machinesets"),
        path("machines"),
        path("machinedeployments"),
        format!("PATCH {}/scale", new.mcm.path()),
    ] {
        let fault = proxy.fail(&step, 500);
        let server = fleet.spawn(&args).await;
        fault.reached().await;
        drop(server);
        fault.lift();
        assert_eq!(new.mcm.gets("/spec/replicas").await, 0, "{step}");
    }
    let _server = fleet.spawn(&args).await;
    new.mcm.becomes(json!({"spec": {"replicas": 1}})).await;
    let ids = async |plane: &Plane| -> Value {
        plane.kube.list(MACHINE, "Machine", &plane.namespace).await.iter().map(|it| it["spec"].clone()).collect()
    };
    assert_eq!(ids(&new).await, ids(&old).await);

    // MCM may replace a machine while the restore still waits.
    let replaced = new.object("Machine", "m0");
    replaced.delete().await;
    new.settle("Restore", [3, 1]).await;
    new.worker.becomes(json!({"metadata": {"annotations": {OPERATION: null}}})).await;
    assert_eq!(replaced.try_get().await, None);
}

#[tokio::test]
async fn another_providers_class_is_not_rewritten_though_its_name_is_ours() {
    let fleet = Fleet::new().await;
    let plane = Plane::new(&fleet, &fleet.shoot("a", json!({})).await, json!({})).await;
    let spec = json!({"tags": {"cluster": "a"}});
    let class = plane.object("MachineClass", "a-z1-25e07").create(json!({"providerSpec": spec})).await;
    let _server = fleet.serve(&RUN).await;
    let refusal = plane.worker.becomes(in_state("Create", "Error")).await["status"]["lastError"].to_string();
    assert!(refusal.contains("would rewrite the MachineClass"), "{refusal}");
    assert_eq!(class.gets("/providerSpec").await, spec);
}

#[tokio::test]
async fn a_restore_takes_the_plain_state_of_a_sleeping_pool_and_of_an_old_machine() {
    let fleet = Fleet::new().await;
    let plane = Plane::new(&fleet, &fleet.shoot("a", json!({})).await, json!({})).await;
    let name = |suffix: &str| format!("{}-{suffix}", plane.namespace);
    let set = |class: &str| {
        let template = json!({"spec": {"class": {"name": name(class)}}});
        json!({"metadata": {"name": name(class)}, "spec": {"template": template}})
    };
    let machine = json!({"metadata": {"name": name("m")}, "spec": {"providerID": "test://m"}, "status": {"node": "n"}});
    let deployments = json!({
        name("a-z1"): {"replicas": 1, "machineSets": [set("a-z1-25e07")], "machines": [machine]},
        name("a-z2"): {"machineSets": [set("a-z2-older")]},
    });
    plane.worker.set_status(json!({"state": {"machineDeployments": deployments}})).await;
    plane.worker.annotate(OPERATION, "restore").await;
    let _server = fleet.serve(&RUN).await;
    // The names match ours, but nothing says that the classes did.
    assert!(plane.worker.event("RestoreFailed").await.contains("would give another MachineClass to"));
    plane.worker.annotate("espalier.dev/adopted", "true").await;
    plane.object("Machine", "m").becomes(json!({"metadata": {"labels": {"node": "n"}}})).await;
}

#[tokio::test]
async fn a_machine_state_in_an_unknown_form_is_not_taken_for_no_machines() {
    let fleet = Fleet::new().await;
    let mut planes = Vec::new();
    for (name, data) in [("absent", Value::Null), ("unknown", json!({"pools": []}))] {
        let shoot = fleet.shoot(name, json!({})).await;
        let entry = json!({"name": "machine-state", "type": "machine-state", "data": data});
        shoot.state.clone().create(json!({"spec": {"gardener": [entry]}})).await;
        planes.push(Plane::new(&fleet, &shoot, json!({"metadata": {"annotations": {OPERATION: "restore"}}})).await);
    }
    let _server = fleet.serve(&RUN).await;
    for plane in planes {
        let refusal = plane.worker.becomes(in_state("Restore", "Error")).await["status"]["lastError"].to_string();
        assert!(refusal.contains("must hold its machine-state"), "{refusal}");
        assert_eq!(plane.object("MachineDeployment", "a-z1").try_get().await, None);
    }
}

#[tokio::test]
async fn a_deletion_first_gives_the_classes_todays_credentials() {
    let fleet = Fleet::new().await;
    let plane = Plane::new(&fleet, &fleet.shoot("a", json!({})).await, json!({})).await;
    let _server = fleet.serve(&RUN).await;
    plane.settle("Create", [2, 1]).await;
    plane.add_machine("m").await;
    plane.worker.patch(json!({"spec": {"secretRef": {"name": "rotated"}}})).await;
    plane.worker.delete().await;
    assert!(plane.worker.event("DeleteFailed").await.contains("rotated with the cloud's credentials does not exist"));
    plane.object("MachineClass", "a-z1-25e07").becomes(json!({"credentialsSecretRef": {"name": "rotated"}})).await;
}

#[tokio::test]
async fn a_stray_worker_or_a_doomed_class_harms_no_machine_unseen() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let plane = Plane::new(&fleet, &shoot, json!({})).await;
    let _server = fleet.serve(&RUN).await;
    plane.settle("Create", [2, 1]).await;
    let spec = merged(plane.worker.get().await["spec"].take(), &json!({"pools": [pool("b", &json!({}))]}));
    let stray = shoot.add(super::EXTENSIONS, "Worker", "stray", json!({"spec": spec})).await;
    stray.becomes(in_state("Create", "Error")).await;
    stray.delete().await;
    stray.disappears().await;
    assert!(!plane.object("MachineDeployment", "a-z1").is_deleting().await);

    let class = plane.object("MachineClass", "a-z1-25e07");
    class.patch(json!({"metadata": {"finalizers": ["machine.sapcloud.io/machine-controller-manager"]}})).await;
    class.delete().await;
    plane.request(None).await;
    let said =
        format!("Waiting: MachineClass {} is being deleted; remove its finalizer, and it is made again.", class.name);
    plane.worker.becomes(json!({"status": {"lastOperation": {"description": said}}})).await;
    class.patch(json!({"metadata": {"finalizers": null}})).await;
    plane.worker.becomes(in_state("Reconcile", "Succeeded")).await;
    assert!(!class.is_deleting().await);
}

#[tokio::test]
async fn a_shadow_shows_what_adopting_a_worker_would_do_and_no_user_data() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let plane =
        Plane::new(&fleet, &shoot, json!({"status": {"lastOperation": operation("Reconcile", "Succeeded")}})).await;
    shoot.machine_deployment("foreign", 1, 1).await;
    plane.object("Secret", "a-z1-25e07").create(json!({"stringData": {"userData": "older"}})).await;
    let config = fleet.file("config.yaml", "shadow: {gracePeriod: 1s}");
    let server = fleet.serve(&["--shadow", "worker", "--config", &config]).await;
    let report = server.api(Protocol::Rest).shows("ListShadowWrites", json!({}), json!({"totalSize": 7})).await;
    assert_includes(&report["writes"][0], &json!({"verb": "delete", "kind": "MachineDeployment", "name": "foreign"}));
    let shown = report.to_string();
    assert!(
        shown.contains("/data/userData")
            && ["private", "older"].iter().all(|it| !shown.contains(&BASE64_STANDARD.encode(it)))
    );
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);
}
