//! Lets administrators and MCM into a Shoot, and tells the garden where it is.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{inputs::IDENTITY, steps::Job, target};
use crate::{
    error::Result,
    landscape::writer::Part,
    operations::objects::Objects,
    resources::{
        Key, Object,
        gardener::{CONFIRMATION_ANNOTATION, Shoot, ShootState, bindings::InternalSecret},
        json,
        kubernetes::{CONFIG_MAP, Namespace, SERVICE_ACCOUNT, SYSTEM_NAMESPACE, Secret},
        rbac::ClusterRoleBinding,
        workloads::MCM_DEPLOYMENT_NAME,
    },
    rules::{
        mcm_objects::{self, TOKEN_SECRET},
        policy::end_of,
        shoot::{
            Stepped,
            access::{self, ADMIN_GROUPS, CLIENT_CA, CLUSTER_CA},
            blueprint::SERVED_ANNOTATION,
            keys,
        },
    },
};

const RENEW_ANNOTATION: &str = "serviceaccount.resources.gardener.cloud/token-renew-timestamp";
const ACCOUNT_ANNOTATION: &str = "espalier.dev/service-account-uid";
/// It is renewed by a reconcile after a third of this.
const TOKEN_LIFETIME: Duration = Duration::from_hours(90 * 24);

impl Job<'_> {
    pub async fn grant_access(self) -> Stepped {
        if !self.is_api_server_wanted().await? || !(self.blueprint.flow.builds() || self.may_hold_anything().await?) {
            return Ok(());
        }
        let cluster = target::connect(self.plane).await?;
        let system = self.context.objects(&cluster, SYSTEM_NAMESPACE);
        system.apply(&CONFIG_MAP, IDENTITY, &json!({"data": {IDENTITY: self.blueprint.cluster_identity}})).await?;
        let served = json!({"metadata": {"annotations": {SERVED_ANNOTATION: "true"}}});
        self.plane.edit(&Namespace::KIND, self.plane.namespace, Part::Main, |_| Some(served.clone())).await?;
        for group in ADMIN_GROUPS {
            system.apply(&ClusterRoleBinding::KIND, group, &access::admin_binding(group)).await?;
        }
        if self.blueprint.has_workers() {
            self.admit_mcm(system).await?;
        }
        Ok(())
    }

    /// What gardener-resource-manager would do with MCM's ManagedResource and token Secret.
    async fn admit_mcm(self, system: Objects<'_>) -> Result<()> {
        for (kind, object) in mcm_objects::shoot_objects() {
            system.apply(&kind, &json::key(&object).name, &object).await?;
        }
        let account = json!({"automountServiceAccountToken": false});
        let account = system.apply(&SERVICE_ACCOUNT, MCM_DEPLOYMENT_NAME, &account).await?;
        let (secret, now) = (self.plane.get(&Secret::KIND, TOKEN_SECRET).await?.unwrap_or_default(), Timestamp::now());
        // A token dies with its account, which a user can delete.
        let uid = json::text(&account, "/metadata/uid");
        if json::annotation(&secret, ACCOUNT_ANNOTATION) == uid
            && json::annotation(&secret, RENEW_ANNOTATION).parse().is_ok_and(|due: Timestamp| now < due)
        {
            return Ok(());
        }
        let request = json!({"spec": {"expirationSeconds": TOKEN_LIFETIME.as_secs()}});
        let answer = system
            .cluster
            .issue(&SERVICE_ACCOUNT, &Key::new(SYSTEM_NAMESPACE, MCM_DEPLOYMENT_NAME), "token", &request)
            .await?;
        let annotations = json!({RENEW_ANNOTATION: end_of(now, TOKEN_LIFETIME / 3), ACCOUNT_ANNOTATION: uid});
        let data = json::secret_data([("token", json::text(&answer, "/status/token"))]);
        self.plane
            .apply(&Secret::KIND, TOKEN_SECRET, &json!({"metadata": {"annotations": annotations}, "data": data}))
            .await
            .map(drop)
    }

    /// The address comes last, since it says that a kubeconfig can be had.
    pub async fn publish(self) -> Stepped {
        let (kind, blueprint) = (Secret::KIND, self.blueprint);
        let (endpoint, cluster_ca, client_ca) = tokio::try_join!(
            target::endpoint(self.plane),
            self.plane.require(&kind, keys::CA),
            self.plane.require(&kind, keys::CA_CLIENT),
        )?;
        for (kind, role, data) in [
            (CONFIG_MAP, CLUSTER_CA, json!({"ca.crt": keys::authority(&cluster_ca)?.certificate})),
            (InternalSecret::KIND, CLIENT_CA, json!(client_ca.get("data"))),
        ] {
            self.garden
                .apply(
                    &kind,
                    &access::published_name(blueprint.name(), role),
                    &access::published(blueprint, role, &data),
                )
                .await?;
        }
        let addresses = json!({"status": {"advertisedAddresses": blueprint.addresses(&endpoint)}});
        let if_same = |live: &Value| (json::text(live, "/status/uid") == blueprint.uid()).then(|| addresses.clone());
        Ok(self.garden.edit(&Shoot::KIND, blueprint.name(), Part::Status, if_same).await.map(drop)?)
    }

    pub async fn delete_garden_objects(self) -> Stepped {
        let (name, confirmed) =
            (self.blueprint.name(), json!({"metadata": {"annotations": {CONFIRMATION_ANNOTATION: "true"}}}));
        self.garden.edit(&ShootState::KIND, name, Part::Main, |_| Some(confirmed.clone())).await?;
        self.garden.delete(&ShootState::KIND, name).await?;
        self.garden.delete(&CONFIG_MAP, &access::published_name(name, CLUSTER_CA)).await?;
        Ok(self.garden.delete(&InternalSecret::KIND, &access::published_name(name, CLIENT_CA)).await?)
    }
}
