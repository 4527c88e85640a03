//! CustomResourceDefinitions generated from the views, for a cluster with neither Gardener nor KKP.

use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::{Value, json};

use super::{
    Kind, Object, SIMULATED_LABEL, etcd, extensions,
    gardener::{
        self,
        bindings::{CredentialsBinding, InternalSecret, Quota, SecretBinding, WorkloadIdentity},
        cloud_profile::{CloudProfile, NamespacedCloudProfile},
        installations::{ControllerDeployment, ControllerInstallation, ControllerRegistration},
        plant::Plant,
        project::Project,
        seed::{BackupBucket, BackupEntry},
    },
    kubermatic, machines,
};

pub const CRD: Kind =
    Kind::cluster_scoped("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");

/// A kubectl column: its heading, type and JSONPath.
type Column = (&'static str, &'static str, &'static str);

const TYPE: Column = ("Type", "string", ".spec.type");
const SEED: Column = ("Seed", "string", ".spec.seedName");
const OPERATION: Column = ("Operation", "string", ".status.lastOperation.type");
const STATE: Column = ("State", "string", ".status.lastOperation.state");
const PHASE: Column = ("Phase", "string", ".status.phase");
const DESIRED: Column = ("Desired", "integer", ".spec.replicas");
const READY: Column = ("Ready", "integer", ".status.readyReplicas");

pub fn all() -> Vec<Value> {
    [garden_crds(), kubermatic_crds(), of_a_seed()].concat()
}

/// Those for a cluster that is a seed and no garden.
pub fn of_a_seed() -> Vec<Value> {
    let mut crds = [machine_crds(), etcd_crds(), vec![kubermatic_cluster_crd()]].concat();
    crds.push(untyped(&extensions::BackupBucket::KIND, true, &[TYPE, OPERATION, STATE]));
    crds.push(untyped(&extensions::ShootCluster::KIND, false, &[]));
    crds.extend(extensions::STATEFUL_KINDS.iter().map(|kind| {
        if *kind == extensions::Worker::KIND {
            typed::<extensions::Worker>(&[TYPE, OPERATION, STATE])
        } else {
            untyped(kind, true, &[TYPE, OPERATION, STATE])
        }
    }));
    crds
}

fn garden_crds() -> Vec<Value> {
    let provider = ("Provider", "string", ".spec.provider.type");
    vec![
        typed::<gardener::Shoot>(&[
            SEED,
            ("Version", "string", ".spec.kubernetes.version"),
            ("Hibernate", "boolean", ".spec.hibernation.enabled"),
            ("Hibernated", "boolean", ".status.hibernated"),
            OPERATION,
            STATE,
        ]),
        typed::<gardener::Seed>(&[provider, ("Region", "string", ".spec.provider.region")]),
        untyped(
            &gardener::ShootState::KIND,
            false,
            &[("Saved", "date", r".metadata.annotations.gardener\.cloud/timestamp")],
        ),
        untyped(&gardener::ManagedSeed::KIND, true, &[("Shoot", "string", ".spec.shoot.name")]),
        typed::<CloudProfile>(&[TYPE]),
        typed::<NamespacedCloudProfile>(&[("Parent", "string", ".spec.parent.name")]),
        typed::<Project>(&[("Namespace", "string", ".spec.namespace"), PHASE]),
        typed::<Plant>(&[
            ("Available", "string", r#".status.conditions[?(@.type=="APIServerAvailable")].status"#),
            ("Version", "string", ".status.clusterInfo.kubernetes.version"),
        ]),
        typed::<BackupBucket>(&[SEED, provider]),
        typed::<BackupEntry>(&[SEED, ("Bucket", "string", ".spec.bucketName")]),
        without_status::<SecretBinding>(&[("Secret", "string", ".secretRef.name")]),
        without_status::<CredentialsBinding>(&[("Provider", "string", ".provider.type")]),
        without_status::<InternalSecret>(&[]),
        typed::<WorkloadIdentity>(&[]),
        without_status::<Quota>(&[("Lifetime", "integer", ".spec.clusterLifetimeDays")]),
        without_status::<ControllerRegistration>(&[("Policy", "string", ".spec.deployment.policy")]),
        without_status::<ControllerDeployment>(&[]),
        typed::<ControllerInstallation>(&[
            ("Registration", "string", ".spec.registrationRef.name"),
            ("Seed", "string", ".spec.seedRef.name"),
        ]),
    ]
}

fn machine_crds() -> Vec<Value> {
    vec![
        scalable(typed::<machines::MachineDeployment>(&[
            DESIRED,
            READY,
            ("Up-to-date", "integer", ".status.updatedReplicas"),
        ])),
        crd(&machines::MachineSet::KIND, schema_of::<machines::MachineSet>(), true, &[DESIRED, READY]),
        typed::<machines::Machine>(&[
            ("Phase", "string", ".status.currentStatus.phase"),
            ("Node", "string", ".metadata.labels.node"),
        ]),
        untyped(&machines::MACHINE_CLASS, false, &[("Provider", "string", ".provider")]),
    ]
}

fn etcd_crds() -> Vec<Value> {
    vec![
        untyped(&etcd::Etcd::KIND, true, &[DESIRED, ("Ready", "boolean", ".status.ready")]),
        untyped(&etcd::EtcdOpsTask::KIND, true, &[("State", "string", ".status.state")]),
        untyped(&etcd::EtcdCopyBackupsTask::KIND, true, &[]),
    ]
}

fn kubermatic_cluster_crd() -> Value {
    typed::<kubermatic::Cluster>(&[
        ("Title", "string", ".spec.humanReadableName"),
        PHASE,
        ("Initialized", "string", ".status.conditions.ClusterInitialized.status"),
        ("Paused", "boolean", ".spec.pause"),
    ])
}

fn kubermatic_crds() -> Vec<Value> {
    vec![
        typed::<kubermatic::Seed>(&[PHASE, ("Clusters", "integer", ".status.clusters")]),
        typed::<kubermatic::Configuration>(&[("Version", "string", ".status.kubermaticVersion")]),
        typed::<kubermatic::ResourceQuota>(&[
            ("Subject", "string", ".spec.subject.name"),
            ("CPU used", "string", ".status.globalUsage.cpu"),
        ]),
    ]
}

fn scalable(mut crd: Value) -> Value {
    if let Some(Value::Object(subresources)) = crd.pointer_mut("/spec/versions/0/subresources") {
        subresources.insert(
            "scale".into(),
            json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}),
        );
    }
    crd
}

fn typed<K: Object + JsonSchema>(columns: &[Column]) -> Value {
    crd(&K::KIND, schema_of::<K>(), true, columns)
}

fn without_status<K: Object + JsonSchema>(columns: &[Column]) -> Value {
    crd(&K::KIND, schema_of::<K>(), false, columns)
}

fn untyped(kind: &Kind, has_status: bool, columns: &[Column]) -> Value {
    crd(kind, json!({"type": "object"}), has_status, columns)
}

fn schema_of<K: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<K>().to_value()
}

fn crd(kind: &Kind, mut schema: Value, has_status: bool, columns: &[Column]) -> Value {
    let (group, version) = kind.group_and_version();
    keep_unknown_fields(&mut schema);
    let simulated = format!(".metadata.labels.{}", SIMULATED_LABEL.replace('.', r"\."));
    let columns: Vec<Value> = columns
        .iter()
        .chain(&[("Simulated", "string", simulated.as_str()), ("Age", "date", ".metadata.creationTimestamp")])
        .map(|(name, r#type, path)| json!({"name": name, "type": r#type, "jsonPath": path}))
        .collect();
    json!({
        "apiVersion": CRD.api_version,
        "kind": CRD.name,
        "metadata": {"name": format!("{}.{group}", kind.plural)},
        "spec": {
            "group": group,
            "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
            "names": {"kind": kind.name, "plural": kind.plural},
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema},
                "subresources": if has_status { json!({"status": {}}) } else { json!({}) },
                "additionalPrinterColumns": columns,
            }],
        },
    })
}

/// A view is a small part of its kind, so the server must neither prune nor default anything.
fn keep_unknown_fields(schema: &mut Value) {
    let Value::Object(schema) = schema else { return };
    schema.remove("default");
    // Kubernetes forbids it in a CRD.
    schema.remove("uniqueItems");
    if schema.get("additionalProperties") == Some(&Value::Bool(true)) {
        schema.remove("additionalProperties");
    }
    if schema.get("type").is_none_or(|r#type| r#type == "object") {
        schema.insert("x-kubernetes-preserve-unknown-fields".into(), true.into());
    }
    for (keyword, nested) in schema {
        match (keyword.as_str(), nested) {
            ("properties", Value::Object(properties)) => properties.values_mut().for_each(keep_unknown_fields),
            ("items" | "additionalProperties", nested) => keep_unknown_fields(nested),
            _ => {}
        }
    }
}
