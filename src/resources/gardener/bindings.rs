//! How Shoots get their cloud credentials, and the Quotas that come with them.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CORE, Shoot, installations::Typed};
use crate::resources::{Key, Kind, Object, Reference, Watch, kubernetes::Secret, view};

const SECURITY: &str = "security.gardener.cloud/v1alpha1";

/// What the two kinds of binding have in common.
pub trait Binding: Object {
    /// On the credentials and Quotas that a binding of this kind names.
    const LABEL: &'static str;
    /// On the credentials.
    const FINALIZER: &'static str;

    /// The binding of this kind that the Shoot names, or `""`.
    fn name_in(shoot: &Shoot) -> &str;

    /// The kind and key of the credentials.
    fn credentials(&self) -> (&str, Key);

    fn quota_references(&self) -> &[Reference];

    /// One or more, separated by commas.
    fn provider_types(&self) -> &str;

    fn quotas(&self) -> Vec<Key> {
        self.quota_references().iter().map(|quota| quota.key(&self.meta().namespace)).collect()
    }
}

view! {
    /// The older kind of binding, which Shoots from Kubernetes 1.34 on may not use.
    SecretBinding { secret_ref: Reference, quotas: Vec<Reference>, provider: Typed }
}

impl Object for SecretBinding {
    const KIND: Kind = Kind::namespaced(CORE, "SecretBinding", "secretbindings");

    fn references(&self) -> Vec<Key> {
        [vec![self.credentials().1], self.quotas()].concat()
    }
}

impl Binding for SecretBinding {
    const LABEL: &'static str = "reference.gardener.cloud/secretbinding";
    const FINALIZER: &'static str = "gardener.cloud/secretbinding";

    fn name_in(shoot: &Shoot) -> &str {
        &shoot.spec.secret_binding_name
    }

    fn credentials(&self) -> (&str, Key) {
        (Secret::NAME, self.secret_ref.key(&self.metadata.namespace))
    }

    fn quota_references(&self) -> &[Reference] {
        &self.quotas
    }

    fn provider_types(&self) -> &str {
        &self.provider.r#type
    }
}

view! {
    /// Lets the Shoots of its namespace use a Secret, InternalSecret or WorkloadIdentity.
    CredentialsBinding { credentials_ref: Reference, quotas: Vec<Reference>, provider: Typed }
}

impl Object for CredentialsBinding {
    const KIND: Kind = Kind::namespaced(SECURITY, "CredentialsBinding", "credentialsbindings");

    fn references(&self) -> Vec<Key> {
        [vec![self.credentials().1], self.quotas()].concat()
    }
}

impl Binding for CredentialsBinding {
    const LABEL: &'static str = "reference.gardener.cloud/credentialsbinding";
    const FINALIZER: &'static str = "gardener.cloud/credentialsbinding";

    fn name_in(shoot: &Shoot) -> &str {
        &shoot.spec.credentials_binding_name
    }

    fn credentials(&self) -> (&str, Key) {
        (&self.credentials_ref.kind, self.credentials_ref.key(&self.metadata.namespace))
    }

    fn quota_references(&self) -> &[Reference] {
        &self.quotas
    }

    fn provider_types(&self) -> &str {
        &self.provider.r#type
    }
}

view! {
    /// A Secret that project members cannot read.
    InternalSecret {}
}

impl Object for InternalSecret {
    const KIND: Kind = Kind::namespaced(CORE, "InternalSecret", "internalsecrets");
    const WATCH: Watch = Watch::MetadataOnly;
    const KEEPS_VERSION: bool = true;
}

view! {
    WorkloadIdentity {}
}

impl Object for WorkloadIdentity {
    const KIND: Kind = Kind::namespaced(SECURITY, "WorkloadIdentity", "workloadidentities");
    const WATCH: Watch = Watch::MetadataOnly;
}

view! {
    /// Limits on the Shoots of the bindings that list it.
    Quota { spec: QuotaSpec }
}

impl Object for Quota {
    const KIND: Kind = Kind::namespaced(CORE, "Quota", "quotas");
    const KEEPS_VERSION: bool = true;
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaSpec {
    pub cluster_lifetime_days: Option<i32>,
}
