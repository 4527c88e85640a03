//! A change to CloudProfiles that is only tried out, and what it does to a forecast.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::events::{ForecastEvent, Period};
use crate::{
    error::{Error, Result},
    resources::gardener::cloud_profile::{CloudProfile, Offer, Release},
    rules::fleet::filter::is_wanted,
};

/// A change to CloudProfiles that is not applied.
#[derive(Debug, Default)]
pub struct ProfileEdit {
    /// Replaces the live profile of its name.
    pub profile: Option<CloudProfile>,
    pub expirations: Vec<Expiration>,
}

/// Lets one version expire.
#[derive(Debug)]
pub struct Expiration {
    /// Empty for all.
    pub profile: String,
    /// Empty for Kubernetes.
    pub image: String,
    pub version: String,
    pub time: Timestamp,
}

impl ProfileEdit {
    /// The offers of the profiles that the edit reaches, by name. Errors name a field of the request.
    ///
    /// An edit that would touch nothing is a mistake, and must not pass for a harmless one.
    pub fn apply(&self, live: &[Arc<CloudProfile>], period: &Period) -> Result<BTreeMap<String, Offer>> {
        let mut offers = BTreeMap::new();
        if let Some(profile) = &self.profile {
            let unknown = || Error::invalid("cloudProfile.metadata.name", "must name a CloudProfile that exists");
            let before = live.iter().find(|it| it.metadata.name == profile.metadata.name).ok_or_else(unknown)?;
            let offer = profile.clone().into_offer().map_err(|error| error.within("cloudProfile"))?;
            if offer == before.spec && self.expirations.is_empty() {
                let problem =
                    "has the same versions, dates and machines as the live one; check its spelling and indentation";
                return Err(Error::invalid("cloudProfile", problem));
            }
            offers.insert(profile.metadata.name.clone(), offer);
        }
        for (index, expiration) in self.expirations.iter().enumerate() {
            if expiration.time > *period.end() {
                return Err(Error::invalid("until", format!("must be after the expiry at {}", expiration.time)));
            }
            if !expiration.apply(live, &mut offers) {
                let product = if expiration.image.is_empty() { "Kubernetes" } else { &expiration.image };
                let problem = format!("no CloudProfile lists {product:.60} {:.40?}", expiration.version);
                return Err(Error::invalid(format!("expirations[{index}]"), problem));
            }
        }
        Ok(offers)
    }
}

impl Expiration {
    /// Sets the date in `offers`, and says whether any profile lists the version.
    fn apply(&self, live: &[Arc<CloudProfile>], offers: &mut BTreeMap<String, Offer>) -> bool {
        let mut is_listed = false;
        for profile in live.iter().filter(|profile| is_wanted(&self.profile, &profile.metadata.name)) {
            let offer = offers.entry(profile.metadata.name.clone()).or_insert_with(|| profile.spec.clone());
            if let Some(release) = self.release_in(offer) {
                release.expire_at(self.time);
                is_listed = true;
            }
        }
        is_listed
    }

    fn release_in<'a>(&self, offer: &'a mut Offer) -> Option<&'a mut Release> {
        let releases = match self.image.as_str() {
            "" => &mut offer.kubernetes.versions,
            name => &mut offer.machine_images.iter_mut().find(|image| image.name == name)?.versions,
        };
        let wanted = self.version.trim_start_matches('v');
        releases.iter_mut().find(|release| release.version.trim_start_matches('v') == wanted)
    }
}

/// What an edit does to one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum EditEffect {
    None,
    Added,
    Removed,
}

/// Each event of the forecasts without and with an edit, once, with the edit's effect on it.
pub fn compare(before: &[ForecastEvent], after: &[ForecastEvent]) -> Vec<(ForecastEvent, EditEffect)> {
    let effect = |event| if before.contains(event) { EditEffect::None } else { EditEffect::Added };
    let remaining = after.iter().map(|event| (event.clone(), effect(event)));
    let removed = before.iter().filter(|event| !after.contains(event));
    remaining.chain(removed.map(|event| (event.clone(), EditEffect::Removed))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{rules::forecast::EventDetail, testing::view};

    fn second(count: i64) -> Timestamp {
        Timestamp::from_second(count).unwrap()
    }

    #[test]
    fn an_expiration_must_reach_a_listed_version_within_the_period() {
        let spec = json!({"kubernetes": {"versions": [{"version": "1.34.1"}]}});
        let live = [Arc::new(view(json!({"metadata": {"name": "aws"}, "spec": spec})))];
        for (profile, image, version, time, is_accepted) in [
            ("", "", "1.34.1", 5, true),
            ("aws", "", "1.34.1", 10, true),
            ("aws", "", "1.34.1", 11, false),
            ("gcp", "", "1.34.1", 5, false),
            ("", "os", "1.34.1", 5, false),
            ("", "", "1.34", 5, false),
        ] {
            let time = second(time);
            let expiration = Expiration { profile: profile.into(), image: image.into(), version: version.into(), time };
            let edit = ProfileEdit { profile: None, expirations: vec![expiration] };
            let offers = edit.apply(&live, &(second(0)..=second(10))).ok();
            let date = offers.and_then(|offers| offers["aws"].kubernetes.versions[0].expiration_date);
            assert_eq!(date, is_accepted.then_some(time), "{edit:?}");
        }
    }

    #[test]
    fn an_event_that_moves_is_added_and_removed() {
        let detail = EventDetail::ProjectDeletion { unused_since: second(0) };
        let at = |time| ForecastEvent { time: second(time), detail: detail.clone() };
        assert_eq!(
            compare(&[at(1), at(2)], &[at(1), at(3)]),
            [(at(1), EditEffect::None), (at(3), EditEffect::Added), (at(2), EditEffect::Removed)]
        );
    }

    #[test]
    fn a_version_may_be_named_with_a_v() {
        let offer = serde_json::json!({"spec": {"kubernetes": {"versions": [{"version": "1.34.3"}]}}});
        let time = Timestamp::UNIX_EPOCH;
        let expiration = Expiration { profile: String::new(), image: String::new(), version: "v1.34.3".into(), time };
        let edit = ProfileEdit { profile: None, expirations: vec![expiration] };
        let offers = edit.apply(&[Arc::new(crate::testing::view(offer))], &(time..=time)).unwrap();
        assert_eq!(offers[""].kubernetes.versions[0].expiration_date, Some(time));
    }
}
