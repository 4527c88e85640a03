//! What happens before any garden controller acts.

use serde_json::{Value, json};

use super::held_by;
use crate::support::{Cluster, Fleet, Garden, Protocol, ago, assert_includes, reference_path};

const HAND_OVER: &str = "espalier.dev/hand-over";

#[tokio::test]
async fn an_empty_cluster_is_bootstrapped_once_and_only_by_garden_controllers() {
    let cluster = Cluster::bare().await;
    let fleet = Fleet::on(&cluster).await;
    drop(fleet.serve(&["--controllers", "mcm"]).await);
    drop(fleet.serve(&["--controllers", "garden", "--read-only"]).await);
    assert_eq!(fleet.proxy.all_writes(), [""; 0]);

    for _ in 0..2 {
        let server = fleet.spawn(&["--controllers", "csr,plant"]).await.ready().await;
        let states = json!([{"state": "CONTROLLER_STATE_RUNNING"}, {"state": "CONTROLLER_STATE_UNAVAILABLE"}]);
        server.api(Protocol::Rest).shows("ListControllers", json!({}), json!({"controllers": states})).await;
        assert_eq!(fleet.proxy.all_writes(), ["POST /api/v1/namespaces"]);
    }
}

#[tokio::test]
async fn unusable_garden_secrets_are_named_and_stop_nothing() {
    let garden = Garden::new().await;
    garden.garden_secret("-default", "default-domain", json!({})).await;
    let alerting = garden.garden_secret("-alerting", "alerting", json!({"stringData": {"auth_type": "private"}})).await;
    for suffix in ["-a", "-b"] {
        garden.garden_secret(suffix, "internal-domain", json!({})).await;
    }
    let warnings = ["dns.gardener.cloud/provider", "role internal-domain; keep one", "needs an auth_type"];
    for mode in ["--controllers", "--shadow"] {
        runs_and_warns(&garden, mode, &warnings).await;
    }
    alerting.delete().await;
    for suffix in ["-first", "-second"] {
        garden.garden_secret(suffix, "global-monitoring", json!({})).await;
    }
    runs_and_warns(&garden, "--controllers", &["role global-monitoring; keep one"]).await;
    assert_eq!(garden.proxy.all_writes(), [""; 0]);
}

#[tokio::test]
async fn the_operators_settings_apply_once_its_managers_lease_shows_up() {
    let garden = Garden::new().await;
    let lease = garden.manager_lease("kube-system", ago(60)).await;
    lease.annotate(HAND_OVER, "garden").await;
    garden.report_as_gardenlet(&garden.seed).await;
    let bucket = garden.bucket("").await;
    let server = Fleet::serve(&garden, &["--controllers", "seed-lifecycle"]).await;
    server.process.line_with(&["fixed settings apply"]).await;
    garden.seed.reports("BackupBucketsReady", "True", "BackupBucketsAvailable").await;

    // Without the operator's minute of grace, this would be False at once.
    bucket.set_status(json!({"lastError": {"description": "access denied"}})).await;
    garden.seed.reports("BackupBucketsReady", "Progressing", "BackupBucketsError").await;
}

async fn runs_and_warns(garden: &Garden, mode: &str, warnings: &[&str]) {
    let server = Fleet::serve(garden, &[mode, "csr"]).await;
    for warning in warnings {
        assert!(!server.process.line_with(&["WARN", warning]).await.contains("private"));
    }
    let running = json!({"controllers": [{"state": "CONTROLLER_STATE_RUNNING"}]});
    server.api(Protocol::Rest).shows("ListControllers", json!({}), running).await;
}

#[tokio::test]
async fn a_cache_that_does_not_sync_or_an_old_garden_ends_the_start() {
    let garden = Garden::new().await;
    let faults = [garden.proxy.hold("/shoots?"), garden.proxy.fail("/rolebindings?", 403)];
    let failure = garden.spawn("project", json!({"cacheSyncTimeout": "2s"})).await.process.failure().await;
    let error = failure.lines().find(|line| line.starts_with("error:")).unwrap();
    for part in ["cacheSyncTimeout", "shoots (still loading)", "rolebindings (cannot watch", "own credentials"] {
        assert!(error.contains(part), "{part}: {error}");
    }
    for fault in faults {
        fault.lift();
    }

    let version = garden.kube.request(http::Method::GET, "/version", &Value::Null).await.unwrap();
    garden.proxy.answer("GET /version", 200, &crate::support::merged(version, &json!({"gitVersion": "v1.31.9-gke.1"})));
    assert!(garden.spawn("project", json!({})).await.process.failure().await.contains("it needs 1.32 or later"));
    assert_eq!(garden.proxy.all_writes(), [""; 0]);
}

#[tokio::test]
async fn gardeners_manager_keeps_its_job_until_it_is_handed_over_and_stopped() {
    let garden = Garden::new().await;
    let renewed = |minutes| json!({"spec": {"renewTime": format!("{:.6}", ago(minutes))}});
    // Where the Helm chart and gardener-operator put the Lease.
    let leases = [garden.manager_lease("garden", ago(600)).await, garden.manager_lease("kube-system", ago(0)).await];
    let server = garden.spawn("cloudprofile", json!({})).await.ready().await;
    let api = server.api(Protocol::Grpc);
    let is_refused = async |text: &str| {
        crate::support::eventually(async || {
            let controller = api.ok("ListControllers", json!({})).await["controllers"][0].take();
            let says_so = controller["state"] == "CONTROLLER_STATE_REFUSED"
                && controller["message"].as_str().unwrap().contains(text);
            says_so.then_some(()).ok_or(controller.to_string())
        })
        .await;
        server.process.line_with(&["WARN", text]).await;
    };
    is_refused("annotate Lease garden/").await;
    leases[0].annotate(HAND_OVER, "garden").await;
    is_refused("annotate Lease kube-system/").await;
    leases[1].annotate(HAND_OVER, "garden").await;
    is_refused("still renews Lease kube-system/").await;
    assert_eq!(garden.proxy.all_writes(), [""; 0]);

    leases[1].patch(renewed(11)).await;
    garden.profile.becomes(held_by(&["gardener"])).await;
    server.concludes("cloudprofile", &garden.id, "protected").await;
    leases[0].patch(renewed(0)).await;
    is_refused("still renews Lease garden/").await;
    garden.profile.patch(held_by(&[])).await;
    api.shows("ListControllers", json!({}), json!({"controllers": [{"queueDepth": 0, "activeWorkers": 0}]})).await;
    assert_includes(&garden.profile.get().await, &held_by(&[]));
}

#[tokio::test]
async fn a_configuration_file_in_gardeners_format_is_taken_as_it_is() {
    let controllers = "controllers:\n  unknown: {maxLifetime: 24h}\n  project:\n    concurrentSyncs: 5\n";
    assert_is_taken_as_it_is(&format!("kind: ControllerManagerConfiguration\n{controllers}"), "controllers.unknown")
        .await;
}

/// `ignored_key` is a key of the file that Espalier has no use for.
async fn assert_is_taken_as_it_is(text: &str, ignored_key: &str) {
    let garden = Garden::new().await;
    let file = garden
        .file("gardener.yaml", &text.replace("project:\n    concurrentSyncs: 5", "project:\n    concurrentSyncs: 3"));
    let server = Fleet::spawn(&garden, &["--controllers", "project", "--config", &file]).await.ready().await;
    let running = json!({"controllers": [{"name": "project", "state": "CONTROLLER_STATE_RUNNING", "workers": 3}]});
    server.api(Protocol::Rest).shows("ListControllers", json!({}), running).await;
    server.process.line_with(&["WARN", "ignored", &format!(r#""key":"{ignored_key}""#)]).await;
    assert!(!server.process.output().contains(r#""key":"controllers.project"#));
}

mod reference {
    use super::*;

    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn gardeners_own_configuration_file_is_taken_as_it_is() {
        let example = reference_path("upstream/examples/gardener/20-componentconfig-gardener-controller-manager.yaml");
        let text = std::fs::read_to_string(example.expect("ESPALIER_REFERENCE_DIR is set")).unwrap();
        assert_is_taken_as_it_is(&text, "logLevel").await;
    }
}
