//! Seeds, KubermaticConfigurations and ResourceQuotas.

use std::sync::Arc;

use super::status::{Patched, StatusKind, StatusWriter};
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

pub fn get<K: StatusKind>(context: &Context, key: &Key) -> Result<Arc<K>> {
    context.landscape.garden.cache::<K>().fresh()?.require(key)
}

pub fn list<K: StatusKind>(
    context: &Context,
    query: &Query,
    page: &PageRequest,
) -> Result<(List<Arc<K>>, Vec<Source>)> {
    let cache = context.landscape.garden.cache::<K>();
    let sources = query.visibility.shown(vec![Source::of("garden", &cache)]);
    let (objects, mut unreadable) = (cache.last_known()?, Vec::new());
    let matching = query.candidates(&objects, &mut unreadable).filter(|(_, it)| query.filter.labels.matches(it.meta()));
    let rows = matching.map(|(key, object)| (Position::new(key, ""), object));
    Ok((List { page: page.cut(rows, Arc::clone), unreadable }, sources))
}

pub async fn patch_status<K: StatusKind>(
    context: &Context,
    key: &Key,
    edit: &StatusEdit,
    mode: Mode,
) -> Result<Patched<K>> {
    edit.validate(K::PHASES)?;
    let garden = &context.landscape.garden;
    let cache = garden.cache::<K>();
    let status = StatusWriter { writer: context.landscape.writer, cluster: garden, version: "", mode };
    let patched = status.apply(key, edit).await?;
    cache.catch_up(patched.resource_version).await;
    Ok(patched)
}
