//! What is measured of both systems, in the same way.

use std::{
    fs,
    path::Path,
    time::{Duration, Instant},
};

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::time::{sleep, sleep_until};

use crate::{
    audit::Requests,
    objects::{NEW_VERSION, OLD_VERSION, Size},
    rig::Rig,
    support::{CORE, Process, Protocol, Server, peers::free_ports, program, within},
    table::Figures,
    usage::{Usage, milliseconds, percentile},
};

/// That of Gardener's Helm chart.
const REQUESTS_PER_SECOND: u32 = 100;
/// It holds one renewal of each of Espalier's watches.
const REST: Duration = Duration::from_mins(1);
const MAINTENANCES: u32 = 10;
const BETWEEN_MAINTENANCES: Duration = Duration::from_secs(2);
/// Shorter than either program's leader may go without renewing its Lease.
const OUTAGE: Duration = Duration::from_secs(3);
/// Both programs have had their next try by then.
const AFTER_OUTAGE: Duration = Duration::from_secs(20);
const LISTS: usize = 5;

/// What a program and the servers have used up to a moment, or in a span.
#[derive(Clone, Copy)]
struct Meter {
    time: Duration,
    cpu: Duration,
    servers_cpu: Duration,
    requests: Requests,
}

impl Meter {
    /// Runs `work`, and returns what was used meanwhile.
    async fn during<T>(rig: &Rig, program: Usage, work: impl Future<Output = T>) -> (Self, T) {
        let (began, cpu, servers_cpu, requests) = (Instant::now(), program.cpu(), rig.servers_cpu(), rig.requests());
        let result = work.await;
        let used = Self {
            time: began.elapsed(),
            cpu: program.cpu().saturating_sub(cpu),
            servers_cpu: rig.servers_cpu().saturating_sub(servers_cpu),
            requests: rig.requests() - requests,
        };
        (used, result)
    }

    /// The program's CPU time beyond what it would have used at `rest`.
    fn cpu_above(self, rest: Self) -> Duration {
        self.cpu.saturating_sub(rest.cpu.mul_f64(self.time.div_duration_f64(rest.time)))
    }

    /// The same for the servers.
    fn servers_cpu_above(self, rest: Self) -> Duration {
        self.servers_cpu.saturating_sub(rest.servers_cpu.mul_f64(self.time.div_duration_f64(rest.time)))
    }
}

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

    let list = async || {
        let request = http::Request::get(format!("/apis/{CORE}/shoots?resourceVersion=0")).body(Vec::new()).unwrap();
        assert!(rig.kube.client.request_text(request).await.unwrap().len() > size.shoots);
    };
    figures.push(("The whole fleet from a cache, ms", median(list).await));
    figures
}

/// The server runs on.
pub async fn espalier(rig: &Rig, size: Size, is_compared: bool) -> (Figures, Server) {
    // One caller stands for all here.
    let limits = json!({"clusterRequestsPerSecond": is_compared.then_some(REQUESTS_PER_SECOND), "callerRequestsPerSecond": 1_000_000});
    let config = rig.fleet.file("config.json", &json!({"limits": limits}).to_string());
    let mut args =
        vec!["--controllers=garden,project-stale,shoot-quota", "--lease-namespace", "default", "--config", &config];
    if !is_compared {
        args.push("--controllers=rollout");
    }
    let start = async || {
        let server = Server::spawn(&rig.kubeconfig(), &rig.fleet, &args, "info").await;
        let is_ready = async || (server.status_of("/readyz").await == 200).then_some(()).ok_or("/readyz".into());
        within(Duration::from_mins(15), is_ready).await;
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

    let (began, servers_cpu, requests) = (Instant::now(), rig.servers_cpu(), rig.requests());
    let running = start().await;
    let usage = Usage(process(&running).id());
    let restart = Meter {
        cpu: rig.quiet(usage).await,
        time: began.elapsed(),
        servers_cpu: rig.servers_cpu().saturating_sub(servers_cpu),
        requests: rig.requests() - requests,
    };
    let (rest, ()) = Meter::during(rig, usage, sleep(REST)).await;
    let mut figures = vec![
        ("Resident memory at rest, MiB", usage.resident_mib()),
        ("The same without the program's code, MiB", usage.heap_mib()),
        ("Peak resident memory, MiB", usage.peak_mib()),
        ("Restart: CPU until quiet, ms", milliseconds(restart.cpu)),
        ("Restart: the servers' CPU, ms", milliseconds(restart.servers_cpu_above(rest))),
        ("Restart: requests", restart.requests.all as f64),
        ("Restart: writes", restart.requests.writes as f64),
        ("A minute at rest: CPU, ms", milliseconds(rest.cpu)),
        ("A minute at rest: the servers' CPU, ms", milliseconds(rest.servers_cpu)),
        ("A minute at rest: requests", rest.requests.all as f64),
    ];
    figures.extend(maintain(rig, size, usage, rest).await);
    figures.extend(outage(rig, usage, rest).await);
    (figures, running)
}

async fn maintain(rig: &Rig, size: Size, usage: Usage, rest: Meter) -> Figures {
    let version = |shoot: Value| shoot["spec"]["kubernetes"]["version"].clone();
    let old = stream::iter(0..size.shoots).map(|index| size.shoot(&rig.kube, index));
    let old = old.filter_map(async |shoot| (version(shoot.get().await) == OLD_VERSION).then_some(shoot));
    let shoots: Vec<_> = old.take(MAINTENANCES as usize).collect().await;
    let one_by_one = async {
        let mut times = Vec::new();
        for shoot in shoots {
            let began = tokio::time::Instant::now();
            shoot.annotate("gardener.cloud/operation", "maintain").await;
            while version(shoot.get().await) != NEW_VERSION {
                assert!(began.elapsed() < Duration::from_mins(1), "{} was not maintained", shoot.name);
                sleep(Duration::from_millis(10)).await;
            }
            times.push(began.elapsed());
            sleep_until(began + BETWEEN_MAINTENANCES).await;
        }
        rig.quiet(usage).await;
        times
    };
    let (used, times) = Meter::during(rig, usage, one_by_one).await;
    vec![
        ("`maintain`: until its effect, ms", milliseconds(percentile(times, 50))),
        ("`maintain`: CPU, ms", milliseconds(used.cpu_above(rest) / MAINTENANCES)),
        ("`maintain`: the servers' CPU, ms", milliseconds(used.servers_cpu_above(rest) / MAINTENANCES)),
        ("`maintain`: requests", used.requests.work as f64 / f64::from(MAINTENANCES)),
    ]
}

/// Every connection breaks, while the API servers run on.
async fn outage(rig: &Rig, usage: Usage, rest: Meter) -> Figures {
    let until_recovered = async {
        rig.relay.interrupt(OUTAGE).await;
        sleep(AFTER_OUTAGE).await;
    };
    let (used, ()) = Meter::during(rig, usage, until_recovered).await;
    vec![
        ("An outage: CPU, ms", milliseconds(used.cpu_above(rest))),
        ("An outage: the servers' CPU, ms", milliseconds(used.servers_cpu_above(rest))),
        ("An outage: requests", used.requests.all as f64),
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

pub async fn stop(process: &Process) {
    process.signal("TERM");
    process.exit().await;
}
