//! Has an API server store objects again, so that they are encrypted as its configuration now says.

use futures::{StreamExt, TryStreamExt, stream};

use crate::{
    error::{Error, Result},
    landscape::{Client, writer::Change},
    resources::{Key, Kind},
};

const CONCURRENCY: usize = 16;

/// Rewrites every object of a resource, such as `configmaps`. One that the cluster does not serve has none.
pub async fn all(client: Client<'_>, resource: &str) -> Result<()> {
    let Some(kind) = client.cluster().find_resource(resource).await? else { return Ok(()) };
    let keys = stream::iter(client.cluster().keys_of(&kind).await?);
    keys.map(Ok).try_for_each_concurrent(CONCURRENCY, |key| one(client, &kind, key)).await
}

async fn one(client: Client<'_>, kind: &Kind, key: Key) -> Result<()> {
    let plan = async || Ok((Some(Change::rewrite(kind.clone(), &key)), ()));
    match client.unlogged().write(&|| Box::pin(plan())).await {
        Ok(_) | Err(Error::NotFound(_)) => Ok(()),
        Err(error) => Err(error),
    }
}
