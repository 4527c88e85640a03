//! Derives a Cluster's health, conditions and phase from its control plane.

use std::sync::Arc;

use super::{
    status::StatusEditor,
    version::{configurations, version},
    wrapper::Wrapper,
};
use crate::{
    error::Result,
    landscape::Connection,
    operations::Context,
    resources::{
        Key, View,
        kubermatic::Cluster,
        workloads::{Deployment, KkpControllers, StatefulSet},
    },
    rules::kubermatic::{
        control_plane::{ControlPlane, derive_status},
        installation,
        status_edit::StatusEdit,
        wrapper::{self, Skip},
    },
};

/// This condition is ours alone. Setting one of KKP's would pass our work off as its controller's.
const CONDITION_TYPE: &str = "EspalierControllerReconciledSuccessfully";

/// What one reconcile has done about a Cluster's status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derived {
    Gone,
    Skipped(Skip),
    Current,
    Written,
}

/// Brings the status of one Cluster up to date. It sends no request if the cached status is current.
pub async fn reconcile(context: &Context, seed: &Arc<Connection>, key: &Key) -> Result<Derived> {
    let Some(cluster) = seed.cache::<Cluster>().fresh()?.get(key)? else { return Ok(Derived::Gone) };
    let worker_name = context.settings.kubermatic.worker_name.as_str();
    if let Some(skip) = wrapper::reason_to_skip(&cluster, worker_name) {
        return Ok(Derived::Skipped(skip));
    }
    if worker_name.is_empty() && !context.is_shadow() {
        check_kkp_is_absent(context, seed)?;
    }
    let version = version(context)?;
    let derive = |cluster: &Cluster| Ok(derive_status(cluster, &control_plane(seed, cluster)?, &version));
    let is_idle = |edit: StatusEdit| edit.changes_nothing(&cluster.status, &version);
    // Nobody else writes our condition, so in a shadow's report it would always stand, and hide the real differences.
    let condition_type = if context.is_shadow() { "" } else { CONDITION_TYPE };
    if derive(&cluster).is_ok_and(is_idle) && is_idle(wrapper::report(condition_type, true)) {
        return Ok(Derived::Current);
    }

    let status = StatusEditor { client: context.client(seed), version: &version };
    let wrapper = Wrapper { status, worker_name, condition_type };
    let patched = wrapper.edit(key, &derive).await;
    // A failure is reported too, and is then the error that counts.
    let reported = wrapper.report_unless_gone(key, patched.is_ok()).await;
    let changed = patched?.changed;
    reported?;
    Ok(if changed { Derived::Written } else { Derived::Current })
}

fn control_plane(seed: &Arc<Connection>, cluster: &Cluster) -> Result<ControlPlane> {
    let Some(namespace) = cluster.owned_namespace() else { return Ok(ControlPlane::default()) };
    let deployments = seed.cache::<Deployment>().fresh()?.list(namespace)?;
    let stateful_sets = seed.cache::<StatefulSet>().fresh()?.list(namespace)?;
    Ok(ControlPlane { deployments, stateful_sets })
}

fn check_kkp_is_absent(context: &Context, seed: &Arc<Connection>) -> Result<()> {
    let configurations = configurations(context)?;
    let check = |has_controllers| installation::check_absent(&seed.to_string(), &configurations, has_controllers);
    // The configurations can settle it, even if the seed's controllers cannot be read.
    check(false)?;
    check(seed.cache::<KkpControllers>().fresh()?.entries("").next().is_some())
}
