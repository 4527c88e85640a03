//! The rows of the inventory, and which of them a caller asks for.

use std::borrow::Cow;

use jiff::Timestamp;

use super::standing::Standing;
use crate::{
    error::{Error, Result},
    resources::gardener::shoot::{Pool, Purpose},
    rules::fleet::{Member, filter::is_wanted, wanted_versions::WantedVersions},
};

/// One pool of a Shoot, or all nodes of a KKP Cluster.
#[derive(Clone, Copy, Debug)]
pub struct PoolOf<'a> {
    pub member: &'a Member,
    /// `None` for a KKP Cluster.
    pub pool: Option<&'a Pool>,
}

/// What the profile says of the two versions that a pool runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct PoolStanding {
    pub kubernetes: Standing,
    /// `None` for a KKP Cluster.
    pub image: Option<Standing>,
}

/// What a pool must be like to be listed. Empty fields match everything.
#[derive(Clone, Debug, Default)]
pub struct PoolFilter {
    pub version: Option<WantedVersions>,
    pub image: String,
    pub image_version: Option<WantedVersions>,
    pub machine_type: String,
    pub purpose: Option<Purpose>,
    /// Only pools that run a version which must be left.
    pub expired: bool,
}

impl<'a> PoolOf<'a> {
    /// The rows of one cluster. A Shoot without pools has none.
    pub fn all(member: &'a Member) -> impl Iterator<Item = Self> {
        let whole_cluster = matches!(member, Member::Cluster { .. }).then_some(None);
        member.pools().iter().map(Some).chain(whole_cluster).map(move |pool| Self { member, pool })
    }

    /// The pool's name, or `""`.
    pub fn name(self) -> &'a str {
        self.pool.map_or("", |pool| &pool.name)
    }

    /// The version of Kubernetes on its nodes. For a KKP Cluster, it is that of the oldest.
    pub fn version(self) -> Cow<'a, str> {
        let own = match self.member {
            Member::Shoot(_) => self.pool.and_then(|pool| pool.kubernetes.version.as_deref()).map(Cow::from),
            Member::Cluster { cluster, .. } => Some(cluster.running_versions().oldest_node_version.into()),
        };
        own.filter(|version| !version.is_empty()).unwrap_or(self.member.version().into())
    }

    /// What its Shoot is for.
    pub fn purpose(self) -> Purpose {
        if let Member::Shoot(shoot) = self.member { shoot.spec.purpose } else { Purpose::Unstated }
    }
}

impl PoolStanding {
    fn both(self) -> impl Iterator<Item = Standing> {
        [self.kubernetes].into_iter().chain(self.image)
    }

    /// Whether one of the versions must be left, or may have to because what is on offer is not known.
    pub fn may_be_over(self) -> bool {
        self.both().any(|it| it.is_over() || it == Standing::Unknown)
    }

    /// When the first of the versions expires.
    pub fn expiry(self) -> Option<Timestamp> {
        self.both().filter_map(Standing::expiry).min()
    }
}

impl PoolFilter {
    /// Reads a request's `purpose`, which may be empty.
    pub fn parse_purpose(text: &str) -> Result<Option<Purpose>> {
        let unknown =
            |_| Error::invalid("purpose", "must be evaluation, testing, development, production or infrastructure");
        Ok(Some(text.parse().map_err(unknown)?).filter(|purpose| *purpose != Purpose::Unstated))
    }

    /// Whether the pool passes every part of the filter but `expired`, which takes its profile.
    pub fn matches(&self, row: PoolOf<'_>) -> bool {
        let machine = row.pool.map(|pool| &pool.machine);
        let has_image_version = |wanted: &WantedVersions| machine.is_some_and(|it| wanted.include(&it.image.version));
        is_wanted(&self.image, machine.map_or("", |it| &it.image.name))
            && is_wanted(&self.machine_type, machine.map_or("", |it| &it.r#type))
            && self.purpose.is_none_or(|purpose| purpose == row.purpose())
            && self.image_version.as_ref().is_none_or(has_image_version)
            && self.version.as_ref().is_none_or(|wanted| wanted.include(&row.version()))
    }
}
