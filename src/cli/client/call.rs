//! `espalier call`.

use std::path::PathBuf;

use anyhow::Result;
use prost::Message;
use prost_reflect::DynamicMessage;
use serde_json::{Map, Value};

use super::{connection::ConnectionArgs, document, exit::CommandError, grpc::undecodable, output::Output};
use crate::api::{catalog::Catalog, json};

/// The arguments of `espalier call`.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The name of the RPC
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(rpcs()), ignore_case = true)]
    operation: String,
    /// The request, such as `'{name: nursery}'`
    request: Option<String>,
    /// Read the request from this file, or with `-` from standard input
    #[arg(short, long, value_name = "FILE", conflicts_with = "request")]
    filename: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: ConnectionArgs,
}

fn rpcs() -> Vec<String> {
    Catalog::load().iter().flat_map(|catalog| &catalog.operations).map(|it| it.rpc.name().to_owned()).collect()
}

/// Calls an RPC that is named at run time, so its messages go by their descriptors.
pub async fn run(args: Args) -> Result<()> {
    let request = match (args.filename, args.request) {
        (Some(path), _) => document::read(&path)?,
        (_, Some(text)) => document::parse(&text)
            .map_err(|problem| CommandError::usage(format!("cannot read the request: {problem}")))?,
        _ => Map::new(),
    };
    let client = args.connection.connect().await?;
    let name = &args.operation;
    let operations = Catalog::load()?.operations;
    let Some(operation) = operations.iter().find(|operation| operation.rpc.name().eq_ignore_ascii_case(name)) else {
        let message = format!("there is no operation {name:?}; `espalier call --help` lists them");
        return Err(CommandError::usage(message).into());
    };
    let request = json::to_dynamic(operation.rpc.input(), Value::Object(request))
        .map_err(|error| CommandError::usage(format!("the request does not fit {name}: {}", error.inner())))?;
    let mut responses = client.send(&operation.grpc_path, request.encode_to_vec()).await?;
    while let Some(encoded) = responses.next().await? {
        let response =
            DynamicMessage::decode(operation.rpc.output(), &*encoded).map_err(|error| undecodable(&error))?;
        args.output.print_document(&json::from_dynamic(&response)?)?;
    }
    Ok(())
}
