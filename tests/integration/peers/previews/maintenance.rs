//! The maintenance preview, beside the versions that the API server then stores.

use http::Method;
use serde_json::{Value, json};

use super::{
    attempt, garden_of_today, install_all, install_random, key,
    samples::{self, Verdict},
};
use crate::support::{Fleet, Garden, MANAGER_LEASE, Object, Protocol, eventually, peers::Manager};

const OPERATION: &str = "gardener.cloud/operation";
const ROTATE_ETCD_KEY: &str = "rotate-etcd-encryption-key";
const CONTROLLER: &str = "shoot-maintenance";

/// A Shoot's versions, in the shape that a preview has them.
fn stored_versions(shoot: &Value) -> Value {
    let pool = |pool: &Value| json!([pool["machine"]["image"]["version"], pool["kubernetes"]["version"]]);
    let pools: Value = shoot["spec"]["provider"]["workers"].as_array().unwrap().iter().map(pool).collect();
    json!([shoot["spec"]["kubernetes"]["version"], pools])
}

fn predicted_versions(preview: &Value) -> Value {
    let pool = |pool: &Value| json!([pool["imageVersion"], pool["kubernetesVersion"]]);
    json!([preview["kubernetesVersion"], preview["workers"].as_array().unwrap().iter().map(pool).collect::<Value>()])
}

fn predicted_verdict(preview: &Value) -> Verdict {
    if preview["failures"].to_string().contains("would be refused") { Verdict::Refused } else { Verdict::Accepted }
}

/// Asks for maintenance, and returns the Shoot once whoever runs has taken the request away.
async fn maintained(shoot: &Object) -> Value {
    shoot.annotate(OPERATION, "maintain").await;
    eventually(async || {
        let stored = shoot.get().await;
        let is_done = stored["metadata"]["annotations"][OPERATION] != "maintain";
        is_done.then_some(stored).ok_or(format!("the maintenance of {}", shoot.name))
    })
    .await
}

/// Espalier does not send an update that it expects to be refused. Gardener's manager does, and reports the refusal.
async fn unconfirmed_refusals(garden: &Garden, refused: &[(&Object, &Value)]) -> Vec<String> {
    let manager = Manager::start(garden.cluster(), &json!({})).await;
    let mut differences = Vec::new();
    for (shoot, preview) in refused {
        let stored = maintained(shoot).await;
        let report = &stored["status"]["lastMaintenance"];
        if !report["failureReason"].to_string().contains("failed to be applied") {
            differences.push(format!("{}: {}, but Gardener: {report}", shoot.name, preview["failures"]));
        }
    }
    manager.stop().await;
    garden.kube.object("coordination.k8s.io/v1", "Lease", "kube-system", MANAGER_LEASE).delete().await;
    differences
}

/// Says so unless the preview asks for the rotation of an old etcd key exactly if the API server takes that request.
async fn misjudged_rotation(garden: &Garden, shoot: &Object, preview: &Value) -> Option<String> {
    let stored = shoot.get().await;
    let period = &stored["spec"]["maintenance"]["autoRotation"]["credentials"]["etcdEncryptionKey"]["rotationPeriod"];
    if !period.as_str().is_some_and(|period| period.starts_with("24h")) {
        return None;
    }
    let request = json!({"metadata": {"annotations": {OPERATION: ROTATE_ETCD_KEY}}});
    let actual = attempt(&garden.kube, Method::PATCH, &format!("{}?dryRun=All", shoot.path()), &request).await;
    let is_predicted = preview["adjustments"].to_string().contains(ROTATE_ETCD_KEY);
    Some(format!("{}: {}, but Gardener: {actual:?}", shoot.name, preview["adjustments"]))
        .filter(|_| is_predicted != actual.is_ok())
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn the_api_server_stores_the_versions_of_the_preview_and_refuses_what_that_says_it_would() {
    let garden = garden_of_today().await;
    let (sample, verdicts) = samples::hand_written(&garden);
    let mut shoots = install_all(&garden, &sample).await;
    shoots.extend(install_random(&garden, |_, shoot| shoot).await);
    let reader = Fleet::serve(&garden, &[]).await;
    let mut previews = Vec::new();
    for shoot in &shoots {
        previews.push(reader.api(Protocol::Grpc).ok("GetMaintenancePreview", key(&garden, shoot)).await);
    }
    let cases = || shoots.iter().zip(&previews);

    let mut differences = Vec::new();
    for ((shoot, preview), verdict) in cases().zip(verdicts) {
        if predicted_verdict(preview) != verdict || (verdict == Verdict::Accepted && preview["changes"] == json!([])) {
            differences.push(format!("{} should be {verdict:?}: {preview}", shoot.name));
        }
        differences.extend(misjudged_rotation(&garden, shoot, preview).await);
    }
    let refused: Vec<_> = cases().filter(|(_, preview)| predicted_verdict(preview) == Verdict::Refused).collect();
    differences.extend(unconfirmed_refusals(&garden, &refused).await);

    let server = garden.serve(CONTROLLER).await;
    for (shoot, preview) in cases() {
        let stored = maintained(shoot).await;
        let (predicted, actual) = (predicted_versions(preview), stored_versions(&stored));
        // A refusal counts even where no version was to change.
        let outcome = eventually(async || {
            let mut summaries = server.reconciles(CONTROLLER, &shoot.name).into_iter();
            summaries.find(|it| !it.contains("not due")).ok_or(format!("a word on {}", shoot.name))
        })
        .await;
        if predicted != actual || !outcome.contains("was maintained") {
            differences.push(format!("{}: {predicted}, but Gardener has {actual}: {outcome}", shoot.name));
        }
    }
    let updated = previews.iter().filter(|preview| preview["changes"] != json!([])).count();
    println!("{} Shoots, {updated} updates, {} refusals", shoots.len(), refused.len());
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(updated >= 30 && refused.len() >= 10, "only {updated} updates and {} refusals", refused.len());
}
