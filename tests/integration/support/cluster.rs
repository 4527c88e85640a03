//! A real etcd and kube-apiserver, started by the code of `espalier dev`.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::LazyLock,
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{Kube, Process, espalier, reference_documents, scratch_dir};

/// As many tests as this can have a cluster to themselves at once.
const CLUSTERS_TO_LEND: usize = 3;

/// The clusters that were lent before, and are free again.
static IDLE: Mutex<Vec<&'static Cluster>> = Mutex::new(Vec::new());

pub struct Cluster {
    kubeconfig: PathBuf,
    /// `None` for a cluster that was there before.
    own: Option<(Process, TempDir)>,
}

/// A cluster that one test has to itself. See [`Cluster::borrow`].
pub struct Loan {
    pub cluster: &'static Cluster,
    _turn: SemaphorePermit<'static>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        IDLE.lock().push(self.cluster);
    }
}

impl Cluster {
    /// One that is there already.
    pub fn at(kubeconfig: PathBuf) -> Self {
        Self { kubeconfig, own: None }
    }

    /// With no CRDs.
    pub async fn bare() -> Self {
        Self::start(&[]).await
    }

    async fn start(args: &[&str]) -> Self {
        let dir = scratch_dir();
        let process = Process::spawn(espalier(["dev", "--cluster-only", "--dir"]).arg(dir.path()).args(args));
        process.line_with(&["The cluster is ready"]).await;
        Self { kubeconfig: dir.path().join("kubeconfig"), own: Some((process, dir)) }
    }

    /// With Gardener's and KKP's own CRDs where there is a reference copy, and ours for the rest.
    pub async fn complete() -> Self {
        Self::with_crds(&[]).await
    }

    /// A complete one in which the sandbox's stand-ins play MCM.
    pub async fn with_cloud(cloud: &Path) -> Self {
        Self::with_crds(&["--cloud", cloud.to_str().unwrap()]).await
    }

    async fn with_crds(args: &[&str]) -> Self {
        let reference =
            tokio::task::spawn_blocking(|| ["crds/gardener", "crds/kubermatic"].map(reference_documents).concat());
        let cluster = Self::start(args).await;
        let mut crds: BTreeMap<String, Value> =
            own_crds().into_iter().map(|crd| (crd["metadata"]["name"].to_string(), crd)).collect();
        for crd in reference.await.unwrap() {
            crds.entry(crd["metadata"]["name"].to_string()).and_modify(|own| *own = crd);
        }
        let kube = cluster.kube().await;
        kube.install(crds.into_values()).await;
        for name in ["garden", "gardener-system-seed-lease"] {
            kube.object("v1", "Namespace", "", name).create(json!({})).await;
        }
        cluster
    }

    /// The complete cluster that most tests share.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<(Cluster, Option<Child>)> = LazyLock::new(Cluster::start_for_all_tests);
        &SHARED.0
    }

    /// A complete cluster that no other test uses until the loan is dropped.
    ///
    /// Starting one takes longer than most tests, so they are used again. If `ESPALIER_TEST_KUBECONFIG` names a cluster,
    /// the tests take turns on that.
    pub async fn borrow() -> Loan {
        static EXTERNAL: LazyLock<Option<OsString>> = LazyLock::new(|| std::env::var_os("ESPALIER_TEST_KUBECONFIG"));
        static TURNS: LazyLock<Semaphore> =
            LazyLock::new(|| Semaphore::new(if EXTERNAL.is_some() { 1 } else { CLUSTERS_TO_LEND }));
        let turn = TURNS.acquire().await.unwrap();
        let idle = IDLE.lock().pop();
        let cluster = idle.unwrap_or_else(|| match &*EXTERNAL {
            Some(path) => Box::leak(Box::new(Self::at(path.into()))),
            None => &Box::leak(Box::new(Self::start_for_all_tests())).0,
        });
        Loan { cluster, _turn: turn }
    }

    fn start_for_all_tests() -> (Self, Option<Child>) {
        // Each test has a runtime of its own, which ends with it.
        let start = || tokio::runtime::Runtime::new().unwrap().block_on(Self::complete());
        let cluster = std::thread::spawn(start).join().unwrap();
        // A static is never dropped, so this removes the directory once the tests have exited.
        let sweeper = cluster.own.as_ref().map(|(_, dir)| {
            let mut sweeper = Command::new("/bin/sh");
            sweeper.args(["-c", r#"read -r _; sleep 1; rm -rf "$0""#]).arg(dir.path());
            sweeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        });
        (cluster, sweeper)
    }

    /// Kills etcd and the API server, and starts them again on the same data and port.
    pub async fn restart(&mut self) {
        let (process, dir) = self.own.take().unwrap();
        process.signal("TERM");
        process.exit().await;
        let process = Process::spawn(espalier(["dev", "--cluster-only", "--dir"]).arg(dir.path()));
        process.line_with(&["The cluster is ready"]).await;
        self.own = Some((process, dir));
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig.clone()
    }

    pub fn admin_token(&self) -> String {
        let kubeconfig: Value = serde_saphyr::from_slice(&std::fs::read(&self.kubeconfig).unwrap()).unwrap();
        kubeconfig["users"][0]["user"]["token"].as_str().expect("a kubeconfig with a token").to_owned()
    }

    pub async fn kube(&self) -> Kube {
        Kube::connect(&self.kubeconfig()).await
    }
}

/// The output of `espalier crds`.
pub fn own_crds() -> Vec<Value> {
    let output = Command::new(env!("CARGO_BIN_EXE_espalier")).arg("crds").output().unwrap();
    serde_saphyr::from_slice_multiple(&output.stdout).unwrap()
}
