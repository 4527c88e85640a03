//! The gRPC client. A request's type names its RPC and its response, and one untyped call carries them all.

use anyhow::{Context, Result};
use bytes::{Buf, BufMut, Bytes};
use futures::future::BoxFuture;
use http::{HeaderValue, header::AUTHORIZATION};
use prost::Message;
use tonic::{
    Code, Request, Status, Streaming,
    client::Grpc,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    transport::Channel,
};

use super::exit::CommandError;
use crate::api::{
    proto,
    rpc::{StreamingRpc, UnaryRpc},
};

const MAX_RESPONSE_BYTES: usize = 256 * 1024 * 1024;
const PAGE_SIZE: i32 = 1000;

/// A connection to a server, signed in.
#[derive(Clone)]
pub struct Client {
    grpc: Grpc<Channel>,
    authorization: HeaderValue,
    /// The kubeconfig's namespace, if it names one.
    pub namespace: Option<String>,
}

impl Client {
    /// A client that sends `authorization` with every call.
    pub fn new(channel: Channel, authorization: HeaderValue, namespace: Option<String>) -> Self {
        Self { grpc: Grpc::new(channel).max_decoding_message_size(MAX_RESPONSE_BYTES), authorization, namespace }
    }

    /// The namespace of the Shoot `name`: the one that was `given`, or else the kubeconfig's.
    pub fn shoot_namespace(&self, given: Option<String>, name: &str) -> Result<String, CommandError> {
        given.or_else(|| self.namespace.clone()).ok_or_else(|| {
            CommandError::usage(format!("name the namespace of {name} with -n, or set one in the kubeconfig's context"))
        })
    }

    /// Calls an RPC that has one response.
    pub async fn call<R: UnaryRpc>(&self, request: &R) -> Result<R::Response> {
        decode(&self.call_encoded(R::PATH, request.encode_to_vec()).await?)
    }

    /// Follows the pages of a list. Returns the first page, which may say more than the others, with the rows of all.
    pub async fn list<R: ListRpc>(&self, mut request: R) -> Result<R::Response> {
        request.set_page(String::new());
        let mut list = self.call(&request).await?;
        let mut token = R::take_page_token(&mut list);
        while !token.is_empty() {
            request.set_page(token);
            let mut page = self.call(&request).await?;
            R::rows(&mut list).append(R::rows(&mut page));
            token = R::take_page_token(&mut page);
        }
        Ok(list)
    }

    /// Calls an RPC that has a stream of responses.
    pub async fn watch<R: StreamingRpc>(&self, request: &R) -> Result<Responses<R::Response>> {
        Ok(Responses { encoded: self.send(R::PATH, request.encode_to_vec()).await?, decode })
    }

    fn call_encoded<'a>(&'a self, path: &'a str, request: Vec<u8>) -> BoxFuture<'a, Result<Bytes>> {
        Box::pin(async move { self.send(path, request).await?.next().await?.context("the server sent no answer") })
    }

    /// Calls any RPC by its gRPC path. On the wire, a single response is a stream of one.
    pub async fn send(&self, path: &str, request: Vec<u8>) -> Result<EncodedResponses> {
        let mut request = Request::new(request);
        request.metadata_mut().as_mut().insert(AUTHORIZATION, self.authorization.clone());
        let mut grpc = self.grpc.clone();
        grpc.ready().await?;
        let response = grpc.server_streaming(request, path.parse()?, Verbatim).await.map_err(CommandError::from)?;
        Ok(EncodedResponses(response.into_inner()))
    }
}

/// The responses of one call, in protobuf.
pub struct EncodedResponses(Streaming<Bytes>);

impl EncodedResponses {
    /// The next response, or `None` after the last.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        Ok(self.0.message().await.map_err(CommandError::from)?)
    }
}

/// The responses of one call.
pub struct Responses<M> {
    encoded: EncodedResponses,
    decode: fn(&[u8]) -> Result<M>,
}

impl<M> Responses<M> {
    /// The next response, or `None` after the last.
    pub async fn next(&mut self) -> Result<Option<M>> {
        self.encoded.next().await?.as_deref().map(self.decode).transpose()
    }
}

fn decode<M: Message + Default>(encoded: &[u8]) -> Result<M> {
    M::decode(encoded).map_err(|error| undecodable(&error))
}

/// The error for a response that does not fit its type.
pub fn undecodable(error: &prost::DecodeError) -> anyhow::Error {
    CommandError::new(Code::Internal, format!("cannot decode the response: {error}")).into()
}

/// The request of a list that comes in pages.
pub trait ListRpc: UnaryRpc {
    /// What the list holds.
    type Row;

    /// Asks for the page of this token, with as many rows as a page can have.
    fn set_page(&mut self, token: String);
    /// The rows of a page.
    fn rows(page: &mut Self::Response) -> &mut Vec<Self::Row>;
    /// Takes out the token of the page that follows, which is empty on the last.
    fn take_page_token(page: &mut Self::Response) -> String;
}

/// Implements [`ListRpc`] for each request, given the field of its response that holds the rows.
macro_rules! list_rpcs {
    ($($request:ident => $rows:ident: $row:ident;)*) => {$(
        impl ListRpc for proto::$request {
            type Row = proto::$row;

            fn set_page(&mut self, token: String) {
                self.page_size = PAGE_SIZE;
                self.page_token = token;
            }

            fn rows(page: &mut Self::Response) -> &mut Vec<Self::Row> {
                &mut page.$rows
            }

            fn take_page_token(page: &mut Self::Response) -> String {
                std::mem::take(&mut page.next_page_token)
            }
        }
    )*};
}

list_rpcs! {
    GetForecastRequest => events: ForecastEvent;
    ListBackupReadinessRequest => shoots: BackupReadiness;
    ListBackupsRequest => backups: BackupVersion;
    ListClustersRequest => clusters: Cluster;
    ListControllersRequest => controllers: Controller;
    ListPoolsRequest => pools: Pool;
    ListProblemsRequest => problems: Problem;
    ListRolloutsRequest => rollouts: Rollout;
    ListSeedsRequest => seeds: Seed;
    ListShadowWritesRequest => writes: ShadowWrite;
    ListShootsRequest => shoots: Shoot;
    ListWorkerStatesRequest => worker_states: WorkerState;
    PreviewForecastRequest => events: ForecastEvent;
}

/// Passes encoded messages through as they are.
struct Verbatim;

impl Codec for Verbatim {
    type Encode = Vec<u8>;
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

impl Encoder for Verbatim {
    type Item = Vec<u8>;
    type Error = Status;

    fn encode(&mut self, message: Vec<u8>, buffer: &mut EncodeBuf) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Verbatim {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}
