//! Where a version stands in the life that its profile gives it.

use jiff::Timestamp;

use crate::{
    resources::{
        gardener::{
            Shoot,
            cloud_profile::{Classification, Offer, Release},
            shoot::PoolImage,
        },
        kubermatic::VersionSettings,
    },
    rules::{kubermatic::updates, maintenance::schedule},
};

/// The stage of a version, and its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Standing {
    Listed {
        stage: Classification,
        expires: Option<Timestamp>,
    },
    NotOffered,
    /// The profile cannot be read, or names a stage that we do not know.
    #[default]
    Unknown,
}

impl Standing {
    /// The standing of a version of Kubernetes in a Shoot's profile.
    pub fn of_kubernetes(offer: &Offer, version: &str, now: Timestamp) -> Self {
        Self::among(&offer.kubernetes.versions, version, now)
    }

    /// The standing of a pool's image in a Shoot's profile.
    pub fn of_image(offer: &Offer, image: &PoolImage, now: Timestamp) -> Self {
        let offered = offer.machine_images.iter().find(|offered| offered.name.eq_ignore_ascii_case(&image.name));
        Self::among(offered.map_or(&[], |offered| &offered.versions), &image.version, now)
    }

    /// The standing of a version of Kubernetes in KKP, which has no stages and no dates.
    pub fn in_kubermatic(settings: &VersionSettings, version: &str) -> Self {
        match updates::is_offered(settings, version) {
            Some(true) => Self::Listed { stage: Classification::Supported, expires: None },
            Some(false) => Self::NotOffered,
            None => Self::Unknown,
        }
    }

    fn among(releases: &[Release], version: &str, now: Timestamp) -> Self {
        let Some(release) = releases.iter().find(|release| release.version == version) else { return Self::NotOffered };
        release.stage_at(now).map_or(Self::Unknown, |stage| Self::Listed { stage, expires: release.expiry() })
    }

    /// The word that the API has for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Listed { stage, .. } => stage.as_str(),
            Self::NotOffered => "not-offered",
            Self::Unknown => "unknown",
        }
    }

    /// Whether the version has expired or is not offered, so that it must be left.
    pub fn is_over(self) -> bool {
        matches!(self, Self::NotOffered | Self::Listed { stage: Classification::Expired, .. })
    }

    /// When the version expires, or has expired.
    pub fn expiry(self) -> Option<Timestamp> {
        if let Self::Listed { expires, .. } = self { expires } else { None }
    }
}

/// When maintenance will first force the Shoot off one of its versions, unless it is updated before.
pub fn forced_upgrade(shoot: &Shoot, offer: &Offer, now: Timestamp) -> Option<Timestamp> {
    let pools = shoot.spec.provider.workers.iter();
    let blocks = [&shoot.spec.kubernetes].into_iter().chain(pools.clone().map(|pool| &pool.kubernetes));
    let kubernetes = blocks.filter_map(|it| Some(Standing::of_kubernetes(offer, it.version.as_deref()?, now)));
    let images = pools.map(|pool| Standing::of_image(offer, &pool.machine.image, now));
    let end = kubernetes.chain(images).filter_map(|it| if it.is_over() { Some(now) } else { it.expiry() }).min()?;
    if end <= now && schedule::is_due(shoot, now) { Some(now) } else { schedule::next_opening(shoot, end) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::view;

    #[test]
    fn an_upgrade_is_forced_in_the_first_window_after_the_first_expiry() {
        let offer: Offer = serde_json::from_value(json!({
            "kubernetes": {"versions": [
                {"version": "1.34.1"},
                {"version": "1.33.1", "expirationDate": "2030-03-01T12:00:00Z"},
            ]},
            "machineImages": [{"name": "linux", "versions": [
                {"version": "2.0"},
                {"version": "1.0", "lifecycle": [
                    {"classification": "supported"},
                    {"classification": "expired", "startTime": "2030-02-01T12:00:00Z"},
                ]},
            ]}],
        }))
        .unwrap();
        for (kubelet, image, expected) in [
            ("1.34.1", "2.0", None),
            ("1.33.1", "2.0", Some("2030-03-02T02:00:00Z")),
            ("1.33.1", "1.0", Some("2030-02-02T02:00:00Z")),
            ("1.34.1", "0.9", Some("2030-01-02T02:00:00Z")),
        ] {
            let pool =
                json!({"kubernetes": {"version": kubelet}, "machine": {"image": {"name": "linux", "version": image}}});
            let shoot = view(json!({"spec": {
                "kubernetes": {"version": "1.34.1"},
                "provider": {"workers": [pool]},
                "maintenance": {"timeWindow": {"begin": "020000+0000", "end": "030000+0000"}},
            }}));
            let forced = forced_upgrade(&shoot, &offer, "2030-01-01T12:00:00Z".parse().unwrap());
            assert_eq!(forced.map(|time| time.to_string()).as_deref(), expected, "{kubelet} {image}");
        }
    }
}
