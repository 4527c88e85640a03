//! A Shoot on AWS, from its creation to its deletion.

use http::Method;
use serde_json::{Value, json};

use super::{ControlPlane, ONE_AT_A_TIME, OPERATION_DEADLINE, set_up, still_has, store, succeeds};
use crate::support::{
    CORE, Kube, Object, assert_includes,
    peers::{
        offline,
        rig::{Garden, PROJECT, Rig, stand_ins},
    },
    within,
};

const NAMESPACE: &str = "shoot--dev--a";
const EXTENSIONS: &str = "extensions.gardener.cloud/v1alpha1";

/// The extension's webhooks have edited our objects, and its own have reached the seed and the Shoot.
async fn has_the_providers_parts(plane: ControlPlane<'_>, inside: &Kube) {
    let pod = async |name| plane.object("apps/v1", "Deployment", name).gets("/spec/template/spec").await;
    assert!(pod("kube-controller-manager").await.to_string().contains("--cloud-provider=external"));
    assert_eq!(pod("machine-controller-manager").await["containers"].as_array().unwrap().len(), 2);
    assert_eq!(pod("cloud-controller-manager").await["priorityClassName"], "gardener-system-300");
    let class = plane.object("druid.gardener.cloud/v1alpha1", "Etcd", "etcd-main").gets("/spec/storageClass").await;
    assert_eq!(class, "gardener.cloud-fast");
    plane.object("v1", "Secret", "shoot-access-cloud-controller-manager").gets("/data/token").await;
    inside.object("apps/v1", "DaemonSet", "kube-system", "csi-driver-node").gets("/spec").await;

    // The Shoot's API server reaches the webhooks of its resource manager.
    let pod = inside.object("v1", "Pod", "default", "a");
    let pod = pod.create(json!({"spec": {"containers": [{"name": "a", "image": "a"}]}})).await;
    let host = json!([{"name": "KUBERNETES_SERVICE_HOST", "value": "api.a.dev.internal.rig.test"}]);
    assert_eq!(pod.get().await["spec"]["containers"][0]["env"], host);
}

async fn garden_shows_the_backups(rig: &Rig, seed: &str) {
    let done = json!({"lastOperation": {"state": "Succeeded"}});
    let entry = rig.garden.kube.list(CORE, "BackupEntry", PROJECT).await.remove(0);
    let name = |value: &Value| value.as_str().unwrap().to_owned();
    let bucket = rig.garden.kube.object(CORE, "BackupBucket", "", &name(&entry["spec"]["bucketName"]));
    bucket.becomes(json!({"spec": {"seedName": seed}, "status": done})).await;
    let entry = rig.garden.kube.object(CORE, "BackupEntry", PROJECT, &name(&entry["metadata"]["name"]));
    assert_includes(&entry.becomes(json!({"status": {"seedName": seed}})).await["status"], &done);
}

async fn sleeps_and_wakes(rig: &Rig, shoot: &Object, plane: ControlPlane<'_>) {
    shoot.patch(json!({"spec": {"hibernation": {"enabled": true}}})).await;
    succeeds(shoot, "Reconcile").await;
    assert_eq!(rig.cloud.instances().await, [""; 0]);
    within(OPERATION_DEADLINE, async || {
        let names: Vec<_> = plane.pods("").await.into_iter().map(|mut pod| pod["metadata"]["name"].take()).collect();
        names.is_empty().then_some(()).ok_or(format!("the end of {names:?}"))
    })
    .await;
    shoot.patch(json!({"spec": {"hibernation": {"enabled": false}}})).await;
    succeeds(shoot, "Reconcile").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_shoot_on_aws_sleeps_loses_its_volume_moves_and_is_deleted() {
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
        store(&inside, "first").await;
        assert_eq!((rig.cloud.networks().await.len(), rig.cloud.instances().await.len()), (1, 2));
        has_the_providers_parts(old, &inside).await;
        garden_shows_the_backups(&rig, &old.seed.name).await;
        shoot.reports("APIServerAvailable", "True", "HealthzRequestSucceeded").await;
        old.is_isolated().await;
        let infrastructure = old.object(EXTENSIONS, "Infrastructure", "a");
        assert!(old.seed.kube.try_once(&Method::DELETE, &infrastructure.path(), &Value::Null).await.is_err());

        sleeps_and_wakes(&rig, &shoot, old).await;
        still_has(&inside, "first").await;

        // etcd-druid has taken a snapshot before the hibernation.
        old.loses_volume_of("etcd-main-0").await;
        still_has(&inside, "first").await;

        // Only the final snapshot has this one.
        store(&inside, "second").await;
        let in_cloud = (rig.cloud.networks().await, rig.cloud.instances().await);
        let driver = async |shoot: &Kube| {
            shoot.object("apps/v1", "DaemonSet", "kube-system", "csi-driver-node").gets("/metadata/uid").await
        };
        let driver_before = driver(&inside).await;
        let binding = format!("{}/binding", shoot.path());
        rig.garden.kube.request(Method::PATCH, &binding, &json!({"spec": {"seedName": new.seed.name}})).await.unwrap();
        let inside = new.enter().await;
        nodes.abort();
        stand_ins::nodes(new.seed.kube.clone(), NAMESPACE.into(), inside.clone());
        succeeds(&shoot, "Restore").await;
        for name in ["first", "second"] {
            still_has(&inside, name).await;
        }
        assert_eq!((rig.cloud.networks().await, rig.cloud.instances().await), in_cloud);
        assert_eq!(driver(&inside).await, driver_before);
        assert_eq!(old.seed.kube.object("v1", "Namespace", "", NAMESPACE).try_get().await, None);
        garden_shows_the_backups(&rig, &new.seed.name).await;

        shoot.confirm_and_delete().await;
        within(OPERATION_DEADLINE, async || {
            shoot.try_get().await.map_or(Ok(()), |it| Err(it["status"]["lastOperation"].to_string()))
        })
        .await;
        assert_eq!([rig.cloud.instances().await, rig.cloud.networks().await, rig.cloud.objects().await], [[""; 0]; 3]);
    })
    .await;
}
