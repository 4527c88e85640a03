//! Scenarios for moves, NamespacedCloudProfiles, managed Seeds' conditions and ResourceQuotas.

use serde_json::json;

use super::Twins;
use crate::support::{CORE, Garden, Object, condition, merged};

const FAR: &str = "2090-01-01T00:00:00Z";

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_move_is_permitted_and_its_state_is_protected() {
    // The gardenlet's reports replace these two conditions, which must come back in time.
    let often = json!({"syncPeriod": "1s"});
    let twins = Twins::start(json!({"seedExtensionsCheck": often, "seedBackupBucketsCheck": often})).await;
    let report = async |seed: &Object, status: &str| {
        let conditions = [condition("GardenletReady", "True"), condition("SeedSystemComponentsHealthy", status)];
        seed.set_status(json!({"conditions": conditions})).await;
    };
    let parts = |garden: &Garden| (garden.local("Shoot", "a"), garden.global("Seed", "-next"));
    twins
        .play("a Shoot is sent to a Seed that is not healthy", async |garden| {
            let next = garden.destination().await;
            garden.report_as_gardenlet(&next).await;
            report(&next, "False").await;
            let bucket = garden.bucket("").await.get().await["spec"].take();
            let bucket = merged(bucket, &json!({"seedName": next.name}));
            garden.global("BackupBucket", "-next").create(json!({"spec": bucket})).await;
            let shoot = garden.shoot("a", json!({})).await;
            garden.local("ShootState", "a").create(json!({"spec": {}})).await;
            garden.send(&shoot, &next).await;
            shoot.gets("/status/constraints").await;
        })
        .await;
    twins
        .play("the Seed becomes ready", async |garden| {
            let (shoot, next) = parts(garden);
            report(&next, "True").await;
            shoot.becomes(json!({"status": {"constraints": [{"status": "True"}]}})).await;
        })
        .await;
    twins
        .play("the move begins, and the ShootState is deleted", async |garden| {
            let state = garden.local("ShootState", "a");
            garden.report_operation(&parts(garden).0, "Migrate", "Processing", Some(&garden.seed)).await;
            state.gets("/metadata/finalizers").await;
            state.confirm_and_delete().await;
        })
        .await;
    // Between the two operations, the manager removes the constraint only if it happens to have a timer running.
    for state in ["Error", "Succeeded"] {
        twins
            .play(&format!("the restore reports {state}"), async |garden| {
                let (shoot, next) = parts(garden);
                garden.report_operation(&shoot, "Restore", state, Some(&next)).await;
            })
            .await;
    }
    twins.ours.local("ShootState", "a").disappears().await;
    twins.has_exercised(&["shoot-migration", "shootstate-finalizer"]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_namespaced_profile_follows_its_parent_in_both_forms() {
    let twins = Twins::start(json!({})).await;
    let machine = |name: &str| json!({"name": name, "cpu": "4", "gpu": "0", "memory": "16Gi"});
    twins
        .play("profiles extend their parent", async |garden| {
            garden
                .profile
                .patch(json!({"spec": {"providerConfig": {"deep": [1]}, "limits": {"maxNodesTotal": 50}}}))
                .await;
            garden.extend_profile("plain", json!({})).await;
            let added = json!({"version": "1.3.0", "architectures": ["arm64"], "cri": [{"name": "containerd"}]});
            let versions = json!([{"version": "1.1.0", "expirationDate": FAR}, added]);
            let own = json!({
                "kubernetes": {"versions": [{"version": "1.27.4", "expirationDate": FAR}]},
                "machineImages": [
                    {"name": garden.id, "updateStrategy": "minor", "versions": versions},
                    {"name": "own", "updateStrategy": "patch", "versions": [added]},
                ],
                "machineTypes": [machine("large")],
                "volumeTypes": [{"name": "fast", "class": "premium"}],
                "limits": {"maxNodesTotal": 20},
            });
            garden.extend_profile("rich", own).await.gets("/status/observedGeneration").await;
            garden.shoot_with_profile("a", "rich").await;
        })
        .await;
    twins
        .play("the parent changes, and so does a child", async |garden| {
            garden.expire("/kubernetes/versions", "1.27.4").await;
            garden.expire("/machineImages/0/versions", "1.0.0").await;
            let types = [machine("small"), machine("large")];
            garden.profile.patch(json!({"spec": {"providerConfig": null, "machineTypes": types}})).await;
            garden
                .local("NamespacedCloudProfile", "plain")
                .patch(json!({"spec": {"machineTypes": [machine("own")]}}))
                .await;
        })
        .await;
    twins
        .play("the parent comes to use capabilities", async |garden| {
            let mut spec = garden.profile.get().await["spec"].take();
            spec["machineCapabilities"] = json!([{"name": "architecture", "values": ["amd64", "arm64"]}]);
            for machine in spec["machineTypes"].as_array_mut().unwrap() {
                machine["capabilities"] = json!({"architecture": ["amd64"]});
            }
            for version in spec["machineImages"][0]["versions"].as_array_mut().unwrap() {
                version["capabilityFlavors"] = json!([{"architecture": ["amd64"]}]);
            }
            garden.profile.patch(json!({"spec": spec})).await;
        })
        .await;
    twins
        .play("both are deleted", async |garden| {
            for name in ["plain", "rich"] {
                garden.local("NamespacedCloudProfile", name).delete().await;
            }
        })
        .await;
    twins.play("the Shoot is deleted", async |garden| garden.local("Shoot", "a").confirm_and_delete().await).await;
    twins.ours.local("NamespacedCloudProfile", "rich").disappears().await;
    twins.has_exercised(&["namespacedcloudprofile"]);
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_seeds_conditions_reach_its_shoot_and_quotas_are_raised() {
    let twins = Twins::start(json!({})).await;
    let report = async |garden: &Garden, r#type: &str, status: &str| {
        let mut conditions = garden.seed.get().await["status"]["conditions"].take();
        let conditions = conditions.as_array_mut().unwrap();
        conditions.retain(|it| it["type"] != r#type);
        conditions.extend((!status.is_empty()).then(|| condition(r#type, status)));
        garden.seed.set_status(json!({"conditions": conditions})).await;
    };
    twins
        .play("a Shoot is a Seed, which reports", async |garden| {
            garden.shoot("counted", json!({})).await;
            garden.managed_seed().await;
            let host = garden.kube.object(CORE, "Shoot", "garden", &garden.id);
            host.set_status(json!({"conditions": [condition("APIServerAvailable", "True")]})).await;
            // The manager wakes only for the Seed, and must have seen the ManagedSeed by then.
            for status in ["Unknown", "Progressing", "False"] {
                report(garden, "Custom", status).await;
            }
        })
        .await;
    twins
        .play("the Seed loses a condition, and quotas are made", async |garden| {
            report(garden, "Custom", "").await;
            let limited =
                json!({"count/shoots.core.gardener.cloud": "500", "count/secrets": "1k", "count/configmaps": "5k"});
            for (name, noted, hard) in [
                ("new", None, limited.clone()),
                ("older", Some("3"), limited.clone()),
                ("newer", Some("9"), limited),
                ("unlimited", None, json!({"count/secrets": "1"})),
                ("unrelated", None, json!({"pods": "1"})),
            ] {
                let annotations = noted.map(|noted| json!({"quota.gardener.cloud/secrets-per-shoot": noted}));
                let quota = json!({"metadata": {"annotations": annotations}, "spec": {"hard": hard}});
                garden.local("ResourceQuota", name).create(quota).await;
            }
        })
        .await;
    twins.has_exercised(&["shoot-conditions", "project-resourcequota"]);
}
