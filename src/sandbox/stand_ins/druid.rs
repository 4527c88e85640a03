//! Plays etcd-druid. An Etcd is one real etcd, its volume a folder, and a snapshot an archive of that folder.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use k8s_openapi::api::core::v1::Secret;

use super::{
    cloud::Cloud,
    files::{on_this_machine, remove_folder, write_atomically},
    listed,
    pods::{Files, Launch, PodState, Pods, Probe},
};
use crate::{
    error::{Error, Result},
    landscape::{Client, Filter, writer::Part},
    resources::{
        SIMULATED_LABEL,
        annotations::OPERATION_ANNOTATION,
        full::{
            Typed,
            etcd::{
                CopyTaskStatus, DruidCondition, DruidError, Etcd, EtcdCopyBackupsTask, EtcdOpsTask, OpsTaskStatus,
                TaskState, TlsConfig,
            },
            status::Condition,
        },
        gardener::conditions::Status,
    },
    rules::shoot::components::ETCDS,
    sandbox::etcd::{self, Listener},
};

const FINALIZER: &str = "druid.gardener.cloud/etcd-druid";

/// Does the tasks that are new, and starts or stops each etcd. Returns whether one of those is failing.
pub async fn run(client: Client<'_>, cloud: &Cloud, pods: &mut Pods<'_>) -> Result<bool> {
    let mut etcds: Vec<Etcd> = client.list(Filter::None).await?;
    etcds.retain(|etcd| ETCDS.contains(&etcd.name()));
    let find = |name: &str| etcds.iter().find(|etcd| etcd.name() == name);

    for task in client.list::<EtcdOpsTask>(Filter::None).await?.iter().filter(|task| task.status.is_none()) {
        let result = match check_complete(task) {
            Ok(()) => take_snapshot(find(&task.spec.etcd_name), cloud, pods).await,
            incomplete => incomplete,
        };
        report_snapshot(client, task, result).await?;
    }
    for task in client.list::<EtcdCopyBackupsTask>(Filter::None).await?.iter().filter(|task| task.status.is_none()) {
        report_copy(client, task, copy_snapshot(task, cloud).await).await?;
    }

    let mut is_failing = false;
    for name in ETCDS {
        match find(name) {
            Some(etcd) if etcd.is_deleting() => {
                pods.stop(name).await;
                remove_folder(&volume(pods, name))?;
                listed::edit(client, etcd, Part::Main, &|live| live.remove_finalizer(FINALIZER)).await?;
            }
            Some(etcd) => is_failing |= reconcile(client, etcd, cloud, pods).await?.failure().is_some(),
            None => drop(pods.stop(name).await),
        }
    }
    Ok(is_failing)
}

async fn reconcile(client: Client<'_>, etcd: &Etcd, cloud: &Cloud, pods: &mut Pods<'_>) -> Result<PodState> {
    listed::edit(client, etcd, Part::Main, &|live| live.add_finalizer(FINALIZER)).await?;
    let goes_to_sleep = etcd.spec.replicas == 0 && etcd.status.as_ref().is_some_and(|status| status.ready);
    if goes_to_sleep && etcd.spec.backup.store.is_some() {
        take_snapshot(Some(etcd), cloud, pods).await?;
    }
    let state =
        if etcd.spec.replicas > 0 { start(client, etcd, cloud, pods).await? } else { pods.stop(etcd.name()).await };
    listed::edit(client, etcd, Part::Status, &|live| set_status(live, etcd, &state)).await?;
    listed::edit(client, etcd, Part::Main, &|live| live.remove_annotation(OPERATION_ANNOTATION)).await?;
    Ok(state)
}

/// The status is for `observed`, the Etcd that `state` comes from. The live one may be newer.
fn set_status(live: &mut Etcd, observed: &Etcd, state: &PodState) {
    let status = live.status.get_or_insert_default();
    status.observed_generation = observed.metadata.generation;
    status.ready = *state == PodState::Ready;
    status.ready_replicas = if status.ready { observed.spec.replicas } else { 0 };
    status.conditions =
        vec![true_condition(DruidCondition::AllMembersUpdated, "Simulated", "One local process stands for all.")];
    status.last_errors = state.failure().map(|cause| DruidError { description: cause.into() }).into_iter().collect();
}

/// Keeps the process running. One without a volume starts from its store's snapshot, if there is one.
async fn start(client: Client<'_>, etcd: &Etcd, cloud: &Cloud, pods: &mut Pods<'_>) -> Result<PodState> {
    let name = etcd.name();
    let volume = volume(pods, name);
    let snapshot = etcd.spec.backup.store.as_ref().map(|store| cloud.snapshot(store)).transpose()?;
    if let Some(snapshot) = snapshot.filter(|snapshot| snapshot.exists() && !volume.exists()) {
        write_atomically(volume.clone(), move |staged| tar::Archive::new(File::open(snapshot)?).unpack(staged)).await?;
    }

    let [client_port, peer_port] = pods.etcd_ports(name)?;
    let clients = listener(&pods.dir().join(name), "client", client_port);
    let peers = listener(&pods.dir().join(name), "peer", peer_port);
    let mut files = tls_files(client, etcd.spec.etcd.client_url_tls.as_ref(), &clients).await?;
    files.extend(tls_files(client, etcd.spec.etcd.peer_url_tls.as_ref(), &peers).await?);
    let launch = Launch {
        program: pods.host().programs.etcd.clone(),
        args: etcd::args(&volume, &clients, &peers),
        files,
        probe: Probe::Listens(client_port),
    };
    pods.run(name, launch).await
}

fn listener(dir: &Path, side: &str, port: u16) -> Listener {
    let path = |file: &str| dir.join(format!("{side}-{file}.pem"));
    Listener { port, certificate: path("server"), key: path("key"), ca: path("ca") }
}

/// Reads the content of a listener's files from the Secrets that `tls` names.
async fn tls_files(client: Client<'_>, tls: Option<&TlsConfig>, listener: &Listener) -> Result<Files> {
    let tls = tls.ok_or_else(|| Error::invalid("spec.etcd", "the sandbox runs no etcd without TLS"))?;
    let server: Secret = client.object(tls.server.name.as_deref().unwrap_or_default()).require().await?;
    let ca: Secret = client.object(tls.ca.name.as_deref().unwrap_or_default()).require().await?;
    let value = |secret: &Secret, key: &str| {
        secret.data.as_ref().and_then(|data| data.get(key)).map(|value| value.0.clone()).unwrap_or_default()
    };
    Ok(Files::from([
        (listener.certificate.clone(), value(&server, "tls.crt")),
        (listener.key.clone(), value(&server, "tls.key")),
        (listener.ca.clone(), value(&ca, tls.ca.data_key.as_deref().unwrap_or_default())),
    ]))
}

fn volume(pods: &Pods<'_>, etcd: &str) -> PathBuf {
    pods.dir().join(etcd).join("data")
}

/// The real etcd-druid takes the CRD's defaults for granted, and crashes on a task that lacks one.
fn check_complete(task: &EtcdOpsTask) -> Result<()> {
    let timeout = task.spec.config.on_demand_snapshot.as_ref().and_then(|snapshot| snapshot.timeout_seconds_full);
    let missing =
        || Error::invalid("spec", "needs ttlSecondsAfterFinished and config.onDemandSnapshot.timeoutSecondsFull");
    timeout.and(task.spec.ttl_seconds_after_finished).map(drop).ok_or_else(missing)
}

/// Archives the volume. etcd is stopped for that, and started again later in the same pass.
async fn take_snapshot(etcd: Option<&Etcd>, cloud: &Cloud, pods: &mut Pods<'_>) -> Result<()> {
    let Some((etcd, store)) = etcd.and_then(|etcd| Some((etcd, etcd.spec.backup.store.as_ref()?))) else {
        return Err(Error::not_found("there is no such Etcd with a store"));
    };
    pods.stop(etcd.name()).await;
    archive(volume(pods, etcd.name()), cloud.snapshot(store)?).await
}

/// Archives the volume of each etcd that serves and has a store, and says whether there is one.
pub async fn take_regular_snapshots(client: Client<'_>, cloud: &Cloud, pods: &Pods<'_>) -> Result<bool> {
    let mut is_any = false;
    for etcd in client.list::<Etcd>(Filter::None).await?.iter().filter(|etcd| !etcd.is_deleting()) {
        let Some((store, process)) = etcd.spec.backup.store.as_ref().zip(pods.ready(etcd.name())) else { continue };
        // An etcd that stands still leaves its files as a crash would, and can start from those.
        let archived = process.while_frozen(archive(volume(pods, etcd.name()), cloud.snapshot(store)?)).await;
        archived.map_err(on_this_machine)??;
        is_any = true;
    }
    Ok(is_any)
}

async fn archive(volume: PathBuf, snapshot: PathBuf) -> Result<()> {
    let pack = move |staged: &Path| {
        let mut archive = tar::Builder::new(File::create(staged)?);
        archive.append_dir_all("member", volume.join("member"))?;
        archive.finish()
    };
    write_atomically(snapshot, pack).await
}

async fn report_snapshot(client: Client<'_>, task: &EtcdOpsTask, result: Result<()>) -> Result<()> {
    let status = match result {
        Ok(()) => OpsTaskStatus { state: Some(TaskState::Succeeded), last_errors: Vec::new() },
        Err(error) => OpsTaskStatus {
            state: Some(TaskState::Failed),
            last_errors: vec![DruidError { description: format!("Simulated: {error}") }],
        },
    };
    listed::edit(client, task, Part::Main, &|live| live.set_label(SIMULATED_LABEL, "true")).await?;
    listed::edit(client, task, Part::Status, &|live| live.status = Some(status.clone())).await
}

async fn copy_snapshot(task: &EtcdCopyBackupsTask, cloud: &Cloud) -> Result<()> {
    let source = cloud.snapshot(&task.spec.source_store)?;
    let target = cloud.snapshot(&task.spec.target_store)?;
    write_atomically(target, move |staged| fs::copy(source, staged).map(drop)).await
}

async fn report_copy(client: Client<'_>, task: &EtcdCopyBackupsTask, result: Result<()>) -> Result<()> {
    let (outcome, message) = match result {
        Ok(()) => (DruidCondition::Succeeded, "Simulated: copied".to_owned()),
        Err(error) => (DruidCondition::Failed, format!("Simulated: {error}")),
    };
    let status =
        CopyTaskStatus { conditions: vec![true_condition(outcome, outcome.as_ref(), &message)], last_error: None };
    listed::edit(client, task, Part::Main, &|live| live.set_label(SIMULATED_LABEL, "true")).await?;
    listed::edit(client, task, Part::Status, &|live| live.status = Some(status.clone())).await
}

fn true_condition(r#type: DruidCondition, reason: &str, message: &str) -> Condition {
    Condition {
        r#type: r#type.to_string(),
        status: Some(Status::True),
        reason: Some(reason.into()),
        message: Some(message.into()),
        ..Condition::default()
    }
}
