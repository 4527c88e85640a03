//! A running `espalier serve`.

use std::{path::Path, process::Command};

use serde_json::{Value, json};

use super::{Api, Fleet, Process, Protocol, Ran, espalier, eventually};

pub struct Server {
    pub process: Process,
    pub url: String,
    token: String,
    fleet: String,
}

impl Server {
    /// Returns once it listens, which may be before it is ready.
    pub async fn spawn(kubeconfig: &Path, fleet: &Fleet, args: &[&str], log_levels: &str) -> Self {
        Self::of(espalier(["serve"]).args(args), kubeconfig, fleet, log_levels).await
    }

    /// `command` ends with `serve` and its flags.
    pub async fn of(command: &mut Command, kubeconfig: &Path, fleet: &Fleet, log_levels: &str) -> Self {
        command.args(["--listen", "127.0.0.1:0", "--kubeconfig"]).arg(kubeconfig).env("RUST_LOG", log_levels);
        // Tests kill and restart servers all the time, and would wait for each one's Lease.
        if !command.get_args().any(|arg| arg == "--lease-namespace") {
            command.arg("--no-leader-election");
        }
        let process = Process::spawn(command);
        let listening: Value = serde_json::from_str(&process.line_with(&[r#""message":"listening""#]).await).unwrap();
        Self {
            process,
            url: format!("http://{}", listening["address"].as_str().unwrap()),
            token: fleet.token.clone(),
            fleet: fleet.id.clone(),
        }
    }

    pub async fn ready(self) -> Self {
        eventually(async || if self.status_of("/readyz").await == 200 { Ok(()) } else { Err("/readyz".into()) }).await;
        self
    }

    /// As the cluster's administrator.
    pub fn api(&self, protocol: Protocol) -> Api {
        Api::new(self.url.clone(), self.token.clone(), protocol)
    }

    /// A client command for this server, as an administrator who has no kubeconfig.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = espalier(args);
        command.env("ESPALIER", &self.url).env("ESPALIER_TOKEN", &self.token).env("HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    pub async fn cli(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args)).await
    }

    /// A line of Linux's `/proc/PID/status`, such as `VmRSS`.
    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn memory_kib(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        status.lines().find(|line| line.starts_with(field)).unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
    }

    /// Without a token.
    pub async fn get(&self, path: &str) -> reqwest::Response {
        self.api(Protocol::Rest).http.get(format!("{}{path}", self.url)).send().await.unwrap()
    }

    pub async fn status_of(&self, path: &str) -> u16 {
        self.get(path).await.status().as_u16()
    }

    /// Whether every controller has started, and none has work in hand or in its queue. Timers do not count.
    pub async fn is_idle(&self) -> bool {
        let list = self.api(Protocol::Rest).ok("ListControllers", json!({})).await;
        let is_idle = |it: &Value| {
            it["state"] != "CONTROLLER_STATE_STARTING" && it["queueDepth"] == 0 && it["activeWorkers"] == 0
        };
        list["controllers"].as_array().unwrap().iter().all(is_idle)
    }

    /// The summaries of a controller's reconciles of this fleet's object of that name, oldest first.
    pub fn reconciles(&self, controller: &str, name: &str) -> Vec<String> {
        (self.process.output().lines())
            .filter(|line| line.contains(r#""message":"reconciled""#))
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|entry| entry["span"]["controller"] == controller)
            .filter(|entry| entry["object"].as_str().unwrap().rsplit('/').next() == Some(name))
            .filter(|entry| entry["object"].as_str().unwrap().split(['-', '/']).any(|word| word == self.fleet))
            .map(|entry| entry["summary"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Waits until a controller's latest word on an object contains `text`. This is how a test
    /// knows that a controller has looked and has chosen not to write.
    pub async fn concludes(&self, controller: &str, name: &str, text: &str) {
        eventually(async || match self.reconciles(controller, name).pop() {
            Some(summary) if summary.contains(text) => Ok(()),
            latest => Err(format!("{controller} to say {text:?} of {name}, not {latest:?}")),
        })
        .await;
    }

    /// Like [`Self::concludes`], but an earlier word counts too: some controllers have several queues.
    pub async fn has_said(&self, controller: &str, name: &str, text: &str) {
        eventually(async || {
            let all = self.reconciles(controller, name);
            all.iter().any(|summary| summary.contains(text)).then_some(()).ok_or(format!("{text:?} among {all:?}"))
        })
        .await;
    }
}
