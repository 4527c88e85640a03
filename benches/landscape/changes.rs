//! What changes in the landscape cost Espalier.

use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use jiff::{Timestamp, Unit};
use serde_json::json;

use crate::{
    objects::{Size, add_shoot},
    rig::Rig,
    support::{Protocol, Server, condition},
    usage::Usage,
};

const SLEEPERS: usize = 1000;
const EVENTS: u32 = 300;

/// A new address makes every cache list again, while it still holds its objects.
pub async fn relist(rig: &Rig, server: &Server) {
    let usage = Usage(server.process.id());
    let (before, cpu) = (usage.resident_mib(), usage.cpu());
    usage.forget_peak();
    rig.address_as("localhost");
    server.process.line_with(&["has a new address"]).await;
    let cpu = rig.quiet(usage).await.saturating_sub(cpu);
    println!("| A forced relist | From {before:.0} MiB to a peak of {:.0} MiB; {cpu:.1?} of CPU |", usage.peak_mib());
}

/// These must not grow with the fleet.
pub async fn costs(rig: &Rig, server: &Server, size: Size) {
    let (usage, kube) = (Usage(server.process.id()), &rig.kube);
    let cost = async |name: &str, event: &dyn Fn(usize) -> futures::future::LocalBoxFuture<'static, ()>| {
        let cpu = usage.cpu();
        stream::iter(0..EVENTS as usize).for_each(event).await;
        println!("| CPU for {name} | {:.1?} |", rig.quiet(usage).await.saturating_sub(cpu) / EVENTS);
    };
    let report = |index| {
        let shoot = size.shoot(kube, index % size.shoots);
        Box::pin(
            async move { shoot.set_status(json!({"constraints": [condition("HibernationPossible", "True")]})).await },
        ) as _
    };
    cost("a Shoot's status report", &report).await;
    let come_and_go = |index| {
        let kube = kube.clone();
        Box::pin(async move {
            add_shoot(&kube, size, size.shoots + index).await;
            size.shoot(&kube, size.shoots + index).confirm_and_delete().await;
        }) as _
    };
    cost("a Shoot that comes and goes", &come_and_go).await;
}

pub async fn hibernation(rig: &Rig, server: &Server, size: Size) {
    let (usage, count) = (Usage(server.process.id()), SLEEPERS.min(size.shoots));
    let due = (Timestamp::now() + Duration::from_secs(75)).round(Unit::Minute).unwrap();
    let schedules = json!([{"start": due.strftime("%-M %-H * * *").to_string(), "location": "UTC"}]);
    let patch = json!({"spec": {"hibernation": {"enabled": false, "schedules": schedules}}});
    let schedule = async |index| size.shoot(&rig.kube, index).patch(patch.clone()).await;
    stream::iter(0..count).for_each_concurrent(8, schedule).await;
    tokio::time::sleep(due.duration_since(Timestamp::now()).try_into().expect("the schedules to be set in time")).await;

    let (cpu, began, api) = (usage.cpu(), Instant::now(), server.api(Protocol::Grpc));
    while api.ok("ListShoots", json!({"text": "hibernating", "pageSize": 1})).await["totalSize"] != count {
        assert!(began.elapsed() < Duration::from_mins(10), "not all have hibernated");
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    let took = began.elapsed();
    println!(
        "| {count} Shoots hibernate in one minute | All within {took:.0?}; {:.1?} of CPU |",
        rig.quiet(usage).await.saturating_sub(cpu)
    );
}
