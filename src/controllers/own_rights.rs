//! Holds a controller back until Espalier has its rights, and says which are lacking.
//!
//! Its caches must not start before that, since one that is forbidden would keep the whole server from being ready.

use std::{collections::HashSet, time::Duration};

use futures::future::try_join_all;
use parking_lot::Mutex;
use tokio::{sync::Semaphore, time::sleep};

use super::{
    monitor::Monitor,
    registry::{self, Entry, Verb},
};
use crate::{
    error::Result,
    landscape::reviews::{self, Right},
    operations::{Context, controller_status::ControllerState},
};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(30);
/// Each review in flight takes a connection of its own, which then stays open for a while.
const REVIEWS_IN_FLIGHT: usize = 4;

/// Reviews Espalier's own rights for the controllers that start together. Most rights are needed by several of them.
pub struct OwnRights {
    /// A right that was granted is not asked about again. One that was denied is.
    granted: Mutex<HashSet<Right>>,
    turns: Semaphore,
}

impl OwnRights {
    /// Nothing is known to be granted yet.
    pub fn new() -> Self {
        Self { granted: Mutex::default(), turns: Semaphore::new(REVIEWS_IN_FLIGHT) }
    }

    async fn is_granted(&self, context: &Context, right: &Right) -> Result<bool> {
        let _turn = self.turns.acquire().await;
        if self.granted.lock().contains(right) {
            return Ok(true);
        }
        let is_granted = reviews::is_own(&context.landscape.garden, right).await?;
        if is_granted {
            self.granted.lock().insert(right.clone());
        }
        Ok(is_granted)
    }

    async fn lacking<'a>(&self, context: &Context, needed: &'a [Right]) -> Result<Vec<&'a Right>> {
        let answers = try_join_all(needed.iter().map(|right| self.is_granted(context, right))).await?;
        Ok(needed.iter().zip(answers).filter(|(_, is_granted)| !is_granted).map(|(right, _)| right).collect())
    }
}

/// Returns once Espalier has all of the entry's own rights in the garden. Until then, `monitor` shows what it lacks.
pub async fn wait_for(rights: &OwnRights, entry: &Entry, monitor: &Monitor) {
    let needed = needed(entry, monitor.context.is_shadow());
    let mut reported = None;
    let mut delay = FIRST_RETRY;
    loop {
        let (warning, detail) = match rights.lacking(&monitor.context, &needed).await {
            Ok(lacking) if lacking.is_empty() => return,
            Ok(lacking) => {
                let detail = explain(&lacking);
                monitor.set_state(ControllerState::LacksRights(detail.clone()));
                ("a controller lacks rights", detail)
            }
            Err(error) => ("a controller waits for the review of its rights", error.to_string()),
        };
        if reported.as_ref() != Some(&detail) {
            tracing::warn!(controller = entry.name(), detail, "{warning}");
        }
        reported = Some(detail);
        sleep(delay).await;
        delay = LONGEST_RETRY.min(delay * 2);
    }
}

/// The entry's rights, one for each verb and resource. A shadow only reads.
fn needed(entry: &Entry, is_shadow: bool) -> Vec<Right> {
    let mut needed = Vec::new();
    for registry::Right { group, resources, verbs, namespace, names } in entry.feature.garden {
        let verbs = verbs.iter().filter(|verb| !is_shadow || matches!(verb, Verb::Get | Verb::List | Verb::Watch));
        for path in *resources {
            let (resource, subresource) = path.split_once('/').unwrap_or((path, ""));
            needed.extend(verbs.clone().map(|verb| Right {
                verb: verb.as_ref().to_owned(),
                group: (*group).to_owned(),
                resource: resource.to_owned(),
                subresource: subresource.to_owned(),
                namespace: namespace.unwrap_or_default().to_owned(),
                name: names.first().copied().unwrap_or_default().to_owned(),
            }));
        }
    }
    needed
}

fn explain(lacking: &[&Right]) -> String {
    let alike = lacking.chunk_by(|one, next| object(one) == object(next));
    let parts: Vec<String> = alike
        .map(|rights| {
            let verbs: Vec<&str> = rights.iter().map(|right| right.verb.as_str()).collect();
            format!("{} {}", verbs.join(", "), rights.first().map(|right| object(right)).unwrap_or_default())
        })
        .collect();
    // The chart never implies this right.
    let grant =
        if lacking.iter().any(|right| right.resource == "shootstates") { " with grants.shootStates" } else { "" };
    format!(
        "its job is not done, because Espalier lacks these rights in the garden: {}. It starts once they are granted, \
         as an upgrade of the Helm chart{grant} does",
        parts.join("; ")
    )
}

/// What a right is on, as in `secrets in garden`.
fn object(Right { resource, subresource, namespace, .. }: &Right) -> String {
    let subresource = if subresource.is_empty() { String::new() } else { format!("/{subresource}") };
    let namespace = if namespace.is_empty() { String::new() } else { format!(" in {namespace}") };
    format!("{resource}{subresource}{namespace}")
}
