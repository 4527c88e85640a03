//! Creates or updates the installation of one extension on one cluster.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::{deployment, facts};
use crate::{
    error::{Error, Result},
    landscape::writer::{Change, Part, Verb},
    operations::{
        events::Event,
        garden::{Garden, Read, edits},
    },
    resources::{
        Key, View,
        full::{self, AnyObject},
        gardener::installations::{ControllerInstallation, ControllerRegistration},
    },
    rules::garden::controller_registration::{
        Host, InstallationSources, Reason, Stamp, Versions, Wanted, one_to_keep_current,
    },
};

/// Writes installations.
///
/// One that another program has written last does not say which state of its host it stands for. Updating it just in
/// case would deploy every extension again at a hand-over. So it counts as current when it is first seen, and the
/// installer remembers the host's state at that time.
#[derive(Debug)]
pub struct Installer {
    garden: Arc<Garden>,
    first_seen: Mutex<HashMap<Key, Stamp>>,
}

impl Installer {
    /// An installer that has seen no installation yet.
    pub fn new(garden: &Arc<Garden>) -> Arc<Self> {
        Arc::new(Self { garden: Arc::clone(garden), first_seen: Mutex::default() })
    }

    /// The garden that it works on.
    pub fn garden(&self) -> &Garden {
        &self.garden
    }

    /// Drops what it remembers of an installation that is gone.
    pub fn forget(&self, installation: &Key) {
        self.first_seen.lock().remove(installation);
    }

    /// Creates or updates the installation, unless the caches show a current one.
    pub(super) async fn install(&self, wanted: &Wanted) -> Result<Option<Event>> {
        let Wanted { host, registration, installed } = wanted;
        let deployment = deployment::find(&self.garden, Read::Cached, registration).await?;
        let cached = InstallationSources { host, registration, deployment };
        if one_to_keep_current(installed).is_some_and(|installation| self.is_current(&cached, installation)) {
            return Ok(None);
        }
        let plan = || async { Ok((self.plan(wanted).await?, ())) };
        let Some(write) = self.garden.client().write(&|| Box::pin(plan())).await?.write else { return Ok(None) };
        Ok(Some(if write.verb == Verb::Create {
            Event::normal(Reason::Created, format!("Created ControllerInstallation {}.", write.key))
        } else {
            Event::normal(Reason::Updated, format!("Updated ControllerInstallation {}.", write.key))
        }))
    }

    /// A shadow assumes nothing, since it cannot tell which change of the host the manager's last write has answered.
    fn is_current(&self, sources: &InstallationSources<'_>, installation: &ControllerInstallation) -> bool {
        if self.garden.context().is_shadow() {
            return sources.is_current(installation, None);
        }
        let present = sources.host.stamp_for(installation);
        let mut first_seen = self.first_seen.lock();
        let assumed = first_seen.entry(installation.metadata.key()).or_insert_with(|| present.clone());
        if assumed.version != present.version {
            *assumed = present;
        }
        sources.is_current(installation, Some(assumed))
    }

    /// Everything is read live here. A cache that has not seen the last creation yet would cause a duplicate.
    async fn plan(&self, wanted: &Wanted) -> Result<Option<Change>> {
        let garden = self.garden();
        let (host, versions) = read_again(garden, &wanted.host).await?;
        let registration =
            garden.cluster().require::<ControllerRegistration>(&wanted.registration.metadata.key()).await?;
        let deployment = deployment::find(garden, Read::Live, &registration.typed).await?;
        let sources = InstallationSources { host: &host, registration: &registration.typed, deployment };
        if !sources.may_install() {
            return Ok(None);
        }
        let mut existing = wanted.installed.clone();
        if one_to_keep_current(&existing).is_none() {
            existing = facts::installations(garden, Read::Live, &host.deployer().key()).await?;
            existing.retain(|installation| sources.is_installed_by(installation));
        }
        match one_to_keep_current(&existing) {
            Some(installation) => self.plan_update(&sources, &installation.metadata.key(), &versions).await,
            // The gardenlet has to finish removing the old one first.
            None if !existing.is_empty() => Ok(None),
            None => plan_creation(garden, &sources, &versions).await,
        }
    }

    /// If the installation has gone in the meantime, that wakes the controller again.
    async fn plan_update(
        &self,
        sources: &InstallationSources<'_>,
        key: &Key,
        versions: &Versions,
    ) -> Result<Option<Change>> {
        let Some(live) = self.garden.client().view::<ControllerInstallation>(key).get().await? else { return Ok(None) };
        let installation = &live.typed;
        if installation.metadata.is_deleting()
            || !sources.is_installed_by(installation)
            || self.is_current(sources, installation)
        {
            return Ok(None);
        }
        edits::change(&live, Part::Main, &|installation| sources.update(installation, versions)).map(Some)
    }
}

async fn plan_creation(
    garden: &Garden,
    sources: &InstallationSources<'_>,
    versions: &Versions,
) -> Result<Option<Change>> {
    for name in sources.names() {
        match garden.get::<ControllerInstallation>(Read::Live, &Key::cluster_scoped(&name)).await? {
            None => return Ok(Some(Change::create(&sources.new_installation(name, versions)))),
            Some(just_created) if sources.is_installed_by(&just_created) => return Ok(None),
            Some(_) => {}
        }
    }
    let name = &sources.registration.metadata.name;
    Err(Error::unavailable(format!("cannot install {name}: other ControllerInstallations have all the names for it")))
}

/// The same host, from live objects.
async fn read_again(garden: &Garden, host: &Host) -> Result<(Host, Versions)> {
    let mut versions = Versions::default();
    let Versions { seed: seed_version, shoot: shoot_version } = &mut versions;
    let host = match host {
        Host::Seed(seed) => Host::Seed(read(garden, seed, seed_version).await?),
        Host::Shoot(shoot) => Host::Shoot(read(garden, shoot, shoot_version).await?),
        Host::Shared(shoot, seed) => {
            Host::Shared(read(garden, shoot, shoot_version).await?, read(garden, seed, seed_version).await?)
        }
        Host::SeedOnShoot(shoot, seed) => {
            Host::SeedOnShoot(read(garden, shoot, shoot_version).await?, read(garden, seed, seed_version).await?)
        }
    };
    Ok((host, versions))
}

/// Reads an object again, and notes its `resourceVersion` in `version`.
async fn read<K: View>(garden: &Garden, cached: &Arc<K>, version: &mut Option<String>) -> Result<Arc<K>> {
    let live = garden.cluster().require::<K>(&cached.meta().key()).await?;
    *version = full::from_json::<AnyObject>(&K::KIND, live.json)?.metadata.resource_version;
    Ok(Arc::new(live.typed))
}
