//! Reads a request in two steps, so that a caller without rights costs no more than the bytes that they have sent.
//!
//! The first step decodes only the request's simple fields, such as names and flags. They are all that the gateway
//! needs to authorise the call. Whole objects and lists take many times their size once they are decoded, so they stay
//! as they came until the caller has the right, they have been counted, and there is memory for them.

mod fields;
mod json;
mod protobuf;

use prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor};
use tonic::Status;

use crate::rules::limits::Limits;

/// The memory that one decoded value may take while its request is served.
const BYTES_PER_VALUE: usize = 512;
/// How many copies of a request's text exist at most while it is served.
const COPIES_OF_TEXT: usize = 4;

/// How a request is written.
pub enum Encoding {
    /// A JSON body, and the fields that the path and the query give, by name.
    Json { url_fields: Vec<(String, String)> },
    /// One gRPC frame.
    Protobuf,
}

/// A request after the first step.
pub struct Opened {
    /// The fields that hold one string, number, flag or enum.
    pub simple_fields: DynamicMessage,
    pub undecoded: Undecoded,
}

/// The fields of a request that hold messages or lists. It never has a simple field, so it cannot change what was
/// authorised.
pub enum Undecoded {
    Json(json::Fields),
    Protobuf(protobuf::Fields),
}

impl Encoding {
    /// Decodes the simple fields of a request of the type `input`.
    pub fn open(&self, input: &MessageDescriptor, body: &[u8]) -> Result<Opened, Status> {
        let (simple_fields, undecoded) = match self {
            Self::Json { url_fields } => {
                let (simple_fields, rest) = json::open(input, url_fields, body)?;
                (simple_fields, Undecoded::Json(rest))
            }
            Self::Protobuf => {
                let (simple_fields, rest) = protobuf::open(input, body)?;
                (simple_fields, Undecoded::Protobuf(rest))
            }
        };
        Ok(Opened { simple_fields, undecoded })
    }
}

/// The memory that serving a request's simple fields may take.
pub fn memory_for_text(simple_fields: &DynamicMessage) -> usize {
    simple_fields.encoded_len().saturating_mul(COPIES_OF_TEXT)
}

impl Undecoded {
    /// The memory that serving these fields may take. It allocates nothing, and fails on input past the limits.
    pub fn memory_needed(&self, limits: &Limits) -> Result<usize, Status> {
        let most = limits.body_values.size();
        let (bytes, values) = match self {
            Self::Json(fields) => (fields.bytes(), fields.count_values(most, limits.nesting.size())?),
            Self::Protobuf(fields) => (fields.bytes(), fields.count_values(most)?),
        };
        if values > most {
            return Err(Status::out_of_range(format!(
                "the request has more than {most} values; send less, or raise limits.bodyValues"
            )));
        }
        Ok(bytes.saturating_mul(COPIES_OF_TEXT).saturating_add(values.saturating_mul(BYTES_PER_VALUE)))
    }

    /// The fields in protobuf. Appended to the simple fields, they make the whole request.
    pub fn into_protobuf(self) -> Result<Vec<u8>, Status> {
        match self {
            Self::Json(fields) => Ok(fields.into_protobuf()?),
            Self::Protobuf(fields) => Ok(fields.into_bytes()),
        }
    }
}

#[cfg(test)]
mod tests;
