use serde_json::json;

use crate::support::{Fleet, Process, Protocol, Ran, espalier, eventually};

#[tokio::test]
async fn both_protocols_are_served_and_a_new_certificate_is_picked_up() {
    let fleet = Fleet::new().await;
    let [old, new] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap());
    let (cert, key) = (fleet.file("tls.crt", &old.cert.pem()), fleet.file("tls.key", &old.signing_key.serialize_pem()));
    let server = fleet.spawn(&["--tls-cert", &cert, "--tls-key", &key]).await;
    let url = server.api(Protocol::Rest).url.replace("http:", "https:");
    let is_served_with = async |pem: String| {
        let trusted = reqwest::Certificate::from_pem(pem.as_bytes()).unwrap();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([trusted]).build().unwrap();
        let answer = client.get(format!("{url}/v1/summary")).bearer_auth(&fleet.token).send().await;
        answer.and_then(reqwest::Response::error_for_status).map(drop).map_err(|error| format!("{error:?}"))
    };
    eventually(async || is_served_with(old.cert.pem()).await).await;
    Ran::of(server.command(&["summary", "--certificate-authority", &cert]).env("ESPALIER", &url)).await.success();
    assert!(server.api(Protocol::Grpc).call("GetSummary", json!({})).await.is_err());
    for (url, way_out) in [(url.clone(), "--certificate-authority"), (url.replace("https:", "http:"), "https")] {
        let ran = Ran::of(server.command(&["summary"]).env("ESPALIER", url)).await;
        assert!(ran.code == 6 && ran.stderr.contains(way_out), "{}", ran.stderr);
    }

    // Between the two writes the pair does not match.
    fleet.file("tls.crt", &new.cert.pem().replace('\n', "\r\n"));
    server.process.line_with(&["the earlier certificate stays in use"]).await;
    is_served_with(old.cert.pem()).await.unwrap();
    fleet.file("tls.key", &new.signing_key.serialize_pem());
    eventually(async || is_served_with(new.cert.pem()).await).await;
}

#[tokio::test]
async fn an_open_address_without_tls_is_refused_before_it_is_bound() {
    let fleet = Fleet::new().await;
    let mut command = espalier(["serve", "--listen", "0.0.0.0:0", "--kubeconfig"]);
    assert!(Process::spawn(command.arg(fleet.proxy.kubeconfig())).failure().await.contains("--insecure-plaintext"));
}
