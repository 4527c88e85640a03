//! Deletes or hands back the namespace of a Project that is being deleted.

use std::time::Duration;

use super::set_phase;
use crate::{
    error::Result,
    landscape::writer::{Change, Part},
    operations::{
        Outcome,
        events::Event,
        garden::{
            Garden, Read,
            protection::{names, obstacle},
        },
    },
    resources::{
        Key, Object,
        gardener::{FINALIZER, Shoot, project::Project},
        kubernetes::Namespace,
    },
    rules::garden::project::{
        Phase,
        namespace::{self, Release},
    },
};

const RECHECK_AFTER: Duration = Duration::from_mins(1);

enum Step {
    Blocked(String),
    Deleting,
    Released,
}

pub async fn wind_up(garden: &Garden, project: &Project) -> Result<Outcome> {
    if !project.metadata.has_finalizer(FINALIZER) {
        return Ok(Outcome::released());
    }
    let (cluster, name) = (garden.cluster(), namespace::name(project));
    let plan = || async {
        let live = cluster.get::<Namespace>(&Key::cluster_scoped(&name)).await?;
        // Another Project's Shoots are no reason to wait.
        if live.as_ref().is_none_or(|live| !namespace::belongs_to_another(project, &live.view)) {
            let shoots = |read: Read| names(garden, read, Some(&name), |_: &Shoot| true);
            if let Some(message) = obstacle::<Project, _>(shoots).await? {
                return Ok((None, Step::Blocked(message)));
            }
        }
        let Some(live) = live else { return Ok((None, Step::Released)) };
        Ok(match namespace::release(project, &live) {
            Release::Keep(after) => {
                (Some(Change::new(cluster, Namespace::KIND, Part::Main, Some(live.json), after)), Step::Released)
            }
            Release::Delete => (Some(Change::delete(cluster, Namespace::KIND, live.json)), Step::Deleting),
            Release::Wait => (None, Step::Deleting),
        })
    };
    let outcome = match garden.write(plan).await?.value {
        Step::Released => {
            garden.remove_finalizer(project, FINALIZER).await?;
            return Ok(Outcome::released());
        }
        Step::Blocked(message) => Outcome::warning("NamespaceNotEmpty", message),
        Step::Deleting => {
            Outcome::lasting(Event::normal("NamespaceMarkedForDeletion", format!("Namespace {name} is being deleted.")))
        }
    };
    set_phase(garden, project, Phase::Terminating).await?;
    Ok(outcome.again_after(RECHECK_AFTER))
}
