//! What is said of a running Shoot, and who gets in.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};
use tonic::Code;

use super::{EXTENSIONS, Landscape, OPERATION, constrained};
use crate::support::{
    Api, CORE, Kube, Object, PROJECT, Protocol, Sandbox, assert_includes, condition, eventually, merged,
};

const NAMESPACE: &str = "shoot--local--mine";

#[tokio::test]
#[ignore = "takes minutes"]
async fn conditions_follow_the_cluster_and_a_kubeconfig_needs_its_right() {
    let landscape = Landscape::checked_every("2s").await;
    let sandbox = &landscape.sandbox;
    let server = landscape.serve();
    let shoot = sandbox.create_shoot("mine", &json!({})).await;
    shoot.ends("Create", "Succeeded").await;
    shoot.reports("EveryNodeReady", "True", "EveryNodeReady").await;
    shoot.reports("ControlPlaneHealthy", "True", "ControlPlaneRunning").await;
    assert_eq!(shoot.get().await["status"]["conditions"].as_array().unwrap().len(), 3, "only what is checked");

    drop(server);
    a_shadow_shows_a_change_and_gets_no_token(&landscape, &shoot).await;
    let _server = landscape.serve();
    shoot.ends("Reconcile", "Succeeded").await;

    the_api_server_stops_and_returns(&sandbox.kube, &shoot).await;
    an_extension_reports(&sandbox.kube, &shoot).await;
    a_webhook_could_block_the_start(sandbox, &shoot).await;
    a_lost_key_comes_only_from_the_backup(&sandbox.kube, &shoot).await;
    only_the_right_gives_a_kubeconfig(sandbox).await;

    let machine = sandbox.kube.list("machine.sapcloud.io/v1alpha1", "Machine", NAMESPACE).await.remove(0);
    let machine = sandbox.kube.object(
        "machine.sapcloud.io/v1alpha1",
        "Machine",
        NAMESPACE,
        machine["metadata"]["name"].as_str().unwrap(),
    );
    machine.annotate("espalier.dev/simulate-failure", "the disk is gone").await;
    shoot.reports("EveryNodeReady", "False", "NodeUnhealthy").await;

    shoot.patch(json!({"spec": {"provider": {"workers": null}}})).await;
    let refusal = shoot.ends("Reconcile", "Failed").await["status"]["lastOperation"]["description"].take();
    assert!(refusal.as_str().unwrap().contains("cannot become workerless"), "{refusal}");

    // A forced deletion leaves the cloud as it is.
    shoot.annotate("confirmation.gardener.cloud/force-deletion", "true").await;
    shoot.confirm_and_delete().await;
    shoot.disappears().await;
    assert_eq!(sandbox.kube.object("v1", "Namespace", "", NAMESPACE).try_get().await, None);
    assert_eq!(std::fs::read_dir(sandbox.dir.join("cloud").join(NAMESPACE)).unwrap().count(), 2);
}

async fn a_shadow_shows_a_change_and_gets_no_token(landscape: &Landscape, shoot: &Object) {
    let sandbox = &landscape.sandbox;
    let token = sandbox.kube.object("v1", "Secret", NAMESPACE, "shoot-access-machine-controller-manager");
    token.delete().await;
    shoot.patch(json!({"spec": {"kubernetes": {"kubeScheduler": {"featureGates": {"AllAlpha": false}}}}})).await;

    let shadow = landscape.spawn("--shadow=shoot,shoot-care");
    let listening: Value = serde_json::from_str(&shadow.line_with(&[r#""message":"listening""#]).await).unwrap();
    let url = format!("http://{}", listening["address"].as_str().unwrap());
    let api = Api::new(url, std::fs::read_to_string(sandbox.dir.join("token")).unwrap(), Protocol::Rest);
    let planned = eventually(async || {
        let report = api.shows("ListShadowWrites", json!({"controller": "shoot"}), json!({})).await.to_string();
        let is_whole = report.contains(&token.name) && report.contains("--feature-gates=AllAlpha=false");
        if is_whole { Ok(report) } else { Err(report) }
    })
    .await;
    assert!(!planned.contains(r#""name":"kube-apiserver""#), "only what differs is reported: {planned}");
    assert_eq!(token.try_get().await, None);
    assert!(!shadow.output().contains(r#""message":"wrote""#));
}

async fn the_api_server_stops_and_returns(seed: &Kube, shoot: &Object) {
    let deployment = seed.object("apps/v1", "Deployment", NAMESPACE, "kube-apiserver");
    shoot.reports("APIServerAvailable", "True", "HealthzRequestSucceeded").await;
    deployment.patch(json!({"spec": {"replicas": 0}})).await;
    shoot.reports("APIServerAvailable", "Progressing", "HealthzRequestFailed").await;
    shoot.reports("APIServerAvailable", "False", "HealthzRequestFailed").await;
    shoot.reports("ControlPlaneHealthy", "False", "DeploymentUnhealthy").await;
    shoot.reports("EveryNodeReady", "Unknown", "ConditionCheckError").await;
    deployment.patch(json!({"spec": {"replicas": 1}})).await;
    shoot.reports("APIServerAvailable", "True", "HealthzRequestSucceeded").await;
}

async fn an_extension_reports(seed: &Kube, shoot: &Object) {
    // The simulated extension keeps its heartbeat there.
    let simulated = seed.object("v1", "Namespace", "", "extension-provider-local");
    simulated.delete().await;
    simulated.disappears().await;
    let network = seed.object(EXTENSIONS, "Network", NAMESPACE, "mine");
    network.set_status(json!({"conditions": [condition("SystemComponentsHealthy", "False")]})).await;
    shoot.reports("SystemComponentsHealthy", "Unknown", "NetworkOutdatedHealthCheckReport").await;
    let home = seed.object("v1", "Namespace", "", "extension-provider-local-x7k2q").create(json!({})).await;
    let lease = json!({"spec": {"renewTime": format!("{:.6}", jiff::Timestamp::now())}});
    seed.object("coordination.k8s.io/v1", "Lease", &home.name, "gardener-extension-heartbeat").create(lease).await;
    shoot.reports("SystemComponentsHealthy", "False", "NetworkUnhealthyReport").await;
}

async fn a_webhook_could_block_the_start(sandbox: &Sandbox, shoot: &Object) {
    let webhook = json!({
        "name": "pods.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "default", "name": "none"}},
        "rules": [{"apiGroups": [""], "apiVersions": ["*"], "resources": ["pods"], "operations": ["CREATE"]}],
    });
    let inside = sandbox.enter("mine").await;
    let configuration = inside.object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "mine");
    let configuration = configuration.create(json!({"webhooks": [webhook]})).await;
    let constraint = constrained(shoot, "HibernationPossible", "False", "ProblematicWebhooks").await;
    assert_eq!(constraint["codes"], json!(["ERR_PROBLEMATIC_WEBHOOK"]));
    let key = json!({"namespace": PROJECT, "name": "mine"});
    let refusal = sandbox.api.fails("HibernateShoot", key, Code::FailedPrecondition, "RejectedByCluster").await;
    assert!(refusal.contains("HibernationPossible"), "{refusal}");
    configuration.delete().await;
    constrained(shoot, "HibernationPossible", "True", "NoProblematicWebhooks").await;
}

async fn a_lost_key_comes_only_from_the_backup(seed: &Kube, shoot: &Object) {
    let ca = seed.object("v1", "Secret", NAMESPACE, "ca");
    let (before, backup) = (ca.get().await, seed.object(CORE, "ShootState", PROJECT, "mine"));
    let saved = backup.gets("/spec/gardener").await;
    backup.patch(json!({"spec": {"gardener": []}})).await;
    ca.delete().await;
    shoot.annotate(OPERATION, "reconcile").await;
    let failing = shoot.ends("Reconcile", "Error").await;
    assert_includes(
        &failing,
        &json!({"metadata": {"annotations": {OPERATION: null}}, "status": {"lastErrors": [{"taskID": "Providing the CAs and keys"}]}}),
    );
    assert_eq!(ca.try_get().await, None);
    backup.patch(json!({"spec": {"gardener": saved}})).await;
    shoot.ends("Reconcile", "Succeeded").await;
    assert_eq!(ca.get().await["data"], before["data"]);

    ca.patch(json!({"metadata": {"labels": {"valid-until-time": "1"}}})).await;
    constrained(shoot, "CACertificateValiditiesAcceptable", "False", "ExpiringCACertificates").await;
}

async fn only_the_right_gives_a_kubeconfig(sandbox: &Sandbox) {
    const RBAC: &str = "rbac.authorization.k8s.io/v1";
    let account = sandbox.kube.object("v1", "ServiceAccount", PROJECT, "ada").create(json!({})).await;
    let token =
        sandbox.kube.request(Method::POST, &format!("{}/token", account.path()), &json!({"spec": {}})).await.unwrap();
    let (api, key) =
        (sandbox.api.with_token(token["status"]["token"].as_str()), json!({"namespace": PROJECT, "name": "mine"}));
    let rule = json!({"apiGroups": ["core.gardener.cloud"], "resources": ["shoots/adminkubeconfig"], "verbs": ["create"], "resourceNames": ["mine"]});
    sandbox.kube.object(RBAC, "Role", PROJECT, "enter").create(json!({"rules": [rule]})).await;
    let binding =
        json!({"roleRef": {"kind": "Role", "name": "enter"}, "subjects": [{"kind": "ServiceAccount", "name": "ada"}]});
    sandbox.kube.object(RBAC, "RoleBinding", PROJECT, "enter").create(binding).await;

    let answer =
        api.shows("CreateKubeconfig", merged(key.clone(), &json!({"expirationSeconds": 600})), json!({})).await;
    let kubeconfig: Value = serde_saphyr::from_str(answer["kubeconfig"].as_str().unwrap()).unwrap();
    let pem =
        BASE64_STANDARD.decode(kubeconfig["users"][0]["user"]["client-certificate-data"].as_str().unwrap()).unwrap();
    let (_, pem) = x509_parser::pem::parse_x509_pem(&pem).unwrap();
    let certificate = pem.parse_x509().unwrap();
    assert_eq!(
        certificate.subject().to_string(),
        "O=gardener.cloud:project:admins, CN=system:serviceaccount:garden-local:ada"
    );
    assert!(certificate.validity().time_to_expiration().unwrap().whole_seconds() <= 600);

    api.fails("CreateKubeconfig", json!({"namespace": PROJECT, "name": "other"}), Code::PermissionDenied, "").await;
    api.fails(
        "CreateKubeconfig",
        merged(key.clone(), &json!({"expirationSeconds": 86_401})),
        Code::InvalidArgument,
        "expirationSeconds",
    )
    .await;
    assert_eq!(api.ok("CreateKubeconfig", merged(key, &json!({"dryRun": true}))).await["kubeconfig"], "");
}
