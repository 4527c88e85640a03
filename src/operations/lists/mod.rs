//! What all lists share: visibility, pages, and saying how current they are.

mod pages;

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

pub use self::pages::{Page, PageRequest, Position};
use crate::{
    error::{Error, Result},
    landscape::{Cache, Snapshot},
    resources::{Key, Object, Unreadable},
    rules::fleet::filter::{Filter, is_wanted},
};

/// What a caller asks for, and may see.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub filter: Filter,
    pub visibility: Visibility,
    /// For a watch: only the objects that have changed.
    pub only: Option<BTreeSet<Arc<Key>>>,
}

impl Query {
    pub fn only(&self, keys: BTreeSet<Arc<Key>>) -> Self {
        Self { filter: self.filter.clone(), visibility: self.visibility.clone(), only: Some(keys) }
    }

    pub fn spans_the_fleet(&self) -> bool {
        self.only.is_none() && self.filter.namespace.is_empty() && self.visibility == Visibility::Everywhere
    }

    pub fn is_about_seed(&self, name: &str) -> bool {
        is_wanted(&self.filter.seed, name)
    }

    /// The visible objects of the right namespace and name. The rest of the filter is left to the caller.
    pub fn candidates<'a, K: Object>(
        &'a self,
        objects: &'a Snapshot<K>,
        unreadable: &mut Vec<Arc<Unreadable>>,
    ) -> impl Iterator<Item = (&'a Key, &'a Arc<K>)> {
        let Filter { namespace, name, .. } = &self.filter;
        let scopes: Vec<&String> = match &self.visibility {
            _ if self.only.is_some() => Vec::new(),
            Visibility::In(visible) if namespace.is_empty() && K::KIND.namespaced => visible.iter().collect(),
            _ => vec![namespace],
        };
        let all = scopes.into_iter().flat_map(|scope| objects.entries(scope));
        let changed = self.only.iter().flatten().filter(|key| is_wanted(namespace, &key.namespace));
        (all.chain(changed.filter_map(|key| objects.entry(key))))
            .filter(|(key, _)| self.visibility.includes(&key.namespace) && is_wanted(name, &key.name))
            .filter_map(|(key, entry)| Some((key, entry.as_ref().map_err(|it| unreadable.push(Arc::clone(it))).ok()?)))
    }
}

/// The namespaces whose objects a caller may see.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    #[default]
    Everywhere,
    In(BTreeSet<String>),
}

impl Visibility {
    /// The right to a kind without namespaces is checked before its list is called.
    pub fn includes(&self, namespace: &str) -> bool {
        match self {
            Self::Everywhere => true,
            Self::In(namespaces) => namespace.is_empty() || namespaces.contains(namespace),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        match other {
            Self::Everywhere => self == other,
            Self::In(namespaces) => namespaces.iter().all(|namespace| self.includes(namespace)),
        }
    }

    /// Like [`Self::shown`], for an error that stands in a part of the answer.
    pub fn explain(&self, error: &Error) -> String {
        match (self, error) {
            (Self::In(_), Error::Unavailable(_)) => "this server cannot read all that it needs".into(),
            _ => error.to_string(),
        }
    }

    /// Tenants learn that a source is stale, but not why: the cause can name Espalier's own account.
    pub fn shown(&self, sources: Vec<Source>) -> Vec<Source> {
        let is_operator = matches!(self, Self::Everywhere);
        sources.into_iter().map(|source| Source { problem: source.problem.filter(|_| is_operator), ..source }).collect()
    }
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
    pub stale_since: Option<Timestamp>,
}

impl Source {
    pub fn of<K: Object>(name: &str, cache: &Cache<K>) -> Self {
        let problem = cache.fresh().err().map(|error| error.to_string());
        let (served, stale_since) = (cache.is_served(), cache.staleness().and_then(|stale| stale.since));
        Self { name: name.to_owned(), stale: served && problem.is_some(), served, problem, stale_since }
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

#[derive(Debug)]
pub struct List<T> {
    pub page: Page<T>,
    pub unreadable: Vec<Arc<Unreadable>>,
}

impl<T> List<T> {
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> List<U> {
        let Self { page: Page { items, next_token, total }, unreadable } = self;
        List { page: Page { items: items.into_iter().map(convert).collect(), next_token, total }, unreadable }
    }
}
