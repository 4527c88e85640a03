//! Changes the replica count of a Shoot's MCM.

use serde_json::{Value, json};

use super::observe::{ControlPlane, LiveMcm, Observed, get};
use crate::{
    error::{Error, Result},
    landscape::{
        Client,
        writer::{Change, Mode, Part, Write},
    },
    operations::{Context, ownership},
    resources::{
        Key, Parsed,
        gardener::Shoot,
        workloads::{MCM_DEPLOYMENT_NAME, McmDeployment},
    },
    rules::{
        mcm::{self, Target},
        ownership::GardenletJob,
    },
};

/// The result of setting MCM's replica count.
#[derive(Clone, Debug)]
pub struct Scaled {
    /// The state before the write.
    pub before: Observed,
    /// `None` if the count was right already.
    pub write: Option<Write>,
}

/// What [`steer`] has done, with the decision that it acted on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Steered {
    /// The Shoot has no control plane on this seed.
    NoControlPlane,
    /// There is no Deployment to scale, and steering never creates one.
    NoDeployment,
    /// The Deployment had the right count already.
    Left { replicas: i32, explanation: String },
    /// The Deployment has been scaled, or in shadow mode would be.
    Scaled { replicas: i32, explanation: String },
}

/// Stops a Shoot's MCM at a caller's request, whatever the rule says.
pub async fn scale_to_zero(context: &Context, shoot: &Key, mode: Mode) -> Result<Scaled> {
    let (scaled, _) = scale(context, shoot, mode, &|_| Some(Target { replicas: 0, exception: None })).await?;
    if scaled.before.facts.current_replicas.is_none() {
        let seed = scaled.before.seed;
        return Err(Error::not_found(format!("Shoot {shoot} has no Deployment {MCM_DEPLOYMENT_NAME} on seed {seed}")));
    }
    Ok(scaled)
}

/// Brings the Deployment to the count that [`mcm::steer`] gives, if the Shoot is on `seed`.
pub async fn steer(context: &Context, seed: &str, shoot: &Key) -> Result<Steered> {
    let Some((scaled, target)) = scale_by_rule(context, seed, shoot).await? else {
        return Ok(Steered::NoControlPlane);
    };
    let Some(target) = target else { return Ok(Steered::NoDeployment) };
    let explanation = target.explanation(&scaled.before.facts);
    Ok(match scaled.write {
        Some(_) => Steered::Scaled { replicas: target.replicas, explanation },
        None => Steered::Left { replicas: target.replicas, explanation },
    })
}

/// Starts or stops the MCM in the client's namespace, if there is one. One that runs already keeps its count.
pub async fn set_running(client: Client<'_>, is_running: bool) -> Result<()> {
    let rule = |live: &Parsed<McmDeployment>| {
        let was_running = live.typed.spec.replicas > 0;
        Ok((was_running != is_running).then(|| replicas_patch(is_running.into())))
    };
    client.view::<McmDeployment>(&Key::new(client.namespace(), MCM_DEPLOYMENT_NAME)).patch(Part::Scale, &rule).await?;
    Ok(())
}

/// The caches only say whether a look is worthwhile; the write rests on live reads.
async fn scale_by_rule(context: &Context, seed: &str, shoot: &Key) -> Result<Option<(Scaled, Option<Target>)>> {
    let cached = context.landscape.garden.cache::<Shoot>().fresh()?.get(shoot)?;
    if cached.is_none_or(|shoot| shoot.seed_name() != Some(seed) || shoot.status.technical_id.is_empty()) {
        return Ok(None);
    }
    let decide = |observed: &Observed| mcm::steer(&observed.facts).filter(|_| observed.seed == seed);
    let before = get(context, shoot)?;
    let target = decide(&before);
    if target.map(|target| target.replicas) == before.facts.current_replicas {
        return Ok(Some((Scaled { before, write: None }, target)));
    }
    ownership::check_cached(&context.landscape, GardenletJob::Mcm, seed)?;
    scale(context, shoot, Mode::Send, &decide).await.map(Some)
}

/// Also returns the decision that the write rests on.
async fn scale(
    context: &Context,
    shoot: &Key,
    mode: Mode,
    decide: &(dyn Fn(&Observed) -> Option<Target> + Sync),
) -> Result<(Scaled, Option<Target>)> {
    context.landscape.write_policy.check_allowed(mode)?;
    let plane = ControlPlane::find(context, shoot).await?;
    let seed = &plane.placement.seed;
    let plan = || async {
        let LiveMcm { deployment, observed } = plane.read_mcm(context).await?;
        let target = decide(&observed);
        let change = deployment
            .zip(target)
            .map(|(deployment, target)| Change::merge(deployment, Part::Scale, &replicas_patch(target.replicas)));
        Ok((change, (observed, target)))
    };
    let done = plane.client(context).with_mode(mode).write(&|| Box::pin(plan())).await?;
    seed.cache::<McmDeployment>().catch_up(done.resource_version()).await;
    let (before, target) = done.value;
    Ok((Scaled { before, write: done.write }, target))
}

fn replicas_patch(replicas: i32) -> Value {
    json!({"spec": {"replicas": replicas}})
}
