//! The cluster that an installation is for, and how the installation names it.

use std::{fmt, sync::Arc};

use k8s_openapi::api::core::v1::ObjectReference;

use super::facts::is_on;
use crate::resources::{
    Meta,
    annotations::{SEED_GENERATION_ANNOTATION, WRITTEN_FOR_ANNOTATION},
    full::{self, Typed},
    gardener::{Seed, installations::ControllerInstallation, self_hosted::GardenShoot},
    hash::sha256,
};

const SEED_HASH: &str = "seed-spec-hash";
const SHOOT_HASH: &str = "shoot-spec-hash";
/// Marks an installation on a self-hosted Shoot that only the Seed on the same cluster needs.
const SEED_ONLY_LABEL: &str = "seed-ref-name";

/// Where an extension runs, and who needs it there.
#[derive(Clone, Debug)]
pub enum Host {
    Seed(Arc<Seed>),
    /// A self-hosted Shoot.
    Shoot(Arc<GardenShoot>),
    /// A self-hosted Shoot that is also a Seed. Both need the extension.
    Shared(Arc<GardenShoot>, Arc<Seed>),
    /// A self-hosted Shoot that is also a Seed. Only the Seed needs the extension.
    SeedOnShoot(Arc<GardenShoot>, Arc<Seed>),
}

/// The `resourceVersion` of a host's objects, which their views lack.
#[derive(Debug, Default)]
pub struct Versions {
    pub seed: Option<String>,
    pub shoot: Option<String>,
}

/// Says which state of its host an installation stands for, as long as it refers to the host with this version.
///
/// The host's version moves with every write of its status, so it cannot tell that by itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub version: String,
    state: String,
}

impl Stamp {
    fn parse(text: &str) -> Option<Self> {
        let (version, state) = text.rsplit_once('/')?;
        Some(Self { version: version.to_owned(), state: state.to_owned() })
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.version, self.state)
    }
}

impl Host {
    /// The object whose gardenlet deploys the extension.
    pub fn deployer(&self) -> &Meta {
        match self {
            Self::Seed(seed) => &seed.metadata,
            Self::Shoot(shoot) | Self::Shared(shoot, _) | Self::SeedOnShoot(shoot, _) => &shoot.metadata,
        }
    }

    /// The Seed that needs the extension, if one does.
    pub fn seed(&self) -> Option<&Seed> {
        match self {
            Self::Seed(seed) | Self::Shared(_, seed) | Self::SeedOnShoot(_, seed) => Some(seed),
            Self::Shoot(_) => None,
        }
    }

    /// Whether the installation is on this cluster.
    pub fn runs(&self, installation: &ControllerInstallation) -> bool {
        match self {
            Self::Seed(seed) => is_on(installation, &seed.metadata.name),
            _ => installation.shoot() == Some(self.deployer().key()),
        }
    }

    /// The stamp which says that the installation stands for the host's present state.
    pub fn stamp_for(&self, installation: &ControllerInstallation) -> Stamp {
        let spec = &installation.spec;
        let reference = match self {
            Self::Seed(_) | Self::SeedOnShoot(..) => Some(&spec.seed_ref),
            Self::Shoot(_) | Self::Shared(..) => spec.shoot_ref.as_ref(),
        };
        self.stamp(reference.map(|reference| reference.resource_version.as_str()))
    }

    /// Whether the installation names this host, and stands for its present state.
    ///
    /// `assumed` takes the place of a stamp that the installation lacks, or that another program's write has outdated.
    pub(super) fn is_current_in(&self, installation: &ControllerInstallation, assumed: Option<&Stamp>) -> bool {
        let present = self.stamp_for(installation);
        let written = installation.metadata.annotation(WRITTEN_FOR_ANNOTATION).and_then(Stamp::parse);
        let has_same_state = match written {
            Some(written) if written.version == present.version => written == present,
            Some(_) => assumed.is_none_or(|assumed| *assumed == present),
            None => assumed.is_none_or(|assumed| *assumed == present) && self.has_same_generation(installation),
        };
        has_same_state && self.is_named_in(installation)
    }

    /// Has the installation name this host in its present state. That makes the gardenlet deploy it again.
    pub(super) fn write_into(&self, installation: &mut full::gardener::ControllerInstallation, versions: &Versions) {
        let (seed_version, shoot_version) = (versions.seed.as_deref(), versions.shoot.as_deref());
        let stamp = match self {
            Self::Seed(seed) => {
                point_at(&mut installation.spec.seed_ref, &seed.metadata, seed_version);
                installation.set_label(SEED_HASH, &shorten(&seed.spec.hash));
                installation.set_annotation(SEED_GENERATION_ANNOTATION, &seed.metadata.generation.to_string());
                self.stamp(seed_version)
            }
            Self::SeedOnShoot(shoot, seed) => {
                name_shoot(installation, shoot, shoot_version);
                point_at(&mut installation.spec.seed_ref, &seed.metadata, seed_version);
                installation.set_label(SEED_ONLY_LABEL, &seed.metadata.name);
                self.stamp(seed_version)
            }
            Self::Shoot(shoot) | Self::Shared(shoot, _) => {
                name_shoot(installation, shoot, shoot_version);
                if let Some(seed) = self.seed() {
                    installation.spec.seed_ref.get_or_insert_default().name = Some(seed.metadata.name.clone());
                }
                installation.remove_label(SEED_ONLY_LABEL);
                self.stamp(shoot_version)
            }
        };
        installation.set_annotation(WRITTEN_FOR_ANNOTATION, &stamp.to_string());
    }

    /// Takes the Seed off an installation that its self-hosted Shoot keeps.
    pub fn remove_seed_from(installation: &mut full::gardener::ControllerInstallation) {
        installation.spec.seed_ref = None;
        installation.remove_label(SEED_ONLY_LABEL);
    }

    /// The hash of a Shoot's spec is left out, since Gardener's manager renews it only together with other changes.
    fn is_named_in(&self, installation: &ControllerInstallation) -> bool {
        let labels = &installation.metadata.labels;
        let names_seed = self.seed().is_none_or(|seed| installation.spec.seed_ref.name == seed.metadata.name);
        let has_labels = match self {
            Self::Seed(seed) => labels.get(SEED_HASH) == Some(&shorten(&seed.spec.hash)),
            Self::Shoot(_) | Self::Shared(..) => labels.get(SEED_ONLY_LABEL).is_none(),
            Self::SeedOnShoot(..) => labels.get(SEED_ONLY_LABEL).is_some(),
        };
        names_seed && has_labels
    }

    /// Earlier releases wrote no stamp, but only the Seed's generation.
    fn has_same_generation(&self, installation: &ControllerInstallation) -> bool {
        let written = installation.metadata.annotation(SEED_GENERATION_ANNOTATION);
        written.zip(self.seed()).is_none_or(|(written, seed)| written == seed.metadata.generation.to_string())
    }

    /// A gardenlet gives each extension the spec, the labels and the annotations of its Seed.
    fn stamp(&self, version: Option<&str>) -> Stamp {
        let of_seed = |seed: &Seed| format!("{} {}", seed.metadata.generation, seed.metadata_hash);
        let state = match self {
            Self::Seed(seed) => of_seed(seed),
            Self::Shoot(shoot) | Self::Shared(shoot, _) => shoot.spec.deployed_for.clone(),
            Self::SeedOnShoot(shoot, seed) => of_seed(seed) + &shoot.spec.deployed_for,
        };
        Stamp { version: version.unwrap_or_default().to_owned(), state: shorten(&sha256(&state)) }
    }
}

/// Whether an installation on a self-hosted Shoot is marked as being only for the Seed on the same cluster.
pub(super) fn is_only_for_seed(installation: &ControllerInstallation) -> bool {
    installation.metadata.labels.get(SEED_ONLY_LABEL).is_some()
}

/// Gardener shortens the hashes in labels to 16 characters.
pub(super) fn shorten(hash: &str) -> String {
    format!("{hash:.16}")
}

fn name_shoot(installation: &mut full::gardener::ControllerInstallation, shoot: &GardenShoot, version: Option<&str>) {
    point_at(&mut installation.spec.shoot_ref, &shoot.metadata, version);
    installation.set_label(SHOOT_HASH, &shorten(&shoot.spec.hash));
}

fn point_at(reference: &mut Option<ObjectReference>, object: &Meta, version: Option<&str>) {
    let reference = reference.get_or_insert_default();
    reference.namespace = Some(object.namespace.clone()).filter(|namespace| !namespace.is_empty());
    reference.name = Some(object.name.clone());
    reference.resource_version = version.map(str::to_owned);
}
