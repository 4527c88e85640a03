//! Has a Shoot restored on another seed without its own seed's help. All is read and written in the caller's name.
//!
//! The writes come in an order in which each is harmless without the next, and a repeated request finishes the rest.

use std::time::Duration;

use http::HeaderValue;
use jiff::Timestamp;
use tokio::time::timeout;

use super::{
    Context,
    backup::inspect::BackupScope,
    moves::{self, Choice},
    ownership::lease_key,
};
use crate::{
    error::{Error, Result},
    landscape::{
        Client, Connection,
        writer::{Change, Mode, Part, Write},
    },
    resources::{
        Key, View,
        annotations::TIMESTAMP_ANNOTATION,
        full::{self, Resource, gardener::BackupEntry},
        gardener::{SeedLease, Shoot, ShootState},
    },
    rules::{
        backup::{
            content::Content,
            restore::{self, Waivers},
            restore_mark::RestoreMark,
        },
        fencing::{Epoch, Timing},
        recovery::{self, Backup, Situation},
        shoot::{backups::SNAPSHOT_PERIOD, blueprint::entry_name, live_shoot::LiveShoot},
    },
};

/// A seed that does not answer within this counts as silent.
const SEED_PATIENCE: Duration = Duration::from_secs(3);

/// A recovery as a caller asks for it.
pub struct RecoveryRequest {
    /// Empty for the seed that the scheduling rule chooses.
    pub seed: String,
    /// Accepts the risks.
    pub force: bool,
    pub authorization: HeaderValue,
    pub mode: Mode,
}

/// What a recovery has begun, or in a dry run would.
#[derive(Debug)]
pub struct Recovery {
    pub lost_seed: String,
    pub choice: Choice,
    /// The version in history that is used, if there is no ShootState.
    pub version: Option<String>,
    pub losses: Vec<String>,
    /// Those that `force` has accepted.
    pub risks: Vec<String>,
    pub wait: Duration,
    pub writes: Vec<Write>,
    pub generation: i64,
}

/// Checks that the Shoot's seed is lost, and gives the Shoot to another.
pub async fn recover(context: &Context, key: &Key, request: RecoveryRequest) -> Result<Recovery> {
    context.landscape.write_policy.check_allowed(request.mode)?;
    let garden = context.landscape.garden.as_caller(request.authorization.clone());
    let client = context.client(&garden).with_mode(request.mode).within(&key.namespace);
    let shoot: LiveShoot = client.object_of(&Shoot::KIND, &key.name).require().await?;
    recovery::check_shoot(&shoot)?;
    let view = &shoot.view;
    let entry: Option<BackupEntry> = client.object(&entry_name(&view.status.technical_id, view)).get().await?;
    let entry = entry.ok_or_else(|| recovery::refused(&shoot, "it has no BackupEntry, so its etcd has no backups"))?;

    let backup = find_backup(context, &garden, &shoot).await?;
    let lost_seed = view.status.seed_name.clone();
    let lease = garden.get::<SeedLease>(&lease_key(&lost_seed)).await?;
    let situation = Situation {
        shoot: &shoot,
        entry: &entry,
        heartbeat: lease.and_then(|lease| lease.typed.spec.renew_time),
        seed_answers: answers(context, &lost_seed).await,
        backup: &backup,
        backup_period: context.settings.backups.period,
        now: Timestamp::now(),
    };
    // A move that was under way keeps its destination, unless another is named.
    let named = view.seed_names().nth(1).filter(|_| request.seed.is_empty()).unwrap_or(&request.seed);
    let is_decided = named != lost_seed && recovery::is_decided(&entry, named);
    let risks = if is_decided { Vec::new() } else { situation.check().and_then(|()| situation.risks())? };
    if !risks.is_empty() && !request.force {
        return Err(recovery::refused(&shoot, &format!("{}; to accept that, use force", risks.join(", and "))));
    }
    let choice = moves::choose(context, view, named).await?.map_err(|cause| recovery::refused(&shoot, &cause))?;

    let mut writes = Vec::from_iter(put_back(client, &shoot, &backup).await?);
    let bound = moves::bind(context, client, view, &choice.seed).await?;
    writes.extend(bound.write);
    if !is_decided {
        writes.extend(decide(client, &entry, &lost_seed, &choice.seed).await?);
    }
    writes.extend(hand_over(context, client, view, &choice.seed).await?);
    Ok(Recovery {
        losses: situation.losses(SNAPSHOT_PERIOD),
        wait: situation.wait(Timing::of(&context.settings.policy.shoot)),
        version: backup.version.clone(),
        generation: bound.generation,
        lost_seed,
        choice,
        risks,
        writes,
    })
}

async fn answers(context: &Context, seed: &str) -> bool {
    let Ok(seed) = context.landscape.seed(seed) else { return false };
    matches!(timeout(SEED_PATIENCE, seed.version()).await, Ok(Ok(_)))
}

/// The ShootState, or without one the latest version in history.
async fn find_backup(context: &Context, garden: &Connection, shoot: &LiveShoot) -> Result<Backup> {
    let key = shoot.view.metadata.key();
    let (version, time, is_live, saved) = if let Some(state) = garden.get::<ShootState>(&key).await? {
        let metadata = &state.typed.metadata;
        let restored = RestoreMark::on(metadata).filter(|mark| !mark.equals_seed);
        let is_live = restored.is_none();
        let time = restored.map_or_else(|| metadata.annotated_time(TIMESTAMP_ANNOTATION), |mark| mark.version_time());
        (None, time, is_live, Content::saved_in(&state.json)?)
    } else {
        let scope = BackupScope { key, uid: String::new(), may_see_earlier: false };
        let missing = |error: Error| recovery::refused(shoot, &format!("it has no ShootState, and {error}"));
        let found = scope.find_version(context, "latest").await.map_err(missing)?;
        if let Some(stored) = &found.stored {
            let metadata = &shoot.view.metadata;
            restore::check_provenance(&found.id, &stored.owner, stored.signature, metadata, Waivers::default())?;
        }
        (Some(found.id), found.time, false, found.content)
    };
    let machines = saved.machines(context.settings.limits.machine_state_bytes.get())?.machine_count();
    Ok(Backup { version, time, is_live, content: saved, machines })
}

/// Makes a version from history the ShootState, which is where the new seed looks.
async fn put_back(client: Client<'_>, shoot: &LiveShoot, backup: &Backup) -> Result<Option<Write>> {
    let Some(id) = backup.version.clone() else { return Ok(None) };
    let mark = RestoreMark { id, time: Timestamp::now(), equals_seed: false };
    let state = mark.put_on(backup.content.to_shoot_state(&shoot.view.metadata, None, mark.time));
    let plan = async || {
        let is_missing = client.cluster().get::<ShootState>(&shoot.view.metadata.key()).await?.is_none();
        Ok((is_missing.then(|| Change::new(ShootState::KIND, Part::Main, None, state.clone())), ()))
    };
    Ok(client.write(&|| Box::pin(plan())).await?.write)
}

async fn decide(client: Client<'_>, judged: &BackupEntry, lost_seed: &str, target: &str) -> Result<Option<Write>> {
    let begin = |live: &mut BackupEntry| {
        if Epoch::of(live) != Epoch::of(judged) {
            return Err(Error::unavailable("someone else has just begun a recovery of this Shoot; look at it again"));
        }
        recovery::decide(live, lost_seed, target);
        Ok(())
    };
    let name = judged.metadata.name.as_deref().unwrap_or_default();
    let written = client.object(name).edit(Part::Main, &begin).await?;
    written.object.ok_or_else(|| Error::not_found(format!("{} {name} is gone", BackupEntry::KIND.name)))?;
    Ok(written.write)
}

async fn hand_over(context: &Context, client: Client<'_>, judged: &Shoot, target: &str) -> Result<Option<Write>> {
    let plan = async || {
        let live = client.object::<full::gardener::Shoot>(&judged.metadata.name).with_json().require().await?;
        let is_due = live.typed.status.seed_name == judged.status.seed_name;
        let mut edited = live.typed.clone();
        recovery::hand_over(&mut edited, target, Timestamp::now());
        Ok((is_due.then(|| Change::edit(&live, Part::Status, &edited)), ()))
    };
    let done = client.write(&|| Box::pin(plan())).await?;
    context.landscape.garden.cache::<Shoot>().catch_up(done.resource_version()).await;
    Ok(done.write)
}
