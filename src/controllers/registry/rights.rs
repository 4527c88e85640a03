//! The words in which a controller or a feature says what it watches and what it may do.

pub const KUBERNETES: &str = "";
pub const ADMISSION: &str = "admissionregistration.k8s.io";
pub const APPS: &str = "apps";
pub const CERTIFICATES: &str = "certificates.k8s.io";
pub const COORDINATION: &str = "coordination.k8s.io";
pub const DRUID: &str = "druid.gardener.cloud";
pub const ESPALIER: &str = "espalier.dev";
pub const EXTENSIONS: &str = "extensions.gardener.cloud";
pub const GARDENER: &str = "core.gardener.cloud";
pub const KKP: &str = "kubermatic.k8c.io";
pub const MCM: &str = "machine.sapcloud.io";
pub const RBAC: &str = "rbac.authorization.k8s.io";
pub const SECURITY: &str = "security.gardener.cloud";

/// The resources of an admission policy.
pub const POLICY_KINDS: &[&str] = &["validatingadmissionpolicies", "validatingadmissionpolicybindings"];

/// A verb of Kubernetes' RBAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    Approve,
    Bind,
    Escalate,
}

/// What a controller or a feature does with some resources of one API group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Right {
    pub group: &'static str,
    pub resources: &'static [&'static str],
    pub verbs: &'static [Verb],
    /// Without one, it holds across the cluster.
    pub namespace: Option<&'static str>,
    /// Without any, it holds for objects of every name.
    pub names: &'static [&'static str],
}

/// Keeps a cache of each of these resources, and may also read one object live.
pub const fn cache(group: &'static str, resources: &'static [&'static str]) -> Right {
    allow(&[Verb::Get, Verb::List, Verb::Watch], group, resources)
}

/// Like [`cache`], for objects of which only changes matter. None is read live.
pub const fn cache_only(group: &'static str, resources: &'static [&'static str]) -> Right {
    allow(&[Verb::List, Verb::Watch], group, resources)
}

/// Makes live requests with these verbs.
pub const fn allow(verbs: &'static [Verb], group: &'static str, resources: &'static [&'static str]) -> Right {
    Right { group, resources, verbs, namespace: None, names: &[] }
}

impl Right {
    /// The same right in one namespace.
    pub const fn within(self, namespace: &'static str) -> Self {
        Self { namespace: Some(namespace), ..self }
    }

    /// The same right for the objects with these names.
    pub const fn named(self, names: &'static [&'static str]) -> Self {
        Self { names, ..self }
    }

    /// Whether it stands for caches, which are the only use that Espalier has for a watch.
    pub fn is_cache(&self) -> bool {
        self.verbs.contains(&Verb::Watch)
    }
}

/// Something that Espalier does, with the rights for it: a controller, a part that several share, or a call of the API.
#[derive(Debug)]
pub struct Feature {
    /// The chart's values name it so, and for a controller the flags too.
    pub name: &'static str,
    /// What it does, for `--help` and the docs.
    pub help: &'static str,
    /// The features whose work it also does. They include no further ones.
    pub includes: &'static [&'static Feature],
    /// Its rights in the garden.
    pub garden: &'static [Right],
    /// Its rights on each seed.
    pub seed: &'static [Right],
}

impl Feature {
    /// This feature, and then those that it includes.
    pub fn with_included(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.includes.iter().copied())
    }
}
