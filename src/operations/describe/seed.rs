//! Describes one of Gardener's Seeds, as it is now.

use jiff::Timestamp;

use super::description::Description;
use crate::{
    error::Result,
    operations::{Context, fleet::attention::reach},
    resources::{Key, gardener::Seed},
    rules::{attention, describe},
};

/// Describes the Seed of this name.
pub async fn seed(context: &Context, name: &str) -> Result<Description> {
    let seed = context.landscape.garden.require::<Seed>(&Key::cluster_scoped(name)).await?.typed;
    let reach = reach(&context.landscape, name);
    let now = Timestamp::now();
    let listed = attention::seed::judge(&seed, reach, now);
    Ok(Description::new(&seed.metadata, describe::seed::tree(&seed, reach, &listed, now), listed))
}
