//! Plays every extension but the Worker's, for the resources that controller `shoot` has made.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::cloud::Cloud;
use crate::{
    error::Result,
    landscape::{Filter, writer::Part},
    operations::objects::Objects,
    resources::{
        Kind, Meta, Object, SIMULATED_FAILURE_ANNOTATION, SIMULATED_LABEL, SIMULATED_STALL_ANNOTATION,
        extensions::{BackupBucket, BackupEntry, Infrastructure, OperatingSystemConfig, Worker, namespaced_kinds},
        gardener::{OPERATION_ANNOTATION, OperationType, TIMESTAMP_ANNOTATION},
        json,
        kubernetes::Secret,
    },
    rules::{
        metadata::MetaPatch,
        operation,
        shoot::{
            backups::SOURCE,
            extension::{self, WAIT_FOR_STATE},
        },
    },
};

pub async fn answer(plane: Objects<'_>) -> Result<()> {
    for kind in namespaced_kinds() {
        if *kind == Worker::KIND {
            continue;
        }
        for object in plane.list(kind, Filter::None).await?.values() {
            if let Some(operation) = requested(object) {
                carry_out(plane, kind, object, operation).await?;
            }
        }
    }
    Ok(())
}

pub async fn answer_for_backups(seed: Objects<'_>, cloud: &Cloud) -> Result<()> {
    for kind in [BackupBucket::KIND, BackupEntry::KIND] {
        for (name, object) in &seed.list(&kind, Filter::None).await? {
            let Some(operation) = requested(object) else { continue };
            if kind == BackupEntry::KIND && operation == OperationType::Delete {
                cloud.delete_backups(json::text(object, "/spec/bucketName"), name.trim_start_matches(SOURCE))?;
            }
            carry_out(seed, &kind, object, operation).await?;
        }
    }
    Ok(())
}

fn requested(object: &Value) -> Option<OperationType> {
    let (meta, request) = (meta(object), json::annotation(object, OPERATION_ANNOTATION));
    let last = serde_json::from_value(object.pointer("/status/lastOperation").cloned().unwrap_or_default()).ok();
    let is_settled = request.is_empty() && json::text(object, "/status/lastOperation/state") == "Succeeded";
    let is_due =
        if meta.is_deleting() { !meta.finalizers.is_empty() } else { !is_settled && request != WAIT_FOR_STATE };
    (is_due && extension::is_ours(object) && !meta.is_annotated_true(SIMULATED_STALL_ANNOTATION))
        .then(|| operation::after(&meta, last))
}

async fn carry_out(plane: Objects<'_>, kind: &Kind, object: &Value, operation: OperationType) -> Result<()> {
    let (finalizer, failure) = (
        format!("extensions.gardener.cloud/{}", kind.name.to_lowercase()),
        json::annotation(object, SIMULATED_FAILURE_ANNOTATION),
    );
    let (now, is_asked) = (json::time(Timestamp::now()), !json::annotation(object, OPERATION_ANNOTATION).is_empty());
    let report = |state: &str, description: &str, rest: Value| {
        let last = json!({"type": format!("{operation:?}"), "state": state, "progress": 100, "description": description, "lastUpdateTime": now});
        json!({"status": json::with(json::with(rest, "lastOperation", last), "observedGeneration", json!(object.pointer("/metadata/generation")))})
    };
    if !failure.is_empty() {
        let (description, code) =
            (format!("Simulated: {failure:.500}"), failure.split(':').next().filter(|it| it.starts_with("ERR_")));
        let is_known = json::time_at(object, "/status/lastError/lastUpdateTime").map(Timestamp::as_second)
            >= extension::requested_at(object).map(Timestamp::as_second);
        let error = json!({"description": description, "codes": code.map(|code| [code]), "lastUpdateTime": now});
        return if is_known {
            Ok(())
        } else {
            plane.patch(kind, object, Part::Status, &report("Error", &description, json!({"lastError": error}))).await
        };
    }
    match operation {
        OperationType::Delete => return release(plane, kind, object, &finalizer).await,
        OperationType::Migrate => release(plane, kind, object, &finalizer).await?,
        _ => mark(plane, kind, object, &finalizer, true).await?,
    }
    let results = json::with(results(plane, kind, object).await?, "lastError", Value::Null);
    plane
        .patch(kind, object, Part::Status, &report("Succeeded", "Simulated: nothing stands behind it.", results))
        .await?;
    // A request that has come since gets an answer of its own.
    let is_same =
        |live: &Value| json::annotation(live, TIMESTAMP_ANNOTATION) == json::annotation(object, TIMESTAMP_ANNOTATION);
    let take = |live: &Value| {
        (is_asked && is_same(live)).then(|| json!({"metadata": {"annotations": {OPERATION_ANNOTATION: null}}}))
    };
    plane.edit(kind, &json::key(object).name, Part::Main, take).await.map(drop)
}

/// What the status of this kind has beyond the operation.
async fn results(plane: Objects<'_>, kind: &Kind, object: &Value) -> Result<Value> {
    let name = json::key(object).name;
    if *kind == Infrastructure::KIND && json::member(object, "/status/state").is_none() {
        // Like a real one, it would be made a second time if its state were lost.
        return Ok(json!({"state": {"simulatedNetwork": format!("{:016x}", fastrand::u64(..))}}));
    }
    if *kind != OperatingSystemConfig::KIND || json::text(object, "/spec/purpose") != "provision" {
        return Ok(json!({}));
    }
    let owner = json!({"apiVersion": kind.api_version, "kind": kind.name, "name": name, "uid": object.pointer("/metadata/uid")});
    let metadata = json!({"labels": {SIMULATED_LABEL: "true"}, "ownerReferences": [owner]});
    let (secret, data) = (format!("osc-result-{name}"), json::secret_data([("cloud_config", "simulated")]));
    plane.apply(&Secret::KIND, &secret, &json!({"metadata": metadata, "data": data})).await?;
    Ok(json!({"cloudConfig": {"secretRef": {"namespace": plane.namespace, "name": secret}}}))
}

/// Keeps the object until [`release`].
pub async fn mark(plane: Objects<'_>, kind: &Kind, object: &Value, finalizer: &str, is_simulated: bool) -> Result<()> {
    let meta = meta(object);
    let patch =
        MetaPatch::of(&meta).add_finalizer(finalizer).label(SIMULATED_LABEL, is_simulated.then_some("true")).build();
    plane.patch(kind, object, Part::Main, &patch.unwrap_or(json!({}))).await
}

pub async fn release(plane: Objects<'_>, kind: &Kind, object: &Value, finalizer: &str) -> Result<()> {
    let patch = MetaPatch::of(&meta(object)).remove_finalizer(finalizer).build();
    plane.patch(kind, object, Part::Main, &patch.unwrap_or(json!({}))).await
}

pub fn meta(object: &Value) -> Meta {
    object.get("metadata").and_then(|it| serde_json::from_value(it.clone()).ok()).unwrap_or_default()
}
