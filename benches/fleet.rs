//! Lists, the forecast, a tenant's first call and the questions of someone on call, with 10,000 Shoots in 2,000 projects on a real API server.
//!
//! `cargo bench --bench fleet` prints a table, and fails if a target is missed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::{
    process::ExitCode,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use support::{Api, CORE, Cluster, Fleet, Garden, Kube, Protocol, Server, ago, condition, operation};

const PROJECTS: usize = 2000;
const SHOOTS_PER_PROJECT: usize = 5;
const CALLS: usize = 1000;
const TENANTS: usize = 10;
const SEEDS: usize = 40;
const STATES: usize = 650;
const CONDITIONS: &str =
    "APIServerAvailable ControlPlaneHealthy ObservabilityComponentsHealthy EveryNodeReady SystemComponentsHealthy";
const RBAC: &str = "rbac.authorization.k8s.io";

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cluster = Cluster::complete().await;
    let fleet = Fleet::on(&cluster).await;
    eprintln!("Creating {} Shoots in {PROJECTS} projects", PROJECTS * SHOOTS_PER_PROJECT);
    add_profile_and_role(&fleet.kube).await;
    stream::iter(0..PROJECTS).for_each_concurrent(16, |index| add_project(&fleet, index)).await;
    let mut tenants = Vec::new();
    for index in 0..TENANTS {
        tenants.push(fleet.user(&format!("user-{index}"), "", json!([])).await);
    }

    let started = Instant::now();
    let server = Server::spawn(&cluster.kubeconfig(), &fleet, &["--seed", "seed-0"], "info").await.ready().await;
    println!(
        "Ready after {:.1?}\n\n| Call | Median | p99, or slowest | Target |\n|---|---|---|---|",
        started.elapsed()
    );
    let (rest, grpc) = (server.api(Protocol::Rest), server.api(Protocol::Grpc));
    let page = json!({"labelSelector": "tier!=batch", "text": "app", "health": "healthy", "orderBy": "version desc", "pageSize": 50});
    let mut first_lists = Vec::new();
    for token in &tenants {
        let api = rest.with_token(Some(token));
        first_lists.push(api.timed("ListShoots", json!({})).await);
        assert_eq!(api.ok("ListShoots", json!({})).await["totalSize"], 3 * SHOOTS_PER_PROJECT);
    }
    let cold_forecast = rest.timed("GetForecast", json!({})).await;
    let results = [
        report("A filtered, sorted page of 50, REST", repeat(&rest, "ListShoots", &page, CALLS).await, 5),
        report("The same, gRPC", repeat(&grpc, "ListShoots", &page, CALLS).await, 5),
        report(
            "A page of 50 by attention",
            repeat(&rest, "ListShoots", &json!({"orderBy": "attention", "pageSize": 50}), 100).await,
            100,
        ),
        report(
            "A search that finds one Shoot in a thousand",
            repeat(&rest, "ListShoots", &json!({"text": "p199/app-0", "pageSize": 50}), 100).await,
            100,
        ),
        report("The first list of a member of 3 projects", first_lists, 200),
        report("A week's forecast", repeat(&rest, "GetForecast", &json!({}), 10).await, 300),
    ];
    let forecast = rest.ok("GetForecast", json!({})).await;
    assert_eq!(forecast["partial"], false);
    let (matches, events) = (rest.ok("ListShoots", page).await["totalSize"].take(), &forecast["totalSize"]);
    println!(
        "\n{matches} Shoots match. The forecast has {events} events; the first, which loads its caches, took {cold_forecast:.1?}."
    );

    let memory = || ["VmRSS", "VmHWM"].map(|field| server.memory_kib(field).div_ceil(1024));
    println!("Resident memory and its peak: {:?} MiB", memory());
    stream::iter(0..STATES).for_each_concurrent(4, |index| add_state(&fleet.kube, index)).await;
    rest.ok("DescribeShoot", json!({"namespace": "garden-p0", "name": "app-0"})).await;
    println!("After {STATES} MiB of ShootStates are added: {:?} MiB", memory());
    drop(server);
    let is_quick_on_call = on_call(&cluster, &fleet).await;
    if results.contains(&false) || !is_quick_on_call { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

/// Problems, pools and a scrape, on a new server, so that the caches which they start count as their memory.
async fn on_call(cluster: &Cluster, fleet: &Fleet) -> bool {
    stream::iter(0..PROJECTS).for_each_concurrent(16, |index| add_trouble_and_backups(&fleet.kube, index)).await;
    let seeds: Vec<String> = (0..SEEDS).map(|number| format!("--seed=seed-{number}")).collect();
    let seeds: Vec<&str> = seeds.iter().map(String::as_str).collect();
    let server = Server::spawn(&cluster.kubeconfig(), fleet, &seeds, "info").await.ready().await;
    let rest = server.api(Protocol::Rest);
    rest.ok("ListShoots", json!({})).await;
    let before = server.memory_kib("VmRSS");

    let pools = json!({"imageVersion": "<1877.10.0", "pageSize": 100});
    let problems = rest.ok("ListProblems", json!({})).await;
    let matches = rest.ok("ListPools", pools.clone()).await["totalSize"].take();
    let scrape = rest.text("GetFleetMetrics", json!({})).await;
    println!("\n| Call | Median | p99, or slowest | Target |\n|---|---|---|---|");
    let results = [
        report("The problems", repeat(&rest, "ListProblems", &json!({}), 100).await, 50),
        report("A page of 100 pools", repeat(&rest, "ListPools", &pools, 100).await, 50),
        report("A page of 100 expired pools", repeat(&rest, "ListPools", &json!({"expired": true}), 100).await, 50),
        report("A scrape", repeat(&rest, "GetFleetMetrics", &json!({}), 20).await, 300),
    ];
    let added = server.memory_kib("VmRSS").saturating_sub(before);
    println!(
        "\n{} clusters have {} problems. {matches} pools match. A scrape has {} lines in {} MB. Resident memory has grown \
         from {before} KiB by {added} KiB.",
        problems["affected"],
        problems["totalSize"],
        scrape.lines().count(),
        scrape.len() / 1_000_000,
    );
    !results.contains(&false) && added <= 15 * 1024
}

/// One Shoot in twenty fails for one of ten reasons, and each has a ShootState.
async fn add_trouble_and_backups(kube: &Kube, project: usize) {
    let namespace = format!("garden-p{project}");
    if project.is_multiple_of(4) {
        let service = "abcdefghij".chars().nth(project / 4 % 10).unwrap();
        let error = format!(
            "task {service} failed: the cloud refuses shoot--p{project}--app-0 with status 403, request id: {project:x}"
        );
        let status = json!({"lastOperation": operation("Reconcile", "Error"), "lastErrors": [{"description": error}]});
        kube.object(CORE, "Shoot", &namespace, "app-0").set_status(status).await;
    }
    for number in 0..SHOOTS_PER_PROJECT {
        let state =
            json!({"metadata": {"annotations": {"gardener.cloud/timestamp": ago(60)}}, "spec": {"gardener": null}});
        kube.object(CORE, "ShootState", &namespace, &format!("app-{number}")).put(state).await;
    }
}

async fn repeat(api: &Api, rpc: &str, request: &Value, count: usize) -> Vec<Duration> {
    stream::iter(0..count).then(|_| api.timed(rpc, request.clone())).collect().await
}

fn report(call: &str, mut times: Vec<Duration>, target_millis: u64) -> bool {
    times.sort();
    let (median, p99) = (times[times.len() / 2], times[times.len() * 99 / 100]);
    println!("| {call} | {median:.1?} | {p99:.1?} | {target_millis} ms |");
    p99 < Duration::from_millis(target_millis)
}

async fn add_profile_and_role(kube: &Kube) {
    let release = |version: String, days: Option<i64>| json!({"version": version, "expirationDate": days.map(|days| ago(-days * 24 * 60))});
    let kubernetes: Value = (30..35)
        .flat_map(|minor| (0..6).map(move |patch| release(format!("1.{minor}.{patch}"), (minor == 30).then_some(3))))
        .collect();
    let images: Value =
        (0..20).map(|minor| release(format!("1877.{minor}.0"), (minor < 5).then_some(minor + 1))).collect();
    let offer = json!({"kubernetes": {"versions": kubernetes}, "machineTypes": [{"name": "large"}], "machineImages": [{"name": "linux", "versions": images}]});
    kube.object(CORE, "CloudProfile", "", "cloud").create(json!({"spec": offer})).await;
    let rules = json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shoots"], "verbs": ["get", "list"]}]);
    kube.object(&format!("{RBAC}/v1"), "ClusterRole", "", "member").create(json!({"rules": rules})).await;
}

/// Half of the Shoots sleep at night, and half update themselves.
async fn add_project(fleet: &Fleet, project: usize) {
    let (kube, namespace) = (&fleet.kube, format!("garden-p{project}"));
    kube.object("v1", "Namespace", "", &namespace).create(json!({})).await;
    kube.object(CORE, "Project", "", &format!("p{project}")).create(json!({"spec": {"namespace": namespace}})).await;
    kube.object(CORE, "SecretBinding", &namespace, "cloud").create(json!({"secretRef": {"name": "cloud"}})).await;
    let member =
        json!({"kind": "ServiceAccount", "namespace": fleet.namespace, "name": format!("user-{}", project / 3)});
    let binding = json!({"roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": "member"}, "subjects": [member]});
    kube.object(&format!("{RBAC}/v1"), "RoleBinding", &namespace, "member").create(binding).await;
    for number in 0..SHOOTS_PER_PROJECT {
        let index = project * SHOOTS_PER_PROJECT + number;
        let image = json!({"name": "linux", "version": format!("1877.{}.0", index % 20)});
        let pool = |name: &str| json!({"name": name, "minimum": 1, "maximum": 12, "machine": {"type": "large", "image": image}});
        let schedule =
            json!({"start": format!("{} 19 * * 1-5", index % 60), "end": "0 7 * * 1-5", "location": "Europe/Berlin"});
        let auto_update = json!({"kubernetesVersion": index % 4 < 2, "machineImageVersion": index % 4 < 2});
        let spec = json!({
            "cloudProfileName": "cloud", "secretBindingName": "cloud", "seedName": format!("seed-{}", index % SEEDS),
            "kubernetes": {"version": format!("1.{}.{}", 30 + index % 5, index % 6)},
            "provider": {"type": "cloud", "workers": (["system", "general", "batch"].map(pool))},
            "hibernation": {"schedules": index.is_multiple_of(2).then_some([schedule])},
            "maintenance": {"autoUpdate": auto_update, "timeWindow": Garden::window(i64::try_from(index % 24).unwrap())},
        });
        let conditions = CONDITIONS.split(' ').map(|r#type| condition(r#type, "True")).collect::<Value>();
        let id = format!("shoot--p{project}--app-{number}");
        let status =
            json!({"lastOperation": operation("Reconcile", "Succeeded"), "conditions": conditions, "technicalID": id});
        let labels = json!({"tier": (["web", "data", "batch"][index % 3]), "team": format!("team-{}", index % 50)});
        let shoot = json!({"metadata": {"labels": labels}, "spec": spec, "status": status});
        kube.object(CORE, "Shoot", &namespace, &format!("app-{number}")).create(shoot).await;
    }
}

async fn add_state(kube: &Kube, project: usize) {
    let data = BASE64_STANDARD.encode(vec![0; 768 * 1024]);
    let state = json!({"spec": {"gardener": [{"name": "ca", "type": "secret", "data": {"key": data}}]}});
    kube.object(CORE, "ShootState", &format!("garden-p{project}"), "app-0").create(state).await;
}
