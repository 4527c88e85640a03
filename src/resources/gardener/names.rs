//! The names that Gardener has fixed.

/// The API version of Gardener's own kinds.
pub const CORE: &str = "core.gardener.cloud/v1beta1";
/// The API version of ManagedSeeds.
pub const SEED_MANAGEMENT: &str = "seedmanagement.gardener.cloud/v1alpha1";

/// The namespace of the landscape's operators, in the garden and on each seed.
pub const GARDEN_NAMESPACE: &str = "garden";
/// The garden's namespace for the heartbeats of the seeds.
pub const SEED_LEASE_NAMESPACE: &str = "gardener-system-seed-lease";

/// Gardener's own finalizer, which has no domain.
pub const FINALIZER: &str = "gardener";
/// The label that says what an object is for, such as `project` on a namespace.
pub const ROLE_LABEL: &str = "gardener.cloud/role";
