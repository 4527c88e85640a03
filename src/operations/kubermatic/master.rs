//! Seeds, KubermaticConfigurations and ResourceQuotas.

use std::sync::Arc;

use super::status::{Patched, StatusKind, StatusWriter};
use crate::{
    error::Result,
    landscape::writer::Mode,
    operations::{
        Context,
        lists::{List, PageRequest, Source, Visibility},
    },
    resources::{Key, selector::Selector},
    rules::kubermatic::status_edit::StatusEdit,
};

pub fn get<K: StatusKind>(context: &Context, key: &Key) -> Result<Arc<K>> {
    context.landscape.garden.cache::<K>().fresh()?.require(key)
}

pub fn list<K: StatusKind>(
    context: &Context,
    namespace: &str,
    selector: &Selector,
    visibility: &Visibility,
    page: &PageRequest,
) -> Result<List<Arc<K>>> {
    let cache = context.landscape.garden.cache::<K>();
    let sources = visibility.shown(vec![Source::of("garden", &cache)]);
    let objects = cache.last_known()?;
    let (mut rows, mut unreadable) = (Vec::new(), Vec::new());
    for (key, entry) in objects.entries(namespace).filter(|(key, _)| visibility.includes(&key.namespace)) {
        match entry {
            Ok(object) => rows.extend(selector.matches(object.meta()).then_some(((key, ""), object))),
            Err(problem) => unreadable.push(Arc::clone(problem)),
        }
    }
    Ok(List { page: page.cut(rows, Arc::clone), sources, unreadable })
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
