//! Two gardens with the same objects, one looked after by Gardener's manager and one by Espalier.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};

use super::{known::is_known, snapshot::Snapshot};
use crate::support::{Cluster, Garden, Protocol, Server, merged, peers::Manager};

/// All that the manager does.
const CONTROLLERS: &str = "garden,project-stale,shoot-quota";
/// The manager retries after a conflict with a short delay, during which it looks idle.
const QUIET_FOR: Duration = Duration::from_secs(2);
/// Two quiet gardens that have differed for this long will not come to agree. It covers the manager's retries.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Twins {
    /// The garden that Gardener's manager looks after.
    pub gardeners: Garden,
    /// The garden that Espalier looks after.
    pub ours: Garden,
    manager: Manager,
    espalier: Server,
    shadow: Server,
    _turn: MutexGuard<'static, ()>,
}

impl Twins {
    /// Returns once both have settled. `controllers` is merged into that block of the manager's configuration, which
    /// Espalier reads too.
    pub async fn start(controllers: Value) -> Self {
        static TURN: Mutex<()> = Mutex::const_new(());
        static CLUSTERS: LazyLock<[&Cluster; 2]> = LazyLock::new(|| {
            let starting = [(); 2].map(|()| std::thread::spawn(|| Cluster::for_all_tests(Cluster::gardeners)));
            starting.map(|thread| thread.join().unwrap())
        });
        let turn = TURN.lock().await;
        let id = Garden::new_id();
        let (gardeners, mut ours) = tokio::join!(Garden::on(CLUSTERS[0], id.clone()), Garden::on(CLUSTERS[1], id));
        ours.usual_window.clone_from(&gardeners.usual_window);
        tokio::join!(gardeners.report_as_gardenlet(&gardeners.seed), ours.report_as_gardenlet(&ours.seed));
        let manager = Manager::start(CLUSTERS[0], &controllers).await;

        let config: Value = serde_json::from_slice(&std::fs::read(manager.config_file()).unwrap()).unwrap();
        let config = ours.file("config.json", &merged(config, &json!({"shadow": {"gracePeriod": "1s"}})).to_string());
        let espalier = ours.spawn_with_flags(&["--controllers", CONTROLLERS, "--config", &config]).await;
        let shadow = gardeners.spawn_with_flags(&["--read-only", "--shadow", CONTROLLERS, "--config", &config]).await;
        let twins = Self { gardeners, ours, manager, espalier, shadow, _turn: turn };
        twins.agree("the start").await;
        twins
    }

    /// Does the same to both gardens, and fails unless they then agree.
    pub async fn play(&self, what: &str, step: impl AsyncFn(&Garden)) {
        tokio::join!(step(&self.gardeners), step(&self.ours));
        self.agree(what).await;
    }

    /// Fails unless each of these controllers has written, so that a scenario cannot agree by doing nothing.
    pub fn has_exercised(&self, controllers: &[&str]) {
        let log = self.espalier.process.output();
        let records_event = |line: &str| line.contains(r#""kind":"Event""#) && !line.contains(r#""verb":"delete""#);
        let writes = log.lines().filter(|line| line.contains(r#""message":"wrote""#) && !records_event(line));
        let active: Vec<Value> =
            writes.map(|line| serde_json::from_str::<Value>(line).unwrap()["span"]["controller"].take()).collect();
        let idle: Vec<_> = controllers.iter().filter(|name| !active.contains(&json!(name))).collect();
        assert!(idle.is_empty(), "the scenario gave these nothing to do: {idle:?}");
        let refusals: Vec<_> = log.lines().filter(|line| line.contains("check Espalier's own credentials")).collect();
        assert!(refusals.is_empty(), "the chart's rights do not suffice: {refusals:#?}");
    }

    /// Waits until both gardens are quiet, and fails unless they agree and the shadow has nothing to report.
    pub async fn agree(&self, what: &str) {
        let started = Instant::now();
        loop {
            let before = self.snapshots().await;
            tokio::time::sleep(QUIET_FOR).await;
            let is_idle = self.manager.is_idle().await && self.espalier.is_idle().await && self.shadow.is_idle().await;
            let (gardeners, ours) = self.snapshots().await;
            let mut differences = gardeners.differences(&ours);
            differences.retain(|difference| !is_known(&difference.place));
            let shadow_writes = self.unexplained_shadow_writes().await;
            let is_quiet = is_idle && before == (gardeners, ours);
            if is_quiet && differences.is_empty() && shadow_writes.is_empty() {
                return;
            }
            assert!(
                started.elapsed() < PATIENCE,
                "after {what} (quiet: {is_quiet}), the gardens differ in {differences:#?}\nand the shadow would write {shadow_writes:#?}"
            );
        }
    }

    async fn snapshots(&self) -> (Snapshot, Snapshot) {
        tokio::join!(
            Snapshot::take(&self.gardeners.kube, &self.ours.id),
            Snapshot::take(&self.ours.kube, &self.ours.id)
        )
    }

    /// The places that the shadow would change in this test's objects.
    async fn unexplained_shadow_writes(&self) -> Vec<String> {
        let mut report = self.shadow.api(Protocol::Rest).ok("ListShadowWrites", json!({"pageSize": 1000})).await;
        let mut places = Vec::new();
        for write in report["writes"].take().as_array().unwrap() {
            let text = |field: &str| write[field].as_str().unwrap_or_default();
            let name = [text("namespace"), text("name")].join("/");
            let object = format!("{} {}", text("kind"), name.trim_start_matches('/'));
            if !name.contains(&self.ours.id) {
                continue;
            }
            let changes = write["differences"].as_array().filter(|_| text("verb") == "patch");
            let unknown = |(place, detail): (String, &Value)| {
                (!is_known(&place) && !is_same_activity(detail))
                    .then(|| format!("{place} by {}: {:.600}", text("controller"), detail.to_string()))
            };
            match changes {
                Some(changes) => places.extend(
                    changes.iter().filter_map(|it| unknown((format!("{object} {}", it["path"].as_str().unwrap()), it))),
                ),
                None => places.extend(unknown((object, &write["verb"]))),
            }
        }
        places
    }
}

/// Each program records the second in which it saw a Project's activity, and under load those can differ.
fn is_same_activity(difference: &Value) -> bool {
    let time = |side: &str| serde_json::from_str::<jiff::Timestamp>(difference[side].as_str()?).ok();
    let gap = time("before").zip(time("after")).map(|(before, after)| after.duration_since(before).unsigned_abs());
    difference["path"] == "/status/lastActivityTimestamp" && gap.is_some_and(|gap| gap <= QUIET_FOR)
}
