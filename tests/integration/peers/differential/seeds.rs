//! Scenarios for the conditions that the garden writes: on Seeds, and on the Shoots of silent gardenlets.

use serde_json::{Value, json};

use super::Twins;
use crate::support::{Garden, Object, ago, condition, merged};

/// Moves the last transition of a condition two hours back, so that its grace period is over.
async fn age(object: &Object, r#type: &str) {
    let mut conditions = object.get().await["status"]["conditions"].take();
    let found = conditions.as_array_mut().unwrap().iter_mut().find(|it| it["type"] == r#type);
    found.unwrap()["lastTransitionTime"] = json!(ago(120));
    object.set_status(json!({"conditions": conditions})).await;
}

async fn report_on_extension(garden: &Garden, statuses: &[&str]) {
    let types = ["Valid", "Installed", "Healthy", "Progressing"];
    let conditions: Value = types.iter().zip(statuses).map(|(r#type, status)| condition(r#type, status)).collect();
    garden.installation("-provider", &garden.id).await.set_status(json!({"conditions": conditions})).await;
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn extensions_and_buckets_are_summed_up_alike() {
    let check = |r#type: &str| json!({"syncPeriod": "1s", "conditionThresholds": [{"type": r#type, "duration": "1h"}]});
    let config =
        json!({"seedExtensionsCheck": check("ExtensionsReady"), "seedBackupBucketsCheck": check("BackupBucketsReady")});
    let twins = Twins::start(config).await;
    let bucket = |garden: &Garden| garden.global("BackupBucket", "");
    twins
        .play("all is well", async |garden| {
            report_on_extension(garden, &["True", "True", "True", "False"]).await;
            garden.bucket("").await;
        })
        .await;
    twins
        .play("both begin to fail", async |garden| {
            report_on_extension(garden, &["True", "True", "False", "False"]).await;
            bucket(garden).set_status(json!({"lastError": {"description": "access denied"}})).await;
        })
        .await;
    twins
        .play("their grace periods end", async |garden| {
            for (r#type, reason) in
                [("ExtensionsReady", "NotAllExtensionsHealthy"), ("BackupBucketsReady", "BackupBucketsError")]
            {
                age(&garden.seed, r#type).await;
                garden.seed.reports(r#type, "False", reason).await;
            }
        })
        .await;
    for statuses in [&["False", "False"][..], &["True", "False"], &["True", "True", "True"], &["True"; 4]] {
        twins
            .play(&format!("the report {statuses:?}"), async |garden| report_on_extension(garden, statuses).await)
            .await;
    }
    twins.play("the bucket is deleted", async |garden| bucket(garden).delete().await).await;
    twins.has_exercised(&["seed-extensions", "seed-lifecycle"]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn silent_gardenlets_leave_the_same_marks() {
    let twins =
        Twins::start(json!({"seed": {"syncPeriod": "1s", "monitorPeriod": "1h", "shootMonitorPeriod": "1h"}})).await;
    let renewed = |garden: &Garden, minutes| json!({"spec": {"holderIdentity": garden.id, "renewTime": format!("{:.6}", ago(minutes))}});
    let own = |garden: &Garden| garden.operators("Shoot", "-own");
    let healthy = json!({"status": {"conditions": [condition("APIServerAvailable", "True")]}});
    twins
        .play("Shoots are healthy", async |garden| {
            garden.shoot("a", healthy.clone()).await;
            let networking = json!({"type": null, "nodes": null, "pods": null});
            let spec = json!({"secretBindingName": null, "provider": {"workers": null}, "networking": networking});
            garden.shoot("workerless", merged(healthy.clone(), &json!({"spec": spec}))).await;
            garden.admit_operators_shoots().await;
            garden.self_hosted_lease().create(renewed(garden, 0)).await;
            garden.self_hosted_shoot(&json!({})).await;
        })
        .await;
    twins.play("the self-hosted one too", async |garden| own(garden).set_status(healthy["status"].clone()).await).await;
    twins
        .play("the gardenlets fall silent", async |garden| {
            let of_seed =
                garden.kube.object("coordination.k8s.io/v1", "Lease", "gardener-system-seed-lease", &garden.id);
            for (lease, object) in [(of_seed, garden.seed.clone()), (garden.self_hosted_lease(), own(garden))] {
                lease.patch(renewed(garden, 120)).await;
                object.reports("GardenletReady", "Unknown", "StatusUnknown").await;
            }
        })
        .await;
    twins
        .play("the grace periods end", async |garden| {
            for (object, shoot) in [(garden.seed.clone(), garden.local("Shoot", "a")), (own(garden), own(garden))] {
                age(&object, "GardenletReady").await;
                shoot.reports("APIServerAvailable", "Unknown", "StatusUnknown").await;
            }
        })
        .await;
    twins.has_exercised(&["seed-lifecycle"]);
}
