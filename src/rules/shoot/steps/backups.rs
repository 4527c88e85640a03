//! Gives etcd a place for its backups, and carries them and the ShootState to another seed.

use k8s_openapi::api::core::v1::Secret;

use super::{credentials::copy_secret, recovery};
use crate::{
    resources::{
        Key, View,
        annotations::TIMESTAMP_ANNOTATION,
        full::{
            Resource, Typed,
            etcd::{
                CopyTaskSpec, DruidCondition, Etcd, EtcdCopyBackupsTask, EtcdOpsTask, OnDemandSnapshot, SnapshotType,
                TaskState, WaitForFinalSnapshot,
            },
            extensions,
            gardener::{BackupBucket, BackupEntry},
        },
        gardener::{ShootState, conditions::Status},
    },
    rules::fencing::marks::FENCED_ON_ANNOTATION,
    rules::manifests::network,
    rules::shoot::{
        backups::{self, SAVED_ANNOTATION, SOURCE, TO_OBJECT_STORES, bucket_name},
        components::ETCD_MAIN,
        extension,
        fault::Fault,
        pass::Pass,
        plan::{Intent, Next, Progress, Task},
    },
};

const COPY_TASK: &str = "copy-backups";
const SOURCE_CREDENTIALS: &str = "source-bucket";

fn source_entry_name(pass: Pass<'_>) -> String {
    format!("{SOURCE}{}", pass.blueprint.backup_entry())
}

/// Gives the Shoot a folder in the Seed's bucket, if there is one.
///
/// The garden's entry comes last. That it names this seed's bucket says that a restore's copy is done.
pub fn prepare(pass: Pass<'_>) -> Progress {
    if own_bucket(pass)?.is_none() {
        return Ok(());
    }
    let claim = |entry: &mut BackupEntry| {
        entry.remove_annotation(SAVED_ANNOTATION);
        entry.spec.seed_name = pass.blueprint.seed_name().into();
        entry.spec.bucket_name = bucket_name(pass.blueprint).into();
    };
    recovery::edit_entry(pass, &claim)
}

/// Gives the garden's bucket once the Shoot has a folder in it, or `None` if the Seed has no backups.
fn own_bucket(pass: Pass<'_>) -> Progress<Option<BackupBucket>> {
    let Some(spec) = backups::bucket_spec(pass.blueprint) else { return Ok(None) };
    let update = |bucket: &mut BackupBucket| {
        // Gardener's API server fills in whichever of the two references is missing.
        let earlier = std::mem::replace(&mut bucket.spec, spec.clone());
        bucket.spec.credentials_ref = spec.credentials_ref.clone().or(earlier.credentials_ref);
        bucket.spec.secret_ref = spec.secret_ref.clone().or(earlier.secret_ref);
        bucket.spec.provider_config = spec.provider_config.clone().or(earlier.provider_config);
    };
    let bucket = pass.garden().create_or_edit(bucket_name(pass.blueprint), Intent::Write, &update)?;
    let copy = backups::credentials_copy(&bucket);
    copy_secret(pass, &backups::credentials(&bucket), pass.seed().within(&copy.namespace), &copy.name)?;
    let status = backups::bucket_request(&bucket).fulfil::<extensions::BackupBucket>(pass)?.status;
    let secret = status.generated_secret_ref.unwrap_or_else(|| copy.into());
    backups::entry_request(&bucket, &pass.blueprint.backup_entry(), secret, status.provider_status)
        .ask_and_wait(pass)?;
    Ok(Some(bucket))
}

/// Copies the old seed's backups into this seed's bucket. An etcd that started before this would start empty.
pub fn copy(pass: Pass<'_>) -> Progress {
    let entry: BackupEntry = pass.garden().require(&pass.blueprint.backup_entry())?;
    let no_backups = || Fault::new("this Seed has no spec.backup, so etcd's data cannot be restored here");
    let target = own_bucket(pass)?.ok_or_else(no_backups)?;
    if entry.spec.bucket_name == target.name() {
        return Ok(());
    }
    let source: BackupBucket = pass.garden().require(&entry.spec.bucket_name)?;
    copy_secret(pass, &backups::credentials(&source), pass.seed(), SOURCE_CREDENTIALS)?;
    let secret = Key::new(&pass.blueprint.namespace, SOURCE_CREDENTIALS).into();
    backups::entry_request(&source, &source_entry_name(pass), secret, None).stateless().ask_and_wait(pass)?;

    let spec = CopyTaskSpec {
        source_store: backups::store(&source, entry.name(), SOURCE),
        target_store: backups::store(&target, entry.name(), ""),
        // A seed that is lost takes none.
        wait_for_final_snapshot: Some(WaitForFinalSnapshot { enabled: pass.blueprint.recovery.is_none() }),
        pod_labels: pass.blueprint.is_seed_prepared.then(|| network::labels(&TO_OBJECT_STORES)),
    };
    let mut task = EtcdCopyBackupsTask { spec, ..EtcdCopyBackupsTask::default() };
    // A task that has failed is replaced by the next attempt, so that this one still has its message to report.
    task.set_annotation(TIMESTAMP_ANNOTATION, &pass.now.to_string());
    if let Some(live) = pass.seed().get::<EtcdCopyBackupsTask>(COPY_TASK)?
        && copy_failure(&live).is_some()
        && is_of_earlier_attempt(pass, &live)
    {
        return withdraw(pass, &live);
    }
    pass.seed().create(&EtcdCopyBackupsTask::KIND, COPY_TASK, Intent::Create, task.to_manifest())?;
    let task: EtcdCopyBackupsTask = pass.seed().require(COPY_TASK)?;
    if let Some(message) = copy_failure(&task) {
        return Err(Fault::new(format!("etcd-druid has not copied the backups: {message}")).into());
    }
    match task.status.as_ref().and_then(|status| status.last_error.as_deref()) {
        _ if holds(&task, DruidCondition::Succeeded).is_some() => Ok(()),
        Some(error) => Err(Fault::new(format!("etcd-druid cannot begin to copy the backups: {error:.500}")).into()),
        None => Err(Next::wait("etcd-druid has not copied them yet")),
    }
}

fn copy_failure(task: &EtcdCopyBackupsTask) -> Option<&str> {
    holds(task, DruidCondition::Failed)
}

/// The message of a condition that is true.
fn holds(task: &EtcdCopyBackupsTask, condition: DruidCondition) -> Option<&str> {
    let condition = condition.find(&task.status.as_ref()?.conditions)?;
    (condition.status == Some(Status::True)).then(|| condition.message.as_deref().unwrap_or_default())
}

fn is_of_earlier_attempt(pass: Pass<'_>, task: &impl Typed) -> bool {
    task.annotation(TIMESTAMP_ANNOTATION).and_then(|time| time.parse().ok()) < Some(pass.blueprint.began)
}

fn withdraw<T: Resource>(pass: Pass<'_>, task: &T) -> Progress {
    pass.seed().delete(&T::KIND, task.name())?;
    Err(Next::wait("an earlier request is being withdrawn"))
}

/// Deletes the old seed's backups after a restore, and what led to them.
pub fn delete_source(pass: Pass<'_>) -> Progress {
    pass.seed().delete(&EtcdCopyBackupsTask::KIND, COPY_TASK)?;
    extension::remove(pass, &extensions::BackupEntry::KIND, &source_entry_name(pass))?;
    pass.seed().delete(&Secret::KIND, SOURCE_CREDENTIALS)
}

/// Deletes all backups of a Shoot's etcd.
pub fn delete(pass: Pass<'_>) -> Progress {
    delete_source(pass)?;
    extension::remove(pass, &extensions::BackupEntry::KIND, &pass.blueprint.backup_entry())?;
    pass.garden().delete(&BackupEntry::KIND, &pass.blueprint.backup_entry())
}

/// Saves the ShootState for a migration, or with [`Intent::TrySaving`] checks that it could be saved.
pub fn save_state(pass: Pass<'_>, intent: Intent) -> Progress {
    let task = Task::SaveState(pass.blueprint.shoot.view.metadata.key());
    pass.garden().delegate(&ShootState::KIND, pass.blueprint.name(), intent, task)
}

/// Has etcd-druid take the last snapshot on this seed.
pub fn take_final_snapshot(pass: Pass<'_>) -> Progress {
    take_snapshot(pass, "final-snapshot", true)
}

/// Has etcd-druid take a full snapshot, if there is a place for one.
pub fn take_snapshot_if_backed_up(pass: Pass<'_>) -> Progress {
    let is_backed_up = pass.seed().require::<Etcd>(ETCD_MAIN)?.spec.backup.store.is_some();
    if is_backed_up { take_snapshot(pass, "rotation-snapshot", false) } else { Ok(()) }
}

/// Only this attempt's snapshot counts, since the API server may have written after an earlier one.
fn take_snapshot(pass: Pass<'_>, name: &str, is_final: bool) -> Progress {
    let mut task = EtcdOpsTask::default();
    task.set_annotation(TIMESTAMP_ANNOTATION, &pass.now.to_string());
    task.spec.etcd_name = ETCD_MAIN.into();
    let snapshot = OnDemandSnapshot { r#type: SnapshotType::Full, is_final, ..OnDemandSnapshot::default() };
    task.spec.config.on_demand_snapshot = Some(snapshot);
    pass.seed().create(&EtcdOpsTask::KIND, name, Intent::Create, task.to_manifest())?;

    let task: EtcdOpsTask = pass.seed().require(name)?;
    if is_of_earlier_attempt(pass, &task) {
        return withdraw(pass, &task);
    }
    let status = task.status.unwrap_or_default();
    match status.state {
        Some(TaskState::Succeeded) => Ok(()),
        Some(TaskState::Failed | TaskState::Rejected) => {
            let cause = status.last_errors.last().map_or("", |error| &error.description);
            Err(Fault::new(format!("etcd-druid has taken no snapshot: {cause}")).into())
        }
        _ => Err(Next::wait("etcd-druid has not taken it yet")),
    }
}

/// Says in the garden that everything is saved, and whose the backups are now.
pub fn hand_over(pass: Pass<'_>) -> Progress {
    let name = pass.blueprint.backup_entry();
    pass.garden().require::<BackupEntry>(&name)?;
    let hand_over = |entry: &mut BackupEntry| {
        entry.set_annotation(SAVED_ANNOTATION, pass.blueprint.seed_name());
        entry.remove_annotation(FENCED_ON_ANNOTATION);
        entry.spec.seed_name.clone_from(&pass.blueprint.spec().seed_name);
    };
    recovery::edit_entry(pass, &hand_over)
}

/// Removes the seed's BackupEntry, and keeps the backups behind it.
pub fn release(pass: Pass<'_>) -> Progress {
    extension::migrate(pass, &extensions::BackupEntry::KIND, &pass.blueprint.backup_entry())?;
    extension::remove(pass, &extensions::BackupEntry::KIND, &pass.blueprint.backup_entry())
}
