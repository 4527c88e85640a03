//! Where a Shoot's control plane is.

use std::sync::Arc;

use crate::{
    error::{Error, Refusal, Result},
    landscape::{Connection, Landscape},
    resources::{View, gardener::Shoot, is_valid_name},
};

/// The seed and the namespace in which a Shoot's control plane runs.
#[derive(Debug)]
pub struct Placement {
    pub seed: Arc<Connection>,
    pub seed_name: String,
    pub namespace: String,
}

impl Placement {
    /// Finds a Shoot's control plane. It refuses a Shoot that has none yet, or whose seed is unknown.
    pub fn find(landscape: &Landscape, shoot: &Shoot) -> Result<Self> {
        let namespace = shoot.owned_namespace().filter(|namespace| is_valid_name(namespace));
        let (Some(seed_name), Some(namespace)) = (shoot.seed_name(), namespace) else {
            return Err(Refusal::NoControlPlane.because(format!(
                "Shoot {} has no control plane yet; it needs spec.seedName and status.technicalID, which its \
                 scheduler and gardenlet set",
                shoot.metadata.key()
            )));
        };
        Ok(Self { seed: landscape.seed(seed_name)?, seed_name: seed_name.to_owned(), namespace: namespace.to_owned() })
    }

    /// Fails if what was read from the seed for `earlier` does not belong to the Shoot as it is `now`.
    pub fn confirm(earlier: &Shoot, now: &Shoot) -> Result<()> {
        let place = |shoot: &Shoot| {
            (shoot.metadata.uid.clone(), shoot.seed_name().map(str::to_owned), shoot.status.technical_id.clone())
        };
        if place(earlier) == place(now) {
            return Ok(());
        }
        Err(Error::conflict(format!("Shoot {} was moved or replaced while it was read; try again", now.metadata.key())))
    }
}
