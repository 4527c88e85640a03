//! Compiles `proto/` into Rust types, service traits and a descriptor set, without a system protoc.
//!
//! tonic's generator would instantiate its whole server and client once for each RPC, which takes long to compile.
//! This one emits the same traits, and for each RPC only a few lines over the shared code in `src/api/rpc.rs`.

use std::{
    collections::BTreeSet,
    env,
    error::Error,
    fmt::{self, Write},
    fs,
    path::PathBuf,
};

use prost_build::Config;
use protox::prost_reflect::{DescriptorPool, FieldDescriptor, Kind, MethodDescriptor, ServiceDescriptor};

const PACKAGE: &str = "espalier.v1";
const SERIALIZE: &str = "#[derive(serde::Serialize)]";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=proto/espalier");
    println!("cargo::rerun-if-changed=proto/google");
    // The page's files are embedded, and the compiler notices only changes to those that it knows.
    println!("cargo::rerun-if-changed=src/api/web");
    let mut files = fs::read_dir("proto/espalier/v1")?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>, std::io::Error>>()?;
    files.sort();
    let mut compiler = protox::Compiler::new(["proto"])?;
    compiler.include_imports(true).include_source_info(true).open_files(files)?;
    let pool = compiler.descriptor_pool();

    let out = PathBuf::from(env::var("OUT_DIR")?);
    // Only the encoded form keeps our own options.
    fs::write(out.join("descriptors.bin"), compiler.encode_file_descriptor_set())?;
    fs::write(out.join("services.rs"), services(&pool)?)?;
    messages(&pool).compile_fds(compiler.file_descriptor_set())?;
    fs::write(out.join("bare_descriptors.bin"), compiler.include_source_info(false).encode_file_descriptor_set())?;
    Ok(())
}

/// Configures prost, which generates the messages and enums.
fn messages(pool: &DescriptorPool) -> Config {
    let mut config = Config::new();
    // A watch tells a changed row by its bytes, so maps must keep their order.
    config.btree_map(["."]);
    // No message is ever logged, and some hold a key. A permission is an option and no message of the API.
    let messages = pool.all_messages().filter(|message| message.name() != "Permission");
    config.skip_debug(messages.map(|message| format!(".{}", message.full_name())));
    let mut derived = BTreeSet::new();
    for rpc in rpcs(pool) {
        derive_json(&mut config, &Kind::Message(rpc.output()), &mut derived);
    }
    config
}

/// Has serde write this type, and all that it holds, as proto3's JSON. `src/api/json.rs` is the other half.
fn derive_json(config: &mut Config, kind: &Kind, derived: &mut BTreeSet<String>) {
    match kind {
        Kind::Message(message) if message.package_name() != PACKAGE || message.is_map_entry() => {}
        Kind::Message(message) if derived.insert(message.full_name().into()) => {
            config.message_attribute(format!(".{}", message.full_name()), SERIALIZE);
            for field in message.fields() {
                config.field_attribute(format!(".{}", field.full_name()), serde_attribute(&field));
                derive_json(config, &field.kind(), derived);
            }
        }
        Kind::Enum(values) if derived.insert(values.full_name().into()) => {
            config.enum_attribute(format!(".{}", values.full_name()), SERIALIZE);
            for value in values.values() {
                let path = format!(".{}.{}", values.full_name(), value.name());
                config.field_attribute(path, format!("#[serde(rename = {:?})]", value.name()));
            }
        }
        _ => {}
    }
}

fn serde_attribute(field: &FieldDescriptor) -> String {
    let writer = match field.kind() {
        Kind::Enum(values) => Some(format!("enum_name::<{}, _>", values.name())),
        Kind::Message(message) if message.full_name() == "google.protobuf.Timestamp" => Some("time".into()),
        Kind::Message(message) if message.full_name() == "google.protobuf.Struct" => Some("object".into()),
        _ => None,
    };
    let writer = writer.map(|name| format!(r#", serialize_with = "super::json::{name}""#)).unwrap_or_default();
    let absence = if field.supports_presence() { r#", skip_serializing_if = "Option::is_none""# } else { "" };
    format!("#[serde(rename = {:?}{writer}{absence})]", field.json_name())
}

/// Generates all that concerns services and their RPCs.
fn services(pool: &DescriptorPool) -> Result<String, fmt::Error> {
    let mut code = String::new();
    for service in pool.services() {
        write_trait(&mut code, &service)?;
    }
    write_dispatch(&mut code, pool)?;
    for rpc in rpcs(pool) {
        write_client_call(&mut code, &rpc)?;
    }
    write_response_decoder(&mut code, pool)?;
    Ok(code)
}

/// The trait that the server implements for one service, with the path and signatures that tonic would give it.
fn write_trait(code: &mut String, service: &ServiceDescriptor) -> fmt::Result {
    writeln!(code, "pub mod {} {{", server_module(service))?;
    writeln!(code, "    #[tonic::async_trait]")?;
    writeln!(code, "    pub trait {}: Send + Sync + 'static {{", service.name())?;
    for rpc in service.methods() {
        let mut response = format!("super::{}", rpc.output().name());
        if rpc.is_server_streaming() {
            let stream = format!("futures::Stream<Item = Result<{response}, tonic::Status>> + Send + 'static");
            writeln!(code, "        type {}Stream: {stream};", rpc.name())?;
            response = format!("Self::{}Stream", rpc.name());
        }
        let request = format!("tonic::Request<super::{}>", rpc.input().name());
        let reply = format!("Result<tonic::Response<{response}>, tonic::Status>");
        writeln!(code, "        async fn {}(&self, request: {request}) -> {reply};", snake_case(rpc.name()))?;
    }
    writeln!(code, "    }}\n}}")
}

/// The function that calls a handler by its gRPC path. It takes only a type that implements every service.
fn write_dispatch(code: &mut String, pool: &DescriptorPool) -> fmt::Result {
    let traits = pool.services().map(|service| format!("{}::{}", server_module(&service), service.name()));
    writeln!(code, "pub fn dispatch<'a, S>(service: &'a S, path: &str, call: super::rpc::Call)")?;
    writeln!(code, "    -> Result<super::rpc::PendingAnswers<'a>, tonic::Status>")?;
    writeln!(code, "where S: {} {{", traits.collect::<Vec<_>>().join(" + "))?;
    writeln!(code, "    Ok(match path {{")?;
    for rpc in rpcs(pool) {
        let adapter = if rpc.is_server_streaming() { "streaming" } else { "unary" };
        let reply = format!("service.{}(call.into_request()?)", snake_case(rpc.name()));
        writeln!(code, "        {:?} => super::rpc::{adapter}({reply}),", grpc_path(&rpc))?;
    }
    writeln!(code, "        _ => return Err(tonic::Status::unimplemented(path)),")?;
    writeln!(code, "    }})\n}}")
}

/// Ties a request to its path and its response, for the client. So no two RPCs can share a request message.
fn write_client_call(code: &mut String, rpc: &MethodDescriptor) -> fmt::Result {
    let shape = if rpc.is_server_streaming() { "StreamingRpc" } else { "UnaryRpc" };
    writeln!(code, "impl super::rpc::{shape} for {} {{", rpc.input().name())?;
    writeln!(code, "    const PATH: &'static str = {:?};", grpc_path(rpc))?;
    writeln!(code, "    type Response = {};\n}}", rpc.output().name())
}

/// Lets a test make the typed response of any RPC.
fn write_response_decoder(code: &mut String, pool: &DescriptorPool) -> fmt::Result {
    writeln!(code, "#[cfg(test)]")?;
    writeln!(code, "pub fn decode_response(path: &str, encoded: &[u8]) -> Option<Box<dyn super::rpc::Answer>> {{")?;
    writeln!(code, "    match path {{")?;
    for rpc in rpcs(pool) {
        let decoded = format!("<{} as prost::Message>::decode(encoded).ok()?", rpc.output().name());
        writeln!(code, "        {:?} => Some(Box::new({decoded})),", grpc_path(&rpc))?;
    }
    writeln!(code, "        _ => None,\n    }}\n}}")
}

fn rpcs(pool: &DescriptorPool) -> Vec<MethodDescriptor> {
    pool.services().flat_map(|service| service.methods().collect::<Vec<_>>()).collect()
}

fn grpc_path(rpc: &MethodDescriptor) -> String {
    format!("/{}/{}", rpc.parent_service().full_name(), rpc.name())
}

fn server_module(service: &ServiceDescriptor) -> String {
    format!("{}_server", snake_case(service.name()))
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    for letter in name.chars() {
        if letter.is_ascii_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
