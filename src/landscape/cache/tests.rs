//! A cache as its readers see it, with the test in the place of the watch.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use parking_lot::Mutex;
use serde_json::json;
use tokio::time::Instant;

use super::{AnyEntry, Cache, CacheState, UntypedCache, Update, ViewType};
use crate::{
    error::Error,
    resources::{Key, Kind, Raw, View, gardener::Shoot},
};

fn cache_of(kind: Kind) -> Arc<Cache<Shoot>> {
    Cache::new(Arc::new(UntypedCache::new("the garden".into(), kind, ViewType::new::<Shoot>())))
}

fn key(name: &str) -> Key {
    Key::new("garden-a", name)
}

/// A seed's name that is a number makes the Shoot unreadable.
fn shoot(cache: &UntypedCache, name: &str, seed: impl serde::Serialize) -> AnyEntry {
    let object = json!({"metadata": key(name), "spec": {"seedName": seed}});
    cache.decode(Raw::parse(&object.to_string()))
}

fn list(cache: &UntypedCache, shoots: &[(&str, &str)]) {
    let listed = shoots.iter().map(|(name, seed)| (key(name), shoot(cache, name, seed)));
    cache.replace(listed.collect(), CacheState::Fresh);
}

#[test]
fn unknown_is_never_passed_off_as_empty() {
    let cache = cache_of(Shoot::KIND);
    let answers = || [cache.fresh().is_ok(), cache.fresh_or_unserved().is_ok(), cache.last_known().is_ok()];
    assert_eq!(answers(), [false, false, false]);
    cache.mark_broken(Error::unavailable("down"));
    assert_eq!(answers(), [false, false, false]);
    list(&cache, &[("a", "x")]);
    assert_eq!(answers(), [true, true, true]);
    cache.mark_broken(Error::unavailable("down"));
    assert_eq!(answers(), [false, false, true]);
    assert!(cache.staleness().unwrap().since.is_some());
    cache.replace(BTreeMap::new(), CacheState::NotServed);
    assert_eq!(answers(), [false, true, false]);
}

#[test]
fn an_unreadable_object_fails_every_answer_that_might_include_it() {
    let cache = cache_of(Kind::namespaced("example.com/v1", "Sprout", "sprouts"));
    list(&cache, &[("a", "x")]);
    cache.apply(key("b"), Some(shoot(&cache, "b", 7)), 1);
    let shoots = cache.fresh().unwrap();
    assert!(shoots.get(&key("a")).unwrap().is_some());
    assert!(shoots.get(&key("b")).unwrap_err().to_string().contains("cannot read Sprout garden-a/b"));
    assert!(shoots.list("garden-a").is_err());
    assert!(shoots.select_referring(&Key::cluster_scoped("x"), |_| true).is_err());
    assert!(shoots.list("garden-b").unwrap().is_empty());
    assert_eq!(shoots.keys(|_| true), [key("a")]);
    assert_eq!([shoots.readable().count(), shoots.unreadable().len()], [1, 1]);
}

#[test]
fn a_subscriber_hears_what_changed_during_an_outage_and_nothing_else() {
    let cache = cache_of(Shoot::KIND);
    let heard = Arc::new(Mutex::new(Vec::new()));
    let [updates, recoveries] = [Arc::clone(&heard), Arc::clone(&heard)];
    let subscription = cache.subscribe(
        move |update: &Update<Shoot>| updates.lock().push(format!("{} {}", update.key.name, update.sides().count())),
        Box::new(move || recoveries.lock().push("recovered".to_owned())),
    );
    list(&cache, &[("changed", "x"), ("gone", "x"), ("same", "x")]);
    cache.apply(key("same"), Some(shoot(&cache, "same", "x")), 1);
    cache.mark_broken(Error::unavailable("down"));
    list(&cache, &[("changed", "y"), ("new", "x"), ("same", "x")]);
    drop(subscription);
    cache.apply(key("same"), None, 2);
    assert_eq!(*heard.lock(), ["gone 1", "changed 2", "new 1", "recovered"]);
}

#[tokio::test(start_paused = true)]
async fn a_writer_waits_for_its_write_but_not_for_long() {
    let cache = cache_of(Shoot::KIND);
    list(&cache, &[]);
    let started = Instant::now();
    let watch = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        cache.apply(key("a"), Some(shoot(&cache, "a", "x")), 5);
    };
    tokio::join!(cache.catch_up(Some(5)), watch);
    assert_eq!(started.elapsed(), Duration::from_millis(300));
    cache.catch_up(Some(6)).await;
    assert_eq!(started.elapsed(), Duration::from_millis(1300));
}
