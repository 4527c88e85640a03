//! Seeds, KubermaticConfigurations and ResourceQuotas.

use std::sync::Arc;

use super::status::{Patched, StatusEditor, StatusKind};
use crate::{
    error::Result,
    landscape::writer::Mode,
    operations::{
        Context,
        lists::{List, PageRequest, Position, Query, Source},
    },
    resources::Key,
    rules::kubermatic::status_edit::StatusEdit,
};

/// One object, from the cache.
pub fn get<K: StatusKind>(context: &Context, key: &Key) -> Result<Arc<K>> {
    context.landscape.garden.cache::<K>().fresh()?.require(key)
}

/// Lists one page of objects, and says how current their cache is.
pub fn list<K: StatusKind>(
    context: &Context,
    query: &Query,
    page: &PageRequest,
) -> Result<(List<Arc<K>>, Vec<Source>)> {
    let cache = context.landscape.garden.cache::<K>();
    let sources = query.visibility.shown(vec![Source::from_cache("garden", &cache)]);
    let objects = cache.last_known()?;
    let mut unreadable = Vec::new();
    let matching = query.candidates(&objects, &mut unreadable).filter(|(_, it)| query.filter.labels.matches(it.meta()));
    let rows = matching.map(|(key, object)| (Position::new(key, ""), object));
    Ok((List { page: page.cut(rows, Arc::clone), unreadable }, sources))
}

/// Applies a caller's edit to a status, and waits until reads show it.
pub async fn patch_status<K: StatusKind>(
    context: &Context,
    key: &Key,
    edit: &StatusEdit,
    mode: Mode,
) -> Result<Patched<K>> {
    edit.validate(K::PHASES)?;
    let garden = &context.landscape.garden;
    let cache = garden.cache::<K>();
    let status = StatusEditor { client: context.client(garden).with_mode(mode), version: "" };
    let patched = status.apply(key, edit).await?;
    cache.catch_up(patched.resource_version).await;
    Ok(patched)
}
