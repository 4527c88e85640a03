//! Reads and writes the machine objects in one control-plane namespace.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    error::Result,
    landscape::{
        Connection, Filter,
        writer::{Change, Mode, Part, Writer},
    },
    resources::{
        Key, Kind, json,
        workloads::{MCM_DEPLOYMENT_NAME, McmDeployment},
    },
};

/// Whole objects by name.
pub type Listed = BTreeMap<String, Value>;

#[derive(Clone, Copy)]
pub struct ControlPlane<'a> {
    pub writer: Writer,
    pub seed: &'a Connection,
    pub namespace: &'a str,
}

impl ControlPlane<'_> {
    pub async fn list(self, kind: &Kind, filter: Filter<'_>) -> Result<Listed> {
        let objects = self.seed.list_json(kind, self.namespace, filter).await?;
        Ok(objects.into_iter().map(|object| (json::key(&object).name, object)).collect())
    }

    /// `wanted` makes the object from the one that exists, or from just its name. If that changes
    /// nothing in what was `listed`, no request is sent.
    pub async fn put(self, kind: &Kind, name: &str, listed: &Listed, wanted: impl Fn(Value) -> Value) -> Result<()> {
        if listed.get(name).is_some_and(|listed| json::merge_diff(listed, &wanted(listed.clone())).is_none()) {
            return Ok(());
        }
        let key = Key::new(self.namespace, name);
        let plan = || async {
            let live = self.seed.get_json(kind, &key).await?;
            let after = wanted(live.clone().unwrap_or_else(|| json!({"metadata": key})));
            Ok((Some(Change::new(self.seed, kind.clone(), Part::Main, live, after)), ()))
        };
        self.writer.write(Mode::Send, plan).await.map(drop)
    }

    /// An object that exists stays as it is.
    pub async fn create(self, kind: &Kind, name: &str, object: &Value) -> Result<()> {
        let is_new = |live: &Value| json::member(live, "/metadata/uid").is_none();
        let wanted = |live| if is_new(&live) { json::without_nulls(json::merged(object.clone(), &live)) } else { live };
        self.put(kind, name, &Listed::new(), wanted).await
    }

    /// Applies a merge patch to an object, if it still exists. If that changes nothing in what was
    /// `listed`, no request is sent.
    pub async fn patch(self, kind: &Kind, listed: &Value, part: Part, patch: &Value) -> Result<()> {
        if json::merge_diff(listed, &json::merged(listed.clone(), patch)).is_none() {
            return Ok(());
        }
        let plan = || async {
            let live = self.seed.get_json(kind, &json::key(listed)).await?;
            let change =
                |live: Value| Change::new(self.seed, kind.clone(), part, Some(live.clone()), json::merged(live, patch));
            Ok((live.map(change), ()))
        };
        self.writer.write(Mode::Send, plan).await.map(drop)
    }

    pub async fn delete(self, kind: &Kind, name: &str) -> Result<()> {
        let plan = || async {
            let live = self.seed.get_json(kind, &Key::new(self.namespace, name)).await?;
            let live = live.filter(|live| json::member(live, "/metadata/deletionTimestamp").is_none());
            Ok((live.map(|live| Change::delete(self.seed, kind.clone(), live)), ()))
        };
        self.writer.write(Mode::Send, plan).await.map(drop)
    }

    /// The pods that MCM's Deployment asks for or still has.
    pub async fn mcm_pods(self) -> Result<i64> {
        let mcm = self.seed.get::<McmDeployment>(&Key::new(self.namespace, MCM_DEPLOYMENT_NAME)).await?;
        let running = |mcm: &Value| mcm.pointer("/status/replicas").and_then(Value::as_i64).unwrap_or_default();
        Ok(mcm.map_or(0, |mcm| running(&mcm.json).max(mcm.view.spec.replicas.into())))
    }

    /// A Deployment that runs already keeps its count.
    pub async fn set_mcm_running(self, is_running: bool) -> Result<()> {
        let plan = || async {
            let mcm = self.seed.get::<McmDeployment>(&Key::new(self.namespace, MCM_DEPLOYMENT_NAME)).await?;
            let patch = json!({"spec": {"replicas": i32::from(is_running)}});
            let mcm = mcm.filter(|mcm| (mcm.view.spec.replicas > 0) != is_running);
            Ok((mcm.map(|mcm| Change::merge(self.seed, mcm, Part::Scale, &patch)), ()))
        };
        self.writer.write(Mode::Send, plan).await.map(drop)
    }
}
