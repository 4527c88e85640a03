//! Each Seed's namespace in the garden, and the copies of shared Secrets in it.

use k8s_openapi::api::core::v1::Secret;

use crate::{
    error::{Refusal, Result},
    resources::{
        full::{AnyObject, Typed},
        gardener::{ROLE_LABEL, Seed},
    },
    rules::metadata::controlled_by,
};

/// The first three belong to Shoots of the project `garden`. No other seed may get them.
const UNSHARED_ROLES: [&str; 6] =
    ["kubeconfig", "ssh-keypair", "monitoring", "helm-pull-secret", "oci-ca-bundle", "resource-reference"];

/// Whether each Seed gets a copy of a Secret with this role label. In a Seed's namespace, such a Secret is a copy.
pub fn is_shared(role: Option<&str>) -> bool {
    role.is_some_and(|role| !UNSHARED_ROLES.contains(&role))
}

/// Marks a namespace, which may be new, as the Seed's.
///
/// The copies hold DNS and alerting credentials, so they go into no namespace that someone else made.
pub fn mark_namespace(seed: &Seed, namespace: &mut AnyObject) -> Result<()> {
    let is_new = namespace.metadata.uid.is_none();
    if is_new {
        namespace.metadata.owner_references = Some(vec![controlled_by(seed, true)]);
    }
    if !namespace.metadata.owner_references.iter().flatten().any(|owner| owner.uid == seed.metadata.uid) {
        return Err(Refusal::NamespaceTaken.because(format!(
            "namespace {} is not owned by Seed {}, so it gets no Secrets; correct its owner reference, or delete it to \
             have it made anew, which ends the garden tokens of that seed's extensions",
            namespace.name(),
            seed.metadata.name
        )));
    }
    namespace.set_label(ROLE_LABEL, "seed");
    Ok(())
}

/// Whether `copy` is, or can be made, a copy of `source`. A Secret's type cannot change, so a new one takes a new copy.
pub fn is_copy_of(copy: &Secret, source: &Secret) -> bool {
    copy.name() == source.name() && copy.type_ == source.type_
}

/// Whether [`update_copy`] would change nothing.
pub fn is_current(copy: &Secret, source: &Secret) -> bool {
    is_copy_of(copy, source)
        && copy.metadata.labels == source.metadata.labels
        && copy.metadata.annotations == source.metadata.annotations
        && copy.data == source.data
}

/// Gives `copy` the labels, annotations and content of `source`, and no others.
pub fn update_copy(copy: &mut Secret, source: &Secret) {
    copy.metadata.labels.clone_from(&source.metadata.labels);
    copy.metadata.annotations.clone_from(&source.metadata.annotations);
    copy.type_.clone_from(&source.type_);
    copy.data.clone_from(&source.data);
}
