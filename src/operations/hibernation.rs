//! Previews a Shoot's hibernation schedules, and acts when one fires.

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Context, Outcome, garden::Garden};
use crate::{
    error::Result,
    landscape::writer::Part,
    resources::{Key, gardener::Shoot, json},
    rules::{
        commands,
        hibernation::{self, Action, Decision, Verdict},
        policy::Policy,
    },
};

/// Also says whether the Shoot is simulated.
pub fn preview(context: &Context, key: &Key, now: Timestamp) -> Result<(Decision, bool)> {
    let shoot = context.landscape.garden.cache::<Shoot>().fresh()?.require(key)?;
    Ok((decide(&shoot, &context.settings.policy, now)?, shoot.metadata.is_simulated()))
}

pub async fn reconcile(garden: &Garden, key: &Key) -> Result<Outcome> {
    let Some(shoot) = garden.cached::<Shoot>(key)? else { return Ok(Outcome::gone()) };
    let now = Timestamp::now();
    let Decision { verdict, next } = decide(&shoot, garden.policy(), now)?;
    let outcome = match verdict {
        Verdict::Due(_) | Verdict::Overtaken(_) => act(garden, key, now).await?,
        Verdict::Missed(firing) if (firing.action == Action::Hibernate) != shoot.spec.hibernation.enabled => {
            Outcome::warning("HibernationScheduleMissed", verdict.explanation())
        }
        _ => Outcome::quiet(verdict.explanation()),
    };
    Ok(outcome.again_at(next.map(|firing| firing.time)))
}

/// The first write marks the firing as handled too, so a failure of the second cannot repeat it.
async fn act(garden: &Garden, key: &Key, now: Timestamp) -> Result<Outcome> {
    let verdict = |shoot: &Shoot| decide(shoot, garden.policy(), now).map_or(Verdict::NothingDue, |it| it.verdict);
    let plan = || async {
        let Some(shoot) = garden.cluster().get::<Shoot>(key).await? else { return Ok((None, Verdict::NothingDue)) };
        let verdict = verdict(&shoot.view);
        let patch =
            verdict.action().and_then(|it| commands::set_hibernation(&shoot.view, it == Action::Hibernate, now));
        Ok((garden.change(shoot, Part::Main, patch), verdict))
    };
    let done = garden.write(plan).await?;
    let record = |shoot: &Shoot| {
        matches!(verdict(shoot), Verdict::Due(_) | Verdict::Overtaken(_))
            .then(|| json!({"status": {"lastHibernationTriggerTime": json::time(now)}}))
    };
    garden.edit::<Shoot>(key, Part::Status, |shoot| record(&shoot.view)).await?;
    Ok(match done.write.and(done.value.action()) {
        Some(Action::Hibernate) => Outcome::acted("Hibernated", done.value.explanation()),
        Some(Action::Wake) => Outcome::acted("WokenUp", done.value.explanation()),
        None => Outcome::quiet(done.value.explanation()),
    })
}

fn decide(shoot: &Shoot, policy: &Policy, now: Timestamp) -> Result<Decision> {
    let deadline = SignedDuration::try_from(policy.shoot_hibernation.trigger_deadline_duration.0).ok();
    hibernation::decide(shoot, deadline, None, now)
        .map_err(|error| error.in_object(&format!("Shoot {}", shoot.metadata.key())))
}
