//! What a step can ask to have read.

use std::{collections::BTreeSet, fmt, net::IpAddr, sync::Arc};

use serde_json::Value;

use crate::{
    resources::{Key, Kind},
    rules::apply::{Component, LiveObjects},
};

/// One of the three clusters that a Shoot's flow works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
pub enum Site {
    #[strum(to_string = "the garden")]
    Garden,
    #[strum(to_string = "the seed")]
    Seed,
    /// The cluster that is being built.
    #[strum(to_string = "the Shoot")]
    Shoot,
}

/// What is read or written: an object, or without a name all objects of a kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub site: Site,
    pub kind: Kind,
    pub key: Key,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} in {}", self.kind.name, self.key, self.site)
    }
}

/// Narrows a list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Selection {
    All,
    /// The objects that a label selector matches.
    Labelled(String),
    /// One page of those, from all namespaces, for a cluster whose size its users decide.
    FirstPage(&'static str),
    /// The objects of all namespaces that a field selector matches.
    Fields(&'static str),
}

/// One read.
#[derive(Clone)]
pub enum Query {
    Object(Target),
    List(Target, Selection),
    /// The objects that a component wants or has written.
    Component(Target, Arc<dyn Component>),
    /// Whether Shoots are served by Gardener's own API server, with its admission, and not as a CRD.
    IsGardenerApiServer,
    /// The addresses behind a host's name.
    Addresses(String),
}

impl PartialEq for Query {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(one), Self::Object(other)) | (Self::Component(one, _), Self::Component(other, _)) => {
                one == other
            }
            (Self::List(one, narrowed), Self::List(other, other_narrowed)) => {
                one == other && narrowed == other_narrowed
            }
            (Self::IsGardenerApiServer, Self::IsGardenerApiServer) => true,
            (Self::Addresses(one), Self::Addresses(other)) => one == other,
            _ => false,
        }
    }
}

impl fmt::Debug for Query {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(target) | Self::Component(target, _) => write!(f, "read {target}"),
            Self::List(target, _) => write!(f, "list {target}"),
            Self::Addresses(host) => write!(f, "look up {host}"),
            Self::IsGardenerApiServer => f.write_str("discover the garden's API"),
        }
    }
}

/// What a [`Query`] has found. It has no `Debug`, because objects may be secret.
pub enum Answer {
    /// Of one object or of a list. An object that does not exist gives none.
    Objects(Vec<Value>),
    Component(LiveObjects),
    IsGardenerApiServer(bool),
    Addresses(BTreeSet<IpAddr>),
}
