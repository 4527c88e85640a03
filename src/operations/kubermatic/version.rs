//! Finds out which version of KKP is running, and which versions of Kubernetes it offers.

use std::sync::Arc;

use crate::{
    error::{Refusal, Result},
    operations::Context,
    resources::kubermatic::{Configuration, VersionSettings},
    rules::kubermatic::installation,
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

/// The versions and the updates of the one KubermaticConfiguration. Without one, KKP's built-in ones apply.
pub fn version_settings(context: &Context) -> Result<VersionSettings> {
    let configurations = configurations(context)?;
    let mut all = configurations.iter().map(|it| it.spec.as_ref().map(|spec| &spec.versions));
    let unusable = |problem: &str| Refusal::UnreadableObject.because(format!("cannot tell KKP's versions: {problem}"));
    match all.next() {
        None => Ok(VersionSettings::default()),
        Some(first) if all.any(|other| other != first) => {
            Err(unusable("the KubermaticConfigurations disagree about them"))
        }
        Some(first) => {
            first.cloned().ok_or_else(|| unusable("the KubermaticConfiguration has no readable spec.versions"))
        }
    }
}
