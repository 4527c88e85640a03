//! Where it is worth asking whether a caller has a right. Only an access review grants one.

use std::collections::{BTreeMap, BTreeSet};

use crate::resources::rbac::RoleBinding;

/// The namespaces in which a RoleBinding names the user, in groups with the same roles. What RBAC
/// denies in one namespace of a group, it denies in all of them.
pub fn bound_namespaces<'a>(
    bindings: impl Iterator<Item = &'a RoleBinding>,
    user: &str,
    groups: &[String],
) -> Vec<Vec<String>> {
    let mut roles_by_namespace: BTreeMap<&str, BTreeSet<(&str, &str)>> = BTreeMap::new();
    for binding in bindings.filter(|binding| names_user(binding, user, groups)) {
        let namespace = binding.metadata.namespace.as_str();
        // Roles of one name differ from namespace to namespace, and ClusterRoles do not.
        let role_namespace = if binding.role_ref.kind == "Role" { namespace } else { "" };
        roles_by_namespace.entry(namespace).or_default().insert((role_namespace, &binding.role_ref.name));
    }
    let mut namespaces_by_roles: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (namespace, roles) in roles_by_namespace {
        namespaces_by_roles.entry(roles).or_default().push(namespace.to_owned());
    }
    namespaces_by_roles.into_values().collect()
}

fn names_user(binding: &RoleBinding, user: &str, groups: &[String]) -> bool {
    let account = user.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
    binding.subjects.iter().any(|subject| match subject.kind.as_str() {
        "User" => subject.name == user,
        "Group" => groups.contains(&subject.name),
        _ => {
            let namespace = if subject.namespace.is_empty() { &binding.metadata.namespace } else { &subject.namespace };
            account == Some((namespace, &subject.name))
        }
    })
}
