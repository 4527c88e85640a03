//! The flags that say where and how the API is served.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use http::HeaderValue;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;

use crate::{api, tasks::Tasks};

/// Where the API listens, and who may call it from a browser.
#[derive(Debug, clap::Args)]
pub struct Listen {
    /// The address for REST and gRPC
    #[arg(long = "listen", value_name = "ADDR", default_value = "127.0.0.1:8080")]
    address: String,
    /// Serve without TLS on an address that other machines can reach, such as behind a proxy that adds it
    #[arg(long)]
    insecure_plaintext: bool,
    /// An origin whose pages may call the REST API, as SCHEME://HOST; repeat for each
    #[arg(long = "cors-origin", value_name = "ORIGIN", value_parser = parse_origin)]
    cors_origins: Vec<HeaderValue>,
}

/// The certificate with which the API is served.
#[derive(Debug, Default, clap::Args)]
pub struct Tls {
    /// The server's certificate chain, in PEM. It is reloaded when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The private key of that certificate, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

fn parse_origin(text: &str) -> Result<HeaderValue, &'static str> {
    let origin = reqwest::Url::parse(text).ok().filter(|url| url.path() == "/" && url.origin().is_tuple());
    let origin = origin.and_then(|url| url.origin().ascii_serialization().try_into().ok());
    origin.ok_or("it must be a scheme and a host, such as https://dashboard.example.com")
}

/// A port, with how it is to be served.
pub struct Bound {
    pub listener: TcpListener,
    pub tls: Option<TlsAcceptor>,
    pub cors_origins: Vec<HeaderValue>,
}

impl Listen {
    /// Opens the port. It refuses to serve other machines without TLS, unless that was asked for.
    pub async fn bind(self, tls: Tls, tasks: &Tasks) -> Result<Bound> {
        let cannot = || format!("cannot listen on {}; choose another HOST:PORT with --listen", self.address);
        let addresses: Vec<_> = tokio::net::lookup_host(&self.address).await.with_context(cannot)?.collect();
        let tls =
            tls.tls_cert.zip(tls.tls_key).map(|(chain, key)| api::tls::acceptor(chain, key, tasks)).transpose()?;
        ensure!(
            tls.is_some() || self.insecure_plaintext || addresses.iter().all(|address| address.ip().is_loopback()),
            "on {}, callers' tokens would cross the network in the clear; give `serve` --tls-cert and \
             --tls-key, or pass --insecure-plaintext",
            self.address
        );
        let listener = TcpListener::bind(addresses.as_slice()).await.with_context(cannot)?;
        Ok(Bound { listener, tls, cors_origins: self.cors_origins })
    }
}
