//! A real etcd and kube-apiserver, started by the code of `espalier dev`.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{Semaphore, SemaphorePermit};

use super::{
    Kube, Process, espalier,
    peers::{
        self,
        gardener::{self, API_VERSIONS},
    },
    reference_documents, scratch_dir,
};

/// As many tests as this can have a cluster to themselves at once.
const CLUSTERS_TO_LEND: usize = 3;

/// The clusters that were lent before, and are free again.
static IDLE: Mutex<Vec<&'static Cluster>> = Mutex::new(Vec::new());

/// The kubeconfig of a cluster that is lent in place of our own.
static EXTERNAL: LazyLock<Option<OsString>> = LazyLock::new(|| std::env::var_os("ESPALIER_TEST_KUBECONFIG"));

pub struct Cluster {
    kubeconfig: PathBuf,
    /// `None` for a cluster that was there before.
    own: Option<(Process, TempDir)>,
    /// Gardener's own programs, if they serve its kinds here.
    gardener: Vec<Process>,
    /// Whether it holds what no test can delete, and so is not lent again.
    is_spent: AtomicBool,
}

/// A cluster that one test has to itself. See [`Cluster::borrow`].
pub struct Loan {
    pub cluster: &'static Cluster,
    _turn: SemaphorePermit<'static>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        if !self.cluster.is_spent.load(Ordering::Relaxed) {
            IDLE.lock().push(self.cluster);
        }
    }
}

impl Cluster {
    /// One that is there already.
    pub fn at(kubeconfig: PathBuf) -> Self {
        Self { kubeconfig, own: None, gardener: Vec::new(), is_spent: false.into() }
    }

    /// With no CRDs.
    pub async fn bare() -> Self {
        Self::start(&[]).await
    }

    async fn start(args: &[&str]) -> Self {
        let dir = scratch_dir();
        let process = Process::spawn(espalier(["dev", "--cluster-only", "--dir"]).arg(dir.path()).args(args));
        process.line_with(&["The cluster is ready"]).await;
        Self {
            kubeconfig: dir.path().join("kubeconfig"),
            own: Some((process, dir)),
            gardener: Vec::new(),
            is_spent: false.into(),
        }
    }

    /// With Gardener's own API server and admission controller, and no CRDs.
    pub async fn gardeners() -> Self {
        let dir = scratch_dir();
        // This plugin is off by default, and asks more of the chart's rights.
        let strict = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement";
        let process = gardener::start_cluster(dir.path(), "", strict).await;
        let kubeconfig = dir.path().join("sandbox/kubeconfig");
        let kube = Kube::connect(&kubeconfig).await;
        create_namespaces(&kube).await;
        let api_server = peers::path("gardener-apiserver");
        let mut programs = Vec::from(gardener::start_api_server(&api_server, dir.path(), &kube).await);
        programs.push(gardener::start_admission(dir.path(), &kube).await);
        Self { kubeconfig, own: Some((process, dir)), gardener: programs, is_spent: false.into() }
    }

    /// Like [`Self::gardeners`], with the CRDs of a seed and of KKP.
    async fn gardeners_with_seed() -> Self {
        let cluster = Self::gardeners().await;
        let is_aggregated =
            |crd: &Value| API_VERSIONS.iter().any(|it| crd["spec"]["group"] == it.split('/').next().unwrap());
        cluster.kube().await.install(all_crds().await.into_iter().filter(|crd| !is_aggregated(crd))).await;
        cluster
    }

    /// Whether Gardener's own API server serves its kinds here.
    pub fn is_gardeners(&self) -> bool {
        !self.gardener.is_empty()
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
        let (cluster, crds) = tokio::join!(Self::start(args), all_crds());
        let kube = cluster.kube().await;
        kube.install(crds).await;
        create_namespaces(&kube).await;
        cluster
    }

    /// The complete cluster that most tests share.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<&Cluster> = LazyLock::new(|| Cluster::for_all_tests(Cluster::complete));
        &SHARED
    }

    /// A complete cluster that no other test uses until the loan is dropped.
    ///
    /// Starting one takes longer than most tests, so they are used again. With `ESPALIER_PEERS_DIR`, it has Gardener's
    /// own API server. If `ESPALIER_TEST_KUBECONFIG` names a cluster, the tests take turns on that.
    pub async fn borrow() -> Loan {
        match &*EXTERNAL {
            Some(path) => Self::lend(|it| it.own.is_none(), || Box::leak(Box::new(Self::at(path.into())))).await,
            None if peers::are_present() => {
                Self::lend(Self::is_gardeners, || Self::for_all_tests(Self::gardeners_with_seed)).await
            }
            None => Self::borrow_crds().await,
        }
    }

    /// Like [`Self::borrow`], but Gardener's kinds are CRDs whatever the environment says.
    pub async fn borrow_crds() -> Loan {
        Self::lend(|it| it.own.is_some() && !it.is_gardeners(), || Self::for_all_tests(Self::complete)).await
    }

    /// Lends an idle cluster that `fits`, or else a new one.
    async fn lend(fits: impl Fn(&Self) -> bool, start: impl FnOnce() -> &'static Self) -> Loan {
        static TURNS: LazyLock<Semaphore> =
            LazyLock::new(|| Semaphore::new(if EXTERNAL.is_some() { 1 } else { CLUSTERS_TO_LEND }));
        let turn = TURNS.acquire().await.unwrap();
        let idle = IDLE.lock().extract_if(.., |cluster| fits(cluster)).next();
        Loan { cluster: idle.unwrap_or_else(start), _turn: turn }
    }

    /// Keeps it from being lent to another test.
    pub fn mark_as_spent(&self) {
        self.is_spent.store(true, Ordering::Relaxed);
    }

    /// Starts a cluster that lasts until the tests exit.
    pub fn for_all_tests(start: impl AsyncFnOnce() -> Self + Send + 'static) -> &'static Self {
        // Each test has a runtime of its own, which ends with it.
        let cluster = std::thread::spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(start())).join().unwrap();
        // It is never dropped, so this removes the directory once the tests have exited.
        let sweeper: Option<Child> = cluster.own.as_ref().map(|(_, dir)| {
            let mut sweeper = Command::new("/bin/sh");
            sweeper.args(["-c", r#"read -r _; sleep 1; rm -rf "$0""#]).arg(dir.path());
            sweeper.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
        });
        &Box::leak(Box::new((cluster, sweeper))).0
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

async fn create_namespaces(kube: &Kube) {
    for name in ["garden", "gardener-system-seed-lease"] {
        kube.object("v1", "Namespace", "", name).create(json!({})).await;
    }
}

/// Gardener's and KKP's own CRDs where there is a reference copy, and ours for the rest.
async fn all_crds() -> Vec<Value> {
    let read = || {
        let mut crds: BTreeMap<String, Value> =
            own_crds().into_iter().map(|crd| (crd["metadata"]["name"].to_string(), crd)).collect();
        for crd in ["crds/gardener", "crds/kubermatic"].map(reference_documents).concat() {
            crds.entry(crd["metadata"]["name"].to_string()).and_modify(|own| *own = crd);
        }
        crds.into_values().collect()
    };
    tokio::task::spawn_blocking(read).await.unwrap()
}

/// The output of `espalier crds`.
pub fn own_crds() -> Vec<Value> {
    let output = Command::new(env!("CARGO_BIN_EXE_espalier")).arg("crds").output().unwrap();
    serde_saphyr::from_slice_multiple(&output.stdout).unwrap()
}
