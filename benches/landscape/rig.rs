//! The API servers on loopback, with an audit log of what the measured programs ask of them.

use std::{
    fs,
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde_json::{Value, json};

use crate::{
    support::{CORE, Cluster, Fleet, Kube, Process, espalier, eventually, own_crds, program},
    usage::Usage,
};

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
        let programs = programs().await;
        let mut command = espalier(["dev", "--cluster-only", "--dir"]);
        command.arg(dir.join("sandbox")).env("KUBEBUILDER_ASSETS", with_audit_and_aggregation(&programs, &dir));
        let mut servers = vec![Process::spawn(&mut command)];
        servers[0].line_with(&["The cluster is ready"]).await;
        let cluster = Cluster::at(dir.join("sandbox/kubeconfig"));
        let kube = cluster.kube().await;
        match gardener_apiserver {
            Some(path) => servers.extend(aggregate(path, &programs, &dir, &kube).await),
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

/// The folder of etcd and kube-apiserver, which a sandbox installs.
async fn programs() -> PathBuf {
    drop(Cluster::bare().await);
    std::env::var_os("KUBEBUILDER_ASSETS").map_or_else(
        || {
            let installed = fs::read_dir(dirs::cache_dir().unwrap().join("espalier")).unwrap().flatten();
            installed.map(|entry| entry.path()).filter(|path| path.join("kube-apiserver").exists()).max().unwrap()
        },
        Into::into,
    )
}

/// Returns a folder of programs for the sandbox, in which kube-apiserver gets more flags.
fn with_audit_and_aggregation(programs: &Path, dir: &Path) -> PathBuf {
    const API_SERVER: &str = r#"cd "$(dirname "$0")/.."
{ cat sandbox/pki/tokens.csv; echo "measured-$(cat sandbox/token),measured,measured,system:masters"; } > tokens.csv
exec "$PROGRAMS/kube-apiserver" "$@" --token-auth-file=tokens.csv \
  --audit-policy-file=audit.json --audit-log-path=audit.log --audit-log-maxsize=10000 \
  --proxy-client-cert-file=sandbox/pki/loopback.crt --proxy-client-key-file=sandbox/pki/loopback.key \
  --requestheader-client-ca-file=sandbox/pki/ca.crt --requestheader-username-headers=X-Remote-User \
  --requestheader-group-headers=X-Remote-Group --requestheader-extra-headers-prefix=X-Remote-Extra-"#;
    let unlogged =
        ["coordination.k8s.io", "authentication.k8s.io", "authorization.k8s.io"].map(|group| json!({"group": group}));
    let rules = json!([
        {"level": "None", "resources": unlogged}, {"level": "None", "nonResourceURLs": ["*"]},
        {"level": "Metadata", "users": ["measured"], "omitStages": ["RequestReceived"]},
    ]);
    let assets = dir.join("programs");
    fs::create_dir_all(&assets).unwrap();
    fs::write(
        dir.join("audit.json"),
        json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}).to_string(),
    )
    .unwrap();
    fs::write(dir.join("audit.log"), "").unwrap();
    for (name, script) in [("kube-apiserver", API_SERVER), ("etcd", r#"exec "$PROGRAMS/etcd" "$@""#)] {
        fs::write(assets.join(name), format!("#!/bin/sh\nPROGRAMS='{}'\n{script}\n", programs.display())).unwrap();
        fs::set_permissions(assets.join(name), fs::Permissions::from_mode(0o700)).unwrap();
    }
    assets
}

/// Starts gardener-apiserver with an etcd of its own, and registers it.
async fn aggregate(gardener_apiserver: &Path, programs: &Path, dir: &Path, kube: &Kube) -> [Process; 2] {
    let [port, etcd_port, peer_port] = free_ports();
    let etcd_url = format!("http://127.0.0.1:{etcd_port}");
    let mut etcd = program(&programs.join("etcd"));
    etcd.args(["--data-dir=gardener-etcd", "--listen-client-urls", &etcd_url, "--advertise-client-urls", &etcd_url]);
    let etcd = Process::spawn(etcd.arg(format!("--listen-peer-urls=http://127.0.0.1:{peer_port}")).current_dir(dir));

    let mut server = program(&std::path::absolute(gardener_apiserver).unwrap());
    server.args(["--bind-address=127.0.0.1", &format!("--secure-port={port}"), "--etcd-servers", &etcd_url]);
    server.args(["--tls-cert-file=sandbox/pki/loopback.crt", "--tls-private-key-file=sandbox/pki/loopback.key"]);
    server.args(["", "authentication-", "authorization-"].map(|it| format!("--{it}kubeconfig=sandbox/kubeconfig")));
    let server = Process::spawn(
        server.args(["--cluster-identity=bench", "--enable-priority-and-fairness=false"]).current_dir(dir),
    );

    let service = json!({"spec": {"type": "ExternalName", "externalName": "localhost"}});
    kube.object("v1", "Service", "default", "gardener").put(service).await;
    let versions =
        [("core", "v1beta1"), ("seedmanagement", "v1alpha1"), ("operations", "v1alpha1"), ("settings", "v1alpha1")];
    for (group, version) in versions.map(|(group, version)| (format!("{group}.gardener.cloud"), version)) {
        let spec = json!({
            "group": group, "version": version, "groupPriorityMinimum": 10_000, "versionPriority": 10,
            "service": {"namespace": "default", "name": "gardener", "port": port}, "insecureSkipTLSVerify": true,
        });
        let api = kube.object("apiregistration.k8s.io/v1", "APIService", "", &format!("{version}.{group}"));
        api.put(json!({"spec": spec})).await;
        eventually(async || {
            let request = http::Request::get(format!("/apis/{group}/{version}")).body(Vec::new()).unwrap();
            kube.client.request::<Value>(request).await.map_err(|error| error.to_string())
        })
        .await;
    }
    [server, etcd]
}

pub fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|it| it.local_addr().unwrap().port())
}
