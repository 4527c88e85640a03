//! Controllers `cloudprofile` and `quota`.

use serde_json::json;

use super::held_by;
use crate::support::Garden;

#[tokio::test]
async fn a_profile_stays_while_a_shoot_uses_it_even_one_that_the_cache_has_not_seen() {
    let garden = Garden::new().await;
    let stall = garden.proxy.stall_watch("shoots");
    let _server = garden.serve("cloudprofile").await;
    stall.reached().await;
    garden.profile.becomes(held_by(&["gardener"])).await;
    let shoot = garden.shoot("a", json!({})).await;

    garden.profile.delete().await;
    assert!(garden.profile.event("ResourceReferenced").await.contains(&format!("Shoot {}/a", garden.namespace)));
    stall.lift();
    shoot.confirm_and_delete().await;
    garden.profile.disappears().await;
}

#[tokio::test]
async fn a_profiles_status_follows_the_clock() {
    // Gardener's API server takes a lifecycle only with a feature gate that is off by default.
    let garden = Garden::of_crds().await;
    let _server = garden.serve("cloudprofile").await;
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2);
    let stages =
        json!([{"classification": "supported"}, {"classification": "deprecated", "startTime": format!("{soon:.0}")}]);
    let versions = json!([{"version": "1.27.6"}, {"version": "1.27.4", "lifecycle": stages}]);
    garden.profile.patch(json!({"spec": {"kubernetes": {"versions": versions}}})).await;
    let versions = json!([{"version": "1.27.6", "classification": "supported"}, {"version": "1.27.4", "classification": "deprecated"}]);
    let status =
        json!({"kubernetes": {"versions": versions}, "machineImages": [{"name": garden.id, "versions": [{}, {}, {}]}]});
    garden.profile.becomes(json!({"status": status})).await;
}

#[tokio::test]
async fn a_child_holds_a_profile_and_so_does_a_shoot_but_not_one_that_names_a_namesake() {
    let garden = Garden::new().await;
    let server = garden.serve("cloudprofile").await;
    garden.profile.becomes(held_by(&["gardener"])).await;
    let naming =
        |kind: &str| json!({"spec": {"cloudProfileName": null, "cloudProfile": {"kind": kind, "name": garden.id}}});
    let parent = json!({"spec": {"parent": {"kind": "CloudProfile", "name": garden.id}}});
    let child = garden.local("NamespacedCloudProfile", "child").create(parent).await;
    let shoot = garden.shoot("a", naming("CloudProfile")).await;
    let other = garden.global("CloudProfile", "-other");
    let offer = garden.profile.get().await["spec"].take();
    other.clone().create(json!({"spec": offer})).await;
    garden.namespaced_profile(&garden.id, &other).await;
    garden.shoot("namesake", naming("NamespacedCloudProfile")).await;
    garden.profile.delete().await;
    server.concludes("cloudprofile", &garden.id, "NamespacedCloudProfile").await;
    child.delete().await;
    server.concludes("cloudprofile", &garden.id, "need it: Shoot").await;
    shoot.confirm_and_delete().await;
    garden.profile.disappears().await;
}

#[tokio::test]
async fn a_shared_quota_stays_while_a_binding_in_any_namespace_lists_it() {
    let garden = Garden::new().await;
    let (first, second) = (garden.quota("first", None).await, garden.second_quota("second").await);
    let elsewhere =
        garden.kube.object("v1", "Namespace", "", &format!("{}-other", garden.namespace)).create(json!({})).await;
    let binding = garden.bind(&elsewhere.name, "both", &[&first, &second]).await;
    second.patch(held_by(&["example.com/own"])).await;
    let server = garden.serve_with("quota", json!({"sharedNamespaces": [garden.namespace]})).await;
    second.becomes(held_by(&["example.com/own", "gardener"])).await;

    second.delete().await;
    assert!(second.event("ResourceReferenced").await.contains("SecretBinding"));
    let outage = garden.proxy.fail("/secretbindings?&limit", 500);
    binding.delete().await;
    server.concludes("quota", "second", "cannot list secretbindings").await;
    second.becomes(held_by(&["example.com/own", "gardener"])).await;
    outage.lift();
    second.becomes(held_by(&["example.com/own"])).await;
}
