//! The drill of `docs/guides/backups.md`, on a real control plane.

use serde_json::json;

use crate::support::{PROJECT, Sandbox, assert_includes, scratch_dir};

#[tokio::test]
#[ignore = "takes minutes"]
async fn lost_keys_come_back_from_history_by_the_documented_steps() {
    let home = scratch_dir();
    let sandbox = Sandbox::without_demo(home.path()).await;
    let (shoot, key) = (sandbox.create_shoot("mine", &json!({})).await, json!({"namespace": PROJECT, "name": "mine"}));
    let (inside, data) = (sandbox.enter("mine").await, json!({"data": {"key": "ZW5jcnlwdGVk"}}));
    let secret = inside.object("v1", "Secret", "default", "mine").create(data.clone()).await;
    let latest = json!({"namespace": PROJECT, "name": "mine", "id": "latest"});
    sandbox
        .api
        .shows("VerifyBackup", latest.clone(), json!({"good": true, "authorityCount": 7, "machineCount": 2}))
        .await;

    let section =
        include_str!("../../../docs/guides/backups.md").split("\n## ").find(|it| it.starts_with("Bring back")).unwrap();
    let blocks: Vec<&str> = section.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let run = async |block: &str| sandbox.run(&format!(". ~/.espalier/sandbox/env\n{block}")).await;
    run(blocks[0]).await;
    shoot.event("WouldDropSecrets").await;
    assert_includes(
        &sandbox.api.ok("GetBackupReadiness", key.clone()).await,
        &json!({"freshness": "overdue", "saved": null}),
    );
    let said = run(blocks[1]).await;
    assert!(said.contains("removed secret kube-apiserver-etcd-encryption-key"), "{said}");

    // The same steps must work once the loss has failed the Shoot, which then ignores a request to reconcile.
    let is_well = json!({"freshness": "fresh", "lostKeys": [], "unsavedMachineCount": 0, "restoredId": ""});
    sandbox.api.shows("GetBackupReadiness", key.clone(), is_well.clone()).await;
    shoot.ends("Reconcile", "Succeeded").await;
    run(blocks[0]).await;
    shoot.set_status(json!({"lastOperation": {"state": "Failed"}})).await;
    let said = run(blocks[1]).await;
    assert!(said.contains("retry requested"), "{said}");
    shoot.ends("Reconcile", "Succeeded").await;

    // Processes that start afresh have only what was restored.
    sandbox.run("espalier hibernate mine --wait --timeout 80s\nespalier wake mine --wait --timeout 80s").await;
    assert_includes(&secret.get().await, &data);
    sandbox.api.shows("GetBackupReadiness", key, is_well).await;
}
