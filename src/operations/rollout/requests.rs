//! What a caller does with rollouts. Each read and each edit of a spec is sent with the caller's own token.

use futures::future::BoxFuture;
use http::HeaderValue;
use jiff::Timestamp;
use k8s_openapi::api::authentication::v1::UserInfo;
use serde_json::json;

use super::{drain, planning, reconcile::save, sightings};
use crate::{
    error::{Error, Refusal, Result},
    landscape::{
        Connection, Filter as ListFilter,
        reviews::{self, Right},
        writer::{Change, Mode, Part},
    },
    operations::{Context, fleet::members::FleetQuery},
    resources::{
        Key, Parsed, View, decode, full, json,
        rollout::{Rollout, RolloutSpec, RolloutState, Turn, TurnState},
    },
    rules::{
        fleet::filter::Filter,
        rollout::{self, Opening, Order, Timetable},
    },
};

const CONTROLLER: &str = "rollout";

/// The caller of a write.
pub struct Requester<'a> {
    pub user: &'a UserInfo,
    pub authorization: HeaderValue,
    pub mode: Mode,
    /// Narrows a filter to what the caller may see of the fleet.
    pub visible: &'a (dyn Fn(Filter) -> BoxFuture<'a, Result<FleetQuery>> + Sync),
}

/// What a caller asks of a rollout that exists.
#[derive(Debug)]
pub enum Control {
    Pause,
    Resume { skip: Vec<String> },
    Cancel,
}

/// A rollout, with what is worked out whenever it is read.
#[derive(Debug)]
pub struct Report {
    pub rollout: Rollout,
    /// `None` if its spec is invalid, which its message then says.
    pub order: Option<Order>,
    pub timetable: Timetable,
    pub warnings: Vec<String>,
    pub is_simulated: bool,
}

/// Plans a rollout with the caller's rights, and creates it.
pub async fn create(context: &Context, name: &str, mut spec: RolloutSpec, requester: Requester<'_>) -> Result<Report> {
    context.landscape.write_policy.check_allowed(requester.mode)?;
    spec.creator.clone_from(&requester.user.username);
    let order = Order::parse(&spec)?;
    let garden = &context.landscape.garden;
    require_served(garden).await?;
    let visible = (requester.visible)(order.filter.clone()).await?;
    let status = planning::first_status(context, &spec, &order, visible, Some(requester.user)).await?;
    let manifest = json!({"metadata": {"name": name}, "spec": full::to_json(&spec)});
    if garden.get::<Rollout>(&Key::cluster_scoped(name)).await?.is_some() {
        return Err(Error::conflict(format!(
            "Rollout {name} exists already; choose another name, or delete it with kubectl"
        )));
    }
    if requester.mode == Mode::DryRun {
        return Ok(report(context, Rollout { status, ..decode(manifest)? }));
    }
    require_work(&status.clusters)?;
    require_own_right(garden).await?;

    let as_caller = garden.as_caller(requester.authorization);
    let creation = || Change::new(Rollout::KIND, Part::Main, None, manifest.clone());
    let done = context.client(&as_caller).write(&|| Box::pin(async { Ok((Some(creation()), ())) })).await?;
    let created: Rollout = decode(done.stored.unwrap_or_default())?;
    save(context, &created, &status).await?;
    Ok(report(context, Rollout { status, ..created }))
}

/// One rollout.
pub async fn get(context: &Context, name: &str, authorization: HeaderValue) -> Result<Report> {
    let garden = &context.landscape.garden;
    require_served(garden).await?;
    let rollout = garden.as_caller(authorization).require::<Rollout>(&Key::cluster_scoped(name)).await?;
    Ok(report(context, rollout.typed))
}

/// All rollouts.
pub async fn list(context: &Context, authorization: HeaderValue) -> Result<Vec<Rollout>> {
    let garden = &context.landscape.garden;
    require_served(garden).await?;
    let as_caller = garden.as_caller(authorization);
    context.client(&as_caller).list_of(&Rollout::KIND, ListFilter::None).await
}

/// Pauses, resumes or cancels a rollout. One that has no plan is planned when it is resumed, with the caller's rights.
pub async fn control(context: &Context, name: &str, control: &Control, requester: Requester<'_>) -> Result<Report> {
    context.landscape.write_policy.check_allowed(requester.mode)?;
    let garden = &context.landscape.garden;
    require_served(garden).await?;
    let key = Key::cluster_scoped(name);
    let as_caller = garden.as_caller(requester.authorization.clone());
    let edit = async || {
        let live = garden.require::<Rollout>(&key).await?;
        let spec = edited(&live.typed, control)?;
        let rollout = Rollout { spec, ..live.typed.clone() };
        Ok((Some(with_spec(live, &rollout.spec)), rollout))
    };
    let mut rollout = context.client(&as_caller).with_mode(requester.mode).write(&|| Box::pin(edit())).await?.value;

    if rollout.status.wave == 0 && matches!(control, Control::Resume { .. }) {
        let order = Order::parse(&rollout.spec).map_err(|error| error.in_object(&format!("Rollout {name}")))?;
        let visible = (requester.visible)(order.filter.clone()).await?;
        let status = planning::first_status(context, &rollout.spec, &order, visible, Some(requester.user)).await?;
        if requester.mode == Mode::Send {
            save(context, &rollout, &status).await?;
        }
        rollout.status = status;
    }
    Ok(report(context, rollout))
}

fn with_spec(live: Parsed<Rollout>, spec: &RolloutSpec) -> Change {
    let patch = json::merge_diff(&full::to_json(&live.typed.spec), &full::to_json(spec));
    Change::merge(live, Part::Main, &json!({"spec": patch.unwrap_or_else(|| json!({}))}))
}

fn edited(rollout: &Rollout, control: &Control) -> Result<RolloutSpec> {
    let mut spec = rollout.spec.clone();
    let state = rollout::state(rollout);
    match control {
        Control::Cancel if state == RolloutState::Cancelled => {}
        _ if state.is_final() => {
            let name = &rollout.metadata.name;
            return Err(Refusal::RolloutEnded.because(format!("Rollout {name} has ended as {state}; create another")));
        }
        Control::Pause => spec.paused = true,
        Control::Cancel => spec.cancelled = true,
        Control::Resume { skip } => {
            let is_planned =
                |name: &&String| rollout.status.clusters.iter().any(|turn| turn.key().to_string() == **name);
            if let Some(unknown) = skip.iter().find(|name| !is_planned(name)) {
                return Err(Error::invalid(
                    "skip",
                    format!("{unknown:.100?} is no cluster of this rollout; write NAMESPACE/NAME"),
                ));
            }
            spec.skip.extend(skip.iter().cloned());
            spec.skip.sort();
            spec.skip.dedup();
            spec.paused = false;
            spec.resume_count = spec.resume_count.wrapping_add((state == RolloutState::Halted).into());
        }
    }
    Ok(spec)
}

async fn require_served(garden: &Connection) -> Result<()> {
    let absent = || {
        Error::unavailable("the garden does not serve rollouts; run `espalier crds --rollouts | kubectl apply -f -`")
    };
    garden.serves(&Rollout::KIND, "").await?.then_some(()).ok_or_else(absent)
}

/// Without this right, a rollout would be created and never get its plan.
async fn require_own_right(garden: &Connection) -> Result<()> {
    let kind = Rollout::KIND;
    let right = Right {
        verb: "patch".into(),
        group: kind.group_and_version().0.into(),
        resource: kind.plural.to_string(),
        subresource: "status".into(),
        ..Right::default()
    };
    let lacking = || {
        Error::unavailable(
            "cannot create the rollout: Espalier may not patch rollouts/status; add rollouts to the chart's apiWrites",
        )
    };
    reviews::is_own(garden, &right).await?.then_some(()).ok_or_else(lacking)
}

/// A rollout that changes nothing would succeed at once, and pass for a fleet that is patched.
fn require_work(turns: &[Turn]) -> Result<()> {
    let reason = match turns.first() {
        Some(first) if first.state == TurnState::Waiting => return Ok(()),
        Some(first) => format!(
            "each of its {} cluster(s) would be skipped, such as {}: {}",
            turns.len(),
            first.key(),
            first.message
        ),
        None => "it selects no cluster that you may see".into(),
    };
    Err(Refusal::NothingToRollOut.because(format!("cannot create the rollout: {reason}")))
}

fn report(context: &Context, rollout: Rollout) -> Report {
    let order = Order::parse(&rollout.spec).ok();
    let turns = &rollout.status.clusters;
    let member = |turn: &Turn| sightings::cached(context, turn).ok().flatten();
    let opening = |turn: &Turn| member(turn).as_ref().and_then(Opening::of).unwrap_or_default();
    let now = (rollout::state(&rollout) == RolloutState::Running).then(Timestamp::now);
    let timetable = order.as_ref().map(|order| rollout::timetable(turns, order, &opening, now)).unwrap_or_default();
    let is_simulated =
        rollout.metadata.is_simulated() || turns.iter().filter_map(member).any(|it| it.meta().is_simulated());
    let mut warnings = warnings(context, &rollout);
    warnings.extend(order.as_ref().and_then(|order| drain::left_behind(context, &rollout, order)));
    Report { rollout, order, timetable, warnings, is_simulated }
}

fn warnings(context: &Context, rollout: &Rollout) -> Vec<String> {
    let turns = &rollout.status.clusters;
    let is_untouched = turns.iter().all(|turn| turn.claim.is_none()) && !rollout::state(rollout).is_final();
    let runs_here = context.controllers.list().iter().any(|it| it.controller == CONTROLLER && !it.is_shadow);
    let mut warnings = Vec::new();
    if is_untouched && !runs_here {
        warnings.push(format!(
            "This server does not run controller {CONTROLLER}. Unless another does, nothing will change."
        ));
    }
    if rollout.status.wave > 0 && turns.iter().all(|turn| turn.state == TurnState::Skipped) {
        warnings.push("It changes no cluster.".into());
    }
    warnings
}
