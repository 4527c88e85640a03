//! A highly available Shoot, which is older than its seed's preparation.

use std::{cell::Cell, collections::BTreeSet, time::Instant};

use serde_json::json;

use super::{CONTROLLERS, ControlPlane, ONE_AT_A_TIME, set_up, still_has, store, succeeds};
use crate::support::{
    Kube,
    peers::{offline, rig::Rig},
};

/// Stores one Secret after the other during `work`, and checks that the Shoot has kept them all.
async fn keeps_serving(shoot: &Kube, what: &str, work: impl Future<Output = ()>) {
    let (stored, longest) = (Cell::new(0), Cell::new(std::time::Duration::ZERO));
    let write = async {
        loop {
            let started = Instant::now();
            store(shoot, &format!("{what}-{}", stored.get())).await;
            longest.set(longest.get().max(started.elapsed()));
            stored.set(stored.get() + 1);
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
    };
    tokio::select! { () = write => unreachable!(), () = work => {} }
    println!("{what}: {} writes, of which the slowest has taken {:.1?}", stored.get(), longest.get());
    assert!(stored.get() > 1);
    for index in 0..stored.get() {
        still_has(shoot, &format!("{what}-{index}")).await;
    }
}

async fn runs_on_three_nodes(plane: ControlPlane<'_>) {
    for program in ["etcd-main-", "etcd-events-", "kube-apiserver-"] {
        let mut pods = plane.pods(program).await;
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        let nodes: BTreeSet<_> = pods.iter().map(|pod| pod["spec"]["nodeName"].as_str().unwrap()).collect();
        assert_eq!((pods.len(), nodes.len()), (3, 3), "{program}");
    }
}

/// etcd-druid reaches the sidecar before the control plane's next reconcile too, as a move needs it.
async fn its_etcd_takes_a_snapshot(plane: ControlPlane<'_>) {
    let spec = json!({"etcdName": "etcd-main", "config": {"onDemandSnapshot": {"type": "full"}}});
    let task =
        plane.object("druid.gardener.cloud/v1alpha1", "EtcdOpsTask", "by-hand").create(json!({"spec": spec})).await;
    task.becomes(json!({"status": {"state": "Succeeded"}})).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn it_serves_through_the_preparation_and_the_loss_of_a_member_and_an_api_server() {
    let _turn = ONE_AT_A_TIME.lock().await;
    offline::run_as_a_machine(async || {
        let rig = Rig::start(&[3]).await;
        let seed = &rig.seeds[0];
        set_up(&rig, seed).await;
        rig.garden.offer(&rig.cloud.image().await).await;

        // The seed now looks like one that an operator has equipped by hand.
        rig.install_espalier(seed, &CONTROLLERS[1..]).await;
        seed.run("kubectl label namespace garden espalier.dev/prepared-").await.success();
        let available = json!({"controlPlane": {"highAvailability": {"failureTolerance": {"type": "zone"}}}});
        let shoot = rig.garden.shoot("ha", seed, &available).await;
        succeeds(&shoot, "Create").await;
        let plane = ControlPlane { seed, namespace: "shoot--dev--ha" };
        let inside = plane.enter().await;
        runs_on_three_nodes(plane).await;
        assert_eq!(plane.pods("gardener-resource-manager").await.len(), 0);

        keeps_serving(&inside, "preparation", async {
            rig.install_espalier(seed, &CONTROLLERS).await;
            seed.kube.object("v1", "Namespace", "", "garden").gets("/metadata/labels/espalier.dev~1prepared").await;
            plane.object("networking.k8s.io/v1", "NetworkPolicy", "allow-all-until-reconciled").gets("/spec").await;
            its_etcd_takes_a_snapshot(plane).await;
            shoot.annotate("gardener.cloud/operation", "reconcile").await;
            succeeds(&shoot, "Reconcile").await;
            plane.is_isolated().await;
        })
        .await;
        assert_eq!(plane.pods("gardener-resource-manager").await.len(), 2);

        keeps_serving(&inside, "loss", async {
            let victim = plane.pods("kube-apiserver-").await.remove(0)["metadata"]["name"].take();
            let kill = format!("kubectl --namespace={} delete pod {} --now", plane.namespace, victim.as_str().unwrap());
            let (killed, ()) = tokio::join!(seed.run(&kill), plane.loses_volume_of("etcd-main-1"));
            killed.success();
            seed.rolls_out(plane.namespace, "kube-apiserver").await;
        })
        .await;
        runs_on_three_nodes(plane).await;
        shoot.reports("ControlPlaneHealthy", "True", "ControlPlaneRunning").await;
    })
    .await;
}
