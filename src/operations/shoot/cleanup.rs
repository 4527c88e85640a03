//! Empties a Shoot and its machines, or lets go of them.

use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::timeout;

use super::{steps::Job, target};
use crate::{
    error::Result,
    landscape::{Filter, writer::Part},
    resources::{
        Kind, Object,
        extensions::{ControlPlane, Worker},
        json,
        kubernetes::{Node, Secret},
        machines::{MACHINE_CLASS, Machine, MachineDeployment, MachineSet},
        workloads::{Deployment, MCM_DEPLOYMENT_NAME},
    },
    rules::shoot::{
        Stepped, all,
        blueprint::SERVED_ANNOTATION,
        cleanup,
        components::{API_SERVER, CONTROLLER_MANAGER, ETCDS},
        extension,
        requests::POOL_LABEL,
        wait_for,
    },
};

const CLEANING_TURN: Duration = Duration::from_secs(20);
const VOLUME_ATTACHMENT: Kind = Kind::cluster_scoped("storage.k8s.io/v1", "VolumeAttachment", "volumeattachments");

impl Job<'_> {
    /// Attachments to Nodes that are gone would keep their volumes from the next ones.
    pub async fn wait_for_no_nodes(self) -> Stepped {
        if !self.blueprint.has_workers() || !self.is_api_server_wanted().await? {
            return Ok(());
        }
        let cluster = target::connect(self.plane).await?;
        let inside = self.context.objects(&cluster, "");
        let nodes = inside.list(&Node::KIND, Filter::SomeLabelled(POOL_LABEL)).await?;
        wait_for(nodes.keys().next().map(|name| format!("Node {name} still exists")))?;
        let attachments = inside.list(&VOLUME_ATTACHMENT, Filter::SomeLabelled("")).await?;
        for (name, attachment) in &attachments {
            inside.delete(&VOLUME_ATTACHMENT, name).await?;
            inside.patch(&VOLUME_ATTACHMENT, attachment, Part::Main, &cleanup::no_finalizers()).await?;
        }
        wait_for((!attachments.is_empty()).then_some("their VolumeAttachments are being deleted"))
    }

    /// False if the API server never answered, or once this deletion has removed it.
    pub async fn may_hold_anything(self) -> Result<bool> {
        let has_served =
            self.own_namespace().await?.is_some_and(|it| json::annotation(&it, SERVED_ANNOTATION) == "true");
        Ok(has_served && self.plane.get(&Deployment::KIND, API_SERVER).await?.is_some())
    }

    /// What runs is left as it is: a spec that is being deleted can no longer be corrected.
    pub async fn wake_control_plane(self) -> Stepped {
        if !self.may_hold_anything().await? {
            return Ok(());
        }
        all(join_all(ETCDS.map(|name| self.wake_etcd(name))).await)?;
        self.start(API_SERVER).await?;
        self.start(CONTROLLER_MANAGER).await?;
        let shoot = &self.blueprint.shoot.view;
        if !shoot.status.hibernated && !shoot.spec.hibernation.enabled {
            return Ok(());
        }
        // The provider's controllers delete the load balancers and disks.
        let ask = |live: &Value| {
            extension::ask_again(live, self.blueprint.began, Timestamp::now()).filter(|_| !json::is_deleting(live))
        };
        let live = self.plane.edit(&ControlPlane::KIND, self.blueprint.name(), Part::Main, ask).await?;
        live.filter(|live| !json::is_deleting(live)).map_or(Ok(()), |live| extension::judge(&ControlPlane::KIND, &live))
    }

    /// Users decide how much there is and how slowly it answers, so a pass takes only its turn.
    pub async fn clean(self, kinds: &[Kind]) -> Stepped {
        if !self.may_hold_anything().await? {
            return Ok(());
        }
        timeout(CLEANING_TURN, self.delete_inside(kinds)).await.unwrap_or_else(|_| wait_for(Some("there are more")))
    }

    async fn delete_inside(self, kinds: &[Kind]) -> Stepped {
        let (cluster, mut left) = (target::connect(self.plane).await?, None);
        for kind in kinds {
            for object in cluster.list_everywhere(kind, Filter::SomeLabelled(cleanup::OF_USERS)).await? {
                let key = json::key(&object);
                let inside = self.context.objects(&cluster, &key.namespace);
                match cleanup::overdue_release(&object, Timestamp::now()) {
                    Some(release) => inside.patch(kind, &object, Part::Main, &release).await?,
                    None if json::is_deleting(&object) => {}
                    None => inside.delete(kind, &key.name).await?,
                }
                left =
                    left.or(cleanup::is_waited_for(kind, &object).then(|| format!("{} {key} still exists", kind.name)));
            }
        }
        wait_for(left)
    }

    pub async fn delete_worker(self) -> Stepped {
        if self.plane.list(&Worker::KIND, Filter::None).await?.is_empty() {
            return Ok(());
        }
        if self.plane.get(&Deployment::KIND, MCM_DEPLOYMENT_NAME).await?.is_none() {
            self.deploy_mcm().await?;
        }
        self.plane.set_mcm_running(true).await?;
        self.remove_kinds(vec![Worker::KIND]).await
    }

    /// MCM has stopped, so they go with the namespace and their VMs run on.
    pub async fn release_machines(self) -> Stepped {
        for kind in [MachineDeployment::KIND, MachineSet::KIND, Machine::KIND, MACHINE_CLASS, Secret::KIND] {
            for object in self.plane.list(&kind, Filter::None).await?.values() {
                if let Some(patch) = cleanup::without_mcm(object) {
                    self.plane.patch(&kind, object, Part::Main, &patch).await?;
                }
            }
        }
        Ok(())
    }
}
