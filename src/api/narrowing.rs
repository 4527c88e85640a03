//! Keeps a filtered list from showing more than its caller may see.
//!
//! Such a list admits callers who have its right in only some namespaces, or in none. Its handler is not trusted to
//! remember that: the answer is withheld unless the handler has asked for the caller's query.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::{catalog::ApiOperation, proto::permission::Scope};
use crate::{
    error::{Error, Result},
    operations::lists::Query,
    resources::Key,
};

/// Whether a call's answer must be narrowed to the caller's rights, and whether it has been. Clones share that.
#[derive(Clone, Debug)]
pub enum Narrowing {
    /// The right that was checked covers the whole answer.
    NotNeeded,
    Needed {
        is_done: Arc<AtomicBool>,
    },
}

impl Narrowing {
    /// The state in which a call of this operation starts.
    pub fn for_operation(operation: &ApiOperation) -> Self {
        match operation.permission.scope() {
            Scope::Authenticated | Scope::Object | Scope::Cluster => Self::NotNeeded,
            Scope::Filtered | Scope::Unspecified => Self::needed(),
        }
    }

    /// The state of a call whose answer is still to be narrowed.
    pub fn needed() -> Self {
        Self::Needed { is_done: Arc::default() }
    }

    /// Holds `query` to the namespace and name on which the right was `checked`, whatever filter the handler made.
    pub fn apply(&self, mut query: Query, checked: &Key) -> Query {
        let Self::Needed { is_done } = self else { return query };
        if !checked.namespace.is_empty() {
            query.filter.namespace.clone_from(&checked.namespace);
        }
        if !checked.name.is_empty() {
            query.filter.name.clone_from(&checked.name);
        }
        is_done.store(true, Ordering::Relaxed);
        query
    }

    /// Lets a handler's answer through, unless it should have been narrowed and was not.
    pub fn release<T>(self, answer: T) -> Result<T> {
        match self {
            Self::Needed { is_done } if !is_done.load(Ordering::Relaxed) => {
                Err(Error::internal("the answer is withheld, because it was not narrowed to the caller's rights"))
            }
            _ => Ok(answer),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::catalog::Catalog;

    #[test]
    fn no_filtered_list_answers_without_the_callers_query() {
        for operation in Catalog::load().unwrap().operations {
            let narrowing = Narrowing::for_operation(&operation);
            let is_filtered = operation.permission.scope() == Scope::Filtered;
            assert_eq!(narrowing.clone().release(()).is_err(), is_filtered, "{}", operation.rpc.name());

            narrowing.clone().apply(Query::unrestricted(), &Key::new("", ""));
            assert!(narrowing.release(()).is_ok());
        }
    }

    #[test]
    fn a_right_to_one_object_shows_no_other_though_the_handler_forgets_its_name() {
        let narrowing = Narrowing::Needed { is_done: Arc::default() };
        let query = narrowing.apply(Query::unrestricted(), &Key::new("garden-a", "mine"));
        assert_eq!([query.filter.namespace, query.filter.name], ["garden-a", "mine"]);
    }
}
