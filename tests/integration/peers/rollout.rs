//! Rollouts beside Gardener's real manager, which owns the garden, and behind its real API server.

use serde_json::json;

use crate::{
    garden::rollout::{NEW, create, finish, reaches, rollout, serve, shoots},
    support::{Cluster, Garden, Protocol, assert_includes, merged, own_crds, peers::Manager},
};

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn beside_gardeners_manager_it_maintains_reconciles_and_updates_a_confined_shoot() {
    // The manager leaves its Lease behind, so this garden is lent to nobody else.
    let garden = Garden::on(Cluster::for_all_tests(Cluster::gardeners), Garden::new_id()).await;
    garden.kube.install(own_crds().into_iter().filter(|crd| crd["spec"]["group"] == "espalier.dev")).await;
    let [shoot] = shoots(&garden, ["a"]).await;
    shoot.patch(json!({"spec": {"maintenance": {"confineSpecUpdateRollout": true, "autoUpdate": {"kubernetesVersion": false}}}})).await;
    garden.report_as_gardenlet(&garden.seed).await;
    let manager = Manager::start(garden.cluster(), &json!({})).await;
    let server = serve(&garden).await;
    for change in [json!({}), json!({"operation": "reconcile"}), json!({"operation": "maintain"})] {
        finish(&shoot).await;
        let generation = shoot.get().await["metadata"]["generation"].as_i64().unwrap();
        let step = rollout(&garden, &format!("-{generation}"));
        let without_version = json!({"kubernetesVersion": change.get("operation").map_or(json!(NEW), |_| json!(""))});
        create(&server.api(Protocol::Rest), &garden, &step, merged(change, &without_version)).await;
        shoot.becomes(json!({"metadata": {"generation": generation + 1}})).await;
        reaches(&step, "Running", &["Updating"]).await;
        finish(&shoot).await;
        reaches(&step, "Succeeded", &["Succeeded"]).await;
    }
    let pool = json!({"machine": {"image": {"version": "1.2.0"}}});
    assert_includes(
        &shoot.get().await["spec"],
        &json!({"kubernetes": {"version": NEW}, "provider": {"workers": [pool]}}),
    );
    manager.stop().await;
}
