//! A Shoot or a KKP Cluster, for the questions and the changes that span both.

use std::sync::Arc;

use crate::resources::{
    Meta,
    gardener::{Shoot, shoot::Pool},
    kubermatic::Cluster,
    rollout::ClusterKind,
};

/// One cluster of the fleet.
#[derive(Clone, Debug)]
pub enum Member {
    Shoot(Arc<Shoot>),
    /// A KKP Cluster does not name its seed, so the seed that it was found on stands beside it.
    Cluster {
        seed: String,
        cluster: Arc<Cluster>,
    },
}

impl Member {
    /// Which of the two it is.
    pub fn kind(&self) -> ClusterKind {
        match self {
            Self::Shoot(_) => ClusterKind::Shoot,
            Self::Cluster { .. } => ClusterKind::Cluster,
        }
    }

    /// Its metadata.
    pub fn meta(&self) -> &Meta {
        match self {
            Self::Shoot(shoot) => &shoot.metadata,
            Self::Cluster { cluster, .. } => &cluster.metadata,
        }
    }

    /// The seed that hosts it, or `""`.
    pub fn seed(&self) -> &str {
        match self {
            Self::Shoot(shoot) => shoot.seed_name().unwrap_or_default(),
            Self::Cluster { seed, .. } => seed,
        }
    }

    /// The version of Kubernetes that its spec asks for.
    pub fn version(&self) -> &str {
        match self {
            Self::Shoot(shoot) => shoot.spec.kubernetes.version.as_deref().unwrap_or_default(),
            Self::Cluster { cluster, .. } => &cluster.spec.version,
        }
    }

    /// The cloud that it runs in.
    pub fn provider(&self) -> &str {
        match self {
            Self::Shoot(shoot) => &shoot.spec.provider.r#type,
            Self::Cluster { cluster, .. } => &cluster.spec.cloud.provider_name,
        }
    }

    /// A Shoot's region. KKP keeps that of a Cluster elsewhere.
    pub fn region(&self) -> &str {
        match self {
            Self::Shoot(shoot) => &shoot.spec.region,
            Self::Cluster { .. } => "",
        }
    }

    /// A Shoot's worker pools. KKP keeps those of a Cluster inside that Cluster.
    pub fn pools(&self) -> &[Pool] {
        match self {
            Self::Shoot(shoot) => &shoot.spec.provider.workers,
            Self::Cluster { .. } => &[],
        }
    }
}
