//! Catches a controller that uses a cache which its entry in the registry does not name.
//!
//! Any use of a cache starts a watch that never ends, and the chart grants the rights only for those that are named.
//! Like every `debug_assert`, the check is made in the builds that tests run, and costs a release nothing.

use std::sync::Arc;

use crate::resources::{Kind, Watch};

tokio::task_local! {
    static DECLARED: Arc<DeclaredCaches>;
}

/// The caches that one controller may use.
#[derive(Debug, Default)]
pub struct DeclaredCaches {
    pub controller: &'static str,
    pub caches: Vec<DeclaredCache>,
}

/// Allows the caches of some resources of one API group, through any view.
#[derive(Debug)]
pub struct DeclaredCache {
    /// The cluster's name, as messages give it. `None` stands for any.
    pub cluster: Option<String>,
    pub group: &'static str,
    pub resources: &'static [&'static str],
    /// With a namespace, the watch must be confined to that.
    pub namespace: Option<&'static str>,
}

impl DeclaredCaches {
    /// Runs `work`, which may use these caches and no others.
    pub async fn enforce<T>(self: Arc<Self>, work: impl Future<Output = T>) -> T {
        DECLARED.scope(self, work).await
    }

    /// Like [`Self::enforce`], for work that does not wait.
    pub fn enforce_now<T>(self: Arc<Self>, work: impl FnOnce() -> T) -> T {
        DECLARED.sync_scope(self, work)
    }

    fn covers(&self, cluster: &str, kind: &Kind, watch: Watch) -> bool {
        self.caches.iter().any(|declared| {
            declared.cluster.as_ref().is_none_or(|name| name == cluster)
                && declared.group == kind.group_and_version().0
                && declared.resources.contains(&&*kind.plural)
                && declared.namespace.is_none_or(|namespace| watch == Watch::InNamespace(namespace))
        })
    }
}

/// Panics in a debug build if the current controller has not declared this cache. Outside a controller it passes.
pub(super) fn check(cluster: &str, kind: &Kind, watch: Watch) {
    debug_assert!(
        DECLARED.try_with(|declared| declared.covers(cluster, kind, watch)).unwrap_or(true),
        "controller {} uses a cache of {} in {cluster}; name it in its entry in controllers/registry",
        DECLARED.with(|declared| declared.controller),
        kind.plural,
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEASE: Kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");

    fn declared() -> Arc<DeclaredCaches> {
        let cluster = "the garden".to_owned();
        let caches = vec![DeclaredCache {
            cluster: Some(cluster),
            group: "coordination.k8s.io",
            resources: &["leases"],
            namespace: Some("a"),
        }];
        Arc::new(DeclaredCaches { controller: "example", caches })
    }

    #[test]
    fn a_declaration_holds_for_one_cluster_kind_and_namespace() {
        let declared = declared();
        assert!(declared.covers("the garden", &LEASE, Watch::InNamespace("a")));
        assert!(!declared.covers("the garden", &LEASE, Watch::All));
        assert!(!declared.covers("seed eu", &LEASE, Watch::InNamespace("a")));
        assert!(!declared.covers("the garden", &Kind::namespaced("v1", "Pod", "pods"), Watch::InNamespace("a")));
    }

    #[tokio::test]
    #[cfg(debug_assertions)]
    #[should_panic = "controller example uses a cache of leases in seed eu"]
    async fn work_that_uses_another_cache_is_caught() {
        check("seed eu", &LEASE, Watch::All);
        declared().enforce(async { check("seed eu", &LEASE, Watch::All) }).await;
    }
}
