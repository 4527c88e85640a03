//! The objects that make up a Shoot's MCM on its seed, as Gardener v1.149 has them.

use k8s_openapi::{
    api::{
        apps::v1::{Deployment, DeploymentSpec},
        autoscaling::v1::CrossVersionObjectReference,
        core::v1::{
            Container, ContainerPort, HTTPGetAction, PodSpec, PodTemplateSpec, Probe, ResourceRequirements,
            SecurityContext, Service, ServicePort, ServiceSpec, Toleration,
        },
        policy::v1::{PodDisruptionBudget, PodDisruptionBudgetSpec},
    },
    apimachinery::pkg::{api::resource::Quantity, util::intstr::IntOrString},
};

use super::{
    access, monitoring,
    names::{NAME, OWN_PORT, PORTS, WEBHOOK_LABEL, labelled, labels, selector},
};
use crate::{
    error::Result,
    resources::{
        full::{
            ObjectMeta, Resource,
            monitoring::{
                AutoscalerSpec, ContainerPolicy, ControlledValues, ResourcePolicy, ScalingMode, UpdateMode,
                UpdatePolicy, VerticalPodAutoscaler,
            },
        },
        gardener::ROLE_LABEL,
    },
    rules::{
        apply::{self, Component, Desired, Health, LiveObjects, string_map},
        manifests::{priority::Priority, shoot_access},
    },
};

const SCRAPED_PORTS_ANNOTATION: &str = "networking.resources.gardener.cloud/from-all-scrape-targets-allowed-ports";

/// A Shoot's MCM, as a component of its control plane. No object's name depends on these fields.
#[derive(Clone, Debug, Default)]
pub struct Mcm {
    pub image: String,
    pub replicas: i32,
    /// The Secret that the control plane's Pods mount to reach the Shoot. See [`shoot_access::kubeconfig_secret`].
    pub kubeconfig_secret: String,
    /// Whether nobody has prepared the seed, which then lacks priority classes and the webhook that mounts a token.
    pub is_on_a_bare_seed: bool,
}

impl Component for Mcm {
    fn name(&self) -> &'static str {
        NAME
    }

    /// What the Pod needs comes before it, and so is deleted after it.
    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        // Older Gardeners set a memory limit, and bounds for the autoscaler.
        let mut deployment = Desired::new(&self.deployment(live.namespace())).without(&[
            "spec",
            "template",
            "spec",
            "containers",
            NAME,
            "resources",
            "limits",
        ]);
        if self.is_on_a_bare_seed {
            deployment = deployment.without(&["spec", "template", "spec", "priorityClassName"]);
        }
        let autoscaler = Desired::new(&autoscaler())
            .without(&["spec", "resourcePolicy", "containerPolicies", NAME, "minAllowed"])
            .without(&["spec", "resourcePolicy", "containerPolicies", NAME, "maxAllowed"]);

        let mut objects = access::seed_objects(live)?;
        objects.extend([
            Desired::new(&service()),
            deployment,
            Desired::new(&disruption_budget()),
            autoscaler.optional(),
            Desired::new(&monitoring::alerts()).optional(),
            Desired::new(&monitoring::service_monitor()).optional(),
        ]);
        Ok(objects)
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        apply::deployment_health(live, NAME)
    }
}

impl Mcm {
    fn deployment(&self, namespace: &str) -> Deployment {
        let own_labels = labels(&[
            (ROLE_LABEL, "controlplane"),
            ("high-availability-config.resources.gardener.cloud/type", "controller"),
            (WEBHOOK_LABEL, "true"),
        ]);
        let pod_labels = labels(&[
            (ROLE_LABEL, "controlplane"),
            ("maintenance.gardener.cloud/restart", "true"),
            ("networking.gardener.cloud/to-dns", "allowed"),
            ("networking.gardener.cloud/to-private-networks", "allowed"),
            ("networking.gardener.cloud/to-public-networks", "allowed"),
            ("networking.gardener.cloud/to-runtime-apiserver", "allowed"),
            ("networking.resources.gardener.cloud/to-kube-apiserver-tcp-443", "allowed"),
        ]);
        let template = PodTemplateSpec {
            metadata: Some(ObjectMeta { labels: Some(pod_labels), ..ObjectMeta::default() }),
            spec: Some(self.pod(namespace)),
        };
        let spec = DeploymentSpec {
            replicas: Some(self.replicas),
            revision_history_limit: Some(2),
            selector: selector(),
            template,
            ..DeploymentSpec::default()
        };
        Deployment { metadata: labelled(NAME, own_labels), spec: Some(spec), status: None }
    }

    fn pod(&self, namespace: &str) -> PodSpec {
        let toleration = Toleration {
            key: Some("node-role.kubernetes.io/control-plane".into()),
            operator: Some("Exists".into()),
            ..Toleration::default()
        };
        PodSpec {
            containers: vec![self.container(namespace)],
            volumes: Some(vec![shoot_access::volume(&self.kubeconfig_secret, NAME)]),
            priority_class_name: (!self.is_on_a_bare_seed).then(|| Priority::CONTROLLER.name()),
            automount_service_account_token: self.is_on_a_bare_seed.then_some(true),
            service_account_name: Some(NAME.into()),
            termination_grace_period_seconds: Some(5),
            tolerations: Some(vec![toleration]),
            ..PodSpec::default()
        }
    }

    fn container(&self, namespace: &str) -> Container {
        let port = ContainerPort {
            name: Some(OWN_PORT.name.into()),
            container_port: OWN_PORT.number,
            protocol: Some("TCP".into()),
            ..ContainerPort::default()
        };
        let requests = [("cpu".to_owned(), Quantity("10m".into())), ("memory".to_owned(), Quantity("20M".into()))];
        Container {
            name: NAME.into(),
            image: Some(self.image.clone()),
            image_pull_policy: Some("IfNotPresent".into()),
            command: Some(command(namespace)),
            liveness_probe: Some(liveness_probe()),
            ports: Some(vec![port]),
            resources: Some(ResourceRequirements { requests: Some(requests.into()), ..Default::default() }),
            security_context: Some(SecurityContext { allow_privilege_escalation: Some(false), ..Default::default() }),
            volume_mounts: Some(vec![shoot_access::mount()]),
            ..Container::default()
        }
    }
}

fn command(namespace: &str) -> Vec<String> {
    vec![
        format!("./{NAME}"),
        "--control-kubeconfig=inClusterConfig".into(),
        "--machine-safety-overshooting-period=1m".into(),
        format!("--namespace={namespace}"),
        format!("--port={}", OWN_PORT.number),
        "--safety-up=2".into(),
        "--safety-down=1".into(),
        format!("--target-kubeconfig={}/kubeconfig", shoot_access::DIRECTORY),
        "--concurrent-syncs=30".into(),
        "--kube-api-qps=150".into(),
        "--kube-api-burst=200".into(),
        "--v=3".into(),
    ]
}

fn liveness_probe() -> Probe {
    let request = HTTPGetAction {
        path: Some("/healthz".into()),
        port: IntOrString::Int(OWN_PORT.number),
        scheme: Some("HTTP".into()),
        ..HTTPGetAction::default()
    };
    Probe {
        http_get: Some(request),
        initial_delay_seconds: Some(30),
        period_seconds: Some(10),
        timeout_seconds: Some(5),
        failure_threshold: Some(3),
        success_threshold: Some(1),
        ..Probe::default()
    }
}

fn service() -> Service {
    let scraped = PORTS.map(|port| format!(r#"{{"protocol":"TCP","port":{}}}"#, port.number)).join(",");
    let annotations = string_map(&[(SCRAPED_PORTS_ANNOTATION, &format!("[{scraped}]"))]);
    let ports = PORTS.map(|port| ServicePort {
        name: Some(port.name.into()),
        port: port.number,
        protocol: Some("TCP".into()),
        ..ServicePort::default()
    });
    let spec = ServiceSpec {
        type_: Some("ClusterIP".into()),
        cluster_ip: Some("None".into()),
        selector: Some(labels(&[])),
        ports: Some(ports.into()),
        ..ServiceSpec::default()
    };
    let metadata = ObjectMeta { annotations: Some(annotations), ..labelled(NAME, labels(&[])) };
    Service { metadata, spec: Some(spec), status: None }
}

fn disruption_budget() -> PodDisruptionBudget {
    let spec = PodDisruptionBudgetSpec {
        max_unavailable: Some(IntOrString::Int(1)),
        min_available: None,
        selector: Some(selector()),
        unhealthy_pod_eviction_policy: Some("AlwaysAllow".into()),
    };
    PodDisruptionBudget { metadata: labelled(NAME, labels(&[])), spec: Some(spec), status: None }
}

fn autoscaler() -> VerticalPodAutoscaler {
    let target_ref = CrossVersionObjectReference {
        api_version: Some(Deployment::KIND.api_version.into_owned()),
        kind: Deployment::KIND.name.into_owned(),
        name: NAME.into(),
    };
    let container_policies = vec![
        ContainerPolicy {
            container_name: NAME.into(),
            mode: None,
            controlled_values: Some(ControlledValues::RequestsOnly),
        },
        ContainerPolicy { container_name: "*".into(), mode: Some(ScalingMode::Off), controlled_values: None },
    ];
    let spec = AutoscalerSpec {
        target_ref,
        update_policy: Some(UpdatePolicy { update_mode: Some(UpdateMode::InPlaceOrRecreate) }),
        resource_policy: Some(ResourcePolicy { container_policies }),
    };
    VerticalPodAutoscaler { metadata: labelled(&format!("{NAME}-vpa"), string_map(&[(WEBHOOK_LABEL, "true")])), spec }
}

#[cfg(test)]
mod tests {
    use expect_test::expect_file;
    use serde_json::{Value, json};

    use super::*;
    use crate::{
        resources::full::resource_manager::ManagedResource,
        rules::apply::{ObjectId, plan},
    };

    const NAMESPACE: &str = "shoot--dev--alpha";

    fn mcm() -> Mcm {
        Mcm {
            image: "registry.example/mcm:v1".into(),
            replicas: 1,
            kubeconfig_secret: shoot_access::kubeconfig_secret(None),
            is_on_a_bare_seed: false,
        }
    }

    /// The name of the Secret with the manifests is a hash of them, so this pins those too.
    #[test]
    fn a_new_mcm_has_these_objects() {
        let plan = plan(&mcm(), &LiveObjects::new(NAMESPACE)).unwrap();
        expect_file!["../../../tests/golden/mcm/create.txt"].assert_eq(&plan.to_string());
    }

    #[test]
    fn an_older_gardenlets_objects_lose_only_what_is_outdated() {
        let mut live = LiveObjects::new(NAMESPACE);
        for step in plan(&mcm(), &live).unwrap().steps {
            let mut object = step.object.unwrap();
            object["metadata"]["labels"].as_object_mut().unwrap().remove("espalier.dev/component");
            object["metadata"]["annotations"].as_object_mut().unwrap().remove("espalier.dev/applied");
            outdate(&step.id, &mut object);
            live.set(&step.id, Some(object));
        }
        let takeover = plan(&mcm(), &live).unwrap();
        expect_file!["../../../tests/golden/mcm/take-over.txt"].assert_eq(&takeover.to_string());
        assert!(plan(&mcm(), &takeover.applied_to(&live)).unwrap().steps.is_empty());
    }

    fn outdate(id: &ObjectId, object: &mut Value) {
        if id.kind == Deployment::KIND {
            let containers = object["spec"]["template"]["spec"]["containers"].as_array_mut().unwrap();
            containers[0]["resources"]["limits"] = json!({"memory": "3000Mi"});
            containers[0]["command"].as_array_mut().unwrap().push("--delete-migrated-machine-class=true".into());
            containers.push(json!({"name": "provider", "resources": {"limits": {"memory": "1Gi"}}}));
        } else if id.kind == VerticalPodAutoscaler::KIND {
            object["spec"]["resourcePolicy"]["containerPolicies"][0]["maxAllowed"] = json!({"cpu": "2"});
        } else if id.kind == ManagedResource::KIND {
            object["metadata"]["annotations"]["reference.resources.gardener.cloud/secret-0"] = "older".into();
        }
    }
}
