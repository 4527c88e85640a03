//! Deploys a Shoot's MCM, waits for it, and takes it away again.

use std::time::Duration;

use futures::FutureExt;
use k8s_openapi::api::{apps::v1::Deployment, core::v1::Secret};
use tokio::time::{Instant, sleep};

use super::observe::{ControlPlane, Observed};
use crate::{
    error::{Error, Result},
    landscape::{
        Client,
        writer::{Mode, Write},
    },
    operations::{
        Context,
        apply::{self, Applied},
    },
    resources::{
        Key, View,
        extensions::ShootCluster,
        full::{AnyObject, Resource},
        gardener::GARDEN_NAMESPACE,
        kubernetes::Namespace,
        workloads::{MCM_DEPLOYMENT_NAME, McmDeployment},
    },
    rules::{
        apply::{Component, Difference, ObjectId, rollout_pending},
        images::{self, Query},
        manifests::shoot_access,
        mcm::{self, Mcm},
        seed::marks,
    },
};

const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// What [`deploy`] has done, or in a dry run would do.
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

/// What [`destroy`] has done, or in a dry run would do.
#[derive(Debug)]
pub struct Destroyed {
    /// The state before the writes.
    pub before: Observed,
    pub writes: Vec<Write>,
}

/// Creates or updates the objects of a Shoot's MCM. With `wait`, it returns only once the Deployment has rolled out.
pub async fn deploy(context: &Context, shoot: &Key, mode: Mode, wait: Option<Duration>) -> Result<Deployed> {
    let plane = ControlPlane::find(context, shoot).await?;
    let before = plane.read_mcm(context).await?.observed;
    let component = build(context, &plane, mcm::deployed_replicas(shoot, &before.facts)?).await?;
    // Even a call that finds nothing to write is refused by a server that may not write.
    context.landscape.write_policy.check_allowed(mode)?;
    let client = plane.client(context).with_mode(mode);

    // The Worker or dependency-watchdog may have scaled the Deployment since, so its count is decided afresh.
    let rebuild = |id: &ObjectId| recount(context, &plane, &component, id.kind == Deployment::KIND).boxed();
    let applied = apply::apply_rebuilding(client, &component, &rebuild).await?;
    let Applied { mut writes, skipped, live, .. } = applied;

    let deployment = live.get::<Deployment>(MCM_DEPLOYMENT_NAME)?.unwrap_or_default();
    let version = deployment.metadata.resource_version.filter(|_| !client.withholds_writes());
    plane.placement.seed.cache::<McmDeployment>().catch_up(version.and_then(|it| it.parse().ok())).await;
    if let Some(timeout) = wait.filter(|_| mode == Mode::Send) {
        wait_for(client, timeout, |live| live.map_or(Some("it does not exist".into()), rollout_pending)).await?;
    }
    for (_, differences) in writes.iter_mut().filter(|(write, _)| write.kind == Secret::KIND.name) {
        differences.retain(Difference::is_in_metadata);
    }
    Ok(Deployed {
        before,
        replicas: deployment.spec.and_then(|spec| spec.replicas).unwrap_or(component.replicas),
        image: component.image.clone(),
        writes,
        skipped: skipped.into_iter().map(|id| id.kind.name.into_owned()).collect(),
    })
}

/// Deletes the objects of a Shoot's MCM, and leaves its machines. With `wait`, it returns once the Deployment is gone.
pub async fn destroy(
    context: &Context,
    shoot: &Key,
    force: bool,
    mode: Mode,
    wait: Option<Duration>,
) -> Result<Destroyed> {
    let plane = ControlPlane::find(context, shoot).await?;
    let before = plane.read_mcm(context).await?.observed;
    if !force {
        mcm::check_removable(shoot, &before.facts)?;
    }
    let client = plane.client(context).with_mode(mode);
    let writes = apply::delete(client, &Mcm::default()).await?;
    if let Some(timeout) = wait.filter(|_| mode == Mode::Send) {
        wait_for(client, timeout, |live| live.map(|_| "it still exists".into())).await?;
    }
    Ok(Destroyed { before, writes })
}

/// Gathers the component's inputs from the seed, whose namespace for the control plane must exist.
async fn build(context: &Context, plane: &ControlPlane, replicas: i32) -> Result<Mcm> {
    let seed = &plane.placement.seed;
    let namespace = &plane.placement.namespace;
    seed.require::<Namespace>(&Key::cluster_scoped(namespace)).await?;
    let query = Query {
        name: images::MCM,
        runtime_version: Some(&seed.version().await?),
        target_version: plane.shoot.spec.kubernetes.version.as_deref(),
        architecture: None,
    };
    let blame_shoot = |error: Error| error.in_object(&format!("Shoot {}", plane.shoot.metadata.key()));
    let image = context.settings.images.resolve(query).map_err(blame_shoot)?;
    let cluster = plane.client(context).object_of::<AnyObject>(&ShootCluster::KIND, namespace).get().await?;
    let garden_namespace = plane.client(context).object_of(&Namespace::KIND, GARDEN_NAMESPACE).get().await?;
    Ok(Mcm {
        image,
        replicas,
        kubeconfig_secret: shoot_access::kubeconfig_secret(cluster.as_ref()),
        is_on_a_bare_seed: plane.shoot.status.gardener.is_espalier() && !marks::is_prepared(garden_namespace.as_ref()),
    })
}

/// The component with the replica count that is right now, if it is the Deployment that is about to be written.
async fn recount(
    context: &Context,
    plane: &ControlPlane,
    component: &Mcm,
    is_deployment: bool,
) -> Result<Option<Box<dyn Component>>> {
    if !is_deployment {
        return Ok(None);
    }
    let facts = plane.read_mcm(context).await?.observed.facts;
    let replicas = mcm::deployed_replicas(&plane.shoot.metadata.key(), &facts)?;
    Ok(Some(Box::new(Mcm { replicas, ..component.clone() })))
}

/// Polls the Deployment until `pending` has nothing more to say about it.
async fn wait_for(
    client: Client<'_>,
    timeout: Duration,
    pending: fn(Option<&Deployment>) -> Option<String>,
) -> Result<()> {
    let started = Instant::now();
    let deployment = client.object::<Deployment>(MCM_DEPLOYMENT_NAME);
    while let Some(cause) = pending(deployment.get().await?.as_ref()) {
        if started.elapsed() >= timeout {
            let key = Key::new(client.namespace(), MCM_DEPLOYMENT_NAME);
            return Err(Error::unavailable(format!(
                "everything is written, but Deployment {key} in {} has not settled within {timeout:?}: {cause}; \
                 call again to wait longer",
                client.cluster()
            )));
        }
        sleep(POLL_INTERVAL).await;
    }
    Ok(())
}
