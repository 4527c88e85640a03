//! The API server's settings that are files, on a real API server.
//!
//! The garden's own API server plays the user's identity provider and the user's authorizer.

use std::fs;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::Method;
use serde_json::{Value, json};

use super::{Landscape, OPERATION, workerless};
use crate::support::{Kube, Object, PROJECT, Sandbox, eventually, merged};

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const USER: &str = "garden:system:serviceaccount:default:guest";

fn garden_kubeconfig(sandbox: &Sandbox) -> Value {
    serde_saphyr::from_slice(&fs::read(sandbox.dir.join("kubeconfig")).unwrap()).unwrap()
}

async fn bind(garden: &Kube, role: &str, kind: &str, name: &str) {
    let binding = json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": kind, "name": name}],
    });
    garden.object(RBAC, "ClusterRoleBinding", "", &format!("test-{kind}").to_lowercase()).put(binding).await;
}

/// Writes the ConfigMaps and the Secret, and gives the settings that name them.
async fn settings(sandbox: &Sandbox) -> Value {
    let garden = &sandbox.kube;
    let mut kubeconfig = garden_kubeconfig(sandbox);
    let cluster = &mut kubeconfig["clusters"][0]["cluster"];
    let server = cluster["server"].as_str().unwrap().to_owned();
    let ca = BASE64_STANDARD.decode(cluster["certificate-authority-data"].as_str().unwrap()).unwrap();
    cluster["server"] = format!("{server}/apis/authorization.k8s.io/v1/subjectaccessreviews").into();
    let secret = json!({"stringData": {"kubeconfig": kubeconfig.to_string()}});
    garden.object("v1", "Secret", PROJECT, "authorizer").create(secret).await;
    bind(garden, "system:service-account-issuer-discovery", "Group", "system:unauthenticated").await;
    bind(garden, "view", "User", USER).await;

    let issuer = json!({
        "url": "https://kubernetes.default.svc", "discoveryURL": format!("{server}/.well-known/openid-configuration"),
        "audiences": ["shoot"], "certificateAuthority": String::from_utf8(ca).unwrap(),
    });
    let jwt = json!({"issuer": issuer, "claimMappings": {"username": {"claim": "sub", "prefix": "garden:"}}});
    let webhook = json!({"timeout": "5s", "subjectAccessReviewVersion": "v1", "failurePolicy": "NoOpinion"});
    let document = |kind: &str, fields: Value| {
        merged(json!({"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": kind}), &fields).to_string()
    };
    let authorizers = json!({"authorizers": [{"type": "Webhook", "name": "garden", "webhook": webhook}]});
    let policy =
        "\u{feff}# ours\r\napiVersion: audit.k8s.io/v1\r\nkind: Policy\r\nrules:\r\n- level: Metadata\r\n  users: [\"";
    for (name, key, text) in [
        ("authentication", "config.yaml", document("AuthenticationConfiguration", json!({"jwt": [jwt]}))),
        ("authorization", "config.yaml", document("AuthorizationConfiguration", authorizers)),
        ("audit", "policy", format!("{policy}{USER}\"]\r\n")),
    ] {
        garden.object("v1", "ConfigMap", PROJECT, name).create(json!({"data": {key: text}})).await;
    }
    let pod_security = json!({
        "apiVersion": "pod-security.admission.config.k8s.io/v1", "kind": "PodSecurityConfiguration",
        "defaults": {"enforce": "baseline"},
    });
    json!({
        "structuredAuthentication": {"configMapName": "authentication"},
        "structuredAuthorization": {
            "configMapName": "authorization", "kubeconfigs": [{"authorizerName": "garden", "secretName": "authorizer"}],
        },
        "auditConfig": {"auditPolicy": {"configMapRef": {"name": "audit"}}},
        "admissionPlugins": [
            {"name": "PodSecurity", "config": pod_security},
            {"name": "ValidatingAdmissionWebhook", "kubeconfigSecretName": "authorizer"},
        ],
        "serviceAccountConfig": {"maxTokenExpiration": "720h"},
    })
}

/// A user whom only the garden knows may do in the Shoot what the garden allows, and that is recorded.
async fn the_gardens_user_gets_in(sandbox: &Sandbox, inside: &Kube) {
    let account = sandbox.kube.object("v1", "ServiceAccount", "default", "guest").create(json!({})).await;
    let request = json!({"spec": {"audiences": ["shoot"]}});
    let issued = sandbox.kube.request(Method::POST, &format!("{}/token", account.path()), &request).await.unwrap();
    let token = issued["status"]["token"].as_str().unwrap();
    let status_of = async |path: &str| {
        let request = http::Request::get(path).header("authorization", format!("Bearer {token}"));
        inside.anonymous.send(request.body(Vec::new().into()).unwrap()).await.unwrap().status().as_u16()
    };
    eventually(async || {
        Some(status_of("/api/v1/pods").await).filter(|it| *it == 200).ok_or("the token to count".into())
    })
    .await;
    assert_eq!(status_of("/api/v1/secrets").await, 403);
    let log = sandbox.dir.join("shoots/local/shoot--local--mine/kube-apiserver.log");
    let is_recorded = |line: &str| line.contains("audit.k8s.io/v1") && line.contains(USER) && line.contains("secrets");
    eventually(async || {
        fs::read_to_string(&log).unwrap().lines().any(is_recorded).then_some(()).ok_or("an audit event".into())
    })
    .await;
}

/// An object is stored anew when its resource begins to be encrypted, and again when that ends.
async fn encryption_follows_the_spec(shoot: &Object, inside: &Kube) {
    let config_map = inside.object("v1", "ConfigMap", "default", "a").create(json!({"data": {"a": "b"}})).await;
    let role = inside.object(RBAC, "Role", "default", "a").create(json!({})).await;
    let some = json!(["configmaps", "roles.rbac.authorization.k8s.io", "unserved.example.com"]);
    for (resources, recorded) in [(some.clone(), some), (json!([]), Value::Null)] {
        let before = [config_map.version().await, role.version().await];
        let settings = json!({"encryptionConfig": {"resources": resources}});
        shoot.patch(json!({"spec": {"kubernetes": {"kubeAPIServer": settings}}})).await;
        let at_rest = json!({"resources": recorded, "provider": {"type": "aescbc"}});
        shoot.becomes(json!({"status": {"credentials": {"encryptionAtRest": at_rest}}})).await;
        assert!(config_map.version().await != before[0] && role.version().await != before[1]);
        assert_eq!(config_map.get().await["data"], json!({"a": "b"}));
        shoot.ends("Reconcile", "Succeeded").await;
    }
}

#[tokio::test]
#[ignore = "takes minutes"]
async fn each_file_of_the_api_server_has_its_effect_and_a_wrong_one_changes_nothing() {
    let landscape = Landscape::start().await;
    let (sandbox, _server) = (&landscape.sandbox, landscape.serve());
    let seed = sandbox.kube.object(crate::support::CORE, "Seed", "", "local");
    let credentials = json!({"apiVersion": "v1", "kind": "Secret", "namespace": PROJECT, "name": "authorizer"});
    // The Shoot's own issuer must not be the garden's.
    let domain = json!({"type": "local", "domain": "internal.example.com", "credentialsRef": credentials});
    seed.patch(json!({"spec": {"dns": {"internal": domain}}})).await;
    let spec = json!({"spec": {"seedName": "local", "kubernetes": {"kubeAPIServer": settings(sandbox).await}}});
    let shoot = sandbox.create_shoot("mine", &merged(workerless(), &spec)).await;
    shoot.ends("Create", "Succeeded").await;
    let inside = sandbox.enter("mine").await;

    the_gardens_user_gets_in(sandbox, &inside).await;
    inside.object("v1", "ServiceAccount", "default", "default").gets("/metadata/uid").await;
    for (host_network, expected) in [(false, Ok(())), (true, Err(403))] {
        let spec = json!({"hostNetwork": host_network, "containers": [{"name": "a", "image": "a"}]});
        let pod = json!({"metadata": {"name": "a"}, "spec": spec});
        assert_eq!(inside.try_once(&Method::POST, "/api/v1/namespaces/default/pods?dryRun=All", &pod).await, expected);
    }
    encryption_follows_the_spec(&shoot, &inside).await;

    let files = sandbox.kube.object("v1", "Secret", "shoot--local--mine", "kube-apiserver-config");
    let before = files.version().await;
    let with_command = json!({"users": [{"name": "a", "user": {"exec": {"command": "true"}}}]});
    let secret = sandbox.kube.object("v1", "Secret", PROJECT, "authorizer");
    secret.patch(json!({"stringData": {"kubeconfig": with_command.to_string()}})).await;
    shoot.annotate(OPERATION, "reconcile").await;
    let error = shoot.gets("/status/lastErrors/0/description").await;
    assert!(error.as_str().unwrap().contains("correct Secret authorizer: the kubeconfig sets \"exec\""), "{error}");
    assert_eq!(files.version().await, before);
}
