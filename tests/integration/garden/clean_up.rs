//! Controllers `bastion` and `event`.

use serde_json::json;

use crate::support::{
    Garden,
    naming::{create_bastion, create_event, expire_in, hold_as_gardenlet, move_away, seconds_ago},
};

#[tokio::test]
async fn a_bastion_goes_at_its_expiry_or_with_its_shoot_and_not_before() {
    let garden = Garden::new().await;
    let (moving, going) = (garden.shoot("moving", json!({})).await, garden.shoot("going", json!({})).await);
    hold_as_gardenlet(&going, true).await;
    let stall = garden.proxy.stall_watch("shoots");
    let server = garden.serve("bastion").await;
    stall.reached().await;
    garden.shoot("unseen", json!({})).await;
    let staying = create_bastion(&garden, "staying", "unseen").await;
    server.concludes("bastion", "staying", "nothing to delete").await;
    stall.lift();

    let expiring = create_bastion(&garden, "expiring", "unseen").await;
    let (moved, orphaned) =
        (create_bastion(&garden, "moved", "moving").await, create_bastion(&garden, "orphaned", "going").await);
    for name in ["expiring", "moved", "orphaned"] {
        server.concludes("bastion", name, "may stay").await;
    }
    expire_in(&expiring, 2).await;
    going.confirm_and_delete().await;
    move_away(&garden, &moving).await;
    for (bastion, cause) in [(orphaned, "is being deleted"), (moved, "another seed"), (expiring, "no heartbeat")] {
        server.has_said("bastion", &bastion.name, cause).await;
        bastion.disappears().await;
    }
    server.concludes("bastion", "staying", "may stay").await;
    assert_eq!(garden.writes_to(&staying), [""; 0]);

    drop(server);
    let server = garden.serve_with("bastion", json!({"bastion": {"maxLifetime": "1s"}})).await;
    server.has_said("bastion", "staying", "longest lifetime").await;
    staying.disappears().await;
}

#[tokio::test]
async fn old_events_go_unless_they_are_about_a_shoot_or_have_recurred() {
    let garden = Garden::new().await;
    let last_seen = |seconds| json!({"lastTimestamp": seconds_ago(seconds)});
    let of_shoot = create_event(&garden, "of-shoot", "Shoot", last_seen(9000)).await;
    let old = create_event(&garden, "old", "Quota", last_seen(9000)).await;
    let recurring = create_event(&garden, "recurring", "Quota", last_seen(9000)).await;
    let soon = create_event(&garden, "soon", "Quota", last_seen(3598)).await;
    let live_read = garden.proxy.hold(&format!("GET {}", recurring.path()));
    let refusal = garden.proxy.fail(&format!("DELETE {}", old.path()), 500);
    let server = garden.serve_with("event", json!({"event": {}})).await;

    live_read.reached().await;
    recurring.patch(last_seen(0)).await;
    live_read.lift();
    server.concludes("event", "recurring", "may stay").await;
    server.concludes("event", "old", "cannot delete").await;
    refusal.lift();
    old.disappears().await;
    soon.disappears().await;
    assert!(recurring.try_get().await.is_some() && of_shoot.try_get().await.is_some());
    assert_eq!(server.reconciles("event", "of-shoot"), [""; 0], "the Events of Shoots are not even watched");
    assert!(garden.proxy.all_writes().iter().all(|write| write.starts_with("DELETE")), "a failure adds no Event");
}
