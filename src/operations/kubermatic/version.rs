//! Finds out which version of KKP is running.

use std::sync::Arc;

use crate::{
    error::Result, operations::Context, resources::kubermatic::Configuration, rules::kubermatic::installation,
};

/// The version of the running KKP. KKP takes a condition with any other stamp for missing.
pub fn version(context: &Context) -> Result<String> {
    match &context.settings.kubermatic.version {
        Some(version) => Ok(version.clone()),
        None => installation::version(&configurations(context)?),
    }
}

/// The garden's KubermaticConfigurations. A garden that does not serve the kind has none.
pub fn configurations(context: &Context) -> Result<Vec<Arc<Configuration>>> {
    context.landscape.garden.cache::<Configuration>().fresh_or_unserved()?.list("")
}
