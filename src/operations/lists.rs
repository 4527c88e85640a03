//! What all lists share: visibility, pages, and saying how current they are.

use std::{collections::BTreeSet, sync::Arc};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::Context;
use crate::{
    error::{Error, Result},
    landscape::Cache,
    resources::{Key, Object, Unreadable},
};

const DEFAULT_PAGE_SIZE: usize = 100;
const MAX_PAGE_SIZE: usize = 1000;

/// The namespaces whose objects a caller may see.
#[derive(Clone, Debug)]
pub enum Visibility {
    Everywhere,
    In(BTreeSet<String>),
}

impl Visibility {
    pub fn includes(&self, namespace: &str) -> bool {
        match self {
            Self::Everywhere => true,
            Self::In(namespaces) => namespaces.contains(namespace),
        }
    }

    /// Tenants learn that a source is stale, but not why: the cause can name Espalier's own account.
    pub fn shown(&self, sources: Vec<Source>) -> Vec<Source> {
        let is_operator = matches!(self, Self::Everywhere);
        sources.into_iter().map(|source| Source { problem: source.problem.filter(|_| is_operator), ..source }).collect()
    }
}

/// The namespaces of the garden that hold a `K`.
pub fn namespaces_with<K: Object>(context: &Context) -> Result<BTreeSet<String>> {
    Ok(context.landscape.garden.cache::<K>().last_known()?.namespaces())
}

/// A cluster that a list draws on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    /// Its rows are old or missing.
    pub stale: bool,
    pub served: bool,
    /// Why it is stale or not served.
    pub problem: Option<String>,
}

impl Source {
    pub fn of<K: Object>(name: &str, cache: &Cache<K>) -> Self {
        let problem = cache.fresh().err().map(|error| error.to_string());
        let served = cache.is_served();
        Self { name: name.to_owned(), stale: served && problem.is_some(), served, problem }
    }

    /// The state of a source that needs two caches.
    pub fn and<K: Object>(self, cache: &Cache<K>) -> Self {
        if self.problem.is_some() { self } else { Self::of(&self.name, cache) }
    }
}

/// Fails if no seed serves what is asked for, since an empty list would say that there is none.
pub fn require_a_seed(sources: &[Source], what: &str) -> Result<()> {
    if sources.iter().any(|source| source.served) {
        return Ok(());
    }
    Err(Error::Unavailable(format!("no connected seed serves {what}; name one that does with --seed")))
}

/// The unique place of a row in its list: an object's key, and what tells rows of one object apart.
type Position = (Key, String);

/// Pages go by position, so that a row is neither repeated nor skipped when others come and go.
#[derive(Clone, Debug)]
pub struct PageRequest {
    size: usize,
    after: Option<Position>,
}

impl PageRequest {
    pub fn parse(size: i32, token: &str) -> Result<Self> {
        let size = match usize::try_from(size) {
            Ok(0) => DEFAULT_PAGE_SIZE,
            Ok(size) if size <= MAX_PAGE_SIZE => size,
            _ => return Err(Error::invalid("pageSize", format!("must be between 1 and {MAX_PAGE_SIZE}"))),
        };
        let decode = |token: &str| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token).ok()?).ok();
        let after = (!token.is_empty())
            .then(|| decode(token).ok_or_else(|| Error::invalid("pageToken", "must be the nextPageToken of a list")))
            .transpose()?;
        Ok(Self { size, after })
    }

    /// Cuts this page out of all `rows`, and makes an item of each row on it.
    pub fn cut<Row, Item>(&self, mut rows: Vec<((&Key, &str), Row)>, item: impl FnMut(Row) -> Item) -> Page<Item> {
        rows.sort_by_key(|(position, _)| *position);
        let total = rows.len();
        let start = self.after.as_ref().map_or(0, |(key, rest)| rows.partition_point(|(row, _)| *row <= (key, rest)));
        let end = total.min(start + self.size);
        let last = rows.get(..end).and_then(<[_]>::last).filter(|_| end < total);
        Page {
            next_token: last
                .map(|(position, _)| BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(position).to_string())),
            items: rows.drain(start..end).map(|(_, row)| row).map(item).collect(),
            total,
        }
    }
}

#[derive(Debug)]
pub struct Page<T> {
    pub items: Vec<T>,
    pub next_token: Option<String>,
    pub total: usize,
}

#[derive(Debug)]
pub struct List<T> {
    pub page: Page<T>,
    pub sources: Vec<Source>,
    pub unreadable: Vec<Arc<Unreadable>>,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn pages_hold_each_row_once_while_earlier_rows_vanish(
            names in prop::collection::btree_set(("[ab]", "[a-c]{1,2}", "[xy]"), 0..20),
            size in 1..6,
        ) {
            let all: Vec<Position> = names.into_iter().map(|(ns, name, seed)| (Key::new(ns, name), seed)).collect();
            let (mut seen, mut token) = (Vec::new(), Some(String::new()));
            while let Some(current) = token {
                let remaining = all.iter().skip(seen.len() / 2).rev();
                let rows = remaining.map(|position| ((&position.0, position.1.as_str()), position)).collect();
                let page = PageRequest::parse(size, &current).unwrap().cut(rows, Clone::clone);
                seen.extend(page.items);
                token = page.next_token;
            }
            prop_assert_eq!(seen, all);
        }
    }
}
