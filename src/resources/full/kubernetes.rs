//! Makes k8s-openapi's types of Kubernetes' own kinds usable as [`Resource`]s.

use k8s_openapi::{
    ClusterResourceScope, NamespaceResourceScope,
    api::{
        admissionregistration::v1::{MutatingWebhookConfiguration, ValidatingWebhookConfiguration},
        apps::v1::{DaemonSet, Deployment, StatefulSet},
        certificates::v1::CertificateSigningRequest,
        coordination::v1::Lease,
        core::v1::{
            ConfigMap, Event, Namespace, Node, PersistentVolumeClaim, Pod, ResourceQuota, Secret, Service,
            ServiceAccount,
        },
        discovery::v1::EndpointSlice,
        networking::v1::NetworkPolicy,
        policy::v1::PodDisruptionBudget,
        rbac::v1::{ClusterRole, ClusterRoleBinding, Role, RoleBinding},
        scheduling::v1::PriorityClass,
    },
    kube_aggregator::pkg::apis::apiregistration::v1::APIService,
};

use super::{Resource, typed};
use crate::resources::Kind;

/// Turns k8s-openapi's marker types into a value.
trait Scope {
    const IS_NAMESPACED: bool;
}

impl Scope for NamespaceResourceScope {
    const IS_NAMESPACED: bool = true;
}

impl Scope for ClusterResourceScope {
    const IS_NAMESPACED: bool = false;
}

const fn kind_of<T: k8s_openapi::Resource<Scope: Scope>>() -> Kind {
    if T::Scope::IS_NAMESPACED {
        Kind::namespaced(T::API_VERSION, T::KIND, T::URL_PATH_SEGMENT)
    } else {
        Kind::cluster_scoped(T::API_VERSION, T::KIND, T::URL_PATH_SEGMENT)
    }
}

macro_rules! built_in {
    ($($type:ident),* $(,)?) => {$(
        typed!($type);

        impl Resource for $type {
            const KIND: Kind = kind_of::<Self>();
        }
    )*};
}

built_in! {
    APIService,
    CertificateSigningRequest,
    ClusterRole,
    ClusterRoleBinding,
    ConfigMap,
    DaemonSet,
    Deployment,
    EndpointSlice,
    Event,
    Lease,
    MutatingWebhookConfiguration,
    Namespace,
    NetworkPolicy,
    Node,
    PersistentVolumeClaim,
    Pod,
    PodDisruptionBudget,
    PriorityClass,
    ResourceQuota,
    Role,
    RoleBinding,
    Secret,
    Service,
    ServiceAccount,
    StatefulSet,
    ValidatingWebhookConfiguration,
}
