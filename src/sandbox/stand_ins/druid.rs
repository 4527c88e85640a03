//! Plays etcd-druid. An Etcd is one real etcd, its volume a folder, and a snapshot an archive of that folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    net::Ipv4Addr,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::{
    cloud::Cloud,
    extensions::{mark, release},
    pods::{Launch, Pods, State, on_this_machine, remove_folder},
};
use crate::{
    error::{Error, Result},
    landscape::{Filter, writer::Part},
    operations::objects::Objects,
    resources::{
        Object, SIMULATED_LABEL,
        etcd::{Etcd, EtcdCopyBackupsTask, EtcdOpsTask},
        gardener::OPERATION_ANNOTATION,
        json,
        kubernetes::Secret,
    },
    rules::shoot::components::{ETCDS, replicas},
    sandbox::{cluster::etcd_args, directory::create_private_dir},
};

const FINALIZER: &str = "druid.gardener.cloud/etcd-druid";

pub async fn play(plane: Objects<'_>, cloud: &Cloud, pods: &mut Pods) -> Result<()> {
    let mut etcds = plane.list(&Etcd::KIND, Filter::None).await?;
    etcds.retain(|name, _| ETCDS.contains(&name.as_str()));
    let simulated = json!({"metadata": {"labels": {SIMULATED_LABEL: "true"}}});
    for task in plane.list(&EtcdOpsTask::KIND, Filter::None).await?.values().filter(|task| task.get("status").is_none())
    {
        let status = match take_snapshot(etcds.get(json::text(task, "/spec/etcdName")), cloud, pods).await {
            Ok(()) => json!({"state": "Succeeded"}),
            Err(error) => json!({"state": "Failed", "lastErrors": [{"description": format!("Simulated: {error}")}]}),
        };
        plane.patch(&EtcdOpsTask::KIND, task, Part::Main, &simulated).await?;
        plane.patch(&EtcdOpsTask::KIND, task, Part::Status, &json!({"status": status})).await?;
    }
    let kind = EtcdCopyBackupsTask::KIND;
    for task in plane.list(&kind, Filter::None).await?.values().filter(|task| task.get("status").is_none()) {
        let (r#type, message) =
            copy(task, cloud).await.map_or_else(|it| ("Failed", it.to_string()), |()| ("Succeeded", "copied".into()));
        let condition =
            json!({"type": r#type, "status": "True", "reason": r#type, "message": format!("Simulated: {message}")});
        plane.patch(&kind, task, Part::Main, &simulated).await?;
        plane.patch(&kind, task, Part::Status, &json!({"status": {"conditions": [condition]}})).await?;
    }
    for name in ETCDS {
        match etcds.get(name) {
            Some(etcd) if !json::is_deleting(etcd) => keep(plane, etcd, cloud, pods).await?,
            Some(etcd) => {
                pods.stop(name).await;
                remove_folder(&volume(pods, name))?;
                release(plane, &Etcd::KIND, etcd, FINALIZER).await?;
            }
            None => drop(pods.stop(name).await),
        }
    }
    Ok(())
}

async fn keep(plane: Objects<'_>, etcd: &Value, cloud: &Cloud, pods: &mut Pods) -> Result<()> {
    let (name, count) = (json::key(etcd).name, replicas(etcd));
    mark(plane, &Etcd::KIND, etcd, FINALIZER, false).await?;
    let state = if count > 0 { run(plane, etcd, cloud, pods).await? } else { pods.stop(&name).await };
    let (is_ready, errors) = (
        state == State::Ready,
        if let State::Failing(cause) = state { Some([json!({"description": cause})]) } else { None },
    );
    let updated = json!({"type": "AllMembersUpdated", "status": "True", "reason": "Simulated", "message": "One local process stands for all."});
    let status = json!({
        "observedGeneration": etcd.pointer("/metadata/generation"), "conditions": [updated], "lastErrors": errors,
        "ready": is_ready, "readyReplicas": if is_ready { count } else { 0 },
    });
    plane.patch(&Etcd::KIND, etcd, Part::Status, &json!({"status": status})).await?;
    plane
        .patch(&Etcd::KIND, etcd, Part::Main, &json!({"metadata": {"annotations": {OPERATION_ANNOTATION: null}}}))
        .await
}

async fn run(plane: Objects<'_>, etcd: &Value, cloud: &Cloud, pods: &mut Pods) -> Result<State> {
    let name = json::key(etcd).name;
    let (volume, mut files) = (volume(pods, &name), BTreeMap::new());
    let snapshot = json::member(etcd, "/spec/backup/store").map(|store| cloud.snapshot(store)).transpose()?;
    if let Some(snapshot) = snapshot.filter(|snapshot| snapshot.exists() && !volume.exists()) {
        all_at_once(volume.clone(), move |staged| tar::Archive::new(File::open(snapshot)?).unpack(staged)).await?;
    }
    let mut read = async |side: &str| {
        let tls = etcd.pointer(&format!("/spec/etcd/{side}UrlTls")).unwrap_or(&Value::Null);
        let sources = [
            ("server", "serverTLSSecretRef", "tls.crt"),
            ("key", "serverTLSSecretRef", "tls.key"),
            ("ca", "tlsCASecretRef", json::text(tls, "/tlsCASecretRef/dataKey")),
        ];
        let paths = sources.map(|(file, ..)| pods.dir.join(&name).join(format!("{side}-{file}.pem")));
        for (path, (_, reference, key)) in paths.iter().zip(sources) {
            let secret = plane.require(&Secret::KIND, json::text(tls, &format!("/{reference}/name"))).await?;
            files.insert(path.clone(), json::secret_value(&secret, key).unwrap_or_default());
        }
        Result::<_>::Ok(paths)
    };
    let (client_files, peer_files) = (read("client").await?, read("peer").await?);
    let [client, peer] = pods.etcd_ports(&name)?;
    let launch = Launch {
        program: pods.programs().etcd.clone(),
        args: etcd_args(&volume, [(client, &client_files), (peer, &peer_files)]),
        files,
    };
    pods.run(&name, launch, async { TcpStream::connect((Ipv4Addr::LOCALHOST, client)).await.is_ok() }).await
}

fn volume(pods: &Pods, etcd: &str) -> PathBuf {
    pods.dir.join(etcd).join("data")
}

/// etcd is stopped for it, and started again by the same look.
async fn take_snapshot(etcd: Option<&Value>, cloud: &Cloud, pods: &mut Pods) -> Result<()> {
    let store = etcd.and_then(|etcd| Some((json::key(etcd).name, json::member(etcd, "/spec/backup/store")?)));
    let (name, store) = store.ok_or_else(|| Error::NotFound("there is no such Etcd with a store".into()))?;
    pods.stop(&name).await;
    let volume = volume(pods, &name);
    let pack = move |staged: &Path| {
        let mut archive = tar::Builder::new(File::create(staged)?);
        archive.append_dir_all("member", volume.join("member")).and_then(|()| archive.finish())
    };
    all_at_once(cloud.snapshot(store)?, pack).await
}

async fn copy(task: &Value, cloud: &Cloud) -> Result<()> {
    let [source, target] =
        ["source", "target"].map(|side| task.pointer(&format!("/spec/{side}Store")).unwrap_or(&Value::Null));
    let source = cloud.snapshot(source)?;
    all_at_once(cloud.snapshot(target)?, move |staged| fs::copy(source, staged).map(drop)).await
}

/// `target` appears whole or not at all, even if the sandbox is killed.
async fn all_at_once(target: PathBuf, write: impl FnOnce(&Path) -> io::Result<()> + Send + 'static) -> Result<()> {
    let work = move || {
        let folder = target.parent().ok_or(io::ErrorKind::NotFound)?;
        create_private_dir(folder)?;
        let staging = tempfile::tempdir_in(folder)?;
        let staged = staging.path().join("staged");
        write(&staged).and_then(|()| fs::rename(staged, &target))
    };
    tokio::task::spawn_blocking(work).await.map_err(on_this_machine)?.map_err(on_this_machine)
}
