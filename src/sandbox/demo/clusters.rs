//! The KKP half of the demo. Controller `cluster-status` derives health and phase from it.

use anyhow::Result;
use futures::future::try_join_all;
use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{Demo, workload};
use crate::{
    resources::{
        Object,
        kubermatic::{
            CCM_MIGRATION_ANNOTATION, CSI_MIGRATION_ANNOTATION, Cluster, Configuration, ResourceQuota, Seed, UP,
        },
        workloads::{Deployment, StatefulSet},
    },
    rules::kubermatic::lifecycle::{CLOUD_RECONCILED, INITIALIZED, REQUIRED_CONDITIONS},
    sandbox::LOCAL,
};

const NAMESPACE: &str = "kubermatic";
const VERSION: &str = "v2.31.0";

#[derive(Clone, Copy)]
struct Story {
    name: &'static str,
    title: &'static str,
    initialized: bool,
    /// Of three.
    ready_etcd_members: i32,
    /// The version that last reconciled the cloud.
    cloud_version: &'static str,
    needs_ccm_migration: bool,
}

const HEALTHY: Story = Story {
    name: "orchard",
    title: "Healthy",
    initialized: true,
    ready_etcd_members: 3,
    cloud_version: VERSION,
    needs_ccm_migration: false,
};

const STORIES: [Story; 4] = [
    HEALTHY,
    Story {
        name: "nursery",
        title: "Uninitialised",
        initialized: false,
        ready_etcd_members: 0,
        cloud_version: "v2.30.0",
        ..HEALTHY
    },
    Story { name: "thicket", title: "etcd without quorum", ready_etcd_members: 1, ..HEALTHY },
    Story { name: "heritage", title: "Needs CCM migration", needs_ccm_migration: true, ..HEALTHY },
];

pub async fn load(demo: Demo<'_>) -> Result<()> {
    demo.add_namespace(NAMESPACE).await?;
    let configuration = json!({"spec": {}, "status": {"kubermaticVersion": VERSION, "kubermaticEdition": "CE"}});
    let conditions = json!({"KubeconfigValid": holds(None), "ResourcesReconciled": holds(None)});
    let seed = json!({"spec": {}, "status": {"phase": "Healthy", "clusters": STORIES.len(), "conditions": conditions}});
    let quota = json!({
        "spec": {"subject": {"kind": "project", "name": LOCAL}, "quota": {"cpu": "64", "memory": "256Gi"}},
        "status": {"globalUsage": {"cpu": "24", "memory": "96Gi"}},
    });
    demo.add(&Configuration::KIND, NAMESPACE, "kubermatic", configuration).await?;
    demo.add(&Seed::KIND, NAMESPACE, LOCAL, seed).await?;
    demo.add(&ResourceQuota::KIND, "", LOCAL, quota).await?;
    try_join_all(STORIES.map(|story| add_cluster(demo, story))).await.map(drop)
}

async fn add_cluster(demo: Demo<'_>, story: Story) -> Result<()> {
    let namespace = format!("cluster-{}", story.name);
    demo.add_namespace(&namespace).await?;
    let with_status = |name: &str, replicas: i32, ready: i32, settled: &str| {
        let mut object = workload(name, replicas);
        let status = json!({"replicas": replicas, "updatedReplicas": replicas, "readyReplicas": ready, settled: ready});
        json_patch::merge(&mut object, &json!({"status": status}));
        object
    };
    for name in ["apiserver", "controller-manager", "scheduler", "usercluster-controller"] {
        demo.add(&Deployment::KIND, &namespace, name, with_status(name, 1, 1, "availableReplicas")).await?;
    }
    demo.add(
        &StatefulSet::KIND,
        &namespace,
        "etcd",
        with_status("etcd", 3, story.ready_etcd_members, "currentReplicas"),
    )
    .await?;

    let version_of = |r#type| if r#type == CLOUD_RECONCILED { story.cloud_version } else { VERSION };
    let conditions: Map<String, Value> =
        (REQUIRED_CONDITIONS.into_iter().chain(story.initialized.then_some(INITIALIZED)))
            .map(|r#type| (r#type.to_owned(), holds(Some(version_of(r#type)))))
            .collect();
    let needed = story.needs_ccm_migration.then_some("");
    let cluster = json!({
        "metadata": {"annotations": {CCM_MIGRATION_ANNOTATION: needed, CSI_MIGRATION_ANNOTATION: needed}},
        "spec": {"humanReadableName": story.title, "pause": false, "version": "1.34.3", "cloud": {"providerName": "bringyourown"}, "clusterNetwork": {"konnectivityEnabled": true}},
        "status": {"namespaceName": namespace, "conditions": conditions, "extendedHealth": {"cloudProviderInfrastructure": UP}},
    });
    demo.add(&Cluster::KIND, "", story.name, cluster).await.map(drop)
}

fn holds(version: Option<&str>) -> Value {
    json!({"status": "True", "kubermaticVersion": version, "lastHeartbeatTime": format!("{:.0}", Timestamp::now())})
}
