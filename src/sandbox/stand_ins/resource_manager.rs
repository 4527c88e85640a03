//! Plays a Shoot's gardener-resource-manager: it applies ManagedResources to the real Shoot, and issues real tokens.
//!
//! Like the real one, it does nothing while its Deployment is stopped, and deletes the objects of a deleted
//! ManagedResource. Unlike it, it serves no webhooks and so registers none, judges no health, and undoes no drift.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::{
    ByteString,
    api::{
        apps::v1::Deployment,
        core::v1::{Secret, ServiceAccount},
    },
};
use kube::core::TypeMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{deployments::replicas, listed};
use crate::{
    error::{Error, Result},
    landscape::{Client, Connection, Filter, writer::Part},
    operations::shoot::issue_token,
    resources::{
        Key, Kind, SIMULATED_LABEL,
        full::{
            Typed,
            resource_manager::{
                ACCOUNT_NAME_ANNOTATION, ACCOUNT_NAMESPACE_ANNOTATION, APPLIED, FINALIZER, ManagedResource,
                RENEW_ANNOTATION, TOKEN_REQUEST_LABELS,
            },
        },
        gardener::conditions::Status,
        json,
    },
    rules::{
        conditions::{self, Finding},
        policy::end_of,
        resource_manager::{MANAGED_BY_LABEL, NAME, TOKEN_AUDIENCE},
    },
    sandbox::install,
};

const TOKEN_LIFETIME: Duration = Duration::from_hours(12);
/// How often a pass must look for tokens that are due.
pub const LOOK_AT_TOKENS_AFTER: Duration = Duration::from_hours(1);

/// Whether the control plane has one that should run.
pub async fn is_running(seed: Client<'_>) -> Result<bool> {
    let deployment: Option<Deployment> = seed.object(NAME).get().await?;
    Ok(deployment.is_some_and(|deployment| replicas(&deployment) > 0))
}

/// Makes one pass over a control plane's ManagedResources and requests for tokens.
pub async fn run(seed: Client<'_>, shoot: &Connection) -> Result<()> {
    let resources: Vec<ManagedResource> = seed.list(Filter::None).await?;
    for resource in resources.iter().filter(|resource| resource.is_for_shoot()) {
        if resource.is_deleting() {
            delete(seed, shoot, resource).await?;
        } else if !resource.is_applied() || !resource.has_finalizer(FINALIZER) {
            apply(seed, shoot, resource).await?;
        }
    }
    let selector = TOKEN_REQUEST_LABELS.map(|(label, value)| format!("{label}={value}")).join(",");
    for request in seed.list::<Secret>(Filter::Labels(&selector)).await? {
        renew_token(seed, shoot, &request).await?;
    }
    Ok(())
}

async fn apply(seed: Client<'_>, shoot: &Connection, resource: &ManagedResource) -> Result<()> {
    let claim = |live: &mut ManagedResource| {
        live.set_label(SIMULATED_LABEL, "true");
        live.add_finalizer(FINALIZER);
    };
    listed::edit(seed, resource, Part::Main, &claim).await?;
    let mut labels = resource.spec.inject_labels.clone().unwrap_or_default();
    labels.insert(MANAGED_BY_LABEL.into(), "gardener".into());
    for (kind, manifest) in manifests(seed, shoot, resource).await? {
        let labelled = json::merged(manifest, &json!({"metadata": {"labels": labels}}));
        install::apply(shoot, &kind, Part::Main, &labelled).await?;
    }
    let message = "Simulated: the objects are applied, but for webhooks.";
    let report = |live: &mut ManagedResource| {
        let status = live.status.get_or_insert_default();
        status.observed_generation = resource.metadata.generation;
        let applied = Finding::new(APPLIED, Status::True, "Simulated", message);
        conditions::record(&mut status.conditions, &[applied], Timestamp::now());
    };
    listed::edit(seed, resource, Part::Status, &report).await
}

async fn delete(seed: Client<'_>, shoot: &Connection, resource: &ManagedResource) -> Result<()> {
    if resource.spec.keep_objects != Some(true) {
        for (kind, manifest) in manifests(seed, shoot, resource).await? {
            let key = json::key(&manifest);
            install::client(shoot).within(&key.namespace).object_of::<Value>(&kind, &key.name).delete().await?;
        }
    }
    listed::edit(seed, resource, Part::Main, &|live| live.remove_finalizer(FINALIZER)).await
}

/// The objects in the Secrets of a ManagedResource, as far as those still exist.
async fn manifests(seed: Client<'_>, shoot: &Connection, resource: &ManagedResource) -> Result<Vec<(Kind, Value)>> {
    let unreadable =
        || Error::invalid("spec.secretRefs", "must name Secrets with uncompressed manifests of served kinds");
    let mut manifests = Vec::new();
    for reference in &resource.spec.secret_refs {
        let secret: Secret = seed.object(&reference.name).get().await?.unwrap_or_default();
        for documents in secret.data.unwrap_or_default().values() {
            for manifest in serde_saphyr::from_slice_multiple::<Value>(&documents.0).map_err(|_| unreadable())? {
                let TypeMeta { api_version, kind } = TypeMeta::deserialize(&manifest).map_err(|_| unreadable())?;
                if !kind.ends_with("WebhookConfiguration") {
                    manifests.push((shoot.find_kind(&api_version, &kind).await?.ok_or_else(unreadable)?, manifest));
                }
            }
        }
    }
    Ok(manifests)
}

async fn renew_token(seed: Client<'_>, shoot: &Connection, request: &Secret) -> Result<()> {
    let now = Timestamp::now();
    if request.annotation(RENEW_ANNOTATION).and_then(|time| time.parse::<Timestamp>().ok()) > Some(now) {
        return Ok(());
    }
    let [namespace, name] =
        [ACCOUNT_NAMESPACE_ANNOTATION, ACCOUNT_NAME_ANNOTATION].map(|it| request.annotation(it).unwrap_or_default());
    let account = Key::new(namespace, name);
    install::client(shoot).object_at(&account).create_if_absent(&ServiceAccount::named(&account)).await?;
    let token = issue_token(shoot, &account, Some(TOKEN_AUDIENCE), TOKEN_LIFETIME).await?;
    let store = |live: &mut Secret| {
        live.set_annotation(RENEW_ANNOTATION, &end_of(now, TOKEN_LIFETIME * 4 / 5).to_string());
        live.data.get_or_insert_default().insert("token".into(), ByteString(token.secret.clone()));
    };
    listed::edit(seed, request, Part::Main, &store).await
}
