//! The MachineClass, its Secret and the MachineDeployment of one pool in one zone.
//!
//! Each `apply` function edits the object that exists, or an empty one, and leaves what others have added.

use std::collections::BTreeMap;

use k8s_openapi::{ByteString, api::core::v1::Secret};

use crate::resources::{
    Key,
    annotations::ADOPTED_ANNOTATION,
    full::{
        Resource, Typed,
        extensions::{McmSettings, WorkerPool},
        machines::{
            ClassReference, MachineClass, MachineDeployment, MachineSpec, RollingUpdate, Strategy, StrategyType,
        },
    },
    machines::DEPLOYMENT_LABEL,
};

/// The label selector for the Secrets of MachineClasses.
pub const CLASS_SECRETS: &str = "gardener.cloud/purpose=machineclass";
const POOL_LABEL: &str = "worker.gardener.cloud/pool";
const MIN_READY_SECONDS: i32 = 500;

/// The pool's option, and the MachineDeployment's annotation that passes it on to cluster-autoscaler.
const AUTOSCALER_OPTIONS: [(&str, &str); 5] = [
    ("scaleDownUtilizationThreshold", "autoscaler.gardener.cloud/scale-down-utilization-threshold"),
    ("scaleDownGpuUtilizationThreshold", "autoscaler.gardener.cloud/scale-down-gpu-utilization-threshold"),
    ("scaleDownUnneededTime", "autoscaler.gardener.cloud/scale-down-unneeded-time"),
    ("scaleDownUnreadyTime", "autoscaler.gardener.cloud/scale-down-unready-time"),
    ("maxNodeProvisionTime", "autoscaler.gardener.cloud/max-node-provision-time"),
];

/// The plan for one pool in one zone.
#[derive(Clone, Debug, PartialEq)]
pub struct Zone<'a> {
    pub pool: &'a WorkerPool,
    /// The name of the MachineDeployment.
    pub name: String,
    /// The name of the MachineClass and its Secret. A new one replaces every machine.
    pub class_name: String,
    /// This zone's part of the pool's minimum.
    pub minimum: u32,
    /// This zone's part of the pool's maximum.
    pub maximum: u32,
    pub(super) namespace: &'a str,
    pub(super) rollout: RollingUpdate,
    /// This zone's part of the failed machines that the pool may keep.
    pub(super) preserved: u32,
    /// The class without its metadata and its Secret, which both follow from `class_name`.
    pub(super) class: MachineClass,
}

impl Zone<'_> {
    /// The same zone with the class of another revision.
    pub fn with_class_name(&self, name: &str) -> Self {
        Self { class_name: name.to_owned(), ..self.clone() }
    }

    /// Makes `class` this zone's.
    pub fn apply_to_class(&self, class: &mut MachineClass) {
        *class = MachineClass {
            metadata: std::mem::take(&mut class.metadata),
            secret_ref: Some(Key::new(self.namespace, &self.class_name).into()),
            ..self.class.clone()
        };
    }

    /// Makes `deployment` this zone's.
    ///
    /// The template's own annotations stay: one of them records the last rollout, and dropping it would start another.
    pub fn apply_to_deployment(&self, deployment: &mut MachineDeployment, is_hibernating: bool) {
        deployment.set_label(POOL_LABEL, &self.pool.name);
        // MCM copies this to the MachineSets, with which it reaches the next seed.
        deployment.set_annotation(ADOPTED_ANNOTATION, "true");
        for (option, annotation) in AUTOSCALER_OPTIONS {
            match self.pool.cluster_autoscaler.as_ref().and_then(|options| options.get(option)) {
                Some(value) => deployment.set_annotation(annotation, value),
                None => deployment.remove_annotation(annotation),
            }
        }

        let spec = &mut deployment.spec;
        spec.replicas = if is_hibernating { 0 } else { self.within_bounds(spec.replicas) };
        spec.min_ready_seconds = Some(MIN_READY_SECONDS);
        spec.revision_history_limit = Some(0);
        spec.auto_preserve_failed_machine_max = i32::try_from(self.preserved).ok().filter(|count| *count > 0);
        spec.strategy =
            Strategy { r#type: Some(StrategyType::RollingUpdate), rolling_update: Some(self.rollout.clone()) };
        for labels in [&mut spec.selector.match_labels, &mut spec.template.metadata.labels] {
            labels.get_or_insert_default().insert(DEPLOYMENT_LABEL.to_owned(), self.name.clone());
        }
        self.apply_to_machine(&mut spec.template.spec);
    }

    /// Within its bounds, the count is cluster-autoscaler's. A new deployment has none, and so gets the minimum.
    fn within_bounds(&self, replicas: i32) -> i32 {
        let replicas = i64::from(replicas).clamp(self.minimum.into(), self.maximum.into());
        i32::try_from(replicas).unwrap_or(i32::MAX)
    }

    fn apply_to_machine(&self, machine: &mut MachineSpec) {
        machine.class = ClassReference { kind: MachineClass::KIND.name.into_owned(), name: self.class_name.clone() };

        let settings: McmSettings = self.pool.machine_controller_manager.clone().unwrap_or_default();
        machine.drain_timeout = settings.machine_drain_timeout;
        machine.health_timeout = settings.machine_health_timeout;
        machine.creation_timeout = settings.machine_creation_timeout;
        machine.machine_preserve_timeout = settings.machine_preserve_timeout;
        machine.disable_health_timeout = settings.disable_health_timeout;
        machine.max_evict_retries = settings.max_evict_retries;
        machine.node_conditions = settings.node_conditions.map(|conditions| conditions.join(","));

        let unless_empty = |map: &Option<BTreeMap<String, String>>| map.clone().filter(|map| !map.is_empty());
        let node = &mut machine.node_template;
        node.metadata.labels = unless_empty(&self.pool.labels);
        node.metadata.annotations = unless_empty(&self.pool.annotations);
        node.spec.taints = self.pool.taints.clone().filter(|taints| !taints.is_empty());
    }
}

/// Makes `secret` that of a class whose machines boot from `user_data`.
pub fn apply_to_secret(secret: &mut Secret, user_data: &ByteString) {
    let (label, value) = CLASS_SECRETS.split_once('=').unwrap_or_default();
    secret.set_label(label, value);
    secret.type_ = Some("Opaque".to_owned());
    secret.data.get_or_insert_default().insert("userData".to_owned(), user_data.clone());
}
