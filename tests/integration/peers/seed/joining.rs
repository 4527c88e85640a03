//! A machine with systemd joins a Shoot on AWS, from the user data that the real MCM has given its instance.

use std::time::Duration;

use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::{ControlPlane, ONE_AT_A_TIME, OPERATION_DEADLINE, set_up, succeeds};
use crate::support::{
    Kube, Object, includes, merged,
    peers::{
        offline,
        rig::{EmulatedMachine, Garden, PROJECT, Rig, WORKLOAD_IMAGE, stand_ins},
    },
    within,
};

const NAMESPACE: &str = "shoot--dev--a";
/// The machine's processor is emulated.
const BOOT_DEADLINE: Duration = Duration::from_mins(18);

/// The rig has no image of the driver of AWS's disks, and a Node would wait for that for ever.
async fn do_without_disks(plane: ControlPlane<'_>, inside: &Kube) {
    let driver = inside.object("apps/v1", "DaemonSet", "kube-system", "csi-driver-node");
    within(OPERATION_DEADLINE, async || driver.try_get().await.ok_or("the driver".into())).await;
    let resource = plane.object("resources.gardener.cloud/v1alpha1", "ManagedResource", "extension-controlplane-shoot");
    resource.annotate("resources.gardener.cloud/ignore", "true").await;
    resource.reports("ResourcesApplied", "True", "ManagedResourceIgnored").await;
    driver.delete().await;
}

async fn boot_the_instance(rig: &Rig, plane: ControlPlane<'_>, inside: &Kube) -> (EmulatedMachine, Object) {
    let machine = within(OPERATION_DEADLINE, async || {
        let machine = plane.seed.kube.list("machine.sapcloud.io/v1alpha1", "Machine", NAMESPACE).await.pop();
        machine.filter(|it| it["metadata"]["labels"]["node"].is_string()).ok_or("a Machine with an instance".into())
    })
    .await;
    let name = machine["metadata"]["labels"]["node"].as_str().unwrap();
    let user_data = rig.cloud.user_data(&rig.cloud.instances().await[0]).await;
    let load_balancer = plane.object("v1", "Service", "kube-apiserver").gets("/spec/clusterIP").await;
    stand_ins::cloud_controller(inside.clone(), machine["spec"]["providerID"].clone(), EmulatedMachine::ADDRESS);
    let booted =
        EmulatedMachine::boot(name, &user_data, "api.a.dev.internal.rig.test", load_balancer.as_str().unwrap());
    (booted.await, inside.object("v1", "Node", "", name))
}

/// Waits for the answer of the Shoot's API server to a GET.
async fn text_at(inside: &Kube, path: &str) -> String {
    within(OPERATION_DEADLINE, async || {
        let answer = inside.client.request_text(http::Request::get(path).body(Vec::new()).unwrap()).await;
        answer.map_err(|error| format!("{path}: {error}"))
    })
    .await
}

/// Waits until a condition is true. A machine this slow can miss a probe, so it need not stay so.
async fn turns_true(shoot: &Object, r#type: &str) -> Value {
    within(OPERATION_DEADLINE, async || {
        let all = shoot.get().await["status"]["conditions"].take();
        let found = all.as_array().unwrap().iter().find(|it| includes(it, &json!({"type": r#type, "status": "True"})));
        found.cloned().ok_or(format!("{type} in {all}"))
    })
    .await
}

/// A Pod finds Service `kubernetes` by its name and reaches it. Its log and the metrics come through the tunnel.
async fn the_cluster_works(inside: &Kube, node: &Object) {
    let script = "until busybox nc -w 9 kubernetes.default.svc.cluster.local 443 -e busybox true; do busybox sleep 1; done; echo reached";
    let container = json!({"name": "a", "image": WORKLOAD_IMAGE, "command": ["busybox", "sh", "-c", script]});
    let pod = inside.object("v1", "Pod", "default", "a");
    let pod = pod.create(json!({"spec": {"containers": [container], "restartPolicy": "Never"}})).await;
    within(OPERATION_DEADLINE, async || {
        let status = pod.get().await["status"].take();
        (status["phase"] == "Succeeded").then_some(()).ok_or(status.to_string())
    })
    .await;
    assert!(text_at(inside, &format!("{}/log", pod.path())).await.ends_with("reached\n"));
    assert!(text_at(inside, &format!("/apis/metrics.k8s.io/v1beta1/nodes/{}", node.name)).await.contains("memory"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn the_real_node_agent_brings_up_a_machine_that_the_real_resource_manager_admits() {
    let _turn = ONE_AT_A_TIME.lock().await;
    offline::run_as_a_machine(async || {
        let rig = Rig::start(&[1]).await;
        let plane = ControlPlane { seed: &rig.seeds[0], namespace: NAMESPACE };
        set_up(&rig, plane.seed).await;
        stand_ins::extensions(plane.seed.kube.clone());
        rig.garden.offer(&rig.cloud.image().await).await;

        let mut spec = merged(Garden::workers(), &json!({"kubernetes": {"kubeProxy": {"mode": "NFTables"}}}));
        let pool = &mut spec["provider"]["workers"][0];
        *pool = merged(pool.take(), &json!({"minimum": 1, "maximum": 1, "sysctls": {"net.core.somaxconn": "777"}}));
        let shoot = rig.garden.shoot("a", plane.seed, &spec).await;
        let inside = plane.enter().await;
        do_without_disks(plane, &inside).await;
        let (machine, node) = boot_the_instance(&rig, plane, &inside).await;
        within(BOOT_DEADLINE, async || {
            let spec = node.try_get().await.ok_or("the Node")?["spec"].take();
            spec["taints"].is_null().then_some(()).ok_or(spec.to_string())
        })
        .await;
        succeeds(&shoot, "Create").await;
        the_cluster_works(&inside, &node).await;
        turns_true(&shoot, "EveryNodeReady").await;
        // The extension's own report of this condition is about the disks' driver.
        for name in ["coredns", "kube-proxy", "konnectivity-agent", "metrics-server", "system"] {
            let resource =
                plane.object("resources.gardener.cloud/v1alpha1", "ManagedResource", &format!("shoot-core-{name}"));
            turns_true(&resource, "ResourcesHealthy").await;
        }

        let key = rig.garden.kube.object("v1", "Secret", PROJECT, "a.ssh-keypair").gets("/data/id_rsa").await;
        let ByteString(key) = serde_json::from_value(key).unwrap();
        assert_eq!(machine.ssh(&key, "sudo cat /proc/sys/net/core/somaxconn").await.success(), "777\n");

        let uid = node.gets("/metadata/uid").await;
        let closed = json!({"workersSettings": {"sshAccess": {"enabled": false}}});
        shoot.patch(json!({"spec": {"kubernetes": {"kubelet": {"maxPods": 77}}, "provider": closed}})).await;
        succeeds(&shoot, "Reconcile").await;
        node.becomes(json!({"metadata": {"uid": uid}, "status": {"capacity": {"pods": "77"}}})).await;
        assert_ne!(machine.ssh(&key, "true").await.code, 0);
    })
    .await;
}
