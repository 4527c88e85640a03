//! What a Shoot on a prepared seed has for its nodes, as far as simulated ones show it.

use std::{fs, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{EXTENSIONS, Landscape};
use crate::support::{PROJECT, Ran};

const NAMESPACE: &str = "shoot--local--mine";

fn decoded(encoded: &Value) -> String {
    String::from_utf8(BASE64_STANDARD.decode(encoded.as_str().unwrap()).unwrap()).unwrap()
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn a_machine_that_does_not_join_is_explained_and_ssh_access_comes_and_goes() {
    let landscape = Landscape::checked_every("2s").await;
    let (sandbox, _seed, server) = (&landscape.sandbox, landscape.prepare_seeds().await, landscape.serve());
    let shoot = sandbox.create_shoot("mine", &json!({"spec": {"seedName": "local"}})).await;
    let namespace = sandbox.kube.object("v1", "Namespace", "", NAMESPACE);
    namespace.gets("/metadata/uid").await;
    namespace.annotate("espalier.dev/simulate-stall", "true").await;
    shoot.reports("EveryNodeReady", "Progressing", "NodeNotJoined").await;
    let described = sandbox.run("espalier describe mine -n garden-local").await;
    assert!(described.contains("has not joined: it has asked for no certificate"), "{described}\n{}", server.output());

    namespace.annotate("espalier.dev/simulate-stall", Value::Null).await;
    shoot.ends("Create", "Succeeded").await;
    shoot.reports("EveryNodeReady", "True", "EveryNodeReady").await;
    shoot.reports("SystemComponentsHealthy", "True", "SystemComponentsRunning").await;
    for class in sandbox.kube.list("machine.sapcloud.io/v1alpha1", "MachineClass", NAMESPACE).await {
        let secret = sandbox.kube.object("v1", "Secret", NAMESPACE, class["secretRef"]["name"].as_str().unwrap());
        let user_data = decoded(&secret.get().await["data"]["userData"]);
        assert!(user_data.contains("<<BOOTSTRAP_TOKEN>>") && user_data.len() < 8000, "{user_data}");
    }

    let autoscaler = format!("system:serviceaccount:{NAMESPACE}:cluster-autoscaler");
    sandbox
        .run(&format!(
            ". ~/.espalier/sandbox/env; kubectl auth can-i watch deployments --all-namespaces --as {autoscaler}
        kubectl auth can-i update machinedeployments.machine.sapcloud.io -n {NAMESPACE} --as {autoscaler}"
        ))
        .await;

    let published = sandbox.kube.object("v1", "Secret", PROJECT, "mine.ssh-keypair");
    let pair = published.get().await["data"].take();
    let key = landscape.home.path().join("id_rsa");
    fs::write(&key, decoded(&pair["id_rsa"])).unwrap();
    let modulus = Ran::of(Command::new("openssl").args(["rsa", "-noout", "-modulus", "-in"]).arg(key)).await.success();
    let public = decoded(&pair["id_rsa.pub"]);
    let blob = hex::encode_upper(BASE64_STANDARD.decode(public.strip_prefix("ssh-rsa ").unwrap()).unwrap());
    // The name of the type, the exponent 65537 and the modulus, each after its length.
    assert_eq!(blob, format!("000000077373682D727361000000030100010000020100{}", &modulus.trim()["Modulus=".len()..]));
    let infrastructure = sandbox.kube.object(EXTENSIONS, "Infrastructure", NAMESPACE, "mine");
    assert_eq!(infrastructure.get().await["spec"]["sshPublicKey"], pair["id_rsa.pub"]);

    let inside = sandbox.enter("mine").await;
    let applied = async || -> Vec<(Value, Value)> {
        let nodes = inside.list("v1", "Node", "").await.into_iter().map(|mut node| node["metadata"].take());
        nodes.map(|it| (it["uid"].clone(), it["annotations"]["checksum/cloud-config-data"].clone())).collect()
    };
    let before = applied().await;
    shoot.patch(json!({"spec": {"provider": {"workersSettings": {"sshAccess": {"enabled": false}}}}})).await;
    published.disappears().await;
    shoot.ends("Reconcile", "Succeeded").await;
    let after = applied().await;
    assert!(
        after.len() == 2 && before.iter().zip(&after).all(|(old, new)| old.0 == new.0 && old.1 != new.1),
        "{after:?}"
    );

    // What is lost in the control plane is noticed.
    sandbox
        .kube
        .object("resources.gardener.cloud/v1alpha1", "ManagedResource", NAMESPACE, "shoot-core-coredns")
        .delete()
        .await;
    shoot.reports("SystemComponentsHealthy", "False", "MissingManagedResource").await;
    sandbox.kube.object("apps/v1", "Deployment", NAMESPACE, "gardener-resource-manager").delete().await;
    shoot.reports("ControlPlaneHealthy", "False", "DeploymentMissing").await;
}
