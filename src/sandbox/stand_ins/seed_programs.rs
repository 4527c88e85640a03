//! Plays the programs that run once on each seed, as far as controller `seed` looks at them.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result};
use jiff::Timestamp;
use k8s_openapi::{
    api::{apps::v1::Deployment, coordination::v1::Lease, core::v1::Namespace},
    apimachinery::pkg::apis::meta::v1::MicroTime,
};

use super::deployments::{self, ProgramStates};
use crate::{
    error,
    landscape::{Connection, Filter, writer::Part},
    resources::{
        SIMULATED_LABEL, crds,
        full::{AnyObject, Resource, Typed},
        gardener::GARDEN_NAMESPACE,
    },
    rules::{care::heartbeat, seed::marks},
    sandbox::install,
    tasks::Tasks,
};

const EXTENSION_NAMESPACE: &str = "extension-provider-local";
const RENEW_HEARTBEAT_AFTER: Duration = Duration::from_mins(1);

/// Makes a seed look as if etcd-druid, gardener-resource-manager and an extension ran on it.
pub async fn start(seed: &Arc<Connection>, tasks: &Tasks) -> Result<()> {
    install::crds(seed, crds::FOR_EXTENSIONS).await?;
    install::manifests(seed, include_str!("seed_programs.yaml")).await?;
    let client = install::client(seed).within(GARDEN_NAMESPACE);
    let mut programs: Vec<Deployment> = client.list(Filter::None).await?;
    programs.retain(|it| ["etcd-druid", "gardener-resource-manager"].contains(&it.name()));
    deployments::report(client, &programs, &ProgramStates::new()).await?;

    renew_heartbeat(seed).await?;
    let seed = Arc::clone(seed);
    tasks.spawn(format!("the simulated extension's heartbeat in {seed}"), async move {
        loop {
            tokio::time::sleep(RENEW_HEARTBEAT_AFTER).await;
            if let Err(error) = renew_heartbeat(&seed).await {
                tracing::info!(error = error.to_string(), "a stand-in tries again");
            }
        }
    });
    Ok(())
}

async fn renew_heartbeat(seed: &Connection) -> error::Result<()> {
    let renew = |lease: &mut Lease| {
        lease.set_label(SIMULATED_LABEL, "true");
        lease.spec.get_or_insert_default().renew_time = Some(MicroTime(Timestamp::now()));
        Ok(())
    };
    let client = install::client(seed).within(EXTENSION_NAMESPACE).unlogged();
    client.object(heartbeat::LEASE).create_or_edit(&renew).await.map(drop)
}

/// Waits for controller `seed`, so that even the first Shoot gets a complete control plane.
pub async fn wait_until_prepared(seed: &Connection) -> Result<()> {
    let garden_namespace = install::client(seed).object_of::<AnyObject>(&Namespace::KIND, GARDEN_NAMESPACE);
    install::wait_for(&|| Box::pin(async { Ok(marks::is_prepared(garden_namespace.get().await?.as_ref())) }))
        .await
        .with_context(|| format!("controller seed has not prepared {seed}"))
}

/// For a sandbox without controllers. A controller `shoot` of the user's own would otherwise wait for controller `seed`.
pub async fn forget_preparation(seed: &Connection) -> Result<()> {
    let forget = |namespace: &mut Namespace| {
        namespace.remove_label(marks::PREPARED_LABEL);
        Ok(())
    };
    install::client(seed).object(GARDEN_NAMESPACE).edit(Part::Main, &forget).await?;
    Ok(())
}
