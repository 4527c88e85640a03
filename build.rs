//! Compiles `proto/` into Rust types and a descriptor set, without a system protoc.

use std::{collections::BTreeSet, env, error::Error, fs, path::PathBuf};

use protox::prost_reflect::{FieldDescriptor, Kind, MessageDescriptor};
use tonic_prost_build::Builder;

const SERIALIZE: &str = "#[derive(serde::Serialize)]";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto/espalier");
    println!("cargo::rerun-if-changed=proto/google");
    let mut files = fs::read_dir("proto/espalier/v1")?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>, std::io::Error>>()?;
    files.sort();

    let (mut compiler, out) = (protox::Compiler::new(["proto"])?, PathBuf::from(env::var("OUT_DIR")?));
    compiler.include_imports(true).include_source_info(true).open_files(files)?;
    // Only the encoded form keeps our own options.
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    // A watch tells a changed row by its bytes, so maps must keep their order.
    let mut builder = tonic_prost_build::configure().build_client(false).btree_map(".");
    let (mut done, mut writers) = (BTreeSet::new(), Vec::new());
    for rpc in compiler.descriptor_pool().services().flat_map(|service| service.methods().collect::<Vec<_>>()) {
        builder = derive_json(builder, &Kind::Message(rpc.output()), &mut done);
        writers.push(format!("({:?}, write::<proto::{}>)", rpc.full_name(), rpc.output().name()));
    }
    fs::write(out.join("writers.rs"), format!("&[{}]", writers.join(", ")))?;
    Ok(builder.compile_fds(compiler.file_descriptor_set())?)
}

/// Has serde write this type, and all that it holds, as proto3's JSON. `src/api/answers.rs` is the other half.
fn derive_json(mut builder: Builder, kind: &Kind, done: &mut BTreeSet<String>) -> Builder {
    let is_ours = |message: &MessageDescriptor| message.package_name() == "espalier.v1" && !message.is_map_entry();
    match kind {
        Kind::Message(message) if is_ours(message) && done.insert(message.full_name().into()) => {
            for field in message.fields() {
                builder = builder.field_attribute(format!(".{}", field.full_name()), serde_attribute(&field));
                builder = derive_json(builder, &field.kind(), done);
            }
            builder.message_attribute(format!(".{}", message.full_name()), SERIALIZE)
        }
        Kind::Enum(values) if done.insert(values.full_name().into()) => {
            for value in values.values() {
                let path = format!(".{}.{}", values.full_name(), value.name());
                builder = builder.field_attribute(path, format!("#[serde(rename = {:?})]", value.name()));
            }
            builder.enum_attribute(format!(".{}", values.full_name()), SERIALIZE)
        }
        _ => builder,
    }
}

fn serde_attribute(field: &FieldDescriptor) -> String {
    let writer = match field.kind() {
        Kind::Enum(values) => Some(format!("name::<{}, _>", values.name())),
        Kind::Message(message) if message.full_name() == "google.protobuf.Timestamp" => Some("time".into()),
        Kind::Message(message) if message.full_name() == "google.protobuf.Struct" => Some("object".into()),
        _ => None,
    };
    let writer = writer.map(|it| format!(r#", serialize_with = "super::answers::{it}""#)).unwrap_or_default();
    let absence = if field.supports_presence() { r#", skip_serializing_if = "Option::is_none""# } else { "" };
    format!("#[serde(rename = {:?}{writer}{absence})]", field.json_name())
}
