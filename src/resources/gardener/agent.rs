//! Which program last acted on a Shoot or Seed.

use serde::Deserialize;

/// The program that last acted on an object.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub version: String,
}

impl Agent {
    /// The release of Gardener whose formats we write, with ours as build metadata.
    pub const ESPALIER: &str = concat!("v1.149.3+espalier-", env!("CARGO_PKG_VERSION"));

    /// Whether the program is Espalier, of any release.
    pub fn is_espalier(&self) -> bool {
        self.version.contains("+espalier-")
    }

    /// Whether it is known to be older than Gardener v1.`minor`.
    pub fn predates(&self, minor: u64) -> bool {
        semver::Version::parse(self.version.trim_start_matches('v')).is_ok_and(|it| (it.major, it.minor) < (1, minor))
    }
}
