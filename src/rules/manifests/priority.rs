//! The priority classes of a seed, which decide whose Pods make room when it is full.

use k8s_openapi::api::scheduling::v1::PriorityClass;

use crate::resources::{Key, full::Typed};

/// Gardener's class `gardener-system-<rank>`. Control planes have the ranks to 500, and the seed's programs the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Priority(i32);

impl Priority {
    /// For a Shoot's controllers.
    pub const CONTROLLER: Self = Self(300);
    /// For a Shoot's gardener-resource-manager, whose webhooks other Pods need.
    pub const SHOOT_WEBHOOKS: Self = Self(400);
    /// For etcd and kube-apiserver.
    pub const API: Self = Self(500);
    pub const SEED_OPERATOR: Self = Self(800);
    /// For extensions, and for the seed's gardener-resource-manager.
    pub const SEED_WEBHOOKS: Self = Self(900);

    /// Every class. Extensions use those that Espalier does not.
    pub fn all() -> impl Iterator<Item = Self> {
        (1..=9).map(|hundreds| Self(hundreds * 100))
    }

    /// What a Pod has as its `priorityClassName`.
    pub fn name(self) -> String {
        format!("gardener-system-{}", self.0)
    }

    /// The class, with the value that Gardener gives it.
    pub fn class(self) -> PriorityClass {
        PriorityClass { value: 999_998_000 + self.0, ..PriorityClass::named(&Key::cluster_scoped(self.name())) }
    }
}
