//! Controller `cluster-status`. Its keys are KKP Clusters.

use std::sync::Arc;

use futures::FutureExt;

use super::{Controller, Scope, Triggers, Wake};
use crate::{
    error::Result,
    operations::{
        Outcome,
        kubermatic::cluster_status::{self, Derived},
    },
    resources::{
        Key,
        kubermatic::{Cluster, Configuration},
        workloads::{Deployment, KkpControllers, StatefulSet},
    },
    rules::kubermatic::wrapper::Skip,
};

/// Derives the status of each Cluster from the workloads in its namespace.
pub fn controller(scope: &Arc<Scope>) -> Controller {
    let triggers = Triggers::within(&scope.seed)
        .on_change::<Cluster>()
        .on_owned_namespace::<Deployment, Cluster>(scope.seed.cache())
        .on_owned_namespace::<StatefulSet, Cluster>(scope.seed.cache())
        .on_any::<KkpControllers>(Wake::All)
        .and_within(scope.garden())
        .on_any::<Configuration>(Wake::All);
    Controller::new(&scope.seed, |_: &Cluster| true, triggers, scope, |scope, key| reconcile(scope, key).boxed())
}

async fn reconcile(scope: &Scope, key: &Key) -> Result<Outcome> {
    Ok(Outcome::quiet(match cluster_status::reconcile(&scope.context, &scope.seed, key).await? {
        Derived::Gone => "the Cluster is gone",
        Derived::Skipped(Skip::Paused) => "the Cluster is paused",
        Derived::Skipped(Skip::OtherWorker) => "the Cluster has another worker name",
        Derived::Current => "the status is current",
        Derived::Written => "the status was written",
    }))
}
