//! A rollout that KKP's real controllers carry out.

use serde_json::json;

use crate::support::{
    Protocol, own_crds,
    peers::{kubermatic::Kubermatic, offline},
};

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_cluster_counts_once_kkp_has_updated_its_control_plane() {
    offline::run(async || {
        let kkp = Kubermatic::start().await;
        kkp.fleet.kube.install(own_crds().into_iter().filter(|crd| crd["spec"]["group"] == "espalier.dev")).await;
        let plane = kkp.create_cluster("a", "p1").await;
        let user_cluster = plane.start_user_cluster().await;
        user_cluster.register_machine_webhook().await;
        user_cluster.prepare_for_applications().await;
        plane.cluster.annotate("test.espalier.dev/look-again", "now").await;
        let running = |version: &str| {
            let conditions = json!({"SeedResourcesUpToDate": {"status": "True"}});
            json!({"phase": "Running", "versions": {"controlPlane": version, "scheduler": version}, "conditions": conditions})
        };
        plane.run_until(&running("1.34.2")).await;

        let server = kkp.serve(&json!({"readOnly": false, "controllers": ["rollout"]}), &["--controllers=rollout"]).await;
        let (api, name) = (server.api(Protocol::Rest), json!({"name": "patch"}));
        let order = json!({"name": "patch", "labelSelector": "project-id=p1", "kubernetesVersion": "1.34.3", "soak": "2s"});
        api.shows("CreateRollout", order, json!({"clusters": [{"kind": "Cluster", "state": "Waiting"}]})).await;
        plane.cluster.becomes(json!({"status": {"phase": "Updating", "versions": {"apiserver": "1.34.3"}}})).await;
        api.shows("GetRollout", name.clone(), json!({"state": "Running", "clusters": [{"state": "Updating"}]})).await;
        plane.run_until(&running("1.34.3")).await;
        api.shows("GetRollout", name, json!({"state": "Succeeded", "clusters": [{"state": "Succeeded"}]})).await;

        let timeline = api.ok("GetClusterTimeline", json!({"name": plane.cluster.name})).await.to_string();
        assert!(timeline.contains("Update UpToDate") && timeline.contains("Rollout patch changed it"), "{timeline}");
    })
    .await;
}
