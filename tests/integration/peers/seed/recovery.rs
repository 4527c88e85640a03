//! A Shoot on AWS whose seed is lost, and returns with the real MCM and without Espalier.

use std::collections::BTreeSet;

use serde_json::json;

use super::{ControlPlane, ONE_AT_A_TIME, OPERATION_DEADLINE, set_up, still_has, store, succeeds};
use crate::support::{
    CORE, Object, Process, Ran, espalier, eventually,
    peers::{
        offline,
        rig::{Garden, PROJECT, Rig, stand_ins},
    },
    within,
};

const NAMESPACE: &str = "shoot--dev--a";

/// The regular snapshots are five minutes apart.
async fn take_a_snapshot(plane: ControlPlane<'_>) {
    let spec = json!({"etcdName": "etcd-main", "config": {"onDemandSnapshot": {"type": "delta"}}});
    let task =
        plane.object("druid.gardener.cloud/v1alpha1", "EtcdOpsTask", "drill").create(json!({"spec": spec})).await;
    task.becomes(json!({"status": {"state": "Succeeded"}})).await;
}

/// Asks an Espalier that is on neither seed, until the old one has been silent for long enough.
async fn recover(rig: &Rig, to: &str) {
    let kubeconfig = rig.garden.admins_kubeconfig();
    let _server = Process::spawn(espalier(["serve", "--listen=127.0.0.1:8080", "--kubeconfig"]).arg(&kubeconfig));
    eventually(async || {
        let mut command = espalier(["recover", "a", "-n", PROJECT, "--to", to, "--server=http://127.0.0.1:8080"]);
        let ran = Ran::of(command.arg("--kubeconfig").arg(&kubeconfig)).await;
        (ran.code == 0).then_some(()).ok_or(ran.stderr)
    })
    .await;
}

async fn scale_up(shoot: &Object) {
    let mut pools = shoot.get().await["spec"]["provider"]["workers"].take();
    pools[0]["minimum"] = 3.into();
    pools[0]["maximum"] = 3.into();
    shoot.patch(json!({"spec": {"provider": {"workers": pools}}})).await;
    succeeds(shoot, "Reconcile").await;
}

/// A new Pod looks for orphans as soon as it leads.
async fn mcm_is_refused_its_lease(plane: ControlPlane<'_>) {
    // No Pod is admitted before its webhooks are back, and the ReplicaSet would then back off for minutes.
    plane.seed.rolls_out("garden", "gardener-resource-manager").await;
    let kubectl = format!("kubectl --namespace={NAMESPACE}");
    plane.seed.run(&format!("{kubectl} delete pod --selector=role=machine-controller-manager")).await.success();
    within(OPERATION_DEADLINE, async || {
        let ran = plane
            .seed
            .run(&format!("{kubectl} logs deployment/machine-controller-manager --all-containers --prefix"))
            .await;
        let refused = ran.stdout.lines().filter(|line| line.contains("permit has ended"));
        let containers: BTreeSet<_> = refused.filter_map(|line| line.split(' ').next()).collect();
        (containers.len() == 2).then_some(()).ok_or(format!("both containers to be refused: {}", ran.stdout))
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_shoot_on_aws_is_recovered_and_its_old_seed_harms_no_instance() {
    let _turn = ONE_AT_A_TIME.lock().await;
    offline::run_as_a_machine(async || {
        let rig = Rig::start(&[1, 1]).await;
        let [old, new] = [0, 1].map(|index| ControlPlane { seed: &rig.seeds[index], namespace: NAMESPACE });
        tokio::join!(set_up(&rig, old.seed), set_up(&rig, new.seed));
        for seed in &rig.seeds {
            stand_ins::extensions(seed.kube.clone());
        }
        rig.garden.offer(&rig.cloud.image().await).await;
        let shoot = rig.garden.shoot("a", old.seed, &Garden::workers()).await;
        let inside = old.enter().await;
        let nodes = stand_ins::nodes(old.seed.kube.clone(), NAMESPACE.into(), inside.clone());
        succeeds(&shoot, "Create").await;
        store(&inside, "saved").await;
        take_a_snapshot(old).await;
        rig.garden.kube.object(CORE, "ShootState", PROJECT, "a").gets("/spec/gardener").await;
        let authority = async |plane: ControlPlane<'_>| plane.object("v1", "Secret", "ca").gets("/data").await;
        let before = (authority(old).await, rig.cloud.networks().await, rig.cloud.instances().await);

        let scale_espalier = async |replicas: u8| {
            let deployment = old.seed.kube.object("apps/v1", "Deployment", "espalier", "espalier");
            deployment.patch(json!({"spec": {"replicas": replicas}})).await;
        };
        scale_espalier(0).await;
        eventually(async || {
            old.seed.kube.list("v1", "Pod", "espalier").await.pop().map_or(Ok(()), |_| Err("no Pod".into()))
        })
        .await;
        nodes.abort();
        old.seed.set_connected(false).await;

        recover(&rig, &new.seed.name).await;
        let inside = new.enter().await;
        stand_ins::nodes(new.seed.kube.clone(), NAMESPACE.into(), inside.clone());
        succeeds(&shoot, "Restore").await;
        still_has(&inside, "saved").await;
        assert!((authority(new).await, rig.cloud.networks().await, rig.cloud.instances().await) == before);

        scale_up(&shoot).await;
        let in_cloud = (rig.cloud.networks().await, rig.cloud.instances().await);
        assert_eq!(in_cloud.1.len(), 3);
        old.seed.set_connected(true).await;
        mcm_is_refused_its_lease(old).await;

        scale_espalier(1).await;
        let namespace = old.seed.kube.object("v1", "Namespace", "", NAMESPACE);
        within(OPERATION_DEADLINE, async || {
            namespace.try_get().await.map_or(Ok(()), |it| Err(format!("the leftovers to go: {it}")))
        })
        .await;
        shoot.event("LeftoversRemoved").await;
        assert_eq!((rig.cloud.networks().await, rig.cloud.instances().await), in_cloud);
        let objects = rig.cloud.objects().await;
        let buckets: BTreeSet<_> = objects.iter().filter_map(|key| key.split('/').next()).collect();
        assert_eq!(buckets.len(), 1, "{objects:?}");
        still_has(&inside, "saved").await;
    })
    .await;
}
