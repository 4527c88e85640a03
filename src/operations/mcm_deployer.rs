//! Deploys a Shoot's machine-controller-manager, waits for it, and takes it away again.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    Context,
    mcm::{Live, Observed},
    placement::Placement,
};
use crate::{
    error::{Error, Result},
    landscape::{
        Connection,
        writer::{Change, Mode, Part, Write},
    },
    resources::{
        Key, Object,
        extensions::ShootCluster,
        kubernetes::{Namespace, Secret},
        workloads::{MCM_DEPLOYMENT_NAME, McmDeployment},
    },
    rules::{
        images::{self, Query},
        mcm,
        mcm_objects::{self, Inputs, Manifest},
        overlay::{self, Difference},
    },
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub struct Deployed {
    /// The state before the writes.
    pub before: Observed,
    pub image: String,
    pub replicas: i32,
    /// A patch comes with the fields that it changes.
    pub writes: Vec<(Write, Vec<Difference>)>,
    /// The kinds that the seed does not serve.
    pub skipped: Vec<String>,
}

/// With `wait`, it returns only once the Deployment has rolled out.
pub async fn deploy(context: &Context, shoot: &Key, mode: Mode, wait: Option<Duration>) -> Result<Deployed> {
    let first = Live::read(context, shoot).await?;
    let (seed, namespace) = (&first.seed, first.namespace.as_str());
    let replicas = mcm::deployed_replicas(shoot, &first.observed.facts)?;
    seed.require::<Namespace>(&Key::cluster_scoped(namespace)).await?;
    let query = Query {
        name: images::MCM,
        runtime_version: Some(&seed.version().await?),
        target_version: first.shoot.spec.kubernetes.version.as_deref(),
        architecture: None,
    };
    let image = context.settings.images.resolve(query).map_err(|error| error.in_object(&format!("Shoot {shoot}")))?;
    let kubeconfig_secret = mcm_objects::kubeconfig_secret(
        seed.get_json(&ShootCluster::KIND, &Key::cluster_scoped(namespace)).await?.as_ref(),
    );
    let inputs = Inputs { namespace: namespace.to_owned(), image: image.clone(), replicas, kubeconfig_secret };

    let mut deployed =
        Deployed { before: first.observed.clone(), image, replicas, writes: Vec::new(), skipped: Vec::new() };
    for manifest in mcm_objects::manifests(&inputs) {
        if !seed.serves(&manifest.kind, "").await? {
            deployed.skipped.push(manifest.kind.name.into_owned());
            continue;
        }
        let plan = || async {
            if !manifest.is_deployment() {
                let live = seed.get_json(&manifest.kind, &Key::new(namespace, &manifest.name)).await?;
                let (change, differences) = apply(seed, &manifest, namespace, live);
                return Ok((Some(change), (differences, None)));
            }
            // The Worker or dependency-watchdog may have scaled it since, so the count is decided afresh.
            let now = Live::read(context, shoot).await?;
            Placement::confirm(&first.shoot, &now.shoot)?;
            let replicas = mcm::deployed_replicas(shoot, &now.observed.facts)?;
            let manifest = mcm_objects::deployment(&Inputs { replicas, ..inputs.clone() });
            let (change, differences) = apply(seed, &manifest, namespace, now.deployment.map(|live| live.json));
            Ok((Some(change), (differences, Some(replicas))))
        };
        let done = context.landscape.writer.write(mode, plan).await?;
        if let (_, Some(replicas)) = done.value {
            deployed.replicas = replicas;
            seed.cache::<McmDeployment>().catch_up(done.resource_version()).await;
        }
        deployed.writes.extend(done.write.map(|write| (write, done.value.0)));
    }
    if let Some(deadline) = wait.filter(|_| mode == Mode::Send) {
        let pending =
            |live: Option<&Value>| live.map_or(Some("it does not exist".into()), mcm_objects::rollout_pending);
        wait_for(seed, namespace, deadline, pending).await?;
    }
    Ok(deployed)
}

fn apply(seed: &Connection, manifest: &Manifest, namespace: &str, live: Option<Value>) -> (Change, Vec<Difference>) {
    let after = manifest.applied_to(live.as_ref(), namespace);
    let mut differences = live.as_ref().map(|live| overlay::differences(live, &after)).unwrap_or_default();
    differences.retain(|it| manifest.kind != Secret::KIND || it.path.starts_with("/metadata"));
    (Change::new(seed, manifest.kind.clone(), Part::Main, live, after), differences)
}

/// Machines stay as they are. With `wait`, it returns only once the Deployment is gone.
pub async fn destroy(
    context: &Context,
    shoot: &Key,
    force: bool,
    mode: Mode,
    wait: Option<Duration>,
) -> Result<(Observed, Vec<Write>)> {
    let Live { seed, namespace, observed, .. } = Live::read(context, shoot).await?;
    if !force {
        mcm::check_removable(shoot, &observed.facts)?;
    }
    let mut writes = Vec::new();
    // The pod goes before the rights that it needs. No name depends on the inputs.
    for Manifest { kind, name, .. } in mcm_objects::manifests(&Inputs::default()).into_iter().rev() {
        let plan = || async {
            let live = seed.get_json(&kind, &Key::new(&namespace, &name)).await?;
            let live = live.filter(|live| live.pointer("/metadata/deletionTimestamp").is_none());
            Ok((live.map(|live| Change::delete(&seed, kind.clone(), live)), ()))
        };
        writes.extend(context.landscape.writer.write(mode, plan).await?.write);
    }
    if let Some(deadline) = wait.filter(|_| mode == Mode::Send) {
        wait_for(&seed, &namespace, deadline, |live| live.map(|_| "it still exists".into())).await?;
    }
    Ok((observed, writes))
}

async fn wait_for(
    seed: &Connection,
    namespace: &str,
    deadline: Duration,
    pending: impl Fn(Option<&Value>) -> Option<String>,
) -> Result<()> {
    let (key, started) = (Key::new(namespace, MCM_DEPLOYMENT_NAME), Instant::now());
    while let Some(cause) = pending(seed.get_json(&McmDeployment::KIND, &key).await?.as_ref()) {
        if started.elapsed() >= deadline {
            return Err(Error::Unavailable(format!(
                "everything is written, but Deployment {key} in {seed} has not settled within {deadline:?}: {cause}; \
                 call again to wait longer"
            )));
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
