//! Controllers `shoot` and `shoot-care`, on the sandbox's two seeds and with real control planes.

mod api_server;
mod care;
mod guards;
mod life;
mod named_objects;
mod nodes;
mod trouble;

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Object, Process, Sandbox, espalier, eventually, includes, scratch_dir};

const EXTENSIONS: &str = "extensions.gardener.cloud/v1alpha1";
const OPERATION: &str = "gardener.cloud/operation";

/// A sandbox without the demo, whose controllers are in a process of their own.
struct Landscape {
    sandbox: Sandbox,
    home: TempDir,
}

impl Landscape {
    async fn start() -> Self {
        Self::checked_every("10s").await
    }

    /// A health check takes some twenty requests, so only a test of the checks asks for them often.
    async fn checked_every(period: &str) -> Self {
        let home = scratch_dir();
        let thresholds = json!([{"type": "APIServerAvailable", "duration": "3s"}]);
        let care = json!({"syncPeriod": period, "conditionThresholds": thresholds});
        let config = json!({"controllers": {"shootCare": care}, "shadow": {"gracePeriod": "1s"}});
        fs::write(home.path().join("config.yaml"), config.to_string()).unwrap();
        Self { sandbox: Sandbox::start(home.path(), &["--no-controllers"]).await, home }
    }

    fn serve(&self) -> Process {
        self.spawn("--controllers=shoot,shoot-care,shoot-state,mcm,worker,worker-state")
    }

    /// Starts controller `seed` in a process of its own, and returns once both seeds are prepared.
    async fn prepare_seeds(&self) -> Process {
        let process = self.spawn("--controllers=seed");
        self.sandbox.seeds_are_prepared(&["local", "local-2"]).await;
        process
    }

    fn spawn(&self, controllers: &str) -> Process {
        let mut command = espalier(["serve", "--listen=127.0.0.1:0", "--no-leader-election", "--worker-type=local"]);
        command.args([controllers, "--kubeconfig=kubeconfig"]);
        command
            .args(["--seed=local", "--seed=local-2=seeds/local-2.kubeconfig", "--config"])
            .env("RUST_LOG", "espalier=debug");
        Process::spawn(command.arg(self.home.path().join("config.yaml")).current_dir(&self.sandbox.dir))
    }
}

fn workerless() -> Value {
    json!({"spec": {"provider": {"workers": null}, "networking": null, "credentialsBindingName": null}})
}

/// Waits for a constraint, and returns it.
async fn constrained(shoot: &Object, r#type: &str, status: &str, reason: &str) -> Value {
    let expected = json!({"type": r#type, "status": status, "reason": reason});
    eventually(async || {
        let all = shoot.get().await["status"]["constraints"].take();
        let found = all.as_array().into_iter().flatten().find(|it| includes(it, &expected));
        found.cloned().ok_or(format!("{expected} in {all}"))
    })
    .await
}
