//! The KKP half of the demo. Controller `cluster-status` derives health and phase from it.

use std::{collections::BTreeMap, time::Duration};

use anyhow::Result;
use futures::future::try_join_all;
use jiff::Timestamp;
use k8s_openapi::{
    api::apps::v1::{Deployment, DeploymentStatus, StatefulSet, StatefulSetSpec},
    apimachinery::pkg::api::resource::Quantity,
};

use serde_json::json;

use super::{
    loader::{Loader, workload_spec},
    stories::OLD_KUBERNETES_VERSION,
};
use crate::{
    landscape::writer::Part,
    resources::{
        View,
        annotations::{CCM_MIGRATION_ANNOTATION, CSI_MIGRATION_ANNOTATION},
        etcd_backups::EtcdBackupConfig,
        full::{
            Typed,
            kubermatic::{Cluster, KubermaticConfiguration, QuotaSubject, ResourceQuota, Seed},
        },
        json,
        kubermatic::{ComponentHealth, Condition, Configuration, PROJECT_LABEL},
    },
    rules::kubermatic::lifecycle::{CLOUD_RECONCILED, INITIALIZED, REQUIRED_CONDITIONS},
    sandbox::names::{KUBERNETES_VERSION, LOCAL},
};

const NAMESPACE: &str = "kubermatic";
const VERSION: &str = "v2.31.0";
const ETCD_MEMBERS: i32 = 3;
const DEPLOYMENTS: [&str; 4] = ["apiserver", "controller-manager", "scheduler", "usercluster-controller"];

/// The state of one Cluster.
#[derive(Clone, Copy)]
struct Story {
    name: &'static str,
    title: &'static str,
    initialized: bool,
    /// How many of its three members are ready.
    ready_etcd_members: i32,
    /// The version that last reconciled the cloud.
    cloud_version: &'static str,
    needs_ccm_migration: bool,
    /// The version of Kubernetes.
    version: &'static str,
    /// How old its last backup is when the demo starts, if it has a weekly schedule.
    backup_age: Option<Duration>,
}

const HEALTHY: Story = Story {
    name: "orchard",
    title: "Healthy",
    initialized: true,
    ready_etcd_members: 3,
    cloud_version: VERSION,
    needs_ccm_migration: false,
    version: KUBERNETES_VERSION,
    backup_age: Some(Duration::from_hours(2)),
};

const STORIES: [Story; 4] = [
    HEALTHY,
    Story {
        name: "nursery",
        title: "Uninitialised",
        initialized: false,
        ready_etcd_members: 0,
        cloud_version: "v2.30.0",
        backup_age: None,
        ..HEALTHY
    },
    Story {
        name: "thicket",
        title: "etcd without quorum",
        ready_etcd_members: 1,
        version: OLD_KUBERNETES_VERSION,
        backup_age: Some(Duration::from_hours(20 * 24)),
        ..HEALTHY
    },
    Story { name: "heritage", title: "Needs CCM migration", needs_ccm_migration: true, ..HEALTHY },
];

/// Writes a KKP installation with one Seed, one quota and a Cluster for each story.
pub async fn load(loader: Loader<'_>) -> Result<()> {
    let loader = loader.within(NAMESPACE);
    loader.put_namespace(NAMESPACE).await?;
    loader.put_with_status("kubermatic", &fill_configuration).await?;
    loader.apply(&Configuration::KIND, versions(), &[Part::Main]).await?;
    loader.put_with_status(LOCAL, &fill_seed).await?;
    loader.put_with_status(LOCAL, &fill_quota).await?;
    try_join_all(STORIES.map(|story| load_cluster(loader, story))).await.map(drop)
}

fn fill_configuration(configuration: &mut KubermaticConfiguration) {
    configuration.status.kubermatic_version = VERSION.into();
    configuration.status.kubermatic_edition = "CE".into();
}

/// The versions on offer, with an automatic update from the older.
fn versions() -> serde_json::Value {
    let update = json!({"from": OLD_KUBERNETES_VERSION, "to": KUBERNETES_VERSION, "automatic": true});
    let versions = json!({"versions": [OLD_KUBERNETES_VERSION, KUBERNETES_VERSION], "updates": [update]});
    json!({"metadata": {"namespace": NAMESPACE, "name": "kubermatic"}, "spec": {"versions": versions}})
}

fn backup_config(namespace: &str, age: Duration) -> serde_json::Value {
    let finished = Timestamp::now().checked_sub(age).unwrap_or_default();
    let backup = json!({"backupPhase": "Completed", "backupFinishedTime": json::time(finished)});
    json!({
        "metadata": {"namespace": namespace, "name": "default-backups"},
        "spec": {"schedule": "@every 168h"},
        "status": {"currentBackups": [backup]},
    })
}

fn fill_seed(seed: &mut Seed) {
    seed.status.phase = "Healthy".into();
    seed.status.clusters = STORIES.len().try_into().unwrap_or_default();
    for r#type in ["KubeconfigValid", "ResourcesReconciled"] {
        seed.status.conditions.insert(r#type.into(), true_for(""));
    }
}

fn fill_quota(quota: &mut ResourceQuota) {
    let amounts = |cpu: &str, memory: &str| {
        BTreeMap::from([("cpu".to_owned(), Quantity(cpu.into())), ("memory".to_owned(), Quantity(memory.into()))])
    };
    quota.spec.subject = QuotaSubject { kind: "project".into(), name: LOCAL.into() };
    quota.spec.quota = amounts("64", "256Gi");
    quota.status.global_usage = amounts("24", "96Gi");
}

async fn load_cluster(loader: Loader<'_>, story: Story) -> Result<()> {
    let namespace = format!("cluster-{}", story.name);
    let loader = loader.within(&namespace);
    loader.put_namespace(&namespace).await?;
    for name in DEPLOYMENTS {
        loader.put_with_status(name, &fill_deployment).await?;
    }
    loader.put_with_status("etcd", &|etcd| fill_etcd(etcd, story.ready_etcd_members)).await?;
    loader.put_with_status(story.name, &|cluster| fill_cluster(cluster, story, &namespace)).await?;
    if let Some(age) = story.backup_age {
        loader.apply(&EtcdBackupConfig::KIND, backup_config(&namespace, age), &[Part::Main, Part::Status]).await?;
    }
    Ok(())
}

fn fill_deployment(deployment: &mut Deployment) {
    let spec = workload_spec(deployment.name());
    deployment.spec.get_or_insert(spec).replicas = Some(1);
    deployment.status = Some(DeploymentStatus {
        replicas: Some(1),
        updated_replicas: Some(1),
        ready_replicas: Some(1),
        available_replicas: Some(1),
        ..DeploymentStatus::default()
    });
}

fn fill_etcd(etcd: &mut StatefulSet, ready_members: i32) {
    let workload = workload_spec(etcd.name());
    let spec = StatefulSetSpec { selector: workload.selector, template: workload.template, ..Default::default() };
    etcd.spec.get_or_insert(spec).replicas = Some(ETCD_MEMBERS);
    let status = etcd.status.get_or_insert_default();
    status.replicas = ETCD_MEMBERS;
    status.updated_replicas = Some(ETCD_MEMBERS);
    status.ready_replicas = Some(ready_members);
    status.current_replicas = Some(ready_members);
}

fn fill_cluster(cluster: &mut Cluster, story: Story, namespace: &str) {
    if story.needs_ccm_migration {
        cluster.set_annotation(CCM_MIGRATION_ANNOTATION, "");
        cluster.set_annotation(CSI_MIGRATION_ANNOTATION, "");
    }
    cluster.spec.human_readable_name = story.title.into();
    cluster.set_label(PROJECT_LABEL, LOCAL);
    cluster.spec.version = story.version.into();
    let components = ["controlPlane", "apiserver", "controllerManager", "scheduler"];
    cluster.status.other.insert("versions".into(), components.map(|name| (name, story.version)).into_iter().collect());
    cluster.status.other.insert("userEmail".into(), "owner@example.com".into());
    cluster.spec.cloud.provider_name = "bringyourown".into();
    cluster.spec.cluster_network.konnectivity_enabled = true;

    cluster.status.namespace_name = namespace.into();
    cluster.status.extended_health.insert("cloudProviderInfrastructure".into(), ComponentHealth::Up);
    for r#type in REQUIRED_CONDITIONS.into_iter().chain(story.initialized.then_some(INITIALIZED)) {
        let version = if r#type == CLOUD_RECONCILED { story.cloud_version } else { VERSION };
        cluster.status.conditions.insert(r#type.into(), true_for(version));
    }
}

/// A condition that has just been found true by this version of KKP.
fn true_for(version: &str) -> Condition {
    Condition {
        status: "True".into(),
        kubermatic_version: version.into(),
        last_heartbeat_time: Timestamp::from_second(Timestamp::now().as_second()).ok(),
        ..Condition::default()
    }
}
