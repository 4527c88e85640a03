//! What the generated code for each RPC builds on, in the server and in the client.
//!
//! A request gets its type just before its handler runs, and an answer loses its type right after. So all the code
//! around the handlers is compiled once, and not once for each RPC.

use std::any::Any;

use futures::{
    Stream, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use http::Extensions;
use prost::Message;
use serde::Serialize;
use tonic::{Request, Response, Status, metadata::MetadataMap};

/// The request of an RPC that has one response.
pub trait UnaryRpc: Message {
    /// The RPC's gRPC path.
    const PATH: &'static str;
    /// What the server answers.
    type Response: Message + Default;
}

/// The request of an RPC that has a stream of responses.
pub trait StreamingRpc: Message {
    /// The RPC's gRPC path.
    const PATH: &'static str;
    /// One message of the stream.
    type Response: Message + Default;
}

/// A response of any RPC, or a message within one.
pub trait Answer: Any + Send {
    /// Encodes it for gRPC.
    fn to_protobuf(&self) -> Vec<u8>;

    /// Writes it as proto3's JSON: on one line, with zeros and empty lists.
    fn to_json(&self) -> Result<String, Status>;
}

impl<M: Message + Serialize + Any> Answer for M {
    fn to_protobuf(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    fn to_json(&self) -> Result<String, Status> {
        serde_json::to_string(self).map_err(cannot_encode)
    }
}

/// All that a handler answers. For a unary RPC this is a stream of one.
pub type Answers = BoxStream<'static, Result<Box<dyn Answer>, Status>>;

/// A handler that has yet to answer.
pub type PendingAnswers<'a> = BoxFuture<'a, Result<Answers, Status>>;

/// A request of any RPC, on its way to the handler.
pub struct Call {
    /// The request in protobuf.
    pub encoded: Vec<u8>,
    /// What the gateway tells the handler beside it.
    pub extensions: Extensions,
}

impl Call {
    /// Decodes the request as the type that its handler takes.
    pub fn into_request<M: Message + Default>(self) -> Result<Request<M>, Status> {
        let message = M::decode(self.encoded.as_slice()).map_err(cannot_decode)?;
        Ok(Request::from_parts(MetadataMap::new(), self.extensions, message))
    }
}

/// Erases the type of a unary handler's reply.
pub fn unary<M: Answer + 'static>(reply: BoxFuture<Result<Response<M>, Status>>) -> PendingAnswers {
    Box::pin(async { Ok(only(Box::new(reply.await?.into_inner()))) })
}

/// Erases the type of a streaming handler's reply.
pub fn streaming<M, S>(reply: BoxFuture<Result<Response<S>, Status>>) -> PendingAnswers
where
    M: Answer + 'static,
    S: Stream<Item = Result<M, Status>> + Send + 'static,
{
    Box::pin(async { Ok(reply.await?.into_inner().map(|message| Ok(Box::new(message?) as Box<dyn Answer>)).boxed()) })
}

fn only(answer: Box<dyn Answer>) -> Answers {
    stream::iter([Ok(answer)]).boxed()
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
fn cannot_encode(error: serde_json::Error) -> Status {
    Status::internal(format!("cannot encode the response: {error}"))
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
fn cannot_decode(error: prost::DecodeError) -> Status {
    Status::invalid_argument(format!("cannot decode the request: {:.500}", error.to_string()))
}
