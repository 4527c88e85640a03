//! What REST and gRPC do around any operation, and the routes that need no token.

use prost_reflect::{DynamicMessage, Value as Field};
use reqwest::Method;
use serde_json::{Value, json};
use tonic::Code;
use tonic_health::pb::{HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient};
use tonic_reflection::pb::v1::{
    ServerReflectionRequest, server_reflection_client::ServerReflectionClient,
    server_reflection_request::MessageRequest,
};

use crate::support::{Fleet, Protocol, descriptors, method};

#[tokio::test]
async fn probes_documents_health_and_reflection_need_no_token() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    let server = fleet.serve(&["--controllers", "mcm"]).await;
    for path in ["/healthz", "/readyz", "/docs", "/docs/swagger-ui-bundle.js", "/"] {
        assert_eq!(server.status_of(path).await, 200, "{path}");
    }
    let document = server.get("/openapi.json").await.text().await.unwrap();
    assert!(
        document == include_str!("../../openapi/espalier.json"),
        "run: cargo run -- openapi > openapi/espalier.json"
    );

    let api = server.api(Protocol::Grpc);
    api.ok("GetMcmReplicas", shoot.key.clone()).await;
    server.concludes("mcm", "a", "").await;
    let metrics = server.get("/metrics").await.text().await.unwrap();
    assert!(metrics.contains(r#"espalier_requests_total{operation="GetMcmReplicas",code="Ok"} 1"#), "{metrics}");
    assert!(metrics.contains(r#"espalier_reconciles_total{controller="mcm",result="success"}"#), "{metrics}");

    let health = HealthClient::new(api.channel.clone()).check(HealthCheckRequest::default()).await.unwrap();
    assert_eq!(health.get_ref().status(), ServingStatus::Serving);
    let symbol = MessageRequest::FileContainingSymbol("espalier.v1.McmService".into());
    let request =
        futures::stream::iter([ServerReflectionRequest { message_request: Some(symbol), host: String::new() }]);
    let mut answers =
        ServerReflectionClient::new(api.channel).server_reflection_info(request).await.unwrap().into_inner();
    assert!(format!("{:?}", answers.message().await.unwrap()).contains("FileDescriptorResponse"));
}

#[tokio::test]
async fn every_bad_rest_request_gets_a_json_error_that_names_the_cause() {
    let fleet = Fleet::new().await;
    let shoot = fleet.shoot("a", json!({})).await;
    shoot.mcm(1).await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Rest);
    let send = async |method: Method, path: &str, body: Vec<u8>| {
        let request = api.http.request(method, format!("{}{path}", api.url)).bearer_auth(api.token.as_ref().unwrap());
        let response = request.body(body).send().await.unwrap();
        (response.status().as_u16(), response.json::<Value>().await.unwrap())
    };
    let scale = format!("/v1/namespaces/{}/shoots/a/mcm/scale-to-zero", fleet.namespace);
    let compute = "/v1/mcm-replicas/compute";
    let nested = |depth| format!(r#"{{"shoot": {}1{}}}"#, r#"{"spec":"#.repeat(depth), "}".repeat(depth));

    for (method, path, body, status, cause) in [
        (Method::POST, scale.as_str(), r#"{"dryrun": true}"#.into(), 400, "dryrun: is not a field"),
        (Method::POST, &scale, r#"{"dryRun": "true"}"#.into(), 400, "dryRun: invalid type"),
        (Method::POST, &scale, r#"{"dryRun": true, "dry_run": false}"#.into(), 400, "dryRun: is given twice"),
        (Method::POST, &scale, r#"{"dryRun": true, "dryRun": false}"#.into(), 400, "dryRun: is given twice"),
        (Method::POST, &scale, r#"{"name": "b"}"#.into(), 400, "name: is given twice"),
        (Method::POST, &format!("{scale}?dryRun=All"), String::new(), 400, "dryRun"),
        (Method::POST, &scale, "dryRun=true".into(), 400, "body: must be one JSON object"),
        (Method::POST, &scale, "{} {}".into(), 400, "body"),
        (Method::POST, compute, r#"{"shoot": []}"#.into(), 400, "shoot"),
        (Method::POST, compute, nested(32), 400, "nested deeper"),
        (Method::POST, compute, nested(10_000), 400, "nested deeper"),
        (Method::POST, compute, " ".repeat(3 * 1024 * 1024 + 1), 413, "limit"),
        (Method::POST, "/v1/clusters/a/report-reconcile", r#"{"outcome": 99}"#.into(), 400, "outcome"),
        (Method::GET, "/v1/clusters?pageSize=many", String::new(), 400, "pageSize"),
        (Method::GET, "/v1/clusters/a%2F..%2Fb", String::new(), 400, "name"),
        (Method::GET, "/v1/clusters/%FF", String::new(), 400, "name"),
        (Method::DELETE, "/v1/clusters/a", String::new(), 405, "DELETE"),
        (Method::GET, "/v1/nothing", String::new(), 404, "/docs"),
    ] {
        let (actual, error) = send(method, path, body.into_bytes()).await;
        assert!(actual == status && error["message"].as_str().unwrap().contains(cause), "{path}: {actual} {error}");
    }
    for (path, body) in [(format!("{scale}?dryRun=true"), ""), (scale.clone(), "\u{feff}{\r\n\"dry_run\": true}\r\n")] {
        assert_eq!(send(Method::POST, &path, body.into()).await.1["changed"], true);
    }
    assert_eq!(send(Method::POST, compute, nested(31).into_bytes()).await.0, 200);
    assert_eq!(fleet.proxy.writes(), [""; 0]);
}

#[tokio::test]
async fn grpc_refuses_what_json_cannot_say() {
    let fleet = Fleet::new().await;
    let server = fleet.serve(&[]).await;
    let api = server.api(Protocol::Grpc);
    // An empty name would make the access review one for all names.
    api.fails("GetMcmReplicas", json!({"name": "a"}), Code::InvalidArgument, "namespace").await;
    api.fails("GetCluster", json!({}), Code::InvalidArgument, "name").await;
    api.fails("ComputeMcmReplicas", json!({"shoot": {"spec": "x".repeat(3 * 1024 * 1024)}}), Code::OutOfRange, "")
        .await;

    let rpc = method("PatchClusterStatus");
    let mut patch = DynamicMessage::new(descriptors().get_message_by_name("google.protobuf.Struct").unwrap());
    patch.transcode_from(&prost_types::Struct { fields: [("a".into(), f64::NAN.into())].into() }).unwrap();
    let mut request = DynamicMessage::deserialize(rpc.input(), json!({"name": "a"})).unwrap();
    request.set_field_by_name("patch", Field::Message(patch));
    let failure = api.send_grpc(&rpc, request).await.unwrap_err();
    assert_eq!((failure.code, failure.detail.as_str()), (Code::InvalidArgument, "patch"));
}
