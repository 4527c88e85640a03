//! Explains and scales a Shoot's machine-controller-manager.

use std::sync::Arc;

use serde_json::json;

use super::{Context, ownership, placement::Placement};
use crate::{
    error::{Error, Result},
    landscape::{
        Connection,
        writer::{Change, Mode, Part, Write},
    },
    resources::{
        Key, Whole,
        extensions::Worker,
        gardener::Shoot,
        machines::MachineDeployment,
        workloads::{MCM_DEPLOYMENT_NAME, McmDeployment},
    },
    rules::{
        mcm::{self, Facts},
        ownership::Job,
    },
};

/// A Shoot's MCM as it stands.
#[derive(Clone, Debug)]
pub struct Observed {
    pub facts: Facts,
    pub seed: String,
    pub simulated: bool,
}

#[derive(Clone, Debug)]
pub struct Scaled {
    /// The state before the write.
    pub before: Observed,
    pub write: Option<Write>,
}

/// Answers from the caches.
pub fn get(context: &Context, shoot: &Key) -> Result<Observed> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(shoot)?;
    let Placement { seed, seed_name, namespace } = Placement::of(&context.landscape, &shoot)?;
    let machine_deployments = seed.cache::<MachineDeployment>().fresh()?.list(&namespace)?;
    let workers = seed.cache::<Worker>().fresh_or_unserved()?.list(&namespace)?;
    let deployment = seed.cache::<McmDeployment>().fresh()?.get(&Key::new(namespace, MCM_DEPLOYMENT_NAME))?;
    let facts = Facts::gather(&shoot, &machine_deployments, &workers, deployment.as_deref());
    Ok(Observed { facts, seed: seed_name, simulated: shoot.metadata.is_simulated() })
}

pub async fn scale_to_zero(context: &Context, shoot: &Key, mode: Mode) -> Result<Scaled> {
    let scaled = scale(context, shoot, mode, |_| Some(0)).await?;
    if scaled.before.facts.current_replicas.is_none() {
        let seed = scaled.before.seed;
        return Err(Error::NotFound(format!("Shoot {shoot} has no Deployment {MCM_DEPLOYMENT_NAME} on seed {seed}")));
    }
    Ok(scaled)
}

/// Brings the Deployment to the count that [`mcm::steer`] gives, if the Shoot is on `seed`.
/// The caches only say whether that is worth a look; the write rests on live reads.
pub async fn reconcile(context: &Context, seed: &str, shoot: &Key) -> Result<Option<Scaled>> {
    let cached = context.landscape.garden.cache::<Shoot>().fresh()?.get(shoot)?;
    if cached.is_none_or(|shoot| shoot.seed_name() != Some(seed) || shoot.status.technical_id.is_empty()) {
        return Ok(None);
    }
    let target = |observed: &Observed| Some(mcm::steer(&observed.facts).filter(|_| observed.seed == seed)?.replicas);
    let before = get(context, shoot)?;
    if target(&before) == before.facts.current_replicas {
        return Ok(Some(Scaled { before, write: None }));
    }
    ownership::check_cached(&context.landscape, Job::Mcm, seed)?;
    scale(context, shoot, Mode::Send, target).await.map(Some)
}

async fn scale(
    context: &Context,
    shoot: &Key,
    mode: Mode,
    target: impl Fn(&Observed) -> Option<i32>,
) -> Result<Scaled> {
    let landscape = &context.landscape;
    let plan = || async {
        let Live { seed, deployment, observed, .. } = Live::read(context, shoot).await?;
        let change = deployment.zip(target(&observed)).map(|(deployment, replicas): (Whole<_>, _)| {
            Change::merge(&seed, deployment, Part::Scale, &json!({"spec": {"replicas": replicas}}))
        });
        Ok((change, observed))
    };
    let done = landscape.writer.write(mode, plan).await?;
    landscape.seed(&done.value.seed)?.cache::<McmDeployment>().catch_up(done.resource_version()).await;
    Ok(Scaled { before: done.value, write: done.write })
}

/// What a write to MCM rests on.
#[derive(Debug)]
pub(super) struct Live {
    pub shoot: Shoot,
    pub seed: Arc<Connection>,
    pub namespace: String,
    pub deployment: Option<Whole<McmDeployment>>,
    pub observed: Observed,
}

impl Live {
    /// Refuses where a gardenlet owns the job.
    pub async fn read(context: &Context, key: &Key) -> Result<Self> {
        let landscape = &context.landscape;
        let first = landscape.garden.require::<Shoot>(key).await?.view;
        let Placement { seed, seed_name, namespace } = Placement::of(landscape, &first)?;
        ownership::check_live(landscape, Job::Mcm, &seed_name).await?;
        // The Worker scales MCM last. So the Deployment is read first, and whatever led to its
        // count is in the reads that follow; a later scaling makes the write conflict.
        let deployment = seed.get::<McmDeployment>(&Key::new(&namespace, MCM_DEPLOYMENT_NAME)).await?;
        let (machine_deployments, workers) =
            tokio::try_join!(seed.list::<MachineDeployment>(&namespace), seed.list::<Worker>(&namespace))?;
        let shoot = landscape.garden.require::<Shoot>(key).await?.view;
        Placement::confirm(&first, &shoot)?;

        let facts = Facts::gather(&shoot, &machine_deployments, &workers, deployment.as_ref().map(|it| &it.view));
        let observed = Observed { facts, seed: seed_name, simulated: shoot.metadata.is_simulated() };
        Ok(Self { shoot, seed, namespace, deployment, observed })
    }
}
