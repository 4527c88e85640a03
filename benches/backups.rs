//! How soon a change is saved with 250 Shoots on a seed, and what 650 MiB of ShootStates cost in memory.
//!
//! `cargo bench --bench backups` prints two tables, and fails if a target is missed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic)]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/integration/support/mod.rs"]
mod support;

use std::{
    collections::HashMap,
    process::ExitCode,
    time::{Duration, Instant},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value, json};
use support::{AgeKey, CORE, Cluster, Fleet, Object, Protocol, Server, eventually, fleet::TestShoot};

const SHOOTS: usize = 250;
const STATES: usize = 650;
const LATENCY_TARGET: Duration = Duration::from_secs(5);
const MEMORY_TARGET_MIB: u64 = 20;

struct Subject {
    shoot: TestShoot,
    secret: Object,
    extension: Object,
    set: Object,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let (cluster, key) = (Cluster::complete().await, AgeKey::new());
    let fleet = Fleet::on(&cluster).await;
    eprintln!("Creating {SHOOTS} Shoots");
    let subjects: Vec<Subject> =
        stream::iter(0..SHOOTS).map(|index| add_shoot(&fleet, index)).buffered(8).collect().await;
    let flags = key.flags();
    let args =
        [&["--seed", &fleet.id, "--controllers", "shoot-state"][..], &flags.each_ref().map(String::as_str)].concat();
    let serve = async || {
        let server =
            Server::spawn(&cluster.kubeconfig(), &fleet, &args, "info,espalier::controllers::monitor=debug").await;
        eventually(async || {
            (logged(&server, "reconciled").len() == SHOOTS).then_some(()).ok_or("a first round".into())
        })
        .await;
        server
    };
    let server = serve().await;

    println!("| Each Shoot changes once | Median | p99 |\n|---|---|---|");
    let mut is_met = true;
    for (round, (name, pause)) in [("25 a second", 40), ("All at once", 0)].into_iter().enumerate() {
        let times = change_each(&server, &subjects, round, Duration::from_millis(pause)).await;
        println!("| {name} | {:.1?} | {:.1?} |", times[SHOOTS / 2], times[SHOOTS * 99 / 100]);
        is_met &= times[SHOOTS * 99 / 100] < LATENCY_TARGET;
    }

    println!("\n| Memory | Resident | Peak |\n|---|---|---|");
    let report = |name: &str, server: &Server| {
        let [resident, peak] = ["VmRSS", "VmHWM"].map(|field| server.memory_kib(field).div_ceil(1024));
        println!("| {name} | {resident} MiB | {peak} MiB |");
        resident
    };
    let before = report("Before", &server);
    stream::iter(0..STATES).for_each_concurrent(4, |index| add_state(&fleet, index)).await;
    let (api, all) = (server.api(Protocol::Grpc), json!({"freshness": "orphaned", "pageSize": 1}));
    api.shows("ListBackupReadiness", all, json!({"totalSize": STATES})).await;
    let mut after = vec![report(&format!("With {STATES} MiB of ShootStates"), &server)];
    let (started, rows) = (Instant::now(), vec![json!({"saved": {"oldFormat": true}}); STATES]);
    api.shows("ListBackupReadiness", json!({"freshness": "orphaned", "pageSize": 1000}), json!({"shoots": rows})).await;
    after.push(report(&format!("After readiness has read them all, in {:.1?}", started.elapsed()), &server));
    drop(server);
    after.push(report("After a restart", &serve().await));
    if is_met && after.iter().all(|it| *it < before + MEMORY_TARGET_MIB) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// When each object last had this message in the log.
fn logged(server: &Server, message: &str) -> HashMap<String, Timestamp> {
    let entry = |line: &str| {
        let entry: Value = serde_json::from_str(line).unwrap();
        (entry["object"].as_str().unwrap().to_owned(), entry["timestamp"].as_str().unwrap().parse().unwrap())
    };
    let pattern = format!(r#""message":"{message}""#);
    server.process.output().lines().filter(|line| line.contains(&pattern)).map(entry).collect()
}

/// The sorted times from sending a change until it is in both the ShootState and history.
async fn change_each(server: &Server, subjects: &[Subject], round: usize, pause: Duration) -> Vec<Duration> {
    let change = async |(index, subject): (u32, &Subject)| {
        tokio::time::sleep(pause * index).await;
        let (sent, shoot) = (Timestamp::now(), &subject.shoot);
        match index % 3 {
            0 => subject.secret.patch(json!({"data": {"key": BASE64_STANDARD.encode(random(3000))}})).await,
            1 => subject.extension.set_status(json!({"state": {"round": round}})).await,
            _ => drop(shoot.machine(&format!("added-{round}"), &subject.set, json!({})).await),
        }
        (format!("{}/{}", shoot.key["namespace"].as_str().unwrap(), shoot.shoot.name), sent)
    };
    let sent = futures::future::join_all((0..).zip(subjects).map(change)).await;
    let mut times: Vec<Duration> = eventually(async || {
        // Reading the log takes time from the server.
        tokio::time::sleep(Duration::from_secs(1)).await;
        let [kept, written] = ["kept a version", "wrote"].map(|message| logged(server, message));
        let delay = |key: &String, sent: Timestamp| {
            let [kept, written] =
                [&kept, &written].map(|times| Duration::try_from(times[key].duration_since(sent)).ok());
            Some(kept?.max(written?))
        };
        sent.iter().map(|(key, sent)| delay(key, *sent).ok_or(key.clone())).collect()
    })
    .await;
    times.sort();
    times
}

fn random(bytes: usize) -> String {
    std::iter::repeat_with(fastrand::alphanumeric).take(bytes).collect()
}

async fn add_shoot(fleet: &Fleet, index: usize) -> Subject {
    let shoot = fleet.shoot(&format!("s{index}"), json!({})).await;
    for number in 1..10 {
        shoot.secret(&format!("ca-{number}"), &random(3000)).await;
    }
    let (secret, set) = (shoot.secret("ca", &random(3000)).await, shoot.pool("pool", 5).await.remove(1));
    Subject {
        extension: shoot.extension("dns", json!({"state": {"entries": random(10_000)}})).await,
        shoot,
        secret,
        set,
    }
}

async fn add_state(fleet: &Fleet, index: usize) {
    let data = BASE64_STANDARD.encode(vec![0; 768 * 1024]);
    let state = json!({"spec": {"gardener": [{"name": "ca", "type": "secret", "data": {"key": data}}]}});
    fleet.kube.object(CORE, "ShootState", &fleet.namespace, &format!("large-{index}")).create(state).await;
}
