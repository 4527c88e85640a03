//! Deploys, stops and wakes etcd and the Kubernetes components.

use futures::future::{join_all, try_join_all};
use serde_json::Value;

use super::steps::Job;
use crate::{
    error::Result,
    landscape::{
        Filter,
        writer::{Mode, Part},
    },
    operations::mcm_deployer,
    resources::{
        Object,
        etcd::Etcd,
        hash::sha256,
        json,
        kubernetes::{POD, Secret, Service},
        workloads::{Deployment, MCM_DEPLOYMENT_NAME},
    },
    rules::{
        images::Query,
        mcm_objects::rollout_pending,
        overlay::overlaid,
        shoot::{
            Stepped, all,
            blueprint::Endpoint,
            components::{self, API_SERVER, CONTROLLER_MANAGER, ETCD_MAIN, ETCDS, SCHEDULER, replicas, scaled},
            flags::{self, Flags},
            wait_for,
        },
    },
};

impl Job<'_> {
    pub async fn expose(self) -> Stepped {
        let service = self.plane.apply(&Service::KIND, API_SERVER, &components::service()).await?;
        wait_for(Endpoint::of(&service).is_none().then_some("its load balancer has no address yet"))
    }

    pub async fn deploy_etcds(self, after_restore: bool) -> Stepped {
        let store = self.store().await?;
        let deploy = async |name: &str| {
            let ours = components::etcd(self.blueprint, name, store.as_ref().filter(|_| name == ETCD_MAIN));
            let wanted = |live: Value| {
                let count = components::etcd_count(&live, self.blueprint, after_restore);
                components::changed_etcd(&live, &json::merged(ours.clone(), &scaled(count)))
            };
            wait_for(components::etcd_pending(&self.plane.ensure(&Etcd::KIND, name, wanted).await?))
        };
        all(join_all(ETCDS.map(&deploy)).await)
    }

    pub async fn stop_etcds(self) -> Stepped {
        all(join_all(ETCDS.map(|name| self.scale_etcd(name, |_| 0))).await)
    }

    pub async fn wake_etcd(self, name: &str) -> Stepped {
        let wanted = self.blueprint.members();
        self.scale_etcd(name, |live| if live > 0 { live } else { wanted }).await
    }

    async fn scale_etcd(self, name: &str, count: impl Fn(i64) -> i64) -> Stepped {
        let scale =
            |live: &Value| json::merge_diff(live, &components::changed_etcd(live, &scaled(count(replicas(live)))));
        let etcd = self.plane.edit(&Etcd::KIND, name, Part::Main, scale).await?;
        wait_for(etcd.as_ref().and_then(components::etcd_pending))
    }

    pub async fn deploy_api_server(self) -> Stepped {
        let count = self.blueprint.members();
        self.deploy(API_SERVER, flags::api_server(self.blueprint), count).await
    }

    pub async fn deploy_controllers(self) -> Stepped {
        let mut wanted = vec![(CONTROLLER_MANAGER, flags::controller_manager(self.blueprint))];
        wanted.extend(self.blueprint.has_workers().then(|| (SCHEDULER, flags::scheduler(self.blueprint))));
        all(join_all(wanted.into_iter().map(|(name, flags)| self.deploy(name, flags, 1))).await)
    }

    async fn deploy(self, name: &str, flags: Flags, count: i64) -> Stepped {
        let (seed_version, kind) = (&self.blueprint.seed.view.status.kubernetes_version, Secret::KIND);
        let image = self.context.settings.images.resolve(Query {
            name,
            runtime_version: Some(seed_version.as_str()).filter(|version| !version.is_empty()),
            target_version: Some(self.blueprint.version()),
            architecture: None,
        })?;
        let secrets = try_join_all(flags.secrets.iter().map(|secret| self.plane.require(&kind, secret))).await?;
        let checksum = sha256(&secrets.iter().map(|secret| secret.get("data").cloned()).collect::<Value>().to_string());
        let ours = components::deployment(name, &image, &flags, &checksum);
        let wanted = |live: Value| {
            let count = components::count(&live, self.blueprint, count);
            overlaid(overlaid(live, &ours), &scaled(count))
        };
        rolled_out(&self.plane.ensure(&Deployment::KIND, name, wanted).await?)
    }

    pub async fn deploy_mcm(self) -> Stepped {
        Ok(mcm_deployer::deploy(self.context, &self.blueprint.shoot.view.metadata.key(), Mode::Send, None)
            .await
            .map(drop)?)
    }

    /// Returns the Deployment as it is afterwards, if it exists.
    async fn scale(self, name: &str, count: impl Fn(i64) -> i64) -> Result<Option<Value>> {
        self.plane.edit(&Deployment::KIND, name, Part::Main, |live| Some(scaled(count(replicas(live))))).await
    }

    /// One Pod is enough. A rollout that hangs can no longer be corrected.
    pub async fn start(self, name: &str) -> Stepped {
        let deployment = self.scale(name, |live| live.max(1)).await?;
        deployment.filter(|it| json::number(it, "/status/availableReplicas") == 0).as_ref().map_or(Ok(()), rolled_out)
    }

    /// A Pod that is terminating still runs, and a Deployment's status does not count it.
    pub async fn stop(self, names: &[&str]) -> Stepped {
        let stop = async |name: &str| {
            self.scale(name, |_| 0).await?.as_ref().map_or(Ok(()), rolled_out)?;
            let pods = self.plane.list(&POD, Filter::Labels(&components::pod_selector(name))).await?;
            let has_ended = |pod: &Value| ["Succeeded", "Failed"].contains(&json::text(pod, "/status/phase"));
            wait_for(pods.iter().find(|(_, pod)| !has_ended(pod)).map(|(name, _)| format!("Pod {name} still runs")))
        };
        all(join_all(names.iter().map(|name| stop(name))).await)
    }

    pub async fn delete_deployments(self) -> Stepped {
        for name in [MCM_DEPLOYMENT_NAME, SCHEDULER, CONTROLLER_MANAGER, API_SERVER] {
            self.plane.delete(&Deployment::KIND, name).await?;
        }
        Ok(())
    }

    pub async fn is_api_server_wanted(self) -> Result<bool> {
        Ok(self.plane.get(&Deployment::KIND, API_SERVER).await?.is_some_and(|it| replicas(&it) > 0))
    }
}

fn rolled_out(deployment: &Value) -> Stepped {
    wait_for(rollout_pending(deployment).map(|cause| format!("Deployment {}: {cause}", json::key(deployment).name)))
}
