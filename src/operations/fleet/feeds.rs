//! Tells the API's watches which rows may have changed.

use std::sync::Arc;

use tokio::sync::broadcast;

use super::attention::infrastructures;
use crate::{
    landscape::{Cache, Connection},
    resources::{
        Key, View,
        extensions::Worker,
        gardener::{Seed, Shoot},
        kubermatic::{Cluster, Configuration},
        machines::{Machine, MachineDeployment, MachineSet},
        workloads::McmDeployment,
    },
};

/// A watch that falls further behind compares all its rows instead.
const BACKLOG: usize = 4096;

/// Announces the rows that may have changed.
pub type Feed = broadcast::Sender<Changed>;

/// One announcement of a [`Feed`].
#[derive(Clone, Debug)]
pub enum Changed {
    Row(Arc<Key>),
    AllRows,
}

/// One feed for each list that can be watched.
#[derive(Clone, Debug)]
pub struct Feeds {
    pub shoots: Feed,
    pub worker_states: Feed,
    pub clusters: Feed,
    pub seeds: Feed,
}

impl Feeds {
    /// Feeds that follow the garden's caches, which this starts.
    pub fn new(garden: &Arc<Connection>) -> Self {
        let [shoots, worker_states, clusters, seeds] = std::array::from_fn(|_| Feed::new(BACKLOG));
        for feed in [&shoots, &worker_states] {
            follow::<Shoot>(garden, feed);
        }
        follow::<Seed>(garden, &seeds);
        // A Seed's own trouble shows in the rows of its Shoots.
        let hosted = garden.cache::<Shoot>();
        let rows = shoots.clone();
        garden.cache::<Seed>().on_update(move |update| {
            let Ok(hosted) = hosted.last_known() else { return };
            hosted.referrers(&update.key).for_each(|shoot| announce(&rows, shoot));
        });
        // KKP's version decides what each Cluster waits for.
        let all_clusters = clusters.clone();
        garden.cache::<Configuration>().on_update(move |_| drop(all_clusters.send(Changed::AllRows)));
        Self { shoots, worker_states, clusters, seeds }
    }

    /// Also follows a seed's caches, which this starts.
    pub fn add_seed(&self, seed: &Arc<Connection>, shoots: &Arc<Cache<Shoot>>) {
        follow::<Cluster>(seed, &self.clusters);
        for feed in [&self.shoots, &self.worker_states] {
            follow_owner(&seed.cache::<MachineDeployment>(), shoots, feed);
            follow_owner(&seed.cache::<Machine>(), shoots, feed);
            follow_owner(&seed.cache::<Worker>(), shoots, feed);
        }
        follow_owner(&seed.cache::<MachineSet>(), shoots, &self.worker_states);
        follow_owner(&seed.cache::<McmDeployment>(), shoots, &self.shoots);
        follow_owner(&infrastructures(seed), shoots, &self.shoots);
    }
}

fn follow<K: View>(cluster: &Arc<Connection>, feed: &Feed) {
    let feed = feed.clone();
    cluster.cache::<K>().on_update(move |update| announce(&feed, &update.key));
}

/// A change in a control plane changes the row of its Shoot.
fn follow_owner<K: View>(on_seed: &Cache<K>, shoots: &Arc<Cache<Shoot>>, feed: &Feed) {
    let shoots = Arc::clone(shoots);
    let feed = feed.clone();
    on_seed.on_update(move |update| {
        let Ok(shoots) = shoots.last_known() else { return };
        shoots.owners_of(&update.key.namespace).for_each(|shoot| announce(&feed, shoot));
    });
}

/// Tells the watches of a list that this row may have changed.
pub fn announce(feed: &Feed, key: &Key) {
    // This fails only if nobody watches.
    drop(feed.send(Changed::Row(Arc::new(key.clone()))));
}
