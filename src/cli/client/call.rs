//! `espalier call`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::Result;
use futures::TryStreamExt;
use serde_json::{Value, json};

use super::{
    Client,
    connection::Options,
    exit::Failure,
    output::{Format, Output},
};
use crate::api::catalog::Catalog;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The RPC
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(rpcs()), ignore_case = true)]
    operation: String,
    /// Its request, such as '{name: nursery}'
    request: Option<String>,
    /// A file with the request; - is standard input
    #[arg(short, long, value_name = "FILE", conflicts_with = "request")]
    filename: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    connection: Options,
}

fn rpcs() -> Vec<String> {
    Catalog::load().iter().flat_map(|catalog| &catalog.operations).map(|it| it.rpc.name().to_owned()).collect()
}

pub async fn run(args: Args) -> Result<()> {
    let request = match (args.filename, args.request) {
        (Some(path), _) => read_document(&path)?,
        (_, Some(text)) => {
            parse(&text).map_err(|problem| Failure::usage(format!("cannot read the request: {problem}")))?
        }
        _ => json!({}),
    };
    let output = if args.output.is_for_people() { Output { format: Some(Format::Yaml) } } else { args.output };
    let mut answers = Box::pin(Client::connect(args.connection).await?.stream(&args.operation, &request).await?);
    while let Some(answer) = answers.try_next().await? {
        output.print(&answer, String::new)?;
    }
    Ok(())
}

pub fn read_document(path: &Path) -> Result<Value> {
    let text = if path == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(path) };
    let document = text.map_err(|error| error.to_string()).and_then(|text| parse(&text));
    Ok(document.map_err(|problem| Failure::usage(format!("cannot read {}: {problem}", path.display())))?)
}

fn parse(text: &str) -> Result<Value, String> {
    // Comments that the parser keeps count against a small budget.
    let options = serde_saphyr::options! { emit_comments: false };
    let documents: Vec<Value> =
        serde_saphyr::from_multiple_with_options(text, options).map_err(|error| error.to_string())?;
    match <[Value; 1]>::try_from(documents) {
        Ok([document]) if document.is_object() => Ok(document),
        Ok(_) => Err("it must be a mapping".into()),
        Err(documents) => Err(format!("it holds {} YAML documents, and must hold one", documents.len())),
    }
}
