//! Whether a Shoot may be recovered on another seed without its own seed's help, and what that loses.

use std::time::Duration;

use jiff::Timestamp;

use super::{
    backup::{content::Content, readiness::is_overdue},
    fencing::{
        Epoch, Timing,
        marks::{FENCED_ON_ANNOTATION, RECOVERING_ANNOTATION},
    },
    policy::{roughly, time_left},
    shoot::{
        blueprint::uid_of,
        keyring::{Keyring, Lack},
        keys::{CLUSTER_KEYS, PersistentKey},
        live_shoot::LiveShoot,
    },
};
use crate::{
    error::{Error, Refusal, Result},
    resources::{
        full::{
            Time, Typed,
            gardener::{BackupEntry, Shoot},
            status::LastOperation,
        },
        gardener::{OperationState, OperationType, shoot::BUILT_FOR_LABEL},
    },
};

/// How long Gardener itself waits for a heartbeat before it calls a seed's agent gone.
const SILENCE: Duration = Duration::from_secs(40);

/// The backup from which a Shoot would be recovered. It holds private keys, so it has no `Debug`.
pub struct Backup {
    /// The version in history, or `None` for the ShootState.
    pub version: Option<String>,
    pub time: Option<Timestamp>,
    /// Whether it is a ShootState that no restore has turned back. A rotation adds a key to that before it uses it.
    pub is_live: bool,
    pub content: Content,
    pub machines: usize,
}

/// What the garden knows about a Shoot whose seed is said to be lost.
pub struct Situation<'a> {
    pub shoot: &'a LiveShoot,
    pub entry: &'a BackupEntry,
    /// When the seed's Lease was last renewed.
    pub heartbeat: Option<Timestamp>,
    /// Whether the seed's API server has just answered this process.
    pub seed_answers: bool,
    pub backup: &'a Backup,
    /// How often a ShootState is written at least.
    pub backup_period: Duration,
    pub now: Timestamp,
}

/// Refuses a Shoot that no recovery applies to.
pub fn check_shoot(shoot: &LiveShoot) -> Result<()> {
    let view = &shoot.view;
    if !view.status.gardener.is_espalier() || view.status.technical_id.is_empty() {
        return Err(refused(shoot, "Espalier has not built it, so nothing would stop its old control plane"));
    }
    if view.metadata.is_deleting() {
        return Err(Refusal::ShootDeleting.because(format!("Shoot {} is being deleted", view.metadata.key())));
    }
    Ok(())
}

/// The error for a recovery that cannot be, for this `cause`.
pub fn refused(shoot: &LiveShoot, cause: &str) -> Error {
    Refusal::RecoveryImpossible.because(format!("cannot recover Shoot {}: {cause}", shoot.view.metadata.key()))
}

/// Whether a recovery on this seed has been decided, and at most the Shoot's status does not say so yet.
pub fn is_decided(entry: &BackupEntry, target: &str) -> bool {
    entry.annotation(RECOVERING_ANNOTATION).is_some() && entry.spec.seed_name == target
}

impl Situation<'_> {
    fn lost_seed(&self) -> &str {
        &self.shoot.view.status.seed_name
    }

    /// Fails while the seed is alive, and for a backup from which the cluster could not be built.
    pub fn check(&self) -> Result<()> {
        let advice = if is_decided(self.entry, self.lost_seed()) {
            "a recovery on that seed is under way, so wait for it"
        } else {
            "move the Shoot instead, which loses nothing"
        };
        let alive = |sign: &str| {
            Refusal::SeedAlive.because(format!(
                "cannot recover Shoot {}: its seed {} {sign}; {advice}",
                self.shoot.view.metadata.key(),
                self.lost_seed()
            ))
        };
        if self.heartbeat.is_some_and(|renewed| time_left(renewed, SILENCE, self.now).is_some()) {
            return Err(alive(&format!("has renewed its Lease within the last {}", roughly(SILENCE))));
        }
        if self.seed_answers {
            return Err(alive("answers, though controller shoot does not run for it"));
        }
        match self.missing_keys()?.into_iter().find(|(_, lack)| *lack != Lack::Successor) {
            Some((role, _)) => {
                let cause = format!("its backup lacks a key {role} that it needs; restore a version that has it");
                Err(refused(self.shoot, &cause))
            }
            None => Ok(()),
        }
    }

    /// The role of each key that the Shoot's status speaks of, and that the backup does not have.
    fn missing_keys(&self) -> Result<Vec<(&'static str, Lack)>> {
        let uid = uid_of(&self.shoot.view);
        let own = self.backup.content.saved_secrets().filter(|secret| secret.label(BUILT_FOR_LABEL) == uid);
        let keyring = Keyring::new(own.map(|secret| secret.to_secret()).collect::<Result<_>>()?);
        let rotations = &self.shoot.full.status.credentials.rotation;
        let missing = |key: &PersistentKey| Some((key.role, keyring.lack(*key, key.subject.of(rotations))?));
        Ok(CLUSTER_KEYS.iter().filter_map(missing).collect())
    }

    /// What could cost machines or Secrets. Only `force` goes past these.
    pub fn risks(&self) -> Result<Vec<String>> {
        let view = &self.shoot.view;
        let mut risks = Vec::new();
        if self.entry.annotation(FENCED_ON_ANNOTATION) != Some(self.lost_seed()) {
            let seed = self.lost_seed();
            risks.push(format!("its control plane on seed {seed} is not fenced, and destroys machines if it returns"));
        }
        let lost = self.heartbeat.unwrap_or(self.now);
        if self.backup.time.is_none_or(|saved| saved < lost && is_overdue(saved, self.backup_period, lost)) {
            risks.push("its backup was overdue when the seed fell silent, so it may lack machines".into());
        }
        let needs_machines = !view.status.hibernated && view.spec.provider.workers.iter().any(|pool| pool.minimum > 0);
        if needs_machines && self.backup.machines == 0 {
            risks.push("its backup has no machines, so all that run would be destroyed".into());
        }
        if !self.backup.is_live && self.missing_keys()?.iter().any(|(_, lack)| *lack == Lack::Successor) {
            risks.push("its backup is older than a rotation whose new keys may have encrypted Secrets already".into());
        }
        Ok(risks)
    }

    /// What the recovery loses, one sentence for each. `snapshot_period` is how often etcd is backed up.
    pub fn losses(&self, snapshot_period: Duration) -> Vec<String> {
        let silent = self.heartbeat.map_or_else(String::new, |time| format!(" at {time:.0}"));
        let mut losses = vec![format!(
            "Whatever was written to the cluster after etcd's last snapshot. One is due every {}, and the seed fell \
             silent{silent}. The bucket has not been read.",
            roughly(snapshot_period)
        )];
        if !self.shoot.view.is_workerless() {
            let saved = self.backup.time.map_or_else(|| "the backup".to_owned(), |time| format!("{time:.0}"));
            let count = self.backup.machines;
            losses.push(format!("Any machine that was made after {saved}. The {count} in the backup are kept."));
        }
        losses.push("The cluster's Events, which are in no backup.".into());
        losses
    }

    /// How long the new seed waits for the old control plane's permit to end.
    pub fn wait(&self, configured: Timing) -> Duration {
        Timing::noted_on(self.entry).unwrap_or(configured).wait()
    }
}

/// Begins the next epoch. This one write decides the recovery: from then on, the garden confirms the old seed no more.
pub fn decide(entry: &mut BackupEntry, lost_seed: &str, target: &str) {
    Epoch::of(entry).next().note_on(entry);
    entry.set_annotation(RECOVERING_ANNOTATION, lost_seed);
    entry.remove_annotation(FENCED_ON_ANNOTATION);
    target.clone_into(&mut entry.spec.seed_name);
}

/// Says in the Shoot's status what its old seed would have said at the end of a move.
pub fn hand_over(shoot: &mut Shoot, target: &str, now: Timestamp) {
    let status = &mut shoot.status;
    let description = format!("Seed {} is lost, so the Shoot is recovered from its backups.", status.seed_name);
    target.clone_into(&mut status.seed_name);
    status.last_operation = Some(LastOperation {
        r#type: OperationType::Migrate,
        state: OperationState::Succeeded,
        progress: 100,
        description,
        last_update_time: Some(Time(now)),
    });
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Secret;
    use serde_json::{Value, json};

    use super::*;
    use crate::resources::{FromJson, full::Resource, json::merged};

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(1_000_000 + second).unwrap()
    }

    /// Gives the refusal and the risks, after `change` to a situation in which a recovery is safe.
    fn judge(patch: &Value, change: impl FnOnce(&mut Situation<'_>)) -> String {
        let spec = json!({"provider": {"workers": [{"minimum": 1}]}});
        let shoot = json!({"metadata": {"uid": "1"}, "spec": spec, "status": {"seedName": "a"}});
        let shoot = LiveShoot::from_json(
            &Shoot::KIND,
            merged(shoot, &patch["shoot"].as_object().cloned().unwrap_or_default().into()),
        )
        .unwrap();
        let fenced_on = patch["fencedOn"].as_str().unwrap_or("a");
        let entry =
            BackupEntry::decode(json!({"metadata": {"annotations": {FENCED_ON_ANNOTATION: fenced_on}}})).unwrap();
        let mut content = Content::default();
        content.add_secrets(&CLUSTER_KEYS.map(|key| {
            let labels = json!({"name": key.role, BUILT_FOR_LABEL: "1"});
            Secret::decode(json!({"metadata": {"name": key.role, "labels": labels}})).unwrap()
        }));
        let machines = usize::from(patch["machines"] != 0);
        let backup = &Backup { version: None, time: Some(at(0)), is_live: patch["isLive"] != false, content, machines };
        let mut situation = Situation {
            shoot: &shoot,
            entry: &entry,
            heartbeat: Some(at(60)),
            seed_answers: false,
            backup,
            backup_period: Duration::from_mins(1),
            now: at(9000),
        };
        change(&mut situation);
        let refusal = situation.check().err().map(|error| error.to_string());
        refusal.into_iter().chain(situation.risks().unwrap()).collect::<Vec<_>>().join("\n")
    }

    #[test]
    fn a_recovery_needs_a_silent_seed_a_fence_and_a_backup_with_the_keys_in_use() {
        let nothing = json!({});
        assert_eq!(judge(&nothing, |_| {}), "");
        assert!(judge(&nothing, |it| it.now = at(99)).contains("renewed its Lease"));
        assert!(judge(&nothing, |it| it.seed_answers = true).contains("answers"));
        assert!(judge(&nothing, |it| it.heartbeat = Some(at(121))).contains("overdue"));
        let rotation = |phase| {
            let key = json!({"phase": phase, "lastInitiationTime": at(30)});
            json!({"shoot": {"status": {"credentials": {"rotation": {"etcdEncryptionKey": key}}}}})
        };
        for (patch, expected) in [
            (json!({"fencedOn": "b"}), "not fenced"),
            (json!({"machines": 0}), "no machines"),
            (json!({"machines": 0, "shoot": {"status": {"hibernated": true}}}), ""),
            (json!({"shoot": {"metadata": {"uid": "2"}}}), "lacks a key ca "),
            (rotation("Preparing"), ""),
            (merged(rotation("Preparing"), &json!({"isLive": false})), "older than a rotation"),
            (json!({"isLive": false}), ""),
            (rotation("Completed"), "lacks a key kube-apiserver-etcd-encryption-key"),
        ] {
            let said = judge(&patch, |_| {});
            assert!(said.contains(expected) && said.is_empty() == expected.is_empty(), "{patch}: {said}");
        }
    }
}
