//! Espalier and KKP say the same of a Cluster throughout its life.

use serde_json::{Value, json};
use tonic::Code;

use crate::support::{
    KKP_VERSION, Protocol, REQUIRED_CONDITIONS, Server, eventually, includes,
    peers::{
        kubermatic::{ControlPlane, Kubermatic},
        offline,
    },
};

const UP: &str = "HealthStatusUp";
const DOWN: &str = "HealthStatusDown";
const PROVISIONING: &str = "HealthStatusProvisioning";

/// One Cluster under KKP's care, and a server that reads it.
struct Life<'a> {
    kkp: &'a Kubermatic,
    plane: &'a ControlPlane,
    reader: Server,
}

impl Life<'_> {
    /// Waits until KKP has written `status`, and checks that the API and controller `cluster-status` agree with it.
    async fn reaches(&self, status: Value, is_reconciled: bool) {
        self.api_agrees(status, is_reconciled).await;
        self.shadow().await.concludes("cluster-status", &self.plane.cluster.name, "the status is current").await;
    }

    async fn api_agrees(&self, expected: Value, is_reconciled: bool) {
        let (api, cluster) = (self.reader.api(Protocol::Rest), &self.plane.cluster);
        eventually(async || {
            let status = cluster.get().await["status"].take();
            let holds = |r#type: &str| status["conditions"][r#type]["status"] == "True";
            if !includes(&status, &expected) || REQUIRED_CONDITIONS.into_iter().all(holds) != is_reconciled {
                return Err(format!("KKP to write {expected}, reconciled: {is_reconciled}, in {status}"));
            }
            let kkps = json!({
                "phase": status["phase"],
                "initialized": holds("ClusterInitialized"),
                "reconciled": is_reconciled,
                "health": status["extendedHealth"],
                "kubermaticVersion": KKP_VERSION,
            });
            let ours = api.ok("GetCluster", json!({"name": cluster.name})).await;
            includes(&ours, &kkps).then_some(()).ok_or(format!("{kkps} in {ours}"))
        })
        .await;
    }

    /// A new shadow each time, so that its verdict cannot be about an earlier state.
    async fn shadow(&self) -> Server {
        let config = self.kkp.fleet.file("config.yaml", "shadow: {gracePeriod: 1s}");
        self.kkp.serve(&json!({"shadow": ["cluster-status"]}), &["--shadow=cluster-status", "--config", &config]).await
    }

    /// Only KKP looks into the user cluster, where the machine controller's webhook is still missing.
    async fn differs_only_in_the_machine_controller(&self) {
        let waiting = json!({"phase": "Creating", "extendedHealth": {"etcd": UP, "machineController": PROVISIONING}});
        self.plane.run_until(&waiting).await;
        self.api_agrees(waiting, false).await;
        let difference = json!({"path": "/status/extendedHealth/machineController", "after": format!("{UP:?}")});
        let (shadow, expected) = (self.shadow().await, json!({"writes": [{"differences": [difference]}]}));
        shadow.api(Protocol::Rest).shows("ListShadowWrites", json!({}), expected).await;
    }

    async fn is_handed_over_and_back(&self) {
        let (cluster, values) = (&self.plane.cluster, json!({"readOnly": false, "controllers": ["cluster-status"]}));
        let uninvited = self.kkp.serve(&values, &["--controllers=cluster-status"]).await;
        uninvited.process.line_with(&["KKP runs in", "etcd backups"]).await;
        drop(uninvited);

        let owner = self.kkp.serve(&values, &["--controllers=cluster-status", "--worker-name=espalier"]).await;
        cluster.patch(json!({"metadata": {"labels": {"worker-name": "espalier"}}})).await;
        owner.concludes("cluster-status", &cluster.name, "the status is current").await;
        self.plane.set_ready("Deployment", "scheduler", 0).await;
        cluster.becomes(json!({"status": {"phase": "Running", "extendedHealth": {"scheduler": DOWN}}})).await;
        owner.has_said("cluster-status", &cluster.name, "the status was written").await;

        cluster.patch(json!({"metadata": {"labels": {"worker-name": null}}})).await;
        owner.concludes("cluster-status", &cluster.name, "another worker name").await;
        self.plane.run_until(&running("1.34.3")).await;
    }
}

fn running(version: &str) -> Value {
    json!({
        "phase": "Running",
        "versions": {"controlPlane": version, "scheduler": version},
        "extendedHealth": {"etcd": UP, "scheduler": UP, "machineController": UP},
        "conditions": {"ClusterInitialized": {"status": "True"}, "SeedResourcesUpToDate": {"status": "True"}},
    })
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn initialized_reconciled_and_the_phase_agree_with_kkps() {
    offline::run(async || {
        let kkp = Kubermatic::start().await;
        let plane = kkp.create_cluster("a", "p1").await;
        let life = Life { kkp: &kkp, plane: &plane, reader: kkp.serve(&json!({}), &["--read-only"]).await };
        life.reaches(json!({"phase": "Creating", "extendedHealth": {"etcd": PROVISIONING}}), false).await;

        let user_cluster = plane.start_user_cluster().await;
        life.differs_only_in_the_machine_controller().await;
        user_cluster.register_machine_webhook().await;
        // KKP does not watch the user cluster.
        plane.cluster.annotate("test.espalier.dev/look-again", "now").await;
        plane.run_until(&running("1.34.2")).await;
        life.reaches(running("1.34.2"), true).await;

        plane.set_ready("StatefulSet", "etcd", 2).await;
        plane.set_ready("Deployment", "scheduler", 0).await;
        let unwell = json!({"etcd": PROVISIONING, "scheduler": DOWN});
        life.reaches(json!({"phase": "Running", "extendedHealth": unwell}), true).await;
        plane.run_until(&running("1.34.2")).await;

        plane.cluster.patch(json!({"spec": {"version": "1.34.3"}})).await;
        life.reaches(json!({"phase": "Updating", "versions": {"apiserver": "1.34.3"}}), true).await;
        plane.run_until(&running("1.34.3")).await;
        life.reaches(running("1.34.3"), true).await;

        life.is_handed_over_and_back().await;

        // KKP takes the control plane away last, once the Cluster has no other finalizer.
        let mut finalizers = plane.cluster.gets("/metadata/finalizers").await;
        finalizers.as_array_mut().unwrap().push("test.espalier.dev/hold".into());
        plane.cluster.patch(json!({"metadata": {"finalizers": finalizers}})).await;
        plane.cluster.delete().await;
        life.reaches(json!({"phase": "Terminating"}), false).await;
        let kkps_last = ["kubermatic.k8c.io/cleanup-credentials-secrets", "kubermatic.k8c.io/cleanup-namespace"];
        plane
            .cluster
            .becomes(json!({"metadata": {"finalizers": [kkps_last[0], kkps_last[1], "test.espalier.dev/hold"]}}))
            .await;
        plane.cluster.patch(json!({"metadata": {"finalizers": kkps_last}})).await;
        plane.cluster.disappears().await;
        let name = json!({"name": plane.cluster.name});
        life.reader.api(Protocol::Rest).comes_to_fail("GetCluster", name, Code::NotFound).await;
    })
    .await;
}
