use futures::future::join_all;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tonic::Code;

use crate::support::{DEADLINE, Fleet, PROTOCOLS, Protocol, Server, assert_includes, eventually};

async fn limited(fleet: &Fleet, limits: &str) -> Server {
    fleet.serve(&["--config", &fleet.file("config.yaml", &format!("limits: {{{limits}}}"))]).await
}

async fn reader(fleet: &Fleet, name: &str) -> String {
    fleet
        .user(name, "", json!([{"apiGroups": ["core.gardener.cloud"], "resources": ["shoots"], "verbs": ["get"]}]))
        .await
}

#[tokio::test]
async fn size_nesting_and_pages_follow_the_configuration() {
    let fleet = Fleet::new().await;
    join_all(["a", "b", "c"].map(|name| fleet.shoot(name, json!({})))).await;
    let server = limited(&fleet, "bodyBytes: 1000, nesting: 3, pageSize: 2").await;
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        api.fails("ComputeMcmReplicas", json!({"shoot": {"spec": {}, "note": "x".repeat(1000)}}), Code::OutOfRange, "")
            .await;
        assert_includes(
            &api.ok("ListShoots", json!({"namespace": fleet.namespace})).await,
            &json!({"shoots": [{}, {}], "totalSize": 3}),
        );
        api.fails("ListShoots", json!({"pageSize": 1001}), Code::InvalidArgument, "pageSize").await;
    }
    let deep = json!({"shoot": {"spec": {"a": {"b": {}}}}});
    server.api(Protocol::Rest).fails("ComputeMcmReplicas", deep, Code::InvalidArgument, "shoot").await;
    assert_eq!(server.cli(&["get", "shoots", "-n", &fleet.namespace]).await.success().lines().count(), 4);
}

#[tokio::test]
async fn one_caller_cannot_take_the_others_share() {
    let fleet = Fleet::new().await;
    let key = fleet.shoot("a", json!({})).await.key;
    let tokens = join_all(["one", "two", "three"].map(|name| reader(&fleet, name))).await;
    let server = limited(&fleet, "streams: 2, requestsInFlight: 2").await;
    let [one, two, three] = [0, 1, 2].map(|index| server.api(Protocol::Rest).with_token(Some(&tokens[index])));

    let (first, _second) = (one.watch("WatchShoots", key.clone()).await, two.watch("WatchShoots", key.clone()).await);
    one.fails("WatchShoots", key.clone(), Code::ResourceExhausted, "").await;
    three.fails("WatchShoots", key.clone(), Code::Unavailable, "").await;
    drop(first);
    three.shows("WatchShoots", key.clone(), json!({})).await;

    let held = fleet.proxy.hold("/shoots/a");
    let meanwhile = async {
        held.reached().await;
        one.fails("GetShoot", key.clone(), Code::ResourceExhausted, "").await;
        two.ok("GetShoot", key.clone()).await;
        held.lift();
    };
    tokio::join!(one.ok("DescribeShoot", key.clone()), meanwhile);

    let server = limited(&fleet, "callerRequestsPerSecond: 1").await;
    let api = server.api(Protocol::Rest);
    let refusal = eventually(async || {
        let answer = api.http.get(format!("{}/v1/summary", api.url)).bearer_auth(&tokens[0]).send().await.unwrap();
        if answer.status() == 429 { Ok(answer) } else { Err("429".into()) }
    });
    assert_eq!(refusal.await.headers()["retry-after"], "1");
    api.ok("GetShoot", key).await;
}

#[tokio::test]
async fn a_flood_of_bad_tokens_reaches_neither_the_garden_nor_a_known_caller() {
    let fleet = Fleet::new().await;
    let server = limited(&fleet, "badTokensPerSecond: 1").await;
    let api = server.api(Protocol::Grpc);
    api.ok("ListControllers", json!({})).await;
    let mut turned_away = 0;
    for index in 0..300 {
        let code =
            api.with_token(Some(&format!("bad-{index}"))).call("ListControllers", json!({})).await.unwrap_err().code;
        turned_away += usize::from(code == Code::ResourceExhausted);
    }
    let reviews = fleet.proxy.requests("tokenreviews");
    assert!(turned_away > 200 && reviews + turned_away == 301, "{reviews} reviews, {turned_away} turned away");
    // Until the known token is reviewed again, with the budget kept empty.
    eventually(async || {
        drop(api.with_token(Some(&format!("bad-{}", fastrand::u64(..)))).call("ListControllers", json!({})).await);
        let before = fleet.proxy.requests("tokenreviews");
        api.ok("ListControllers", json!({})).await;
        (fleet.proxy.requests("tokenreviews") > before).then_some(()).ok_or("a new review".into())
    })
    .await;
}

#[tokio::test]
async fn slow_clients_and_slow_calls_are_ended() {
    let fleet = Fleet::new().await;
    let key = fleet.shoot("a", json!({})).await.key;
    let server = limited(&fleet, "slowClientTimeout: 1s, requestTimeout: 2s").await;
    let api = server.api(Protocol::Rest);
    let head = format!("POST /v1/images/resolve HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {}\r\n", fleet.token);
    let unfinished_body = format!("{head}content-length: 9\r\n\r\n{{");
    let dawdle = async |sent: &str| {
        let (mut stream, mut answer) =
            (TcpStream::connect(api.url.trim_start_matches("http://")).await.unwrap(), Vec::new());
        stream.write_all(sent.as_bytes()).await.unwrap();
        drop(tokio::time::timeout(DEADLINE, stream.read_to_end(&mut answer)).await.expect(sent));
        String::from_utf8_lossy(&answer).into_owned()
    };
    let answers =
        join_all([&unfinished_body, "", "PRI * HT", "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", &head].map(dawdle)).await;
    assert!(answers[0].starts_with("HTTP/1.1 400") && answers[0].contains("has not arrived"), "{}", answers[0]);

    let _held = fleet.proxy.hold("/shoots/a");
    assert!(api.fails("GetMaintenancePreview", key, Code::Unavailable, "").await.contains("no answer after 2s"));
}

#[tokio::test]
async fn each_write_is_audited_with_its_outcome_though_the_caller_hangs_up() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let (token, server) = (reader(&fleet, "reader").await, fleet.serve(&[]).await);
    let api = server.api(Protocol::Rest);
    let audited = async |part: &str| {
        serde_json::from_str::<Value>(&server.process.line_with(&["espalier::audit", part]).await).unwrap()
    };

    api.with_token(Some(&token)).fails("WakeShoot", shoot.key.clone(), Code::PermissionDenied, "").await;
    let user = format!("system:serviceaccount:{}:reader", fleet.namespace);
    assert_includes(&audited("WakeShoot").await, &json!({"user": user, "name": "a", "code": "PermissionDenied"}));

    let (held, url) =
        (fleet.proxy.hold("PATCH"), format!("{}/v1/namespaces/{}/shoots/a/hibernate", api.url, fleet.namespace));
    tokio::select! {
        answer = api.http.post(url).bearer_auth(&fleet.token).header("x-request-id", "mine-1").send() => panic!("{answer:?}"),
        () = held.reached() => held.lift(),
    }
    assert_includes(&audited("HibernateShoot").await, &json!({"code": "Ok", "dry_run": false, "request_id": "mine-1"}));
    let answer = api.http.get(format!("{}/healthz", api.url)).header("x-request-id", "a \"b\"").send().await.unwrap();
    assert_eq!(answer.headers()["x-request-id"].len(), 16);

    // Such a write is also waited for when the server stops.
    let held = fleet.proxy.hold("PATCH");
    let address = api.url.trim_start_matches("http://");
    let mut caller = TcpStream::connect(address).await.unwrap();
    let path = format!("/v1/namespaces/{}/shoots/a/maintain", fleet.namespace);
    let request = format!("POST {path} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {}\r\n\r\n", fleet.token);
    caller.write_all(request.as_bytes()).await.unwrap();
    held.reached().await;
    drop(caller);
    server.process.signal("TERM");
    eventually(async || TcpStream::connect(address).await.err().ok_or("a closed port".into())).await;
    held.lift();
    assert_includes(&audited("MaintainShoot").await, &json!({"code": "Ok"}));
    assert!(server.process.exit().await.success());
}

#[tokio::test]
async fn rights_are_checked_before_a_body_is_decoded_and_its_values_are_limited() {
    let fleet = Fleet::new().await;
    let nobody = fleet.user("nobody", "", json!([])).await;
    let server = limited(&fleet, "bodyValues: 50").await;
    let zeros = json!({"a": vec![0; 50]});
    for api in PROTOCOLS.map(|protocol| server.api(protocol)) {
        let patch = json!({"name": "a", "patch": zeros});
        api.with_token(Some(&nobody)).fails("PatchClusterStatus", patch.clone(), Code::PermissionDenied, "").await;
        assert!(api.fails("PatchClusterStatus", patch, Code::OutOfRange, "").await.contains("limits.bodyValues"));
        api.with_token(Some(&nobody)).fails("PreviewMaintenance", json!({"shoot": zeros}), Code::OutOfRange, "").await;
    }
}

#[tokio::test]
async fn large_rows_make_shorter_messages_and_a_watch_still_gets_them_all() {
    let fleet = Fleet::new().await;
    let labels: Value = (0..1000).map(|index| (format!("label-{index}"), "x".repeat(60))).collect();
    let names: Vec<String> = (0..10).map(|index| format!("s{index}")).collect();
    join_all(names.iter().map(|name| fleet.shoot(name, json!({"metadata": {"labels": labels}})))).await;
    let server = fleet.serve(&[]).await;
    let mut watch = server.api(Protocol::Grpc).watch("WatchShoots", json!({"namespace": fleet.namespace})).await;
    let mut rows = 0;
    while rows < names.len() {
        let in_message = watch.read().await.unwrap()["shoots"].as_array().map_or(0, Vec::len);
        assert!(in_message <= 4, "{in_message} rows");
        rows += in_message;
    }
}

#[tokio::test]
async fn bodies_that_never_end_take_their_pool_and_fail_no_list() {
    let fleet = Fleet::new().await;
    let labels: Value = (0..1000).map(|index| (format!("label-{index}"), "x".repeat(60))).collect();
    fleet.shoot("a", json!({"metadata": {"labels": labels}})).await;
    let server = limited(&fleet, "memoryInFlightBytes: 1048576, slowClientTimeout: 5m").await;
    let mut stalled = Vec::new();
    for name in ["nobody-1", "nobody-2"] {
        let token = fleet.user(name, "", json!([])).await;
        let head = format!(
            "POST /v1/maintenance/preview HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {token}\r\ncontent-length: 300000\r\n\r\n"
        );
        let mut connection = TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
        connection.write_all((head + &" ".repeat(200_000)).as_bytes()).await.unwrap();
        stalled.push(connection);
    }
    // Once they count as calls, what they have sent is read at once.
    eventually(async || {
        let metrics = server.get("/metrics").await.text().await.unwrap();
        if metrics.contains("in_flight 2") { Ok(()) } else { Err(metrics) }
    })
    .await;
    let api = server.api(Protocol::Rest);
    api.shows("ListShoots", json!({"namespace": fleet.namespace}), json!({"totalSize": 1})).await;
    let large = json!({"shoot": {"spec": {}, "note": "x".repeat(40_000)}});
    api.fails("ComputeMcmReplicas", large.clone(), Code::Unavailable, "").await;
    drop(stalled);
    api.shows("ComputeMcmReplicas", large, json!({})).await;
}
