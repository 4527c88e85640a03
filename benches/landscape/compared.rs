//! What is measured of both systems, in the same way.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use serde_json::{Value, json};

use crate::{
    objects::{NEW_VERSION, OLD_VERSION, Size},
    rig::Rig,
    support::{CORE, Process, Protocol, Server, peers::free_ports, program},
    usage::{Usage, milliseconds, percentile},
};

/// That of Gardener's Helm chart.
const REQUESTS_PER_SECOND: u32 = 100;
const MAINTENANCES: u32 = 10;
/// Of the maintenances, and of the rest before them.
const SPAN: Duration = Duration::from_secs(30);
const LISTS: usize = 5;

/// Each with its name, in the same order for both.
pub type Figures = Vec<(&'static str, f64)>;

pub async fn gardener(rig: &Rig, size: Size, manager: &Path) -> Figures {
    let listen = free_ports::<2>().map(|port| json!({"bindAddress": "127.0.0.1", "port": port}));
    let config = json!({
        "apiVersion": "controllermanager.config.gardener.cloud/v1alpha1", "kind": "ControllerManagerConfiguration",
        "gardenClientConnection": {"kubeconfig": rig.kubeconfig(), "qps": REQUESTS_PER_SECOND, "burst": 130},
        "server": {"healthProbes": listen[0], "metrics": listen[1]},
    });
    let file = rig.dir.join("gardener.json");
    fs::write(&file, config.to_string()).unwrap();
    let start = async || {
        let process = Process::spawn(program(manager).arg("--config").arg(&file));
        process.line_with(&["Starting workers"]).await;
        process
    };
    eprintln!("Measuring Gardener");
    let (mut figures, process) = controllers(rig, size, start, |process| process).await;
    stop(&process).await;
    // Otherwise Espalier would wait for a hand-over.
    rig.kube
        .object("coordination.k8s.io/v1", "Lease", "garden", "gardener-controller-manager-leader-election")
        .delete()
        .await;

    let list = async |query: &str| {
        let request = http::Request::get(format!("/apis/{CORE}/shoots{query}")).body(Vec::new()).unwrap();
        assert!(rig.kube.client.request_text(request).await.unwrap().len() > size.shoots);
    };
    let (cached, uncached) = (median(|| list("?resourceVersion=0")).await, median(|| list("")).await);
    figures.extend([("The whole fleet from a cache, ms", cached), ("The same without the cache, ms", uncached)]);
    figures
}

/// The server runs on.
pub async fn espalier(rig: &Rig, size: Size, is_compared: bool) -> (Figures, Server) {
    // One caller stands for all here.
    let limits = json!({"clusterRequestsPerSecond": is_compared.then_some(REQUESTS_PER_SECOND), "callerRequestsPerSecond": 1_000_000});
    let config = rig.fleet.file("config.json", &json!({"limits": limits}).to_string());
    let args = ["--controllers=garden,project-stale,shoot-quota", "--lease-namespace", "default", "--config", &config];
    let start = async || {
        let server = Server::spawn(&rig.kubeconfig(), &rig.fleet, &args, "info").await.ready().await;
        server.process.line_with(&["controller started"]).await;
        server
    };
    eprintln!("Measuring Espalier");
    let (mut figures, server) = controllers(rig, size, start, |server| &server.process).await;

    let api = server.api(Protocol::Rest);
    let list = async || {
        let (mut token, mut bytes) = (Some(String::new()), 0);
        while let Some(current) = token {
            let request = api.http.get(format!("{}/v1/shoots?pageSize=1000&pageToken={current}", api.url));
            let page = request.bearer_auth(&rig.fleet.token).send().await.unwrap().text().await.unwrap();
            let next = page.rsplit_once(r#""nextPageToken":""#).unwrap().1.split('"').next();
            (token, bytes) = (next.filter(|it| !it.is_empty()).map(str::to_owned), bytes + page.len());
        }
        assert!(bytes > size.shoots);
    };
    figures.push(("The whole fleet from a cache, ms", median(list).await));
    (figures, server)
}

/// The first start does what is due. The second finds nothing to do, and is the one that counts.
async fn controllers<T>(
    rig: &Rig,
    size: Size,
    start: impl AsyncFn() -> T,
    process: fn(&T) -> &Process,
) -> (Figures, T) {
    let first = start().await;
    rig.quiet(Usage(process(&first).id())).await;
    stop(process(&first)).await;

    let (before, running) = (rig.requests(), start().await);
    let usage = Usage(process(&running).id());
    let (cpu, after) = (rig.quiet(usage).await, rig.requests());
    let mut figures = vec![
        ("Resident memory at rest, MiB", usage.resident_mib()),
        ("Its peak, MiB", usage.peak_mib()),
        ("CPU from restart to quiet, s", cpu.as_secs_f64()),
        ("Requests on restart", (after.all - before.all) as f64),
        ("Writes on restart", (after.writes - before.writes) as f64),
    ];
    figures.extend(maintain(rig, size, usage).await);
    (figures, running)
}

async fn maintain(rig: &Rig, size: Size, usage: Usage) -> Figures {
    let version = |shoot: Value| shoot["spec"]["kubernetes"]["version"].clone();
    let old = stream::iter(0..size.shoots).map(|index| size.shoot(&rig.kube, index));
    let old = old.filter_map(async |shoot| (version(shoot.get().await) == OLD_VERSION).then_some(shoot));
    let (shoots, rested, mut times) =
        (old.take(MAINTENANCES as usize).collect::<Vec<_>>().await, usage.cpu(), Vec::new());
    tokio::time::sleep(SPAN).await;
    let (cpu, first) = (usage.cpu(), tokio::time::Instant::now());
    for shoot in shoots {
        let began = Instant::now();
        shoot.annotate("gardener.cloud/operation", "maintain").await;
        while version(shoot.get().await) != NEW_VERSION {
            assert!(began.elapsed() < Duration::from_mins(1), "{} was not maintained", shoot.name);
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        times.push(began.elapsed());
        tokio::time::sleep(SPAN / MAINTENANCES * 2 / 3).await;
    }
    tokio::time::sleep_until(first + SPAN).await;
    let (idle, busy) = (cpu.saturating_sub(rested), usage.cpu().saturating_sub(cpu));
    vec![
        ("CPU at rest, ms a minute", milliseconds(idle) * 60.0 / SPAN.as_secs_f64()),
        ("`maintain` to its effect, ms", milliseconds(percentile(times, 50))),
        ("CPU for each, above rest, ms", milliseconds(busy.saturating_sub(idle) / MAINTENANCES)),
    ]
}

async fn median(work: impl AsyncFn()) -> f64 {
    let mut times = Vec::new();
    for _ in 0..LISTS {
        let began = Instant::now();
        work().await;
        times.push(began.elapsed());
    }
    milliseconds(percentile(times, 50))
}

async fn stop(process: &Process) {
    process.signal("TERM");
    process.exit().await;
}

pub fn print(gardener: Option<&Figures>, espalier: &Figures) {
    let Some(gardener) = gardener else {
        println!("| | Espalier |\n|---|---|");
        return espalier.iter().for_each(|(name, ours)| println!("| {name} | {ours:.1} |"));
    };
    println!("| | Gardener | Espalier | Ratio |\n|---|---|---|---|");
    for (index, (name, theirs)) in gardener.iter().enumerate() {
        match espalier.get(index) {
            Some((_, ours)) if *ours > 0.0 => println!("| {name} | {theirs:.1} | {ours:.1} | {:.1} |", theirs / ours),
            Some(_) => println!("| {name} | {theirs:.1} | 0 | |"),
            None => println!("| {name} | {theirs:.1} | | |"),
        }
    }
}
