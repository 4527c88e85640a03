//! The namespace of a control plane, and the Cluster that tells extensions about it.

use k8s_openapi::api::core::v1::Namespace;
use serde_json::{Value, json};

use crate::{
    error::{Refusal, Result},
    resources::{
        Kind,
        annotations::{FENCED_SHOOT_ANNOTATION, UID_ANNOTATION},
        full::{
            self, AnyObject, Resource, Typed,
            extensions::{Cluster, ClusterSpec},
            gardener::{CloudProfile, Seed},
        },
        gardener::{OperationType, ROLE_LABEL, Shoot, shoot::BUILT_FOR_LABEL},
        is_valid_name, json,
    },
    rules::fencing::marks::OWNER_RECORD_ANNOTATION,
    rules::seed::marks::{self, ISOLATED_LABEL, POLICIES_LABEL},
    rules::shoot::{
        blueprint::{Blueprint, uid_of},
        fault::Fault,
        flows::Flow,
        pass::Pass,
        plan::{Intent, Next, Progress, wait_for},
        requests,
    },
};

/// On the namespace, once the API server has answered on any seed. Before that, users can have made nothing in it.
const SERVED_ANNOTATION: &str = "espalier.dev/has-served";
/// These two tell the seed's gardener-resource-manager how to multiply and spread what extensions add.
const FAILURE_TOLERANCE_ANNOTATION: &str = "high-availability-config.resources.gardener.cloud/failure-tolerance-type";
const ZONES_ANNOTATION: &str = "high-availability-config.resources.gardener.cloud/zones";
const NETWORKING_LABEL: &str = "networking.shoot.gardener.cloud/provider";
const EXTENSION_LABEL_PREFIX: &str = "extensions.gardener.cloud/";
const MAX_NAME_BYTES: usize = 63;

/// The name of a Shoot's namespace on its seed. A Shoot keeps the one that it has.
pub fn name_for(shoot: &Shoot, project: &str) -> Result<String, Fault> {
    let name = match shoot.status.technical_id.as_str() {
        "" => format!("shoot--{project}--{}", shoot.metadata.name),
        given => given.to_owned(),
    };
    if name.len() > MAX_NAME_BYTES || name.contains('.') || !is_valid_name(&name) {
        return Err(Fault::configuration(format!(
            "{name:.100} cannot be a namespace; create the Shoot under a shorter name without dots"
        )));
    }
    Ok(name)
}

/// Refuses a namespace that was made for another Shoot, or by someone else. What is in it is not ours to change.
pub fn check_owner(shoot: &Shoot, namespace: Option<&AnyObject>) -> Result<()> {
    match namespace.filter(|namespace| namespace.label(BUILT_FOR_LABEL) != Some(uid_of(shoot))) {
        Some(taken) => Err(Refusal::NamespaceTaken.because(format!(
            "namespace {} of the seed was not made for this Shoot; use another name, or delete it if it is a leftover, \
             which destroys any control plane in it with its data and keys",
            taken.name()
        ))),
        None => Ok(()),
    }
}

/// The control plane's namespace, if it exists. It fails on one that is someone else's.
pub fn get(pass: Pass<'_>) -> Progress<Option<AnyObject>> {
    let namespace = pass.seed().get_of(&Namespace::KIND, &pass.blueprint.namespace)?;
    check_owner(&pass.blueprint.shoot.view, namespace.as_ref())?;
    Ok(namespace)
}

/// Creates the namespace, or brings its labels up to date.
pub fn deploy(pass: Pass<'_>) -> Progress {
    let blueprint = pass.blueprint;
    let live = get(pass)?;
    check_not_lost(blueprint, live.as_ref())?;
    if live.as_ref().is_some_and(Typed::is_deleting) {
        return Err(Next::wait("it is still being deleted"));
    }
    let mark = |namespace: &mut AnyObject| {
        mark(namespace, blueprint);
        if live.is_none() && blueprint.is_seed_prepared {
            namespace.set_label(ISOLATED_LABEL, "true");
        }
    };
    let namespace = pass.seed().create_or_edit_of(&Namespace::KIND, &blueprint.namespace, Intent::Write, &mark)?;
    let lacks_policies = blueprint.is_seed_prepared && !marks::has(&namespace, POLICIES_LABEL);
    wait_for(lacks_policies.then_some("controller seed has not written its network policies"))
}

/// Has all other traffic denied in a control plane that is older than its seed's preparation.
///
/// By now, each of its Pods has been replaced by one whose labels say what it needs.
pub fn isolate(pass: Pass<'_>) -> Progress {
    let mark = |namespace: &mut AnyObject| namespace.set_label(ISOLATED_LABEL, "true");
    pass.seed().edit_of(&Namespace::KIND, &pass.blueprint.namespace, Intent::Write, &mark).map(drop)
}

/// A reconcile has no state to rebuild from, and a new MCM would delete the VMs that it does not know.
fn check_not_lost(blueprint: &Blueprint, namespace: Option<&AnyObject>) -> Result<(), Fault> {
    if blueprint.operation == OperationType::Reconcile && namespace.is_none_or(Typed::is_deleting) {
        return Err(Fault::new(format!(
            "namespace {} has been deleted, and building it anew would lose the cluster's data and machines; \
             restore it from a backup of the seed, or give up the cluster by deleting the Shoot, and remove any VMs \
             that are left by hand",
            blueprint.namespace
        )));
    }
    Ok(())
}

/// Extensions' webhooks select namespaces by the labels of the providers and of the Extensions.
fn mark(namespace: &mut AnyObject, blueprint: &Blueprint) {
    let seed = &blueprint.seed.typed.spec;
    let backup_provider = seed.backup.as_ref().map_or(&seed.provider.r#type, |backup| &backup.provider);
    namespace.set_label(ROLE_LABEL, "shoot");
    namespace.set_label(BUILT_FOR_LABEL, blueprint.uid());
    namespace.set_label("shoot.gardener.cloud/provider", &blueprint.spec().provider.r#type);
    namespace.set_label("seed.gardener.cloud/provider", &seed.provider.r#type);
    namespace.set_label("backup.gardener.cloud/provider", backup_provider);
    match &blueprint.spec().networking.r#type {
        Some(provider) => namespace.set_label(NETWORKING_LABEL, provider),
        None => namespace.remove_label(NETWORKING_LABEL),
    }
    namespace.metadata.labels.get_or_insert_default().retain(|label, _| !label.starts_with(EXTENSION_LABEL_PREFIX));
    for (_, extension) in requests::extensions(blueprint) {
        namespace.set_label(&format!("{EXTENSION_LABEL_PREFIX}{}", extension.name), "true");
    }
    namespace.set_annotation(UID_ANNOTATION, blueprint.uid());
    blueprint.epoch.note_on(namespace);
    if seed.backup.is_some() {
        namespace.set_annotation(FENCED_SHOOT_ANNOTATION, &blueprint.shoot.view.metadata.key().to_string());
    }
    if let Some(host) = blueprint.owner_host() {
        namespace.set_annotation(OWNER_RECORD_ANNOTATION, &host);
    }
    if blueprint.is_seed_prepared {
        let tolerance = &blueprint.shoot.view.spec.control_plane.high_availability.failure_tolerance.r#type;
        let zones = if blueprint.tolerates_a_lost_zone() { seed.provider.zones.join(",") } else { String::new() };
        namespace.set_annotation(FAILURE_TOLERANCE_ANNOTATION, tolerance);
        namespace.set_annotation(ZONES_ANNOTATION, &zones);
    }
    if blueprint.flow == Flow::Restore {
        namespace.set_annotation(SERVED_ANNOTATION, "true");
    }
}

/// Notes that the API server has answered, so that a deletion cleans up inside the cluster.
pub fn mark_served(pass: Pass<'_>) -> Progress {
    let mark = |namespace: &mut AnyObject| namespace.set_annotation(SERVED_ANNOTATION, "true");
    pass.seed().edit_of(&Namespace::KIND, &pass.blueprint.namespace, Intent::Annotate, &mark).map(drop)
}

/// Whether the API server has ever answered.
pub fn has_served(pass: Pass<'_>) -> Progress<bool> {
    Ok(get(pass)?.is_some_and(|namespace| namespace.annotation(SERVED_ANNOTATION) == Some("true")))
}

/// Deletes the namespace, and waits until it is gone.
pub fn delete(pass: Pass<'_>) -> Progress {
    if get(pass)?.is_none() {
        return Ok(());
    }
    pass.seed().delete(&Namespace::KIND, &pass.blueprint.namespace)?;
    Err(Next::wait("Kubernetes is emptying it"))
}

/// Puts the Shoot, its Seed and its profile into the Cluster, in place of the copies that it has.
pub fn write_cluster(pass: Pass<'_>) -> Progress {
    let blueprint = pass.blueprint;
    let name = blueprint.shoot.view.profile().unwrap_or_default().name;
    let spec = ClusterSpec {
        shoot: embedded(&full::gardener::Shoot::KIND, blueprint.shoot.json.clone()),
        seed: embedded(&Seed::KIND, blueprint.seed.json.clone()),
        cloud_profile: embedded(&CloudProfile::KIND, json!({"metadata": {"name": name}, "spec": blueprint.profile})),
    };
    let replace = |cluster: &mut Cluster| cluster.spec = spec.clone();
    pass.seed().create_or_edit(&blueprint.namespace, Intent::Write, &replace).map(drop)
}

/// Like [`write_cluster`], if there is one. Extensions learn from it that a Shoot has failed or is ignored.
pub fn refresh_cluster(pass: Pass<'_>) -> Progress {
    if pass.seed().has(&Cluster::KIND, &pass.blueprint.namespace)? { write_cluster(pass) } else { Ok(()) }
}

/// Deletes the Cluster.
pub fn delete_cluster(pass: Pass<'_>) -> Progress {
    pass.seed().delete(&Cluster::KIND, &pass.blueprint.namespace)
}

fn embedded(kind: &Kind, object: Value) -> Value {
    let header = json!({"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"managedFields": null}});
    json::merged(object, &header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_creation_or_a_restore_makes_a_namespace() {
        use OperationType::{Create, Reconcile, Restore};
        let present = AnyObject::default();
        let mut deleting = AnyObject::default();
        deleting.metadata.deletion_timestamp = Some(full::Time(jiff::Timestamp::UNIX_EPOCH));
        for operation in [Create, Restore, Reconcile] {
            let flow = Flow::for_operation(operation);
            let blueprint = Blueprint { flow, operation, ..Blueprint::sample(&json!({})) };
            let verdicts = [None, Some(&deleting), Some(&present)].map(|it| check_not_lost(&blueprint, it).is_ok());
            assert_eq!(verdicts, [operation != Reconcile, operation != Reconcile, true]);
            let mut namespace = AnyObject::default();
            mark(&mut namespace, &blueprint);
            let served = namespace.annotation(SERVED_ANNOTATION) == Some("true");
            assert_eq!(served, operation == Restore, "one that moves in its sleep still has workloads to clean up");
        }
    }
}
