//! What each profile offers, as it is or after an edit.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::{
    error::{Error, Result},
    operations::garden::Garden,
    resources::{
        Key,
        gardener::{
            Shoot,
            cloud_profile::{CloudProfile, NamespacedCloudProfile, Offer, Release},
        },
    },
    rules::{fleet::filter::is_wanted, forecast::Period, maintenance::inheritance},
};

/// A change of CloudProfiles that is not applied.
#[derive(Debug, Default)]
pub struct Edit {
    pub profile: Option<CloudProfile>,
    pub expirations: Vec<Expiration>,
}

#[derive(Debug)]
pub struct Expiration {
    /// Empty for all.
    pub profile: String,
    /// Empty for Kubernetes.
    pub image: String,
    pub version: String,
    pub time: Timestamp,
}

/// Works each offer out once.
pub struct Offers<'a> {
    garden: &'a Garden,
    period: &'a Period,
    edited: BTreeMap<String, Offer>,
    known: BTreeMap<Key, Result<Offer>>,
}

impl<'a> Offers<'a> {
    pub fn new(garden: &'a Garden, period: &'a Period) -> Self {
        Self { garden, period, edited: BTreeMap::new(), known: BTreeMap::new() }
    }

    /// An edit that would touch nothing is a mistake, and must not pass for a harmless one.
    pub fn after(mut self, edit: &Edit) -> Result<Self> {
        let live = self.garden.cluster().cache::<CloudProfile>().fresh()?.list("")?;
        if let Some(profile) = &edit.profile {
            let unknown = || Error::invalid("cloudProfile.metadata.name", "must name a CloudProfile that exists");
            let before = live.iter().find(|it| it.metadata.name == profile.metadata.name).ok_or_else(unknown)?;
            let offer = profile.clone().into_offer().map_err(|error| error.within("cloudProfile"))?;
            if offer == before.spec && edit.expirations.is_empty() {
                let problem =
                    "has the same versions, dates and machines as the live one; check its spelling and indentation";
                return Err(Error::invalid("cloudProfile", problem));
            }
            self.edited.insert(profile.metadata.name.clone(), offer);
        }
        for (index, expiration) in edit.expirations.iter().enumerate() {
            if expiration.time > *self.period.end() {
                return Err(Error::invalid("until", format!("must be after the expiry at {}", expiration.time)));
            }
            let mut is_found = false;
            for profile in live.iter().filter(|it| is_wanted(&expiration.profile, &it.metadata.name)) {
                let offer = self.edited.entry(profile.metadata.name.clone()).or_insert_with(|| profile.spec.clone());
                if let Some(release) = expiration.release_in(offer) {
                    release.expire_at(expiration.time);
                    is_found = true;
                }
            }
            if !is_found {
                return Err(Error::invalid(
                    format!("expirations[{index}]"),
                    format!(
                        "no CloudProfile lists {:.60} {:.40?}",
                        if expiration.image.is_empty() { "Kubernetes" } else { &expiration.image },
                        expiration.version
                    ),
                ));
            }
        }
        Ok(self)
    }

    pub fn of(&mut self, shoot: &Shoot) -> Result<&Offer> {
        let key = shoot.profile().ok_or_else(|| Error::invalid("spec.cloudProfile.name", "must name a profile"))?;
        let new = (!self.known.contains_key(&key)).then(|| self.work_out(&key));
        let offer = self.known.entry(key).or_insert_with(|| new.unwrap_or_else(|| Ok(Offer::default())));
        offer.as_ref().map_err(Error::clone)
    }

    fn work_out(&self, key: &Key) -> Result<Offer> {
        let garden = self.garden.cluster();
        let profile = |name: &str| garden.cache::<CloudProfile>().fresh()?.require(&Key::cluster_scoped(name));
        let offer = if key.namespace.is_empty() {
            self.edited.get(&key.name).cloned().map_or_else(|| (*profile(&key.name)?).clone().into_offer(), Ok)
        } else {
            let mut child = (*garden.cache::<NamespacedCloudProfile>().fresh()?.require(key)?).clone();
            let parent = child.spec.parent.name.clone();
            match self.edited.get(&parent) {
                Some(edited) => inheritance::inherit(&mut child, edited),
                None if child.status.observed_generation.is_some() => {
                    inheritance::follow_postponements_during(&mut child, &profile(&parent)?.spec, self.period);
                }
                None => {}
            }
            child.into_offer()
        };
        offer.map_err(|error| error.in_object(&format!("the profile {}", key.name)))
    }
}

impl Expiration {
    fn release_in<'a>(&self, offer: &'a mut Offer) -> Option<&'a mut Release> {
        let releases = match self.image.as_str() {
            "" => &mut offer.kubernetes.versions,
            name => &mut offer.machine_images.iter_mut().find(|image| image.name == name)?.versions,
        };
        releases.iter_mut().find(|release| release.version == self.version)
    }
}
