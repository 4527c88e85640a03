//! Tells the fields of a request apart by what it costs to decode them.

use prost_reflect::{FieldDescriptor, Kind};

/// What an object counts for beside its members. Its first member makes it allocate room for many.
pub const VALUES_PER_OBJECT: usize = 3;

/// Whether the field holds one string, number, flag or enum, which takes no more memory than its text.
pub fn is_simple(field: &FieldDescriptor) -> bool {
    !field.is_list() && !matches!(field.kind(), Kind::Message(_))
}

/// Whether the field holds one JSON object, or a list of them.
pub fn holds_objects(field: &FieldDescriptor) -> bool {
    field.kind().as_message().is_some_and(|message| message.full_name() == "google.protobuf.Struct")
}
