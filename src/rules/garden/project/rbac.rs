//! The roles and bindings that give a Project's members their rights.

use std::collections::{BTreeSet, HashSet};

use serde_json::{Value, json};

use super::namespace;
use crate::{
    resources::{
        Meta, Object,
        gardener::{
            ROLE_LABEL,
            project::{Member, NAME_LABEL, Project},
        },
        json,
        rbac::{ClusterRole, ClusterRoleBinding, GROUP, RoleBinding, Subject},
    },
    rules::metadata::controller_reference,
};

const SYSTEM: &str = "gardener.cloud:system";
const EXTENSION_ROLE: &str = "extension-project-role";

/// Each object is a merge patch of whatever exists under its name.
#[derive(Debug, Default)]
pub struct Grants {
    pub cluster_roles: Vec<Value>,
    pub cluster_role_bindings: Vec<Value>,
    pub role_bindings: Vec<Value>,
}

pub fn grants(project: &Project) -> Grants {
    let (name, namespace) = (&project.metadata.name, namespace::name(project));
    let owner: Vec<&Subject> = project.spec.owner.iter().collect();
    let holders = |wanted: &[&str]| -> Vec<&Subject> {
        let holds = |member: &&Member| roles(project, member).any(|role| wanted.contains(&role));
        project.spec.members.iter().filter(holds).map(|member| &member.subject).collect()
    };
    let (members, viewers) = (holders(&["admin", "owner"]), holders(&["viewer"]));
    let object = |namespace: Option<&str>, name: &str, body: Value| {
        let owners = [controller_reference(project, false)];
        json::merged(body, &json!({"metadata": {"name": name, "namespace": namespace, "ownerReferences": owners}}))
    };

    let mut grants = Grants::default();
    for (role, subjects, verbs) in [
        ("project", &owner, &["get", "patch", "manage-members", "update", "delete"][..]),
        ("project-member", &members, &["get", "patch", "update", "delete"]),
        ("project-viewer", &viewers, &["get"]),
        ("project-uam", &holders(&["uam"]), &["get", "manage-members", "patch", "update"]),
    ] {
        let on_namespace = (role != "project-uam").then(|| rule("", "namespaces", &namespace, &["get"]));
        let rules: Value =
            on_namespace.into_iter().chain([rule("core.gardener.cloud", "projects", name, verbs)]).collect();
        let role = format!("{SYSTEM}:{role}:{name}");
        grants.cluster_roles.push(object(None, &role, json!({"rules": rules, "aggregationRule": null})));
        grants.cluster_role_bindings.push(object(None, &role, binding(&role, subjects)));
    }
    let account_managers = [owner.clone(), holders(&["serviceaccountmanager", "owner"])].concat();
    for (role, subjects) in [("member", members), ("viewer", viewers), ("serviceaccountmanager", account_managers)] {
        let role = format!("{SYSTEM}:project-{role}");
        grants.role_bindings.push(object(Some(&namespace), &role, binding(&role, &subjects)));
    }
    for extension in extension_roles(project) {
        let role = extension_role_name(project, extension);
        let labels = json!({"metadata": {"labels": {ROLE_LABEL: EXTENSION_ROLE, NAME_LABEL: name}}});
        // Kubernetes fills in the rules.
        let selector = json!({"matchLabels": {"rbac.gardener.cloud/aggregate-to-extension-role": extension}});
        let aggregation = json!({"aggregationRule": {"clusterRoleSelectors": [selector]}});
        let binding = binding(&role, &holders(&[&format!("extension:{extension}")]));
        grants.cluster_roles.push(object(None, &role, json::merged(aggregation, &labels)));
        grants.role_bindings.push(object(Some(&namespace), &role, json::merged(binding, &labels)));
    }
    grants
}

/// Whether it is the role or binding of an extension role that no member has any more.
pub fn is_left_over(project: &Project, meta: &Meta) -> bool {
    meta.labels.get(NAME_LABEL) == Some(&project.metadata.name)
        && meta.labels.get(ROLE_LABEL) == Some(EXTENSION_ROLE)
        && !extension_roles(project).into_iter().any(|role| extension_role_name(project, role) == meta.name)
}

/// As Gardener's API server leaves them: `viewer` by default, and `owner` for the owner alone.
fn roles<'a>(project: &'a Project, member: &'a Member) -> impl Iterator<Item = &'a str> {
    let named = [&member.role].into_iter().chain(&member.roles).map(String::as_str).filter(|role| !role.is_empty());
    let default = (member.role.is_empty() && member.roles.is_empty()).then_some("viewer");
    let owner = (project.spec.owner.as_ref() == Some(&member.subject)).then_some("owner");
    named.filter(|role| *role != "owner" || project.spec.owner.is_none()).chain(default).chain(owner)
}

fn extension_roles(project: &Project) -> BTreeSet<&str> {
    let roles = project.spec.members.iter().flat_map(|member| roles(project, member));
    roles.filter_map(|role| role.strip_prefix("extension:")).collect()
}

fn extension_role_name(project: &Project, role: &str) -> String {
    format!("gardener.cloud:extension:project:{}:{role}", project.metadata.name)
}

fn rule(group: &str, resource: &str, name: &str, verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": [resource], "resourceNames": [name], "verbs": verbs})
}

fn binding(role: &str, subjects: &[&Subject]) -> Value {
    let mut seen = HashSet::new();
    let subjects: Vec<Value> = (subjects.iter().filter(|subject| seen.insert(**subject)))
        .map(|subject| {
            json::merged(json!(subject), &json!({"apiGroup": (subject.kind != "ServiceAccount").then_some(GROUP)}))
        })
        .collect();
    json!({
        "roleRef": {"apiGroup": GROUP, "kind": ClusterRole::KIND.name, "name": role},
        "subjects": (!subjects.is_empty()).then_some(subjects),
    })
}

/// One of the three kinds that [`Grants`] holds.
pub trait Grant: Object {
    fn grants_the_same(&self, wanted: &Self) -> bool;

    /// Whether writing `wanted` would change nothing that matters.
    fn satisfies(&self, wanted: &Self) -> bool {
        let (actual, meta) = (self.meta(), wanted.meta());
        self.grants_the_same(wanted)
            && actual.owner_references == meta.owner_references
            && meta.labels.iter().all(|(label, value)| actual.labels.get(label) == Some(value))
    }
}

impl Grant for ClusterRole {
    fn grants_the_same(&self, wanted: &Self) -> bool {
        self.aggregation_rule == wanted.aggregation_rule
            && (self.aggregation_rule.is_some() || self.rules == wanted.rules)
    }
}

impl Grant for ClusterRoleBinding {
    fn grants_the_same(&self, wanted: &Self) -> bool {
        self.role_ref == wanted.role_ref && self.subjects == wanted.subjects
    }
}

impl Grant for RoleBinding {
    fn grants_the_same(&self, wanted: &Self) -> bool {
        self.role_ref == wanted.role_ref && self.subjects == wanted.subjects
    }
}
