//! The API servers on loopback, with an audit log of what the measured programs ask of them.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde_json::json;

use crate::{
    support::{CORE, Cluster, Fleet, Kube, Process, own_crds, peers::gardener},
    usage::Usage,
};

/// What gardener-apiserver v1.83 serves.
const API_VERSIONS: [&str; 4] = [
    "core.gardener.cloud/v1beta1",
    "operations.gardener.cloud/v1alpha1",
    "seedmanagement.gardener.cloud/v1alpha1",
    "settings.gardener.cloud/v1alpha1",
];

const QUIET_FOR: Duration = Duration::from_secs(10);
/// Timers and heartbeats take less than this in that time.
const IDLE_CPU: Duration = Duration::from_millis(300);

pub struct Rig {
    pub dir: PathBuf,
    pub kube: Kube,
    /// For its token, which is the administrator's.
    pub fleet: Fleet,
    _servers: Vec<Process>,
}

/// The measured programs' requests, without those for Leases and reviews.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Requests {
    pub all: usize,
    pub writes: usize,
}

impl Rig {
    pub async fn start(dir: PathBuf, gardener_apiserver: Option<&Path>) -> Self {
        let mut servers = vec![start_with_audit_log(&dir).await];

        let cluster = Cluster::at(dir.join("sandbox/kubeconfig"));
        let kube = cluster.kube().await;
        match gardener_apiserver {
            Some(path) => servers.extend(gardener::start_api_server(path, &API_VERSIONS, &dir, &kube).await),
            None if kube.serves(CORE, "shoots").await => {}
            None => kube.install(own_crds()).await,
        }
        let fleet = Fleet::named(&cluster, format!("run-{}", jiff::Timestamp::now().as_second())).await;
        let rig = Self { dir, kube, fleet, _servers: servers };
        rig.address_as("127.0.0.1");
        rig
    }

    /// For a measured program.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("measured.kubeconfig")
    }

    /// Writes [`Self::kubeconfig`].
    pub fn address_as(&self, host: &str) {
        let text = fs::read_to_string(self.dir.join("sandbox/kubeconfig")).unwrap();
        let text =
            text.replace("127.0.0.1", host).replace(&self.fleet.token, &format!("measured-{}", self.fleet.token));
        fs::write(self.kubeconfig(), text).unwrap();
    }

    pub fn requests(&self) -> Requests {
        let log = fs::read_to_string(self.dir.join("audit.log")).unwrap_or_default();
        let count = |verb: &str| log.matches(&format!(r#""verb":"{verb}""#)).count();
        let writes = ["create", "update", "patch", "delete"].map(count).iter().sum();
        Requests { all: writes + count("get") + count("list"), writes }
    }

    /// Returns once a program has sent no request and done no work for a while, with its CPU time before that while.
    pub async fn quiet(&self, usage: Usage) -> Duration {
        let (mut since, mut before) = (Instant::now(), (self.requests(), usage.cpu()));
        while since.elapsed() < QUIET_FOR {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let now = (self.requests(), usage.cpu());
            if now.0 != before.0 || now.1.saturating_sub(before.1) > IDLE_CPU {
                (since, before) = (Instant::now(), now);
            }
        }
        before.1
    }
}

/// Starts a cluster that knows the user `measured`, and logs that user's requests.
async fn start_with_audit_log(dir: &Path) -> Process {
    const ADD_USER: &str = r#"{ cat sandbox/pki/tokens.csv
  echo "measured-$(cat sandbox/token),measured,measured,system:masters"; } > tokens.csv"#;
    const FLAGS: &str = "--token-auth-file=tokens.csv --audit-policy-file=audit.json --audit-log-path=audit.log \
        --audit-log-maxsize=10000";
    let unlogged =
        ["coordination.k8s.io", "authentication.k8s.io", "authorization.k8s.io"].map(|group| json!({"group": group}));
    let rules = json!([
        {"level": "None", "resources": unlogged}, {"level": "None", "nonResourceURLs": ["*"]},
        {"level": "Metadata", "users": ["measured"], "omitStages": ["RequestReceived"]},
    ]);
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
    fs::create_dir_all(dir).unwrap();
    fs::write(dir.join("audit.json"), policy.to_string()).unwrap();
    fs::write(dir.join("audit.log"), "").unwrap();
    gardener::start_cluster(dir, ADD_USER, FLAGS).await
}
