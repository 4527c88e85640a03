//! Prints a document that the server sends in pieces.

use anyhow::Result;

use super::{grpc::Client, output, text::printable_lines};
use crate::api::{proto, rpc::StreamingRpc};

/// Prints each piece as it arrives. Only the exit code tells whether the document is whole.
pub async fn print<R: StreamingRpc<Response = proto::Text>>(client: &Client, request: &R) -> Result<()> {
    let mut pieces = client.watch(request).await?;
    while let Some(piece) = pieces.next().await? {
        output::print(&printable_lines(&piece.text))?;
    }
    Ok(())
}
