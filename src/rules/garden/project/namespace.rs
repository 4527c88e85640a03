//! Which namespace a Project may take, and what becomes of it when the Project goes.

use serde_json::{Value, json};

use crate::{
    error::{Refusal, Result},
    resources::{
        Object, Whole,
        gardener::{
            ROLE_LABEL,
            project::{CREATED_ANNOTATION, KEEP_ANNOTATION, NAME_LABEL, Project, UID_ANNOTATION},
        },
        hash::sha256,
        json,
        kubernetes::Namespace,
    },
    rules::{metadata::controller_reference, policy::ProjectQuota},
};

const ROLE: &str = "project";
pub const RESOURCE_QUOTA_NAME: &str = "gardener";

/// The default is derived from the UID, so that an attempt that was cut short leaves no second one.
pub fn name(project: &Project) -> String {
    let Project { metadata, spec, .. } = project;
    if !spec.namespace.is_empty() {
        return spec.namespace.clone();
    }
    format!("garden-{}-{:.5}", metadata.name, sha256(&metadata.uid))
}

/// Only who may label a namespace can give it to a Project. Otherwise anyone who can create a
/// Project could become the admin of any namespace.
fn is_labelled_for(project: &Project, namespace: &Namespace) -> bool {
    let labels = &namespace.metadata.labels;
    labels.get(ROLE_LABEL) == Some(ROLE) && labels.get(NAME_LABEL) == Some(&project.metadata.name)
}

pub fn belongs_to_another(project: &Project, namespace: &Namespace) -> bool {
    namespace.metadata.annotation(UID_ANNOTATION).is_some_and(|uid| uid != project.metadata.uid)
}

/// Only a namespace that is known to be made for a Project goes with it.
fn was_created(namespace: &Namespace) -> bool {
    namespace.metadata.annotation(CREATED_ANNOTATION).is_some()
}

/// Whether [`claim`] would change nothing.
pub fn is_claimed(project: &Project, namespace: &Namespace) -> bool {
    let meta = &namespace.metadata;
    is_labelled_for(project, namespace)
        && !meta.is_deleting()
        && meta.annotation(UID_ANNOTATION) == Some(&project.metadata.uid)
        && meta.is_owned_by(&project.metadata)
        && (was_created(namespace) || meta.annotation(KEEP_ANNOTATION) == Some("true"))
}

/// The namespace as it should be.
pub fn claim(project: &Project, live: Option<&Whole<Namespace>>) -> Result<Value> {
    let (name, meta) = (name(project), &project.metadata);
    let Some(Whole { view, json }) = live else {
        return Ok(json!({"metadata": {
            "name": name,
            "labels": {ROLE_LABEL: ROLE, NAME_LABEL: meta.name},
            "annotations": {UID_ANNOTATION: meta.uid, CREATED_ANNOTATION: "true"},
            "ownerReferences": [controller_reference(project, true)],
        }}));
    };
    let refuse = |why: &str| {
        Err(Refusal::NamespaceTaken.because(format!("Project {} cannot use namespace {name}: {why}", meta.name)))
    };
    if belongs_to_another(project, view) {
        return refuse(&format!("its annotation {UID_ANNOTATION} names another Project"));
    } else if !is_labelled_for(project, view) {
        return refuse(&format!("it exists; to adopt it, label it {ROLE_LABEL}={ROLE} and {NAME_LABEL}={}", meta.name));
    } else if view.metadata.is_deleting() {
        return refuse("it is being deleted, and will be created anew afterwards");
    }
    let mut patch = json!({"metadata": {"annotations": {UID_ANNOTATION: meta.uid}}});
    if !was_created(view) {
        json_patch::merge(&mut patch, &json!({"metadata": {"annotations": {KEEP_ANNOTATION: "true"}}}));
    }
    Ok(json::merged(with_owner(json.clone(), project, true), &patch))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Release {
    /// The namespace stays, as this.
    Keep(Value),
    Delete,
    Wait,
}

/// For a Project that is being deleted and has no Shoots left.
pub fn release(project: &Project, namespace: &Whole<Namespace>) -> Release {
    let Whole { view, json } = namespace;
    // With the owner reference, garbage collection would delete what is meant to stay.
    let disowned = with_owner(json.clone(), project, false);
    if belongs_to_another(project, view) || !is_labelled_for(project, view) {
        Release::Keep(disowned)
    } else if view.metadata.is_deleting() {
        Release::Wait
    } else if was_created(view) && !view.metadata.is_annotated_true(KEEP_ANNOTATION) {
        Release::Delete
    } else {
        let annotations = json!({UID_ANNOTATION: null, CREATED_ANNOTATION: null, KEEP_ANNOTATION: null});
        let marks = json!({"metadata": {"labels": {ROLE_LABEL: null, NAME_LABEL: null}, "annotations": annotations}});
        Release::Keep(json::merged(disowned, &marks))
    }
}

/// Adds or removes the reference to the Project, and leaves other owners alone.
fn with_owner(object: Value, project: &Project, is_owner: bool) -> Value {
    let owners = json::items(&object, "/metadata/ownerReferences");
    let is_this = |owner: &Value| json::text(owner, "/uid") == project.metadata.uid;
    if owners.iter().any(is_this) == is_owner {
        return object;
    }
    // An object has one controller, so an earlier Project of the same name makes room.
    let is_namesake = |owner: &Value| {
        json::text(owner, "/kind") == Project::KIND.name && json::text(owner, "/name") == project.metadata.name
    };
    let others = owners.iter().filter(|owner| if is_owner { !is_namesake(owner) } else { !is_this(owner) });
    let owners: Value = others.cloned().chain(is_owner.then(|| controller_reference(project, true))).collect();
    json::merged(object, &json!({"metadata": {"ownerReferences": owners}}))
}

/// The ResourceQuota as it should be. A limit that exists is kept, since an operator may have raised it.
pub fn resource_quota(project: &Project, quota: &ProjectQuota, live: Option<&Value>) -> Value {
    let config = json!(quota.config);
    let limits = json!({"spec": {"hard": config.pointer("/spec/hard")}});
    let metadata = json!({"metadata": {
        "namespace": name(project),
        "name": RESOURCE_QUOTA_NAME,
        "labels": config.pointer("/metadata/labels"),
        "annotations": config.pointer("/metadata/annotations"),
    }});
    let layers = [Some(limits), live.cloned(), Some(metadata)].into_iter().flatten().map(json::without_nulls);
    with_owner(layers.fold(json!({}), |quota, layer| json::merged(quota, &layer)), project, true)
}
