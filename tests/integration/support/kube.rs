//! A small client for whole objects, independent of the code under test.

use std::path::Path;

use http::{Method, header::CONTENT_TYPE};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};

use super::{eventually, includes};

#[derive(Clone)]
pub struct Kube {
    pub client: Client,
}

impl Kube {
    pub async fn connect(kubeconfig: &Path) -> Self {
        drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        Self { client: config.try_into().unwrap() }
    }

    /// `None` for 404. Any other failure fails the test.
    pub async fn request(&self, method: Method, path: &str, body: &Value) -> Option<Value> {
        let media_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        let request =
            http::Request::builder().method(&method).uri(path).header(CONTENT_TYPE, media_type).body(body).unwrap();
        match self.client.request(request).await {
            Ok(answer) => Some(answer),
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            Err(error) => panic!("{method} {path}: {error:.3000}"),
        }
    }

    /// An empty `namespace` is for a cluster-scoped kind.
    pub fn object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Object {
        let root = if api_version == "v1" { "api" } else { "apis" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        let plural = format!("{}s", kind.to_lowercase()).replace("entrys", "entries");
        Object {
            kube: self.clone(),
            collection: format!("/{root}/{api_version}{scope}/{plural}"),
            identity: json!({"apiVersion": api_version, "kind": kind, "metadata": {
                "namespace": Some(namespace).filter(|it| !it.is_empty()), "name": name,
            }}),
            name: name.to_owned(),
        }
    }

    pub async fn install(&self, crds: impl IntoIterator<Item = Value>) {
        let install = async |mut crd: Value| {
            crd.as_object_mut().unwrap().remove("status");
            let name = crd["metadata"]["name"].as_str().unwrap().to_owned();
            self.object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &name).create(crd.clone()).await;
            let (plural, group) = name.split_once('.').unwrap();
            let path = format!("/apis/{group}/{}", crd["spec"]["versions"][0]["name"].as_str().unwrap());
            eventually(async || {
                let discovery = self.request(Method::GET, &path, &Value::Null).await.unwrap_or_default();
                let is_served =
                    discovery["resources"].as_array().is_some_and(|all| all.iter().any(|it| it["name"] == plural));
                is_served.then_some(()).ok_or_else(|| format!("{name} to be served"))
            })
            .await;
        };
        futures::future::join_all(crds.into_iter().map(install)).await;
    }
}

/// The address of an object, which may not exist yet.
#[derive(Clone)]
pub struct Object {
    kube: Kube,
    collection: String,
    identity: Value,
    pub name: String,
}

impl Object {
    /// Creates it, with its status if it has one.
    pub async fn create(self, object: Value) -> Self {
        let object = super::merged(object, &self.identity);
        self.kube.request(Method::POST, &self.collection, &object).await.expect(&self.collection);
        if object.get("status").is_some() {
            self.set_status(object["status"].clone()).await;
        }
        self
    }

    pub async fn try_get(&self) -> Option<Value> {
        self.kube.request(Method::GET, &self.path(), &Value::Null).await
    }

    pub async fn get(&self) -> Value {
        self.try_get().await.unwrap_or_else(|| panic!("{} does not exist", self.path()))
    }

    pub async fn version(&self) -> Value {
        self.get().await["metadata"]["resourceVersion"].take()
    }

    pub async fn patch(&self, patch: Value) {
        self.kube.request(Method::PATCH, &self.path(), &patch).await.unwrap();
    }

    /// Merges into the status.
    pub async fn set_status(&self, status: Value) {
        self.kube.request(Method::PATCH, &format!("{}/status", self.path()), &json!({"status": status})).await.unwrap();
    }

    pub async fn delete(&self) {
        self.kube.request(Method::DELETE, &self.path(), &Value::Null).await.unwrap();
    }

    /// Waits until it includes `expected`, and returns it.
    pub async fn becomes(&self, expected: Value) -> Value {
        eventually(async || match self.try_get().await {
            Some(object) if includes(&object, &expected) => Ok(object),
            object => Err(format!("{expected} in {:.3000}", object.unwrap_or_default().to_string())),
        })
        .await
    }

    /// Waits for an Event about it, and returns the message.
    pub async fn event(&self, reason: &str) -> String {
        let uid = self.get().await["metadata"]["uid"].as_str().unwrap().to_owned();
        let path = format!("/api/v1/events?fieldSelector=involvedObject.uid={uid},reason={reason}");
        eventually(async || {
            let events = self.kube.request(Method::GET, &path, &Value::Null).await.unwrap();
            events["items"][0]["message"].as_str().map(str::to_owned).ok_or_else(|| format!("an Event {reason}"))
        })
        .await
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }
}
