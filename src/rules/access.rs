//! Where it is worth asking whether a caller has a right. Only an access review grants one.

use std::collections::{BTreeMap, BTreeSet};

use crate::resources::rbac::{RoleBinding, Subject};

/// The namespaces in which a RoleBinding names the user, in groups with the same roles. What RBAC
/// denies in one namespace of a group, it denies in all of them.
pub fn bound_namespaces<'a>(
    bindings: impl Iterator<Item = &'a RoleBinding>,
    user: &str,
    groups: &[String],
) -> Vec<Vec<String>> {
    let account = user.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
    let mut roles: BTreeMap<&str, BTreeSet<(&str, &str)>> = BTreeMap::new();
    for RoleBinding { metadata, role_ref, subjects } in bindings {
        let home = metadata.namespace.as_str();
        let is_user = |Subject { kind, name, namespace }: &Subject| match kind.as_str() {
            "User" => name == user,
            "Group" => groups.contains(name),
            _ => account == Some((if namespace.is_empty() { home } else { namespace }, name)),
        };
        if subjects.iter().any(is_user) {
            // Roles of one name differ from namespace to namespace.
            roles.entry(home).or_default().insert((if role_ref.kind == "Role" { home } else { "" }, &role_ref.name));
        }
    }
    let mut alike: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (namespace, roles) in roles {
        alike.entry(roles).or_default().push(namespace.to_owned());
    }
    alike.into_values().collect()
}
