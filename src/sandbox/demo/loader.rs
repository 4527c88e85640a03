//! Writes the demo's objects, and labels each as simulated.
//!
//! An object may exist already, since a load that was interrupted is repeated at the next start.

use std::collections::BTreeMap;

use k8s_openapi::{
    api::{
        apps::v1::DeploymentSpec,
        core::v1::{Container, Namespace, PodSpec, PodTemplateSpec},
    },
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde_json::Value;

use crate::{
    error::Result,
    landscape::{Client, Connection, writer::Part},
    resources::{
        FromJson, Kind, Parsed, SIMULATED_LABEL,
        full::{AnyObject, ObjectMeta, Resource, Typed},
    },
    sandbox::install,
};

/// Sets the fields that the demo cares about, on a new object or on the live one.
type Fill<'a, T> = dyn Fn(&mut T) + Sync + 'a;

/// Writes into one cluster.
#[derive(Clone, Copy)]
pub struct Loader<'a> {
    pub client: Client<'a>,
}

impl<'a> Loader<'a> {
    /// A loader for cluster-scoped objects.
    pub fn new(cluster: &'a Connection) -> Self {
        Self { client: install::client(cluster) }
    }

    /// The same loader for the objects of one namespace.
    pub fn within(self, namespace: &'a str) -> Self {
        Self { client: self.client.within(namespace) }
    }

    /// Creates or updates an object, apart from its status.
    pub async fn put<T: Resource>(self, name: &str, fill: &Fill<'_, T>) -> Result<()> {
        let edit = |object: &mut T| {
            object.set_label(SIMULATED_LABEL, "true");
            fill(object);
            Ok(())
        };
        self.client.object(name).create_or_edit(&edit).await.map(drop)
    }

    /// Like [`Self::put`], for a `fill` that sets the status too.
    pub async fn put_with_status<T: Resource>(self, name: &str, fill: &Fill<'_, T>) -> Result<()> {
        self.put(name, fill).await?;
        let edit = |object: &mut T| {
            fill(object);
            Ok(())
        };
        self.client.object(name).edit(Part::Status, &edit).await.map(drop)
    }

    /// Creates a namespace.
    pub async fn put_namespace(self, name: &str) -> Result<()> {
        self.put::<Namespace>(name, &|_| {}).await
    }

    /// Creates an object with exactly the fields of a manifest, or merges them into the live one.
    pub async fn apply(self, kind: &Kind, manifest: Value, parts: &[Part]) -> Result<()> {
        let manifest = Parsed::<AnyObject>::from_json(kind, manifest)?;
        let mut labelled = manifest.typed.clone();
        labelled.set_label(SIMULATED_LABEL, "true");
        let manifest = manifest.edited(&labelled);
        for part in parts {
            install::apply(self.client.cluster(), kind, *part, &manifest).await?;
        }
        Ok(())
    }
}

/// The spec of a Deployment that no Pod backs. A StatefulSet can have the same selector and template.
pub fn workload_spec(name: &str) -> DeploymentSpec {
    let labels = Some(BTreeMap::from([("app".to_owned(), name.to_owned())]));
    let container = Container { name: name.into(), image: Some("simulated".into()), ..Container::default() };
    DeploymentSpec {
        selector: LabelSelector { match_labels: labels.clone(), ..LabelSelector::default() },
        template: PodTemplateSpec {
            metadata: Some(ObjectMeta { labels, ..ObjectMeta::default() }),
            spec: Some(PodSpec { containers: vec![container], ..PodSpec::default() }),
        },
        ..DeploymentSpec::default()
    }
}
