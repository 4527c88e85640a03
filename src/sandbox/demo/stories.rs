//! The state of each demo Shoot, and the steps that lead to it.

use std::time::Duration;

use crate::{
    resources::gardener::{Operation, OperationState, OperationType},
    sandbox::names::KUBERNETES_VERSION,
};

/// The deprecated version in the demo's CloudProfile.
pub const OLD_KUBERNETES_VERSION: &str = "1.34.1";
const QUOTA_ERROR: &str = "ResourceExhausted: 403 QuotaExceeded: the limit of 8 CPUs in region local is reached";

/// A Shoot and its control plane at one moment.
#[derive(Clone, Copy)]
pub struct Scene {
    pub version: &'static str,
    pub wants_hibernation: bool,
    pub is_hibernated: bool,
    /// Whether it hibernates at night and at weekends.
    pub has_schedule: bool,
    /// The type of the Shoot's last operation.
    pub operation: OperationType,
    pub state: OperationState,
    /// `None` for a workerless Shoot.
    pub machines: Option<u16>,
    pub image: &'static str,
    /// What the gardenlet asks of the Worker.
    pub request: Operation,
    pub mcm_replicas: i32,
    /// Whether dependency-watchdog holds MCM down.
    pub meltdown: bool,
    pub is_cloud_stalled: bool,
    /// For how long its operation has made no progress when the demo starts.
    pub standstill: Duration,
    pub cloud_error: Option<&'static str>,
}

const HEALTHY: Scene = Scene {
    version: KUBERNETES_VERSION,
    wants_hibernation: false,
    is_hibernated: false,
    has_schedule: false,
    operation: OperationType::Reconcile,
    state: OperationState::Succeeded,
    machines: Some(3),
    image: "1.0.0",
    request: Operation::Reconcile,
    mcm_replicas: 1,
    meltdown: false,
    is_cloud_stalled: false,
    standstill: Duration::ZERO,
    cloud_error: None,
};
const BUSY: Scene = Scene { state: OperationState::Processing, is_cloud_stalled: true, ..HEALTHY };
const HIBERNATED: Scene = Scene { wants_hibernation: true, is_hibernated: true, mcm_replicas: 0, ..steady(2) };
const RESTORING: Scene = Scene {
    operation: OperationType::Restore,
    state: OperationState::Processing,
    request: Operation::WaitForState,
    standstill: Duration::from_mins(50),
    mcm_replicas: 0,
    ..HEALTHY
};

const fn steady(machines: u16) -> Scene {
    Scene { machines: Some(machines), ..HEALTHY }
}

/// The Shoots that the demo's rollout selects. It skips the one that is failing.
pub const FIRST_PATCH_GROUP: [&str; 4] = ["healthy", "large", "hibernated", "failing"];

/// Each Shoot's name and scenes. A scene is set once the Worker has succeeded in the one before.
pub const STORIES: [(&str, &[Scene]); 12] = [
    ("healthy", &[HEALTHY]),
    ("large", &[Scene { version: OLD_KUBERNETES_VERSION, ..steady(12) }]),
    ("empty", &[Scene { has_schedule: true, ..steady(0) }]),
    ("workerless", &[Scene { machines: None, ..HEALTHY }]),
    ("creating", &[Scene { operation: OperationType::Create, standstill: Duration::from_mins(15), ..BUSY }]),
    ("hibernated", &[HIBERNATED]),
    ("hibernating", &[steady(1), Scene { wants_hibernation: true, machines: Some(1), ..BUSY }]),
    ("waking", &[HIBERNATED, Scene { is_hibernated: true, machines: Some(2), ..BUSY }]),
    ("restoring", &[RESTORING]),
    ("rolling", &[steady(5), Scene { machines: Some(5), image: "1.1.0", standstill: Duration::from_mins(25), ..BUSY }]),
    ("failing", &[steady(2), Scene { state: OperationState::Error, cloud_error: Some(QUOTA_ERROR), ..HEALTHY }]),
    ("meltdown", &[HEALTHY, Scene { mcm_replicas: 0, meltdown: true, ..HEALTHY }]),
];
