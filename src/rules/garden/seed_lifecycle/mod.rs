//! What the garden says about a Seed by itself: whether its gardenlet is alive, and whether its buckets work.

pub mod backup_buckets;
pub mod gardenlet;
