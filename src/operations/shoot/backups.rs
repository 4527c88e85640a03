//! Gives etcd a place for its backups, and carries them and the ShootState to another seed.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::steps::Job;
use crate::{
    error::Result,
    landscape::writer::{Mode, Part},
    operations::backup,
    resources::{
        Key, Object,
        etcd::{EtcdCopyBackupsTask, EtcdOpsTask},
        extensions,
        gardener::{
            TIMESTAMP_ANNOTATION,
            seed::{BackupBucket, BackupEntry},
        },
        json,
        kubernetes::Secret,
    },
    rules::shoot::{
        Halt, Stepped,
        backups::{self, Bucket, SAVED_ANNOTATION, SNAPSHOT_TASK, SOURCE},
        extension,
        flows::Flow,
        wait_for,
    },
};

const COPY_TASK: &str = "copy-backups";
const SOURCE_CREDENTIALS: &str = "source-bucket";

impl Job<'_> {
    fn entry_name(self) -> String {
        backups::entry_name(self.plane.namespace, &self.blueprint.shoot.view)
    }

    fn bucket_name(&self) -> &str {
        &self.blueprint.seed.view.metadata.uid
    }

    /// Where the main etcd is backed up, if the seed has backups.
    pub async fn store(self) -> Result<Option<Value>> {
        if backups::bucket_spec(self.blueprint).is_none() {
            return Ok(None);
        }
        let bucket = self.garden.require(&BackupBucket::KIND, self.bucket_name()).await?;
        Ok(Some(Bucket(&bucket).store(&self.entry_name(), "")))
    }

    /// The garden's entry comes last. That it names this seed's bucket says that a restore's copy is done.
    pub async fn prepare_backups(self) -> Stepped {
        if self.own_bucket().await?.is_none() {
            return Ok(());
        }
        let spec = json!({"seedName": self.blueprint.seed_name(), "bucketName": self.bucket_name()});
        let entry = |live: Value| {
            let is_marked = !json::annotation(&live, SAVED_ANNOTATION).is_empty();
            let unmark =
                if is_marked { json!({"metadata": {"annotations": {SAVED_ANNOTATION: null}}}) } else { json!({}) };
            json::merged(json::merged(live, &unmark), &json!({"spec": spec}))
        };
        Ok(self.garden.ensure(&BackupEntry::KIND, &self.entry_name(), entry).await.map(drop)?)
    }

    /// Returns the garden's bucket once the Shoot has a folder in it. `None` if the seed has no backups.
    async fn own_bucket(self) -> Stepped<Option<Value>> {
        let Some(spec) = backups::bucket_spec(self.blueprint) else { return Ok(None) };
        let in_garden = self.garden.apply(&BackupBucket::KIND, self.bucket_name(), &json!({"spec": spec})).await?;
        let (bucket, is_restoring) = (Bucket(&in_garden), self.blueprint.flow == Flow::Restore);
        let secret = bucket.secret();
        self.copy(&Secret::KIND, &bucket.credentials(), self.plane.within(&secret.namespace), &secret.name).await?;
        let on_seed = self.request(&bucket.request(), false).await?;
        let secret = json::member(&on_seed, "/status/generatedSecretRef").cloned().unwrap_or(json!(secret));
        self.request(
            &bucket.entry_request(&self.entry_name(), &secret, on_seed.pointer("/status/providerStatus")),
            is_restoring,
        )
        .await?;
        Ok(Some(in_garden))
    }

    /// An etcd that started before this would start empty.
    pub async fn copy_backups(self) -> Stepped {
        let entry_name = self.entry_name();
        let entry = self.garden.require(&BackupEntry::KIND, &entry_name).await?;
        let no_backups = || Halt::fault("this Seed has no spec.backup, so etcd's data cannot be restored here".into());
        let (target, source) =
            (self.own_bucket().await?.ok_or_else(no_backups)?, json::text(&entry, "/spec/bucketName"));
        if source == self.bucket_name() {
            return Ok(());
        }
        let source = self.garden.require(&BackupBucket::KIND, source).await?;
        let (source, secret) = (Bucket(&source), json!(Key::new(self.plane.namespace, SOURCE_CREDENTIALS)));
        self.copy(&Secret::KIND, &source.credentials(), self.plane, SOURCE_CREDENTIALS).await?;
        self.request(&source.entry_request(&format!("{SOURCE}{entry_name}"), &secret, None), false).await?;

        let (kind, task) = (EtcdCopyBackupsTask::KIND, backups::copy_task(&entry_name, source, Bucket(&target)));
        let verdict = backups::judge_copy(&self.plane.apply(&kind, COPY_TASK, &task).await?);
        if matches!(verdict, Err(Halt::Fault(_))) {
            self.plane.delete(&kind, COPY_TASK).await?;
        }
        verdict
    }

    pub async fn delete_source_backups(self) -> Stepped {
        self.plane.delete(&EtcdCopyBackupsTask::KIND, COPY_TASK).await?;
        self.remove(&extensions::BackupEntry::KIND, &format!("{SOURCE}{}", self.entry_name())).await?;
        Ok(self.plane.delete(&Secret::KIND, SOURCE_CREDENTIALS).await?)
    }

    pub async fn delete_backups(self) -> Stepped {
        self.delete_source_backups().await?;
        self.remove(&extensions::BackupEntry::KIND, &self.entry_name()).await?;
        Ok(self.garden.delete(&BackupEntry::KIND, &self.entry_name()).await?)
    }

    pub async fn save(self, mode: Mode) -> Stepped {
        Ok(backup::take_for_migration(self.context, &self.blueprint.shoot.view.metadata.key(), mode).await.map(drop)?)
    }

    /// Only this attempt's snapshot counts, since someone may have started the API server after an earlier one.
    pub async fn take_final_snapshot(self) -> Stepped {
        let (kind, stamp) =
            (EtcdOpsTask::KIND, json!({"metadata": {"annotations": {TIMESTAMP_ANNOTATION: Timestamp::now()}}}));
        self.plane.create(&kind, SNAPSHOT_TASK, &json::merged(backups::snapshot_task(), &stamp)).await?;
        let task = self.plane.require(&kind, SNAPSHOT_TASK).await?;
        if extension::requested_at(&task) < Some(self.blueprint.began) {
            self.plane.delete(&kind, SNAPSHOT_TASK).await?;
            return wait_for(Some("an earlier request is being withdrawn"));
        }
        backups::judge_snapshot(&task)
    }

    pub async fn hand_over_backups(self) -> Stepped {
        let mark = json!({"annotations": {SAVED_ANNOTATION: self.blueprint.seed_name()}});
        let patch = json!({"metadata": mark, "spec": {"seedName": self.blueprint.shoot.view.spec.seed_name}});
        let entry = self.garden.require(&BackupEntry::KIND, &self.entry_name()).await?;
        Ok(self.garden.patch(&BackupEntry::KIND, &entry, Part::Main, &patch).await?)
    }

    pub async fn release_backups(self) -> Stepped {
        let (kind, name) = (extensions::BackupEntry::KIND, self.entry_name());
        self.migrate(&kind, &name).await?;
        self.remove(&kind, &name).await
    }
}
