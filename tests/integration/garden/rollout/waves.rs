//! How a rollout goes from wave to wave, and what stops it.

use serde_json::json;
use tonic::Code;

use super::*;
use crate::support::{PROTOCOLS, Protocol, assert_includes, eventually};

#[tokio::test]
async fn a_dry_run_gives_the_waves_their_times_and_the_skipped_and_writes_nothing() {
    let garden = Garden::new().await;
    let [_, _, broken, current] = shoots(&garden, ["a", "b", "broken", "current"]).await;
    report(&broken, "Failed", json!([{"description": "no quota"}])).await;
    current.patch(json!({"spec": {"kubernetes": {"version": NEW}}})).await;
    let server = serve(&garden).await;
    let request = |patch: Value| order(&garden, &merged(patch, &named(&rollout(&garden, ""))));
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let plan = api.ok("CreateRollout", request(json!({"dryRun": true, "ignoreWindows": false}))).await;
        let clusters = json!([
            {"name": "a", "wave": 1, "message": "Kubernetes from 1.27.4 to 1.27.6"},
            {"name": "b", "wave": 2},
            {"name": "broken", "state": "Skipped", "message": "It needs attention: Reconcile has failed: no quota"},
            {"name": "current", "state": "Skipped", "wave": 0},
        ]);
        assert_includes(&plan, &json!({"clusters": clusters, "waves": [{"size": 1}, {"size": 1}], "warnings": []}));
        let start: jiff::Timestamp = plan["waves"][0]["startTime"].as_str().unwrap().parse().unwrap();
        assert_eq!(
            start.strftime("%H%M%S+0000").to_string(),
            broken.get().await["spec"]["maintenance"]["timeWindow"]["begin"]
        );

        for (patch, field) in [
            (json!({"namespace": ""}), "labelSelector"),
            (json!({"kubernetesVersion": "1.28"}), "kubernetesVersion"),
            (json!({"operation": "maintain"}), "kubernetesVersion"),
            (json!({"waveSizes": [1, 0]}), "waveSizes"),
            (json!({"soak": "-5s"}), "soak"),
        ] {
            api.fails("CreateRollout", request(patch), Code::InvalidArgument, field).await;
        }
        api.fails(
            "CreateRollout",
            request(json!({"kubernetesVersion": "1.27.9"})),
            Code::FailedPrecondition,
            "NothingToRollOut",
        )
        .await;
    }
    assert_eq!(garden.proxy.writes(), [""; 0]);
}

#[tokio::test]
async fn a_failure_halts_it_until_it_is_resumed_and_a_pause_or_a_cancellation_holds_it() {
    let garden = Garden::new().await;
    let [a, b, c, d] = shoots(&garden, ["a", "b", "c", "d"]).await;
    let (server, patch) = (serve(&garden).await, rollout(&garden, ""));
    let [rest, grpc] = PROTOCOLS.map(|protocol| server.api(protocol));
    create(&rest, &garden, &patch, json!({})).await;
    reaches(&patch, "Running", &["Updating", "Waiting", "Waiting", "Waiting"]).await;
    assert_eq!([version(&a).await, version(&b).await], [NEW, OLD]);

    report(&a, "Failed", json!([{"description": "the node does not boot"}])).await;
    let halted =
        grpc.shows("GetRollout", named(&patch), states("Halted", &["Failed", "Waiting", "Waiting", "Waiting"])).await;
    assert!(
        halted["message"]
            .as_str()
            .unwrap()
            .ends_with("/a has failed in wave 1: Reconcile has failed: the node does not boot")
    );
    assert_eq!(patch.event("RolloutHalted").await, halted["message"]);

    assert_eq!(grpc.ok("ResumeRollout", named(&patch)).await["state"], "Running");
    let retried = json!({"state": "Updating", "claim": {"retries": 1}});
    patch.becomes(json!({"status": {"clusters": [retried, {}, {}, {}]}})).await;
    if !garden.is_gardeners {
        // Gardener's API server turns the request into a new generation. Here an edit must do that.
        a.becomes(json!({"metadata": {"annotations": {"gardener.cloud/operation": "retry"}}})).await;
        a.patch(
            json!({"metadata": {"annotations": {"gardener.cloud/operation": null}}, "spec": {"purpose": "testing"}}),
        )
        .await;
    }
    assert_eq!(rest.ok("PauseRollout", named(&patch)).await["state"], "Paused");
    finish(&a).await;
    reaches(&patch, "Paused", &["Succeeded", "Waiting", "Waiting", "Waiting"]).await;
    assert_eq!(version(&b).await, OLD);

    let skip = json!({"name": patch.name, "skip": [format!("{}/c", garden.namespace)]});
    rest.ok("ResumeRollout", skip).await;
    reaches(&patch, "Running", &["Succeeded", "Updating", "Skipped", "Updating"]).await;
    rest.ok("CancelRollout", named(&patch)).await;
    reaches(&patch, "Cancelled", &["Succeeded", "Updating", "Skipped", "Updating"]).await;
    rest.fails("ResumeRollout", named(&patch), Code::FailedPrecondition, "RolloutEnded").await;
    assert_eq!([version(&c).await, version(&d).await], [OLD, NEW]);
    let listed =
        json!({"rollouts": [{"state": "Cancelled", "change": "Kubernetes 1.27.6", "counts": {"Updating": 2}}]});
    assert_includes(&grpc.ok("ListRollouts", json!({})).await, &listed);
}

#[tokio::test]
async fn a_controller_that_dies_just_after_a_patch_neither_repeats_nor_forgets_it() {
    let garden = Garden::new().await;
    let [a, b] = shoots(&garden, ["a", "b"]).await;
    let (server, patch) = (serve(&garden).await, rollout(&garden, ""));
    let change = garden.proxy.hold(&format!("PATCH {}", a.path()));
    create(&server.api(Protocol::Rest), &garden, &patch, json!({})).await;
    change.reached().await;
    let saving = garden.proxy.fail(&format!("PATCH {}/status", patch.path()), 500);
    change.lift();
    saving.reached().await;
    drop(server);
    saving.lift();
    reaches(&patch, "Running", &["Waiting", "Waiting"]).await;

    let _server = serve(&garden).await;
    reaches(&patch, "Running", &["Updating", "Waiting"]).await;
    finish(&a).await;
    reaches(&patch, "Running", &["Succeeded", "Updating"]).await;
    finish(&b).await;
    reaches(&patch, "Succeeded", &["Succeeded", "Succeeded"]).await;
    assert_eq!([garden.writes_to(&a).len(), garden.writes_to(&b).len()], [1, 1]);
}

#[tokio::test]
async fn two_rollouts_never_act_on_one_cluster_at_once() {
    let garden = Garden::new().await;
    let [shoot] = shoots(&garden, ["a"]).await;
    let server = serve(&garden).await;
    let (api, first, second) = (server.api(Protocol::Rest), rollout(&garden, "-1"), rollout(&garden, "-2"));
    // Both have read the Shoot before either patch arrives.
    let change = garden.proxy.hold(&format!("PATCH {}", shoot.path()));
    create(&api, &garden, &first, json!({"soak": "1h"})).await;
    create(
        &api,
        &garden,
        &second,
        json!({"soak": "1h", "kubernetesVersion": null, "image": garden.id, "imageVersion": "1.2.0"}),
    )
    .await;
    let patches = async || garden.proxy.requests(&format!("PATCH {}", shoot.path()));
    eventually(async || (patches().await == 2).then_some(()).ok_or("both patches".into())).await;
    change.lift();

    let claim = shoot.gets("/metadata/annotations/espalier.dev~1rollout").await;
    let (winner, loser) = if claim.as_str().unwrap().contains(&first.name) { (first, second) } else { (second, first) };
    finish(&shoot).await;
    reaches(&winner, "Running", &["Soaking"]).await;
    server.concludes("rollout", &loser.name, &format!("waits for rollout {}", winner.name)).await;
    assert_eq!(shoot.get().await["metadata"]["generation"], 2);

    winner.delete().await;
    reaches(&loser, "Running", &["Updating"]).await;
    let pool = json!({"machine": {"image": {"version": "1.2.0"}}, "volume": {"size": "20Gi"}});
    assert_includes(
        &shoot.get().await["spec"],
        &json!({"kubernetes": {"version": NEW}, "provider": {"workers": [pool]}}),
    );
}

#[tokio::test]
async fn a_cluster_is_changed_only_inside_its_window() {
    let garden = Garden::new().await;
    let [shoot] = shoots(&garden, ["a"]).await;
    let (server, patch) = (serve(&garden).await, rollout(&garden, ""));
    create(&server.api(Protocol::Rest), &garden, &patch, json!({"ignoreWindows": false})).await;
    server.concludes("rollout", &patch.name, "waits for its window").await;
    assert_eq!(garden.writes_to(&shoot), [""; 0]);
    shoot.patch(json!({"spec": {"maintenance": {"timeWindow": Garden::window(0)}}})).await;
    finish(&shoot).await;
    reaches(&patch, "Running", &["Updating"]).await;
}
