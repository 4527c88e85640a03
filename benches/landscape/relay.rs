//! Carries the measured programs' connections to the API server, so that the benchmark can break them.

use std::{net::SocketAddr, time::Duration};

use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
};

pub struct Relay {
    pub address: SocketAddr,
    is_down: watch::Sender<bool>,
}

impl Relay {
    pub async fn start(server: SocketAddr) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Self { address: listener.local_addr().unwrap(), is_down: watch::Sender::new(false) };
        let is_down = relay.is_down.subscribe();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(carry(client, server, is_down.clone()));
            }
        });
        relay
    }

    /// Resets every connection, and each new one for this long.
    pub async fn interrupt(&self, span: Duration) {
        self.is_down.send_replace(true);
        tokio::time::sleep(span).await;
        self.is_down.send_replace(false);
    }
}

async fn carry(mut client: TcpStream, server: SocketAddr, mut is_down: watch::Receiver<bool>) -> std::io::Result<()> {
    let mut server = TcpStream::connect(server).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    tokio::select! {
        biased;
        _ = is_down.wait_for(|is_down| *is_down) => client.set_zero_linger(),
        copied = copy_bidirectional(&mut client, &mut server) => copied.map(drop),
    }
}
