//! Controller `cluster-status`. Its keys are KKP Clusters.

use super::{
    Scope,
    runner::{Controller, Outcome},
    triggers::{Triggers, Wake},
};
use crate::{
    error::Result,
    landscape::Update,
    operations::{
        events::Subject,
        kubermatic::cluster_status::{self, Derived},
    },
    resources::{
        Key,
        kubermatic::{Cluster, Configuration},
        workloads::{Deployment, KkpControllers, StatefulSet},
    },
    rules::kubermatic::wrapper::Skip,
};

pub struct ClusterStatus;

impl Controller for ClusterStatus {
    const NAME: &'static str = "cluster-status";

    fn watch(scope: &Scope, triggers: &mut Triggers) {
        triggers.on(&scope.seed, |update: &Update<Cluster>| Some(Wake::One(update.key.clone())));
        triggers.on_control_plane::<Deployment, Cluster>(&scope.seed, scope.seed.cache());
        triggers.on_control_plane::<StatefulSet, Cluster>(&scope.seed, scope.seed.cache());
        triggers.on(&scope.seed, |_: &Update<KkpControllers>| Some(Wake::All));
        triggers.on(scope.garden(), |_: &Update<Configuration>| Some(Wake::All));
    }

    fn keys(scope: &Scope) -> Result<Vec<Key>> {
        Ok(scope.seed.cache::<Cluster>().last_known()?.keys(|_| true))
    }

    fn subject(scope: &Scope, key: &Key) -> Option<Subject> {
        Subject::cached::<Cluster>(&scope.seed, key)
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
}
