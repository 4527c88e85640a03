//! Previews a Shoot's next maintenance, and carries it out.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Context, Outcome,
    events::Event,
    garden::{Garden, Read},
};
use crate::{
    error::{Error, Refusal, Result},
    landscape::{
        Connection,
        writer::{Change, Part},
    },
    resources::{
        Key, Object, Whole,
        gardener::{
            Shoot,
            bindings::{CredentialsBinding, SecretBinding},
            cloud_profile::{CloudProfile, NamespacedCloudProfile},
        },
        json,
    },
    rules::maintenance::{self, Plan, effects, inheritance, schedule},
};

const FAILED: &str = "MaintenanceFailed";

/// Also says whether the Shoot is simulated.
pub async fn preview(context: &Context, key: &Key, now: Timestamp) -> Result<(Plan, bool)> {
    let garden = &context.landscape.garden;
    let shoot = garden.require::<Shoot>(key).await?;
    Ok((plan(garden, &shoot, now).await?, shoot.view.metadata.is_simulated()))
}

async fn plan(garden: &Connection, shoot: &Whole<Shoot>, now: Timestamp) -> Result<Plan> {
    let key = shoot.view.metadata.key();
    let in_shoot = |error: Error| error.in_object(&format!("Shoot {key}"));
    let profile = shoot
        .view
        .profile()
        .ok_or_else(|| in_shoot(Error::invalid("spec.cloudProfile.name", "must name a profile")))?;
    let offer = if shoot.view.has_namespaced_profile() {
        let mut child = garden.require::<NamespacedCloudProfile>(&profile).await?.view;
        // Gardener's manager sets this when it merges the parent in.
        if child.status.observed_generation.is_some() {
            let parent = garden.require::<CloudProfile>(&child.spec.parent.key("")).await?.view;
            inheritance::follow_postponements(&mut child, &parent.spec, now);
        }
        child.into_offer()
    } else {
        garden.require::<CloudProfile>(&profile).await?.view.into_offer()
    };
    let offer = offer.map_err(|error| error.in_object(&format!("the profile {} of Shoot {key}", profile.name)))?;
    maintenance::plan(shoot, &offer, now).map_err(in_shoot)
}

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    if schedule::is_unreported(&shoot) {
        garden.edit(key, Part::Status, effects::finish_report).await?;
    }
    let now = Timestamp::now();
    let outcome = if schedule::is_due(&shoot, now) {
        maintain(garden, key, now).await.unwrap_or_else(|error| Outcome::failed(FAILED, error))
    } else {
        Outcome::quiet("maintenance is not due")
    };
    Ok(outcome.again_after(schedule::wait(&shoot, fastrand::f64(), now)))
}

/// The status is written first, so that the reason for an update is on record whatever happens next.
async fn maintain(garden: &Garden, key: &Key, now: Timestamp) -> Result<Outcome> {
    let announce = || async {
        let Some((shoot, plan)) = plan_if_due(garden, key, now).await? else { return Ok((None, false)) };
        let report = plan.report(&shoot.view, now).map(|report| json::merged(report, &json!({"state": "Processing"})));
        Ok((garden.change(shoot, Part::Status, report.map(in_status)), true))
    };
    if !garden.write(announce).await?.value {
        return Ok(Outcome::quiet("maintenance is not due"));
    }

    let update = || async {
        let Some((shoot, plan)) = plan_if_due(garden, key, now).await? else { return Ok((None, Plan::default())) };
        let binding =
            if plan.needs_credentials_binding { Some(credentials_binding(garden, &shoot.view).await?) } else { None };
        let after = plan.maintained(binding.as_deref(), &garden.policy().shoot_maintenance, now);
        Ok((Some(Change::new(garden.cluster(), Shoot::KIND, Part::Main, Some(shoot.json), after)), plan))
    };
    match garden.write(update).await.map(|done| done.value) {
        Ok(plan) => {
            garden.edit::<Shoot>(key, Part::Status, |shoot| plan.report(&shoot.view, now).map(in_status)).await?;
            Ok(Outcome { news: events(&plan), ..Outcome::quiet("the Shoot was maintained") })
        }
        Err(error) if error.refusal() == Some(Refusal::RejectedByCluster) => {
            let report = effects::last_maintenance("Nothing was changed.", Some(&error.to_string()), now);
            garden.edit::<Shoot>(key, Part::Status, |_| Some(in_status(report.clone()))).await?;
            garden.edit::<Shoot>(key, Part::Main, |shoot| Some(effects::give_up(&shoot.view, now))).await?;
            Ok(Outcome { news: vec![Event::warning(FAILED, error.to_string())], ..Outcome::quiet(error.to_string()) })
        }
        Err(error) => Err(error),
    }
}

async fn plan_if_due(garden: &Garden, key: &Key, now: Timestamp) -> Result<Option<(Whole<Shoot>, Plan)>> {
    let shoot = garden.cluster().get::<Shoot>(key).await?;
    let Some(shoot) = shoot.filter(|shoot| schedule::is_due(&shoot.view, now)) else { return Ok(None) };
    let plan = plan(garden.cluster(), &shoot, now).await?;
    Ok(Some((shoot, plan)))
}

fn in_status(report: Value) -> Value {
    [("status", [("lastMaintenance", report)].into_iter().collect::<Value>())].into_iter().collect()
}

fn events(plan: &Plan) -> Vec<Event> {
    let changes = plan.changes.iter().map(|it| Event::normal(effects::event_reason(&it.target), it.describe()));
    let failures =
        plan.failures.iter().map(|it| Event::warning(effects::event_reason(&it.0), effects::describe_failure(it)));
    let skipped = plan.warnings.iter().map(|it| Event::warning(effects::IMAGE_REASON, it.clone()));
    changes.chain(failures).chain(skipped).collect()
}

/// The name of a CredentialsBinding that equals the Shoot's SecretBinding. One is made if need be.
async fn credentials_binding(garden: &Garden, shoot: &Shoot) -> Result<String> {
    let namespace = &shoot.metadata.namespace;
    garden.cluster().require_served::<CredentialsBinding>().await?;
    let old = garden.cluster().require::<SecretBinding>(&Key::new(namespace, &shoot.spec.secret_binding_name)).await?;
    let is_equivalent = |new: &CredentialsBinding| effects::is_equivalent(&old.view, new);
    if let Some(existing) = garden.list(Read::Live, Some(namespace), is_equivalent).await?.first() {
        return Ok(existing.metadata.name.clone());
    }
    let wanted = effects::migrated_binding(&old);
    let key = json::key(&wanted);
    let create = |existing: Option<&Whole<CredentialsBinding>>| match existing {
        None => Ok(wanted.clone()),
        Some(existing) if is_equivalent(&existing.view) => Ok(existing.json.clone()),
        Some(_) => Err(Refusal::RejectedByCluster.because(format!(
            "CredentialsBinding {key} exists, but differs from the Shoot's SecretBinding; create one that has the \
             same Secret and Quotas"
        ))),
    };
    garden.put(&key, create).await?;
    Ok(key.name)
}
