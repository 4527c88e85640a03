//! Applies the objects of one ManagedResource, deletes those that have left it, and reports on their health.

use jiff::Timestamp;
use k8s_openapi::api::{
    apps::v1::{DaemonSet, Deployment},
    core::v1::{ObjectReference, Secret},
};
use kube::core::TypeMeta;
use serde::Deserialize;
use serde_json::{Value, json};

use super::adapt;
use crate::{
    error::{Error, Result},
    landscape::{Client, Connection, writer::Part},
    resources::{
        Key, Kind, SIMULATED_LABEL,
        full::{
            Resource, Typed,
            resource_manager::{APPLIED, FINALIZER, HEALTHY, ManagedResource},
        },
        gardener::conditions::Status,
        json,
        kubernetes::{NODE_LEASE_NAMESPACE, SYSTEM_NAMESPACE},
    },
    rules::{
        apply::rollout_pending,
        conditions::{self, Finding},
        resource_manager::MANAGED_BY_LABEL,
    },
    sandbox::{install, stand_ins::listed},
};

/// The reason of each condition where Pods run. A sandbox that starts in the other way applies everything again.
const WITH_PODS: &str = "SimulatedWithPods";
const WITHOUT_PODS: &str = "Simulated";

/// The two clusters of one pass.
pub struct Manager<'a> {
    pub seed: Client<'a>,
    pub shoot: &'a Connection,
    pub has_real_nodes: bool,
}

impl Manager<'_> {
    /// Does what is due for a ManagedResource.
    pub async fn reconcile(&self, resource: &ManagedResource) -> Result<()> {
        let status = resource.status.clone().unwrap_or_default();
        if resource.is_deleting() {
            if resource.spec.keep_objects != Some(true) {
                self.delete(&status.resources).await?;
            }
            return listed::edit(self.seed, resource, Part::Main, &|live| live.remove_finalizer(FINALIZER)).await;
        }
        let reason = if self.has_real_nodes { WITH_PODS } else { WITHOUT_PODS };
        let is_applied_so =
            status.conditions.iter().any(|it| it.r#type == HEALTHY && it.reason.as_deref() == Some(reason));
        let mut findings = Vec::new();
        let mut objects = status.resources;
        if !resource.is_applied() || !is_applied_so || !resource.has_finalizer(FINALIZER) {
            let (applied, left_out) = self.apply(resource).await?;
            objects.retain(|earlier| !applied.contains(earlier));
            self.delete(&objects).await?;
            objects = applied;
            let exceptions =
                if left_out.is_empty() { String::new() } else { format!(", but for {}", left_out.join(", ")) };
            findings.push(Finding::new(
                APPLIED,
                Status::True,
                reason,
                format!("Simulated: the objects are applied{exceptions}."),
            ));
        }
        findings.push(match self.first_unhealthy(&objects).await? {
            Some(cause) => Finding::new(HEALTHY, Status::False, reason, cause),
            None => Finding::new(
                HEALTHY,
                Status::True,
                reason,
                "Simulated: none of the objects that are applied is unhealthy.",
            ),
        });
        let report = |live: &mut ManagedResource| {
            let status = live.status.get_or_insert_default();
            status.observed_generation = resource.metadata.generation;
            status.resources.clone_from(&objects);
            conditions::record(&mut status.conditions, &findings, Timestamp::now());
        };
        listed::edit(self.seed, resource, Part::Status, &report).await
    }

    /// Gives the objects that it has applied, and the names of those that it has left out.
    async fn apply(&self, resource: &ManagedResource) -> Result<(Vec<ObjectReference>, Vec<String>)> {
        let claim = |live: &mut ManagedResource| {
            live.set_label(SIMULATED_LABEL, "true");
            live.add_finalizer(FINALIZER);
        };
        listed::edit(self.seed, resource, Part::Main, &claim).await?;
        let mut labels = resource.spec.inject_labels.clone().unwrap_or_default();
        labels.insert(MANAGED_BY_LABEL.into(), "gardener".into());

        let (mut applied, mut left_out) = (Vec::new(), Vec::new());
        for manifest in self.manifests(resource).await? {
            let TypeMeta { api_version, kind } = TypeMeta::deserialize(&manifest).map_err(|_| unreadable())?;
            let Key { namespace, name } = json::key(&manifest);
            if !["", SYSTEM_NAMESPACE, NODE_LEASE_NAMESPACE].contains(&namespace.as_str()) {
                return Err(Error::invalid("metadata.namespace", "must be one that the real resource manager sees"));
            }
            let Some(manifest) = adapt::to_sandbox(&kind, manifest, self.has_real_nodes)? else {
                left_out.push(format!("{kind} {name}"));
                continue;
            };
            let reference = ObjectReference {
                api_version: Some(api_version),
                kind: Some(kind),
                namespace: Some(namespace).filter(|namespace| !namespace.is_empty()),
                name: Some(name),
                ..ObjectReference::default()
            };
            let labelled = json::merged(manifest, &json!({"metadata": {"labels": labels}}));
            install::apply(self.shoot, &self.kind_of(&reference).await?, Part::Main, &labelled).await?;
            applied.push(reference);
        }
        Ok((applied, left_out))
    }

    /// The objects in the Secrets of a ManagedResource.
    async fn manifests(&self, resource: &ManagedResource) -> Result<Vec<Value>> {
        let mut manifests = Vec::new();
        for reference in &resource.spec.secret_refs {
            let secret: Secret = self.seed.object(&reference.name).require().await?;
            for documents in secret.data.unwrap_or_default().values() {
                manifests.extend(serde_saphyr::from_slice_multiple::<Value>(&documents.0).map_err(|_| unreadable())?);
            }
        }
        Ok(manifests)
    }

    async fn kind_of(&self, object: &ObjectReference) -> Result<Kind> {
        let [api_version, kind] = [&object.api_version, &object.kind].map(|it| it.as_deref().unwrap_or_default());
        self.shoot.find_kind(api_version, kind).await?.ok_or_else(unreadable)
    }

    async fn delete(&self, objects: &[ObjectReference]) -> Result<()> {
        for object in objects {
            let key = key_of(object);
            let client = install::client(self.shoot).within(&key.namespace);
            client.object_of::<Value>(&self.kind_of(object).await?, &key.name).delete().await?;
        }
        Ok(())
    }

    async fn first_unhealthy(&self, objects: &[ObjectReference]) -> Result<Option<String>> {
        let client = install::client(self.shoot);
        for object in objects {
            let key = key_of(object);
            let kind = object.kind.as_deref().unwrap_or_default();
            let missing = || Some("it does not exist".to_owned());
            let cause = if kind == Deployment::KIND.name {
                client.object_at(&key).get().await?.as_ref().map_or_else(missing, rollout_pending)
            } else if kind == DaemonSet::KIND.name {
                client.object_at(&key).get().await?.as_ref().map_or_else(missing, unavailable_pods)
            } else {
                None
            };
            if let Some(cause) = cause {
                return Ok(Some(format!("{kind} {key} is unhealthy: {cause}")));
            }
        }
        Ok(None)
    }
}

fn unavailable_pods(set: &DaemonSet) -> Option<String> {
    let count = set.status.as_ref().and_then(|status| status.number_unavailable).filter(|count| *count > 0)?;
    Some(format!("{count} of its Pods are not available"))
}

fn key_of(object: &ObjectReference) -> Key {
    Key::new(object.namespace.clone().unwrap_or_default(), object.name.clone().unwrap_or_default())
}

fn unreadable() -> Error {
    Error::invalid("spec.secretRefs", "must name Secrets with uncompressed manifests of served kinds")
}
