//! Prepares a seed as a gardenlet would, and reports on it in the garden. The decisions are in [`crate::rules::seed`].

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    Context, Outcome, ownership,
    shoot::{Executor, Planner, care},
};
use crate::{
    error::Result,
    landscape::{Connection, writer::Part},
    resources::{
        Key,
        full::{self, Typed},
        gardener::{GARDEN_NAMESPACE, Seed, Shoot, installations::ControllerRegistration},
        kubernetes::Namespace,
    },
    rules::{
        conditions::{self, Finding},
        ownership::GardenletJob,
        seed::{
            backups::{self, BackupKind},
            extensions,
            marks::{EXTENSION_LABEL, PREPARED_LABEL},
            policies::{self, Tenant},
            preparation::{self, Preparation},
        },
        shoot::fault::Blocker,
    },
};

/// The seed's Deployments are watched. This is for the rest, such as a CRD that someone has deleted.
const PREPARE_AGAIN_AFTER: Duration = Duration::from_mins(10);
/// An extension renews its heartbeat this often.
const CHECK_EXTENSIONS_AFTER: Duration = Duration::from_secs(30);

/// One seed that has no gardenlet.
#[derive(Debug)]
pub struct SeedKeeper {
    pub context: Arc<Context>,
    pub seed_name: String,
    pub seed: Arc<Connection>,
}

impl SeedKeeper {
    /// Installs what the seed lacks, and says in the Seed's status whether its programs run.
    pub async fn prepare(&self) -> Result<Outcome> {
        let Some(_) = self.own_seed()? else { return Ok(Outcome::gone()) };
        ownership::check_live(&self.context.landscape, GardenletJob::Shoot, &self.seed_name).await?;
        let version = self.seed.version().await?;
        let preparation =
            Preparation { images: &self.context.settings.images, version: &version, now: Timestamp::now() };
        let result = self.run(&|observed| preparation.plan(observed)).await;
        let finding = preparation::finding(&result);
        self.report(&finding).await?;
        match result {
            Err(fault @ Blocker::Fault(_)) => Err(fault.into()),
            _ => Ok(Outcome::quiet(finding.message).requeue_after(PREPARE_AGAIN_AFTER)),
        }
    }

    /// Says in the Seed's status which extensions are missing.
    pub async fn check_extensions(&self) -> Result<Outcome> {
        let Some(seed) = self.own_seed()? else { return Ok(Outcome::gone()) };
        let garden = &self.context.landscape.garden;
        let registrations = garden.cache::<ControllerRegistration>().fresh()?.list("")?;
        let shoots = garden.cache::<Shoot>().fresh()?.list("")?;
        let plugins = &self.context.settings.workers.plugins;
        let needs = extensions::needed(&seed, shoots, &registrations, |r#type| plugins.contains_key(r#type));

        let mut heartbeats = Vec::new();
        for lease in care::heartbeats(&self.seed).await? {
            if self.has_label(&lease.key().namespace, EXTENSION_LABEL)? {
                heartbeats.push(lease);
            }
        }
        let finding = extensions::finding(&needs, &registrations, &heartbeats, Timestamp::now());
        self.report(&finding).await?;
        Ok(Outcome::quiet(finding.message).requeue_after(CHECK_EXTENSIONS_AFTER))
    }

    /// Writes the network policies of one of the seed's namespaces.
    pub async fn keep_policies(&self, key: &Key) -> Result<Outcome> {
        // Before that, nothing would open the paths to an extension that already runs.
        if !self.has_label(GARDEN_NAMESPACE, (PREPARED_LABEL, "true"))? {
            return Ok(Outcome::quiet("the seed is not prepared yet"));
        }
        let namespace = self.seed.cache::<Namespace>().fresh()?.get(key)?;
        let tenant = namespace.and_then(|namespace| Tenant::of(&namespace.metadata));
        let Some(tenant) = tenant else { return Ok(Outcome::gone()) };
        let Some(_) = self.own_seed()? else { return Ok(Outcome::gone()) };
        self.run(&|observed| policies::plan(observed, &self.seed_name, &key.name, tenant)).await?;
        Ok(Outcome::quiet("the network policies are in place"))
    }

    /// Gives one of the garden's BackupBuckets or BackupEntries its status.
    pub async fn report_backup(&self, kind: BackupKind, key: &Key) -> Result<Outcome> {
        let Some(_) = self.own_seed()? else { return Ok(Outcome::gone()) };
        self.run(&|observed| backups::plan(observed, &self.seed_name, kind, key)).await?;
        Ok(Outcome::quiet("the status is that of the seed's object"))
    }

    /// The Seed, if it exists. It fails for a gardenlet's.
    fn own_seed(&self) -> Result<Option<Arc<Seed>>> {
        let landscape = &self.context.landscape;
        ownership::check_cached(landscape, GardenletJob::Shoot, &self.seed_name)?;
        landscape.garden.cache::<Seed>().fresh()?.get(&Key::cluster_scoped(&self.seed_name))
    }

    fn has_label(&self, namespace: &str, (label, value): (&str, &str)) -> Result<bool> {
        let namespace = self.seed.cache::<Namespace>().fresh()?.get(&Key::cluster_scoped(namespace))?;
        Ok(namespace.is_some_and(|namespace| namespace.metadata.labels.get(label) == Some(value)))
    }

    async fn run<T>(&self, planner: &Planner<'_, T>) -> Result<T, Blocker> {
        Executor::for_seed(&self.context, &self.seed).run(planner).await
    }

    async fn report(&self, finding: &Finding) -> Result<()> {
        let record = |seed: &mut full::gardener::Seed| {
            conditions::record(&mut seed.status.conditions, std::slice::from_ref(finding), Timestamp::now());
            Ok(())
        };
        let garden = self.context.client(&self.context.landscape.garden);
        garden.object(&self.seed_name).edit(Part::Status, &record).await.map(drop)
    }
}
