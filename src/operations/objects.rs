//! Reads and writes whole objects in one namespace of one cluster.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    error::{Error, Result},
    landscape::{
        Connection, Filter,
        writer::{Change, Mode, Part, Writer},
    },
    resources::{
        Key, Kind, json,
        workloads::{MCM_DEPLOYMENT_NAME, McmDeployment},
    },
    rules::overlay::overlaid,
};

/// Whole objects by name.
pub type Listed = BTreeMap<String, Value>;

#[derive(Clone, Copy)]
pub struct Objects<'a> {
    pub writer: Writer,
    pub cluster: &'a Connection,
    pub namespace: &'a str,
}

impl<'a> Objects<'a> {
    pub fn within(self, namespace: &'a str) -> Self {
        Self { namespace, ..self }
    }

    fn key(self, kind: &Kind, name: &str) -> Key {
        Key::new(if kind.namespaced { self.namespace } else { "" }, name)
    }

    pub async fn get(self, kind: &Kind, name: &str) -> Result<Option<Value>> {
        self.cluster.get_json(kind, &self.key(kind, name)).await
    }

    /// Like [`Self::get`], for an object that must exist.
    pub async fn require(self, kind: &Kind, name: &str) -> Result<Value> {
        let missing = || format!("{} {} does not exist in {}", kind.name, self.key(kind, name), self.cluster);
        self.get(kind, name).await?.ok_or_else(|| Error::NotFound(missing()))
    }

    pub async fn list(self, kind: &Kind, filter: Filter<'_>) -> Result<Listed> {
        let objects = self.cluster.list_json(kind, self.namespace, filter).await?;
        Ok(objects.into_iter().map(|object| (json::key(&object).name, object)).collect())
    }

    /// `wanted` makes the object from the one that exists, or from just its name. If that changes
    /// nothing in what was `listed`, no request is sent.
    pub async fn put(self, kind: &Kind, name: &str, listed: &Listed, wanted: impl Fn(Value) -> Value) -> Result<()> {
        if listed.get(name).is_some_and(|listed| json::merge_diff(listed, &wanted(listed.clone())).is_none()) {
            return Ok(());
        }
        self.ensure(kind, name, wanted).await.map(drop)
    }

    /// Like [`Self::put`], without a list. Returns the object as it is afterwards.
    pub async fn ensure(self, kind: &Kind, name: &str, wanted: impl Fn(Value) -> Value) -> Result<Value> {
        let plan = || async {
            let live = self.get(kind, name).await?;
            let after = wanted(live.clone().unwrap_or_else(|| json!({"metadata": self.key(kind, name)})));
            Ok((Some(Change::new(self.cluster, kind.clone(), Part::Main, live, after.clone())), after))
        };
        self.writer.write(Mode::Send, plan).await.map(|done| done.stored.unwrap_or(done.value))
    }

    /// Lays our fields over those of others. Returns the object as it is afterwards.
    pub async fn apply(self, kind: &Kind, name: &str, ours: &Value) -> Result<Value> {
        self.ensure(kind, name, |live| overlaid(live, ours)).await
    }

    /// Applies the merge patch that `rule` gives for the live object, if there is one. Returns the object as it is
    /// afterwards.
    pub async fn edit(
        self,
        kind: &Kind,
        name: &str,
        part: Part,
        rule: impl Fn(&Value) -> Option<Value>,
    ) -> Result<Option<Value>> {
        let plan = || async {
            let Some(live) = self.get(kind, name).await? else { return Ok((None, None)) };
            let after = rule(&live).map(|patch| json::merged(live.clone(), &patch));
            let change = after.map(|after| Change::new(self.cluster, kind.clone(), part, Some(live.clone()), after));
            Ok((change, Some(live)))
        };
        self.writer.write(Mode::Send, plan).await.map(|done| done.stored.or(done.value))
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
        self.edit(kind, &json::key(listed).name, part, |_| Some(patch.clone())).await.map(drop)
    }

    pub async fn delete(self, kind: &Kind, name: &str) -> Result<()> {
        let plan = || async {
            let live = self.get(kind, name).await?.filter(|live| !json::is_deleting(live));
            Ok((live.map(|live| Change::delete(self.cluster, kind.clone(), live)), ()))
        };
        self.writer.write(Mode::Send, plan).await.map(drop)
    }

    /// The pods that MCM's Deployment asks for or still has.
    pub async fn mcm_pods(self) -> Result<i64> {
        let mcm = self.cluster.get::<McmDeployment>(&Key::new(self.namespace, MCM_DEPLOYMENT_NAME)).await?;
        let running = |mcm: &Value| mcm.pointer("/status/replicas").and_then(Value::as_i64).unwrap_or_default();
        Ok(mcm.map_or(0, |mcm| running(&mcm.json).max(mcm.view.spec.replicas.into())))
    }

    /// A Deployment that runs already keeps its count.
    pub async fn set_mcm_running(self, is_running: bool) -> Result<()> {
        let plan = || async {
            let mcm = self.cluster.get::<McmDeployment>(&Key::new(self.namespace, MCM_DEPLOYMENT_NAME)).await?;
            let patch = json!({"spec": {"replicas": i32::from(is_running)}});
            let mcm = mcm.filter(|mcm| (mcm.view.spec.replicas > 0) != is_running);
            Ok((mcm.map(|mcm| Change::merge(self.cluster, mcm, Part::Scale, &patch)), ()))
        };
        self.writer.write(Mode::Send, plan).await.map(drop)
    }
}
