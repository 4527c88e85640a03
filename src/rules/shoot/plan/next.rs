//! What a step returns, and how the results of things that are done side by side add up.

use super::{action::Action, query::Query};
use crate::{
    error::Error,
    resources::Unreadable,
    rules::shoot::fault::{Blocker, Fault},
};

/// A step's result, or the plan for what must happen before there can be one.
pub type Progress<T = ()> = Result<T, Next>;

/// What must happen before a step can go on.
#[derive(Debug)]
pub enum Next {
    /// These reads are missing.
    Observe(Vec<Query>),
    /// These actions are due. None of them depends on another.
    Act(Vec<Action>),
    /// There is nothing that we can do now.
    Blocked(Blocker),
}

impl Next {
    /// Waits for someone else. `cause` says for whom or what.
    pub fn wait(cause: impl Into<String>) -> Self {
        Self::Blocked(Blocker::Waiting(cause.into()))
    }

    /// Reads come first and then actions, since either may change what blocks. A fault outranks a wait.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Observe(mut queries), Self::Observe(more)) => {
                for query in more {
                    if !queries.contains(&query) {
                        queries.push(query);
                    }
                }
                Self::Observe(queries)
            }
            (Self::Act(mut actions), Self::Act(more)) => {
                actions.extend(more);
                Self::Act(actions)
            }
            (first, second) if first.rank() <= second.rank() => first,
            (_, second) => second,
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Observe(_) => 0,
            Self::Act(_) => 1,
            Self::Blocked(Blocker::Fault(_)) => 2,
            Self::Blocked(Blocker::Waiting(_)) => 3,
        }
    }
}

impl From<Blocker> for Next {
    fn from(blocker: Blocker) -> Self {
        Self::Blocked(blocker)
    }
}

impl From<Fault> for Next {
    fn from(fault: Fault) -> Self {
        Self::Blocked(Blocker::Fault(fault))
    }
}

impl From<Error> for Next {
    fn from(error: Error) -> Self {
        Fault::from(error).into()
    }
}

impl From<Unreadable> for Next {
    fn from(unreadable: Unreadable) -> Self {
        Fault::from(unreadable).into()
    }
}

/// Done, unless there is a `cause` to wait.
pub fn wait_for(cause: Option<impl Into<String>>) -> Progress {
    cause.map_or(Ok(()), |cause| Err(Next::wait(cause)))
}

/// Does things side by side, and gives their results once there are all. One that is blocked holds up no other.
pub fn collect<T>(parts: impl IntoIterator<Item = Progress<T>>) -> Progress<Vec<T>> {
    let mut results = Vec::new();
    let mut unfinished = Vec::new();
    for part in parts {
        match part {
            Ok(result) => results.push(result),
            Err(next) => unfinished.push(next),
        }
    }
    unfinished.into_iter().reduce(Next::and).map_or(Ok(results), Err)
}

/// Like [`collect`], without the results.
pub fn all<T>(parts: impl IntoIterator<Item = Progress<T>>) -> Progress {
    collect(parts).map(drop)
}
