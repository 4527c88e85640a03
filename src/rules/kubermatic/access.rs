//! Who a caller of the master is on a seed, where KKP grants the rights to Clusters.

use std::collections::BTreeSet;

use crate::resources::{kubermatic::Membership, rbac::ClusterRoleBinding};

/// The roles in a project for which KKP makes RBAC roles.
const PROJECT_ROLES: [&str; 4] = ["owners", "editors", "viewers", "projectmanagers"];

/// The name and the groups under which a seed is asked about a caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SeedUser {
    /// `None` if the caller's name means someone else on a seed.
    pub name: Option<String>,
    pub groups: BTreeSet<String>,
}

impl SeedUser {
    /// The caller whom the master knows by this name and these groups, with a group for each of their projects.
    ///
    /// Names that start with `system:` stay behind, because each cluster gives those out by itself. A ServiceAccount
    /// of the master must not get the rights of its namesake on a seed.
    pub fn new<'a>(name: &str, groups: &[String], memberships: impl Iterator<Item = &'a Membership>) -> Self {
        let travels = |name: &&str| !name.is_empty() && !name.starts_with("system:");
        let own = memberships.filter(|it| !name.is_empty() && it.user_email.eq_ignore_ascii_case(name));
        let groups = groups.iter().map(String::as_str).filter(travels).map(str::to_owned);
        Self {
            name: Some(name).filter(travels).map(str::to_owned),
            groups: groups.chain(own.filter_map(project_group)).collect(),
        }
    }

    /// Whether nothing is left by which a seed could grant a right.
    pub fn is_nobody(&self) -> bool {
        self.name.is_none() && self.groups.is_empty()
    }

    /// Whether this binding names the user or one of their groups.
    pub fn is_named_by(&self, binding: &ClusterRoleBinding) -> bool {
        binding.subjects.iter().any(|subject| match subject.kind.as_str() {
            "User" => Some(&subject.name) == self.name.as_ref(),
            "Group" => self.groups.contains(&subject.name),
            _ => false,
        })
    }
}

/// The group to which KKP binds a member's roles. A membership can give no group but one of its own project.
fn project_group(membership: &Membership) -> Option<String> {
    PROJECT_ROLES.into_iter().find_map(|role| {
        let group = format!("{role}-{}", membership.project_id);
        (membership.group == role || membership.group == group).then_some(group)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_membership_gives_only_a_group_of_its_own_project() {
        for (email, group, expected) in [
            ("ann@example.com", "owners-p1", Some("owners-p1")),
            ("Ann@Example.com", "viewers", Some("viewers-p1")),
            ("bob@example.com", "owners-p1", None),
            ("ann@example.com", "owners-p2", None),
            ("ann@example.com", "system:masters", None),
            ("ann@example.com", "admins", None),
        ] {
            let membership = Membership { user_email: email.into(), project_id: "p1".into(), group: group.into() };
            let user = SeedUser::new("ann@example.com", &[], [&membership].into_iter());
            assert_eq!(user.groups.first().map(String::as_str), expected, "{email} {group}");
        }
    }

    #[test]
    fn the_masters_own_names_mean_nothing_on_a_seed() {
        let groups = ["system:authenticated", "system:serviceaccounts", "team"].map(String::from);
        let person = SeedUser::new("ann", &groups, [].into_iter());
        assert_eq!(person, SeedUser { name: Some("ann".into()), groups: ["team".into()].into() });
        assert!(SeedUser::new("system:serviceaccount:kube-system:admin", &groups[..2], [].into_iter()).is_nobody());
    }
}
