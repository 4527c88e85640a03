//! Reads what the decisions about a Shoot's MCM rest on.

use crate::{
    error::Result,
    landscape::Client,
    operations::{Context, ownership, placement::Placement},
    resources::{
        Key, Parsed,
        extensions::Worker,
        gardener::Shoot,
        machines::MachineDeployment,
        workloads::{Deployment, MCM_DEPLOYMENT_NAME, McmDeployment},
    },
    rules::{mcm::Facts, ownership::GardenletJob},
};

/// A Shoot's MCM as it stands.
#[derive(Clone, Debug)]
pub struct Observed {
    pub facts: Facts,
    /// The name of the seed that it is on.
    pub seed: String,
    pub simulated: bool,
}

/// A Shoot's MCM according to the caches, which is good enough to explain it but not to change it.
pub fn get(context: &Context, shoot: &Key) -> Result<Observed> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(shoot)?;
    let Placement { seed, seed_name, namespace } = Placement::find(&context.landscape, &shoot)?;
    let machine_deployments = seed.cache::<MachineDeployment>().fresh()?.list(&namespace)?;
    let workers = seed.cache::<Worker>().fresh_or_unserved()?.list(&namespace)?;
    let deployment = seed.cache::<McmDeployment>().fresh()?.get(&Key::new(namespace, MCM_DEPLOYMENT_NAME))?;
    let facts = Facts::gather(&shoot, &machine_deployments, &workers, deployment.as_deref());
    Ok(Observed { facts, seed: seed_name, simulated: shoot.metadata.is_simulated() })
}

/// How many Pods the MCM in the client's namespace asks for or still has.
pub async fn pod_count(client: Client<'_>) -> Result<i32> {
    let deployment = client.view::<Deployment>(&Key::new(client.namespace(), MCM_DEPLOYMENT_NAME)).get().await?;
    Ok(deployment.map_or(0, |it| it.typed.status.replicas.max(it.typed.spec.replicas)))
}

/// The control plane whose MCM is about to be changed.
pub(super) struct ControlPlane {
    /// The Shoot as it was when its control plane was looked up.
    pub shoot: Shoot,
    pub placement: Placement,
}

/// What a write to MCM rests on.
pub(super) struct LiveMcm {
    pub deployment: Option<Parsed<McmDeployment>>,
    pub observed: Observed,
}

impl ControlPlane {
    /// Looks up where the live Shoot has its control plane.
    pub async fn find(context: &Context, shoot: &Key) -> Result<Self> {
        let shoot = context.landscape.garden.require::<Shoot>(shoot).await?.typed;
        Ok(Self { placement: Placement::find(&context.landscape, &shoot)?, shoot })
    }

    /// A client for the control plane's namespace.
    pub fn client(&self, context: &Context) -> Client<'_> {
        context.client(&self.placement.seed).within(&self.placement.namespace)
    }

    /// Reads the live objects. It refuses if a gardenlet owns the job, or if the Shoot has moved since [`Self::find`].
    pub async fn read_mcm(&self, context: &Context) -> Result<LiveMcm> {
        let Placement { seed, seed_name, namespace } = &self.placement;
        ownership::check_live(&context.landscape, GardenletJob::Mcm, seed_name).await?;
        // The Worker scales MCM last. So the Deployment is read first, and whatever led to its
        // count is in the reads that follow; a later scaling makes the write conflict.
        let deployment = seed.get::<McmDeployment>(&Key::new(namespace, MCM_DEPLOYMENT_NAME)).await?;
        let (machine_deployments, workers) =
            tokio::try_join!(seed.list::<MachineDeployment>(namespace), seed.list::<Worker>(namespace))?;
        let shoot = context.landscape.garden.require::<Shoot>(&self.shoot.metadata.key()).await?.typed;
        Placement::confirm(&self.shoot, &shoot)?;

        let facts = Facts::gather(&shoot, &machine_deployments, &workers, deployment.as_ref().map(|it| &it.typed));
        let observed = Observed { facts, seed: seed_name.clone(), simulated: shoot.metadata.is_simulated() };
        Ok(LiveMcm { deployment, observed })
    }
}
