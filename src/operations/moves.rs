//! Asks for a Shoot's move to another seed, in the caller's own name. The seeds' agents carry it out.

use http::HeaderValue;
use serde_json::json;

use super::{Context, commands::CommandResult, seeds_for_shoots as seeds};
use crate::{
    error::{Error, Refusal, Result},
    landscape::{
        Client,
        writer::{Change, Mode},
    },
    resources::{Key, decode, gardener::Shoot},
    rules::scheduling::{self, Verdict},
};

/// The seed that a Shoot goes to, and how all were judged.
#[derive(Debug)]
pub struct Choice {
    pub seed: String,
    /// Why the seed would not have been chosen, had it not been named.
    pub reservations: Vec<String>,
    pub verdicts: Vec<Verdict>,
}

/// Moves a Shoot to the seed of this name, or without a name to the one that the scheduling rule chooses.
pub async fn request(
    context: &Context,
    key: &Key,
    named: &str,
    authorization: HeaderValue,
    mode: Mode,
) -> Result<(Choice, CommandResult)> {
    context.landscape.write_policy.check_allowed(mode)?;
    let garden = &context.landscape.garden;
    let shoot = garden.require::<Shoot>(key).await?.typed;
    let impossible = |cause: String| Refusal::MigrationImpossible.because(format!("cannot move Shoot {key}: {cause}"));
    if shoot.is_migrating() && shoot.spec.seed_name == named {
        let choice = Choice { seed: named.into(), reservations: Vec::new(), verdicts: Vec::new() };
        return Ok((choice, CommandResult::new(None, &shoot.metadata)));
    }
    if let Some(cause) = seeds::reason_to_stay(context, &shoot)? {
        return Err(impossible(cause));
    }
    let choice = choose(context, &shoot, named).await?.map_err(impossible)?;
    let as_caller = garden.as_caller(authorization);
    let bound = bind(context, context.client(&as_caller).with_mode(mode), &shoot, &choice.seed).await?;
    Ok((choice, bound))
}

/// Chooses a Shoot's next seed. The inner error says why there is none.
pub(super) async fn choose(context: &Context, shoot: &Shoot, named: &str) -> Result<Result<Choice, String>> {
    if shoot.seed_name() == Some(named) {
        return Ok(Err(format!("it is on seed {named} already")));
    }
    seeds::load(context).await?;
    let verdicts = seeds::survey(context, shoot)?;
    let chosen = scheduling::choose(&verdicts, named).cloned();
    Ok(chosen.map(|chosen| Choice { seed: chosen.seed, reservations: chosen.reservations, verdicts }))
}

/// Sets `spec.seedName`, unless the Shoot has been changed since it was `judged`.
pub(super) async fn bind(context: &Context, client: Client<'_>, judged: &Shoot, seed: &str) -> Result<CommandResult> {
    let garden = &context.landscape.garden;
    let key = judged.metadata.key();
    let plan = async || {
        let live = garden.require::<Shoot>(&key).await?;
        let metadata = &live.typed.metadata;
        if (&metadata.uid, metadata.generation) != (&judged.metadata.uid, judged.metadata.generation) {
            return Err(Error::unavailable(format!("Shoot {key} has just been changed; try again")));
        }
        Ok((Some(Change::merge(live, seeds::binding(context)?, &json!({"spec": {"seedName": seed}}))), ()))
    };
    let done = client.write(&|| Box::pin(plan())).await?;
    garden.cache::<Shoot>().catch_up(done.resource_version()).await;
    let stored = done.stored.and_then(|stored| decode::<Shoot>(stored).ok());
    Ok(CommandResult::new(done.write, &stored.as_ref().unwrap_or(judged).metadata))
}
