//! Which ServiceAccounts of extensions get a ClusterRole, and the binding that gives it to them.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::rbac::v1 as full;
use serde::Deserialize;

use crate::{
    resources::{
        Key, View,
        annotations::ACCOUNT_SELECTOR_ANNOTATION,
        gardener::extension_rights::{ExtensionRole, ServiceAccount},
        is_valid_label_key, is_valid_label_value,
        rbac::{self, ClusterRoleBinding},
        selector::Selector,
    },
    rules::metadata::controlled_by,
};

/// The reasons of this controller's Events.
#[derive(Clone, Copy, Debug, strum::AsRefStr)]
pub enum Reason {
    RoleBound,
    SelectorInvalid,
    BindingTaken,
}

/// A selector that must have no mistake, since a requirement that is overlooked would give the role to more accounts.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct StrictSelector {
    match_labels: BTreeMap<String, String>,
    match_expressions: Vec<StrictExpression>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StrictExpression {
    key: String,
    operator: String,
    values: Vec<String>,
}

impl StrictSelector {
    fn is_valid(&self) -> bool {
        self.match_labels.iter().all(|(key, value)| is_valid_label_key(key) && is_valid_label_value(value))
            && self.match_expressions.iter().all(StrictExpression::is_valid)
    }
}

impl StrictExpression {
    fn is_valid(&self) -> bool {
        let takes_values = matches!(self.operator.as_str(), "In" | "NotIn");
        is_valid_label_key(&self.key)
            && takes_values != self.values.is_empty()
            && self.values.iter().all(|value| is_valid_label_value(value))
    }
}

/// The selector in the role's annotation, or else what its owner is told.
pub fn selector(role: &ExtensionRole) -> Result<Selector, String> {
    let text = role.metadata.annotation(ACCOUNT_SELECTOR_ANNOTATION).unwrap_or_default();
    let is_valid = text.trim_start().starts_with('{')
        && serde_json::from_str::<StrictSelector>(text).is_ok_and(|strict| strict.is_valid());
    serde_json::from_str(text).ok().filter(|_| is_valid).ok_or_else(|| {
        format!(
            "The role's binding stays as it is until the annotation {ACCOUNT_SELECTOR_ANNOTATION} holds a label \
             selector in JSON, such as {{\"matchLabels\":{{\"a\":\"b\"}}}}."
        )
    })
}

/// Whether the account gets the role. A label alone is not enough, since any project member can set one.
pub fn is_selected(selector: &Selector, account: &ServiceAccount) -> bool {
    account.is_an_extensions() && selector.matches(&account.metadata)
}

/// The ServiceAccounts that a binding names.
pub fn bound_accounts(binding: &ClusterRoleBinding) -> BTreeSet<Key> {
    let accounts = binding.subjects.iter().filter(|subject| subject.kind == ServiceAccount::KIND.name);
    accounts.map(|subject| Key::new(&subject.namespace, &subject.name)).collect()
}

/// Whether the binding that is named after the role gives another role. That cannot be changed.
pub fn is_taken(binding: &ClusterRoleBinding) -> bool {
    binding.role_ref.name != binding.metadata.name
}

/// Whether the binding belongs to the role, and names exactly these accounts.
pub fn is_current(binding: &ClusterRoleBinding, role: &ExtensionRole, accounts: &BTreeSet<Key>) -> bool {
    binding.metadata.is_owned_by(&role.metadata)
        && binding.subjects.len() == accounts.len()
        && bound_accounts(binding) == *accounts
}

/// Has the binding give the role to exactly these accounts, and be deleted with the role.
pub fn bind(binding: &mut full::ClusterRoleBinding, role: &ExtensionRole, accounts: &BTreeSet<Key>) {
    let subject = |account: &Key| full::Subject {
        kind: ServiceAccount::KIND.name.into_owned(),
        namespace: Some(account.namespace.clone()),
        name: account.name.clone(),
        api_group: None,
    };
    binding.metadata.name = Some(role.metadata.name.clone());
    binding.metadata.owner_references = Some(vec![controlled_by(role, false)]);
    rbac::GROUP.clone_into(&mut binding.role_ref.api_group);
    binding.role_ref.kind = ExtensionRole::KIND.name.into_owned();
    binding.role_ref.name.clone_from(&role.metadata.name);
    binding.subjects = (!accounts.is_empty()).then(|| accounts.iter().map(subject).collect());
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{resources::full::to_json, testing::view};

    fn role(selector: &str) -> ExtensionRole {
        view(json!({"metadata": {"name": "r", "uid": "1", "annotations": {ACCOUNT_SELECTOR_ANNOTATION: selector}}}))
    }

    #[test]
    fn a_selector_with_a_mistake_selects_nobody() {
        for text in [
            "",
            "null",
            "[]",
            "a=b",
            r#"{"a":"b"}"#,
            r#"{"matchlabels":{"a":"b"}}"#,
            r#"{"matchExpressions":[{"key":"a","operator":"NotIn"}]}"#,
            r#"{"matchExpressions":[{"key":"a","operator":"Exists","values":["b"]}]}"#,
            r#"{"matchExpressions":[{"key":"a","operator":"Near"}]}"#,
            r#"{"matchExpressions":[{"key":"a","operator":"NotIn","values":["b, c"]}]}"#,
            r#"{"matchExpressions":[{"key":"a ","operator":"DoesNotExist"}]}"#,
            r#"{"matchExpressions":[{"key":"Example.com/a","operator":"DoesNotExist"}]}"#,
            r#"{"matchLabels":{"a":"-b"}}"#,
        ] {
            assert!(selector(&role(text)).is_err(), "{text}");
        }
    }

    #[test]
    fn only_the_accounts_of_extensions_are_selected() {
        let selector = selector(&role(r#"{"matchLabels":{"a":"b"}}"#)).unwrap();
        for (namespace, name, label, expected) in [
            ("seed-eu", "any", "b", true),
            ("seed-eu", "any", "c", false),
            ("garden", "extension-shoot--a--x", "b", true),
            ("garden-dev", "extension-shoot--a--x", "b", true),
            ("garden-dev", "robot", "b", false),
            ("gardener", "extension-shoot--a--x", "b", false),
        ] {
            let account = view(json!({"metadata": {"namespace": namespace, "name": name, "labels": {"a": label}}}));
            assert_eq!(is_selected(&selector, &account), expected, "{namespace}/{name}");
        }
    }

    #[test]
    fn a_binding_is_current_only_with_exactly_its_accounts() {
        let (role, accounts) = (role("{}"), BTreeSet::from([Key::new("seed-eu", "a")]));
        let mut binding = full::ClusterRoleBinding::default();
        bind(&mut binding, &role, &accounts);
        assert!(is_current(&view(to_json(&binding)), &role, &accounts) && !is_taken(&view(to_json(&binding))));
        assert!(!is_current(&view(to_json(&binding)), &role, &BTreeSet::new()));
        binding.subjects.as_mut().unwrap().push(full::Subject { kind: "User".into(), ..Default::default() });
        assert!(!is_current(&view(to_json(&binding)), &role, &accounts));
    }
}
