//! A running gardener-controller-manager.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{free_ports, gardener::wait_until_ready};
use crate::support::{Cluster, Process, eventually, merged, program, scratch_dir};

pub struct Manager {
    process: Process,
    metrics_port: u16,
    dir: TempDir,
}

impl Manager {
    /// Starts with the settings that gardener-operator gives it. `controllers` is merged into that block of them,
    /// but for its member `featureGates`, which goes to the top level.
    pub async fn start(cluster: &Cluster, controllers: &Value) -> Self {
        let [probe_port, metrics_port] = free_ports();
        let a_minute = |r#type: &str| json!({"conditionThresholds": [{"type": r#type, "duration": "1m"}]});
        let operators = json!({
            "seed": {"shootMonitorPeriod": "300s"},
            "seedExtensionsCheck": a_minute("ExtensionsReady"),
            "seedBackupBucketsCheck": a_minute("BackupBucketsReady"),
            "event": {"ttlNonShootEvents": "2h"},
        });
        let config = json!({
            "apiVersion": "controllermanager.config.gardener.cloud/v1alpha1",
            "kind": "ControllerManagerConfiguration",
            "gardenClientConnection": {"kubeconfig": cluster.kubeconfig(), "qps": 100, "burst": 130},
            "controllers": merged(merged(operators, controllers), &json!({"featureGates": null})),
            "featureGates": controllers["featureGates"],
            "leaderElection": {"leaderElect": true, "resourceNamespace": "kube-system"},
            "server": {
                "healthProbes": {"bindAddress": "127.0.0.1", "port": probe_port},
                "metrics": {"bindAddress": "127.0.0.1", "port": metrics_port},
            },
        });
        let dir = scratch_dir();
        let file = dir.path().join("config.json");
        fs::write(&file, config.to_string()).unwrap();
        let process = Process::spawn(program(&super::path("gardener-controller-manager")).arg("--config").arg(file));
        wait_until_ready(probe_port).await;
        process.line_with(&["Starting workers"]).await;
        Self { process, metrics_port, dir }
    }

    /// Its configuration file, which Espalier takes as it is.
    pub fn config_file(&self) -> PathBuf {
        self.dir.path().join("config.json")
    }

    /// Whether no reconcile is under way or waits for a worker. One that waits for a timer does not count.
    pub async fn is_idle(&self) -> bool {
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let url = format!("http://127.0.0.1:{}/metrics", self.metrics_port);
        let scrape = eventually(async || client.get(&url).send().await.map_err(|error| error.to_string())).await;
        let is_load =
            |line: &&str| line.starts_with("workqueue_depth") || line.starts_with("controller_runtime_active");
        scrape.text().await.unwrap().lines().filter(is_load).all(|line| line.ends_with(" 0"))
    }

    /// Ends it as a scale-down does, so that it releases its Lease.
    pub async fn stop(&self) {
        self.process.signal("TERM");
        self.process.exit().await;
    }
}
