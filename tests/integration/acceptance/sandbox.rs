//! `espalier dev`, as a newcomer runs it.

use std::{fs, process::Command};

use serde_json::{Value, json};

use crate::support::{
    CORE, Kube, Process, Sandbox, espalier, eventually, follow, no_process_is_left_in, processes_in, scratch_dir,
};

#[tokio::test]
async fn the_demo_tells_its_stories_and_the_tutorial_holds() {
    let home = scratch_dir();
    let sandbox = Sandbox::start(home.path(), &[]).await;
    let Sandbox { api, kube, .. } = &sandbox;
    for (name, rule) in [
        ("healthy", "MACHINES_EXIST"),
        ("hibernated", "HIBERNATED"),
        ("empty", "AWAKE"),
        ("restoring", "RESTORING"),
        ("meltdown", "MELTDOWN_PROTECTION"),
        ("workerless", "WORKERLESS"),
    ] {
        let expected = json!({"rule": format!("MCM_RULE_{rule}"), "simulated": true});
        api.shows("GetMcmReplicas", json!({"namespace": "garden-local", "name": name}), expected).await;
    }
    let failing = json!({"workerStates": [{"failingMachines": 1, "simulated": true}]});
    api.shows("ListWorkerStates", json!({"shoot": "failing"}), failing).await;
    let clusters = json!([
        {"needsCcmMigration": true},
        {"initialized": false},
        {"allHealthy": true},
        {"health": {"etcd": "HealthStatusDown"}},
    ]);
    api.shows("ListClusters", json!({}), json!({"clusters": clusters})).await;
    let backup = kube.object(CORE, "ShootState", "garden-local", "healthy");
    backup.becomes(json!({"metadata": {"labels": {"espalier.dev/simulated": "true"}}})).await;
    for (name, progress) in [("healthy", "ready, 3/3"), ("rolling", "rolling, 2/5"), ("hibernated", "scaled to zero")] {
        let key = json!({"namespace": "garden-local", "name": name});
        api.shows("GetWorkerState", key, json!({"machineDeployments": [{"progress": progress}]})).await;
    }
    eventually(async || {
        let controllers = api.ok("ListControllers", json!({})).await["controllers"].take();
        let is_well = |it: &&Value| {
            it["state"] == "CONTROLLER_STATE_RUNNING"
                && it["failing"] == i32::from(it["name"] == "worker" && it["seed"] == "local")
        };
        let all = controllers.as_array().unwrap();
        (all.len() > 30 && all.iter().all(|it| is_well(&it))).then_some(()).ok_or(controllers.to_string())
    })
    .await;
    kube.object(CORE, "Project", "", "local").becomes(json!({"status": {"phase": "Ready"}})).await;
    kube.object(CORE, "Seed", "", "local").reports("ExtensionsReady", "True", "AllExtensionsReady").await;

    follow(&sandbox, include_str!("../../../docs/tutorial.md")).await;

    if processes_in(home.path()).iter().any(|line| line.contains("kube-controller-manager")) {
        let namespace = kube.object("v1", "Namespace", "", "shoot--local--workerless");
        namespace.delete().await;
        eventually(async || namespace.try_get().await.map_or(Ok(()), |_| Err("the namespace to go".into()))).await;
    }
    drop(sandbox);
    no_process_is_left_in(home.path()).await;
}

#[tokio::test]
#[ignore = "needs curl, grpcurl and jq"]
async fn the_readme_holds_and_the_banners_examples_run() {
    let home = scratch_dir();
    let sandbox = Sandbox::start(home.path(), &[]).await;
    follow(&sandbox, include_str!("../../../README.md")).await;

    let banner = sandbox.process.output();
    let (_, examples) = banner.split_once("try:").unwrap();
    let examples: Vec<&str> = examples.lines().filter(|line| line.starts_with("  ")).collect();
    assert!(examples.len() >= 5);
    sandbox.run(&examples.join("\n")).await;
}

/// The port that the API server's Service gets in a new namespace. All these namespaces prefer the same one.
async fn new_service_port(seed: &Kube, namespace: &str) -> Value {
    let labels = json!({"espalier.dev/shoot-uid": "one-uid"});
    seed.object("v1", "Namespace", "", namespace).create(json!({"metadata": {"labels": labels}})).await;
    let service = json!({"spec": {"type": "LoadBalancer", "ports": [{"port": 443}]}});
    let service = seed.object("v1", "Service", namespace, "kube-apiserver").create(service).await;
    service.gets("/status/loadBalancer/ingress/0/ports/0/port").await
}

#[tokio::test]
async fn state_survives_any_stop_and_no_child_does() {
    let home = scratch_dir();
    let shoot = |sandbox: &Sandbox, name| sandbox.kube.object(CORE, "Shoot", "garden-local", name);
    let first = Sandbox::start(home.path(), &[]).await;
    shoot(&first, "large").delete().await;
    shoot(&first, "healthy").patch(json!({"spec": {"notModelled": {"kept": true}}})).await;
    let dir = home.path().join(".espalier/sandbox");
    let second_user = Process::spawn(espalier(["dev", "--listen", "127.0.0.1:0", "--reset", "--dir"]).arg(&dir));
    assert!(second_user.failure().await.contains("another `espalier dev` is using it"));
    drop(second_user);
    let recorded = new_service_port(&first.kube, "shoot--local--a").await;
    first.process.signal("KILL");
    no_process_is_left_in(home.path()).await;
    fs::create_dir_all(dir.join("history")).unwrap();
    fs::remove_file(dir.join("history.key")).unwrap();

    let second = Sandbox::start(home.path(), &[]).await;
    assert_eq!(second.api.token, first.api.token);
    assert_eq!(shoot(&second, "large").try_get().await, None);
    assert_eq!(shoot(&second, "healthy").get().await["spec"]["notModelled"]["kept"], true);
    assert!(second.process.output().contains("history.key was missing"));
    let other_seed = second.seed("local-2").await;
    assert_ne!(new_service_port(&other_seed, "shoot--local--b").await, recorded);
    assert_eq!(new_service_port(&other_seed, "shoot--local--a").await, recorded, "a Shoot's port moves with it");
    second.process.signal("INT");
    assert!(second.process.exit().await.success());
    no_process_is_left_in(home.path()).await;

    fs::write(dir.join("notes"), "mine").unwrap();
    fs::remove_file(dir.join("sandbox.json")).unwrap();
    let third = Sandbox::start(home.path(), &["--reset"]).await;
    shoot(&third, "large").get().await;
    assert!(dir.join("notes").exists());
    let etcd = processes_in(home.path())
        .into_iter()
        .find(|line| line.contains("--data-dir") && !line.contains("/bin/sh"))
        .unwrap();
    Command::new("/bin/sh")
        .args(["-c", &format!("kill -KILL {}", etcd.split_whitespace().next().unwrap())])
        .status()
        .unwrap();
    assert!(third.process.failure().await.contains("etcd ended"));
    no_process_is_left_in(home.path()).await;
}

#[tokio::test]
async fn it_touches_no_directory_that_is_not_its_own_to_read() {
    for (file, text, cause) in
        [("kubeconfig", "mine", "it is no sandbox"), ("sandbox.json", r#"{"formatVersion": 99}"#, "format 99")]
    {
        let dir = scratch_dir();
        fs::write(dir.path().join(file), text).unwrap();
        let said = Process::spawn(espalier(["dev", "--cluster-only", "--dir"]).arg(dir.path())).failure().await;
        assert!(said.contains(cause), "{said}");
        assert_eq!(fs::read_to_string(dir.path().join(file)).unwrap(), text);
    }
}

mod reference {
    use super::*;
    use crate::support::{PROJECT, reference_path};

    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn gardeners_own_example_shoots_are_built() {
        let examples = reference_path("upstream/examples/gardener/provider-local").expect("ESPALIER_REFERENCE_DIR");
        let home = scratch_dir();
        let sandbox = Sandbox::without_demo(home.path()).await;
        let apply = format!("kubectl apply -f '{0}/shoot.yaml' -f '{0}/shoot-workerless.yaml'", examples.display());
        sandbox.run(&format!(". '{}/env'\n{apply}", sandbox.dir.display())).await;
        for name in ["local", "local-wl"] {
            let succeeded = json!({"status": {"lastOperation": {"state": "Succeeded"}}});
            sandbox.kube.object(CORE, "Shoot", PROJECT, name).becomes(succeeded).await;
        }
    }
}
