//! Derives a Cluster's health, conditions and phase from its control plane.

use std::sync::Arc;

use super::wrapper::{Ran, StatusWriter, Wrapper};
use crate::{
    error::{Refusal, Result},
    landscape::{Connection, writer::Mode},
    operations::Context,
    resources::{
        Key, Object,
        kubermatic::{Cluster, Configuration},
        workloads::{Deployment, KkpControllers, StatefulSet},
    },
    rules::kubermatic::{
        control_plane::{ControlPlane, derive_status},
        status_edit::StatusEdit,
        wrapper::{self, Skip},
    },
};

/// Ours alone. Setting one of KKP's would pass our work off as its controller's.
const CONDITION_TYPE: &str = "EspalierControllerReconciledSuccessfully";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Derived {
    Gone,
    Skipped(Skip),
    Current,
    Written,
}

pub async fn reconcile(context: &Context, seed: &Arc<Connection>, key: &Key) -> Result<Derived> {
    let Some(cluster) = seed.cache::<Cluster>().fresh()?.get(key)? else { return Ok(Derived::Gone) };
    let worker_name = context.settings.worker_name.as_str();
    if let Some(skip) = wrapper::reason_to_skip(&cluster, worker_name) {
        return Ok(Derived::Skipped(skip));
    }
    if worker_name.is_empty() && !context.is_shadow() {
        refuse_beside_kkp(context, seed)?;
    }
    let version = super::version(context)?;
    let derive = |cluster: &Cluster| Ok(derive_status(cluster, &control_plane(seed, cluster)?, &version));
    let is_idle = |edit: StatusEdit| edit.changes_nothing(&cluster.status, &version);
    if derive(&cluster).is_ok_and(is_idle) && is_idle(wrapper::report(CONDITION_TYPE, true)) {
        return Ok(Derived::Current);
    }

    let status = StatusWriter { writer: context.landscape.writer, cluster: seed, version: &version, mode: Mode::Send };
    let wrapper = Wrapper { status, worker_name, condition_type: CONDITION_TYPE };
    match wrapper.run(&cluster, wrapper.edit(key, derive), Result::is_ok).await {
        Ok(Ran { output, report }) => output
            .and_then(|patched| report.map(|()| if patched.changed { Derived::Written } else { Derived::Current })),
        Err(skip) => Ok(Derived::Skipped(skip)),
    }
}

fn control_plane(seed: &Arc<Connection>, cluster: &Cluster) -> Result<ControlPlane> {
    let Some(namespace) = cluster.owned_namespace() else { return Ok(ControlPlane::default()) };
    let deployments = seed.cache::<Deployment>().fresh()?.list(namespace)?;
    let stateful_sets = seed.cache::<StatefulSet>().fresh()?.list(namespace)?;
    Ok(ControlPlane { deployments, stateful_sets })
}

/// Clusters without a worker name are KKP's own, even while its controllers are down.
fn refuse_beside_kkp(context: &Context, seed: &Arc<Connection>) -> Result<()> {
    let configurations = context.landscape.garden.cache::<Configuration>().fresh_or_unserved()?.list("")?;
    let is_installed =
        configurations.iter().any(|it| !it.metadata.is_simulated() && !it.status.kubermatic_version.is_empty())
            || seed.cache::<KkpControllers>().fresh()?.entries("").next().is_some();
    if is_installed {
        return Err(Refusal::OwnedByKubermatic.because(format!(
            "KKP runs in {seed} and owns the Clusters without a worker-name label; start Espalier with --worker-name \
             and give that label to the Clusters it should own"
        )));
    }
    Ok(())
}
