//! Carries out the plans of one step: reads what it asks for, and does what it decides.

use std::{
    future::ready,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use futures::{FutureExt, StreamExt, future::BoxFuture, stream};
use tokio::sync::OnceCell;

use super::{addresses, connections::ShootConnections, generate, rewrite};
use crate::{
    error::{Error, Result},
    landscape::{
        Client, Connection, Filter,
        writer::{Change, Mode, Part},
    },
    operations::{Context, apply, backup, mcm, references::is_gardener_api_server},
    resources::Key,
    rules::shoot::{
        attempt::Writes,
        fault::Blocker,
        plan::{
            Action, Answer, Effect, Intent, Material, Next, Observed, Progress, Query, Recipe, Selection, Site, Target,
            Task,
        },
    },
};

/// How many reads or actions of one plan are under way at once.
const CONCURRENCY: usize = 8;
/// How often a step is planned in one pass. Only objects that keep changing, or keep coming, take that many rounds.
const MAX_ROUNDS: usize = 100;

/// A step, as a function of what has been observed.
pub type Planner<'a, T> = dyn Fn(&Observed) -> Progress<T> + Sync + 'a;

/// The clusters that one step works on.
pub struct Executor<'a> {
    context: &'a Context,
    /// A client for the seed. In a Shoot's step, it has the control plane's namespace.
    plane: Client<'a>,
    /// The Shoot that the step is for, if it is for one.
    shoot: Option<(Key, &'a ShootConnections)>,
    /// The Shoot's own API server, once the step has needed it.
    cluster: OnceCell<Result<Arc<Connection>>>,
    has_acted: AtomicBool,
}

impl<'a> Executor<'a> {
    /// An executor for this Shoot. `plane` is a client for its control plane's namespace.
    pub fn new(context: &'a Context, plane: Client<'a>, shoot: Key, connections: &'a ShootConnections) -> Self {
        Self { plane, shoot: Some((shoot, connections)), ..Self::for_seed(context, plane.cluster()) }
    }

    /// An executor for a plan that concerns only the garden and a seed.
    pub fn for_seed(context: &'a Context, seed: &'a Connection) -> Self {
        let plane = context.client(seed);
        Self { context, plane, shoot: None, cluster: OnceCell::new(), has_acted: AtomicBool::new(false) }
    }

    /// What has become of the step's actions so far.
    pub fn writes(&self) -> Writes {
        if !self.has_acted.load(Ordering::Relaxed) {
            Writes::None
        } else if self.context.is_shadow() {
            Writes::Withheld
        } else {
            Writes::Sent
        }
    }

    /// Plans and carries out in turn, until the step is done or can do no more.
    pub async fn run<T>(&self, planner: &Planner<'_, T>) -> Result<T, Blocker> {
        let mut observed = Observed::default();
        for _ in 0..MAX_ROUNDS {
            let next = match planner(&observed) {
                Ok(result) => return Ok(result),
                Err(next) => next,
            };
            self.carry_out(next, &mut observed).await?;
        }
        Err(Blocker::Waiting("its objects keep changing".into()))
    }

    fn carry_out<'r>(&'r self, next: Next, observed: &'r mut Observed) -> BoxFuture<'r, Result<(), Blocker>> {
        Box::pin(async move {
            match next {
                Next::Blocked(blocker) => return Err(blocker),
                Next::Observe(queries) => {
                    let answers = side_by_side(queries.iter().map(|query| self.answer(query).boxed()).collect()).await;
                    queries.into_iter().zip(answers).for_each(|(query, answer)| observed.note_answer(query, answer));
                }
                Next::Act(actions) => {
                    self.has_acted.store(true, Ordering::Relaxed);
                    let effects = side_by_side(actions.iter().map(|action| self.act(action).boxed()).collect()).await;
                    actions.iter().zip(effects).for_each(|(action, effect)| observed.note_effect(action, effect));
                }
            }
            Ok(())
        })
    }

    async fn cluster(&self) -> Result<&Connection> {
        let (shoot, connections) = self.shoot.as_ref().ok_or_else(|| Error::internal("this plan is for no Shoot"))?;
        let connected = self.cluster.get_or_init(|| connections.get(shoot, self.plane)).await;
        connected.as_deref().map_err(Clone::clone)
    }

    async fn client<'t>(&'t self, target: &'t Target) -> Result<Client<'t>> {
        let cluster = match target.site {
            Site::Garden => &self.context.landscape.garden,
            Site::Seed => self.plane.cluster(),
            Site::Shoot => self.cluster().await?,
        };
        Ok(self.context.client(cluster).within(&target.key.namespace))
    }

    async fn answer(&self, query: &Query) -> Result<Answer> {
        Ok(match query {
            Query::Object(target) => {
                let object = self.client(target).await?.cluster().get_json(&target.kind, &target.key).await?;
                Answer::Objects(object.into_iter().collect())
            }
            Query::List(target, selection) => {
                let client = self.client(target).await?;
                let kind = &target.kind;
                Answer::Objects(match selection {
                    Selection::All => client.list_of(kind, Filter::None).await?,
                    Selection::Labelled(selector) => client.list_of(kind, Filter::Labels(selector)).await?,
                    Selection::Fields(selector) => {
                        client.cluster().list_everywhere(kind, Filter::Fields(selector)).await?
                    }
                    Selection::FirstPage(selector) => {
                        client.cluster().list_everywhere(kind, Filter::SomeLabelled(selector)).await?
                    }
                })
            }
            Query::Component(target, component) => {
                Answer::Component(apply::observe(self.client(target).await?, &**component).await?)
            }
            Query::Addresses(host) => Answer::Addresses(addresses::look_up(host).await?),
            Query::IsGardenerApiServer => Answer::IsGardenerApiServer(is_gardener_api_server(self.context).await?),
        })
    }

    async fn act(&self, action: &Action) -> Result<Effect> {
        let target = &action.target;
        let client = self.client(target).await?;
        let kind = || target.kind.clone();
        match &action.task {
            Task::Store { before, after } => {
                let part = if action.intent.concerns_status() { Part::Status } else { Part::Main };
                let change = || Change::new(kind(), part, before.clone(), after.clone());
                match send_as_planned(client, &change).await? {
                    Sent::Done(stored) => Ok(Effect::Stored(Some(stored.unwrap_or_else(|| after.clone())))),
                    Sent::Outdated => Ok(Effect::Outdated),
                }
            }
            Task::Delete { before } => match send_as_planned(client, &|| Change::delete(kind(), before.clone())).await?
            {
                Sent::Done(_) => Ok(Effect::Changed),
                Sent::Outdated => Ok(Effect::Outdated),
            },
            Task::Apply { component, .. } => Ok(Effect::Applied(apply::apply(client, &**component).await?.live)),
            // A shadow stores nothing, so it makes no key and asks for no token.
            Task::Generate(_) if client.withholds_writes() => Ok(Effect::Generated(Material::default())),
            Task::Generate(recipe) => Ok(Effect::Generated(self.generate(&target.key.name, recipe).await?)),
            Task::DeployMcm(shoot) => {
                Box::pin(mcm::deploy(self.context, shoot, Mode::Send, None)).await?;
                Ok(Effect::Changed)
            }
            Task::Rewrite => rewrite::all(client, &target.key.name).await.map(|()| Effect::Changed),
            Task::SaveState(shoot) => {
                let mode = Mode::dry_run_if(action.intent == Intent::TrySaving || client.withholds_writes());
                Box::pin(backup::take_for_migration(self.context, shoot, mode)).await?;
                Ok(Effect::Changed)
            }
        }
    }

    async fn generate(&self, name: &str, recipe: &Recipe) -> Result<Material> {
        match recipe {
            Recipe::Key { key_type, until } => generate::key(name, *key_type, *until).await,
            Recipe::Certificate { holder, authority, until } => authority.sign(holder, *until).map(generate::from_pair),
            Recipe::Token { account, lifetime } => {
                generate::token(self.cluster().await?, account, None, *lifetime).await
            }
        }
    }
}

/// Begins them in their order, and gives their results in that order.
async fn side_by_side<T>(work: Vec<BoxFuture<'_, T>>) -> Vec<T> {
    stream::iter(work).buffered(CONCURRENCY).collect().await
}

/// What has become of a planned change.
enum Sent {
    /// With the server's answer, unless the write was withheld.
    Done(Option<serde_json::Value>),
    /// Someone else has written first.
    Outdated,
}

/// Sends a change once. After a conflict it is the step that decides again, from the object as it is then.
async fn send_as_planned(client: Client<'_>, change: &(dyn Fn() -> Change + Sync)) -> Result<Sent> {
    let is_repeat = AtomicBool::new(false);
    let plan = || {
        let is_outdated = is_repeat.swap(true, Ordering::Relaxed);
        ready(Ok(((!is_outdated).then(change), is_outdated))).boxed()
    };
    let done = client.write(&plan).await?;
    Ok(if done.value { Sent::Outdated } else { Sent::Done(done.stored) })
}
