//! Previews a Shoot's next maintenance, and carries it out.

use jiff::Timestamp;

use super::{
    Context, Outcome,
    events::Event,
    garden::{Garden, Read},
};
use crate::{
    error::{Error, Refusal, Result},
    landscape::writer::{Change, Part},
    operations::long_work::on_own_thread,
    resources::{
        Key, Parsed, View,
        annotations::CONFIRMED_PLAN_ANNOTATION,
        full::{self, Resource, Typed},
        gardener::{
            Shoot,
            bindings::{CredentialsBinding, SecretBinding},
            cloud_profile::{CloudProfile, NamespacedCloudProfile, Offer},
        },
    },
    rules::{
        maintenance::{self, Catalog, MaintenanceReason, Plan, VersionPlan, bindings, inheritance, report, schedule},
        policy::FeatureGates,
    },
};

const NOT_DUE: &str = "maintenance is not due";

/// Plans the maintenance of a live Shoot without carrying it out. Also says whether the Shoot is simulated.
pub async fn preview(context: &Context, caller: &str, key: &Key, now: Timestamp) -> Result<(Plan, bool)> {
    let shoot = context.landscape.garden.require::<Shoot>(key).await?;
    Ok((plan_for_caller(context, caller, &shoot, now).await?, shoot.typed.metadata.is_simulated()))
}

/// Plans on one of the threads that the user named `caller` may take.
pub async fn plan_for_caller(context: &Context, caller: &str, shoot: &Parsed<Shoot>, now: Timestamp) -> Result<Plan> {
    let planning = Planning::read(context, shoot, now).await?;
    context.long_work.run(caller, |_| planning.finish()).await
}

/// All that a plan is made from. Making it can take long, though the limits on pools and profiles bound that.
struct Planning {
    shoot: Parsed<Shoot>,
    profile_name: String,
    offer: Result<Offer>,
    gates: FeatureGates,
    now: Timestamp,
}

impl Planning {
    /// Reads the live profile, since an update that an old copy forced could not be undone.
    async fn read(context: &Context, shoot: &Parsed<Shoot>, now: Timestamp) -> Result<Self> {
        let garden = &context.landscape.garden;
        let key = shoot.typed.metadata.key();
        let unnamed =
            || Error::invalid("spec.cloudProfile.name", "must name a profile").in_object(&format!("Shoot {key}"));
        let profile = shoot.typed.profile().ok_or_else(unnamed)?;
        let offer = if shoot.typed.has_namespaced_profile() {
            let mut child = garden.require::<NamespacedCloudProfile>(&profile).await?.typed;
            if inheritance::has_inherited(&child) {
                let parent = garden.require::<CloudProfile>(&child.spec.parent.key("")).await?.typed;
                inheritance::follow_postponements(&mut child, &parent.spec, now);
            }
            child.into_offer()
        } else {
            garden.require::<CloudProfile>(&profile).await?.typed.into_offer()
        };
        Ok(Self { shoot: shoot.clone(), profile_name: profile.name, offer, gates: context.settings.feature_gates, now })
    }

    fn finish(self) -> Result<Plan> {
        let Self { shoot, profile_name, offer, gates, now } = self;
        let key = shoot.typed.metadata.key();
        let in_profile = |error: Error| error.in_object(&format!("the profile {profile_name} of Shoot {key}"));
        let catalog = offer.and_then(Catalog::new).map_err(in_profile)?;
        maintenance::plan(&shoot, &catalog, gates, now).map_err(|error| error.in_object(&format!("Shoot {key}")))
    }
}

/// Maintains the Shoot if that is due, and asks to be called again in its next window.
pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    if schedule::is_unreported(&shoot) {
        garden.client().view::<Shoot>(key).patch(Part::Status, &report::caught_up).await?;
    }
    if maintenance::withdraw_confirmation(&shoot).is_some() {
        let withdraw = |live: &Parsed<Shoot>| Ok(maintenance::withdraw_confirmation(&live.typed));
        garden.client().view::<Shoot>(key).patch(Part::Main, &withdraw).await?;
    }
    let now = Timestamp::now();
    let outcome = if schedule::is_due(&shoot, now) {
        let failed = |error| Outcome::failed(MaintenanceReason::MaintenanceFailed, error);
        maintain(garden, &shoot, now).await.unwrap_or_else(failed)
    } else {
        Outcome::quiet(NOT_DUE)
    };
    Ok(outcome.requeue_after(schedule::wait(&shoot, fastrand::f64(), now)))
}

/// The status is written first, so that the reason for an update is on record whatever happens next.
async fn maintain(garden: &Garden, cached: &Shoot, now: Timestamp) -> Result<Outcome> {
    let key = &cached.metadata.key();
    let client = garden.client();
    let is_due = client.write(&|| Box::pin(plan_announcement(garden, key, now))).await?.value;
    if !is_due {
        return Ok(Outcome::quiet(NOT_DUE));
    }
    let shoot = client.view::<Shoot>(key);
    let updated = client.write(&|| Box::pin(plan_update(garden, key, now))).await;
    match updated.map(|done| done.value) {
        Ok(plan) => {
            shoot.patch(Part::Status, &|live| Ok(report::finished(&plan, &live.typed, now))).await?;
            Ok(Outcome::quiet("the Shoot was maintained").with_events(events(&plan.versions)))
        }
        Err(error) if bindings::is_not_yet_seen(cached, &error) => Err(error),
        Err(error) if matches!(error.refusal(), Some(Refusal::RejectedByCluster | Refusal::PlanChanged)) => {
            shoot.patch(Part::Status, &|_| Ok(Some(report::refused(&error, now)))).await?;
            shoot.patch(Part::Main, &|live| Ok(maintenance::give_up(&live.typed, now))).await?;
            let warning = Event::warning(MaintenanceReason::MaintenanceFailed, error.to_string());
            Ok(Outcome::quiet(error.to_string()).with_events([warning]))
        }
        Err(error) => Err(error),
    }
}

/// The write that announces the maintenance in the status, and whether it is due for the live Shoot.
async fn plan_announcement(garden: &Garden, key: &Key, now: Timestamp) -> Result<(Option<Change>, bool)> {
    let Some((shoot, plan)) = plan_if_due(garden, key, now).await? else { return Ok((None, false)) };
    let patch = report::announced(&plan, &shoot.typed, now);
    Ok((patch.map(|patch| Change::merge(shoot, Part::Status, &patch)), true))
}

/// The write that updates the live Shoot, and the plan behind it.
async fn plan_update(garden: &Garden, key: &Key, now: Timestamp) -> Result<(Option<Change>, Plan)> {
    let Some((shoot, plan)) = plan_if_due(garden, key, now).await? else { return Ok((None, Plan::default())) };
    if let Some(id) =
        shoot.typed.metadata.annotation(CONFIRMED_PLAN_ANNOTATION).filter(|_| schedule::is_requested(&shoot.typed))
    {
        plan.check_confirmed(id)?;
    }
    let binding =
        if plan.needs_credentials_binding { Some(credentials_binding(garden, &shoot.typed).await?) } else { None };
    let after = plan.maintained(shoot.json.clone(), binding.as_deref(), &garden.policy().shoot_maintenance, now);
    Ok((Some(Change::new(Shoot::KIND, Part::Main, Some(shoot.json), after)), plan))
}

async fn plan_if_due(garden: &Garden, key: &Key, now: Timestamp) -> Result<Option<(Parsed<Shoot>, Plan)>> {
    let shoot = garden.cluster().get::<Shoot>(key).await?;
    let Some(shoot) = shoot.filter(|shoot| schedule::is_due(&shoot.typed, now)) else { return Ok(None) };
    let planning = Planning::read(garden.context(), &shoot, now).await?;
    let plan = on_own_thread(|| planning.finish()).await?;
    Ok(Some((shoot, plan)))
}

fn events(plan: &VersionPlan) -> Vec<Event> {
    let changes = plan.changes.iter().map(|change| Event::normal(change.target.event_reason(), change.describe()));
    let blocked = plan.blocked.iter().map(|blocked| Event::warning(blocked.target.event_reason(), blocked.describe()));
    let skip = |warning: &String| Event::warning(MaintenanceReason::MachineImageVersionMaintenance, warning.clone());
    changes.chain(blocked).chain(plan.warnings.iter().map(skip)).collect()
}

/// The name of a CredentialsBinding that equals the Shoot's SecretBinding. One is made if need be.
async fn credentials_binding(garden: &Garden, shoot: &Shoot) -> Result<String> {
    let cluster = garden.cluster();
    let namespace = &shoot.metadata.namespace;
    cluster.require_served::<CredentialsBinding>().await?;
    let old = cluster.require::<SecretBinding>(&Key::new(namespace, &shoot.spec.secret_binding_name)).await?;
    let is_equivalent = |new: &CredentialsBinding| bindings::is_equivalent(&old.typed, new);
    if let Some(existing) = garden.list(Read::Live, Some(namespace), is_equivalent).await?.first() {
        return Ok(existing.metadata.name.clone());
    }
    let wanted = bindings::migrated(&full::gardener::SecretBinding::decode(old.json.clone())?);
    let key = wanted.key();
    let is_new = garden.client().object_at(&key).create_if_absent(&wanted).await?.changed();
    if is_new || is_equivalent(&cluster.require::<CredentialsBinding>(&key).await?.typed) {
        return Ok(key.name);
    }
    Err(Refusal::RejectedByCluster.because(format!(
        "CredentialsBinding {key} exists, but differs from the Shoot's SecretBinding; create one that has the same \
         Secret and Quotas"
    )))
}
