//! Controller `csr`.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::header::CONTENT_TYPE;
use rcgen::{CertificateParams, DistinguishedName, DnType, KeyPair};
use serde_json::{Value, json};

use crate::support::{Garden, Object};

pub const SEEDS: (&str, &str) = ("gardener.cloud:system:seeds", "gardener.cloud:system:seed:eu");

/// Creates it as `user`, who is in `group`.
pub async fn request(
    garden: &Garden,
    suffix: &str,
    (organization, name): (&str, &str),
    user: &str,
    group: &str,
) -> Object {
    let mut params = CertificateParams::default();
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::OrganizationName, organization);
    params.distinguished_name.push(DnType::CommonName, name);
    let pem = params.serialize_request(&KeyPair::generate().unwrap()).unwrap().pem().unwrap();
    let object = garden.kube.object(
        "certificates.k8s.io/v1",
        "CertificateSigningRequest",
        "",
        &format!("{}{suffix}", garden.id),
    );
    let body = json!({"metadata": {"name": object.name}, "spec": {
        "request": BASE64_STANDARD.encode(pem), "signerName": "kubernetes.io/kube-apiserver-client",
        "usages": ["key encipherment", "digital signature", "client auth"],
    }});
    let post = http::Request::post("/apis/certificates.k8s.io/v1/certificatesigningrequests")
        .header(CONTENT_TYPE, "application/json")
        .header("Impersonate-User", user)
        .header("Impersonate-Group", group)
        .header("Impersonate-Group", "system:bootstrappers");
    garden.kube.client.request::<Value>(post.body(body.to_string().into_bytes()).unwrap()).await.unwrap();
    object
}

fn decided(r#type: &str, reason: &str) -> Value {
    json!({"status": {"conditions": [{"type": r#type, "status": "True", "reason": reason}]}})
}

#[tokio::test]
async fn a_seed_certificate_is_approved_once_its_requester_may_have_one() {
    let garden = Garden::new().await;
    let rule =
        |resource: &str| json!({"apiGroups": ["certificates.k8s.io"], "resources": [resource], "verbs": ["create"]});
    garden.user("gardenlet", "", json!([rule("certificatesigningrequests")])).await;
    let requester = format!("system:serviceaccount:{}:gardenlet", garden.namespace);
    let waiting = request(&garden, "-waiting", SEEDS, &requester, "gardenlets").await;
    let greedy = request(&garden, "-greedy", ("admins", SEEDS.1), "admin", "system:masters").await;
    let server = garden.serve("csr").await;
    assert!(waiting.event("RequesterNotAuthorized").await.contains("certificatesigningrequests/seedclient"));
    server.concludes("csr", &greedy.name, "not for a gardenlet").await;
    assert_eq!([garden.writes_to(&waiting), garden.writes_to(&greedy)].concat(), [""; 0]);

    let rights =
        garden.kube.object("rbac.authorization.k8s.io/v1", "ClusterRole", "", &format!("{}-gardenlet", garden.id));
    rights.patch(json!({"rules": [rule("certificatesigningrequests/seedclient")]})).await;
    waiting.becomes(decided("Approved", "AutoApproved")).await;
    server.concludes("csr", &waiting.name, "is decided").await;
    assert_eq!(garden.writes_to(&waiting).len(), 1);
}

#[tokio::test]
async fn a_self_hosted_shoot_needs_the_bootstrap_token_that_was_issued_for_it() {
    let garden = Garden::new().await;
    let token =
        json!({"stringData": {"description": "Used for connecting the self-hosted Shoot garden/a to Gardener"}});
    garden.kube.object("v1", "Secret", "kube-system", &format!("bootstrap-token-{}", garden.id)).create(token).await;
    let bootstrapper = format!("system:bootstrap:{}", garden.id);
    let _server = garden.serve("csr").await;
    for (suffix, shoot, user, expected) in [
        ("-own", "a", bootstrapper.as_str(), decided("Approved", "AutoApproved")),
        ("-other", "b", &bootstrapper, decided("Denied", "RequestDenied")),
        ("-admin", "a", "admin", decided("Denied", "RequestDenied")),
    ] {
        let subject = ("gardener.cloud:system:shoots", &*format!("gardener.cloud:system:shoot:garden:{shoot}"));
        request(&garden, suffix, subject, user, "system:masters").await.becomes(expected).await;
    }
}
