//! The demo fleet: objects in telling states, each labelled as simulated. Nothing runs behind them.

mod clusters;
mod garden;
mod shoots;

use anyhow::Result;
use serde_json::{Value, json};

pub use self::garden::PROJECT_NAMESPACE;
use super::{Clusters, install};
use crate::{
    landscape::Connection,
    resources::{Kind, Object, SIMULATED_LABEL, gardener::GARDEN_NAMESPACE, kubernetes::Namespace},
};

pub async fn load_garden(Clusters { garden: cluster, second }: &Clusters) -> Result<()> {
    let demo = Demo { cluster };
    Demo { cluster: second }.add_namespace(GARDEN_NAMESPACE).await?;
    tokio::try_join!(garden::load(demo), clusters::load(demo)).map(drop)
}

/// Returns once controller `worker` has made their machines.
pub async fn load_shoots(cluster: &Connection) -> Result<()> {
    shoots::load(Demo { cluster }).await
}

#[derive(Clone, Copy)]
struct Demo<'a> {
    cluster: &'a Connection,
}

impl Demo<'_> {
    /// `namespace` is empty for a cluster-scoped kind.
    async fn add(self, kind: &Kind, namespace: &str, name: &str, mut object: Value) -> Result<Value> {
        let namespace = kind.namespaced.then_some(namespace);
        let metadata = json!({"namespace": namespace, "name": name, "labels": {SIMULATED_LABEL: "true"}});
        json_patch::merge(&mut object, &json!({"metadata": metadata}));
        install::apply(self.cluster, kind, object).await
    }

    async fn add_namespace(self, name: &str) -> Result<()> {
        self.add(&Namespace::KIND, "", name, json!({})).await.map(drop)
    }
}

/// A Deployment or StatefulSet that no Pod backs.
fn workload(name: &str, replicas: i32) -> Value {
    let labels = json!({"app": name});
    json!({"spec": {
        "replicas": replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": {"containers": [{"name": name, "image": "simulated"}]}},
    }})
}
