//! What the Pods of a Shoot's own components have in common.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec},
        core::v1::{
            ConfigMap, ConfigMapVolumeSource, Container, HTTPGetAction, PodSecurityContext, PodSpec, PodTemplateSpec,
            Probe, ResourceRequirements, SeccompProfile, SecurityContext, ServiceAccount, ServicePort,
            TopologySpreadConstraint, Volume, VolumeMount,
        },
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::LabelSelector, util::intstr::IntOrString},
};
use serde_json::Value;

use crate::{
    resources::{
        Key,
        full::{self, ObjectMeta, Resource},
        gardener::ROLE_LABEL,
        kubernetes::SYSTEM_NAMESPACE,
    },
    rules::{
        apply::string_map,
        manifests::operator::disruption_budget,
        shoot::{
            pass::Pass,
            plan::Progress,
            pools::{self, SYSTEM_COMPONENTS_LABEL},
        },
    },
};

const NOBODY: i64 = 65534;

/// One program in `kube-system`, which runs as the ServiceAccount of its name.
pub struct Workload {
    pub name: &'static str,
    /// The labels that identify its Pods.
    pub selector: BTreeMap<String, String>,
    pub container: Container,
    pub volumes: Vec<(Volume, VolumeMount)>,
    /// Of the files that it reads only once, so that a change to them restarts it.
    pub checksum: Option<String>,
}

impl Workload {
    /// Its account, a Deployment on the pools that admit system components, and its disruption budget.
    pub fn deployed(self, pass: Pass<'_>, replicas: i32) -> Vec<Value> {
        let (name, selector) = (self.name, self.selector.clone());
        let matching = LabelSelector { match_labels: Some(selector.clone()), ..LabelSelector::default() };
        let apart = TopologySpreadConstraint {
            topology_key: "kubernetes.io/hostname".into(),
            label_selector: Some(matching.clone()),
            max_skew: 1,
            when_unsatisfiable: "ScheduleAnyway".into(),
            ..TopologySpreadConstraint::default()
        };
        let template = self.template(PodSpec {
            priority_class_name: Some("system-cluster-critical".into()),
            node_selector: Some(string_map(&[(SYSTEM_COMPONENTS_LABEL, "true")])),
            tolerations: Some(pools::system_tolerations(pass.blueprint)),
            topology_spread_constraints: Some(vec![apart]),
            // None may depend on the cluster's DNS, which is one of them.
            dns_policy: Some("Default".into()),
            security_context: Some(PodSecurityContext {
                run_as_non_root: Some(true),
                run_as_user: Some(NOBODY),
                fs_group: Some(NOBODY),
                seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
                ..PodSecurityContext::default()
            }),
            ..PodSpec::default()
        });
        let spec = DeploymentSpec {
            replicas: Some(replicas),
            revision_history_limit: Some(2),
            selector: matching,
            template,
            ..DeploymentSpec::default()
        };
        let mut budget = disruption_budget(name, selector);
        budget.metadata = in_system(name);
        let deployment = Deployment { metadata: in_system(name), spec: Some(spec), status: None };
        vec![service_account(name), deployment.to_manifest(), budget.to_manifest()]
    }

    /// Its Pods. `pod` says where and how they run.
    pub fn template(self, pod: PodSpec) -> PodTemplateSpec {
        let mut labels = self.selector;
        labels.insert(ROLE_LABEL.into(), "system-component".into());
        let annotations = self.checksum.map(|checksum| string_map(&[("checksum/files", &checksum)]));
        let (volumes, mounts) = self.volumes.into_iter().unzip();
        PodTemplateSpec {
            metadata: Some(ObjectMeta { labels: Some(labels), annotations, ..ObjectMeta::default() }),
            spec: Some(PodSpec {
                service_account_name: Some(self.name.into()),
                containers: vec![Container { volume_mounts: Some(mounts), ..self.container }],
                volumes: Some(volumes),
                ..pod
            }),
        }
    }
}

/// A container without privileges, from the image of the same name.
pub fn container(pass: Pass<'_>, name: &str, args: Vec<String>, memory: &str) -> Progress<Container> {
    let requests = [("cpu".to_owned(), Quantity("20m".into())), ("memory".to_owned(), Quantity(memory.into()))];
    Ok(Container {
        name: name.into(),
        image: Some(pass.node_image(name, &pass.blueprint.spec().kubernetes.version, None)?),
        args: Some(args),
        resources: Some(ResourceRequirements { requests: Some(requests.into()), ..ResourceRequirements::default() }),
        security_context: Some(SecurityContext { allow_privilege_escalation: Some(false), ..Default::default() }),
        ..Container::default()
    })
}

/// Asks a path of a container every `period` seconds, and gives up after about half a minute.
pub fn probe(scheme: &str, port: i32, path: &str, period: i32) -> Probe {
    let request = HTTPGetAction {
        scheme: Some(scheme.into()),
        port: IntOrString::Int(port),
        path: Some(path.into()),
        ..HTTPGetAction::default()
    };
    Probe {
        http_get: Some(request),
        period_seconds: Some(period),
        timeout_seconds: Some(5),
        failure_threshold: Some(30 / period),
        ..Probe::default()
    }
}

/// One port of a Service, and the port of its Pods.
pub fn service_port(name: &str, protocol: &str, port: i32, target: i32) -> ServicePort {
    ServicePort {
        name: Some(name.into()),
        protocol: Some(protocol.into()),
        port,
        target_port: Some(IntOrString::Int(target)),
        ..ServicePort::default()
    }
}

/// The metadata of an object in `kube-system`.
pub fn in_system(name: &str) -> ObjectMeta {
    full::metadata(&Key::new(SYSTEM_NAMESPACE, name))
}

/// The manifest of an account in `kube-system`.
pub fn service_account(name: &str) -> Value {
    ServiceAccount { metadata: in_system(name), ..ServiceAccount::default() }.to_manifest()
}

/// The manifest of a ConfigMap in `kube-system`.
pub fn config_map(name: &str, data: BTreeMap<String, String>) -> Value {
    ConfigMap { metadata: in_system(name), data: Some(data), ..ConfigMap::default() }.to_manifest()
}

/// Mounts a ConfigMap as a directory.
pub fn config_volume(name: &str, directory: &str, is_optional: bool) -> (Volume, VolumeMount) {
    let source = ConfigMapVolumeSource { name: name.into(), optional: Some(is_optional), ..Default::default() };
    mounted(Volume { name: name.into(), config_map: Some(source), ..Volume::default() }, directory)
}

/// A volume, with its place in a container that only reads it.
pub fn mounted(volume: Volume, path: &str) -> (Volume, VolumeMount) {
    let name = volume.name.clone();
    (volume, VolumeMount { name, mount_path: path.into(), read_only: Some(true), ..VolumeMount::default() })
}
