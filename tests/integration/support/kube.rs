//! A small client for whole objects, independent of the code under test.

use std::path::Path;

use http::{Method, header::CONTENT_TYPE};
use kube::{
    Client, Config,
    config::{AuthInfo, KubeConfigOptions, Kubeconfig},
};
use serde_json::{Value, json};

use super::{eventually, includes};

#[derive(Clone)]
pub struct Kube {
    pub client: Client,
    /// Without the kubeconfig's credentials.
    pub anonymous: Client,
}

impl Kube {
    pub async fn connect(kubeconfig: &Path) -> Self {
        drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        let mut anonymous = config.clone();
        anonymous.auth_info = AuthInfo::default();
        Self { client: config.try_into().unwrap(), anonymous: anonymous.try_into().unwrap() }
    }

    /// `None` for 404. Any other failure fails the test.
    pub async fn request(&self, method: Method, path: &str, body: &Value) -> Option<Value> {
        eventually(async || self.attempt(&method, path, body).await).await
    }

    /// Gardener's admission learns of other objects through watches, so a refusal may pass.
    async fn attempt(&self, method: &Method, path: &str, body: &Value) -> Result<Option<Value>, String> {
        match self.client.request(Self::build(method, path, body)).await {
            Ok(answer) => Ok(Some(answer)),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            Err(kube::Error::Api(status)) if status.code == 403 || status.message.contains("not found") => {
                Err(format!("{method} {path}: {}", status.message))
            }
            Err(error) => panic!("{method} {path}: {error:.3000}"),
        }
    }

    /// Sends a request once, for a test that expects some to be refused. Returns the refusal's HTTP code.
    pub async fn try_once(&self, method: &Method, path: &str, body: &Value) -> Result<(), u16> {
        match self.client.request::<Value>(Self::build(method, path, body)).await {
            Ok(_) => Ok(()),
            Err(kube::Error::Api(status)) => Err(status.code),
            Err(error) => panic!("{method} {path}: {error:.3000}"),
        }
    }

    /// A request with a JSON body. That of a PATCH is a merge patch.
    pub fn build(method: &Method, path: &str, body: &Value) -> http::Request<Vec<u8>> {
        let media_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
        http::Request::builder().method(method).uri(path).header(CONTENT_TYPE, media_type).body(body).unwrap()
    }

    /// An empty `namespace` is for a cluster-scoped kind.
    pub fn object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Object {
        let root = if api_version == "v1" { "api" } else { "apis" };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
        let plural = format!("{}s", kind.to_lowercase())
            .replace("entrys", "entries")
            .replace("itys", "ities")
            .replace("policys", "policies")
            .replace("sss", "sses");
        Object {
            kube: self.clone(),
            collection: format!("/{root}/{api_version}{scope}/{plural}"),
            identity: json!({"apiVersion": api_version, "kind": kind, "metadata": {
                "namespace": Some(namespace).filter(|it| !it.is_empty()), "name": name,
            }}),
            name: name.to_owned(),
        }
    }

    /// The objects of a kind in one namespace, or in all for `""`. None if it is not served.
    pub async fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let list =
            self.request(Method::GET, &self.object(api_version, kind, namespace, "").collection, &Value::Null).await;
        list.and_then(|mut list| serde_json::from_value(list["items"].take()).ok()).unwrap_or_default()
    }

    /// `resource` is a plural, such as `shoots` or `shoots/status`.
    pub async fn serves(&self, api_version: &str, resource: &str) -> bool {
        let discovery =
            self.request(Method::GET, &format!("/apis/{api_version}"), &Value::Null).await.unwrap_or_default();
        discovery["resources"].as_array().is_some_and(|all| all.iter().any(|it| it["name"] == resource))
    }

    /// Waits for an Event about the object with this UID, and returns the message.
    pub async fn event(&self, uid: &Value, reason: &str) -> String {
        let path = format!("/api/v1/events?fieldSelector=involvedObject.uid={},reason={reason}", uid.as_str().unwrap());
        eventually(async || {
            let events = self.request(Method::GET, &path, &Value::Null).await.unwrap();
            events["items"][0]["message"].as_str().map(str::to_owned).ok_or_else(|| format!("an Event {reason}"))
        })
        .await
    }

    pub async fn install(&self, crds: impl IntoIterator<Item = Value>) {
        let install = async |mut crd: Value| {
            crd.as_object_mut().unwrap().remove("status");
            let name = crd["metadata"]["name"].as_str().unwrap().to_owned();
            self.object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &name).create(crd.clone()).await;
            let (plural, group) = name.split_once('.').unwrap();
            let api_version = format!("{group}/{}", crd["spec"]["versions"][0]["name"].as_str().unwrap());
            eventually(async || {
                self.serves(&api_version, plural).await.then_some(()).ok_or(format!("{name} to be served"))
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
        let without_status = super::merged(object.clone(), &json!({"status": null}));
        self.kube.request(Method::POST, &self.collection, &without_status).await.expect(&self.collection);
        if object.get("status").is_some() {
            self.set_status(object["status"].clone()).await;
        }
        self
    }

    /// Creates it, or merges into it.
    pub async fn put(self, object: Value) {
        if self.try_get().await.is_some() { self.patch(object).await } else { drop(self.create(object).await) }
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

    /// Like [`Self::patch`], for one that may be refused. Returns the refusal's HTTP code.
    pub async fn try_patch(&self, patch: &Value) -> Result<(), u16> {
        self.kube.try_once(&Method::PATCH, &self.path(), patch).await
    }

    /// Merges into the status.
    pub async fn set_status(&self, status: Value) {
        self.kube.request(Method::PATCH, &format!("{}/status", self.path()), &json!({"status": status})).await.unwrap();
    }

    pub async fn delete(&self) {
        self.kube.request(Method::DELETE, &self.path(), &Value::Null).await.unwrap();
    }

    /// `null` removes it.
    pub async fn annotate(&self, name: &str, value: impl serde::Serialize) {
        self.patch(json!({"metadata": {"annotations": {name: value}}})).await;
    }

    /// Adds or removes one finalizer, and leaves the others, although their controllers write meanwhile.
    pub async fn set_finalizer(&self, name: &str, is_wanted: bool) {
        eventually(async || {
            let metadata = self.get().await["metadata"].take();
            let mut finalizers = metadata["finalizers"].as_array().cloned().unwrap_or_default();
            finalizers.retain(|other| other != name);
            finalizers.extend(is_wanted.then(|| json!(name)));
            let patch = json!({"metadata": {"finalizers": finalizers, "resourceVersion": metadata["resourceVersion"]}});
            self.try_patch(&patch).await.map_err(|code| format!("a patch of {}, not {code}", self.path()))
        })
        .await;
    }

    /// For the kinds that Gardener does not delete otherwise.
    pub async fn confirm_and_delete(&self) {
        self.annotate("confirmation.gardener.cloud/deletion", "true").await;
        self.delete().await;
    }

    pub async fn is_deleting(&self) -> bool {
        self.get().await["metadata"]["deletionTimestamp"].is_string()
    }

    pub async fn disappears(&self) {
        eventually(async || {
            self.try_get().await.map_or(Ok(()), |object| Err(format!("the end of {:.3000}", object.to_string())))
        })
        .await;
    }

    /// Waits until it has a value at the JSON pointer, and returns that.
    pub async fn gets(&self, pointer: &str) -> Value {
        eventually(async || {
            self.try_get()
                .await
                .and_then(|it| it.pointer(pointer).cloned())
                .ok_or(format!("{pointer} in {}", self.path()))
        })
        .await
    }

    /// Waits until its condition of that type has this status and reason, and returns the condition.
    pub async fn reports(&self, r#type: &str, status: &str, reason: &str) -> Value {
        let expected = json!({"type": r#type, "status": status, "reason": reason});
        eventually(async || {
            let conditions = self.get().await["status"]["conditions"].take();
            let found = conditions.as_array().into_iter().flatten().find(|it| includes(it, &expected));
            found.cloned().ok_or(format!("{expected} in {conditions}"))
        })
        .await
    }

    /// Waits until it includes `expected`, and returns it.
    pub async fn becomes(&self, expected: Value) -> Value {
        eventually(async || match self.try_get().await {
            Some(object) if includes(&object, &expected) => Ok(object),
            object => Err(format!("{expected} in {:.3000}", object.unwrap_or_default().to_string())),
        })
        .await
    }

    /// Waits until an operation on its latest generation has ended so, and returns it.
    pub async fn ends(&self, r#type: &str, state: &str) -> Value {
        let generation = self.get().await["metadata"]["generation"].take();
        let operation = json!({"type": r#type, "state": state});
        self.becomes(json!({"status": {"observedGeneration": generation, "lastOperation": operation}})).await
    }

    /// Waits for an Event about it, and returns the message.
    pub async fn event(&self, reason: &str) -> String {
        self.kube.event(&self.get().await["metadata"]["uid"], reason).await
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }
}
