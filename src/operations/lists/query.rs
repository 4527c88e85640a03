//! What a caller asks a list for, and which namespaces they may see.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::sources::Source;
use crate::{
    error::Error,
    landscape::Snapshot,
    resources::{Key, Unreadable, View},
    rules::fleet::filter::{Filter, is_wanted},
};

/// What a caller asks for, and may see. It has no default, so that nobody sees everything by omission.
#[derive(Clone, Debug)]
pub struct Query {
    pub filter: Filter,
    pub visibility: Visibility,
    /// For a watch: only the objects that have changed.
    pub only: Option<BTreeSet<Arc<Key>>>,
}

impl Query {
    /// Asks for the objects that match `filter`, among those that are visible.
    pub fn new(filter: Filter, visibility: Visibility) -> Self {
        Self { filter, visibility, only: None }
    }

    /// Asks for every object. This is for the server's own use, such as metrics, and never for a caller's answer.
    pub fn unrestricted() -> Self {
        Self::new(Filter::default(), Visibility::Everywhere)
    }

    /// Narrows the query to these objects, which a watch has heard of.
    pub fn only(&self, keys: BTreeSet<Arc<Key>>) -> Self {
        Self { filter: self.filter.clone(), visibility: self.visibility.clone(), only: Some(keys) }
    }

    /// The query for the KKP Clusters of one seed, or `None` if the caller may see none of them.
    pub fn on_seed(&self, seed: &str) -> Option<Self> {
        let only = match (self.visibility.share_of(seed), &self.only) {
            (Share::Unknown, _) => return None,
            (Share::All, only) => only.clone(),
            (Share::Only(visible), None) => Some(visible.clone()),
            (Share::Only(visible), Some(changed)) => Some(visible & changed),
        };
        Some(Self { filter: self.filter.clone(), visibility: Visibility::Everywhere, only })
    }

    /// Whether the query covers every object of every namespace.
    pub fn spans_the_fleet(&self) -> bool {
        self.only.is_none() && self.filter.namespace.is_empty() && self.visibility == Visibility::Everywhere
    }

    /// Whether the caller may see the objects of every namespace.
    pub fn sees_everything(&self) -> bool {
        self.visibility == Visibility::Everywhere
    }
    /// Whether rows from this seed can match.
    pub fn is_about_seed(&self, name: &str) -> bool {
        is_wanted(&self.filter.seed, name)
    }

    /// The visible objects of the right namespace and name. The rest of the filter is left to the caller.
    ///
    /// Those that could not be decoded are added to `unreadable`.
    pub fn candidates<'a, K: View>(
        &'a self,
        objects: &'a Snapshot<K>,
        unreadable: &mut Vec<Arc<Unreadable>>,
    ) -> impl Iterator<Item = (&'a Key, &'a Arc<K>)> {
        let Filter { namespace, name, .. } = &self.filter;
        let all = self.namespaces_to_scan(K::KIND.namespaced).into_iter().flat_map(|scope| objects.entries(scope));
        let changed = self.only.iter().flatten().filter(|key| is_wanted(namespace, &key.namespace));
        all.chain(changed.filter_map(|key| objects.entry(key)))
            .filter(|(key, _)| self.visibility.includes(&key.namespace) && is_wanted(name, &key.name))
            .filter_map(|(key, entry)| match entry {
                Ok(object) => Some((key, object)),
                Err(problem) => {
                    unreadable.push(Arc::clone(problem));
                    None
                }
            })
    }

    /// An empty name stands for all namespaces.
    fn namespaces_to_scan(&self, is_namespaced: bool) -> Vec<&String> {
        match &self.visibility {
            _ if self.only.is_some() => Vec::new(),
            Visibility::In(visible) if self.filter.namespace.is_empty() && is_namespaced => visible.iter().collect(),
            _ => vec![&self.filter.namespace],
        }
    }
}

/// The namespaces whose objects a caller may see. It has no default, so that nobody sees everything by omission.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Visibility {
    Everywhere,
    In(BTreeSet<String>),
    /// Nothing but the KKP Clusters to which their seeds give the caller a right. See [`Query::on_seed`].
    OnSeeds(BTreeMap<String, Share>),
}

/// Which of one seed's KKP Clusters a caller may see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Share {
    All,
    Only(BTreeSet<Arc<Key>>),
    /// The seed could not be asked, so none.
    Unknown,
}

impl Visibility {
    /// Whether the objects of this namespace are visible.
    ///
    /// Those without a namespace always are, since the right to their kind is checked before its list is called.
    pub fn includes(&self, namespace: &str) -> bool {
        match self {
            Self::Everywhere => true,
            Self::In(namespaces) => namespace.is_empty() || namespaces.contains(namespace),
            Self::OnSeeds(_) => false,
        }
    }

    /// The visible part of a seed's KKP Clusters. They have no namespace, so only the seeds' own word narrows it.
    pub fn share_of(&self, seed: &str) -> &Share {
        match self {
            Self::Everywhere | Self::In(_) => &Share::All,
            Self::OnSeeds(shares) => shares.get(seed).unwrap_or(&Share::Unknown),
        }
    }

    /// Whether this shows all that `other` shows.
    pub fn covers(&self, other: &Self) -> bool {
        match other {
            Self::Everywhere => self == other,
            Self::In(namespaces) => namespaces.iter().all(|namespace| self.includes(namespace)),
            Self::OnSeeds(shares) => shares.iter().all(|(seed, share)| match (self.share_of(seed), share) {
                (Share::All, _) | (_, Share::Unknown) => true,
                (_, Share::All) => false,
                (Share::Only(own), Share::Only(others)) => own.is_superset(others),
                (Share::Unknown, Share::Only(others)) => others.is_empty(),
            }),
        }
    }

    /// A seed of which `earlier` showed Clusters, and that could not be asked this time.
    pub fn seed_no_longer_known<'a>(&self, earlier: &'a Self) -> Option<&'a str> {
        let Self::OnSeeds(shares) = earlier else { return None };
        let has_rows = |share: &Share| *share != Share::Unknown && *share != Share::Only(BTreeSet::new());
        let mut with_rows = shares.iter().filter(|(_, share)| has_rows(share)).map(|(seed, _)| seed.as_str());
        with_rows.find(|seed| *self.share_of(seed) == Share::Unknown)
    }

    /// Words an error that stands in a part of the answer. As in [`Self::shown`], tenants do not learn its cause.
    pub fn explain(&self, error: &Error) -> String {
        match (self, error) {
            (Self::In(_) | Self::OnSeeds(_), Error::Unavailable(_)) => {
                "this server cannot read all that it needs".into()
            }
            _ => error.to_string(),
        }
    }

    /// The sources as this caller may see them.
    ///
    /// Tenants learn that a source is stale, but not why: the cause can name Espalier's own account.
    pub fn shown(&self, sources: Vec<Source>) -> Vec<Source> {
        let is_operator = matches!(self, Self::Everywhere);
        sources.into_iter().map(|source| Source { problem: source.problem.filter(|_| is_operator), ..source }).collect()
    }
}
