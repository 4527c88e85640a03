//! What a forecast is asked, and what it answers.

use std::sync::Arc;

use jiff::Timestamp;

use crate::{
    operations::lists::{Page, Position, Query, Source},
    resources::Key,
    rules::{
        fleet::{Member, order::version_rank},
        forecast::{EditEffect, EventDetail, EventKind, ForecastEvent, ProfileEdit},
    },
};

/// Which events a caller wants to know of.
#[derive(Debug)]
pub struct ForecastQuery {
    /// Selects the Shoots and Projects.
    pub objects: Query,
    /// Selects the KKP Clusters, if any count.
    pub clusters: Option<Query>,

    /// By default a week from now.
    pub until: Option<Timestamp>,
    /// Empty for all.
    pub kinds: Vec<EventKind>,
    pub edit: Option<ProfileEdit>,
    /// Whether to leave out the events that the edit does not affect.
    pub changes_only: bool,
}

impl ForecastQuery {
    /// Asks for all that the next week brings to these objects.
    pub fn new(objects: Query) -> Self {
        Self { objects, clusters: None, until: None, kinds: Vec::new(), edit: None, changes_only: false }
    }

    /// Whether an event of this kind, with this effect of the edit, is part of the answer.
    pub fn wants(&self, kind: EventKind, effect: EditEffect) -> bool {
        let is_unaffected = effect == EditEffect::None;
        (self.kinds.is_empty() || self.kinds.contains(&kind)) && !(self.changes_only && is_unaffected)
    }
}

/// One page of what will happen, in the order of time.
#[derive(Debug)]
pub struct Forecast {
    pub page: Page<ForecastEntry>,
    pub until: Timestamp,
    pub gaps: Vec<Gap>,
    /// Why the query may have selected no Shoot.
    pub hints: Vec<String>,
    pub source: Source,
}

/// Something that could not be foreseen.
#[derive(Debug)]
pub struct Gap {
    /// Empty if it concerns no single object.
    pub key: Key,
    pub problem: String,
}

/// An event together with the object that it happens to.
#[derive(Clone, Debug)]
pub struct ForecastEntry {
    pub object: Arc<AffectedObject>,
    pub event: ForecastEvent,
    pub effect: EditEffect,
}

/// The cluster or the Project that an event happens to. All its events share it.
#[derive(Debug)]
pub struct AffectedObject {
    /// A Project's is its namespace and its name.
    pub key: Key,
    /// `None` for a Project.
    pub member: Option<Member>,
    pub simulated: bool,
}

impl AffectedObject {
    /// A Shoot or a KKP Cluster.
    pub fn cluster(member: Member) -> Arc<Self> {
        Arc::new(Self { key: member.meta().key(), simulated: member.meta().is_simulated(), member: Some(member) })
    }
}

impl ForecastEntry {
    /// Where the entry sorts. What is due already has the time of each request, so it gets a fixed rank, in order to
    /// keep its place from page to page.
    pub fn position(&self, now: Timestamp) -> Position<'_> {
        let ForecastEvent { time, detail } = &self.event;
        let seed = self.object.member.as_ref().map_or("", Member::seed);
        let position = match (detail, detail.target()) {
            (EventDetail::ClusterUpgrade(update), _) => {
                Position::new(&self.object.key, format!("{seed} {:020}", version_rank(&update.from)))
            }
            (EventDetail::Rotation(subject), _) => Position::new(&self.object.key, subject.name()),
            (_, Some(target)) => Position::new(&self.object.key, format!("{target} {}", self.effect)),
            (_, None) => Position::new(&self.object.key, <&str>::from(detail.kind())),
        };
        position.ranked(if *time > now { time.as_second() } else { 0 })
    }
}
