//! What a rollout does in addition when it empties a seed.

use std::collections::BTreeSet;

use super::mandate::Mandate;
use crate::{
    error::{Error, Result},
    landscape::writer::Part,
    operations::{Context, seeds_for_shoots as seeds},
    resources::{
        Key,
        annotations::DRAINED_ANNOTATION,
        full::{self, Typed},
        gardener::{Seed, Shoot},
        rollout::{Rollout, Turn},
    },
    rules::{rollout::Order, scheduling},
};

/// The seed that a Shoot would go to now. The inner error says why it must stay.
pub fn destination(context: &Context, shoot: &Shoot, named: &str) -> Result<Result<String, String>> {
    if let Some(cause) = seeds::reason_to_stay(context, shoot)? {
        return Ok(Err(cause));
    }
    Ok(scheduling::choose(&seeds::survey(context, shoot)?, named).map(|verdict| verdict.seed.clone()))
}

/// Refuses a drain whose creator could not hide the seed themselves, and loads what a drain is judged by.
pub async fn prepare(context: &Context, order: &Order, mandate: &Mandate<'_>) -> Result<()> {
    let Some(seed) = order.drained_seed() else { return Ok(()) };
    if !mandate.covers_seed(seed).await? {
        return Err(Error::forbidden(format!("cannot drain seed {seed}: hiding it needs patch on seeds")));
    }
    seeds::load(context).await
}

/// Keeps new Shoots off the seed that a running rollout drains.
pub async fn hide_seed(context: &Context, rollout: &Rollout, order: &Order) -> Result<()> {
    let Some(name) = order.drained_seed() else { return Ok(()) };
    seeds::load(context).await?;
    let garden = &context.landscape.garden;
    let is_hidden = |seed: &Seed| {
        seed.spec.settings.scheduling.visible == Some(false) && seed.metadata.annotation(DRAINED_ANNOTATION).is_some()
    };
    if garden.cache::<Seed>().fresh()?.get(&Key::cluster_scoped(name))?.is_none_or(|seed| is_hidden(&seed)) {
        return Ok(());
    }
    prepare(context, order, &Mandate::new(context, rollout.status.creator.as_ref(), order)).await?;
    let hide = |seed: &mut full::gardener::Seed| {
        seed.spec.settings.scheduling.visible = Some(false);
        seed.set_annotation(DRAINED_ANNOTATION, &rollout.metadata.name);
        Ok(())
    };
    context.client(garden).object(name).edit(Part::Main, &hide).await.map(drop)
}

/// Says how many Shoots the drained seed has that this rollout does not move, if it has any.
pub fn left_behind(context: &Context, rollout: &Rollout, order: &Order) -> Option<String> {
    let name = order.drained_seed()?;
    let cache = context.landscape.garden.cache::<Shoot>();
    let Ok(shoots) = cache.fresh() else { return Some(format!("It is not known which Shoots seed {name} still has.")) };
    let turns = rollout.status.clusters.iter().filter(|turn| turn.wave > 0);
    let moving: BTreeSet<Key> = turns.map(Turn::key).collect();
    let count = shoots.referrers(&Key::cluster_scoped(name)).filter(|key| !moving.contains(key)).count();
    (count > 0).then(|| format!("Seed {name} has {count} Shoot(s) that this rollout does not move."))
}
