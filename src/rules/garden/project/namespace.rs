//! Which namespace a Project may take, and what becomes of it when the Project goes.

use crate::{
    error::{Refusal, Result},
    resources::{
        View,
        annotations::{CREATED_ANNOTATION, KEEP_ANNOTATION, UID_ANNOTATION},
        full::{AnyObject, ObjectMeta, Typed},
        gardener::{
            ROLE_LABEL,
            project::{NAME_LABEL, Project},
        },
        hash::sha256,
        kubernetes::Namespace,
    },
    rules::metadata::controlled_by,
};

const ROLE: &str = "project";

/// The name of the Project's namespace.
///
/// The default is derived from the UID, so that an attempt that was cut short leaves no second namespace.
pub fn name(project: &Project) -> String {
    let Project { metadata, spec, .. } = project;
    if !spec.namespace.is_empty() {
        return spec.namespace.clone();
    }
    format!("garden-{}-{:.5}", metadata.name, sha256(&metadata.uid))
}

/// Whether another Project has the namespace.
pub fn belongs_to_another(project: &Project, namespace: &Namespace) -> bool {
    namespace.metadata.annotation(UID_ANNOTATION).is_some_and(|uid| uid != project.metadata.uid)
}

/// Whether [`assign`] would change nothing.
pub fn is_assigned(project: &Project, namespace: &Namespace) -> bool {
    let meta = &namespace.metadata;
    is_labelled_for(project, namespace)
        && !meta.is_deleting()
        && meta.annotation(UID_ANNOTATION) == Some(&project.metadata.uid)
        && meta.is_owned_by(&project.metadata)
        && (was_created(namespace) || meta.annotation(KEEP_ANNOTATION) == Some("true"))
}

/// Gives the Project a new namespace, or has it adopt one that is labelled for it.
pub fn assign(project: &Project, namespace: &mut AnyObject) -> Result<()> {
    let is_new = namespace.metadata.uid.is_none();
    if is_new {
        for (label, value) in labels(project) {
            namespace.set_label(label, value);
        }
        namespace.set_annotation(CREATED_ANNOTATION, "true");
    } else {
        check_adoption(project, namespace)?;
    }
    if namespace.annotation(CREATED_ANNOTATION).is_none() {
        namespace.set_annotation(KEEP_ANNOTATION, "true");
    }
    namespace.set_annotation(UID_ANNOTATION, &project.metadata.uid);
    add_owner(project, &mut namespace.metadata);
    Ok(())
}

fn check_adoption(project: &Project, namespace: &AnyObject) -> Result<()> {
    let project_name = &project.metadata.name;
    let problem = if namespace.annotation(UID_ANNOTATION).is_some_and(|uid| uid != project.metadata.uid) {
        format!("its annotation {UID_ANNOTATION} names another Project")
    } else if labels(project).into_iter().any(|(label, value)| namespace.label(label) != Some(value)) {
        format!(
            "it exists; to adopt it, label it {ROLE_LABEL}={ROLE} and {NAME_LABEL}={project_name}, which lets the \
             Project's members read its Secrets"
        )
    } else if namespace.is_deleting() {
        "it is being deleted, and will be created anew afterwards".to_owned()
    } else {
        return Ok(());
    };
    let name = namespace.name();
    Err(Refusal::NamespaceTaken.because(format!("Project {project_name} cannot use namespace {name}: {problem}")))
}

/// What becomes of the namespace of a Project that is being deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposal {
    /// It is not this Project's, and only needs [`disown`].
    Disown,
    /// It is this Project's and is to outlive it: see [`hand_back`].
    HandBack,
    Delete,
    /// Its deletion has begun.
    Wait,
}

/// Decides on the namespace of a Project that is being deleted and has no Shoots left.
pub fn disposal(project: &Project, namespace: &Namespace) -> Disposal {
    if belongs_to_another(project, namespace) || !is_labelled_for(project, namespace) {
        Disposal::Disown
    } else if namespace.metadata.is_deleting() {
        Disposal::Wait
    } else if was_created(namespace) && !namespace.metadata.is_annotated_true(KEEP_ANNOTATION) {
        Disposal::Delete
    } else {
        Disposal::HandBack
    }
}

/// Removes the reference to the Project, by which garbage collection would delete a namespace that is meant to stay.
pub fn disown(project: &Project, namespace: &mut AnyObject) {
    if let Some(owners) = &mut namespace.metadata.owner_references {
        owners.retain(|owner| owner.uid != project.metadata.uid);
    }
}

/// Removes every trace of the Project from its namespace.
pub fn hand_back(project: &Project, namespace: &mut AnyObject) {
    disown(project, namespace);
    for (label, _) in labels(project) {
        namespace.remove_label(label);
    }
    for annotation in [UID_ANNOTATION, CREATED_ANNOTATION, KEEP_ANNOTATION] {
        namespace.remove_annotation(annotation);
    }
}

/// Makes the Project the controller of an object, and leaves its other owners alone.
pub(super) fn add_owner(project: &Project, object: &mut ObjectMeta) {
    let owners = object.owner_references.get_or_insert_default();
    if owners.iter().any(|owner| owner.uid == project.metadata.uid) {
        return;
    }
    // An object has one controller, so an earlier Project of the same name makes room.
    owners.retain(|owner| owner.kind != Project::KIND.name || owner.name != project.metadata.name);
    owners.push(controlled_by(project, true));
}

/// The labels by which a namespace is given to a Project.
///
/// Only who may label a namespace can do so. Otherwise anyone who can create a Project could become the admin of any
/// namespace.
fn labels(project: &Project) -> [(&str, &str); 2] {
    [(ROLE_LABEL, ROLE), (NAME_LABEL, &project.metadata.name)]
}

fn is_labelled_for(project: &Project, namespace: &Namespace) -> bool {
    labels(project).into_iter().all(|(label, value)| namespace.metadata.labels.get(label) == Some(value))
}

/// Only a namespace that is known to be made for a Project goes with it.
fn was_created(namespace: &Namespace) -> bool {
    namespace.metadata.annotation(CREATED_ANNOTATION).is_some()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        resources::{Key, full},
        testing::view,
    };

    fn project(uid: &str) -> Project {
        view(json!({"metadata": {"name": "dev", "uid": uid}, "spec": {"namespace": "garden-dev"}}))
    }

    fn cached(namespace: &AnyObject) -> Namespace {
        view(full::to_json(namespace))
    }

    #[test]
    fn a_namespace_goes_only_with_the_project_that_it_was_made_for() {
        let mut namespace = AnyObject::named(&Key::cluster_scoped("garden-dev"));
        assign(&project("1"), &mut namespace).unwrap();
        namespace.metadata.uid = Some("stored".into());
        assert!(is_assigned(&project("1"), &cached(&namespace)));
        assert_eq!(disposal(&project("1"), &cached(&namespace)), Disposal::Delete);

        assert!(assign(&project("2"), &mut namespace).is_err());
        assert_eq!(disposal(&project("2"), &cached(&namespace)), Disposal::Disown);
        namespace.set_annotation(KEEP_ANNOTATION, "true");
        assert_eq!(disposal(&project("1"), &cached(&namespace)), Disposal::HandBack);
    }

    #[test]
    fn a_namespace_is_adopted_only_with_its_labels_and_is_handed_back_as_it_was() {
        let owners = json!([{"apiVersion": "v1", "kind": "Other", "name": "dev", "uid": "other"}]);
        let metadata = json!({"uid": "stored", "labels": {"a": "b"}, "annotations": {}, "ownerReferences": owners});
        let original = AnyObject { metadata: serde_json::from_value(metadata).unwrap() };
        let mut namespace = original.clone();
        for (label, value) in labels(&project("1")) {
            assert!(assign(&project("1"), &mut namespace).is_err());
            namespace.set_label(label, value);
        }
        assign(&project("1"), &mut namespace).unwrap();
        assert!(is_assigned(&project("1"), &cached(&namespace)));
        assert_eq!(disposal(&project("1"), &cached(&namespace)), Disposal::HandBack);
        hand_back(&project("1"), &mut namespace);
        assert_eq!(namespace, original);
    }
}
