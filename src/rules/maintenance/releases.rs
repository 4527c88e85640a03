//! Which of a CloudProfile's versions an update goes to.

use jiff::Timestamp;

use super::{catalog::Listing, changes::Cause};
use crate::{
    resources::gardener::cloud_profile::{Classification, Image, Release},
    rules::versions::{self, Version},
};

/// The version to go to and why, `None` to stay, or why a version that must be left cannot be.
pub type Update<'a> = Result<Option<(&'a str, Cause)>, String>;

/// How far an automatic update may go. A forced one may go one step further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// As `Patch`, but no minor version can be skipped.
    Kubernetes,
    Patch,
    Minor,
    Major,
}

impl Strategy {
    /// The strategy that the CloudProfile gives this image.
    pub fn for_image(image: &Image) -> Self {
        match image.update_strategy.as_str() {
            "patch" => Self::Patch,
            "minor" => Self::Minor,
            _ => Self::Major,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// A preview, not yet available, or of a classification that we do not know. Never a target.
    Withheld,
    Supported,
    Deprecated,
    Expired,
}

#[derive(Debug)]
struct Candidate<'a> {
    text: &'a str,
    version: &'a Version,
    stage: Stage,
}

/// The versions on offer, at one time.
#[derive(Debug)]
pub struct Releases<'a>(Vec<Candidate<'a>>);

impl<'a> Releases<'a> {
    /// Reads the versions as of `now`. It fails on one that cannot be read, since that might be the right target.
    pub fn new(releases: impl IntoIterator<Item = Listing<'a>>, now: Timestamp) -> Result<Self, String> {
        let releases = releases.into_iter();
        let mut candidates = Vec::with_capacity(releases.size_hint().0);
        for (release, parsed) in releases {
            let text = release.version.as_str();
            let Some(version) = &parsed.version else {
                return Err(format!("the CloudProfile lists {text:.40?}, which is no version"));
            };
            candidates.push(Candidate { text, version, stage: stage(release, now) });
        }
        Ok(Self(candidates))
    }

    /// Decides where `current` goes. A version that has expired or is not offered is left even without `auto_update`.
    pub fn update(&self, current: &str, strategy: Strategy, auto_update: bool) -> Update<'a> {
        let version = versions::parse(current).ok_or_else(|| format!("{current:.40?} is no version"))?;
        let cause = match self.0.iter().find(|candidate| *candidate.version == version) {
            None => Cause::NotOffered,
            Some(candidate) if candidate.stage == Stage::Expired => Cause::Expired,
            Some(_) if auto_update => Cause::AutoUpdate,
            Some(_) => return Ok(None),
        };
        let forced = || self.forced(&version, strategy).filter(|_| cause != Cause::AutoUpdate);
        match (self.automatic(&version, strategy).or_else(forced), cause) {
            (Some(target), _) => Ok(Some((target.text, cause))),
            (None, Cause::AutoUpdate) => Ok(None),
            (None, Cause::Expired) => {
                Err(format!("{current} has expired, and the CloudProfile offers no version to go to"))
            }
            (None, Cause::NotOffered) => {
                Err(format!("the CloudProfile offers neither {current} nor a version to go to"))
            }
        }
    }

    /// A newer patch comes first, even where the strategy would allow more.
    fn automatic(&self, current: &Version, strategy: Strategy) -> Option<&Candidate<'a>> {
        let newest = |is_in_reach: &dyn Fn(&Version) -> bool| {
            let at = |stage| self.highest(|it| it.stage == stage && it.version > current && is_in_reach(it.version));
            at(Stage::Supported).or_else(|| at(Stage::Deprecated))
        };
        newest(&|it| (it.major, it.minor) == (current.major, current.minor)).or_else(|| match strategy {
            Strategy::Kubernetes | Strategy::Patch => None,
            Strategy::Minor => newest(&|it| it.major == current.major),
            Strategy::Major => newest(&|_| true),
        })
    }

    /// The highest version of the next line. An expired one serves as a step to the line after it.
    fn forced(&self, current: &Version, strategy: Strategy) -> Option<&Candidate<'a>> {
        let line = |version: &Version| if strategy == Strategy::Minor { version.major } else { version.minor };
        let is_in_reach = |it: &Candidate| match strategy {
            _ if it.stage == Stage::Withheld || line(it.version) <= line(current) => false,
            Strategy::Kubernetes => it.version.major == current.major && it.version.minor - 1 == current.minor,
            Strategy::Patch => it.version.major == current.major,
            Strategy::Minor => true,
            Strategy::Major => false,
        };
        let next = self.0.iter().filter(|it| is_in_reach(it)).map(|it| line(it.version)).min()?;
        let is_next = |it: &Candidate| is_in_reach(it) && line(it.version) == next;
        self.highest(|it| is_next(it) && it.stage != Stage::Expired).or_else(|| self.highest(is_next))
    }

    fn highest(&self, qualifies: impl Fn(&Candidate) -> bool) -> Option<&Candidate<'a>> {
        self.0.iter().filter(|candidate| qualifies(candidate)).max_by_key(|candidate| candidate.version)
    }
}

fn stage(release: &Release, now: Timestamp) -> Stage {
    match release.stage_at(now) {
        Some(Classification::Supported) => Stage::Supported,
        Some(Classification::Deprecated) => Stage::Deprecated,
        Some(Classification::Expired) => Stage::Expired,
        Some(Classification::Unavailable | Classification::Preview) | None => Stage::Withheld,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::gardener::cloud_profile::{KubernetesOffer, Offer},
        rules::maintenance::Catalog,
    };

    #[test]
    fn lifecycle_stages_take_over_one_by_one() {
        let stage = |name, year| json!({"classification": name, "startTime": format!("{year}-01-01T00:00:00Z")});
        let releases: Vec<Release> = serde_json::from_value(json!([
            {"version": "1.32.1", "lifecycle": [{"classification": "supported"}, stage("expired", 2030)]},
            {"version": "1.32.2", "lifecycle": [stage("preview", 2027), stage("supported", 2028)]},
        ]))
        .unwrap();
        for (year, auto_update, cause) in [
            (2026, true, None),
            (2027, true, None),
            (2028, true, Some(Cause::AutoUpdate)),
            (2028, false, None),
            (2030, true, Some(Cause::Expired)),
        ] {
            let offer = Offer { kubernetes: KubernetesOffer { versions: releases.clone() }, ..Offer::default() };
            let catalog = Catalog::new(offer).unwrap();
            let releases =
                Releases::new(catalog.kubernetes(), format!("{year}-06-01T00:00:00Z").parse().unwrap()).unwrap();
            assert_eq!(
                releases.update("1.32.1", Strategy::Kubernetes, auto_update),
                Ok(cause.map(|cause| ("1.32.2", cause))),
                "{year}"
            );
        }
    }
}
