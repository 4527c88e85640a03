//! The kinds that name Secrets, ConfigMaps and WorkloadIdentities, and the fields in which they do.

use super::{GARDEN_NAMESPACE, Seed, Shoot, bindings::WorkloadIdentity, installations::ControllerDeployment};
use crate::resources::{Key, View, is_valid_name, kubernetes::Secret};

/// A kind whose objects name Secrets, ConfigMaps or WorkloadIdentities that they cannot do without.
pub trait Referrer: View {
    /// The kind and the name of each object that it names. One object may come up several times.
    fn mentions(&self) -> impl Iterator<Item = (&str, &str)>;

    /// Whether some object of this kind can name an object in `namespace`.
    fn reaches(namespace: &str) -> bool {
        Self::KIND.namespaced || namespace == GARDEN_NAMESPACE
    }

    /// The namespace of all that it names: its own, or `garden` if it has none.
    fn home(&self) -> &str {
        if Self::KIND.namespaced { &self.meta().namespace } else { GARDEN_NAMESPACE }
    }

    /// The objects of kind `T` that it names, each once.
    fn named<T: View>(&self) -> Vec<Key> {
        let of_kind = self.mentions().filter(|(kind, name)| *kind == T::KIND.name && is_valid_name(name));
        let mut keys: Vec<Key> = of_kind.map(|(_, name)| Key::new(self.home(), name)).collect();
        keys.sort();
        keys.dedup();
        keys
    }
}

impl Referrer for Shoot {
    fn mentions(&self) -> impl Iterator<Item = (&str, &str)> {
        let providers = &self.spec.dns.providers;
        let resources = self.spec.resources.iter().map(|resource| &resource.resource_ref);
        let dns_credentials = providers.iter().filter_map(|provider| provider.credentials_ref.as_deref());
        let references = resources.chain(dns_credentials).chain(&self.spec.kubernetes.configuration);
        let dns_secrets = providers.iter().filter_map(|provider| provider.secret_name.as_deref());
        references.map(|it| (&*it.kind, &*it.name)).chain(dns_secrets.map(|name| (Secret::NAME, name)))
    }
}

impl Referrer for Seed {
    fn mentions(&self) -> impl Iterator<Item = (&str, &str)> {
        self.spec.resources.iter().map(|it| (&*it.resource_ref.kind, &*it.resource_ref.name))
    }
}

impl Referrer for ControllerDeployment {
    fn mentions(&self) -> impl Iterator<Item = (&str, &str)> {
        let resources = self.resources.iter().map(|it| (&*it.resource_ref.kind, &*it.resource_ref.name));
        // A chart's values cannot come from a WorkloadIdentity, but a garden of CRDs does not refuse one.
        let resources = resources.filter(|(kind, _)| *kind != WorkloadIdentity::KIND.name);
        let repository = self.helm.iter().map(|helm| &helm.oci_repository);
        let secrets = repository.flat_map(|it| it.pull_secret_ref.iter().chain(&it.ca_bundle_secret_ref));
        resources.chain(secrets.map(|secret| (Secret::NAME, &*secret.name)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::{resources::kubernetes::ConfigMap, testing::view};

    fn resource(kind: &str, name: &str) -> Value {
        json!({"resourceRef": {"kind": kind, "name": name, "namespace": "elsewhere"}})
    }

    /// The Secrets, the ConfigMaps and the WorkloadIdentities.
    fn named<R: Referrer>(object: Value) -> [String; 3] {
        let referrer: R = view(object);
        let all = [referrer.named::<Secret>(), referrer.named::<ConfigMap>(), referrer.named::<WorkloadIdentity>()];
        all.map(|keys| keys.iter().map(Key::to_string).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn a_shoot_names_objects_of_its_own_namespace_in_many_fields() {
        let spec = json!({
            "resources": [resource("Secret", "both"), resource("ConfigMap", "both"), resource("Secret", "../a")],
            "dns": {"providers": [
                {"secretName": "dns", "credentialsRef": {"kind": "Secret", "name": "dns"}},
                {"secretName": "old"},
                {"credentialsRef": {"kind": "WorkloadIdentity", "name": "dns"}},
            ]},
            "kubernetes": {"kubeAPIServer": {
                "admissionPlugins": [{"name": "A"}, {"name": "B", "kubeconfigSecretName": "plugin"}],
                "auditConfig": {"auditPolicy": {"configMapRef": {"name": "audit"}}},
                "structuredAuthentication": {"configMapName": "authn"},
                "structuredAuthorization": {"configMapName": "authz", "kubeconfigs": [{"secretName": "webhook"}]},
            }},
        });
        assert_eq!(
            named::<Shoot>(json!({"metadata": {"namespace": "n"}, "spec": spec})),
            ["n/both n/dns n/old n/plugin n/webhook", "n/audit n/authn n/authz n/both", "n/dns"]
        );
        assert_eq!(view::<Shoot>(json!({"spec": {"dns": {"providers": [{}]}}})).mentions().count(), 0);
    }

    #[test]
    fn seeds_and_deployments_name_objects_in_garden() {
        let resources = [resource("Secret", "a"), resource("ConfigMap", "b"), resource("WorkloadIdentity", "c")];
        assert_eq!(named::<Seed>(json!({"spec": {"resources": resources}})), ["garden/a", "garden/b", "garden/c"]);
        let helm = json!({"ociRepository": {"pullSecretRef": {"name": "pull"}, "caBundleSecretRef": {"name": "ca"}}});
        assert_eq!(
            named::<ControllerDeployment>(json!({"resources": resources, "helm": helm})),
            ["garden/a garden/ca garden/pull", "garden/b", ""]
        );
    }
}
