//! The image vector, and deploying and destroying MCM.

use serde_json::{Value, json};
use tonic::Code;

use crate::support::{Fleet, Object, PROTOCOLS, Protocol, assert_includes, fleet::TestShoot, merged};

const NAME: &str = "machine-controller-manager";
const COMPONENT: &str = "espalier.dev/component";
const RECORD: &str = "espalier.dev/applied";

fn deployment(shoot: &TestShoot) -> Object {
    shoot.seed.object("apps/v1", "Deployment", &shoot.control_plane, NAME)
}

#[tokio::test]
async fn the_servers_own_vector_has_its_overrides_and_is_the_one_that_deploys() {
    let fleet = Fleet::new().await;
    let file = fleet.file("images.yaml", &format!("images:\n- name: {NAME}\n  repository: mirror.example/mcm\n"));
    let shoot = fleet.shoot("a", json!({})).await;
    let server = fleet.serve(&["--image-vector-overwrite", &file]).await;
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        assert_eq!(api.ok("ResolveImage", json!({"name": NAME})).await["image"], "mirror.example/mcm:v0.62.1");
        let vector =
            |tag: Value| json!({"images": [{"name": "a", "repository": "r/a", "tag": tag, "targetVersion": "1.30.x"}]});
        let request = |patch: Value| {
            merged(json!({"name": "a", "vector": vector("1".into()), "targetVersion": "1.30.2"}), &patch)
        };
        assert_eq!(api.ok("ResolveImage", request(json!({"override": vector("2".into())}))).await["image"], "r/a:2");
        api.fails("ResolveImage", request(json!({"targetVersion": "1.31.0"})), Code::NotFound, "").await;
        for (patch, field) in [
            (json!({"targetVersion": "latest"}), "targetVersion"),
            (json!({"override": vector(1.5.into())}), "override.images[0].tag"),
            (json!({"vector": vector("".into())}), "vector.images[0].tag"),
            (json!({"name": null}), "name"),
        ] {
            api.fails("ResolveImage", request(patch), Code::InvalidArgument, field).await;
        }
    }
    server.api(Protocol::Rest).ok("DeployMcm", shoot.key.clone()).await;
    assert_eq!(deployment(&shoot).gets("/spec/template/spec/containers/0/image").await, "mirror.example/mcm:v0.62.1");
}

#[tokio::test]
async fn what_others_add_is_no_drift_and_a_dry_run_shows_what_is() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let named = json!({"generic-token-kubeconfig.secret.gardener.cloud/name": "kubeconfig-1234"});
    let cluster = json!({"metadata": {"annotations": named}, "spec": {"shoot": {}, "seed": {}, "cloudProfile": {}}});
    fleet.kube.object("extensions.gardener.cloud/v1alpha1", "Cluster", "", &shoot.control_plane).create(cluster).await;
    shoot.pool("pool", 1).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Grpc);
    let mcm = deployment(&shoot);
    let dry_run = shoot.with(&json!({"dryRun": true}));
    assert_includes(&api.ok("DeployMcm", dry_run.clone()).await, &json!({"changed": true, "replicas": 1}));
    assert_eq!(fleet.proxy.writes(), [""; 0]);
    api.ok("DeployMcm", shoot.key.clone()).await;
    assert_eq!(mcm.gets("/spec/template/spec/volumes/0/projected/sources/0/secret/name").await, "kubeconfig-1234");

    let own = mcm.gets("/spec/template/spec/containers/0").await;
    let injected = json!({"name": "provider", "image": "provider", "env": [{"name": "KEY", "value": "private"}]});
    let with = |own: &Value| json!({"spec": {"template": {"spec": {"containers": [injected, own]}}}});
    let watchdog = json!({
        "dependency-watchdog.gardener.cloud/meltdown-protection-active": "",
        "dependency-watchdog.gardener.cloud/replicas": "1",
    });
    mcm.patch(merged(with(&own), &json!({"metadata": {"annotations": watchdog}, "spec": {"replicas": 0}}))).await;
    let token = fleet.kube.object("v1", "Secret", &shoot.control_plane, &format!("shoot-access-{NAME}"));
    token.patch(json!({"stringData": {"token": "private"}})).await;
    let writes = fleet.proxy.writes();
    let settled = mcm.get().await;
    assert_includes(&api.ok("DeployMcm", shoot.key.clone()).await, &json!({"changed": false, "replicas": 0}));

    mcm.patch(with(&merged(own.clone(), &json!({"image": "drifted"})))).await;
    let preview = api.ok("DeployMcm", dry_run).await;
    let difference = json!({
        "kind": "Deployment", "path": "/spec/template/spec/containers/1/image",
        "before": r#""drifted""#, "after": own["image"].to_string(),
    });
    assert_includes(&preview, &json!({"writes": [{"verb": "patch", "name": NAME}], "differences": [difference]}));
    assert_eq!(fleet.proxy.writes(), writes);
    api.ok("DeployMcm", shoot.key.clone()).await;
    assert_includes(&mcm.get().await, &json!({"metadata": {"annotations": watchdog}, "spec": settled["spec"]}));
}

/// Edits the record of our fields in an object, as if a release with other wishes had written it.
async fn edit_record(object: &Object, edit: impl Fn(&mut Value)) {
    let text = object.get().await["metadata"]["annotations"][RECORD].clone();
    let mut record: Value = serde_json::from_str(text.as_str().unwrap()).unwrap();
    edit(&mut record);
    object.annotate(RECORD, record.to_string()).await;
}

#[tokio::test]
async fn objects_are_taken_over_and_only_what_was_ours_is_removed() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    let mcm = deployment(&shoot);
    let pod_spec = async || mcm.gets("/spec/template/spec").await;
    let set_pod_spec = async |pod: &Value| mcm.patch(json!({"spec": {"template": {"spec": pod}}})).await;
    let add = |pod: &mut Value, name: &str| {
        pod["volumes"].as_array_mut().unwrap().insert(0, json!({"name": name, "secret": {"secretName": name}}));
        pod["tolerations"].as_array_mut().unwrap().insert(0, json!({"key": name, "operator": "Exists"}));
    };
    let add_flag = |pod: &mut Value, flag: &str| {
        pod["containers"][0]["command"].as_array_mut().unwrap().push(flag.into());
    };
    api.ok("DeployMcm", shoot.key.clone()).await;

    // An earlier release left neither the label nor the record.
    let mut pod = pod_spec().await;
    add(&mut pod, "theirs");
    set_pod_spec(&pod).await;
    mcm.patch(json!({"metadata": {"labels": {COMPONENT: null}, "annotations": {RECORD: null}}})).await;
    let template = mcm.gets("/spec/template").await;
    let taken_over = api.ok("DeployMcm", shoot.key.clone()).await;
    assert_includes(&taken_over, &json!({"writes": [{"verb": "patch", "kind": "Deployment"}], "differences": []}));
    assert_eq!(mcm.gets("/spec/template").await, template);

    let mut pod = pod_spec().await;
    add_flag(&mut pod, "--theirs=1");
    let expected = pod.clone();
    add(&mut pod, "former");
    add_flag(&mut pod, "--former=1");
    set_pod_spec(&pod).await;
    edit_record(&mcm, |record| {
        let fields = &mut record["fields"]["spec"]["template"]["spec"];
        fields["volumes"]["former"] = json!({});
        fields["tolerations"]["former"] = json!({});
        fields["containers"][NAME]["command"]["--former"] = json!({});
    })
    .await;
    let account = |name: &str| fleet.kube.object("v1", "ServiceAccount", &shoot.control_plane, name);
    let marks = account(NAME).gets("/metadata").await;
    let copy = json!({"metadata": {"labels": marks["labels"], "annotations": marks["annotations"]}});
    let copied = account("copied").create(copy.clone()).await;
    let former = account("former").create(copy).await;
    let claim = format!("{}/{NAME}/ServiceAccount/former", shoot.control_plane);
    edit_record(&former, |record| record["claim"] = claim.clone().into()).await;

    let refusal = fleet.proxy.fail("/serviceaccounts?", 403);
    let without_list = api.ok("DeployMcm", shoot.with(&json!({"dryRun": true}))).await;
    assert_includes(&without_list, &json!({"writes": [{"verb": "patch", "name": NAME}]}));
    refusal.lift();

    let due = json!({"writes": [{"verb": "patch", "name": NAME}, {"verb": "delete", "name": "former"}]});
    let writes = fleet.proxy.writes();
    assert_includes(&api.ok("DeployMcm", shoot.with(&json!({"dryRun": true}))).await, &due);
    assert_eq!(fleet.proxy.writes(), writes);
    assert_includes(&api.ok("DeployMcm", shoot.key.clone()).await, &due);
    assert_eq!(pod_spec().await, expected);
    assert!(former.try_get().await.is_none() && copied.try_get().await.is_some());

    let writes = fleet.proxy.writes();
    api.ok("DeployMcm", shoot.key.clone()).await;
    assert_eq!(fleet.proxy.writes(), writes);
}

#[tokio::test]
async fn a_write_that_loses_a_race_is_decided_again() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.pool("pool", 1).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    let mcm = deployment(&shoot);
    api.ok("DeployMcm", shoot.key.clone()).await;
    mcm.patch(json!({"spec": {"revisionHistoryLimit": 5}})).await;

    let patch = fleet.proxy.hold(&format!("PATCH {}", mcm.path()));
    let watchdog = async {
        patch.reached().await;
        let annotations = json!({"dependency-watchdog.gardener.cloud/meltdown-protection-active": ""});
        mcm.patch(json!({"metadata": {"annotations": annotations}, "spec": {"replicas": 0}})).await;
        patch.lift();
    };
    let (deployed, ()) = tokio::join!(api.ok("DeployMcm", shoot.key.clone()), watchdog);
    assert_eq!(deployed["replicas"], 0);
    assert_includes(&mcm.get().await, &json!({"spec": {"replicas": 0, "revisionHistoryLimit": 2}}));
}

#[tokio::test]
async fn a_deployment_is_waited_for_and_destroyed_only_without_machines() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let pool = shoot.pool("pool", 1).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    let mcm = deployment(&shoot);
    let waiting = |seconds: i32| shoot.with(&json!({"waitSeconds": seconds}));
    api.fails("DeployMcm", waiting(301), Code::InvalidArgument, "waitSeconds").await;
    assert!(api.fails("DeployMcm", waiting(1), Code::Unavailable, "").await.contains("has not settled"));
    let rolled_out = json!({
        "observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
    });
    tokio::join!(api.ok("DeployMcm", waiting(60)), mcm.set_status(rolled_out));

    api.fails("DestroyMcm", shoot.key.clone(), Code::FailedPrecondition, "MachinesExist").await;
    let created = fleet.proxy.writes().len();
    let destroyed = api.ok("DestroyMcm", merged(waiting(60), &json!({"force": true}))).await;
    assert_eq!(destroyed["writes"].as_array().unwrap().len(), created);
    assert!(mcm.try_get().await.is_none() && pool[2].try_get().await.is_some());
}

#[tokio::test]
async fn mcm_is_not_deployed_where_it_could_do_harm() {
    let fleet = Fleet::new().await;
    let workerless = fleet.shoot("workerless", json!({})).await;
    workerless.shoot.patch(json!({"spec": {"provider": {"workers": null}}})).await;
    let leaving = fleet.shoot("leaving", json!({"spec": {"seedName": "elsewhere"}})).await;
    let restoring = fleet.shoot("restoring", json!({})).await;
    restoring.set_operation("Restore", "Processing").await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    api.fails("DeployMcm", workerless.key.clone(), Code::FailedPrecondition, "ShootWorkerless").await;
    api.fails("DeployMcm", leaving.key.clone(), Code::FailedPrecondition, "ShootMigrating").await;
    let lease = fleet.gardenlet_lease(jiff::Timestamp::UNIX_EPOCH).await;
    for rpc in ["DeployMcm", "DestroyMcm"] {
        api.fails(rpc, restoring.key.clone(), Code::FailedPrecondition, "OwnedByGardenlet").await;
    }
    assert_eq!(fleet.proxy.writes(), [""; 0]);

    lease.annotate("espalier.dev/hand-over", "mcm").await;
    api.ok("DeployMcm", restoring.key.clone()).await;
    assert_eq!(deployment(&restoring).gets("/spec/replicas").await, 0);
}

/// Compares our objects with those of a real Gardener.
mod reference {
    use base64::{Engine, prelude::BASE64_STANDARD};

    use super::*;
    use crate::support::{Cluster, observed, own_crds, reference_documents};

    /// Gardener v1.83's objects, with the changes that it has made to them since.
    fn observed_today(namespace: &str) -> Vec<Value> {
        let today = |object: Value| {
            let mut object: Value =
                serde_json::from_str(&object.to_string().replace("shoot--dev--alpha", namespace)).unwrap();
            let patch = match object["kind"].as_str().unwrap() {
                "ClusterRoleBinding" => return None,
                "Service" => {
                    let ports = [("metrics", 10258), ("providermetrics", 10259)]
                        .map(|(name, port)| json!({"name": name, "port": port}));
                    json!({"metadata": {"annotations": null}, "spec": {"ports": ports}})
                }
                "Deployment" => {
                    let container = object.pointer_mut("/spec/template/spec/containers/0").unwrap();
                    let command = container["command"].as_array_mut().unwrap();
                    command.splice(
                        8..8,
                        ["--concurrent-syncs=30", "--kube-api-qps=150", "--kube-api-burst=200"].map(Value::from),
                    );
                    container["image"] =
                        format!("europe-docker.pkg.dev/gardener-project/releases/gardener/{NAME}:v0.62.1").into();
                    container["resources"] = json!({"requests": {"cpu": "10m", "memory": "20M"}, "limits": null});
                    json!({"spec": {"template": {"metadata": {"creationTimestamp": null}}}})
                }
                "VerticalPodAutoscaler" => json!({"spec": {
                    "updatePolicy": {"updateMode": "InPlaceOrRecreate"},
                    "resourcePolicy": {
                        "containerPolicies": [{"containerName": NAME, "controlledValues": "RequestsOnly"}, {}],
                    },
                }}),
                "ManagedResource" => json!({"metadata": {"annotations": null}, "spec": {"secretRefs": [{}]}}),
                _ => json!({}),
            };
            Some(merged(merged(object, &patch), &json!({"metadata": {"creationTimestamp": null}, "status": null})))
        };
        observed("mcm-objects").into_iter().filter_map(today).collect()
    }

    fn documents_in(secret: &Value) -> Vec<Value> {
        let decode = |text: &Value| {
            serde_saphyr::from_slice_multiple::<Value>(&BASE64_STANDARD.decode(text.as_str().unwrap()).unwrap())
                .unwrap()
        };
        secret["data"].as_object().unwrap().values().flat_map(decode).collect()
    }

    #[tokio::test]
    #[ignore = "needs ESPALIER_REFERENCE_DIR"]
    async fn the_objects_are_gardeners_and_its_crds_accept_them() {
        let mut crds = reference_documents("crds/gardener");
        crds.retain(|crd| {
            ["VerticalPodAutoscaler", "ManagedResource"].iter().any(|kind| crd["spec"]["names"]["kind"] == *kind)
        });
        assert_eq!(crds.len(), 2, "ESPALIER_REFERENCE_DIR must name a directory with Gardener's CRDs");
        let cluster = Cluster::bare().await;
        let fleet = Fleet::on(&cluster).await;
        fleet.kube.install(own_crds().into_iter().chain(crds)).await;
        let shoot = fleet.shoot("a", json!({})).await;
        let server = fleet.serve(&[]).await;
        let api = server.api(Protocol::Rest);
        assert_eq!(
            api.ok("DeployMcm", shoot.key.clone()).await["skippedKinds"],
            json!(["PrometheusRule", "ServiceMonitor"])
        );
        assert_eq!(api.ok("DeployMcm", shoot.key.clone()).await["changed"], false);

        let get = async |api_version: &Value, kind: &str, name: &Value| {
            fleet
                .kube
                .object(api_version.as_str().unwrap(), kind, &shoot.control_plane, name.as_str().unwrap())
                .get()
                .await
        };
        let (content, objects): (Vec<Value>, Vec<Value>) =
            observed_today(&shoot.control_plane).into_iter().partition(|it| it["immutable"] == true);
        assert_eq!(objects.len(), 7);
        let mut last = Value::Null;
        for expected in objects {
            last =
                get(&expected["apiVersion"], expected["kind"].as_str().unwrap(), &expected["metadata"]["name"]).await;
            assert_includes(&last, &expected);
        }
        let secret = get(&json!("v1"), "Secret", &last["spec"]["secretRefs"][0]["name"]).await;
        let mut expected = documents_in(&content[0]);
        expected[0]["rules"][5]["verbs"].as_array_mut().unwrap().insert(0, "delete".into());
        let expected: Vec<Value> =
            expected.into_iter().map(|it| merged(it, &json!({"metadata": {"creationTimestamp": null}}))).collect();
        assert_eq!(documents_in(&secret), expected);
    }
}
