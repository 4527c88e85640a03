//! Plays konnectivity: a proxy inside a Shoot's network, by which its API server reaches kubelets and Pods.
//!
//! It is a process of its own, because a program with several threads cannot enter a user namespace.

use std::fs;

use anyhow::{Context, Result};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, copy_bidirectional},
    net::{TcpStream, UnixListener, UnixStream},
};

/// The hidden command of this program that runs it.
pub const COMMAND: &str = "dev-tunnel";
/// Its socket, in its working directory. Only this user can enter that.
pub const SOCKET: &str = "tunnel.sock";
const MAX_REQUEST_BYTES: u64 = 8192;

/// Answers HTTP's `CONNECT` until the process is killed.
pub async fn serve_tunnel() -> Result<()> {
    drop(fs::remove_file(SOCKET));
    let listener = UnixListener::bind(SOCKET).context("cannot make the tunnel's socket")?;
    loop {
        let (caller, _) = listener.accept().await?;
        tokio::spawn(async { relay(caller).await.inspect_err(|error| eprintln!("{error:#}")) });
    }
}

async fn relay(caller: UnixStream) -> Result<()> {
    let mut caller = BufReader::new(caller);
    let mut lines = (&mut caller).take(MAX_REQUEST_BYTES).lines();
    let request = lines.next_line().await?.unwrap_or_default();
    while lines.next_line().await?.is_some_and(|header| !header.is_empty()) {}
    let address =
        request.strip_prefix("CONNECT ").and_then(|rest| rest.split(' ').next()).context("it is no CONNECT")?;

    let connected = TcpStream::connect(address).await;
    let status = if connected.is_ok() { "200 OK" } else { "502 Bad Gateway" };
    caller.write_all(format!("HTTP/1.1 {status}\r\n\r\n").as_bytes()).await?;
    let mut target = connected.with_context(|| format!("cannot reach {address}"))?;
    // Either side may simply go away.
    drop(copy_bidirectional(&mut caller, &mut target).await);
    Ok(())
}
