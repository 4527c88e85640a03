//! What the demo's Shoots stand on: a profile, a project with credentials, two seeds and their extension.

use anyhow::Result;
use serde_json::{Value, json};

use super::Demo;
use crate::{
    resources::{
        Object,
        gardener::{
            GARDEN_NAMESPACE, ROLE_LABEL, SEED_LEASE_NAMESPACE, Seed,
            bindings::CredentialsBinding,
            cloud_profile::CloudProfile,
            installations::{ControllerInstallation, ControllerRegistration},
            project::{NAME_LABEL, Project},
        },
        kubernetes::{Namespace, Secret},
        rbac::ClusterRole,
    },
    sandbox::{LOCAL, SEEDS, programs::KUBERNETES_VERSION},
};

pub const PROJECT_NAMESPACE: &str = "garden-local";
pub const OLD_KUBERNETES_VERSION: &str = "1.34.1";
const EXTENSION: &str = "provider-local";

pub async fn load(demo: Demo<'_>) -> Result<()> {
    demo.add_namespace(GARDEN_NAMESPACE).await?;
    demo.add_namespace(SEED_LEASE_NAMESPACE).await?;
    let versions =
        json!([{"version": KUBERNETES_VERSION}, {"version": OLD_KUBERNETES_VERSION, "classification": "deprecated"}]);
    let profile = json!({"spec": {
        "type": LOCAL,
        "regions": [{"name": LOCAL}],
        "kubernetes": {"versions": versions},
        "machineTypes": [{"name": LOCAL, "cpu": "4", "gpu": "0", "memory": "16Gi"}],
        "machineImages": [{"name": LOCAL, "versions": [{"version": "1.0.0"}, {"version": "1.1.0", "classification": "preview"}]}],
    }});
    demo.add(&CloudProfile::KIND, "", LOCAL, profile).await?;
    tokio::try_join!(add_project(demo), add_project_roles(demo), add_seeds(demo)).map(drop)
}

async fn add_project(demo: Demo<'_>) -> Result<()> {
    let namespace = json!({"metadata": {"labels": {ROLE_LABEL: "project", NAME_LABEL: LOCAL}}});
    let binding = json!({
        "provider": {"type": LOCAL},
        "credentialsRef": {"apiVersion": "v1", "kind": "Secret", "namespace": PROJECT_NAMESPACE, "name": LOCAL},
    });
    demo.add(&Namespace::KIND, "", PROJECT_NAMESPACE, namespace).await?;
    demo.add(&Project::KIND, "", LOCAL, json!({"spec": {"namespace": PROJECT_NAMESPACE}})).await?;
    demo.add(&Secret::KIND, PROJECT_NAMESPACE, LOCAL, json!({})).await?;
    demo.add(&CredentialsBinding::KIND, PROJECT_NAMESPACE, LOCAL, binding).await.map(drop)
}

/// A real landscape gets these from Gardener's installation. Without them, members could do nothing.
async fn add_project_roles(demo: Demo<'_>) -> Result<()> {
    let garden = |verbs: &[&str]| {
        let groups = ["core.gardener.cloud", "security.gardener.cloud"];
        json!({"apiGroups": groups, "resources": ["shoots", "secretbindings", "credentialsbindings", "plants"], "verbs": verbs})
    };
    let kubeconfigs =
        json!({"apiGroups": ["core.gardener.cloud"], "resources": ["shoots/adminkubeconfig"], "verbs": ["create"]});
    let core = |resources: &[&str]| json!({"apiGroups": [""], "resources": resources, "verbs": ["*"]});
    for (role, rules) in [
        ("member", vec![garden(&["*"]), kubeconfigs, core(&["secrets", "configmaps", "events"])]),
        ("viewer", vec![garden(&["get", "list", "watch"])]),
        ("serviceaccountmanager", vec![core(&["serviceaccounts", "serviceaccounts/token"])]),
    ] {
        demo.add(&ClusterRole::KIND, "", &format!("gardener.cloud:system:project-{role}"), json!({"rules": rules}))
            .await?;
    }
    Ok(())
}

async fn add_seeds(demo: Demo<'_>) -> Result<()> {
    let kinds = [
        "BackupBucket",
        "BackupEntry",
        "ControlPlane",
        "DNSRecord",
        "Infrastructure",
        "Network",
        "OperatingSystemConfig",
        "Worker",
    ];
    let handled = kinds.map(|kind| (kind, LOCAL)).into_iter().chain([("Network", "calico"), ("Network", "cilium")]);
    let resources: Value = handled.map(|(kind, r#type)| json!({"kind": kind, "type": r#type})).collect();
    demo.add(&ControllerRegistration::KIND, "", EXTENSION, json!({"spec": {"resources": resources}})).await?;
    demo.add(&Secret::KIND, GARDEN_NAMESPACE, LOCAL, json!({})).await?;

    let conditions = [("Valid", "True"), ("Installed", "True"), ("Healthy", "True"), ("Progressing", "False")].map(
        |(r#type, status)| json!({"type": r#type, "status": status, "reason": "Simulated", "message": "Simulated"}),
    );
    let credentials = json!({"apiVersion": "v1", "kind": "Secret", "namespace": GARDEN_NAMESPACE, "name": LOCAL});
    let spec = json!({
        "provider": {"type": LOCAL, "region": LOCAL},
        "backup": {"provider": LOCAL, "credentialsRef": credentials},
        "dns": {"internal": {"type": LOCAL, "domain": "internal.sandbox.invalid", "credentialsRef": credentials}},
    });
    let status = json!({"kubernetesVersion": KUBERNETES_VERSION, "allocatable": {"shoots": "50"}});
    for seed in SEEDS {
        let installation = json!({
            "spec": {"registrationRef": {"name": EXTENSION}, "seedRef": {"name": seed}},
            "status": {"conditions": conditions},
        });
        demo.add(&Seed::KIND, "", seed, json!({"spec": spec, "status": status})).await?;
        demo.add(&ControllerInstallation::KIND, "", &format!("provider-{seed}"), installation).await?;
    }
    Ok(())
}
