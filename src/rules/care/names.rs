//! The conditions and constraints that a Shoot's health is reported under, and their reasons.

pub const API_SERVER_AVAILABLE: &str = "APIServerAvailable";
pub const CONTROL_PLANE_HEALTHY: &str = "ControlPlaneHealthy";
pub const EVERY_NODE_READY: &str = "EveryNodeReady";
pub const SYSTEM_COMPONENTS_HEALTHY: &str = "SystemComponentsHealthy";
/// Espalier deploys nothing that this is about, so it shows only what extensions report.
pub const OBSERVABILITY_HEALTHY: &str = "ObservabilityComponentsHealthy";
/// Every condition that Espalier writes.
pub const CONDITIONS: [&str; 5] =
    [API_SERVER_AVAILABLE, CONTROL_PLANE_HEALTHY, EVERY_NODE_READY, OBSERVABILITY_HEALTHY, SYSTEM_COMPONENTS_HEALTHY];
/// The constraints that every Shoot has.
pub const REQUIRED_CONSTRAINTS: [&str; 2] = ["HibernationPossible", "MaintenancePreconditionsSatisfied"];
/// A constraint that is there only while it is not true.
pub const CA_VALIDITIES: &str = "CACertificateValiditiesAcceptable";

/// Why a condition or constraint has its status. An extension's report has a reason that starts with its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::AsRefStr)]
pub enum CareReason {
    ReconciliationSucceeded,
    ConditionNotChecked,
    ConstraintNotChecked,
    ConditionCheckError,
    HealthzRequestSucceeded,
    HealthzRequestFailed,
    APIServerDown,
    ControlPlaneRunning,
    DeploymentMissing,
    DeploymentUnhealthy,
    ControllersScaledDown,
    EtcdMissing,
    EtcdUnhealthy,
    EveryNodeReady,
    NodeUnhealthy,
    KubeletVersionMismatch,
    MissingNodes,
    NodesScalingUp,
    NodesScalingDown,
    TooManyExpiredNodeLeases,
    NodeNotJoined,
    NodeAgentUnhealthy,
    OperatingSystemConfigOutdated,
    SystemComponentsRunning,
    MissingManagedResource,
    ResourcesNotApplied,
    ResourcesUnhealthy,
    TunnelConnectionBroken,
    ExtensionsHealthy,
    ExpiringCACertificates,
    NoProblematicWebhooks,
    ProblematicWebhooks,
}
