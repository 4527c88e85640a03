//! Kubeconfigs work as in kubectl: with proxies, exec plugins and OIDC.

use std::{
    fs,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

use crate::support::{Cluster, Fleet, Protocol, Server, espalier, eventually, merged};

/// The administrator's kubeconfig for the shared cluster, with these changes to its cluster and its user.
fn kubeconfig(fleet: &Fleet, cluster: &Value, user: &Value) -> PathBuf {
    let mut kubeconfig: Value = serde_saphyr::from_slice(&fs::read(Cluster::shared().kubeconfig()).unwrap()).unwrap();
    kubeconfig["clusters"][0] = merged(kubeconfig["clusters"][0].take(), &json!({"cluster": cluster}));
    kubeconfig["users"][0] = merged(kubeconfig["users"][0].take(), &json!({"user": user}));
    fleet.file(format!("kubeconfig-{}", fastrand::u32(..)), &kubeconfig.to_string()).into()
}

/// Reads the head of an HTTP request, and returns its target.
async fn request_target(connection: &mut BufReader<impl AsyncRead + Unpin>) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") && connection.read_line(&mut head).await.is_ok_and(|read| read > 0) {}
    head.split(' ').nth(1).unwrap_or_default().to_owned()
}

/// A proxy to servers on loopback. Gives its URL and the count of its tunnels.
async fn tunnelling_proxy() -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let tunnels = Arc::new(AtomicUsize::new(0));
    let count = Arc::clone(&tunnels);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            count.fetch_add(1, Ordering::Relaxed);
            tokio::spawn(async move {
                let mut client = BufReader::new(client);
                let port = request_target(&mut client).await.rsplit_once(':').unwrap().1.to_owned();
                let mut server = TcpStream::connect(format!("127.0.0.1:{port}")).await.unwrap();
                client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
                drop(tokio::io::copy_bidirectional(&mut client, &mut server).await);
            });
        }
    });
    (url, tunnels)
}

#[tokio::test]
async fn proxies_come_from_the_kubeconfig_or_the_environment_and_are_not_for_loopback() {
    let fleet = Fleet::new().await;
    let (proxy, tunnels) = tunnelling_proxy().await;
    let direct: Value = serde_saphyr::from_slice(&fs::read(Cluster::shared().kubeconfig()).unwrap()).unwrap();
    let by_name = direct["clusters"][0]["cluster"]["server"].as_str().unwrap().replace("127.0.0.1", "garden.invalid");
    let from_environment = [("HTTPS_PROXY", proxy.as_str())];
    for (cluster, environment, is_proxied) in [
        (json!({}), &from_environment, false),
        (json!({"server": by_name, "tls-server-name": "localhost"}), &from_environment, true),
        (json!({"proxy-url": proxy}), &[("NO_PROXY", "127.0.0.1")], true),
    ] {
        let before = tunnels.load(Ordering::Relaxed);
        let mut serve = espalier(["serve"]);
        serve.envs(*environment);
        Server::of(&mut serve, &kubeconfig(&fleet, &cluster, &json!({})), &fleet, "info").await.ready().await;
        assert_eq!(tunnels.load(Ordering::Relaxed) > before, is_proxied, "{cluster}");
    }
}

#[tokio::test]
async fn one_seeds_unusable_kubeconfig_stops_nothing_and_can_be_mended() {
    let fleet = Fleet::new().await;
    let unusable = kubeconfig(&fleet, &json!({"proxy-url": "ftp://user:secret@127.0.0.1"}), &json!({}));
    let broken = fleet.file("broken", "users:\n- name: a\n  user: {token: secret-token}\n\tclusters: [");
    let seeds =
        [format!("{}={}", fleet.id, unusable.display()), format!("broken={broken}"), "missing=missing-file".into()];
    let server = fleet.spawn(&seeds.iter().flat_map(|seed| ["--seed", seed]).collect::<Vec<_>>()).await.ready().await;
    for cause in ["line 4", "missing-file"] {
        server.process.line_with(&["a kubeconfig was not loaded", cause]).await;
    }
    let api = server.api(Protocol::Rest);
    let own = json!({"namespace": fleet.namespace, "seed": fleet.id});
    let list = api.shows("ListShoots", own.clone(), json!({"sources": [{"stale": false}, {"stale": true}]})).await;
    assert!(list["sources"][1]["problem"].as_str().unwrap().contains("proxy's URL"), "{list:#}");
    assert!(["user:secret", "secret-token"].iter().all(|secret| !server.process.output().contains(secret)));
    fs::copy(Cluster::shared().kubeconfig(), unusable).unwrap();
    api.shows("ListShoots", own, json!({"sources": [{"stale": false}, {"stale": false}]})).await;
}

/// A user whose exec plugin prints the file `credential.json`, and a way to put another status into that.
fn exec_user(fleet: &Fleet) -> (Value, impl Fn(Value)) {
    let api_version = "client.authentication.k8s.io/v1";
    let path = fleet.file("credential.json", "");
    let exec = json!({"apiVersion": api_version, "command": "cat", "args": [path], "interactiveMode": "Never"});
    let issue = move |status| {
        let next = format!("{path}.next");
        fs::write(&next, json!({"apiVersion": api_version, "kind": "ExecCredential", "status": status}).to_string())
            .unwrap();
        fs::rename(next, &path).unwrap();
    };
    (json!({"token": null, "exec": exec}), issue)
}

#[tokio::test]
async fn an_exec_plugin_is_run_again_when_its_certificate_ends_or_is_refused_and_readyz_tells() {
    let fleet = Fleet::new().await;
    let (user, issue) = exec_user(&fleet);
    let everything = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
    issue(json!({"token": fleet.user("espalier", "", everything).await}));
    let server = Server::spawn(&kubeconfig(&fleet, &json!({}), &user), &fleet, &[], "info").await.ready().await;
    let api = server.api(Protocol::Rest);
    let is_ready = async |expected: u16| {
        // A call needs a review once the last one is forgotten, and so meets the garden's refusal.
        drop(api.call("ListShoots", json!({"namespace": fleet.namespace})).await);
        let status = server.status_of("/readyz").await;
        if status == expected { Ok(()) } else { Err(format!("/readyz is {status}")) }
    };

    // The plugin's next answer is a certificate that the garden does not know, and that is about to end.
    let stranger = rcgen::generate_simple_self_signed([]).unwrap();
    issue(json!({
        "clientCertificateData": stranger.cert.pem(),
        "clientKeyData": stranger.signing_key.serialize_pem(),
        "expirationTimestamp": jiff::Timestamp::now() + std::time::Duration::from_secs(3),
    }));
    let account = fleet.kube.object("v1", "ServiceAccount", &fleet.namespace, "espalier");
    account.delete().await;
    eventually(async || is_ready(503).await).await;
    issue(json!({"token": fleet.token}));
    eventually(async || is_ready(200).await).await;
    api.shows("ListShoots", json!({"namespace": fleet.namespace}), json!({"totalSize": 0})).await;
    assert!(!server.process.output().contains("PRIVATE KEY"));
}

#[tokio::test]
async fn readyz_tells_when_the_garden_refuses_reviews() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    let refusal = fleet.proxy.fail("tokenreviews", 403);
    server.api(Protocol::Rest).call("ListShoots", json!({})).await.unwrap_err();
    eventually(async || (server.status_of("/readyz").await == 503).then_some(()).ok_or("ready".to_owned())).await;
    assert_eq!(server.status_of("/healthz").await, 200);
    let _outage = fleet.proxy.fail("tokenreviews", 503);
    refusal.lift();
    // A garden that is merely down refuses nothing.
    server.ready().await;
}

#[tokio::test]
async fn what_a_failing_exec_plugin_prints_reaches_no_log_and_no_answer() {
    let fleet = Fleet::new().await;
    let (mut user, issue) = exec_user(&fleet);
    // A token that is about to end has the plugin run for each request.
    issue(json!({"token": fleet.token, "expirationTimestamp": jiff::Timestamp::now()}));
    let exit_code = fleet.file("exit-code", "0");
    let credential = user["exec"]["args"][0].take();
    user["exec"]["command"] = json!("sh");
    user["exec"]["args"] = json!(["-c", r#"cat "$0"; exit "$(cat "$1")""#, credential, exit_code]);
    let server = Server::spawn(&kubeconfig(&fleet, &json!({}), &user), &fleet, &[], "info").await.ready().await;

    fleet.file("exit-code", "1");
    let refusal = server.api(Protocol::Rest).fails("ListShoots", json!({}), tonic::Code::Unavailable, "").await;
    server.process.line_with(&["the garden refuses Espalier", "its exec plugin has ended"]).await;
    assert!([refusal, server.process.output()].iter().all(|text| !text.contains(&fleet.token)));
}

#[tokio::test]
async fn an_expired_oidc_token_is_refreshed() {
    let fleet = Fleet::new().await;
    let fresh = fleet.user("oidc", "", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}])).await;
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let tls = rustls::ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::try_from(identity.signing_key.serialize_der()).unwrap();
    let tls = tls.with_no_client_auth().with_single_cert(vec![identity.cert.der().clone()], key).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let issuer = format!("https://localhost:{}", listener.local_addr().unwrap().port());
    // One answer serves as the discovery document and as the token's.
    let answer = json!({"token_endpoint": format!("{issuer}/token"), "id_token": fresh}).to_string();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let mut client = BufReader::new(acceptor.accept(client).await.unwrap());
            request_target(&mut client).await;
            let head = format!("HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", answer.len());
            client.write_all((head + &answer).as_bytes()).await.unwrap();
            client.shutdown().await.unwrap();
            drop(tokio::io::copy(&mut client, &mut tokio::io::sink()).await);
        }
    });

    let expired = format!("e30.{}.e30", BASE64_URL_SAFE_NO_PAD.encode(r#"{"exp":1000}"#));
    let config = json!({"id-token": expired, "refresh-token": "r", "idp-issuer-url": issuer, "client-id": "c", "client-secret": "s"});
    let user = json!({"token": null, "auth-provider": {"name": "oidc", "config": config}});
    let mut serve = espalier(["serve"]);
    serve.env("SSL_CERT_FILE", fleet.file("issuer.crt", &identity.cert.pem()));
    let server = Server::of(&mut serve, &kubeconfig(&fleet, &json!({}), &user), &fleet, "info").await.ready().await;
    server.api(Protocol::Rest).ok("ListShoots", json!({"namespace": fleet.namespace})).await;
}
