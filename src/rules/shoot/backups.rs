//! Where a Shoot's etcd is backed up, and how those backups follow it to another seed.

use serde_json::{Value, json};

use super::{
    Halt, Stepped,
    blueprint::{Blueprint, uid_of},
    components::ETCD_MAIN,
    extension::Request,
    wait_for,
};
use crate::resources::{
    Key, Object, extensions,
    gardener::{GARDEN_NAMESPACE, Shoot},
    json,
};

/// Starts the names of what leads to the old seed's backups during a restore.
pub const SOURCE: &str = "source-";
/// The entry's extension writes the bucket's credentials into this Secret of the control plane.
pub const STORE_SECRET: &str = "etcd-backup";
pub const SNAPSHOT_TASK: &str = "final-snapshot";
/// On the garden's BackupEntry, once a migration has saved everything: the seed that it leaves.
pub const SAVED_ANNOTATION: &str = "espalier.dev/saved-from";

/// It is the folder in the bucket too.
pub fn entry_name(namespace: &str, shoot: &Shoot) -> String {
    format!("{namespace}--{}", uid_of(shoot))
}

/// The `spec` of the Seed's BackupBucket, which is named after its UID. `None` if it has no backups.
pub fn bucket_spec(blueprint: &Blueprint) -> Option<Value> {
    let backup = json::member(&blueprint.seed.json, "/spec/backup")?;
    let region = json::member(backup, "/region").or(blueprint.seed.json.pointer("/spec/provider/region"));
    Some(json::without_nulls(json!({
        "seedName": blueprint.seed_name(), "provider": {"type": backup.get("provider"), "region": region},
        "providerConfig": backup.get("providerConfig"),
        "credentialsRef": backup.get("credentialsRef"), "secretRef": backup.get("secretRef"),
    })))
}

/// A BackupBucket of the garden.
#[derive(Clone, Copy, Debug)]
pub struct Bucket<'a>(pub &'a Value);

impl<'a> Bucket<'a> {
    pub fn name(self) -> &'a str {
        json::text(self.0, "/metadata/name")
    }

    /// The Secret in the garden.
    pub fn credentials(self) -> Key {
        let reference = json::member(self.0, "/spec/credentialsRef").or(self.0.pointer("/spec/secretRef"));
        let text = |pointer| json::text(reference.unwrap_or(&Value::Null), pointer);
        Key::new(text("/namespace"), text("/name"))
    }

    /// Its copy on the seed.
    pub fn secret(self) -> Key {
        Key::new(GARDEN_NAMESPACE, format!("bucket-{}", self.name()))
    }

    fn spec(self, secret: &Value) -> Value {
        let member = |pointer| self.0.pointer(pointer);
        json!({
            "type": member("/spec/provider/type"), "region": member("/spec/provider/region"),
            "providerConfig": member("/spec/providerConfig"), "secretRef": secret,
        })
    }

    pub fn request(self) -> Request {
        Request::new(extensions::BackupBucket::KIND, self.name(), self.spec(&json!(self.secret()))).costly_if(true)
    }

    pub fn entry_request(self, name: &str, secret: &Value, provider_status: Option<&Value>) -> Request {
        let own = json!({"bucketName": self.name(), "backupBucketProviderStatus": provider_status});
        Request::new(extensions::BackupEntry::KIND, name, json::merged(self.spec(secret), &own))
    }

    /// As etcd-druid names a place. `prefix` is [`SOURCE`] or empty.
    pub fn store(self, entry: &str, prefix: &str) -> Value {
        json!({
            "provider": self.0.pointer("/spec/provider/type"), "container": self.name(),
            "prefix": format!("{entry}/{ETCD_MAIN}"), "secretRef": {"name": format!("{prefix}{STORE_SECRET}")},
        })
    }
}

/// Takes the main Etcd and the BackupBucket on the old seed.
pub fn check_movable(etcd: &Value, bucket: &Value) -> Stepped {
    let obstacle = if json::member(etcd, "/spec/backup/store").is_none() {
        "its etcd has no backups yet, so its data could not be moved; reconcile it on the old seed first"
    } else if json::member(bucket, "/status/generatedSecretRef").is_some() {
        "its backups need credentials that the bucket's extension has made, and only the old seed has those"
    } else {
        return Ok(());
    };
    Err(Halt::fault(obstacle.into()))
}

pub fn snapshot_task() -> Value {
    json!({"spec": {"etcdName": ETCD_MAIN, "config": {"onDemandSnapshot": {"type": "full", "isFinal": true}}}})
}

/// A fault means that the task has ended without a snapshot.
pub fn judge_snapshot(task: &Value) -> Stepped {
    match json::text(task, "/status/state") {
        "Succeeded" => Ok(()),
        "Failed" | "Rejected" => Err(Halt::fault(format!(
            "etcd-druid has taken no snapshot: {}",
            json::text(json::items(task, "/status/lastErrors").last().unwrap_or(&Value::Null), "/description")
        ))),
        _ => wait_for(Some("etcd-druid has not taken it yet")),
    }
}

pub fn copy_task(entry: &str, from: Bucket<'_>, to: Bucket<'_>) -> Value {
    let stores = json!({"sourceStore": from.store(entry, SOURCE), "targetStore": to.store(entry, "")});
    json!({"spec": json::with(stores, "waitForFinalSnapshot", json!({"enabled": true}))})
}

/// A fault means that the task has ended without a copy.
pub fn judge_copy(task: &Value) -> Stepped {
    let holds = |r#type| Some(json::condition(task, r#type)).filter(|it| json::text(it, "/status") == "True");
    if let Some(failure) = holds("Failed") {
        return Err(Halt::fault(format!("etcd-druid has not copied the backups: {}", json::text(failure, "/message"))));
    }
    wait_for(holds("Succeeded").is_none().then_some("etcd-druid has not copied them yet"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backups_move_only_if_the_new_seed_can_read_them() {
        let (stored, generated) =
            (json!({"spec": {"backup": {"store": {}}}}), json!({"status": {"generatedSecretRef": {}}}));
        assert_eq!(check_movable(&stored, &json!({})), Ok(()));
        assert!(check_movable(&Value::Null, &json!({})).is_err() && check_movable(&stored, &generated).is_err());
    }
}
