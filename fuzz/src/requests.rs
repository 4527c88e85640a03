//! What the two targets for requests share.

use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor};
use tonic::Status;

use crate::{
    api::request::{Encoding, Opened},
    error::Error,
    rules::limits::{Count, Limits},
};

static REQUESTS: LazyLock<Vec<MessageDescriptor>> = LazyLock::new(|| {
    let pool = DescriptorPool::decode(&include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"))[..]).unwrap();
    pool.services().flat_map(|service| service.methods().map(|rpc| rpc.input()).collect::<Vec<_>>()).collect()
});

/// The server's own conversion needs tonic-types, and no target looks at the details.
impl From<Error> for Status {
    fn from(error: Error) -> Self {
        Self::invalid_argument(error.to_string())
    }
}

/// Every request of the API. An input is tried as each of them.
pub fn all() -> &'static [MessageDescriptor] {
    &REQUESTS
}

/// Reads a request as the gateway does, and gives what its handler would get.
///
/// It asserts that the second step cannot change what the first has authorised.
pub fn read(input: &MessageDescriptor, encoding: &Encoding, body: &[u8]) -> Option<DynamicMessage> {
    let Opened { simple_fields, undecoded } = encoding.open(input, body).ok()?;
    undecoded.memory_needed(&Limits { body_values: Count::new(200), ..Limits::default() }).ok()?;
    let rest = undecoded.into_protobuf().ok()?;
    let others = DynamicMessage::decode(input.clone(), rest.as_slice()).ok()?;
    assert!(others.fields().all(|(field, _)| field.is_list() || field.kind().as_message().is_some()));
    Some(DynamicMessage::decode(input.clone(), [rest, simple_fields.encode_to_vec()].concat().as_slice()).unwrap())
}
