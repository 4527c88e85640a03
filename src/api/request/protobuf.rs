//! Reads the frame of a gRPC request.

use prost::{
    DecodeError,
    encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field},
};
use prost_reflect::{DynamicMessage, Kind, MessageDescriptor};
use tonic::Status;

use super::fields::{VALUES_PER_OBJECT, is_simple};

/// A gRPC message starts with a compression flag and its length.
const FRAME_HEADER_BYTES: usize = 5;
/// prost decodes no deeper.
const DEEPEST_MESSAGE: usize = 100;

/// Fields of a request, as they were encoded.
pub struct Fields {
    input: MessageDescriptor,
    encoded: Vec<u8>,
}

/// Splits a frame into its decoded simple fields, and the others. Fields that the request does not have are dropped.
pub fn open(input: &MessageDescriptor, frame: &[u8]) -> Result<(DynamicMessage, Fields), Status> {
    let mut message = unframe(frame)?;
    let mut simple = Vec::new();
    let mut others = Vec::new();
    while !message.is_empty() {
        let record = Record::take(&mut message).map_err(malformed)?;
        match input.get_field(record.number) {
            Some(field) if is_simple(&field) => simple.extend_from_slice(record.whole),
            Some(_) => others.extend_from_slice(record.whole),
            None => {}
        }
    }
    let simple = DynamicMessage::decode(input.clone(), simple.as_slice()).map_err(malformed)?;
    Ok((simple, Fields { input: input.clone(), encoded: others }))
}

fn unframe(frame: &[u8]) -> Result<&[u8], Status> {
    match frame.split_first_chunk::<FRAME_HEADER_BYTES>() {
        Some(([0, length @ ..], message)) if usize::try_from(u32::from_be_bytes(*length)) == Ok(message.len()) => {
            Ok(message)
        }
        Some(([1, ..], _)) => Err(Status::unimplemented("compressed requests are not supported")),
        _ => Err(Status::invalid_argument("the request must be exactly one gRPC message")),
    }
}

impl Fields {
    /// Their size as they were sent.
    pub fn bytes(&self) -> usize {
        self.encoded.len()
    }

    /// Counts the items of all lists and maps. It stops soon after `most`.
    pub fn count_values(&self, most: usize) -> Result<usize, Status> {
        let mut count = 0;
        count_in(&self.input, &self.encoded, DEEPEST_MESSAGE, most, &mut count)?;
        Ok(count)
    }

    /// The fields as they were sent.
    pub fn into_bytes(self) -> Vec<u8> {
        self.encoded
    }
}

fn count_in(
    message: &MessageDescriptor,
    mut encoded: &[u8],
    levels_left: usize,
    most: usize,
    count: &mut usize,
) -> Result<(), Status> {
    while !encoded.is_empty() && *count <= most {
        let record = Record::take(&mut encoded).map_err(malformed)?;
        let Some(field) = message.get_field(record.number) else { continue };
        *count += usize::from(field.is_list() || field.is_map());
        if let Kind::Message(inner) = field.kind() {
            if inner.full_name() == "google.protobuf.Struct" && !record.content.is_empty() {
                *count += VALUES_PER_OBJECT;
            }
            let too_deep = || Status::invalid_argument("the request is nested too deeply");
            count_in(&inner, record.content, levels_left.checked_sub(1).ok_or_else(too_deep)?, most, count)?;
        }
    }
    Ok(())
}

/// One occurrence of a field in an encoded message.
struct Record<'a> {
    number: u32,
    /// With its key and its length.
    whole: &'a [u8],
    /// The bytes of a string or a message. It is empty for any other type.
    content: &'a [u8],
}

impl<'a> Record<'a> {
    /// Takes the first record off `encoded`.
    fn take(encoded: &mut &'a [u8]) -> Result<Self, DecodeError> {
        let start = *encoded;
        let (number, wire_type) = decode_key(encoded)?;
        let mut after_key = *encoded;
        skip_field(wire_type, number, encoded, DecodeContext::default())?;
        let up_to_here = |from: &'a [u8]| from.get(..from.len() - encoded.len()).unwrap_or_default();
        let mut content = &[][..];
        if wire_type == WireType::LengthDelimited {
            decode_varint(&mut after_key)?;
            content = up_to_here(after_key);
        }
        Ok(Self { number, whole: up_to_here(start), content })
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
fn malformed(error: DecodeError) -> Status {
    Status::invalid_argument(format!("{error:.500}"))
}
