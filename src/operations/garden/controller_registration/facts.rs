//! Reads the objects from which the extensions of a Seed or a self-hosted Shoot follow.

use crate::{
    error::Result,
    operations::garden::{Garden, Read, cluster::Listing},
    resources::{
        Key,
        gardener::{
            GARDEN_NAMESPACE, Seed,
            installations::ControllerInstallation,
            seed::{self, BackupBucket},
            self_hosted::GardenShoot,
            shoot::SEED_FIELDS,
        },
        kubernetes::Secret,
    },
    rules::garden::{
        controller_registration::{self as rules, SeedFacts, ShootFacts},
        secrets,
    },
};

const SHOOT_FIELD: &[&str] = &["spec.shootRef.name"];

/// The installations that name a Seed, whose key has no namespace, or a Shoot.
pub fn installations<'a>(garden: &'a Garden, read: Read, host: &'a Key) -> Listing<'a, ControllerInstallation> {
    garden.referring_by(read, host, if host.namespace.is_empty() { &["spec.seedRef.name"] } else { SHOOT_FIELD })
}

/// It is `None` if the Seed is gone.
pub async fn of_seed(garden: &Garden, read: Read, key: &Key) -> Result<Option<SeedFacts>> {
    let Some(seed) = garden.get::<Seed>(read, key).await? else { return Ok(None) };
    let is_domain = |secret: &Secret| secrets::domain(&secret.metadata).is_some();
    // The originals count too, as their copies may not be made yet.
    let mut domain_secrets = garden.list(read, Some(GARDEN_NAMESPACE), is_domain).await?;
    domain_secrets.extend(garden.list(read, Some(&seed::namespace_of(&key.name)), is_domain).await?);
    let registrations = garden.list(read, None, |_| true).await?;
    let buckets = garden.list(read, None, |_| true).await?;
    let mut installations = installations(garden, read, key).await?;
    installations.retain(|installation| rules::is_on(installation, &key.name));
    let shoots = garden.referring_by(read, key, SEED_FIELDS).await?;
    let entries = garden.referring_by(read, key, &["spec.seedName"]).await?;
    Ok(Some(SeedFacts { seed, registrations, buckets, installations, shoots, entries, domain_secrets }))
}

/// It is `None` unless there is a self-hosted Shoot with this key.
pub async fn of_shoot(garden: &Garden, read: Read, key: &Key) -> Result<Option<ShootFacts>> {
    let shoot = garden.get::<GardenShoot>(read, key).await?;
    let Some(shoot) = shoot.filter(|shoot| shoot.is_self_hosted()) else { return Ok(None) };
    let is_its = |bucket: &BackupBucket| bucket.spec.shoot_ref.as_ref().is_some_and(|shoot| shoot.key("") == *key);
    let seed = of_seed(garden, read, &Key::cluster_scoped(&key.name)).await?;
    Ok(Some(ShootFacts {
        shoot,
        registrations: garden.list(read, None, |_| true).await?,
        buckets: garden.list(read, None, is_its).await?,
        entries: garden.referring_by(read, key, SHOOT_FIELD).await?,
        installations: installations(garden, read, key).await?,
        seed: seed.filter(|facts| rules::runs_on_self_hosted_shoot(&facts.seed)),
    }))
}
