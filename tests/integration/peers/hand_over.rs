//! Hands a garden from Gardener's manager to Espalier and back, each time in the midst of work.
//!
//! No gardenlet runs, so the test plays its part.

use http::Method;
use serde_json::{Value, json};

use crate::support::{
    CORE, Fleet, Garden, MANAGER_LEASE, Object, Protocol, Server, eventually, merged, operation, peers::Manager,
};

const GARDENLET_FINALIZER: &str = "gardener";
const HAND_OVER: &str = "espalier.dev/hand-over";
const OPERATION: &str = "gardener.cloud/operation";
const REFERENCE_FINALIZER: &str = "gardener.cloud/reference-protection";
const SHOOT_STATE_FINALIZER: &str = "core.gardener.cloud/shootstate";

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn nothing_hangs_and_no_extension_is_deployed_again() {
    let garden = Garden::new().await;
    let other_seed = two_seeds(&garden).await;
    let manager = Manager::start(garden.cluster(), &json!({})).await;
    let config = manager.config_file();
    let espalier = Fleet::spawn(&garden, &["--controllers", "garden", "--config", config.to_str().unwrap()]).await;
    let lease = garden.kube.object("coordination.k8s.io/v1", "Lease", "kube-system", MANAGER_LEASE);
    let moving = garden.shoot("moving", json!({"spec": {"dns": null}})).await;
    let state = garden.local("ShootState", "moving").create(json!({})).await;
    let in_window = json!({"timeWindow": Garden::window(0), "autoUpdate": {"kubernetesVersion": true}});
    let maintained = garden.shoot("window", json!({"spec": {"maintenance": in_window}})).await;

    // The manager begins.
    manager_maintains(&maintained, "1.27.6").await;
    let first = Deletion::begin(&garden, "first").await;
    begin_move(&garden, &moving, &state, &other_seed).await;
    all_are(&espalier, "CONTROLLER_STATE_REFUSED").await;
    manager.stop().await;
    assert_eq!(garden.proxy.all_writes(), [""; 0]);
    let deployed = installations(&garden).await;
    assert_eq!(deployed.len(), 2);
    // Until Espalier acts, nobody ends a Bastion or takes a new version.
    let bastion = open_bastion(&garden, "window").await;
    release(&garden, "1.27.8").await;
    let due = garden.shoot("due", json!({"spec": {"maintenance": in_window}})).await;

    // Espalier ends what the manager began, and begins the same.
    lease.annotate(HAND_OVER, "garden").await;
    has_version(&due, "1.27.8").await;
    espalier.concludes("shoot-maintenance", "window", "not due").await;
    has_version(&maintained, "1.27.6").await;
    first.end().await;
    end_move(&moving, &state, &other_seed).await;
    let second = Deletion::begin(&garden, "second").await;
    begin_move(&garden, &moving, &state, &garden.seed).await;
    assert_eq!(installations(&garden).await, deployed);
    lease.annotate(HAND_OVER, Value::Null).await;
    all_are(&espalier, "CONTROLLER_STATE_REFUSED").await;
    let writes = garden.proxy.all_writes();
    release(&garden, "1.27.9").await;

    // The manager ends that.
    let _manager = Manager::start(garden.cluster(), &json!({})).await;
    manager_maintains(&maintained, "1.27.9").await;
    second.end().await;
    end_move(&moving, &state, &garden.seed).await;
    // The manager points each installation at its Seed's latest version in every pass, whoever has run before it.
    let but_for_the_seeds_version = |all: Vec<Value>| -> Vec<Value> {
        all.into_iter().map(|it| merged(it, &json!({"spec": {"seedRef": {"resourceVersion": null}}}))).collect()
    };
    assert_eq!(but_for_the_seeds_version(installations(&garden).await), but_for_the_seeds_version(deployed));
    for object in [&moving, &maintained, &due, &state] {
        object.confirm_and_delete().await;
    }
    for object in [&moving, &maintained, &due, &state, &bastion] {
        object.disappears().await;
    }
    assert_eq!(garden.proxy.all_writes(), writes);
}

/// Makes the garden's Seed and a second one fit for a migration, and returns the second.
async fn two_seeds(garden: &Garden) -> Object {
    let credentials =
        json!({"apiVersion": "v1", "kind": "Secret", "namespace": "garden", "name": format!("{}-dns", garden.id)});
    let backup = json!({"spec": {"backup": {"provider": garden.id, "credentialsRef": credentials}}});
    garden.seed.patch(backup.clone()).await;
    let other = garden.another_seed("b", backup).await;
    // Otherwise the installations would rightly follow the Shoots.
    garden.registration.patch(json!({"spec": {"deployment": {"policy": "Always"}}})).await;
    for seed in [&garden.seed, &other] {
        garden.report_as_gardenlet(seed).await;
        garden.global("BackupBucket", &format!("-{}", seed.name)).create(json!({"spec": {
            "seedName": seed.name, "provider": {"type": garden.id, "region": "north"}, "credentialsRef": credentials,
        }})).await;
    }
    other
}

/// What makes a gardenlet deploy each extension again when it changes.
async fn installations(garden: &Garden) -> Vec<Value> {
    let all = garden.kube.list(CORE, "ControllerInstallation", "").await;
    let summary =
        |it: &Value| json!({"uid": it["metadata"]["uid"], "labels": it["metadata"]["labels"], "spec": it["spec"]});
    all.iter().map(summary).collect()
}

async fn all_are(espalier: &Server, state: &str) {
    eventually(async || {
        let list = espalier.api(Protocol::Rest).ok("ListControllers", json!({})).await;
        let other = list["controllers"].as_array().unwrap().iter().find(|it| it["state"] != state);
        other.map_or(Ok(()), |other| Err(format!("{state}, not {other}")))
    })
    .await;
}

async fn has_version(shoot: &Object, version: &str) {
    eventually(async || check_version(&shoot.get().await, version)).await;
}

/// Asks the manager for a maintenance, since it would otherwise pick a random time in the window.
///
/// The manager gives up if another of its controllers writes the Shoot at the same moment. Only then is it asked again.
async fn manager_maintains(shoot: &Object, version: &str) {
    shoot.annotate(OPERATION, "maintain").await;
    eventually(async || {
        let found = shoot.get().await;
        let result = check_version(&found, version);
        let failure = found["status"]["lastMaintenance"]["failureReason"].as_str().unwrap_or_default();
        let is_asked = found["metadata"]["annotations"][OPERATION] == "maintain";
        if result.is_err() && !is_asked && failure.contains("the object has been modified") {
            shoot.annotate(OPERATION, "maintain").await;
        }
        result
    })
    .await;
}

fn check_version(shoot: &Value, version: &str) -> Result<(), String> {
    let (runs, last) = (&shoot["spec"]["kubernetes"]["version"], &shoot["status"]["lastMaintenance"]);
    (runs == version).then_some(()).ok_or(format!("{version} and not {runs}, after the maintenance {last}"))
}

/// Adds a patch version to the CloudProfile, as its only supported one.
async fn release(garden: &Garden, version: &str) {
    let offered = garden.profile.get().await["spec"]["kubernetes"]["versions"].take();
    let earlier =
        offered.as_array().unwrap().iter().map(|it| json!({"version": it["version"], "classification": "deprecated"}));
    let versions: Vec<Value> =
        [json!({"version": version, "classification": "supported"})].into_iter().chain(earlier).collect();
    garden.profile.patch(json!({"spec": {"kubernetes": {"versions": versions}}})).await;
}

async fn open_bastion(garden: &Garden, shoot: &str) -> Object {
    const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g";
    let spec =
        json!({"shootRef": {"name": shoot}, "sshPublicKey": KEY, "ingress": [{"ipBlock": {"cidr": "192.0.2.0/24"}}]});
    garden
        .kube
        .object("operations.gardener.cloud/v1alpha1", "Bastion", &garden.namespace, shoot)
        .create(json!({"spec": spec}))
        .await
}

async fn has_finalizer(object: &Object, finalizer: &str, is_wanted: bool) {
    eventually(async || {
        let finalizers = object.get().await["metadata"]["finalizers"].take();
        let is_there = finalizers.as_array().is_some_and(|all| all.contains(&json!(finalizer)));
        (is_there == is_wanted).then_some(()).ok_or(format!("{finalizer} on {} to be {is_wanted}", object.path()))
    })
    .await;
}

async fn begin_move(garden: &Garden, shoot: &Object, state: &Object, destination: &Object) {
    let binding = json!({"spec": {"seedName": destination.name}});
    garden.kube.request(Method::PATCH, &format!("{}/binding", shoot.path()), &binding).await.unwrap();
    eventually(async || {
        let constraints = shoot.get().await["status"]["constraints"].take();
        let is_set = constraints[0]["type"] == "ReadyForMigration";
        is_set.then_some(()).ok_or(format!("ReadyForMigration among {constraints}"))
    })
    .await;
    shoot.set_status(json!({"lastOperation": operation("Migrate", "Processing")})).await;
    has_finalizer(state, SHOOT_STATE_FINALIZER, true).await;
}

async fn end_move(shoot: &Object, state: &Object, destination: &Object) {
    shoot.set_status(json!({"seedName": destination.name, "lastOperation": operation("Restore", "Processing")})).await;
    shoot.set_status(json!({"lastOperation": operation("Restore", "Succeeded")})).await;
    has_finalizer(state, SHOOT_STATE_FINALIZER, false).await;
    shoot.becomes(json!({"status": {"constraints": null}})).await;
}

/// A Shoot that is being deleted together with all that it uses, while its gardenlet is still at work.
struct Deletion {
    shoot: Object,
    used: Vec<Object>,
}

impl Deletion {
    async fn begin(garden: &Garden, name: &str) -> Self {
        let secret = garden.local("Secret", name).create(json!({})).await;
        let quota = garden.quota(name, None).await;
        let binding = garden.bind(&garden.namespace, name, &[&quota]).await;
        let class = garden.global("ExposureClass", name).create(json!({"handler": "test"})).await;
        let parent = json!({"spec": {"parent": {"kind": "CloudProfile", "name": garden.id}}});
        let profile = garden.local("NamespacedCloudProfile", name).create(parent).await;
        profile.gets("/status/cloudProfileSpec/regions/0").await;
        let spec = json!({
            "secretBindingName": name, "exposureClassName": class.name,
            "cloudProfileName": null, "cloudProfile": {"kind": "NamespacedCloudProfile", "name": name},
            "resources": [{"name": "own", "resourceRef": {"apiVersion": "v1", "kind": "Secret", "name": name}}],
        });
        let shoot = garden.shoot(name, json!({"spec": spec})).await;
        shoot.set_finalizer(GARDENLET_FINALIZER, true).await;
        let used = vec![secret, quota, binding, class, profile];
        for object in &used {
            object.gets("/metadata/finalizers/0").await;
        }
        has_finalizer(&shoot, REFERENCE_FINALIZER, true).await;
        let bastion = open_bastion(garden, name).await;
        shoot.confirm_and_delete().await;
        bastion.disappears().await;
        for object in &used {
            object.delete().await;
            assert!(object.is_deleting().await);
        }
        has_finalizer(&shoot, REFERENCE_FINALIZER, true).await;
        Self { shoot, used }
    }

    async fn end(self) {
        self.shoot.set_status(json!({"lastOperation": operation("Delete", "Succeeded")})).await;
        self.shoot.set_finalizer(GARDENLET_FINALIZER, false).await;
        for object in self.used.iter().chain([&self.shoot]) {
            object.disappears().await;
        }
    }
}
