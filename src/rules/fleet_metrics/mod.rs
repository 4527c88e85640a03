//! The fleet as Prometheus' series: those of gardener-metrics-exporter under its names and labels, and Espalier's own.
//!
//! Each file declares the families of one sort of object, as a table. A [`Scrape`] holds what they are made from.

mod clusters;
mod customizations;
mod exposition;
mod landscape;
mod scrape;
mod shoots;
mod values;

#[cfg(test)]
pub use self::scrape::families;
pub use self::{
    clusters::ClusterFacts,
    landscape::{Garden, SeedFacts},
    scrape::Scrape,
    shoots::ShootFacts,
};
