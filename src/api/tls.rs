//! The server's certificate, which follows its files.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use parking_lot::RwLock;
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs::default_provider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use tokio_rustls::TlsAcceptor;

use crate::tasks::Tasks;

/// Kubernetes replaces a mounted Secret through a symbolic link, which file watches often miss.
const RELOAD_INTERVAL: Duration = Duration::from_secs(2);

#[derive(Debug)]
struct Certificate(RwLock<Arc<CertifiedKey>>);

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(Arc::clone(&self.0.read()))
    }
}

/// Serves TLS with the certificate in these files, and picks up a new one without a restart.
pub fn acceptor(chain: PathBuf, key: PathBuf, tasks: &Tasks) -> Result<TlsAcceptor> {
    let read = move || {
        load(&chain, &key)
            .with_context(|| format!("cannot use the certificate {} with the key {}", chain.display(), key.display()))
    };
    let certificate = Arc::new(Certificate(RwLock::new(read()?.into())));
    let mut config = ServerConfig::builder_with_provider(default_provider().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::clone(&certificate) as _);
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    tasks.spawn("the reloading of the certificate".into(), async move {
        let mut last_error = String::new();
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            match read().map_err(|error| format!("{error:#}")) {
                Ok(new) if new.cert != certificate.0.read().cert => {
                    *certificate.0.write() = new.into();
                    tracing::info!("the certificate was reloaded");
                }
                Ok(_) => last_error.clear(),
                Err(error) if error != last_error => {
                    tracing::warn!(error, "the earlier certificate stays in use");
                    last_error = error;
                }
                Err(_) => {}
            }
        }
    });
    Ok(Arc::new(config).into())
}

/// Reads both files. Fails if the two do not belong together, as between the writes of a rotation.
fn load(chain: &Path, key: &Path) -> Result<CertifiedKey> {
    let chain = CertificateDer::pem_slice_iter(&fs::read(chain)?).collect::<Result<Vec<_>, _>>()?;
    // A parser's error can quote a line of the key.
    let key =
        PrivateKeyDer::from_pem_slice(&fs::read(key)?).ok().context("the key is no unencrypted private key in PEM")?;
    Ok(CertifiedKey::from_der(chain, key, &default_provider())?)
}
