//! Scenarios for Bastions and Events.

use serde_json::json;

use super::Twins;
use crate::support::naming::{
    bastion, create_bastion, create_event, expire_in, hold_as_gardenlet, move_away, seconds_ago,
};

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_bastion_goes_at_its_expiry_or_with_its_shoot() {
    let twins = Twins::start(json!({})).await;
    twins
        .play("Bastions are opened", async |garden| {
            for name in ["staying", "going", "moving"] {
                garden.shoot(name, json!({})).await;
                create_bastion(garden, name, name).await;
            }
            create_bastion(garden, "expiring", "staying").await;
        })
        .await;
    twins
        .play("one expires, and one Shoot is deleted", async |garden| {
            let expiring = bastion(garden, "expiring");
            expire_in(&expiring, 3).await;
            // The manager reads the new expiry only when the generation changes.
            expiring.patch(json!({"spec": {"ingress": [{"ipBlock": {"cidr": "192.0.2.1/32"}}]}})).await;
            hold_as_gardenlet(&garden.local("Shoot", "going"), true).await;
            garden.local("Shoot", "going").confirm_and_delete().await;
            expiring.disappears().await;
            bastion(garden, "going").disappears().await;
        })
        .await;
    // The second Seed has no gardenlet and neither has a bucket, so only the Bastions are comparable after the move.
    for garden in [&twins.gardeners, &twins.ours] {
        move_away(garden, &garden.local("Shoot", "moving")).await;
        bastion(garden, "moving").disappears().await;
        assert!(!bastion(garden, "staying").is_deleting().await);
    }
    twins.has_exercised(&["bastion"]);
}

/// Snapshots leave Events out, so the step itself asserts on both gardens.
#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn bastions_and_events_go_after_the_configured_time() {
    let twins = Twins::start(json!({"bastion": {"maxLifetime": "3s"}, "event": {"ttlNonShootEvents": "10m"}})).await;
    twins
        .play("they grow old", async |garden| {
            let series = |seconds| {
                json!({"eventTime": seconds_ago(900), "series": {"count": 2, "lastObservedTime": seconds_ago(seconds)}})
            };
            let staying = [
                create_event(garden, "of-shoot", "Shoot", json!({"lastTimestamp": seconds_ago(900)})).await,
                create_event(garden, "young", "Quota", json!({"lastTimestamp": seconds_ago(0)})).await,
                create_event(garden, "recurring", "Quota", series(0)).await,
            ];
            garden.shoot("a", json!({})).await;
            for going in [
                create_bastion(garden, "old", "a").await,
                create_event(garden, "undated", "Quota", json!({})).await,
                create_event(garden, "old-series", "Quota", series(700)).await,
                create_event(garden, "old-format", "Quota", json!({"lastTimestamp": seconds_ago(700)})).await,
                create_event(garden, "soon", "Quota", json!({"eventTime": seconds_ago(597)})).await,
            ] {
                going.disappears().await;
            }
            for event in staying {
                assert!(event.try_get().await.is_some(), "{}", event.name);
            }
        })
        .await;
    twins.has_exercised(&["bastion", "event"]);
}
