//! The worst that callers can send within the default limits, against a server whose memory is capped.
//!
//! `cargo bench --bench hostile_load` prints a table, and fails if the server dies, passes the cap, or lets `/healthz`
//! wait for a second. A test may change no cgroup, so the cap is kept as the kernel would keep it: the server is killed
//! as soon as its resident memory has been above.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::{
    collections::BTreeMap,
    fs,
    io::{Read, Write},
    net::TcpStream,
    process::ExitCode,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use bytes::Bytes;
use futures::{StreamExt, future::join_all, stream};
use serde_json::{Value, json};
use support::{CORE, Cluster, Fleet, Protocol, Server, operation};

const CAP_MIB: u64 = 512;
const AT_ONCE: usize = 20;
const BODY_BYTES: usize = 3 * 1024 * 1024;
const BODY_VALUES: usize = 120_000;
const SHOOTS: usize = 1900;
/// One address may have 2,000 connections, and the probe comes from the same one.
const WATCHES: usize = 1950;

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let cluster = Cluster::complete().await;
    let fleet = Fleet::on(&cluster).await;
    add_fleet(&fleet).await;
    let mut strangers = Vec::new();
    for index in 0..AT_ONCE {
        strangers.push(fleet.user(&format!("stranger-{index}"), "", json!([])).await);
    }
    let reading = json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shoots"], "verbs": ["list"]}]);
    let readers = [fleet.user("reader-1", "", reading.clone()).await, fleet.user("reader-2", "", reading).await];
    let server = Server::spawn(&cluster.kubeconfig(), &fleet, &["--seed", "seed"], "info").await.ready().await;
    println!("At rest: {} MiB\n", server.memory_kib("VmRSS") / 1024);
    println!("| Load | Answers | Took | Peak memory | Slowest `/healthz` |\n|---|---|---|---|---|");

    let mut has_held = true;
    let one_caller = vec![strangers[0].clone(); AT_ONCE];
    for (title, path, body) in worst_requests() {
        assert!(body.len() <= BODY_BYTES, "{title} has {} bytes", body.len());
        for (callers, tokens) in [("one caller", &one_caller), ("20 callers", &strangers)] {
            has_held &= measure(&server, &format!("{title}, {callers}"), post_all(&server, path, &body, tokens)).await;
        }
    }
    let forecasts = async {
        let api = server.api(Protocol::Rest);
        let answers = join_all((0..AT_ONCE).map(|_| api.ok("GetForecast", json!({})))).await;
        format!("{} of {} events", answers.len(), answers[0]["totalSize"])
    };
    has_held &= measure(&server, "The fleet's forecast", forecasts).await;
    for protocol in [Protocol::Rest, Protocol::Grpc] {
        has_held &=
            measure(&server, &format!("Fleet-wide watches, {protocol:?}"), watch_all(&server, protocol, &readers))
                .await;
    }
    if has_held { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Each with a title and its route. All fill `bodyBytes`, `bodyValues` or both.
fn worst_requests() -> Vec<(&'static str, &'static str, Bytes)> {
    let preview = "/v1/maintenance/preview";
    let zeros = vec![0; 1_500_000];
    // An object with one member takes the most memory for each value, and nesting makes every value such an object.
    let chain = (0..25).fold(json!("x".repeat(2400)), |inner, _| json!({"a": inner}));
    let chains = vec![chain; BODY_VALUES / (25 * 4 + 1) - 1];
    let small_profile = json!({"spec": {"kubernetes": {"versions": [{"version": "1.34.3"}]}}});
    let nested = json!({"spec": {"kubernetes": {"version": "1.34.3"}, "provider": {"controlPlaneConfig": chains}}});
    let empty_pools = json!({"spec": {"provider": {"workers": vec![json!({}); BODY_VALUES - 50]}}});
    let requests = [
        ("1.5 million zeros", preview, json!({"shoot": {"a": zeros}})),
        ("The same without the right", "/v1/clusters/a/status", json!({"patch": {"a": zeros}})),
        ("3 MB in one string", "/v1/forecast/preview", json!({"kinds": format!("WAKE{}", " ".repeat(3_000_000))})),
        ("30,000 nested objects", preview, json!({"shoot": nested, "cloudProfile": small_profile})),
        ("120,000 empty pools", preview, json!({"shoot": empty_pools, "cloudProfile": small_profile})),
        (
            "120,000 MachineDeployments",
            "/v1/mcm-replicas/compute",
            json!({"shoot": {"spec": {}}, "machineDeployments": vec![json!({}); BODY_VALUES - 50]}),
        ),
        ("200 pools, 4,990 constraints", preview, worst_preview()),
    ];
    requests.into_iter().map(|(title, path, body)| (title, path, body.to_string().into())).collect()
}

/// Every pool has a kubelet of its own, and must pass every term of every version's own constraint.
fn worst_preview() -> Value {
    let pool = |index| {
        let machine = json!({"type": "m", "image": {"name": "os", "version": "1.0.0"}});
        json!({"name": format!("p{index}"), "machine": machine, "kubernetes": {"version": format!("1.34.{index}")}})
    };
    let version = |index| {
        let terms: Vec<String> = (0..50).map(|term| format!("!={}.{index}", term + 2)).collect();
        json!({"version": format!("1.0.{index}"), "kubeletVersionConstraint": terms.join(" ")})
    };
    let image = json!({"name": "os", "versions": (0..4990).map(version).collect::<Value>()});
    let kubernetes = json!({"versions": [{"version": "1.34.300"}]});
    json!({
        "shoot": {"spec": {"kubernetes": {"version": "1.34.300"}, "provider": {"workers": (0..200).map(pool).collect::<Value>()}}},
        "cloudProfile": {"spec": {"kubernetes": kubernetes, "machineTypes": [{"name": "m"}], "machineImages": [image]}},
    })
}

/// Sends the body once with each token, all at once, and counts the answers by their status.
async fn post_all(server: &Server, path: &str, body: &Bytes, tokens: &[String]) -> String {
    let client = reqwest::Client::new();
    let method = if path.ends_with("/status") { reqwest::Method::PATCH } else { reqwest::Method::POST };
    let send = |token| {
        client.request(method.clone(), format!("{}{path}", server.url)).bearer_auth(token).body(body.clone()).send()
    };
    let mut statuses = BTreeMap::<u16, usize>::new();
    for answer in join_all(tokens.iter().map(send)).await {
        *statuses.entry(answer.unwrap().status().as_u16()).or_default() += 1;
    }
    statuses.iter().map(|(status, count)| format!("{count} × {status}")).collect::<Vec<_>>().join(", ")
}

/// Opens nearly as many watches as the server allows, and keeps them until each has the whole fleet.
async fn watch_all(server: &Server, protocol: Protocol, readers: &[String; 2]) -> String {
    let open = async |index: usize| {
        let api = server.api(protocol).with_token(Some(&readers[index % 2]));
        let mut watch = api.messages("WatchShoots", json!({})).await.unwrap();
        while watch.next().await.unwrap().unwrap()["progress"]["synced"] != true {}
        watch
    };
    let watches: Vec<_> = stream::iter(0..WATCHES).map(open).buffer_unordered(AT_ONCE).collect().await;
    format!("{} open", watches.len())
}

/// Runs the load beside a probe, prints a row, and says whether the server has held.
async fn measure(server: &Server, title: &str, load: impl Future<Output = String>) -> bool {
    fs::write(format!("/proc/{}/clear_refs", server.process.id()), "5").unwrap();
    let address = server.url.trim_start_matches("http://").to_owned();
    let is_done = Arc::new(AtomicBool::new(false));
    let probing = std::thread::spawn({
        let is_done = Arc::clone(&is_done);
        move || slowest_probe(&address, &is_done)
    });
    let peak_mib = || server.memory_kib("VmHWM") / 1024;
    let cap = async {
        while peak_mib() <= CAP_MIB {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        server.process.signal("KILL");
    };
    let started = Instant::now();
    let answers = tokio::select! {
        answers = load => answers,
        () = cap => panic!("{title}: the server has passed {CAP_MIB} MiB"),
    };
    let took = started.elapsed();
    is_done.store(true, Ordering::Relaxed);
    let slowest = probing.join().unwrap();
    println!("| {title} | {answers} | {took:.1?} | {} MiB | {} ms |", peak_mib(), slowest.as_millis());
    slowest < Duration::from_secs(1) && peak_mib() <= CAP_MIB
}

/// Asks as a kubelet does, on a new connection each time. It has its own thread, so that the load cannot delay it here.
fn slowest_probe(address: &str, is_done: &AtomicBool) -> Duration {
    let mut slowest = Duration::ZERO;
    while !is_done.load(Ordering::Relaxed) {
        let started = Instant::now();
        let mut connection = TcpStream::connect(address).unwrap();
        connection.write_all(b"GET /healthz HTTP/1.1\r\nhost: probe\r\nconnection: close\r\n\r\n").unwrap();
        let mut answer = String::new();
        connection.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 200"));
        slowest = slowest.max(started.elapsed());
        std::thread::sleep(Duration::from_millis(20));
    }
    slowest
}

/// A fleet on a profile of 4,990 versions, in which 100 Shoots have a schedule that fires every minute.
async fn add_fleet(fleet: &Fleet) {
    eprintln!("Creating {SHOOTS} Shoots");
    let versions: Value = (0..4990).map(|patch| json!({"version": format!("1.34.{patch}")})).collect();
    let profile = json!({"spec": {"kubernetes": {"versions": versions}}});
    fleet.kube.object(CORE, "CloudProfile", "", "large").put(profile).await;
    let add = async |index: usize| {
        let schedules = if index < 100 { json!([{"start": "* * * * *", "end": "* * * * *"}]) } else { json!([]) };
        let spec = json!({
            "cloudProfileName": "large", "seedName": "seed", "kubernetes": {"version": "1.34.4989"},
            "hibernation": {"schedules": schedules},
        });
        let shoot = json!({"spec": spec, "status": {"lastOperation": operation("Reconcile", "Succeeded")}});
        fleet.kube.object(CORE, "Shoot", &fleet.namespace, &format!("shoot-{index}")).put(shoot).await;
    };
    stream::iter(0..SHOOTS).for_each_concurrent(16, add).await;
}
