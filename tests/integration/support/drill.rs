//! A Shoot on the sandbox's second seed, which is about to be lost.

use std::{collections::BTreeSet, fs, path::PathBuf, time::SystemTime};

use serde_json::{Value, json};

use super::{CORE, Kube, Object, PROJECT, Sandbox, eventually};

pub const NAMESPACE: &str = "shoot--local--mine";

pub struct Drill<'a> {
    pub sandbox: &'a Sandbox,
    pub shoot: Object,
    /// From before the loss, so it works only with the same CAs.
    pub inside: Kube,
}

impl<'a> Drill<'a> {
    /// Creates the Shoot `mine`, and returns once it is fenced and its Secret `saved` is in a snapshot.
    pub async fn prepare(sandbox: &'a Sandbox) -> Self {
        let shoot = sandbox.create_shoot("mine", &json!({"spec": {"seedName": "local-2"}})).await;
        shoot.ends("Create", "Succeeded").await;
        let drill = Self { sandbox, shoot, inside: sandbox.enter("mine").await };
        drill.secret("saved").create(json!({"stringData": {"key": "value"}})).await;
        // The first may have begun before the write.
        drill.next_snapshot().await;
        drill.next_snapshot().await;
        drill.entry().await.becomes(json!({"metadata": {"annotations": {"espalier.dev/fenced-on": "local-2"}}})).await;
        let is_saved = json!({"freshness": "fresh", "unsavedMachineCount": 0});
        sandbox.api.shows("GetBackupReadiness", Self::key(), is_saved).await;
        drill
    }

    /// What names the Shoot in a request.
    pub fn key() -> Value {
        json!({"namespace": PROJECT, "name": "mine"})
    }

    pub fn secret(&self, name: &str) -> Object {
        self.inside.object("v1", "Secret", "default", name)
    }

    /// Begins an outage of the second seed, or with `()` ends it.
    pub async fn outage(&self, kind: impl serde::Serialize) {
        self.sandbox.kube.object(CORE, "Seed", "", "local-2").annotate("espalier.dev/simulate-outage", kind).await;
    }

    /// Waits until the seed counts as lost.
    pub async fn can_be_recovered(&self) {
        let request = super::merged(Self::key(), &json!({"dryRun": true}));
        self.sandbox.api.shows("RecoverShoot", request, json!({"seed": "local"})).await;
    }

    /// The provider IDs of the VMs in the cloud.
    pub fn machines(&self) -> BTreeSet<String> {
        let files = fs::read_dir(self.sandbox.dir.join("cloud").join(NAMESPACE)).into_iter().flatten();
        files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect()
    }

    /// The Shoot's snapshot in each bucket that has one.
    pub fn snapshots(&self) -> Vec<PathBuf> {
        let below = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        let entries = below(self.sandbox.dir.join("cloud/buckets")).flat_map(below);
        entries.map(|entry| entry.join("etcd-main/snapshot.tar")).filter(|file| file.exists()).collect()
    }

    async fn next_snapshot(&self) {
        let since = SystemTime::now();
        let is_new = |file: &PathBuf| file.metadata().unwrap().modified().unwrap() > since;
        eventually(async || self.snapshots().iter().any(is_new).then_some(()).ok_or("a snapshot".into())).await;
    }

    async fn entry(&self) -> Object {
        let entry = self.sandbox.kube.list(CORE, "BackupEntry", PROJECT).await.remove(0);
        self.sandbox.kube.object(CORE, "BackupEntry", PROJECT, entry["metadata"]["name"].as_str().unwrap())
    }
}
