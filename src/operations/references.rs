//! Finds out whether the garden has Gardener's admission, and so how far its bindings are trusted.

use super::Context;
use crate::{
    error::{Error, Result},
    resources::{View, gardener::Shoot},
    rules::references::Trust,
};

/// Whether Shoots are served by Gardener's own API server. Only that has `shoots/binding`.
///
/// The first answer is kept. An API server that is briefly not registered lists no Shoots at all, which is no answer.
pub async fn is_gardener_api_server(context: &Context) -> Result<bool> {
    let discover = || async {
        let resources = context.landscape.garden.resource_names(&Shoot::KIND.api_version).await?;
        let lists = |name: &str| resources.iter().any(|listed| listed == name);
        if !lists(&Shoot::KIND.plural) {
            return Err(Error::unavailable("cannot tell whether the garden is Gardener's: it does not serve shoots"));
        }
        Ok(lists("shoots/binding"))
    };
    context.is_gardener_api_server.get_or_try_init(discover).await.copied()
}

/// How far the garden's bindings are trusted.
pub async fn trust(context: &Context) -> Result<Trust> {
    let shared_namespaces = context.settings.policy.shared_namespaces.clone();
    Ok(Trust { is_admitted: is_gardener_api_server(context).await?, shared_namespaces })
}
