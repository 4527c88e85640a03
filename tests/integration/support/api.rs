//! Calls any RPC by either protocol, so that one test covers both.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use bytes::{Buf, Bytes};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MethodDescriptor, SerializeOptions};
use serde_json::Value;
use tonic::{
    Code, Status, Streaming,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    transport::Channel,
};
use tonic_types::StatusExt;

use super::{eventually, includes, watch::Watch};

pub fn descriptors() -> &'static DescriptorPool {
    static POOL: LazyLock<DescriptorPool> = LazyLock::new(|| {
        DescriptorPool::decode(&include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"))[..]).unwrap()
    });
    &POOL
}

pub fn method(rpc: &str) -> MethodDescriptor {
    descriptors().services().find_map(|service| service.methods().find(|method| method.name() == rpc)).expect(rpc)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Rest,
    Grpc,
}

pub const PROTOCOLS: [Protocol; 2] = [Protocol::Rest, Protocol::Grpc];

#[derive(Debug)]
pub struct Failure {
    pub code: Code,
    pub message: String,
    /// The reason of a refusal, or the field of a bad request.
    pub detail: String,
}

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub http: reqwest::Client,
    pub channel: Channel,
    pub token: Option<String>,
    protocol: Protocol,
}

impl Api {
    pub fn new(url: String, token: String, protocol: Protocol) -> Self {
        drop(rustls::crypto::aws_lc_rs::default_provider().install_default());
        // A request must not race the server's closing of an idle connection.
        let http = reqwest::Client::builder().pool_idle_timeout(Duration::from_secs(2));
        let http = http.no_proxy().tls_certs_only([]).build().unwrap();
        Self {
            channel: Channel::from_shared(url.clone()).unwrap().connect_lazy(),
            url,
            http,
            token: Some(token),
            protocol,
        }
    }

    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(str::to_owned), ..self.clone() }
    }

    pub async fn ok(&self, rpc: &str, request: Value) -> Value {
        self.call(rpc, request).await.unwrap_or_else(|failure| panic!("{:?} {rpc}: {failure:?}", self.protocol))
    }

    /// Expects a failure with this code and detail, and returns its message.
    pub async fn fails(&self, rpc: &str, request: Value, code: Code, detail: &str) -> String {
        let failure = self.call(rpc, request).await.expect_err(rpc);
        assert_eq!((failure.code, failure.detail.as_str()), (code, detail), "{:?} {rpc}: {failure:?}", self.protocol);
        failure.message
    }

    /// Waits until the answer includes `expected`, as it will once the caches have seen a change.
    pub async fn shows(&self, rpc: &str, request: Value, expected: Value) -> Value {
        eventually(async || match self.call(rpc, request.clone()).await {
            Ok(answer) if includes(&answer, &expected) => Ok(answer),
            answer => Err(format!("{expected} from {rpc}, which gives {:?}", answer.map(|it| it.to_string()))),
        })
        .await
    }

    /// Waits until the call fails with this code, and returns its message.
    pub async fn comes_to_fail(&self, rpc: &str, request: Value, code: Code) -> String {
        eventually(async || match self.call(rpc, request.clone()).await {
            Err(failure) if failure.code == code => Ok(failure.message),
            answer => Err(format!("{code:?} from {rpc}, which gives {answer:?}")),
        })
        .await
    }

    /// Of a watch, this is the first message.
    pub async fn call(&self, rpc: &str, request: Value) -> Result<Value, Failure> {
        self.messages(rpc, request).await?.next().await.unwrap()
    }

    /// The whole of a document that comes in pieces.
    pub async fn text(&self, rpc: &str, request: Value) -> String {
        let pieces = self.messages(rpc, request).await.unwrap();
        pieces.map(|piece| piece.unwrap()["text"].as_str().unwrap().to_owned()).collect().await
    }

    pub async fn watch(&self, rpc: &str, request: Value) -> Watch {
        Watch::new(self.messages(rpc, request).await.unwrap())
    }

    /// The messages of the answer as they arrive. Unlike a [`Watch`], this keeps none of them.
    pub async fn messages(&self, rpc: &str, request: Value) -> Result<Messages, Failure> {
        match self.protocol {
            Protocol::Rest => self.call_rest(&method(rpc), request).await,
            Protocol::Grpc => self.call_grpc(&method(rpc), request).await,
        }
    }

    /// The time from sending a call that must succeed to the last byte of its answer.
    #[allow(dead_code, reason = "for the benchmark")]
    pub async fn timed(&self, rpc: &str, request: Value) -> Duration {
        let method = method(rpc);
        let message = DynamicMessage::deserialize(method.input(), request.clone()).unwrap();
        let rest = self.rest_request(&method, request);
        let started = Instant::now();
        match self.protocol {
            Protocol::Rest => drop(rest.send().await.unwrap().error_for_status().unwrap().bytes().await.unwrap()),
            Protocol::Grpc => drop(self.send_grpc(&method, message).await.unwrap()),
        }
        started.elapsed()
    }

    fn rest_request(&self, method: &MethodDescriptor, mut request: Value) -> reqwest::RequestBuilder {
        let options = serde_json::to_value(method.options()).unwrap();
        let (verb, path) =
            options["[google.api.http]"].as_object().unwrap().iter().find(|(key, _)| *key != "body").unwrap();
        let mut path = path.as_str().unwrap().to_owned();
        let fields = request.as_object_mut().unwrap();
        fields.retain(|name, value| {
            let is_bound = path.contains(&format!("{{{name}}}"));
            let encoded: String =
                form_urlencoded::byte_serialize(value.as_str().unwrap_or_default().as_bytes()).collect();
            path = path.replace(&format!("{{{name}}}"), &encoded);
            !is_bound
        });
        let mut call = if verb == "get" {
            let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
            let query = form_urlencoded::Serializer::new(String::new())
                .extend_pairs(fields.iter().map(|(k, v)| (k, text(v))))
                .finish();
            self.http.get(format!("{}{path}?{query}", self.url))
        } else {
            self.http.request(verb.to_uppercase().parse().unwrap(), format!("{}{path}", self.url)).json(&request)
        };
        if let Some(token) = &self.token {
            call = call.bearer_auth(token);
        }
        call
    }

    async fn call_rest(&self, method: &MethodDescriptor, request: Value) -> Result<Messages, Failure> {
        let response = self.rest_request(method, request).send().await.unwrap();
        if response.headers()["content-type"] == "text/event-stream" {
            return Ok(stream::unfold((response, Vec::new()), next_event).boxed());
        }
        if response.headers()["content-type"].to_str().unwrap().starts_with("text/") {
            return Ok(stream::iter([Ok(serde_json::json!({"text": response.text().await.unwrap()}))]).boxed());
        }
        let (status, body): (_, Value) = (response.status().as_u16(), response.json().await.unwrap());
        if status == 200 {
            return Ok(stream::iter([Ok(body)]).boxed());
        }
        let usual = [(3, 400), (5, 404), (7, 403), (8, 429), (9, 400), (10, 409), (11, 413), (14, 503), (16, 401)];
        assert!(usual.contains(&(body["code"].as_u64().unwrap(), status)), "HTTP {status} with {body}");
        Err(Failure::from(&body))
    }

    async fn call_grpc(&self, method: &MethodDescriptor, request: Value) -> Result<Messages, Failure> {
        let output = method.output();
        let messages = self.stream_grpc(method, DynamicMessage::deserialize(method.input(), request).unwrap()).await?;
        let to_json = move |message: Result<Bytes, Status>| {
            let options = SerializeOptions::new().skip_default_fields(false);
            let message = DynamicMessage::decode(output.clone(), message?).unwrap();
            Ok(message.serialize_with_options(serde_json::value::Serializer, &options).unwrap())
        };
        Ok(messages.map(to_json).boxed())
    }

    pub async fn send_grpc(&self, method: &MethodDescriptor, message: DynamicMessage) -> Result<Bytes, Failure> {
        Ok(self.stream_grpc(method, message).await?.message().await?.unwrap())
    }

    async fn stream_grpc(
        &self,
        method: &MethodDescriptor,
        message: DynamicMessage,
    ) -> Result<Streaming<Bytes>, Failure> {
        let mut request = tonic::Request::new(message);
        if let Some(token) = &self.token {
            request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
        }
        let mut client = tonic::client::Grpc::new(self.channel.clone());
        client.ready().await.unwrap();
        let path = format!("/{}/{}", method.parent_service().full_name(), method.name()).parse().unwrap();
        Ok(client.server_streaming(request, path, Dynamic).await?.into_inner())
    }
}

type Messages = BoxStream<'static, Result<Value, Failure>>;
/// With the bytes that were read and not used yet.
type Events = (reqwest::Response, Vec<u8>);

async fn next_event((mut response, mut unread): Events) -> Option<(Result<Value, Failure>, Events)> {
    loop {
        if let Some(end) = unread.windows(2).position(|pair| pair == b"\n\n") {
            let event = String::from_utf8(unread.drain(..end + 2).collect()).unwrap();
            let (head, data) = event.split_once("data: ").unwrap();
            let data = serde_json::from_str(data).unwrap();
            return Some((
                if head == "event: error\n" { Err(Failure::from(&data)) } else { Ok(data) },
                (response, unread),
            ));
        }
        unread.extend(response.chunk().await.unwrap()?);
    }
}

impl From<&Value> for Failure {
    fn from(body: &Value) -> Self {
        let detail =
            body["details"][0]["reason"].as_str().or(body["details"][0]["fieldViolations"][0]["field"].as_str());
        Self {
            code: Code::from_i32(serde_json::from_value(body["code"].clone()).unwrap()),
            message: body["message"].as_str().unwrap().to_owned(),
            detail: detail.unwrap_or_default().to_owned(),
        }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        let field = status.get_details_bad_request().map(|details| details.field_violations[0].field.clone());
        let detail = status.get_details_error_info().map(|info| info.reason).or(field).unwrap_or_default();
        Self { code: status.code(), message: status.message().to_owned(), detail }
    }
}

/// Sends any message, and leaves the answer encoded.
struct Dynamic;

impl Codec for Dynamic {
    type Encode = DynamicMessage;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Dynamic {
    type Item = DynamicMessage;
    type Error = Status;

    fn encode(&mut self, message: DynamicMessage, buffer: &mut EncodeBuf) -> Result<(), Status> {
        message.encode(buffer).unwrap();
        Ok(())
    }
}

impl Decoder for Dynamic {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
