//! The Shoots and the KKP Clusters that a query selects, as one list.

use std::sync::Arc;

use super::shoots;
use crate::{
    error::{Error, Result},
    operations::{
        Context,
        kubermatic::clusters,
        lists::{Query, Source},
    },
    resources::{Unreadable, gardener::Shoot},
    rules::fleet::{Member, filter::is_wanted},
};

/// What a caller asks of the fleet. Their rights to Shoots and to KKP Clusters differ, so each has a query.
#[derive(Clone, Debug)]
pub struct FleetQuery {
    pub shoots: Query,
    /// `None` if the caller may see no Cluster, or has named a namespace.
    pub clusters: Option<Query>,
}

/// The clusters that were selected, and what may be missing from them.
#[derive(Debug, Default)]
pub struct Members {
    /// The Shoots by namespace and name, and then the Clusters by seed and name.
    pub all: Vec<Member>,
    /// The garden, and each seed that hosts KKP Clusters.
    pub sources: Vec<Source>,
    pub unreadable: Vec<Arc<Unreadable>>,
}

impl FleetQuery {
    /// The query for Clusters, unless it names a seed that this server is not connected to.
    pub fn connected_clusters(&self, context: &Context) -> Option<&Query> {
        let is_connected = |seed: &str| seed.is_empty() || context.landscape.seed(seed).is_ok();
        self.clusters.as_ref().filter(|query| is_connected(&query.filter.seed))
    }
}

/// Selects by namespace, name, seed and labels. A kind that the landscape does not serve has no objects.
pub fn select(context: &Context, query: &FleetQuery) -> Result<Members> {
    let mut members = Members::default();
    let cache = context.landscape.garden.cache::<Shoot>();
    members.sources = query.shoots.visibility.shown(vec![Source::from_cache("garden", &cache)]);
    if cache.is_served() {
        let shoots = shoots::candidates(&cache, &query.shoots, &mut members.unreadable)?;
        members.all.extend(shoots.into_iter().map(Member::Shoot));
    }
    if let Some(query) = query.connected_clusters(context) {
        members.sources.extend(clusters::sources(context, query).into_iter().filter(|source| source.served));
        let (found, unreadable) = clusters::find(context, query)?;
        members.all.extend(found.into_iter().map(|(_, seed, cluster)| Member::Cluster { seed, cluster }));
        members.unreadable.extend(unreadable);
    }
    let filter = &query.shoots.filter;
    members.all.retain(|member| is_wanted(&filter.seed, member.seed()) && filter.labels.matches(member.meta()));
    Ok(members)
}

impl Members {
    /// Fails if a cluster may be missing or out of date. `action` completes "cannot ...".
    pub fn require_complete(&self, action: &str) -> Result<()> {
        if let Some(Source { name, .. }) = self.sources.iter().find(|source| source.stale) {
            return Err(Error::unavailable(format!(
                "cannot {action}: {name} does not answer, so clusters may be missing; try again, or name a \
                 namespace or another seed"
            )));
        }
        self.unreadable.first().map_or(Ok(()), |object| Err(Unreadable::clone(object).into()))
    }
}
