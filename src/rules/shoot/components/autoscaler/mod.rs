//! Gardener's cluster-autoscaler, which resizes the MachineDeployments of pools that have a range.

mod command_line;
mod in_shoot;

use std::sync::Arc;

use k8s_openapi::{
    api::{
        apps::v1::Deployment,
        core::v1::{EnvVar, Namespace},
        rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding},
    },
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use serde_json::Value;

pub use self::command_line::SETTINGS;
use self::command_line::{flags, kubeconfig};
use super::{
    deployment::{self, pod_selector},
    lifecycle::{ControlPlaneComponent, Tier},
    names::{AUTOSCALER as NAME, TO_API_SERVER},
    shared_secrets::SharedSecrets,
};
use crate::{
    error::Result,
    resources::{
        annotations::MELTDOWN_ANNOTATION,
        full::{
            AnyObject, Resource, Typed,
            extensions::{AnyExtension, MachineDeploymentBounds, Worker},
            gardener::Shoot,
            resource_manager::ManagedResource,
        },
    },
    rules::{
        apply::{Component, Desired, Health, LiveObjects, deployment_health},
        care::workloads::{Problem, Workloads},
        manifests::{
            managed,
            operator::{Invocation, Operator, named},
            priority::Priority,
            rbac::{READ, account, cluster_binding, role_ref, rule},
            shoot_access,
        },
        shoot::{
            extension,
            pass::Pass,
            plan::{Intent, Next, Progress},
        },
        worker::autoscaling,
    },
};

const MANAGED_RESOURCE: &str = "shoot-core-cluster-autoscaler";

/// A Shoot has it only on a prepared seed.
pub struct Autoscaler;

impl Autoscaler {
    /// Stops it before the machines change, if the Shoot is to sleep or has no pool with a range any more.
    pub fn pause_unless_needed(pass: Pass<'_>) -> Progress {
        let shoot = &pass.blueprint.shoot.full;
        if Self.is_wanted_by(shoot) {
            return if shoot.wants_hibernation() { Self.stop(pass) } else { Ok(()) };
        }
        Self.stop(pass)?;
        Self.delete(pass)?;
        pass.seed().delete(&ManagedResource::KIND, MANAGED_RESOURCE)
    }
}

impl ControlPlaneComponent for Autoscaler {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tier(&self) -> Tier {
        Tier::Autoscaler
    }

    fn is_wanted_by(&self, shoot: &Shoot) -> bool {
        shoot
            .spec
            .provider
            .workers
            .iter()
            .any(|pool| pool.maximum.unwrap_or_default() > pool.minimum.unwrap_or_default())
    }

    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let blueprint = pass.blueprint;
        let groups = node_groups(pass)?;
        let_watch_deployments(pass)?;
        pass.seed().apply(Arc::new(DesiredAutoscaler {
            image: deployment::image(pass, NAME)?,
            kubeconfig_secret: SharedSecrets::generic_kubeconfig(pass)?,
            is_asleep: blueprint.shoot.full.wants_hibernation(),
            args: flags(blueprint, &groups).args,
            in_shoot: in_shoot::manifests(&groups),
        }))
    }

    fn problem(&self, workloads: &Workloads) -> Option<Problem> {
        deployment::problem(workloads, NAME).filter(|_| workloads.is_prepared)
    }
}

/// The MachineDeployments, as soon as the Worker has listed them in this attempt.
///
/// It does not wait for their machines, since emptying an old pool may need the autoscaler to grow a new one.
fn node_groups(pass: Pass<'_>) -> Progress<Vec<MachineDeploymentBounds>> {
    let name = pass.blueprint.name();
    let pending = || Next::wait(format!("Worker {name} has not listed its MachineDeployments"));
    let request: AnyExtension = pass.seed().get_of(&Worker::KIND, name)?.ok_or_else(pending)?;
    let asked = request.requested_at().filter(|asked| *asked >= pass.blueprint.began).ok_or_else(pending)?;
    let status = pass.seed().require::<Worker>(name)?.status;
    let is_fresh =
        autoscaling::published_at(&status).is_some_and(|published| published.as_second() >= asked.as_second());
    // The extension's clock may be behind ours.
    if is_fresh || extension::judge(&Worker::KIND, &request).is_ok() {
        return Ok(status.machine_deployments.unwrap_or_default());
    }
    Err(pending())
}

/// It does nothing unless it sees MCM run, and looks for that in all namespaces at once. So no Role would do.
fn let_watch_deployments(pass: Pass<'_>) -> Progress {
    const ROLE: &str = "espalier:cluster-autoscaler";
    let seed = pass.seed();
    let role = ClusterRole { rules: Some(vec![rule(&["apps"], &["deployments"], READ)]), ..ClusterRole::default() };
    seed.create(&ClusterRole::KIND, ROLE, Intent::Create, role.to_manifest())?;

    let namespace: AnyObject = seed.require_of(&Namespace::KIND, seed.namespace())?;
    let owner = OwnerReference {
        api_version: Namespace::KIND.api_version.into_owned(),
        kind: Namespace::KIND.name.into_owned(),
        name: seed.namespace().into(),
        uid: namespace.metadata.uid.unwrap_or_default(),
        ..OwnerReference::default()
    };
    let mut binding = cluster_binding(&format!("{ROLE}:{}", seed.namespace()), ROLE, account(seed.namespace(), NAME));
    binding.metadata.owner_references = Some(vec![owner]);
    seed.create(&ClusterRoleBinding::KIND, binding.name(), Intent::Create, binding.to_manifest())
}

struct DesiredAutoscaler {
    image: String,
    kubeconfig_secret: String,
    is_asleep: bool,
    args: Vec<String>,
    in_shoot: Vec<Value>,
}

impl Component for DesiredAutoscaler {
    fn name(&self) -> &'static str {
        NAME
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let running: Deployment = live.get(NAME)?.unwrap_or_default();
        let is_held_down = running.annotation(MELTDOWN_ANNOTATION).is_some() && deployment::replicas(&running) == 0;
        let variable = |name: &str, value: String| EnvVar { name: name.into(), value: Some(value), value_from: None };
        let operator = Operator {
            name: NAME,
            image: self.image.clone(),
            replicas: i32::from(!self.is_asleep && !is_held_down),
            priority: Priority::CONTROLLER,
            selector: pod_selector(NAME),
            destinations: TO_API_SERVER.into(),
            invocation: Invocation::Command {
                program: "/cluster-autoscaler",
                args: self.args.clone(),
                env: vec![
                    variable("CONTROL_NAMESPACE", live.namespace().into()),
                    variable("TARGET_KUBECONFIG", kubeconfig()),
                ],
            },
            volumes: vec![(shoot_access::volume(&self.kubeconfig_secret, NAME), shoot_access::mount())],
            health_port: None,
        };
        let machines = ["machineclasses", "machinedeployments", "machines", "machinesets"];
        let rules = vec![rule(&["machine.sapcloud.io"], &machines, &["get", "list", "watch", "patch", "update"])];
        let subjects = Some(vec![account(live.namespace(), NAME)]);
        let mut objects = vec![
            Desired::new(&Role { metadata: named(NAME), rules: Some(rules) }),
            Desired::new(&RoleBinding { metadata: named(NAME), role_ref: role_ref(&Role::KIND, NAME), subjects }),
            Desired::new(&shoot_access::token_request(NAME)),
        ];
        objects.extend(managed::in_shoot(MANAGED_RESOURCE, &self.in_shoot, live)?);
        objects.extend(operator.objects());
        Ok(objects)
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        deployment_health(live, NAME)
    }
}
