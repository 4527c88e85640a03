//! The Project of each Shoot, as far as a caller may know it.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use crate::{
    error::Result,
    operations::{Context, lists::Visibility},
    resources::{View, gardener::project::Project},
};

/// Gardener's Projects. Whoever sees a Shoot learns its Project's name, but only a reader of the Project learns more.
#[derive(Debug, Default)]
pub struct Projects {
    all: Vec<Arc<Project>>,
    by_namespace: HashMap<String, Arc<Project>>,
    readable: BTreeSet<String>,
}

impl Projects {
    /// The Projects in the cache, none of which counts as readable yet.
    pub fn cached(context: &Context) -> Result<Self> {
        let cache = context.landscape.garden.cache::<Project>();
        if !cache.is_served() {
            return Ok(Self::default());
        }
        let all: Vec<_> = cache.last_known()?.readable().cloned().collect();
        let with_namespace =
            |project: &Arc<Project>| Some((project.owned_namespace()?.to_owned(), Arc::clone(project)));
        Ok(Self { by_namespace: all.iter().filter_map(with_namespace).collect(), all, readable: BTreeSet::new() })
    }

    /// The names of the Projects whose Shoots are visible. These are worth asking a caller's rights for.
    pub fn names_within(&self, visibility: &Visibility) -> BTreeSet<String> {
        let is_within = |project: &&Arc<Project>| match project.owned_namespace() {
            Some(namespace) => visibility.includes(namespace),
            None => *visibility == Visibility::Everywhere,
        };
        self.all.iter().filter(is_within).map(|project| project.metadata.name.clone()).collect()
    }

    /// The same Projects, of which the caller may read those with these names.
    pub fn with_readable(self, readable: BTreeSet<String>) -> Self {
        Self { readable, ..self }
    }

    /// The name of the Project that has this namespace.
    pub fn name_of(&self, namespace: &str) -> Option<&str> {
        self.by_namespace.get(namespace).map(|project| project.metadata.name.as_str())
    }

    /// The Project that has this namespace, if the caller may read it.
    pub fn readable_of(&self, namespace: &str) -> Option<&Arc<Project>> {
        self.by_namespace.get(namespace).filter(|project| self.readable.contains(&project.metadata.name))
    }

    /// Each Project that the caller may read.
    pub fn all_readable(&self) -> impl Iterator<Item = &Arc<Project>> {
        self.all.iter().filter(|project| self.readable.contains(&project.metadata.name))
    }
}
