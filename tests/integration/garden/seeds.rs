//! Controllers `seed-lifecycle`, `seed-extensions` and `seed-secrets`.

use serde_json::{Value, json};

use super::{OPERATION, annotated};
use crate::support::{Garden, ago, assert_includes, condition, merged};

const LIFECYCLE: &str = "seed-lifecycle";

fn statuses(list: &Value) -> String {
    let entry = |it: &Value| format!("{}={}", it["type"].as_str().unwrap(), it["status"].as_str().unwrap());
    list.as_array().unwrap().iter().map(entry).collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_silent_gardenlet_makes_its_seed_unknown_and_after_a_grace_period_its_shoots() {
    let garden = Garden::new().await;
    let reported =
        json!({"conditions": [condition("GardenletReady", "True"), condition("SeedSystemComponentsHealthy", "True")]});
    garden.seed.set_status(reported).await;
    let lease = garden.gardenlet_lease(ago(0)).await;
    let new_seed =
        garden.another_seed("-new", json!({"status": {"conditions": [condition("ExtensionsReady", "True")]}})).await;
    let healthy =
        json!({"status": {"conditions": [condition("Own", "True"), condition("APIServerAvailable", "True")]}});
    let shoot = garden.shoot("a", healthy.clone()).await;
    let no_workers = json!({"secretBindingName": null, "provider": {"workers": null}, "networking": {"type": null, "nodes": null, "pods": null}});
    let workerless = garden.shoot("workerless", json!({"spec": no_workers})).await;
    let arriving = garden.shoot("arriving", merged(healthy, &json!({"status": {"seedName": new_seed.name}}))).await;
    let config = json!({"seed": {"syncPeriod": "100ms", "monitorPeriod": "1h"}});
    let server = garden.serve_with(LIFECYCLE, config).await;
    server.has_said(LIFECYCLE, &garden.id, "alive").await;
    server.has_said(LIFECYCLE, &new_seed.name, "no gardenlet").await;

    lease.patch(json!({"spec": {"renewTime": format!("{:.6}", ago(61))}})).await;
    let unknown = garden.seed.reports("GardenletReady", "Unknown", "StatusUnknown").await;
    server.has_said(LIFECYCLE, &garden.id, "grace period").await;
    assert_eq!(
        statuses(&garden.seed.get().await["status"]["conditions"]),
        "GardenletReady=Unknown SeedSystemComponentsHealthy=True"
    );
    assert_eq!(garden.writes_to(&shoot), [""; 0]);

    garden.seed.set_status(json!({"conditions": [merged(unknown, &json!({"lastTransitionTime": ago(5 * 60)}))]})).await;
    server.has_said(LIFECYCLE, &garden.id, "marked as unknown").await;
    let status = shoot.get().await["status"].take();
    assert_eq!(
        statuses(&status["conditions"]),
        "Own=True APIServerAvailable=Unknown ControlPlaneHealthy=Unknown ObservabilityComponentsHealthy=Unknown \
         EveryNodeReady=Unknown SystemComponentsHealthy=Unknown"
    );
    assert_eq!(
        statuses(&status["constraints"]),
        "HibernationPossible=Unknown MaintenancePreconditionsSatisfied=Unknown"
    );
    let conditions = statuses(&workerless.get().await["status"]["conditions"]);
    assert!(conditions.contains("APIServerAvailable=Unknown") && !conditions.contains("EveryNodeReady"));
    assert_eq!([garden.writes_to(&arriving), garden.writes_to(&new_seed)].concat(), [""; 0]);
    assert_eq!(garden.writes_to(&shoot).len(), 1);
}

#[tokio::test]
async fn a_watch_that_lags_is_not_taken_for_a_silent_gardenlet() {
    let garden = Garden::new().await;
    garden.seed.set_status(json!({"conditions": [condition("GardenletReady", "True")]})).await;
    let stall = garden.proxy.stall_watch("gardener-system-seed-lease/leases");
    let lease = garden.gardenlet_lease(ago(2)).await;
    let live_read = garden.proxy.hold(&format!("GET {}", lease.path()));
    let server = garden.serve(LIFECYCLE).await;
    live_read.reached().await;
    lease.patch(json!({"spec": {"renewTime": format!("{:.6}", ago(0))}})).await;
    live_read.lift();
    server.has_said(LIFECYCLE, &garden.id, "lapsed").await;
    stall.reached().await;
    assert_eq!(garden.writes_to(&garden.seed), [""; 0]);
}

#[tokio::test]
async fn an_expired_certificate_has_the_managed_seed_reconciled_once() {
    let garden = Garden::new().await;
    let managed = garden.managed_seed().await;
    let status =
        json!({"conditions": [condition("GardenletReady", "Unknown")], "clientCertificateExpirationTimestamp": ago(1)});
    garden.seed.set_status(status).await;
    let server = garden.serve(LIFECYCLE).await;
    server.has_said(LIFECYCLE, &garden.id, "marked as unknown").await;
    // Gardener's API server takes the annotation away and raises the generation.
    let asked = managed.get().await["metadata"].take();
    assert!(asked["annotations"][OPERATION] == "reconcile" || asked["generation"] == 2, "{asked}");
    drop(server);
    managed.annotate(OPERATION, Value::Null).await;
    garden.serve(LIFECYCLE).await.has_said(LIFECYCLE, &garden.id, "marked as unknown").await;
    assert_eq!(garden.writes_to(&managed).len(), 1);
}

#[tokio::test]
async fn buckets_and_extensions_are_summed_up_beside_the_gardenlets_conditions() {
    let garden = Garden::new().await;
    garden.seed.set_status(json!({"conditions": [condition("GardenletReady", "True")]})).await;
    garden.gardenlet_lease(ago(-60)).await;
    let thresholds =
        json!({"seedBackupBucketsCheck": {"conditionThresholds": [{"type": "BackupBucketsReady", "duration": "1h"}]}});
    let server = garden.serve_with("seed-lifecycle,seed-extensions", thresholds).await;
    server.has_said(LIFECYCLE, &garden.id, "nothing to check").await;
    server.concludes("seed-extensions", &garden.id, "nothing to check").await;

    let bucket = garden.bucket("").await;
    garden.seed.reports("BackupBucketsReady", "True", "BackupBucketsAvailable").await;
    bucket.set_status(json!({"lastError": {"description": "access denied"}})).await;
    let failing = garden.seed.reports("BackupBucketsReady", "Progressing", "BackupBucketsError").await;
    // The grace period ends a moment from now, so that a timer has to notice it.
    let failing = merged(failing, &json!({"lastTransitionTime": ago(60) + jiff::SignedDuration::from_secs(1)}));
    let mut conditions = garden.seed.get().await["status"]["conditions"].take();
    conditions[1] = failing;
    garden.seed.set_status(json!({"conditions": conditions})).await;
    let failed = garden.seed.reports("BackupBucketsReady", "False", "BackupBucketsError").await;
    assert!(failed["message"].as_str().unwrap().contains("access denied"));
    bucket.delete().await;
    garden.seed.reports("BackupBucketsReady", "Unknown", "BackupBucketsGone").await;

    let spec = json!({"seedRef": {"name": garden.id}, "registrationRef": {"name": garden.registration.name}});
    let installation = garden.global("ControllerInstallation", "").create(json!({"spec": spec})).await;
    garden.seed.reports("ExtensionsReady", "False", "NotAllExtensionsInstalled").await;
    let ready = [("Valid", "True"), ("Installed", "True"), ("Healthy", "True"), ("Progressing", "False")];
    installation.set_status(json!({"conditions": ready.map(|(r#type, status)| condition(r#type, status))})).await;
    garden.seed.reports("ExtensionsReady", "True", "AllExtensionsReady").await;
    assert_eq!(garden.seed.get().await["status"]["conditions"][0], condition("GardenletReady", "True"));
}

#[tokio::test]
async fn a_seed_gets_copies_of_the_shared_secrets_and_of_no_others() {
    let garden = Garden::new().await;
    let name = format!("seed-{}", garden.id);
    let copy = |name_of: &str| garden.kube.object("v1", "Secret", &name, name_of);
    let shared = garden.garden_secret("-shared", "shared", annotated("note", "a")).await;
    let private = garden.garden_secret("-private", "ssh-keypair", json!({})).await;
    let squatted = garden.kube.object("v1", "Namespace", "", &format!("{name}-squatted")).create(json!({})).await;
    let victim = garden.another_seed("-squatted", json!({})).await;
    let server = garden.serve("seed-secrets").await;
    copy(&shared.name).becomes(merged(annotated("note", "a"), &json!({"data": {"key": "cHJpdmF0ZQ=="}}))).await;
    let owner = json!({"kind": "Seed", "uid": garden.seed.get().await["metadata"]["uid"], "controller": true});
    let expected = json!({"metadata": {"labels": {"gardener.cloud/role": "seed"}, "ownerReferences": [owner]}});
    assert_includes(&garden.kube.object("v1", "Namespace", "", &name).get().await, &expected);
    victim.event("NamespaceTaken").await;
    assert_eq!(garden.kube.list("v1", "Secret", &squatted.name).await, [Value::Null; 0]);

    let gardenlets_own = copy("own").create(json!({})).await;
    shared.patch(json!({"metadata": {"annotations": null}, "data": {"key": null, "next": "eA=="}})).await;
    let changed = json!({"metadata": {"annotations": null}, "data": {"key": null, "next": "eA=="}});
    copy(&shared.name).becomes(changed.clone()).await;
    copy(&shared.name).delete().await;
    copy(&shared.name).becomes(changed).await;
    shared.delete().await;
    copy(&shared.name).disappears().await;
    assert!(gardenlets_own.try_get().await.is_some() && copy(&private.name).try_get().await.is_none());
    assert!(!server.process.output().contains("cHJpdmF0ZQ"));
}
