//! Previews of a Shoot's maintenance.

use tonic::{Request, Response};

use super::{Api, Reply};
use crate::{
    api::{
        access::Caller,
        convert,
        proto::{self, VersionChangeCause, maintenance_service_server::MaintenanceService},
    },
    error::Result,
    operations::{long_work::Budget, maintenance},
    resources::{
        Key,
        gardener::cloud_profile::{CloudProfile, NamespacedCloudProfile},
    },
    rules::{
        maintenance::{BlockedUpdate, Catalog, Cause, Plan, PoolVersions, VersionChange, describe_tasks, plan},
        policy::{FeatureGates, MaintenancePolicy},
    },
};

#[tonic::async_trait]
impl MaintenanceService for Api {
    async fn preview_maintenance(
        &self,
        request: Request<proto::PreviewMaintenanceRequest>,
    ) -> Reply<proto::MaintenancePreview> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let gates = self.context.settings.feature_gates;
        let (plan, simulated) =
            self.context.long_work.run(caller.user_name(), move |budget| plan_given(request, gates, budget)).await?;
        Ok(Response::new(preview(plan, &self.context.settings.policy.shoot_maintenance, simulated)))
    }

    async fn get_maintenance_preview(
        &self,
        request: Request<proto::GetMaintenancePreviewRequest>,
    ) -> Reply<proto::MaintenancePreview> {
        let caller = Caller::from_request(&request)?;
        let request = request.into_inner();
        let shoot = Key::new(request.namespace, request.name);
        let (plan, simulated) =
            maintenance::preview(&self.context, caller.user_name(), &shoot, convert::now(request.now)?).await?;
        Ok(Response::new(preview(plan, &self.context.settings.policy.shoot_maintenance, simulated)))
    }
}

/// Plans for the objects in the request, and says whether the Shoot is simulated.
fn plan_given(request: proto::PreviewMaintenanceRequest, gates: FeatureGates, budget: &Budget) -> Result<(Plan, bool)> {
    let shoot = convert::shoot(request.shoot)?;
    let profile = request.cloud_profile.unwrap_or_default();
    let offer = if shoot.typed.has_namespaced_profile() {
        convert::object::<NamespacedCloudProfile>("cloudProfile", profile)?.into_offer()
    } else {
        convert::object::<CloudProfile>("cloudProfile", profile)?.into_offer()
    };
    let catalog = offer.and_then(Catalog::new).map_err(|error| error.within("cloudProfile"))?;
    budget.check("send a smaller profile")?;
    let plan = plan(&shoot, &catalog, gates, convert::now(request.now)?).map_err(|error| error.within("shoot"))?;
    Ok((plan, shoot.typed.metadata.is_simulated()))
}

fn preview(plan: Plan, policy: &MaintenancePolicy, simulated: bool) -> proto::MaintenancePreview {
    let plan_id = plan.id();
    let Plan { versions, adjustments, .. } = plan;
    let worker = |PoolVersions { name, image_version, kubernetes_version }| proto::WorkerVersions {
        name,
        image_version,
        kubernetes_version,
    };
    let change = |VersionChange { target, from, to, cause }| {
        let cause = match cause {
            Cause::AutoUpdate => VersionChangeCause::AutoUpdate,
            Cause::Expired => VersionChangeCause::Expired,
            Cause::NotOffered => VersionChangeCause::NotOffered,
        };
        proto::VersionChange { target: target.to_string(), from, to, cause: cause.into() }
    };
    let failure = |BlockedUpdate { target, message }| proto::MaintenanceFailure { target: target.to_string(), message };
    proto::MaintenancePreview {
        due: versions.due,
        next_window: convert::time(versions.next_window),
        kubernetes_version: versions.kubernetes_version,
        workers: versions.pools.into_iter().map(worker).collect(),
        changes: versions.changes.into_iter().map(change).collect(),
        failures: versions.blocked.into_iter().map(failure).collect(),
        warnings: versions.warnings,
        adjustments,
        tasks: describe_tasks(policy),
        plan_id,
        simulated,
    }
}
