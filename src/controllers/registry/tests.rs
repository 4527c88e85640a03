//! Holds each entry against the controller that it builds.

use std::{collections::BTreeSet, sync::Arc};

use serde_json::json;

use super::{ENTRIES, Entry, Place, features::FEATURES};
use crate::{
    controllers::scope::Scope,
    landscape::{Access, Connection, Landscape, RequestLimits, writer::WritePolicy},
    operations::{Context, Settings, garden::Garden},
    tasks::Tasks,
};

/// Its tasks have stopped, so no watch runs and nothing is ever sent.
async fn idle_connection(name: &str) -> Arc<Connection> {
    let tasks = Tasks::default();
    tasks.shut_down();
    let kubeconfig = json!({
        "current-context": "idle",
        "contexts": [{"name": "idle", "context": {"cluster": "idle"}}],
        "clusters": [{"name": "idle", "cluster": {"server": "http://127.0.0.1:0"}}],
    });
    Connection::open(name.to_owned(), Access::Given(&kubeconfig), RequestLimits::default(), tasks).await.unwrap()
}

/// The caches that building the entry's queues starts, as `cluster: group/plural`.
async fn started_caches(entry: &Entry) -> BTreeSet<String> {
    let garden = idle_connection("garden").await;
    let seed = idle_connection("seed").await;
    let mut context =
        Context::new(Landscape::new(idle_connection("API").await, WritePolicy::ReadOnly), Settings::default(), None);
    // The API's own caches have gone to the other connection.
    context.landscape = Landscape::new(Arc::clone(&garden), WritePolicy::ReadOnly);
    let context = Arc::new(context);
    for queue in entry.queues {
        entry.declared_caches(&garden, Some(&seed)).enforce_now(|| match queue.place {
            Place::Garden(build) => build(&Arc::new(Garden::new(Arc::clone(&context)))),
            Place::Fleet(build) => build(&context),
            Place::EachSeed(build) | Place::EachSeedUnelected(build) | Place::EachSeedCluster(build) => {
                build(&Scope::new(&context, "eu", &seed))
            }
        });
    }
    let mut started = BTreeSet::new();
    for cluster in [garden, seed] {
        for kind in cluster.watched_kinds() {
            started.insert(format!("{cluster}: {}/{}", kind.group_and_version().0, kind.plural));
        }
    }
    started
}

fn named_caches(entry: &Entry) -> BTreeSet<String> {
    let mut named = BTreeSet::new();
    for (cluster, rights) in [("garden", entry.feature.garden), ("seed", entry.feature.seed)] {
        for right in rights.iter().filter(|right| right.is_cache()) {
            named.extend(right.resources.iter().map(|plural| format!("{cluster}: {}/{plural}", right.group)));
        }
    }
    named
}

#[tokio::test]
async fn each_entry_names_exactly_the_caches_of_its_triggers() {
    let mut differences = Vec::new();
    for entry in ENTRIES {
        let started = started_caches(entry).await;
        let named = named_caches(entry);
        differences.extend(started.difference(&named).map(|cache| format!("{} does not name {cache}", entry.name())));
        differences.extend(named.difference(&started).map(|cache| format!("{} never watches {cache}", entry.name())));
    }
    assert!(differences.is_empty(), "{differences:#?}");
}

#[test]
fn names_are_unique_and_the_chart_can_follow_every_inclusion() {
    let mut names = BTreeSet::new();
    for feature in FEATURES.iter().copied().chain(ENTRIES.iter().map(|entry| &entry.feature)) {
        assert!(!feature.name.is_empty() && !feature.help.is_empty());
        assert!(names.insert(feature.name), "{}", feature.name);
        for included in feature.includes {
            assert!(included.includes.is_empty() && names.contains(included.name), "{}", included.name);
        }
    }
}
