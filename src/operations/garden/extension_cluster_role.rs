//! Binds a ClusterRole for extensions to the ServiceAccounts that it selects.

use std::collections::BTreeSet;

use k8s_openapi::api::rbac::v1 as full;

use super::{Garden, Read, edits};
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    operations::Outcome,
    resources::{
        Key,
        gardener::extension_rights::{ExtensionRole, ServiceAccount},
        rbac::ClusterRoleBinding,
        selector::Selector,
    },
    rules::garden::extension_cluster_role::{self as rules, Reason},
};

/// Reconciles the ClusterRoleBinding of one role. Kubernetes deletes it with the role.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let role = garden.cached::<ExtensionRole>(key)?.filter(|role| !role.metadata.is_deleting());
    let Some(role) = role else { return Ok(Outcome::gone()) };
    let selector = match rules::selector(&role) {
        Ok(selector) => selector,
        Err(message) => return Ok(Outcome::warning(Reason::SelectorInvalid, message)),
    };
    let binding = garden.cached::<ClusterRoleBinding>(key)?;
    if binding.as_deref().is_some_and(rules::is_taken) {
        let message = format!("The role is not bound, since ClusterRoleBinding {key} exists and gives another role.");
        return Ok(Outcome::warning(Reason::BindingTaken, message));
    }
    let accounts = cached_accounts(garden, &selector).await?;
    if !binding.is_some_and(|binding| rules::is_current(&binding, &role, &accounts)) {
        let plan = || async { Ok((plan(garden, key).await?, ())) };
        if garden.client().write(&|| Box::pin(plan())).await?.write.is_some() {
            let message = format!("ClusterRoleBinding {key} now names the ServiceAccounts that the role selects.");
            return Ok(Outcome::acted(Reason::RoleBound, message));
        }
    }
    Ok(Outcome::quiet("the binding is current"))
}

async fn cached_accounts(garden: &Garden, selector: &Selector) -> Result<BTreeSet<Key>> {
    let accounts = garden.referring::<ServiceAccount>(Read::Cached, &ServiceAccount::extensions()).await?;
    Ok(accounts.iter().filter(|it| rules::is_selected(selector, it)).map(|it| it.metadata.key()).collect())
}

/// Each account that would get the role or lose it is read live.
async fn plan(garden: &Garden, key: &Key) -> Result<Option<Change>> {
    let role = garden.get::<ExtensionRole>(Read::Live, key).await?;
    let Some(role) = role.filter(|role| role.is_for_extensions() && !role.metadata.is_deleting()) else {
        return Ok(None);
    };
    let Ok(selector) = rules::selector(&role) else { return Ok(None) };
    let live = garden.client().view::<ClusterRoleBinding>(key).get().await?;
    let bound = live.as_ref().map(|live| rules::bound_accounts(&live.typed)).unwrap_or_default();
    let selected = cached_accounts(garden, &selector).await?;
    let mut accounts = &bound & &selected;
    for account in &bound ^ &selected {
        let live = garden.get::<ServiceAccount>(Read::Live, &account).await?;
        if live.is_some_and(|live| rules::is_selected(&selector, &live)) {
            accounts.insert(account);
        }
    }
    let bind = |binding: &mut full::ClusterRoleBinding| rules::bind(binding, &role, &accounts);
    match live {
        Some(live) if rules::is_taken(&live.typed) => Ok(None),
        Some(live) => edits::change(&live, Part::Main, &bind).map(Some),
        None => {
            let mut binding = full::ClusterRoleBinding::default();
            bind(&mut binding);
            Ok(Some(Change::create(&binding)))
        }
    }
}
