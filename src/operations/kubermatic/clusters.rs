//! KKP Clusters, which are read from every seed.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::{
    status::{Patched, StatusEditor, StatusKind},
    version::version,
    wrapper::Wrapper,
};
use crate::{
    error::{Error, Result},
    landscape::{Connection, writer::Mode},
    operations::{
        Context,
        lists::{self, List, PageRequest, Query, Share, Source},
    },
    resources::{Key, Unreadable, gardener::Shoot, kubermatic::Cluster},
    rules::{
        attention::{self, Attention, Reach},
        fleet::{Facets, facets},
        kubermatic::{
            status_edit::{self, StatusEdit},
            wrapper::{self, Skip},
        },
    },
};

/// Names a Cluster. `seed` may be empty unless several seeds have a Cluster of that name.
#[derive(Clone, Copy, Debug)]
pub struct ClusterName<'a> {
    pub name: &'a str,
    pub seed: &'a str,
}

/// A Cluster, or the result of a write to one, with the seed that it was found on.
#[derive(Debug)]
pub struct OnSeed<T> {
    pub seed: String,
    pub value: T,
}

/// A controller's account of one reconcile.
#[derive(Clone, Copy, Debug)]
pub struct ReconcileReport<'a> {
    pub condition_type: &'a str,
    pub succeeded: bool,
    /// By default this server's own.
    pub worker_name: Option<&'a str>,
}

/// One Cluster, from its seed's cache.
pub fn get(context: &Context, target: ClusterName) -> Result<OnSeed<Arc<Cluster>>> {
    let (name, seed) = locate(context, target)?;
    let value = seed.cache::<Cluster>().fresh()?.require(&Key::cluster_scoped(target.name))?;
    Ok(OnSeed { seed: name, value })
}

/// Lists one page of the Clusters of all seeds that the query is about.
pub fn list(context: &Context, query: &Query, page: &PageRequest) -> Result<List<OnSeed<Arc<Cluster>>>> {
    let (found, unreadable) = find(context, query)?;
    lists::require_a_seed(&sources(context, query), "KKP Clusters")?;
    let version = version(context).ok();
    let now = Timestamp::now();
    let judge =
        |(_, seed, cluster): &(Key, String, Arc<Cluster>)| attention(context, seed, cluster, version.as_deref(), now);
    let judged: Vec<Attention> = found.iter().map(judge).collect();
    let matching = found.iter().zip(&judged).filter_map(|((key, seed, cluster), attention)| {
        let facets = Facets { attention: Some(attention), ..facets::of_cluster(cluster, seed, version.as_deref()) };
        query.filter.matches(&facets).then(|| (page.position(key, seed, &facets), (seed.as_str(), cluster)))
    });

    let row = |(seed, cluster): (&str, _)| OnSeed { seed: seed.to_owned(), value: Arc::clone(cluster) };
    Ok(List { page: page.cut(matching, row), unreadable })
}

/// Shows `each` every Cluster, and returns the unreadable ones.
pub fn visit(context: &Context, query: &Query, each: &mut dyn FnMut(&Facets)) -> Result<Vec<Arc<Unreadable>>> {
    let (found, unreadable) = find(context, query)?;
    let version = version(context).ok();
    for (_, seed, cluster) in &found {
        let attention = attention(context, seed, cluster, version.as_deref(), Timestamp::now());
        each(&Facets { attention: Some(&attention), ..facets::of_cluster(cluster, seed, version.as_deref()) });
    }
    Ok(unreadable)
}

/// The attention that a Cluster on this seed needs. `kkp_version` is that of the running KKP.
pub fn attention(
    context: &Context,
    seed: &str,
    cluster: &Cluster,
    kkp_version: Option<&str>,
    now: Timestamp,
) -> Attention {
    attention::cluster::judge(cluster, reach(context, seed), kkp_version, now)
}

/// Whether this is a landscape of KKP alone: the garden does not serve Shoots, and a seed serves Clusters.
pub fn are_the_whole_fleet(context: &Context) -> bool {
    let landscape = &context.landscape;
    !landscape.garden.cache::<Shoot>().is_served()
        && landscape.seeds().values().any(|seed| seed.cache::<Cluster>().is_served())
}

/// Whether this server can see the Clusters on a seed.
pub fn reach(context: &Context, seed: &str) -> Reach {
    let stale = context.landscape.seed(seed).ok().and_then(|seed| seed.cache::<Cluster>().staleness());
    stale.map_or(Reach::Answering, |stale| Reach::Silent(stale.since))
}

/// Like [`get`], from whatever the cache last saw.
pub fn last_known(context: &Context, target: ClusterName) -> Result<OnSeed<Arc<Cluster>>> {
    let (name, seed) = locate(context, target)?;
    let value = seed.cache::<Cluster>().last_known()?.require(&Key::cluster_scoped(target.name))?;
    Ok(OnSeed { seed: name, value })
}

/// How current each seed is that the query is about.
pub fn sources(context: &Context, query: &Query) -> Vec<Source> {
    let seeds = seeds(context, &query.filter.seed).unwrap_or_default();
    let source = |(name, seed): NamedSeed| {
        let source = Source::from_cache(&name, &seed.cache::<Cluster>());
        // Its rows are missing, and the rest must not pass for the whole list.
        let is_withheld = source.served && query.visibility.share_of(&name) == &Share::Unknown;
        Source { stale: source.stale || is_withheld, ..source }
    };
    query.visibility.shown(seeds.into_iter().map(source).collect())
}

/// Clusters, each with its key and the name of its seed.
pub type Found = Vec<(Key, String, Arc<Cluster>)>;

/// The visible Clusters of the seeds that the query is about, and those that are unreadable. The rest of the filter is
/// left to the caller.
pub fn find(context: &Context, query: &Query) -> Result<(Found, Vec<Arc<Unreadable>>)> {
    let mut found = Vec::new();
    let mut unreadable = Vec::new();
    let mut uids = BTreeSet::new();
    for (name, seed) in seeds(context, &query.filter.seed)? {
        let cache = seed.cache::<Cluster>();
        let (Ok(clusters), Some(query)) = (cache.last_known(), query.on_seed(&name)) else { continue };
        // Two kubeconfigs can lead to one cluster.
        let new = query.candidates(&clusters, &mut unreadable).filter(|(_, it)| uids.insert(it.metadata.uid.clone()));
        found.extend(new.map(|(key, cluster)| (key.clone(), name.clone(), Arc::clone(cluster))));
    }
    Ok((found, unreadable))
}

/// Applies a caller's edit to a Cluster's status, and waits until reads show it.
pub async fn patch_status(
    context: &Context,
    target: ClusterName<'_>,
    edit: &StatusEdit,
    mode: Mode,
) -> Result<OnSeed<Patched<Arc<Cluster>>>> {
    edit.validate(Cluster::PHASES)?;
    let (name, seed) = locate_for_write(context, target).await?;
    let version = if edit.set_conditions.is_empty() { String::new() } else { version(context)? };
    let status = StatusEditor { client: context.client(&seed).with_mode(mode), version: &version };
    let value = context.status_batches.apply(status, &name, &Key::cluster_scoped(target.name), edit).await?;
    seed.cache::<Cluster>().catch_up(value.resource_version).await;
    Ok(OnSeed { seed: name, value })
}

/// Does the second half of the reconcile wrapper, for a controller that runs elsewhere.
pub async fn report_reconcile(
    context: &Context,
    target: ClusterName<'_>,
    report: ReconcileReport<'_>,
    mode: Mode,
) -> Result<(Option<Skip>, OnSeed<Patched<Cluster>>)> {
    if !report.condition_type.is_empty() {
        status_edit::validate_condition_type("conditionType", report.condition_type)?;
    }
    let (name, seed) = locate_for_write(context, target).await?;
    let version = version(context)?;
    let worker_name = report.worker_name.unwrap_or(&context.settings.kubermatic.worker_name);
    let status = StatusEditor { client: context.client(&seed).with_mode(mode), version: &version };
    let wrapper = Wrapper { status, worker_name, condition_type: report.condition_type };
    let value = wrapper.report(&Key::cluster_scoped(target.name), report.succeeded).await?;
    seed.cache::<Cluster>().catch_up(value.resource_version).await;
    Ok((wrapper::reason_to_skip(&value.object, worker_name), OnSeed { seed: name, value }))
}

pub(super) type NamedSeed = (String, Arc<Connection>);

/// The seed of this name, or each seed cluster once for `""`.
pub(super) fn seeds(context: &Context, only: &str) -> Result<Vec<NamedSeed>> {
    match only {
        "" => Ok(context.landscape.distinct_seeds()),
        name => Ok(vec![(name.to_owned(), context.landscape.requested_seed(name)?)]),
    }
}

/// Finds the one seed whose cache has the Cluster.
fn locate(context: &Context, target: ClusterName<'_>) -> Result<NamedSeed> {
    let key = Key::cluster_scoped(target.name);
    let mut found: Vec<(NamedSeed, Arc<Cluster>)> = Vec::new();
    let mut sources = Vec::new();
    for (name, seed) in seeds(context, target.seed)? {
        let cache = seed.cache::<Cluster>();
        sources.push(Source::from_cache(&name, &cache));
        if let Ok(clusters) = cache.last_known()
            && let Some(cluster) = clusters.get(&key)?
            && !found.iter().any(|(_, other)| other.metadata.uid == cluster.metadata.uid)
        {
            found.push(((name, seed), cluster));
        }
    }
    lists::require_a_seed(&sources, "KKP Clusters")?;
    match (found.as_slice(), sources.iter().find(|source| source.stale)) {
        ([(seed, _)], _) => Ok(seed.clone()),
        ([], None) => Err(Error::not_found(format!("Cluster {key} does not exist on any connected seed"))),
        ([], Some(Source { name, .. })) => Err(Error::unavailable(format!(
            "cannot find Cluster {key}: it may be on seed {name}, which does not answer"
        ))),
        (several, _) => {
            let names: Vec<&str> = several.iter().map(|((name, _), _)| name.as_str()).collect();
            Err(Error::invalid("seed", format!("Cluster {key} exists on seeds {}; name one", names.join(" and "))))
        }
    }
}

/// Also finds a Cluster that was created a moment ago and is in no cache yet.
async fn locate_for_write(context: &Context, target: ClusterName<'_>) -> Result<NamedSeed> {
    let cached = locate(context, target);
    if let Err(Error::NotFound(_)) = cached {
        for (name, seed) in seeds(context, target.seed)? {
            if seed.cache::<Cluster>().is_served()
                && seed.get::<Cluster>(&Key::cluster_scoped(target.name)).await?.is_some()
            {
                return Ok((name, seed));
            }
        }
    }
    cached
}
