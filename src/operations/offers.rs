//! What each profile offers, as it is or after an edit.

use std::{collections::BTreeMap, sync::Arc};

use futures::future::BoxFuture;
use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    landscape::Connection,
    resources::{
        Key,
        gardener::{
            Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile, Offer},
        },
    },
    rules::{
        forecast::{Period, ProfileEdit},
        maintenance::{Catalog, inheritance},
    },
};

/// Parsing a version or a term costs as much as checking this many.
const COST_OF_PARSING: usize = 20;
/// A profile may have failed because it is too large, which is found only by parsing it.
const COST_OF_A_FAILURE: usize = 5_000_000;

/// The offers of the profiles that Shoots name. Each is worked out once, since many Shoots share it.
pub struct Offers {
    profiles: Profiles,
    known: BTreeMap<Key, Result<Catalog>>,
}

/// The cached profiles, and those that stand in for them after an edit.
struct Profiles {
    garden: Arc<Connection>,
    period: Period,
    edited: BTreeMap<String, Offer>,
}

impl Offers {
    /// The offers as they are.
    pub fn live(garden: &Arc<Connection>, period: &Period) -> Self {
        let profiles = Profiles { garden: Arc::clone(garden), period: period.clone(), edited: BTreeMap::new() };
        Self { profiles, known: BTreeMap::new() }
    }

    /// The offers at one moment.
    pub fn at(garden: &Arc<Connection>, now: Timestamp) -> Self {
        Self::live(garden, &(now..=now))
    }

    /// Starts the caches of the profiles. Each future ends once its cache has loaded, or has failed to.
    pub fn start_caches(garden: &Arc<Connection>) -> [BoxFuture<'static, ()>; 2] {
        [garden.cache::<CloudProfile>().tried(), garden.cache::<NamespacedCloudProfile>().tried()]
    }

    /// Like [`Self::offer_for`], for work that keeps no account.
    pub fn of(&mut self, shoot: &Shoot) -> Result<&Catalog> {
        self.offer_for(shoot, &mut |_| Ok(()))
    }

    /// The offers as they would be after `edit`.
    pub fn edited(garden: &Arc<Connection>, period: &Period, edit: &ProfileEdit) -> Result<Self> {
        let live = garden.cache::<CloudProfile>().fresh()?.list("")?;
        let mut offers = Self::live(garden, period);
        offers.profiles.edited = edit.apply(&live, period)?;
        Ok(offers)
    }

    /// What the Shoot's profile offers.
    ///
    /// `spend` is told what it has cost to read a project's own profile.
    pub fn offer_for(&mut self, shoot: &Shoot, spend: &mut dyn FnMut(usize) -> Result<()>) -> Result<&Catalog> {
        let key = shoot.profile().ok_or_else(|| Error::invalid("spec.cloudProfile.name", "must name a profile"))?;
        // A project can have any number of its own profiles, so only the last of them is kept.
        if !key.namespace.is_empty() && !self.known.contains_key(&key) {
            self.known.retain(|known, _| known.namespace.is_empty());
            let catalog = self.known.entry(key.clone()).or_insert_with_key(|key| self.profiles.offer(key));
            spend(
                catalog.as_ref().map_or(COST_OF_A_FAILURE, |catalog| catalog.size().saturating_mul(COST_OF_PARSING)),
            )?;
        }
        self.known.entry(key).or_insert_with_key(|key| self.profiles.offer(key)).as_ref().map_err(Error::clone)
    }
}

impl Profiles {
    fn offer(&self, key: &Key) -> Result<Catalog> {
        let offer = if !key.namespace.is_empty() {
            self.namespaced(key)?.into_offer()
        } else if let Some(edited) = self.edited.get(&key.name) {
            Ok(edited.clone())
        } else {
            self.cached(&key.name).and_then(|profile| Arc::unwrap_or_clone(profile).into_offer())
        };
        offer.and_then(Catalog::new).map_err(|error| error.in_object(&format!("the profile {}", key.name)))
    }

    /// A NamespacedCloudProfile, with what it inherits brought up to date.
    fn namespaced(&self, key: &Key) -> Result<NamespacedCloudProfile> {
        let cached = self.garden.cache::<NamespacedCloudProfile>().fresh()?.require(key)?;
        let parent = &cached.spec.parent.name;
        let mut child = NamespacedCloudProfile::clone(&cached);
        if let Some(edited) = self.edited.get(parent) {
            inheritance::inherit(&mut child, edited)?;
        } else if inheritance::has_inherited(&child) {
            inheritance::follow_postponements_during(&mut child, &self.cached(parent)?.spec, &self.period);
        }
        Ok(child)
    }

    fn cached(&self, name: &str) -> Result<Arc<CloudProfile>> {
        self.garden.cache::<CloudProfile>().fresh()?.require(&Key::cluster_scoped(name))
    }
}
