//! CustomResourceDefinitions for a cluster with neither Gardener nor KKP.
//!
//! They are kept as YAML in `crds/`, because users install them and they must not change by accident. A schema gives
//! the types of the fields that a view reads. It keeps every other field, and has only the defaults that a real
//! program cannot do without.

use serde_json::Value;

use super::{Kind, json};
use crate::error::{Error, Result};

/// The kind of a CustomResourceDefinition itself.
pub const CRD: Kind =
    Kind::cluster_scoped("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions");

/// Every CRD, as YAML documents.
pub const ALL: &str = concat!(
    include_str!("crds/garden.yaml"),
    "---\n",
    include_str!("crds/kubermatic.yaml"),
    "---\n",
    include_str!("crds/seed.yaml"),
    "---\n",
    include_str!("crds/rollouts.yaml"),
);

/// The CRD of Espalier's own kind, which a real garden needs too.
pub const ROLLOUTS: &str = include_str!("crds/rollouts.yaml");

/// The admission policy that admits a rollout by kubectl only from a user who may patch all that it could select.
pub const ROLLOUT_POLICY: &str = include_str!("crds/rollout_policy.yaml");

/// The CRDs for a cluster that is a seed and no garden, as YAML documents.
pub const OF_A_SEED: &str = include_str!("crds/seed.yaml");

/// The further CRDs without which real extensions do not run, as YAML documents.
pub const FOR_EXTENSIONS: &str = include_str!("crds/extensions.yaml");

/// The CRDs that controller `seed` installs: those of a seed but for KKP's, and those that real extensions need.
pub fn of_a_prepared_seed() -> Result<Vec<Value>> {
    let mut crds = parse(OF_A_SEED)?;
    crds.retain(|crd| !json::key(crd).name.ends_with(".kubermatic.k8c.io"));
    crds.extend(parse(FOR_EXTENSIONS)?);
    Ok(crds)
}

/// The `live` CRD with the schema of `ours`, if it has the same one version and keeps every field without knowing any.
pub fn with_schema_of(live: &Value, ours: &Value) -> Option<Value> {
    const SCHEMA: &str = "/spec/versions/0/schema/openAPIV3Schema";
    let keeps_everything = serde_json::json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    let is_same = |pointer| live.pointer(pointer) == ours.pointer(pointer);
    let is_same_version = is_same("/spec/versions/0/name") && is_same("/spec/versions/1");
    let mut completed = live.clone();
    let schema = completed.pointer_mut(SCHEMA).filter(|schema| is_same_version && **schema == keeps_everything)?;
    schema.clone_from(ours.pointer(SCHEMA)?);
    Some(completed)
}

/// Splits one of these texts into its objects.
pub fn parse(documents: &str) -> Result<Vec<Value>> {
    serde_saphyr::from_multiple(documents)
        .map_err(|error| Error::internal(format!("cannot read Espalier's own CRDs: {error}")).caused_by(error))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::resources::{
        View, decode, extensions,
        gardener::{self, bindings, cloud_profile, installations, plant, project, seed},
        kubermatic, machines, rollout,
    };

    fn schema(crd: &Value) -> &Value {
        &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    }

    /// A value that has every field of the schema.
    fn sample(name: &str, schema: &Value) -> Value {
        if let Some(choice) = schema["enum"].get(0) {
            return choice.clone();
        }
        match schema["type"].as_str() {
            Some("string") if schema["format"] == "date-time" || name.ends_with("Time") => {
                json!("2030-01-31T12:00:00Z")
            }
            Some("string") => json!("1"),
            Some("integer" | "number") => json!(1),
            Some("boolean") => json!(true),
            Some("array") => json!([sample(name, &schema["items"])]),
            Some("object") => {
                let fields = schema["properties"].as_object().into_iter().flatten();
                let fields = fields.map(|(name, field)| (name.as_str(), sample(name, field)));
                fields.chain(schema.get("additionalProperties").map(|value| ("key", sample(name, value)))).collect()
            }
            _ => Value::Null,
        }
    }

    fn assert_fits<K: View>(crds: &[Value]) {
        let kind = K::KIND;
        let (group, version) = kind.group_and_version();
        let crd = crds.iter().find(|crd| crd["metadata"]["name"] == format!("{}.{group}", kind.plural)).unwrap();
        assert_eq!(crd["spec"]["names"]["kind"], *kind.name);
        assert_eq!(crd["spec"]["versions"][0]["name"], version);
        assert_eq!(crd["spec"]["scope"] == "Namespaced", kind.namespaced);
        decode::<K>(sample("", schema(crd))).unwrap();
    }

    #[test]
    fn each_view_reads_what_its_schema_admits() {
        let crds = parse(ALL).unwrap();
        for check in [
            assert_fits::<bindings::CredentialsBinding>,
            assert_fits::<bindings::Quota>,
            assert_fits::<bindings::SecretBinding>,
            assert_fits::<cloud_profile::CloudProfile>,
            assert_fits::<cloud_profile::NamespacedCloudProfile>,
            assert_fits::<extensions::Worker>,
            assert_fits::<gardener::bastion::Bastion>,
            assert_fits::<gardener::ExposureClass>,
            assert_fits::<gardener::Seed>,
            assert_fits::<gardener::Shoot>,
            assert_fits::<gardener::managed_seed_set::ManagedSeedSet>,
            assert_fits::<installations::ControllerDeployment>,
            assert_fits::<installations::ControllerInstallation>,
            assert_fits::<installations::ControllerRegistration>,
            assert_fits::<kubermatic::Cluster>,
            assert_fits::<kubermatic::Configuration>,
            assert_fits::<kubermatic::ResourceQuota>,
            assert_fits::<kubermatic::Seed>,
            assert_fits::<kubermatic::UserProjectBinding>,
            assert_fits::<machines::Machine>,
            assert_fits::<machines::MachineDeployment>,
            assert_fits::<machines::MachineSet>,
            assert_fits::<plant::Plant>,
            assert_fits::<project::Project>,
            assert_fits::<rollout::Rollout>,
            assert_fits::<seed::BackupBucket>,
            assert_fits::<seed::BackupEntry>,
        ] {
            check(&crds);
        }
    }

    /// A view is a small part of its kind, so the server must neither prune nor default anything.
    #[test]
    fn no_schema_drops_or_adds_a_field() {
        fn check(schema: &Value) {
            assert!(schema.get("default").is_none(), "{schema}");
            if schema.get("type").is_none_or(|r#type| r#type == "object") {
                assert_eq!(schema["x-kubernetes-preserve-unknown-fields"], true, "{schema}");
            }
            let fields = schema["properties"].as_object().into_iter().flat_map(|fields| fields.values());
            fields.chain(schema.get("items")).chain(schema.get("additionalProperties")).for_each(check);
        }
        let may_have_defaults =
            |crd: &&Value| crd["spec"]["group"] == "espalier.dev" || crd["spec"]["names"]["kind"] == "EtcdOpsTask";
        let crds = [ALL, FOR_EXTENSIONS].map(|documents| parse(documents).unwrap()).concat();
        crds.iter().filter(|crd| !may_have_defaults(crd)).map(schema).for_each(check);
    }
}
