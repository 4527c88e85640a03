//! The demo fleet: objects in telling states, each labelled as simulated. Nothing real runs behind them.

mod agents;
mod garden;
mod kubermatic;
mod loader;
mod rollout;
mod shoots;
mod stories;

use std::sync::Arc;

use anyhow::Result;

pub use self::agents::start as start_agents;
use self::loader::Loader;
use super::cluster::Clusters;
use crate::{landscape::Connection, resources::gardener::GARDEN_NAMESPACE};

/// Loads all but the Shoots: what those stand on, and KKP's objects.
pub async fn load_garden(clusters: &Clusters) -> Result<()> {
    Loader::new(&clusters.second).put_namespace(GARDEN_NAMESPACE).await?;
    let loader = Loader::new(&clusters.garden);
    tokio::try_join!(garden::load(loader), kubermatic::load(loader)).map(drop)
}

/// Loads the Shoots and a rollout for them, and returns once controller `worker` has made their machines.
pub async fn load_shoots(garden: &Arc<Connection>) -> Result<()> {
    shoots::load(garden).await?;
    rollout::load(garden).await
}
