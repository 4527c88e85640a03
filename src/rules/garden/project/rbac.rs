//! The roles and bindings that give a Project's members their rights.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use k8s_openapi::{
    api::rbac::v1::{AggregationRule, ClusterRole, ClusterRoleBinding, PolicyRule, RoleBinding, RoleRef, Subject},
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};

use super::namespace;
use crate::{
    error::Result,
    resources::{
        Key, Meta, View, decode,
        full::{self, ObjectMeta, Resource, Typed},
        gardener::{
            ROLE_LABEL,
            project::{Member, NAME_LABEL, Project},
        },
        rbac::{self as view, GROUP},
    },
    rules::metadata::controlled_by,
};

const SYSTEM: &str = "gardener.cloud:system";
const EXTENSION_ROLE: &str = "extension-project-role";
const AGGREGATION_LABEL: &str = "rbac.gardener.cloud/aggregate-to-extension-role";

/// All the roles and bindings that a Project is to have.
#[derive(Debug, Default)]
pub struct Grants {
    pub cluster_roles: Vec<ClusterRole>,
    pub cluster_role_bindings: Vec<ClusterRoleBinding>,
    pub role_bindings: Vec<RoleBinding>,
}

/// The roles and bindings that follow from the Project's owner and members.
pub fn grants(project: &Project) -> Grants {
    let owner: Vec<&view::Subject> = owner(project).into_iter().collect();
    let admins = [holders(project, &["admin", "owner"]), owner.clone()].concat();
    let viewers = holders(project, &["viewer"]);
    let access_managers = holders(project, &["uam"]);
    let account_managers = [owner.clone(), holders(project, &["serviceaccountmanager", "owner"])].concat();

    let on_project = |verbs: &[&str]| rule("core.gardener.cloud", "projects", &project.metadata.name, verbs);
    let on_both = |verbs: &[&str]| vec![rule("", "namespaces", &namespace::name(project), &["get"]), on_project(verbs)];
    let owner_rules = on_both(&["get", "patch", "manage-members", "update", "delete"]);
    let access_manager_rules = vec![on_project(&["get", "manage-members", "patch", "update"])];

    let mut grants = Grants::default();
    grants.add_cluster_role(project, "project", &owner, owner_rules);
    grants.add_cluster_role(project, "project-member", &admins, on_both(&["get", "patch", "update", "delete"]));
    grants.add_cluster_role(project, "project-viewer", &viewers, on_both(&["get"]));
    grants.add_cluster_role(project, "project-uam", &access_managers, access_manager_rules);
    // Gardener's installation brings these three roles, which all Projects share.
    for (role, subjects) in [("member", admins), ("viewer", viewers), ("serviceaccountmanager", account_managers)] {
        grants.role_bindings.push(role_binding(project, &format!("{SYSTEM}:project-{role}"), &subjects));
    }
    for extension in extension_roles(project) {
        grants.add_extension_role(project, extension);
    }
    grants
}

impl Grants {
    /// Adds a role for the Project and its namespace themselves, which are cluster-scoped, and its binding.
    fn add_cluster_role(&mut self, project: &Project, role: &str, holders: &[&view::Subject], rules: Vec<PolicyRule>) {
        let name = format!("{SYSTEM}:{role}:{}", project.metadata.name);
        let metadata = owned_by(project, &Key::cluster_scoped(&name));
        self.cluster_roles.push(ClusterRole { metadata: metadata.clone(), rules: Some(rules), aggregation_rule: None });
        let binding = ClusterRoleBinding { metadata, role_ref: role_ref(&name), subjects: subjects(holders) };
        self.cluster_role_bindings.push(binding);
    }

    /// Adds a role whose rules Kubernetes gathers from the roles that extensions bring, and its binding.
    fn add_extension_role(&mut self, project: &Project, extension: &str) {
        let name = extension_role_name(project, extension);
        let match_labels = BTreeMap::from([(AGGREGATION_LABEL.to_owned(), extension.to_owned())]);
        let selector = LabelSelector { match_labels: Some(match_labels), match_expressions: None };
        let mut role = ClusterRole {
            metadata: owned_by(project, &Key::cluster_scoped(&name)),
            aggregation_rule: Some(AggregationRule { cluster_role_selectors: Some(vec![selector]) }),
            rules: None,
        };
        let mut binding = role_binding(project, &name, &holders(project, &[&format!("extension:{extension}")]));
        for (label, value) in [(ROLE_LABEL, EXTENSION_ROLE), (NAME_LABEL, &project.metadata.name)] {
            role.set_label(label, value);
            binding.set_label(label, value);
        }
        self.cluster_roles.push(role);
        self.role_bindings.push(binding);
    }
}

/// Whether an object is the role or binding of an extension role that no member has any more.
pub fn is_left_over(project: &Project, object: &Meta) -> bool {
    object.labels.get(NAME_LABEL) == Some(&project.metadata.name)
        && object.labels.get(ROLE_LABEL) == Some(EXTENSION_ROLE)
        && !extension_roles(project).into_iter().any(|role| extension_role_name(project, role) == object.name)
}

/// The owner as Gardener's API server would set it: the one that is named, or else the first member with that role.
///
/// It is an administrator even if it is not among the members, since that API server would add it to them.
fn owner(project: &Project) -> Option<&view::Subject> {
    let has_role = |member: &&Member| member.role == "owner" || member.roles.iter().any(|role| role == "owner");
    named_owner(project).or_else(|| Some(&project.spec.members.iter().find(has_role)?.subject))
}

fn named_owner(project: &Project) -> Option<&view::Subject> {
    project.spec.owner.as_ref().filter(|owner| !owner.name.is_empty())
}

/// The members that have any of these roles.
fn holders<'a>(project: &'a Project, wanted: &[&str]) -> Vec<&'a view::Subject> {
    let is_holder = |member: &&Member| roles(project, member).any(|role| wanted.contains(&role));
    project.spec.members.iter().filter(is_holder).map(|member| &member.subject).collect()
}

/// A member's roles as Gardener's API server leaves them: `viewer` by default, and `owner` for the owner alone.
fn roles<'a>(project: &'a Project, member: &'a Member) -> impl Iterator<Item = &'a str> {
    let named = [&member.role].into_iter().chain(&member.roles).map(String::as_str).filter(|role| !role.is_empty());
    let default = (member.role.is_empty() && member.roles.is_empty()).then_some("viewer");
    let owner = (named_owner(project) == Some(&member.subject)).then_some("owner");
    named.filter(|role| *role != "owner" || named_owner(project).is_none()).chain(default).chain(owner)
}

fn extension_roles(project: &Project) -> BTreeSet<&str> {
    let roles = project.spec.members.iter().flat_map(|member| roles(project, member));
    roles.filter_map(|role| role.strip_prefix("extension:")).collect()
}

fn extension_role_name(project: &Project, role: &str) -> String {
    format!("gardener.cloud:extension:project:{}:{role}", project.metadata.name)
}

fn owned_by(project: &Project, key: &Key) -> ObjectMeta {
    ObjectMeta { owner_references: Some(vec![controlled_by(project, false)]), ..full::metadata(key) }
}

fn rule(group: &str, resource: &str, name: &str, verbs: &[&str]) -> PolicyRule {
    PolicyRule {
        api_groups: Some(vec![group.to_owned()]),
        resources: Some(vec![resource.to_owned()]),
        resource_names: Some(vec![name.to_owned()]),
        verbs: verbs.iter().copied().map(str::to_owned).collect(),
        non_resource_urls: None,
    }
}

/// Binds a ClusterRole in the Project's namespace, under the role's own name.
fn role_binding(project: &Project, role: &str, holders: &[&view::Subject]) -> RoleBinding {
    let metadata = owned_by(project, &Key::new(namespace::name(project), role));
    RoleBinding { metadata, role_ref: role_ref(role), subjects: subjects(holders) }
}

fn role_ref(role: &str) -> RoleRef {
    RoleRef { api_group: GROUP.to_owned(), kind: ClusterRole::KIND.name.into_owned(), name: role.to_owned() }
}

/// Each holder once, in their order.
fn subjects(holders: &[&view::Subject]) -> Option<Vec<Subject>> {
    let mut seen = HashSet::new();
    let subjects: Vec<Subject> = holders.iter().copied().filter(|holder| seen.insert(*holder)).map(subject).collect();
    (!subjects.is_empty()).then_some(subjects)
}

fn subject(holder: &view::Subject) -> Subject {
    Subject {
        api_group: (holder.kind != "ServiceAccount").then(|| GROUP.to_owned()),
        kind: holder.kind.clone(),
        name: holder.name.clone(),
        namespace: Some(holder.namespace.clone()).filter(|namespace| !namespace.is_empty()),
    }
}

/// One of the three kinds that [`Grants`] holds.
pub trait Grant: Resource {
    /// The kind as its cache holds it.
    type View: View;

    /// Whether `actual` grants what `wanted` does, and no more.
    fn has_same_rights(actual: &Self::View, wanted: &Self::View) -> bool;

    /// Makes `live` grant what this object does, and no more.
    fn copy_rights_to(&self, live: &mut Self);

    /// Whether [`Self::apply_to`] would change nothing that matters.
    fn is_satisfied_by(&self, actual: &Self::View) -> Result<bool> {
        let wanted: Self::View = decode(full::to_json(self))?;
        Ok(Self::has_same_rights(actual, &wanted)
            && actual.meta().owner_references == wanted.meta().owner_references
            && wanted.meta().labels.iter().all(|(label, value)| actual.meta().labels.get(label) == Some(value)))
    }

    /// Gives `live` this object's rights, owner and labels. Its other labels stay.
    fn apply_to(&self, live: &mut Self) {
        self.copy_rights_to(live);
        live.metadata_mut().owner_references.clone_from(&self.metadata().owner_references);
        for (label, value) in self.metadata().labels.iter().flatten() {
            live.set_label(label, value);
        }
    }
}

/// The rules of a role with an aggregation rule are Kubernetes' to fill in.
impl Grant for ClusterRole {
    type View = view::ClusterRole;

    fn has_same_rights(actual: &Self::View, wanted: &Self::View) -> bool {
        actual.aggregation_rule == wanted.aggregation_rule
            && (wanted.aggregation_rule.is_some() || actual.rules == wanted.rules)
    }

    fn copy_rights_to(&self, live: &mut Self) {
        live.aggregation_rule.clone_from(&self.aggregation_rule);
        if self.aggregation_rule.is_none() {
            live.rules.clone_from(&self.rules);
        }
    }
}

impl Grant for ClusterRoleBinding {
    type View = view::ClusterRoleBinding;

    fn has_same_rights(actual: &Self::View, wanted: &Self::View) -> bool {
        actual.role_ref == wanted.role_ref && actual.subjects == wanted.subjects
    }

    fn copy_rights_to(&self, live: &mut Self) {
        live.role_ref.clone_from(&self.role_ref);
        live.subjects.clone_from(&self.subjects);
    }
}

impl Grant for RoleBinding {
    type View = view::RoleBinding;

    fn has_same_rights(actual: &Self::View, wanted: &Self::View) -> bool {
        actual.role_ref == wanted.role_ref && actual.subjects == wanted.subjects
    }

    fn copy_rights_to(&self, live: &mut Self) {
        live.role_ref.clone_from(&self.role_ref);
        live.subjects.clone_from(&self.subjects);
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use expect_test::expect_file;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::view;

    fn project() -> Project {
        let members = json!([
            {"kind": "User", "name": "owner", "role": "admin"},
            {"kind": "User", "name": "pretender", "role": "owner"},
            {"kind": "Group", "name": "guests"},
            {"kind": "User", "name": "clerk", "role": "uam", "roles": ["extension:billing"]},
            {"kind": "ServiceAccount", "namespace": "garden-dev", "name": "robot", "role": "serviceaccountmanager"},
        ]);
        let spec = json!({"namespace": "garden-dev", "owner": {"kind": "User", "name": "owner"}, "members": members});
        view(json!({"metadata": {"name": "dev", "uid": "1"}, "spec": spec}))
    }

    /// Checks that what is written counts as settled, and adds it to `text`.
    fn write_all<G: Grant>(text: &mut String, objects: &[G]) {
        for wanted in objects {
            let mut stored = G::named(&wanted.key());
            wanted.apply_to(&mut stored);
            assert!(wanted.is_satisfied_by(&view(stored.to_manifest())).unwrap(), "{}", wanted.key());
            write!(text, "---\n{}", serde_saphyr::to_string(&stored.to_manifest()).unwrap()).unwrap();
        }
    }

    #[test]
    fn a_project_on_crds_is_bound_as_after_gardeners_defaults() {
        let user = |name: &str, roles: &[&str]| json!({"kind": "User", "name": name, "roles": roles});
        let bound = |owner: &Value, members: &[Value]| {
            let spec = json!({"namespace": "garden-dev", "owner": owner, "members": members});
            let grants = grants(&view(json!({"metadata": {"name": "dev"}, "spec": spec})));
            (grants.cluster_role_bindings, grants.role_bindings)
        };
        let alice = json!({"apiGroup": GROUP, "kind": "User", "name": "alice"});
        let defaulted = bound(&alice, &[user("bob", &["viewer"]), user("alice", &["admin", "owner"])]);
        let bound_as_owner = defaulted.0[0].subjects.iter().flatten().map(full::to_json);
        assert_eq!(bound_as_owner.collect::<Vec<_>>(), [alice]);
        for (owner, members) in [
            (Value::Null, vec![user("bob", &[]), json!({"kind": "User", "name": "alice", "role": "owner"})]),
            (json!({}), vec![user("bob", &[]), user("alice", &["admin", "owner"])]),
            (json!({"apiGroup": "", "kind": "User", "name": "alice"}), vec![user("bob", &[])]),
        ] {
            assert_eq!(bound(&owner, &members), defaulted, "{owner}");
        }
    }

    #[test]
    fn each_member_gets_the_rights_of_its_roles() {
        let grants = grants(&project());
        let mut text = String::new();
        write_all(&mut text, &grants.cluster_roles);
        write_all(&mut text, &grants.cluster_role_bindings);
        write_all(&mut text, &grants.role_bindings);
        expect_file!["../../../../tests/golden/project-rbac.yaml"].assert_eq(&text);
    }
}
