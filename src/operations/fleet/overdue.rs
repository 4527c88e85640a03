//! Tells the API's watches of rows that have become stuck. No object changes when that happens, so no cache does.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use super::{attention::Judge, feeds::announce, shoots};
use crate::{
    operations::{Context, kubermatic::clusters, lists::Query},
    resources::{Key, gardener::Shoot},
    rules::attention::Level,
};

const INTERVAL: Duration = Duration::from_secs(5);

/// Runs until it is dropped. It costs nothing while nobody watches.
pub async fn announce_stuck_rows(context: Arc<Context>) {
    let feeds = &context.feeds;
    let mut lists =
        [(&feeds.shoots, stuck_shoots as Finder, BTreeSet::new()), (&feeds.clusters, stuck_clusters, BTreeSet::new())];
    loop {
        tokio::time::sleep(INTERVAL).await;
        for (feed, find, known) in &mut lists {
            let stuck = if feed.receiver_count() > 0 { find(&context) } else { BTreeSet::new() };
            stuck.difference(known).for_each(|key| announce(feed, key));
            *known = stuck;
        }
    }
}

/// Finds the rows of one list that are stuck. A list that cannot be read has none, and its watches say why.
type Finder = fn(&Context) -> BTreeSet<Key>;

fn stuck_shoots(context: &Context) -> BTreeSet<Key> {
    let cache = context.landscape.garden.cache::<Shoot>();
    let all = shoots::candidates(&cache, &Query::unrestricted(), &mut Vec::new()).unwrap_or_default();
    let judge = Judge::new(&context.landscape);
    all.iter().filter(|shoot| judge.attention(shoot).level == Level::Stuck).map(|shoot| shoot.metadata.key()).collect()
}

fn stuck_clusters(context: &Context) -> BTreeSet<Key> {
    let mut stuck = BTreeSet::new();
    drop(clusters::visit(context, &Query::unrestricted(), &mut |cluster| {
        if cluster.attention.is_some_and(|attention| attention.level == Level::Stuck) {
            stuck.insert(Key::cluster_scoped(cluster.name));
        }
    }));
    stuck
}
