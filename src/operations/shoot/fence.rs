//! Asks whether a control plane is still its Shoot's, and renews its permit or ends it. See [`crate::rules::fencing`].
//!
//! It must work while the garden is down. So it uses none of the garden's caches, and every replica does it.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Namespace};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{addresses, executor::Executor};
use crate::{
    error::{Error, Result},
    landscape::{
        Connection, Handle,
        writer::{Change, Part},
    },
    operations::{
        Context, Outcome,
        events::{self, Event, InvolvedObject, Repetition},
    },
    resources::{
        Key,
        full::{
            AnyObject, Resource, Typed,
            extensions::{AnyExtension, DNSRecord},
            gardener::BackupEntry,
        },
        gardener::{Shoot, shoot::BUILT_FOR_LABEL},
        json::merged,
    },
    rules::{
        fencing::{
            self, Epoch, Timing, Verdict,
            marks::{
                self, CONFIRMED_ANNOTATION, FENCED_ON_ANNOTATION, OWNER_RECORD_ANNOTATION, PERMIT_ANNOTATION,
                RECOVERING_ANNOTATION, SUPERSEDED_ANNOTATION,
            },
            owner_record, policy,
        },
        policy::end_of,
        shoot::{fault::Blocker, leftovers},
    },
};

/// A witness that hangs must not use up the permits of a whole seed.
const WITNESS_DEADLINE: Duration = Duration::from_secs(5);
/// For what is about to happen, such as the creation of a new Shoot's BackupEntry.
const SOON: Duration = Duration::from_secs(1);

/// The fence around the control planes of one seed.
#[derive(Debug)]
pub struct Fence {
    context: Arc<Context>,
    seed_name: String,
    seed: Arc<Connection>,
    /// When the garden has last failed to answer.
    garden_failed: Mutex<Option<Instant>>,
    /// When the admission policy was last seen to be in place.
    policy_checked: Mutex<Option<Instant>>,
}

/// One control plane, and what the garden has just said about it.
struct Hearing {
    namespace: AnyObject,
    shoot: Key,
    /// `None` if the garden has not answered, or has none.
    entry: Option<BackupEntry>,
    asked: Timestamp,
}

impl Fence {
    /// The fence of the seed that is connected as `seed_name`.
    pub fn new(context: &Arc<Context>, seed_name: &str, seed: &Arc<Connection>) -> Self {
        Self {
            context: Arc::clone(context),
            seed_name: seed_name.into(),
            seed: Arc::clone(seed),
            garden_failed: Mutex::default(),
            policy_checked: Mutex::default(),
        }
    }

    /// Checks the control plane in one namespace. A failure is a warning, since a backoff would outlast the permit.
    pub async fn check(&self, key: &Key) -> Result<Outcome> {
        let failed = |error: Error| Outcome::warning("FenceNotChecked", error.to_string()).requeue_after(self.period());
        Ok(Box::pin(self.hear_and_act(&key.name)).await.unwrap_or_else(failed))
    }

    async fn hear_and_act(&self, name: &str) -> Result<Outcome> {
        let namespace = self.namespace(name).get().await?.filter(|namespace| !namespace.is_deleting());
        let Some((shoot, namespace)) = namespace.and_then(|it| Some((marks::shoot(&it)?, it))) else {
            return Ok(Outcome::gone());
        };
        let asked = Timestamp::now();
        let entry = self.ask_garden(&shoot, &namespace).await;
        let own = Epoch::of(&namespace);
        let in_garden = entry.as_ref().map(Epoch::of);
        let has_permit = marks::time(&namespace, PERMIT_ANNOTATION).is_some();
        let in_dns = if in_garden < Some(own) && has_permit { self.ask_dns(&shoot, &namespace).await? } else { None };
        let is_superseded = namespace.annotation(SUPERSEDED_ANNOTATION).is_some();
        let hearing = Hearing { namespace, shoot, entry, asked };
        match if is_superseded { Verdict::Superseded } else { fencing::judge(own, in_garden, in_dns) } {
            Verdict::Superseded => self.retire(&hearing).await,
            _ if !self.context.settings.policy.shoot.fencing => self.lift(&hearing).await,
            Verdict::Confirmed => self.renew(&hearing).await,
            Verdict::Unknown if has_permit => {
                let message = "neither the garden nor the owner record confirms this control plane, so its permit ends";
                Ok(Outcome::warning("PermitNotRenewed", message.into()).requeue_after(self.period() / 4))
            }
            Verdict::Unknown => {
                Ok(Outcome::quiet("it has no BackupEntry yet").requeue_after(self.period().min(SOON * 5)))
            }
        }
    }

    async fn ask_garden(&self, shoot: &Key, namespace: &AnyObject) -> Option<BackupEntry> {
        if self.garden_failed.lock().is_some_and(|failed| failed.elapsed() < self.period() / 4) {
            return None;
        }
        let name = format!("{}--{}", namespace.name(), namespace.label(BUILT_FOR_LABEL)?);
        let entry = self.entry(&Key::new(&shoot.namespace, name));
        let Ok(Ok(entry)) = timeout(WITNESS_DEADLINE, entry.get()).await else {
            *self.garden_failed.lock() = Some(Instant::now());
            return None;
        };
        entry
    }

    /// Leaves out an answer that the control plane may have given itself.
    async fn ask_dns(&self, shoot: &Key, namespace: &AnyObject) -> Result<Option<Epoch>> {
        let answer = self.resolve(namespace).await;
        if answer != Some(Epoch::of(namespace)) {
            return Ok(answer);
        }
        // It is read after the answer, so it shows any write that the answer can have come from.
        let key = owner_record::key(namespace, shoot);
        let client = self.context.client(&self.seed).within(&key.namespace);
        let record: Option<AnyExtension> = client.object_of(&DNSRecord::KIND, &key.name).get().await?;
        let written = record.as_ref().and_then(owner_record::written_at);
        let timing = Timing::noted_on(namespace).unwrap_or(Timing::of(&self.context.settings.policy.shoot));
        Ok(answer.filter(|_| owner_record::may_confirm(written, marks::time(namespace, CONFIRMED_ANNOTATION), timing)))
    }

    async fn resolve(&self, namespace: &AnyObject) -> Option<Epoch> {
        let host = namespace.annotation(OWNER_RECORD_ANNOTATION)?;
        let addresses = match &self.context.settings.simulated_dns {
            Some(folder) => [tokio::fs::read_to_string(folder.join(host)).await.ok()?.parse().ok()?].into(),
            // With the dot, no search domain is tried.
            None => timeout(WITNESS_DEADLINE, addresses::look_up(&format!("{host}."))).await.ok()?.ok()?,
        };
        addresses.into_iter().filter_map(Epoch::from_address).max()
    }

    /// The garden learns how long a permit lasts before any is given, since a recovery goes by that.
    async fn renew(&self, hearing: &Hearing) -> Result<Outcome> {
        let Hearing { namespace, asked, .. } = hearing;
        let own_entry = hearing.entry.as_ref().filter(|entry| entry.spec.seed_name == self.seed_name);
        let configured = Timing::of(&self.context.settings.policy.shoot);
        let timing = match own_entry {
            Some(entry) => self.note_timing(entry, namespace, configured).await.map(|()| configured)?,
            None => Timing::noted_on(namespace).unwrap_or(configured).min(configured),
        };
        let until = timing.permit_until(*asked);
        let is_by_garden = hearing.entry.as_ref().map(Epoch::of) == Some(Epoch::of(namespace));
        let extend = |live: &mut AnyObject| {
            // Another replica may just have done it.
            let is_due = |end| end_of(end, timing.period() / 2) < until;
            if live.metadata.uid == namespace.metadata.uid && marks::time(live, PERMIT_ANNOTATION).is_none_or(is_due) {
                live.set_annotation(PERMIT_ANNOTATION, &format!("{until:.0}"));
                timing.note_on(live);
                if is_by_garden {
                    live.set_annotation(CONFIRMED_ANNOTATION, &format!("{asked:.0}"));
                }
            }
            Ok(())
        };
        self.namespace(namespace.name()).edit(Part::Main, &extend).await?;

        self.install_policy().await?;
        if let Some(entry) = own_entry.filter(|it| it.annotation(FENCED_ON_ANNOTATION) != Some(&self.seed_name)) {
            if !self.is_enforced(namespace.name(), until).await? {
                let message = format!("the seed's API server does not enforce the admission policy {}", policy::NAME);
                return Ok(Outcome::warning("PermitNotEnforced", message).requeue_after(timing.period().min(SOON * 5)));
            }
            self.edit_entry(entry, &|live| live.set_annotation(FENCED_ON_ANNOTATION, &self.seed_name)).await?;
        }
        Ok(Outcome::quiet("the permit is renewed").requeue_after(timing.period()))
    }

    /// A longer time stays noted while a permit that was given for it may last, on this seed or on a lost one.
    async fn note_timing(&self, entry: &BackupEntry, namespace: &AnyObject, timing: Timing) -> Result<()> {
        let may_outlast = entry.annotation(RECOVERING_ANNOTATION).is_some()
            || marks::time(namespace, PERMIT_ANNOTATION) > Some(timing.permit_until(Timestamp::now()));
        match Timing::noted_on(entry) {
            Some(noted) if noted == timing || (noted > timing && may_outlast) => Ok(()),
            _ => self.edit_entry(entry, &|live| timing.note_on(live)).await,
        }
    }

    /// With fencing turned off, the garden must first stop counting on it.
    async fn lift(&self, Hearing { namespace, entry, .. }: &Hearing) -> Result<Outcome> {
        if let Some(entry) = entry.as_ref().filter(|_| namespace.annotation(PERMIT_ANNOTATION).is_some()) {
            self.edit_entry(entry, &|live| live.remove_annotation(FENCED_ON_ANNOTATION)).await?;
            let free = |live: &mut AnyObject| {
                live.remove_annotation(PERMIT_ANNOTATION);
                Ok(())
            };
            self.namespace(namespace.name()).edit(Part::Main, &free).await?;
        }
        Ok(Outcome::quiet("fencing is turned off").requeue_after(self.period()))
    }

    /// Stops a control plane that is superseded. Once the garden can be told, it is reported, and then removed.
    async fn retire(&self, Hearing { namespace, shoot, entry, .. }: &Hearing) -> Result<Outcome> {
        let name = namespace.name();
        let now = Timestamp::now();
        let executor = Executor::for_seed(&self.context, &self.seed);
        let stopped = executor.run(&|observed| leftovers::stop(observed, name, now)).await;
        let Some(entry) = entry.as_ref().filter(|entry| Epoch::of(*entry) > Epoch::of(namespace)) else {
            let message = "a recovery has superseded this control plane; it stays stopped until the garden says so too";
            return unless_blocked(
                stopped,
                Outcome::warning("Superseded", message.into()).requeue_after(self.period()),
            );
        };
        let found = format!("Seed {} still has the control plane from before the recovery.", self.seed_name);
        self.report(shoot, &Event::warning("LeftoversFound", format!("{found} It is stopped, and then removed.")))
            .await?;
        if let Some(reason) = leftovers::reason_to_keep(entry, &self.seed_name) {
            let kept =
                Outcome::warning("Superseded", format!("this control plane is stopped, and stays because {reason}"));
            return unless_blocked(stopped, kept.requeue_after(self.period()));
        }
        let removed = match stopped {
            Ok(()) => executor.run(&|observed| leftovers::remove(observed, name, entry, now)).await,
            blocked => blocked,
        };
        if removed.is_ok() {
            let message = format!("Seed {} has deleted the control plane from before the recovery.", self.seed_name);
            self.report(shoot, &Event::normal("LeftoversRemoved", message)).await?;
        }
        unless_blocked(removed, Outcome::gone())
    }

    async fn report(&self, shoot: &Key, event: &Event) -> Result<()> {
        let landscape = &self.context.landscape;
        let Some(live) = landscape.garden.get::<Shoot>(shoot).await? else { return Ok(()) };
        let object = InvolvedObject::of(&landscape.garden, &live.typed);
        events::record(landscape.write_policy, "shoot", &object, event, Repetition::Ignored).await
    }

    async fn install_policy(&self) -> Result<()> {
        if self.policy_checked.lock().is_some_and(|checked| checked.elapsed() < self.period()) {
            return Ok(());
        }
        for (kind, spec) in policy::objects()? {
            let wanted = json!({"metadata": {"name": policy::NAME}, "spec": spec});
            let plan = async || {
                let live: Option<Value> = self.seed.get_json(&kind, &Key::cluster_scoped(policy::NAME)).await?;
                let after = merged(live.clone().unwrap_or_default(), &wanted);
                Ok((Some(Change::new(kind.clone(), Part::Main, live, after)), ()))
            };
            self.context.client(&self.seed).write(&|| Box::pin(plan())).await?;
        }
        *self.policy_checked.lock() = Some(Instant::now());
        Ok(())
    }

    /// An API server can have the policy and not enforce it, so this tries a write that it must refuse.
    async fn is_enforced(&self, namespace: &str, permit_until: Timestamp) -> Result<bool> {
        let too_late = end_of(permit_until, Duration::from_hours(24));
        match self.seed.try_creating(&Lease::KIND, &policy::probe(namespace, too_late)).await {
            Err(error) if policy::has_refused(&error) => Ok(true),
            Ok(()) | Err(Error::Conflict(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Fails if a recovery has begun since the entry was `heard`.
    async fn edit_entry(&self, heard: &BackupEntry, edit: &(dyn Fn(&mut BackupEntry) + Sync)) -> Result<()> {
        let edit_if_ours = |live: &mut BackupEntry| {
            if (Epoch::of(live), &live.spec.seed_name) != (Epoch::of(heard), &heard.spec.seed_name) {
                return Err(Error::unavailable(format!("BackupEntry {} has just gone to another seed", heard.key())));
            }
            edit(live);
            Ok(())
        };
        self.entry(&heard.key()).edit(Part::Main, &edit_if_ours).await.map(drop)
    }

    fn period(&self) -> Duration {
        Timing::of(&self.context.settings.policy.shoot).period()
    }

    fn namespace(&self, name: &str) -> Handle<'_, AnyObject> {
        self.context.client(&self.seed).unlogged().object_of(&Namespace::KIND, name)
    }

    fn entry(&self, key: &Key) -> Handle<'_, BackupEntry> {
        self.context.client(&self.context.landscape.garden).object_at(key)
    }
}

fn unless_blocked(result: Result<(), Blocker>, outcome: Outcome) -> Result<Outcome> {
    match result {
        Ok(()) => Ok(outcome),
        Err(Blocker::Waiting(cause)) => Ok(Outcome::quiet(cause).requeue_after(SOON)),
        Err(fault) => Err(fault.into()),
    }
}
