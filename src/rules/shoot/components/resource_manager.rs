//! The Shoot's gardener-resource-manager, by which extensions put their objects into the Shoot and get their tokens.

use std::sync::Arc;

use k8s_openapi::api::{
    apps::v1::Deployment,
    rbac::v1::{Role, RoleBinding},
};
use serde_json::{Value, json};

use super::{
    cluster_access::admin_account,
    deployment::{self, pod_selector, replicas},
    lifecycle::{ControlPlaneComponent, Tier},
    names::TO_API_SERVER,
    shared_secrets::SharedSecrets,
    shoot_webhooks,
};
use crate::{
    error::Result,
    resources::{
        full::Resource,
        kubernetes::{NODE_LEASE_NAMESPACE, SYSTEM_NAMESPACE},
    },
    rules::{
        apply::{Component, Desired, Health, LiveObjects, deployment_health},
        care::workloads::{Problem, Workloads},
        manifests::{
            managed,
            network::{self, Source},
            operator::{Invocation, Operator, named},
            priority::Priority,
            rbac::{CORE_GROUP, account, leader_election, role_ref, rule},
            shoot_access,
        },
        resource_manager::{self, HEALTH_PORT, NAME, WEBHOOK_PORT},
        shoot::{
            blueprint::Blueprint,
            certificates::Certificate,
            endpoint::Endpoint,
            keys,
            pass::Pass,
            plan::Progress,
            pools::{self, SYSTEM_COMPONENTS_LABEL},
            tokens,
        },
    },
};

const MANAGED_RESOURCE: &str = "shoot-core-gardener-resource-manager";

/// A Shoot has it only on a prepared seed.
pub struct ResourceManager;

impl ControlPlaneComponent for ResourceManager {
    fn name(&self) -> &'static str {
        NAME
    }

    fn tier(&self) -> Tier {
        Tier::Resources
    }

    fn certificates(&self, blueprint: &Blueprint, _: &Endpoint) -> Vec<Certificate> {
        Vec::from_iter(
            blueprint
                .is_seed_prepared
                .then(|| resource_manager::certificate(&blueprint.namespace, keys::CA).changed_last()),
        )
    }

    fn deploy(&self, pass: Pass<'_>) -> Progress {
        let blueprint = pass.blueprint;
        if !blueprint.stays_asleep {
            let_in(pass)?;
        }
        let cluster_ca = keys::bundle(pass.seed(), keys::CA)?;
        let api_server = blueprint.internal_host().unwrap_or(super::endpoint(pass)?.host);
        pass.seed().apply(Arc::new(DesiredResourceManager {
            image: deployment::image(pass, NAME)?,
            kubeconfig_secret: SharedSecrets::generic_kubeconfig(pass)?,
            // A second one keeps the webhooks up, without which no system Pod of the Shoot can start.
            min_replicas: if blueprint.stays_asleep { 0 } else { blueprint.members().min(2) },
            settings: settings(blueprint, &api_server),
            webhooks: shoot_webhooks::manifests(blueprint, &cluster_ca),
        }))
    }

    fn wake(&self, pass: Pass<'_>) -> Progress {
        if !pass.seed().has(&Deployment::KIND, NAME)? {
            return Ok(());
        }
        let_in(pass)?;
        deployment::wake(pass, NAME)
    }

    /// A control plane that was last reconciled on a seed without preparation has none.
    fn problem(&self, workloads: &Workloads) -> Option<Problem> {
        deployment::problem(workloads, NAME).filter(|_| workloads.is_prepared)
    }
}

/// Whether the Shoot has a gardener-resource-manager, or gets one in this attempt.
pub fn has_resource_manager(pass: Pass<'_>) -> Progress<bool> {
    let blueprint = pass.blueprint;
    Ok(blueprint.is_seed_prepared && (blueprint.flow.builds() || pass.seed().has(&Deployment::KIND, NAME)?))
}

/// It renews its own token while it runs. It cannot get the first one, nor one that has expired while it slept.
fn let_in(pass: Pass<'_>) -> Progress {
    pass.cluster().apply(Arc::new(AccountInShoot))?;
    tokens::provide(pass, NAME)
}

struct AccountInShoot;

impl Component for AccountInShoot {
    fn name(&self) -> &'static str {
        NAME
    }

    fn desired(&self, _: &LiveObjects) -> Result<Vec<Desired>> {
        Ok(admin_account(NAME).into())
    }
}

/// `api_server` is the host at which the Shoot's Pods find their API server.
fn settings(blueprint: &Blueprint, api_server: &str) -> Value {
    let has_nodes = blueprint.has_workers();
    let system_nodes = json!({SYSTEM_COMPONENTS_LABEL: "true"});
    json!({
        "sourceClientConnection": {"namespaces": [blueprint.namespace]},
        "targetClientConnection": {
            "kubeconfig": format!("{}/kubeconfig", shoot_access::DIRECTORY),
            "namespaces": [SYSTEM_NAMESPACE, NODE_LEASE_NAMESPACE],
        },
        "controllers": {
            "garbageCollector": {"enabled": true},
            // The Shoot's users can change what it has applied.
            "managedResource": {"alwaysUpdate": true},
            "tokenRequestor": {"enabled": true},
            "csrApprover": {"enabled": has_nodes, "machineNamespace": blueprint.namespace},
            "nodeCriticalComponents": {"enabled": has_nodes},
        },
        "webhooks": {
            "nodeAgentAuthorizer": {
                "enabled": has_nodes, "machineNamespace": blueprint.namespace, "authorizeWithSelectors": true,
            },
            "projectedTokenMount": {"enabled": has_nodes},
            "kubernetesServiceHost": {"enabled": has_nodes, "host": api_server},
            "systemComponentsConfig": {
                "enabled": has_nodes, "nodeSelector": system_nodes, "podNodeSelector": system_nodes,
                "podTolerations": pools::system_tolerations(blueprint),
            },
        },
    })
}

struct DesiredResourceManager {
    image: String,
    kubeconfig_secret: String,
    min_replicas: i32,
    settings: Value,
    /// What registers its webhooks in the Shoot.
    webhooks: Vec<Value>,
}

impl Component for DesiredResourceManager {
    fn name(&self) -> &'static str {
        NAME
    }

    fn desired(&self, live: &LiveObjects) -> Result<Vec<Desired>> {
        let access = (shoot_access::volume(&self.kubeconfig_secret, NAME), shoot_access::mount());
        let operator = Operator {
            name: NAME,
            image: self.image.clone(),
            replicas: replicas(&live.get(NAME)?.unwrap_or_default()).max(self.min_replicas),
            priority: Priority::SHOOT_WEBHOOKS,
            selector: pod_selector(NAME),
            destinations: TO_API_SERVER.into(),
            invocation: Invocation::Config(resource_manager::config(live.namespace(), &self.settings)),
            volumes: vec![resource_manager::certificate_volume(), access],
            health_port: Some(HEALTH_PORT),
        };
        let binding = RoleBinding {
            metadata: named(NAME),
            role_ref: role_ref(&Role::KIND, NAME),
            subjects: Some(vec![account(live.namespace(), NAME)]),
        };
        let admitted = network::annotations(&[Source::ApiServer(WEBHOOK_PORT)]);
        let mut objects = vec![
            Desired::new(&role()),
            Desired::new(&binding),
            Desired::new(&shoot_access::token_request(NAME)),
            Desired::new(&resource_manager::service(pod_selector(NAME), Some(admitted))),
        ];
        objects.extend(operator.objects());
        if !self.webhooks.is_empty() {
            objects.extend(managed::in_shoot(MANAGED_RESOURCE, &self.webhooks, live)?);
        }
        Ok(objects)
    }

    fn health(&self, live: &LiveObjects) -> Result<Health> {
        deployment_health(live, NAME)
    }
}

/// Its rights in the control plane's namespace.
fn role() -> Role {
    const EDIT: &[&str] = &["get", "list", "watch", "patch", "update"];
    let mut rules = vec![
        rule(&["resources.gardener.cloud"], &["managedresources", "managedresources/status"], EDIT),
        rule(&[CORE_GROUP], &["secrets"], EDIT),
        rule(&[CORE_GROUP], &["events"], &["create"]),
        rule(&["machine.sapcloud.io"], &["machines"], &["get", "list", "watch"]),
    ];
    rules.extend(leader_election(&[NAME]));
    Role { metadata: named(NAME), rules: Some(rules) }
}
