//! Constant change, with a rollout under way and watches open, to see whether memory grows.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use futures::future::join_all;
use serde_json::json;

use crate::{
    objects::{NEW_VERSION, Size, TEAMS, add_binding, add_shoot},
    rig::Rig,
    support::{Api, CORE, Kube, PROTOCOLS, Protocol, Server, condition, operation},
    usage::Usage,
};

const SAMPLES: u32 = 10;
/// For each protocol, the first covers the fleet and the others one project each.
const WATCHES: usize = 10;
/// It updates the Shoots of the first team, which the rounds leave alone.
const ROLLOUT: &str = "churn";
const WAVE_SIZE: usize = 2;
const SOAK: &str = "10s";

pub async fn run(rig: &Rig, server: &Server, size: Size, span: Duration) {
    let (usage, api) = (Usage(server.process.id()), server.api(Protocol::Rest));
    let order = json!({
        "name": ROLLOUT, "labelSelector": "team=team-0", "kubernetesVersion": NEW_VERSION,
        "waveSizes": [WAVE_SIZE], "soak": SOAK, "ignoreWindows": true,
    });
    let logged = server.process.output().len();
    api.ok("CreateRollout", order).await;

    let messages = Cell::new(0);
    let watch = async |protocol, index| {
        let namespace = if index == 0 { String::new() } else { size.key(index).0 };
        let mut watch = server.api(protocol).watch("WatchShoots", json!({"namespace": namespace})).await;
        loop {
            watch.read().await.expect("the watch to last");
            messages.set(messages.get() + 1);
        }
    };
    let watches = PROTOCOLS.into_iter().flat_map(|protocol| (0..WATCHES).map(move |index| (protocol, index)));
    let rounds = async {
        let (began, mut rounds) = (Instant::now(), 0);
        // The kernel can drop idle pages of code, so resident memory alone could hide a heap that grows.
        let (mut resident, mut heap) = (Vec::new(), Vec::new());
        for sample in 1..=SAMPLES {
            while began.elapsed() < span * sample / SAMPLES {
                round(&rig.kube, &api, size, rounds).await;
                rounds += 1;
            }
            resident.push(format!("{:.0}", usage.resident_mib()));
            heap.push(format!("{:.1}", usage.heap_mib()));
        }
        (rounds, format!("{} MiB resident; {} MiB without the code", resident.join(", "), heap.join(", ")))
    };
    let (rounds, memory) = tokio::select! {
        measured = rounds => measured,
        _ = join_all(watches.map(|(protocol, index)| watch(protocol, index))) => unreachable!(),
        () = finish_updates(&rig.kube, &api) => unreachable!(),
    };

    let log = server.process.output().split_off(logged);
    let troubles: Vec<_> = log.lines().filter(|line| !line.is_empty() && !line.contains(r#""level":"INFO""#)).collect();
    troubles.iter().take(5).for_each(|line| eprintln!("{line}"));
    let rollout = api.ok("GetRollout", json!({"name": ROLLOUT})).await;
    let updated = rollout["clusters"].as_array().unwrap().iter().filter(|it| it["state"] == "Succeeded").count();
    println!(
        "| {rounds} rounds of churn in {span:?} | {memory}; {} warnings or errors; {} messages to watches; the \
         rollout is {} with {updated} Shoots done |",
        troubles.len(),
        messages.get(),
        rollout["state"],
    );
    rig.kube.object("espalier.dev/v1alpha1", "Rollout", "", ROLLOUT).delete().await;
}

/// Creates, changes, maintains and deletes objects, lists the fleet, and opens and closes a watch.
async fn round(kube: &Kube, api: &Api, size: Size, number: usize) {
    let namespace = size.key(number).0;
    add_shoot(kube, size, size.shoots + number).await;
    let [binding, secret] = add_binding(kube, &namespace, &format!("passing-{number}")).await;
    let index = number % size.shoots;
    if !index.is_multiple_of(TEAMS) {
        let lasting = size.shoot(kube, index);
        let health = if (number / size.shoots).is_multiple_of(2) { "False" } else { "True" };
        lasting.set_status(json!({"conditions": [condition("ControlPlaneHealthy", health)]})).await;
        lasting.annotate("gardener.cloud/operation", "maintain").await;
    }
    api.ok("ListShoots", json!({"orderBy": "health", "pageSize": 50})).await;
    api.ok("WatchShoots", json!({"namespace": namespace})).await;
    size.shoot(kube, size.shoots + number).confirm_and_delete().await;
    binding.delete().await;
    secret.delete().await;
    tokio::time::sleep(Duration::from_millis(100)).await;
}

/// Reports each update of the rollout as done, as a gardenlet would.
async fn finish_updates(kube: &Kube, api: &Api) {
    loop {
        let rollout = api.ok("GetRollout", json!({"name": ROLLOUT})).await;
        for cluster in rollout["clusters"].as_array().unwrap().iter().filter(|it| it["state"] == "Updating") {
            let [namespace, name] = ["namespace", "name"].map(|field| cluster[field].as_str().unwrap());
            let shoot = kube.object(CORE, "Shoot", namespace, name);
            let generation = shoot.get().await["metadata"]["generation"].take();
            let done = json!({"observedGeneration": generation, "lastOperation": operation("Reconcile", "Succeeded")});
            shoot.set_status(done).await;
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
    }
}
