//! Deletes or hands back the namespace of a Project that is being deleted.

use std::time::Duration;

use super::phase;
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    operations::{
        Outcome,
        events::Event,
        garden::{
            Garden, edits, finalizers,
            protection::{self, names},
        },
    },
    resources::{
        Key, View,
        full::AnyObject,
        gardener::{
            FINALIZER, Shoot,
            project::{Phase, Project},
        },
        kubernetes::Namespace,
    },
    rules::garden::project::{
        namespace::{self, Disposal},
        status::Reason,
    },
};

const RECHECK_AFTER: Duration = Duration::from_mins(1);

/// Where the namespace stands once the planned change is made.
enum Progress {
    /// It still has Shoots, which the message names.
    Blocked(String),
    Deleting,
    /// It is gone, or is no longer the Project's.
    Released,
}

/// Lets the Project go once its namespace is gone or handed back.
pub async fn wind_up(garden: &Garden, project: &Project) -> Result<Outcome> {
    if !project.metadata.has_finalizer(FINALIZER) || !finalizers::is_still_on(garden, project, FINALIZER).await? {
        return Ok(Outcome::released());
    }
    let name = namespace::name(project);
    let outcome = match garden.client().write(&|| Box::pin(plan(garden, project, &name))).await?.value {
        Progress::Released => {
            finalizers::remove(garden, project, FINALIZER).await?;
            return Ok(Outcome::released());
        }
        Progress::Blocked(message) => Outcome::warning(Reason::NotEmpty, message),
        Progress::Deleting => {
            Outcome::unsettled(Event::normal(Reason::MarkedForDeletion, format!("Namespace {name} is being deleted.")))
        }
    };
    phase::set(garden, project, Phase::Terminating).await?;
    Ok(outcome.requeue_after(RECHECK_AFTER))
}

async fn plan(garden: &Garden, project: &Project, name: &str) -> Result<(Option<Change>, Progress)> {
    let live = garden.client().view::<Namespace>(&Key::cluster_scoped(name)).get().await?;
    // Another Project's Shoots are no reason to wait.
    if !live.as_ref().is_some_and(|live| namespace::belongs_to_another(project, &live.typed)) {
        let shoots = |read| vec![names(garden.list(read, Some(name), |_: &Shoot| true))];
        if let Some(message) = protection::obstacle(&Project::KIND, &shoots).await? {
            return Ok((None, Progress::Blocked(message)));
        }
    }
    let Some(live) = live else { return Ok((None, Progress::Released)) };
    let release: fn(&Project, &mut AnyObject) = match namespace::disposal(project, &live.typed) {
        Disposal::Disown => namespace::disown,
        Disposal::HandBack => namespace::hand_back,
        Disposal::Delete => {
            return Ok((Some(Change::delete(Namespace::KIND, live.json)), Progress::Deleting));
        }
        Disposal::Wait => return Ok((None, Progress::Deleting)),
    };
    let change = edits::change(&live, Part::Main, &|namespace| release(project, namespace))?;
    Ok((Some(change), Progress::Released))
}
