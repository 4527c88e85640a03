//! How Shoots get their cloud credentials, and the Quotas that come with them.

use serde::Deserialize;

use super::{CORE, Shoot, references::Typed};
use crate::resources::{Key, Kind, Reference, View, Watch, kubernetes::Secret, view};

const SECURITY: &str = "security.gardener.cloud/v1alpha1";

/// What the two kinds of binding have in common.
pub trait Binding: View {
    /// The label on the credentials and Quotas that a binding of this kind names.
    const LABEL: &'static str;
    /// The finalizer on those credentials.
    const FINALIZER: &'static str;

    /// The binding of this kind that the Shoot names, or `""`.
    fn name_in(shoot: &Shoot) -> &str;

    /// The kind of the credentials, such as `Secret`.
    fn credentials_kind(&self) -> &str;

    /// Where the credentials are.
    fn credentials_key(&self) -> Key;

    /// The Quotas as the binding lists them.
    fn quota_references(&self) -> &[Reference];

    /// The providers that the credentials are for, separated by commas.
    fn provider_types(&self) -> &str;

    /// The key of the binding of this kind that the Shoot names, if it names one.
    fn key_in(shoot: &Shoot) -> Option<Key> {
        let name = Self::name_in(shoot);
        (!name.is_empty()).then(|| Key::new(&shoot.metadata.namespace, name))
    }

    /// The kind and key of the credentials, which only together tell them from others.
    fn credentials(&self) -> (&str, Key) {
        (self.credentials_kind(), self.credentials_key())
    }

    /// The keys of the Quotas that the binding lists.
    fn quotas(&self) -> Vec<Key> {
        self.quota_references().iter().map(|quota| quota.key(&self.meta().namespace)).collect()
    }
}

view! {
    /// The older kind of binding, which Shoots from Kubernetes 1.34 on may not use.
    SecretBinding { secret_ref: Reference, quotas: Vec<Reference>, provider: Typed }
}

impl View for SecretBinding {
    const KIND: Kind = Kind::namespaced(CORE, "SecretBinding", "secretbindings");

    fn references(&self) -> Vec<Key> {
        [vec![self.credentials_key()], self.quotas()].concat()
    }
}

impl Binding for SecretBinding {
    const LABEL: &'static str = "reference.gardener.cloud/secretbinding";
    const FINALIZER: &'static str = "gardener.cloud/secretbinding";

    fn name_in(shoot: &Shoot) -> &str {
        &shoot.spec.secret_binding_name
    }

    fn credentials_kind(&self) -> &str {
        Secret::NAME
    }

    fn credentials_key(&self) -> Key {
        self.secret_ref.key(&self.metadata.namespace)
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

impl View for CredentialsBinding {
    const KIND: Kind = Kind::namespaced(SECURITY, "CredentialsBinding", "credentialsbindings");

    fn references(&self) -> Vec<Key> {
        [vec![self.credentials_key()], self.quotas()].concat()
    }
}

impl Binding for CredentialsBinding {
    const LABEL: &'static str = "reference.gardener.cloud/credentialsbinding";
    const FINALIZER: &'static str = "gardener.cloud/credentialsbinding";

    fn name_in(shoot: &Shoot) -> &str {
        &shoot.spec.credentials_binding_name
    }

    fn credentials_kind(&self) -> &str {
        &self.credentials_ref.kind
    }

    fn credentials_key(&self) -> Key {
        self.credentials_ref.key(&self.metadata.namespace)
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

impl View for InternalSecret {
    const KIND: Kind = Kind::namespaced(CORE, "InternalSecret", "internalsecrets");
    const WATCH: Watch = Watch::MetadataOnly;
    const KEEPS_VERSION: bool = true;
}

view! {
    /// Credentials without a secret: the garden issues tokens that the cloud trusts.
    WorkloadIdentity {}
}

impl View for WorkloadIdentity {
    const KIND: Kind = Kind::namespaced(SECURITY, "WorkloadIdentity", "workloadidentities");
    const WATCH: Watch = Watch::MetadataOnly;
}

view! {
    /// Limits on the Shoots of the bindings that list it.
    Quota { spec: QuotaSpec }
}

impl View for Quota {
    const KIND: Kind = Kind::namespaced(CORE, "Quota", "quotas");
    const KEEPS_VERSION: bool = true;
}

/// The limits that a Quota sets.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct QuotaSpec {
    pub cluster_lifetime_days: Option<i32>,
}
