//! Patch day in the sandbox, on the demo's Shoots, whose machines are simulated.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_includes, no_process_is_left_in, scratch_dir};

const FAILURE: &str = "espalier.dev/simulate-failure";

fn on_the_bad_image() -> Value {
    json!({"image": "local", "imageVersion": "<1.1.0", "labelSelector": "patch-group=first"})
}

fn states(state: &str, clusters: [&str; 4]) -> Value {
    json!({"state": state, "clusters": clusters.map(|state| json!({"state": state}))})
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_fix_is_rolled_out_past_a_bad_canary_and_a_killed_server() {
    let home = scratch_dir();
    let sandbox = Sandbox::start(home.path(), &[]).await;
    let pools =
        json!(["failing", "healthy", "hibernated", "large"].map(|shoot| json!({"shoot": shoot, "owner": "admin"})));
    assert_includes(&sandbox.api.ok("ListPools", on_the_bad_image()).await, &json!({"pools": pools}));

    let cloud = sandbox.kube.object("v1", "Namespace", "", "shoot--local--healthy");
    cloud.annotate(FAILURE, "the image does not boot").await;
    let order = json!({
        "name": "fix", "labelSelector": "patch-group=first", "image": "local", "imageVersion": "1.1.0", "from": "<1.1.0",
        "waveSizes": [1], "soak": "5s", "ignoreWindows": true,
    });
    let fix = json!({"name": "fix"});
    sandbox
        .api
        .shows("ListShoots", json!({"labelSelector": "patch-group=first", "attention": "ok"}), json!({"totalSize": 3}))
        .await;
    sandbox.api.ok("CreateRollout", order).await;
    let halted = sandbox
        .api
        .shows("GetRollout", fix.clone(), states("Halted", ["Failed", "Waiting", "Waiting", "Skipped"]))
        .await;
    let message = halted["message"].as_str().unwrap();
    assert!(message.contains("garden-local/healthy") && message.contains("the image does not boot"), "{message}");
    assert_eq!(sandbox.api.ok("ListPools", on_the_bad_image()).await["totalSize"], 3);

    cloud.annotate(FAILURE, ()).await;
    sandbox.run("espalier rollout resume fix").await;
    sandbox.api.shows("GetRollout", fix.clone(), json!({"wave": 2})).await;
    sandbox.process.signal("KILL");
    no_process_is_left_in(&sandbox.dir).await;

    let sandbox = Sandbox::start(home.path(), &[]).await;
    sandbox.api.shows("GetRollout", fix, states("Succeeded", ["Succeeded", "Succeeded", "Succeeded", "Skipped"])).await;
    assert_includes(&sandbox.api.ok("ListPools", on_the_bad_image()).await, &json!({"pools": [{"shoot": "failing"}]}));
    let shown =
        sandbox.run(". ~/.espalier/sandbox/env; kubectl get rollouts fix; espalier rollout status fix --wait").await;
    assert!(shown.contains("Succeeded") && shown.contains("3/3"), "{shown}");
    let classes = sandbox.kube.list("machine.sapcloud.io/v1alpha1", "MachineClass", "shoot--local--large").await;
    assert!(classes.iter().all(|class| class.to_string().contains("1.1.0")), "{classes:?}");
}
