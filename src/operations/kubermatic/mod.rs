//! Reads and patches the status of KKP's objects.
//!
//! Clusters live on the seeds. The other kinds live on KKP's master, which is the garden cluster.

pub mod cluster_status;
pub mod clusters;
pub mod master;
mod status;
pub mod wrapper;

use std::collections::BTreeSet;

pub use status::StatusKind;

use super::Context;
use crate::{
    error::{Refusal, Result},
    resources::kubermatic::Configuration,
};

/// The version of the running KKP. KKP takes a condition with any other stamp for missing.
pub fn version(context: &Context) -> Result<String> {
    if let Some(version) = &context.settings.kubermatic_version {
        return Ok(version.clone());
    }
    let configurations = context.landscape.garden.cache::<Configuration>().fresh_or_unserved()?.list("")?;
    let mut versions: BTreeSet<&str> = configurations.iter().map(|it| it.status.kubermatic_version.as_str()).collect();
    versions.remove("");
    let problem = match versions.first() {
        Some(version) if versions.len() == 1 => return Ok((*version).to_owned()),
        Some(_) => "the KubermaticConfigurations disagree about it",
        None => "no KubermaticConfiguration has status.kubermaticVersion",
    };
    Err(Refusal::UnknownKubermaticVersion
        .because(format!("cannot stamp a condition with KKP's version: {problem}; set --kubermatic-version")))
}
