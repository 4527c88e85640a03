//! What a project's member asks of a Shoot. Each request reaches Gardener with the member's own token.

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, PKCS_RSA_SHA256};
use serde_json::{Value, json};
use tonic::Code;

use super::{member, real_garden, viewer};
use crate::support::{Fleet, Garden, PROTOCOLS, Protocol, ago, assert_includes, merged, operation};

const OPERATION: &str = "gardener.cloud/operation";

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_member_hibernates_wakes_maintains_and_retries_and_a_viewer_does_not() {
    let garden = real_garden().await;
    let (member, viewer) = (member(&garden).await, viewer(&garden).await);
    // Espalier's own account may not patch a Shoot here, so a write that succeeds was the caller's.
    let server = Fleet::serve(&garden, &[]).await;
    for (protocol, name) in PROTOCOLS.into_iter().zip(["a", "b"]) {
        let shoot = garden.shoot(name, json!({})).await;
        let key = json!({"namespace": garden.namespace, "name": name});
        let send = async |rpc: &str, expected: Value| {
            server.api(protocol).with_token(Some(&viewer)).fails(rpc, key.clone(), Code::PermissionDenied, "").await;
            let answer = server.api(protocol).with_token(Some(&member)).ok(rpc, key.clone()).await;
            let stored = shoot.get().await;
            assert_includes(&stored, &expected);
            assert_includes(&answer, &json!({"changed": true, "generation": stored["metadata"]["generation"]}));
        };
        let asleep = |enabled: bool| json!({"spec": {"hibernation": {"enabled": enabled}}});
        let at = |generation: i64, waiting: Option<&str>| json!({"metadata": {"generation": generation, "annotations": {OPERATION: waiting}}});
        send("HibernateShoot", merged(asleep(true), &at(2, None))).await;
        send("WakeShoot", merged(asleep(false), &at(3, None))).await;
        shoot.set_status(json!({"lastOperation": operation("Reconcile", "Failed")})).await;
        // Gardener's API server turns the annotation into a new generation.
        send("RetryShoot", at(4, None)).await;
        send("MaintainShoot", at(4, Some("maintain"))).await;
    }
}

/// Publishes a Shoot's CAs as its gardenlet does, and returns the cluster's.
async fn publish_authorities(garden: &Garden, shoot: &str) -> String {
    let key = KeyPair::generate_for(&PKCS_RSA_SHA256).unwrap();
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let certificate = params.self_signed(&key).unwrap().pem();
    // Gardener reads a key only as PKCS #1, which is the third member of its PKCS #8 form.
    let (_, whole) = x509_parser::der_parser::parse_der(key.serialized_der()).unwrap();
    let key = pem::encode(&pem::Pem::new("RSA PRIVATE KEY", whole.as_sequence().unwrap()[2].as_slice().unwrap()));
    let pair = json!({"stringData": {"ca.crt": certificate, "ca.key": key}});
    garden.local("InternalSecret", &format!("{shoot}.ca-client")).create(pair).await;
    let bundle = garden.kube.object("v1", "ConfigMap", &garden.namespace, &format!("{shoot}.ca-cluster"));
    bundle.create(json!({"data": {"ca.crt": certificate}})).await;
    certificate
}

#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_kubeconfig_comes_from_gardeners_subresource_in_the_callers_name() {
    let garden = real_garden().await;
    let shoot = garden.shoot("a", json!({})).await;
    let (member, viewer) = (member(&garden).await, viewer(&garden).await);
    let server = Fleet::serve(&garden, &[]).await;
    let api = server.api(Protocol::Rest).with_token(Some(&member));
    let request = json!({"namespace": garden.namespace, "name": "a", "expirationSeconds": 600});
    assert_eq!(api.call("CreateKubeconfig", request.clone()).await.unwrap_err().code, Code::FailedPrecondition);

    shoot.set_status(json!({"advertisedAddresses": [{"name": "external", "url": "https://api.a.example.com"}]})).await;
    let unpublished = api.call("CreateKubeconfig", request.clone()).await.unwrap_err();
    assert!(unpublished.message.contains("Shoot"), "{unpublished:?}");
    let authority = publish_authorities(&garden, "a").await;
    api.with_token(Some(&viewer)).fails("CreateKubeconfig", request.clone(), Code::PermissionDenied, "").await;
    let answer = api.shows("CreateKubeconfig", request, json!({})).await;

    let expires: Timestamp = answer["expireTime"].as_str().unwrap().parse().unwrap();
    assert!((ago(-8)..ago(-11)).contains(&expires), "{expires}");
    let kubeconfig: Value = serde_saphyr::from_str(answer["kubeconfig"].as_str().unwrap()).unwrap();
    let cluster =
        json!({"server": "https://api.a.example.com", "certificate-authority-data": BASE64_STANDARD.encode(authority)});
    assert_includes(&kubeconfig["clusters"], &json!([{"cluster": cluster}]));
    let user = &kubeconfig["users"][0]["user"];
    let pem = BASE64_STANDARD.decode(user["client-certificate-data"].as_str().unwrap()).unwrap();
    let (_, pem) = x509_parser::pem::parse_x509_pem(&pem).unwrap();
    let subject = pem.parse_x509().unwrap().subject().to_string();
    assert!(subject.contains(&format!("system:serviceaccount:{}:member", garden.namespace)), "{subject}");
    assert!(!server.process.output().contains(user["client-key-data"].as_str().unwrap()));
}

/// Espalier's dry run must refuse a step exactly if Gardener's API server does.
#[tokio::test]
#[ignore = "needs ESPALIER_PEERS_DIR"]
async fn a_step_of_a_rotation_is_refused_where_gardener_refuses_it() {
    let garden = real_garden().await;
    let shoot = garden.shoot("a", json!({})).await;
    let server = Fleet::serve(&garden, &[]).await;
    let api = server.api(Protocol::Rest);
    let steps = "credentials-start credentials-start-without-workers-rollout credentials-complete ca-start ca-complete \
                 serviceaccount-key-start serviceaccount-key-complete etcd-encryption-key etcd-encryption-key-start \
                 etcd-encryption-key-complete ssh-keypair";
    let mut accepted = 0;
    for (last, is_asleep) in [("Create", false), ("Reconcile", false), ("Reconcile", true)] {
        shoot.set_status(json!({"credentials": null})).await;
        shoot.patch(json!({"spec": {"hibernation": {"enabled": is_asleep}}})).await;
        for phase in ["Preparing", "Prepared", "Completing", "Completed"] {
            let rotation = json!({"phase": phase, "lastInitiationTime": ago(60)});
            let all = json!({"certificateAuthorities": rotation, "serviceAccountKey": rotation, "etcdEncryptionKey": rotation});
            shoot
                .set_status(json!({"lastOperation": operation(last, "Processing"), "credentials": {"rotation": all}}))
                .await;
            for step in steps.split(' ').map(|step| format!("rotate-{step}")) {
                let patch = json!({"metadata": {"annotations": {OPERATION: step}}});
                let theirs =
                    garden.kube.try_once(&http::Method::PATCH, &format!("{}?dryRun=All", shoot.path()), &patch).await;
                let request = json!({"namespace": garden.namespace, "name": "a", "operation": step, "dryRun": true});
                let ours = api.call("RotateCredentials", request).await;
                // Only Gardener takes this request from a Shoot that has no key yet.
                let expected = theirs.is_ok() && !(step == "rotate-ssh-keypair" && last == "Create");
                assert_eq!(ours.is_ok(), expected, "{step} in {phase}, {last}, asleep: {is_asleep}: {ours:?}");
                accepted += usize::from(ours.is_ok());
            }
        }
    }
    assert!(accepted > 20, "{accepted}");
}
