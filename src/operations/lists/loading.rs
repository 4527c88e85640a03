//! Waits for the caches that start with the first question that needs them.

use std::time::Duration;

use futures::future::{BoxFuture, join_all};

const CACHE_DEADLINE: Duration = Duration::from_secs(10);

/// Waits until each cache has tried to load, but not for long. One that has not loaded by then is read as unknown.
pub async fn wait_for_caches(tried: impl IntoIterator<Item = BoxFuture<'static, ()>>) {
    drop(tokio::time::timeout(CACHE_DEADLINE, join_all(tried)).await);
}
