//! Espalier finds KKP's seed, and follows the roles that KKP's master controller makes there.

use serde_json::json;
use tonic::Code;

use crate::support::{
    PROTOCOLS, Protocol,
    peers::{
        kubermatic::{Kubermatic, NAME},
        offline,
    },
};

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_projects_members_see_its_clusters_on_the_seed_that_kkp_names() {
    offline::run(async || {
        let kkp = Kubermatic::start().await;
        let (own, foreign) = tokio::join!(kkp.create_cluster("own", "p1"), kkp.create_cluster("foreign", "p2"));
        let [own_name, foreign_name] = [&own, &foreign].map(|plane| json!({"name": plane.cluster.name}));
        let rights = json!({"kubermaticRights": true, "readOnly": false, "apiWrites": ["kubermatic-status"]});
        let by_flag = kkp.serve(&rights, &["--kubermatic-rights"]).await;
        let values = json!({"kubermaticRights": true, "kubermaticSeeds": NAME, "grants": {"secrets": true}});
        let by_seed = kkp.fleet.spawn_with_rights(&values, &["--kubermatic-rights", "--kubermatic-seeds", NAME]).await;

        let both = json!({"clusters": [{"seed": NAME}, {"seed": NAME}], "sources": [{"name": NAME, "stale": false}]});
        by_seed.api(Protocol::Rest).shows("ListClusters", json!({}), both).await;

        let patch = json!({"name": own.cluster.name, "conditions": [{"type": "Mine", "status": "True"}]});
        for role in ["owners", "editors", "viewers"] {
            let token = kkp.member(role, role, "p1").await;
            for (server, protocol) in [&by_flag, &by_seed].into_iter().zip(PROTOCOLS) {
                let api = server.api(protocol).with_token(Some(&token));
                api.shows("ListClusters", json!({}), json!({"clusters": [own_name], "totalSize": 1})).await;
                api.shows("GetCluster", own_name.clone(), own_name.clone()).await;
                api.ok("DescribeCluster", own_name.clone()).await;
                api.fails("GetCluster", foreign_name.clone(), Code::PermissionDenied, "").await;
                // KKP gives no member a right to the status.
                api.fails("PatchClusterStatus", patch.clone(), Code::PermissionDenied, "").await;
            }
        }

        // This manager also views the other project, which shows when the memberships have arrived.
        let token = kkp.member("manager", "projectmanagers", "p1").await;
        let mut second = kkp.membership("manager").get().await["spec"].take();
        (second["projectID"], second["group"]) = ("p2".into(), "viewers-p2".into());
        kkp.membership("second").create(json!({"spec": second})).await;
        let manager = by_flag.api(Protocol::Rest).with_token(Some(&token));
        manager.shows("ListClusters", json!({}), json!({"clusters": [foreign_name]})).await;
        manager.fails("GetCluster", own_name, Code::PermissionDenied, "").await;

        let mut watch = manager.watch("WatchClusters", json!({})).await;
        watch.shows(json!([foreign_name])).await;
        let later = kkp.create_cluster("later", "p2").await;
        watch.shows(json!([foreign_name, {"name": later.cluster.name}])).await;
        foreign.cluster.delete().await;
        watch.shows(json!([{"name": later.cluster.name}])).await;
    })
    .await;
}
