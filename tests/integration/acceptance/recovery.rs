//! Drills in which a Shoot's seed is lost, the Shoot is recovered, and the seed returns.

use std::collections::BTreeSet;

use serde_json::json;

use crate::support::{
    CORE, PROJECT, Sandbox, assert_includes,
    drill::{Drill, NAMESPACE},
    eventually, follow, merged, no_process_is_left_in, scratch_dir,
};

/// Adds a machine, which the old seed's MCM would take for an orphan. Gives all that then exist.
async fn scale_up(drill: &Drill<'_>) -> BTreeSet<String> {
    let before = drill.machines();
    let mut pools = drill.shoot.get().await["spec"]["provider"]["workers"].take();
    pools[0]["minimum"] = (before.len() + 1).into();
    pools[0]["maximum"] = (before.len() + 1).into();
    drill.shoot.patch(json!({"spec": {"provider": {"workers": pools}}})).await;
    let generation = drill.shoot.get().await["metadata"]["generation"].take();
    let done = json!({"observedGeneration": generation, "lastOperation": {"state": "Succeeded"}});
    drill.shoot.becomes(json!({"status": done})).await;
    let after = drill.machines();
    assert!(after.is_superset(&before) && after.len() == before.len() + 1, "{before:?} {after:?}");
    after
}

async fn leftovers_are_removed(drill: &Drill<'_>) {
    for reason in ["LeftoversFound", "LeftoversRemoved"] {
        drill.shoot.event(reason).await;
    }
    drill.sandbox.seed("local-2").await.object("v1", "Namespace", "", NAMESPACE).disappears().await;
    no_process_is_left_in(&drill.sandbox.dir.join("shoots/local-2")).await;
    assert_eq!(drill.snapshots().len(), 1, "the old seed's bucket keeps no snapshot");
    let records = std::fs::read_dir(drill.sandbox.dir.join("cloud/dns")).unwrap();
    assert!(records.count() >= 2, "the DNS records are the new seed's");
}

async fn recover(drill: &Drill<'_>) {
    drill.can_be_recovered().await;
    drill.sandbox.run("espalier recover mine --wait --timeout 160s").await;
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_shoot_survives_a_seed_that_is_killed_and_returns() {
    let home = scratch_dir();
    let sandbox = Sandbox::without_demo(home.path()).await;
    let drill = Drill::prepare(&sandbox).await;
    let machines = drill.machines();

    let (until_it_returns, rest) = include_str!("../../../docs/guides/recover.md").split_once("## 3.").unwrap();
    follow(&sandbox, until_it_returns).await;
    no_process_is_left_in(&sandbox.dir.join("shoots/local-2")).await;
    assert_includes(&drill.secret("saved").get().await, &json!({"data": {"key": "dmFsdWU="}}));
    assert_eq!(drill.machines(), machines);

    let machines = scale_up(&drill).await;
    follow(&sandbox, rest).await;
    leftovers_are_removed(&drill).await;
    assert_eq!(drill.machines(), machines);
    scale_up(&drill).await;
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_seed_that_is_cut_off_serves_its_shoot_until_dns_says_that_it_is_recovered() {
    let home = scratch_dir();
    let sandbox = Sandbox::without_demo(home.path()).await;
    let drill = Drill::prepare(&sandbox).await;
    let machines = drill.machines();
    let namespace = sandbox.seed("local-2").await.object("v1", "Namespace", "", NAMESPACE);

    drill.outage("cut-off").await;
    drill.can_be_recovered().await;
    // Two permits have passed without the garden.
    let permit = namespace.get().await["metadata"]["annotations"]["espalier.dev/permit-until"].take();
    assert!(permit.as_str().unwrap().parse::<jiff::Timestamp>().unwrap() > jiff::Timestamp::now(), "{permit}");
    drill.secret("late").create(json!({})).await;

    recover(&drill).await;
    no_process_is_left_in(&sandbox.dir.join("shoots/local-2")).await;
    for name in ["saved", "late"] {
        drill.secret(name).get().await;
    }
    assert_eq!(drill.machines(), machines);

    let machines = scale_up(&drill).await;
    drill.outage(()).await;
    leftovers_are_removed(&drill).await;
    assert_eq!(drill.machines(), machines);
}

/// Nothing stops this MCM but the seed's own API server. The keys and the machines come from history.
#[tokio::test]
#[ignore = "takes minutes"]
async fn a_seed_that_runs_without_espalier_harms_no_machine() {
    let home = scratch_dir();
    let sandbox = Sandbox::without_demo(home.path()).await;
    let drill = Drill::prepare(&sandbox).await;
    let machines = drill.machines();
    eventually(async || {
        let latest = sandbox.api.shows("GetBackup", merged(Drill::key(), &json!({"id": "latest"})), json!({})).await;
        (latest["machines"].as_array().unwrap().len() == machines.len()).then_some(()).ok_or(latest.to_string())
    })
    .await;

    drill.outage("unattended").await;
    drill.can_be_recovered().await;
    let state = sandbox.kube.object(CORE, "ShootState", PROJECT, "mine");
    state.patch(json!({"metadata": {"finalizers": null}})).await;
    state.delete().await;
    state.disappears().await;
    recover(&drill).await;
    // The old API server still has the port.
    sandbox.enter("mine").await.object("v1", "Secret", "default", "saved").get().await;
    assert_eq!(drill.machines(), machines);
    let machines = scale_up(&drill).await;

    // A Machine that is deleted there would take its VM along, if that MCM acted.
    let old = sandbox.seed("local-2").await;
    let name = old.list("machine.sapcloud.io/v1alpha1", "Machine", NAMESPACE).await[0]["metadata"]["name"].take();
    old.object("machine.sapcloud.io/v1alpha1", "Machine", NAMESPACE, name.as_str().unwrap()).delete().await;
    let lease = old.object("coordination.k8s.io/v1", "Lease", NAMESPACE, "machine-controller-manager");
    let renewal = json!({"spec": {"renewTime": format!("{:.6}", jiff::Timestamp::now())}});
    assert_eq!(lease.try_patch(&renewal).await, Err(403));

    drill.outage(()).await;
    leftovers_are_removed(&drill).await;
    assert_eq!(drill.machines(), machines);
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_shoot_that_sleeps_is_recovered_asleep_and_wakes_with_its_data() {
    let home = scratch_dir();
    let sandbox = Sandbox::without_demo(home.path()).await;
    let drill = Drill::prepare(&sandbox).await;
    sandbox.run("espalier hibernate mine --wait").await;
    sandbox.api.shows("GetBackupReadiness", Drill::key(), json!({"freshness": "fresh"})).await;

    drill.outage("down").await;
    recover(&drill).await;
    assert_eq!(drill.shoot.get().await["status"]["hibernated"], true);
    no_process_is_left_in(&sandbox.dir.join("shoots/local")).await;
    assert_eq!(drill.machines(), BTreeSet::new());

    sandbox.run("espalier wake mine --wait").await;
    drill.secret("saved").get().await;
}
