//! Many callers at once: cached reads, and open watches.

use std::{
    cell::RefCell,
    time::{Duration, Instant},
};

use futures::future::join_all;
use jiff::Timestamp;
use prost_reflect::DynamicMessage;
use serde_json::json;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use crate::{
    objects::{Size, add_small_shoot},
    rig::Rig,
    support::{Object, Protocol, Server, eventually, method},
    usage::{Usage, percentile},
};

const CALLERS: usize = 32;
const READ_FOR: Duration = Duration::from_secs(5);
const STREAMS: usize = 1000;
const IDLE_STREAMS: usize = 200;
/// The others watch one project each.
const OF_THE_FLEET: usize = 10;
const CHANGING: usize = 100;
const CHANGES_PER_SECOND: u32 = 100;
const CHANGES: u32 = 20 * CHANGES_PER_SECOND;

pub async fn reads(server: &Server, size: Size) {
    let (api, rpc) = (server.api(Protocol::Grpc), method("GetShoot"));
    let get = async |path: String| {
        let request = api.http.get(format!("{}{path}", api.url)).bearer_auth(api.token.as_ref().unwrap());
        request.send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap();
    };
    let rest = async |index: usize| {
        let (namespace, name) = size.key(index % size.shoots);
        get(format!("/v1/namespaces/{namespace}/shoots/{name}")).await;
    };
    let request = |(namespace, name)| {
        DynamicMessage::deserialize(rpc.input(), json!({"namespace": namespace, "name": name})).unwrap()
    };
    let requests: Vec<_> = (0..size.shoots).map(|index| request(size.key(index))).collect();
    let grpc = async |index: usize| drop(api.send_grpc(&rpc, requests[index % size.shoots].clone()).await.unwrap());
    let health =
        async |_| drop(HealthClient::new(api.channel.clone()).check(HealthCheckRequest::default()).await.unwrap());
    for (name, [(rate, cpu), (trivial_rate, trivial_cpu)]) in [
        (
            "REST, beside `/healthz`",
            [rate(server, rest).await, rate(server, async |_| get("/healthz".into()).await).await],
        ),
        ("gRPC, beside its health check", [rate(server, grpc).await, rate(server, health).await]),
    ] {
        let share = 100.0 * rate / trivial_rate;
        println!(
            "| `GetShoot` a second over {name} | {rate:.0} of {trivial_rate:.0} ({share:.0}%); CPU each {cpu:.0?} and {trivial_cpu:.0?} |"
        );
    }
}

/// Calls a second, and the server's CPU time for each.
async fn rate(server: &Server, call: impl AsyncFn(usize)) -> (f64, Duration) {
    let (usage, began) = (Usage(server.process.id()), Instant::now());
    let caller = async |first: usize| {
        let mut calls = 0_u32;
        while began.elapsed() < READ_FOR {
            call(first + CALLERS * calls as usize).await;
            calls += 1;
        }
        calls
    };
    let (cpu, calls) = (usage.cpu(), join_all((0..CALLERS).map(caller)).await.iter().sum::<u32>());
    (f64::from(calls) / began.elapsed().as_secs_f64(), usage.cpu().saturating_sub(cpu) / calls)
}

/// The memory that each watch of the whole fleet adds once it has its rows, and what the first one adds for all.
pub async fn idle_watches(rig: &Rig, server: &Server) {
    let (api, usage) = (server.api(Protocol::Rest), Usage(server.process.id()));
    let open = async || {
        let request = api.http.get(format!("{}/v1/watch/shoots", api.url)).bearer_auth(&rig.fleet.token);
        let mut response = request.send().await.unwrap().error_for_status().unwrap();
        let mut tail = Vec::new();
        while !String::from_utf8_lossy(&tail).contains(r#""synced":true"#) {
            tail.drain(..tail.len().saturating_sub(20));
            tail.extend(response.chunk().await.unwrap().expect("the watch to last"));
        }
        response
    };
    let (before, cpu) = (usage.heap_mib(), usage.cpu());
    let mut watches = vec![open().await];
    let with_one = usage.heap_mib();
    for _ in 0..IDLE_STREAMS {
        watches.push(open().await);
    }
    let cpu = rig.quiet(usage).await.saturating_sub(cpu).div_f64(watches.len() as f64);
    let each = (usage.heap_mib() - with_one) * 1024.0 / IDLE_STREAMS as f64;
    let first = with_one - before;
    println!(
        "| An idle watch of the fleet | {each:.0} KiB, and {first:.1} MiB for the first; {cpu:.0?} of CPU to start |"
    );
}

/// Each change carries the time at which it was sent to the API server. The Shoots that change are small ones, since
/// the API server would take both cores to write usual ones at this rate.
pub async fn watches(rig: &Rig, server: &Server, size: Size) {
    const LABEL: &str = r#""sent":""#;
    let (api, usage) = (server.api(Protocol::Rest), Usage(server.process.id()));
    let (synced, delays, began) = (RefCell::new(0), RefCell::new(Vec::new()), Timestamp::now().as_microsecond());
    let changing = join_all((0..CHANGING).map(|index| add_small_shoot(&rig.kube, size, index))).await;
    let watch = async |index: usize| {
        let namespace = if index < OF_THE_FLEET { String::new() } else { size.key(index).0 };
        let request = api.http.get(format!("{}/v1/watch/shoots?namespace={namespace}", api.url));
        let mut response = request.bearer_auth(&rig.fleet.token).send().await.unwrap().error_for_status().unwrap();
        let (mut unread, mut is_synced) = (Vec::new(), false);
        loop {
            unread.extend(response.chunk().await.unwrap().expect("the watch to last"));
            if !unread.ends_with(b"\n\n") {
                continue;
            }
            let (events, now) =
                (String::from_utf8(std::mem::take(&mut unread)).unwrap(), Timestamp::now().as_microsecond());
            if !is_synced && events.contains(r#""synced":true"#) {
                (is_synced, *synced.borrow_mut()) = (true, synced.take() + 1);
            }
            let sent = events.split(LABEL).skip(1).map(|rest| rest.split('"').next().unwrap().parse::<i64>().unwrap());
            delays
                .borrow_mut()
                .extend(sent.filter(|sent| *sent > began).map(|sent| Duration::from_micros(now.abs_diff(sent))));
        }
    };
    let change = async |number: u32| {
        tokio::time::sleep(Duration::from_secs(1) * number / CHANGES_PER_SECOND).await;
        let (sent, labels) = (Instant::now(), json!({"sent": Timestamp::now().as_microsecond().to_string()}));
        changing[number as usize % CHANGING].patch(json!({"metadata": {"labels": labels}})).await;
        sent.elapsed()
    };
    let measure = async {
        eventually(async || (*synced.borrow() == STREAMS).then_some(()).ok_or("all watches to have their rows".into()))
            .await;
        rig.quiet(usage).await;
        let (cpu, began) = (usage.cpu(), Instant::now());
        let writes = join_all((0..CHANGES).map(change)).await;
        let load = usage.cpu().saturating_sub(cpu).as_secs_f64() / began.elapsed().as_secs_f64();
        let memory = usage.resident_mib();
        rig.quiet(usage).await;
        (percentile(writes, 99), load, memory)
    };
    let (write, load, memory) = tokio::select! {
        measured = measure => measured,
        _ = join_all((0..STREAMS).map(watch)) => unreachable!(),
    };
    join_all(changing.iter().map(Object::confirm_and_delete)).await;
    let (count, [median, p99]) =
        (delays.borrow().len(), [50, 99].map(|percent| percentile(delays.borrow().clone(), percent)));
    println!(
        "| {STREAMS} watches, {CHANGES_PER_SECOND} changes a second | {count} deliveries: median {median:.0?}, p99 {p99:.0?} \
         (the write itself: p99 {write:.0?}); {load:.2} cores, {memory:.0} MiB |"
    );
}
