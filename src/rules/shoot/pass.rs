//! What a step works with.

use jiff::Timestamp;

use super::{
    blueprint::Blueprint,
    flows::Step,
    plan::{Observed, Place, Progress, Site},
};
use crate::{
    resources::kubernetes::SYSTEM_NAMESPACE,
    rules::images::{Query, Vector},
};

/// The inputs of one step in one pass over a Shoot's graph.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    pub step: Step,
    pub blueprint: &'a Blueprint,
    pub images: &'a Vector,
    pub observed: &'a Observed,
    pub now: Timestamp,
}

impl<'a> Pass<'a> {
    /// The image of a program that runs on nodes with this version of Kubernetes.
    pub fn node_image(self, name: &str, version: &str, architecture: Option<&str>) -> Progress<String> {
        let version = Some(version);
        Ok(self.images.resolve(Query { name, runtime_version: version, target_version: version, architecture })?)
    }

    /// The Shoot's namespace in the garden.
    pub fn garden(self) -> Place<'a> {
        Place::new(self.observed, Site::Garden, &self.blueprint.shoot.view.metadata.namespace)
    }

    /// The control plane's namespace on the seed.
    pub fn seed(self) -> Place<'a> {
        Place::new(self.observed, Site::Seed, &self.blueprint.namespace)
    }

    /// Namespace `kube-system` of the cluster that is being built.
    pub fn cluster(self) -> Place<'a> {
        Place::new(self.observed, Site::Shoot, SYSTEM_NAMESPACE)
    }
}
